"""The metrics of all slices at once, and what a report says about them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._base.errors import counted, warn_undefined
from .._base.threads import parallel_map
from .._base.types import Array, Label
from .._counting.arranged import Arranged
from .._counting.counts import Counts
from .._counting.groups import Units, bundles
from .._counting.labels.stacks import Stack, map_stacks
from .._counting.options import Options
from .._counting.slicing import Parts
from .._counting.table import GROUP, SLICE
from .._counting.tallies import with_slice_axis
from .._formulas.inference import ends_of_mean
from .._metrics.named import Named, find_metric
from .._metrics.on_scores import absent_classes_note, check_positive, score_figures
from .._metrics.registry import Basis, Method
from .._statistics.intervals import (
    Interval,
    Resampling,
    closed_form,
    intervals,
    refuse_weights,
    spread_of,
    why_not,
)
from .._statistics.jackknife import Spread, spread_of_mean, spread_of_sums
from .curves import score_records, usual_score_metrics
from .labels import Record, records

Measure = Callable[[Named, Stack, Array | slice], Any]
_MOST_UNLISTED = 1000
_CHOOSE = "pass zero_division to choose the value, or zero_division=np.nan to leave it out"
_FEWEST_SLICES = 30  # a smaller sample too often lacks the few that fail outright


def _by_slice(
    measure: Measure,
    arranged: Arranged,
    slices: int,
    metrics: Sequence[Named],
    pos_label: Label,
    figures: int = 1,
) -> dict[str, Array]:
    """For each metric, a row of each figure that `measure` gives. It gets the metric, a stack,
    and the places of the metric's classes in that."""
    found = {named.name: np.full((figures, slices), np.nan) for named in metrics}
    if not arranged.numbers.n_samples or not metrics:
        return found
    places = [named.places(arranged, pos_label) for named in metrics]

    def fill(stack: Stack) -> None:
        for named, own in zip(metrics, places, strict=True):
            found[named.name][:, stack.slices] = measure(named, stack, stack.places(own))

    chosen = [each for each in places if isinstance(each, np.ndarray)]
    map_stacks(fill, arranged, slices, np.concatenate([np.empty(0, int), *chosen]))
    return found


def slice_values(
    arranged: Arranged, slices: int, metrics: Sequence[Named], pos_label: Label
) -> dict[str, Array]:
    """NaN where a metric is undefined, as all are in a slice that has no row or no weight."""

    def measure(named: Named, stack: Stack, places: Array | slice) -> Array:
        return np.where(stack.counts.total, named.values(stack.counts, places), np.nan)

    on_counts = [named for named in metrics if named.metric.basis is not Basis.SCORES]
    found = _by_slice(measure, arranged, slices, on_counts, pos_label)
    for named in metrics:
        if named.name not in found:
            check_positive(arranged)
            found[named.name] = score_figures(named, arranged, slices)[:, :slices]
    return {named.name: found[named.name][0] for named in metrics}


def warned_values(
    arranged: Arranged, slices: int, metrics: Sequence[Named], pos_label: Label
) -> dict[str, Array]:
    """`slice_values` as a caller gets them: with a warning for each average in which an undefined
    class counted as 0 by default."""
    # An average of ratios has such a class if it rises when that counts as 1.
    raised = {
        named.name: named._replace(name=f"{named.name} at 1", fill=1.0)
        for named in metrics
        if named.metric.basis is Basis.RATIO
        and named.average not in ("binary", "micro")
        and named.fill is None
    }
    values = slice_values(arranged, slices, [*metrics, *raised.values()], pos_label)
    for name, twin in raised.items():
        if lowered := int(np.count_nonzero(values.pop(twin.name) > values[name])):
            part = "row" if twin.average == "samples" else "class"
            warn_undefined(
                f"{name} is undefined for some {part} in {lowered:,} of "
                f"{counted(slices, 'slice')}, where that {part} counts as 0; {_CHOOSE}"
            )
    for named in metrics:
        if note := absent_classes_note(named, arranged, slices):
            warn_undefined(f"{note}; {_CHOOSE}")
    return values


def mean_of_defined(values: Array) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else math.nan


def usual_slice_metrics(options: Options, pos_label: Label) -> list[Named]:
    """Of a report, on labels. The last is the main one."""
    average = "_micro" if options.entities else "_macro" if pos_label is None else ""
    names = ["accuracy"] * (not options.entities)
    names += [ratio + average for ratio in ("precision", "recall", "f1") if not options.marks]
    return list(map(find_metric, names)) if options.has_predictions else []


def summarise_slices(
    snapshot: Counts,
    arranged: Arranged,
    pos_label: Label,
    most: int | None = None,
    resampling: Resampling | None = None,
) -> Record:
    """The weakest slices first. `pos_label` is None unless the whole is a binary problem."""
    if not snapshot.slices:
        return {"by": list(snapshot.by), "n_slices": 0, "slices": [], "slice_means": {}}
    metrics = usual_slice_metrics(snapshot.options, pos_label)
    on_scores = usual_score_metrics(arranged) if snapshot.options.scoring else []
    numbers = snapshot.row_numbers()
    values = slice_values(arranged, snapshot.slices, metrics, pos_label)
    level = resampling.confidence if resampling else None
    scored = score_records(arranged, on_scores, level, snapshot.slices) if on_scores else []
    values |= {n.name: np.array([each["metrics"][n.name] for each in scored]) for n in on_scores}
    order = [metrics[0].name, metrics[-1].name] if metrics else [on_scores[0].name]
    chosen = np.lexsort((-numbers.n_samples, *(values[name] for name in order)))[:most]

    def rows(columns: dict[str, Array]) -> list[Record]:
        return records({name: column[chosen] for name, column in columns.items()})

    sizes = {
        "n_samples": numbers.n_samples,
        "total_weight": with_slice_axis(snapshot.tally).by_weight.sums((SLICE, snapshot.slices)),
        "n_missing": numbers.n_unanswered + numbers.n_dropped,
    }
    keys = rows(dict(zip(snapshot.by, snapshot.keys, strict=True)))
    slices = [
        {"key": key, **size, "metrics": own}
        for key, size, own in zip(keys, rows(sizes), rows(values), strict=True)
    ]
    of_means: Record = {}
    if resampling:
        # The mean needs every slice's interval, which is slow where only a few are listed.
        every = chosen.size == snapshot.slices or snapshot.slices <= _MOST_UNLISTED
        wanted = np.arange(snapshot.slices) if every else np.sort(chosen)
        found = _intervals(arranged, numbers.n_samples, wanted, metrics, pos_label, resampling)
        if slices_are_the_sample(arranged, snapshot.slices):
            of_means["slice_mean_intervals"] = {
                n.name: _ends_over_slices(arranged, values[n.name], n, resampling.confidence)
                for n in (*metrics, *on_scores)
            }
        elif every:
            of_means["slice_mean_intervals"] = {
                n.name: _ends_over_rows(
                    arranged, values[n.name], found[n.name], n, pos_label, resampling.confidence
                )
                for n in metrics
                if n.name in found
            }
        for at, record in zip(wanted.searchsorted(chosen), slices, strict=True):
            own = {name: ends[at] for name, ends in found.items()}
            record["intervals"] = own if record["n_samples"] else {}
    for record, at in zip(slices, chosen if scored else (), strict=False):
        record["bounds"] = scored[at]["bounds"]
        if resampling and record["n_samples"]:
            record["intervals"] |= scored[at].get("intervals", {})
    means = {name: mean_of_defined(each) for name, each in values.items()}
    return {
        "by": list(snapshot.by),
        "n_slices": snapshot.slices,
        "slices": slices,
        "slice_means": means,
        **of_means,
    }


def intervals_of_slices(
    snapshot: Counts,
    arranged: Arranged,
    chosen: Array,
    named: Named,
    pos_label: Label,
    resampling: Resampling,
) -> list[Record]:
    """Of any metric. Empty if it has none."""
    if named.metric.basis is Basis.SCORES:
        found = score_records(arranged, [named], resampling.confidence, snapshot.slices)
        return [found[at]["intervals"][named.name] for at in chosen if "intervals" in found[at]]
    sizes = snapshot.row_numbers().n_samples
    return _intervals(arranged, sizes, chosen, [named], pos_label, resampling).get(named.name, [])


def _intervals(
    arranged: Arranged,
    sizes: Array,
    chosen: Array,
    metrics: Sequence[Named],
    pos_label: Label,
    resampling: Resampling,
) -> dict[str, list[Record]]:
    """For each metric, the interval of each chosen slice."""
    metrics = [named for named in metrics if not why_not(named, arranged)]
    drawn = [n for n in metrics if n.method(arranged) in (Method.RESAMPLE, Method.LEAVE_OUT)]
    closed = [named for named in metrics if named not in drawn]

    def measure(named: Named, stack: Stack, places: Array | slice) -> tuple[Array, ...]:
        method, rows = named.method(arranged), sizes[stack.slices]
        return closed_form(named.metric, method, stack.counts, places, rows, resampling.confidence)

    ends = {named.name: np.zeros((3, sizes.size)) for named in metrics}
    ends |= _by_slice(measure, arranged, sizes.size, closed, pos_label, figures=3)
    parts = Parts(arranged.tally, arranged.options)

    # Each slice has its own stream of draws, so its interval is the one that it has by itself.
    def resample(number: int) -> None:
        own = Arranged(parts[number], arranged.options)
        for name, found in intervals(own, drawn, pos_label, resampling).items():
            ends[name][:, number] = found.low, found.high, found.reliable

    weights = arranged.tally.by_weight.sums((SLICE, sizes.size))
    parallel_map(resample, chosen[weights[chosen] != 0].tolist() if drawn else [])
    return {
        name: records({"low": low[chosen], "high": high[chosen], "reliable": reliable[chosen] > 0})
        for name, (low, high, reliable) in ends.items()
    }


def slices_are_the_sample(arranged: Arranged, slices: int) -> bool:
    """By default. The rows of one image or one group cannot show how much a slice might vary."""
    if arranged.options.images == "one":
        return True
    return arranged.grouped and _group_of_each(arranged, slices) is not None


def _group_of_each(arranged: Arranged, slices: int) -> Array | None:
    """None unless each slice lies within one group."""
    rows = arranged.tally.by_weight
    rows, groups = rows.where(rows.amounts != 0), np.zeros(slices, np.int64)
    groups[rows[SLICE]] = rows[GROUP]
    return groups if np.array_equal(groups[rows[SLICE]], rows[GROUP]) else None


def interval_over_slices(
    arranged: Arranged, values: Array, named: Named, confidence: float
) -> Interval:
    """Of the mean of the defined values, which are a sample."""
    ends = _ends_over_slices(arranged, values, named, confidence)
    return Interval(mean_of_defined(values), confidence=confidence, **ends)


def _ends_over_slices(arranged: Arranged, values: Array, named: Named, confidence: float) -> Record:
    mean, bounds = mean_of_defined(values), named.metric.bounds
    if not math.isfinite(mean):
        return {"low": bounds[0], "high": bounds[1], "reliable": False}
    defined = np.flatnonzero(~np.isnan(values))
    # Slices that lie within the same group, as one patient's images do, are one unit.
    owners, independent = defined, True
    if arranged.grouped and (groups := _group_of_each(arranged, values.size)) is not None:
        owners = groups[defined]
    elif arranged.grouped:
        reached = arranged.tally.by_weight.project(GROUP, SLICE)[GROUP]
        independent = np.unique(reached).size == reached.size
    units = Units.of(owners, np.ones(owners.size))
    errors = np.bincount(units.codes.searchsorted(owners), values[defined] - mean) / owners.size
    spread = spread_of_sums(units, errors)
    low, high = map(float, spread.ends(mean, bounds, confidence))
    reliable = independent and units.codes.size >= _FEWEST_SLICES and bool(spread.reliable)
    return {"low": low, "high": high, "reliable": reliable}


def interval_over_rows(
    arranged: Arranged, values: Array, named: Named, pos_label: Label, resampling: Resampling
) -> Interval:
    """Of the mean of the defined values. The slices are held fixed, and their rows are not."""
    if named.metric.basis is Basis.SCORES:
        raise ValueError(
            "a mean over slices of scores has no interval over rows; each slice has its own, and "
            "over='slices' takes the slices as a sample"
        )
    refuse_weights(arranged)
    if reason := why_not(named, arranged):
        raise ValueError(reason)
    own = []
    if not arranged.grouped and not np.isnan(values).all():
        sizes, every = arranged.tally.row_numbers(values.size).n_samples, np.arange(values.size)
        own = _intervals(arranged, sizes, every, [named], pos_label, resampling)[named.name]
    ends = _ends_over_rows(arranged, values, own, named, pos_label, resampling.confidence)
    return Interval(mean_of_defined(values), confidence=resampling.confidence, **ends)


def _ends_over_rows(
    arranged: Arranged,
    values: Array,
    own: list[Record],
    named: Named,
    pos_label: Label,
    confidence: float,
) -> Record:
    """`own` has each slice's interval, which grouped rows do not need."""
    defined, (low, high), reliable = np.flatnonzero(~np.isnan(values)), named.metric.bounds, False
    if defined.size and arranged.grouped:
        spread = _spread_of_mean(arranged, defined, named, pos_label)
        low, high = map(float, spread.ends(mean_of_defined(values), (low, high), confidence))
        reliable = bool(spread.reliable)
    elif defined.size:
        low, high = ends_of_mean([(values[at], own[at]["low"], own[at]["high"]) for at in defined])
        reliable = all(own[at]["reliable"] for at in defined)
    return {"low": low, "high": high, "reliable": reliable}


def _spread_of_mean(arranged: Arranged, slices: Array, named: Named, pos_label: Label) -> Spread:
    # Bundled for all slices at once, so that a group is the same unit in each.
    numbers = bundles(arranged.tally.fates.values_on(GROUP).size, arranged.labels.size)
    tally = arranged.tally.map(lambda table: table.with_axis(GROUP, numbers[table[GROUP]]))
    parts = Parts(tally, arranged.options)

    def spread(number: int) -> Spread:
        return spread_of(named, Arranged(parts[number], arranged.options), pos_label)

    return spread_of_mean(list(map(spread, slices.tolist())))
