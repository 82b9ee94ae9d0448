"""True and false positives and negatives by class, which every metric is computed from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ... import _core
from ..._base.machine import memory_limit
from ..._base.types import Array
from ..table import PRED, TRUTH, Table

# A difference of float sums that is below this share of them has lost too many digits.
CANCELLED = 2.0**-8
# And one below this share is nothing but rounding.
_NOISE = 2.0**-44


def difference(whole: Array, part: Array) -> Array:
    rest = whole - part
    return np.where(abs(rest) > _NOISE * abs(part), rest, 0) if rest.dtype.kind == "f" else rest


def others(values: Array) -> Array:
    """For each class, the sum over all the others. Subtracting from the total could lose it."""
    if values.dtype.kind != "f":
        return values.sum(axis=-1, keepdims=True) - values
    sums = np.zeros_like(values)
    sums[..., 1:] = np.cumsum(values[..., :-1], axis=-1)
    sums[..., :-1] += np.cumsum(values[..., :0:-1], axis=-1)[..., ::-1]
    return sums


@dataclass(slots=True)
class ClassCounts:
    """Outcomes per class, along the last axis. Leading axes are thresholds, slices or resamples."""

    labels: Array
    tp: Array
    fp: Array
    fn: Array
    # Which classes each table has, where tables that differ in that share the arrays.
    present: Array | None = field(default=None, kw_only=True)
    # Outcomes do not say how far off a miss is. This sums `scale.moment_terms` over each table.
    find_moments: Callable[[], Array] | None = field(default=None, kw_only=True)

    @property
    def tn(self) -> Array:
        """With float weights, only as exact as the total. `CellCounts` does better."""
        return others(self.tp) + difference(others(self.fn), self.fp)

    @property
    def support(self) -> Array:
        return self.tp + self.fn

    @property
    def predicted(self) -> Array:
        return self.tp + self.fp

    @property
    def total(self) -> Any:
        return self.support.sum(axis=-1)

    @property
    def moments(self) -> Array:
        assert self.find_moments is not None
        return self.find_moments()

    def present_at(self, indices: Array | slice) -> Array | None:
        return None if self.present is None else self.present[..., indices]

    def width(self, indices: Array | slice) -> Array:
        """How many of these classes each table has."""
        present = self.present_at(indices)
        return np.array(self.labels[indices].size) if present is None else present.sum(axis=-1)

    def at(self, indices: Array | slice) -> "BinaryCounts":
        """Some classes, each against the rest. Place -1 is a class that never occurred."""
        return BinaryCounts(self, indices)


class BinaryCounts:
    """Chosen classes of a table. True negatives cost a few passes, so they wait to be asked for."""

    __slots__ = ("_indices", "_whole", "fn", "fp", "tp")

    def __init__(self, whole: ClassCounts, indices: Array | slice) -> None:
        self._whole, self._indices = whole, indices
        self.tp, self.fp, self.fn = self._pick(whole.tp), self._pick(whole.fp), self._pick(whole.fn)

    def _pick(self, values: Array, absent: Any = 0) -> Array:
        if isinstance(self._indices, slice):
            return values[..., self._indices]
        return np.where(self._indices < 0, absent, values[..., self._indices])

    @property
    def tn(self) -> Array:
        return self._pick(self._whole.tn, np.expand_dims(self._whole.total, -1))


@dataclass(slots=True)
class RowCounts:
    """The distinct outcomes of multilabel rows, and the weight of the rows that had each.

    The counts run over the averaged columns; `exact` tells if all known cells were right.
    """

    tp: Array
    fp: Array
    fn: Array
    exact: Array
    amounts: Array
    unknown: Array | None = None  # if the truth may have such cells

    def known(self, width: Array | int) -> Array | int:
        return width if self.unknown is None else width - self.unknown

    def tn(self, width: Array | int) -> Array:
        return self.known(width) - self.tp - self.fp - self.fn


@dataclass(slots=True)
class MultilabelCounts(ClassCounts):
    """Outcomes per column. Columns share rows, so the rest cannot be derived from them."""

    negatives: Array
    row_total: Any
    rows: RowCounts | None
    unknown: Array | None = None  # the weight of each column's unknown cells, if it may have any

    @property
    def tn(self) -> Array:
        return self.negatives

    @property
    def total(self) -> Any:
        return self.row_total

    @property
    def known(self) -> Array:
        """The weight of each column's known cells."""
        return self.tp + self.fp + self.fn + self.tn


@dataclass(slots=True)
class CellCounts(ClassCounts):
    """Outcomes per class that can still get at their cells, which may take a merge."""

    find_cells: Callable[[], Table]

    @property
    def tn(self) -> Array:
        other_misses = others(self.fn) - self.fp
        if other_misses.dtype.kind == "f":
            # A miss involves two classes, so hardly more than two can hold nearly all the misses.
            for place in np.flatnonzero(abs(other_misses) < CANCELLED * abs(self.fp)):
                cells = self.find_cells()
                truth, pred = cells[TRUTH], cells[PRED]
                other_misses[place] = cells.amounts[
                    (truth != pred) & (truth != place) & (pred != place)
                ].sum()
        return others(self.tp) + other_misses


def of_two_classes(tp: Array, fp: Array, fn: Array, tn: Array) -> ClassCounts:
    """The tables of the classes 0 and 1, from the outcomes of 1. The class axis is the slow one in
    memory, so that sums over it run along whole arrays."""
    hits, misses = (np.moveaxis(np.array(pair), 0, -1) for pair in ([tn, tp], [fn, fp]))
    return ClassCounts(np.arange(2), hits, misses, misses[..., ::-1])


def outcomes_of(cells: Table) -> CellCounts:
    sums, _ = _core.sum_outcomes(
        None, cells[TRUTH], cells[PRED], cells.amounts, 1, cells.labels.size
    )
    return CellCounts(cells.labels, sums[0, 0], sums[1, 0], sums[2, 0], lambda: cells)


def matrix_of(cells: Table) -> Array:
    size = cells.labels.size
    if 8 * size * size > max(1 << 26, memory_limit() // 2):
        raise MemoryError(
            f"a matrix of {size:,} classes takes {8 * size * size / 2**30:,.0f} GiB; pass labels= "
            "to choose fewer, or use Confusion's per_class() and top_confusions(), which need no "
            "matrix"
        )
    matrix = np.zeros(size * size, cells.amounts.dtype)
    matrix[np.multiply(cells[TRUTH], size, dtype=np.int64) + cells[PRED]] = cells.amounts
    return matrix.reshape(size, size)
