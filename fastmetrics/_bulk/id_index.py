"""Finds the gold row that has an id, however the id is typed or spelled."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import _core
from .._base.threads import parallel_map
from .._base.types import Array
from .._readers.batch import Batch, ColumnKey
from .._readers.ids import as_int64, as_whole_numbers, bytes_of, is_int64, without_point_zero

SEPARATOR = "\x1f"  # between the columns of an id
_Runs = tuple[Array, Array | None]  # a matrix with a row of bytes for each id, or bytes and starts


class Ids(NamedTuple):
    """A batch's ids, spelled as the gold side has them."""

    values: Any  # Arrow strings or integers
    blank: Array

    def texts(self, rows: Array) -> list[str]:
        return list(map(str, self.values.take(rows).to_pylist()))


class IdIndex:
    """Numbers the ids of `kept`, and then those of `left_out`, by their rows.

    It takes the id columns out of those batches, so that the ids are not held twice.
    """

    def __init__(self, keys: Sequence[ColumnKey], kept: list[Batch], left_out: list[Batch]) -> None:
        self._spell = {key: _spelling_of([batch.columns[key] for batch in kept]) for key in keys}
        gold = [*kept, *left_out]
        self._integers = len(keys) == 1 and all(is_int64(b.columns[keys[0]]) for b in gold)
        self.blank, runs = self._take_ids(gold)
        pa.default_memory_pool().release_unused()  # or it keeps what the reading threads used
        self._index = _core.IdIndex(*runs)
        self.repeated = np.setdiff1d(self._index.repeated, self.blank, assume_unique=True)

    def _take_ids(self, gold: list[Batch]) -> tuple[Array, _Runs]:
        """The rows whose id is blank, and all the ids."""

        def take(batch: Batch) -> tuple[Array, _Runs]:
            ids = self.ids(batch)
            for key in self._spell:
                del batch.columns[key]
            return ids.blank, _runs_of(ids.values)

        blank, runs = zip(*parallel_map(take, gold), strict=True)
        return np.flatnonzero(np.concatenate(blank)), _end_to_end(runs)

    def ids(self, batch: Batch) -> Ids:
        columns = [batch.columns[key] for key in self._spell]
        if self._integers and is_int64(columns[0]):
            return Ids(columns[0], np.zeros(batch.size, bool))
        columns = [
            column.cast(pa.string()) if is_int64(column) else spell(column)
            for column, spell in zip(columns, self._spell.values(), strict=True)
        ]
        bounds = [bytes_of(column)[1] for column in columns]
        blank = np.any([starts[1:] == starts[:-1] for starts in bounds], axis=0)
        text = pc.binary_join_element_wise(*columns, SEPARATOR) if columns[1:] else columns[0]
        return Ids(text, blank)

    def find(self, ids: Ids) -> Array:
        """Each id's row, or -1."""
        if not self._integers or is_int64(ids.values):
            return self._index.find(*_runs_of(ids.values))
        numbers = as_int64(ids.values)
        rows = self._index.find(*_runs_of(numbers.fill_null(0)))
        return np.where(numbers.is_null().to_numpy(False), -1, rows)

    def id_at(self, row: int) -> str:
        run = self._index.id_at(row)
        if self._integers:
            return str(int.from_bytes(run, sys.byteorder, signed=True))
        return run.decode()


def repeated_rows(keys: Sequence[ColumnKey], batches: Sequence[Batch]) -> Array:
    """Those whose id an earlier row has. The batches keep their columns."""
    copies = [batch._replace(columns=dict(batch.columns)) for batch in batches]
    return IdIndex(keys, copies, []).repeated


def count_distinct(parts: list[Any]) -> int:
    """Of one column of ids, as they are written."""
    whole = all(map(is_int64, parts))
    return len(pa.chunked_array(parts if whole else [p.cast(pa.string()) for p in parts]).unique())


def _spelling_of(gold: list[Any]) -> Callable[[Any], Any]:
    """The gold ids decide. If all are whole numbers, any spelling of one finds it. Otherwise ids
    are text, and 7.0 finds 7 only if the gold side does not have both."""

    def are_whole(ids: Any) -> bool:
        return is_int64(ids) or as_whole_numbers(ids, or_none=True) is not None

    if are_whole(gold[0][:16]) and all(parallel_map(are_whole, gold)):  # most text shows at once
        return as_whole_numbers
    gold = [ids.cast(pa.string()) for ids in gold]
    stripped = list(map(without_point_zero, gold))
    if all(after is before for after, before in zip(stripped, gold, strict=True)):
        return without_point_zero
    apart = len(pa.chunked_array(stripped).unique()) < len(pa.chunked_array(gold).unique())
    return (lambda ids: ids) if apart else without_point_zero


def _runs_of(ids: Any) -> _Runs:
    if is_int64(ids):
        return ids.to_numpy().view(np.uint8).reshape(-1, 8), None
    data, starts = bytes_of(ids)
    lengths = np.diff(starts)
    if data.size and (lengths == lengths[0]).all():  # which spares a trip to memory for each
        return data.reshape(len(ids), -1), None
    return data, starts


def _end_to_end(parts: Sequence[_Runs]) -> _Runs:
    if len({data.shape[1:] for data, _ in parts}) == 1 and parts[0][1] is None:
        return np.concatenate([data for data, _ in parts]), None
    lengths = [
        np.full(len(data), data.shape[1], np.int32) if starts is None else np.diff(starts)
        for data, starts in parts
    ]
    ends = np.concatenate([[0], *lengths], dtype=np.int64)
    return np.concatenate([data.ravel() for data, _ in parts]), np.cumsum(ends, out=ends)
