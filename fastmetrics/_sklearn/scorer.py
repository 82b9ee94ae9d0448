"""Scorers for scikit-learn's model selection that predict once and count once."""

import copy
import functools
import importlib
import inspect
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from types import FrameType
from typing import Any

import numpy as np

from .._base.errors import InvalidParameterError, listed, shown, warn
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

Names = str | Sequence[str] | Mapping[str, str]


@public
def scorer(
    *names: Names, pos_label: Label = None, zero_division: ZeroDivision = "warn"
) -> "Scorer":
    """A `scoring` argument for `cross_validate`, `GridSearchCV` and the like.

    With one name it returns a float. With several, a list of them, or a dict that gives each a key
    of your own, it returns a dict. Higher is always better: a loss is negated, and may be named
    with scikit-learn's prefix `neg_`.
    """
    return Scorer(names, {"pos_label": pos_label, "zero_division": zero_division})


def _by_key(names: tuple[Any, ...]) -> dict[str, MetricSpec]:
    given = names[0] if len(names) == 1 else names
    if isinstance(given, Mapping):
        if strays := [key for key in given if not isinstance(key, str)]:
            raise InvalidParameterError(
                f"the keys name results, so {shown(strays[0])} must be text"
            )
        return {key: _find(name) for key, name in given.items()}
    listing = given if isinstance(given, list | tuple) else [given]
    return dict(zip(listing, [_find(name) for name in listing], strict=True))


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


def _counted(y: ArrayLike, pred: ArrayLike, weights: ArrayLike, multilabel: bool) -> OrderedCounts:
    return OrderedCounts(*tally_batch(y, pred, weights, None, Options(multilabel=multilabel)))


def _signed(spec: MetricSpec, value: float) -> float:
    return value if spec.metric.higher_is_better else -value


def _error_score(caller: FrameType) -> Any:
    """What the search that is calling wants for a metric that fails; "raise" for anyone else.

    scikit-learn does not pass this to a callable. If one raises, it puts a single number in the
    place of the whole dict, and then cannot gather the folds.
    """
    if caller.f_globals.get("__name__") != "sklearn.model_selection._validation":
        return "raise"
    return caller.f_locals.get("error_score", "raise")


class Scorer:
    def __init__(self, names: tuple[Names, ...], options: dict[str, Any]) -> None:
        self._metrics = _by_key(names)
        if not self._metrics:
            raise ValueError("name at least one metric, as in scorer('f1_macro')")
        fill_value(options["zero_division"])
        self._names, self._options = tuple(map(copy.copy, names)), options
        self._gives_dict = len(names) > 1 or not isinstance(names[0], str)
        self._wants_weights: bool | str | None = None

    def __call__(
        self, estimator: Any, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None
    ) -> Any:
        error_score = _error_score(sys._getframe(1)) if self._gives_dict else "raise"
        measure = functools.cache(lambda: self._measure(estimator, X, y, sample_weight))
        scores: dict[str, Any] = {}
        for name, spec in self._metrics.items():
            try:
                scores[name] = _signed(spec, measure()(spec))
            except Exception:
                if error_score == "raise":
                    raise
                scores[name] = error_score
                warn(
                    f"Scoring failed for {name}, so this fold gets {error_score} for it.\n"
                    f"{traceback.format_exc()}"
                )
        return scores if self._gives_dict else next(iter(scores.values()))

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
            return _counted(y, estimator.predict(X), sample_weight, multilabel)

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

    # TunedThresholdClassifierCV takes a scorer apart by these three names. At each threshold it
    # calls `_sign * _score_func(y, labels, **_kwargs)`, having cut the scores of `pos_label`.
    _sign = 1

    @property
    def _kwargs(self) -> dict[str, Any]:
        spec, pos_label = next(iter(self._metrics.values())), self._options["pos_label"]
        is_of_1 = (
            spec.of_one_class and spec.label is None and spec.metric.basis is not Basis.POSITIVE
        )
        return {"pos_label": 1 if pos_label is None and is_of_1 else pos_label}

    def _score_func(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        pos_label: Label,
        sample_weight: ArrayLike = None,
    ) -> float:
        if self._gives_dict:
            raise ValueError(
                f"a threshold is tuned for one metric, but {self!r} gives a dict; pass one name, "
                "as in scorer('f1')"
            )
        (spec,) = self._metrics.values()
        if spec.on_scores:
            raise ValueError(
                f"{spec.name} is computed from scores, so no threshold changes it; tune for a "
                "metric on labels, such as f1 or balanced_accuracy"
            )
        spec.check_judges()
        counts = _counted(y_true, y_pred, sample_weight, multilabel=False)
        value = _signed(spec, spec.score(counts, pos_label, self._options["zero_division"]))
        return -np.inf if np.isnan(value) else value  # the tuner's argmax would choose a NaN

    def __reduce__(self) -> tuple[Any, ...]:
        """By public names alone, so that a stored search opens in later versions."""
        state = {"_wants_weights": self._wants_weights}
        return functools.partial(scorer, **self._options), self._names, state

    def __repr__(self) -> str:
        return f"fastmetrics.scorer({', '.join(map(repr, self._names))})"
