"""How many of a slice's rows a metric rests on. Recall rests on the positives alone."""

import numpy as np

from .._base.types import Array, Label
from .._counting.labels.outcomes import ClassCounts
from .._counting.labels.stacks import Stack
from .._counting.ordered import OrderedCounts
from .._counting.scores.bins import Curves
from .._counting.table import SLICE
from .._formulas.ratios import OutcomeArrays, divide, total
from .._metrics.on_scores import bins_of, column_of
from .._metrics.registry import Basis, Summary
from .._metrics.specs import MetricSpec
from .estimate import measure_slices


def rows_behind(
    spec: MetricSpec, ordered: OrderedCounts, slices: int, pos_label: Label = None
) -> Array:
    """By slice. Counts do not say which rows had the weight, so weighted rows go by its share."""
    rows = ordered.tally.row_numbers(slices).n_samples
    if is_one_curve(spec, ordered) and ordered.tally.bins:
        amounts = _rarer_class(spec, ordered, slices)
    elif spec.of_one_class and not spec.is_count:

        def trials(_: MetricSpec, stack: Stack, indices: Array | slice) -> Array:
            return trials_of(spec, stack.counts, indices)

        amounts = measure_slices(trials, [spec], ordered, slices, pos_label)[0][0]
    else:
        return rows
    return np.nan_to_num(amounts) * divide(rows, ordered.tally.by_weight.sums((SLICE, slices)), 0.0)


def is_one_curve(spec: MetricSpec, ordered: OrderedCounts) -> bool:
    return spec.metric.summary is Summary.CURVES and column_of(spec, ordered) is not None


def _rarer_class(spec: MetricSpec, ordered: OrderedCounts, slices: int) -> Array:
    bins, found = bins_of(spec, ordered, slices), np.zeros(slices)
    if bins.size:
        curves = Curves.as_stored(bins)
        rarer = np.minimum(curves.sums(curves.negatives), curves.sums(curves.positives))
        found[bins[SLICE][curves.starts[:-1]]] = rarer
    return found


def trials_of(spec: MetricSpec, counts: ClassCounts, indices: Array | slice) -> Array:
    """Of a metric of one class, the weight of the rows that it reads, over any leading axes."""
    one = counts.at(indices)
    tp, fp, fn, tn = map(total, (one.tp, one.fp, one.fn, one.tn))
    if spec.metric.basis is not Basis.RATIO:
        return np.minimum(tp + fn, fp + tn)
    reads = spec.metric.formula.parts(OutcomeArrays(*np.eye(4)))[1] != 0
    trials = reads @ np.array([tp, fp, fn, tn])
    # A model that flags nothing must not escape a test of its precision for want of rows.
    if_faultless = reads[0] * (tp + fn) + reads[3] * (fp + tn)
    return np.where(trials == 0, if_faultless, trials)


def has_mistakes(spec: MetricSpec, ordered: OrderedCounts, slices: int, pos_label: Label) -> Array:
    """By slice, whether there is a miss or a false alarm in the classes that are measured."""

    def mistakes(_: MetricSpec, stack: Stack, indices: Array | slice) -> Array:
        measured = stack.counts.at(indices)
        return total(measured.fp + measured.fn)

    return measure_slices(mistakes, [spec], ordered, slices, pos_label)[0][0] > 0
