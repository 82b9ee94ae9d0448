"""The registry of metrics, their averages, and what becomes of undefined values."""
