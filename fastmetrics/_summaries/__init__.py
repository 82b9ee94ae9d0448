"""From counts to figures and charts as plain data, for `print` and for a report alike."""
