"""Metrics of one class against the rest, and their averages.

Each is a ratio of sums of counts, so the micro average is the ratio of its parts' totals.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._base.types import Array

_SCALARS = (int, float)
_ZERO = np.float64(0)


class Outcomes(Protocol):
    @property
    def tp(self) -> Array: ...
    @property
    def fp(self) -> Array: ...
    @property
    def fn(self) -> Array: ...
    @property
    def tn(self) -> Array: ...


class OutcomeArrays(NamedTuple):
    tp: Array
    fp: Array
    fn: Array
    tn: Array


class Ratio(NamedTuple):
    name: str
    parts: Callable[[Outcomes], tuple[Array, Array]]
    undefined_when: str


PRECISION = Ratio("precision", lambda c: (c.tp, c.tp + c.fp), "nothing was predicted positive")
RECALL = Ratio("recall", lambda c: (c.tp, c.tp + c.fn), "nothing is truly positive")
SPECIFICITY = Ratio("specificity", lambda c: (tn := c.tn, tn + c.fp), "nothing is truly negative")
FALSE_POSITIVE_RATE = Ratio(
    "false_positive_rate", lambda c: (c.fp, c.tn + c.fp), SPECIFICITY.undefined_when
)
FALSE_NEGATIVE_RATE = Ratio(
    "false_negative_rate", lambda c: (c.fn, c.tp + c.fn), RECALL.undefined_when
)
NEGATIVE_PREDICTIVE_VALUE = Ratio(
    "negative_predictive_value", lambda c: (tn := c.tn, tn + c.fn), "nothing was predicted negative"
)
SELECTION_RATE = Ratio(
    "selection_rate", lambda c: (c.tp + c.fp, c.tp + c.fp + c.fn + c.tn), "the rows have no weight"
)
_NO_POSITIVES = "nothing is positive in the truth or the predictions"
JACCARD = Ratio("jaccard", lambda c: (c.tp, c.tp + c.fp + c.fn), _NO_POSITIVES)


def f_score(beta: float) -> Ratio:
    """From counts rather than from precision and recall, so it is defined when either is."""
    if beta == 0:
        return PRECISION
    if beta > 1e150:  # its square would overflow
        return RECALL
    # Dividing through by the larger weight keeps the products in range.
    on_recall, on_precision = (1.0, beta**-2) if beta > 1 else (beta**2, 1.0)

    def parts(c: Outcomes) -> tuple[Array, Array]:
        if beta == 1:  # nothing to scale, which small calls notice
            return (hits := c.tp + c.tp), hits + c.fn + c.fp
        hits = (on_recall + on_precision) * c.tp
        return hits, hits + on_recall * c.fn + on_precision * c.fp

    return Ratio(f"f{beta:g}", parts, _NO_POSITIVES)


F1 = f_score(1.0)


def has_zero(values: Array) -> bool:
    if values.ndim == 1 and values.size <= 16:  # a call into NumPy costs more than so short a list
        return 0.0 in values.tolist()
    return int(np.count_nonzero(values)) < values.size  # far less overhead than `all`


def divide(top: Any, bottom: Any, fill: float = np.nan) -> Array:
    """`top / bottom`, and `fill` where the bottom is zero."""
    if bottom if isinstance(bottom, _SCALARS) else not has_zero(np.asarray(bottom)):
        return top / bottom
    out = np.full(np.broadcast(top, bottom).shape, fill)
    return np.divide(top, bottom, out=out, where=bottom != 0)


def total(values: Array) -> Array:
    """Over the classes, as floats: the columns of a multilabel table can sum past int64."""
    if values.ndim == 1 and values.size < 8:  # NumPy adds so few in this order too, only slower
        result: Any = 0.0
        for value in values.tolist():
            result += value
        return _ZERO + result
    return np.add.reduce(values, -1, np.float64)


def mean(values: Array, weights: Array | None = None) -> Array:
    """Over the classes that have a value. If those have no weight, they count equally."""
    known = ~np.isnan(values)
    values = np.where(known, values, 0.0)
    plain = divide(total(values), total(known))
    if weights is None:
        return plain
    weight = total(weights * known)
    return np.where(weight != 0, divide(total(values * weights), weight), plain)


def averaged(
    top: Array,
    bottom: Array,
    how: str | None,
    weights: Array | None,
    fill: float,
    among: Array | None = None,
) -> Array:
    """`fill` stands in for an undefined class. `weights` serve "weighted" and "samples".

    `among` marks the classes of each table, where tables that differ in that share one array.
    """
    if how in ("micro", "binary"):
        if among is not None and how == "micro":
            top, bottom = top * among, bottom * among
        return divide(total(top), total(bottom), fill)
    values = divide(top, bottom, fill)
    if how is None:
        return values
    if among is not None:
        return mean(np.where(among, values, np.nan), weights)
    if weights is None and fill == fill and values.size:  # every class has a value
        return total(values) / values.shape[-1]
    return mean(values, weights)
