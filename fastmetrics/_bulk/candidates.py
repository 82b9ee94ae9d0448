"""Picks the rows of a batch that may turn out to be wrong, or between models fixed or broken."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .._base.types import Array
from .._counting.labels.multilabel import count_each_row, on_known_cells
from .._inputs.column import Column
from .._inputs.labels import label_array
from .._inputs.targets import LabelSets, Target
from .._inputs.unknown import PartlyKnown
from .._readers.batch import Batch
from .._statistics.changes import with_one_label
from .label_sets import LabelSetRows, has_several_labels, in_order
from .plan import COUNT, ORIGIN, TRUE, WEIGHT, Plan, Role, having
from .score_classes import column_by_entry
from .spool import Part

RIGHT, TOP_SCORE, UNKNOWN_LABELS = "right", "top_score", "unknown"
OF_ENTITIES: Sequence[str] = ("first_token", "last_token", "text")
_AS_THEY_ARE = (WEIGHT, COUNT, *OF_ENTITIES)


def label_candidates(batch: Batch, plan: Plan) -> Part:
    """Entries that are spelled alike get one label, however the labels are typed. Which class a
    score predicts is not known until then, so any row with one may be wrong."""
    keys = list(plan.label_slots())
    first, *others = (batch.columns[key] for key in keys[bool(plan.models) :])
    if plan.predicts_from_scores and not plan.models:
        rows = np.arange(batch.size)
    else:
        rows = np.flatnonzero(np.any([_spelled_apart(first, each) for each in others], axis=0))
    return _context(batch, rows, plan) | {key: _slim(batch.columns[key][rows]) for key in keys}


def _spelled_apart(one: Column, other: Column) -> Array:
    plain = one.dictionary is None and other.dictionary is None
    if plain and one.values.dtype.kind == other.values.dtype.kind:
        return one.values != other.values
    numbers: dict[tuple[type, Any], int] = {}  # with the type, as True equals 1 but is other text
    ours, theirs = (
        np.array([numbers.setdefault((type(e), e), len(numbers)) for e in c.entries])[c.values]
        for c in (one.coded(), other.coded())
    )
    return ours != theirs


def set_candidates(batch: Batch, sets: LabelSetRows, plan: Plan) -> Part:
    """The spelling of these labels is settled, so the part says which rows each model has right."""
    pairs = [on_known_cells(sets.truth, each) for each in sets.answers]
    sides = [pairs[0][0], *(answer for _, answer in pairs)]
    if plan.models:  # so that a reader can set one model's list against another's
        sides = [
            in_order(s, s.members.values, s.width) if isinstance(s, LabelSets) else s for s in sides
        ]
    truth, *answers = sides
    if plan.spool and plan.spool.label is not None:  # as the report counts only its changes
        truth, *answers = with_one_label(
            sides, label_array(sets.names), _name_of(plan.spool.label, sets, plan)
        )
    absent = np.array(
        [np.zeros(batch.size, bool) if rows is None else rows for rows in sets.absent]
    )
    right = np.array([count_each_row(truth, each, None)[:, 1:].sum(1) == 0 for each in answers])
    right &= ~absent
    listed = np.any(right[1:] != right[0], axis=0) if plan.models else ~right[0]
    known = sets.truth.known if isinstance(sets.truth, PartlyKnown) else None
    if known is not None:
        listed &= known.any(axis=1)
    rows = np.flatnonzero(listed & ~(absent.any(axis=0) & (plan.missing == "drop")))
    part = _context(batch, rows, plan) | {TRUE: _lists(truth[rows], sets.names)}
    if known is not None:
        part[UNKNOWN_LABELS] = _lists(Column(UNKNOWN_LABELS, ~known[rows]), sets.names)
    for slot, each in zip(plan.of_each_model(Role.PRED), answers, strict=True):
        part[slot] = _lists(each[rows], sets.names, absent[slot.model][rows])
        part[RIGHT, slot.model] = right[slot.model][rows]
    return part


def _name_of(label: str, sets: LabelSetRows, plan: Plan) -> str:
    """Columns of scores go by their headings until all labels have been seen."""
    if not sets.spellings.of_scores:
        return label
    return sets.names[column_by_entry(plan, sets.names)(label)]


def _lists(sets: Target, names: list[Any], absent: Array | None = None) -> Any:
    if isinstance(sets, LabelSets):
        starts, members = sets.starts, sets.members.values
    else:
        rows, members = np.nonzero(sets.decoded())
        starts = rows.searchsorted(np.arange(len(sets.values) + 1))
    labels = pa.array(map(str, names), pa.large_string()).take(members)
    mask = None if absent is None else pa.array(absent)
    return pa.LargeListArray.from_arrays(starts.astype(np.int64), labels, mask=mask)


def _context(batch: Batch, rows: Array, plan: Plan) -> Part:
    """All that is written of those rows but their labels."""
    columns: Part = having(batch.columns, Role.ID, Role.GROUPS, *ORIGIN)
    columns |= {key: batch.columns[key] for key in _AS_THEY_ARE if key in batch.columns}
    # Any slice may decide how the others are spelled, so the dictionary has them all.
    slices = {slot: column.compact() for slot, column in having(batch.columns, Role.BY).items()}
    for slot, scores in having(batch.columns, Role.SCORE).items():
        if scores.ndim == 1:
            columns[slot] = scores
        elif not plan.models and not has_several_labels(batch, plan):
            columns[TOP_SCORE] = scores.max(axis=1)
    part = batch._replace(columns=columns | slices).only(rows).columns
    for key, column in part.items():
        if isinstance(column, Column):
            part[key] = _narrow(column) if key in slices else _slim(column)
    return part


def _slim(column: Column) -> Column:
    """Without the entries of other rows."""
    return column if column.dictionary is None else _narrow(column.compact())


def _narrow(coded: Column) -> Column:
    return coded.with_values(coded.values.astype(np.min_scalar_type(len(coded.entries))))
