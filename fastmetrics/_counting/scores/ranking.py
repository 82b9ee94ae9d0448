"""Counts on scores: the confusion counts at every threshold, and the rank of the truth."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from ... import _core
from ..._base.threads import parallel_map
from ..._base.types import Array
from ..._inputs.containers import check_finite
from ..labels.outcomes import ClassCounts, of_two_classes

Result = TypeVar("Result")
_ROWS_WORTH_A_THREAD = 50_000
BLOCK_VALUES = 1 << 16  # a block's temporaries stay in cache


class Curve(NamedTuple):
    """What `score >= threshold` catches, from the highest threshold down."""

    thresholds: Array
    fp: Array
    tp: Array

    @property
    def fn(self) -> Array:
        return self.tp[-1] - self.tp

    @property
    def tn(self) -> Array:
        return self.fp[-1] - self.fp

    def only(self, keep: Array | slice) -> "Curve":
        """`keep` must include the last point, which holds the totals."""
        return Curve(self.thresholds[keep], self.fp[keep], self.tp[keep])

    def from_nothing(self) -> "Curve":
        """With a first threshold that no score reaches."""
        return Curve(
            *(
                np.concatenate([[first], rest])
                for first, rest in zip((np.inf, 0.0, 0.0), self, strict=True)
            )
        )

    def by_class(self) -> ClassCounts:
        """A table for each threshold."""
        return of_two_classes(self.tp, self.fp, self.fn, self.tn)


def comparable(scores: Array) -> Array:
    """Adjacent, and in a type that the loops take and that holds each score exactly."""
    kind, size = scores.dtype.kind, scores.itemsize
    dtype = f"f{max(size, 4)}" if kind == "f" else "u8" if (kind, size) == ("u", 8) else "i8"
    return np.require(scores, dtype, ["C", "A"])


def _both(function: Callable[[int], Result], rows: int) -> list[Result]:
    return (
        parallel_map(function, (0, 1))
        if rows > _ROWS_WORTH_A_THREAD
        else [function(0), function(1)]
    )


def _split(values: Array, positive: Array) -> list[Array]:
    out, words = np.empty_like(values), f"u{values.itemsize}"
    border = _core.split_by_class(values.view(words), positive.view(np.uint8), out.view(words))
    return [out[:border], out[border:]]


def _sorted_with(scores: Array, weights: Array) -> tuple[Array, Array]:
    """`argsort` is several times slower than a sort of the scores' top bits with the row's number
    in the rest. The few rows that this leaves out of order take one nearly idle pass."""
    keys = scores.astype(np.float64).view(np.int64)
    keys ^= (keys >> 63) & np.int64(2**63 - 1)  # negative floats order backwards as integers
    low_bits = (1 << scores.size.bit_length()) - 1
    keys &= ~low_bits
    keys |= np.arange(scores.size)
    keys.sort()
    keys &= low_bits
    scores, weights = scores.take(keys), weights.take(keys)
    if (scores[1:] < scores[:-1]).any():
        order = np.argsort(scores, kind="stable")
        scores, weights = scores[order], weights[order]
    return scores, weights


def curve_of(positive: Array, scores: Array, weights: Array | None = None) -> Curve:
    """Sorts each class's scores, and walks the two together. Rows of no weight are left out."""
    dtype, given = scores.dtype.newbyteorder("="), scores
    if weights is not None and not weights.all():
        check_finite(scores, "y_score")
        positive, scores, weights = (each[weights != 0] for each in (positive, scores, weights))
    positive = np.ascontiguousarray(positive)
    sides, amounts = _split(comparable(scores), positive), list[Array]()
    if weights is not None:
        amounts = _split(np.require(weights, np.float64, ["C", "A"]), positive)

    def sort(side: int) -> None:
        if amounts:
            sides[side], amounts[side] = _sorted_with(sides[side], amounts[side])
        else:
            sides[side].sort()

    _both(sort, scores.size)
    if not all(np.isfinite(side[[0, -1]]).all() for side in sides if side.size):
        check_finite(given, "y_score")  # whatever is not finite has sorted to an end
    size = scores.size
    curve = Curve(np.empty(size, sides[0].dtype), np.empty(size), np.empty(size))
    curve = curve.only(slice(_core.count_reached(sides[0], sides[1], *curve)))
    reached = [curve.fp, curve.tp]
    for side, own in enumerate(amounts):
        reached[side] = _running_sums(own[::-1]).take(reached[side].astype(np.intp))
    return Curve(curve.thresholds.astype(dtype, copy=False), *reached)


def _running_sums(weights: Array) -> Array:
    sums = np.zeros(weights.size + 1)
    np.cumsum(weights, out=sums[1:])
    return sums


def by_blocks(function: Callable[[slice], Result], scores: Array) -> list[Result]:
    """Runs on ranges of rows that depend on the shape alone, so sums do not depend on threads."""
    step = max(BLOCK_VALUES * len(scores) // scores.size, 1)
    return parallel_map(function, [slice(at, at + step) for at in range(0, len(scores), step)])


def ranks_of_truth(truth: Array, scores: Array, *, first_wins: bool = False) -> Array:
    """How many classes are ranked above each row's true one. Of tied classes the last wins, as in
    scikit-learn's top-k, or the first, as in argmax."""
    ranks = np.empty(len(scores), np.int64)

    def rank(rows: slice) -> bool:
        block, own = comparable(scores[rows]), comparable(truth[rows])
        return _core.rank_of_truth(block, own, ranks[rows], first_wins)

    if not all(by_blocks(rank, scores)):
        check_finite(scores, "y_score")
        raise ValueError("y_true or y_score changed while it was being read")
    return ranks
