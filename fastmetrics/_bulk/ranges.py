"""Which cells lie within a range of `--where`. It works on Arrow arrays, as most values differ."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._base.types import Array
from .._inputs.column import Column
from .._inputs.spelling import as_text
from .._readers.convert import Locate, is_text, read_numbers
from .._readers.times import Times, read_times
from .bounds import Bound, Moment, moments_among, numbers_among

NO_ZONE_TO_COMPARE = "has a time with an offset, but the column names no zone; leave the offset out"


def as_arrow(column: Column) -> Any:
    texts = [None if entry is None else as_text(entry) for entry in column.coded().entries]
    return pa.array(texts, pa.string()).take(column.coded().values)


def within(array: Any, bound: Bound, na: tuple[str, ...], option: str, locate: Locate) -> Array:
    """An empty cell lies within no range."""
    compare, limit = bound
    if not isinstance(limit, Moment):
        numbers, filled = numbers_in(array, na, option, locate)
        with np.errstate(over="ignore"):  # a float meets the limit in its own precision
            own = numbers.dtype.type(limit) if numbers.dtype.kind == "f" else limit
        return filled & compare(numbers, own)
    times = times_in(array, na, option, locate)
    if limit.has_offset and not times.zone and not np.isnat(times.wall).all():
        raise ValueError(f"{locate(0)}: {option} {NO_ZONE_TO_COMPARE}")
    return compare(times.instants if limit.has_offset else times.wall, limit.time)


def times_in(array: Any, na: tuple[str, ...], option: str, locate: Locate) -> Times:
    """With the cells that `--na` marks left empty."""
    times = read_times(_without_markers(array, na), option, locate)
    for marker in moments_among(na):
        marked = (times.instants if marker.has_offset else times.wall) == marker.time
        wall, instants = (np.where(marked, np.datetime64("NaT", "us"), each) for each in times[:2])
        times = Times(wall, instants, times.zone)
    return times


def numbers_in(array: Any, na: tuple[str, ...], option: str, locate: Locate) -> tuple[Array, Array]:
    """And which cells have one."""
    array = read_numbers(_without_markers(array, na), option, locate)
    if not (pa.types.is_integer(array.type) or pa.types.is_floating(array.type)):
        raise ValueError(
            f"{locate(0)}: {option} compares with a number, but the column has type {array.type}"
        )
    numbers = array.fill_null(0).to_numpy()
    return numbers, array.is_valid().to_numpy(False) & ~np.isin(numbers, numbers_among(na))


def _without_markers(array: Any, na: tuple[str, ...]) -> Any:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if not (na and is_text(array.type)):
        return array
    return pc.if_else(pc.is_in(array, pa.array(na, array.type)), None, array)
