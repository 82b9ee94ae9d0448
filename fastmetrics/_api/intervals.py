"""Confidence intervals from counts. docs/statistics.md explains the methods."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import check_integer, check_number
from .._base.types import Array, Label
from .._counting.resampling import Tabulator, resample
from .._counting.tables import ClassCounts, MultilabelCounts, RowCounts
from .._formulas import inference, overall
from .._formulas.ratios import JACCARD, SPECIFICITY, Counted, Outcomes, Ratio
from .metrics import Metric, Overall
from .table import Table

_FEWEST_ROWS = 30
_FEWEST_A_CLASS = 10


@dataclass(frozen=True)
class Interval:
    """`reliable` is false where the data are too few to judge by."""

    value: float
    low: float
    high: float
    confidence: float
    reliable: bool


class Settings(NamedTuple):
    confidence: float
    resamples: int
    seed: int

    @classmethod
    def checked(cls, confidence: Any, resamples: Any, seed: Any) -> "Settings":
        level = check_number("confidence", confidence, 0, 1, strict=True)
        # With fewer, no resample would lie beyond the ends.
        fewest = max(round(2 / (1 - level)), 20)
        return cls(
            level, check_integer("resamples", resamples, fewest), check_integer("seed", seed, 0)
        )


def refuse_weights(table: Table) -> None:
    if table.tally.weights != "none":
        raise ValueError(
            "an interval resamples rows, but weighted counts do not say how the weight was spread "
            "over them; if the weights are numbers of rows, pass them as counts (--count)"
        )


def class_interval(
    ratio: Ratio, classes: Outcomes, confidence: float
) -> tuple[Array, Array, Array] | None:
    """The ends and the trials, if the ratio is a proportion. F1 is a rising function of one."""
    if ratio.name == "f1":
        hits, trials = JACCARD.parts(classes)
        low, high = (2 * end / (1 + end) for end in inference.wilson(hits, trials, confidence))
        return low, high, trials
    hits, trials = ratio.parts(classes)
    return (
        None
        if ratio.name.startswith("f")
        else (*inference.wilson(hits, trials, confidence), trials)
    )


def enough_trials(trials: float, table: Table) -> bool:
    return trials >= _FEWEST_A_CLASS and table.tally.n_samples >= _FEWEST_ROWS


def is_accuracy(metric: Metric, table: Table) -> bool:
    """Whether it is the share of right rows, or of wrong ones."""
    if metric.name in ("accuracy", "zero_one_loss"):
        return True
    pooled = metric.name in ("precision_micro", "recall_micro", "f1_micro", "recall_weighted")
    return not table.multilabel and (
        metric.name == "hamming_loss" or (pooled and table.averaged == table.labels.size)
    )


def of_proportion(
    metric: Metric, table: Table, pos_label: Label, confidence: float
) -> Interval | None:
    value, found = metric.value(table, pos_label), None
    if is_accuracy(metric, table):
        right, wrong = overall.right_and_wrong(table.counts)
        hits = right if metric.higher_is_better else wrong
        found = *inference.wilson(hits, right + wrong, confidence), right + wrong
    elif isinstance(metric.formula, Ratio) and metric.average == "binary":
        found = class_interval(
            metric.formula, table.counts.at(metric.places(table, pos_label)), confidence
        )
    elif isinstance(metric.formula, Overall) and metric.formula.over == "positive":
        c = table.counts.at(metric.places(table, pos_label))
        tp, fp, fn, tn = (int(each[0]) for each in (c.tp, c.fp, c.fn, c.tn))
        top, bottom = (tp, fp) if metric.higher_is_better else (fn, tn)
        ends = inference.ratio_of_shares((top, tp + fn), (bottom, fp + tn), confidence)
        found = np.array(ends[0]), np.array(ends[1]), np.array(min(tp + fn, fp + tn))
    if found is None:
        return None
    low, high, trials = (each.item() for each in found)
    return Interval(
        value,
        low,
        high,
        confidence,
        enough_trials(trials, table),
    )


def why_not(metric: Metric, table: Table) -> str | None:
    """The reason, if a multilabel table does not determine the metric's resampling."""
    if not table.multilabel or is_accuracy(metric, table):
        return None
    if isinstance(metric.formula, Ratio) and metric.average == "binary":
        return None
    if metric.average in ("micro", "samples") or (
        metric.name == "hamming_loss" and table.averaged == table.labels.size
    ):
        return None
    return (
        f"{metric.name} depends on which labels share rows, which multilabel counts do not keep; "
        "single labels, micro and samples averages, and accuracy have intervals"
    )


def measure_of(metric: Metric, table: Table, pos_label: Label) -> Callable[[ClassCounts], Array]:
    """The metric of resampled tables. A class that is absent from one leaves its average, unless
    labels declared it, just as it would if those rows were the data."""
    places = metric.places(table, pos_label)
    return lambda c: metric.values(c, places, None if table.declared else c.tp + c.fp + c.fn > 0)


def _rows_in_play(metric: Metric, table: Table, places: Array | slice) -> int:
    """Of multilabel rows, those that are wholly negative say nothing about most ratios."""
    counts = table.counts
    assert isinstance(counts, MultilabelCounts) and counts.rows is not None
    if not isinstance(metric.formula, Ratio) or metric.formula is SPECIFICITY:
        return table.tally.n_samples
    if metric.label is not None:
        return int(JACCARD.parts(counts.at(places))[1][0])
    rows = Counted(counts.rows.tp, counts.rows.fp, counts.rows.fn, counts.rows.tp)
    return int(counts.rows.amounts[metric.formula.parts(rows)[1] > 0].sum())


def of_draws(
    metric: Metric, table: Table, pos_label: Label, draws: Array, confidence: float
) -> Interval:
    value, counts, places = (
        metric.value(table, pos_label),
        table.counts,
        metric.places(table, pos_label),
    )
    ends = [*inference.middle(inference.unbiased(draws, value), confidence, metric.bounds)]
    # Resamples cannot show what never happened. As Wilson's interval does, the ends allow for
    # z**2 more mistakes, or as many more hits: that matters only where there are hardly any.
    extra = inference.z_of(confidence) ** 2
    if table.multilabel:
        reach = inference.unseen_share(_rows_in_play(metric, table, places), confidence)
        ends += [value * (1 - reach), value + (1 - value) * reach]
    else:
        each = np.zeros(table.labels.size + 1)  # the last is for a class that never occurred
        each[places] = extra / each[places].size
        each = each[:-1]
        tp, fp, fn = counts.tp + 0.0, counts.fp + 0.0, counts.fn + 0.0
        unseen = ClassCounts(
            counts.labels,
            np.array([tp + each, tp]),
            np.array([fp, fp + each]),
            np.array([fn, fn + each]),
        )
        ends += np.clip(metric.values(unseen, places), *metric.bounds).tolist()
    classes = counts.at(places)
    support = (classes.tp + classes.fn)[table.declared | (classes.tp + classes.fn + classes.fp > 0)]
    rare = np.mean(support < (_FEWEST_A_CLASS if support.size <= 10 else 5)) if support.size else 1
    reliable = (
        table.tally.n_samples >= _FEWEST_ROWS and rare < 0.1 and np.isnan(draws).mean() < 0.01
    )
    low, high = float(np.nanmin([*ends, value])), float(np.nanmax([*ends, value]))
    return Interval(value, low, high, confidence, bool(reliable))


def intervals(
    table: Table, metrics: Sequence[Metric], pos_label: Label, settings: Settings
) -> dict[str, Interval]:
    """The metrics that need resamples share them."""
    refuse_weights(table.check_filled())
    found = {}
    for metric in metrics:
        metric.places(table, pos_label)
        if reason := why_not(metric, table):
            raise ValueError(reason)
        found[metric.name] = of_proportion(metric, table, pos_label, settings.confidence)
    rest = [metric for metric in metrics if found[metric.name] is None]
    if table.multilabel:
        draws: Any = [_multilabel_draws(metric, table, settings) for metric in rest]
    else:
        draws = _draws(rest, table, pos_label, settings) if rest else []
    for metric, values in zip(rest, draws, strict=True):
        found[metric.name] = of_draws(metric, table, pos_label, values, settings.confidence)
    return {name: interval for name, interval in found.items() if interval}


def _draws(metrics: list[Metric], table: Table, pos_label: Label, settings: Settings) -> Array:
    cells = table.cells
    order = np.lexsort((cells.pred, cells.truth))  # so that how the rows were split does not matter
    tabulate = Tabulator(table.labels, cells.truth[order], cells.pred[order])
    measures = [measure_of(metric, table, pos_label) for metric in metrics]

    def measure(draws: Array) -> Array:
        counts = tabulate(draws)
        return np.array([each(counts) for each in measures])

    amounts = cells.amounts[order].astype(np.int64)
    return resample(amounts, measure, settings.resamples, settings.seed, table.labels.size)


def _multilabel_draws(metric: Metric, table: Table, settings: Settings) -> Array:
    counts = table.counts
    assert isinstance(counts, MultilabelCounts) and counts.rows is not None
    if metric.label is not None:  # one column is a table of four cells
        one = counts.at(metric.places(table, None))
        cells = np.concatenate([one.tp, one.fp, one.fn, one.tn])
        kinds, width = RowCounts.of(list(np.eye(4, dtype=int)), cells), 1
    else:
        kinds, width = counts.rows, table.averaged
    outcomes = np.array(
        [kinds.tp, kinds.fp, kinds.fn, width - kinds.tp - kinds.fp - kinds.fn], float
    )

    def measure(draws: Array) -> Array:
        tp, fp, fn, tn = (outcomes @ draws.T)[..., None]  # pooled over the columns, as one
        rows = RowCounts(kinds.tp, kinds.fp, kinds.fn, kinds.exact, draws)
        labels = counts.labels[:width]
        return metric.values(
            MultilabelCounts(labels, tp, fp, fn, tn, draws.sum(axis=1), rows), slice(None)
        )

    return resample(kinds.amounts, measure, settings.resamples, settings.seed)
