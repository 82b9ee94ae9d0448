"""Pairs predictions with a gold file, by position or by id, so that every row is accounted for."""

import functools
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any

import numpy as np
import pyarrow.compute as pc

from .. import _core
from .._base.errors import counted, listed
from .._base.threads import streamed_map
from .._base.types import Array
from .._inputs.arrow import encode_text
from .._inputs.column import Column, end_to_end
from .._inputs.targets import LabelSets
from .._readers.batch import BATCH_ROWS, Batch, Wanted
from .._readers.sources import Source

Side = tuple[Source, dict[str, Wanted]]
_ID_SEPARATOR = "\x1f"
_EXAMPLES = 5


def batches(source: Source, wanted: dict[str, Wanted]) -> Generator[Batch, None, None]:
    with closing(streamed_map(lambda piece: piece(), source.pieces(wanted))) as read:
        yield from filter(lambda batch: batch.size, read)


def by_position(sides: Sequence[Side]) -> Generator[Batch, None, None]:
    shapes = {source.shape: source.name for source, _ in sides if source.shape is not None}
    if len(shapes) > 1:
        found = " but ".join(f"{name} has shape {shape}" for shape, name in shapes.items())
        raise ValueError(f"{found}; for scores or one-hot rows, take the argmax first")
    with ExitStack() as stack:
        streams = [stack.enter_context(closing(batches(*side))) for side in sides]
        heads, paired = [next(stream, None) for stream in streams], 0
        while len(ready := [head for head in heads if head is not None]) == len(heads):
            size = min(head.size for head in ready)
            yield functools.reduce(Batch.beside, (head.only(slice(size)) for head in ready))
            paired += size
            heads = [
                head.only(slice(size, None)) if head.size > size else next(stream, None)
                for head, stream in zip(ready, streams, strict=True)
            ]
        if ready:
            lengths = []
            for (source, _), head, rest in zip(sides, heads, streams, strict=True):
                rows = paired + (head.size if head else 0) + sum(batch.size for batch in rest)
                lengths.append(f"{source.name} has {counted(rows, 'row')}")
            raise ValueError(
                f"rows are paired by position, but {' and '.join(lengths)}; to pair them by an id "
                "column, name it with --on"
            )


class _Faults:
    """Ids that are at fault in one way."""

    def __init__(self, noun: str) -> None:
        self.noun, self.count, self.examples, self.first = noun, 0, list[str](), ""

    def note(self, at_fault: Array, ids: Any, batch: Batch) -> None:
        rows = np.flatnonzero(at_fault)
        if rows.size and not self.count:
            self.first = batch.locate("on0", int(rows[0]))
        self.count += rows.size
        self.examples += ids.take(rows[: _EXAMPLES - len(self.examples)]).to_pylist()

    def __str__(self) -> str:
        examples = listed([each.replace(_ID_SEPARATOR, ", ") for each in self.examples if each])
        where = f"first at {self.first}" if self.first else ""
        details = "; ".join(
            filter(None, [examples + ", ..." * (self.count > _EXAMPLES and bool(examples)), where])
        )
        return f"{counted(self.count, 'id')} {self.noun} ({details})"


def _refuse(name: str, faults: Sequence[_Faults], advice: str = "") -> None:
    if found := [str(fault) for fault in faults if fault.count]:
        raise ValueError(f"{name} has {', and '.join(found)}{advice}")


class Gold:
    """The gold side of a join, in memory. An id's code is the number of its row."""

    def __init__(self, source: Source, wanted: dict[str, Wanted], ids: dict[str, Wanted]) -> None:
        self.name, self._id_columns, self._encoder = source.name, ids, _core.TextEncoder()
        empty, repeated = _Faults("left empty"), _Faults("repeated")
        parts, self.size = [], 0
        for batch in batches(source, wanted | ids):
            text, codes, blank = self._ids(batch)
            highest_before = np.maximum.accumulate(np.concatenate([[self.size - 1], codes]))
            empty.note(blank, text, batch)
            repeated.note((codes <= highest_before[:-1]) & ~blank, text, batch)
            self.size = int(highest_before[-1]) + 1
            parts.append([batch.columns[key] for key in wanted])
        _refuse(self.name, [repeated, empty], "; a join needs each id once")
        if not parts:
            raise ValueError(f"{self.name} has no rows")
        columns = {
            key: joined(each) for key, each in zip(wanted, zip(*parts, strict=True), strict=True)
        }
        self.rows = Batch(self.size, columns, lambda _, row: f"{self.name}, id {self._id(row)!r}")

    def _id(self, row: int) -> str:
        return self._encoder.word(row).decode()

    def _ids(self, batch: Batch) -> tuple[Any, Array, Array]:
        columns = [batch.columns[key] for key in self._id_columns]
        blank = np.any([pc.equal(column, "").to_numpy(False) for column in columns], axis=0)
        text = pc.binary_join_element_wise(*columns, _ID_SEPARATOR) if columns[1:] else columns[0]
        return text, encode_text(_core.arrow_chunks(text), self._encoder).astype(np.int64), blank

    def match(
        self, source: Source, wanted: dict[str, Wanted], *, complete: bool
    ) -> Iterator[tuple[Array, Batch | None]]:
        """Gold rows with their predictions, then those with none. `complete` refuses the latter."""
        seen = np.zeros(self.size, bool)
        empty, repeated, extra = (
            _Faults("left empty"),
            _Faults("repeated"),
            _Faults(f"not in {self.name}"),
        )
        for batch in batches(source, wanted | self._id_columns):
            text, rows, blank = self._ids(batch)
            empty.note(blank, text, batch)
            extra.note((rows >= self.size) & ~blank, text, batch)
            known = np.flatnonzero(rows < self.size)
            again = np.zeros(batch.size, bool)
            again[known] = True
            again[known[np.unique(rows[known], return_index=True)[1]]] = False
            again[known] |= seen[rows[known]]
            repeated.note(again, text, batch)
            seen[rows[known]] = True
            if not (empty.count or extra.count or repeated.count):
                yield rows, batch
        lacking, missing = np.flatnonzero(~seen), _Faults(f"of {self.name} missing")
        if complete:
            missing.count, missing.examples = (
                lacking.size,
                [self._id(row) for row in lacking[:_EXAMPLES]],
            )
        advice = "; pass --missing wrong to count missing ones as mistakes, or --missing drop"
        _refuse(source.name, [missing, extra, repeated, empty], advice * bool(missing.count))
        for start in range(0, lacking.size, BATCH_ROWS):
            yield lacking[start : start + BATCH_ROWS], None


def nothing(rows: int) -> Column:
    return Column.filled("--pred", rows, None)


def joined(parts: Sequence[Any]) -> Any:
    """One column from its batches."""
    if len({type(part) for part in parts}) > 1:
        raise ValueError("a column holds lists in some rows, and single values or none in others")
    if isinstance(parts[0], LabelSets):
        lengths = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        members = end_to_end([part.members for part in parts])
        gaps = [np.zeros(p.starts.size - 1, bool) if p.absent is None else p.absent for p in parts]
        absent = np.concatenate(gaps) if any(map(np.any, gaps)) else None
        return LabelSets(np.cumsum(lengths), members, len(members.entries), absent)
    return end_to_end(parts) if isinstance(parts[0], Column) else np.concatenate(parts)


def by_id(
    gold: Gold, source: Source, wanted: dict[str, Wanted], *, complete: bool
) -> Iterator[Batch]:
    for rows, batch in gold.match(source, wanted, complete=complete):
        if batch is None:
            if needed := [each.option for each in wanted.values() if each.option != "--pred"]:
                raise ValueError(
                    f"some rows of {gold.name} have no prediction, and so no value for "
                    f"{needed[0]}; put that column in the gold file"
                )
            batch = Batch(rows.size, dict.fromkeys(wanted, nothing(rows.size)), gold.rows.locate)
        yield gold.rows.only(rows).beside(batch)
