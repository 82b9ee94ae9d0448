"""Sums the rows of integer columns that are equal."""

from collections.abc import Sequence

import numpy as np

from .. import _core
from .._base.types import Array
from .._inputs.column import Column
from .._inputs.labels import NO_LABELS
from .amounts import check_sums, fits_integers
from .kernel import run_kernel

# With more possible rows than this, the kernel's table leaves the cache and sorting is faster.
_MOST_FOR_THE_KERNEL = 1 << 17
EXACT = 1 << 62  # as a limit on bins, none


class Folded:
    """Columns of integers as one, `keys`, which lie below `space` and sort as the rows do."""

    def __init__(self, columns: Sequence[Array]) -> None:
        self._steps: list[tuple[Array | None, Array | None, int, int]] = []
        self.keys: Array = NO_LABELS
        self.space = 1
        for column in columns:
            earlier = own = None  # the values behind a side that has had to be numbered afresh
            low, high = (int(column.min()), int(column.max())) if column.size else (0, 0)
            if max(high, -low) >= 2**30:
                own, column = np.unique(column, return_inverse=True)
                low, high = 0, own.size - 1
            size = high - low + 1
            if self.space * size >= 2**62:
                earlier, self.keys = np.unique(self.keys, return_inverse=True)
                self.space = earlier.size
            self.space *= size
            dtype = np.int32 if self.space < 2**30 else np.int64
            digits = np.subtract(column, low, dtype=dtype, casting="unsafe")
            if self._steps:
                digits += np.multiply(self.keys, size, dtype=dtype, casting="unsafe")
            self.keys = digits
            self._steps.append((earlier, own, low, size))

    def unfold(self, keys: Array) -> list[Array]:
        columns = []
        for earlier, own, low, size in reversed(self._steps):
            keys, digits = np.divmod(keys, size)
            columns.append(digits.astype(np.int64) + low if own is None else own[digits])
            keys = keys if earlier is None else earlier[keys]
        return columns[::-1]


def distinct_rows(
    columns: Sequence[Array], weights: Array | None = None
) -> tuple[list[Array], Array]:
    """The distinct rows in sorted order, as columns again, and the count or weight of each."""
    if len(columns) == 1 and columns[0].size and (columns[0][1:] >= columns[0][:-1]).all():
        keys, amounts = _sum_runs(columns[0], weights)  # as the kernel lists the cells of slices
        return [keys.astype(np.int64)], amounts
    folded = Folded(columns)
    keys = folded.keys
    if folded.space <= _MOST_FOR_THE_KERNEL or not keys.size:
        side = Column("rows", keys)
        keys, amounts, *_ = run_kernel(side, side, weights, cells=False).sorted_by_class()
    elif weights is None:
        keys, amounts = _sum_runs(np.sort(keys), None)
    else:
        order = np.argsort(keys, kind="stable")  # so that float sums are the same everywhere
        keys, amounts = _sum_runs(keys[order], weights[order])
    return folded.unfold(keys), amounts


def _sum_runs(keys: Array, weights: Array | None) -> tuple[Array, Array]:
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    if weights is None:
        return keys[starts], np.diff(starts, append=keys.size)
    with np.errstate(over="ignore", invalid="ignore"):
        amounts = np.add.reduceat(weights, starts, dtype="i8" if fits_integers(weights) else "f8")
    check_sums([amounts], weights)
    return keys[starts], amounts


def merged_bins(
    columns: Sequence[Array], bins: Array, limit: int = EXACT
) -> tuple[list[Array], Array]:
    """The same for rows that are bins of scores: those of equal codes join into one curve."""
    folded = Folded(columns)
    order = np.argsort(folded.keys, kind="stable")
    keys, sizes = _sum_runs(folded.keys[order], None) if order.size else (order, order)
    bins, sizes = _core.merge_bins(np.ascontiguousarray(bins), order, np.cumsum([0, *sizes]), limit)
    return [codes.astype(np.int32).repeat(sizes) for codes in folded.unfold(keys)], bins


def count_codes(codes: Array) -> int:
    """How many distinct ones there are, among codes from 0 up."""
    if codes.max(initial=0) > 16 * codes.size:
        return np.unique(codes).size
    return int(np.count_nonzero(np.bincount(codes)))
