"""Divides a column into levels, each of which a condition of `--where` selects exactly.

A column holds numbers with NaN for an empty cell, times on their own clock with NaT, or entries.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import counted, shown
from .._base.types import Array
from .._counting.labels.pairs import count_entries
from .._inputs.column import Column
from .._inputs.spelling import as_text
from .._statistics.slice_candidates import Axis
from .bounds import number_in
from .conditions import Condition, conditions_of, meaning_of
from .cuts import Sketch, cuts_between, cuts_near_quantiles, roundest_number, roundest_time

_FEW_VALUES = 24  # so many get a level each
_MOST_TEXTS, _MOST_LEVELS = 200_000, 60_000
EXACT_INTEGERS = 2**53  # floats merge longer ones, so those are searched as codes
_DENSE = 0.9  # of the whole numbers in their span, row numbers take at least this share
Note = Callable[[str], None]


class Ranges(NamedTuple):
    """A level runs from one cut up to the next. The empty cell comes after them."""

    name: str
    cuts: list[Any]  # numbers, or times in microseconds
    are_times: bool
    values: list[int]  # each level's, if each has one whole number
    has_empty: bool

    @property
    def axis(self) -> Axis:
        return Axis(self.name, len(self.cuts) + 1, int(self.has_empty))

    def levels_of(self, column: Column) -> Array:
        values = column.values
        if values.dtype == np.uint8 and self.values == list(range(len(self.values) or 1)):
            return values  # they are codes already
        if self.are_times:
            cuts = np.array(self.cuts, "M8[us]")
        else:  # as in --where, a float meets a limit in its own precision
            cuts = np.array(self.cuts, values.dtype if values.dtype.kind == "f" else None)
        levels = np.zeros(values.size, np.uint8)
        for cut in cuts:  # with so few, this is quicker than a search
            levels += values >= cut
        if self.has_empty:
            levels[values != values] = len(cuts) + 1
        return levels

    def conditions(self, start: int, stop: int) -> list[str]:
        if start > len(self.cuts):
            return [f"{self.name}="]
        if self.values and stop - start == 1:
            return [f"{self.name}={self.values[start]}"]
        lower = [f"{self.name}>={self._spelled(self.cuts[start - 1])}"] if start else []
        if stop > len(self.cuts):
            return lower
        if self.values:
            return [*lower, f"{self.name}<={self.values[stop - 1]}"]
        return [*lower, f"{self.name}<{self._spelled(self.cuts[stop - 1])}"]

    def _spelled(self, cut: Any) -> str:
        if self.are_times:
            return str(np.datetime_as_string(np.datetime64(cut, "us"), unit="auto"))
        return str(cut)


class Values(NamedTuple):
    """A level for each value that is common enough, and a last one for all others."""

    name: str
    places: dict[Any, int]  # by what an entry means to --where
    written: list[str]  # each one's condition

    @property
    def axis(self) -> Axis:
        return Axis(self.name, 0, len(self.written))

    def levels_of(self, column: Column) -> Array:
        levels = [self.places.get(meaning_of(each), len(self.written)) for each in column.entries]
        return np.array(levels, np.uint16)[column.values]

    def conditions(self, start: int, stop: int) -> list[str]:
        return self.written[start:stop]


Levels = Ranges | Values


def check_name(name: str) -> None:
    if not name or name != name.strip() or set(name) & set("<=>") or name.endswith("!"):
        raise ValueError(
            f"no condition could name the column {shown(name)}, so it cannot be searched; give it "
            "a name with no <, = or > in it and no space around it, or in a file give its number"
        )


class Survey:
    """Sees a column part by part, in bounded memory, and then chooses its levels."""

    def __init__(self, name: str) -> None:
        self._name, self._sketch = name, Sketch()
        self._entries: Counter[str] | None = Counter()  # None once they are too many
        self._are_times, self._are_whole, self._has_empty = False, True, False

    def add(self, column: Column, counts: Array | None) -> None:
        values = column.values
        if column.dictionary is not None or values.dtype.itemsize == 1:
            table = count_entries({"value": column}, counts)
            values, counts = table.values_on("value")[table["value"]], table.amounts
        if column.dictionary is not None:
            assert counts is not None
            self._add_entries(values.tolist(), counts.tolist())
            return
        self._are_times = values.dtype.kind == "M"
        if values.dtype.kind in "fM":
            filled = values == values
            self._has_empty |= not filled.all()
            self._are_whole &= not self._are_times and _are_whole(values[filled])
            values, counts = values[filled], None if counts is None else counts[filled]
        if values.dtype.kind == "f":  # no condition can spell an infinity, but a range can hold it
            values = np.nan_to_num(values)
        self._sketch.add(values.view(np.int64) if self._are_times else values, counts)

    def _add_entries(self, entries: list[Any], rows: list[int]) -> None:
        if self._entries is not None:
            for entry, number in zip(entries, rows, strict=True):
                self._entries["" if entry is None else as_text(entry)] += number
            self._entries = self._entries if len(self._entries) <= _MOST_TEXTS else None

    def levels(self, min_rows: int, note: Note) -> Levels | None:
        """None for a column that is left out."""
        if self._entries is None:
            return self._left_out(f"it has over {_MOST_TEXTS:,} values, as ids do", note)
        return self._values(self._entries, min_rows, note) if self._entries else self._ranges(note)

    def _left_out(self, why: str, note: Note) -> Levels | None:
        note(f"The search left out the column {shown(self._name)}: {why}.")
        return None

    def _ranges(self, note: Note) -> Levels | None:
        lows, highs, rows = self._sketch.bins()
        if not rows.size or rows.size + self._has_empty < 2:
            same = "time, to the microsecond" if self._are_times and rows.size else "value"
            return self._left_out(f"all rows have the same {same}", note)
        whole = self._are_whole and max(-lows[0], highs[-1]) < EXACT_INTEGERS
        rounded = roundest_time if self._are_times else roundest_number
        values: list[int] = []
        if rows.size > _FEW_VALUES:
            never_repeats = whole and (rows <= highs - lows + 1).all()
            if never_repeats and rows.sum() >= _DENSE * (highs[-1] - lows[0] + 1):
                return self._left_out("it numbers the rows, as ids do", note)
            cuts = cuts_near_quantiles(self._sketch, rounded)
        elif whole and (lows == highs).all():
            values = lows.astype(np.int64).tolist()
            cuts = values[1:]
        else:
            cuts = cuts_between(self._sketch, rounded)
        return Ranges(self._name, cuts, self._are_times, values, self._has_empty)

    def _values(self, entries: Counter[str], min_rows: int, note: Note) -> Levels | None:
        name, rows, texts = self._name, Counter[Any](), dict[Any, str]()
        for text in sorted(entries):
            rows[meaning := meaning_of(text)] += entries[text]
            texts.setdefault(meaning, as_text(meaning) if isinstance(meaning, bool) else text)
        words = [text for text in sorted(entries) if text and number_in(text) is None]
        if 0 < len(words) < _FEW_VALUES < len(entries) - len(words):
            note(
                f"The column {shown(name)} is taken as text and not as numbers, since it has "
                f"{shown(words[0])}; if that stands for an empty cell, pass it to --na."
            )
        if len(rows) < 2:
            return self._left_out("all rows have the same value", note)
        common = [meaning for meaning in texts if rows[meaning] >= max(min_rows, 2)]
        if not 0 < len(common) <= _MOST_LEVELS:
            return self._left_out("its values are too many or too rare, as ids are", note)
        written = {each: says for each in common if (says := _equality(name, texts[each]))}
        if unnamed := len(common) - len(written):
            note(
                f"The search left out {counted(unnamed, 'value')} of the column {shown(name)}, as "
                "no condition can name text that has spaces around it."
            )
        places = {meaning: at for at, meaning in enumerate(written)}
        return Values(name, places, list(written.values())) if written else None


def _are_whole(numbers: Array) -> bool:
    return bool(np.isfinite(numbers).all() and (numbers == np.floor(numbers)).all())


def _equality(name: str, text: str) -> str | None:
    """The condition that --where reads as this value, if there is one."""
    spellings, meant = (f"{name}={text}", f"{name}=={text}"), (Condition(name, (text,)),)
    return next((each for each in spellings if conditions_of(each) == meant), None)
