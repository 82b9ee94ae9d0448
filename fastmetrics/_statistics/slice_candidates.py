"""The slices that a search tries, their counts, and the ones that stand out most."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._base.errors import listed
from .._base.types import Array
from .._counting.combinations import Combination, count_every_combination
from .._formulas.exact_tests import log_likelihood_ratio
from .proportions import Trial

MOST_DEPTH = 3
_MOST_CANDIDATES, _MOST_CELLS, _MOST_TABLES = 50_000_000, 1 << 23, 20_000
# A tail lies below exp(-log likelihood ratio), but seldom by more than this factor's logarithm.
_SLACK = 5.0
_BEST_OF_A_TABLE = 2
# In log likelihood. Among so many, some further condition always fits the noise a little better.
_COST_OF_A_CONDITION = 3.0
# Against a baseline, a broken row is bad, a fixed one good, and any other trial has this code.
UNCHANGED = len(Trial)


class Contrast(NamedTuple):
    """A rate that may be higher in a slice: of the bad trials, beside those with other codes."""

    others: tuple[int, ...]
    floor: float = 0.0  # it must be above this too

    def of(self, trials: Array) -> Array:
        """From numbers by group and code, those of bad trials and of the others."""
        return np.column_stack([trials[:, Trial.BAD], trials[:, self.others].sum(axis=1)])


BAD_OR_GOOD, BAD_OR_NOT = Contrast((Trial.GOOD,)), Contrast((Trial.GOOD, UNCHANGED))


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
        spans = [
            (start, stop)
            for start, stop in itertools.combinations(range(self.ordered + 1), 2)
            if stop - start < self.ordered
            and (depth < MOST_DEPTH or start == 0 or stop in (start + 1, self.ordered))
        ]
        spans += [(level, level + 1) for level in range(self.ordered, self.size - 1)]
        return np.array(spans, np.int64).reshape(-1, 2).T

    def members(self, spans: Array) -> Array | None:
        """By level and candidate, 1 if it belongs. None if each candidate is just one level."""
        if not self.ordered:
            return None
        (starts, stops), levels = spans, np.arange(self.size)[:, None]
        return ((starts <= levels) & (levels < stops)).astype(np.float64)


class Span(NamedTuple):
    """The levels of a column from `start` up to but without `stop`."""

    column: int
    start: int
    stop: int


class Candidate(NamedTuple):
    spans: tuple[Span, ...]
    trials: Array  # its numbers by code
    contrast: Contrast
    evidence: float  # the log likelihood ratio
    multiplier: float  # of its p-value
    further: int  # its conditions beyond the first

    def score(self, design_effect: float = 1.0) -> float:
        """A further condition must earn its cost, and the greater multiplier that it brings."""
        cost = math.log(self.multiplier) + _COST_OF_A_CONDITION * self.further
        return self.evidence / design_effect - cost


def _over_combinations(factors: Sequence[int], depth: int) -> int:
    """The sum of the products of every `depth` factors, without listing them."""
    sums = [1] + [0] * depth
    for factor in factors:
        for at in range(depth, 0, -1):
            sums[at] += sums[at - 1] * factor
    return sums[depth]


def _check_size(axes: Sequence[Axis], spans: Sequence[Array], depth: int) -> None:
    candidates = _over_combinations([each.shape[1] for each in spans], depth)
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
    """Keeps a table for each combination of columns, by code and level."""

    def __init__(self, axes: Sequence[Axis], depth: int, min_rows: int, *, paired: bool) -> None:
        self._paired, self.n_codes = paired, len(Trial) + paired
        self._depths = range(1, min(depth, len(axes)) + 1)
        self._spans = {each: [axis.spans(each) for axis in axes] for each in self._depths}
        for each in reversed(self._depths):
            _check_size(axes, self._spans[each], each)
        self._sizes, self._min_rows = [axis.size for axis in axes], min_rows
        self._members = {
            depth: list(map(Axis.members, axes, spans)) for depth, spans in self._spans.items()
        }
        self._ordered = [axis.ordered for axis in axes]
        self._tables: dict[Combination, Array] = {}
        self._tried = dict.fromkeys(self._depths, 0)

    def add(self, codes: Array, counts: Array | None, sign: int = 1) -> None:
        """`codes` has the levels of each column, and last each row's `Trial` or UNCHANGED."""
        tables = count_every_combination(
            codes, [*self._sizes, self.n_codes], self._depths[-1], counts
        )
        for columns, table in tables.items():
            self._tables[columns] = self._tables.get(columns, 0) + sign * table

    def _all_tables(self) -> Iterator[tuple[Combination, Array]]:
        """Those of fewer columns are margins, and come first."""
        for depth in self._depths:
            seen: set[Combination] = set()
            for columns, table in self._tables.items():
                for kept in itertools.combinations(columns, depth):
                    if kept not in seen:
                        seen.add(kept)
                        others = tuple(at for at, c in enumerate(columns, 1) if c not in kept)
                        yield kept, table.sum(axis=others) if others else table

    def _sums(self, columns: Combination, cells: Array) -> Array:
        """From a number for each cell, the sum for each candidate."""
        sums, shape = cells.astype(np.float64), []
        for column in columns:  # each step takes the first axis, and puts its candidates last
            members = self._members[len(columns)][column]
            sums = sums.reshape(self._sizes[column], -1).T
            sums = sums[:, :-1] if members is None else sums @ members
            shape.append(sums.shape[1])
        return sums.reshape(shape)

    def count_tried(self) -> int:
        """Call it once all rows are added. It counts the slices that are large enough to test,
        which does not depend on which trials are bad."""
        for columns, table in self._all_tables():
            cells = table[Trial.BAD] + table[Trial.GOOD]
            if min(cells.shape) > 2 and cells[(slice(-1),) * cells.ndim].min() >= self._min_rows:
                spans = self._spans[len(columns)]  # every cell is large enough, so all are
                self._tried[len(columns)] += math.prod(spans[each].shape[1] for each in columns)
                continue
            trials = self._sums(columns, cells)
            testable = trials >= self._min_rows
            if not self._paired:  # there it is a finding if one slice has all the changes
                testable &= trials < cells.sum()
            self._tried[len(columns)] += int(np.count_nonzero(testable))
        return sum(self._tried.values())

    def best(
        self, most: int, within: float, risk: float, contrasts: Sequence[Contrast]
    ) -> list[Candidate]:
        """By their score, among those that could be significant and lie `within` so much of the
        best. The risk is shared equally among the contrasts and depths, and then among each depth's
        candidates."""
        found: list[Candidate] = []
        shares = len(contrasts) * int(np.count_nonzero(list(self._tried.values())))
        to_beat = -math.log(risk) - _SLACK
        for columns, table in self._all_tables():
            multiplier = shares * self._tried[len(columns)]
            for contrast in contrasts if multiplier else ():
                if more := list(self._best_of(columns, table, contrast, multiplier, to_beat)):
                    found = sorted(found + more, key=lambda each: -each.score())[:most]
                    last = found[-1].score() if len(found) == most else to_beat
                    to_beat = max(to_beat, last, found[0].score() - within)
        return found

    def _best_of(
        self, columns: Combination, table: Array, contrast: Contrast, multiplier: int, score: float
    ) -> Iterator[Candidate]:
        cells, least = table[[Trial.BAD, *contrast.others]].sum(0), score + math.log(multiplier)
        all_bad, whole = float(table[Trial.BAD].sum()), float(cells.sum())
        if not 0 < all_bad < whole:
            return
        rate = all_bad / whole
        # Pearson's chi-square is at least the log likelihood ratio, and needs no logarithm. That of
        # the whole table is at least that of any slice of it.
        needed = max(least, 0) * rate * (1 - rate)
        residuals = table[Trial.BAD] - rate * cells
        if np.vdot(residuals, residuals / np.maximum(cells, 1)) <= needed:
            return
        trials, excess = self._sums(columns, cells), self._sums(columns, residuals)
        # In place, as these steps over every candidate are most of a round's time.
        spread = whole - trials
        spread *= trials
        spread *= needed / whole
        excess *= np.abs(excess)
        if not (stands_out := excess > spread).any():
            return
        places = np.flatnonzero(stands_out)
        trials, bad = trials.ravel()[places], self._sums(columns, table[Trial.BAD]).ravel()[places]
        fit, decided = (trials < whole) & (bad > contrast.floor * trials), trials
        if self._paired:
            decided = bad + self._sums(columns, table[Trial.GOOD]).ravel()[places]
            fit &= 2 * bad > decided
        fit &= decided >= self._min_rows
        if not fit.any():
            return
        places, trials, bad, decided = places[fit], trials[fit], bad[fit], decided[fit]
        evidence = log_likelihood_ratio(bad, trials, rate)
        evidence += log_likelihood_ratio(all_bad - bad, whole - trials, rate)
        # The weakest of the claims that a finding makes is what its p-value will go by.
        if contrast.floor:
            evidence = np.minimum(evidence, log_likelihood_ratio(bad, trials, contrast.floor))
        if self._paired:
            evidence = np.minimum(evidence, log_likelihood_ratio(bad, decided, 0.5))
        spans, further = self._described(columns, np.unravel_index(places, excess.shape))
        worth = np.where(evidence > least, evidence - _COST_OF_A_CONDITION * further, -np.inf)
        for _ in range(_BEST_OF_A_TABLE):
            if worth[at := int(worth.argmax())] == -np.inf:
                return
            own = tuple(Span(c, *spans[axis][:, at].tolist()) for axis, c in enumerate(columns))
            inside = table[:, *(slice(each.start, each.stop) for each in own)]
            by_code = inside.reshape(self.n_codes, -1).sum(axis=1)
            yield Candidate(
                own, by_code, contrast, float(evidence[at]), multiplier, int(further[at])
            )
            worth[at] = -np.inf

    def _described(
        self, columns: Combination, indices: Sequence[Array]
    ) -> tuple[list[Array], Array]:
        """Some candidates' spans in each column, and their conditions beyond the first."""
        spans, further = [], np.full(indices[0].size, len(columns) - 1)
        for column, own in zip(columns, indices, strict=True):
            spans.append(self._spans[len(columns)][column][:, own])
            starts, stops = spans[-1]
            further += (starts > 0) & (stops < self._ordered[column]) & (stops - starts > 1)
        return spans, further
