"""The one type of column, whatever it was read from, and the checks of its values."""

import itertools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base.errors import counted, shown
from .._base.types import Array
from .labels import is_null, kind_of_value, label_array, object_array, plain, refuse_value, union


@dataclass(slots=True)
class Column:
    """Numbers or times of any shape; or, with a `dictionary`, positions in it.

    As it is read, a dictionary holds entries: any values, and None for an empty cell. `as_labels`
    turns those into labels.
    """

    name: str
    values: Array
    dictionary: Array | None = None
    # scikit-learn sees pandas' nullable columns as floats, and its report names classes so.
    reported_as_float: bool = False

    @classmethod
    def of_entries(cls, name: str, codes: Array, entries: Collection[Any]) -> "Column":
        return cls(name, codes, object_array(entries))

    @classmethod
    def filled(cls, name: str, rows: int, entry: Any) -> "Column":
        return cls.of_entries(name, np.zeros(rows, np.uint8), [entry])

    @property
    def entries(self) -> list[Any]:
        return [] if self.dictionary is None else self.dictionary.tolist()

    def example(self) -> Array:
        """At most one label, to tell the column's kind by."""
        if self.dictionary is None or not self.values.size:
            return self.values.flat[:1]
        return self.dictionary.take(self.values.flat[:1].astype(np.intp), mode="clip")

    def decoded(self) -> Array:
        return self.values if self.dictionary is None else self.dictionary[self.values]

    def with_values(self, values: Array) -> "Column":
        return replace(self, values=values)

    def __getitem__(self, rows: Array | slice) -> "Column":
        return self.with_values(self.values[rows])

    def coded(self) -> "Column":
        """With a dictionary. It sorts, so it is for what the kernel cannot read as it is."""
        if self.dictionary is not None:
            return self
        entries, codes = np.unique(self.values, return_inverse=True)
        values = list(entries) if entries.dtype.kind in "mM" else entries.tolist()
        return Column.of_entries(self.name, codes.reshape(self.values.shape), values)

    def compact(self) -> "Column":
        """With only the entries that some row has."""
        coded = self.coded()
        used = np.bincount(coded.values.astype(np.intp), minlength=len(coded.entries)) > 0
        entries = list(itertools.compress(coded.entries, used))
        return Column.of_entries(self.name, (np.cumsum(used) - 1)[coded.values], entries)

    def mapped(self, function: Callable[[Any], Any]) -> "Column":
        """With the function applied to each entry."""
        coded = self.coded()
        return Column.of_entries(self.name, coded.values, list(map(function, coded.entries)))

    def emptied(self, rows: Array) -> "Column":
        """With an empty cell in the rows that are marked."""
        coded = self.coded()
        codes = np.where(rows, len(coded.entries), coded.values.astype(np.int64))
        return Column.of_entries(self.name, codes, [*coded.entries, None])

    def where(self, test: Callable[[Any], bool]) -> Array | None:
        """Which rows have an entry that passes the test; None if no row has."""
        passes = list(map(test, self.entries))
        rows = np.array(passes, bool)[self.values] if any(passes) else None
        return rows if rows is not None and rows.any() else None

    @property
    def absent(self) -> Array | None:
        """Which rows are empty; None if no row is."""
        return self.where(lambda entry: entry is None) if None in self.entries else None


def in_one_dictionary(columns: Sequence[Column]) -> list[Column]:
    """The same columns, with codes that mean the same in all."""
    coded = [column.coded() for column in columns]
    entries, indices = union([each.dictionary for each in coded if each.dictionary is not None])
    narrow = np.min_scalar_type(-entries.size - 1)
    for column, own in zip(coded, indices, strict=True):
        check_codes(column.name, column.values, own.size)
    return [
        Column(column.name, own.astype(narrow)[column.values], entries)
        for column, own in zip(coded, indices, strict=True)
    ]


def end_to_end(parts: Sequence[Column]) -> Column:
    if len(parts) == 1:
        return parts[0]
    if any(p.dictionary is not None or p.values.dtype != parts[0].values.dtype for p in parts):
        parts = in_one_dictionary(parts)
    return parts[0].with_values(np.concatenate([part.values for part in parts]))


def first_position(mask: Array) -> str:
    index = tuple(map(int, np.unravel_index(int(np.argmax(mask)), mask.shape)))
    return f"position {index[0] if len(index) == 1 else index}"


def refuse_nulls(name: str, nulls: Array) -> None:
    if nulls.any():
        raise ValueError(
            f"{name} has {counted(int(np.count_nonzero(nulls)), 'missing value')} (null, NaN or "
            f"masked), the first at {first_position(nulls)}; drop those rows or fill them in"
        )


def check_values(column: Column) -> None:
    """Raises for the first value that is no label. This is slow: it explains the kernel's no."""
    name, values = column.name, column.values
    if column.dictionary is not None:
        check_codes(name, values, column.dictionary.size)
    elif values.dtype.kind in "fmM":
        refuse_nulls(name, values != values)
    if values.dtype.kind == "f":
        wide = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
        bad = (wide != np.floor(wide)) | (wide < -(2.0**63)) | (wide >= 2.0**63)
        if bad.any():
            raise refuse_value(name, float(values[bad][0]), f" at {first_position(bad)}")


def check_codes(name: str, codes: Array, size: int) -> None:
    bad = (codes < 0) | (codes >= size)
    if bad.any():
        raise ValueError(
            f"{name} has code {codes[bad][0]} at {first_position(bad)}, outside its dictionary "
            f"of {counted(size, 'value')}"
        )


def as_labels(column: Column) -> Column:
    """Raises unless each row's entry is a label. An entry that no row uses may be anything."""
    if column.dictionary is None:
        return column
    name, codes, entries = column.name, column.values, column.entries
    if set(map(type, entries)) in ({str}, {int}):
        return Column(name, codes, label_array(entries))
    entries = [plain(entry) for entry in entries]
    kinds = [kind_of_value(entry) for entry in entries]
    if None not in kinds and len(set(kinds)) <= 1:
        return Column(name, codes, label_array(entries))
    check_codes(name, codes, len(entries))
    used, renumbered = np.unique(codes, return_inverse=True)
    if used.size < len(entries):
        return as_labels(Column(name, renumbered.reshape(codes.shape), column.dictionary[used]))
    refuse_nulls(name, np.array([is_null(entry) for entry in entries])[codes])
    if None in kinds:
        bad = np.array([kind is None for kind in kinds])[codes]
        raise refuse_value(name, entries[codes[bad][0]], f" at {first_position(bad)}")
    other = next(code for code, kind in enumerate(kinds) if kind != kinds[0])
    raise ValueError(
        f"{name} mixes {kinds[0]} ({shown(entries[0])}) with {kinds[other]} "
        f"({shown(entries[other])} at {first_position(codes == other)}); convert them to one type"
    )


def factorised(column: Column) -> Column:
    """The same labels behind a dictionary."""
    return column if column.dictionary is not None else as_labels(column.coded())
