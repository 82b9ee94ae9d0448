"""Fields inside structs, lists and maps, named by a dotted path such as `choices.0.text`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .batch import number_of
from .plain import as_declared, is_list, members_of, plain

# A field's name or a map's key, or a place in a list from 0.
Steps = tuple[str | int, ...]


def splits(path: str) -> list[tuple[str, str]]:
    """Each way to cut it at a dot, the longest first name first."""
    return [(path[:at], path[at + 1 :]) for at in range(len(path))[::-1] if path[at] == "."]


def _storage(kind: Any) -> Any:
    return getattr(kind, "storage_type", kind)


def steps_into(kind: Any, path: str) -> Steps | None:
    """None if the type has no such field."""
    kind = _storage(kind)
    step: str | int
    for name, rest in [(path, None), *splits(path)]:
        if pa.types.is_struct(kind) and kind.get_field_index(name) >= 0:
            step, inner = name, kind.field(name).type
        elif pa.types.is_map(kind) and kind.key_type in (pa.string(), pa.large_string()):
            step, inner = name, kind.item_type
            if rest is None and "." in name and inner.num_fields:
                continue  # any text could be a key, but here the path goes on into the value
        elif is_list(kind) and (number := number_of(name)) is not None:
            step, inner = number, kind.value_type
        else:
            continue
        if (further := () if rest is None else steps_into(inner, rest)) is not None:
            return (step, *further)
    return None


def field_at(column: Any, field: Any, steps: Steps) -> Any:
    """A chunked column's values at a path, which are null in a row that lacks it."""
    chunks = column.chunks or [pa.nulls(0, column.type)]
    return pa.chunked_array([_follow(as_declared(chunk, field), steps) for chunk in chunks])


def _follow(array: Any, steps: Steps) -> Any:
    for step in steps:
        array = getattr(array, "storage", array)
        if isinstance(step, int):
            starts, members = members_of(array)
            indices = pa.array(starts[:-1] + step, mask=np.diff(starts) <= step)
            array = plain(members).take(indices)
        elif pa.types.is_map(array.type):
            array = pc.map_lookup(array, pa.scalar(step, array.type.key_type), "last")
        else:
            inner = array.flatten()[array.type.get_field_index(step)]
            array = as_declared(inner, array.type.field(step))
    return array


def leaves_at(fields: Sequence[Any], place: int, steps: Steps) -> range:
    """The numbers of the Parquet columns that hold a field, without the rest of its struct."""
    first, kind = sum(_count_leaves(field.type) for field in fields[:place]), fields[place].type
    if not (steps and pa.types.is_struct(kind)):
        return range(first, first + _count_leaves(kind))
    inner = leaves_at(list(kind), kind.get_field_index(steps[0]), steps[1:])
    return range(first + inner.start, first + inner.stop)


def _count_leaves(kind: Any) -> int:
    kind = _storage(kind)
    return sum(_count_leaves(kind.field(at).type) for at in range(kind.num_fields)) or 1
