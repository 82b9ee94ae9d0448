"""Evaluation in bulk: joins, streamed counting and clusters."""
