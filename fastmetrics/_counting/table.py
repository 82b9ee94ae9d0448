"""The one table: distinct rows of codes along named axes, and the amount that each stands for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from .._inputs.labels import NO_LABELS, union
from .distinct import distinct_rows, merged_bins

SLICE, GROUP, TRUTH, PRED = "slice", "group", "truth", "pred"
NOTHING = -1  # the code of a prediction that was not made
Axes = tuple[str, ...]


@dataclass(slots=True)
class Table:
    """Its arrays are never changed. Its rows, the cells, come in no set order.

    `values` has what the codes stand for, under the axes that share them, as the truth and the
    predictions share their labels. The codes of any other axis are just numbers. A table of
    scores has a row of amounts for each cell: see `bins.py`.
    """

    codes: dict[str, Array]
    values: dict[Axes, Array]
    amounts: Array

    @classmethod
    def of_rows(cls, columns: dict[str, Array], weights: Array | None) -> "Table":
        """Counts rows of plain integers. The cells come sorted."""
        if weights is not None and weights.ndim == 2:
            codes, amounts = merged_bins(list(columns.values()), weights)
        else:
            codes, amounts = distinct_rows(list(columns.values()), weights)
        return cls(dict(zip(columns, codes, strict=True)), {}, amounts)

    def __getitem__(self, axis: str) -> Array:
        return self.codes[axis]

    @property
    def size(self) -> int:
        return len(self.amounts)

    def sharing(self, axis: str) -> Axes:
        for axes in self.values:
            if axis in axes:
                return axes
        raise KeyError(axis)

    def values_on(self, axis: str) -> Array:
        return self.values[self.sharing(axis)]

    @property
    def labels(self) -> Array:
        return self.values_on(TRUTH)

    def where(self, keep: Array | slice) -> "Table":
        codes = {axis: codes[keep] for axis, codes in self.codes.items()}
        return Table(codes, self.values, self.amounts[keep])

    def with_axis(self, axis: str, codes: Array, values: Array | None = None) -> "Table":
        """With one more axis, or with other codes on one that it has."""
        more = {} if values is None else {(axis,): values}
        return Table(self.codes | {axis: codes}, self.values | more, self.amounts)

    def without(self, *axes: str) -> "Table":
        """Sums nothing, so the axes must be ones that the others determine."""
        values = {
            kept: values
            for shared, values in self.values.items()
            if (kept := tuple(axis for axis in shared if axis not in axes))
        }
        codes = {axis: codes for axis, codes in self.codes.items() if axis not in axes}
        return Table(codes, values, self.amounts)

    def project(self, *axes: str) -> "Table":
        """Sums over all other axes, and over cells that have become equal. The result is sorted."""
        summed = Table.of_rows({axis: self[axis] for axis in axes}, self.amounts)
        return Table(summed.codes, self.without(*(self.codes.keys() - axes)).values, summed.amounts)

    def summed_over(self, *axes: str) -> "Table":
        kept = [axis for axis in self.codes if axis not in axes]
        return self if len(kept) == len(self.codes) else self.project(*kept)

    def merged(self) -> "Table":
        """With equal cells summed."""
        return self.project(*self.codes)

    def relabel(self, axis: str, values: Array, indices: Array) -> "Table":
        """On other values, given the new place of each old one. NOTHING stays so."""
        axes, indices = self.sharing(axis), np.append(indices, NOTHING)
        moved = {each: indices[self[each]] for each in axes}
        return Table(self.codes | moved, self.values | {axes: values}, self.amounts)

    def compact(self, axis: str) -> "Table":
        """With only the values that some cell uses, at a cost that follows the cells."""
        axes, values = self.sharing(axis), self.values_on(axis)
        if 64 * self.size < values.size:
            used = np.unique(np.concatenate([self[each] for each in axes]))
            used = used[used != NOTHING]
            moved = {
                each: np.where(self[each] == NOTHING, NOTHING, used.searchsorted(self[each]))
                for each in axes
            }
            return Table(self.codes | moved, self.values | {axes: values[used]}, self.amounts)
        marks = np.zeros(values.size + 1, bool)
        for each in axes:
            marks[self[each]] = True
        used = marks[:-1]
        return self if used.all() else self.relabel(axis, values[used], np.cumsum(used) - 1)

    def sums(self, *sizes: tuple[str, int]) -> Array:
        """The amounts as a dense array over some axes, each given with its length."""
        indices = np.zeros(self.size, np.int64)
        for axis, size in sizes:
            indices *= size
            indices += self[axis]
        shape = [size for _, size in sizes]
        return sum_by(indices, self.amounts, int(np.prod(shape))).reshape(shape)

    def sorted_by(self, axis: str, size: int) -> tuple["Table", Array]:
        """The sorted table, and where the cells of each code start and the last one's end."""
        codes = self[axis]
        in_order = (codes[1:] >= codes[:-1]).all()
        table = self if in_order else self.where(np.argsort(codes, kind="stable"))
        return table, table[axis].searchsorted(
            np.arange(size + 1, dtype=np.promote_types(codes.dtype, np.int32))
        )


NO_CELLS = Table({TRUTH: NO_LABELS, PRED: NO_LABELS}, {(TRUTH, PRED): NO_LABELS}, NO_LABELS)


def sum_by(indices: Array, amounts: Array, size: int) -> Array:
    """`np.bincount`, except that integers stay exact."""
    sums = np.zeros(size, amounts.dtype)
    np.add.at(sums, indices, amounts)
    return sums


def all_alike(parts: Sequence[Array]) -> bool:
    return all(each.dtype == parts[0].dtype and np.array_equal(each, parts[0]) for each in parts)


def add_tables(parts: Sequence[Table]) -> Table:
    """Adds tables of the same axes by value. Values stay in their order if all parts agree."""
    parts = [p for p in parts if p.size or any(v.size for v in p.values.values())] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    for axes in parts[0].values:
        own = [part.values[axes] for part in parts]
        if not all_alike(own):
            values, indices = union(own)
            parts = [p.relabel(axes[0], values, at) for p, at in zip(parts, indices, strict=True)]
    return end_to_end(parts).merged()


def end_to_end(parts: Sequence[Table]) -> Table:
    """The cells of tables that have the same axes and values."""
    if len(parts) == 1:
        return parts[0]
    codes = {axis: np.concatenate([part[axis] for part in parts]) for axis in parts[0].codes}
    return Table(codes, parts[0].values, np.concatenate([part.amounts for part in parts]))
