"""The fields of saved counts: lists of labels and numbers, written and then read with checks."""

import base64
import itertools
import re
from typing import Any

import numpy as np

from .._base.errors import shown
from .._base.types import Array
from .._inputs.labels import NO_LABELS, TEXT, is_whole, kind_of, label_array

Record = dict[str, Any]
KEY_TYPES = (str, int, float, bool, type(None))
_LABEL_TYPES = {"text": str, "integer": int, "float": float, "boolean": bool}
_PACKED_TYPES = {
    "uint8": "u1",
    "uint16": "<u2",
    "uint32": "<u4",
    "float32": "<f4",
    "float64": "<f8",
}
_TIME_TYPE = re.compile(r"(datetime|timedelta)64(\[[0-9]{0,6}([YMWDhms]|[munpfa]s)\])?")


def split_lists(values: Array, starts: Any) -> list[list[Any]]:
    whole = values.tolist()
    return [whole[start:stop] for start, stop in itertools.pairwise(np.asarray(starts).tolist())]


def label_records(labels: Array, starts: Any) -> list[Record]:
    name = {"b": "boolean", "f": "float"}.get(labels.dtype.kind, "integer")
    if labels.dtype.kind in "mM":
        name, labels = labels.dtype.name, labels.astype(np.int64)
    elif kind_of(labels) == TEXT:
        name = "text"
    return [{"type": name, "values": values} for values in split_lists(labels, starts)]


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def field(record: Any, key: str, *types: type) -> Any:
    require(isinstance(record, dict) and key in record, f"{key!r} is missing")
    if type(record[key]) not in types:  # only then is it worth spelling out a large value
        raise ValueError(f"{key!r} cannot be {shown(record[key])}")
    return record[key]


def lists_of(records: list[Any], key: str, *types: type) -> tuple[list[Any], Array]:
    """The records' lists end to end, and for each value the number of its record."""
    lists = [field(record, key, list) for record in records]
    values = list(itertools.chain.from_iterable(lists))
    require(set(map(type, values)) <= set(types), f"{key!r} holds a value of the wrong type")
    return values, np.arange(len(lists)).repeat([len(each) for each in lists])


def label_list(record: Any, key: str) -> Array:
    record = field(record, key, dict)
    name, values = field(record, "type", str), field(record, "values", list)
    require(name in _LABEL_TYPES or _TIME_TYPE.fullmatch(name), "a type of label is unknown")
    # Other JSON tools write 1.0 as 1.
    types = {_LABEL_TYPES.get(name, int), *[int] * (name == "float")}
    require(set(map(type, values)) <= types, "'values' holds a value of the wrong type")
    require(len(set(values)) == len(values), "a label is repeated")
    require(name != "float" or all(map(is_whole, values)), "a float label is not whole")
    if not values:
        return NO_LABELS
    if name not in _LABEL_TYPES:
        return np.array(values, np.int64).astype(name)
    return np.array(values, np.float64) if name == "float" else label_array(values)


def number_columns(record: Record, name: str, keys: tuple[str, ...], *types: type) -> list[Array]:
    lists = [lists_of([field(record, name, dict)], key, *types)[0] for key in keys]
    require(len(set(map(len, lists))) == 1, f"the lists in {name!r} differ in length")
    whole = all(float not in set(map(type, each)) for each in lists)
    return [np.array(each, np.int64 if whole else np.float64) for each in lists]


def packed(values: Array, *, as_bytes: bool) -> Record:
    """In the narrowest type that holds each of them exactly. It is not compressed, so reading
    takes memory in proportion to the file."""
    values = np.ascontiguousarray(values)
    with np.errstate(all="ignore"):
        name = next(
            name
            for name in _PACKED_TYPES
            # The first few rule out most types.
            if all((part.astype(name) == part).all() for part in (values[:64], values))
        )
    text = base64.b64encode(values.astype(_PACKED_TYPES[name], copy=False).data)
    return {"type": name, "base64": memoryview(text) if as_bytes else text.decode()}


def unpacked(record: Record, key: str) -> Array:
    record = field(record, key, dict)
    name, text = field(record, "type", str), field(record, "base64", str)
    require(name in _PACKED_TYPES, f"the type of {key!r} is unknown")
    try:
        return np.frombuffer(base64.b64decode(text, validate=True), _PACKED_TYPES[name])
    except ValueError:
        raise ValueError(f"{key!r} is not base64 of whole {name} values") from None


def within(codes: Array, size: int) -> bool:
    return bool(((codes >= 0) & (codes < size)).all())
