"""Adds intervals, and the metrics on scores, to the records of a report."""

from collections.abc import Sequence

import numpy as np

from .._base.types import Array, Label
from .._counting.arranged import Arranged
from .._counting.groups import groups_of_classes
from .._counting.labels.outcomes import ClassCounts
from .._formulas.ratios import OutcomeArrays, Ratio, divide
from .._inputs.labels import values_of
from .._metrics.named import Named, find_any_metric
from .._metrics.on_scores import check_positive, column_of, scoring_of
from .._metrics.registry import METRICS, Basis
from .._render.numbers import NO_INTERVAL
from .._statistics.intervals import Resampling, class_intervals, intervals, is_reliable, why_not
from .._statistics.jackknife import spreads_over_groups
from .curves import score_notes, score_records, usual_score_metrics
from .labels import CLASS_RATIOS, Record, records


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
    summary["notes"] += score_notes(arranged, list(metrics.values()))
    if infinite := [name for name, value in record["metrics"].items() if value == np.inf]:
        summary["infinite_metrics"] = infinite  # JSON has only null for them
        summary["notes"].append(
            f"{', '.join(infinite)} is infinite, as some row's true class has a logit of -inf."
        )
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
        summary["notes"].append(f"{NO_INTERVAL} {lacking}.")
    classes = summary["classes"]
    for ratio in CLASS_RATIOS if classes else ():
        ends = (_over_groups if arranged.grouped else _over_rows)(
            ratio, classes, arranged, confidence
        )
        columns = dict(zip(("low", "high", "reliable"), ends, strict=True))
        for record, interval in zip(classes, records(columns), strict=True):
            record.setdefault("intervals", {})[ratio.name] = interval


def _over_rows(
    ratio: Ratio, classes: list[Record], arranged: Arranged, confidence: float
) -> tuple[Array, Array, Array]:
    outcomes = OutcomeArrays(
        *(np.array([c[key] for c in classes]) for key in OutcomeArrays._fields)
    )
    return class_intervals(METRICS[ratio.name], outcomes, arranged.numbers.n_samples, confidence)


def _over_groups(
    ratio: Ratio, classes: list[Record], arranged: Arranged, confidence: float
) -> tuple[Array, Array, Array]:
    every = {label: place for place, label in enumerate(values_of(arranged.labels))}
    places = np.array([every[each["label"]] for each in classes])

    def measure(counts: ClassCounts) -> Array:
        hits, trials = ratio.parts(counts.at(places))
        return np.stack([divide(hits, trials), trials], axis=-1)

    spreads, bounds = spreads_over_groups(measure, arranged), METRICS[ratio.name].bounds
    values = np.array([each[ratio.name] for each in classes], float)
    ends = [s.ends(value, bounds, confidence) for s, value in zip(spreads, values, strict=True)]
    low, high = np.array(ends).T
    common = is_reliable(groups_of_classes(arranged)[places], np.inf)
    return low, high, np.array([each.reliable for each in spreads]) & common
