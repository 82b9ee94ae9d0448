"""The conditions of `--where`, and the texts of `--na`."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import InvalidParameterError, shown
from .._base.types import Array
from .._inputs.column import Column
from .._inputs.keys import instant_of
from .._inputs.labels import plain
from .._inputs.spelling import DECIMAL, as_text, number_or_boolean
from .._readers.batch import Ref
from .bounds import COMPARISONS, Bound, bound_of

_EQUALITY = re.compile(r"(?s)\s*(.+?)\s*(!=|==?)\s*(.*?)\s*")
_RANGE = re.compile(r"(?s)\s*([^=]+?)\s*([<>]=?)\s*([^=<>]*?)\s*")


class Condition(NamedTuple):
    column: Ref
    values: tuple[str, ...]  # the empty text stands for an empty cell; a range has one
    comparison: str = "="
    literal: str | None = None  # of "a>=1", the column "a>" that it would name as an equality

    def __str__(self) -> str:
        return f"{self.column}{self.comparison}{' or '.join(self.values)}"

    @property
    def is_range(self) -> bool:
        return self.comparison in COMPARISONS

    @property
    def bound(self) -> Bound:
        return bound_of(self.comparison, self.values[0])

    def holds(self, column: Column) -> Array:
        if not self.is_range:
            return rows_that_spell(column, self.values) == (self.comparison == "=")
        from .ranges import as_arrow  # reports on counts import this module, and need no pyarrow

        return self.within((), as_arrow(column), lambda _: f"the column {self.column}")

    def within(self, na: tuple[str, ...], array: Any, locate: Callable[[int], str]) -> Array:
        """`holds` for a range, on an Arrow array."""
        from .ranges import within

        return within(array, self.bound, na, f"--where {self}", locate)


def texts_of(given: Any) -> tuple[str, ...]:
    """One value or several."""
    values = given if isinstance(given, list | tuple | set) else [given]
    return tuple("" if value is None else as_text(plain(value)) for value in values)


def conditions_of(given: Any) -> tuple[Condition, ...]:
    """From texts such as "a=b" and "a<1", or a dict."""
    if isinstance(given, Mapping):
        return tuple(Condition(column, texts_of(values)) for column, values in given.items())
    return _gathered(map(_condition_of, () if given is None else texts_of(given)))


def settled(
    conditions: tuple[Condition, ...], is_column: Callable[[str], bool]
) -> tuple[Condition, ...]:
    """Once the columns are known: "a>=1" is an equality if one is named "a>"."""
    return _gathered(
        Condition(each.literal, each.values) if each.literal and is_column(each.literal) else each
        for each in conditions
    )


def _condition_of(text: str) -> Condition:
    equality, in_range = _EQUALITY.fullmatch(text), _RANGE.fullmatch(text)
    if in_range:
        return Condition(in_range[1], (in_range[3],), in_range[2], equality and equality[1])
    if equality:
        return Condition(equality[1], (equality[3],), "!=" if equality[2] == "!=" else "=")
    raise InvalidParameterError(
        f"--where needs COL=VALUE, or one of != < <= > >= in the place of =, not {shown(text)}"
    )


def _gathered(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """Several values for one column are alternatives, while every range must hold."""
    found: dict[Any, Condition] = {}
    for each in conditions:
        key = each if each.is_range else (each.column, each.comparison)
        earlier = found[key].values if key in found and not each.is_range else ()
        found[key] = each._replace(values=earlier + each.values)
    return tuple(found.values())


def meaning_of(entry: Any) -> Any:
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
    meanings = set(map(meaning_of, texts))
    if column.dictionary is None:
        return np.isin(column.values, [each for each in meanings if isinstance(each, int)])
    floats = _stored_floats(texts)
    found = column.where(
        lambda entry: (
            meaning_of(entry) in meanings or (isinstance(entry, float) and entry in floats)
        )
    )
    return np.zeros(column.values.shape, bool) if found is None else found
