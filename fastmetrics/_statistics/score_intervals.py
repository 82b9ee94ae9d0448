"""Confidence intervals of metrics on counted scores. docs/statistics.md explains the methods."""

from collections.abc import Callable, Iterator

import numpy as np

from .._base.types import Array
from .._counting.options import Kept
from .._counting.ordered import OrderedCounts
from .._counting.scores.bins import Curves, enclosing_bins
from .._counting.slicing import Parts, number_groups
from .._counting.table import GROUP, SLICE, Table
from .._counting.tallies import Tally, as_slice
from .._formulas.ratios import divide
from .._metrics.on_scores import bins_of, column_of, columns_of, not_kept, scoring_of, sums_of
from .._metrics.registry import Method, Summary
from .._metrics.specs import MetricSpec
from .bundled import bundles_of_groups, jackknifed, with_bins_dealt
from .influence import (
    Contributions,
    Result,
    Sample,
    mean_ends,
    of_curves,
    of_means,
    ranking_ends,
    row_deviations,
)
from .intervals import Estimate

_GROUPS_AT_ONCE = 1 << 14  # each has a dense row of sums
_LEAST_FLOAT = np.finfo(np.float64).smallest_subnormal
_ROUNDING = 1e-7  # of a mean that was summed in fixed point


def _why_not_from_bins(spec: MetricSpec, ordered: OrderedCounts) -> str | None:
    metric, scoring = spec.metric, scoring_of(ordered)
    columns = scoring.columns.size
    if metric.summary is Summary.CURVES:
        possible = column_of(spec, ordered) is not None
    elif metric.interval is Method.MEAN_OF_ROWS:
        decided_by_truth = columns == 2 or metric.of_true_class
        possible = not columns or (decided_by_truth and not ordered.multilabel)
    else:
        possible = metric.interval is Method.SHARE_OF_ROWS
    if possible and metric.interval is Method.MEAN_OF_ROWS and Kept.CURVES not in scoring.kept:
        return not_kept(f"an interval of {spec.name} without groups=", scoring, "roc_auc")
    if possible:
        return None
    return (
        f"{spec.name} has no interval from these counts, as they do not keep which scores share "
        "a row; count with groups= (--groups), which may be single rows"
    )


def add_score_intervals(
    found: Estimate, ordered: OrderedCounts, slices: int | None, only: Array | None
) -> None:
    spec = found.spec
    found.no_interval = spec.why_no_interval()
    if not found.no_interval and not ordered.grouped:
        found.no_interval = _why_not_from_bins(spec, ordered)
    if found.no_interval:
        return
    found.set_interval(slice(None), *spec.metric.bounds, False)  # where there is no value
    if not ordered.tally.sums:
        return
    if ordered.grouped or spec.metric.interval is Method.LEAVE_OUT:
        wanted = np.flatnonzero(np.isfinite(found.value))
        wanted = wanted if only is None else np.intersect1d(wanted, only)
        results = _over_units(spec, ordered, slices, wanted.tolist(), found.confidence)
        for at, result in zip(wanted.tolist(), results, strict=True):
            found.set_interval(at, *result.ends, result.spread)
            found.bias[at] = result.spread.bias
    elif spec.metric.summary is Summary.CURVES:
        _add_of_one_curve(found, ordered, slices)
    else:
        _add_of_mean(found, ordered, slices)
    if spec.metric.summary is Summary.CURVES:
        _widen_by_bounds(found)


def _widen_by_bounds(found: Estimate) -> None:
    least, most = found.spec.metric.bounds
    low, high = found.low - (found.value - found.least), found.high + (found.most - found.value)
    sharp = (found.most - found.least) < (high - low) / 20
    found.widened = found.reliable & ~sharp
    found.set_interval(
        slice(None), np.fmax(low, least), np.fmin(high, most), found.reliable & sharp
    )


def _add_of_one_curve(found: Estimate, ordered: OrderedCounts, slices: int | None) -> None:
    """The rows of a bin and a class have the same influence."""
    bins = bins_of(found.spec, ordered, slices)
    curves, (variance, rarer, rows) = Curves.of(bins), np.zeros((3, found.value.size))
    owners = bins[SLICE][curves.starts[:-1]]
    of_negatives, of_positives, bias = row_deviations(curves, found.spec.metric.influence(curves))
    squares = curves.negatives * of_negatives**2 + curves.positives * of_positives**2
    negatives, positives = curves.sums(curves.negatives), curves.sums(curves.positives)
    variance[owners], found.bias[owners] = curves.sums(squares), bias
    rarer[owners], rows[owners] = np.minimum(negatives, positives), negatives + positives
    ends = ranking_ends(found.value, variance, found.bias, rarer, rows, found.confidence)
    found.set_interval(slice(None), *ends)


def _add_of_mean(found: Estimate, ordered: OrderedCounts, slices: int | None) -> None:
    metric, rows = found.spec.metric, np.atleast_1d(ordered.tally.row_numbers(slices).n_samples)
    variance = skew = np.zeros(rows.size)
    sharp = np.ones(rows.size, bool)
    with np.errstate(over="ignore", invalid="ignore"):  # a logit can be of any size
        if metric.interval is Method.MEAN_OF_ROWS:
            variance, skew, sharp = _moments(found, ordered, slices, rows)
        low, high, reliable = mean_ends(metric, found.value, variance, skew, rows, found.confidence)
    known = np.isfinite(found.value)
    found.set_interval(known, low[known], high[known], (reliable & sharp)[known])
    if known.any() and not sharp[known].any():
        found.no_interval = (
            f"{found.spec.name} has no interval from these counts, as their bins are too coarse "
            "to show how rows differ; raise max_bins (--max-bins), or count with groups="
        )


def _moments(
    found: Estimate, ordered: OrderedCounts, slices: int | None, rows: Array
) -> tuple[Array, Array, Array]:
    """By slice: the variance of a mean loss, its third moment, and whether the bins show them."""
    scoring, terms = scoring_of(ordered), found.spec.metric.terms
    bins = (as_slice(ordered.whole, 0) if slices is None else ordered.tally).bins
    assert bins is not None
    # Of exclusive classes, each row is a positive of one curve, with its true class's probability.
    amounts = bins.amounts[:, 2:] * [not scoring.columns.size, 1]
    indices, sides = np.nonzero(amounts)
    owners, amounts, positive = bins[SLICE][indices], amounts[indices, sides], sides == 1
    edges = bins.amounts[indices, :2].T
    if (
        scoring.logits and scoring.columns.size
    ):  # the bins hold a softmax, whose loss is not clipped
        edges = np.log(np.maximum(edges, _LEAST_FLOAT)) - np.log(
            np.maximum(1 - edges, _LEAST_FLOAT)
        )

    def mean(values: Array) -> Array:
        return divide(np.bincount(owners, values * amounts, rows.size), rows)

    def at_edges(precision: str) -> Array:
        return np.array(
            [terms(positive, e.astype(precision), logits=scoring.logits) for e in edges]
        )

    def miss(losses: Array) -> Array:
        return found.value - mean(losses.mean(axis=0))

    # A loss may clip at the precision of its input. That is not kept, but the value betrays it.
    narrower = [each for each in ("f4", "f2") if np.array_equal(edges.astype(each), edges)]
    losses = min(map(at_edges, ["f8", *narrower]), key=lambda each: np.nansum(abs(miss(each))))
    middles, reaches = losses.mean(axis=0), abs(losses[1] - losses[0]) / 2
    deviations = middles - mean(middles)[owners]
    squares, cubes = mean(deviations**2), mean(deviations**2 * deviations)
    # What the bins cannot account for, as when a softmax underflows, may all be one row's.
    hidden = np.maximum(abs(miss(losses)) - mean(reaches) - _ROUNDING, 0)
    sharp = ~(mean(reaches**2) > squares / 4)
    return divide(squares, rows - 1) + hidden**2, divide(cubes, rows**2.0) + hidden**3, sharp


def _over_units(
    spec: MetricSpec,
    ordered: OrderedCounts,
    slices: int | None,
    wanted: list[int],
    confidence: float,
) -> Iterator[Result]:
    """For each wanted slice. Groups have the order of their keys, as they do in a comparison."""
    tally = as_slice(ordered.tally.whole(), 0) if slices is None else ordered.tally
    tally = number_groups(tally)
    rows = tally.row_numbers(slices or 1).n_samples
    totals = tally.by_weight.sums((SLICE, rows.size))

    def sample_of(at: int, codes: Array) -> Sample:
        return Sample(codes, None, rows[at], totals[at] if ordered.options.unknown else None)

    if spec.metric.interval is Method.LEAVE_OUT:
        parts = Parts(tally, ordered.options)
        for at in wanted:
            yield jackknifed(
                spec, _in_bundles(spec, parts[at], ordered), ordered.options, confidence
            )
    elif spec.metric.summary is Summary.CURVES:
        pooled = bins_of(spec, ordered, slices)
        yield from _curves_over_groups(spec, ordered, tally, pooled, wanted, sample_of, confidence)
    else:
        weights, means = _means_of_groups(spec, ordered, tally)
        starts = weights[SLICE].searchsorted(np.arange(rows.size + 1))
        for at in wanted:
            own = slice(starts[at], starts[at + 1])
            sample = sample_of(at, weights[GROUP][own])
            yield of_means(
                spec.metric, means[own], weights.amounts[own], sample, ordered, confidence
            )


def _in_bundles(spec: MetricSpec, tally: Tally, ordered: OrderedCounts) -> Tally:
    if ordered.grouped:
        return tally.map(lambda table: table.with_axis(GROUP, bundles_of_groups(table[GROUP])))
    assert tally.bins is not None
    return with_bins_dealt(tally._replace(bins=columns_of(spec, ordered, tally.bins)))


def _curves_over_groups(
    spec: MetricSpec,
    ordered: OrderedCounts,
    tally: Tally,
    pooled: Table,
    wanted: list[int],
    sample_of: Callable[[int, Array], Sample],
    confidence: float,
) -> Iterator[Result]:
    assert tally.bins is not None
    bins, curves = columns_of(spec, ordered, tally.bins), Curves.of(pooled)
    indices, sides = np.nonzero(bins.amounts[:, 2:])
    enclosing = enclosing_bins(bins, pooled)[indices]
    order = np.argsort(enclosing, kind="stable")
    indices, sides, enclosing = indices[order], sides[order], enclosing[order]
    groups, weights = bins[GROUP][indices], bins.amounts[indices, 2 + sides]
    borders = enclosing.searchsorted(curves.starts)  # of each curve's contributions
    owners = Table({SLICE: pooled[SLICE][curves.starts[:-1]]}, {}, np.arange(borders.size - 1))
    numbers, starts = owners.sorted_by(SLICE, max(wanted, default=0) + 1)

    def part(number: int, codes: Array) -> tuple[Curves, Contributions]:
        own, first = slice(borders[number], borders[number + 1]), curves.starts[number]
        units = codes.searchsorted(groups[own])
        contributed = Contributions(units, enclosing[own] - first, sides[own] == 1, weights[own])
        return curves.only(number), contributed

    for at in wanted:
        own = numbers.amounts[starts[at] : starts[at + 1]]
        having_all = own if ordered.options.unknown else own[:1]  # of the groups
        codes = np.unique(np.concatenate([groups[borders[n] : borders[n + 1]] for n in having_all]))
        parts, sample = (part(number, codes) for number in own), sample_of(at, codes)
        yield of_curves(spec, parts, sample, ordered, confidence)


def _means_of_groups(spec: MetricSpec, ordered: OrderedCounts, tally: Tally) -> tuple[Table, Array]:
    """The weight of each group in each slice, in their order, and the metric on those rows.
    Where cells may be unknown, the weight is that of the known ones."""
    assert tally.sums is not None
    weights = tally.by_weight.project(SLICE, GROUP)
    weights, width = weights.where(weights.amounts != 0), tally.statuses.values_on(GROUP).size
    sums = tally.sums.where(tally.sums.amounts != 0)
    keys, own = (each[SLICE].astype(np.int64) * width + each[GROUP] for each in (weights, sums))
    sums = sums.with_axis(SLICE, keys.searchsorted(own)).without(GROUP).where(np.isin(own, keys))
    sums, starts = sums.sorted_by(SLICE, keys.size)
    means, judged = [np.empty(0)], [np.empty(0)]
    for first in range(0, keys.size, _GROUPS_AT_ONCE):
        last = min(first + _GROUPS_AT_ONCE, keys.size)
        part = sums.where(slice(starts[first], starts[last]))
        part = part.with_axis(SLICE, part[SLICE] - first)
        summed = sums_of(part, weights.amounts[first:last], ordered)
        means.append(spec.metric.formula(summed))
        judged.append(summed.judged)
    if ordered.options.unknown:
        weights = Table(weights.codes, weights.values, np.concatenate(judged))
    return weights, np.concatenate(means)
