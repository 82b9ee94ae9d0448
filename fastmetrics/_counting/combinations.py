"""Counts rows by their outcome and their levels in each column, pair or triple of columns."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from .. import _core
from .._base.threads import parallel_map, split_rows
from .._base.types import Array

Combination = tuple[int, ...]
_ROWS_FOR_TRIPLES, _CELLS_A_TRIPLE, _MOST_TRIPLES = 1 << 17, 1 << 13, 1000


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


def count_every_combination(
    codes: Array, sizes: Sequence[int], depth: int, counts: Array | None
) -> dict[Combination, Array]:
    """For every `depth` lines but the last, a table by the last line and then by those."""
    last = len(sizes) - 1
    wanted = list(itertools.combinations(range(last), depth))
    is_worth_it = depth == 2 and codes.shape[1] >= _ROWS_FOR_TRIPLES
    tables: dict[Combination, Array] = {}
    if triples := _covering_triples(sizes[:last]) if is_worth_it else []:
        counted = count_combinations(codes, sizes, [(last, *each) for each in triples], counts)
        for (a, b, c), table in zip(triples, counted, strict=True):
            for pair, axis in (((a, b), 3), ((a, c), 2), ((b, c), 1)):
                if (key := tuple(sorted(pair))) not in tables:
                    margin = table.sum(axis=axis)
                    tables[key] = margin if key == pair else margin.swapaxes(1, 2)
    if left := [each for each in wanted if each not in tables]:
        counted = count_combinations(codes, sizes, [(last, *each) for each in left], counts)
        tables |= zip(left, counted, strict=True)
    return {each: tables[each] for each in wanted}


def _covering_triples(sizes: Sequence[int]) -> list[Combination]:
    """A triple's margins are pairs, so counting two columns as one halves the work. The smallest
    go together, as the tables must stay in the cache."""
    order, triples = sorted(range(len(sizes)), key=sizes.__getitem__), list[Combination]()
    for at in range(0, len(order) - 2, 2):
        a, b, *others = order[at:]
        triples += [(a, b, c) for c in others if sizes[a] * sizes[b] * sizes[c] <= _CELLS_A_TRIPLE]
    return triples if len(triples) <= _MOST_TRIPLES else []
