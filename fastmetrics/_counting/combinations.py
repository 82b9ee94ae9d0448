"""Counts rows by their outcome and their levels in each column, pair or triple of columns."""

import math
from collections.abc import Sequence

import numpy as np

from .. import _core
from .._base.threads import parallel_map, split_rows
from .._base.types import Array

Combination = tuple[int, ...]


def count_combinations(
    codes: Array, sizes: Sequence[int], combinations: Sequence[Combination], counts: Array | None
) -> list[Array]:
    """A table for each combination of the lines of `codes`. All combine equally many."""
    parts = parallel_map(
        lambda rows: _core.count_combinations(codes, sizes, combinations, counts, *rows),
        split_rows(codes.shape[1], 2 * len(combinations)),
    )
    shapes = [[sizes[line] for line in each] for each in combinations]
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    tables = np.split(sum(parts[1:], parts[0]), ends[:-1])
    return [table.reshape(shape) for table, shape in zip(tables, shapes, strict=True)]
