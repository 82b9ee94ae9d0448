"""The paired test of models that give each row a score.

Each of these metrics errs by a sum over the rows, so the variance needs no resamples.
"""

import numpy as np

from .._base.errors import UndefinedMetricError, shown
from .._base.types import Array
from .._counting.counts import ROW, Counts, Rows
from .._counting.groups import Units
from .._counting.labels.pairs import rows_of_class
from .._counting.scores.bins import Curves
from .._counting.table import GROUP
from .._formulas import binned
from .._formulas.inference import within_bounds
from .._formulas.ranked import squared_error, surprise
from .._inputs.containers import check_finite
from .._inputs.labels import NO_LABELS
from .._metrics.named import Named
from .intervals import Interval, Resampling, is_reliable
from .jackknife import FEWEST_GROUPS, Spread, spread_of_sums
from .paired import ModelResult, PairedTest
from .score_intervals import auc_ends

_LOSSES = {
    binned.log_loss: lambda positive, chances: surprise(abs(chances - ~positive)),
    binned.brier_score: squared_error,
}


def check_comparable(named: Named) -> None:
    plain = (named.average, named.label) == ("binary", None)
    if not plain or named.metric.formula not in (binned.roc_auc, *_LOSSES):
        raise ValueError(
            f"there is no sound paired test of {named.name} here, as its error is not a known sum "
            "over the rows; compare roc_auc, log_loss or brier_score, one class at a time"
        )


def widest_difference(named: Named) -> float:
    """That two models can have. A loss of one class is at most that of certainty in the other."""
    if loss := _LOSSES.get(named.metric.formula):
        return float(loss(np.ones(1, bool), np.zeros(1))[0])
    return named.metric.bounds[1] - named.metric.bounds[0]


def _auc(positive: Array, scores: Array, weights: Array) -> tuple[float, Array]:
    """DeLong's: also how far each row's placement lies from it."""
    distinct, places = np.unique(scores, return_inverse=True)
    amounts = (np.bincount(places, weights * (positive == side)) for side in (False, True))
    curves = Curves(np.array([0, distinct.size]), distinct, distinct, *amounts)
    value, (of_positives, of_negatives) = binned.roc_auc(curves)[0, 0], binned.placements(curves)
    return float(value), np.where(positive, of_positives[places], of_negatives[places]) - value


def _loss(
    name: str, chances: Array, rows: Rows, weights: Array, named: Named
) -> tuple[float, Array]:
    if chances.min() < 0 or chances.max() > 1:
        raise ValueError(
            f"{named.name} needs probabilities, but the scores of {shown(name)} run from "
            f"{chances.min():g} to {chances.max():g}; apply a sigmoid to logits"
        )
    # Log loss clips at the precision of its input, which must be the same for all models.
    shared = np.result_type(*(each[:0] + 0.0 for each in rows.answers))
    losses = _LOSSES[named.metric.formula](rows.truth, chances.astype(shared, copy=False))
    value = float(np.average(losses, weights=weights))
    return value, losses - value


def _fewest_groups(rows: Rows, weights: Array, strata: Array) -> int:
    own = (
        rows.keys[GROUP].values[(strata == each) & (weights > 0)]
        for each in range(strata.max() + 1)
    )
    return min(np.unique(groups).size for groups in own)


def _spread(rows: Rows, residuals: Array, weights: Array, strata: Array) -> Spread:
    """Each stratum has a mean of its own: for AUC, the positives and the negatives."""
    sizes = np.bincount(strata, weights)[strata]
    errors = residuals * weights / sizes
    if GROUP in rows.keys:
        units = Units.of(rows.keys[GROUP].values, weights / sizes)
        own = units.codes.searchsorted(rows.keys[GROUP].values[weights > 0])
        sums = np.bincount(own, errors[weights > 0])
        # Errors cancel within a stratum, so one that lies in a single group hides its variance.
        return spread_of_sums(
            units, sums * (1 if _fewest_groups(rows, weights, strata) > 1 else np.nan)
        )
    with np.errstate(divide="ignore", invalid="ignore"):  # a single row has no variance
        deviations = errors * np.sqrt(sizes / (sizes - 1) / weights)
    return Spread(Units(rows.keys[ROW].values, weights), deviations)


def paired_on_scores(counts: Counts, named: Named, resampling: Resampling) -> PairedTest:
    rows, scoring, confidence = (
        counts.answered().joint,
        counts.options.scoring,
        resampling.confidence,
    )
    assert scoring is not None
    if scoring.columns.size or scoring.logits:
        raise ValueError("models are compared on one score a row, without logits")
    if not rows.size:
        raise UndefinedMetricError("every row lacks a score, so there is nothing to measure")
    n_samples, results = rows.repeats, {}
    rows = rows._replace(truth=rows_of_class(rows.truth, scoring.positive))
    weights = (
        np.ones(n_samples.size) if rows.amounts.weights is None else rows.amounts.weights + 0.0
    )
    ranks = named.metric.formula is binned.roc_auc
    strata = (rows.truth & ranks).astype(np.intp)
    if not (sizes := np.bincount(strata, weights, 1 + ranks)).all():
        raise UndefinedMetricError(
            f"{named.name} is undefined, as there is no positive row or no negative one"
        )
    for name, scores in zip(counts.models, rows.answers, strict=True):
        check_finite(scores, f"the scores of {shown(name)}")
        value, residuals = (
            _auc(rows.truth, scores, weights)
            if ranks
            else _loss(name, scores, rows, weights, named)
        )
        spread = _spread(rows, residuals, weights, strata)
        if GROUP in rows.keys:
            seen = _fewest_groups(rows, weights, strata)
            low, high = spread.ends(value, named.metric.bounds, confidence)
            reliable = spread.reliable & (seen >= FEWEST_GROUPS)
        elif ranks:
            low, high, reliable = auc_ends(
                value, spread.variance, sizes.min(), sizes.sum(), confidence
            )
        else:
            low, high = within_bounds(
                value, spread.variance, sizes[0], named.metric.bounds, confidence
            )
            reliable = is_reliable(sizes[0], sizes[0])
        interval = Interval(value, float(low), float(high), confidence, bool(reliable))
        nothing, never = np.empty(0), np.zeros(n_samples.size, bool)
        seen_scores = scores if weights.all() else np.where(weights > 0, scores, 0)
        results[name] = ModelResult(
            seen_scores, never, nothing, 0, interval, nothing, False, spread
        )
    return PairedTest(
        named,
        confidence,
        NO_LABELS,
        np.empty(0, bool),
        n_samples,
        results,
        groups=rows.codes(GROUP),
    )
