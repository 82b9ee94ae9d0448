"""Counts rows that have one true and one predicted label, and any keys."""

from collections.abc import Mapping

import numpy as np

from ..._base.types import Array
from ..._inputs.column import Column, check_codes
from ..._inputs.labels import positions
from ..distinct import Folded
from ..kernel import run_kernel
from ..table import PRED, TRUTH, Table
from .outcomes import ClassCounts

Keys = Mapping[str, Column]  # by axis
NO_KEYS: Keys = {}


def count_classes(truth: Column, pred: Column, weights: Array | None = None) -> ClassCounts:
    """Per-class outcomes of two flat columns, in memory linear in the classes."""
    labels, tp, fp, fn = run_kernel(truth, pred, weights, cells=False).sorted_by_class()
    return ClassCounts(labels, tp, fp, fn)


def count_cells(
    truth: Column, pred: Column, weights: Array | None = None, keys: Keys = NO_KEYS
) -> Table:
    """The occupied cells, with an axis for each key. A cell of zero weight counts as occupied."""
    columns = [column.values for column in keys.values()]
    folded = Folded(columns) if columns[1:] else None
    key = folded.keys if folded else columns[0] if columns else None
    labels, order, arrays = run_kernel(truth, pred, weights, cells=True, keys=key)
    *keyed, t, p, amounts = arrays
    table = Table({TRUTH: t, PRED: p}, {(TRUTH, PRED): labels}, amounts)
    if order is not None:
        table = table.relabel(TRUTH, labels[order], np.argsort(order))
    if keyed:
        table = with_key_axes(
            table, keys, folded.unfold(keyed[0]) if folded else keyed[:1], keyed[1]
        )
    return table


def number_keys(keys: Keys) -> tuple[Array, list[Array], Array]:
    """Each row's place among the keys that occur; each column's codes in those; and their rows."""
    columns = [column.values for column in keys.values()]
    folded = Folded(columns) if columns[1:] else None
    key = Column("by", folded.keys if folded else columns[0])
    counts = count_classes(key, key)
    seen = counts.labels
    return _ranks(key.values, seen), folded.unfold(seen) if folded else [seen], counts.tp


def _ranks(values: Array, seen: Array) -> Array:
    """The place of each value among the sorted ones that occur."""
    if values.dtype.kind not in "iu" or not seen.size or seen[0] < 0 or seen[-1] > 4 * values.size:
        return seen.astype(values.dtype).searchsorted(values)
    if seen[-1] == seen.size - 1:
        return values
    indices = np.zeros(int(seen[-1]) + 1, np.int32)
    indices[seen] = np.arange(seen.size)
    return indices[values]


def with_key_axes(table: Table, keys: Keys, found: list[Array], indices: Array) -> Table:
    """`found` has each column's codes in the keys that occur, and `indices` each cell's key."""
    for (axis, column), codes in zip(keys.items(), found, strict=True):
        used, ranks = np.unique(codes.astype(column.values.dtype), return_inverse=True)
        in_order = np.array_equal(ranks, np.arange(ranks.size))
        table = table.with_axis(
            axis, indices if in_order else ranks[indices], _entries(column, used)
        )
    return table


def _entries(column: Column, codes: Array) -> Array:
    if column.dictionary is None:
        return codes if codes.dtype.kind == "b" or codes.itemsize == 8 else codes.astype(np.int64)
    check_codes(column.name, codes, column.dictionary.size)
    return column.dictionary[codes]


def count_entries(columns: Keys, weights: Array | None) -> Table:
    """The distinct rows of columns that are not yet labels. Each axis has entries of its own."""
    last = sorted(columns, key=lambda axis: axis == TRUTH)[-2:]  # the kernel has that name too
    bare = [Column(columns[axis].name, columns[axis].values) for axis in last]
    keys = {axis: column for axis, column in columns.items() if axis not in last}
    cells = count_cells(bare[0], bare[-1], weights, keys)
    table = cells.without(TRUTH, PRED)
    for axis, side in zip(last, (TRUTH, PRED), strict=False):
        own = cells.without(*(cells.codes.keys() - {side})).compact(side)
        codes = own.values_on(side).astype(columns[axis].values.dtype)
        table = table.with_axis(axis, own[side], _entries(columns[axis], codes))
    return table


def indices_in(column: Column, labels: Array) -> Array:
    """Each row's place among sorted labels, which include all of the column's."""
    if column.dictionary is not None:
        return positions(labels, column.dictionary)[column.values]
    own = count_classes(column, column).labels
    indices, ranks = positions(labels, own), _ranks(column.values, own)
    return ranks if np.array_equal(indices, np.arange(own.size)) else indices[ranks]


def rows_of_class(column: Column, label: Array) -> Array:
    """Which rows have the one label in this array."""
    if column.dictionary is not None:
        return (positions(label, column.dictionary) == 0).take(column.values)
    with np.errstate(over="ignore", invalid="ignore"):
        own = label.astype(column.values.dtype) if label.dtype.kind != "O" else label
    fits = own.tolist() == label.tolist() or label.dtype.kind in "mM"
    return column.values == own[0] if fits else np.zeros(column.values.shape, bool)
