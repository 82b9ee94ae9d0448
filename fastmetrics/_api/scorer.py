"""Scorers for scikit-learn's model selection that predict once and count once."""

import functools
import importlib
from typing import Any

from .._base.naming import public
from .._base.types import ArrayLike, Label
from .._inputs.targets import is_matrix, read_target
from .averaging import fill_value
from .confusion import Confusion
from .metrics import Metric, find_metric


@public
def scorer(*names: str, pos_label: Label = None, zero_division: str | float = "warn") -> "Scorer":
    """A `scoring` argument for `cross_validate`, `GridSearchCV` and the like.

    With one name it returns a float, and with several a dict. Higher is always better: a loss is
    negated, and may be named with scikit-learn's prefix `neg_`.
    """
    return Scorer(names, {"pos_label": pos_label, "zero_division": zero_division})


def _find(name: str) -> Metric:
    if isinstance(name, str) and name.startswith("neg_"):
        metric = find_metric(name.removeprefix("neg_"))
        if not metric.higher_is_better:
            return metric
    return find_metric(name)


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
        multilabel = is_matrix(read_target(y, "y"))
        counts = Confusion(
            y, estimator.predict(X), sample_weight=sample_weight, multilabel=multilabel
        )
        scores = {
            name: counts.score(metric.name, **self._options)
            * (1 if metric.higher_is_better else -1)
            for name, metric in self._metrics.items()
        }
        return scores if len(self._names) > 1 else scores[self._names[0]]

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
