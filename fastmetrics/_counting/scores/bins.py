"""Tables whose cells are bins of scores. The bins that agree in all codes make one curve.

A bin's amounts are four: its least and greatest score, its negatives and its positives.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._base.threads import parallel_map
from ..._base.types import Array
from ..distinct import EXACT, Folded, distinct_rows, merged_bins
from ..table import GROUP, Table
from .ranking import Curve

COLUMN = "column"
AUTOMATIC = 0  # as `max_bins`
_MOST_BINS, _FEWEST_BINS, _BINS_IN_ALL = 1 << 16, 1 << 7, 1 << 20
_BINS_AT_ONCE = 1 << 16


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
        return cls.as_stored(table).in_floats()

    @classmethod
    def as_stored(cls, table: Table) -> "Curves":
        """The counts may be narrow integers, which suit only `sums` and `sum_terms`."""
        return cls(curve_starts(table), *table.amounts.T)

    def in_floats(self) -> "Curves":
        return Curves(self.starts, *(each.astype(np.float64, copy=False) for each in self[1:]))

    @property
    def in_doubt(self) -> Array:
        """The bins within which the order is not known. A bin of one score is a true tie."""
        return self.least != self.greatest

    def only(self, number: int) -> "Curves":
        first, last = self.starts[number : number + 2]
        return Curves(np.array([0, last - first]), *(each[first:last] for each in self[1:]))

    def sums(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts[:-1], dtype=np.float64)

    def spread(self, by_curve: Array) -> Array:
        """To broadcast against the bins."""
        return by_curve if by_curve.size == 1 else by_curve.repeat(np.diff(self.starts))

    def below(self, amounts: Array) -> Array:
        """For each bin, the sum over the lower bins of its curve."""
        return _core.sums_before(amounts, self.starts)

    def above(self, amounts: Array) -> Array:
        backwards = self._replace(starts=amounts.size - self.starts[::-1])
        return backwards.below(amounts[::-1])[::-1]

    def sum_terms(self, terms: "Callable[[Block], Sequence[Array]]") -> Array:
        """A row for each term, with its sum by curve. The terms are made a block at a time, so that
        they stay in the cache. A long curve is cut at the same bins wherever it stands."""
        if self.least.size <= _BINS_AT_ONCE:
            return np.array([self.sums(each) for each in terms(Block(self.in_floats()))])
        long = np.flatnonzero(np.diff(self.starts) > _BINS_AT_ONCE)
        cuts = (np.arange(self.starts[at], self.starts[at + 1], _BINS_AT_ONCE) for at in long)
        pieces = self._replace(starts=np.unique(np.concatenate([self.starts, *cuts])))
        firsts = pieces.starts[:-1]
        coarse = Curves(  # with a bin for each piece
            pieces.starts.searchsorted(self.starts),
            self.least[firsts],
            self.greatest[pieces.starts[1:] - 1],
            pieces.sums(self.negatives),
            pieces.sums(self.positives),
        )
        outside, owners = Block(coarse), coarse.spread(np.arange(self.starts.size - 1))
        beyond = np.array(
            [outside.negatives_below(), outside.negatives_above(), outside.positives_above()]
        )
        owners = np.broadcast_to(owners, firsts.size)

        def sums(ends: tuple[int, int]) -> Array:
            own, starts = slice(*ends), pieces.starts[ends[0] : ends[1] + 1]
            part = Curves(starts - starts[0], *(each[starts[0] : starts[-1]] for each in self[1:]))
            block = Block(part.in_floats(), owners[own], beyond[:, own])
            return np.array([part.sums(each) for each in terms(block)])

        borders = np.unique(firsts // _BINS_AT_ONCE, return_index=True)[1].tolist()
        parts = parallel_map(sums, list(itertools.pairwise([*borders, firsts.size])))
        return np.array([coarse.sums(each) for each in np.hstack(parts)])

    def at_thresholds(self) -> Curve:
        """Of a single curve. A bin's least score catches exactly that bin and those above."""
        fp, tp = (np.cumsum(each[::-1]) for each in (self.negatives, self.positives))
        return Curve(self.least[::-1], fp, tp)


class Block(NamedTuple):
    """Pieces of curves, which know what their curves hold beyond them."""

    pieces: Curves
    owners: Array | slice = slice(None)  # the curve of each piece
    beyond: Array | None = None  # by piece: the negatives below and above, and the positives above

    def spread(self, by_curve: Array) -> Array:
        return self.pieces.spread(by_curve[self.owners])

    def negatives_below(self) -> Array:
        return self._with_beyond(self.pieces.below(self.pieces.negatives), 0)

    def negatives_above(self) -> Array:
        return self._with_beyond(self.pieces.above(self.pieces.negatives), 1)

    def positives_above(self) -> Array:
        return self._with_beyond(self.pieces.above(self.pieces.positives), 2)

    def _with_beyond(self, within: Array, row: int) -> Array:
        return within if self.beyond is None else within + self.pieces.spread(self.beyond[row])
