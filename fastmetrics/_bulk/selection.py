"""Which rows of a batch count: `--na`, `--where` and `--unlabelled`."""

import re
from collections import Counter
from typing import Any

import numpy as np

from .._base.notes import ROWS
from .._base.types import Array
from .._counting.labels.pairs import count_entries
from .._inputs.column import Column
from .._readers.batch import Batch
from .conditions import rows_that_spell
from .job import Job

FILTERED = f"--where left out {ROWS}."
UNLABELLED = f"--unlabelled drop left out {ROWS} with no true label."
BLANK = "--missing drop left out"  # how each such note starts
_KEY = re.compile(r"(true|pred|by|where)([0-9]+)|group")


def with_markers_emptied(batch: Batch, job: Job) -> Batch:
    """The cells that spell a text of --na become empty."""
    columns = dict(batch.columns)
    for key, column in batch.columns.items() if job.na else ():
        if not (_KEY.match(key) and isinstance(column, Column) and column.values.ndim == 1):
            continue
        if (marked := rows_that_spell(column, job.na)).any():
            column = column.coded()
            codes = np.where(marked, len(column.entries), column.values.astype(np.int64))
            columns[key] = Column.of_entries(column.name, codes, [*column.entries, None])
            job.form.notes.add(
                f"--na emptied the cell for {column.name} in {ROWS}.", int(marked.sum())
            )
    return batch._replace(columns=columns)


def filtered_rows(batch: Batch, job: Job) -> Array:
    """Those that fail a condition on any of its columns in the batch."""
    failing = np.zeros(batch.size, bool)
    for key, column in batch.columns.items():
        if (match := _KEY.match(key)) and match[1] == "where":
            if not isinstance(column, Column) or column.values.ndim != 1:
                raise ValueError(
                    f"{batch.locate(key, 0)}: --where needs one value a row, not a list"
                )
            failing |= ~job.where[int(match[2])].holds(column)
    return failing


def unlabelled_rows(batch: Batch, job: Job) -> Array:
    """Those that are to be dropped for having no truth."""
    lacking = np.zeros(batch.size, bool)
    for key in job.truth_columns() if job.unlabelled else ():
        if (absent := batch.columns[key].absent) is not None:
            lacking |= absent
    return lacking


def note_slices_of_unlabelled(batch: Batch, rows: Array, job: Job) -> None:
    """One side of a join may lack the slicing columns, and then says nothing."""
    columns = [batch.columns.get(key) for key in job.slice_columns()]
    keys = {str(at): each[rows] for at, each in enumerate(columns) if isinstance(each, Column)}
    if not keys or len(keys) < len(columns) or not rows.any():
        return
    counts = batch.columns.get("count")
    table = count_entries(keys, None if counts is None else counts[rows].astype(np.int64))
    table = table.where(table.amounts > 0)
    entries = zip(*(table.values_on(axis)[table[axis]].tolist() for axis in keys), strict=True)
    by_slice = Counter[tuple[Any, ...]]()
    for key, number in zip(entries, table.amounts.tolist(), strict=True):
        by_slice[key] += number
    job.form.notes.add_unlabelled(by_slice)


def rows_that_count(batch: Batch, job: Job, counts: Array | None) -> Array | None:
    """None if all do. Notes how many do not."""
    if not (job.where or job.unlabelled):
        return None
    filtered = filtered_rows(batch, job)
    unlabelled = unlabelled_rows(batch, job) & ~filtered
    for note, rows in ((FILTERED, filtered), (UNLABELLED, unlabelled)):
        job.form.notes.add(note, int(rows.sum() if counts is None else counts[rows].sum()))
    note_slices_of_unlabelled(batch, unlabelled, job)
    return ~(filtered | unlabelled) if filtered.any() or unlabelled.any() else None
