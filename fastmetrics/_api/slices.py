"""The figures that a report gives for each slice."""

import math

import numpy as np

from .._base.types import Label
from .._inputs.labels import position
from .metrics import find_metric
from .report import Record
from .saved import Saved
from .table import Table


def slice_metric_names(binary: bool) -> list[str]:
    """The last is the one that slices are ranked by."""
    average = "" if binary else "_macro"
    return ["accuracy", *(ratio + average for ratio in ("precision", "recall", "f1"))]


def slice_records(results: Saved, pos_label: Label) -> list[Record]:
    """Weakest first. `pos_label` is None unless the whole is a binary problem."""
    metrics = [find_metric(name) for name in slice_metric_names(pos_label is not None)]
    records = []
    for key, tally in results.slices:
        table = Table(tally, results.options)
        values = [math.nan] * len(metrics)
        if tally.n_samples and table.averaged and tally.total_weight:
            places = (
                slice(table.averaged)
                if pos_label is None
                else np.array([position(table.labels, pos_label)])
            )
            values = [float(metric.values(table.counts, places)) for metric in metrics]
        records.append(
            {
                "key": dict(zip(results.by, key, strict=True)),
                "n_samples": tally.n_samples,
                "total_weight": tally.total_weight,
                "n_missing": tally.n_unanswered + tally.n_dropped,
                "metrics": {
                    metric.name: value for metric, value in zip(metrics, values, strict=True)
                },
            }
        )

    def weakness(record: Record) -> tuple[float, ...]:
        values = (record["metrics"][metric.name] for metric in (metrics[-1], metrics[0]))
        return (
            *(math.inf if math.isnan(value) else value for value in values),
            -record["n_samples"],
        )

    return sorted(records, key=weakness)
