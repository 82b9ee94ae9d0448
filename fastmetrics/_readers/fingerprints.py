"""Tells whether two runs read the same input, without reading it again."""

import hashlib
import os
from pathlib import Path

from .files import STANDARD_INPUT

_SAMPLED_BYTES = 1 << 12


def fingerprint(path: str | None = None) -> str:
    """Of a file's name and folder, its size, and both its ends. Small shards can hold the same
    bytes by chance, so the bytes alone would not do.

    A table or a pipe cannot be known again. It gets a random one, which only copies of its counts
    will share.
    """
    if path is None or path == STANDARD_INPUT or not Path(path).is_file():
        return os.urandom(16).hex()
    with Path(path).open("rb") as file:
        start, size = file.read(_SAMPLED_BYTES), os.fstat(file.fileno()).st_size
        file.seek(max(size - _SAMPLED_BYTES, 0))
        ends = hashlib.sha256(start + file.read(_SAMPLED_BYTES)).hexdigest()
    return f"{Path(path).absolute().parts[-2:]} {size} {ends}"
