"""Streamed counts of multilabel rows: lists of labels, indicator columns, or a matrix."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.errors import counted, listed, shown
from .._base.types import Array
from .._counting.batches import Amounts
from .._counting.multilabel import count_multilabel
from .._counting.tables import MultilabelCounts
from .._counting.tally import Tally, merge_tallies
from .._inputs.column import Column
from .._inputs.labels import label_array, plain
from .._inputs.targets import SparseRows, Target
from .._readers.batch import Batch, Coded, LabelSets
from .groups import MOST_CLASSES, check_slices
from .job import Job
from .label_types import as_number, as_text, plain_whole, refuse_floats

_INDICATORS = {"0": 0, "1": 1, "false": 0, "true": 1}


class SetCounts:
    """Tallies by slice. Labels are text for now, in which a whole number has one spelling."""

    def __init__(self) -> None:
        self.slices: dict[tuple[Any, ...], list[Tally]] = {}
        self.columns: list[str] | None = None  # the labels, if they go by position
        self.respelled: set[str] = set()
        self.types: set[type] = set()

    def emptied(self) -> "SetCounts":
        return SetCounts()

    def absorb(self, other: "SetCounts") -> None:
        if self.slices and other.slices and self.columns != other.columns:
            raise ValueError("the inputs differ in their multilabel columns")
        self.columns = self.columns or other.columns
        self.respelled |= other.respelled
        self.types |= other.types
        for key, tallies in other.slices.items():
            parts = self.slices.setdefault(key, [])
            parts += tallies
            if len(parts) > 4:
                parts[:] = [merge_tallies(parts)]
            if parts[0].table.labels.size > MOST_CLASSES:
                raise ValueError(f"there are more than the limit of {MOST_CLASSES:,} labels")
        check_slices(len(self.slices))


def is_multilabel(batch: Batch, job: Job) -> bool:
    sides = (batch.columns[key] for key in job.label_columns())
    return (
        len(job.true) > 1
        or len(job.pred) > max(len(job.models), 1)
        or not all(isinstance(s, Coded) for s in sides)
    )


def absent_rows(column: Any) -> Array | None:
    if isinstance(column, Coded):
        return column.where(lambda entry: entry is None) if None in column.entries else None
    return column.absent if isinstance(column, LabelSets) and column.absent.any() else None


def count_sets(batch: Batch, amounts: Amounts, job: Job) -> SetCounts:
    counts = SetCounts()
    absent = np.zeros(batch.size, bool)
    for column in job.pred_columns():
        absent |= False if (rows := absent_rows(batch.columns[column])) is None else rows
    if isinstance(batch.columns["true0"], LabelSets) or isinstance(
        batch.columns["pred0"], LabelSets
    ):
        sides, names = _as_sparse(batch, job, counts)
    else:
        sides, names = _as_dense(batch, job)
        counts.columns = names
    labels, averaged = label_array(names), None
    if job.labels is not None:
        declared = {
            spelled(plain(each), job if counts.columns is None else None) for each in job.labels
        }
        averaged = np.flatnonzero([name in declared for name in names])
    for key, rows in _slices(batch, job):
        if amounts.counts is not None:
            rows = rows[amounts.counts[rows] > 0]
        answered, lacking = rows[~absent[rows]], rows[absent[rows]]
        parts = [_tally(sides, answered, labels, averaged, amounts)]
        missed = _tally((sides[0], None), lacking, labels, averaged, amounts)
        if job.missing == "drop":
            parts.append(Tally(n_dropped=missed.n_samples))
        else:
            parts.append(missed._replace(n_unanswered=missed.n_samples))
        counts.slices.setdefault(key, []).extend(parts)
    return counts


def _slices(batch: Batch, job: Job) -> Iterator[tuple[tuple[Any, ...], Array]]:
    columns = [batch.columns[key] for key in job.slice_columns()]
    if not columns:
        yield (), np.arange(batch.size)
        return
    order = np.lexsort([column.codes for column in columns])
    changes = np.any([np.diff(column.codes[order]) != 0 for column in columns], axis=0)
    check_slices(int(changes.sum()))
    for rows in np.split(order, np.flatnonzero(changes) + 1):
        yield tuple(column.entries[column.codes[rows[0]]] for column in columns), rows


def _tally(
    sides: tuple[Any, Any], rows: Array, labels: Array, averaged: Array | None, amounts: Amounts
) -> Tally:
    """A side of None predicts no label, and is wrong even where the truth has none."""
    if not rows.size:
        return Tally()
    truth = _rows_of(sides[0], rows, labels.size)
    nothing = SparseRows("", (rows.size, labels.size), np.zeros(rows.size + 1, int), rows[:0])
    pred = nothing if sides[1] is None else _rows_of(sides[1], rows, labels.size)
    weights = None if amounts.weights is None else amounts.weights[rows]
    table = replace(
        count_multilabel(truth, pred, weights, rows=True, averaged=averaged), labels=labels
    )
    assert table.rows is not None
    if sides[1] is None:
        table.rows = replace(table.rows, exact=np.zeros_like(table.rows.exact))
    if isinstance(truth, SparseRows) and isinstance(pred, SparseRows):  # only the labels seen here
        seen = np.flatnonzero(np.bincount(np.concatenate([truth.columns, pred.columns])))
        tp, fp, fn, tn = (each[seen] for each in (table.tp, table.fp, table.fn, table.tn))
        table = MultilabelCounts(labels[seen], tp, fp, fn, tn, table.total, table.rows)
    given = rows.size if amounts.counts is None else int(amounts.counts[rows].sum())
    return Tally(table, given, amounts.kind)


def _rows_of(side: Any, rows: Array, width: int) -> Target:
    if isinstance(side, Column):
        return side if rows.size == len(side.values) else side.with_values(side.values[rows])
    sets = side if rows.size == side.absent.size else side.only(rows)
    return SparseRows("a list", (rows.size, width), sets.starts, sets.members.codes)


def spelled(entry: Any, job: Job | None) -> str:
    """Repeats within a row are merged as it is counted, so spellings cannot wait until the end."""
    if job is None or job.label_type == "text":
        return as_text(entry)
    if job.label_type == "number":
        return str(as_number(entry))
    return as_text(entry if (whole := plain_whole(entry)) is None else whole)


def _as_sparse(batch: Batch, job: Job, counts: SetCounts) -> tuple[tuple[Any, Any], list[str]]:
    numbering: dict[str, int] = {}
    sides = []
    for key, option in (("true0", "--true"), ("pred0", "--pred")):
        sets = batch.columns[key]
        if isinstance(sets, Coded) and all(entry is None for entry in sets.entries):
            none = Coded(np.empty(0, int), [])
            sets = LabelSets(np.zeros(batch.size + 1, int), none, np.ones(batch.size, bool))
        if not isinstance(sets, LabelSets) or len(job.true) + len(job.pred) > 2:
            raise ValueError(
                f"{batch.locate(key, 0)}: one side has lists of labels, so {option} must be "
                f"one column of lists too"
            )
        codes, entries = sets.members
        used = np.flatnonzero(np.bincount(codes.astype(int)))
        values = [entries[code] for code in used.tolist()]
        _check_members(sets, values, batch, key, option)
        if job.label_type is None:
            refuse_floats(values, option)
        names = [spelled(value, job) for value in values]
        counts.types.update(map(type, values))
        counts.respelled.update(
            v for v, name in zip(values, names, strict=True) if isinstance(v, str) and v != name
        )
        numbers = np.zeros(len(entries), int)
        numbers[used] = [numbering.setdefault(name, len(numbering)) for name in names]
        sides.append(sets._replace(members=Coded(numbers[codes], ())))
    return (sides[0], sides[1]), list(numbering)


def _check_members(sets: LabelSets, values: list[Any], batch: Batch, key: str, option: str) -> None:
    if None in values and (empty := sets.members.where(lambda entry: entry is None)) is not None:
        row = int(sets.starts.searchsorted(int(empty.argmax()), "right")) - 1
        raise ValueError(f"{batch.locate(key, row)}: the list for {option} has an empty label")
    lengths = np.diff(sets.starts)[~sets.absent]
    if (
        values
        and set(values) <= {0, 1}
        and lengths.min() == lengths.max() > (1 if lengths.size > 1 else 2)
    ):
        raise ValueError(
            f"{batch.locate(key, 0)}: {option} has lists of 0 and 1, all {lengths[0]} long, "
            f"which look "
            "like indicator vectors; give lists of the labels that apply, or a column for each "
            "label"
        )


def _as_dense(batch: Batch, job: Job) -> tuple[tuple[Any, Any], list[str]]:
    truth, pred = (
        _matrix(batch, list(keys), option)
        for keys, option in ((job.truth_columns(), "--true"), (job.pred_columns(), "--pred"))
    )
    if truth.shape != pred.shape:
        raise ValueError(
            f"--true has {counted(truth.shape[1], 'indicator column')} but --pred has "
            f"{pred.shape[1]}; name one for each label, in the same order"
        )
    by_name = len(job.true) > 1
    names = [str(name) for name in (job.true if by_name else range(truth.shape[1]))]
    if len(set(names)) < len(names):
        raise ValueError(f"--true repeats a column: {listed(names)}")
    return (Column("--true", truth), Column("--pred", pred)), names


def _matrix(batch: Batch, keys: list[str], option: str) -> Array:
    if isinstance(batch.columns[keys[0]], np.ndarray):
        return batch.columns[keys[0]]
    matrix = np.empty((batch.size, len(keys)), np.uint8)
    for at, key in enumerate(keys):
        if not isinstance(batch.columns[key], Coded):
            raise ValueError(
                f"{batch.locate(key, 0)}: {option} has lists among its indicator columns"
            )
        codes, entries = batch.columns[key]
        flags = [0 if entry is None else _indicator(entry) for entry in entries]
        matrix[:, at] = np.array(flags, np.uint8)[codes]
        if (bad := matrix[:, at] > 1).any():
            row = int(bad.argmax())
            raise ValueError(
                f"{batch.locate(key, row)}: several columns for {option} are multilabel "
                f"indicators, "
                f"which hold 0 or 1, but one has {shown(entries[codes[row]])}"
            )
    return matrix


def _indicator(entry: Any) -> int:
    return _INDICATORS.get(
        as_text(entry if (whole := plain_whole(entry)) is None else whole).lower(), 2
    )
