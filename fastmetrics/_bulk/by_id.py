"""Pairs predictions with a gold file by id, so that every row is accounted for."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .. import _core
from .._base.errors import counted, listed
from .._base.notes import ROWS, Notes
from .._base.threads import streamed_map
from .._base.types import Array
from .._inputs.column import Column, end_to_end
from .._inputs.targets import LabelSets
from .._readers.batch import BATCH_ROWS, Batch, Piece
from .._readers.files import is_paths
from .._readers.ids import is_int64
from .._readers.sources import Source
from .gaps import find_gaps
from .held import Held
from .id_index import SEPARATOR, IdIndex, Ids, count_distinct, repeated_rows
from .joins import Side
from .plan import ANSWERS, COUNT, ORIGIN, Columns, Plan, Role, Slot, having
from .raw_column import RawColumn
from .selection import (
    FILTERED,
    UNLABELLED,
    filtered_rows,
    note_slices_of_unlabelled,
    rows_that_count,
    unlabelled_rows,
    with_markers_emptied,
)

_EXAMPLES = 5
_FOR_ATTEMPTS = (
    "; for several attempts at a question, name the attempt's column in --on too, and give the "
    "gold side a row for each attempt; to compare runs of training, name their column in --runs"
)
_MAY_LACK = (*ANSWERS, *ORIGIN)  # the roles that --missing applies to


class _Faults:
    """Ids that are at fault in one way."""

    def __init__(self, noun: str) -> None:
        self.noun, self.count, self.examples, self.first = noun, 0, list[str](), ""

    def note(self, rows: Array, texts: Callable[[Array], list[str]], batch: Batch) -> None:
        if rows.size:
            self.first = self.first or batch.locate(Slot(Role.ON), int(rows[0]))
            self.count += rows.size
            self.examples += texts(rows[: _EXAMPLES - len(self.examples)])

    def __str__(self) -> str:
        examples = listed([each.replace(SEPARATOR, ", ") for each in self.examples if each])
        where = f"first at {self.first}" if self.first else ""
        if examples and self.count > _EXAMPLES:
            examples += ", ..."
        details = "; ".join(filter(None, [examples, where]))
        return f"{counted(self.count, 'id')} {self.noun} ({details})"


def _refuse(name: str, faults: Sequence[_Faults], advice: str = "") -> None:
    if found := [str(fault) for fault in faults if fault.count]:
        raise ValueError(f"{name} has {', and '.join(found)}{advice}")


class Match(NamedTuple):
    """Some rows of the gold side, and what a source says of them."""

    rows: Array
    batch: Batch | None  # None if it lacks them
    filtered: bool = False  # whether its own rows for them failed --where


class _Found(NamedTuple):
    """What the index says of a batch. It holds only the ids that the gold side lacks."""

    rows: Array  # of the gold side
    batch: Batch  # a row for each of those
    excused: Array  # gold rows whose predictions failed --where
    unknown: Batch
    unknown_ids: Ids


class Gold:
    """The gold side of a join, in memory.

    Rows that --where or --unlabelled leave out are not kept. Their ids follow the others in the
    index, so that predictions for them are not taken for strays.
    """

    def __init__(self, source: Source, wanted: Columns, plan: Plan) -> None:
        self.name, self._plan = source.name, plan
        parts = list(streamed_map(self._read, source.pieces(wanted | plan.slots(Role.ON))))
        kept, left_out = ([b for b in (part[at] for part in parts) if b.size] for at in (0, 1))
        if not kept:
            raise ValueError(" ".join([f"{self.name} has no rows.", *plan.notes.sentences()]))
        self.size = sum(batch.size for batch in kept)
        lacking = (unlabelled_rows(each, plan) & ~filtered_rows(each, plan) for each in left_out)
        self._lacks_truth = np.concatenate(
            [np.zeros(self.size * bool(plan.unlabelled), bool), *lacking]
        )
        if plan.refs(Role.ON)[1:] and plan.intervals and not plan.has(Role.GROUPS):
            self._note_repeats(kept)
        self._index = index = IdIndex(list(plan.slots(Role.ON)), kept, left_out)
        self._refuse_faults(kept)
        columns, name = {k: joined([b.columns[k] for b in kept]) for k in wanted}, self.name
        # With no reference to self, the index is freed without waiting for the collector.
        self.rows = Batch(self.size, columns, lambda _, row: f"{name}, id {index.id_at(row)!r}")

    def _read(self, piece: Piece) -> tuple[Batch, Batch]:
        """The rows that count, and the others."""
        batch, plan = piece(), self._plan
        if not batch.size:
            return batch, batch
        batch = with_markers_emptied(batch, plan)
        keep = rows_that_count(batch, plan, batch.columns.get(COUNT))
        batch = batch._replace(columns={k: narrowed(c) for k, c in batch.columns.items()})
        if keep is None:
            return batch, Batch(0, {}, batch.locate)
        return batch.only(np.flatnonzero(keep)), batch.only(np.flatnonzero(~keep))

    def _note_repeats(self, kept: list[Batch]) -> None:
        """The column with the most values is taken for the id, and the others for attempts or
        seeds. One that is in --by is part of the id, as each task may number its own items."""
        on, by = self._plan.slots(Role.ON), self._plan.refs(Role.BY)
        others = [key for key, column in on.items() if column.ref not in by]
        if not others[1:]:
            return
        sizes = {key: count_distinct([batch.columns[key] for batch in kept]) for key in others}
        most = max(sizes, key=sizes.__getitem__)
        keys, size = [key for key in on if key == most or key not in others], sizes[most]
        if keys[1:]:
            size = self.size - repeated_rows(keys, kept).size
        if size < self.size:
            name = ",".join(str(on[key].ref) for key in keys)
            self._plan.form.notes.add(
                f"The {self.size:,} rows have only {counted(size, 'value')} of {name}. If "
                "rows that share one are repeats, the intervals are too narrow: pass --groups "
                f"{name} for attempts at a question, or, for runs of training, name their column "
                "in compare's --runs and not in --on."
            )

    def _refuse_faults(self, kept: list[Batch]) -> None:
        empty, repeated, first = _Faults("left empty"), _Faults("repeated"), 0
        for batch in kept:
            for fault, rows in ((empty, self._index.blank), (repeated, self._index.repeated)):
                own = rows[slice(*rows.searchsorted([first, first + batch.size]))]
                fault.note(own - first, functools.partial(self._texts, first=first), batch)
            first += batch.size
        _refuse(self.name, [repeated, empty], "; a join needs each id once")

    def _texts(self, rows: Array, first: int = 0) -> list[str]:
        return [self._index.id_at(first + row) for row in rows.tolist()]

    def _texts_among(self, rows: Array, indices: Array) -> list[str]:
        return self._texts(rows[indices])

    def _look_up(self, piece: Piece, source: str, with_truth: bool) -> _Found | None:
        """All that needs no other batch, so that any thread may do it."""
        batch, plan = piece(), self._plan
        if not batch.size:
            return None
        batch = with_markers_emptied(batch, plan)
        ids, filtered = self._index.ids(batch), filtered_rows(batch, plan)
        rows = self._index.find(ids)
        plan.notes.add(f"--where left out {ROWS} of {source}.", int(np.count_nonzero(filtered)))
        in_gold = (rows >= 0) & (rows < self.size)
        excused = rows[in_gold & filtered]
        odd = np.flatnonzero(((rows < 0) | ids.blank) & ~filtered)
        if plan.unlabelled:
            lacking = (rows < 0) | self._lacks_truth[rows]
            note_slices_of_unlabelled(batch, lacking & ~filtered, plan)
        keys = plan.slots(Role.ON)
        columns = {k: narrowed(c) for k, c in batch.columns.items() if k not in keys}
        batch = batch._replace(columns=columns)
        unknown = Batch(batch.size, {}, batch.locate).only(odd)
        if not (known := in_gold & ~filtered).all():
            rows, batch = rows[known], batch.only(np.flatnonzero(known))
        if with_truth:
            batch = _beside_truth(self.rows, rows, batch)
        return _Found(rows, batch, excused, unknown, Ids(ids.values.take(odd), ids.blank[odd]))

    def match(
        self, source: Source, wanted: Columns, *, with_truth: bool = False
    ) -> Iterator[Match]:
        """Gold rows with their predictions, then those with none."""
        plan, (seen, excused) = self._plan, np.zeros((2, self.size), bool)
        empty, repeated = _Faults("left empty"), _Faults("repeated")
        extra = _Faults(f"not in {self.name}")
        pieces, name = source.pieces(wanted | plan.slots(Role.ON)), source.name
        name = source.whole.name if isinstance(source, Held) else name  # one note for a long table
        with closing(streamed_map(lambda p: self._look_up(p, name, with_truth), pieces)) as read:
            for rows, batch, failed, unknown, ids in filter(None, read):
                excused[failed] = True
                empty.note(np.flatnonzero(ids.blank), ids.texts, unknown)
                strays = np.flatnonzero(~ids.blank)
                if plan.unlabelled:
                    plan.notes.add(UNLABELLED, strays.size)
                else:
                    extra.note(strays, ids.texts, unknown)
                again = np.flatnonzero(_core.mark_rows(rows, seen))
                repeated.note(again, functools.partial(self._texts_among, rows), batch)
                if rows.size and not (empty.count or extra.count or repeated.count):
                    yield Match(rows, batch)
        lacking = np.flatnonzero(~seen & ~excused)
        # Only all of a model's runs show which of those rows are in its gaps.
        self.account_for(
            source.name,
            lacking[:0] if plan.roster.allows_gaps else lacking,
            [extra, repeated, empty],
        )
        for start in range(0, lacking.size, BATCH_ROWS):
            yield Match(lacking[start : start + BATCH_ROWS], None)
        if (filtered := np.flatnonzero(excused & ~seen)).size:
            yield Match(filtered, None, filtered=True)

    def account_for(self, name: str, lacking: Array, faults: Sequence[_Faults] = ()) -> None:
        """Raises for a source's faults, and for the rows that it lacks unless --missing allows it.
        `faults` are its extra, repeated and empty ids."""
        plan, missing = self._plan, _Faults(f"of {self.name} missing")
        extra, repeated, _ = [fault.count for fault in faults] or [0, 0, 0]
        if plan.missing is None:
            missing.count, missing.examples = lacking.size, self._texts(lacking[:_EXAMPLES])
        advice = ""
        if missing.count:
            advice += "; pass --missing wrong to count missing ones as mistakes, or --missing drop"
        if missing.count and plan.models and plan.by and not plan.roster.allows_gaps:
            advice += "; --gaps allows a model to lack whole slices"
        if extra:
            advice += "; --unlabelled drop leaves out predictions that have no truth"
        if repeated:
            advice += _FOR_ATTEMPTS
        if missing.count and (extra or plan.roster.between is not None):
            advice += plan.or_unpaired
        _refuse(name, [missing, *faults], advice)
        if 2 * lacking.size >= self.size:
            plan.notes.add(
                f"There is no row for {lacking.size:,} of the {counted(self.size, 'id')} of "
                f"{self.name} in {name}. If other shards have them, evaluate all of the shards "
                "together: a sum of their counts would hold those ids more than once."
            )


def _beside_truth(gold: Batch, rows: Array, answers: Batch) -> Batch:
    """The id has no column any more, but its place is still that of the prediction."""

    def locate(key: Slot, row: int) -> str:
        return gold.locate(key, int(rows[row])) if key in from_gold else answers.locate(key, row)

    from_gold = gold.columns.keys() - answers.columns.keys()
    truth = gold.only(rows.astype(np.intp)).columns  # NumPy gathers fastest by its own width
    return Batch(rows.size, truth | answers.columns, locate)


def _blank(slot: Slot, rows: int, like: Any = None) -> Any:
    """What a source is taken to have for rows that it lacks. `like` is a part of its column."""
    if slot.role is Role.SCORE:  # in the narrowest type, which widens no other score
        return np.full((rows, *np.shape(like)[1:]), np.nan, np.float16)
    if slot.role is Role.LINE:
        return np.zeros(rows, np.int64)
    if isinstance(like, LabelSets):
        return LabelSets(np.zeros(rows + 1, int), like.members[:0], 0, np.ones(rows, bool))
    return (
        like[:1].repeat(rows)
        if isinstance(like, np.ndarray)
        else Column.filled("--pred", rows, None)
    )


def joined(parts: Sequence[Any]) -> Any:
    """One column from its batches."""
    if isinstance(parts[0], RawColumn):
        return RawColumn.joined(parts)
    if isinstance(parts[0], pa.Array):  # ids
        kind = pa.int64() if all(map(is_int64, parts)) else pa.large_string()
        return pa.concat_arrays([part.cast(kind) for part in parts])
    if len({type(part) for part in parts}) > 1:
        raise ValueError("a column holds lists in some rows, and single values or none in others")
    if isinstance(parts[0], LabelSets):
        lengths = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        members = end_to_end([part.members for part in parts])
        gaps = [np.zeros(p.starts.size - 1, bool) if p.absent is None else p.absent for p in parts]
        absent = np.concatenate(gaps) if any(map(np.any, gaps)) else None
        return LabelSets(np.cumsum(lengths), members, len(members.entries), absent)
    if not isinstance(parts[0], Column):
        return np.concatenate(parts)
    if all(part.dictionary is None and part.values.dtype.kind == "i" for part in parts):
        return parts[0].with_values(np.concatenate([part.values for part in parts]))
    return end_to_end(parts)


def narrowed(column: Any) -> Any:
    """Narrow labels take less memory, and stay in the cache as rows are picked from them."""
    if not (isinstance(column, Column) and column.values.dtype.kind == "i" and column.values.size):
        return column
    lowest = min(int(column.values.min()), -1 - int(column.values.max()), -1)
    return column.with_values(column.values.astype(np.min_scalar_type(lowest), copy=False))


def by_id(gold: Gold, source: Source, wanted: Columns, notes: Notes) -> Iterator[Batch]:
    """One source streams past the gold side."""
    answers = [slot for slot in wanted if slot.role is not Role.WHERE]
    for rows, batch, filtered in gold.match(source, wanted, with_truth=True):
        if filtered:
            notes.add(FILTERED, rows.size)
            continue
        if batch is None:
            if needed := [wanted[slot].option for slot in answers if slot.role not in _MAY_LACK]:
                raise ValueError(
                    f"some rows of {gold.name} have no prediction, and so no value for "
                    f"{needed[0]}; put that column in the gold file"
                )
            columns = {slot: _blank(slot, rows.size) for slot in answers}
            batch = gold.rows.only(rows).beside(Batch(rows.size, columns, gold.rows.locate))
        yield batch


def gathered_by_id(gold: Gold, sides: Sequence[Side], plan: Plan) -> Batch:
    """Several sources each have an order of their own, so all are held in that of the gold side."""
    columns, filtered, needed = dict(gold.rows.columns), np.zeros(gold.size, bool), []
    # By run. The first has every row if it is itself the gold side.
    absent = [np.zeros(gold.size, bool)] * (len(plan.models) - len(sides))
    for source, wanted in sides:
        order, parts, size = np.full(gold.size, -1), [], 0
        for rows, batch, failed in gold.match(source, wanted):
            filtered[rows] |= failed
            if batch is not None:
                order[rows] = np.arange(size, size := size + rows.size)
                parts.append(batch.columns)
        absent.append(order < 0)
        for slot in (slot for slot in wanted if slot.role is not Role.WHERE):
            own = [part[slot] for part in parts]
            if slot.role not in (Role.TRUE, *_MAY_LACK):
                needed.append((source.name, wanted[slot].option, order < 0))
            if (order < 0).any():
                own.append(_blank(slot, 1, *own[:1]))
            columns[slot] = joined(own)[order]
    for name, option, lacking in needed:
        if (lacking & ~filtered).any():
            raise ValueError(
                f"{name} lacks some rows of {gold.name}, which then have no value for {option}; "
                f"put that column in {gold.name}"
            )
    if plan.roster.allows_gaps:
        by, from_files = (
            [columns[s] for s in plan.slots(Role.BY)],
            any(map(is_paths, [*plan.sources, plan.gold])),
        )
        gaps = find_gaps(by, absent, ~filtered, plan, from_files=from_files)
        for (source, _), rows, gap in zip(
            sides, absent[-len(sides) :], gaps[-len(sides) :], strict=True
        ):
            gold.account_for(source.name, np.flatnonzero(rows & ~gap & ~filtered))
        columns |= _stand_ins(having(columns, *ANSWERS), gaps)
    plan.notes.add(FILTERED, int(filtered.sum()))
    return gold.rows._replace(columns=columns).only(np.flatnonzero(~filtered))


def _stand_ins(answers: dict[Slot, Any], gaps: Sequence[Array]) -> dict[Slot, Any]:
    """In its gaps a run takes the answers of one that has none, so that --missing does not see
    those rows. No figure is made of them."""
    complete = next(at for at, gap in enumerate(gaps) if not gap.any())
    return {
        slot: joined([own, answers[slot._replace(model=complete)]])[
            np.arange(gap.size) + gap.size * gap
        ]
        for slot, own in answers.items()
        if (gap := gaps[slot.model]).any()
    }
