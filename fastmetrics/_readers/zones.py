"""What clocks show in a time zone. Arrow's own functions for this need a database that Windows
may lack and pip cannot supply, so the rules come from `zoneinfo`, a day at a time."""

import bisect
import functools
import zoneinfo
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._base.types import Array

NAMES_OF_UTC = ("UTC", "Etc/UTC", "+00:00", "utc", "Z", "GMT")
_EPOCH, _DAY = datetime(1970, 1, 1, tzinfo=UTC), 86_400
# Python's calendar ends there, so the times beyond, and NaT, take the offset of its ends.
_FIRST_DAY, _LAST_DAY = ((datetime(year, 1, 1, tzinfo=UTC) - _EPOCH).days for year in (2, 9999))


class UnknownZoneError(ValueError):
    """Its message is the end of a sentence about a column."""


def offsets_at(instants: Array, zone: str) -> Array:
    """How far its clocks are ahead of UTC, in seconds."""
    rules, seconds = _zone_named(zone), instants.astype("M8[s]").view(np.int64)
    days = pa.array(np.clip(seconds // _DAY, _FIRST_DAY, _LAST_DAY)).dictionary_encode()
    by_day = np.array([_rule(rules, day) for day in days.dictionary.to_pylist()], np.int64)
    before, change, after = by_day.reshape(-1, 3).T.take(days.indices.to_numpy(), axis=1)
    return np.where(seconds < change, before, after).view("m8[s]")


def cast_to_text(values: Any) -> Any:
    """As Arrow's cast does, which would need its database to spell even UTC."""
    if not (zone := getattr(values.type, "tz", None)):
        return values.cast(pa.string())
    wall, ends = values.cast(pa.timestamp(values.type.unit)), "Z"
    if zone != "UTC":
        instants = wall.to_numpy(zero_copy_only=False)
        offsets = offsets_at(instants, zone)
        wall, coded = pa.array(instants + offsets), pa.array(offsets).dictionary_encode()
        spelled = [f"{_EPOCH.astimezone(timezone(o)):%z}"[:5] for o in coded.dictionary.to_pylist()]
        ends = pa.array(spelled, pa.string()).take(coded.indices)
    return pc.binary_join_element_wise(wall.cast(pa.string()), ends, "")


def _zone_named(name: str) -> tzinfo:
    """As Arrow names them: Europe/Berlin, or +01:00."""
    if name in NAMES_OF_UTC:
        return UTC
    try:
        if name.startswith(("+", "-")):
            return timezone(_offset(datetime.fromisoformat(f"1970-01-01T00:00{name}")))
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise UnknownZoneError(
            f"has the time zone {name}, which cannot be looked up; if that name is right, run "
            "`pip install tzdata` for the time zone database"
        ) from None


def _offset(time: datetime) -> timedelta:
    return time.replace(tzinfo=UTC) - time


@functools.lru_cache(1 << 15)
def _rule(zone: tzinfo, day: int) -> tuple[int, int, int]:
    """The offset as a day of UTC starts, the second from which it is that of the day's end, and
    that offset. No zone has changed its clocks twice in one day."""

    def offset(second: int) -> int:
        return int(_offset((_EPOCH + timedelta(seconds=second)).astimezone(zone)).total_seconds())

    seconds = range(day * _DAY, (day + 1) * _DAY)
    before, after = offset(seconds[0]), offset(seconds[-1])
    if before == after:
        return before, seconds[0], after
    return before, seconds[bisect.bisect(seconds, False, key=lambda s: offset(s) == after)], after
