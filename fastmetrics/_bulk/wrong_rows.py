"""The rows that were wrong, or between models fixed and broken, as tables from a job's spool."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._base.types import Array
from .._counting.table import GROUP, TRUTH, Table
from .._counting.tallies import Fate, fate_of_cells
from .._inputs.column import Column
from .._inputs.labels import object_array, union, values_of
from .._inputs.spelling import as_text
from .._readers.batch import Batch, Ref, folded, number_of
from .candidates import OF_ENTITIES
from .job import GOLD, Job
from .label_types import type_keys
from .spool import Part, Spool


class _Lookup:
    """Takes entries to their places among typed values. A place of -1 is an empty cell."""

    def __init__(self, values: Any, entries: Sequence[Any], places: Array) -> None:
        self.values, self._places = values, dict(zip(entries, places.tolist(), strict=True))

    def places(self, column: Column) -> Array:
        column = column.coded()
        return np.array([self._places[e] for e in column.entries], np.int64)[column.values]

    def cells(self, places: Array) -> Any:
        return self.values.take(pa.array(places, mask=places < 0))


class WrongRows:
    """`models` has the names of those that are compared, the reference first."""

    def __init__(self, spool: Spool, job: Job, models: Sequence[str] = ()) -> None:
        self._spool, self._job, self._models = spool, job, models
        self._lookups = {key: _slice_lookup(list(found)) for key, found in spool.slices.items()}
        if typed := spool.typed:
            labels = _array_of(values_of(typed.labels))
            self._lookups |= {key: _Lookup(labels, *own) for key, own in typed.places.items()}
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

    def _headings(self, model: int) -> dict[str, str]:
        """By key. Ours never change, so a user's gets a prefix if it is taken or is a number."""
        job, first = self._job, self._first
        before = {"model": "model", "change": "change"} if model else {}
        own = f"@{model}" if f"file@{model}" in first else ""
        for side, prefix in ((own, ""), (GOLD, "gold_"))[: 1 + ("file" + GOLD in first)]:
            before |= {"file" + side: prefix + "file", "line" + side: prefix + self._unit(side)}
        answer = "correct" if job.correct else "prediction"
        after = {key: key for key in OF_ENTITIES if key in first}
        after |= {} if job.correct else {"true0": "truth"}
        for key, heading in (("pred", answer), ("score", "score")):
            if key == "pred" or (job.score and "top_score" not in first):
                after |= {f"{key}0": f"reference_{heading}"} | {f"{key}{model}": heading}
        given = {"weight": job.weight, "count": job.count, GROUP: job.groups}
        after |= {"top_score": "top_score"} if "top_score" in first else {}
        after |= {key: key for key, ref in given.items() if ref is not None}
        taken, theirs = {*before.values(), *after.values()}, dict[str, str]()
        listed: set[Ref] = set()
        for key, column in (job.written_id_columns() | job.slice_columns()).items():
            if column.ref not in listed:
                listed.add(column.ref)
                heading = str(column.ref)
                while folded(heading) in taken or number_of(heading) is not None:
                    heading = f"{key[:2]}_{heading}"
                taken.add(folded(heading))
                theirs[key] = heading
        return before | theirs | after

    def _unit(self, side: str) -> str:
        """What messages number in the files of the gold side, or in those of the models."""
        units = {
            column.name
            for key, column in self._first.items()
            if key.startswith("file") and key.endswith(GOLD) == (side == GOLD)
        }
        return units.pop() if units in ({"row"}, {"item"}) else "line"

    def _judged(self, part: Part, model: int) -> tuple[Array, Array, Array, Part]:
        """Which rows count, which the first model and this one have right, and the part with the
        places of its labels."""
        if not (typed := self._spool.typed):
            return np.ones_like(part["right0"]), part["right0"], part[f"right{model}"], part
        places = {key: self._lookups[key].places(part[key]) for key in typed.places}
        truth, *answers = places.values()
        codes = {TRUTH if key == "true0" else key: own for key, own in places.items()}
        table = Table(codes, {tuple(codes): typed.labels}, truth)
        counted = fate_of_cells(table, typed.options, self._job.missing) < Fate.DROPPED
        return counted, answers[0] == truth, answers[model] == truth, part | places

    def _cells(self, part: Part, model: int) -> tuple[int, dict[str, Any]]:
        counted, was_right, is_right, part = self._judged(part, model)
        rows = np.flatnonzero(counted & (was_right != is_right if model else ~is_right))
        part = Batch(counted.size, part, lambda *_: "").only(rows).columns
        cells = {key: self._column(key, column) for key, column in part.items()}
        if model:
            cells["model"] = _array_of([self._models[model]]).take(np.zeros(rows.size, np.intp))
            cells["change"] = pc.if_else(is_right[rows], "fixed", "broken")
        return rows.size, cells

    def _column(self, key: str, column: Any) -> Any:
        if lookup := self._lookups.get(key):
            return lookup.cells(lookup.places(column) if isinstance(column, Column) else column)
        if isinstance(column, Column):
            column = column.coded()
            return _array_of(column.entries).take(column.values)
        if key.startswith("line"):
            return pa.array(column, pa.int64(), mask=column == 0)
        if isinstance(column, np.ndarray):
            return pa.array(column.astype(np.float32) if column.dtype == np.float16 else column)
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            return pc.if_else(pc.equal(column, ""), None, column).cast(pa.large_string())
        return column


def _slice_lookup(entries: list[Any]) -> _Lookup:
    distinct, (found,) = union([object_array(entries)])
    values, places = type_keys(distinct, from_files=True)
    return _Lookup(_array_of(values_of(values)), entries, places[found])


def _array_of(values: list[Any]) -> Any:
    """As text, unless all are numbers of one type that Arrow has, or all are booleans."""
    types = set(map(type, values)) - {type(None)}
    fit = types == {int} and all(abs(each or 0) < 2**63 for each in values)
    if fit or types in ({bool}, {float}, set()):
        return pa.array(values)
    # A name on the command line or on the disk need not be UTF-8.
    texts = (e if e is None else as_text(e).encode(errors="backslashreplace") for e in values)
    return pa.array(texts, pa.large_string(), size=len(values))
