"""What a stream has shown beside its counts. Logs add, so threads and clusters share this code."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from .._base.errors import counted
from .._counting.table import Table, add_tables
from .._inputs.orders import Order

EXAMPLES = 3


class Gaps:
    """The empty cells of one option's columns. Finding a line is slow, so it is put off."""

    def __init__(self, count: int = 0, places: Sequence[Callable[[], str]] = ()) -> None:
        self.count, self.places = count, list(places)[:EXAMPLES]

    def __add__(self, other: "Gaps") -> "Gaps":
        return Gaps(self.count + other.count, self.places + other.places)

    def __reduce__(self) -> tuple[type, tuple[int, list[Callable[[], str]]]]:
        return Gaps, (self.count, [functools.partial(str, place()) for place in self.places])

    def error(self, option: str, *, of_cells: bool = False) -> ValueError:
        advice = "every row needs its true label, unless you pass --unlabelled drop"
        advice += ", or --ignore nan to leave out only those cells" if of_cells else ""
        if option != "--true":
            advice = "pass --missing wrong to count those rows as mistakes, or --missing drop"
        places = "; ".join(place() for place in self.places)
        return ValueError(
            f"{option} has {counted(self.count, 'empty cell')}, as at {places}: {advice}"
        )


class Spellings(NamedTuple):
    """What is known of multilabel rows' labels, which are text until all have been read."""

    columns: list[str] | None = None  # the labels, if they go by position
    respelled: frozenset[str] = frozenset()
    types: frozenset[type] = frozenset()
    members: frozenset[str] = frozenset()  # of the lists, if `of_scores`
    of_scores: bool = False  # whether `columns` are the headings of scores, which name the labels


class Zone(NamedTuple):
    """Of the times in the slicing column at this place."""

    place: int
    name: str | None


class ReadLog(NamedTuple):
    rows: int = 0
    gaps: tuple[tuple[str, Gaps], ...] = ()  # by option
    spellings: Spellings | None = None  # of multilabel rows
    headings: tuple[str, ...] | None = None  # of the columns of scores; empty for a single score
    blank: Table | None = None  # the rows that were dropped for having no score or tags, by key
    # What the `Notes` of a cluster's workers came to.
    notes: Counter[str] = Counter()  # noqa: RUF012
    unlabelled: Counter[tuple[Any, ...]] = Counter()  # noqa: RUF012
    orders: frozenset[tuple[Any, Order]] = frozenset()
    zones: frozenset[Zone] = frozenset()  # of the times that --every has cut

    def refuse_gaps(self) -> None:
        for option, gaps in self.gaps:
            raise gaps.error(option, of_cells=bool(self.spellings and self.spellings.columns))


def add_gaps(found: Iterable[tuple[str, Gaps]]) -> tuple[tuple[str, Gaps], ...]:
    gaps: dict[str, Gaps] = {}
    for option, more in found:
        gaps[option] = gaps.get(option, Gaps()) + more
    return tuple(gaps.items())


def _add_spellings(parts: Sequence[Spellings]) -> Spellings:
    if any(part.columns != parts[0].columns for part in parts):
        raise ValueError("the inputs differ in their multilabel columns")
    return Spellings(
        parts[0].columns,
        frozenset().union(*(part.respelled for part in parts)),
        frozenset().union(*(part.types for part in parts)),
        frozenset().union(*(part.members for part in parts)),
        parts[0].of_scores,
    )


def add_logs(parts: Sequence[ReadLog]) -> ReadLog:
    spellings = [part.spellings for part in parts if part.spellings]
    blank = [part.blank for part in parts if part.blank]
    headings = {part.headings for part in parts if part.headings is not None}
    if len(headings) > 1:
        raise ValueError("the inputs differ in their columns of scores, or in their lists' length")
    return ReadLog(
        sum(part.rows for part in parts),
        add_gaps(gaps for part in parts for gaps in part.gaps),
        _add_spellings(spellings) if spellings else None,
        next(iter(headings), None),
        add_tables(blank) if blank else None,
        sum((part.notes for part in parts), Counter()),
        sum((part.unlabelled for part in parts), Counter()),
        frozenset().union(*(part.orders for part in parts)),
        frozenset().union(*(part.zones for part in parts)),
    )
