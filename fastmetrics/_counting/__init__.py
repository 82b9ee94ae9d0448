"""Picks the kernel, splits the rows across threads and merges tables of counts."""
