"""Keeps rows on disk until the end of the input has settled what their labels are."""

import pickle
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from .._base.files import blaming
from .._base.types import Array
from .._counting.options import Options

# Columns of equal length, by the keys of a batch. That of a slice has all of the batch's entries.
Part = dict[str, Any]


class Typed(NamedTuple):
    """What single labels turned out to be."""

    labels: Array
    places: dict[str, tuple[list[Any], Array]]  # by key: the entries, and where their labels are
    options: Options


class Spool:
    """`file` is a temporary one with no name, so it holds only what was put there. `path` is
    where its rows are bound for."""

    def __init__(self, file: IO[bytes], path: str) -> None:
        self._file, self._path, self._parts = file, path, 0
        self.slices: defaultdict[str, dict[Any, None]] = defaultdict(dict)  # the entries, by key
        self.typed: Typed | None = None

    def add(self, part: Part) -> None:
        with blaming(self._path):
            pickle.dump(part, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        self._parts += 1
        for key in part:
            if key.startswith("by"):
                self.slices[key] |= dict.fromkeys(part[key].entries)

    def parts(self) -> Iterator[Part]:
        """In the order of the input. One reader at a time."""
        self._file.seek(0)
        for _ in range(self._parts):
            yield pickle.load(self._file)
