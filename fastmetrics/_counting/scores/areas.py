"""Exact ranking with no full sort: the areas under the curves, and a bin for each score."""

from collections.abc import Callable
from math import nan
from typing import NamedTuple, TypeVar

import numpy as np

from ... import _core
from ..._base.threads import parallel_map, thread_count
from ..._base.types import Array
from ..._inputs.containers import check_finite
from .ranking import comparable

Result = TypeVar("Result")
_TURNS_A_THREAD = 4  # parts differ in their cost, so one that is done early can take more
_BYTES_A_LINE = 64  # of the cache


class Areas(NamedTuple):
    """Each is NaN where it is undefined."""

    roc_auc: float
    average_precision: float


def _shared_out(function: Callable[[int, int], Result], count: int) -> list[Result]:
    """Runs on ranges that together make `range(count)`."""
    if count < 2:
        return [function(0, count)]
    turns = min(count, _TURNS_A_THREAD * thread_count())
    return parallel_map(
        lambda turn: function(count * turn // turns, count * (turn + 1) // turns), range(turns)
    )


def _ranker(positive: Array, scores: Array, weights: Array | None, **options: bool) -> _core.Ranker:
    if weights is not None:
        weights = np.require(weights, np.float64, ["C", "A"])
    return _core.Ranker(comparable(scores), np.ascontiguousarray(positive), weights, **options)


def areas(positive: Array, scores: Array, weights: Array | None = None) -> Areas:
    """A tie counts half in ROC AUC. In average precision, tied rows are found together."""
    try:
        return areas_of(_ranker(positive, scores, weights), weighted=weights is not None)
    except _core.Unreadable:
        check_finite(scores, "y_score")
        raise


def areas_of(ranker: _core.Ranker, *, weighted: bool) -> Areas:
    if ranker.chunks:
        _shared_out(ranker.partition, ranker.chunks)
        found = _shared_out(ranker.areas, ranker.parts)
        by_part = zip(*(part for parts, _, _ in found for part in parts), strict=True)
        right, wrong, precisions, own = [sum(each) for each in by_part]
        _, negatives, positives = found[0]
    else:
        ((right, wrong, precisions, own),), negatives, positives = ranker.areas(0, 1)
    # Each whole is summed as its share is, so that a perfect ranking gives exactly 1.
    pairs = right + wrong if weighted else 2 * int(negatives) * int(positives)
    return Areas(
        right / pairs if negatives and positives and pairs else nan,
        max(0.0, precisions / own) if positives and own else nan,
    )


def by_column(function: Callable[[int, Array], Result], scores: Array) -> list[Result]:
    """Runs on threads, for each column's number and its scores, which it gets side by side."""
    step = _BYTES_A_LINE // max(scores.itemsize, 4)
    step = min(step, -(-scores.shape[1] // thread_count()))

    def run(first: int) -> list[Result]:
        columns = some = scores[:, first : first + step].T
        if some.strides[0] == some.itemsize and some.itemsize in (4, 8) and some.flags.aligned:
            columns, words = np.empty(some.shape, some.dtype), f"u{some.itemsize}"
            _core.copy_columns(some.T.view(words), columns.view(words))
        return [function(at, column) for at, column in enumerate(columns, first)]

    return [each for some in parallel_map(run, range(0, scores.shape[1], step)) for each in some]


def distinct_bins(positive: Array, scores: Array, weights: Array | None) -> Array:
    """A bin for each distinct score that has weight, from the lowest up."""
    ranker = _ranker(positive, scores, weights)
    _shared_out(ranker.partition, ranker.chunks)
    parts = _shared_out(ranker.bins, ranker.parts)
    return np.concatenate(parts) if parts[1:] else parts[0]


def bins_of_rows(positive: Array, scores: Array, weights: Array) -> tuple[Array, Array]:
    """The same, and the number of each row's bin. Weights are positive; scores may be infinite."""
    ranker = _ranker(positive, scores, weights, finite=False, numbered=True)
    _shared_out(ranker.partition, ranker.chunks)
    numbers = np.empty(scores.size, np.int64)
    return ranker.bins(0, ranker.parts, numbers), numbers
