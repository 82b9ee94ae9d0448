"""Tables whose cells are bins of scores. The bins that agree in all codes make one curve.

A bin's amounts are four: its least and greatest score, its negatives and its positives.
"""

from typing import NamedTuple

import numpy as np

from ... import _core
from ..._base.types import Array
from ..distinct import EXACT, merged_bins
from ..table import Table
from .ranking import Curve

COLUMN = "column"
AUTOMATIC = 0  # as `max_bins`
_MOST_BINS, _FEWEST_BINS, _BINS_IN_ALL = 1 << 16, 1 << 7, 1 << 20


def bin_limit(max_bins: int | None, curves: int) -> int:
    """More curves never raise it, which keeps the result independent of the batches."""
    if max_bins == AUTOMATIC:
        return min(max(_BINS_IN_ALL // max(curves, 1), _FEWEST_BINS), _MOST_BINS)
    return EXACT if max_bins is None else min(max_bins, EXACT)


def curve_starts(table: Table) -> Array:
    """Where each curve begins, and where the last one ends."""
    changes = np.zeros(table.size + 1, bool)
    changes[[0, -1]] = True
    for codes in table.codes.values():
        changes[1:-1] |= codes[1:] != codes[:-1]
    return np.flatnonzero(changes)


def coarsened(table: Table, max_bins: int | None) -> Table:
    sizes = np.diff(curve_starts(table))
    if sizes.max(initial=0) <= (limit := bin_limit(max_bins, sizes.size)):
        return table
    codes, bins = merged_bins(list(table.codes.values()), table.amounts, limit)
    return Table(dict(zip(table.codes, codes, strict=True)), table.values, bins)


class Curves(NamedTuple):
    """The bins of one curve after another, each from its lowest scores up."""

    starts: Array
    least: Array
    greatest: Array
    negatives: Array
    positives: Array

    @classmethod
    def of(cls, table: Table) -> "Curves":
        least, greatest, negatives, positives = table.amounts.T
        return cls(curve_starts(table), least, greatest, negatives, positives)

    @property
    def in_doubt(self) -> Array:
        """The bins within which the order is not known. A bin of one score is a true tie."""
        return self.least != self.greatest

    def sums(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts[:-1])

    def spread(self, by_curve: Array) -> Array:
        return by_curve.repeat(np.diff(self.starts))

    def below(self, amounts: Array) -> Array:
        """For each bin, the sum over the lower bins of its curve."""
        return _core.sums_before(amounts, self.starts)

    def above(self, amounts: Array) -> Array:
        backwards = self._replace(starts=amounts.size - self.starts[::-1])
        return backwards.below(amounts[::-1])[::-1]

    def at_thresholds(self) -> Curve:
        """Of a single curve. A bin's least score catches exactly that bin and those above."""
        fp, tp = (np.cumsum(each[::-1]) for each in (self.negatives, self.positives))
        return Curve(self.least[::-1], fp, tp)
