"""How figures are written.

A function that takes a `metric` writes that metric's figures, in percent if the notation in force
says so. With none named, a figure is never in percent.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from decimal import Decimal
from typing import Any, NamedTuple

_USUAL_PLACES = 4  # of a figure that is not in percent
_UNDEFINED = "undefined"
POINTS = "pp"  # a difference of percentages is not itself one


class Notation(NamedTuple):
    """`--digits` and `--percent`."""

    digits: int | None = None
    in_percent: Callable[[str], bool] | None = None  # by a metric's name


_USUAL = Notation()
_NOTATION = ContextVar("notation", default=_USUAL)


@contextlib.contextmanager
def written_in(notation: Notation) -> Iterator[None]:
    """For all figures that this thread writes meanwhile, as with NumPy's `printoptions`."""
    token = _NOTATION.set(notation)
    try:
        yield
    finally:
        _NOTATION.reset(token)


def in_percent(metric: str) -> bool:
    applies = _NOTATION.get().in_percent
    return bool(metric and applies and applies(metric))


def _places() -> int:
    """The decimals that are kept of a figure as it was computed. Beside 92.8%, a loss is 0.215."""
    digits, percent = _NOTATION.get()
    if digits is None:
        return _USUAL_PLACES
    return digits + 2 if percent else digits


def _scaled(figure: str, metric: str) -> str:
    """Only the point moves, so a figure has the same digits with and without `--percent`."""
    return f"{Decimal(figure):%}".removesuffix("%") if in_percent(metric) else figure


def _with_unit(figure: str, metric: str, unit: str = "%") -> str:
    return figure + unit if in_percent(metric) and figure != _UNDEFINED else figure


def _rounded(value: float | None, metric: str, places: int) -> str:
    if value is None or math.isnan(value):
        return _UNDEFINED
    text = f"{value:.{places}f}"
    # Rounding must not make a flawed model look perfect, or a rare event look absent.
    if float(text) == 1 and value < 1:
        return ">" + _scaled(f"0.{'9' * places}", metric)
    if float(text) == 0 and value > 0:
        text = f"{value:.1e}" if _NOTATION.get() == _USUAL else f"{value:.1g}"
    return _scaled(text, metric)


def bare_share(value: float | None, metric: str = "") -> str:
    """With no unit, for a table whose title gives that."""
    return _rounded(value, metric, _places())


def format_share(value: float | None, metric: str = "", unit: str = "%") -> str:
    return _with_unit(bare_share(value, metric), metric, unit)


def share_beside(value: float, bound: float, metric: str = "") -> str:
    """With more digits where the usual ones would hide which side of the bound it lies on."""
    for places in (_places(), max(_places(), _USUAL_PLACES)):
        rounded = round(value, places)
        if rounded != round(bound, places) or rounded == value == bound:
            return _with_unit(_rounded(value, metric, places), metric)
    return _with_unit(_scaled(repr(value), metric), metric)


def as_given(difference: float, metric: str = "") -> str:
    """Of one that the user chose, which `--digits` must not round."""
    return _with_unit(_scaled(f"{difference:g}", metric), metric, POINTS)


def amount(value: float) -> str:
    if isinstance(value, int) or 1000 <= abs(value) < 1e15:
        return f"{round(value):,}"
    return f"{value:.4g}"


def brief(value: float, *, in_full: bool = False) -> str:
    """A cell's count, in four characters or so unless `in_full`."""
    for unit, suffix in ((1e15, ""), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(0.9995 * unit, 1e7 if in_full else 1e4):
            scaled = value / unit
            return f"{scaled:.{int(abs(scaled) < 9.95)}f}{suffix}" if suffix else f"{value:.2g}"
    return f"{value:.0f}" if abs(value) >= 10 else f"{value:.2g}"


NO_INTERVAL = "The counts do not determine an interval for"
ROUGH = "*"


def span(interval: dict[str, Any], metric: str = "") -> str:
    mark = " " if interval["reliable"] else ROUGH
    return f"[{bare_share(interval['low'], metric)}, {bare_share(interval['high'], metric)}]{mark}"


def bounded_share(value: float, low: float, high: float, metric: str = "") -> str:
    """With the range of the exact value, if that reaches a printed digit."""
    return f"{format_share(value, metric)} {exact_range(low, high, metric)}".rstrip()


def exact_range(low: float, high: float, metric: str = "") -> str:
    least, most = format_share(low, metric), format_share(high, metric)
    return "" if least == most else f"(exactly: {least} to {most})"


def distance(value: float, metric: str = "") -> str:
    """The size of a difference, or a spread."""
    return format_share(value, metric, POINTS)


def signed(value: float, metric: str = "", unit: str = POINTS) -> str:
    return ("+" if value > 0 else "-" if value < 0 else "") + format_share(abs(value), metric, unit)


def p_value(value: float) -> str:
    """No p-value is 0, though the smallest are too small for a float."""
    return "<1e-300" if value < 1e-300 else f"{value:.2g}"


def percent(confidence: float) -> str:
    return f"{100 * confidence:g}%"


def signed_span(record: dict[str, Any], metric: str = "", unit: str = POINTS) -> str:
    return f"[{signed(record['low'], metric, unit)}, {signed(record['high'], metric, unit)}]"
