"""Words and pictures from plain data. No arithmetic on metrics happens here."""
