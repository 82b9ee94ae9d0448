"""Which of a model's answers a metric can see, and so which changes between models count.

A signature is a number for some answers, such as a row's. Two models' signatures all but surely
differ if those answers add differently to the metric, and otherwise are equal. The signature of a
group is the weighted sum of its rows', so changes that cancel within it do not count.
"""

import numpy as np

from .._base.types import Array
from .._counting.labels.multilabel import count_each_row, on_known_cells
from .._counting.ordered import OrderedCounts
from .._counting.table import TRUTH
from .._formulas.ratios import RECALL, OutcomeArrays, divide
from .._inputs.column import Column
from .._inputs.labels import factorise, position
from .._inputs.spelling import label_from_text
from .._inputs.targets import LabelSets, Target, shape_of
from .._inputs.unknown import PartlyKnown
from .._metrics.registry import Basis, Method
from .._metrics.specs import MetricSpec

_LARGEST_WORTH = 2**30  # so that sums of floats stay exact
_MASKED = -1e4  # stands for -inf, without drowning the other scores of its row


def measured(model: OrderedCounts, spec: MetricSpec) -> Array:
    """Marks the model's labels whose outcomes the metric reads."""
    indices = spec.indices(model, None)
    marks = np.full(model.labels.size, spec.metric.basis is Basis.TABLE)
    marks[indices if isinstance(indices, slice) else indices[indices >= 0]] = True
    return marks


def _random_worths(*shape: int) -> Array:
    return np.random.default_rng(0).integers(1, _LARGEST_WORTH, shape)


def _worths(model: OrderedCounts, spec: MetricSpec, indices: Array) -> Array:
    """What a hit and what a false alarm add to a signature, for the labels at these places among
    the model's. A place of -1 is a label that it lacks."""
    metric = spec.metric
    if metric.interval is Method.SHARE_OF_LABELS or metric.interval is Method.SHARE_OF_ROWS:
        return np.outer([1, -1 if model.multilabel else 0], np.ones(indices.size))
    own = np.append(measured(model, spec), False)
    size = 1 if spec.average == "micro" else indices.size  # pooled labels are all alike
    worths = _random_worths(2, size) * own[indices]
    if metric.basis in (Basis.TABLE, Basis.POSITIVE):
        return worths
    ratio = metric.formula if metric.basis is Basis.RATIO else RECALL
    tp, fp, fn, tn = np.transpose(ratio.parts(OutcomeArrays(*np.eye(4))))
    worths[0] *= (tp != fn).any()
    if (fp == tn).all():
        # Even so, predicting a class that is never true brings it into a macro average.
        joins = spec.average == "macro" and not (model.declared or model.multilabel)
        worths[1] *= joins & (np.append(model.counts.support, 1)[indices] == 0)
    return worths


def label_signatures(
    truth: Array, pred: Array, model: OrderedCounts, indices: Array, spec: MetricSpec
) -> Array:
    """`indices` says where each code of the truth and the predictions is among the model's."""
    if spec.metric.needs_order:  # these three terms settle what an answer adds to the moments
        positions = model.positions[indices] - model.positions[model.cells[TRUTH]].min()
        miss, worths = positions[pred] - positions[truth], _random_worths(3)
        return miss * (worths[0] + worths[1] * miss + worths[2] * positions[truth])
    hits, false_alarms = _worths(model, spec, indices)
    return np.where(pred == truth, hits[pred], false_alarms[pred])


def set_signatures(
    truth: Target, pred: Target, model: OrderedCounts, indices: Array, spec: MetricSpec
) -> Array:
    """Of multilabel rows. `indices` says where each column is among the model's labels."""
    size, width = shape_of(truth)
    if spec.average == "samples":
        columns = np.flatnonzero(measured(model, spec)[indices])
        tp, fp, fn = count_each_row(truth, pred, columns).T
        known = truth.known[:, columns].sum(1) if isinstance(truth, PartlyKnown) else columns.size
        outcomes = OutcomeArrays(tp, fp, fn, known - tp - fp - fn)
        top, bottom = spec.metric.formula.parts(outcomes)
        return divide(top, bottom, 0.0)
    hits, false_alarms = _worths(model, spec, indices)
    truth, pred = on_known_cells(truth, pred)
    rows, columns = np.divmod(predicted := _ones(pred), width)
    worths = np.where(np.isin(predicted, _ones(truth)), hits[columns], false_alarms[columns])
    return np.bincount(rows, worths, size)


def score_signatures(scores: Array) -> Array:
    """Of rows that have a column of scores for each class. A logit may be masked."""
    worths = np.random.default_rng(0).random(scores.shape[1])
    return np.multiply(np.nan_to_num(scores, neginf=_MASKED), worths, order="C").sum(axis=1)


def _ones(target: Target) -> Array:
    """Where they lie in the flattened matrix."""
    if not isinstance(target, LabelSets):
        return np.flatnonzero(target.decoded())
    rows = np.arange(target.starts.size - 1).repeat(np.diff(target.starts))
    return rows * target.width + target.members.values[target.starts[0] : target.starts[-1]]


def are_right(truth: Target, pred: Target, columns: Array | None) -> Array:
    """Marks the multilabel rows that have no mistake in some columns, or in all."""
    return count_each_row(truth, pred, columns)[:, 1:].sum(axis=1) == 0


def with_one_label(sides: list[Target], labels: Array, written: str) -> list[Target]:
    """The same rows, without any label but the one that a metric's name spells so. Its changes
    are the only ones that such a metric counts as fixed or broken."""
    column = position(labels, label_from_text(written, labels))
    return [
        side.keeping(side.members.values == column)
        if isinstance(side, LabelSets)
        else Column(side.name, side.decoded() * (np.arange(labels.size) == column))
        for side in sides
    ]


def of_groups(signatures: Array, weights: Array | None, groups: Array, wanted: Array) -> Array:
    """The signature of each wanted group, from the signatures, weights and groups of rows."""
    codes, indices = factorise(np.concatenate([groups, wanted]))
    amounts = signatures if weights is None else signatures * weights.astype(np.float64)
    return np.bincount(indices[: groups.size], amounts, codes.size)[indices[groups.size :]]
