"""The paired test of models that give each row a score.

Each of these metrics errs by a sum over the rows, so the variance needs no resamples.
"""

import numpy as np

from .._base.errors import UndefinedMetricError, shown
from .._counting.counts import Counts
from .._counting.table import GROUP
from .._formulas import binned
from .._formulas.ranked import squared_error, surprise
from .._inputs.containers import check_finite
from .._inputs.labels import NO_LABELS
from .._metrics.named import Named
from .estimate import estimate
from .intervals import Resampling
from .paired import ModelResult, PairedTest
from .score_rows import ScoredRows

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
    weights = (
        np.ones(n_samples.size) if rows.amounts.weights is None else rows.amounts.weights + 0.0
    )
    for at, (name, scores) in enumerate(zip(counts.models, rows.answers, strict=True)):
        check_finite(scores, f"the scores of {shown(name)}")
        if named.metric.needs_probabilities and (scores.min() < 0 or scores.max() > 1):
            raise ValueError(
                f"{named.name} needs probabilities, but the scores of {shown(name)} run from "
                f"{scores.min():g} to {scores.max():g}; apply a sigmoid to logits"
            )
        (found,) = estimate([named], ScoredRows(rows, counts.options, at), resampling=resampling)
        if found.undefined():
            raise UndefinedMetricError(
                f"{named.name} is undefined, as there is no positive row or no negative one"
            )
        interval, spread = found.interval(), found.spreads[0]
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
