"""Refuses columns that are more likely ids or probabilities than labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.errors import counted, listed
from .._counting.table import Table
from .._inputs.spelling import DECIMAL

_AS_TEXT = "If they are labels, pass --label-type text"
MOST_FRACTIONS = 50  # more different ones than this are no scale of ratings


def refuse_floats(entries: Sequence[Any], option: str, beyond: int = 0) -> None:
    if len(floats := [entry for entry in entries if isinstance(entry, float)]) > beyond:
        raise _scores_error(option, floats)


def _scores_error(option: str, values: list[Any]) -> ValueError:
    return ValueError(
        f"{option} holds numbers such as {listed(values, 3)}, which look like probabilities or "
        f"scores, not labels; for those use --score with --threshold. {_AS_TEXT}"
    )


def _fractions(entries: Sequence[Any]) -> dict[str, float]:
    """The entries that are not whole, if all are numbers."""
    texts = [str(entry) for entry in entries if entry is not None]
    if not all(map(DECIMAL.fullmatch, texts)):
        return {}
    return {text: value for text in texts if (value := float(text.replace(",", "."))) % 1 > 0}


def check_plausible(numbers: Table, options: dict[str, str]) -> None:
    """`options` names the axes to check."""
    columns = {option: numbers.values_on(axis).tolist() for axis, option in options.items()}
    fractions = {option: _fractions(entries) for option, entries in columns.items()}
    rows = int(numbers.amounts.sum())
    for axis, option in options.items():
        entries, others = columns[option], [other for other in columns if other != option]
        if found := fractions[option]:
            shared = any(found.keys() & fractions[other].keys() for other in others)
            shares = all(0 < value < 1 for value in found.values())
            marks = np.array([str(entry) in found for entry in entries])
            affected = numbers.amounts[marks[numbers[axis]]].sum()
            # A few such answers among whole ones are just wrong.
            common = 2 * affected >= rows or (affected > 1 and 10 * affected >= rows)
            many = len(found) > (MOST_FRACTIONS if shared else 20)
            if (shares and many) or (not shared and common and (shares or many)):
                raise _scores_error(option, list(found))
        fewest = min((len(columns[other]) for other in others), default=0)
        if rows >= 20 and len(entries) >= max(0.95 * rows, 4 * fewest):
            raise ValueError(
                f"{option} has {len(entries):,} different values in {counted(rows, 'row')} (such "
                f"as {listed(entries[:3])}), which look like ids, not labels. {_AS_TEXT} or number"
            )
