"""scikit-learn's `metric_at_thresholds`."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.errors import InvalidParameterError, shown
from .._base.naming import public
from .._base.types import Array, ArrayLike
from .._counting.scores.ranking import Curve, curve_of
from .._formulas import tablewide
from .._formulas.ratios import Ratio, averaged
from .._inputs.containers import read_label_list
from .._inputs.labels import position, positions
from .._metrics.averaging import EVERY_CLASS, fill_value, select
from .._metrics.registry import METRICS, Basis, f_score_metric
from . import classification as ours
from .score_arguments import ScoreArguments

_BY_DROP_IN = {each.drop_in: each for each in METRICS.values() if each.basis is not Basis.SCORES}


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
    scored = ScoreArguments(y_true, y_score, sample_weight)
    scored.check_binary()
    truth, scores, options = scored.truth.decoded(), scored.scores, dict(metric_params or {})
    curve = curve_of(scored.is_class(scored.classes.size - 1), scores, scored.weights)
    if (weights := scored.weights) is not None:
        truth, scores, options["sample_weight"] = (
            each[weights != 0] for each in (truth, scores, weights)
        )

    def at(threshold: Any) -> Any:
        return metric_func(truth, (scores >= threshold).astype(np.int32), **options)

    name = getattr(metric_func, "__name__", "")
    is_ours = getattr(ours, name, None) is metric_func
    unaligned = weights is None and "sample_weight" in options
    both_occur = scored.classes.tolist() == [0, 1] and curve.tp[-1] > 0 < curve.fp[-1]
    if is_ours and both_occur and not unaligned:
        last = np.asarray(at(curve.thresholds[-1]))  # checks the options, and gives the warnings
        bound = inspect.signature(metric_func).bind(None, None, **options)
        bound.apply_defaults()
        if (values := _all_at_once(curve, metric_func, bound.arguments)) is not None:
            return values.astype(last.dtype, copy=False), curve.thresholds
    return np.asarray([at(threshold) for threshold in curve.thresholds]), curve.thresholds


def _all_at_once(curve: Curve, function: Any, options: dict[str, Any]) -> Array | None:
    """None if the function is no formula on the curve's counts."""
    metric = _BY_DROP_IN.get(function.__name__)
    if function is ours.fbeta_score:
        metric = f_score_metric(float(options["beta"]))
    if metric is not None and metric.basis is Basis.RATIO:
        return _ratio(curve, metric.formula, options)
    if options.get("labels") is not None:
        return None
    if function is ours.confusion_matrix:
        return tablewide.normalised(tablewide.two_by_two(curve), options["normalize"])
    if metric is None:
        return None
    taken = inspect.signature(metric.formula).parameters.keys() & options
    return metric.formula(curve.by_class(), **{name: options[name] for name in taken})


def _ratio(curve: Curve, ratio: Ratio, options: dict[str, Any]) -> Array:
    fill = fill_value(options["zero_division"])
    average, labels = options["average"], options["labels"]
    indices: Array | slice = EVERY_CLASS
    if average == "binary":
        if position(np.arange(2), options["pos_label"]) == 1:  # the curve's own counts serve
            return averaged(*ratio.parts(curve), None, None, fill)
        indices = slice(1)
    elif labels is not None:
        indices = positions(np.arange(2), read_label_list(labels))
    outcomes, average, weights = select(curve.by_class(), indices, average)
    return averaged(*ratio.parts(outcomes), average, weights, fill)
