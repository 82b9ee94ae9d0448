"""Tables whose cells are bins of scores. The bins that agree in all codes make one curve.

A bin's amounts are four: its least and greatest score, its negatives and its positives.
"""

from typing import NamedTuple

import numpy as np

from ... import _core
from ..._base.types import Array
from ..distinct import EXACT, Folded, distinct_rows, merged_bins
from ..table import GROUP, Table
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
    """Each group's curve has the limit that the curve of all groups together has. So pooling them
    gives the very bins that counting without groups does."""
    starts = curve_starts(table)
    curves = starts.size - 1
    if GROUP in table.codes and curves:
        codes = [table[axis][starts[:-1]] for axis in table.codes if axis != GROUP]
        curves = distinct_rows(codes)[1].size
    limit = bin_limit(max_bins, curves)
    if np.diff(starts).max(initial=0) <= limit:
        return table
    codes, bins = merged_bins(list(table.codes.values()), table.amounts, limit)
    return Table(dict(zip(table.codes, codes, strict=True)), table.values, bins)


def enclosing_bins(grouped: Table, pooled: Table) -> Array:
    """For each bin of some group, the index of the bin that holds it once the groups are pooled."""
    edges = np.unique(Curves.of(pooled).least)
    ranks = [edges.searchsorted(Curves.of(each).least, "right") for each in (pooled, grouped)]
    codes = [np.concatenate([pooled[axis], grouped[axis]]) for axis in pooled.codes]
    keys = Folded([*codes, np.concatenate(ranks)]).keys
    return keys[: pooled.size].searchsorted(keys[pooled.size :], "right") - 1


def widened(grouped: Table, pooled: Table) -> Table:
    """With the least and greatest score of each bin moved out to those of its pooled bin."""
    if not Curves.of(pooled).in_doubt.any():
        return grouped
    ends = pooled.amounts[enclosing_bins(grouped, pooled), :2]
    return Table(grouped.codes, grouped.values, np.hstack([ends, grouped.amounts[:, 2:]]))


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

    def only(self, number: int) -> "Curves":
        first, last = self.starts[number : number + 2]
        return Curves(np.array([0, last - first]), *(each[first:last] for each in self[1:]))

    def sums(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts[:-1])

    def spread(self, by_curve: Array) -> Array:
        """To broadcast against the bins."""
        return by_curve if by_curve.size == 1 else by_curve.repeat(np.diff(self.starts))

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
