"""A stream's `Counts` while its labels are still entries, whose type depends on all of the input.

The truth, each model and each key have an axis with entries of its own. What becomes of a row is
not known yet, so the tally's `statuses` has the number of rows in each cell, and `cells` their
weight. Multilabel rows are counted as they always are, under their labels as text.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._base.errors import listed
from .._counting.amounts import WEIGHT_KINDS, Amounts
from .._counting.counts import Counts, Rows
from .._counting.options import Options
from .._counting.table import GROUP, Table
from .._counting.tallies import Tally, add_tallies
from .by_id import joined
from .plan import Plan, Role
from .read_log import ReadLog, add_logs

MOST_CLASSES = 2_000_000
MOST_SLICES = 250_000
NO_COUNTS = Counts(Options(), Tally())


class Streamed(NamedTuple):
    """What some batches came to."""

    counts: Counts = NO_COUNTS
    log: ReadLog = ReadLog()

    @property
    def size(self) -> int:
        return self.counts.tally.size + (self.log.blank.size if self.log.blank else 0)


def streamed(tally: Tally, rows: Rows | None, log: ReadLog, plan: Plan) -> Streamed:
    """Raises past a limit, before the counts can outgrow the memory."""
    for table in filter(None, [tally.statuses, log.blank]):
        _check_slices(table, plan)
    for axes, values in tally.cells.values.items():
        if values.size > MOST_CLASSES and axes != (GROUP,):
            raise ValueError(
                f"there are more than the limit of {MOST_CLASSES:,} different labels (such as "
                f"{listed(values[:3])}), which suggests ids or probabilities"
            )
    if tally.statuses.amounts.dtype.kind == "f":
        raise ValueError("--count adds up to more than 2**62 rows")
    return Streamed(Counts(NO_COUNTS.options, tally, rows=rows), log)


def _check_slices(table: Table, plan: Plan) -> None:
    axes = [slot.axis for slot in plan.slots(Role.BY) if table.size]
    at_most = math.prod(table.values_on(axis).size for axis in axes)  # spares summing the table
    if at_most > MOST_SLICES and table.project(*axes).size > MOST_SLICES:
        raise ValueError(
            f"--by gives more than the limit of {MOST_SLICES:,} slices; is it a column of ids, "
            "times or measurements? --every cuts times into periods"
        )


def _sentences_numbered_on(parts: Sequence[Streamed]) -> Iterator[Tally]:
    """Each part's sentences come after those of the parts before."""
    before = 0
    for counts, log in parts:
        tally = counts.tally
        if tally.statuses.size:  # entities have no weights, so one table serves twice
            table = tally.statuses
            table = table.with_axis(GROUP, table[GROUP], table.values_on(GROUP) + before)
            yield Tally(table, table)
        before += log.rows


def add_streamed(parts: Sequence[Streamed], plan: Plan) -> Streamed:
    """Leaves the parts as they are: a cluster may need them again."""
    if len({part.log.spellings is None for part in parts if part.counts.tally.statuses.size}) > 1:
        raise ValueError("some inputs are multilabel, and others have one label a row")
    tallies = _sentences_numbered_on(parts) if plan.by_sentence else (p.counts.tally for p in parts)
    log, rows = add_logs([p.log for p in parts]), [p.counts.rows for p in parts if p.counts.rows]
    return streamed(add_tallies(list(tallies)), joined_rows(rows) if rows else None, log, plan)


def joined_rows(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    kind = max((part.amounts.kind for part in parts), key=WEIGHT_KINDS.index)
    counts, weights = (
        None if column[0] is None else np.concatenate(column)
        for column in zip(*((p.amounts.counts, p.amounts.weights) for p in parts), strict=True)
    )
    return Rows(
        joined([part.truth for part in parts]),
        tuple(map(joined, zip(*(part.answers for part in parts), strict=True))),
        Amounts(counts, weights, kind),
        {axis: joined([part.keys[axis] for part in parts]) for axis in parts[0].keys},
    )
