"""The ids of a join, as Arrow strings or integers."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._base.types import Array
from .._inputs.spelling import whole_number
from .plain import times_as_text, without_idle_zeros

_PLAIN_INTEGER = "^(0|-?[1-9][0-9]*)$"


def read_ids(array: Any) -> Any:
    """As int64 if each is typed as one. Otherwise as text, where an empty cell has no bytes."""
    array = times_as_text(array)
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_floating(array.type):
        array = pc.if_else(pc.is_nan(array), None, array).cast(pa.int64())
    is_whole = pa.types.is_integer(array.type) and not array.null_count
    if is_whole and (array.type != pa.uint64() or (pc.max(array).as_py() or 0) < 2**63):
        return array.cast(pa.int64())
    try:
        array = array.cast(pa.string())
    except pa.ArrowInvalid:  # bytes, such as a digest's
        array = pa.array([value and value.hex() for value in array.to_pylist()], pa.string())
    array = array.fill_null("") if array.null_count else array
    return without_idle_zeros(array) if _holds(array, ":") else array


def is_int64(ids: Any) -> bool:
    return bool(ids.type == pa.int64())


def bytes_of(ids: Any) -> tuple[Array, Array]:
    """The text of all, and where each starts in it; one more start marks the end."""
    if not len(ids):
        return np.zeros(0, np.uint8), np.zeros(1, np.int32)
    _, offsets, data = ids.buffers()
    starts = np.frombuffer(offsets, np.int32, len(ids) + 1, 4 * ids.offset)
    text = np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]
    return text, starts - starts[0] if starts[0] else starts


def _holds(ids: Any, character: str) -> bool:
    """One pass over all the bytes is far quicker than a search in each id."""
    text, step = bytes_of(ids)[0], 1 << 19  # a mask of this size stays in the cache
    return any((text[at : at + step] == ord(character)).any() for at in range(0, text.size, step))


def as_int64(ids: Any) -> Any:
    """Null for each text that is not the plain spelling of one."""
    length, negative = pc.binary_length(ids), pc.starts_with(ids, "-")
    limit = pc.if_else(negative, str(-(2**63)), str(2**63 - 1))
    longest = pc.binary_length(limit)
    within = pc.and_(pc.equal(length, longest), pc.less_equal(ids, limit))
    fits = pc.or_(pc.less(length, longest), within)
    usable = pc.and_(fits, pc.match_substring_regex(ids, _PLAIN_INTEGER))
    return pc.if_else(usable, ids, None).cast(pa.int64())


def as_whole_numbers(ids: Any, *, or_none: bool = False) -> Any:
    """With one spelling for each whole number. `or_none` gives None if some id is not one."""
    text, starts = bytes_of(ids)
    only_digits = text.size and ord("0") <= text.min() and text.max() <= ord("9")
    if only_digits:  # each has one spelling, as 007 is a code and no number
        padded = or_none and (text[starts[:-1][np.diff(starts) > 1]] == ord("0")).any()
        return None if padded else ids
    ids = without_point_zero(ids)
    odd = pc.invert(pc.match_substring_regex(ids, _PLAIN_INTEGER))
    respelled = []
    for odd_id in (each.as_py() for each in ids.filter(odd)):
        if (number := whole_number(odd_id)) is None and odd_id and or_none:
            return None
        respelled.append(odd_id if number is None else str(number))
    return pc.replace_with_mask(ids, odd, pa.array(respelled, pa.string()))


def without_point_zero(ids: Any) -> Any:
    if not (_holds(ids, ".") and pc.any(pc.ends_with(ids, ".0")).as_py()):
        return ids
    return pc.replace_substring_regex(ids, r"^(-?[1-9][0-9]*|0)\.0$", r"\1")
