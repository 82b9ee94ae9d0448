"""Takes a batch as it was read to the rows that count, with one column for each role and model."""

import functools
from collections.abc import Iterable

import numpy as np

from .._base.errors import shown
from .._base.notes import ROWS
from .._base.types import Array
from .._counting.amounts import Amounts, combine, whole_counts
from .._counting.groups import join_group_columns
from .._counting.labels.pairs import Keys, count_entries
from .._counting.table import GROUP, Table
from .._counting.tallies import STATUS, RowStatus
from .._counting.tasks import ENTITIES, MARKS
from .._inputs.column import Column
from .._readers.batch import Batch
from .entities import entities_of
from .list_cells import with_lists_read
from .marks import with_marks_read
from .plan import COUNT, GROUPS, WEIGHT, Plan, Role, having
from .read_log import EXAMPLES, Gaps, ReadLog, add_gaps
from .score_cells import BLANK_SCORE, blank_scores, with_scores_read
from .selection import BLANK, rows_that_count, with_markers_emptied
from .unknown_cells import with_unknown_cells


def amounts_of(batch: Batch) -> Amounts:
    counts = batch.columns.get(COUNT)
    if counts is not None:
        bad = (counts < 0) | (counts != np.floor(counts))
        if bad.any():
            raise ValueError(
                f"{batch.locate(COUNT, int(bad.argmax()))}: --count is how many rows a row "
                f"stands for, so it cannot be {shown(counts[bad][0])}; for importance use --weight"
            )
        counts = whole_counts(counts, "--count")
    return combine(counts, batch.columns.get(WEIGHT))


def keys_of(batch: Batch, plan: Plan) -> Keys:
    """By axis."""
    keys = {slot.axis: column for slot, column in having(batch.columns, Role.BY).items()}
    named = {str(each.ref): batch.columns[slot] for slot, each in plan.slots(Role.GROUPS).items()}
    if len(named) > 1:
        keys[GROUP] = join_group_columns(named)
    elif GROUPS in batch.columns:
        keys[GROUP] = batch.columns[GROUPS]
    return keys


def read_cells(batch: Batch, amounts: Amounts, plan: Plan) -> tuple[Batch, Amounts, ReadLog]:
    for slot, column in plan.slots(Role.BY, Role.GROUPS).items():
        if not isinstance(batch.columns[slot], Column):
            place = batch.locate(slot, 0)
            raise ValueError(f"{place}: {column.option} needs one value a row, not a list")
    log = ReadLog(batch.size)
    if not plan.has(Role.ON):  # a join has done so
        batch = with_markers_emptied(batch, plan)
    batch, amounts = _only(batch, amounts, rows_that_count(batch, plan, amounts.counts))
    batch = with_unknown_cells(batch, plan)
    if (blank := _blank_rows(batch, amounts, plan)) is not None:
        log = log._replace(blank=_by_key(*_only(batch, amounts, blank), plan))
        batch, amounts = _only(batch, amounts, ~blank)
    if not batch.size:
        return batch, amounts, log
    if plan.task is MARKS:
        batch = with_marks_read(batch)
    if plan.ignore is None:  # or else they have been read
        batch = with_lists_read(batch, plan)
    if plan.has(Role.SCORE):
        batch, headings = with_scores_read(batch, plan)
        log = log._replace(headings=headings)
    log = log._replace(gaps=add_gaps(_gaps_in(batch, amounts, plan)))
    batch, amounts = _only(batch, amounts, amounts.existing())
    for slot, column in having(batch.columns, Role.GROUPS).items():
        if (absent := column.absent) is not None:
            raise ValueError(
                f"{batch.locate(slot, int(absent.argmax()))}: --groups has an empty cell; give "
                "each such row a group of its own"
            )
    return entities_of(batch, plan) if plan.task is ENTITIES else batch, amounts, log


def _only(batch: Batch, amounts: Amounts, keep: Array | None) -> tuple[Batch, Amounts]:
    if keep is None:
        return batch, amounts
    return batch.only(np.flatnonzero(keep)), amounts.only(keep)


def _blank_rows(batch: Batch, amounts: Amounts, plan: Plan) -> Array | None:
    """Those that --missing drop leaves out before they are counted, as no model has a score or
    tags for them. A row that only some models lack stays, since a gate asks which those are."""
    if not batch.size or not (plan.has(Role.SCORE) or plan.task is ENTITIES):
        return None
    blanks = blank_scores(batch, plan)
    if BLANK_SCORE in batch.columns:
        blanks[0] = batch.columns[BLANK_SCORE] > 0
    for slot, column in having(batch.columns, Role.PRED).items():
        if (absent := column.absent) is not None:  # so that all figures share their rows
            blanks[slot.model] = blanks.get(slot.model, False) | absent
    if not blanks or plan.missing != "drop":
        return None
    some = np.any(list(blanks.values()), axis=0)
    lacking = "tags" if plan.task is ENTITIES else "score or prediction"
    plan.notes.add(f"{BLANK} {ROWS} with no {lacking}.", amounts.only(some).rows(int(some.sum())))
    every = np.all(list(blanks.values()), axis=0) & (len(blanks) == (len(plan.models) or 1))
    for column in having(batch.columns, Role.TRUE, Role.GROUPS).values():  # no fault, if dropped
        if (absent := column.absent) is not None:
            every |= some & absent
    return every


def _by_key(batch: Batch, amounts: Amounts, plan: Plan) -> Table | None:
    """The number of rows under each key. They keep their slices in being, with no figures."""
    batch, amounts = _only(batch, amounts, amounts.existing())
    if not batch.size:
        return None
    named = {
        slot: column.mapped(lambda entry: "" if entry is None else entry)
        for slot, column in having(batch.columns, Role.GROUPS).items()
    }
    keys = keys_of(batch._replace(columns=batch.columns | named), plan)
    statuses = Column(STATUS, np.full(batch.size, RowStatus.DROPPED, np.uint8))
    table = count_entries({**keys, STATUS: statuses}, amounts.counts)
    return table.without(STATUS).with_axis(STATUS, np.full(table.size, RowStatus.DROPPED))


def _gaps_in(batch: Batch, amounts: Amounts, plan: Plan) -> Iterable[tuple[str, Gaps]]:
    for slot, option in plan.label_slots().items():
        allowed = plan.missing is not None and slot.role is Role.PRED
        if not allowed and (absent := batch.columns[slot].absent) is not None:
            rows = np.flatnonzero(absent)
            places = [functools.partial(batch.locate, slot, at) for at in rows[:EXAMPLES].tolist()]
            yield option, Gaps(amounts.only(rows).rows(rows.size) or rows.size, places)
