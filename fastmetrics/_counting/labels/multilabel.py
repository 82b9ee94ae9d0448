"""Counts 0/1 matrices that have a column for each label."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ... import _core
from ..._base.errors import counted, listed
from ..._base.threads import parallel_map, split_rows
from ..._base.types import Array
from ..._inputs.column import Column
from ..._inputs.labels import NUMBERS, kind_of
from ..._inputs.targets import LabelSets, Target, check_indicators, shape_of
from ..._inputs.unknown import PartlyKnown, rows_with_known_cells
from ..amounts import Amounts, check_sums, fits_integers
from ..distinct import Folded, distinct_rows
from ..table import SLICE, TRUTH, Table, add_tables, end_to_end
from ..tallies import (
    OUTCOME,
    ROW_OUTCOMES,
    STATUS,
    UNKNOWN_CELLS,
    RowStatus,
    Tally,
    row_outcomes,
    status_of_absent,
)
from .outcomes import CANCELLED, MultilabelCounts, RowCounts, difference
from .pairs import NO_KEYS, Keys, number_keys, with_key_axes

OUTCOMES = ("tn", "fp", "fn", "tp", UNKNOWN_CELLS)  # by their codes on the OUTCOME axis
_TN, _FP, _FN, _TP, _UNKNOWN = range(len(OUTCOMES))
TRUE_OUTCOMES = (_FN, _TP)
_BYTES_PER_SPARSE_ENTRY = 16  # in time, against a dense read


def column_indices(labels: Array, width: int) -> Array:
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
    weights = _summable(weights)
    by_row = np.empty((n, 3), np.int32) if rows else None
    (tn, fp, fn, tp), total = _by_column(truth, pred, weights, by_row)
    row_counts = None
    if by_row is not None:
        (r_tp, r_fp, r_fn, exact), amounts = distinct_rows(
            _row_outcomes(truth, pred, by_row, averaged), weights
        )
        row_counts = RowCounts(r_tp, r_fp, r_fn, exact, amounts)
    return MultilabelCounts(np.arange(width), tp, fp, fn, tn, total, row_counts)


def _summable(weights: Array | None) -> Array | None:
    if weights is None:
        return None
    check_sums([weights], weights)
    return weights.astype(np.int64 if fits_integers(weights) else np.float64, copy=False)


def _by_column(
    truth: Target, pred: Target, weights: Array | None, by_row: Array | None
) -> tuple[Array, Any]:
    """The sums by outcome and column, and the weight of all rows."""
    first, *rest = _count(truth, pred, weights, by_row)
    sums, total = sum(rest, first), shape_of(truth)[0] if weights is None else weights.sum().item()
    if weights is None or isinstance(truth, LabelSets) or isinstance(pred, LabelSets):
        sums[_TN] = total - sums[_FP:].sum(axis=0)
        if weights is not None and weights.dtype.kind == "f":
            doubtful = np.flatnonzero(abs(sums[_TN]) < CANCELLED * abs(total))
            _recount_negatives(sums[_TN], doubtful, truth, pred, weights)
    return sums, total


def _row_outcomes(
    truth: Target, pred: Target, by_row: Array, averaged: Array | None
) -> list[Array]:
    exact = (by_row[:, 1] | by_row[:, 2]) == 0
    if averaged is not None and averaged.size < shape_of(truth)[1]:
        by_row = count_each_row(truth, pred, averaged)
    return [*by_row.T, exact]


def _recount_negatives(
    tn: Array, columns: Array, truth: Target, pred: Target, weights: Array
) -> None:
    """Sums the true negatives of some columns row by row, where a difference would be noise."""
    sides = [as_label_sets(truth), as_label_sets(pred)] if columns.size else []
    for column in columns.tolist():
        negative = np.ones(weights.size + 2, bool)  # with a place on each side for unused entries
        for side in sides:
            entries = np.flatnonzero(side.members.values == column)
            negative[side.starts.searchsorted(entries, "right")] = False
        tn[column] = weights[negative[1:-1]].sum()


def count_each_row(truth: Target, pred: Target, columns: Array | None) -> Array:
    """Each row's true positives, false positives and false negatives, over some columns or all."""
    truth, pred = on_known_cells(truth, pred)
    by_row = np.empty((shape_of(truth)[0], 3), np.int32)
    if columns is not None:
        _count(truth, pred, None, None)  # the other columns must be valid too
        if isinstance(truth, Column) and isinstance(pred, Column):
            truth, pred = (side.with_values(side.values[:, columns]) for side in (truth, pred))
        else:
            sides = as_label_sets(truth), as_label_sets(pred)
            truth, pred = (side.keeping(np.isin(side.members.values, columns)) for side in sides)
    _count(truth, pred, None, by_row)
    return by_row


def on_known_cells(truth: Target, pred: Target) -> tuple[Target, Target]:
    """Both sides with 0 wherever the truth is unknown, so that there is no hit or mistake there."""
    if not isinstance(truth, PartlyKnown):
        return truth, pred
    if isinstance(pred, LabelSets):
        count_each_row(pred, pred, None)  # checks the structure, before it serves as an index
        values = np.zeros(shape_of(pred), bool)
        rows = np.arange(len(values)).repeat(np.diff(pred.starts))
        values[rows, pred.members.values[pred.starts[0] : pred.starts[-1]]] = True
    else:
        values = _dense(pred)
    if values.dtype.kind == "f":  # NaN times 0 is NaN
        values = np.where(truth.known, values, values.dtype.type(0))
    else:
        values = values * truth.known
    return Column(truth.name, truth.values == 1), Column(pred.name, values)


def _dense(column: Column) -> Array:
    values = column.decoded()
    if values.dtype.kind not in "biuf":
        check_indicators(column)
    return values


def as_label_sets(target: Target) -> LabelSets:
    if isinstance(target, LabelSets):
        return target
    check_indicators(target)
    values = target.decoded()
    starts = np.concatenate([[0], np.cumsum(np.count_nonzero(values, axis=1))])
    return LabelSets(starts, Column(target.name, np.nonzero(values)[1]), values.shape[1])


def _count(
    truth: Target,
    pred: Target,
    weights: Array | None,
    by_row: Array | None,
    slices: Array | None = None,
) -> list[Any]:
    """What the kernel gives for each range of rows."""
    n, width = shape_of(truth)
    if width >= 2**31:
        raise ValueError(f"{truth.name} has {counted(width, 'column')}; the most is 2**31 - 1")
    size = 0 if slices is None else int(slices.max(initial=0)) + 1

    def extras(rows: slice) -> list[Any]:
        given = [None if each is None else each[rows] for each in (weights, by_row)]
        return given if slices is None else [*given, slices[rows], size]

    kernel: Callable[..., Any]
    if isinstance(truth, Column) and isinstance(pred, Column):
        t, p = _dense(truth), _dense(pred)
        cost = float(width * (t.itemsize + p.itemsize))
        kernel = _core.count_dense if slices is None else _core.count_dense_slices

        def count(start: int, stop: int) -> Any:
            return kernel(t[start:stop], p[start:stop], *extras(slice(start, stop)))
    else:
        truth, pred = as_label_sets(truth), as_label_sets(pred)
        arrays = (truth.starts, truth.members.values, pred.starts, pred.members.values)
        index = np.int32 if all(array.dtype == np.int32 for array in arrays) else np.int64
        t_starts, t, p_starts, p = (np.require(array, index, ["C", "A"]) for array in arrays)
        cost = _BYTES_PER_SPARSE_ENTRY * (t.size + p.size) / max(n, 1)
        kernel = _core.count_sparse if slices is None else _core.count_sparse_slices

        def count(start: int, stop: int) -> Any:
            rows = slice(start, stop + 1)
            return kernel(t_starts[rows], t, p_starts[rows], p, width, *extras(slice(start, stop)))

    parts = split_rows(n, cost, fixed=weights is not None and weights.dtype.kind == "f")
    try:
        return parallel_map(lambda rows: count(*rows), parts)
    except _core.Unreadable:
        if isinstance(truth, Column) and isinstance(pred, Column):
            check_indicators(truth)
            check_indicators(pred)
            raise
        raise ValueError(
            f"{truth.name} or {pred.name} is not a valid CSR matrix: a row pointer or a column "
            "index is out of range"
        ) from None


def tally_multilabel(
    truth: Target,
    pred: Target,
    labels: Array,
    averaged: Array | None,
    amounts: Amounts,
    keys: Keys = NO_KEYS,
    absent: Array | None = None,
    missing: str | None = None,
) -> Tally:
    """`absent` rows have no prediction, so they are wrong even where the truth has no label.
    A row that has no known cell is ignored."""
    n = shape_of(truth)[0]
    slices, codes, _ = number_keys(keys) if keys else (np.zeros(n, np.uint8), [], None)
    status = (
        np.zeros(n, np.uint8) if absent is None else absent * np.uint8(status_of_absent(missing))
    )
    if (in_play := rows_with_known_cells(truth)) is not None:
        status[~in_play] = RowStatus.IGNORED
    statuses = Table.of_rows({SLICE: slices, STATUS: status}, amounts.counts)
    if not (kept := status < RowStatus.DROPPED).all():
        truth, pred, amounts = truth[kept], pred[kept], amounts.only(kept)
        slices, status = slices[kept], status[kept]
    count = _count_partly_known if isinstance(truth, PartlyKnown) else _count_cells
    weights = _summable(amounts.weights)
    cells, by_outcome = count(truth, pred, weights, averaged, slices if keys else None)
    by_outcome["exact"] &= status == RowStatus.ANSWERED
    rows = Table.of_rows({SLICE: slices, **by_outcome}, weights)
    tally = Tally(cells.with_axis(TRUTH, cells[TRUTH], labels), statuses, rows, amounts.kind)
    return tally.map(lambda table: with_key_axes(table, keys, codes, table[SLICE]).without(SLICE))


def _count_cells(
    truth: Target, pred: Target, weights: Array | None, averaged: Array | None, slices: Array | None
) -> tuple[Table, dict[str, Array]]:
    """The weight by SLICE, column and OUTCOME, and each row's outcomes."""
    by_row = np.empty((shape_of(truth)[0], 3), np.int32)
    if slices is None and (isinstance(truth, LabelSets) or isinstance(pred, LabelSets)):
        slices = np.zeros(len(by_row), np.uint8)
    if slices is not None:
        found = _count(truth, pred, weights, by_row, slices)
    else:
        sums = _by_column(truth, pred, weights, by_row)[0]
        outcome, column = np.nonzero(sums)
        found = [(np.zeros_like(column), column, outcome, sums[outcome, column])]
    parts = [Table({SLICE: s, TRUTH: t, OUTCOME: o}, {}, amount) for s, t, o, amount in found]
    outcomes = _row_outcomes(truth, pred, by_row, averaged)
    return add_tables(parts), dict(zip(ROW_OUTCOMES, outcomes, strict=True))


def _count_partly_known(
    truth: Target, pred: Target, weights: Array | None, averaged: Array | None, slices: Array | None
) -> tuple[Table, dict[str, Array]]:
    """A second pass sets the unknown cells against the true negatives, which never coincide: its
    misses are the ones, and its false alarms the others. So no weight comes from a difference."""
    assert isinstance(truth, PartlyKnown)
    true, predicted = on_known_cells(truth, pred)
    assert isinstance(predicted, Column)
    cells, by_outcome = _count_cells(true, predicted, weights, averaged, slices)
    unknown = Column(truth.name, ~truth.known)
    negative = Column(truth.name, (truth.values == 0) & (predicted.values == 0))
    rest, of_rest = _count_cells(unknown, negative, weights, averaged, slices)
    cells, rest = (each.where(each[OUTCOME] != _TN) for each in (cells, rest))
    rest = rest.with_axis(OUTCOME, np.where(rest[OUTCOME] == _FN, _UNKNOWN, _TN))
    return end_to_end([cells, rest]), by_outcome | {UNKNOWN_CELLS: of_rest["fn"]}


def with_all_negatives(sums: Array, total: Array) -> Array:
    """Of sums by OUTCOME. True negatives are listed only where that is cheap or more exact, so the
    weight that is not accounted for is theirs too. Beside unknown cells, all are listed."""
    sums = sums.astype(np.result_type(sums, total))
    if len(sums) <= _UNKNOWN:
        sums[_TN] += difference(total, sums.sum(axis=0))
    return sums


def outcomes_in(*, unknown_cells: bool) -> tuple[str, ...]:
    return OUTCOMES if unknown_cells else OUTCOMES[:_UNKNOWN]


def column_outcomes(cells: Table, rows: Table, slices: int | None = None) -> MultilabelCounts:
    """Of the whole, or with a first axis for so many slices."""
    labels, present, names = cells.labels, None, row_outcomes(rows)
    leading = [] if slices is None else [(SLICE, slices)]
    if slices is None:
        kinds, amounts = [rows[name] for name in names], rows.amounts
    else:
        folded = Folded([rows[name] for name in names])
        seen, numbers = np.unique(folded.keys, return_inverse=True)
        kinds = folded.unfold(seen)
        amounts = rows.with_axis(OUTCOME, numbers).sums(*leading, (OUTCOME, seen.size))
        present = np.zeros((slices, labels.size), bool)
        present[cells[SLICE], cells[TRUTH]] = True
    total = amounts.sum(axis=-1)
    outcomes = outcomes_in(unknown_cells=UNKNOWN_CELLS in names)
    listed_sums = cells.sums((OUTCOME, len(outcomes)), *leading, (TRUTH, labels.size))
    tn, fp, fn, tp, *unknown = with_all_negatives(listed_sums, total[..., None])
    by_row = RowCounts(**dict(zip(names, kinds, strict=True)), amounts=amounts)
    return MultilabelCounts(labels, tp, fp, fn, tn, total, by_row, *unknown, present=present)
