"""Metrics of binned scores, for many curves at once. Each is NaN where it is undefined.

A ranking metric gives three rows: its value, and the least and most that the exact value can be.
"""

from typing import NamedTuple

import numpy as np

from .._base.types import Array
from .._counting.scores.bins import Block, Curves
from .._counting.scores.tables import SUM, ScoreSums
from .._counting.table import SLICE
from .ratios import divide, total

_ROUNDING = 1e-13  # bounds allow for that of these sums, and of the exact value's


def _bounded(value: Array, less: Array, more: Array) -> Array:
    slack = _ROUNDING * (less + more > 0)
    return np.clip([value, value - less - slack, value + more + slack], 0, 1)


def roc_auc(curves: Curves) -> Array:
    """Only the pairs within a bin of several scores are in doubt."""
    # Each class is scaled by a power of two to a sum near 1, so that products stay in range.
    (p, n), exponents = np.frexp([curves.sums(curves.positives), curves.sums(curves.negatives)])
    scales = np.ldexp(1.0, -exponents)

    def terms(block: Block) -> list[Array]:
        bins, (of_positives, of_negatives) = block.pieces, map(block.spread, scales)
        positives = bins.positives * of_positives
        ties = positives * (bins.negatives * of_negatives) / 2
        return [positives * (block.negatives_below() * of_negatives) + ties, ties * bins.in_doubt]

    value, doubt = divide(curves.sum_terms(terms), p * n)
    return _bounded(value, doubt, doubt)


def average_precision(curves: Curves) -> Array:
    """At best a bin's positives tie above its negatives. At worst they come last, one by one."""
    exact = not curves.in_doubt.any()  # then the bins may be as many as the rows

    def terms(block: Block) -> list[Array]:
        p, n, in_doubt = block.pieces.positives, block.pieces.negatives, block.pieces.in_doubt
        tp, fp = block.positives_above(), block.negatives_above()
        tied = p * divide(tp + p, tp + p + fp + n, 0.0)
        if exact:
            return [tied]
        best = p * divide(tp + p, tp + p + fp, 0.0)
        worst = p - (fp + n) * np.log1p(divide(p, tp + fp + n, 0.0))  # their precision's integral
        return [tied, (tied - worst) * in_doubt, (best - tied) * in_doubt]

    value, *doubts = divide(curves.sum_terms(terms), curves.sums(curves.positives))
    if exact:
        return np.tile(value.clip(0, 1), (3, 1))
    return _bounded(value, np.maximum(doubts[0], 0), doubts[1])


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
