"""Picks the rows of a batch that may turn out to be wrong, or between models fixed or broken."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .._base.types import Array
from .._counting.labels.multilabel import count_each_row
from .._counting.table import GROUP
from .._inputs.column import Column
from .._inputs.targets import LabelSets, Target
from .._readers.batch import Batch
from .job import Job
from .score_cells import SCORES
from .spool import Part

OF_ENTITIES: Sequence[str] = ("first_token", "last_token", "text")
_AS_THEY_ARE = ("weight", "count", *OF_ENTITIES)


def label_candidates(batch: Batch, job: Job) -> Part:
    """Entries that are spelled alike get one label, however the labels are typed. Which class a
    score predicts is not known until then, so any row with one may be wrong."""
    keys = list(job.label_columns())
    first, *others = (batch.columns[key] for key in keys[bool(job.models) :])
    if job.predicts_from_scores and not job.models:
        rows = np.arange(batch.size)
    else:
        rows = np.flatnonzero(np.any([_spelled_apart(first, each) for each in others], axis=0))
    return _context(batch, rows, job) | {key: _slim(batch.columns[key][rows]) for key in keys}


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


def set_candidates(batch: Batch, sides: Sequence[Target], names: list[Any], job: Job) -> Part:
    """From the truth and each model's labels, whose spelling is already settled. So the part says
    under "right0" and so on which rows have exactly the true labels."""
    truth, *answers = sides
    right = np.array([count_each_row(truth, each, None)[:, 1:].sum(1) == 0 for each in answers])
    absent = np.zeros(batch.size, bool)
    for key in job.pred_columns():
        if (gaps := batch.columns[key].absent) is not None:
            absent |= gaps
    if job.models:
        rows = np.flatnonzero(np.any(right[1:] != right[0], axis=0))
    else:
        right[0] &= ~absent
        rows = np.flatnonzero(~right[0] & ~(absent & (job.missing == "drop")))
    part = _context(batch, rows, job) | {"true0": _lists(truth[rows], names)}
    for at, each in enumerate(answers):
        part[f"pred{at}"] = _lists(each[rows], names, absent[rows])
        part[f"right{at}"] = right[at][rows]
    return part


def _lists(sets: Target, names: list[Any], absent: Array | None = None) -> Any:
    if isinstance(sets, LabelSets):
        starts, members = sets.starts, sets.members.values
    else:
        rows, members = np.nonzero(sets.decoded())
        starts = rows.searchsorted(np.arange(len(sets.values) + 1))
    labels = pa.array(map(str, names), pa.large_string()).take(members)
    mask = None if absent is None else pa.array(absent)
    return pa.LargeListArray.from_arrays(starts.astype(np.int64), labels, mask=mask)


def _context(batch: Batch, rows: Array, job: Job) -> Part:
    """All that is written of those rows but their labels."""
    keys = [*job.traced_among(batch.columns), *filter(batch.columns.__contains__, _AS_THEY_ARE)]
    columns = {key: batch.columns[key] for key in keys}
    # Any slice may decide how the others are spelled, so the dictionary has them all.
    columns |= {key: batch.columns[key].compact() for key in job.slice_columns()}
    if job.models:
        columns |= {key: batch.columns[key] for key in job.score_columns()}
    elif (scores := batch.columns.get(SCORES)) is not None:
        columns |= {"top_score": scores.max(axis=1)} if scores.ndim > 1 else {"score0": scores}
    part = batch._replace(columns=columns).only(rows).columns
    for key, column in part.items():
        if isinstance(column, Column):
            part[key] = _narrow(column) if key in job.slice_columns() else _slim(column)
    if job.groups is not None:
        part[GROUP] = _slim(batch.columns[GROUP][rows])
    return part


def _slim(column: Column) -> Column:
    """Without the entries of other rows."""
    return column if column.dictionary is None else _narrow(column.compact())


def _narrow(coded: Column) -> Column:
    return coded.with_values(coded.values.astype(np.min_scalar_type(len(coded.entries))))
