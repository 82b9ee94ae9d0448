"""The bound of a range in `--where`: a number or a time."""

import datetime
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import InvalidParameterError, shown
from .._inputs.keys import instant_of
from .._inputs.spelling import DECIMAL, whole_number

COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_DATE = len("2026-05-01")


class Moment(NamedTuple):
    time: np.datetime64  # in UTC if it has an offset, and otherwise on the column's clock
    has_offset: bool


class Bound(NamedTuple):
    compare: Callable[[Any, Any], Any]
    limit: int | float | Moment


def number_in(text: str) -> int | float | None:
    if not DECIMAL.fullmatch(text) or "," in text:
        return None
    whole = whole_number(text)
    return whole if whole is not None and abs(whole) < 2**63 else float(text)


def moment_in(text: str) -> Moment | None:
    found = instant_of(text)
    if not found or not isinstance(second := found[0], datetime.datetime):
        return None
    offset, fraction = second.utcoffset(), np.timedelta64(int(found[1][:6].ljust(6, "0")), "us")
    time = np.datetime64(second.replace(tzinfo=None), "us") + fraction
    return Moment(time - np.timedelta64(offset or datetime.timedelta()), offset is not None)


def numbers_among(texts: Iterable[str]) -> list[int | float]:
    return [number for text in texts if (number := number_in(text)) is not None]


def moments_among(texts: Iterable[str]) -> list[Moment]:
    return [moment for text in texts if (moment := moment_in(text))]


def bound_of(comparison: str, text: str) -> Bound:
    """A date stands for its whole day, so that timestamps and their dates give the same rows."""
    if (number := number_in(text)) is not None:
        return Bound(COMPARISONS[comparison], number)
    if not (moment := moment_in(text)):
        raise InvalidParameterError(
            f"--where takes a number or an ISO time such as 2026-05-01 after {comparison}, not "
            f"{shown(text)}"
        )
    if len(text) == _DATE and comparison in ("<=", ">"):
        comparison = "<" if comparison == "<=" else ">="
        moment = moment._replace(time=moment.time + np.timedelta64(1, "D"))
    return Bound(COMPARISONS[comparison], moment)
