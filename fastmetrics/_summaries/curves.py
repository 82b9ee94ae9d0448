"""What reports and plots say about counted scores."""

from collections.abc import Sequence

import numpy as np

from .._base.types import Array
from .._counting.ordered import OrderedCounts
from .._counting.scores.bins import COLUMN, Curves
from .._counting.scores.ranking import Curve
from .._counting.table import SLICE
from .._formulas import binned
from .._formulas.ratios import FALSE_POSITIVE_RATE, PRECISION, RECALL, Ratio, divide
from .._metrics.on_scores import (
    absent_classes_note,
    column_of,
    named_metrics,
    other_scored_class,
    score_figures,
    score_sums,
    scoring_of,
    why_unsuited,
)
from .._metrics.registry import Summary
from .._metrics.specs import MetricSpec, find_score_metric
from .._render.curves import Line
from .._statistics.estimate import estimate
from .labels import Record, estimate_records
from .order import class_sequence

_PLOTTED_CLASSES = 10
_AREAS = {"roc": binned.roc_auc, "precision_recall": binned.average_precision}


def usual_score_metrics(ordered: OrderedCounts) -> list[MetricSpec]:
    """Those of a report that these scores can give, or else those named in `metrics=`. Those of
    curves come first."""
    if scoring_of(ordered).metrics:
        return sorted(
            named_metrics(scoring_of(ordered)),
            key=lambda spec: spec.metric.summary is not Summary.CURVES,
        )
    several = column_of(find_score_metric("roc_auc"), ordered) is None
    scored = other_scored_class(ordered)
    ending = "_macro" if several else "" if scored is None else f"[{scored}]"
    names = [name + ending for name in ("roc_auc", "average_precision")]
    names += ["log_loss", "brier_score", "calibration_error"]
    if several:
        names += [f"top{k}_accuracy" for k in (1, 5) if k < scoring_of(ordered).columns.size]
    return [named for named in map(find_score_metric, names) if not why_unsuited(named, ordered)]


def score_records(ordered: OrderedCounts, metrics: Sequence[MetricSpec]) -> list[Record]:
    return estimate_records(estimate(metrics, ordered), np.arange(1))


def score_notes(ordered: OrderedCounts, metrics: Sequence[MetricSpec]) -> list[str]:
    """Of the classes that a mean counts though they have no positives: in the whole, or else in
    some slice."""
    statuses, notes = ordered.tally.statuses, []
    for named in metrics:
        note = absent_classes_note(named, ordered)
        if not note and SLICE in statuses.codes:
            note = absent_classes_note(named, ordered, int(statuses[SLICE].max()) + 1)
        notes += [f"{note}."] if note else []
    return notes


def curves_of_column(ordered: OrderedCounts, column: int) -> Curves:
    bins = ordered.whole.bins
    assert bins is not None
    return Curves.of(bins.where(bins[COLUMN] == column))


def ranking_figures(ordered: OrderedCounts, kind: str) -> tuple[Array, Array, Array]:
    """Each curve's column, and its metric with the bounds; and the places of those to draw."""
    bins = ordered.whole.bins
    assert bins is not None
    curves, one = Curves.of(bins), column_of(find_score_metric("roc_auc"), ordered)
    columns, figures = bins[COLUMN][curves.starts[:-1]], _AREAS[kind](curves)
    return columns, figures, np.flatnonzero(~np.isnan(figures[0]) & (one is None or columns == one))


def ranking_lines(ordered: OrderedCounts, kind: str) -> tuple[list[Line], int]:
    """The curves of the weakest classes, and how many classes have a curve."""
    columns, figures, defined = ranking_figures(ordered, kind)
    if not defined.size:
        raise ValueError("y_true needs both positives and negatives for there to be a curve")
    weakest = defined[np.argsort(figures[0, defined], kind="stable")[:_PLOTTED_CLASSES]]
    if (classes := scoring_of(ordered).columns).size:
        weakest = weakest[class_sequence(ordered.options, classes[columns[weakest]].tolist())]
    return [ranking_line(ordered, kind, columns[at]) for at in weakest], defined.size


def ranking_line(ordered: OrderedCounts, kind: str, column: int) -> Line:
    scoring, curves = scoring_of(ordered), curves_of_column(ordered, column)
    names = scoring.columns if scoring.columns.size else scoring.positive
    figures = tuple(_AREAS[kind](curves)[:, 0])
    return Line(str(names[column]), *_points(curves.at_thresholds(), kind), figures)


def _points(curve: Curve, kind: str) -> tuple[Array, Array]:
    whole = curve.from_nothing()

    def ratio(of: Ratio) -> Array:
        top, bottom = of.parts(whole)
        return divide(top, bottom, 1.0)

    if kind == "roc":
        return ratio(FALSE_POSITIVE_RATE), ratio(RECALL)
    return ratio(RECALL)[::-1], ratio(PRECISION)[::-1]


def calibration_line(ordered: OrderedCounts) -> tuple[Line, Array]:
    """The line, and the share of the rows behind each of its points."""
    error = score_figures(find_score_metric("calibration_error"), ordered)[:, 0]
    sums = score_sums(ordered)
    weight = (sums.negatives + sums.positives)[0]
    mean, share = (
        each[0][weight > 0] / weight[weight > 0] for each in (sums.probabilities, sums.positives)
    )
    return Line("", mean, share, tuple(error)), weight[weight > 0] / weight.sum()
