"""Paired intervals and tests of models on the same rows. docs/statistics.md explains them."""

import functools
import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .._base.lazy import lazy
from .._base.naming import public
from .._base.types import Array
from .._counting.distinct import count_codes
from .._formulas import inference
from .._inputs.labels import NO_LABELS, values_of
from .._metrics.specs import MetricSpec
from .intervals import Estimate, Interval
from .jackknife import Spread, spread_of_mean
from .slices import interval_of_mean

_PValues = dict[frozenset[str], tuple[float, float]]
_MOVED_CLASSES = 5
FLAT = 1e-12  # a standard error below this is rounding


@public
@dataclass(frozen=True)
class Pair:
    """A model against a reference. `fixed` rows are right in the model alone, and `broken` rows in
    the reference alone. `moved` has the classes whose F1 changed most. `detectable` is the
    least difference that this test set would show with 80% power, or None if that is unknown.

    Between different rows, none is fixed or broken, so those are None. If such rows have slices,
    `mix` and `within` add up to the difference: the parts that come from the slices' shares, and
    from changes inside the slices.
    """

    model: str
    reference: str
    difference: float
    low: float
    high: float
    p_value: float
    p_adjusted: float
    fixed: int | None
    broken: int | None
    moved: list[dict[str, Any]]
    mix: float | None = field(default=None, repr=False)  # the released repr stays as it is
    within: float | None = field(default=None, repr=False)
    detectable: float | None = field(default=None, repr=False)


def difference_of(value: float, reference: float) -> float:
    """Equal means, over runs or slices, may be rounded apart. Neither is then the better."""
    is_tie = math.isclose(value, reference, rel_tol=1e-14, abs_tol=1e-16)
    return 0.0 if is_tie else value - reference


def moved_classes(labels: Array, changes: Array) -> list[dict[str, Any]]:
    """Given the change in each one's F1, or NaN."""
    changes = np.nan_to_num(changes)
    most = [at for at in np.argsort(-abs(changes), kind="stable")[:_MOVED_CLASSES] if changes[at]]
    moved = zip(values_of(labels[most]), changes[most].tolist(), strict=True)
    return [{"label": label, "f1_difference": difference} for label, difference in moved]


class ModelResult(NamedTuple):
    """What one model did. `pred` and `right` go by joint cell, and `f1` by label. `pred` differs
    between models only where the metric can tell their answers apart.

    All models have `draws` from the same resamples, or else a `spread` over the same units. Where
    some are runs of one model, `deviations` by joint cell take the place of their draws.
    """

    pred: Array
    right: Array
    f1: Array
    n_missing: int
    interval: Interval
    draws: Array
    is_share_of_rows: bool
    spread: Spread | None = None
    deviations: Array = np.empty(0)


def _effective(*results: ModelResult) -> float:
    return min(each.spread.units.effective for each in results if each.spread)


def _rows_carrying(deviations: Array, sizes: Array, rows: int) -> float:
    """Satterthwaite's degrees of freedom, from deviations whose squares sum to 1. A statistic that
    has a bias is not linear in the rows, and a few of them may carry most of its variance."""
    return float(2 / np.sum(deviations**4 / (sizes * rows / sizes.sum())))


@dataclass
class PairedTest:
    """Each model against each other, on one set of rows."""

    spec: MetricSpec
    confidence: float
    labels: Array
    in_truth: Array  # by label
    counts: Array  # by joint cell
    results: dict[str, ModelResult]
    n_dropped: int = 0
    known_p_values: _PValues = field(default_factory=dict)  # of a pickle
    groups: Array | None = None  # by joint cell
    parts: Sequence["PairedTest"] = ()  # the slices, if this is on their mean
    effective_rows: float = math.inf  # fewer than the rows, if those of small classes count more
    family: int = 0  # the pairs that Holm's method runs over, if others' are among them

    @lazy
    def n_samples(self) -> int:
        return int(self.counts.sum())

    @lazy
    def p_values(self) -> _PValues:
        """For each pair, its own and Holm's."""
        if self.known_p_values:
            return self.known_p_values
        pairs = list(itertools.combinations(self.results, 2))
        p_values = self._p_values(pairs)
        both = zip(p_values.tolist(), inference.holm(p_values).tolist(), strict=True)
        return dict(zip(map(frozenset, pairs), both, strict=True))

    def without(self, models: Collection[str]) -> Self:
        results = {name: each for name, each in self.results.items() if name not in models}
        return replace(self, results=results)

    def _difference(self, model: str, reference: str) -> float:
        return difference_of(*(self.results[each].interval.value for each in (model, reference)))

    def _changes(self, model: str, reference: str) -> tuple[int, int]:
        new, old = self.results[model], self.results[reference]
        fixed, broken = new.right & ~old.right, old.right & ~new.right
        return int(self.counts @ fixed), int(self.counts @ broken)

    def _differ(self, model: str, reference: str) -> Array:
        return self.results[model].pred != self.results[reference].pred

    def _differing(self, model: str, reference: str) -> int:
        """The independent units, rows or groups, in which the models' answers differ."""
        differ = self._differ(model, reference)
        return (
            int(self.counts @ differ) if self.groups is None else count_codes(self.groups[differ])
        )

    def _error(self, model: str, reference: str) -> tuple[float, float]:
        """The standard error of the difference, and its degrees of freedom."""
        error, freedom = self._own_error(model, reference)
        return math.hypot(error, self._hidden_error(model, reference)), freedom

    def _own_error(self, model: str, reference: str) -> tuple[float, float]:
        new, old = self.results[model], self.results[reference]
        if new.spread is None or old.spread is None:
            draws = self._differences(new, old)
            return float(draws.std()) if draws.size else math.nan, math.inf
        deviations = new.spread.deviations - old.spread.deviations
        error, freedom = float(np.linalg.norm(deviations)), math.inf
        if self.groups is not None:
            freedom = max(_effective(new, old) - 1, 1)
        elif error > FLAT and (new.spread.bias or old.spread.bias):
            freedom = _rows_carrying(deviations / error, new.spread.units.sizes, self.n_samples)
        return error, freedom

    def _hidden_error(self, model: str, reference: str) -> float:
        """Of a mean over slices. One whose few units all agree shows no variance, yet moves the
        mean in full, so it gets the variance that it would have if each unit fell either way."""
        variance = 0.0
        for part in self.parts:
            difference = part._difference(model, reference)
            if difference and part._error(model, reference)[0] < FLAT:
                differing = max(part._differing(model, reference), 1)
                variance += (difference / len(self.parts)) ** 2 / differing
        return math.sqrt(variance)

    def _differences(self, new: ModelResult, old: ModelResult) -> Array:
        return inference.unbiased(new.draws - old.draws, new.interval.value - old.interval.value)

    def _by_resamples(self, model: str, reference: str) -> bool:
        return self.results[model].spread is None and not self._hidden_error(model, reference)

    def _p_values(self, pairs: Sequence[tuple[str, str]]) -> Array:
        return np.array([self._p_value(*pair) for pair in pairs])

    def _p_value(self, model: str, reference: str) -> float:
        new, old = self.results[model], self.results[reference]
        if new.is_share_of_rows and old.is_share_of_rows:
            return inference.mcnemar_p(*self._changes(model, reference))
        differing = self._differing(model, reference)
        if self._by_resamples(model, reference):
            return inference.bootstrap_p(
                self._differences(new, old), differing, self.effective_rows
            )
        difference = self._difference(model, reference)
        return inference.paired_p(difference, *self._error(model, reference), differing)

    def _reach(self, model: str, reference: str, confidence: float) -> float:
        """Of Student's interval, to either side of the difference."""
        error, freedom = self._error(model, reference)
        return math.inf if math.isnan(error) else float(inference.t_of(confidence, freedom)) * error

    def _unseen(self, model: str, reference: str, confidence: float) -> float:
        """The share of units that could differ either way, though the sample hides it."""
        if self._by_resamples(model, reference):  # they understate it where few rows differ
            return inference.unseen_share(self.n_samples, confidence)
        if self._error(model, reference)[0] < FLAT:  # the groups all agree
            units = _effective(self.results[model], self.results[reference])
            return inference.unseen_share(units, confidence)
        return 0

    @property
    def _widest(self) -> float:
        return self.spec.metric.bounds[1] - self.spec.metric.bounds[0]

    def ends(self, model: str, reference: str, confidence: float) -> tuple[float, float]:
        difference, widest = self._difference(model, reference), self._widest
        if self._by_resamples(model, reference):
            draws = self._differences(self.results[model], self.results[reference])
            ends = [*inference.central_range(draws, confidence, (-widest, widest))]
        else:
            reach = self._reach(model, reference, confidence)
            ends = [max(difference - reach, -widest), min(difference + reach, widest)]
        if unseen := self._differing(model, reference) and self._unseen(
            model, reference, confidence
        ):
            ends += [difference + unseen * (side - difference) for side in (-1, 1)]
        if self.p_values[frozenset((model, reference))][0] > 1 - confidence:
            ends.append(0.0)
        return min(ends), max(ends)

    def _detectable(self, model: str, reference: str) -> float | None:
        level = self.confidence, self.family or len(self.p_values)
        found = inference.detectable(functools.partial(self._reach, model, reference), *level)
        # So many units must differ, even if all go one way. Fewer say little of the error.
        fewest = inference.detectable(inference.z_of, *level) ** 2
        if self.results[model].is_share_of_rows:
            found = max(found, fewest / self.n_samples)
        elif self._differing(model, reference) < fewest:
            return None
        return found if FLAT < found < self._widest else None

    def pair(self, model: str, reference: str) -> Pair:
        new, old = self.results[model], self.results[reference]
        return Pair(
            model,
            reference,
            self._difference(model, reference),
            *self.ends(model, reference, self.confidence),
            *self.p_values[frozenset((model, reference))],
            *self._changes(model, reference),
            moved_classes(self.labels, (new.f1 - old.f1) * self.in_truth),
            detectable=self._detectable(model, reference),
        )

    def is_reliable(self, model: str, reference: str) -> bool:
        return all(self.results[each].interval.reliable for each in (model, reference))


def adjust_together(tests: Sequence[PairedTest]) -> None:
    """Holm's adjustment, over all pairs of all the tests."""
    pairs = [(test, pair) for test in tests for pair in test.p_values]
    p_values = np.array([test.p_values[pair][0] for test, pair in pairs])
    for (test, pair), own, adjusted in zip(pairs, p_values, inference.holm(p_values), strict=True):
        test.p_values[pair] = float(own), float(adjusted)
        test.family = len(pairs)


def _by_slice(parts: Sequence[ModelResult], spec: MetricSpec, confidence: float) -> Estimate:
    """One model's results in all slices, as `estimate` gives those of counts."""
    values = np.array([part.interval.value for part in parts])
    found = Estimate(spec, values, values, values)
    found.confidence = confidence
    for at, part in enumerate(parts):
        own = part.interval
        found.set_interval(at, own.low, own.high, own.reliable, part.spread)
        if spec.on_scores and part.spread:
            found.bias[at] = part.spread.bias
    return found


def mean_over_slices(tests: Sequence[PairedTest]) -> PairedTest:
    """On the mean of the metric over slices, each of which has had its own test."""
    first, size = tests[0], max(each.draws.size for each in tests[0].results.values())
    # Every slice drew from the same seed. Shuffling makes their draws independent.
    orders = [np.random.default_rng(at).permutation(size) for at in range(len(tests))]

    def mean_of(name: str) -> ModelResult:
        parts = [test.results[name] for test in tests]
        found = _by_slice(parts, first.spec, first.confidence)
        interval = interval_of_mean(found, found.value, grouped=first.groups is not None)
        draws = parts[0].draws
        if draws.size:
            draws = np.mean([p.draws[order] for p, order in zip(parts, orders, strict=True)], 0)
        deviations = np.concatenate([part.deviations for part in parts]) / len(parts)
        spreads = [part.spread for part in parts if part.spread]
        spread = spread_of_mean(spreads) if spreads else None
        pred = np.concatenate([part.pred for part in parts])
        right = np.concatenate([part.right for part in parts])
        missing = sum(part.n_missing for part in parts)
        return ModelResult(
            pred, right, np.empty(0), missing, interval, draws, False, spread, deviations
        )

    groups = [test.groups for test in tests if test.groups is not None]
    return PairedTest(
        first.spec,
        first.confidence,
        NO_LABELS,
        np.empty(0, bool),
        np.concatenate([test.counts for test in tests]),
        {name: mean_of(name) for name in first.results},
        groups=np.concatenate(groups) if groups else None,
        parts=tests,
        effective_rows=sum(test.effective_rows for test in tests),
    )
