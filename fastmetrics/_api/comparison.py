"""`compare`: models on one test set, with paired intervals and tests."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .._base.errors import InvalidParameterError, listed, shown
from .._base.naming import public
from .._base.types import Array, ArrayLike, Label
from .._counting.batches import read_options, whole_counts
from .._counting.distinct import distinct_rows
from .._counting.pairs import count_classes, places_in
from .._counting.resampling import Tabulator, resample
from .._counting.tables import Cells
from .._counting.tally import Options, Tally, split_unanswered
from .._formulas import inference
from .._formulas.ratios import F1, divide
from .._inputs.column import Column
from .._inputs.labels import position, union, values_of
from .._inputs.targets import read_both, read_weights
from .._render.comparison import comparison_blocks, draw_intervals
from .._render.formats import as_html, as_text
from .intervals import Interval, Settings, is_accuracy, measure_of, of_draws, of_proportion
from .metrics import Metric, find_metric
from .table import Table

_MOVED_CLASSES = 5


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


class _Model:
    """Codes are places in `labels`, where one past the last is no prediction."""

    def __init__(
        self, labels: Array, truth: Array, pred: Array, counts: Array, options: Options
    ) -> None:
        self.pred, self.right = pred, truth == pred
        (t, p), amounts = distinct_rows([truth, pred], counts)
        cells, unanswered = split_unanswered(Cells(labels, t, p, amounts))
        tally = Tally(cells, int(counts.sum()), "none", unanswered, int(unanswered.amounts.sum()))
        self.table = table = Table(tally, options).check_filled()
        own = {label: place for place, label in enumerate(values_of(table.labels))}
        places = np.array([own.get(label, -1) for label in [*values_of(labels), None]])
        self.tabulate = Tabulator(table.labels, places[truth], places[pred])
        self.f1 = divide(*F1.parts(table.counts.at(places[:-1])))


class Comparison:
    """Prints as a leaderboard. `models` has each model's value and interval."""

    def __init__(
        self,
        names: list[str],
        labels: Array,
        rows: list[Array],
        counts: Array,
        options: Options,
        metric: Metric,
        pos_label: Label,
        settings: Settings,
    ) -> None:
        """`rows` are the distinct rows of codes: the truth's, then each model's."""
        if metric.bounds[1] == np.inf:
            raise ValueError(
                f"{metric.name} has no upper bound, so resampled differences mislead; compare "
                "recall and specificity instead"
            )
        # No p-value is below 2 / resamples, and each must be able to survive Holm's adjustment.
        tests = len(names) - 1 if metric.name == "accuracy" else math.comb(len(names), 2)
        resamples = max(settings.resamples, math.ceil(4 * tests / (1 - settings.confidence)))
        if options.ignore.size:
            keep = rows[0] != position(labels, options.ignore[0])
            rows, counts = [codes[keep] for codes in rows], counts[keep]
        self.metric, self.n_samples = metric.name, int(counts.sum())
        self._metric, self._confidence = metric, settings.confidence
        self._labels, self._counts = labels, counts
        self._in_truth = np.bincount(rows[0], minlength=labels.size) > 0
        self._models = {
            name: _Model(labels, rows[0], pred, counts, options)
            for name, pred in zip(names, rows[1:], strict=True)
        }
        parts = [
            (model.tabulate, measure_of(metric, model.table, pos_label))
            for model in self._models.values()
        ]
        draws = resample(
            counts,
            lambda drawn: np.array([measure(tabulate(drawn)) for tabulate, measure in parts]),
            resamples,
            settings.seed,
            labels.size + options.labels.size,
        )
        self._draws = dict(zip(names, draws, strict=True))
        self.models: dict[str, Interval] = {}
        for name, model in self._models.items():
            self.models[name] = of_proportion(
                metric, model.table, pos_label, settings.confidence
            ) or of_draws(metric, model.table, pos_label, self._draws[name], settings.confidence)
            if np.isnan(self.models[name].value):
                raise ValueError(
                    f"{metric.name} is undefined for {shown(name)}, so it cannot be ranked"
                )
        pairs = list(itertools.combinations(names, 2))
        p_values = np.array([self._p_value(*pair) for pair in pairs])
        both = zip(p_values.tolist(), inference.holm(p_values).tolist(), strict=True)
        self._p_values = dict(zip(map(frozenset, pairs), both, strict=True))

    def _changes(self, model: str, reference: str) -> tuple[int, int]:
        new, old = self._models[model].right, self._models[reference].right
        return int(self._counts[new & ~old].sum()), int(self._counts[old & ~new].sum())

    def _differing(self, model: str, reference: str) -> int:
        return int(self._counts[self._models[model].pred != self._models[reference].pred].sum())

    def _differences(self, model: str, reference: str) -> Array:
        difference = self.models[model].value - self.models[reference].value
        return inference.unbiased(self._draws[model] - self._draws[reference], difference)

    def _p_value(self, model: str, reference: str) -> float:
        new, old = self._models[model], self._models[reference]
        if is_accuracy(self._metric, new.table) and is_accuracy(self._metric, old.table):
            return inference.mcnemar_p(*self._changes(model, reference))
        return inference.bootstrap_p(
            self._differences(model, reference), self._differing(model, reference)
        )

    def _ends(self, model: str, reference: str, confidence: float) -> tuple[float, float]:
        widest = self._metric.bounds[1] - self._metric.bounds[0]
        ends = [
            *inference.middle(self._differences(model, reference), confidence, (-widest, widest))
        ]
        if self._differing(model, reference):
            # Where few rows differ, resamples understate the doubt: allow for z**2 more either way.
            difference = self.models[model].value - self.models[reference].value
            reach = inference.unseen_share(self.n_samples, confidence)
            ends += [difference + reach * (side - difference) for side in (-1, 1)]
        if self._p_values[frozenset((model, reference))][0] > 1 - confidence:
            ends.append(0.0)
        return min(ends), max(ends)

    def pair(self, model: str, reference: str) -> Pair:
        """How `model` differs from `reference`. `p_adjusted` is Holm's, over all pairs."""
        if frozenset((model, reference)) not in self._p_values:
            raise ValueError(
                f"name two of {listed(list(self.models))}, not {shown(model)} and "
                f"{shown(reference)}"
            )
        change = np.nan_to_num(self._models[model].f1 - self._models[reference].f1) * self._in_truth
        most = [at for at in np.argsort(-abs(change), kind="stable")[:_MOVED_CLASSES] if change[at]]
        moved = zip(values_of(self._labels[most]), change[most].tolist(), strict=True)
        return Pair(
            model,
            reference,
            self.models[model].value - self.models[reference].value,
            *self._ends(model, reference, self._confidence),
            *self._p_values[frozenset((model, reference))],
            *self._changes(model, reference),
            [{"label": label, "f1_difference": difference} for label, difference in moved],
        )

    def _gate(self, margin: float) -> list[dict[str, Any]]:
        """Each later model against the first. They share the risk of a false alarm equally."""
        first, *later = self.models
        risk, verdicts = (1 - self._confidence) / max(len(later), 1), []
        for name in later:
            low, high = self._ends(name, first, 1 - risk)
            worst, best = (low, high) if self._metric.higher_is_better else (-high, -low)
            enough = self.models[name].reliable and self.models[first].reliable
            verdict = "not worse" if worst >= -margin and enough else "inconclusive"
            if best < -margin:
                verdict = "worse"
            verdicts.append(
                {
                    "model": name,
                    "reference": first,
                    "margin": margin,
                    "low": low,
                    "high": high,
                    "verdict": verdict,
                }
            )
        return verdicts

    def _summary(self) -> dict[str, Any]:
        sign = 1 if self._metric.higher_is_better else -1
        pairs = [self.pair(new, old) for old, new in itertools.combinations(self.models, 2)]

        def verdict(pair: Pair) -> str:
            if pair.p_adjusted > 1 - self._confidence:
                return "inconclusive"
            return "better" if sign * pair.difference > 0 else "worse"

        return {
            "n_samples": self.n_samples,
            "metric": self.metric,
            "confidence": self._confidence,
            "models": [
                {
                    "name": name,
                    **asdict(found),
                    "n_missing": self._models[name].table.tally.n_unanswered,
                }
                for name, found in sorted(
                    self.models.items(), key=lambda item: -sign * item[1].value
                )
            ],
            "pairs": [asdict(pair) | {"verdict": verdict(pair)} for pair in pairs],
        }

    def plot(self, *, ax: Any = None) -> Any:
        """Draws each model's value and interval, and returns the Axes."""
        return draw_intervals(self._summary(), ax)

    def __repr__(self) -> str:
        return as_text(comparison_blocks(self._summary())).rstrip()

    def _repr_html_(self) -> str:
        return as_html(comparison_blocks(self._summary()))


@public
def compare(
    y_true: ArrayLike,
    predictions: Mapping[str, ArrayLike],
    *,
    metric: str = "accuracy",
    pos_label: Label = None,
    labels: ArrayLike = None,
    ignore: Label = None,
    counts: ArrayLike = None,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Comparison:
    """Ranks models, by name, on the same independent rows, and tests each pair.

    `labels`, `ignore` and `counts` are as in `Confusion`.
    """
    settings, named = Settings.checked(confidence, resamples, seed), find_metric(metric)
    options = read_options(labels, ignore, False)
    if not hasattr(predictions, "items") or not (answers := dict(predictions.items())):
        raise InvalidParameterError(
            "predictions must be a dict from each model's name to its labels"
        )
    columns: list[Column] = []
    seen = []
    for name, answer in answers.items():
        truth, pred = read_both(y_true, answer, ("y_true", f"predictions[{shown(name)}]"))
        if not (isinstance(truth, Column) and isinstance(pred, Column)) or truth.values.ndim != 1:
            raise ValueError(
                "compare pairs rows that have one label each; for multilabel input compare a "
                "column at a time, and flatten other shapes only if their elements are independent"
            )
        seen.append(count_classes(truth, pred).labels)
        columns += [pred] if columns else [truth, pred]
    everything = union(seen)[0]
    options.check_kind(everything, "y_true")
    repeats = read_weights(counts, columns[0].values.size, "counts")
    codes = [places_in(column, everything) for column in columns]
    rows, amounts = distinct_rows(codes, None if repeats is None else whole_counts(repeats))
    rows, amounts = [each[amounts > 0] for each in rows], amounts[amounts > 0]
    return Comparison(list(answers), everything, rows, amounts, options, named, pos_label, settings)
