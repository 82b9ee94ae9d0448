"""Sets the files of several models side by side, and checks that they hold one truth."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np

from .._base.errors import counted, shown
from .._base.types import Array
from .._inputs.column import Column
from .._inputs.spelling import type_labels
from .._inputs.targets import LabelSets
from .._readers.batch import Batch, Wanted
from .._readers.sources import Source
from .by_id import ANSWERS, Gold, blank, joined, nothing
from .conditions import rows_that_spell
from .id_index import SEPARATOR
from .job import GOLD, Job
from .joins import Side, check_tag_columns, with_conditions
from .list_cells import as_sets
from .model_sets import pairs_of
from .row_order import by_position_checked
from .selection import FILTERED, filtered_rows

_EXAMPLES = 5


def aligned(paths: list[Any], gold: Any, job: Job, stack: ExitStack) -> Iterator[Batch]:
    """With no gold file, the first file gives the truth, and the others' must agree with it."""
    truth, answers = job.truth_columns(), list(job.answer_columns().items())
    width = len(answers) // len(paths)
    wanted = [dict(answers[at : at + width]) for at in range(0, len(answers), width)]
    has_gold = gold is not None
    if has_gold:
        wanted.insert(0, truth)
    else:
        for at, own in enumerate(wanted):
            own |= {f"{key}@{at}" if at else key: column for key, column in truth.items()}

    def opened(source: Any, own: dict[str, Wanted]) -> Side:
        required = [*own.values(), *job.id_columns().values()]
        return stack.enter_context(Source(source, required, job.form)), own

    sides = list(map(opened, [gold, *paths] if has_gold else paths, wanted))
    for source, own in sides:
        check_tag_columns(source, own)
    for key, column in job.other_columns().items():
        next((own for source, own in sides if source.has(column.ref)), sides[0][1])[key] = column
    sides[0][1].update(job.written_id_columns() | (job.origin_columns(GOLD) if has_gold else {}))
    for at, (_, own) in enumerate(sides[1 - len(paths) :], 1):  # the later models
        own |= job.origin_columns(f"@{at}")
    sides = with_conditions(sides, job)
    differences = [_Differences(paths, at, job) for at in range(1, 0 if has_gold else len(paths))]
    for batch in [_by_id(sides, job)] if job.on else by_position_checked(sides, job):
        for each in differences:
            each.note(batch)
        yield batch._replace(
            columns={
                k: c for k, c in batch.columns.items() if not k.startswith("true") or k in truth
            }
        )
    for each in differences:
        each.refuse()


def _by_id(sides: list[Side], job: Job) -> Batch:
    index = Gold(*sides[0], job)
    columns, filtered = dict(index.rows.columns), np.zeros(index.size, bool)
    needed = []
    for source, wanted in sides[1:]:
        order, parts, size = np.full(index.size, -1), [], 0
        for rows, batch, failed in index.match(source, wanted):
            filtered[rows] |= failed
            if batch is not None:
                order[rows] = np.arange(size, size := size + rows.size)
                parts.append(batch.columns)
        for key in (key for key in wanted if not key.startswith("where")):
            own = [part[key] for part in parts]
            if not key.startswith(("true", *ANSWERS)):
                needed.append((source.name, wanted[key].option, order < 0))
            columns[key] = joined([*own, _empty_row(own, key)] if (order < 0).any() else own)[order]
    for name, option, lacking in needed:
        if (lacking & ~filtered).any():
            raise ValueError(
                f"{name} lacks some rows of {index.name}, which then have no value for {option}; "
                f"put that column in {index.name}"
            )
    job.form.notes.add(FILTERED, int(filtered.sum()))
    return index.rows._replace(columns=columns).only(np.flatnonzero(~filtered))


def _empty_row(parts: list[Any], key: str) -> Any:
    if key.startswith(("file", "line")):
        return blank(key, 1)
    if key.startswith("score"):
        return np.full((1, *(parts[0].shape[1:] if parts else ())), np.nan, np.float16)
    if parts and isinstance(parts[0], LabelSets):
        return LabelSets(np.zeros(2, int), parts[0].members[:0], 0, np.ones(1, bool))
    return parts[0][:1] if parts and isinstance(parts[0], np.ndarray) else nothing(1)


class _Differences:
    """The rows in which a later file's truth is not the first's."""

    def __init__(self, paths: list[str], at: int, job: Job) -> None:
        names = [each if isinstance(each, str) else job.models[n] for n, each in enumerate(paths)]
        self._files, self._at, self._job = f"{names[at]} and {names[0]}", at, job
        self._count, self._places, self._example = 0, list[str](), ""

    def note(self, batch: Batch) -> None:
        job, differing = self._job, np.zeros(batch.size, bool)
        for key in job.truth_columns() if batch.size else ():
            sides = {each: batch.columns[each] for each in (key, f"{key}@{self._at}")}
            counts = ~filtered_rows(batch, job)
            for column in sides.values():
                counts &= True if column.absent is None else ~column.absent
                if job.na and isinstance(column, Column) and column.values.ndim == 1:
                    counts &= ~rows_that_spell(column, job.na)
            if job.has_lists and not job.true[1:]:
                sides = {
                    each: as_sets(column, batch, each if job.form.entities else "pred", job)
                    for each, column in sides.items()
                }
            first, later = sides.values()
            rows = np.flatnonzero(_differ(first, later, job) & counts)
            differing[rows] = True
            if rows.size and not self._example and isinstance(first, Column) and not job.true[1:]:
                here, there = (each[rows[:1]].decoded().tolist()[0] for each in (later, first))
                self._example = f" (such as {shown(here)} for {shown(there)})"
        rows, repeats = np.flatnonzero(differing), batch.columns.get("count")
        self._count += rows.size if repeats is None else int(repeats[rows].sum())
        self._places += [
            batch.locate("true0", int(r)) for r in rows[: _EXAMPLES - len(self._places)]
        ]

    def refuse(self) -> None:
        if not self._count:
            return
        where = f"first at {self._places[0]}; if only their order differs, join them with --on"
        if self._job.on:
            ids = ", ".join(place.rpartition(", id ")[2] for place in self._places)
            ids = ids.replace(repr(SEPARATOR)[1:-1], ", ") + ", ..." * (self._count > _EXAMPLES)
            where = f"with the ids {ids}; to go by one file's truth, name it with --gold too"
        raise ValueError(
            f"{self._files} have different truths in {counted(self._count, 'row')}"
            f"{self._example}, {where}"
        )


def _differ(first: Any, later: Any, job: Job) -> Array:
    """By row. The labels are typed as the first side's decide."""
    if type(first) is not type(later):
        raise ValueError("the files have different truths: lists in one, single labels in another")
    sides = [
        (each if isinstance(each, Column) else each.members).coded() for each in (first, later)
    ]
    filled = [[entry for entry in side.entries if entry is not None] for side in sides]
    typed, numbers = iter(type_labels(filled[0], filled[1], job.label_type)), dict[Any, int]()
    codes = [
        np.array(
            [numbers.setdefault(e if e is None else next(typed), len(numbers)) for e in s.entries],
            int,
        )[s.values]
        for s in sides
    ]
    if isinstance(first, Column):
        return (codes[0] != codes[1]).reshape(len(codes[0]), -1).any(axis=1)
    width = max(len(numbers), 1)
    if job.form.entities:  # the same tag at another place is another member
        placed = [c + len(numbers) * _places(s) for c, s in zip(codes, (first, later), strict=True)]
        codes, width = placed, 1 + max(int(each.max(initial=0)) for each in placed)
    odd = np.setxor1d(pairs_of(first, codes[0], width), pairs_of(later, codes[1], width))
    return np.bincount(odd // width, minlength=first.starts.size - 1) > 0


def _places(sets: LabelSets) -> Array:
    return np.arange(sets.starts[-1]) - sets.starts[:-1].repeat(np.diff(sets.starts))
