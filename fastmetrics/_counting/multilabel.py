"""Counts 0/1 matrices that have a column for each label."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._base.errors import counted, listed
from .._base.threads import parallel_map, split_rows
from .._base.types import Array
from .._inputs.column import Column
from .._inputs.labels import NUMBERS, kind_of, union
from .._inputs.targets import SparseRows, Target, check_indicators, shape_of
from .distinct import distinct_rows
from .pairs import EXACT_LIMIT, check_sums, fits_integers
from .tables import CANCELLED, MultilabelCounts, RowCounts

_BYTES_PER_SPARSE_ENTRY = 16  # in time, against a dense read


def column_places(labels: Array, width: int) -> Array:
    """Reads `labels` as the numbers of columns."""
    if kind_of(labels) != NUMBERS or labels.min() < 0 or labels.max() >= width:
        raise ValueError(
            f"for multilabel input, labels are column numbers from 0 to {width - 1}, "
            f"but they are {listed(labels)}"
        )
    return labels.astype(np.int64)


def count_multilabel(
    truth: Target,
    pred: Target,
    weights: Array | None = None,
    *,
    rows: bool = False,
    averaged: Array | None = None,
) -> MultilabelCounts:
    """Outcomes per column and, with `rows`, per row over the `averaged` columns (default: all)."""
    n, width = shape_of(truth)
    if weights is not None:
        weights = weights.astype(np.int64 if fits_integers(weights) else np.float64, copy=False)
    by_row = np.empty((n, 3), np.int32) if rows else None
    tn, fp, fn, tp = _count(truth, pred, weights, by_row)
    total: Any = n
    if weights is not None:
        check_sums([tp, fp, fn], weights)
        check_sums([weights], weights)
        total = weights.sum().item()
    if weights is None or isinstance(truth, SparseRows) or isinstance(pred, SparseRows):
        tn = total - (tp + fp + fn)
        if weights is not None and weights.dtype.kind == "f":
            _recount_negatives(
                tn, np.flatnonzero(abs(tn) < CANCELLED * abs(total)), truth, pred, weights
            )
    row_counts = None
    if by_row is not None:
        exact = (by_row[:, 1] | by_row[:, 2]) == 0
        if averaged is not None and averaged.size < width:
            by_row = count_each_row(truth, pred, averaged)
        row_counts = RowCounts.of(*distinct_rows([*by_row.T, exact], weights))
    return MultilabelCounts(np.arange(width), tp, fp, fn, tn, total, row_counts)


def _recount_negatives(
    tn: Array, columns: Array, truth: Target, pred: Target, weights: Array
) -> None:
    """Sums the true negatives of some columns row by row, where a difference would be noise."""
    sides = [_sparse(truth), _sparse(pred)] if columns.size else []
    for column in columns.tolist():
        negative = np.ones(weights.size + 2, bool)  # with a place on each side for unused entries
        for side in sides:
            negative[side.starts.searchsorted(np.flatnonzero(side.columns == column), "right")] = (
                False
            )
        tn[column] = weights[negative[1:-1]].sum()


def count_each_row(truth: Target, pred: Target, columns: Array | None) -> Array:
    """Each row's true positives, false positives and false negatives, over some columns or all."""
    by_row = np.empty((shape_of(truth)[0], 3), np.int32)
    if columns is not None:
        _count(truth, pred, None, None)  # the other columns must be valid too
        truth, pred = _only(truth, columns), _only(pred, columns)
    _count(truth, pred, None, by_row)
    return by_row


def _only(target: Target, columns: Array) -> Target:
    if isinstance(target, Column):
        return target.with_values(target.values[:, columns])
    return target.keeping(np.isin(target.columns, columns))


def _dense(column: Column) -> Array:
    values = column.decoded()
    if values.dtype.kind not in "biuf":
        check_indicators(column)
    return values


def _sparse(target: Target) -> SparseRows:
    if isinstance(target, SparseRows):
        return target
    check_indicators(target)
    values = target.decoded()
    starts = np.concatenate([[0], np.cumsum(np.count_nonzero(values, axis=1))])
    return SparseRows(target.name, values.shape, starts, np.nonzero(values)[1])


def _count(truth: Target, pred: Target, weights: Array | None, by_row: Array | None) -> Array:
    n, width = shape_of(truth)
    if width >= 2**31:
        raise ValueError(f"{truth.name} has {counted(width, 'column')}; the most is 2**31 - 1")

    def extras(rows: slice) -> tuple[Array | None, Array | None]:
        return None if weights is None else weights[rows], None if by_row is None else by_row[rows]

    if isinstance(truth, Column) and isinstance(pred, Column):
        t, p = _dense(truth), _dense(pred)
        cost = float(width * (t.itemsize + p.itemsize))

        def count(start: int, stop: int) -> Array:
            return _core.count_dense(t[start:stop], p[start:stop], *extras(slice(start, stop)))
    else:
        truth, pred = _sparse(truth), _sparse(pred)
        arrays = (truth.starts, truth.columns, pred.starts, pred.columns)
        index = np.int32 if all(array.dtype == np.int32 for array in arrays) else np.int64
        t_starts, t, p_starts, p = (np.require(array, index, ["C", "A"]) for array in arrays)
        cost = _BYTES_PER_SPARSE_ENTRY * (t.size + p.size) / max(n, 1)

        def count(start: int, stop: int) -> Array:
            rows = slice(start, stop + 1)
            return _core.count_sparse(
                t_starts[rows], t, p_starts[rows], p, width, *extras(slice(start, stop))
            )

    parts = split_rows(n, cost, fixed=weights is not None and weights.dtype.kind == "f")
    try:
        first, *rest = parallel_map(lambda rows: count(*rows), parts)
    except _core.Unreadable:
        if isinstance(truth, Column) and isinstance(pred, Column):
            check_indicators(truth)
            check_indicators(pred)
            raise
        raise ValueError(
            f"{truth.name} or {pred.name} is not a valid CSR matrix: a row pointer or a column "
            "index is out of range"
        ) from None
    with np.errstate(over="ignore", invalid="ignore"):  # check_sums reports these
        return sum(rest, first)


def merge_multilabel(parts: Sequence[MultilabelCounts]) -> MultilabelCounts:
    """Adds tables by label value."""
    labels = parts[0].labels
    if not all(np.array_equal(part.labels, labels) for part in parts):
        labels, places = union([part.labels for part in parts])
        parts = [part.relabelled(labels, at) for part, at in zip(parts, places, strict=True)]
    stacked = np.array([(part.tp, part.fp, part.fn, part.tn) for part in parts])
    total = sum(part.total for part in parts)
    if np.abs(stacked, dtype=np.float64).sum(axis=(0, 1)).max(initial=0) >= EXACT_LIMIT:
        stacked, total = stacked.astype(np.float64), float(total)
    tp, fp, fn, tn = stacked.sum(axis=0)
    *outcomes, amounts = (
        np.concatenate([getattr(part.rows, name) for part in parts])
        for name in ("tp", "fp", "fn", "exact", "amounts")
    )
    rows = RowCounts.of(*distinct_rows(outcomes, amounts))
    return MultilabelCounts(labels, tp, fp, fn, tn, total, rows)
