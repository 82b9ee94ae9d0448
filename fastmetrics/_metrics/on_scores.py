"""A named metric on counted scores, for the whole or for every slice."""

import numpy as np

from .._base.errors import counted, listed, shown
from .._base.types import Array, Label
from .._counting.arranged import Arranged
from .._counting.options import Scoring
from .._counting.scores.bins import COLUMN, Curves
from .._counting.scores.tables import ScoreSums, has_improper
from .._counting.table import SLICE, TRUTH, Table
from .._counting.tallies import Tally, as_slice
from .._formulas.ratios import divide
from .._inputs.labels import position, values_of
from .._inputs.spelling import label_from_text
from .named import Named
from .registry import Summary


def scoring_of(arranged: Arranged) -> Scoring:
    assert arranged.options.scoring is not None
    return arranged.options.scoring


def _sliced(arranged: Arranged, slices: int | None) -> Tally:
    """The whole counts as one slice."""
    return as_slice(arranged.whole, 0) if slices is None else arranged.ungrouped


def other_scored_class(arranged: Arranged) -> Label:
    """The class that a single score is for, if the positive class is now another; or else None."""
    scoring, positive = scoring_of(arranged), arranged.options.positive
    if scoring.columns.size or not (positive.size and scoring.positive.size):
        return None
    (scored,) = values_of(scoring.positive)
    return None if position(positive, scored) == 0 else scored


def column_of(named: Named, arranged: Arranged) -> int | None:
    """The one column of scores that the metric is of; None if it is an average over them."""
    scoring = scoring_of(arranged)
    classes = scoring.columns if scoring.columns.size else scoring.positive
    if named.label is not None:
        if (place := position(classes, label_from_text(named.label, classes))) < 0:
            raise ValueError(
                f"there are no scores for {shown(named.label)}, only for {listed(classes)}"
            )
        return place
    if not scoring.columns.size:
        return 0
    if named.average != "binary" or arranged.multilabel or classes.size != 2:
        return None
    return (
        position(classes, scoring.positive[0]) if scoring.positive.size else int(classes.argmax())
    )


def columns_of(named: Named, arranged: Arranged, bins: Table) -> Table:
    """The bins of the columns that the metric reads."""
    column, columns = column_of(named, arranged), scoring_of(arranged).columns
    if columns.size and column is not None:
        return bins.where(bins[COLUMN] == column)
    ignored = arranged.options.place_of_ignored(columns)  # no class, so no average runs over it
    return bins if ignored is None else bins.where(bins[COLUMN] != ignored)


def bins_of(named: Named, arranged: Arranged, slices: int | None = None) -> Table:
    """The curves that the metric is computed from."""
    bins = _sliced(arranged, slices).bins
    assert bins is not None
    bins = columns_of(named, arranged, bins)
    return bins.project(SLICE) if named.average == "micro" else bins


def sums_of(table: Table, weight: Array, arranged: Arranged) -> ScoreSums:
    """Given the weight of each of the table's slices."""
    columns = scoring_of(arranged).columns.size
    exclusive = bool(columns) and not arranged.multilabel
    return ScoreSums.of(table, weight, columns or 1, exclusive=exclusive)


def score_sums(arranged: Arranged, slices: int | None = None) -> ScoreSums:
    tally = _sliced(arranged, slices)
    assert tally.sums is not None
    return sums_of(tally.sums, tally.by_weight.sums((SLICE, slices or 1)), arranged)


def check_positive(arranged: Arranged) -> None:
    """No single batch shows this: any class may be absent from one."""
    scoring, classes = scoring_of(arranged), arranged.labels[: arranged.classes]
    if scoring.assumed and scoring.predicted:  # a class that is only predicted leaves no doubt
        classes = arranged.labels[np.unique(arranged.cells[TRUTH])]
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


def why_unsuited(named: Named, arranged: Arranged, *, improper: bool | None = None) -> str | None:
    """The reason, if these scores cannot give the metric. Of scores that were not counted,
    `improper` says whether any is not a probability."""
    metric, scoring = named.metric, scoring_of(arranged)
    if metric.summary is None:
        return f"{named.name} needs the rows themselves; use the function {metric.drop_in}"
    if improper is None and not arranged.tally.bins:
        return None
    scored = other_scored_class(arranged)
    if metric.summary is Summary.CURVES and named.label is None and scored is not None:
        return (
            f"the scores are for {shown(scored)}, which is not the positive class; name that "
            f"class, as in {metric.name}[{scored}]"
        )
    if metric.summary is Summary.RANKS and (arranged.multilabel or not scoring.columns.size):
        return f"{named.name} needs one true class a row, and a column of scores for each class"
    if metric.summary is Summary.SUMS and (improper or has_improper(arranged.tally)):
        return (
            f"{named.name} needs probabilities, which lie from 0 to 1 and sum to 1 over exclusive "
            "classes, but these scores are not; if they are logits, pass logits=True (--logits)"
        )
    return None


def score_figures(named: Named, arranged: Arranged, slices: int | None = None) -> Array:
    """Three rows: the value, and the least and most that the exact value can be.

    `named.fill` stands in for a curve that has no value, and NaN leaves it out of the mean.
    """
    if reason := why_unsuited(named, arranged):
        raise ValueError(reason)
    if not arranged.tally.bins:
        return np.full((3, slices or 1), np.nan)
    if named.metric.summary is not Summary.CURVES:
        return np.tile(named.metric.formula(score_sums(arranged, slices)), (3, 1))
    bins = bins_of(named, arranged, slices)
    if not bins.size:
        return np.full((3, slices or 1), np.nan)
    curves = Curves.of(bins)
    owners = bins[SLICE][curves.starts[:-1]]
    figures, weights, undefined = curve_figures(named, curves, is_mean=is_mean(named, arranged))

    def sums(values: Array) -> Array:
        return np.bincount(owners, values, slices or 1)

    weighted = [sums(np.where(weights == 0, 0, row * weights)) for row in figures]
    means = divide(np.array(weighted), sums(weights))
    if named.fill is not None:  # a weighted mean of classes that all lack positives
        means[:, (sums(weights) == 0) & (sums(undefined) > 0)] = named.fill
    return means


def curve_figures(named: Named, curves: Curves, *, is_mean: bool) -> tuple[Array, Array, Array]:
    """By curve: its value and bounds as they count in a mean, its weight there, and whether it has
    no value of its own."""
    figures = named.metric.formula(curves)
    undefined = np.isnan(figures[0])
    weighted = named.average == "weighted"
    weights = curves.sums(curves.positives) if weighted else np.ones(undefined.size)
    if named.skips_undefined:
        weights = np.where(undefined, 0, weights)
    elif named.fill is not None:
        figures[:, undefined] = named.fill
    elif is_mean:
        figures[:, undefined] = named.metric.absent_class
    return figures, weights, undefined


def is_mean(named: Named, arranged: Arranged) -> bool:
    return column_of(named, arranged) is None and named.average != "micro"


def absent_classes_note(named: Named, arranged: Arranged, slices: int | None = None) -> str | None:
    """If a mean of curves counts some class that has no positives, and the caller has not said how.
    With `slices`, if that of any slice does."""
    counts_as = named.metric.absent_class
    if named.fill is not None or np.isnan(counts_as) or not arranged.tally.bins:
        return None
    if not is_mean(named, arranged) or not (bins := bins_of(named, arranged, slices)).size:
        return None
    curves = Curves.of(bins)
    absent = bins.where(curves.starts[:-1][curves.sums(curves.positives) == 0])
    if not absent.size:
        return None
    classes = scoring_of(arranged).columns[np.unique(absent[COLUMN])]
    where = "" if slices is None else f" in {counted(np.unique(absent[SLICE]).size, 'slice')}"
    return (
        f"{named.name} counts a label with no positives as {counts_as:g}, and there are none for "
        f"{listed(classes)}{where}"
    )
