"""Intervals and tests between different rows. docs/statistics.md explains them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import UndefinedMetricError, counted, listed
from .._base.lazy import lazy
from .._base.types import Array, Label
from .._counting.counts import Counts, Key
from .._formulas import inference
from .._formulas.ratios import F1, divide
from .._inputs.labels import union
from .intervals import Interval, Resampling
from .mix import Split, split_change
from .paired import Pair, moved_classes
from .sides import WHOLE, Figures, Side, sides_of

_MOST_TESTS = 200_000  # pairs of sides, on the whole and in all slices
_MOST_SIDES_TO_SPLIT = 4  # for every pair; of more, only the pairs with the first are split
_FEWEST_MISTAKES = 5
_FURTHER_LEVELS = (3.0, 4.5)  # in standard errors


class SideResult(NamedTuple):
    interval: Interval
    n_missing: int
    n_samples: int


class UnpairedTests:
    """Each side against each other, on the whole and in each slice.

    `sides` lacks those that have no value, which are `left_out`. `slices` has those that moved
    first, and lacks the `undefined` ones, in which some side has no value.
    """

    def __init__(
        self, given: Mapping[Any, Counts], metric: str, pos_label: Label, resampling: Resampling
    ) -> None:
        sides, self.keys = sides_of(given, metric, pos_label)
        _check_size(len(sides), len(self.keys))
        self.spec, self.resampling = sides[0].spec, resampling
        measured = {side: side.figures(resampling) for side in sides}
        self.sides = [side for side in sides if np.isfinite(measured[side].value[WHOLE])]
        self.left_out = [side.name for side in sides if side not in self.sides]
        if len(self.sides) < 2:
            raise UndefinedMetricError(self.why_left_out())
        self.places = {side.name: at for at, side in enumerate(self.sides)}
        self.figures = _stacked([measured[side] for side in self.sides])
        self.reliable = (self.figures.reliable == 1) & ~self._too_few_mistakes()
        self._by_confidence = {resampling.confidence: self.figures}
        self.pairs = list(itertools.combinations(range(len(self.sides)), 2))  # earlier, later

        complete = np.isfinite(self.figures.value.sum(axis=0))
        self.p_values = self._p_values(complete)
        self.p_adjusted = self.p_values.copy()
        columns = np.flatnonzero(complete)[1:]
        for family in ([WHOLE], columns):
            own = self.p_values[:, family]
            self.p_adjusted[:, family] = inference.holm(own.ravel()).reshape(own.shape)
        columns = columns[np.argsort(self.p_values[:, columns].min(axis=0), kind="stable")]
        self.whole = UnpairedTest(self, WHOLE)
        self.slices = {self.keys[at - 1]: UnpairedTest(self, at) for at in columns.tolist()}
        self.undefined: list[Key] = [key for key in self.keys if key not in self.slices]

    def _too_few_mistakes(self) -> Array:
        """Or too few hits. Intervals then allow for so much that the test errs towards silence."""
        values = self.figures.value
        if self.spec.metric.bounds != (0, 1):
            return np.zeros(values.shape, bool)
        rows = np.array([side.rows_behind for side in self.sides])
        return rows * np.minimum(values, 1 - values) < _FEWEST_MISTAKES

    def why_left_out(self) -> str:
        return (
            f"{self.spec.name} is undefined or infinite for {listed(self.left_out)}, so there is "
            "nothing to compare there"
        )

    def figures_at(self, confidence: float) -> Figures:
        if confidence not in self._by_confidence:
            resampling = self.resampling._replace(confidence=confidence)
            self._by_confidence[confidence] = _stacked([s.figures(resampling) for s in self.sides])
        return self._by_confidence[confidence]

    def _p_values(self, tested: Array) -> Array:
        """By pair and column: the risk at which the interval of the difference just reaches 0.

        Intervals are found at a few levels, and interpolated between them. A level is tried only
        for the differences that stood at the one before, as an interval may take resamples.
        """
        old, new = np.transpose(self.pairs)
        values = np.where(tested, self.figures.value, 0)
        difference = values[new] - values[old]
        size, standing = abs(difference), difference != 0
        z, last_reach = np.zeros((2, *size.shape))
        first, last_level = inference.z_of(self.resampling.confidence), 0.0
        for level in [first, *(each for each in _FURTHER_LEVELS if each > first)]:
            figures = self.figures if level == first else self._of_standing(level, standing)
            below, above = inference.reach_of_difference(
                [each[new] for each in figures[:3]], [each[old] for each in figures[:3]]
            )
            reach = np.where(difference > 0, below, above)
            falls = standing & ~(reach < size)
            share = divide((size - last_reach)[falls], (reach - last_reach)[falls])
            z[falls] = last_level + (level - last_level) * np.nan_to_num(share)
            standing &= ~falls
            last_level, last_reach = level, np.where(standing, reach, 0)
        z[standing] = last_level * divide(size[standing], last_reach[standing], np.inf)
        return np.vectorize(inference.student_p)(z, math.inf)

    def _of_standing(self, level: float, standing: Array) -> Figures:
        wanted = np.zeros(self.figures.value.shape, bool)
        for sides in np.transpose(self.pairs):
            np.logical_or.at(wanted, sides, standing)
        resampling = self.resampling._replace(confidence=1 - inference.student_p(level, math.inf))
        return _stacked([*map(Side.figures, self.sides, itertools.repeat(resampling), wanted)])

    @lazy
    def numbers_of_pairs(self) -> dict[tuple[int, int], int]:
        return {pair: number for number, pair in enumerate(self.pairs)}

    @lazy
    def splits(self) -> dict[tuple[int, int], Split]:
        """By pair, if there are slices."""
        found, every = {}, len(self.sides) <= _MOST_SIDES_TO_SPLIT
        for old, new in self.pairs if self.keys else ():
            values = self.figures.value[[old, new]]
            if (every or not old) and (s := split_change(self.sides[old], self.sides[new], values)):
                found[old, new] = s
        return found

    @lazy
    def f1_by_class(self) -> tuple[Array, Array]:
        """The classes, and each side's F1 of those that its truth has."""
        options = self.sides[0].ordered.options
        if self.spec.on_scores or not options.task.has_classes:
            return np.empty(0), np.empty((len(self.sides), 0))
        own = [side.ordered for side in self.sides]
        labels, places = union([each.labels[: each.classes] for each in own])
        found = np.full((len(own), labels.size), np.nan)
        for row, each, at in zip(found, own, places, strict=True):
            classes = each.counts.at(slice(each.classes))
            row[at] = np.where(classes.tp + classes.fn, divide(*F1.parts(classes)), np.nan)
        return labels, found


class UnpairedTest:
    """Those of one column."""

    def __init__(self, tests: UnpairedTests, column: int) -> None:
        self._tests, self._column = tests, column
        self.spec, self.confidence = tests.spec, tests.resampling.confidence

    @lazy
    def results(self) -> dict[Any, SideResult]:
        columns = (*self._tests.figures[:3], self._tests.reliable)
        figures = zip(*(each[:, self._column].tolist() for each in columns), strict=True)
        return {
            side.name: SideResult(
                Interval(value, low, high, self.confidence, reliable),
                int(side.numbers.n_unanswered[self._column]),
                int(side.numbers.n_samples[self._column]),
            )
            for side, (value, low, high, reliable) in zip(self._tests.sides, figures, strict=True)
        }

    @property
    def n_samples(self) -> int:
        return sum(each.n_samples for each in self.results.values())

    def is_reliable(self, model: Any, reference: Any) -> bool:
        """Intervals that are too wide for want of mistakes can still rule out a loss."""
        places = [self._tests.places[each] for each in (model, reference)]
        return bool((self._tests.figures.reliable[places, self._column] == 1).all())

    def ends(self, model: Any, reference: Any, confidence: float) -> tuple[float, float]:
        figures, places = self._tests.figures_at(confidence), self._tests.places
        new, old = (
            [each[places[name], self._column] for each in figures[:3]]
            for name in (model, reference)
        )
        low, high = inference.ends_of_difference(new, old)
        return float(low), float(high)

    def _detectable(self, low: float, high: float) -> float | None:
        """From the ends of the difference's interval."""
        error, (least, most) = (
            (high - low) / 2 / inference.z_of(self.confidence),
            self.spec.metric.bounds,
        )
        family = len(self._tests.pairs) * (1 if self._column == WHOLE else len(self._tests.slices))
        found = error * inference.detectable(inference.z_of, self.confidence, family)
        return found if 0 < found < most - least else None

    def pair(self, model: Any, reference: Any) -> Pair:
        """`reference` is the earlier side."""
        tests, split, moved = self._tests, None, []
        old, new = tests.places[reference], tests.places[model]
        if self._column == WHOLE:
            labels, f1 = tests.f1_by_class
            split, moved = tests.splits.get((old, new)), moved_classes(labels, f1[new] - f1[old])
        place = tests.numbers_of_pairs[old, new], self._column
        ends = self.ends(model, reference, self.confidence)
        return Pair(
            model,
            reference,
            self.results[model].interval.value - self.results[reference].interval.value,
            *ends,
            float(tests.p_values[place]),
            float(tests.p_adjusted[place]),
            fixed=None,
            broken=None,
            moved=moved,
            mix=split.mix if split else None,
            within=split.within if split else None,
            detectable=self._detectable(*ends),
        )


def _stacked(by_side: Sequence[Figures]) -> Figures:
    return Figures(*map(np.array, zip(*by_side, strict=True)))


def _check_size(sides: int, slices: int) -> None:
    if (tests := math.comb(sides, 2) * (slices + 1)) > _MOST_TESTS:
        within = f" in {counted(slices, 'slice')}" if slices else ""
        raise ValueError(
            f"{sides:,} sides{within} make {tests:,} tests, past the limit of {_MOST_TESTS:,}; "
            "compare fewer, or list each one's figures with eval --by or Slices.table"
        )
