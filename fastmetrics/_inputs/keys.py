"""The keys of slices: any values, where a null is None and a time is spelled as text."""

import contextlib
import datetime
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._base.errors import InvalidParameterError, listed, shown
from .._base.types import ArrayLike
from .column import Column
from .containers import read_entries
from .labels import is_null, plain

_TIME = re.compile(
    r"([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[ T]([0-9:]{2,8})(?:\.([0-9]+))?(Z|[-+][0-9:]{2,5})?)?"
)
_CLOCK = re.compile(r"([0-9]{2}:[0-9]{2}:[0-9]{2})(?:\.([0-9]+))?")


def read_keys(source: ArrayLike, name: str) -> Column:
    if getattr(getattr(source, "dtype", None), "kind", None) == "S":
        source = np.asarray(source, object)
    column = read_entries(source, name)
    if column.dictionary is None and column.values.dtype.kind in "biu":
        return column
    return column.mapped(as_key)


def has_columns(source: ArrayLike) -> bool:
    return isinstance(source, Mapping) or hasattr(type(source), "columns")


def split_columns(source: ArrayLike, option: str) -> ArrayLike:
    """A dict of the columns of a frame or a mapping. One array comes back as it is."""
    if not has_columns(source):
        return source
    if isinstance(source, Mapping):
        names = list(source)
    else:
        names = list(getattr(source, "column_names", source.columns))
    if not names:
        raise InvalidParameterError(f"{option} has no column; pass an array, or a dict of arrays")
    if len(set(map(str, names))) < len(names):
        raise ValueError(f"{option} has the columns {listed(names)}; give each its own name")
    return {name: source[name] for name in names}


def read_key_columns(source: ArrayLike, option: str, default: str) -> dict[str, Column]:
    """By name. `source` is one array, or a dict or a frame of them."""
    if type(source := split_columns(source, option)) is not dict:
        return {default: read_keys(source, option)}
    return {str(name): read_keys(source[name], f"{option}[{shown(name)}]") for name in source}


def number_of_keys(keys: Column) -> int:
    """Keys that are the same throughout each entry of the first axis are one key an entry."""
    values = keys.values
    if values.ndim < 2 or not values.size:
        return values.size
    firsts = values[(slice(None), *[slice(1)] * (values.ndim - 1))]
    # The first entry alone spares most other keys a pass over all elements.
    by_entry = (values[0] == firsts[0]).all() and (values == firsts).all()
    return len(values) if by_entry else values.size


def as_key(value: Any) -> Any:
    if is_null(value := plain(value)):
        return None
    if isinstance(value, np.datetime64):
        return str(value).replace("T", " ")
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return spell_duration(value)
    if isinstance(value, bytes):
        with contextlib.suppress(UnicodeDecodeError):
            return value.decode()
    return value if isinstance(value, str | int | float) else str(value)


def spell_duration(value: Any) -> str:
    """The same in every unit, such as `1 day, 2:30:00.25`."""
    span = value.to_timedelta64() if hasattr(value, "to_timedelta64") else np.timedelta64(value)
    if np.datetime_data(span.dtype)[0] in ("Y", "M", "generic"):  # of no fixed length
        return str(span)
    seconds, rest = divmod(abs(span), np.timedelta64(1, "s"))
    days, seconds = divmod(int(seconds), 86400)
    fraction = f".{rest // np.timedelta64(1, 'ns'):09}".rstrip("0").rstrip(".")
    sign = "-" if span.astype(np.int64) < 0 else ""
    whole_days = f"{days} {'days' if days > 1 else 'day'}, " if days else ""
    return f"{sign}{whole_days}{datetime.timedelta(seconds=seconds)}{fraction}"


def instant_of(key: Any) -> Any:
    """What is equal for all spellings of one time, in a tuple too. None if the key has no time."""
    if isinstance(key, tuple):
        instants = list(map(instant_of, key))
        parts = tuple(instant or part for instant, part in zip(instants, key, strict=True))
        return parts if any(instants) else None
    if not isinstance(key, str | datetime.date | datetime.time | np.datetime64):
        return None
    if match := _CLOCK.fullmatch(str(key)):
        return match[1], (match[2] or "").rstrip("0")
    if not (match := _TIME.fullmatch(str(key))):
        return None
    day, clock, fraction, zone = match.groups("")
    try:
        second = datetime.datetime.fromisoformat(f"{day}T{clock or '00'}{zone}")
    except ValueError:
        return None
    return second, fraction.rstrip("0")
