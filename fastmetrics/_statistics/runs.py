"""Models that are several runs of training. docs/statistics.md explains the method."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from .._base.lazy import lazy
from .._base.types import Array
from .._counting.runs import Run, by_model
from .._formulas import inference
from .._formulas.inference import Variance
from .intervals import Interval
from .paired import FLAT, ModelResult, PairedTest


class Luck(NamedTuple):
    """What one model's runs show of the luck of its training."""

    values: dict[str, float]  # by run
    sd: float  # NaN for one run
    disagreement: float  # the part of the mean's variance over items that `sd` holds too
    varies: Array  # by joint cell, whether the runs' answers differ

    @property
    def shows(self) -> bool:
        """Runs that tie, as they may by chance on a few rows, show nothing of that luck."""
        return self.sd > 0


@dataclass
class RunsTest(PairedTest):
    """Its results are means over runs. Two models of one run each have the usual test."""

    luck: dict[str, Luck] = field(default_factory=dict)

    @classmethod
    def of(cls, test: PairedTest, runs: Sequence[Run]) -> "RunsTest":
        """From a test in which each run is a model. None of its own pairs is ever tested."""
        results, luck = {}, {}
        for model, own in by_model(runs).items():
            each = [test.results[run.title] for run in own]
            luck[model] = _luck_of([run.name or "1" for run in own], each)
            results[model] = _mean_of(each, luck[model], test) if each[1:] else each[0]
        given: dict[str, Any] = {each.name: getattr(test, each.name) for each in fields(test)}
        given["results"] = results
        return cls(**given, luck=luck)

    def _are_lone(self, *models: str) -> bool:
        return all(len(self.luck[each].values) == 1 for each in models)

    def _changes(self, model: str, reference: str) -> tuple[int, int]:
        """The means over all pairs of a run from each."""
        new, old = (self.results[each].right.astype(float) for each in (model, reference))
        both = self.counts @ (new * old)
        return round(self.counts @ new - both), round(self.counts @ old - both)

    def _differ(self, model: str, reference: str) -> Array:
        within = self.luck[model].varies | self.luck[reference].varies
        return super()._differ(model, reference) | within

    def _own_error(self, model: str, reference: str) -> tuple[float, float]:
        new, old = self.results[model], self.results[reference]
        if new.spread or self._are_lone(model, reference):
            return super()._own_error(model, reference)
        error = float(np.linalg.norm(new.deviations - old.deviations))
        return error, max(self._differing(model, reference) - 1, 1)

    def _variances(self, model: str, reference: str) -> tuple[Variance, Variance]:
        """Of the difference: from training, by each of two rules, and from the items."""
        if (pair := frozenset((model, reference))) not in self._known_variances:
            error, freedom = self._error(model, reference)
            both = self.luck[model], self.luck[reference]
            items = Variance(_of_items(error**2, both), freedom)
            self._known_variances[pair] = _of_training(both), items
        return self._known_variances[pair]

    @lazy
    def _known_variances(self) -> dict[frozenset[str], tuple[Variance, Variance]]:
        return {}

    def _p_values(self, pairs: Sequence[tuple[str, str]]) -> Array:
        lone = np.array([self._are_lone(*pair) for pair in pairs], bool)
        found = np.empty(len(pairs))
        found[lone] = super()._p_values(list(itertools.compress(pairs, lone)))
        if others := list(itertools.compress(pairs, ~lone)):
            training, items = zip(*(self._variances(*pair) for pair in others), strict=True)
            differences = np.array([self._difference(*pair) for pair in others])
            floors = [inference.least_p(self._differing(*pair)) for pair in others]
            by_rule = inference.p_of_two_sources(differences, _stacked(training), _stacked(items))
            found[~lone] = np.maximum(by_rule.max(axis=0), floors)
        return found

    def _reach(self, model: str, reference: str, confidence: float) -> float:
        if self._are_lone(model, reference):
            return super()._reach(model, reference, confidence)
        training, items = self._variances(model, reference)
        reach = float(np.hypot(training.reach(confidence).max(), items.reach(confidence)))
        if math.isnan(reach):
            return math.inf
        return 0.0 if reach < FLAT else reach

    def _by_resamples(self, model: str, reference: str) -> bool:
        return self._are_lone(model, reference) and super()._by_resamples(model, reference)

    def _unseen(self, model: str, reference: str, confidence: float) -> float:
        if self.results[model].spread or self._are_lone(model, reference):
            return super()._unseen(model, reference, confidence)
        return float(inference.unseen_share(self.n_samples, confidence))


def _stacked(variances: Sequence[Variance]) -> Variance:
    """Along a last axis."""
    return Variance(*(np.stack(each, axis=-1) for each in zip(*variances, strict=True)))


def _deviations(result: ModelResult) -> Array:
    return result.spread.deviations if result.spread else result.deviations


def _luck_of(names: Sequence[str], runs: Sequence[ModelResult]) -> Luck:
    values = {name: run.interval.value for name, run in zip(names, runs, strict=True)}
    varies = np.any([run.pred != runs[0].pred for run in runs], axis=0)
    if len(runs) == 1:
        return Luck(values, math.nan, 0.0, varies)
    disagreement = np.var(list(map(_deviations, runs)), axis=0, ddof=1).sum() / len(runs)
    sd = float(np.std(list(values.values()), ddof=1))
    return Luck(values, 0.0 if sd < FLAT else sd, float(disagreement), varies)


def _of_items(variance: float, models: Sequence[Luck]) -> float:
    """What is left of the variance over items, once the runs' spread has counted their
    disagreement. Where they tie it has not, so at least that much stays."""
    counted = sum(each.disagreement for each in models if each.shows)
    uncounted = sum(each.disagreement for each in models if not each.shows)
    return float(np.maximum(variance - counted, uncounted))


def _of_training(models: Sequence[Luck]) -> Variance:
    """By Welch's rule, and pooled. The wider interval counts. With equal numbers of runs that is
    Welch's, but his alone is too bold when a model's few runs happen to agree."""
    if not (models := [each for each in models if each.shows]):
        return Variance(np.zeros(2), np.full(2, math.inf))
    runs, squares, least = np.array([(len(m.values), m.sd**2, m.disagreement) for m in models]).T
    own, freedom = squares / runs, runs - 1
    pooled = squares @ freedom / freedom.sum() * (1 / runs).sum()
    # A variance below what the runs' disagreement alone would make is luck, and costs no freedom.
    welch = max(v.sum() ** 2 / (v**2 / freedom).sum() for v in (own, np.fmax(own, least)))
    return Variance(np.array([own.sum(), pooled]), np.array([welch, math.inf]))


def _mean_of(runs: Sequence[ModelResult], luck: Luck, test: PairedTest) -> ModelResult:
    deviations, spread = np.mean(list(map(_deviations, runs)), axis=0), runs[0].spread
    if spread:
        bias = sum(float(run.spread.bias) for run in runs if run.spread) / len(runs)
        spread = spread._replace(deviations=deviations, bias=bias)
    return runs[0]._replace(
        right=np.mean([run.right for run in runs], axis=0),
        f1=np.mean([run.f1 for run in runs], axis=0),
        n_missing=sum(run.n_missing for run in runs),
        interval=_interval_of_mean(runs, luck, float(deviations @ deviations), test),
        spread=spread,
        deviations=deviations,
    )


def _interval_of_mean(
    runs: Sequence[ModelResult], luck: Luck, of_items: float, test: PairedTest
) -> Interval:
    """The items' part comes from the runs' own intervals, which know the metric's skew."""
    intervals = [run.interval for run in runs]
    value, low, high = np.mean([(each.value, each.low, each.high) for each in intervals], axis=0)
    of_one_run = np.mean([np.square(_deviations(run)).sum() for run in runs])
    scale = math.sqrt(_of_items(of_items, [luck]) / of_one_run) if of_one_run > FLAT**2 else 1.0
    training = _of_training([luck]).reach(test.confidence).max()
    below, above = (
        math.hypot(training, reach * scale if reach < math.inf else reach)
        for reach in (value - low, high - value)
    )
    least, most = test.spec.metric.bounds
    ends = float(max(value - below, least)), float(min(value + above, most))
    return Interval(float(value), *ends, test.confidence, all(each.reliable for each in intervals))
