"""Adds intervals to the records of a report."""

from collections.abc import Sequence

import numpy as np

from .._base.types import Label
from .._counting.arranged import Arranged
from .._formulas.ratios import OutcomeArrays
from .._metrics.named import find_metric
from .._metrics.registry import METRICS
from .intervals import Resampling, class_intervals, intervals, why_not
from .report import CLASS_RATIOS, Record, records


def add_intervals(
    summary: Record,
    arranged: Arranged,
    pos_label: Label,
    resampling: Resampling,
    skip: Sequence[str] = (),
) -> None:
    """Gives a report's metrics and classes their intervals."""
    metrics = [find_metric(name) for name in summary["metrics"] if name not in skip]
    possible = [named for named in metrics if not why_not(named, arranged)]
    found = intervals(arranged, possible, pos_label, resampling)
    if lacking := ", ".join(name for name in summary["metrics"] if name not in found):
        summary["notes"].append(f"The counts do not determine an interval for {lacking}.")
    summary["confidence"] = confidence = resampling.confidence
    summary["intervals"] = {
        name: {"low": each.low, "high": each.high, "reliable": each.reliable}
        for name, each in found.items()
    }
    classes = summary["classes"]
    outcomes = OutcomeArrays(
        *(np.array([c[key] for c in classes]) for key in OutcomeArrays._fields)
    )
    for ratio in CLASS_RATIOS:
        ends = class_intervals(METRICS[ratio.name], outcomes, summary["n_samples"], confidence)
        columns = dict(zip(("low", "high", "reliable"), ends, strict=True))
        for record, interval in zip(classes, records(columns), strict=True):
            record.setdefault("intervals", {})[ratio.name] = interval
