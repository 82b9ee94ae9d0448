"""`best_threshold`: choosing between precision and recall."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .._base.naming import public
from .._base.types import ArrayLike, Label
from .._counting.amounts import combine, whole_counts
from .._counting.scores.ranking import curve_of
from .._formulas.ratios import FALSE_POSITIVE_RATE, OutcomeArrays, divide
from .._inputs.targets import check_weights, read_weights
from .._sklearn.score_arguments import ScoreArguments
from .._statistics.thresholds import Goal, choose
from .confusion import Confusion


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
    positive = scored.positive(pos_label)
    repeats = read_weights(counts, len(scored.scores), "counts")
    if repeats is not None:
        check_weights(repeats := whole_counts(repeats), "counts")
    weights = combine(repeats, scored.weights).weights
    if weights is not None and (weights < 0).any():
        raise ValueError("a threshold cannot be chosen with a negative sample_weight")
    curve = curve_of(positive, scored.scores, weights)
    rounded = weights is not None and weights.dtype.kind == "f"
    at, objective, value = choose(curve, goal, scored.classes, pos_label, rounded=rounded)
    threshold = np.inf if at < 0 else curve.thresholds[at].item()
    # Counted afresh, so that the figures are to the last bit those that the caller will get.
    flagged = Confusion(positive, scored.scores >= threshold, sample_weight=weights)
    return measured(flagged, threshold, objective, value)


def measured(counts: Confusion, threshold: float, objective: str, value: Any) -> Threshold:
    record = counts.per_class(zero_division=0)[1]
    figures = {name: record[name] for name in ("precision", "recall", "tp", "fp", "fn", "tn")}
    return Threshold(threshold, objective=objective, value=record.get(objective, value), **figures)
