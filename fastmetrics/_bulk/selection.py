"""Which rows of a batch count: `--na`, `--where` and `--unlabelled`."""

from collections import Counter
from typing import Any

import numpy as np

from .._base.notes import ROWS
from .._base.types import Array
from .._counting.labels.pairs import count_entries
from .._inputs.column import Column
from .._readers.batch import Batch, ReadAs
from .conditions import rows_that_spell
from .plan import COUNT, READ_AS, Plan, Role, having

FILTERED = f"--where left out {ROWS}."
UNLABELLED = f"--unlabelled drop left out {ROWS} with no true label."
BLANK = "--missing drop left out"  # how each such note starts
RULED_OUT = "--where ruled out"  # so does this one, whose number is of folders
_OF_LABELS = [role for role, read_as in READ_AS.items() if read_as is ReadAs.LABEL]


def with_markers_emptied(batch: Batch, plan: Plan) -> Batch:
    """The cells that spell a text of --na become empty."""
    columns = dict(batch.columns)
    for key, column in having(batch.columns, *_OF_LABELS).items() if plan.na else ():
        if not (isinstance(column, Column) and column.values.ndim == 1):
            continue
        if (marked := rows_that_spell(column, plan.na)).any():
            columns[key] = column.emptied(marked)
            plan.notes.add(f"--na emptied the cell for {column.name} in {ROWS}.", int(marked.sum()))
    return batch._replace(columns=columns)


def filtered_rows(batch: Batch, plan: Plan) -> Array:
    """Those that fail a condition on any of its columns in the batch."""
    failing = np.zeros(batch.size, bool)
    for slot, column in having(batch.columns, Role.WHERE).items():
        if plan.where[slot.place].is_range:  # it was tested as it was read
            failing |= column == 0
            continue
        if not isinstance(column, Column) or column.values.ndim != 1:
            raise ValueError(f"{batch.locate(slot, 0)}: --where needs one value a row, not a list")
        failing |= ~plan.where[slot.place].holds(column)
    return failing


def unlabelled_rows(batch: Batch, plan: Plan) -> Array:
    """Those that are to be dropped for having no truth."""
    lacking = np.zeros(batch.size, bool)
    for key in plan.slots(Role.TRUE) if plan.unlabelled and not plan.blanks_are_unknown else ():
        if (absent := batch.columns[key].absent) is not None:
            lacking |= absent
    return lacking


def note_slices_of_unlabelled(batch: Batch, rows: Array, plan: Plan) -> None:
    """One side of a join may lack the slicing columns, and then says nothing."""
    columns = [batch.columns.get(key) for key in plan.slots(Role.BY)]
    keys = {str(at): each[rows] for at, each in enumerate(columns) if isinstance(each, Column)}
    if not keys or len(keys) < len(columns) or not rows.any():
        return
    counts = batch.columns.get(COUNT)
    table = count_entries(keys, None if counts is None else counts[rows].astype(np.int64))
    table = table.where(table.amounts > 0)
    entries = zip(*(table.values_on(axis)[table[axis]].tolist() for axis in keys), strict=True)
    by_slice = Counter[tuple[Any, ...]]()
    for key, number in zip(entries, table.amounts.tolist(), strict=True):
        by_slice[key] += number
    plan.notes.add_unlabelled(by_slice)


def rows_that_count(batch: Batch, plan: Plan, counts: Array | None) -> Array | None:
    """None if all do. Notes how many do not."""
    if not (plan.where or plan.unlabelled):
        return None
    filtered = filtered_rows(batch, plan)
    unlabelled = unlabelled_rows(batch, plan) & ~filtered
    for note, rows in ((FILTERED, filtered), (UNLABELLED, unlabelled)):
        plan.notes.add(note, int(rows.sum() if counts is None else counts[rows].sum()))
    note_slices_of_unlabelled(batch, unlabelled, plan)
    return ~(filtered | unlabelled) if filtered.any() or unlabelled.any() else None
