"""The saved formats."""
