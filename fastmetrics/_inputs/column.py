"""A column of labels as the kernel reads it, and the checks of its values."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base.errors import counted, shown
from .._base.types import Array
from .labels import is_null, kind_of_value, label_array, plain, refuse_value


@dataclass(slots=True)
class Column:
    """Numbers or times of any shape; or, with a `dictionary` of labels, positions in it."""

    name: str
    values: Array
    dictionary: Array | None = None
    # scikit-learn sees pandas' nullable columns as floats, and its report names classes so.
    reported_as_float: bool = False

    def example(self) -> Array:
        """At most one label, to tell the column's kind by."""
        if self.dictionary is None or not self.values.size:
            return self.values.flat[:1]
        return self.dictionary.take(self.values.flat[:1].astype(np.intp), mode="clip")

    def decoded(self) -> Array:
        return self.values if self.dictionary is None else self.dictionary[self.values]

    def with_values(self, values: Array) -> "Column":
        return replace(self, values=values)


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


def coded_column(name: str, codes: Array, entries: list[Any]) -> Column:
    """The column whose rows are `entries[code]`. An entry that no row uses may be anything."""
    if set(map(type, entries)) in ({str}, {int}):
        return Column(name, codes, label_array(entries))
    entries = [plain(entry) for entry in entries]
    kinds = [kind_of_value(entry) for entry in entries]
    if None not in kinds and len(set(kinds)) <= 1:
        return Column(name, codes, label_array(entries))
    check_codes(name, codes, len(entries))
    used, renumbered = np.unique(codes, return_inverse=True)
    if used.size < len(entries):
        return coded_column(name, renumbered.reshape(codes.shape), [entries[code] for code in used])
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
    """The same labels behind a dictionary. It sorts, so it is for what the kernel cannot read."""
    if column.dictionary is not None:
        return column
    entries, codes = np.unique(column.values, return_inverse=True)
    values = list(entries) if entries.dtype.kind in "mM" else entries.tolist()
    return coded_column(column.name, codes.reshape(column.values.shape), values)
