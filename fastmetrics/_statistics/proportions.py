"""A metric as a proportion: what each row is to it, and its figures on any set of rows."""

import enum
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Label
from .._counting.ordered import OrderedCounts
from .._formulas.inference import wilson, within_bounds
from .._formulas.ratios import JACCARD, OutcomeArrays, divide
from .._inputs.labels import position
from .._metrics.registry import Method
from .._metrics.specs import MetricSpec

_OF_A_CLASS = (Method.PROPORTION, Method.THROUGH_JACCARD)
_OF_ROWS = (Method.SHARE_OF_ROWS, Method.SHARE_OF_LABELS)
_WAY_OUT = "search by accuracy, or by one class's ratio, such as recall[LABEL] or f1[LABEL]"


class Trial(enum.IntEnum):
    """What a row is to a metric, from worst to best. A true negative is NONE to recall."""

    BAD = 0
    NONE = 1
    GOOD = 2


def check_is_proportion(spec: MetricSpec) -> None:
    """As far as its name tells."""
    metric = spec.metric
    if spec.on_scores:
        raise ValueError(
            f"{spec.name} judges scores, and weak slices are found from rows that are right or "
            f"wrong; cut the scores at a threshold, and {_WAY_OUT}"
        )
    spec.check_judges()
    of_a_class = spec.of_one_class and metric.interval in _OF_A_CLASS
    if not (of_a_class or metric.interval in _OF_ROWS or spec.average in metric.row_share_averages):
        raise _no_proportion(spec)


def check_predicts_classes(spec: MetricSpec, pred: Array, no_classes: Sequence[int]) -> None:
    """An average is the share of right rows only while every prediction is a class."""
    if spec.average in spec.metric.row_share_averages and np.isin(pred, no_classes).any():
        raise ValueError(
            f"{spec.name} is searched as a proportion of rows, which needs every prediction to be "
            f"a class, but some are missing or ignored; {_WAY_OUT}"
        )


def _no_proportion(spec: MetricSpec) -> ValueError:
    return ValueError(
        f"{spec.name} is no proportion of rows, which the test of a weak slice needs; {_WAY_OUT}"
    )


class Proportion(NamedTuple):
    """Its figures take `trials`: the number of rows by group and `Trial`. Independent rows are
    all in one line."""

    spec: MetricSpec
    label: Label  # of a metric of one class; None if no row has that class
    grouped: bool

    @classmethod
    def of(cls, spec: MetricSpec, classes: OrderedCounts, *, grouped: bool) -> "Proportion":
        indices = spec.indices(classes, None)
        if not isinstance(indices, slice):
            return cls(spec, classes.labels[indices[0]] if indices[0] >= 0 else None, grouped)
        if spec.method(classes) is not Method.SHARE_OF_ROWS:
            raise _no_proportion(spec)
        return cls(spec, None, grouped)

    def trials_of(self, truth: Array, pred: Array, labels: Array) -> Array:
        """Each row's `Trial`, from places among the labels."""
        if not self.spec.of_one_class:
            return (truth == pred) * np.uint8(Trial.GOOD)
        ratio = JACCARD if self._through_jaccard else self.spec.metric.formula
        top, bottom = ratio.parts(OutcomeArrays(*np.eye(4)))
        is_good = (top > 0) == self.spec.metric.higher_is_better
        tp, fp, fn, tn = np.where(bottom > 0, np.where(is_good, Trial.GOOD, Trial.BAD), Trial.NONE)
        place = labels.size if self.label is None else position(labels, self.label)
        outcomes = (truth == place) * np.uint8(2) + (pred == place)
        return np.array([tn, fp, fn, tp], np.uint8)[outcomes]

    @property
    def _through_jaccard(self) -> bool:
        return self.spec.of_one_class and self.spec.metric.interval is Method.THROUGH_JACCARD

    def _of_share(self, share: Any) -> float:
        """The metric, from the share of the trials that are good."""
        if self._through_jaccard:
            return float(2 * share / (1 + share))
        return float(share if self.spec.metric.higher_is_better else 1 - share)

    def value(self, trials: Array) -> float:
        return self._of_share(_share(trials))

    def interval(self, trials: Array, confidence: float) -> tuple[float, float]:
        sizes = trials[:, Trial.GOOD] + trials[:, Trial.BAD].astype(float)
        groups = np.count_nonzero(sizes)
        if not self.grouped:
            ends = wilson(trials[:, Trial.GOOD].sum(), sizes.sum(), confidence)
        elif groups < 2:
            return 0.0, 1.0
        else:
            variance = np.sum((trials @ _influences(trials)) ** 2) * groups / (groups - 1)
            effective = sizes.sum() ** 2 / (sizes @ sizes)
            ends = within_bounds(_share(trials), variance, effective, (0.0, 1.0), confidence)
        low, high = sorted(map(self._of_share, ends))
        return low, high

    def paired_interval(self, joint: Array, confidence: float) -> tuple[float, float]:
        """Of the new value less the old, from the rows by group, old `Trial` and new `Trial`.
        This is Newcombe's method for paired proportions."""
        old, new = joint.sum(axis=2), joint.sum(axis=1)
        if self.grouped:
            olds, news = old @ _influences(old), new @ _influences(new)
            covariance, variances = olds @ news, (olds @ olds) * (news @ news)
        else:
            olds, news = _influences(old), _influences(new)
            covariance, variances = olds @ joint[0] @ news, (old[0] @ olds**2) * (new[0] @ news**2)
        correlation = covariance / math.sqrt(variances) if variances > 0 else 0.0
        before, after = self.value(old), self.value(new)
        (old_low, old_high), (low, high) = (self.interval(each, confidence) for each in (old, new))

        def reach(a: float, b: float) -> float:
            return math.sqrt(max(a * a - 2 * correlation * a * b + b * b, 0))

        below, above = reach(after - low, old_high - before), reach(high - after, before - old_low)
        return after - before - below, after - before + above


def _share(trials: Array) -> Any:
    bad, _, good = trials.sum(axis=0, dtype=np.float64)
    return np.float64(divide(good, good + bad))


def _influences(trials: Array) -> Array:
    """What a row of each `Trial` adds to the error of the share."""
    bad, _, good = trials.sum(axis=0, dtype=np.float64)
    return np.array([-good, 0, bad]) / max(good + bad, 1) ** 2
