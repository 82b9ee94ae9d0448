"""`estimate`: all that counts say of a metric, for labels and scores, whole or by slice."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._base.threads import parallel_map
from .._base.types import Array, Label
from .._counting.labels.stacks import Stack, map_stacks
from .._counting.ordered import OrderedCounts
from .._counting.slicing import Parts
from .._counting.table import SLICE
from .._metrics.on_scores import check_positive, score_figures
from .._metrics.registry import Method
from .._metrics.specs import MetricSpec
from .intervals import Estimate, Resampling, closed_form, label_intervals, why_no_intervals, why_not
from .score_intervals import add_score_intervals
from .score_rows import ScoredRows, estimate_on_rows

_Measure = Callable[[MetricSpec, Stack, Array | slice], Any]


def estimate(
    metrics: Sequence[MetricSpec],
    counts: OrderedCounts | ScoredRows,
    *,
    slices: int | None = None,
    pos_label: Label = None,
    resampling: Resampling | None = None,
    only: Array | None = None,
    draws: Sequence[Array] | Array | None = None,
) -> list[Estimate]:
    """An `Estimate` for each metric. Raises if one does not suit the counts.

    slices
        How many there are, to estimate each of them in the place of the whole.
    resampling
        Asks for intervals. Metrics that need resamples share them.
    only
        The slices whose intervals are wanted, if the others' would be slow to find for nothing.
    draws
        Of the whole, each metric's resampled values, if they were drawn with other models'.
    """
    if isinstance(counts, ScoredRows):
        assert slices is None and resampling is not None
        return [estimate_on_rows(spec, counts, resampling.confidence) for spec in metrics]
    on_labels = [spec for spec in metrics if not spec.on_scores]
    of_labels = iter(_on_labels(on_labels, counts, slices, pos_label))
    found = [_on_scores(n, counts, slices) if n.on_scores else next(of_labels) for n in metrics]
    if resampling is None:
        return found
    if slices is None:
        counts.check_filled()
    for each in found:
        each.confidence = resampling.confidence
        each.no_interval = why_no_intervals(counts)
        if not each.no_interval and each.spec.on_scores:
            add_score_intervals(each, counts, slices, only)
        elif not each.no_interval:
            each.no_interval = why_not(each.spec, counts)
    wanted = [each for each in found if not (each.spec.on_scores or each.no_interval)]
    if wanted and slices is None:
        _add_label_intervals(wanted, 0, counts, pos_label, resampling, draws)
    elif wanted and slices:
        _add_slice_intervals(wanted, counts, only, pos_label, resampling)
    return found


def _on_scores(spec: MetricSpec, ordered: OrderedCounts, slices: int | None) -> Estimate:
    if slices is not None:  # one slice by itself may well lack the positive class
        check_positive(ordered)
    return Estimate(spec, *score_figures(spec, ordered, slices)[:, :slices])


def _on_labels(
    metrics: Sequence[MetricSpec], ordered: OrderedCounts, slices: int | None, pos_label: Label
) -> list[Estimate]:
    def measure(spec: MetricSpec, stack: Stack, indices: Array | slice) -> Array:
        return np.where(stack.counts.total, spec.values(stack.counts, indices), np.nan)

    def values(wanted: Sequence[MetricSpec]) -> list[Array]:
        if slices is None:
            return [np.array([spec.value(ordered, pos_label)]) for spec in wanted]
        return [rows[0] for rows in measure_slices(measure, wanted, ordered, slices, pos_label)]

    found = []
    for spec, value in zip(metrics, values(metrics), strict=True):
        most = value
        # An undefined class counts as 0 in an average, which flatters a rate of mistakes.
        if spec.zeroes_undefined_classes and not spec.metric.higher_is_better:
            most = np.maximum(value, values([spec._replace(fill=1.0)])[0])
        found.append(Estimate(spec, value, value, most))
    return found


def measure_slices(
    measure: _Measure,
    metrics: Sequence[MetricSpec],
    ordered: OrderedCounts,
    slices: int,
    pos_label: Label,
    figures: int = 1,
) -> list[Array]:
    """For each metric, a row of each figure that `measure` gives. It gets the metric, a stack,
    and the places of the metric's classes in that."""
    found = [np.full((figures, slices), np.nan) for _ in metrics]
    if not ordered.numbers.n_samples or not metrics:
        return found
    indices = [spec.indices(ordered, pos_label) for spec in metrics]

    def fill(stack: Stack) -> None:
        for spec, own, rows in zip(metrics, indices, found, strict=True):
            rows[:, stack.slices] = measure(spec, stack, stack.indices(own))

    chosen = [each for each in indices if isinstance(each, np.ndarray)]
    map_stacks(fill, ordered, slices, np.concatenate([np.empty(0, int), *chosen]))
    return found


def _add_label_intervals(
    found: Sequence[Estimate],
    at: int,
    ordered: OrderedCounts,
    pos_label: Label,
    resampling: Resampling,
    draws: Sequence[Array] | Array | None = None,
) -> None:
    ends = label_intervals(ordered, [each.spec for each in found], pos_label, resampling, draws)
    for each, (interval, spread) in zip(found, ends, strict=True):
        each.set_interval(at, interval.low, interval.high, interval.reliable, spread)


def _add_slice_intervals(
    found: Sequence[Estimate],
    ordered: OrderedCounts,
    only: Array | None,
    pos_label: Label,
    resampling: Resampling,
) -> None:
    slices, slow = found[0].value.size, (Method.RESAMPLE, Method.LEAVE_OUT)
    drawn = [each for each in found if each.spec.method(ordered) in slow]
    closed = [each for each in found if each not in drawn]
    sizes = ordered.tally.row_numbers(slices).n_samples

    def measure(spec: MetricSpec, stack: Stack, indices: Array | slice) -> tuple[Array, ...]:
        method, rows = spec.method(ordered), sizes[stack.slices]
        return closed_form(spec.metric, method, stack.counts, indices, rows, resampling.confidence)

    ends = measure_slices(measure, [each.spec for each in closed], ordered, slices, pos_label, 3)
    for each, (low, high, reliable) in zip(closed, ends, strict=True):
        each.set_interval(slice(None), low, high, reliable > 0)
    if not drawn:
        return
    parts = Parts(ordered.tally, ordered.options)

    # Each slice has its own stream of draws, so its interval is the one that it has by itself.
    def add(number: int) -> None:
        own = OrderedCounts(parts[number], ordered.options)
        _add_label_intervals(drawn, number, own, pos_label, resampling)

    filled = np.flatnonzero(ordered.tally.by_weight.sums((SLICE, slices)))
    parallel_map(add, (filled if only is None else np.intersect1d(filled, only)).tolist())
