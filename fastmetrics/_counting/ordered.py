"""A tally as it is reported. This is the one place where the option `labels` applies."""

import functools
from collections.abc import Callable

import numpy as np

from .._base.errors import UndefinedMetricError, listed, shown
from .._base.lazy import lazy
from .._base.types import Array, Label
from .._inputs.labels import object_array, position, union, values_of
from .._inputs.spelling import label_from_text
from .labels.margins import Margins
from .labels.multilabel import column_outcomes
from .labels.outcomes import CellCounts, ClassCounts, outcomes_of
from .labels.scale import moments_of, positions_on_scale
from .options import Options
from .table import GROUP, NOTHING, PRED, SLICE, TRUTH, Table
from .tallies import Tally

Unmerged = tuple[Margins, Callable[[], Tally]]


class OrderedCounts:
    """The first `averaged` labels are the ones that averages run over, the first `classes` are
    classes, and the rest are no class: the ignored value or NO_ENTITY, and None for no prediction.

    A tally that is still in parts comes as its margins and a function that merges it, which is
    called only for what needs the cells.
    """

    def __init__(self, tally: Tally | Unmerged, options: Options) -> None:
        self._margins: Margins | None = None
        if isinstance(tally, Tally):
            self._merge: Callable[[], Tally] = lambda: tally
            self.labels, self.numbers = tally.cells.labels, tally.row_numbers()
        else:
            self._margins, self._merge = tally
            self.labels, self.numbers = self._margins.labels, self._margins.numbers
        self.options, self.grouped = options, isinstance(tally, Tally) and tally.grouped
        self.declared, self.multilabel = bool(options.labels.size), bool(options.multilabel)
        self._indices: Array | None = None  # of the tally's labels, if they have moved
        self.averaged = self.classes = self.labels.size
        self._unanswered = bool(self.numbers.n_unanswered) and not self.multilabel
        if self.declared or options.ignore.size or options.entities or self._unanswered:
            self._arrange()

    def _arrange(self) -> None:
        labels, (declared, counted) = union([self.options.labels, self.labels])
        rank = np.arange(labels.size) + labels.size
        rank[declared] = np.arange(declared.size)
        if (non_class := self.options.index_of_non_class(labels)) is not None:
            rank[non_class] = 2 * labels.size
        order = np.argsort(rank)
        self._indices = np.argsort(order)[counted]
        self.classes = labels.size - (non_class is not None)
        self.averaged = declared.size or self.classes
        self.labels = labels[order]
        if self._unanswered:
            self.labels = object_array([*values_of(self.labels), None])

    @lazy
    def tally(self) -> Tally:
        return self._merge()

    @lazy
    def ungrouped(self) -> Tally:
        """What the values of metrics on scores are read from, so that none depends on groups."""
        return self.tally.without_groups()

    @lazy
    def whole(self) -> Tally:
        """With neither slices nor groups."""
        return self.ungrouped.whole()

    @lazy
    def table(self) -> Table:
        """The tally's cells on these labels, with all of their axes."""
        if self._indices is None:
            return self.tally.cells
        table = self.tally.cells.relabel(TRUTH, self.labels, self._indices)
        if not self._unanswered:
            return table
        pred = table[PRED]
        return table.with_axis(PRED, np.where(pred == NOTHING, self.labels.size - 1, pred))

    @lazy
    def cells(self) -> Table:
        """Of the whole."""
        return self.table.summed_over(SLICE, GROUP)

    @lazy
    def positions(self) -> Array:
        """Of the labels, as grades on a scale. Raises if they are none."""
        return positions_on_scale(self.cells, self.options)

    @property
    def counts(self) -> ClassCounts:
        """Of the whole."""
        if self._margins is None:
            return self._counts_of_cells
        sums = self._margins.sums
        if self._indices is not None:
            sums = np.zeros((3, self.labels.size), sums.dtype)
            sums[:, self._indices] = self._margins.sums
        # Not kept, as they refer to self, and a cycle would hold on to the cells.
        counts = CellCounts(self.labels, sums[0], sums[1], sums[2], lambda: self.cells)
        counts.find_moments = lambda: moments_of(self.cells, self.options)
        return counts

    @lazy
    def _counts_of_cells(self) -> ClassCounts:
        if self.tally.rows is None:
            counts = outcomes_of(self.cells)
            counts.find_moments = functools.partial(moments_of, self.cells, self.options)
            return counts
        return column_outcomes(self.cells, self.tally.rows.summed_over(SLICE, GROUP))

    def check_filled(self) -> "OrderedCounts":
        numbers = self.numbers
        if not numbers.n_samples:
            why = f": all {numbers.n_ignored:,} were ignored" if numbers.n_ignored else ""
            why = f": {numbers.n_dropped:,} had no prediction" if numbers.n_dropped else why
            noun = self.options.task.row_nouns[0]
            raise UndefinedMetricError(
                f"no {noun} has been counted{why}, so there is nothing to measure"
            )
        if self._margins is not None and self._margins.sums.any():
            return self
        if self.tally.weights != "none" and not self.tally.by_weight.amounts.any():
            raise UndefinedMetricError(
                "sample_weight is zero in every row, which leaves nothing to measure"
            )
        return self

    def positive_from_text(self, written: str | None) -> Label:
        """The class that --pos-label spells, if it was given."""
        if written is None:
            return None
        if self.classes < 2:  # the positive class need not have occurred
            return label_from_text(written, self.labels[: self.classes])
        return self.labels[self.index_of(written)]

    def binary_positive(self, pos_label: Label = None) -> Label:
        """The positive class, if this is a problem of two classes; otherwise None."""
        if not self.options.task.can_be_binary or self.classes > 2:
            return None
        pos_label = self.options.pos_label(pos_label)
        place = position(self.labels, 1 if pos_label is None else pos_label)
        return self.labels[place] if 0 <= place < self.classes else None

    def index_of(self, written: str) -> int:
        """Where the class is that a metric's name or a command line spells so."""
        classes = self.labels[: self.classes]
        place = position(classes, label_from_text(written, classes))
        if place < 0:
            raise ValueError(
                f"there is no class {shown(written)}; the classes are {listed(classes)}. To "
                "measure one that did not occur, list it in labels"
            )
        return place
