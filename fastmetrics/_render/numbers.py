"""How figures are written."""

import math
from typing import Any


def format_share(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "undefined"
    text = f"{value:.4f}"
    # Rounding must not make a flawed model look perfect, or a rare event look absent.
    if text == "1.0000" and value < 1:
        return ">0.9999"
    return f"{value:.1e}" if text == "0.0000" and value else text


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


def span(interval: dict[str, Any]) -> str:
    mark = " " if interval["reliable"] else ROUGH
    return f"[{format_share(interval['low'])}, {format_share(interval['high'])}]{mark}"


def bounded_share(value: float, low: float, high: float) -> str:
    """With the range of the exact value, if that reaches a printed digit."""
    return f"{format_share(value)} {exact_range(low, high)}".rstrip()


def exact_range(low: float, high: float) -> str:
    least, most = format_share(low), format_share(high)
    return "" if least == most else f"(exactly: {least} to {most})"


def signed(value: float) -> str:
    return ("+" if value > 0 else "-" if value < 0 else "") + format_share(abs(value))


def p_value(value: float) -> str:
    """No p-value is 0, though the smallest are too small for a float."""
    return "<1e-300" if value < 1e-300 else f"{value:.2g}"


def percent(confidence: float) -> str:
    return f"{100 * confidence:g}%"


def signed_span(record: dict[str, Any]) -> str:
    return f"[{signed(record['low'])}, {signed(record['high'])}]"
