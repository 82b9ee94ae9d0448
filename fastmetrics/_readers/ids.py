"""The ids of a join, as Arrow strings."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._inputs.spelling import whole_number
from .plain import times_as_text, without_idle_zeros

_PLAIN_INTEGER = "^(0|-?[1-9][0-9]*)$"


def read_ids(array: Any) -> Any:
    """An empty cell is the empty string."""
    array = times_as_text(array)
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_floating(array.type):
        array = pc.if_else(pc.is_nan(array), None, array).cast(pa.int64())
    try:
        array = array.cast(pa.string())
    except pa.ArrowInvalid:  # bytes, such as a digest's
        array = pa.array([value and value.hex() for value in array.to_pylist()], pa.string())
    return without_idle_zeros(array.fill_null(""))


def as_whole_numbers(ids: Any, *, or_none: bool = False) -> Any:
    """With one spelling for each whole number. `or_none` gives None if some id is not one."""
    if pc.all(pc.ascii_is_decimal(ids)).as_py() and not pc.any(pc.starts_with(ids, "0")).as_py():
        return ids
    ids = without_point_zero(ids)
    odd = pc.invert(pc.match_substring_regex(ids, _PLAIN_INTEGER))
    respelled = []
    for text in (each.as_py() for each in ids.filter(odd)):
        if (number := whole_number(text)) is None and text and or_none:
            return None
        respelled.append(text if number is None else str(number))
    return pc.replace_with_mask(ids, odd, pa.array(respelled, pa.string()))


def without_point_zero(ids: Any) -> Any:
    if not pc.any(pc.ends_with(ids, ".0")).as_py():
        return ids
    return pc.replace_substring_regex(ids, r"^(-?[1-9][0-9]*|0)\.0$", r"\1")
