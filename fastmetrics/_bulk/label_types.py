"""Decides, once all inputs are read, whether their labels are numbers, booleans or text."""

import decimal
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._api.table import label_from_text
from .._base.errors import counted, listed, shown
from .._base.types import Array, Label
from .._counting.batches import read_options
from .._counting.tally import Options
from .._inputs.labels import TEXT, kind_of, label_array, plain, union
from .job import Job

# A comma takes at most two zeros, as 1,000 is a thousand.
_PLAIN_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,39})(?:\.0+|,00?)?")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_BOOLEANS = {"true": True, "false": False}
_AS_TEXT = "If they are labels, pass --label-type text"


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
        _DECIMAL.fullmatch(text)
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


def decide(
    columns: Sequence[Sequence[Any]], label_type: str | None, *, from_files: bool
) -> tuple[Array, list[Array]]:
    """The sorted labels of all columns, and each entry's place. None's place is after the last."""
    values = [entry for column in columns for entry in column if entry is not None]
    labels, (found,) = union([label_array(retyped(values, label_type, from_files=from_files))])
    places = np.full(sum(map(len, columns)), labels.size)
    places[np.array([entry is not None for column in columns for entry in column], bool)] = found
    return labels, np.split(places, np.cumsum([len(column) for column in columns[:-1]], dtype=int))


def one_spelling_beside(ignored: str, columns: list[list[Any]]) -> list[list[Any]]:
    """An ignored word among whole numbers makes the labels text, but must not split 1 from 1.0."""
    others = (entry for column in columns for entry in column if entry not in (None, ignored))
    if any(isinstance(entry, bool) or plain_whole(entry) is None for entry in others):
        return columns
    return [
        [entry if entry in (None, ignored) else plain_whole(entry) for entry in column]
        for column in columns
    ]


def like(value: Label, labels: Array, option: str) -> Label:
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


def options_of(job: Job, labels: Array, *, multilabel: bool) -> Options:
    declared = (
        None if job.labels is None else [like(each, labels, "--labels") for each in job.labels]
    )
    ignore = None if job.ignore is None else like(job.ignore, labels, "--ignore")
    return read_options(declared, ignore, multilabel)


def refuse_floats(entries: Sequence[Any], option: str) -> None:
    if float in set(map(type, entries)):
        raise _scores_error(option, [entry for entry in entries if isinstance(entry, float)])


def _scores_error(option: str, values: list[Any]) -> ValueError:
    return ValueError(
        f"{option} holds numbers such as {listed(values, 3)}, which look like probabilities or "
        f"scores, not labels; for those use --score with --threshold. {_AS_TEXT}"
    )


def _fractions(entries: Sequence[Any]) -> dict[str, float]:
    """The entries that are not whole, if all are numbers."""
    texts = [str(entry) for entry in entries if entry is not None]
    if not all(map(_DECIMAL.fullmatch, texts)):
        return {}
    return {text: value for text in texts if (value := float(text.replace(",", "."))) % 1 > 0}


def check_plausible(columns: dict[str, Sequence[Any]], rows: int) -> None:
    """Refuses a column of ids or of probabilities. `columns` has the entries by option."""
    fractions = {option: _fractions(entries) for option, entries in columns.items()}
    for option, entries in columns.items():
        others = [other for other in columns if other != option]
        if found := fractions[option]:
            shared = any(found.keys() & fractions[other].keys() for other in others)
            shares = all(0 < value < 1 for value in found.values())
            if (shares and (not shared or len(found) > 50)) or (not shared and len(found) > 20):
                raise _scores_error(option, list(found))
        fewest = min((len(columns[other]) for other in others), default=0)
        if rows >= 20 and len(entries) >= max(0.95 * rows, 4 * fewest):
            raise ValueError(
                f"{option} has {len(entries):,} different values in {counted(rows, 'row')} "
                f"(such as "
                f"{listed(list(entries[:3]))}), which look like ids, not labels. {_AS_TEXT} or "
                f"number"
            )
