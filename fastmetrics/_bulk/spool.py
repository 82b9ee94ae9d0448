"""Keeps rows on disk until the end of the input has settled what their labels are."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

from .._base.files import blaming
from .._base.types import Array
from .._counting.options import Options

# Columns of equal length, by the keys of a batch. That of a slice has all of the batch's entries.
Part = dict[Any, Any]


class Typed(NamedTuple):
    """What single labels turned out to be."""

    labels: Array
    indices: dict[Any, dict[Any, int]]  # by column, where each entry's label is
    options: Options


class Spool:
    """`file` is a temporary one with no name, so it holds only what was put there. `path` is
    where its rows are bound for. Of multilabel rows, only `label` is judged if there is one."""

    def __init__(self, file: IO[bytes], path: str, label: str | None = None) -> None:
        self._file, self._path, self._parts = file, path, 0
        self.label = label
        self.slices: defaultdict[Any, dict[Any, None]] = defaultdict(dict)  # entries, by column
        self.typed: Typed | None = None
        self.label_names: dict[str, str] = {}  # by heading, if lists were spelled in headings

    def add(self, part: Part, slices: Iterable[Any]) -> None:
        with blaming(self._path):
            pickle.dump(part, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        self._parts += 1
        for key in slices:
            self.slices[key] |= dict.fromkeys(part[key].entries)

    def parts(self) -> Iterator[Part]:
        """In the order of the input. One reader at a time."""
        self._file.seek(0)
        for _ in range(self._parts):
            yield pickle.load(self._file)
