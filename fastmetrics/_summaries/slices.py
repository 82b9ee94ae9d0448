"""What a report says about slices."""

from collections.abc import Sequence

import numpy as np

from .._base.types import Label
from .._counting.counts import Counts
from .._counting.options import Options
from .._counting.ordered import OrderedCounts
from .._counting.table import SLICE
from .._counting.tallies import with_slice_axis
from .._metrics.specs import MetricSpec, find_metric
from .._statistics.estimate import estimate
from .._statistics.intervals import Estimate, Resampling
from .._statistics.slices import (
    interval_over_rows,
    interval_over_slices,
    mean_of_defined,
    slices_are_the_sample,
)
from .curves import usual_score_metrics
from .labels import Record, estimate_records, records

_MOST_UNLISTED = 1000


def usual_slice_metrics(options: Options, pos_label: Label) -> list[MetricSpec]:
    """Of a report, on labels. The last is the main one."""
    average = "_micro" if options.entities else "_macro" if pos_label is None else ""
    names = ["accuracy"] * (not options.entities)
    names += [ratio + average for ratio in ("precision", "recall", "f1") if not options.marks]
    return list(map(find_metric, names)) if options.has_predictions else []


def main_metric(ordered: OrderedCounts, pos_label: Label) -> MetricSpec:
    return (usual_slice_metrics(ordered.options, pos_label)[-1:] or usual_score_metrics(ordered))[0]


def summarise_slices(
    counts: Counts,
    ordered: OrderedCounts,
    pos_label: Label,
    most: int | None = None,
    resampling: Resampling | None = None,
    metric: MetricSpec | None = None,
) -> Record:
    """The weakest slices first, by `metric` if there is one; periods come in order. `pos_label` is
    None unless the whole is a binary problem."""
    if not counts.slices:
        return {"by": list(counts.by), "n_slices": 0, "slices": [], "slice_means": {}}
    on_labels = usual_slice_metrics(counts.options, pos_label)
    metrics = on_labels + (usual_score_metrics(ordered) if counts.options.scoring else [])
    main = metric or main_metric(ordered, pos_label)
    if main.name not in [spec.name for spec in metrics]:
        metrics.insert(len(metrics) if main.on_scores else len(on_labels), main)
    numbers, count = counts.row_numbers(), counts.slices
    found = estimate(metrics, ordered, slices=count, pos_label=pos_label)
    ranked = found[0], next(each for each in found if each.spec.name == main.name)
    values = [each.value if each.spec.metric.higher_is_better else -each.value for each in ranked]
    chosen = np.lexsort((-numbers.n_samples, *values))[:most]
    chosen = np.sort(chosen) if counts.origin.periods else chosen
    of_means: Record = {}
    if resampling:
        # The mean needs every slice's interval, which is slow where only a few are listed.
        only = None if chosen.size == count or count <= _MOST_UNLISTED else chosen
        found = estimate(
            metrics, ordered, slices=count, pos_label=pos_label, resampling=resampling, only=only
        )
        if only is None or slices_are_the_sample(ordered, count):
            of_means["slice_mean_intervals"] = _of_means(found, ordered, pos_label, resampling)
    sizes = {
        "n_samples": numbers.n_samples,
        "total_weight": with_slice_axis(counts.tally).by_weight.sums((SLICE, count)),
        "n_missing": numbers.n_unanswered + numbers.n_dropped,
    }
    keys, sizes_listed = (
        records({name: column[chosen] for name, column in columns.items()})
        for columns in (dict(zip(counts.by, counts.keys, strict=True)), sizes)
    )
    slices = [
        {"key": key, **size, **figures}
        for key, size, figures in zip(
            keys, sizes_listed, estimate_records(found, chosen), strict=True
        )
    ]
    for record in slices if resampling else ():
        if not record["n_samples"] or "intervals" not in record:
            record["intervals"] = {}
    return {
        "by": list(counts.by),
        "n_slices": count,
        "slices": slices,
        "slice_means": {each.spec.name: mean_of_defined(each.value) for each in found},
        **of_means,
    }


def _of_means(
    found: Sequence[Estimate], ordered: OrderedCounts, pos_label: Label, resampling: Resampling
) -> Record:
    over_slices, ends = slices_are_the_sample(ordered, found[0].value.size), {}
    for each in found:
        if over_slices:
            mean = interval_over_slices(ordered, each.value, each.spec, resampling.confidence)
        elif each.has_intervals:
            mean = interval_over_rows(ordered, each.value, each.spec, pos_label, resampling, each)
        else:
            continue
        ends[each.spec.name] = {"low": mean.low, "high": mean.high, "reliable": mean.reliable}
    return ends
