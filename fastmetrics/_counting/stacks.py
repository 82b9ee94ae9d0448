"""The outcomes of many slices in one array, so that a formula runs on all of them at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import _core
from .._base.types import Array
from .arranged import Arranged
from .multilabel import column_outcomes
from .outcomes import ClassCounts
from .table import PRED, SLICE, TRUTH, Table

_STACK_CELLS = 1 << 18  # what a stack may take beyond the table's own size


class Stack(NamedTuple):
    """Some slices, along the first axis of `counts`.

    Its first columns are the `pinned` labels. In the rest each slice has its other classes, packed
    to the left: no formula minds which class is which.
    """

    slices: Array
    counts: ClassCounts
    pinned: Array
    declared: bool

    def places(self, places: Array | slice) -> Array | slice:
        """The columns of some places among the arranged labels."""
        width = self.counts.labels.size
        if isinstance(places, np.ndarray):
            return np.where(places < 0, -1, self.pinned.searchsorted(places))
        averaged = int(self.pinned.searchsorted(places.stop))
        if self.declared or self.pinned.size == width:
            return slice(averaged)
        return np.r_[:averaged, self.pinned.size : width]


def stacks_of(arranged: Arranged, slices: int, named: Array) -> Iterator[Stack]:
    """`named` has the places of classes that will be asked for by name."""
    cells, rows, labels = arranged.table, arranged.tally.rows, arranged.labels.size
    # Declared classes, and columns that go by position, are present in every slice.
    everywhere = labels if arranged.options.width else arranged.options.labels.size
    kinds = 0 if rows is None else rows.summed_over(SLICE).size

    def stack(chosen: Array, cells: Table, rows: Table | None, pinned: Array, width: int) -> Stack:
        counts = _outcomes(cells, rows, chosen.size, width)
        assert counts.present is not None
        counts.present[:, :everywhere] = True
        return Stack(chosen, counts, pinned, arranged.declared)

    if slices * (labels + kinds) <= 4 * cells.size + _STACK_CELLS:
        yield stack(np.arange(slices), cells, rows, np.arange(labels), labels)
        return
    pinned = np.unique(np.r_[:everywhere, named[named >= 0], arranged.classes : labels])
    cells, widths = _packed(cells, pinned, slices)
    order = np.argsort(widths, kind="stable")  # slices of like width waste little padding
    rank = np.argsort(order)
    tables = [each for each in (cells, rows) if each is not None]
    ranked = [each.with_axis(SLICE, rank[each[SLICE]]).sorted_by(SLICE, slices) for each in tables]
    start = 0
    while start < slices:
        costs = widths[order[start : start + _STACK_CELLS]] + kinds
        stop = start + max(int(np.sum(costs * np.arange(1, costs.size + 1) <= _STACK_CELLS)), 1)
        parts = [table.where(slice(starts[start], starts[stop])) for table, starts in ranked]
        cells, *rest = (part.with_axis(SLICE, part[SLICE] - start) for part in parts)
        width = max(int(widths[order[stop - 1]]), 1)
        yield stack(order[start:stop], cells, rest[0] if rest else None, pinned, width)
        start = stop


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


def _outcomes(cells: Table, rows: Table | None, slices: int, width: int) -> ClassCounts:
    columns = np.arange(width)
    if rows is not None:
        return column_outcomes(Table(cells.codes, {(TRUTH,): columns}, cells.amounts), rows, slices)
    (tp, fp, fn), present = _core.sum_outcomes(
        cells[SLICE], cells[TRUTH], cells[PRED], cells.amounts, slices, width
    )
    return ClassCounts(columns, tp, fp, fn, present=present)
