"""Tells whether two runs read the same input, without reading it again."""

import hashlib
import os

from .files import STANDARD_INPUT

_SAMPLED_BYTES = 1 << 12


def fingerprint(path: str) -> tuple[int, str] | None:
    """A file's size, and a hash of both its ends. A pipe has none."""
    if path == STANDARD_INPUT or not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        start, size = file.read(_SAMPLED_BYTES), os.fstat(file.fileno()).st_size
        file.seek(max(size - _SAMPLED_BYTES, 0))
        return size, hashlib.sha256(start + file.read(_SAMPLED_BYTES)).hexdigest()
