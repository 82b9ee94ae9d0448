"""Adds intervals, and the metrics on scores, to the records of a report."""

from collections.abc import Sequence

import numpy as np

from .._base.types import Label
from .._counting.ordered import OrderedCounts
from .._inputs.labels import values_of
from .._metrics.on_scores import check_positive, column_of, scoring_of, why_unsuited
from .._metrics.registry import METRICS
from .._metrics.specs import MetricSpec, find_any_metric
from .._render.numbers import NO_INTERVAL
from .._statistics.estimate import estimate
from .._statistics.intervals import Estimate, Resampling, intervals_of_classes, why_no_intervals
from .curves import score_notes, score_records, usual_score_metrics
from .labels import CLASS_RATIOS, Record, estimate_records, records


def add_scores(summary: Record, ordered: OrderedCounts, required: Sequence[MetricSpec]) -> None:
    """`scored_label` is the class that `roc_auc` is of, unless there is a curve for each."""
    check_positive(ordered)
    metrics = {spec.name: spec for spec in [*usual_score_metrics(ordered), *required]}
    (record,) = score_records(ordered, list(metrics.values()))
    scoring, column = scoring_of(ordered), column_of(find_any_metric("roc_auc"), ordered)
    classes = values_of(scoring.columns if scoring.columns.size else scoring.positive)
    summary |= record | {"metrics": summary["metrics"] | record["metrics"]}
    summary["notes"] += score_notes(ordered, list(metrics.values()))
    if infinite := [name for name, value in record["metrics"].items() if value == np.inf]:
        summary["infinite_metrics"] = infinite  # JSON has only null for them
        summary["notes"].append(
            f"{', '.join(infinite)} is infinite, as some row's true class has a logit of -inf."
        )
    summary["scored_label"] = None if column is None else classes[column]


def _is_counted(spec: MetricSpec, ordered: OrderedCounts) -> bool:
    """A gate may ask for a metric on scores that was computed from the rows themselves."""
    return ordered.options.scoring is not None and not why_unsuited(spec, ordered)


def _way_out(found: Sequence[Estimate]) -> str:
    lacking = [each.spec for each in found if each.no_interval and each.spec.on_scores]
    if not (names := [spec.name for spec in lacking if not spec.why_no_interval()]):
        return ""
    return f" With --groups, which may be single rows, there is one for {', '.join(names)}."


def add_intervals(
    summary: Record,
    ordered: OrderedCounts,
    pos_label: Label,
    resampling: Resampling,
) -> None:
    """Gives a report's metrics and classes their intervals."""
    if reason := why_no_intervals(ordered):
        raise ValueError(reason)
    metrics = [find_any_metric(name) for name in summary["metrics"]]
    counted = [spec for spec in metrics if not spec.on_scores or _is_counted(spec, ordered)]
    found = estimate(counted, ordered, pos_label=pos_label, resampling=resampling)
    summary["confidence"] = confidence = resampling.confidence
    summary["intervals"] = estimate_records(found, np.arange(1))[0].get("intervals", {})
    wanted = [spec.name for spec in metrics if not spec.is_count]
    if lacking := [name for name in wanted if name not in summary["intervals"]]:
        summary["notes"].append(f"{NO_INTERVAL} {', '.join(lacking)}.{_way_out(found)}")
    if not (classes := summary["classes"]):
        return
    every = {label: place for place, label in enumerate(values_of(ordered.labels))}
    indices = np.array([every[each["label"]] for each in classes])
    for ratio in CLASS_RATIOS:
        ends = intervals_of_classes(METRICS[ratio.name], ordered, indices, confidence)
        columns = dict(zip(("low", "high", "reliable"), ends, strict=True))
        for record, interval in zip(classes, records(columns), strict=True):
            record.setdefault("intervals", {})[ratio.name] = interval
