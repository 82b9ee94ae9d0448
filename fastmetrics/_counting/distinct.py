"""Groups equal rows of small non-negative integers, and merges tables that way."""

import math
from collections.abc import Sequence

import numpy as np

from .._base.types import Array
from .._inputs.column import Column
from .._inputs.labels import union
from .pairs import count_classes, fits_integers
from .tables import Cells


def distinct_rows(
    columns: Sequence[Array], weights: Array | None = None
) -> tuple[list[Array], Array]:
    """The distinct rows in sorted order, as columns again, and the count or weight of each."""
    sizes = [int(column.max(initial=0)) + 1 for column in columns]
    if math.prod(sizes) >= 2**62:
        return _by_sorting(columns, weights)
    keys = columns[0].astype(np.int64)
    for column, size in zip(columns[1:], sizes[1:], strict=True):
        keys *= size
        np.add(keys, column, out=keys, casting="unsafe")
    counts = count_classes(Column("rows", keys), Column("rows", keys), weights)
    rest, digits = counts.labels, []
    for size in sizes[::-1]:
        rest, digit = np.divmod(rest, size)
        digits.append(digit)
    return digits[::-1], counts.tp


def _by_sorting(columns: Sequence[Array], weights: Array | None) -> tuple[list[Array], Array]:
    order = np.lexsort(columns[::-1])
    ordered = [column[order].astype(np.int64) for column in columns]
    changes = np.any([column[1:] != column[:-1] for column in ordered], axis=0)
    starts = np.flatnonzero(np.concatenate([[True], changes]))
    amounts = np.ones(order.size, np.int64) if weights is None else weights[order]
    dtype = np.int64 if fits_integers(amounts) else np.float64
    return [column[starts] for column in ordered], np.add.reduceat(amounts, starts, dtype=dtype)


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
