"""Metrics of binned scores, for many curves at once. Each is NaN where it is undefined.

A ranking metric gives three rows: its value, and the least and most that the exact value can be.
"""

from typing import NamedTuple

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
    positives, p = _shares(curves, curves.positives)
    negatives, n = _shares(curves, curves.negatives)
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


class Influence(NamedTuple):
    """By bin, how fast a metric moves with the weight of a negative or of a positive there."""

    of_negatives: Array
    of_positives: Array
    bias: Array  # by curve, if each row weighs 1

    def at(self, bins: Array, positive: Array) -> Array:
        return np.where(positive, self.of_positives[bins], self.of_negatives[bins])


def roc_auc_influence(curves: Curves) -> Influence:
    """A row's placement is the share of the other class that it is ranked rightly against, and
    the AUC is the mean placement of either class."""
    p, n = curves.positives, curves.negatives
    positives, negatives = curves.spread(curves.sums(p)), curves.spread(curves.sums(n))
    of_positives = divide(curves.below(n) + n / 2, negatives)
    of_negatives = divide(curves.above(p) + p / 2, positives)
    auc = curves.sums(divide(p, positives) * of_positives)
    return Influence(
        divide(of_negatives - curves.spread(auc), negatives),
        divide(of_positives - curves.spread(auc), positives),
        np.zeros(auc.size),
    )


def average_precision_influence(curves: Curves) -> Influence:
    """A row moves the precision of every positive at or below it, and a positive adds its own.
    That precision counts the positive itself, which is the bias."""
    p, n = curves.positives, curves.negatives
    tp, fp = curves.above(p) + p, curves.above(n) + n
    positives, precision = curves.spread(curves.sums(p)), divide(tp, tp + fp, 0.0)
    value = curves.spread(curves.sums(divide(p, positives) * precision))
    step = divide(p, tp + fp, 0.0)
    gain, loss = step * (1 - precision), step * precision
    return Influence(
        divide(-curves.below(loss) - loss, positives),
        divide(precision - value + curves.below(gain) + gain, positives),
        divide(curves.sums(gain), curves.sums(p)),
    )


def log_loss(sums: ScoreSums) -> Array:
    return divide(sums.log_loss_terms, sums.judged)


def brier_score(sums: ScoreSums) -> Array:
    return divide(sums.squared_error, sums.judged)


def calibration_error(sums: ScoreSums) -> Array:
    return divide(total(abs(sums.probabilities - sums.positives)), sums.judged)


def top_k_accuracy(sums: ScoreSums, k: int) -> Array:
    hits = sums.ranks.where(sums.ranks[SUM] < k).sums((SLICE, sums.weight.size))
    return np.minimum(divide(hits, sums.weight), 1.0)
