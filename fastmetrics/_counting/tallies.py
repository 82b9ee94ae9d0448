"""The tables of some rows, with what became of each row. `ignore` and `missing` apply here."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from .._inputs.column import Column
from .._inputs.labels import NO_LABELS
from .amounts import WEIGHT_KINDS
from .labels.pairs import rows_of_class
from .options import Options
from .scores.bins import coarsened, widened
from .table import GROUP, NO_CELLS, NOTHING, SLICE, TRUTH, Table, add_tables, sum_by

STATUS, OUTCOME = "fate", "outcome"
ROW_OUTCOMES = ("tp", "fp", "fn", "exact")
UNKNOWN_CELLS = "unknown"  # one more of those, where the truth may have such cells
CELLS_A_TALLY = 32  # what it costs to merge one tally, beside its cells


class RowStatus(enum.IntEnum):
    ANSWERED = 0
    UNANSWERED = 1  # lacks a prediction, and counts as wrong
    DROPPED = 2  # lacks a prediction, and is left out
    IGNORED = 3


_ONLY_ANSWERED = np.array([RowStatus.ANSWERED])


class RowNumbers(NamedTuple):
    """Numbers, or an array of them by slice. `n_samples` includes the unanswered rows."""

    n_samples: Any
    n_unanswered: Any
    n_dropped: Any
    n_ignored: Any


class Tally(NamedTuple):
    """Its tables all have the same key axes, such as SLICE and GROUP, beside the axes named here.

    `cells` has the weight by TRUTH and PRED, and `statuses` the number of rows by STATUS. For
    multilabel rows, `cells` goes by label (on the TRUTH axis) and OUTCOME, and `rows` by
    ROW_OUTCOMES.
    Scores add `bins` and `sums`: see `scores.py`. No sum of tallies has more bins than `max_bins`.
    """

    cells: Table = NO_CELLS
    statuses: Table = Table({STATUS: NO_LABELS}, {}, NO_LABELS)
    rows: Table | None = None
    weights: str = "none"
    bins: Table | None = None
    sums: Table | None = None
    max_bins: int | None = None

    @property
    def size(self) -> int:
        return CELLS_A_TALLY + self.cells.labels.size + sum(table.size for table in self.tables)

    @property
    def tables(self) -> list[Table]:
        return [table for table in self if isinstance(table, Table)]

    @property
    def example(self) -> Array:
        return self.cells.labels[:1]

    @property
    def grouped(self) -> bool:
        return GROUP in self.statuses.codes

    @property
    def by_weight(self) -> Table:
        """The table in which each row's weight stands once."""
        return self.cells if self.rows is None else self.rows

    @property
    def total_weight(self) -> Any:
        return self.by_weight.amounts.sum().item()

    def row_numbers(self, slices: int | None = None) -> RowNumbers:
        """Of the whole, or of each of so many slices."""
        if slices is None:
            answered, *others = sum_by(
                self.statuses[STATUS], self.statuses.amounts, len(RowStatus)
            ).tolist()
        else:
            answered, *others = self.statuses.sums((STATUS, len(RowStatus)), (SLICE, slices))
        return RowNumbers(answered + others[0], *others)

    def whole(self) -> "Tally":
        tally = self
        if self.bins and {SLICE, GROUP} <= self.bins.codes.keys():
            # Many slices make each one's bins coarse, and groups must not make the whole's finer.
            pooled = coarsened(self.bins.summed_over(GROUP), self.max_bins)
            tally = self._replace(bins=widened(self.bins, pooled))
        return tally.map(lambda table: table.summed_over(SLICE)).within_max_bins()

    def without_groups(self) -> "Tally":
        """The tally that the same rows give when they are counted with no groups."""
        if not self.grouped:
            return self
        return self.map(lambda table: table.summed_over(GROUP)).within_max_bins()

    def within_max_bins(self) -> "Tally":
        return self._replace(bins=coarsened(self.bins, self.max_bins)) if self.bins else self

    def without_scores(self) -> "Tally":
        return Tally(self.cells, self.statuses, self.rows, self.weights)

    def map(self, change: Callable[[Table], Table]) -> "Tally":
        fields: list[Any] = [change(each) if isinstance(each, Table) else each for each in self]
        return Tally(*fields)

    def compact(self, options: Options) -> "Tally":
        """With only the labels that its cells use. Columns that go by position all stay."""
        return self if options.width else self._replace(cells=self.cells.compact(TRUTH))


def row_outcomes(rows: Table) -> list[str]:
    return [name for name in (*ROW_OUTCOMES, UNKNOWN_CELLS) if name in rows.codes]


def add_tallies(parts: Sequence[Tally]) -> Tally:
    parts = [part for part in parts if part.statuses.size] or [Tally()]
    if len(parts) == 1:
        return parts[0]

    def add(tables: Sequence[Table | None]) -> Table | None:
        present = [table for table in tables if table is not None]
        return add_tables(present) if present else None

    rows = add([part.rows for part in parts])
    statuses = add_tables([part.statuses for part in parts])
    cells = [part.cells for part in parts if part.rows is not None or rows is None]
    return Tally(
        statuses if all(part.cells is part.statuses for part in parts) else add_tables(cells),
        statuses,
        rows,
        max((part.weights for part in parts), key=WEIGHT_KINDS.index),
        add([part.bins for part in parts]),
        add([part.sums for part in parts]),
        next((part.max_bins for part in parts if part.bins), None),
    ).within_max_bins()


def with_slice_axis(tally: Tally) -> Tally:
    """A tally of no rows has no key axes."""
    return tally if SLICE in tally.statuses.codes else as_slice(tally, 0)


def as_slice(tally: Tally, number: int) -> Tally:
    codes = np.array(number)  # one for all cells, as there may be a bin for each row
    return tally.map(lambda table: table.with_axis(SLICE, np.broadcast_to(codes, table.size)))


def statuses_of_answered(rows: int) -> Table:
    return Table({STATUS: _ONLY_ANSWERED}, {}, np.array([rows]))


def status_of_absent(missing: str | None) -> RowStatus:
    return RowStatus.DROPPED if missing == "drop" else RowStatus.UNANSWERED


def ignored_rows(truth: Column, options: Options) -> Array:
    """Which rows `ignore` drops, in the shape of the truth, which holds labels."""
    if not options.ignore.size:
        return np.zeros(truth.values.shape, bool)
    options.check_kind(truth.example(), truth.name)
    return rows_of_class(truth, options.ignore)


def status_of_cells(table: Table, options: Options, missing: str | None) -> Array:
    """Any axis that shares the truth's labels holds predictions."""
    statuses = np.zeros(table.size, np.uint8)
    for axis in table.sharing(TRUTH)[1:] if missing else ():
        statuses[table[axis] == NOTHING] = status_of_absent(missing)
    if options.ignore.size and table.size:
        statuses[ignored_rows(Column("y_true", table[TRUTH], table.labels), options)] = (
            RowStatus.IGNORED
        )
    return statuses


def tally_cells(
    numbers: Table, weights: Table | None, kind: str, options: Options, missing: str | None = None
) -> Tally:
    """From the number of rows in each cell and, if they have weights, the weight."""
    status = status_of_cells(numbers, options, missing)
    cells, label_axes = numbers if weights is None else weights, numbers.sharing(TRUTH)
    if not status.any() and len(numbers.codes) > len(label_axes):  # one axis fewer to sum by
        statuses = numbers.summed_over(*label_axes)
        return Tally(cells, statuses.with_axis(STATUS, np.zeros(statuses.size, int)), None, kind)
    statuses = numbers.with_axis(STATUS, status).summed_over(*label_axes)
    if status.max(initial=0) >= RowStatus.DROPPED:
        status = status if weights is None else status_of_cells(weights, options, missing)
        cells = cells.where(status < RowStatus.DROPPED).compact(TRUTH)
    return Tally(cells, statuses, None, kind)
