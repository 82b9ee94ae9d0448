"""Paired intervals and tests of models on the same rows. docs/statistics.md explains them."""

import itertools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import shown
from .._base.naming import public
from .._base.types import Array, Label
from .._counting.arranged import Arranged
from .._counting.bootstrap import Tabulator, resample
from .._counting.options import Options
from .._counting.table import NOTHING, PRED, TRUTH, Table
from .._counting.tallies import Fate, fate_of_cells, tally_cells
from .._formulas import inference
from .._formulas.ratios import F1, divide
from .._inputs.labels import values_of
from .._metrics.named import Named
from .._metrics.registry import Method
from .intervals import Interval, Resampling, closed_interval, measure_of, resampled_interval

_MOVED_CLASSES = 5


@public
@dataclass(frozen=True)
class Pair:
    """A model against a reference. `fixed` rows are right in the model alone, and `broken` rows in
    the reference alone. `moved` has the classes whose F1 changed most."""

    model: str
    reference: str
    difference: float
    low: float
    high: float
    p_value: float
    p_adjusted: float
    fixed: int
    broken: int
    moved: list[dict[str, Any]]


class Entrant(NamedTuple):
    """What one model did. `pred` and `right` go by joint cell, and `f1` by label."""

    pred: Array
    right: Array
    f1: Array
    n_missing: int
    interval: Interval
    draws: Array
    is_share_of_rows: bool


def model_axes(count: int) -> list[str]:
    return [f"{PRED}{at}" for at in range(count)]


@dataclass
class Contest:
    named: Named
    confidence: float
    labels: Array
    in_truth: Array  # by label
    counts: Array  # by joint cell
    entrants: dict[str, Entrant]
    n_dropped: int = 0
    # For each pair, its p-value and Holm's. They are found here unless they are known.
    p_values: dict[frozenset[str], tuple[float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.n_samples = int(self.counts.sum())
        if self.p_values:
            return
        pairs = list(itertools.combinations(self.entrants, 2))
        p_values = np.array([self._p_value(*map(self.entrants.__getitem__, p)) for p in pairs])
        both = zip(p_values.tolist(), inference.holm(p_values).tolist(), strict=True)
        self.p_values = dict(zip(map(frozenset, pairs), both, strict=True))

    def _changes(self, new: Entrant, old: Entrant) -> tuple[int, int]:
        fixed, broken = new.right & ~old.right, old.right & ~new.right
        return int(self.counts @ fixed), int(self.counts @ broken)

    def _differing(self, new: Entrant, old: Entrant) -> int:
        return int(self.counts @ (new.pred != old.pred))

    def _differences(self, new: Entrant, old: Entrant) -> Array:
        return inference.unbiased(new.draws - old.draws, new.interval.value - old.interval.value)

    def _p_value(self, new: Entrant, old: Entrant) -> float:
        if new.is_share_of_rows and old.is_share_of_rows:
            return inference.mcnemar_p(*self._changes(new, old))
        return inference.bootstrap_p(self._differences(new, old), self._differing(new, old))

    def _ends(self, model: str, reference: str, confidence: float) -> tuple[float, float]:
        new, old = self.entrants[model], self.entrants[reference]
        widest = self.named.metric.bounds[1] - self.named.metric.bounds[0]
        ends = [
            *inference.central_range(self._differences(new, old), confidence, (-widest, widest))
        ]
        if self._differing(new, old):
            # Where few rows differ, resamples understate the doubt: allow for z**2 more either way.
            difference = new.interval.value - old.interval.value
            reach = inference.unseen_share(self.n_samples, confidence)
            ends += [difference + reach * (side - difference) for side in (-1, 1)]
        if self.p_values[frozenset((model, reference))][0] > 1 - confidence:
            ends.append(0.0)
        return min(ends), max(ends)

    def pair(self, model: str, reference: str) -> Pair:
        new, old = self.entrants[model], self.entrants[reference]
        change = np.nan_to_num(new.f1 - old.f1) * self.in_truth
        most = [at for at in np.argsort(-abs(change), kind="stable")[:_MOVED_CLASSES] if change[at]]
        moved = zip(values_of(self.labels[most]), change[most].tolist(), strict=True)
        return Pair(
            model,
            reference,
            new.interval.value - old.interval.value,
            *self._ends(model, reference, self.confidence),
            *self.p_values[frozenset((model, reference))],
            *self._changes(new, old),
            [{"label": label, "f1_difference": difference} for label, difference in moved],
        )

    def gate(self, margin: float) -> list[dict[str, Any]]:
        """Each later model against the first. They share the risk of a false alarm equally."""
        first, *later = self.entrants
        risk, verdicts = (1 - self.confidence) / max(len(later), 1), []
        for name in later:
            low, high = self._ends(name, first, 1 - risk)
            worst, best = (low, high) if self.named.metric.higher_is_better else (-high, -low)
            enough = all(self.entrants[each].interval.reliable for each in (name, first))
            verdict = "not worse" if worst >= -margin and enough else "inconclusive"
            ends = {"low": low, "high": high, "verdict": "worse" if best < -margin else verdict}
            verdicts.append({"model": name, "reference": first, "margin": margin, **ends})
        return verdicts


def hold_contest(
    joint: Table,
    names: list[str],
    options: Options,
    named: Named,
    pos_label: Label,
    resampling: Resampling,
    missing: str | None = None,
) -> Contest:
    """`joint` counts rows by their truth and each model's prediction, on `model_axes`."""
    if named.metric.bounds[1] == np.inf:
        raise ValueError(
            f"{named.name} has no upper bound, so resampled differences mislead; compare recall "
            "and specificity instead"
        )
    axes, labels, confidence = model_axes(len(names)), joint.labels, resampling.confidence
    joint = joint.project(TRUTH, *axes)
    fates = fate_of_cells(joint, options, missing)
    dropped = int(joint.amounts[fates == Fate.DROPPED].sum())
    tallies = [
        tally_cells(_of_one_model(joint, axis, fates), None, "none", options, missing)
        for axis in axes
    ]
    models = [Arranged(tally.compact(options), options).check_filled() for tally in tallies]
    joint = joint.where(fates < Fate.DROPPED)
    # The order of the cells decides what a seed draws. NOTHING comes last, as in a report.
    joint = joint.where(
        np.lexsort([joint[axis] % (labels.size + 1) for axis in [TRUTH, *axes][::-1]])
    )
    places = [_places_in(model, labels) for model in models]
    tabulators = [
        Tabulator(model.labels, own[joint[TRUTH]], own[joint[axis]])
        for model, own, axis in zip(models, places, axes, strict=True)
    ]
    measures = [measure_of(named, model, pos_label) for model in models]
    shares = [named.method(model) is Method.SHARE_OF_ROWS for model in models]

    def measure(drawn: Array) -> Array:
        return np.array(
            [m(tabulate(drawn)) for m, tabulate in zip(measures, tabulators, strict=True)]
        )

    width = labels.size + options.labels.size
    draws = resample(joint.amounts, measure, resampling.resamples, resampling.seed, width)
    entrants = {}
    for at, (name, model) in enumerate(zip(names, models, strict=True)):
        interval = closed_interval(named, model, pos_label, confidence)
        interval = interval or resampled_interval(named, model, pos_label, draws[at], confidence)
        if np.isnan(interval.value):
            raise ValueError(f"{named.name} is undefined for {shown(name)}, so it cannot be ranked")
        pred, f1 = joint[axes[at]], divide(*F1.parts(model.counts.at(places[at][:-1])))
        entrants[name] = Entrant(
            pred,
            pred == joint[TRUTH],
            f1,
            model.numbers.n_unanswered,
            interval,
            draws[at],
            shares[at],
        )
    in_truth = np.bincount(joint[TRUTH], minlength=labels.size) > 0
    return Contest(named, confidence, labels, in_truth, joint.amounts, entrants, dropped)


def _of_one_model(joint: Table, axis: str, fates: Array) -> Table:
    """A row that is dropped for any model is dropped for all."""
    pred = np.where(fates == Fate.DROPPED, NOTHING, joint[axis])
    codes = {TRUTH: joint[TRUTH], PRED: pred}
    return Table(codes, {(TRUTH, PRED): joint.labels}, joint.amounts).merged()


def _places_in(model: Arranged, labels: Array) -> Array:
    """Where each label is among the model's, and last where NOTHING is."""
    own = {label: place for place, label in enumerate(values_of(model.labels))}
    return np.array([own.get(label, -1) for label in [*values_of(labels), None]])
