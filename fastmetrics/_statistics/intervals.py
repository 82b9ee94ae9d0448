"""Confidence intervals from counts. docs/statistics.md explains the methods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import check_integer, check_number, shown
from .._base.naming import public
from .._base.types import Array, Label
from .._counting.arranged import Arranged
from .._counting.groups import groups_of_classes
from .._counting.labels.bootstrap import Tabulator, resample
from .._counting.labels.outcomes import ClassCounts, MultilabelCounts, RowCounts
from .._counting.table import PRED, TRUTH
from .._formulas import inference, tablewide
from .._formulas.ratios import JACCARD, OutcomeArrays, Outcomes, divide, total
from .._metrics.named import Named
from .._metrics.registry import Basis, Method, Metric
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

    def __init__(self, named: Named, value: Array, least: Array, most: Array) -> None:
        self.named, self.value, self.least, self.most = named, value, least, most
        self.low, self.high = np.full((2, value.size), np.nan)
        self.reliable, self.confidence = np.zeros(value.size, bool), np.nan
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
        if self.named.on_scores:
            return f"{self.named.name} is undefined, as a class has no positive or no negative"
        return f"{self.named.name} is undefined for these counts"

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


def why_no_intervals(arranged: Arranged) -> str | None:
    """The reason, if the weights of these counts rule out an interval of any metric."""
    if arranged.tally.weights == "none":
        return None
    if not arranged.grouped:
        return (
            "an interval resamples rows, but weighted counts do not say how the weight was spread "
            "over them; if the weights are numbers of rows, pass them as counts (--count), and "
            "otherwise name independent groups (--groups), which may be single rows"
        )
    if (arranged.tally.by_weight.amounts < 0).any():
        return "an interval cannot be found with a negative sample_weight"
    return None


def is_reliable(trials: Array, rows: Any) -> Array:
    return (trials >= _FEWEST_A_CLASS) & (rows >= _FEWEST_ROWS)


def class_intervals(
    metric: Metric, classes: Outcomes, rows: Any, confidence: float
) -> tuple[Array, Array, Array]:
    """For each class by itself: the ends, and whether they are reliable."""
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
    metric: Metric, arranged: Arranged, places: Array, confidence: float
) -> tuple[Array, Array, Array]:
    """The same for some classes of the whole, with or without groups."""
    classes = arranged.counts.at(places)
    if not arranged.grouped:
        return class_intervals(metric, classes, arranged.numbers.n_samples, confidence)

    def measure(counts: ClassCounts) -> Array:
        hits, trials = metric.formula.parts(counts.at(places))
        return np.stack([divide(hits, trials), trials], axis=-1)

    spreads, values = spreads_over_groups(measure, arranged), divide(*metric.formula.parts(classes))
    low, high = np.transpose(
        [s.ends(value, metric.bounds, confidence) for s, value in zip(spreads, values, strict=True)]
    )
    common = is_reliable(groups_of_classes(arranged)[places], np.inf)
    return low, high, np.array([each.reliable for each in spreads]) & common


def closed_form(
    metric: Metric,
    method: Method,
    counts: ClassCounts,
    places: Array | slice,
    rows: Any,
    confidence: float,
) -> tuple[Array, Array, Array]:
    """The same for a metric that needs no resamples, over any leading axes."""
    if method is Method.SHARE_OF_ROWS:
        right, wrong = tablewide.right_and_wrong(counts)
        hits = right if metric.higher_is_better else wrong
        return *inference.wilson(hits, right + wrong, confidence), is_reliable(right + wrong, rows)
    one = counts.at(places)
    outcomes = OutcomeArrays(*map(total, (one.tp, one.fp, one.fn, one.tn)))
    return class_intervals(metric, outcomes, rows, confidence)


def _averaged_in(named: Named, counts: ClassCounts) -> Array:
    """By class. One that never occurred counts, unless `zero_division` leaves it out."""
    return (counts.tp + counts.fp + counts.fn != 0) | (not named.skips_undefined)


def _footing_of(named: Named, arranged: Arranged, places: Array | slice) -> Measure:
    """How much a table holds of the rows that the metric rests on. Recall rests on the positives
    alone, so groups that have none must not make it look certain."""
    metric, by_class = named.metric, named.average in ("binary", "macro")
    is_ratio = metric.basis is Basis.RATIO
    if metric.interval in _SHARES or named.average in ("weighted", "samples"):
        return lambda c: c.total + 0.0

    def trials(c: ClassCounts) -> Array:
        if is_ratio:
            return metric.formula.parts(c.at(places))[1] + 0.0
        return c.support[..., places if metric.basis is Basis.CLASSES else slice(None)] + 0.0

    whole = trials(arranged.counts)
    if metric.basis is Basis.TABLE:  # agreement beyond chance weighs a class by p (1 - p)
        worth = 1 - whole / whole.sum()
    else:
        worth = divide(1.0, whole, 0.0) if by_class else np.ones(whole.size)
    return lambda c: total(trials(c) * worth)


def spread_of(named: Named, arranged: Arranged, pos_label: Label) -> Spread:
    footing = _footing_of(named, arranged, named.places(arranged, pos_label))
    return spread_over_groups(measure_of(named, arranged, pos_label), footing, arranged)


def grouped_interval(
    named: Named, arranged: Arranged, pos_label: Label, confidence: float
) -> tuple[Interval, Spread]:
    value, places = named.value(arranged, pos_label), named.places(arranged, pos_label)
    spread = spread_of(named, arranged, pos_label)
    low, high = spread.ends(value, named.metric.bounds, confidence)
    reliable = bool(spread.reliable) and not _has_rare_classes(named, arranged, places)
    return Interval(value, float(low), float(high), confidence, reliable), spread


def _has_rare_classes(named: Named, arranged: Arranged, places: Array | slice) -> bool:
    """Whether too few groups have the classes that each decide a good part of the metric."""
    basis, every = named.metric.basis, np.arange(arranged.labels.size)
    if basis in (Basis.TABLE, Basis.POSITIVE):
        if named.metric.interval in _SHARES or arranged.classes > 2:
            return False
        places = every[: arranged.classes]
    elif named.average not in ("binary", "macro"):
        return False
    places = places if isinstance(places, np.ndarray) else every[places]
    # The last of each is for a class that never occurred.
    counted = np.append(_averaged_in(named, arranged.counts), True)[places]
    return _are_rare(np.append(groups_of_classes(arranged), 0)[places][counted])


def _are_rare(sizes: Array) -> bool:
    """Given the independent units, rows or groups, in which each class is true."""
    rare = sizes < (_FEWEST_A_CLASS if sizes.size <= 10 else 5)
    return not rare.size or bool(rare.mean() >= 0.1)


def closed_interval(
    named: Named, arranged: Arranged, pos_label: Label, confidence: float
) -> Interval | None:
    """Of rows without groups. None if the metric needs resamples."""
    if (method := named.method(arranged)) is Method.RESAMPLE:
        return None
    places, rows = named.places(arranged, pos_label), arranged.numbers.n_samples
    low, high, reliable = closed_form(
        named.metric, method, arranged.counts, places, rows, confidence
    )
    value = named.value(arranged, pos_label)
    return Interval(value, float(low), float(high), confidence, bool(reliable))


def why_not(named: Named, arranged: Arranged) -> str | None:
    """The reason, if multilabel counts do not determine the metric's resampling."""
    method = named.metric.interval
    if (
        not arranged.multilabel
        or arranged.grouped
        or named.of_one_class
        or named.average in ("micro", "samples")
        or method is Method.SHARE_OF_ROWS
        or (method is Method.SHARE_OF_LABELS and arranged.averaged == arranged.labels.size)
    ):
        return None
    return (
        f"{named.name} depends on which labels share rows, which multilabel counts do not keep; "
        "single labels, micro and samples averages, and accuracy have intervals, and with groups "
        "(--groups) all do"
    )


def measure_of(named: Named, arranged: Arranged, pos_label: Label) -> Measure:
    """The metric of resampled tables. A class that is absent from one leaves its average, unless
    labels declared it, just as it would if those rows were the data."""
    places = named.places(arranged, pos_label)
    if arranged.declared or arranged.multilabel:
        return lambda c: named.values(c, places)
    return lambda c: named.values(replace(c, present=c.tp + c.fp + c.fn > 0), places)


def _rows_in_play(named: Named, arranged: Arranged, places: Array | slice) -> int:
    """Of multilabel rows, those that are wholly negative say nothing about most ratios."""
    counts = arranged.counts
    assert isinstance(counts, MultilabelCounts) and counts.rows is not None
    if named.metric.basis is not Basis.RATIO or named.metric.needs_negatives:
        return arranged.numbers.n_samples
    if named.label is not None:
        return int(JACCARD.parts(counts.at(places))[1][0])
    rows = OutcomeArrays(counts.rows.tp, counts.rows.fp, counts.rows.fn, counts.rows.tp)
    return int(counts.rows.amounts[named.metric.formula.parts(rows)[1] > 0].sum())


def resampled_interval(
    named: Named, arranged: Arranged, pos_label: Label, draws: Array, confidence: float
) -> Interval:
    counts, places = arranged.counts, named.places(arranged, pos_label)
    value = named.value(arranged, pos_label)
    ends = [
        *inference.central_range(inference.unbiased(draws, value), confidence, named.metric.bounds)
    ]
    # Resamples cannot show what never happened. As Wilson's interval does, the ends allow for
    # z**2 more mistakes, or as many more hits: that matters only where there are hardly any.
    extra = inference.z_of(confidence) ** 2
    if arranged.multilabel:
        reach = inference.unseen_share(_rows_in_play(named, arranged, places), confidence)
        ends += [value * (1 - reach), value + (1 - value) * reach]
    else:
        each = np.zeros(arranged.labels.size + 1)  # the last is for a class that never occurred
        each[places] = extra / each[places].size
        each = each[:-1] * _averaged_in(named, counts)
        tp, fp, fn = counts.tp + 0.0, counts.fp + 0.0, counts.fn + 0.0
        unseen = ClassCounts(
            counts.labels,
            np.array([tp + each, tp]),
            np.array([fp, fp + each]),
            np.array([fn, fn + each]),
        )
        ends += np.clip(named.values(unseen, places), *named.metric.bounds).tolist()
    classes = counts.at(places)
    stays = arranged.declared and not named.skips_undefined
    support = (classes.tp + classes.fn)[stays | (classes.tp + classes.fn + classes.fp > 0)]
    rare = _are_rare(support)
    reliable = (
        arranged.numbers.n_samples >= _FEWEST_ROWS and not rare and np.isnan(draws).mean() < 0.01
    )
    low, high = float(np.nanmin([*ends, value])), float(np.nanmax([*ends, value]))
    return Interval(value, low, high, confidence, bool(reliable))


def label_intervals(
    arranged: Arranged,
    metrics: Sequence[Named],
    pos_label: Label,
    resampling: Resampling,
    draws: Sequence[Array] | Array | None = None,
) -> list[tuple[Interval, Spread | None]]:
    """The metrics that need resamples share them. `draws` has them, if they are made already."""
    confidence = resampling.confidence
    if arranged.grouped:
        return [grouped_interval(named, arranged, pos_label, confidence) for named in metrics]
    closed = [closed_interval(named, arranged, pos_label, confidence) for named in metrics]
    rest = [named for named, found in zip(metrics, closed, strict=True) if found is None]
    if draws is not None:
        draws = [own for own, found in zip(draws, closed, strict=True) if found is None]
    elif arranged.multilabel or not rest:
        draws = [_multilabel_draws(named, arranged, resampling) for named in rest]
    else:
        draws = _draws(rest, arranged, pos_label, resampling)
    resampled = (
        resampled_interval(named, arranged, pos_label, values, confidence)
        for named, values in zip(rest, draws, strict=True)
    )
    return [(found or next(resampled), None) for found in closed]


def _draws(
    metrics: list[Named], arranged: Arranged, pos_label: Label, resampling: Resampling
) -> Array:
    cells = arranged.cells.project(TRUTH, PRED)  # sorted, so that no split of the rows matters
    tabulate = Tabulator(arranged.labels, cells[TRUTH], cells[PRED])
    measures = [measure_of(named, arranged, pos_label) for named in metrics]

    def measure(draws: Array) -> Array:
        counts = tabulate(draws)
        return np.array([each(counts) for each in measures])

    amounts = cells.amounts.astype(np.int64)
    return resample(amounts, measure, resampling.resamples, resampling.seed, arranged.labels.size)


def _multilabel_draws(named: Named, arranged: Arranged, resampling: Resampling) -> Array:
    counts = arranged.counts
    assert isinstance(counts, MultilabelCounts) and counts.rows is not None
    if named.label is not None:  # one column is a table of four cells
        one = counts.at(named.places(arranged, None))
        cells = np.concatenate([one.tp, one.fp, one.fn, one.tn])
        tp, fp, fn, exact = np.eye(4, dtype=int)
        kinds, width = RowCounts(tp, fp, fn, exact, cells), 1
    else:
        kinds, width = counts.rows, arranged.averaged
    outcomes = np.array(
        [kinds.tp, kinds.fp, kinds.fn, width - kinds.tp - kinds.fp - kinds.fn], float
    )

    def measure(draws: Array) -> Array:
        tp, fp, fn, tn = (outcomes @ draws.T)[..., None]  # pooled over the columns, as one
        rows = RowCounts(kinds.tp, kinds.fp, kinds.fn, kinds.exact, draws)
        labels = counts.labels[:width]
        return named.values(
            MultilabelCounts(labels, tp, fp, fn, tn, draws.sum(axis=1), rows), slice(None)
        )

    return resample(kinds.amounts, measure, resampling.resamples, resampling.seed)
