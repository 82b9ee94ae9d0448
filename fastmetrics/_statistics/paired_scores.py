"""The paired test of models that give scores. Each model's spread is over the same units, so
that of a difference follows."""

from dataclasses import replace

import numpy as np

from .._base.errors import UndefinedMetricError, shown
from .._base.types import Array
from .._counting.counts import Counts, Rows
from .._counting.options import Options
from .._counting.ordered import OrderedCounts
from .._counting.table import GROUP
from .._counting.tallies import Tally
from .._counting.tasks import MARKS
from .._inputs.labels import NO_LABELS
from .._metrics.on_scores import column_of
from .._metrics.registry import Method
from .._metrics.specs import MetricSpec, find_metric
from .changes import of_groups, score_signatures
from .estimate import estimate
from .intervals import Resampling
from .paired import ModelResult, PairedTest
from .paired_labels import paired_on_labels
from .sample_sizes import is_one_curve
from .score_rows import ScoredRows

_NOTHING = np.empty(0)
_CERTAIN = 1e300  # as a logit


def paired_on_scores(counts: Counts, spec: MetricSpec, resampling: Resampling) -> PairedTest:
    rows = counts.answered().joint
    if not rows.size:
        raise UndefinedMetricError("every row lacks a score, so there is nothing to measure")
    results = {
        name: _result(name, ScoredRows(rows, counts.options, at), spec, resampling)
        for at, name in enumerate(counts.models)
    }
    groups = rows.codes(GROUP)
    if spec.metric.interval is Method.SHARE_OF_ROWS and groups is None:
        # Each row is right or wrong, so this is the exact test of marks.
        marks = Rows.of_marks([each.right for each in results.values()])
        counts = counts.with_rows(marks._replace(amounts=rows.amounts))
        counts = counts._replace(options=Options(marks=True))
        test = paired_on_labels(counts, find_metric(MARKS.main_metric), resampling)
        return replace(test, spec=spec)
    no_classes = np.empty(0, bool)
    return PairedTest(
        spec, resampling.confidence, NO_LABELS, no_classes, rows.repeats, results, groups=groups
    )


def _result(name: str, scored: ScoredRows, spec: MetricSpec, resampling: Resampling) -> ModelResult:
    try:
        (found,) = estimate([spec], scored, resampling=resampling)
    except ValueError as error:
        error.args = (f"for the model {shown(name)}, {error}",)
        raise
    if reason := found.undefined():
        raise UndefinedMetricError(reason)
    if np.isinf(found.value[0]):
        raise UndefinedMetricError(
            f"{spec.name} is infinite for {shown(name)}, which rules out a true class, so its "
            "differences cannot be tested; leave out that model or those rows"
        )
    rows, seen = scored.rows, _seen(scored, spec)
    weights, groups, right = rows.amounts.weights, rows.codes(GROUP), np.zeros(rows.size, bool)
    if spec.metric.interval is Method.SHARE_OF_ROWS:
        right = seen > 0
        seen = seen if groups is None else of_groups(seen, weights, groups, groups)
    elif weights is not None:
        seen = np.where(weights > 0, seen, 0)
    return ModelResult(
        seen, right, _NOTHING, 0, found.interval(), _NOTHING, False, found.spreads[0]
    )


def _seen(scored: ScoredRows, spec: MetricSpec) -> Array:
    """A number for each row, which differs between models where the metric can tell them apart."""
    scores, options = scored.rows.answers[scored.model], scored.options
    assert options.scoring is not None
    if scores.ndim == 1:
        return scores
    if spec.metric.terms:
        return spec.metric.terms(scored.truth, scored.scores, logits=options.scoring.logits)
    column = column_of(spec, OrderedCounts(Tally(), options))
    through_softmax = options.scoring.logits and not options.multilabel
    return score_signatures(scores) if column is None or through_softmax else scores[:, column]


def rows_behind_scores(alone: Counts, spec: MetricSpec) -> float:
    """That the one model's value rests on: for one curve, those of the rarer class."""
    rows, layout = alone.joint, OrderedCounts(Tally(), alone.options)
    if not rows.size or not is_one_curve(spec, layout):
        return float(rows.repeats.sum())
    truth, column = ScoredRows(rows, alone.options).truth, column_of(spec, layout)
    if rows.answers[0].ndim == 2:
        truth = truth[:, column] if truth.ndim == 2 else truth == column
    return float(min(rows.repeats[truth == side].sum() for side in (0, 1)))


def widest_difference(counts: Counts, spec: MetricSpec) -> float:
    """That two models can have. A mean loss is at most that of certainty in a wrong class."""
    least, most = spec.metric.bounds
    if spec.metric.interval is not Method.MEAN_OF_ROWS:
        return most - least
    assert counts.options.scoring is not None
    columns, logits = counts.options.scoring.columns, counts.options.scoring.logits
    if columns.size and not counts.options.multilabel:
        truth, wrong = np.array([0]), np.eye(1, columns.size, 1)
    else:
        truth, wrong = np.array([[True]]), np.zeros((1, 1))
    scores = (wrong - 0.5) * _CERTAIN if logits else wrong
    return float(spec.metric.terms(truth, scores, logits=logits)[0])
