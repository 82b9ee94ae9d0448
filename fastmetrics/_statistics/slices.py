"""The mean of a metric over slices, and its interval. docs/statistics.md explains the methods."""

import math
from collections.abc import Sequence

import numpy as np

from .._base.errors import counted, warn_undefined
from .._base.types import Array, Label
from .._counting.groups import Units, bundles
from .._counting.ordered import OrderedCounts
from .._counting.table import GROUP, SLICE
from .._formulas.inference import ends_of_mean, z_of
from .._metrics.on_scores import absent_classes_note
from .._metrics.specs import MetricSpec
from .estimate import estimate
from .influence import MOST_BIAS_OF_A_MEAN
from .intervals import Estimate, Interval, Resampling
from .jackknife import spread_of_mean, spread_of_sums

_CHOOSE = "pass zero_division to choose the value, or zero_division=np.nan to leave it out"
_FEWEST_SLICES = 30  # a smaller sample too often lacks the few that fail outright


def slice_values(
    ordered: OrderedCounts, slices: int, metrics: Sequence[MetricSpec], pos_label: Label
) -> dict[str, Array]:
    found = estimate(metrics, ordered, slices=slices, pos_label=pos_label)
    return {each.spec.name: each.value for each in found}


def warned_values(
    ordered: OrderedCounts, slices: int, metrics: Sequence[MetricSpec], pos_label: Label
) -> dict[str, Array]:
    """`slice_values` as a caller gets them: with a warning for each average in which an undefined
    class counted as 0 by default."""
    # An average of ratios has such a class if it rises when that counts as 1.
    raised = {
        spec.name: spec._replace(name=f"{spec.name} at 1", fill=1.0)
        for spec in metrics
        if spec.zeroes_undefined_classes
    }
    values = slice_values(ordered, slices, [*metrics, *raised.values()], pos_label)
    for name, twin in raised.items():
        if lowered := int(np.count_nonzero(values.pop(twin.name) > values[name])):
            part = "row" if twin.average == "samples" else "class"
            warn_undefined(
                f"{name} is undefined for some {part} in {lowered:,} of "
                f"{counted(slices, 'slice')}, where that {part} counts as 0; {_CHOOSE}"
            )
    for spec in metrics:
        if note := absent_classes_note(spec, ordered, slices):
            warn_undefined(f"{note}; {_CHOOSE}")
    return values


def mean_of_defined(values: Array) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else math.nan


def slices_are_the_sample(ordered: OrderedCounts, slices: int) -> bool:
    """By default. The rows of one image or one group cannot show how much a slice might vary."""
    if ordered.options.images == "one":
        return True
    return ordered.grouped and _group_of_each(ordered, slices) is not None


def _group_of_each(ordered: OrderedCounts, slices: int) -> Array | None:
    """None unless each slice lies within one group."""
    rows = ordered.tally.by_weight
    rows, groups = rows.where(rows.amounts != 0), np.zeros(slices, np.int64)
    groups[rows[SLICE]] = rows[GROUP]
    return groups if np.array_equal(groups[rows[SLICE]], rows[GROUP]) else None


def interval_over_slices(
    ordered: OrderedCounts, values: Array, spec: MetricSpec, confidence: float
) -> Interval:
    """Of the mean of the defined values, which are a sample."""
    mean, bounds = mean_of_defined(values), spec.metric.bounds
    if not math.isfinite(mean):
        return Interval(mean, *bounds, confidence, False)
    defined = np.flatnonzero(~np.isnan(values))
    # Slices that lie within the same group, as one patient's images do, are one unit.
    owners, independent = defined, True
    if ordered.grouped and (groups := _group_of_each(ordered, values.size)) is not None:
        owners = groups[defined]
    elif ordered.grouped:
        reached = ordered.tally.by_weight.project(GROUP, SLICE)[GROUP]
        independent = np.unique(reached).size == reached.size
    units = Units.of(owners, np.ones(owners.size))
    errors = np.bincount(units.codes.searchsorted(owners), values[defined] - mean) / owners.size
    spread = spread_of_sums(units, errors)
    low, high = map(float, spread.ends(mean, bounds, confidence))
    reliable = independent and units.codes.size >= _FEWEST_SLICES and bool(spread.reliable)
    return Interval(mean, low, high, confidence, reliable)


def interval_over_rows(
    ordered: OrderedCounts,
    values: Array,
    spec: MetricSpec,
    pos_label: Label,
    resampling: Resampling,
    found: Estimate | None = None,
) -> Interval:
    """Of the mean of the defined values. The slices are held fixed, and their rows are not.
    `found` has the interval of every slice, if the caller has them already."""
    if ordered.grouped and not spec.on_scores:
        # Bundled for all slices at once, so that a group is the same unit in each.
        numbers = bundles(ordered.tally.statuses.values_on(GROUP).size, ordered.labels.size)
        if numbers.max() + 1 < numbers.size:
            tally = ordered.tally.map(lambda t: t.with_axis(GROUP, numbers[t[GROUP]]))
            ordered, found = OrderedCounts(tally, ordered.options), None
    if found is None:
        (found,) = estimate(
            [spec], ordered, slices=values.size, pos_label=pos_label, resampling=resampling
        )
    if found.no_interval:
        raise ValueError(found.no_interval)
    return interval_of_mean(found, values, grouped=ordered.grouped)


def interval_of_mean(found: Estimate, values: Array, *, grouped: bool) -> Interval:
    """Of the mean of the defined values, from the interval and the spread of each slice."""
    mean, bounds, confidence = mean_of_defined(values), found.spec.metric.bounds, found.confidence
    if not math.isfinite(mean):
        return Interval(mean, *bounds, confidence, False)
    defined = np.flatnonzero(~np.isnan(values))
    if grouped:
        spread = spread_of_mean([found.spreads[at] for at in defined.tolist()])
        low, high = map(float, spread.ends(mean, bounds, confidence))
        # The spread cannot show that a slice's scores had too few mistakes to judge by.
        reliable = bool(
            spread.reliable and (not found.spec.on_scores or found.reliable[defined].all())
        )
    else:
        low, high = ends_of_mean(np.column_stack([values, found.low, found.high])[defined])
        reliable = bool(found.reliable[defined].all())
    # The slices' errors partly cancel, but their biases do not.
    error = (high - low) / 2 / z_of(confidence)
    unbiased = abs(found.bias[defined].mean()) <= MOST_BIAS_OF_A_MEAN * error
    return Interval(mean, low, high, confidence, reliable and bool(unbiased))
