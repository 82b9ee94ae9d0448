"""Groups equal rows of small non-negative integers, and merges tables that way."""

import math
from collections.abc import Sequence

import numpy as np

from .._base.types import Array
from .._inputs.column import Column
from .._inputs.labels import union
from .pairs import check_sums, count_classes, fits_integers
from .tables import Cells

# With more possible rows than this, the kernel's table leaves the cache and sorting is faster.
_MOST_FOR_THE_KERNEL = 1 << 17


def distinct_rows(
    columns: Sequence[Array], weights: Array | None = None
) -> tuple[list[Array], Array]:
    """The distinct rows in sorted order, as columns again, and the count or weight of each."""
    sizes = [int(column.max(initial=0)) + 1 for column in columns]
    space = math.prod(sizes)
    if space >= 2**62:
        order = np.lexsort(columns[::-1])
        ordered = [column[order].astype(np.int64) for column in columns]
        return _sum_runs(ordered, None if weights is None else weights[order])
    keys: Array = columns[0].astype(np.int32 if space < 2**31 else np.int64)
    for column, size in zip(columns[1:], sizes[1:], strict=True):
        keys *= size
        np.add(keys, column, out=keys, casting="unsafe")
    if space <= _MOST_FOR_THE_KERNEL or not keys.size:
        counts = count_classes(Column("rows", keys), Column("rows", keys), weights)
        keys, amounts = counts.labels, counts.tp
    elif weights is None:
        keys.sort()
        (keys,), amounts = _sum_runs([keys], None)
    else:
        order = np.argsort(keys, kind="stable")  # so that float sums are the same everywhere
        (keys,), amounts = _sum_runs([keys[order]], weights[order])
    digits = []
    for size in sizes[:0:-1]:
        keys, digit = np.divmod(keys, size)
        digits.append(digit)
    return [digit.astype(np.int64, copy=False) for digit in (keys, *digits[::-1])], amounts


def _sum_runs(ordered: list[Array], weights: Array | None) -> tuple[list[Array], Array]:
    changes = np.any([column[1:] != column[:-1] for column in ordered], axis=0)
    starts = np.flatnonzero(np.concatenate([[True], changes]))
    if weights is None:
        amounts = np.diff(starts, append=ordered[0].size)
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            amounts = np.add.reduceat(
                weights, starts, dtype="i8" if fits_integers(weights) else "f8"
            )
        check_sums([amounts], weights)
    return [column[starts] for column in ordered], amounts


def merge_cells(parts: Sequence[Cells]) -> Cells:
    """Adds tables by label value. The cells come sorted by truth, then prediction."""
    labels, places = union([part.labels for part in parts])
    moved = [part.relabelled(labels, at) for part, at in zip(parts, places, strict=True)]
    (truth, pred), amounts = distinct_rows(
        [
            np.concatenate([each.truth for each in moved]),
            np.concatenate([each.pred for each in moved]),
        ],
        np.concatenate([each.amounts for each in moved]),
    )
    return Cells(labels, truth, pred, amounts)
