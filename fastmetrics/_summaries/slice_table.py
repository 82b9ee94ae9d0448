"""The figures of every slice, as the columns of a frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.errors import listed
from .._base.types import Array, Label
from .._counting.counts import Counts
from .._counting.ordered import OrderedCounts
from .._metrics.specs import MetricSpec
from .._statistics.estimate import estimate
from .._statistics.intervals import Estimate, Resampling
from .._statistics.slices import warned_values


def slice_table(
    counts: Counts, metrics: Sequence[MetricSpec], pos_label: Label, resampling: Resampling | None
) -> dict[str, Any]:
    ordered, slices = OrderedCounts(counts.tally, counts.options), counts.slices
    figures = {"n_samples": counts.row_numbers().n_samples}
    values = warned_values(ordered, slices, metrics, pos_label)
    intervals = {}
    if resampling:
        rates = [spec for spec in metrics if not spec.is_count]
        found = estimate(rates, ordered, slices=slices, pos_label=pos_label, resampling=resampling)
        intervals = {each.spec.name: _with_interval(each) for each in found}
    for spec in metrics:
        column = values[spec.name]
        if spec.is_count and ordered.tally.weights != "real" and not np.isnan(column).any():
            column = column.astype(np.int64)
        figures |= intervals.get(spec.name, {spec.name: column})
    if clashes := sorted(figures.keys() & counts.by):
        raise ValueError(f"the table would have two columns named {listed(clashes)}")
    keys = {name: keys.tolist() for name, keys in zip(counts.by, counts.keys, strict=True)}
    return keys | figures


def _with_interval(found: Estimate) -> dict[str, Array]:
    """A slice that has no value has no interval either."""
    if found.no_interval:
        raise ValueError(found.no_interval)
    name, defined = found.spec.name, ~np.isnan(found.value)
    return {
        name: found.value,
        f"{name}_low": np.where(defined, found.low, np.nan),
        f"{name}_high": np.where(defined, found.high, np.nan),
        f"{name}_reliable": found.reliable & defined,
    }
