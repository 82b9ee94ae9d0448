"""With no gold file, the first model's file gives the truth, and the others' must agree with it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from .._base.errors import counted, shown
from .._base.types import Array
from .._counting.tasks import ENTITIES
from .._inputs.column import Column
from .._inputs.spelling import type_labels
from .._inputs.targets import LabelSets
from .._readers.batch import Batch
from .._readers.sources import Source
from .conditions import rows_that_spell
from .id_index import SEPARATOR
from .label_sets import pairs_of
from .list_cells import as_sets
from .plan import COUNT, TRUE, Plan, Role, having
from .selection import filtered_rows

_EXAMPLES = 5


def with_one_truth(
    batches: Iterable[Batch], sources: Sequence[Source], plan: Plan
) -> Iterator[Batch]:
    differences = [_Differences(sources, at, plan) for at in range(1, len(sources))]
    for batch in batches:
        for each in differences:
            each.note(batch)
        copies = {slot for slot in having(batch.columns, Role.TRUE) if slot.side}
        yield batch._replace(columns={k: c for k, c in batch.columns.items() if k not in copies})
    for each in differences:
        each.refuse()


class _Differences:
    """The rows in which a later file's truth is not the first's."""

    def __init__(self, sources: Sequence[Source], at: int, plan: Plan) -> None:
        names = [
            each.name if each.paths else m for each, m in zip(sources, plan.models, strict=True)
        ]
        self._files, self._at, self._plan = f"{names[at]} and {names[0]}", at, plan
        self._count, self._places, self._example = 0, list[str](), ""

    def note(self, batch: Batch) -> None:
        plan, differing = self._plan, np.zeros(batch.size, bool)
        for key in plan.slots(Role.TRUE) if batch.size else ():
            sides = {each: batch.columns[each] for each in (key, key._replace(side=self._at))}
            counts = ~filtered_rows(batch, plan)
            for column in () if plan.blanks_are_unknown else sides.values():
                counts &= True if column.absent is None else ~column.absent
                if plan.na and isinstance(column, Column) and column.values.ndim == 1:
                    counts &= ~rows_that_spell(column, plan.na)
            if plan.has_lists and not plan.has_indicators:
                sides = {
                    each: as_sets(column, batch, each, plan, strict=plan.task is ENTITIES)
                    for each, column in sides.items()
                }
            first, later = sides.values()
            rows = np.flatnonzero(_differ(first, later, plan) & counts)
            differing[rows] = True
            if (
                rows.size
                and not self._example
                and isinstance(first, Column)
                and not plan.has_indicators
            ):
                here, there = (each[rows[:1]].decoded().tolist()[0] for each in (later, first))
                self._example = f" (such as {shown(here)} for {shown(there)})"
        rows, repeats = np.flatnonzero(differing), batch.columns.get(COUNT)
        self._count += rows.size if repeats is None else int(repeats[rows].sum())
        self._places += [batch.locate(TRUE, int(r)) for r in rows[: _EXAMPLES - len(self._places)]]

    def refuse(self) -> None:
        if not self._count:
            return
        where = f"first at {self._places[0]}; if only their order differs, join them with --on"
        if self._plan.has(Role.ON):
            ids = ", ".join(place.rpartition(", id ")[2] for place in self._places)
            ids = ids.replace(repr(SEPARATOR)[1:-1], ", ")
            ids += ", ..." if self._count > _EXAMPLES else ""
            where = f"with the ids {ids}; to go by one file's truth, name it with --gold too"
        raise ValueError(
            f"{self._files} have different truths in {counted(self._count, 'row')}"
            f"{self._example}, {where}{self._plan.or_unpaired}"
        )


def _differ(first: Any, later: Any, plan: Plan) -> Array:
    """By row. The labels are typed as the first side's decide."""
    if type(first) is not type(later):
        raise ValueError("the files have different truths: lists in one, single labels in another")
    sides = [
        (each if isinstance(each, Column) else each.members).coded() for each in (first, later)
    ]
    filled = [[entry for entry in side.entries if entry is not None] for side in sides]
    typed, numbers = iter(type_labels(filled[0], filled[1], plan.label_type)), dict[Any, int]()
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
    if plan.task is ENTITIES or plan.ignore is not None:  # a tag or a cell has its place
        placed = [c + len(numbers) * _places(s) for c, s in zip(codes, (first, later), strict=True)]
        codes, width = placed, 1 + max(int(each.max(initial=0)) for each in placed)
    odd = np.setxor1d(pairs_of(first, codes[0], width), pairs_of(later, codes[1], width))
    return np.bincount(odd // width, minlength=first.starts.size - 1) > 0


def _places(sets: LabelSets) -> Array:
    return np.arange(sets.starts[-1]) - sets.starts[:-1].repeat(np.diff(sets.starts))
