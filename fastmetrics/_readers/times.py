"""Timestamps, dates and ISO text as one kind of array, with no Python object for a row."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from .._base.errors import shown
from .._base.types import Array
from .._inputs.labels import in_microseconds
from .zones import NAMES_OF_UTC, UnknownZoneError, offsets_at

UTC = "UTC"
_STARTS_WITH_A_DATE = r'^\s*"?\d{4}-\d\d-\d\d(?:[T\s"]|$)'
_NAIVE, _AWARE = pa.timestamp("us"), pa.timestamp("us", UTC)
_SAMPLE = 64


class Times(NamedTuple):
    """In microseconds, with NaT for an empty cell. With no zone, the two arrays are one."""

    wall: Array  # as a clock in the zone shows them
    instants: Array  # in UTC
    zone: str | None


def zone_name(zone: str | None) -> str | None:
    return UTC if zone in NAMES_OF_UTC else zone


def is_typed_time(kind: Any) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_date(kind)


def holds_times(array: Any) -> bool:
    """Whether its type says so, or some text in it starts with an ISO date."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        return holds_times(array.dictionary)
    if kind not in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return is_typed_time(kind)

    def has_date(text: Any) -> bool:
        return bool(pc.any(pc.match_substring_regex(text, _STARTS_WITH_A_DATE)).as_py())

    return has_date(array[:_SAMPLE]) or has_date(pc.unique(array))


def read_times(array: Any, option: str, locate: Callable[[int], str]) -> Times:
    """A typed column keeps its zone. Text has only offsets, so it goes to UTC if it has those."""
    if array.type in (pa.string(), pa.large_string(), pa.null()):
        array = _parsed(array.cast(pa.string()), option, locate)
    elif not is_typed_time(array.type):
        if array.null_count < len(array):
            raise ValueError(
                f"{locate(0)}: {option} needs timestamps, dates or ISO text such as 2026-05-01, "
                f"but the column has type {array.type}"
            )
        array = pa.nulls(len(array), _NAIVE)
    instants = in_microseconds(array.to_numpy(zero_copy_only=False))
    zone = zone_name(getattr(array.type, "tz", None))
    if zone is None or zone == UTC:
        return Times(instants, instants, zone)
    try:
        return Times(instants + offsets_at(instants, zone), instants, zone)
    except UnknownZoneError as error:
        raise ValueError(f"{locate(0)}: the column for {option} {error}") from None


def _cast(text: Any) -> Any:
    """None unless all have an offset, or all have none."""
    for kind in (_NAIVE, _AWARE):
        try:
            text[:_SAMPLE].cast(kind)  # a cast that fails is slow
            return text.cast(kind)
        except pa.ArrowInvalid:
            pass
    return None


def _parsed(text: Any, option: str, locate: Callable[[int], str]) -> Any:
    if (times := _cast(text)) is not None:
        return times
    written = pc.utf8_trim_whitespace(text)
    text = pc.if_else(pc.equal(written, ""), None, written)
    if (times := _cast(text)) is not None:
        return times
    text = pc.replace_substring_regex(text, r"(\.\d{6})\d+", r"\1")
    if (times := _cast(text := pc.replace_substring(text, " UTC", "Z"))) is not None:
        return times
    good, bad = 0, len(text)  # lengths of a start that can be read, and of one that cannot
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if _cast(text[:middle]) is None else (middle, bad)
    cell = shown(written[good].as_py())
    if _cast(text[good:bad]) is not None:
        raise ValueError(
            f"{locate(good)}: {option} has times with an offset and times without, such as {cell}; "
            "write them all in one way"
        )
    raise ValueError(
        f"{locate(good)}: {option} needs an ISO time such as 2026-05-01 or 2026-05-01T13:30:00Z, "
        f"but has {cell}; if that stands for an empty cell, pass it to --na"
    )
