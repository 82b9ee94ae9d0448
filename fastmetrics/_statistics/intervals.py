"""Confidence intervals from counts. docs/statistics.md explains the methods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import check_integer, check_number, shown
from .._base.naming import public
from .._base.types import Array, Label
from .._counting.groups import groups_of_classes
from .._counting.labels.bootstrap import Tabulator, resample
from .._counting.labels.outcomes import ClassCounts, MultilabelCounts, RowCounts
from .._counting.ordered import OrderedCounts
from .._counting.table import PRED, TRUTH
from .._formulas import inference, tablewide
from .._formulas.ratios import JACCARD, OutcomeArrays, Outcomes, divide, total
from .._metrics.registry import Basis, Method, Metric
from .._metrics.specs import MetricSpec
from .jackknife import Measure, Spread, spread_over_groups, spreads_over_groups

MOST_RESAMPLES = 10_000_000
_FEWEST_ROWS = 30
_FEWEST_A_CLASS = 10
_SHARES = (Method.SHARE_OF_ROWS, Method.SHARE_OF_LABELS)


@public
@dataclass(frozen=True)
class Interval:
    """`reliable` is false where the data are too few to judge by."""

    value: float
    low: float
    high: float
    confidence: float
    reliable: bool


class Estimate:
    """What is known of a metric. Each array has an entry for each slice, or one for the whole.

    `value` is NaN where it is `undefined`. The exact value lies from `least` to `most`, which
    differ where scores share a bin, or a rate of mistakes averages over an undefined class.
    `low` and `high` are NaN where no interval was found, and `no_interval` says why if none can be.
    `spreads` goes by slice, where groups or rows are the units.
    """

    def __init__(self, spec: MetricSpec, value: Array, least: Array, most: Array) -> None:
        self.spec, self.value, self.least, self.most = spec, value, least, most
        self.low, self.high = np.full((2, value.size), np.nan)
        self.reliable, self.confidence = np.zeros(value.size, bool), np.nan
        self.widened = np.zeros(value.size, bool)  # unreliable only as coarse bins made it wide
        self.bias = np.zeros(value.size)  # as far as it is known; a mean over slices keeps it all
        self.no_interval: str | None = None
        self.spreads: dict[int, Spread] = {}

    @property
    def has_intervals(self) -> bool:
        return not (self.no_interval or np.isnan(self.confidence))

    def set_interval(
        self, at: Any, low: Any, high: Any, reliable: Any, spread: Spread | None = None
    ) -> None:
        self.low[at], self.high[at], self.reliable[at] = low, high, reliable
        if spread is not None:
            self.spreads[at] = spread

    def undefined(self, at: int = 0) -> str | None:
        """Why there is no value, if there is none."""
        if not np.isnan(self.value[at]):
            return None
        if self.spec.on_scores:
            return f"{self.spec.name} is undefined, as a class has no positive or no negative"
        return f"{self.spec.name} is undefined for these counts"

    def interval(self, at: int = 0) -> Interval:
        """Raises if there can be none."""
        if self.no_interval:
            raise ValueError(self.no_interval)
        value, low, high = (float(each[at]) for each in (self.value, self.low, self.high))
        return Interval(value, low, high, self.confidence, bool(self.reliable[at]))


class Resampling(NamedTuple):
    confidence: float
    resamples: int
    seed: int

    @classmethod
    def checked(cls, confidence: Any, resamples: Any, seed: Any) -> "Resampling":
        level = check_number("confidence", confidence, 0, 1, strict=True)
        # With fewer, no resample would lie beyond the ends.
        fewest = max(round(2 / (1 - level)), 20)
        if (
            fewest > MOST_RESAMPLES
            or check_integer("resamples", resamples, fewest) > MOST_RESAMPLES
        ):
            raise ValueError(
                f"resamples={shown(resamples)} with confidence={level} is past the limit of "
                f"{MOST_RESAMPLES:,} resamples; lower one of them"
            )
        return cls(level, int(resamples), check_integer("seed", seed, 0))


def why_no_intervals(ordered: OrderedCounts) -> str | None:
    """The reason, if the weights of these counts rule out an interval of any metric."""
    if ordered.tally.weights == "none":
        return None
    if not ordered.grouped:
        return (
            "an interval resamples rows, but weighted counts do not say how the weight was spread "
            "over them; if the weights are numbers of rows, pass them as counts (--count), and "
            "otherwise name independent groups (--groups), which may be single rows"
        )
    if (ordered.tally.by_weight.amounts < 0).any():
        return "an interval cannot be found with a negative sample_weight"
    return None


def is_reliable(trials: Array, rows: Any) -> Array:
    return (trials >= _FEWEST_A_CLASS) & (rows >= _FEWEST_ROWS)


def class_intervals(
    metric: Metric, classes: Outcomes, rows: Any, confidence: float
) -> tuple[Array, Array, Array]:
    """For each class by itself: the ends, and whether they are reliable."""
    rows = np.minimum(rows, classes.tp + classes.fp + classes.fn + classes.tn)  # the known ones
    if metric.interval is Method.LOG_RATIO:
        tp, fp, fn, tn = classes.tp, classes.fp, classes.fn, classes.tn
        top, bottom = (tp, fp) if metric.higher_is_better else (fn, tn)
        low, high = inference.ratio_of_shares((top, tp + fn), (bottom, fp + tn), confidence)
        return low, high, is_reliable(np.minimum(tp + fn, fp + tn), rows)
    through_jaccard = metric.interval is Method.THROUGH_JACCARD
    hits, trials = (JACCARD if through_jaccard else metric.formula).parts(classes)
    low, high = inference.wilson(hits, trials, confidence)
    if through_jaccard:
        low, high = 2 * low / (1 + low), 2 * high / (1 + high)
    return low, high, is_reliable(trials, rows)


def intervals_of_classes(
    metric: Metric, ordered: OrderedCounts, indices: Array, confidence: float
) -> tuple[Array, Array, Array]:
    """The same for some classes of the whole, with or without groups."""
    classes = ordered.counts.at(indices)
    if not ordered.grouped:
        return class_intervals(metric, classes, ordered.numbers.n_samples, confidence)

    def measure(counts: ClassCounts) -> Array:
        hits, trials = metric.formula.parts(counts.at(indices))
        return np.stack([divide(hits, trials), trials], axis=-1)

    spreads, values = spreads_over_groups(measure, ordered), divide(*metric.formula.parts(classes))
    low, high = np.transpose(
        [s.ends(value, metric.bounds, confidence) for s, value in zip(spreads, values, strict=True)]
    )
    common = is_reliable(groups_of_classes(ordered)[indices], np.inf)
    return low, high, np.array([each.reliable for each in spreads]) & common


def closed_form(
    metric: Metric,
    method: Method,
    counts: ClassCounts,
    indices: Array | slice,
    rows: Any,
    confidence: float,
) -> tuple[Array, Array, Array]:
    """The same for a metric that needs no resamples, over any leading axes."""
    if method is Method.SHARE_OF_ROWS:
        right, wrong = tablewide.right_and_wrong(counts)
        hits = right if metric.higher_is_better else wrong
        return *inference.wilson(hits, right + wrong, confidence), is_reliable(right + wrong, rows)
    one = counts.at(indices)
    outcomes = OutcomeArrays(*map(total, (one.tp, one.fp, one.fn, one.tn)))
    return class_intervals(metric, outcomes, rows, confidence)


def _averaged_in(spec: MetricSpec, counts: ClassCounts) -> Array:
    """By class. One that never occurred counts, unless `zero_division` leaves it out."""
    return (counts.tp + counts.fp + counts.fn != 0) | (not spec.skips_undefined)


def _positives_and_negatives(one: Outcomes) -> Array:
    return np.stack([total(one.tp + one.fn), total(one.fp + one.tn)], axis=-1)


def _effective_size_of(spec: MetricSpec, ordered: OrderedCounts, indices: Array | slice) -> Measure:
    """How much a table holds of the rows that the metric rests on. Recall rests on the positives
    alone, so groups that have none must not make it look certain."""
    metric, by_class = spec.metric, spec.average in ("binary", "macro")
    is_ratio = metric.basis is Basis.RATIO
    if metric.interval in _SHARES or spec.average in ("weighted", "samples"):
        return lambda c: c.total + 0.0

    def trials(c: ClassCounts) -> Array:
        if is_ratio:
            return metric.formula.parts(c.at(indices))[1] + 0.0
        if metric.basis is Basis.POSITIVE:
            return _positives_and_negatives(c.at(indices))
        return c.support[..., indices if metric.basis is Basis.CLASSES else slice(None)] + 0.0

    whole = trials(ordered.counts)
    if metric.basis is Basis.TABLE:  # agreement beyond chance weighs a class by p (1 - p)
        worth = 1 - whole / whole.sum()
    else:
        worth = divide(1.0, whole, 0.0) if by_class else np.ones(whole.size)
    return lambda c: total(trials(c) * worth)


def spread_of(spec: MetricSpec, ordered: OrderedCounts, pos_label: Label) -> Spread:
    effective_size = _effective_size_of(spec, ordered, spec.indices(ordered, pos_label))
    return spread_over_groups(measure_of(spec, ordered, pos_label), effective_size, ordered)


def grouped_interval(
    spec: MetricSpec, ordered: OrderedCounts, pos_label: Label, confidence: float
) -> tuple[Interval, Spread]:
    value, indices = spec.value(ordered, pos_label), spec.indices(ordered, pos_label)
    spread = spread_of(spec, ordered, pos_label)
    low, high = spread.ends(value, spec.metric.bounds, confidence)
    reliable = bool(spread.reliable) and not _has_rare_classes(spec, ordered, indices)
    return Interval(value, float(low), float(high), confidence, reliable), spread


def _has_rare_classes(spec: MetricSpec, ordered: OrderedCounts, indices: Array | slice) -> bool:
    """Whether too few groups have the classes that each decide a good part of the metric."""
    basis, every = spec.metric.basis, np.arange(ordered.labels.size)
    two_classes = ordered.classes <= 2 and not ordered.multilabel
    if basis is Basis.TABLE and (spec.metric.interval in _SHARES or not two_classes):
        return False
    if basis in (Basis.TABLE, Basis.POSITIVE) and two_classes:
        indices = every[: ordered.classes]
    elif spec.average not in ("binary", "macro"):
        return False
    indices = indices if isinstance(indices, np.ndarray) else every[indices]
    # The last of each is for a class that never occurred.
    counted = np.append(_averaged_in(spec, ordered.counts), True)[indices]
    return _are_rare(np.append(groups_of_classes(ordered), 0)[indices][counted])


def _are_rare(sizes: Array) -> bool:
    """Given the independent units, rows or groups, in which each class is true."""
    rare = sizes < (_FEWEST_A_CLASS if sizes.size <= 10 else 5)
    return not rare.size or bool(rare.mean() >= 0.1)


def closed_interval(
    spec: MetricSpec, ordered: OrderedCounts, pos_label: Label, confidence: float
) -> Interval | None:
    """Of rows without groups. None if the metric needs resamples."""
    if (method := spec.method(ordered)) is Method.RESAMPLE:
        return None
    indices, rows = spec.indices(ordered, pos_label), ordered.numbers.n_samples
    low, high, reliable = closed_form(
        spec.metric, method, ordered.counts, indices, rows, confidence
    )
    value = spec.value(ordered, pos_label)
    return Interval(value, float(low), float(high), confidence, bool(reliable))


def why_not(spec: MetricSpec, ordered: OrderedCounts) -> str | None:
    """The reason, if the metric has no interval, or multilabel counts do not determine it."""
    if reason := spec.why_no_interval():
        return reason
    method = spec.metric.interval
    if (
        not ordered.multilabel
        or ordered.grouped
        or spec.of_one_class
        or spec.average in ("micro", "samples")
        or method is Method.SHARE_OF_ROWS
        or (method is Method.SHARE_OF_LABELS and ordered.averaged == ordered.labels.size)
    ):
        return None
    return (
        f"{spec.name} depends on which labels share rows, which multilabel counts do not keep; "
        "single labels, micro and samples averages, and accuracy have intervals, and with groups "
        "(--groups) all do"
    )


def measure_of(spec: MetricSpec, ordered: OrderedCounts, pos_label: Label) -> Measure:
    """The metric of resampled tables. A class that is absent from one leaves its average, unless
    labels declared it, just as it would if those rows were the data."""
    indices = spec.indices(ordered, pos_label)
    if ordered.declared or ordered.multilabel:
        return lambda c: spec.values(c, indices)
    return lambda c: spec.values(replace(c, present=c.tp + c.fp + c.fn > 0), indices)


def _rows_in_play(spec: MetricSpec, ordered: OrderedCounts, indices: Array | slice) -> int:
    """Of multilabel rows, those that are wholly negative say nothing about most ratios. Nor do
    rows of the commonest grade say much about agreement beyond chance."""
    counts = ordered.counts
    if spec.metric.needs_order:
        return int(counts.total - counts.support.max())
    assert isinstance(counts, MultilabelCounts) and counts.rows is not None
    if spec.metric.basis is not Basis.RATIO or spec.metric.needs_negatives:
        return ordered.numbers.n_samples if spec.label is None else int(counts.known[indices][0])
    if spec.label is not None:
        return int(JACCARD.parts(counts.at(indices))[1][0])
    rows = OutcomeArrays(counts.rows.tp, counts.rows.fp, counts.rows.fn, counts.rows.tp)
    return int(counts.rows.amounts[spec.metric.formula.parts(rows)[1] > 0].sum())


def resampled_interval(
    spec: MetricSpec, ordered: OrderedCounts, pos_label: Label, draws: Array, confidence: float
) -> Interval:
    counts, indices = ordered.counts, spec.indices(ordered, pos_label)
    value = spec.value(ordered, pos_label)
    ends = [
        *inference.central_range(inference.unbiased(draws, value), confidence, spec.metric.bounds)
    ]
    # Resamples cannot show what never happened. As Wilson's interval does, the ends allow for
    # z**2 more mistakes, or as many more hits: that matters only where there are hardly any.
    extra = inference.z_of(confidence) ** 2
    if ordered.multilabel or spec.metric.needs_order:
        reach = inference.unseen_share(_rows_in_play(spec, ordered, indices), confidence)
        ends += [value * (1 - reach), value + (1 - value) * reach]
    else:
        each = np.zeros(ordered.labels.size + 1)  # the last is for a class that never occurred
        each[indices] = extra / each[indices].size
        each = each[:-1] * _averaged_in(spec, counts)
        tp, fp, fn = counts.tp + 0.0, counts.fp + 0.0, counts.fn + 0.0
        unseen = ClassCounts(
            counts.labels,
            np.array([tp + each, tp]),
            np.array([fp, fp + each]),
            np.array([fn, fn + each]),
        )
        ends += np.clip(spec.values(unseen, indices), *spec.metric.bounds).tolist()
    classes = counts.at(indices)
    stays = ordered.declared and not (spec.skips_undefined or spec.metric.needs_order)
    support = (classes.tp + classes.fn)[stays | (classes.tp + classes.fn + classes.fp > 0)]
    is_one = spec.metric.basis is Basis.POSITIVE
    rare = _are_rare(_positives_and_negatives(classes) if is_one else support)
    reliable = (
        ordered.numbers.n_samples >= _FEWEST_ROWS and not rare and np.isnan(draws).mean() < 0.01
    )
    low, high = float(np.nanmin([*ends, value])), float(np.nanmax([*ends, value]))
    return Interval(value, low, high, confidence, bool(reliable))


def label_intervals(
    ordered: OrderedCounts,
    metrics: Sequence[MetricSpec],
    pos_label: Label,
    resampling: Resampling,
    draws: Sequence[Array] | Array | None = None,
) -> list[tuple[Interval, Spread | None]]:
    """The metrics that need resamples share them. `draws` has them, if they are made already."""
    confidence = resampling.confidence
    if ordered.grouped:
        return [grouped_interval(spec, ordered, pos_label, confidence) for spec in metrics]
    closed = [closed_interval(spec, ordered, pos_label, confidence) for spec in metrics]
    rest = [spec for spec, found in zip(metrics, closed, strict=True) if found is None]
    if draws is not None:
        draws = [own for own, found in zip(draws, closed, strict=True) if found is None]
    elif ordered.multilabel or not rest:
        draws = [_multilabel_draws(spec, ordered, resampling) for spec in rest]
    else:
        draws = _draws(rest, ordered, pos_label, resampling)
    resampled = (
        resampled_interval(spec, ordered, pos_label, values, confidence)
        for spec, values in zip(rest, draws, strict=True)
    )
    return [(found or next(resampled), None) for found in closed]


def label_interval(
    spec: MetricSpec, ordered: OrderedCounts, pos_label: Label, resampling: Resampling
) -> Interval:
    """Of one metric of the whole, without the cost of an `Estimate`. Raises if there is none."""
    if reason := why_no_intervals(ordered) or why_not(spec, ordered):
        spec.indices(ordered, pos_label)  # raises first, if the metric does not suit the counts
        raise ValueError(reason)
    return label_intervals(ordered, [spec], pos_label, resampling)[0][0]


def _draws(
    metrics: list[MetricSpec], ordered: OrderedCounts, pos_label: Label, resampling: Resampling
) -> Array:
    cells = ordered.cells.project(TRUTH, PRED)  # sorted, so that no split of the rows matters
    tabulate = Tabulator(ordered, cells[TRUTH], cells[PRED])
    measures = [measure_of(spec, ordered, pos_label) for spec in metrics]

    def measure(draws: Array) -> Array:
        counts = tabulate(draws)
        return np.array([each(counts) for each in measures])

    amounts = cells.amounts.astype(np.int64)
    return resample(amounts, measure, resampling.resamples, resampling.seed, ordered.labels.size)


def _multilabel_draws(spec: MetricSpec, ordered: OrderedCounts, resampling: Resampling) -> Array:
    counts = ordered.counts
    assert isinstance(counts, MultilabelCounts) and counts.rows is not None
    if spec.label is not None:  # one column is a table of four cells
        one = counts.at(spec.indices(ordered, None))
        cells = np.concatenate([one.tp, one.fp, one.fn, one.tn])
        tp, fp, fn, exact = np.eye(4, dtype=int)
        kinds, width = RowCounts(tp, fp, fn, exact, cells), 1
    else:
        kinds, width = counts.rows, ordered.averaged
    if not kinds.amounts.any():  # the label has no known cell
        return np.full(resampling.resamples, np.nan)
    outcomes = np.array([kinds.tp, kinds.fp, kinds.fn, kinds.tn(width)], float)

    def measure(draws: Array) -> Array:
        tp, fp, fn, tn = (outcomes @ draws.T)[..., None]  # pooled over the columns, as one
        unknown = None if kinds.unknown is None else (draws @ kinds.unknown)[:, None]
        rows, labels = replace(kinds, amounts=draws), counts.labels[:width]
        return spec.values(
            MultilabelCounts(labels, tp, fp, fn, tn, draws.sum(axis=1), rows, unknown), slice(None)
        )

    return resample(kinds.amounts, measure, resampling.resamples, resampling.seed)
