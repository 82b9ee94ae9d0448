"""Sources that are read before they are joined: to split a long table, or to gather all ids."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._base.types import Array
from .._readers.batch import Batch, ColumnKey, ColumnRequest, Piece, Ref, no_such_column
from .._readers.sources import Source

Wanted = dict[ColumnKey, ColumnRequest]


class Held(Source):
    """Rows in memory, which answer for the columns that were read as their source would."""

    def __init__(self, source: Source, name: str, read: Wanted, batches: Sequence[Batch]) -> None:
        self.whole, self.name, self.read, self.batches = source, name, read, batches
        self.reader, self.paths, self.shape = source.reader, source.paths, None
        self._keys = {column: key for key, column in read.items()}

    def has(self, ref: Ref) -> bool:
        return any(column.ref == ref for column in self._keys)

    def progress(self) -> float:
        return 1.0

    def pieces(self, wanted: Wanted) -> Iterator[Piece]:
        if lacking := [column for column in wanted.values() if column not in self._keys]:
            raise no_such_column(self.whole.name, self.reader.columns, lacking[0])
        keys = {key: self._keys[column] for key, column in wanted.items()}
        return (_under_keys(batch, keys) for batch in self.batches)

    def only(self, name: str, rows: Array) -> "Held":
        """Given their numbers over all batches, in order."""
        starts = np.cumsum([0, *(batch.size for batch in self.batches)])
        each = zip(
            self.batches, starts, np.split(rows, rows.searchsorted(starts[1:])), strict=False
        )
        batches = [batch.only(own - start) for batch, start, own in each if own.size]
        return Held(self.whole, name, self.read, batches)


def _under_keys(batch: Batch, keys: dict[Any, Any]) -> Piece:
    def locate(key: ColumnKey, row: int) -> str:
        return batch.locate(keys.get(key, key), row)

    return lambda: Batch(batch.size, {new: batch.columns[old] for new, old in keys.items()}, locate)
