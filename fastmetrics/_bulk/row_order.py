"""Warns if rows are paired by position, though their ids are in another order."""

import itertools
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._base.errors import counted, shown
from .._readers.batch import Batch, ColumnRequest, ReadAs, folded
from .._readers.ids import without_point_zero
from .joins import Side, by_position
from .plan import ANSWERS, Plan, Role, having

_MOST_COLUMNS = 4  # each costs the time to read it
_MOST_CLASSES = 20  # labels, unlike ids, can be so few that two sides have equal counts by chance
_SAMPLE_ROWS = 4096
_ID = re.compile(r"(?i:(^|[\W_])(uu)?ids?$)|[a-z]I[dD]s?$")
_LIKE_ID = re.compile(r"(?i)id|key|name|file|path|index")


def by_position_checked(sides: Sequence[Side], plan: Plan) -> Generator[Batch, None, None]:
    sides, checks = _with_shared_columns(sides)
    keys = {key for check in checks for key in check.keys}
    with closing(by_position(sides, plan)) as batches:
        for batch in batches:
            for check in checks:
                check.add(batch)
            yield batch._replace(columns={k: c for k, c in batch.columns.items() if k not in keys})
    warnings: dict[str, str] = {}
    for check in checks:
        if warning := check.warning():
            warnings.setdefault(check.files, warning)  # that of the likeliest id
    plan.notes.absorb(dict.fromkeys(warnings.values(), 1))


def _with_shared_columns(sides: Sequence[Side]) -> tuple[list[Side], list["_OrderCheck"]]:
    """Each side also reads the columns that it shares with another."""
    extended, checks = [(source, dict[Any, ColumnRequest](wanted)) for source, wanted in sides], []
    shared = itertools.islice(_shared_columns(sides), _MOST_COLUMNS)
    for number, names in enumerate(each for each in shared if not _plainly_equal(sides, each)):
        keys = {at: f"order{number}@{at}" for at in names}
        for at, name in names.items():
            extended[at][1][keys[at]] = ColumnRequest(name, ReadAs.POSSIBLE_ID, "--on")
        first, *later = names
        for at in later:
            files = f"{sides[at][0].name} and {sides[first][0].name}"
            checks.append(_OrderCheck((keys[first], keys[at]), names[first], files))
    return extended, checks


def _shared_columns(sides: Sequence[Side]) -> Iterator[dict[int, str]]:
    """The name on each side that has it, for all but labels and scores; the likeliest id first."""
    columns: dict[str, dict[int, str]] = {}
    measured = set[str]()
    for at, (source, wanted) in enumerate(sides):
        names = source.reader.columns
        indices = {source.reader.find(c.ref) for c in having(wanted, Role.TRUE, *ANSWERS).values()}
        measured.update(folded(name) for place, name in enumerate(names) if place in indices)
        for name in names if indices else ():
            columns.setdefault(folded(name), {})[at] = name
    shared = [names for key, names in columns.items() if len(names) > 1 and key not in measured]
    shared.sort(key=lambda names: [not p.search(min(names.values())) for p in (_ID, _LIKE_ID)])
    for column in shared:
        usable = {at: name for at, name in column.items() if sides[at][0].reader.could_be_id(name)}
        if len(usable) > 1:
            yield usable


def _plainly_equal(sides: Sequence[Side], names: dict[int, str]) -> bool:
    (first, name), *later = columns = [(sides[at][0], name) for at, name in names.items()]
    return all(len(source.paths) == 1 for source, _ in columns) and all(
        first.reader.stores_alike(name, source.reader, own) for source, own in later
    )


class _OrderCheck:
    """Whether one column is a permutation of another. The sums of their hashes are then equal, so
    no id has to be held."""

    def __init__(self, keys: tuple[str, str], column: str, files: str) -> None:
        self.keys, self.files, self._column = keys, files, column
        self._sample: list[bytes] = []
        self._moved, self._balance, self._first_place = 0, 0, ""

    def _are_ids(self) -> bool:
        many = len(set(self._sample)) >= min(len(self._sample), _MOST_CLASSES + 1)
        return many or bool(_ID.search(self._column))

    def add(self, batch: Batch) -> None:
        first, later = (batch.columns[key] for key in self.keys)
        if room := _SAMPLE_ROWS - len(self._sample):
            self._sample += _as_text(first[:room]).to_pylist()
        if first.equals(later) or (len(self._sample) == _SAMPLE_ROWS and not self._are_ids()):
            return
        first, later = _as_text(first), _as_text(later)
        moved = pc.not_equal(first, later)
        if moved.true_count and not self._moved:
            self._first_place = batch.locate(self.keys[1], pc.index(moved, True).as_py())
        self._moved += moved.true_count
        self._balance += _hash_sum(first.filter(moved)) - _hash_sum(later.filter(moved))

    def warning(self) -> str | None:
        if self._balance or not (self._moved and self._are_ids()):
            return None
        return (
            f"{self.files} are paired by position, but their column {shown(self._column)} has the "
            f"same ids in another order: {counted(self._moved, 'row')} differ, first at "
            f"{self._first_place}. To pair the rows by id, name that column with --on."
        )


def _as_text(ids: Any) -> Any:
    """Alike for a typed file and a text file. Bytes that are not UTF-8 pass as they are."""
    text = ids.cast(options=pc.CastOptions(pa.string(), allow_invalid_utf8=True))
    return without_point_zero(pc.ascii_trim(text.fill_null(""), ' \t"')).cast(pa.binary())


def _hash_sum(ids: Any) -> int:
    return sum(map(hash, ids.to_numpy(zero_copy_only=False)))
