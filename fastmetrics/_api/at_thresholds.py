"""scikit-learn's `metric_at_thresholds`."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.errors import InvalidParameterError, shown
from .._base.naming import public
from .._base.types import Array, ArrayLike
from .._counting.ranking import Curve, Ranking
from .._formulas import overall
from .._formulas.ratios import F1, JACCARD, PRECISION, RECALL, Ratio, averaged, f_score
from .._inputs.containers import read_label_list
from .._inputs.labels import position, positions
from . import classification as ours
from .averaging import EVERY_CLASS, fill_value, select
from .scored import Scored

_RATIOS: dict[Any, Any] = {
    ours.precision_score: PRECISION,
    ours.recall_score: RECALL,
    ours.f1_score: F1,
    ours.jaccard_score: JACCARD,
    ours.fbeta_score: None,
}
# Each takes a table for every threshold, and the function's options.
_OVERALL: dict[Any, Callable[..., Array]] = {
    ours.accuracy_score: lambda c, normalize, **_: (
        overall.accuracy(c) if normalize else overall.right_and_wrong(c)[0]
    ),
    ours.zero_one_loss: lambda c, normalize, **_: (
        overall.zero_one_loss(c) if normalize else overall.right_and_wrong(c)[1]
    ),
    ours.hamming_loss: lambda c, **_: overall.hamming_loss(c),
    ours.balanced_accuracy_score: lambda c, adjusted, **_: overall.balanced_accuracy(
        c, adjusted=adjusted
    ),
    ours.matthews_corrcoef: lambda c, **_: overall.matthews_corrcoef(c),
    ours.cohen_kappa_score: lambda c, **_: overall.cohen_kappa(c),
    ours.confusion_matrix: lambda c, normalize, **_: overall.normalised(
        overall.two_by_two(c.at(slice(1, 2))), normalize
    ),
}


@public
def metric_at_thresholds(
    y_true: ArrayLike,
    y_score: ArrayLike,
    metric_func: Callable[..., Any],
    *,
    sample_weight: ArrayLike = None,
    metric_params: dict[str, Any] | None = None,
) -> tuple[Array, Array]:
    """`metric_func(y_true, y_score >= threshold)` at each distinct score, and those, falling.

    This package's metrics, on classes 0 and 1, take one step for all thresholds. Any other
    function is called once for each.
    """
    if not callable(metric_func):
        raise InvalidParameterError(f"metric_func must be a function, not {shown(metric_func)}")
    scored = Scored(y_true, y_score, sample_weight)
    scored.check_binary()
    truth, scores, options = scored.truth.decoded(), scored.scores, dict(metric_params or {})
    curve = Ranking(scored.is_class(scored.classes.size - 1), scores, scored.weights).curve()
    if (weights := scored.weights) is not None:
        truth, scores, options["sample_weight"] = (
            each[weights != 0] for each in (truth, scores, weights)
        )

    def at(threshold: Any) -> Any:
        return metric_func(truth, (scores >= threshold).astype(np.int32), **options)

    known = any(metric_func is each for each in (*_RATIOS, *_OVERALL))
    unaligned = weights is None and "sample_weight" in options
    if (
        known
        and not unaligned
        and scored.classes.tolist() == [0, 1]
        and curve.tp[-1] > 0 < curve.fp[-1]
    ):
        last = np.asarray(at(curve.thresholds[-1]))  # checks the options, and gives the warnings
        bound = inspect.signature(metric_func).bind(None, None, **options)
        bound.apply_defaults()
        if metric_func in _RATIOS:
            return _ratio(curve, _RATIOS[metric_func], bound.arguments), curve.thresholds
        if bound.arguments.get("labels") is None:
            values = _OVERALL[metric_func](curve.by_class(), **bound.arguments)
            return values.astype(last.dtype, copy=False), curve.thresholds
    return np.asarray([at(threshold) for threshold in curve.thresholds]), curve.thresholds


def _ratio(curve: Curve, known: Ratio | None, options: dict[str, Any]) -> Array:
    ratio, fill = known or f_score(float(options["beta"])), fill_value(options["zero_division"])
    average, labels = options["average"], options["labels"]
    places: Array | slice = EVERY_CLASS
    if average == "binary":
        if position(np.arange(2), options["pos_label"]) == 1:  # the curve's own counts serve
            return averaged(*ratio.parts(curve), None, None, fill)
        places = slice(1)
    elif labels is not None:
        places = positions(np.arange(2), read_label_list(labels))
    outcomes, average, weights = select(curve.by_class(), places, average)
    return averaged(*ratio.parts(outcomes), average, weights, fill)
