"""The tables of counts that every metric is computed from. Their arrays are never changed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.machine import memory_limit
from .._base.types import Array

# A difference of float sums that is below this share of them has lost too many digits.
CANCELLED = 2.0**-8


def others(values: Array) -> Array:
    """For each class, the sum over all the others. Subtracting from the total could lose it."""
    if values.dtype.kind != "f":
        return values.sum(axis=-1, keepdims=True) - values
    sums = np.zeros_like(values)
    sums[..., 1:] = np.cumsum(values[..., :-1], axis=-1)
    sums[..., :-1] += np.cumsum(values[..., :0:-1], axis=-1)[..., ::-1]
    return sums


def sum_by(groups: Array, amounts: Array, size: int) -> Array:
    """`np.bincount`, except that integers stay exact."""
    sums = np.zeros(size, amounts.dtype)
    np.add.at(sums, groups, amounts)
    return sums


@dataclass(slots=True)
class ClassCounts:
    """Outcomes per class, along the last axis. Leading axes are thresholds, slices or resamples."""

    labels: Array
    tp: Array
    fp: Array
    fn: Array

    @property
    def tn(self) -> Array:
        """With float weights, only as exact as the total. `CellCounts` does better."""
        return others(self.tp) + (others(self.fn) - self.fp)

    @property
    def support(self) -> Array:
        return self.tp + self.fn

    @property
    def predicted(self) -> Array:
        return self.tp + self.fp

    @property
    def total(self) -> Any:
        return self.support.sum(axis=-1)

    def at(self, places: Array | slice) -> "BinaryCounts":
        """Some classes, each against the rest. Place -1 is a class that never occurred."""
        return BinaryCounts(self, places)


class BinaryCounts:
    """Chosen classes of a table. True negatives cost a few passes, so they wait to be asked for."""

    __slots__ = ("_places", "_whole", "fn", "fp", "tp")

    def __init__(self, whole: ClassCounts, places: Array | slice) -> None:
        self._whole, self._places = whole, places
        self.tp, self.fp, self.fn = self._pick(whole.tp), self._pick(whole.fp), self._pick(whole.fn)

    def _pick(self, values: Array, absent: Any = 0) -> Array:
        if isinstance(self._places, slice):
            return values[..., self._places]
        return np.where(self._places < 0, absent, values[..., self._places])

    @property
    def tn(self) -> Array:
        return self._pick(self._whole.tn, np.expand_dims(self._whole.total, -1))


@dataclass(slots=True)
class RowCounts:
    """The distinct outcomes of multilabel rows, and the weight of the rows that had each.

    The three counts run over the averaged columns; `exact` tells if all columns were right.
    """

    tp: Array
    fp: Array
    fn: Array
    exact: Array
    amounts: Array

    @classmethod
    def of(cls, outcomes: list[Array], amounts: Array) -> "RowCounts":
        tp, fp, fn, exact = outcomes
        return cls(tp, fp, fn, exact, amounts)

    def where(self, keep: Array) -> "RowCounts":
        return RowCounts(
            *(each[keep] for each in (self.tp, self.fp, self.fn, self.exact, self.amounts))
        )


@dataclass(slots=True)
class MultilabelCounts(ClassCounts):
    """Outcomes per column. Columns share rows, so the rest cannot be derived from them."""

    negatives: Array
    row_total: Any
    rows: RowCounts | None

    @property
    def tn(self) -> Array:
        return self.negatives

    @property
    def total(self) -> Any:
        return self.row_total

    def relabelled(self, labels: Array, places: Array | slice) -> "MultilabelCounts":
        """On more labels, given the new place of each old one. The others were always negative."""
        spread = np.zeros((4, labels.size), self.tp.dtype)
        spread[3] = self.total
        spread[:, places] = self.tp, self.fp, self.fn, self.tn
        tp, fp, fn, tn = spread
        return MultilabelCounts(labels, tp, fp, fn, tn, self.total, self.rows)


@dataclass(slots=True)
class Cells:
    """The occupied cells of a confusion matrix: positions in `labels`, and what fell there."""

    labels: Array
    truth: Array
    pred: Array
    amounts: Array

    def class_counts(self) -> ClassCounts:
        size, hit = self.labels.size, self.truth == self.pred
        misses = np.where(hit, 0, self.amounts)
        return CellCounts(
            self.labels,
            sum_by(self.truth[hit], self.amounts[hit], size),
            sum_by(self.pred, misses, size),
            sum_by(self.truth, misses, size),
            self,
        )

    def where(self, keep: Array) -> "Cells":
        """Only the marked cells, and only the labels that they use."""
        truth, pred = self.truth[keep], self.pred[keep]
        if 64 * truth.size < self.labels.size:  # a small slice should not pay for every label
            seen, places = np.unique(np.concatenate([truth, pred]), return_inverse=True)
            return Cells(
                self.labels[seen], places[: truth.size], places[truth.size :], self.amounts[keep]
            )
        used = np.zeros(self.labels.size, bool)
        used[truth] = used[pred] = True
        rank = np.cumsum(used) - 1
        return Cells(self.labels[used], rank[truth], rank[pred], self.amounts[keep])

    def relabelled(self, labels: Array, places: Array) -> "Cells":
        """On other labels, given the new place of each old one. Cells at place -1 are left out."""
        truth, pred, amounts = places[self.truth], places[self.pred], self.amounts
        if places.size and places.min() < 0:
            keep = (truth >= 0) & (pred >= 0)
            truth, pred, amounts = truth[keep], pred[keep], amounts[keep]
        return Cells(labels, truth, pred, amounts)

    def dense(self) -> Array:
        size = self.labels.size
        if 8 * size * size > max(1 << 26, memory_limit() // 2):
            raise MemoryError(
                f"a matrix of {size:,} classes takes {8 * size * size / 2**30:,.0f} GiB; pass "
                "labels= to choose fewer, or use Confusion's per_class() and top_confusions(), "
                "which need no matrix"
            )
        matrix = np.zeros(size * size, self.amounts.dtype)
        matrix[self.truth * size + self.pred] = self.amounts
        return matrix.reshape(size, size)


@dataclass(slots=True)
class CellCounts(ClassCounts):
    """Outcomes per class that still have their cells."""

    cells: Cells

    @property
    def tn(self) -> Array:
        other_misses = others(self.fn) - self.fp
        if other_misses.dtype.kind == "f":
            truth, pred, amounts = self.cells.truth, self.cells.pred, self.cells.amounts
            # A miss involves two classes, so hardly more than two can hold nearly all the misses.
            for place in np.flatnonzero(abs(other_misses) < CANCELLED * abs(self.fp)):
                other_misses[place] = amounts[
                    (truth != pred) & (truth != place) & (pred != place)
                ].sum()
        return others(self.tp) + other_misses
