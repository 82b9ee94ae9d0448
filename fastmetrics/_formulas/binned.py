"""Metrics of binned scores, for many curves at once. Each is NaN where it is undefined.

A ranking metric gives three rows: its value, and the least and most that the exact value can be.
"""

import numpy as np

from .._base.types import Array
from .._counting.scores.bins import Curves
from .._counting.scores.tables import SUM, ScoreSums
from .._counting.table import SLICE
from .ratios import divide, total

_ROUNDING = 1e-13  # bounds allow for that of these sums, and of the exact value's


def _bounded(value: Array, less: Array, more: Array) -> Array:
    slack = _ROUNDING * (less + more > 0)
    return np.clip([value, value - less - slack, value + more + slack], 0, 1)


def _shares(curves: Curves, amounts: Array) -> tuple[Array, Array]:
    """Scaled by a power of two to a sum near 1, so that products stay in range. Also the sums."""
    sums, exponents = np.frexp(curves.sums(amounts))
    return amounts * curves.spread(np.ldexp(1.0, -exponents)), sums


def roc_auc(curves: Curves) -> Array:
    """Only the pairs within a bin of several scores are in doubt."""
    (positives, p), (negatives, n) = (_shares(curves, each) for each in curves[:2:-1])
    ties = positives * negatives / 2
    value = divide(curves.sums(positives * curves.below(negatives) + ties), p * n)
    doubt = divide(curves.sums(ties * curves.in_doubt), p * n)
    return _bounded(value, doubt, doubt)


def average_precision(curves: Curves) -> Array:
    """At best a bin's positives tie above its negatives. At worst they come last, one by one."""
    p, n = curves.positives, curves.negatives
    tp, fp = curves.above(p), curves.above(n)
    tied = p * divide(tp + p, tp + p + fp + n, 0.0)
    if not curves.in_doubt.any():  # then the bins may be as many as the rows
        return np.tile(divide(curves.sums(tied), curves.sums(p)).clip(0, 1), (3, 1))
    best = p * divide(tp + p, tp + p + fp, 0.0)
    worst = p - (fp + n) * np.log1p(divide(p, tp + fp + n, 0.0))  # the integral of their precision
    sums = (
        curves.sums(each)
        for each in (tied, (tied - worst) * curves.in_doubt, (best - tied) * curves.in_doubt)
    )
    value, less, more = (divide(each, curves.sums(p)) for each in sums)
    return _bounded(value, np.maximum(less, 0), more)


def placements(curves: Curves) -> tuple[Array, Array]:
    """By bin: the share of negatives that a positive there beats, and of positives that beat a
    negative there."""
    p, n = curves.positives, curves.negatives
    beaten = divide(curves.below(n) + n / 2, curves.spread(curves.sums(n)))
    return beaten, divide(curves.above(p) + p / 2, curves.spread(curves.sums(p)))


def delong_variance(curves: Curves) -> Array:
    """Of ROC AUC, for rows that have no weights."""
    auc, variance = curves.spread(roc_auc(curves)[0]), np.zeros(curves.starts.size - 1)
    for placed, rows in zip(placements(curves), curves[:2:-1], strict=True):
        count = curves.sums(rows)
        variance += divide(curves.sums(rows * (placed - auc) ** 2), count * (count - 1))
    return variance


def log_loss(sums: ScoreSums) -> Array:
    return divide(sums.surprise, sums.judged)


def brier_score(sums: ScoreSums) -> Array:
    return divide(sums.squared_error, sums.judged)


def calibration_error(sums: ScoreSums) -> Array:
    return divide(total(abs(sums.chances - sums.positives)), sums.judged)


def top_k_accuracy(sums: ScoreSums, k: int) -> Array:
    hits = sums.ranks.where(sums.ranks[SUM] < k).sums((SLICE, sums.weight.size))
    return np.minimum(divide(hits, sums.weight), 1.0)
