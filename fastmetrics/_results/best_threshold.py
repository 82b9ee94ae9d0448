"""`best_threshold`: choosing where to cut the scores."""

from typing import Any

import numpy as np

from .._base.naming import public
from .._base.types import ArrayLike, Label
from .._counting.amounts import combine, whole_counts
from .._counting.scores.ranking import curve_of
from .._inputs.targets import check_weights, read_target, read_weights, shape_of
from .._sklearn.score_arguments import ScoreArguments
from .._statistics.thresholds import Goal, choose
from .confusion import Confusion
from .scores import Scores
from .threshold import measured


@public
def best_threshold(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    min_recall: float | None = None,
    min_precision: float | None = None,
    min_specificity: float | None = None,
    metric: str | None = None,
    beta: float | None = None,
    fp_cost: float | None = None,
    fn_cost: float | None = None,
    confidence: float | None = None,
    pos_label: Label = None,
    sample_weight: ArrayLike = None,
    counts: ArrayLike = None,
    ignore: Label = None,
) -> Any:
    """The `Threshold` that best meets one goal; by default, the highest F1.

    Of multilabel scores it gives a dict of one for each label, which `Confusion(threshold=)` takes.
    Its keys are the headings of `y_score` if that is a frame, and otherwise 0, 1, 2 and so on.

    min_recall
        The best precision that reaches this recall.
    min_precision, min_specificity
        The best recall at this precision, or at this specificity.
    metric, beta
        The best value of a named metric, or of the F-score with this beta.
    fp_cost, fn_cost
        The least total cost.
    confidence
        With `min_recall` or `min_specificity`: how sure it must be that new data from the same
        source reach it too.
    ignore
        The true value of the rows, or of the multilabel cells, to leave out.

    If it is best to flag nothing, the threshold is infinite.
    """
    goal = Goal(
        min_recall, min_precision, min_specificity, metric, beta, fp_cost, fn_cost, confidence
    )
    goal.check(weighted=sample_weight is not None)
    # A truth that holds the ignored value, which may be a null, cannot be read without it.
    shape = shape_of(read_target(y_true, "y_true")) if ignore is None else np.shape(y_true)
    multilabel = len(shape) == 2 and shape[1] > 1
    if multilabel or ignore is not None:
        counted = Scores(
            y_true,
            y_score,
            sample_weight=sample_weight,
            counts=counts,
            pos_label=None if multilabel else pos_label,
            ignore=ignore,
            multilabel=multilabel,
            max_bins=None,
            metrics=["roc_auc"],
        )
        return counted.best_threshold(**goal._asdict(), pos_label=pos_label)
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
