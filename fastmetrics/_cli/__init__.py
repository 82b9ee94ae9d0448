"""The `fastmetrics` command: a thin face on the functions."""
