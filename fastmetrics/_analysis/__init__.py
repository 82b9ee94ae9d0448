"""What users do with counts: keep, slice, save, compare and report them."""
