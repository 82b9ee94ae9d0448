"""Pairs predictions with a gold file, by position or by id, so that every row is accounted for."""

import functools
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import _core
from .._base.errors import counted, listed
from .._base.notes import ROWS, Notes
from .._base.threads import streamed_map
from .._base.types import Array
from .._inputs.arrow import encode_text
from .._inputs.column import Column, end_to_end
from .._inputs.targets import LabelSets
from .._readers.batch import BATCH_ROWS, Batch, Wanted, no_such_column
from .._readers.ids import as_whole_numbers, without_point_zero
from .._readers.sources import Source
from .job import Job
from .selection import FILTERED, UNLABELLED, filtered_rows, rows_that_count, with_markers_emptied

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


class Match(NamedTuple):
    """Some rows of the gold side, and what a source says of them."""

    rows: Array
    batch: Batch | None  # None if it lacks them
    filtered: bool = False  # whether its own rows for them failed --where


class Gold:
    """The gold side of a join, in memory. An id's code is the number of its row.

    Rows that --where or --unlabelled leave out are not kept. Their ids get the codes that follow,
    so that predictions for them are not taken for strays.
    """

    def __init__(self, source: Source, wanted: dict[str, Wanted], job: Job) -> None:
        self.name, self._job, self._encoder = source.name, job, _core.TextEncoder()
        kept, left_out = [], []
        for batch in batches(source, wanted | job.id_columns()):
            batch = with_markers_emptied(batch, job)
            if (keep := rows_that_count(batch, job, batch.columns.get("count"))) is not None:
                left_out.append(batch.only(np.flatnonzero(~keep)))
                batch = batch.only(np.flatnonzero(keep))
            kept += [batch] if batch.size else []
        if not kept:
            raise ValueError(" ".join([f"{self.name} has no rows.", *job.form.notes.sentences()]))
        self._spell = {
            key: _spelling_of([b.columns[key] for b in kept]) for key in job.id_columns()
        }
        empty, repeated, self.size = _Faults("left empty"), _Faults("repeated"), 0
        for batch in kept:
            text, codes, blank = self._ids(batch)
            highest_before = np.maximum.accumulate(np.concatenate([[self.size - 1], codes]))
            empty.note(blank, text, batch)
            repeated.note((codes <= highest_before[:-1]) & ~blank, text, batch)
            self.size = int(highest_before[-1]) + 1
        _refuse(self.name, [repeated, empty], "; a join needs each id once")
        self._known = max([self.size, *(self._ids(b)[1].max(initial=0) + 1 for b in left_out)])
        columns = {key: joined([batch.columns[key] for batch in kept]) for key in wanted}
        self.rows = Batch(self.size, columns, lambda _, row: f"{self.name}, id {self._id(row)!r}")

    def _id(self, row: int) -> str:
        return self._encoder.word(row).decode()

    def _ids(self, batch: Batch) -> tuple[Any, Array, Array]:
        columns = [spell(batch.columns[key]) for key, spell in self._spell.items()]
        blank = np.any([pc.equal(column, "").to_numpy(False) for column in columns], axis=0)
        text = pc.binary_join_element_wise(*columns, _ID_SEPARATOR) if columns[1:] else columns[0]
        return text, encode_text(_core.arrow_chunks(text), self._encoder).astype(np.int64), blank

    def match(self, source: Source, wanted: dict[str, Wanted]) -> Iterator[Match]:
        """Gold rows with their predictions, then those with none."""
        job, (seen, excused) = self._job, np.zeros((2, self.size), bool)
        empty, repeated = _Faults("left empty"), _Faults("repeated")
        extra = _Faults(f"not in {self.name}")
        for batch in batches(source, wanted | job.id_columns()):
            batch = with_markers_emptied(batch, job)
            text, rows, blank = self._ids(batch)
            passes, in_gold = ~filtered_rows(batch, job), rows < self.size
            excused[rows[in_gold & ~passes]] = True
            job.form.notes.add(f"--where left out {ROWS} of {source.name}.", int((~passes).sum()))
            empty.note(blank & passes, text, batch)
            strays = (rows >= self._known) & ~blank & passes
            if job.unlabelled:
                job.form.notes.add(UNLABELLED, int(strays.sum()))
            else:
                extra.note(strays, text, batch)
            known = np.flatnonzero(in_gold & passes)
            again = np.zeros(batch.size, bool)
            again[known] = True
            again[known[np.unique(rows[known], return_index=True)[1]]] = False
            again[known] |= seen[rows[known]]
            repeated.note(again, text, batch)
            seen[rows[known]] = True
            if known.size and not (empty.count or extra.count or repeated.count):
                yield Match(rows[known], batch if known.size == batch.size else batch.only(known))
        lacking, missing = np.flatnonzero(~seen & ~excused), _Faults(f"of {self.name} missing")
        if job.missing is None:
            missing.count, missing.examples = lacking.size, list(map(self._id, lacking[:_EXAMPLES]))
        advice = "; pass --missing wrong to count missing ones as mistakes, or --missing drop"
        advice *= bool(missing.count)
        if extra.count:
            advice += "; --unlabelled drop leaves out predictions that have no truth"
        _refuse(source.name, [missing, extra, repeated, empty], advice)
        for start in range(0, lacking.size, BATCH_ROWS):
            yield Match(lacking[start : start + BATCH_ROWS], None)
        if (filtered := np.flatnonzero(excused & ~seen)).size:
            yield Match(filtered, None, filtered=True)


def _spelling_of(gold: list[Any]) -> Callable[[Any], Any]:
    """The gold ids decide. If all are whole numbers, any spelling of one finds it. Otherwise ids
    are text, and 7.0 finds 7 only if the gold side does not have both."""
    if all(as_whole_numbers(ids, or_none=True) is not None for ids in gold):
        return as_whole_numbers
    written, stripped = pa.chunked_array(gold), pa.chunked_array(map(without_point_zero, gold))
    apart = not written.equals(stripped) and len(stripped.unique()) < len(written.unique())
    return (lambda ids: ids) if apart else without_point_zero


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


def by_id(gold: Gold, source: Source, wanted: dict[str, Wanted], notes: Notes) -> Iterator[Batch]:
    answers = [key for key in wanted if not key.startswith("where")]
    for rows, batch, filtered in gold.match(source, wanted):
        if filtered:
            notes.add(FILTERED, rows.size)
            continue
        if batch is None:
            if needed := [wanted[key].option for key in answers if wanted[key].option != "--pred"]:
                raise ValueError(
                    f"some rows of {gold.name} have no prediction, and so no value for "
                    f"{needed[0]}; put that column in the gold file"
                )
            batch = Batch(rows.size, dict.fromkeys(answers, nothing(rows.size)), gold.rows.locate)
        yield gold.rows.only(rows).beside(batch)


def with_conditions(sides: Sequence[Side], job: Job) -> list[Side]:
    """Each source reads the columns of --where that it has."""
    for column in job.where_columns().values():
        if not any(source.has(column.ref) for source, _ in sides):
            raise no_such_column(sides[0][0].name, sides[0][0].reader.columns, column)
    return [
        (
            source,
            wanted | {k: c for k, c in job.where_columns(f"@{at}").items() if source.has(c.ref)},
        )
        for at, (source, wanted) in enumerate(sides)
    ]
