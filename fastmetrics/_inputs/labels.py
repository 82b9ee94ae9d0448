"""Label values: which are valid, what type they share, and where one set lies in another.

An array of labels is bool, int64, float64, datetime or timedelta; uint64 or Python integers where
int64 is too small; or Python strings. NumPy's own strings would drop a trailing NUL.
"""

import numbers
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from .._base.errors import shown
from .._base.types import Array, Label

TEXT, NUMBERS, DATES, DURATIONS = "text", "numbers", "dates", "durations"
NO_LABELS = np.empty(0, np.int64)
_FEWEST_UNSORTED = 1 << 10  # fewer values are as soon sorted


def kind_of(labels: Array) -> str:
    if labels.dtype.kind == "O" and labels.size and isinstance(labels.flat[0], str):
        return TEXT
    return {"M": DATES, "m": DURATIONS}.get(labels.dtype.kind, NUMBERS)


def plain(value: Any) -> Any:
    """The Python value inside a NumPy scalar, a one-element tensor or an enum of strings."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value
    return value.item() if getattr(value, "ndim", None) == 0 and hasattr(value, "item") else value


def is_null(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(value, numbers.Number | np.generic) and bool(value != value)


def is_whole(value: Any) -> bool:
    if isinstance(value, numbers.Integral):
        return True
    return bool(-(2.0**63) <= value < 2.0**63 and value == int(value))


def kind_of_value(value: Any) -> str | None:
    """None for what cannot be a label."""
    if isinstance(value, str):
        return TEXT
    if is_null(value):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        return kind_of(np.array([value]))
    return NUMBERS if isinstance(value, numbers.Real) and is_whole(value) else None


def refuse_value(name: str, value: Any, where: str = "") -> Exception:
    """Why a value cannot be a label."""
    found = f"{name} has {shown(value)}{where}"
    if isinstance(value, bytes):
        return TypeError(f"{found}: bytes are not labels, so decode them to str")
    if isinstance(value, numbers.Real):
        return ValueError(
            f"{found}, but a float label must be a whole number within int64; if these are scores "
            "or probabilities, turn them into classes with a threshold or argmax"
        )
    return ValueError(
        f"{found}, but labels must be integers, booleans, strings or NumPy datetimes, "
        f"not {type(value).__name__}"
    )


def label_array(values: Sequence[Label]) -> Array:
    """Valid plain values of one kind, in the narrowest of the label types that keeps them exact."""
    if not values:
        return NO_LABELS
    types = set(map(type, values))
    if types == {str}:
        return np.array(values, object)
    if types == {bool} or types <= {np.datetime64, np.timedelta64}:
        return np.array(values)
    integers = [int(value) for value in values]
    low, high = min(integers), max(integers)
    if float in types and max(-low, high) <= 2**53:
        return np.array(integers, np.float64)
    if low >= -(2**63) and high < 2**63:
        return np.array(integers, np.int64)
    return np.array(integers, np.uint64 if low >= 0 and high < 2**64 else object)


def values_of(labels: Array) -> list[Label]:
    """`tolist`, except that times stay NumPy's: theirs would turn into bare integers."""
    return list(labels) if labels.dtype.kind in "mM" else labels.tolist()


def check_same_kind(first: Array, first_name: str, second: Array, second_name: str) -> None:
    if first.size and second.size and kind_of(first) != kind_of(second):
        raise ValueError(
            f"{first_name} holds {kind_of(first)} (such as {shown(first.flat[0])}) but "
            f"{second_name} holds {kind_of(second)} (such as {shown(second.flat[0])}), so none "
            "could match; convert one to the other's type"
        )


def in_microseconds(times: Array) -> Array:
    if times.dtype != "M8[ns]":
        return times.astype("M8[us]", copy=False)
    # NumPy's own cast wraps round at the earliest of these.
    return np.where(np.isnat(times), np.iinfo("i8").min, times.view("i8") // 1000).view("M8[us]")


def in_one_unit(times: Sequence[Array]) -> list[Array]:
    """NumPy would wrap a time around that the finer unit cannot reach."""
    units = " and ".join(sorted({part.dtype.name for part in times}))
    try:
        cast = [part.astype(np.result_type(*times), copy=False) for part in times]
    except (TypeError, OverflowError):
        raise ValueError(f"labels of {units} have no unit in common; convert them to one") from None
    for new, old in zip(cast, times, strict=True):
        if new is not old and not np.array_equal(new.astype(old.dtype), old, equal_nan=True):
            raise ValueError(f"labels of {units} do not all fit the finer unit; use the coarser")
    return cast


def object_array(values: Collection[Any]) -> Array:
    """Flat, even if the values are tuples."""
    return np.fromiter(values, object, len(values))


def in_order(values: Collection[Any]) -> list[Any]:
    """Sorted. Among mixed values, numbers come first, then text, and None last."""

    def rank(value: Any) -> tuple[Any, ...]:
        if isinstance(value, tuple):
            return 2, tuple(map(rank, value))
        if isinstance(value, numbers.Real):
            return 0, value
        return (3,) if value is None else (1, str(value))

    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=rank)


def factorise(values: Array) -> tuple[Array, Array]:
    """The sorted distinct values of a flat array, and each one's place among them. Many integers
    in a narrow range, as the codes of groups are, need no sort."""
    if values.dtype.kind == "i" and values.size >= _FEWEST_UNSORTED:
        low, high = int(values.min()), int(values.max())
        if high - low < 4 * values.size:
            offsets, seen = np.subtract(values, low, dtype=np.intp), np.zeros(high - low + 1, bool)
            seen[offsets] = True
            distinct = (np.flatnonzero(seen) + low).astype(values.dtype)
            return distinct, offsets if seen.all() else (np.cumsum(seen) - 1)[offsets]
    return np.unique(values, return_inverse=True)


def union(parts: Sequence[Array]) -> tuple[Array, list[Array]]:
    """The sorted values of all parts, and where each part's lie among them.

    The parts hold labels of one kind, or entries of any types that are not yet labels.
    """
    filled = [part for part in parts if part.size] or [NO_LABELS]
    kinds = {part.dtype.kind for part in filled}
    if len(kinds) == 1 and kinds != {"O"}:
        filled = in_one_unit(filled) if kinds & {"m", "M"} else filled
        labels, indices = factorise(np.concatenate(filled))
        return labels, np.split(indices, np.cumsum([part.size for part in parts[:-1]], dtype=int))
    lists = [part.tolist() for part in parts]
    values = in_order(set().union(*lists))
    place = dict(zip(values, range(len(values)), strict=True)).__getitem__
    found = [np.fromiter(map(place, each), np.int64, len(each)) for each in lists]
    if "f" in kinds:
        values = [float(value) if abs(value) <= 2**53 else value for value in values]
    elif not set(map(type, values)) <= {int, bool}:
        return object_array(values), found
    elif "i" in kinds:
        values = [int(value) for value in values]
    return label_array(values), found


def positions(labels: Array, wanted: Array) -> Array:
    """Where each wanted label is in `labels`, or -1. Both are of one kind, in any order."""
    everything, (have, want) = union([labels, wanted])
    indices = np.full(everything.size, -1)
    indices[have] = np.arange(labels.size)
    return indices[want]


def position(labels: Array, wanted: Label) -> int:
    """Where one label is, or -1."""
    try:
        return values_of(labels).index(plain(wanted))
    except ValueError:
        return -1
