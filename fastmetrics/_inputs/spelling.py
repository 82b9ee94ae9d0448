"""From text to labels: the one rule for files, options and the names of metrics."""

import decimal
import re
from collections.abc import Sequence
from typing import Any

from .._base.errors import listed, shown
from .._base.types import Array, Label
from .labels import NUMBERS, TEXT, kind_of, plain, values_of

# A comma takes at most two zeros, as 1,000 is a thousand.
_PLAIN_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,39})(?:\.0+|,00?)?")
DECIMAL = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_BOOLEANS = {"true": True, "false": False}


def plain_whole(value: Any) -> int | None:
    if isinstance(value, str):
        return int(match[1]) if (match := _PLAIN_WHOLE.fullmatch(value)) else None
    return None if isinstance(value, float) else int(value)


def as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_number(value: Any) -> int:
    if (whole := plain_whole(value)) is not None:
        return whole
    text = as_text(value).lower()
    if text in _BOOLEANS:
        return int(_BOOLEANS[text])
    if (
        DECIMAL.fullmatch(text)
        and "," not in text
        and (number := decimal.Decimal(text)) == int(number)
    ):
        return int(number)
    raise ValueError(
        f"--label-type number needs whole numbers, but there is a label {shown(value)}"
    )


def retyped(values: Sequence[Any], label_type: str | None, *, from_files: bool) -> list[Any]:
    """All of one type. Text in a table in memory was meant as text, so by itself it stays so."""
    types = set(map(type, values))
    if label_type == "number":
        return list(map(as_number, values))
    if label_type is None and (from_files or types != {str}):
        if bool in types and all(as_text(value).lower() in _BOOLEANS for value in values):
            return [_BOOLEANS[as_text(value).lower()] for value in values]
        if all(plain_whole(value) is not None for value in values):
            return list(map(plain_whole, values))
    return list(map(as_text, values))


def label_from_text(written: str, labels: Array) -> Label:
    """The label that the text spells among labels such as these; the text itself if none."""
    if kind_of(labels) == TEXT:
        return written
    if kind_of(labels) != NUMBERS:
        return next((label for label in values_of(labels) if str(label) == written), written)
    try:
        return _BOOLEANS.get(written.strip().lower(), as_number(written.strip()))
    except ValueError:
        return written


def option_label(value: Label, labels: Array, option: str) -> Label:
    """An option's label, in the type that the data's have."""
    value = plain(value)
    if not labels.size:
        return value
    if kind_of(labels) == TEXT:
        return as_text(value)
    converted = label_from_text(value, labels) if isinstance(value, str) else value
    if isinstance(converted, str):
        raise ValueError(
            f"{option} has {shown(value)}, but the labels in the data are not text "
            f"({listed(labels)}); pass --label-type text to read them as text"
        )
    return converted
