"""Scorers for scikit-learn's model selection that predict once and count once."""

import functools
import importlib
import inspect
import sys
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np

from .._base.errors import listed, warn
from .._base.naming import public
from .._base.types import ArrayLike, Label, ZeroDivision
from .._counting.labels.batches import tally_batch
from .._counting.options import Options
from .._counting.ordered import OrderedCounts
from .._inputs.labels import position
from .._inputs.targets import is_matrix, read_target
from .._metrics.averaging import fill_value
from .._metrics.registry import Basis
from .._metrics.specs import MetricSpec, find_any_metric
from . import losses, ranking


@public
def scorer(*names: str, pos_label: Label = None, zero_division: ZeroDivision = "warn") -> "Scorer":
    """A `scoring` argument for `cross_validate`, `GridSearchCV` and the like.

    With one name it returns a float, and with several a dict. Higher is always better: a loss is
    negated, and may be named with scikit-learn's prefix `neg_`.
    """
    return Scorer(names, {"pos_label": pos_label, "zero_division": zero_division})


def _find(name: str) -> MetricSpec:
    negated = isinstance(name, str) and name.startswith("neg_")
    spec = find_any_metric(name[4:] if negated else name)
    if negated and spec.metric.higher_is_better:
        spec = find_any_metric(name)
    as_drop_in = spec.metric.drop_in and (spec.average, spec.label) == (
        spec.metric.average,
        None,
    )
    if spec.metric.basis is Basis.SCORES and not as_drop_in:
        raise ValueError(f"no function of scikit-learn's gives {name}; measure it with Scores")
    return spec


def _of_class(scores: Any, place: int) -> Any:
    """As the functions take them: of two classes, only the scores of the one at `place`."""
    if isinstance(scores, list):  # multilabel: two columns for each label
        return np.column_stack([each[:, -1] for each in scores])
    if scores.ndim == 1:
        return scores if place else -scores
    return scores if place < 0 else scores[:, place]


def _error_score(caller: FrameType) -> Any:
    """What the search that is calling wants for a metric that fails; "raise" for anyone else.

    scikit-learn does not pass this to a callable. If one raises, it puts a single number in the
    place of the whole dict, and then cannot gather the folds.
    """
    if caller.f_globals.get("__name__") != "sklearn.model_selection._validation":
        return "raise"
    return caller.f_locals.get("error_score", "raise")


class Scorer:
    def __init__(self, names: tuple[str, ...], options: dict[str, Any]) -> None:
        if not names:
            raise ValueError("name at least one metric, as in scorer('f1_macro')")
        fill_value(options["zero_division"])
        self._names, self._options = names, options
        self._wants_weights: bool | str | None = None
        self._metrics = {name: _find(name) for name in names}

    def __call__(
        self, estimator: Any, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None
    ) -> Any:
        error_score = _error_score(sys._getframe(1)) if self._names[1:] else "raise"
        measure = functools.cache(lambda: self._measure(estimator, X, y, sample_weight))
        scores: dict[str, Any] = {}
        for name, spec in self._metrics.items():
            try:
                scores[name] = measure()(spec) * (1 if spec.metric.higher_is_better else -1)
            except Exception:
                if error_score == "raise":
                    raise
                scores[name] = error_score
                warn(
                    f"Scoring failed for {name}, so this fold gets {error_score} for it.\n"
                    f"{traceback.format_exc()}"
                )
        return scores if self._names[1:] else scores[self._names[0]]

    def _measure(
        self, estimator: Any, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike
    ) -> Callable[[MetricSpec], float]:
        """Gives any metric of one fold, and asks the estimator for each response once."""
        multilabel = is_matrix(read_target(y, "y"))
        classes = None if multilabel else getattr(estimator, "classes_", None)
        pos_label = self._options["pos_label"]
        place = 1 if classes is not None and len(classes) == 2 else -1
        if place == 1 and pos_label is not None:
            assert classes is not None
            if (place := position(np.asarray(classes), pos_label)) < 0:
                raise ValueError(
                    f"pos_label={pos_label!r} is not one of the classes, {listed(classes)}"
                )

        @functools.cache
        def response(method: str) -> Any:
            if method != "predict":
                return getattr(estimator, method)(X)
            options = Options(multilabel=multilabel)
            return OrderedCounts(
                *tally_batch(y, estimator.predict(X), sample_weight, None, options)
            )

        def value(spec: MetricSpec) -> float:
            metric = spec.metric
            if metric.basis is not Basis.SCORES:
                return spec.score(response("predict"), **self._options)
            function = getattr(ranking, metric.drop_in, None) or getattr(losses, metric.drop_in)
            parameters, options = (
                inspect.signature(function).parameters,
                dict(metric.drop_in_options),
            )
            margins = not metric.needs_probabilities and hasattr(estimator, "decision_function")
            at = place
            own_positive = parameters["pos_label"].default if "pos_label" in parameters else None
            if own_positive is not None and pos_label is None and place == 1:
                at = int(position(np.asarray(classes), own_positive) != 0)
            scores = _of_class(response("decision_function" if margins else "predict_proba"), at)
            truth, labels = y, classes
            if place >= 0 and classes is not None:
                truth, labels = np.ravel(y) == classes[at], [False, True]
            if "labels" in parameters:  # so that a fold may lack a class
                options["labels"] = labels
            return function(truth, scores, sample_weight=sample_weight, **options)

        return value

    def set_score_request(self, *, sample_weight: bool | str | None = None) -> "Scorer":
        """Asks for the weights, or declines them, under scikit-learn's metadata routing."""
        self._wants_weights = sample_weight
        return self

    def get_metadata_routing(self) -> Any:
        routing = importlib.import_module("sklearn.utils.metadata_routing")
        request = routing.MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._wants_weights)
        return request

    def _accept_sample_weight(self) -> bool:
        """scikit-learn's searches ask this of each scorer in a dict."""
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        """By public names alone, so that a stored search opens in later versions."""
        state = {"_wants_weights": self._wants_weights}
        return functools.partial(scorer, **self._options), self._names, state

    def __repr__(self) -> str:
        return f"fastmetrics.scorer({', '.join(map(repr, self._names))})"
