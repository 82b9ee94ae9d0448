"""Metrics of a curve, and losses of probabilities."""

import numpy as np

from .._base.types import Array
from .._counting.scores.ranking import Curve


def area(x: Array, y: Array) -> float:
    return float((np.diff(x) * (y[1:] + y[:-1])).sum() / 2)


def partial_auc(curve: Curve, max_fpr: float) -> float:
    """The ROC area up to `max_fpr`, rescaled so that chance is 0.5 and perfection 1."""
    if not curve.fp[-1] or not curve.tp[-1]:
        return np.nan
    start = curve.only(slice(int(curve.fp.searchsorted(max_fpr * curve.fp[-1], "right")) + 1))
    _, fp, tp = start.from_nothing()
    fpr, tpr = fp / curve.fp[-1], tp / curve.tp[-1]
    tpr[-1], fpr[-1] = np.interp(max_fpr, fpr[-2:], tpr[-2:]), max_fpr
    chance = max_fpr**2 / 2
    return (1 + (area(fpr, tpr) - chance) / (max_fpr - chance)) / 2


def log_loss_terms(probabilities: Array) -> Array:
    """Minus the logarithm, with certainty moved in by the precision of the chances' own type."""
    least = np.finfo(probabilities.dtype).eps
    return -np.log(np.clip(probabilities, least, 1 - least), dtype=np.float64)


def squared_error(outcomes: Array, probabilities: Array) -> Array:
    errors = probabilities.astype(np.float64)
    errors -= outcomes
    return np.square(errors, out=errors)
