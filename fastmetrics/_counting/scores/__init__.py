"""Counts scores, into bins and sums."""
