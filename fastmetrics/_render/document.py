"""What a report is made of, whatever its format. Every string in it is plain text."""

import math
import unicodedata
from typing import Any, NamedTuple

from .._base.types import Array


class Grid(NamedTuple):
    """A table. Its first `names` columns hold words, and the others figures."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    names: int = 1


class Heat(NamedTuple):
    rows: list[str]
    columns: list[str]
    counts: Array  # written in the cells
    colours: Array
    title: str = ""
    axes: tuple[str, str] = ("Predicted label", "True label")


Block = Grid | Heat | str  # a string is a paragraph; only HTML shows a Heat
_JOINERS = "\u200c\u200d"  # invisible, but part of Persian spelling and of emoji


def _needs_escape(char: str) -> bool:
    if ord(char) & 0xFFFE == 0xFFFE:  # not a character, and XML forbids it
        return True
    return unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp") and char not in _JOINERS


def visible(text: str) -> str:
    """With escapes for the characters that would move the cursor or reorder the line."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _needs_escape(char) else char for char in text)


def shortened(text: str, most: int) -> str:
    """Keeps both ends, as long names often share their start."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"


def name_of(label: Any) -> str:
    return "(no prediction)" if label is None else str(label) or "(empty)"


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


TOO_FEW = "* too few rows to judge by"
TOO_FEW_GROUPS = "* too few groups to judge by"


def span(interval: dict[str, Any]) -> str:
    mark = " " if interval["reliable"] else "*"
    return f"[{format_share(interval['low'])}, {format_share(interval['high'])}]{mark}"


def bounded_share(value: float, low: float, high: float) -> str:
    """With the range of the exact value, if that reaches a printed digit."""
    text, least, most = map(format_share, (value, low, high))
    return text if least == most else f"{text} (exactly: {least} to {most})"
