"""The public faces: `Confusion`, `Scores`, `Slices`, `Comparison` and `Threshold`."""
