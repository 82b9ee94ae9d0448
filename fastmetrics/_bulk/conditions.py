"""The conditions of `--where`, and the texts of `--na`."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import InvalidParameterError, shown
from .._base.types import Array
from .._inputs.column import Column
from .._inputs.keys import instant_of
from .._inputs.labels import plain
from .._inputs.spelling import DECIMAL, as_text, number_or_boolean
from .._readers.batch import Ref


class Condition(NamedTuple):
    column: Ref
    values: tuple[str, ...]  # the empty text stands for an empty cell
    equal: bool

    def __str__(self) -> str:
        return f"{self.column}{'=' if self.equal else '!='}{' or '.join(self.values)}"

    def holds(self, column: Column) -> Array:
        return rows_that_spell(column, self.values) == self.equal


def texts_of(given: Any) -> tuple[str, ...]:
    """One value or several."""
    values = given if isinstance(given, list | tuple | set) else [given]
    return tuple("" if value is None else as_text(plain(value)) for value in values)


def conditions_of(given: Any) -> tuple[Condition, ...]:
    """From texts such as "a=b", or a dict. Several values for one column are alternatives."""
    if isinstance(given, Mapping):
        return tuple(Condition(column, texts_of(values), True) for column, values in given.items())
    found: dict[tuple[str, bool], list[str]] = {}
    for text in () if given is None else texts_of(given):
        if not (match := re.fullmatch(r"(?s)\s*(.+?)\s*(!=|==?)\s*(.*?)\s*", text)):
            raise InvalidParameterError(f"--where needs COL=VALUE or COL!=VALUE, not {shown(text)}")
        found.setdefault((match[1], match[2] != "!="), []).append(match[3])
    return tuple(Condition(column, tuple(found[column, equal]), equal) for column, equal in found)


def _meaning(entry: Any) -> Any:
    """What is equal however a number, a boolean or a time is stored."""
    if entry is None:
        return ""
    if (number := number_or_boolean(entry)) is not None:
        return number
    if isinstance(entry, str) and _is_fraction(entry):
        is_padded = entry.endswith("0") and "e" not in entry.lower()  # 1.10 is not 1.1
        return entry if is_padded else float(entry)
    return instant_of(entry) or entry


def _is_fraction(text: str) -> bool:
    return bool(DECIMAL.fullmatch(text)) and "," not in text and bool(re.search(r"\.|[eE]-", text))


def _stored_floats(texts: tuple[str, ...]) -> set[float]:
    """What a column of floats holds for these texts, in double or in single precision."""
    doubles = {float(text) for text in texts if _is_fraction(text)}
    with np.errstate(over="ignore"):
        singles = {each: np.float32(each) for each in doubles}
    return doubles | {float(near) for each, near in singles.items() if float(str(near)) == each}


def rows_that_spell(column: Column, texts: tuple[str, ...]) -> Array:
    meanings = set(map(_meaning, texts))
    if column.dictionary is None:
        return np.isin(column.values, [each for each in meanings if isinstance(each, int)])
    floats = _stored_floats(texts)
    found = column.where(
        lambda entry: _meaning(entry) in meanings or (isinstance(entry, float) and entry in floats)
    )
    return np.zeros(column.values.shape, bool) if found is None else found
