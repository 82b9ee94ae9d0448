"""The search for weak slices: take the one that stands out most, test it, remove it, and repeat."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .._base.errors import InvalidParameterError, check_integer
from .._base.types import Array
from .._metrics.specs import MetricSpec, find_any_metric
from .excess import excess_of_groups, excess_of_rows, majority_p
from .intervals import Resampling
from .proportions import Proportion, Trial, check_is_proportion
from .slice_candidates import (
    BAD_OR_GOOD,
    BAD_OR_NOT,
    MOST_DEPTH,
    UNCHANGED,
    Axis,
    Candidate,
    Candidates,
    Contrast,
    Span,
)

MOST_FINDINGS = 10
_MOST_ROUNDS, _USUAL_DEPTH, _USUAL_MIN_ROWS = 30, 2, 10
# The tables know no groups, so with groups more of their favourites fail the test.
# Each is a number of candidates, and how far behind the best their scores may be.
_SHORTLIST, _SHORTLIST_OF_GROUPS = (6, 20.0), (48, np.inf)
_GROUPS_A_PASS = 1 << 22  # summed over the slices that one pass tallies
_TRIALS = len(Trial)
# What is searched against a baseline, by its Trial and the model's.
_CHANGES = np.array(
    [
        [UNCHANGED, Trial.GOOD, Trial.GOOD],
        [Trial.BAD, Trial.NONE, Trial.GOOD],
        [Trial.BAD, Trial.BAD, UNCHANGED],
    ],
    np.uint16,
).ravel()
Slice = tuple[Span, ...]


class Search(NamedTuple):
    """What is asked."""

    spec: MetricSpec
    depth: int
    min_rows: int
    confidence: float

    @classmethod
    def checked(
        cls, metric: str | None, depth: int | None, min_rows: int | None, confidence: float
    ) -> "Search":
        check_is_proportion(spec := find_any_metric("accuracy" if metric is None else metric))
        depth = check_integer("depth", _USUAL_DEPTH if depth is None else depth, 1)
        if depth > MOST_DEPTH:
            raise InvalidParameterError(f"depth is at most {MOST_DEPTH}, not {depth}")
        least = _USUAL_MIN_ROWS if min_rows is None else check_integer("min_rows", min_rows, 0)
        return cls(spec, depth, max(least, 1), Resampling.checked(confidence, 2000, 0).confidence)


class Part(NamedTuple):
    """Some rows."""

    codes: Array  # uint16: a line of levels for each column, and last the code that is searched
    joint: Array  # the baseline's Trial and the model's, as one code
    counts: Array | None
    groups: Array | None  # numbered from 0

    @classmethod
    def of(
        cls, codes: Array, trials: Sequence[Array], counts: Array | None, groups: Array | None
    ) -> "Part":
        """Fills the last line, from the `Trial`s of any baseline and then of the model."""
        joint = trials[0] * np.uint8(_TRIALS) + trials[-1]
        codes[-1] = _CHANGES[joint] if trials[1:] else trials[0]
        return cls(codes, joint, counts, groups)

    def within(self, spans: Slice, without: Sequence[Slice] = ()) -> Array:
        marks = np.ones(self.joint.size, bool)
        for column, start, stop in spans:
            marks &= (self.codes[column] >= start) & (self.codes[column] < stop)
        for other in without:
            marks &= ~self.within(other)
        return marks

    def only(self, marks: Array) -> "Part":
        rows = np.flatnonzero(marks)
        counts, groups = (None if each is None else each[rows] for each in self[-2:])
        return Part(self.codes.take(rows, axis=1), self.joint[rows], counts, groups)

    def tally(self, codes: Array, size: int, rows: Array | slice, groups: int) -> Array:
        """The number of these rows by group and code."""
        cells = codes[rows] if self.groups is None else self.groups[rows] * size + codes[rows]
        counts = None if self.counts is None else self.counts[rows]
        return np.bincount(cells, counts, groups * size).astype(np.int64).reshape(groups, size)


class Found(NamedTuple):
    spans: Slice
    p_adjusted: float
    joint: Array  # all its rows by group, the baseline's Trial and the model's


class Searcher:
    """Each call of `parts` goes over all rows. Only tables of counts are held."""

    def __init__(
        self,
        search: Search,
        proportion: Proportion,
        axes: Sequence[Axis],
        parts: Callable[[], Iterable[Part]],
        groups: int,
        *,
        paired: bool,
    ) -> None:
        self._proportion, self._parts, self._groups = proportion, parts, groups
        self._risk, self._paired = 1 - search.confidence, paired
        self._candidates = Candidates(axes, search.depth, search.min_rows, paired=paired)
        self._removed: list[Slice] = []
        self.whole = np.zeros((groups, _TRIALS, _TRIALS), np.int64)
        for part in parts():
            if axes:
                self._candidates.add(part.codes, part.counts)
            self.whole += self._joint(part)
        self.n_candidates = self._candidates.count_tried()
        self._left = self._searched(self.whole)

    def findings(self) -> list[Found]:
        found: list[Found] = []
        while len(found) < MOST_FINDINGS and len(self._removed) < _MOST_ROUNDS:
            if not (significant := self._next()):
                break
            candidate, p_adjusted = significant
            joint, fresh = self._remove(candidate.spans)
            if 2 * fresh.sum() >= joint.sum() and self._is_weak(joint):
                found.append(Found(candidate.spans, p_adjusted, joint))
        return found

    def _joint(self, part: Part) -> Array:
        tally = part.tally(part.joint, _TRIALS**2, slice(None), self._groups)
        return tally.reshape(self.whole.shape)

    def _searched(self, joint: Array) -> Array:
        """The number of rows by group and by the code that is searched."""
        return _by_change(joint) if self._paired else joint.sum(axis=1)

    def _contrasts(self) -> list[Contrast]:
        """A change can hurt a slice by breaking more of its rows, or by fixing fewer.

        The rows that are left get better with each removal, until ordinary slices would stand out
        among them. So later findings must be above the rate of all rows too.
        """
        contrasts = [BAD_OR_GOOD, BAD_OR_NOT] if self._paired else [BAD_OR_GOOD]
        if not self._removed:
            return contrasts
        totals = [each.of(self._searched(self.whole)).sum(axis=0) for each in contrasts]
        return [
            each._replace(floor=float(bad / (bad + others)))
            for each, (bad, others) in zip(contrasts, totals, strict=True)
            if bad and others
        ]

    def _next(self) -> tuple[Candidate, float] | None:
        """The best candidate that passes its test on the rows that are left."""
        grouped, passed = self._proportion.grouped, []
        most, within = _SHORTLIST_OF_GROUPS if grouped else _SHORTLIST
        best = self._candidates.best(most, within, self._risk, self._contrasts())
        insides = self._by_group(best) if grouped else [each.trials[None] for each in best]
        test = excess_of_groups if grouped else excess_of_rows
        for each, inside in zip(best, insides, strict=True):
            contrast = each.contrast
            p_value, effect = test(contrast.of(inside), contrast.of(self._left), contrast.floor)
            if self._paired:
                changed = BAD_OR_GOOD.of(inside), BAD_OR_GOOD.of(self._left)
                p_value = max(p_value, majority_p(*changed, grouped=grouped))
            if (p_adjusted := p_value * each.multiplier) <= self._risk:
                passed.append((each.score(effect), each, p_adjusted))
        return max(passed, key=lambda each: each[0])[1:] if passed else None

    def _by_group(self, candidates: Sequence[Candidate]) -> Iterable[Array]:
        step, n_codes = max(_GROUPS_A_PASS // self._groups, 1), self._candidates.n_codes
        for first in range(0, len(candidates), step):
            some = candidates[first : first + step]
            tallies = np.zeros((len(some), self._groups, n_codes), np.int64)
            for part in self._parts():
                left = part.within((), self._removed)
                for tally, each in zip(tallies, some, strict=True):
                    rows = np.flatnonzero(part.within(each.spans) & left)
                    tally += part.tally(part.codes[-1], n_codes, rows, self._groups)
            yield from tallies

    def _remove(self, spans: Slice) -> tuple[Array, Array]:
        """The tallies of all its rows, and of those that no earlier slice had."""
        joint, fresh = np.zeros_like(self.whole), np.zeros_like(self.whole)
        for part in self._parts():
            inside = part.only(part.within(spans))
            joint += self._joint(inside)
            if self._removed:
                inside = inside.only(inside.within((), self._removed))
            fresh += self._joint(inside)
            self._candidates.add(inside.codes, inside.counts, -1)
        self._removed.append(spans)
        self._left = self._left - self._searched(fresh)
        return joint, fresh

    def _is_weak(self, joint: Array) -> bool:
        """A slice may stand out among the rows that are left, and yet not among all."""
        inside, rest = self._loss(joint), self._loss(self.whole - joint)
        if not self._paired:
            return inside > rest
        # Precision and F1 can rise although more rows break than are fixed.
        broken, fixed = broken_and_fixed(joint)
        return broken > fixed and not (inside <= 0 or inside <= rest)

    def _loss(self, joint: Array) -> float:
        """It grows as the metric gets worse, or falls further below the baseline's."""
        value = self._proportion.value
        gain = value(joint.sum(axis=1)) - (value(joint.sum(axis=2)) if self._paired else 0)
        return -gain if self._proportion.spec.metric.higher_is_better else gain


def _by_change(joint: Array) -> Array:
    return joint.reshape(len(joint), -1) @ np.eye(UNCHANGED + 1, dtype=np.int64)[_CHANGES]


def broken_and_fixed(joint: Array) -> tuple[int, int]:
    changes = _by_change(joint).sum(axis=0)
    return int(changes[Trial.BAD]), int(changes[Trial.GOOD])
