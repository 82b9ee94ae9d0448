"""The SLICE axis: numbering the keys, and taking some slices out of a tally."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._base.types import Array
from .._inputs.column import Column
from .._inputs.labels import factorise, object_array, union
from .counts import Counts, Rows
from .distinct import Folded
from .options import Options
from .table import GROUP, SLICE, Table, all_alike
from .tallies import Tally

# From the entries of a key column: its sorted values, and each entry's place among them.
TypeKeys = Callable[[Array], tuple[Array, Array]]
_INNER = "inner"  # an axis for the slices within each part of `split_by`


def key_axes(count: int) -> list[str]:
    return [f"by{at}" for at in range(count)]


def _sorted_keys(entries: Array) -> tuple[Array, Array]:
    values, (indices,) = union([entries])
    return values, indices


def check_groups(keys: Array) -> None:
    if keys.dtype.kind == "O" and None in keys.tolist():
        raise ValueError("groups is empty in some rows; give each of those a group of its own")


def number_groups(tally: Tally, type_keys: TypeKeys = _sorted_keys) -> Tally:
    """With the groups in the order of their keys, each of which then stands once."""
    if not tally.grouped:
        return tally
    tally = _on_the_keys_of_statuses(tally, GROUP)
    values, indices = type_keys(tally.statuses.values_on(GROUP))
    check_groups(values)
    tally = _relabelled(tally, GROUP, values, indices)
    return tally.map(Table.merged) if values.size < indices.size else tally


def number_slices(
    tally: Tally, options: Options, by: Sequence[str], type_keys: TypeKeys = _sorted_keys
) -> Counts:
    """Turns the key axes into one, on which the slices are numbered in the order of their keys."""
    axes, coincide = key_axes(len(by)), False
    tally = number_groups(tally, type_keys)
    if not axes:
        return Counts(options, tally)
    if not tally.statuses.size:
        return Counts(options, Tally(), tuple(by), (np.empty(0, object),) * len(by))
    for axis in axes:
        tally = _on_the_keys_of_statuses(tally, axis)
        values, indices = type_keys(tally.statuses.values_on(axis))
        coincide |= values.size < indices.size
        tally = _relabelled(tally, axis, values, indices)
    keys = tuple(map(tally.statuses.values_on, axes))
    slices = [table[axes[0]] for table in tally.tables]
    if axes[1:]:
        folded = Folded([np.concatenate([table[axis] for table in tally.tables]) for axis in axes])
        seen, numbers = np.unique(folded.keys, return_inverse=True)
        keys = tuple(values[at] for values, at in zip(keys, folded.unfold(seen), strict=True))
        slices = np.split(numbers, np.cumsum([table.size for table in tally.tables[:-1]]))
    by_table = dict(zip(map(id, tally.tables), slices, strict=True))
    tally = tally.map(lambda table: table.with_axis(SLICE, by_table[id(table)]).without(*axes))
    return Counts(options, tally.map(Table.merged) if coincide else tally, tuple(by), keys)


def number_rows(
    rows: Rows, options: Options, by: Sequence[str], type_keys: TypeKeys = _sorted_keys
) -> Counts:
    """`number_slices` for rows that are kept. Their keys become numbers on SLICE and GROUP."""

    def numbered(column: Column) -> tuple[Array, Array]:
        column = column.compact()
        values, indices = type_keys(object_array(column.entries))
        return values, indices[column.values]

    keys, columns = {}, [numbered(rows.keys[axis]) for axis in key_axes(len(by))]
    if GROUP in rows.keys:
        groups = rows.keys[GROUP]
        are_integers = groups.dictionary is None and groups.values.dtype.kind in "iu"
        names, numbers = factorise(groups.values) if are_integers else numbered(groups)
        check_groups(names)
        keys[GROUP] = Column("groups", numbers)
    by_slice: list[Array] = []
    if columns:
        folded = Folded([numbers for _, numbers in columns])
        seen, slices = np.unique(folded.keys, return_inverse=True)
        by_slice = [
            values[at] for (values, _), at in zip(columns, folded.unfold(seen), strict=True)
        ]
        keys[SLICE] = Column("by", slices)
    return Counts(options, Tally(), tuple(by), tuple(by_slice), rows=rows._replace(keys=keys))


def _on_the_keys_of_statuses(tally: Tally, axis: str) -> Tally:
    """The other tables may lack the keys whose rows were all left out."""
    entries = tally.statuses.values_on(axis)

    def align(table: Table) -> Table:
        if (own := table.values_on(axis)) is entries or all_alike([own, entries]):
            return table
        values, (every, ours) = union([entries, own])
        indices = np.empty(values.size, int)
        indices[every] = np.arange(entries.size)
        return table.relabel(axis, entries, indices[ours])

    return tally.map(align)


def _relabelled(tally: Tally, axis: str, values: Array, indices: Array) -> Tally:
    if np.array_equal(indices, np.arange(indices.size)):
        return tally.map(lambda table: table.with_axis(axis, table[axis], values))
    return tally.map(lambda table: table.relabel(axis, values, indices))


def unnumbered(counts: Counts) -> Tally:
    """Undoes `number_slices`, so that tallies add by key."""

    def spread(table: Table) -> Table:
        for axis, values in zip(key_axes(len(counts.by)), counts.keys, strict=True):
            table = table.with_axis(axis, table[SLICE], values)
        return table.without(SLICE)

    return counts.tally.map(spread) if counts.slices else counts.tally


def with_images(options: Options, images: str) -> Options:
    return options if options.images == images else options._replace(images=images)


def with_keys_repeated(options: Options) -> Options:
    """Of rows that join a slice which has some already: it is then no longer one image."""
    return with_images(options, "several") if options.images else options


def moved_slices(tally: Tally, indices: Array, options: Options) -> Tally:
    """Given each slice's new number, or -1 to leave it out."""
    if not tally.statuses.size or np.array_equal(indices, np.arange(indices.size)):
        return tally

    def move(table: Table) -> Table:
        table = table.with_axis(SLICE, indices[table[SLICE]])
        return table.where(table[SLICE] >= 0)

    return tally.map(move).compact(options)


class Parts:
    """The slices of a tally, each to be had at the cost of its own cells."""

    def __init__(self, tally: Tally, options: Options) -> None:
        self._size = size = int(tally.statuses[SLICE].max(initial=-1)) + 1
        self._tally, self._options = tally, options
        self._sorted = {id(table): table.sorted_by(SLICE, size) for table in tally.tables}

    def __getitem__(self, number: int) -> Tally:
        if number >= self._size:  # it was stored with no rows
            return Tally()

        def part(table: Table) -> Table:
            ordered, starts = self._sorted[id(table)]
            return ordered.without(SLICE).where(slice(starts[number], starts[number + 1]))

        return self._tally.map(part).compact(self._options)


def reweighted(tally: Tally, factors: Array) -> Tally:
    """With the weight of each slice's rows times its factor. A factor of 0 leaves the slice out."""
    tally = tally.map(lambda table: table.where(factors[table[SLICE]] != 0))

    def scaled(table: Table) -> Table:
        amounts, own = np.array(table.amounts, np.float64), factors[table[SLICE]]
        if amounts.ndim == 1:
            amounts *= own
        else:  # a bin's first two are its scores
            amounts[:, 2:] *= own[:, None]
        return Table(table.codes, table.values, amounts)

    return tally.map(scaled)._replace(statuses=tally.statuses, weights="real")


def split_by(counts: Counts, place: int) -> dict[Any, Counts]:
    """By the keys of the slicing column at this place. Each part is sliced by the other columns."""
    slices_of = defaultdict(list)
    for number, key in enumerate(counts.keys[place].tolist()):
        slices_of[key].append(number)
    part_of, number_in_part = np.empty((2, counts.slices), np.int64)
    for at, own in enumerate(slices_of.values()):
        part_of[own], number_in_part[own] = at, np.arange(len(own))
    by = counts.by[:place] + counts.by[place + 1 :]
    keys = counts.keys[:place] + counts.keys[place + 1 :]

    def by_part(table: Table) -> Table:
        inner = table.with_axis(_INNER, number_in_part[table[SLICE]]) if by else table
        return inner.with_axis(SLICE, part_of[table[SLICE]])

    def by_inner_slice(table: Table) -> Table:
        return table.with_axis(SLICE, table[_INNER]).without(_INNER) if by else table

    parts = Parts(counts.tally.map(by_part), counts.options)
    return {
        key: Counts(
            counts.options,
            parts[at].map(by_inner_slice),
            by,
            tuple(column[own] for column in keys),
            counts.origin.where(place, key),
        )
        for at, (key, own) in enumerate(slices_of.items())
    }
