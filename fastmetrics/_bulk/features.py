"""Reads a column of `--find` as numbers, times or entries, by the rules of `--where`."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._base.errors import shown
from .._base.types import Array
from .._inputs.column import Column
from .._readers.batch import ColumnRequest, ReadAs
from .._readers.convert import Locate, convert, is_text
from .._readers.times import is_typed_time
from .conditions import rows_that_spell
from .levels import EXACT_INTEGERS
from .ranges import numbers_in, times_in

_OPTION = "--find"
_PADDED = r"^\s*[-+]?0[0-9xX]"  # 007 and 0x7 are codes
_LONG_INTEGER = r"^\s*[-+]?[0-9]{16,}\s*$"


def reader_for(
    name: str, arrays: Callable[[], Iterable[Any]], na: tuple[str, ...], *, from_files: bool
) -> Callable[[Any], Column]:
    """The first way that suits every part. Text in a table in memory was meant as text."""

    def locate(_: int) -> str:
        return f"the column {shown(name)}"

    for way in (_as_numbers, _as_times):
        read = functools.partial(way, na=na, locate=locate)
        try:
            if all(_suits(read, _decoded(each), na, from_files=from_files) for each in arrays()):
                return lambda array: read(_decoded(array))
        except ValueError:
            pass
    return functools.partial(_as_entries, na=na, locate=locate)


def _decoded(array: Any) -> Any:
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def _suits(
    read: Callable[[Any], Column], array: Any, na: tuple[str, ...], *, from_files: bool
) -> bool:
    if is_text(array.type) and not from_files:
        return False
    values = read(array).values
    if values.dtype.kind != "M" and _has_long_integers(array, values):
        return False
    if not is_text(array.type):
        return True
    # A cell such as "nan" lies in no range, and yet is not what COL= selects.
    blanks = array.filter(pa.array(values != values)).drop_null()
    if not set(pc.unique(blanks).to_pylist()) <= {"", *na}:
        return False
    return values.dtype.kind == "M" or not pc.any(pc.match_substring_regex(array, _PADDED)).as_py()


def _has_long_integers(array: Any, numbers: Array) -> bool:
    is_long = (numbers >= EXACT_INTEGERS) | (numbers <= -EXACT_INTEGERS)
    if pa.types.is_floating(array.type) or not is_long.any():
        return False
    texts = array.filter(pa.array(is_long)).cast(pa.string())
    return bool(pc.any(pc.match_substring_regex(texts, _LONG_INTEGER)).as_py())


def _as_numbers(array: Any, na: tuple[str, ...], locate: Locate) -> Column:
    numbers, filled = numbers_in(array, na, _OPTION, locate)
    return Column(_OPTION, numbers if filled.all() else np.where(filled, numbers, np.nan))


def _as_times(array: Any, na: tuple[str, ...], locate: Locate) -> Column:
    if not (is_text(array.type) or is_typed_time(array.type) or array.null_count == len(array)):
        raise ValueError("it holds no times")
    return Column(_OPTION, times_in(array, na, _OPTION, locate).wall)


def _as_entries(array: Any, na: tuple[str, ...], locate: Locate) -> Column:
    column = convert(array, ColumnRequest(None, ReadAs.LABEL, _OPTION), locate)
    if not isinstance(column, Column):
        raise ValueError(f"{locate(0)}: {_OPTION} needs one value a row, not a list")
    return (column.emptied(rows_that_spell(column, na)) if na else column).coded()
