"""Counts batch after batch. What it keeps adds up, so threads and clusters share this code."""

import functools
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

import numpy as np

from .._base.errors import counted, shown
from .._base.threads import streamed_map
from .._counting.batches import Amounts, combine, whole_counts
from .._readers.batch import Batch, Coded, Piece
from .groups import Groups
from .job import Job
from .label_sets import SetCounts, absent_rows, count_sets, is_multilabel
from .label_types import refuse_floats
from .scores import Held

_EXAMPLES = 3


class Gaps:
    """The empty cells of one option's columns. Finding a line is slow, so it is put off."""

    def __init__(self, count: int = 0, places: Sequence[Callable[[], str]] = ()) -> None:
        self.count, self.places = count, list(places)[:_EXAMPLES]

    def __add__(self, other: "Gaps") -> "Gaps":
        return Gaps(self.count + other.count, self.places + other.places)

    def __reduce__(self) -> tuple[type, tuple[int, list[Callable[[], str]]]]:
        return Gaps, (self.count, [functools.partial(str, place()) for place in self.places])

    def error(self, option: str) -> ValueError:
        advice = "every row needs its true label"
        if option != "--true":
            advice = "pass --missing wrong to count those rows as mistakes, or --missing drop"
        places = "; ".join(place() for place in self.places)
        return ValueError(
            f"{option} has {counted(self.count, 'empty cell')}, as at {places}: {advice}"
        )


class Counted:
    """What some batches came to."""

    def __init__(self, counts: Groups | SetCounts | None = None, rows: int = 0) -> None:
        self.counts, self.rows = counts, rows
        self.gaps: dict[str, Gaps] = {}
        self.real_weights = False
        self.held: list[Held] = []

    def absorb(self, other: "Counted") -> None:
        """Leaves the other as it is: a cluster may need it again."""
        theirs = other.counts
        if self.counts is None and theirs is not None:
            self.counts = theirs.emptied()
        if theirs is not None and self.counts is not None:
            if type(theirs) is not type(self.counts):
                raise ValueError("some inputs are multilabel, and others have one label a row")
            self.counts.absorb(theirs)  # type: ignore[arg-type]
        self.rows += other.rows
        self.held += other.held
        self.real_weights |= other.real_weights
        for option, gaps in other.gaps.items():
            self.gaps[option] = self.gaps.get(option, Gaps()) + gaps


def merged(parts: Iterable[Counted], report: Callable[[int], None] | None = None) -> Counted:
    total = Counted()
    for part in parts:
        total.absorb(part)
        if report:
            report(total.rows)
    return total


def amounts_of(batch: Batch) -> Amounts:
    counts = batch.columns.get("count")
    if counts is not None:
        bad = (counts < 0) | (counts != np.floor(counts))
        if bad.any():
            raise ValueError(
                f"{batch.locate('count', int(bad.argmax()))}: --count is how many rows a row "
                f"stands "
                f"for, so it cannot be {shown(counts[bad][0])}; for importance use --weight"
            )
        counts = whole_counts(counts, "--count")
    return combine(counts, batch.columns.get("weight"))


def count_batch(batch: Batch, job: Job, amounts: Amounts | None = None) -> Counted:
    if not batch.size:
        return Counted()
    amounts = amounts or amounts_of(batch)
    labelled = job.label_columns()
    if job.threshold is not None and "score" in batch.columns:
        reached = batch.columns["score"] >= job.threshold
        batch.columns["pred0"] = Coded(reached.view(np.uint8), [False, True])
    slices = [batch.columns[key] for key in job.slice_columns()]
    if not all(isinstance(column, Coded) for column in slices):
        raise ValueError(f"{batch.locate('by0', 0)}: --by needs one value a row, not a list")
    if is_multilabel(batch, job):
        if job.score is not None or job.models:
            raise ValueError("--score and compare need one label a row, but this is multilabel")
        result = Counted(count_sets(batch, amounts, job), batch.size)
    else:
        groups = Groups.of(
            [*slices, *(batch.columns[key] for key in labelled)], len(slices), amounts
        )
        result = Counted(groups, batch.size)
        for option, entries in zip(labelled.values(), groups.entries()[len(slices) :], strict=True):
            if job.label_type is None:
                refuse_floats(entries, option)
    if job.holds_scores:
        result.held.append(Held.of(batch, amounts))
    result.real_weights = amounts.kind == "real"
    for key, option in labelled.items():
        allowed = job.missing is not None and option != "--true"
        if not allowed and (absent := absent_rows(batch.columns[key])) is not None:
            rows = np.flatnonzero(absent)
            places = [
                functools.partial(batch.locate, key, row) for row in rows[:_EXAMPLES].tolist()
            ]
            result.gaps[option] = result.gaps.get(option, Gaps()) + Gaps(rows.size, places)
    return result


def count_pieces(
    pieces: Iterable[Piece], job: Job, report: Callable[[int], None] | None = None
) -> Counted:
    with closing(streamed_map(lambda piece: count_batch(piece(), job), pieces)) as parts:
        return merged(parts, report)
