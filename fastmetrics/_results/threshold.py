"""`best_threshold`: choosing between precision and recall."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import check_number, optional
from .._base.naming import public
from .._base.types import Array, ArrayLike, Label
from .._counting.amounts import combine, whole_counts
from .._counting.scores.ranking import Curve, Ranking
from .._formulas.ratios import FALSE_POSITIVE_RATE, PRECISION, RECALL, OutcomeArrays, divide
from .._inputs.labels import position
from .._inputs.spelling import label_from_text
from .._inputs.targets import check_weights, read_weights
from .._metrics.named import Named, find_metric
from .._metrics.registry import Basis, f_score_metric
from .._sklearn.score_arguments import ScoreArguments
from .confusion import Confusion

_ROUNDING = 1e-12  # a share of float weights that is this close to a demand meets it


@public
@dataclass(frozen=True)
class Threshold:
    """What `score >= threshold` gives. `value` is that of `objective`, which was optimised."""

    threshold: float
    precision: float
    recall: float
    objective: str
    value: float
    tp: float
    fp: float
    fn: float
    tn: float


def figures_of(chosen: Threshold) -> dict[str, Any]:
    outcomes = OutcomeArrays(*np.array([chosen.tp, chosen.fp, chosen.fn, chosen.tn]))
    rate = float(divide(*FALSE_POSITIVE_RATE.parts(outcomes)))
    return asdict(chosen) | {FALSE_POSITIVE_RATE.name: rate}


class Goal(NamedTuple):
    """The options of `best_threshold` that say what is best."""

    min_recall: Any
    min_precision: Any
    metric: Any
    beta: Any
    fp_cost: Any
    fn_cost: Any
    confidence: Any

    def check(self, *, weighted: bool) -> None:
        goals = dict(zip(self._fields[:4], self, strict=False))
        goals["fp_cost with fn_cost"] = self.fn_cost if self.fp_cost is None else self.fp_cost
        if len(given := [name for name, value in goals.items() if value is not None]) > 1:
            raise ValueError(f"choose one goal, not {' and '.join(given)}")
        if self.confidence is not None and (self.min_recall is None or weighted):
            raise ValueError(
                "confidence goes with min_recall only, and with rows that have no sample_weight: "
                "no exact bound holds for the others"
            )


@public
def best_threshold(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    min_recall: float | None = None,
    min_precision: float | None = None,
    metric: str | None = None,
    beta: float | None = None,
    fp_cost: float | None = None,
    fn_cost: float | None = None,
    confidence: float | None = None,
    pos_label: Label = None,
    sample_weight: ArrayLike = None,
    counts: ArrayLike = None,
) -> Threshold:
    """The threshold that best meets one goal; by default, the highest F1.

    min_recall, min_precision
        The best precision that reaches this recall, or the best recall at this precision.
    metric, beta
        The best value of a named metric, or of the F-score with this beta.
    fp_cost, fn_cost
        The least total cost. If that is to flag nothing, the threshold is infinite.
    confidence
        With `min_recall`: how sure it must be that new data from the same source reach it too.
    """
    goal = Goal(min_recall, min_precision, metric, beta, fp_cost, fn_cost, confidence)
    goal.check(weighted=sample_weight is not None)
    scored = ScoreArguments(y_true, y_score, sample_weight)
    positive, repeats = (
        scored.positive(pos_label),
        read_weights(counts, len(scored.scores), "counts"),
    )
    if repeats is not None:
        check_weights(repeats := whole_counts(repeats), "counts")
    weights = combine(repeats, scored.weights).weights
    if weights is not None and (weights < 0).any():
        raise ValueError("a threshold cannot be chosen with a negative sample_weight")
    curve = Ranking(positive, scored.scores, weights).curve()
    rounded = weights is not None and weights.dtype.kind == "f"
    at, objective, value = choose(curve, goal, scored.classes, pos_label, rounded=rounded)
    threshold = np.inf if at < 0 else curve.thresholds[at].item()
    # Counted afresh, so that the figures are to the last bit those that the caller will get.
    flagged = Confusion(positive, scored.scores >= threshold, sample_weight=weights)
    return measured(flagged, threshold, objective, value)


def choose(
    curve: Curve, goal: Goal, classes: Array, pos_label: Label, *, rounded: bool
) -> tuple[int, str, float | None]:
    """The best point, or -1 to flag nothing; the objective; and its value, unless that is the
    precision or the recall."""
    if not curve.tp[-1] or not curve.fp[-1]:
        raise ValueError("y_true needs both positives and negatives to choose a threshold between")
    if goal.min_recall is not None or goal.min_precision is not None:
        slack = _ROUNDING if rounded else 0
        objective, at = _constrained(
            curve, goal.min_recall, goal.min_precision, goal.confidence, slack
        )
        return at, objective, None
    whole = curve.from_nothing()
    if goal.fp_cost is not None or goal.fn_cost is not None:
        objective, sign = "cost", -1
        values = check_number("fp_cost", goal.fp_cost, 0, 1e100) * whole.fp
        values += check_number("fn_cost", goal.fn_cost, 0, 1e100) * whole.fn
    else:
        named = find_metric("f1" if goal.metric is None else goal.metric)
        if goal.beta is not None:
            beta = check_number("beta", goal.beta, 0)
            named = Named(f"f{beta:g}", f_score_metric(float(beta)))
        objective, sign = named.name, 1 if named.metric.higher_is_better else -1
        values = _metric_values(named, whole, classes, pos_label)
    mistakes = np.concatenate([curve.tp[-1:], curve.fp + curve.fn])
    at = int(np.argmin(np.where(sign * values == np.nanmax(sign * values), mistakes, np.inf)))
    return at - 1, objective, float(values[at])


def _constrained(
    curve: Curve, min_recall: Any, min_precision: Any, confidence: Any, slack: float
) -> tuple[str, int]:
    precision, recall = (divide(*ratio.parts(curve)) for ratio in (PRECISION, RECALL))
    if min_recall is None:
        allowed = precision + slack >= check_number("min_precision", min_precision, 0, 1)
        if not allowed.any():
            raise ValueError(
                f"no threshold reaches a precision of {min_precision}; the best is "
                f"{precision.max():.6g}"
            )
        return "recall", int(np.argmax(np.where(allowed, recall, -1)))
    allowed = recall + slack >= check_number("min_recall", min_recall, 0, 1)
    if confidence is not None:
        sure = check_number("confidence", confidence, 0, 1, strict=True)
        allowed &= curve.tp >= _fewest_hits(int(curve.tp[-1]), min_recall, sure)
    # Of equal precisions, the last has the most recall.
    return "precision", allowed.size - 1 - int(np.argmax(np.where(allowed, precision, -1)[::-1]))


def _fewest_hits(positives: int, recall: float, confidence: float) -> int:
    """The fewest hits whose one-sided Clopper-Pearson bound reaches the recall."""
    best = (1 - confidence) ** (1 / positives)
    if best < recall:
        raise ValueError(
            f"{positives:,} positives cannot show a recall of {recall} with confidence "
            f"{confidence}; the best they can show is {best:.6g}"
        )
    binomial = optional("scipy.stats", "stats").binom
    return min(int(binomial.ppf(confidence, positives, recall)) + 1, positives) if recall else 0


def _metric_values(named: Named, curve: Curve, classes: Array, pos_label: Label) -> Array:
    metric, place = named.metric, 1
    if named.label is not None:
        found = position(classes, label_from_text(named.label, classes))
        place = int(found == position(classes, 1 if pos_label is None else pos_label))
        if found < 0 or (not place and classes.size > 2):
            raise ValueError(f"{named.name} names neither the positive class nor the negative one")
    if metric.basis is Basis.RATIO and named.of_one_class and place:
        return divide(*metric.formula.parts(curve))
    places = slice(place, place + 1) if named.of_one_class else slice(2)
    values = named.values(curve.by_class(), places)
    if metric.higher_is_better and metric.bounds[1] == np.inf:  # hits with no false alarm are best
        values[(curve.fp == 0) & (curve.tp > 0)] = np.inf
    return values


def measured(counts: Confusion, threshold: float, objective: str, value: Any) -> Threshold:
    record = counts.per_class(zero_division=0)[1]
    figures = {name: record[name] for name in ("precision", "recall", "tp", "fp", "fn", "tn")}
    return Threshold(threshold, objective=objective, value=record.get(objective, value), **figures)
