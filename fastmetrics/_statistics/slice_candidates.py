"""The slices that a search tries, their counts, and the ones that stand out most."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._base.errors import listed
from .._base.types import Array
from .._counting.combinations import Combination, count_combinations
from .._formulas.exact_tests import log_likelihood_ratio
from .proportions import Trial

MOST_DEPTH = 3
_MOST_CANDIDATES, _MOST_CELLS, _MOST_TABLES = 50_000_000, 1 << 23, 20_000
# A tail lies below exp(-log likelihood ratio), but seldom by more than this factor's logarithm.
_SLACK = 5.0
_BEST_OF_A_TABLE = 2


class Axis(NamedTuple):
    """A column's levels: first those in order, then those that stand alone, and last one for the
    rows that no condition selects."""

    name: str
    ordered: int
    unordered: int

    @property
    def size(self) -> int:
        return self.ordered + self.unordered + 1

    def spans(self, depth: int) -> Array:
        """The starts and the stops of its candidates. Triples do without the inner ranges."""
        starts, stops = np.triu_indices(self.ordered + 1, 1)
        if depth == MOST_DEPTH:
            kept = (starts == 0) | (stops == self.ordered) | (stops - starts == 1)
            starts, stops = starts[kept], stops[kept]
        bounded = stops - starts < self.ordered
        alone = np.arange(self.ordered, self.size - 1)
        return np.array([np.r_[starts[bounded], alone], np.r_[stops[bounded], alone + 1]])


class Span(NamedTuple):
    """The levels of a column from `start` up to but without `stop`."""

    column: int
    start: int
    stop: int


class Candidate(NamedTuple):
    spans: tuple[Span, ...]
    bad: int
    good: int
    evidence: float  # the log likelihood ratio
    multiplier: float  # of its p-value

    def score(self, design_effect: float = 1.0) -> float:
        """A further condition must earn the greater multiplier that it brings."""
        return self.evidence / design_effect - math.log(self.multiplier)


def _over_combinations(factors: Sequence[int], depth: int) -> int:
    """The sum of the products of every `depth` factors, without listing them."""
    sums = [1] + [0] * depth
    for factor in factors:
        for at in range(depth, 0, -1):
            sums[at] += sums[at - 1] * factor
    return sums[depth]


def _check_size(axes: Sequence[Axis], depth: int) -> None:
    candidates = _over_combinations([axis.spans(depth).shape[1] for axis in axes], depth)
    cells = len(Trial) * _over_combinations([axis.size for axis in axes], depth)
    tables = math.comb(len(axes), depth)
    if candidates > _MOST_CANDIDATES or cells > _MOST_CELLS or tables > _MOST_TABLES:
        widest = [axis.name for axis in sorted(axes, key=lambda axis: -axis.size)[:3]]
        raise ValueError(
            f"{len(axes):,} columns at depth {depth} give {candidates:,} candidate slices, which "
            "is too many to search; lower the depth, raise the least number of rows, or name fewer "
            f"columns: those with most values are {listed(widest)}"
        )


class Candidates:
    """Keeps a table for each combination of columns, by `Trial` and level."""

    def __init__(self, axes: Sequence[Axis], depth: int, min_rows: int) -> None:
        self._depths = range(1, min(depth, len(axes)) + 1)
        for each in reversed(self._depths):
            _check_size(axes, each)
        self._sizes, self._min_rows = [axis.size for axis in axes], min_rows
        self._spans = {each: [axis.spans(each) for axis in axes] for each in self._depths}
        self._tables: dict[Combination, Array] = {}
        self._tried = dict.fromkeys(self._depths, 0)

    def add(self, codes: Array, counts: Array | None, sign: int = 1) -> None:
        """`codes` has a line of levels for each column, and last each row's `Trial`."""
        last, sizes = len(self._sizes), [*self._sizes, len(Trial)]
        deepest = list(itertools.combinations(range(last), self._depths[-1]))
        tables = count_combinations(codes, sizes, [(last, *each) for each in deepest], counts)
        for columns, table in zip(deepest, tables, strict=True):
            self._tables[columns] = self._tables.get(columns, 0) + sign * table

    def _all_tables(self) -> Iterator[tuple[Combination, Array]]:
        """Those of fewer columns are margins, and come first."""
        for depth in self._depths:
            seen = set()
            for columns, table in self._tables.items():
                for kept in itertools.combinations(columns, depth):
                    if kept not in seen:
                        seen.add(kept)
                        others = tuple(at for at, c in enumerate(columns, 1) if c not in kept)
                        yield kept, table.sum(axis=others)

    def _sums(self, columns: Combination, cells: Array) -> Array:
        """From a number for each cell, the sum for each candidate."""
        for axis, column in enumerate(columns):
            starts, stops = self._spans[len(columns)][column]
            shape = list(cells.shape)
            shape[axis] += 1
            running = np.zeros(shape)
            np.cumsum(cells, axis, out=running[(*[slice(None)] * axis, slice(1, None))])
            cells = running.take(stops, axis)
            cells -= running.take(starts, axis)
        return cells

    def count_tried(self) -> int:
        """Call it once all rows are added. It counts the slices that are large enough to test,
        which does not depend on which trials are bad."""
        for columns, table in self._all_tables():
            cells = table[Trial.BAD] + table[Trial.GOOD]
            trials = self._sums(columns, cells)
            testable = (trials >= self._min_rows) & (trials < cells.sum())
            self._tried[len(columns)] += int(np.count_nonzero(testable))
        return sum(self._tried.values())

    def best(self, most: int, risk: float, floor: float) -> list[Candidate]:
        """By their score, among those that could be significant. The risk is shared equally among
        the depths, and then among each depth's candidates. `floor` is as in `excess.py`."""
        found: list[Candidate] = []
        depths = np.count_nonzero(list(self._tried.values()))
        for columns, table in self._all_tables():
            if multiplier := int(depths * self._tried[len(columns)]):
                to_beat = found[-1].score() if len(found) == most else -math.log(risk) - _SLACK
                found += self._best_of(columns, table, multiplier, to_beat, floor)
                found = sorted(found, key=lambda each: -each.score())[:most]
        return found

    def _best_of(
        self, columns: Combination, table: Array, multiplier: int, score: float, floor: float
    ) -> Iterator[Candidate]:
        cells, least = table[Trial.BAD] + table[Trial.GOOD], score + math.log(multiplier)
        all_bad, whole = float(table[Trial.BAD].sum()), float(cells.sum())
        if not 0 < all_bad < whole:
            return
        rate = all_bad / whole
        trials, bad = self._sums(columns, cells), self._sums(columns, table[Trial.BAD])
        # Pearson's chi-square is at least the log likelihood ratio, and needs no logarithm.
        excess = bad - rate * trials
        spread = (whole - trials) * trials * (max(least, 0) * rate * (1 - rate) / whole)
        places = np.flatnonzero(excess * np.abs(excess) > spread)
        trials, bad = trials.ravel()[places], bad.ravel()[places]
        fit = (trials >= self._min_rows) & (trials < whole) & (bad > floor * trials)
        if not fit.any():
            return
        places, trials, bad = places[fit], trials[fit], bad[fit]
        evidence = log_likelihood_ratio(bad, trials, rate)
        evidence += log_likelihood_ratio(all_bad - bad, whole - trials, rate)
        if floor:
            evidence = np.minimum(evidence, log_likelihood_ratio(bad, trials, floor))
        for _ in range(_BEST_OF_A_TABLE):
            if evidence[at := int(evidence.argmax())] <= least:
                return
            indices = np.unravel_index(places[at], excess.shape)
            spans = tuple(
                Span(column, *self._spans[len(columns)][column][:, index].tolist())
                for column, index in zip(columns, indices, strict=True)
            )
            good = trials[at] - bad[at]
            yield Candidate(spans, int(bad[at]), int(good), float(evidence[at]), multiplier)
            evidence[at] = -np.inf
