"""What some batches came to. Subtotals add, so threads and clusters share this code."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from .._base.errors import counted, listed
from .._base.types import Array
from .._counting.amounts import WEIGHT_KINDS
from .._counting.labels.pairs import Keys
from .._counting.scores.bins import coarsened
from .._counting.table import GROUP, Table, add_tables
from .._counting.tallies import Tally, add_tallies
from .._inputs.column import Column

MOST_CLASSES = 2_000_000
MOST_SLICES = 250_000
EXAMPLES = 3
_CELLS_A_SUBTOTAL = 64  # what it costs to merge one, beside its cells


class Gaps:
    """The empty cells of one option's columns. Finding a line is slow, so it is put off."""

    def __init__(self, count: int = 0, places: Sequence[Callable[[], str]] = ()) -> None:
        self.count, self.places = count, list(places)[:EXAMPLES]

    def __add__(self, other: "Gaps") -> "Gaps":
        return Gaps(self.count + other.count, self.places + other.places)

    def __reduce__(self) -> tuple[type, tuple[int, list[Callable[[], str]]]]:
        return Gaps, (self.count, [functools.partial(str, place()) for place in self.places])

    def error(self, option: str) -> ValueError:
        advice = "every row needs its true label, unless you pass --unlabelled drop"
        if option != "--true":
            advice = "pass --missing wrong to count those rows as mistakes, or --missing drop"
        places = "; ".join(place() for place in self.places)
        return ValueError(
            f"{option} has {counted(self.count, 'empty cell')}, as at {places}: {advice}"
        )


class ScoredRows(NamedTuple):
    truth: Column
    scores: Array
    weights: Array | None
    keys: Keys


class Binned(NamedTuple):
    """The tables of scores that a `Tally` has, by the entries of the keys."""

    bins: Table
    sums: Table
    max_bins: int | None


def add_binned(parts: Sequence[Binned]) -> Binned:
    bins, sums = add_tables([p.bins for p in parts]), add_tables([p.sums for p in parts])
    return Binned(coarsened(bins, parts[0].max_bins), sums, parts[0].max_bins)


class Spellings(NamedTuple):
    """What is known of multilabel rows' labels, which are text until all have been read."""

    columns: list[str] | None = None  # the labels, if they go by position
    respelled: frozenset[str] = frozenset()
    types: frozenset[type] = frozenset()


class Subtotal(NamedTuple):
    """Single labels are counted by their entries, an axis for each of the job's columns: `numbers`
    has the rows and `weights` their weight. Multilabel rows have a `tally` instead."""

    rows: int = 0
    kind: str = "none"  # of the weights
    numbers: Table | None = None
    weights: Table | None = None
    tally: Tally | None = None
    spellings: Spellings = Spellings()
    gaps: tuple[tuple[str, Gaps], ...] = ()  # by option
    scored: tuple[ScoredRows, ...] = ()  # held, if there is no limit on bins
    binned: Binned | None = None
    headings: tuple[str, ...] | None = None  # of the columns of scores; none for a single score
    by_sentence: bool = False  # whether a group is a row, under a number below `rows`
    blank: Table | None = None  # the rows that were dropped for having no score or tags, by key
    # From a cluster's workers: what their `Notes` came to.
    notes: Counter[str] = Counter()  # noqa: RUF012
    unlabelled: Counter[tuple[Any, ...]] = Counter()  # noqa: RUF012
    candidates: dict[str, Any] | None = None  # of one batch, on their way to the job's spool

    @property
    def size(self) -> int:
        counts = self.numbers or self.tally
        bins = self.binned.bins.size + self.binned.sums.size if self.binned else 0
        return _CELLS_A_SUBTOTAL + (counts.size if counts else 0) + bins

    def within_limits(self) -> "Subtotal":
        tables = self.tally.tables[:2] if self.tally else [self.numbers] if self.numbers else []
        for table in [*tables, *filter(None, [self.blank])]:
            keys = {axes[0]: v.size for axes, v in table.values.items() if axes[0].startswith("by")}
            if math.prod(keys.values()) > MOST_SLICES < table.project(*keys).size:
                raise ValueError(
                    f"--by gives more than the limit of {MOST_SLICES:,} slices; is it a column of "
                    "ids, times or measurements?"
                )
            for axes, values in table.values.items():
                if values.size > MOST_CLASSES and axes != (GROUP,):
                    raise ValueError(
                        f"there are more than the limit of {MOST_CLASSES:,} different labels (such "
                        f"as {listed(values[:3])}), which suggests ids or probabilities"
                    )
        if self.numbers and self.numbers.amounts.dtype.kind == "f":
            raise ValueError("--count adds up to more than 2**62 rows")
        return self


def add_gaps(found: Iterable[tuple[str, Gaps]]) -> tuple[tuple[str, Gaps], ...]:
    gaps: dict[str, Gaps] = {}
    for option, more in found:
        gaps[option] = gaps.get(option, Gaps()) + more
    return tuple(gaps.items())


def refuse_gaps(subtotal: Subtotal) -> None:
    for option, gaps in subtotal.gaps:
        raise gaps.error(option)


def _numbered_on(parts: Sequence[Subtotal]) -> Iterator[Table]:
    """The `numbers` of each part, with its sentences after those of the parts before."""
    before = 0
    for part in parts:
        if (table := part.numbers) and part.by_sentence:
            yield table.with_axis(GROUP, table[GROUP], table.values_on(GROUP) + before)
        elif table:
            yield table
        before += part.rows


def add_subtotals(parts: Sequence[Subtotal]) -> Subtotal:
    """Leaves the parts as they are: a cluster may need them again."""
    numbers = list(_numbered_on(parts))
    weights = [part.weights for part in parts if part.weights]
    tallies = [part.tally for part in parts if part.tally]
    if numbers and tallies:
        raise ValueError("some inputs are multilabel, and others have one label a row")
    spellings = [part.spellings for part in parts if part.tally] or [Spellings()]
    if any(each.columns != spellings[0].columns for each in spellings):
        raise ValueError("the inputs differ in their multilabel columns")
    blank = [part.blank for part in parts if part.blank]
    binned = [part.binned for part in parts if part.binned]
    headings = {part.headings for part in parts if part.headings is not None}
    if len(headings) > 1:
        raise ValueError("the inputs differ in their columns of scores, or in their lists' length")
    return Subtotal(
        sum(part.rows for part in parts),
        max((part.kind for part in parts), key=WEIGHT_KINDS.index, default="none"),
        add_tables(numbers) if numbers else None,
        add_tables(weights) if weights else None,
        add_tallies(tallies) if tallies else None,
        spellings[0]._replace(
            respelled=frozenset().union(*(each.respelled for each in spellings)),
            types=frozenset().union(*(each.types for each in spellings)),
        ),
        add_gaps(gaps for part in parts for gaps in part.gaps),
        tuple(rows for part in parts for rows in part.scored),
        add_binned(binned) if binned else None,
        next(iter(headings), None),
        any(part.by_sentence for part in parts),
        add_tables(blank) if blank else None,
        sum((part.notes for part in parts), Counter()),
        sum((part.unlabelled for part in parts), Counter()),
    ).within_limits()
