"""What a row adds to its cell: one, a number of rows, or a weight."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.errors import shown
from .._base.types import Array
from .._inputs.column import first_position
from .._inputs.containers import check_finite

# Integer sums below this are exact, and two of them can be added.
EXACT_LIMIT = 2**62
WEIGHT_KINDS = ("none", "integer", "real")


class Amounts(NamedTuple):
    """Per row: how many rows it stands for, and their weight together. None means one each."""

    counts: Array | None
    weights: Array | None
    kind: str

    def rows(self, given: int) -> int:
        return given if self.counts is None else int(self.counts.sum())

    def existing(self) -> Array | None:
        """The rows that stand for some, if any stands for none. Those bring no class or slice."""
        return None if self.counts is None or self.counts.all() else self.counts > 0

    def only(self, rows: Array) -> "Amounts":
        counts, weights = (None if each is None else each[rows] for each in self[:2])
        return Amounts(counts, weights, self.kind)


def whole_counts(counts: Array, name: str = "counts") -> Array:
    check_finite(counts, name)
    bad = counts < 0
    if counts.dtype.kind == "f":
        bad |= counts != np.floor(counts)
    if bad.any():
        raise ValueError(
            f"{name} has {shown(counts[bad][0])} at {first_position(bad)}, but must say how many "
            "rows each row stands for: a whole number, 0 or more; importance is a weight"
        )
    if counts.sum(dtype=np.float64) >= EXACT_LIMIT:
        raise ValueError(f"{name} adds up to more than 2**62 rows")
    return counts.astype(np.int64, copy=False)


def combine(counts: Array | None, weights: Array | None) -> Amounts:
    """`counts` has been through `whole_counts`."""
    if weights is None:
        return Amounts(counts, counts, "none")
    kind = "real" if weights.dtype.kind == "f" else "integer"
    if counts is None:
        return Amounts(None, weights, kind)
    check_finite(weights, "sample_weight")
    with np.errstate(over="ignore"):  # the sums are checked
        product = counts * weights.astype(np.float64)
    if kind == "integer" and abs(product).max(initial=0) < EXACT_LIMIT:
        product = counts * weights.astype(np.int64)
    return Amounts(counts, product, kind)


def fits_integers(weights: Array) -> bool:
    if weights.dtype.kind == "f":
        return False
    largest = max(int(weights.max(initial=0)), -int(weights.min(initial=0)))
    return largest * weights.size < EXACT_LIMIT or abs(weights + 0.0).sum() < EXACT_LIMIT


def check_sums(sums: Sequence[Array], weights: Array) -> None:
    """A NaN or an infinity among the weights shows in their sums, which are far fewer."""
    with np.errstate(over="ignore", invalid="ignore"):
        if sums[0].dtype.kind == "f" and not math.isfinite(4 * sum(abs(s).sum() for s in sums)):
            check_finite(weights, "sample_weight")
            raise ValueError("the sum of sample_weight overflows a float; scale the weights down")
