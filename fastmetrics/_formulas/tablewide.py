"""Metrics of a whole table. Each is NaN where it is undefined, unless it says otherwise."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.types import Array
from .._counting.labels.outcomes import (
    ClassCounts,
    MultilabelCounts,
    difference,
    of_two_classes,
    others,
    outcomes_of,
)
from .._counting.table import PRED, TRUTH, Table
from .ratios import (
    FALSE_NEGATIVE_RATE,
    FALSE_POSITIVE_RATE,
    RECALL,
    SPECIFICITY,
    Outcomes,
    Ratio,
    divide,
    mean,
    total,
)

NORMALISATIONS = ("true", "pred", "all", None)


def right_and_wrong(counts: ClassCounts) -> tuple[Array, Array]:
    """The weight of the rows that are wholly right, and of the others."""
    if not isinstance(counts, MultilabelCounts):
        return total(counts.tp), total(counts.fn)
    assert counts.rows is not None
    exact, amounts = counts.rows.exact, counts.rows.amounts
    return total(amounts * exact), total(amounts * (1 - exact))


def share(part: Any, rest: Any, normalize: bool = True) -> Array:
    return divide(part, part + rest) if normalize else part


def accuracy(counts: ClassCounts, *, normalize: bool = True) -> Array:
    right, wrong = right_and_wrong(counts)
    return share(right, wrong, normalize)


def zero_one_loss(counts: ClassCounts, *, normalize: bool = True) -> Array:
    right, wrong = right_and_wrong(counts)
    return share(wrong, right, normalize)


def hamming_loss(counts: ClassCounts) -> Array:
    if not isinstance(counts, MultilabelCounts):
        return zero_one_loss(counts)
    labels_judged = np.multiply(counts.total, counts.width(slice(None)), dtype=np.float64)
    if counts.unknown is not None:
        labels_judged = total(counts.known)
    return divide(total(counts.fp + counts.fn), labels_judged)


def majority_accuracy(counts: ClassCounts) -> Array:
    """The accuracy of always guessing the largest class."""
    return divide(counts.support.max(axis=-1), counts.total)


def balanced_accuracy(classes: Outcomes, *, adjusted: bool = False) -> Array:
    """The mean recall of the classes that occur in the truth. `adjusted` moves chance to 0."""
    recalls = divide(*RECALL.parts(classes))
    if not adjusted:
        return mean(recalls)
    true_classes = total(~np.isnan(recalls))
    return divide(mean(recalls) * true_classes - 1, true_classes - 1)


def _scaled(counts: ClassCounts) -> ClassCounts:
    """As floats near 1, so that products stay in range. A power of two loses nothing."""
    largest = np.maximum(abs(counts.tp), abs(counts.fn)).max(axis=-1, keepdims=True)
    shift = -np.frexp(largest.astype(np.float64))[1]
    tp, fp, fn = (
        np.ldexp(part.astype(np.float64), shift) for part in (counts.tp, counts.fp, counts.fn)
    )
    return ClassCounts(counts.labels, tp, fp, fn)


def matthews_corrcoef(counts: ClassCounts) -> Array:
    """Zero if either side has one class only."""
    c = _scaled(counts)
    # The textbook form subtracts two numbers near total**2, which lopsided counts cannot bear.
    covariance = total(c.tp * c.tn - c.fp * c.fn)
    true_spread = total(c.support * others(c.support))
    pred_spread = total(c.predicted * others(c.predicted))
    with np.errstate(invalid="ignore"):  # negative weights can make a spread negative
        spread = abs(true_spread) * np.sqrt(divide(pred_spread, true_spread, 0.0))
    value = divide(covariance, spread, 0.0)
    signed = (c.tp < 0).any() or (c.fn < 0).any() or (c.fp < 0).any()
    return value if signed else np.clip(value, -1.0, 1.0)


def cohen_kappa(counts: ClassCounts) -> Array:
    c = _scaled(counts)
    return 1 - divide(total(c.fn) * c.total, total(c.support * others(c.predicted)))


def quadratic_kappa(counts: ClassCounts) -> Array:
    """From sums that add over rows, so that it runs over slices and resamples at once."""
    weight, *sums = np.moveaxis(counts.moments, -1, 0)
    true_mean, pred_mean, squares, observed = (divide(each, weight) for each in sums)
    return 1 - divide(observed, difference(squares, 2 * true_mean * pred_mean))


def weighted_kappa(cells: Table, power: int) -> Array:
    """A miss costs the distance between the two classes' positions, to the power 1 or 2."""
    counts = outcomes_of(cells)
    if not counts.total:
        return np.array(np.nan)
    true, pred = counts.support / counts.total, counts.predicted / counts.total
    distances = abs(cells[TRUTH] - cells[PRED]).astype(np.float64)
    observed = total(cells.amounts / counts.total * distances**power)
    # Both forms of the cost expected by chance avoid a table of classes squared.
    if power == 1:
        true_above, pred_above = (np.cumsum(side[:0:-1])[::-1] for side in (true, pred))
        expected = total(np.cumsum(true[:-1]) * pred_above + np.cumsum(pred[:-1]) * true_above)
    else:
        place = np.arange(true.size) - np.argmax(abs(true))
        true_mean, pred_mean = total(true * place), total(pred * place)
        spread = total(true * (place - true_mean) ** 2 + pred * (place - pred_mean) ** 2)
        expected = spread + (true_mean - pred_mean) ** 2
    return 1 - divide(observed, expected)


def against_the_rest(formula: Callable[[ClassCounts], Array], one: Outcomes) -> Array:
    """A formula of whole tables, on that of one class and all the others together."""
    table = of_two_classes(*map(total, (one.tp, one.fp, one.fn, one.tn)))
    return np.where(table.total != 0, formula(table), np.nan)  # a label may have no known cell


def _odds_factor(positive: Outcomes, of_positives: Ratio, of_negatives: Ratio) -> Array:
    (a, m), (b, n) = (map(total, rate.parts(positive)) for rate in (of_positives, of_negatives))
    return divide(divide(a, m), divide(b, n))


def positive_likelihood_ratio(positive: Outcomes) -> Array:
    """How much a positive prediction multiplies the odds of the one class."""
    return _odds_factor(positive, RECALL, FALSE_POSITIVE_RATE)


def negative_likelihood_ratio(positive: Outcomes) -> Array:
    return _odds_factor(positive, FALSE_NEGATIVE_RATE, SPECIFICITY)


def two_by_two(c: Outcomes) -> Array:
    """`[[tn, fp], [fn, tp]]` for each class."""
    return np.stack([c.tn, c.fp, c.fn, c.tp], axis=-1).reshape(-1, 2, 2)


def normalised(matrix: Array, over: str | None) -> Array:
    """Shares of each row ("true"), column ("pred") or the whole ("all"). Empty ones are zero."""
    if over is None:
        return matrix
    axis: Any = {"true": -1, "pred": -2, "all": (-2, -1)}[over]
    return divide(matrix, matrix.sum(axis=axis, keepdims=True), 0.0)
