"""Tells whether two runs read the same input, without reading it again."""

import hashlib
import os

from .._base.files import open_unbuffered
from .._base.urls import is_url
from .files import STANDARD_INPUT

_SAMPLED_BYTES = 1 << 12


def fingerprint(path: str) -> tuple[int, str] | None:
    """A file's size, and a hash of both its ends. A pipe has none."""
    if path == STANDARD_INPUT or not (is_url(path) or os.path.isfile(path)):
        return None
    with open_unbuffered(path) as file:
        start, size = file.read(_SAMPLED_BYTES), file.seek(0, os.SEEK_END)
        file.seek(max(size - _SAMPLED_BYTES, 0))
        return size, hashlib.sha256(start + file.read(_SAMPLED_BYTES)).hexdigest()
