"""The spread of a metric on scores whose error is a sum over the rows, and its interval.

A row's influence is what it adds to that error. Counts and kept rows both come here, so they give
one model the same interval. docs/statistics.md explains the methods.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from .._counting.distinct import count_codes
from .._counting.groups import Units
from .._counting.ordered import OrderedCounts
from .._counting.scores.bins import Curves
from .._formulas import inference
from .._formulas.binned import Influence
from .._formulas.ratios import divide
from .._metrics import on_scores
from .._metrics.registry import Method, Metric
from .._metrics.specs import MetricSpec
from .intervals import is_reliable
from .jackknife import FEWEST_GROUPS, Spread, spread_of_sums

Ends = tuple[Array, Array, Array]  # low, high, and whether they are reliable

_FEWEST_A_CLASS = 20
_FEWEST_MISRANKED = 3  # rows' worth, in the rarer class; with fewer the variance is mostly noise
# In standard errors. One curve is skewed the way that it is biased, and so can bear more.
_MOST_BIAS, MOST_BIAS_OF_A_MEAN = 0.5, 1 / 3
# A loss comes mostly from the few bad mistakes, and a small sample too often has none.
_FEWEST_MISTAKES, _BAD_MISTAKE = 10, 0.05  # the probability that one gives the truth
_MOST_SKEW = 0.5  # of the mean


class Sample(NamedTuple):
    """Independent units, by their codes. `repeats` has the rows that each stands for, or is None
    if the units are groups. If some cells may be unknown, `weight` is that of all the rows."""

    codes: Array
    repeats: Array | None
    rows: int
    weight: float | None = None


class Contributions(NamedTuple):
    """What the units put into one curve. Each has a unit, a bin, a class and a weight."""

    units: Array | None  # None if there is one for each unit, in their order
    bins: Array
    positive: Array
    weights: Array


class Result(NamedTuple):
    value: float
    ends: Ends
    spread: Spread


def row_deviations(curves: Curves, influence: Influence, least: int = 0) -> Influence:
    """Scaled so that their squares sum to the variance over independent rows. For ROC AUC that is
    DeLong's. A class of one row has no variance, unless `least` is its degrees of freedom."""

    def scale(amounts: Array) -> Array:
        rows = curves.sums(amounts)
        return curves.spread(np.sqrt(divide(rows, np.maximum(rows - 1, least))))

    return influence._replace(
        of_negatives=influence.of_negatives * scale(curves.negatives),
        of_positives=influence.of_positives * scale(curves.positives),
    )


def ranking_ends(
    value: Any, variance: Any, bias: Any, rarer: Any, rows: Any, confidence: float
) -> Ends:
    """Over independent rows. `rarer` is the number of them in the rarer class."""
    low, high = inference.on_logit_scale(value, variance, np.maximum(rows - 2, 1), confidence)
    # A perfect ranking has no variance, so the ends also allow for rows that have not shown up.
    unseen = inference.unseen_share(rarer, confidence)
    low = np.minimum(low, value * (1 - unseen))
    high = np.maximum(high, value + (1 - value) * unseen)
    reliable = _ranks_enough(value, variance, bias, rarer)
    return np.fmax(low, 0), np.fmin(high, 1), reliable


def _ranks_enough(value: Any, variance: Any, bias: Any, rarer: Any) -> Array:
    misranked = np.minimum(value, 1 - value) * rarer
    unbiased = bias <= _MOST_BIAS * np.sqrt(variance)
    return (rarer >= _FEWEST_A_CLASS) & (misranked >= _FEWEST_MISRANKED) & unbiased


def of_curves(
    spec: MetricSpec,
    parts: Iterable[tuple[Curves, Contributions]],
    sample: Sample,
    ordered: OrderedCounts,
    confidence: float,
) -> Result:
    """Of one curve, or of the mean of several. They come one at a time, to keep memory low."""
    count, grouped = sample.codes.size, sample.repeats is None
    errors, sizes, positives = np.zeros((3, count))
    figures, is_mean = [], on_scores.is_mean(spec, ordered)
    scores: float = sample.rows  # in each curve
    if spec.average == "micro":
        scores *= on_scores.scoring_of(ordered).columns.size or 1

    def by_unit(contributed: Contributions, values: Array) -> Array:
        return (
            values if contributed.units is None else np.bincount(contributed.units, values, count)
        )

    for curve, contributed in parts:
        ((value,), _, _), (weight,), (undefined,) = on_scores.curve_figures(
            spec, curve, is_mean=is_mean
        )
        totals = np.array([curve.negatives.sum(), curve.positives.sum()])
        if sample.weight:
            scores = sample.rows * totals.sum() / sample.weight
        bias, rarer = 0.0, min(divide(totals.min() * scores, totals.sum(), 0.0), sample.rows)
        if weight and not undefined:
            influence = spec.metric.influence(curve)
            if not grouped:
                influence = row_deviations(curve, influence, least=int(is_mean))
            errors += weight * by_unit(
                contributed,
                influence.at(contributed.bins, contributed.positive) * contributed.weights,
            )
            bias = influence.bias[0] * totals.sum() / scores
        if grouped:
            shares = divide(1.0, totals, 0.0).take(contributed.positive) * contributed.weights
            sizes += weight * by_unit(contributed, shares)
        if weight and is_mean and spec.average == "weighted":  # a positive adds weight too
            own = by_unit(contributed, contributed.weights * contributed.positive)
            errors += value * own
            positives += own
        if weight:
            seen = _groups_of_rarer(contributed) if grouped else totals.min()
            figures.append((weight, value, bias, rarer, seen))
    if not figures:
        return _unknown(spec.metric, np.nan, sample)
    weights, values, biases, rarers, seens = np.array(figures, float).T
    shares = weights / weights.sum()
    value, bias = float(shares @ values), float(shares @ biases)
    if np.isnan(value):
        return _unknown(spec.metric, value, sample)
    errors = (errors - value * positives) / weights.sum()
    # As many rows of one class would say as much as the rarer classes of all the curves do.
    rarer = 1 / np.sum(shares**2 / np.maximum(rarers, 1)) if is_mean else rarers[0]
    sound = shares[seens < (FEWEST_GROUPS if seens.size <= 10 else 5)].sum() < 0.1 - 1e-9
    if is_mean:  # the classes' errors partly cancel, but their biases do not
        sound &= bias <= MOST_BIAS_OF_A_MEAN * np.sqrt(
            np.sum(errors**2 / (1 if grouped else sample.repeats))
        )
    if sample.repeats is not None:
        spread = Spread(Units(sample.codes, sample.repeats), errors / np.sqrt(sample.repeats), bias)
        low, high, reliable = ranking_ends(
            value, spread.variance, bias, rarer, sample.rows, confidence
        )
        return Result(value, (low, high, reliable & sound), spread)
    if not is_mean and seens[0] < 2:  # errors cancel within a class, which one group then hides
        errors *= np.nan
    spread = spread_of_sums(Units(sample.codes, sizes), errors)._replace(bias=bias)
    reliable = spread.reliable & sound & _ranks_enough(value, spread.variance, bias, rarer)
    return Result(value, (*spread.ends(value, spec.metric.bounds, confidence), reliable), spread)


def _groups_of_rarer(contributed: Contributions) -> int:
    """In how many groups the class occurs that fewer of them have."""
    units = np.arange(contributed.bins.size) if contributed.units is None else contributed.units
    return min(count_codes(units[contributed.positive == side]) for side in (False, True))


def _unknown(metric: Metric, value: float, sample: Sample) -> Result:
    """Of a value that is undefined or infinite."""
    count = sample.codes.size
    spread = Spread(Units(sample.codes, np.ones(count)), np.full(count, np.nan))
    low, high = np.array(metric.bounds, float)
    return Result(value, (low, high, np.array(False)), spread)


def mean_ends(
    metric: Metric,
    value: Any,
    variance: Any,
    skew: Any,
    rows: Any,
    confidence: float,
    labels: int = 1,
) -> Ends:
    """Of a mean over independent rows. `skew` is the sum of their cubed deviations, and
    `labels` the number that each row has a term for."""
    if metric.interval is Method.SHARE_OF_ROWS:
        low, high = inference.wilson(np.rint(np.nan_to_num(value) * rows), rows, confidence)
        return low, high, is_reliable(rows, rows)
    low, high = inference.within_bounds(value, variance, rows, metric.bounds, confidence)
    reliable = is_reliable(rows, rows) & _loses_enough(metric, value, variance, skew, rows * labels)
    return np.fmin(low, value), np.fmax(high, value), reliable


def _loses_enough(metric: Metric, value: Any, variance: Any, skew: Any, terms: Any) -> Array:
    """Whether a mean of so many terms has seen enough of their long tail."""
    if metric.interval is Method.SHARE_OF_ROWS:
        return np.array(True)
    (mistake,) = metric.terms(np.array([True]), np.array([_BAD_MISTAKE]), logits=False)
    even = np.isfinite(skew) & (np.abs(skew) <= _MOST_SKEW * variance**1.5)
    return (value * terms >= _FEWEST_MISTAKES * mistake) & even


def of_means(
    metric: Metric,
    means: Array,
    weights: Array,
    sample: Sample,
    ordered: OrderedCounts,
    confidence: float,
) -> Result:
    """Of a mean over rows, from each unit's own mean and weight."""
    labels = on_scores.scoring_of(ordered).columns.size if ordered.multilabel else 1
    if sample.weight:  # the units are then weighed by their known cells
        labels = weights.sum() / sample.weight
    with np.errstate(over="ignore", invalid="ignore"):  # a logit can be of any size
        shares = weights / weights.sum()
        value = float(np.sum(means * shares))
        if not np.isfinite(value):
            return _unknown(metric, value, sample)
        errors, rows = (means - value) * shares, sample.rows
        if sample.repeats is None:
            spread = spread_of_sums(Units(sample.codes, shares), errors)
            skew = np.sum(spread.deviations**2 * spread.deviations)
            reliable = spread.reliable & _loses_enough(
                metric, value, spread.variance, skew, rows * labels
            )
            return Result(value, (*spread.ends(value, metric.bounds, confidence), reliable), spread)
        scale = np.sqrt(divide(rows, rows - 1) / weights)
        spread = Spread(Units(sample.codes, weights), errors * scale)
        skew = np.sum(spread.deviations**2 * errors / weights)
        ends = mean_ends(metric, value, spread.variance, skew, rows, confidence, labels)
    return Result(value, ends, spread)
