"""One curve that has a bin for each distinct score, in a third of the usual memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import _core
from ..._base.threads import parallel_map
from ..._base.types import Array

_ROWS_AT_ONCE = 1 << 16  # of each class


@dataclass(frozen=True)
class ExactBins:
    """Stands in for the four columns of a table's amounts, as there may be a bin for each row.
    It holds each score once, and narrow counts. Whatever needs the whole matrix gets it."""

    scores: Array
    negatives: Array
    positives: Array
    ndim = 2

    def __len__(self) -> int:
        return self.scores.size

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple):
            return np.asarray(self)[index]
        return ExactBins(self.scores[index], self.negatives[index], self.positives[index])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        columns = (self.scores, self.scores, self.negatives, self.positives)
        return np.stack(columns, axis=1, dtype=dtype or np.float64)

    @property
    def T(self) -> tuple[Array, ...]:
        """Each column in its own type."""
        return self.scores, self.scores, self.negatives, self.positives


def exact_bins(positive: Array, scores: Array) -> Any:
    """Sorts the rows in place. The ranking kernel is faster, but would hold a second copy."""
    scores, words = np.require(scores, requirements=["C", "A"]), f"u{scores.itemsize}"
    swapped = 2 * np.count_nonzero(positive) > positive.size
    out, rare = np.empty_like(scores), np.ascontiguousarray(~positive if swapped else positive)
    border = _core.split_by_class(scores.view(words), rare.view(np.uint8), out.view(words))
    # Merged from the top down, the bins take the place of rows that have been read.
    sides = [out[:border], out[border:].copy()][:: -1 if swapped else 1]
    list((parallel_map if out.size > _ROWS_AT_ONCE else map)(np.ndarray.sort, sides))
    if not all(np.isfinite(side[[0, -1]]).all() for side in sides if side.size):
        raise ValueError("y_score is not finite")
    # Blocks are cut by score, so that no tie spans two.
    cuts = np.unique(np.concatenate([side[::_ROWS_AT_ONCE] for side in sides]))
    blocks = zip(*(np.split(side, side.searchsorted(cuts[1:])) for side in sides), strict=True)
    first, counts = out.size, []
    for block in reversed(list(blocks)):
        bins = _bins_of_sorted(*block)
        first -= len(bins)
        out[first : first + len(bins)] = bins.scores
        counts.append((bins.negatives, bins.positives))
    distinct = out[first:] if 2 * first < out.size else out[first:].copy()
    return ExactBins(distinct, *map(np.concatenate, zip(*counts[::-1], strict=True)))


def _bins_of_sorted(negatives: Array, positives: Array) -> ExactBins:
    rows = negatives.size + positives.size
    scores, reached = np.empty(rows, negatives.dtype), np.empty((2, rows + 1))
    size = _core.count_reached(negatives, positives, scores, reached[0, 1:], reached[1, 1:])
    reached[:, 0] = 0
    counts = np.diff(reached[:, : size + 1])
    counts = counts.astype(np.min_scalar_type(int(counts.max())))[:, ::-1]
    return ExactBins(scores[:size][::-1] + 0.0, *counts)  # -0.0 ties with 0.0
