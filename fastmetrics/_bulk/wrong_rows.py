"""The rows that were wrong, or between models fixed and broken, as tables from a plan's spool."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._base.types import Array
from .._counting.table import Table
from .._counting.tallies import RowStatus, status_of_cells
from .._counting.tasks import MARKS
from .._inputs.column import Column
from .._inputs.labels import object_array, union, values_of
from .._inputs.spelling import as_text
from .._readers.batch import Batch, Ref, folded, number_of
from .candidates import OF_ENTITIES, RIGHT, TOP_SCORE, UNKNOWN_LABELS
from .label_types import type_keys
from .plan import COUNT, GOLD, TRUE, WEIGHT, Plan, Role, Slot, having
from .spool import Part


class _Lookup:
    """Takes entries to their places among typed values. A place of -1 is an empty cell."""

    def __init__(self, values: Any, indices: dict[Any, int]) -> None:
        self.values, self._indices = values, indices

    def indices(self, column: Column) -> Array:
        column = column.coded()
        return np.array([self._indices[e] for e in column.entries], np.int64)[column.values]

    def cells(self, indices: Array) -> Any:
        return self.values.take(pa.array(indices, mask=indices < 0))


class WrongRows:
    def __init__(self, plan: Plan) -> None:
        spool = plan.spool
        assert spool is not None
        self._spool, self._plan, self._models = spool, plan, plan.models
        self._lookups = {key: _slice_lookup(list(found)) for key, found in spool.slices.items()}
        if typed := spool.typed:
            labels = _array_of(values_of(typed.labels))
            self._lookups |= {key: _Lookup(labels, own) for key, own in typed.indices.items()}
        self._first = next(spool.parts(), {})

    def tables(self) -> Iterator[Any]:
        """One at least, all with the same headings, though maybe not the same types."""
        for model in range(1, len(self._models)) or [0]:
            headings = self._headings(model)
            if not self._first:
                yield pa.table(dict.fromkeys(headings.values(), pa.array([], pa.string())))
            for part in self._spool.parts():
                size, cells = self._cells(part, model)
                yield pa.table({h: cells.get(key, pa.nulls(size)) for key, h in headings.items()})

    def _headings(self, model: int) -> dict[Any, str]:
        """By key. Ours never change, so a user's gets a prefix if it is taken or is a number."""
        plan, first = self._plan, self._first
        before: dict[Any, str] = {"model": "model", "change": "change"} if model else {}
        files = {Slot(Role.FILE, model=model if plan.sources[1:] else 0): ""}
        files |= {slot: "gold_" for slot in having(first, Role.FILE) if slot.side == GOLD}
        for slot, prefix in files.items():
            before |= {
                slot: f"{prefix}file",
                slot._replace(role=Role.LINE): prefix + self._unit(slot),
            }
        after: dict[Any, str] = {key: key for key in OF_ENTITIES if key in first}
        after |= {} if plan.task is MARKS else {TRUE: "truth"}
        answers = {Role.PRED: "correct" if plan.task is MARKS else "prediction"}
        if Slot(Role.SCORE) in first or (plan.has(Role.SCORE) and not first):
            answers[Role.SCORE] = "score"
        for role, heading in answers.items():
            after |= {Slot(role): f"reference_{heading}"} | {Slot(role, model=model): heading}
        after |= {key: key for key in (TOP_SCORE, UNKNOWN_LABELS) if key in first}
        after |= {slot: str(slot.role) for slot in (WEIGHT, COUNT) if slot in plan.columns}
        groups = plan.slots(Role.GROUPS)
        after |= {slot: "group" for slot in groups if len(groups) == 1}
        named = plan.slots(Role.ID) | plan.slots(Role.BY) | (groups if len(groups) > 1 else {})
        taken, theirs = {*before.values(), *after.values()}, dict[Slot, str]()
        listed: set[Ref] = set()
        for slot, column in named.items():
            if column.ref not in listed:
                listed.add(column.ref)
                heading = str(column.ref)
                while folded(heading) in taken or number_of(heading) is not None:
                    heading = f"{slot.role}_{heading}"
                taken.add(folded(heading))
                theirs[slot] = heading
        return before | theirs | after

    def _unit(self, file: Slot) -> str:
        """What messages number in the files of the gold side, or in those of the models."""
        units = {c.name for s, c in having(self._first, Role.FILE).items() if s.side == file.side}
        return units.pop() if units in ({"row"}, {"item"}) else "line"

    def _judged(self, part: Part, model: int) -> tuple[Array, Array, Array, Part]:
        """Which rows count, which the first model and this one have right, and the part with the
        places of its labels."""
        if not (typed := self._spool.typed):
            return np.ones_like(part[RIGHT, 0]), part[RIGHT, 0], part[RIGHT, model], part
        indices = {slot: self._lookups[slot].indices(part[slot]) for slot in typed.indices}
        truth, *answers = indices.values()
        codes = {slot.axis: own for slot, own in indices.items()}
        table = Table(codes, {tuple(codes): typed.labels}, truth)
        counted = status_of_cells(table, typed.options, self._plan.missing) < RowStatus.DROPPED
        return counted, answers[0] == truth, answers[model] == truth, part | indices

    def _cells(self, part: Part, model: int) -> tuple[int, Part]:
        counted, was_right, is_right, part = self._judged(part, model)
        rows = np.flatnonzero(counted & (was_right != is_right if model else ~is_right))
        part = Batch(counted.size, part, lambda *_: "").only(rows).columns
        cells = {key: self._column(key, column) for key, column in part.items()}
        if model:
            cells["model"] = _array_of([self._models[model]]).take(np.zeros(rows.size, np.intp))
            cells["change"] = pc.if_else(is_right[rows], "fixed", "broken")
        return rows.size, cells

    def _column(self, key: Any, column: Any) -> Any:
        if lookup := self._lookups.get(key):
            return lookup.cells(lookup.indices(column) if isinstance(column, Column) else column)
        if (names := self._spool.label_names) and isinstance(column, pa.LargeListArray):
            lists = [row and [names[each] for each in row] for row in column.to_pylist()]
            return pa.array(lists, column.type)
        if isinstance(column, Column):
            column = column.coded()
            return _array_of(column.entries).take(column.values)
        if isinstance(key, Slot) and key.role is Role.LINE:
            return pa.array(column, pa.int64(), mask=column == 0)
        if isinstance(column, np.ndarray):
            return pa.array(column.astype(np.float32) if column.dtype == np.float16 else column)
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            return pc.if_else(pc.equal(column, ""), None, column).cast(pa.large_string())
        return column


def _slice_lookup(entries: list[Any]) -> _Lookup:
    distinct, (found,) = union([object_array(entries)])
    values, indices = type_keys(distinct, from_files=True)
    return _Lookup(
        _array_of(values_of(values)), dict(zip(entries, indices[found].tolist(), strict=True))
    )


def _array_of(values: list[Any]) -> Any:
    """As text, unless all are numbers of one type that Arrow has, or all are booleans."""
    types = set(map(type, values)) - {type(None)}
    fit = types == {int} and all(abs(each or 0) < 2**63 for each in values)
    if fit or types in ({bool}, {float}, set()):
        return pa.array(values)
    # A name on the command line or on the disk need not be UTF-8.
    texts = (e if e is None else as_text(e).encode(errors="backslashreplace") for e in values)
    return pa.array(texts, pa.large_string(), size=len(values))
