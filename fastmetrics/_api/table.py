"""A tally as it is reported: the declared classes first, then the others, then what is no class."""

from functools import cached_property

import numpy as np

from .._base.errors import listed, shown
from .._base.types import Array, Label
from .._counting.tables import Cells, ClassCounts, MultilabelCounts
from .._counting.tally import Options, Tally
from .._inputs.labels import NUMBERS, TEXT, kind_of, position, union, values_of


class Table:
    """The first `averaged` labels are the ones that averages run over, the first `classes` are
    classes, and the rest are only ever predicted: the ignored value, and None for no prediction.
    """

    def __init__(self, tally: Tally, options: Options) -> None:
        self.tally, self.declared = tally, bool(options.labels.size)
        self.multilabel = bool(options.multilabel)
        labels = tally.table.labels
        self._places: Array | None = None  # of the tally's labels, if they have moved
        self.averaged = self.classes = labels.size
        if self.declared or options.ignore.size or tally.unanswered.labels.size:
            labels = self._arrange(options)
        self.labels = labels

    def _arrange(self, options: Options) -> Array:
        seen = [self.tally.table.labels, self.tally.unanswered.labels]
        if options.ignore.size and position(seen[0], options.ignore[0]) >= 0:
            seen.append(seen[0][[position(seen[0], options.ignore[0])]])
        labels, (declared, counted, unanswered, *ignored) = union([options.labels, *seen])
        rank = np.arange(labels.size) + labels.size
        rank[declared] = np.arange(declared.size)
        rank[ignored] = 2 * labels.size
        order = np.argsort(rank)
        places = np.argsort(order)
        self._places, self._unanswered_places = places[counted], places[unanswered]
        self.classes = labels.size - len(ignored)
        self.averaged = declared.size or self.classes
        if unanswered.size:
            return np.array([*values_of(labels[order]), None], object)
        return labels[order]

    @cached_property
    def cells(self) -> Cells:
        cells, unanswered = self.tally.table, self.tally.unanswered
        assert isinstance(cells, Cells)
        if self._places is None:
            return cells
        cells = cells.relabelled(self.labels, self._places)
        if not unanswered.labels.size:
            return cells
        return Cells(
            self.labels,
            np.concatenate([cells.truth, self._unanswered_places[unanswered.truth]]),
            np.concatenate([cells.pred, np.full(unanswered.truth.size, self.labels.size - 1)]),
            np.concatenate([cells.amounts, unanswered.amounts]),
        )

    @cached_property
    def counts(self) -> ClassCounts:
        table = self.tally.table
        if not isinstance(table, MultilabelCounts):
            return self.cells.class_counts()
        return table if self._places is None else table.relabelled(self.labels, self._places)

    def check_filled(self) -> "Table":
        tally = self.tally
        if not tally.n_samples:
            why = f": all {tally.n_ignored:,} were ignored" if tally.n_ignored else ""
            why = f": {tally.n_dropped:,} had no prediction" if tally.n_dropped else why
            raise ValueError(f"no row has been counted{why}, so there is nothing to measure")
        if tally.weights != "none" and not self.counts.support.any() and not self.counts.total:
            raise ValueError("sample_weight is zero in every row, which leaves nothing to measure")
        return self

    def positive(self, written: str | None) -> Label:
        """The class that --pos-label spells; by default 1."""
        if written is None:
            return 1
        if self.classes < 2:  # the positive class need not have occurred
            return label_from_text(written, self.labels[: self.classes])
        return self.labels[self.place_of(written)]

    def place_of(self, written: str) -> int:
        """Where the class is that a metric's name or a command line spells so."""
        classes = self.labels[: self.classes]
        place = position(classes, label_from_text(written, classes))
        if place < 0:
            raise ValueError(
                f"there is no class {shown(written)}; the classes are {listed(classes)}. To "
                "measure one that did not occur, list it in labels"
            )
        return place


def label_from_text(written: str, like: Array) -> Label:
    """The label that the text spells among labels such as these; the text itself if none."""
    kind = kind_of(like)
    if kind == TEXT:
        return written
    if kind == NUMBERS:
        whole, _, decimals = written.strip().lower().partition(".")
        if whole in ("true", "false") and not decimals:
            return whole == "true"
        digits = whole.removeprefix("-")
        plain = digits.isascii() and digits.isdecimal() and len(digits) < 100
        return int(whole) if plain and not decimals.strip("0") else written
    return next((label for label in values_of(like) if str(label) == written), written)
