"""What each row adds to a metric that is a mean over rows of scores.

`truth` marks the positive scores or, where classes exclude each other, has each row's true column.
A multilabel row's term is the mean over its known cells.
"""

import numpy as np

from .._base.types import Array
from .._counting.scores.ranking import ranks_of_truth
from .._counting.scores.softmax import probabilities_of
from .._inputs.unknown import UNKNOWN
from .ranked import log_loss_terms, squared_error


def _by_row(terms: Array, truth: Array) -> Array:
    if terms.ndim == 1:
        return terms
    return terms.mean(axis=1) if truth.dtype == bool else terms.mean(axis=1, where=truth != UNKNOWN)


def log_loss(truth: Array, scores: Array, *, logits: bool) -> Array:
    if truth.ndim < scores.ndim:
        own = scores[np.arange(len(scores)), truth]
        if not logits:
            return log_loss_terms(own)
        with np.errstate(over="ignore"):
            return np.logaddexp.reduce(scores, axis=1, dtype=np.float64) - own
    if logits:
        losses = np.logaddexp(0, np.where(truth, -scores, scores), dtype=np.float64)
    else:
        losses = log_loss_terms(abs(scores - (truth == 0)))
    return _by_row(losses, truth)


def brier_score(truth: Array, scores: Array, *, logits: bool) -> Array:
    exclusive = truth.ndim < scores.ndim
    probabilities = probabilities_of(scores, exclusive=exclusive) if logits else scores
    if not exclusive:
        return _by_row(squared_error(truth != 0, probabilities), truth)
    width = scores.shape[1]
    errors = squared_error(truth[:, None] == np.arange(width), probabilities).sum(axis=1)
    return errors / 2 if width == 2 else errors


def top_k_accuracy(truth: Array, scores: Array, *, logits: bool, k: int) -> Array:
    """A softmax keeps the order within a row, but a masked logit has to be made finite."""
    ordered = np.nan_to_num(scores) if logits else scores
    return (ranks_of_truth(truth, ordered, first_wins=True) < k).astype(np.float64)
