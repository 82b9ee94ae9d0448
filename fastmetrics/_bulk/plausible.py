"""Refuses columns that are more likely ids or probabilities than labels."""

from collections.abc import Sequence
from typing import Any

from .._base.errors import counted, listed
from .._inputs.spelling import DECIMAL

_AS_TEXT = "If they are labels, pass --label-type text"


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
    if not all(map(DECIMAL.fullmatch, texts)):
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
                f"{option} has {len(entries):,} different values in {counted(rows, 'row')} (such "
                f"as {listed(entries[:3])}), which look like ids, not labels. {_AS_TEXT} or number"
            )
