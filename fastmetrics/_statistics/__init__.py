"""Estimates, intervals, tests and searches."""
