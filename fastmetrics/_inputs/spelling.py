"""From text to labels: the one rule for files, options and the names of metrics.

The truth decides. If every true label is a whole number or a boolean, then so is each prediction
that can be read as one. Otherwise all is text, as written. So a wrong answer in one row never
changes how another row is scored.
"""

import decimal
import re
from collections.abc import Sequence
from typing import Any

from .._base.errors import listed, shown
from .._base.types import Array, Label
from .labels import NUMBERS, TEXT, kind_of, plain, values_of

# A comma takes at most two zeros, as 1,000 is a thousand.
_PLAIN_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,39})(?:\.0+|,00?)?")
# No program pads a number with zeros, so 007 is a code.
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,39})(?:\.[0-9]{0,60})?(?:[eE][-+]?[0-9]{1,3})?")
DECIMAL = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_BOOLEANS = {"true": True, "false": False}


def as_text(entry: Any) -> str:
    return str(entry).lower() if isinstance(entry, bool) else str(entry)


def plain_whole(entry: Any) -> int | None:
    """The number, if the entry is a whole one with no sign of plus and no exponent."""
    if isinstance(entry, str):
        return int(match[1]) if (match := _PLAIN_WHOLE.fullmatch(entry)) else None
    return None if isinstance(entry, float) and not entry.is_integer() else int(entry)


def _exactly_whole(text: str) -> int | None:
    number = decimal.Decimal(text)
    return int(number) if number.adjusted() < 40 and number == int(number) else None


def whole_number(entry: Any) -> int | None:
    """The number, if the entry is a whole one as some program writes it."""
    if (number := plain_whole(entry)) is not None or not isinstance(entry, str):
        return number
    return _exactly_whole(entry) if _NUMBER.fullmatch(entry) else None


def number_or_boolean(entry: Any) -> int | None:
    boolean = _BOOLEANS.get(as_text(entry).lower())
    return whole_number(entry) if boolean is None else boolean


def as_number(entry: Any) -> int:
    """For --label-type number, which also takes 007."""
    number, text = number_or_boolean(entry), as_text(entry)
    if number is None and DECIMAL.fullmatch(text) and "," not in text:
        number = _exactly_whole(text)
    if number is None:
        raise ValueError(
            f"--label-type number needs whole numbers, but there is a label {shown(entry)}"
        )
    return int(number)


def as_written(entries: Sequence[Any], *, from_files: bool, beside: Any = None) -> list[Label]:
    """All of one type, changing no more spellings than that takes. Text in a table in memory was
    meant as text. The word `beside` makes numbers text, but does not split 1 from 1.0."""
    types = set(map(type, entries))
    if from_files or types != {str}:
        if bool in types and all(as_text(entry).lower() in _BOOLEANS for entry in entries):
            return [_BOOLEANS[as_text(entry).lower()] for entry in entries]
        numbers = list(map(plain_whole, entries))
        words = {entry for entry, number in zip(entries, numbers, strict=True) if number is None}
        if not words:
            return numbers
        if words == {beside} and bool not in types:
            return [beside if number is None else str(number) for number in numbers]
    return list(map(as_text, entries))


def is_numeric(truth: Sequence[Any], ignore: Any) -> bool:
    return all(number_or_boolean(entry) is not None for entry in truth if entry != ignore)


def type_labels(
    truth: Sequence[Any],
    others: Sequence[Any],
    label_type: str | None = None,
    *,
    from_files: bool = True,
    ignore: Any = None,
) -> list[Label]:
    """The label of each entry of the truth, then of each other entry."""
    entries = [*truth, *others]
    if label_type is not None:
        return list(map(as_number if label_type == "number" else as_text, entries))
    labels = as_written(entries, from_files=from_files, beside=ignore if from_files else None)
    if not from_files and set(map(type, entries)) == {str}:
        return labels
    if not is_numeric(truth, ignore):
        return list(map(as_text, entries))
    numbers = list(map(number_or_boolean, entries))
    meanings = [as_text(e) if n is None else n for e, n in zip(entries, numbers, strict=True)]
    if len(set(meanings)) == len(set(labels)):  # each has one spelling, which it keeps
        return labels
    if all(isinstance(number, bool | None) for number in numbers):
        return list(map(as_text, meanings)) if None in numbers else meanings
    meanings = [int(each) if isinstance(each, bool) else each for each in meanings]
    return list(map(str, meanings)) if None in numbers else meanings


def label_from_text(written: str, labels: Array) -> Label:
    """The label that the text spells among labels such as these; the text itself if none."""
    kind, number = kind_of(labels), number_or_boolean(written.strip())
    if kind == NUMBERS:
        try:
            return as_number(written.strip()) if number is None else number
        except ValueError:
            return written
    alike = [label for label in values_of(labels) if str(label) == written]
    if kind == TEXT and not alike and number is not None:
        alike = [label for label in labels if number_or_boolean(label) == number]
    return alike[0] if len(alike) == 1 else written


def option_label(value: Label, labels: Array, option: str, *, by_value: bool = True) -> Label:
    """An option's label, in the type that the data's have. `by_value` lets 1 name the text 1.0."""
    value = plain(value)
    if not labels.size:
        return value
    if kind_of(labels) == TEXT:
        return label_from_text(as_text(value), labels) if by_value else as_text(value)
    converted = label_from_text(value, labels) if isinstance(value, str) else value
    if isinstance(converted, str):
        raise ValueError(
            f"{option} has {shown(value)}, but the labels in the data are not text "
            f"({listed(labels)}); pass --label-type text to read them as text"
        )
    return converted
