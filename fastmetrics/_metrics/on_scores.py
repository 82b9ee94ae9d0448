"""A named metric on counted scores, for the whole or for every slice."""

import numpy as np

from .._base.errors import counted, listed, shown
from .._base.types import Array, Label
from .._counting.options import RANKS_NEED, Kept, Scoring
from .._counting.ordered import OrderedCounts
from .._counting.scores.bins import COLUMN, Curves
from .._counting.scores.tables import ScoreSums, has_improper
from .._counting.table import SLICE, TRUTH, Table
from .._counting.tallies import Tally, as_slice
from .._formulas.ratios import divide
from .._inputs.labels import position, values_of
from .._inputs.spelling import label_from_text
from .registry import Summary
from .specs import MetricSpec, find_any_metric


def scoring_of(ordered: OrderedCounts) -> Scoring:
    assert ordered.options.scoring is not None
    return ordered.options.scoring


def named_metrics(scoring: Scoring) -> list[MetricSpec]:
    """Those on scores, among the ones in `metrics=`."""
    return [spec for spec in map(find_any_metric, scoring.metrics) if spec.on_scores]


def not_kept(wanted: str, scoring: Scoring, missing: str) -> str:
    return (
        f"these scores keep only what metrics=[{listed(scoring.metrics)}] need; for {wanted}, "
        f"count them again with {missing} among those, or with no metrics="
    )


def check_curves(ordered: OrderedCounts, wanted: str) -> None:
    if Kept.CURVES not in (scoring := scoring_of(ordered)).kept:
        raise ValueError(not_kept(wanted, scoring, "roc_auc"))


def _sliced(ordered: OrderedCounts, slices: int | None) -> Tally:
    """The whole counts as one slice."""
    return as_slice(ordered.whole, 0) if slices is None else ordered.ungrouped


def other_scored_class(ordered: OrderedCounts) -> Label:
    """The class that a single score is for, if the positive class is now another; or else None."""
    scoring, positive = scoring_of(ordered), ordered.options.positive
    if scoring.columns.size or not (positive.size and scoring.positive.size):
        return None
    (scored,) = values_of(scoring.positive)
    return None if position(positive, scored) == 0 else scored


def column_of(spec: MetricSpec, ordered: OrderedCounts) -> int | None:
    """The one column of scores that the metric is of; None if it is an average over them."""
    scoring = scoring_of(ordered)
    classes = scoring.columns if scoring.columns.size else scoring.positive
    if spec.label is not None:
        if (place := position(classes, label_from_text(spec.label, classes))) < 0:
            raise ValueError(
                f"there are no scores for {shown(spec.label)}, only for {listed(classes)}"
            )
        return place
    if not scoring.columns.size:
        return 0
    if spec.average != "binary" or ordered.multilabel or classes.size != 2:
        return None
    return (
        position(classes, scoring.positive[0]) if scoring.positive.size else int(classes.argmax())
    )


def columns_of(spec: MetricSpec, ordered: OrderedCounts, bins: Table) -> Table:
    """The bins of the columns that the metric reads."""
    column, columns = column_of(spec, ordered), scoring_of(ordered).columns
    if columns.size and column is not None:
        return bins.where(bins[COLUMN] == column)
    ignored = ordered.options.index_of_ignored(columns)  # no class, so no average runs over it
    return bins if ignored is None else bins.where(bins[COLUMN] != ignored)


def bins_of(spec: MetricSpec, ordered: OrderedCounts, slices: int | None = None) -> Table:
    """The curves that the metric is computed from."""
    bins = _sliced(ordered, slices).bins
    assert bins is not None
    bins = columns_of(spec, ordered, bins)
    return bins.project(SLICE) if spec.average == "micro" else bins


def sums_of(table: Table, weight: Array, ordered: OrderedCounts) -> ScoreSums:
    """Given the weight of each of the table's slices."""
    columns = scoring_of(ordered).columns.size
    exclusive = bool(columns) and not ordered.multilabel
    sums = ScoreSums.of(table, weight, columns or 1, exclusive=exclusive)
    if ordered.options.unknown:  # each known cell lies in one bin of calibration
        return sums._replace(judged=(sums.negatives + sums.positives).sum(axis=1))
    return sums


def score_sums(ordered: OrderedCounts, slices: int | None = None) -> ScoreSums:
    tally = _sliced(ordered, slices)
    assert tally.sums is not None
    return sums_of(tally.sums, tally.by_weight.sums((SLICE, slices or 1)), ordered)


def check_positive(ordered: OrderedCounts) -> None:
    """No single batch shows this: any class may be absent from one."""
    scoring, classes = scoring_of(ordered), ordered.labels[: ordered.classes]
    if scoring.assumed and scoring.predicted:  # a class that is only predicted leaves no doubt
        classes = ordered.labels[np.unique(ordered.cells[TRUTH])]
    check_scored_class(scoring, classes)


def check_scored_class(scoring: Scoring, classes: Array) -> None:
    """Given the classes of all rows."""
    if scoring.width != 1 or not scoring.positive.size or classes.size < 2:
        return
    absent = position(classes, scoring.positive[0]) < 0
    if scoring.assumed and (absent or classes.size > 2):
        raise ValueError(
            f"y_true holds {listed(classes)}; set pos_label to the class that is scored"
        )
    if absent:
        raise ValueError(
            f"pos_label={shown(scoring.positive[0])} is not one of the classes, {listed(classes)}"
        )


def why_unsuited(
    spec: MetricSpec, ordered: OrderedCounts, *, improper: bool | None = None
) -> str | None:
    """The reason, if these scores cannot give the metric. Of scores that were not counted,
    `improper` says whether any is not a probability."""
    metric, scoring = spec.metric, scoring_of(ordered)
    if reason := spec.why_not_counted():
        return reason
    if scoring.metrics and metric.name not in (n.metric.name for n in named_metrics(scoring)):
        return not_kept(spec.name, scoring, "it")
    if improper is None and not ordered.tally.sums:
        return None
    scored = other_scored_class(ordered)
    if metric.summary is Summary.CURVES and spec.label is None and scored is not None:
        return (
            f"the scores are for {shown(scored)}, which is not the positive class; name that "
            f"class, as in {metric.name}[{scored}]"
        )
    if metric.summary is Summary.RANKS and not ordered.options.ranks_classes:
        return f"{spec.name} needs {RANKS_NEED}"
    if metric.summary is Summary.SUMS and (improper or has_improper(ordered.tally)):
        return (
            f"{spec.name} needs probabilities, which lie from 0 to 1 and sum to 1 over exclusive "
            "classes, but these scores are not; if they are logits, pass logits=True (--logits)"
        )
    return None


def score_figures(spec: MetricSpec, ordered: OrderedCounts, slices: int | None = None) -> Array:
    """Three rows: the value, and the least and most that the exact value can be.

    `spec.fill` stands in for a curve that has no value, and NaN leaves it out of the mean.
    """
    if reason := why_unsuited(spec, ordered):
        raise ValueError(reason)
    if not ordered.tally.sums:
        return np.full((3, slices or 1), np.nan)
    if spec.metric.summary is not Summary.CURVES:
        return np.tile(spec.metric.formula(score_sums(ordered, slices)), (3, 1))
    bins = bins_of(spec, ordered, slices)
    if not bins.size:
        return np.full((3, slices or 1), np.nan)
    curves = Curves.as_stored(bins)
    owners = bins[SLICE][curves.starts[:-1]]
    figures, weights, undefined = curve_figures(spec, curves, is_mean=is_mean(spec, ordered))

    def sums(values: Array) -> Array:
        return np.bincount(owners, values, slices or 1)

    weighted = [sums(np.where(weights == 0, 0, row * weights)) for row in figures]
    means = divide(np.array(weighted), sums(weights))
    if spec.fill is not None:  # a weighted mean of classes that all lack positives
        means[:, (sums(weights) == 0) & (sums(undefined) > 0)] = spec.fill
    return means


def curve_figures(spec: MetricSpec, curves: Curves, *, is_mean: bool) -> tuple[Array, Array, Array]:
    """By curve: its value and bounds as they count in a mean, its weight there, and whether it has
    no value of its own."""
    figures = spec.metric.formula(curves)
    undefined = np.isnan(figures[0])
    weighted = spec.average == "weighted"
    weights = curves.sums(curves.positives) if weighted else np.ones(undefined.size)
    if spec.skips_undefined:
        weights = np.where(undefined, 0, weights)
    elif spec.fill is not None:
        figures[:, undefined] = spec.fill
    elif is_mean:
        figures[:, undefined] = spec.metric.absent_class
    return figures, weights, undefined


def is_mean(spec: MetricSpec, ordered: OrderedCounts) -> bool:
    return column_of(spec, ordered) is None and spec.average != "micro"


def absent_classes_note(
    spec: MetricSpec, ordered: OrderedCounts, slices: int | None = None
) -> str | None:
    """If a mean of curves counts some class that has no positives, and the caller has not said how.
    With `slices`, if that of any slice does."""
    counts_as = spec.metric.absent_class
    if spec.fill is not None or np.isnan(counts_as) or not ordered.tally.bins:
        return None
    if not is_mean(spec, ordered) or not (bins := bins_of(spec, ordered, slices)).size:
        return None
    curves = Curves.as_stored(bins)
    absent = bins.where(curves.starts[:-1][curves.sums(curves.positives) == 0])
    if not absent.size:
        return None
    classes = scoring_of(ordered).columns[np.unique(absent[COLUMN])]
    where = "" if slices is None else f" in {counted(np.unique(absent[SLICE]).size, 'slice')}"
    return (
        f"{spec.name} counts a label with no positives as {counts_as:g}, and there are none for "
        f"{listed(classes)}{where}"
    )
