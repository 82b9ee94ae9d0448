"""Estimates from one model's scores as rows, with a spread that pairs with other models'."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from .._counting.counts import ROW, Rows
from .._counting.options import Options
from .._counting.ordered import OrderedCounts
from .._counting.scores.areas import bins_of_rows
from .._counting.scores.batches import truth_marks
from .._counting.scores.bins import Curves
from .._counting.scores.softmax import check_logits, probabilities_of
from .._counting.scores.tables import count_scores, sum_slack
from .._counting.table import GROUP, Table
from .._counting.tallies import Tally
from .._inputs.column import Column
from .._inputs.containers import check_finite
from .._inputs.targets import LabelSets
from .._inputs.unknown import UNKNOWN, PartlyKnown
from .._metrics.on_scores import column_of, scoring_of, why_unsuited
from .._metrics.registry import Method
from .._metrics.specs import MetricSpec
from .bundled import bundles_of_groups, dealt, jackknifed
from .influence import Contributions, Result, Sample, of_curves, of_means
from .intervals import Estimate


class ScoredRows(NamedTuple):
    """One model's part in some `Rows`, none of them blank or ignored.

    The units of its spread are the codes of the GROUP key. Without one they are the rows, and if
    those are one slice of more, a ROW key has their numbers among all. Weighted rows are each a
    group.
    """

    rows: Rows
    options: Options
    model: int = 0

    @property
    def scores(self) -> Array:
        """Log loss clips at the precision of its input, which must be the same for all models."""
        shared = np.result_type(*(each[:0] + 0.0 for each in self.rows.answers))
        return self.rows.answers[self.model].astype(shared, copy=False)

    @property
    def truth(self) -> Array:
        """Marks the positive scores, or has each row's true column."""
        truth, scoring = self.rows.truth, self.options.scoring
        assert scoring is not None
        if isinstance(truth, LabelSets):
            marks = np.zeros((self.rows.size, truth.width), bool)
            owners = np.arange(self.rows.size).repeat(np.diff(truth.starts))
            marks[owners, truth.members.values[truth.starts[0] : truth.starts[-1]]] = True
            return marks
        return truth_marks(truth, scoring)


def estimate_on_rows(spec: MetricSpec, scored: ScoredRows, confidence: float) -> Estimate:
    if reason := spec.why_no_interval():
        raise ValueError(reason)
    rows, truth, scores = scored.rows, scored.truth, scored.scores
    # Counts of no rows, which say what the columns are for.
    layout = OrderedCounts(Tally(), scored.options._replace(multilabel=truth.ndim == 2))
    logits, exclusive = scoring_of(layout).logits, truth.ndim < scores.ndim
    if logits:
        check_logits(scores, exclusive=exclusive)
    else:
        check_finite(scores, "y_score")
    improper = spec.metric.needs_probabilities and not (logits or _are_proper(scores, exclusive))
    if reason := why_unsuited(spec, layout, improper=improper):
        raise ValueError(reason)
    weights: Array = (
        np.ones(rows.size) if rows.amounts.weights is None else rows.amounts.weights + 0.0
    )
    count = rows.amounts.rows(rows.size)  # with those of no weight, as counts have it
    total = None
    if isinstance(rows.truth, PartlyKnown):
        total, known = float(weights.sum()), rows.truth.known
        if spec.metric.terms:  # a mean over cells
            weights = weights * known.sum(axis=1)
        elif (column := column_of(spec, layout)) is not None:
            weights = weights * known[:, column]
    if not weights.all():
        kept = np.flatnonzero(weights)
        rows, truth, scores, weights = (
            _numbered(rows).only(kept),
            truth[kept],
            scores[kept],
            weights[kept],
        )
    if not rows.size:
        return Estimate(spec, *np.full((3, 1), np.nan))
    sample, units = _sample(rows, weights, count)
    sample = sample._replace(weight=total)
    if spec.metric.interval is Method.LEAVE_OUT:
        result = _jackknifed(spec, rows, truth, scores, layout, confidence)
    elif spec.metric.terms:
        means = spec.metric.terms(truth, scores, logits=logits)
        if units is not None:
            totals, weights = np.bincount(units, means * weights), np.bincount(units, weights)
            means = totals / weights
        result = of_means(spec.metric, means, weights, sample, layout, confidence)
    else:
        exact = rows.answers[scored.model]  # large integers would tie as floats
        curves = _curves(spec, truth, scores if logits else exact, weights, units, layout)
        result = of_curves(spec, curves, sample, layout, confidence)
    found = Estimate(spec, *np.full((3, 1), result.value))
    found.confidence = confidence
    found.set_interval(0, *result.ends, result.spread)
    return found


def _are_proper(scores: Array, exclusive: bool) -> bool:
    if exclusive and (abs(scores.sum(axis=1, dtype=float) - 1) > sum_slack(scores.shape[1])).any():
        return False
    return bool(scores.min(initial=0) >= 0 and scores.max(initial=0) <= 1)


def _numbered(rows: Rows) -> Rows:
    return rows if ROW in rows.keys else rows.with_axis(ROW, np.arange(rows.size))


def _sample(rows: Rows, weights: Array, count: int) -> tuple[Sample, Array | None]:
    """The units, and the place of each row among them unless they are the rows."""
    if (groups := rows.codes(GROUP)) is not None:
        codes, units = np.unique(groups, return_inverse=True)
        return Sample(codes, None, count), units
    repeats = weights if rows.amounts.kind == "none" else None
    return Sample(_numbered(rows).keys[ROW].values, repeats, count), None


def _curves(
    spec: MetricSpec,
    truth: Array,
    scores: Array,
    weights: Array,
    units: Array | None,
    layout: OrderedCounts,
) -> Iterator[tuple[Curves, Contributions]]:
    """Those that the metric is computed from, with a bin for each distinct score."""
    scoring, column = scoring_of(layout), column_of(spec, layout)
    if scores.ndim == 1:
        yield _curve(truth, scores, weights, units)
        return
    columns = np.arange(scores.shape[1])
    if truth.ndim == 1:
        truth = truth[:, None] == columns
        scores = probabilities_of(scores, exclusive=True) if scoring.logits else scores
    ignored = layout.options.index_of_ignored(scoring.columns)
    columns = columns[columns != ignored if column is None else columns == column]
    if spec.average == "micro":
        units = np.arange(weights.size) if units is None else units
        marks, values = truth[:, columns].ravel(), scores[:, columns].ravel()
        yield _curve(marks, values, weights.repeat(columns.size), units.repeat(columns.size))
        return
    for at in columns:
        if (truth[:, at] != UNKNOWN).any():
            yield _curve(truth[:, at], scores[:, at], weights, units)


def _curve(
    positive: Array, scores: Array, weights: Array, units: Array | None
) -> tuple[Curves, Contributions]:
    if positive.dtype != bool:
        known = np.flatnonzero(positive != UNKNOWN)
        units = known if units is None else units[known]
        positive, scores, weights = positive[known] == 1, scores[known], weights[known]
    distinct, bins = bins_of_rows(positive, scores, weights)
    curve = Curves(np.array([0, len(distinct)]), *distinct.T)
    return curve, Contributions(units, bins, positive, weights)


def _jackknifed(
    spec: MetricSpec,
    rows: Rows,
    truth: Array,
    scores: Array,
    layout: OrderedCounts,
    confidence: float,
) -> Result:
    weights = rows.amounts.weights
    if (groups := rows.codes(GROUP)) is not None:
        bundles = bundles_of_groups(groups)
    else:
        hands, bundles, sizes = dealt(rows.repeats)
        truth, scores = truth[hands], scores[hands]
        weights = None if weights is None else sizes * (weights / rows.repeats)[hands]
    keys = {GROUP: Column("groups", bundles)}
    scoring = scoring_of(layout)._replace(max_bins=None)
    bins, sums = count_scores(truth, scores, weights, scoring, keys)
    assert bins is not None
    bins, sums = (t.with_axis(GROUP, t.values_on(GROUP)[t[GROUP]]) for t in (bins, sums))
    tally = Tally(rows=Table.of_rows({GROUP: bundles}, weights), bins=bins, sums=sums)
    return jackknifed(spec, tally, layout.options, confidence)
