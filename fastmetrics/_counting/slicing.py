"""The SLICE axis: numbering the keys, and taking some slices out of a tally."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from .._inputs.labels import NO_LABELS, union
from .distinct import Folded
from .options import Options
from .origin import NO_ORIGIN, Origin
from .table import GROUP, PRED, SLICE, TRUTH, Table, all_alike
from .tallies import RowNumbers, Tally

# From the entries of a key column: its sorted values, and each entry's place among them.
TypeKeys = Callable[[Array], tuple[Array, Array]]


class Snapshot(NamedTuple):
    """All that counting came to. If it is sliced, `keys` has a column for each name in `by`, and
    the tally's SLICE axis holds places in those columns."""

    options: Options
    tally: Tally
    by: tuple[str, ...] = ()
    keys: tuple[Array, ...] = ()
    origin: Origin = NO_ORIGIN

    @property
    def slices(self) -> int:
        return self.keys[0].size if self.keys else 0

    def without_scores(self) -> "Snapshot":
        options = self.options._replace(scoring=None, class_axis=None)
        return self._replace(options=options, tally=self.tally.without_scores())

    def without_predictions(self) -> "Snapshot":
        """Of scores, as `Scores` counts them: each row's prediction is its own truth."""
        scoring, cells = self.options.scoring, self.tally.cells
        if scoring is None or not scoring.predicted:
            return self
        options = self.options._replace(labels=NO_LABELS, scoring=scoring._replace(predicted=False))
        if PRED in cells.codes and cells.size:
            cells = cells.with_axis(PRED, cells[TRUTH]).merged().compact(TRUTH)
        return self._replace(options=options, tally=self.tally._replace(cells=cells))

    def row_numbers(self) -> RowNumbers:
        """Of each slice."""
        return with_slice_axis(self.tally).row_numbers(self.slices)


def key_axes(count: int) -> list[str]:
    return [f"by{at}" for at in range(count)]


def _sorted_keys(entries: Array) -> tuple[Array, Array]:
    values, (places,) = union([entries])
    return values, places


def check_groups(keys: Array) -> None:
    if keys.dtype.kind == "O" and None in keys.tolist():
        raise ValueError("groups is empty in some rows; give each of those a group of its own")


def number_groups(tally: Tally, type_keys: TypeKeys = _sorted_keys) -> Tally:
    """With the groups in the order of their keys, each of which then stands once."""
    if not tally.grouped:
        return tally
    tally = _on_the_keys_of_fates(tally, GROUP)
    values, places = type_keys(tally.fates.values_on(GROUP))
    check_groups(values)
    tally = _relabelled(tally, GROUP, values, places)
    return tally.map(Table.merged) if values.size < places.size else tally


def number_slices(
    tally: Tally, options: Options, by: Sequence[str], type_keys: TypeKeys = _sorted_keys
) -> Snapshot:
    """Turns the key axes into one, on which the slices are numbered in the order of their keys."""
    axes, coincide = key_axes(len(by)), False
    tally = number_groups(tally, type_keys)
    if not axes:
        return Snapshot(options, tally)
    if not tally.fates.size:
        return Snapshot(options, Tally(), tuple(by), (np.empty(0, object),) * len(by))
    for axis in axes:
        tally = _on_the_keys_of_fates(tally, axis)
        values, places = type_keys(tally.fates.values_on(axis))
        coincide |= values.size < places.size
        tally = _relabelled(tally, axis, values, places)
    keys = tuple(map(tally.fates.values_on, axes))
    slices = [table[axes[0]] for table in tally.tables]
    if axes[1:]:
        folded = Folded([np.concatenate([table[axis] for table in tally.tables]) for axis in axes])
        seen, numbers = np.unique(folded.keys, return_inverse=True)
        keys = tuple(values[at] for values, at in zip(keys, folded.unfold(seen), strict=True))
        slices = np.split(numbers, np.cumsum([table.size for table in tally.tables[:-1]]))
    by_table = dict(zip(map(id, tally.tables), slices, strict=True))
    tally = tally.map(lambda table: table.with_axis(SLICE, by_table[id(table)]).without(*axes))
    return Snapshot(options, tally.map(Table.merged) if coincide else tally, tuple(by), keys)


def _on_the_keys_of_fates(tally: Tally, axis: str) -> Tally:
    """The other tables may lack the keys whose rows were all left out."""
    entries = tally.fates.values_on(axis)

    def align(table: Table) -> Table:
        if (own := table.values_on(axis)) is entries or all_alike([own, entries]):
            return table
        values, (every, ours) = union([entries, own])
        places = np.empty(values.size, int)
        places[every] = np.arange(entries.size)
        return table.relabel(axis, entries, places[ours])

    return tally.map(align)


def _relabelled(tally: Tally, axis: str, values: Array, places: Array) -> Tally:
    if np.array_equal(places, np.arange(places.size)):
        return tally.map(lambda table: table.with_axis(axis, table[axis], values))
    return tally.map(lambda table: table.relabel(axis, values, places))


def unnumbered(snapshot: Snapshot) -> Tally:
    """Undoes `number_slices`, so that tallies add by key."""

    def spread(table: Table) -> Table:
        for axis, values in zip(key_axes(len(snapshot.by)), snapshot.keys, strict=True):
            table = table.with_axis(axis, table[SLICE], values)
        return table.without(SLICE)

    return snapshot.tally.map(spread) if snapshot.slices else snapshot.tally


def with_images(options: Options, images: str) -> Options:
    return options if options.images == images else options._replace(images=images)


def with_keys_repeated(options: Options) -> Options:
    """Of rows that join a slice which has some already: it is then no longer one image."""
    return with_images(options, "several") if options.images else options


def moved_slices(tally: Tally, places: Array, options: Options) -> Tally:
    """Given each slice's new number, or -1 to leave it out."""
    if not tally.fates.size or np.array_equal(places, np.arange(places.size)):
        return tally

    def move(table: Table) -> Table:
        table = table.with_axis(SLICE, places[table[SLICE]])
        return table.where(table[SLICE] >= 0)

    return tally.map(move).compact(options)


def with_slice_axis(tally: Tally) -> Tally:
    """A tally of no rows has no key axes."""
    return tally if SLICE in tally.fates.codes else as_slice(tally, 0)


def as_slice(tally: Tally, number: int) -> Tally:
    return tally.map(lambda table: table.with_axis(SLICE, np.full(table.size, number)))


class Parts:
    """The slices of a tally, each to be had at the cost of its own cells."""

    def __init__(self, tally: Tally, options: Options) -> None:
        self._size = size = int(tally.fates[SLICE].max(initial=-1)) + 1
        self._tally, self._options = tally, options
        self._sorted = {id(table): table.sorted_by(SLICE, size) for table in tally.tables}

    def __getitem__(self, number: int) -> Tally:
        if number >= self._size:  # it was stored with no rows
            return Tally()

        def part(table: Table) -> Table:
            ordered, starts = self._sorted[id(table)]
            return ordered.without(SLICE).where(slice(starts[number], starts[number + 1]))

        return self._tally.map(part).compact(self._options)
