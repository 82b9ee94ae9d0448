"""Periods of time as the keys of slices: their numbers, their names, and how they were cut."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from .._base.errors import shown
from .._base.types import Array

Every = Literal["hour", "day", "week", "month"]
LENGTHS = get_args(Every)
_UNITS = {"hour": "M8[h]", "day": "M8[D]", "week": "M8[D]", "month": "M8[M]"}
_SINCE_MONDAY = 3  # of day 0, which was a Thursday


class Periods(NamedTuple):
    place: int  # of the slicing column that was cut
    every: str
    zone: str | None  # None for dates, and for times that name no zone

    def __str__(self) -> str:
        return f"{self.every}s {in_zone(self.zone)}"


def in_zone(zone: str | None) -> str:
    return f"in {zone}" if zone else "with no time zone"


def period_numbers(times: Array, every: str) -> Array:
    """Of times on the wall clock. Periods that follow each other have numbers that do."""
    numbers = times.astype(_UNITS[every]).view(np.int64)
    return (numbers + _SINCE_MONDAY) // 7 if every == "week" else numbers


def period_starts(numbers: Any, every: str) -> Array:
    numbers = np.asarray(numbers, np.int64)
    return (7 * numbers - _SINCE_MONDAY if every == "week" else numbers).astype(_UNITS[every])


def period_names(numbers: Any, every: str) -> list[str]:
    """Each is named by its start, so the names sort as the periods do."""
    texts = np.datetime_as_string(period_starts(numbers, every)).tolist()
    return [f"{text.replace('T', ' ')}:00" for text in texts] if every == "hour" else texts


def numbers_of_names(names: Sequence[Any], every: str, column: str) -> Array:
    """Raises for a key that names no period."""
    numbers = period_numbers(np.array([_time_or_zero(name) for name in names], "M8[m]"), every)
    for name, proper in zip(names, period_names(numbers, every), strict=True):
        if name != proper:
            raise ValueError(
                f"{column} is cut into {every}s, but also has {shown(name)}; if that stands for an "
                "empty cell, pass it to --na"
            )
    return numbers


def _time_or_zero(name: Any) -> np.datetime64:
    try:
        return np.datetime64(name if str(name)[:4].isdecimal() else 0, "m")
    except ValueError:
        return np.datetime64(0, "m")
