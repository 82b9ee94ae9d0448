"""The outcomes of many slices in one array, so that a formula runs on all of them at once."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._base.threads import parallel_map
from ..._base.types import Array
from ..ordered import OrderedCounts
from ..table import GROUP, PRED, SLICE, TRUTH, Table
from .multilabel import column_outcomes
from .outcomes import ClassCounts
from .scale import moments_by_slice

_STACK_CELLS = 1 << 15  # a formula's temporaries then stay in cache


class Stack(NamedTuple):
    """Some slices, along the first axis of `counts`.

    Its first columns are the `pinned` labels. In the rest each slice has its other classes, packed
    to the left: no formula minds which class is which.
    """

    slices: Array
    counts: ClassCounts
    pinned: Array
    declared: bool

    def indices(self, indices: Array | slice) -> Array | slice:
        """The columns of some places among the arranged labels."""
        width = self.counts.labels.size
        if isinstance(indices, np.ndarray):
            return np.where(indices < 0, -1, self.pinned.searchsorted(indices))
        averaged = int(self.pinned.searchsorted(indices.stop))
        if self.declared or self.pinned.size == width:
            return slice(averaged)
        return np.r_[:averaged, self.pinned.size : width]


def map_stacks(
    function: Callable[[Stack], None], ordered: OrderedCounts, slices: int, named: Array
) -> None:
    """On threads. `named` has the places of classes that will be asked for by name."""
    cells, labels = ordered.table, ordered.labels.size
    rows = [] if ordered.tally.rows is None else [ordered.tally.rows]
    # Declared classes, and columns that go by position, are present in every slice.
    everywhere = labels if ordered.options.width else ordered.options.labels.size
    kinds = sum(each.summed_over(SLICE, GROUP).size for each in rows)
    pinned, widths, order = np.arange(labels), np.full(slices, labels), np.arange(slices)
    if slices * labels > 4 * cells.size + _STACK_CELLS:
        pinned = np.unique(np.r_[:everywhere, named[named >= 0], ordered.classes : labels])
        cells, widths = _packed(cells, pinned, slices)
        order = np.argsort(widths, kind="stable")  # slices of like width waste little padding
        rank = np.argsort(order)
        cells, *rows = (each.with_axis(SLICE, rank[each[SLICE]]) for each in (cells, *rows))
    tables = [each.sorted_by(SLICE, slices) for each in (cells, *rows)]

    @functools.cache
    def moments() -> Array:
        return moments_by_slice(ordered.table, slices, ordered.positions, apart=True)

    def run(ends: tuple[int, int]) -> None:
        start, stop = ends
        parts = [table.where(slice(starts[start], starts[stop])) for table, starts in tables]
        parts = [part.with_axis(SLICE, part[SLICE] - start) for part in parts]
        counts = stacked_outcomes(parts, stop - start, max(int(widths[order[stop - 1]]), 1))
        assert counts.present is not None
        counts.present[:, :everywhere] = True
        counts.find_moments = lambda: moments()[order[start:stop]]
        function(Stack(order[start:stop], counts, pinned, ordered.declared))

    parallel_map(run, list(itertools.pairwise(_borders(widths[order] + kinds))))


def _borders(costs: Array) -> Iterator[int]:
    """Where stacks begin and end, given the slices' costs in ascending order."""
    yield (start := 0)
    while start < costs.size:
        ahead = costs[start : start + _STACK_CELLS // max(costs[start], 1)]
        yield (
            start := start
            + max(int(np.sum(ahead * np.arange(1, ahead.size + 1) <= _STACK_CELLS)), 1)
        )


def _packed(cells: Table, pinned: Array, slices: int) -> tuple[Table, Array]:
    """The cells with columns in the place of labels, and how many columns each slice needs."""
    axes, size = cells.sharing(TRUTH), cells.labels.size
    labels = np.concatenate([cells[axis] for axis in axes])
    free = ~np.isin(labels, pinned)
    owners = np.tile(cells[SLICE].astype(np.int64), len(axes))[free]
    pairs, numbers = np.unique(owners * size + labels[free], return_inverse=True)
    widths = np.bincount(pairs // size, minlength=slices)
    columns = pinned.searchsorted(labels)
    columns[free] = pinned.size + numbers - (np.cumsum(widths) - widths)[owners]
    for axis, codes in zip(axes, np.split(columns, len(axes)), strict=True):
        cells = cells.with_axis(axis, codes)
    return cells, pinned.size + widths


def stacked_outcomes(tables: list[Table], slices: int, width: int) -> ClassCounts:
    (cells, *rows), columns = tables, np.arange(width)
    if rows:
        return column_outcomes(
            Table(cells.codes, {(TRUTH,): columns}, cells.amounts), rows[0], slices
        )
    (tp, fp, fn), present = _core.sum_outcomes(
        cells[SLICE], cells[TRUTH], cells[PRED], cells.amounts, slices, width
    )
    return ClassCounts(columns, tp, fp, fn, present=present)
