"""The search along a curve for the threshold that best meets a goal."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import InvalidParameterError, check_number, listed, optional, shown
from .._base.types import Array, Label
from .._counting.amounts import EXACT_LIMIT
from .._counting.ordered import OrderedCounts
from .._counting.scores.bins import COLUMN, Curves
from .._counting.scores.ranking import Curve
from .._counting.scores.softmax import MASKED
from .._counting.table import Table
from .._formulas.ratios import PRECISION, RECALL, SPECIFICITY, Ratio, divide
from .._inputs.labels import position, values_of
from .._inputs.spelling import label_from_text
from .._metrics.on_scores import column_of, scoring_of
from .._metrics.registry import Basis, f_score_metric
from .._metrics.specs import MetricSpec, find_metric, find_score_metric

_ROUNDING = 1e-12  # a share of float weights that is this close to a demand meets it


class Goal(NamedTuple):
    """The options of `best_threshold` that say what is best."""

    min_recall: Any
    min_precision: Any
    min_specificity: Any
    metric: Any
    beta: Any
    fp_cost: Any
    fn_cost: Any
    confidence: Any

    def check(self, *, weighted: bool) -> None:
        goals = dict(zip(self._fields[:5], self, strict=False))
        goals["fp_cost with fn_cost"] = self.fn_cost if self.fp_cost is None else self.fp_cost
        if len(given := [name for name, value in goals.items() if value is not None]) > 1:
            raise ValueError(f"choose one goal, not {' and '.join(given)}")
        has_a_bound = self.min_recall is not None or self.min_specificity is not None
        if self.confidence is not None and (weighted or not has_a_bound):
            raise ValueError(
                "confidence goes with min_recall or min_specificity only, and with rows that have "
                "no sample_weight: no exact bound holds for the others"
            )


class BestBin(NamedTuple):
    threshold: float
    objective: str
    value: float | None  # None if the objective is the precision or the recall
    outcomes: Array  # tn, fp, fn and tp


def search_bins(ordered: OrderedCounts, goal: Goal, pos_label: Label) -> BestBin:
    """Among the least scores of the bins, at each of which the outcomes are exact."""
    bins = _checked_bins(ordered, goal)
    column, positive = scored_class(ordered, pos_label)
    return _best_bin(ordered, bins.where(bins[COLUMN] == column), goal, positive)


def search_each_label(ordered: OrderedCounts, goal: Goal) -> Iterator[tuple[Label, BestBin]]:
    """The same for every column of multilabel scores."""
    bins, labels = _checked_bins(ordered, goal), values_of(scoring_of(ordered).columns)
    if goal.metric is not None:
        _check_suits_each_label(find_metric(goal.metric))
    order = np.argsort(bins[COLUMN], kind="stable")
    starts = bins[COLUMN][order].searchsorted(np.arange(1, len(labels)))
    for label, own in zip(labels, np.split(order, starts), strict=True):
        try:
            yield label, _best_bin(ordered, bins.where(own), goal, label)
        except InvalidParameterError:
            raise
        except ValueError as error:
            raise ValueError(f"for the label {shown(label)}, {error}") from None


def _check_suits_each_label(spec: MetricSpec) -> None:
    if spec.label is not None:
        raise ValueError(f"{spec.name} is of one label; choose that with pos_label, or name none")
    # The search would average over a label's positives and negatives, and not over the labels.
    if spec.metric.basis is Basis.RATIO and not spec.of_one_class:
        bare = spec.name.removesuffix(f"_{spec.average}")
        raise ValueError(
            f"{spec.name} runs over all labels, but each label's threshold is chosen by itself; "
            f"name {bare}, whose best for each label gives the best {bare}_macro too"
        )


def _checked_bins(ordered: OrderedCounts, goal: Goal) -> Table:
    goal.check(weighted=ordered.tally.weights != "none")
    if goal.confidence is not None and ordered.grouped:
        raise ValueError(
            "confidence goes without groups, as its bound holds only for independent rows"
        )
    assert ordered.whole.bins is not None
    return ordered.whole.bins


def _best_bin(ordered: OrderedCounts, bins: Table, goal: Goal, positive: Label) -> BestBin:
    curve, weights = Curves.of(bins).at_thresholds(), ordered.tally.weights
    classes = ordered.labels[: ordered.classes]
    if ordered.multilabel:  # another label is not this one's negative class
        classes = classes[[position(classes, positive)]]
    at, objective, value = choose(curve, goal, classes, positive, rounded=weights == "real")
    points = curve.from_nothing()
    outcomes = np.array([each[at + 1] for each in (points.tn, points.fp, points.fn, points.tp)])
    if weights != "real" and outcomes.sum() < EXACT_LIMIT:
        outcomes = outcomes.astype(np.int64)
    threshold = float(points.thresholds[at + 1])
    if threshold == MASKED and scoring_of(ordered).logits:
        threshold = -np.inf
    return BestBin(threshold, objective, value, outcomes)


def scored_class(ordered: OrderedCounts, pos_label: Label) -> tuple[int, Label]:
    """Its column, and its label."""
    scoring = scoring_of(ordered)
    classes = scoring.columns if scoring.columns.size else scoring.positive
    if pos_label is None:
        column = column_of(find_score_metric("roc_auc"), ordered)
        if column is None:
            raise ValueError(f"there are scores for {listed(classes)}; choose one with pos_label")
    elif (column := position(classes, pos_label)) < 0:
        raise ValueError(f"there are no scores for {shown(pos_label)}, only for {listed(classes)}")
    return column, classes[column]


def choose(
    curve: Curve, goal: Goal, classes: Array, pos_label: Label, *, rounded: bool
) -> tuple[int, str, float | None]:
    """The best point, or -1 to flag nothing; the objective; and its value, unless that is the
    precision or the recall."""
    if not curve.tp.size or not curve.tp[-1] or not curve.fp[-1]:
        raise ValueError("y_true needs both positives and negatives to choose a threshold between")
    slack = _ROUNDING if rounded else 0
    if goal.min_recall is not None:
        return _at_recall(curve, goal.min_recall, goal.confidence, slack), "precision", None
    if goal.min_precision is not None:
        return _at_precision(curve, goal.min_precision, slack), "recall", None
    whole = curve.from_nothing()
    if goal.min_specificity is not None:
        allowed = _reaching(SPECIFICITY, whole, goal.min_specificity, goal.confidence, slack)
        return int(np.argmax(np.where(allowed, whole.tp, -1))) - 1, "recall", None
    if goal.fp_cost is not None or goal.fn_cost is not None:
        objective, sign = "cost", -1
        values = check_number("fp_cost", goal.fp_cost, 0, 1e100) * whole.fp
        values += check_number("fn_cost", goal.fn_cost, 0, 1e100) * whole.fn
    else:
        spec = find_metric("f1" if goal.metric is None else goal.metric)
        if goal.beta is not None:
            beta = check_number("beta", goal.beta, 0)
            spec = MetricSpec(f"f{beta:g}", f_score_metric(float(beta)))
        spec.check_judges()
        objective, sign = spec.name, 1 if spec.metric.higher_is_better else -1
        values = _metric_values(spec, whole, classes, pos_label)
    mistakes = np.concatenate([curve.tp[-1:], curve.fp + curve.fn])
    at = int(np.argmin(np.where(sign * values == np.nanmax(sign * values), mistakes, np.inf)))
    return at - 1, objective, float(values[at])


def _at_precision(curve: Curve, least: Any, slack: float) -> int:
    allowed = _reaching(PRECISION, curve, least, None, slack)
    if not allowed.any():
        best = divide(*PRECISION.parts(curve)).max()
        raise ValueError(f"no threshold reaches a precision of {least}; the best is {best:.6g}")
    return int(np.argmax(np.where(allowed, curve.tp, -1)))


def _at_recall(curve: Curve, least: Any, confidence: Any, slack: float) -> int:
    allowed = _reaching(RECALL, curve, least, confidence, slack)
    precision = np.where(allowed, divide(*PRECISION.parts(curve)), -1)
    # Of equal precisions, the last has the most recall.
    return allowed.size - 1 - int(np.argmax(precision[::-1]))


def _reaching(ratio: Ratio, curve: Curve, least: Any, confidence: Any, slack: float) -> Array:
    """Marks the points. With `confidence`, the ratio's trials must be the same at each."""
    hits, trials = ratio.parts(curve)
    allowed = divide(hits, trials) + slack >= check_number(f"min_{ratio.name}", least, 0, 1)
    if confidence is None:
        return allowed
    sure = check_number("confidence", confidence, 0, 1, strict=True)
    return allowed & (hits >= _fewest_hits(ratio, int(trials[-1]), least, sure))


def _fewest_hits(ratio: Ratio, trials: int, least: float, confidence: float) -> int:
    """The fewest hits whose one-sided Clopper-Pearson bound reaches `least`."""
    best = (1 - confidence) ** (1 / trials)
    if best < least:
        raise ValueError(
            f"{trials:,} {'positives' if ratio is RECALL else 'negatives'} cannot show a "
            f"{ratio.name} of {least} with confidence {confidence}; the best they can show is "
            f"{best:.6g}"
        )
    binomial = optional("scipy.stats", "stats").binom
    return min(int(binomial.ppf(confidence, trials, least)) + 1, trials) if least else 0


def _metric_values(spec: MetricSpec, curve: Curve, classes: Array, pos_label: Label) -> Array:
    metric, place = spec.metric, 1
    if metric.needs_order:
        raise ValueError(
            f"a threshold makes two classes, on which {spec.name} is cohen_kappa; name that"
        )
    if spec.label is not None:
        found = position(classes, label_from_text(spec.label, classes))
        place = int(found == position(classes, 1 if pos_label is None else pos_label))
        if found < 0 or (not place and classes.size > 2):
            raise ValueError(f"{spec.name} names neither the positive class nor the negative one")
    if metric.basis is Basis.RATIO and spec.of_one_class and place:
        return divide(*metric.formula.parts(curve))
    indices = slice(place, place + 1) if spec.of_one_class else slice(2)
    values = spec.values(curve.by_class(), indices)
    if metric.higher_is_better and metric.bounds[1] == np.inf:  # hits with no false alarm are best
        values[(curve.fp == 0) & (curve.tp > 0)] = np.inf
    return values
