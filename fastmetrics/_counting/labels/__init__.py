"""Counts true against predicted labels."""
