"""Adds intervals to the records of a report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.types import Label
from .._formulas.ratios import F1, PRECISION, RECALL, Counted
from .intervals import Settings, class_interval, enough_trials, intervals, why_not
from .metrics import Metric, find_metric
from .report import Record
from .saved import Saved
from .table import Table


def add_intervals(
    summary: dict[str, Any],
    table: Table,
    pos_label: Label,
    settings: Settings,
    skip: Sequence[str] = (),
) -> None:
    """Gives a report's metrics and classes their intervals."""
    metrics = [find_metric(name) for name in summary["metrics"] if name not in skip]
    possible = [metric for metric in metrics if not why_not(metric, table)]
    if lacking := [
        name for name in summary["metrics"] if name not in [each.name for each in possible]
    ]:
        summary["notes"].append(
            f"The counts do not determine an interval for {', '.join(lacking)}."
        )
    summary["confidence"], summary["intervals"] = (
        settings.confidence,
        _records(table, possible, pos_label, settings),
    )
    tp, fp, fn = (
        np.array([each[key] for each in summary["classes"]]) for key in ("tp", "fp", "fn")
    )
    for ratio in (PRECISION, RECALL, F1):
        found = class_interval(ratio, Counted(tp, fp, fn, tp), settings.confidence)
        assert found is not None
        for record, low, high, trials in zip(
            summary["classes"], *(each.tolist() for each in found), strict=True
        ):
            reliable = enough_trials(trials, table)
            record.setdefault("intervals", {})[ratio.name] = {
                "low": low,
                "high": high,
                "reliable": reliable,
            }


def _records(
    table: Table, metrics: Sequence[Metric], pos_label: Label, settings: Settings
) -> dict[str, Any]:
    found = intervals(table, metrics, pos_label, settings)
    return {
        name: {"low": i.low, "high": i.high, "reliable": i.reliable} for name, i in found.items()
    }


def add_slice_intervals(
    records: list[Record], results: Saved, pos_label: Label, settings: Settings
) -> None:
    tallies = {
        tuple(dict(zip(results.by, key, strict=True)).values()): tally
        for key, tally in results.slices
    }
    for record in records:
        table, record["intervals"] = (
            Table(tallies[tuple(record["key"].values())], results.options),
            {},
        )
        if table.tally.n_samples:
            metrics = [
                metric
                for metric in map(find_metric, record["metrics"])
                if not why_not(metric, table)
            ]
            record["intervals"] = _records(table, metrics, pos_label, settings)
