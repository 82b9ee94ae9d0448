"""What every layer needs: errors, warnings, optional imports and threads."""
