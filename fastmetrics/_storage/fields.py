"""The fields of saved counts: lists of labels and numbers, written and then read with checks."""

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
    require(type(record[key]) in types, f"{key!r} cannot be {shown(record[key])}")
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


def within(codes: Array, size: int) -> bool:
    return bool(((codes >= 0) & (codes < size)).all())
