"""Adds intervals, and the metrics on scores, to the records of a report."""

from collections.abc import Sequence

import numpy as np

from .._base.types import Label
from .._counting.arranged import Arranged
from .._formulas.ratios import OutcomeArrays
from .._inputs.labels import values_of
from .._metrics.named import Named, find_any_metric
from .._metrics.on_scores import check_positive, column_of, scoring_of
from .._metrics.registry import METRICS, Basis
from .intervals import Resampling, class_intervals, intervals, why_not
from .report import CLASS_RATIOS, Record, records
from .score_report import score_records, usual_score_metrics


def add_scores(
    summary: Record, arranged: Arranged, required: Sequence[Named], confidence: float | None
) -> None:
    """`scored_label` is the class that `roc_auc` is of, unless there is a curve for each."""
    check_positive(arranged)
    metrics = {named.name: named for named in [*usual_score_metrics(arranged), *required]}
    (record,) = score_records(arranged, list(metrics.values()), confidence)
    scoring, column = scoring_of(arranged), column_of(find_any_metric("roc_auc"), arranged)
    classes = values_of(scoring.columns if scoring.columns.size else scoring.positive)
    summary |= record | {"metrics": summary["metrics"] | record["metrics"]}
    summary["scored_label"] = None if column is None else classes[column]


def add_intervals(
    summary: Record,
    arranged: Arranged,
    pos_label: Label,
    resampling: Resampling,
) -> None:
    """Gives a report's metrics and classes their intervals."""
    every = map(find_any_metric, summary["metrics"])
    metrics = [named for named in every if named.metric.basis is not Basis.SCORES]
    possible = [named for named in metrics if not why_not(named, arranged)]
    found = intervals(arranged, possible, pos_label, resampling)
    summary["confidence"] = confidence = resampling.confidence
    summary["intervals"] = {
        name: {"low": each.low, "high": each.high, "reliable": each.reliable}
        for name, each in found.items()
    } | summary.get("intervals", {})
    if lacking := ", ".join(
        each for each in summary["metrics"] if each not in summary["intervals"]
    ):
        summary["notes"].append(f"The counts do not determine an interval for {lacking}.")
    classes = summary["classes"]
    outcomes = OutcomeArrays(
        *(np.array([c[key] for c in classes]) for key in OutcomeArrays._fields)
    )
    for ratio in CLASS_RATIOS if classes else ():
        ends = class_intervals(METRICS[ratio.name], outcomes, summary["n_samples"], confidence)
        columns = dict(zip(("low", "high", "reliable"), ends, strict=True))
        for record, interval in zip(classes, records(columns), strict=True):
            record.setdefault("intervals", {})[ratio.name] = interval
