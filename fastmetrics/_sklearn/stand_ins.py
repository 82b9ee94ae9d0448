"""What a patched function of scikit-learn's does with a call: take it, or hand it back."""

import contextvars
import functools
import inspect
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .._base.errors import warnings_raise
from . import at_thresholds, classification, classification_report, curves, losses, ranking

BODY_KEYWORD = "_fastmetrics"
Calls = defaultdict[tuple[str, bool], int]

_OURS = {
    name: function
    for module in (at_thresholds, classification, classification_report, curves, losses, ranking)
    for name, function in vars(module).items()
    if inspect.isfunction(function) and function.__module__ == "fastmetrics"
}
# In earlier versions of scikit-learn a function means something else, and is left alone.
_OLDEST = (1, 5)
_SAME_SINCE = {"det_curve": (1, 7), "top_k_accuracy_score": (1, 7)}
# Programs call methods such as `round` on the results that scikit-learn gives as NumPy's floats.
# fmt: off
_NUMPY_FLOATS_BEFORE = {
    **dict.fromkeys(["f1_score", "fbeta_score", "precision_recall_fscore_support",
                     "precision_score", "recall_score"], (1, 6)),
    **dict.fromkeys(["auc", "average_precision_score", "balanced_accuracy_score",
                     "brier_score_loss", "class_likelihood_ratios", "cohen_kappa_score",
                     "jaccard_score", "matthews_corrcoef", "roc_auc_score"], (1, 7)),
}
# fmt: on
_NUMPY_FLOATS_WITH: dict[str, Callable[..., bool]] = {
    "hamming_loss": lambda y_true, y_pred, sample_weight=None: (
        sample_weight is not None and np.ndim(y_true) == 2
    ),
    "zero_one_loss": lambda y_true, y_pred, normalize=True, sample_weight=None: (
        not normalize and getattr(sample_weight, "dtype", None) == np.float32
    ),
    "roc_auc_score": lambda y_true, y_score, multi_class="raise", average="macro", **_: (
        (multi_class, average) == ("ovo", "macro") and np.ndim(y_true) < np.ndim(y_score)
    ),
}
# scikit-learn's metrics call each other. Within a call that was handed back, all are its own.
_handed_back = contextvars.ContextVar("handed_back", default=False)


def stand_ins(metrics: ModuleType, calls: Calls) -> Iterator[tuple[FunctionType, "StandIn"]]:
    """The functions of `sklearn.metrics` that we have too, each with what it is to run."""
    version = tuple(map(int, re.findall(r"\d+", sys.modules["sklearn"].__version__)[:2]))
    for name in _OURS:
        if version < _SAME_SINCE.get(name, _OLDEST):
            continue
        # Another library may have wrapped it, or put a function of its own there.
        function = inspect.unwrap(getattr(metrics, name, len), stop=_is_sklearns)
        if _is_sklearns(function) and BODY_KEYWORD not in (function.__kwdefaults__ or ()):
            kind = _AtThresholds if _OURS[name] is at_thresholds.metric_at_thresholds else StandIn
            yield function, kind(name, function, version, calls)


def _is_sklearns(function: Any) -> bool:
    return inspect.isfunction(function) and function.__globals__["__name__"].startswith("sklearn.")


def body_for(function: FunctionType) -> CodeType:
    """Code that passes a call to the default of BODY_KEYWORD."""
    return _body(function.__name__, function.__code__.co_freevars)


@functools.cache
def _body(name: str, cells: tuple[str, ...]) -> CodeType:
    # Python accepts new code for a function only if it has as many free variables as the old.
    source = (
        f"def enclosing({', '.join(cells)}):\n"
        f"    def {name}(*args, {BODY_KEYWORD}, **kwargs):\n"
        f"        {'nonlocal' if cells else 'pass'} {', '.join(cells)}\n"
        f"        return {BODY_KEYWORD}(args, kwargs)\n"
        f"    return {name}\n"
    )
    namespace: dict[str, Any] = {}
    exec(compile(source, "<fastmetrics patch>", "exec"), namespace)
    return namespace["enclosing"](*cells).__code__


class StandIn:
    def __init__(
        self, name: str, function: FunctionType, version: tuple[int, ...], calls: Calls
    ) -> None:
        self._name, self._function, self._calls = name, function, calls
        self._numpy_floats = version < _NUMPY_FLOATS_BEFORE.get(name, _OLDEST)
        self._get_config = sys.modules["sklearn"].get_config
        self._original = FunctionType(
            function.__code__,
            function.__globals__,
            name,
            function.__defaults__,
            function.__closure__,
        )
        self._original.__kwdefaults__ = function.__kwdefaults__

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if _handed_back.get():
            return self._original(*args, **kwargs)
        if not self._get_config()["array_api_dispatch"]:
            # A warning hands the call back too. The program then gets it once, in the words and
            # from the place that its filters know.
            token = warnings_raise.set(True)
            try:
                result = self._ours(args, kwargs)
            except Exception:
                pass
            else:
                self._calls[self._name, True] += 1
                return result
            finally:
                warnings_raise.reset(token)
        self._calls[self._name, False] += 1
        token = _handed_back.set(True)
        try:
            return self._original(*args, **kwargs)
        finally:
            _handed_back.reset(token)

    def _ours(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        positions, keywords = _shared_parameters(self._name, self._function)
        if len(args) > positions or not keywords.issuperset(kwargs):
            raise TypeError("only one of the two functions takes these arguments")
        result, with_these = _OURS[self._name](*args, **kwargs), _NUMPY_FLOATS_WITH.get(self._name)
        if self._numpy_floats or (with_these and kwargs and with_these(*args, **kwargs)):
            return _with_numpy_floats(result)
        return result


def _with_numpy_floats(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_with_numpy_floats, result))
    return np.float64(result) if isinstance(result, float) else result


class _AtThresholds(StandIn):
    """`metric_at_thresholds` calls a function, which must not run twice if it is the user's."""

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if _our_version(args[2] if len(args) > 2 else kwargs.get("metric_func")):
            return super().__call__(args, kwargs)
        self._calls[self._name, False] += 1
        return self._original(*args, **kwargs)  # the metrics that it calls are still patched

    def _ours(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        bound = inspect.signature(self._function).bind(*args, **kwargs)
        bound.arguments["metric_func"] = _our_version(bound.arguments["metric_func"])
        return super()._ours(bound.args, bound.kwargs)


def _our_version(function: Any) -> Callable[..., Any] | None:
    return _OURS.get(function.__name__) if _is_sklearns(function) else None


@functools.cache
def _shared_parameters(name: str, theirs: FunctionType) -> tuple[int, frozenset[str]]:
    """How many positions, and which keywords, both we and the installed version take."""
    ours, installed = (inspect.signature(each).parameters for each in (_OURS[name], theirs))
    positions = sum(each.kind is each.POSITIONAL_OR_KEYWORD for each in installed.values())
    return positions, frozenset(ours.keys() & installed.keys())
