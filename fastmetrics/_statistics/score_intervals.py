"""Confidence intervals of metrics on scores. docs/statistics.md explains the methods."""

from typing import Any

import numpy as np

from .._base.types import Array
from .._counting.arranged import Arranged
from .._counting.scores.bins import Curves
from .._counting.table import SLICE
from .._formulas import binned, inference
from .._metrics.named import Named
from .._metrics.on_scores import bins_of, column_of, score_figures
from .._metrics.registry import Method
from .intervals import Estimate, is_reliable

_FEWEST_A_CLASS = 20
_FEWEST_MISRANKED = 3  # rows' worth, in the rarer class; with fewer the variance is mostly noise


def why_no_interval(named: Named, arranged: Arranged) -> str | None:
    if arranged.grouped:
        return f"{named.name} has no interval over groups"
    method = named.metric.interval
    if method is Method.SHARE_OF_ROWS:
        return None
    if (
        method is Method.DELONG
        and named.average != "micro"
        and column_of(named, arranged) is not None
    ):
        return None
    return (
        f"{named.name} has no interval, as the counts do not keep what its variance needs; those "
        "that have one are the roc_auc of one class, as in roc_auc[label], and top-k accuracy"
    )


def add_score_intervals(
    found: Estimate, arranged: Arranged, slices: int | None, only: Array | None
) -> None:
    found.no_interval = why_no_interval(found.named, arranged)
    if not found.no_interval:
        _, low, high, reliable = score_intervals(found.named, arranged, found.confidence, slices)
        found.set_interval(slice(None), low, high, reliable > 0)


def score_intervals(
    named: Named, arranged: Arranged, confidence: float, slices: int | None = None
) -> Array:
    """Four rows: the value, the ends, and whether they are reliable."""
    value, least, most = score_figures(named, arranged, slices)
    if reason := why_no_interval(named, arranged):
        raise ValueError(reason)
    rows = np.atleast_1d(arranged.tally.row_numbers(slices).n_samples)
    if named.metric.interval is Method.SHARE_OF_ROWS:
        ends = inference.wilson(np.rint(np.nan_to_num(value) * rows), rows, confidence)
        return np.array([value, *ends, is_reliable(rows, rows)])
    bins = bins_of(named, arranged, slices)
    curves, (variance, rarer) = Curves.of(bins), np.zeros((2, rows.size))
    owners = bins[SLICE][curves.starts[:-1]]
    variance[owners] = binned.delong_variance(curves)
    rarer[owners] = np.minimum(curves.sums(curves.positives), curves.sums(curves.negatives))
    low, high, reliable = auc_ends(value, variance, rarer, rows, confidence)
    low, high = low - (value - least), high + (most - value)
    sharp = (most - least) < (high - low) / 20
    return np.array([value, np.fmax(low, 0), np.fmin(high, 1), reliable & sharp])


def auc_ends(
    value: Any, variance: Any, rarer: Any, rows: Any, confidence: float
) -> tuple[Array, Array, Array]:
    """Also whether they are reliable. `rarer` is the number of rows in the rarer class."""
    low, high = inference.on_logit_scale(value, variance, np.maximum(rows - 2, 1), confidence)
    # A perfect ranking has no variance, so the ends also allow for rows that have not shown up.
    unseen = inference.wilson(0 * rarer, rarer, confidence)[1]
    low, high = (
        np.minimum(low, value * (1 - unseen)),
        np.maximum(high, value + (1 - value) * unseen),
    )
    misranked = np.minimum(value, 1 - value) * rarer
    reliable = (rarer >= _FEWEST_A_CLASS) & (misranked >= _FEWEST_MISRANKED)
    return np.fmax(low, 0), np.fmin(high, 1), reliable
