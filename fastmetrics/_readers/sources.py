"""What a user calls a source (paths, globs, folders, standard input or a table) as one stream."""

import contextlib
import functools
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .._base.errors import InvalidParameterError
from .._base.remote import changed_while_read
from .._base.urls import is_url, redacted
from .._inputs.column import Column
from .batch import (
    ORIGINS,
    Batch,
    ColumnKey,
    ColumnRequest,
    Format,
    Piece,
    ReadAs,
    Reader,
    Ref,
    SmallPiece,
    find_column,
)
from .convert import convert
from .files import STANDARD_INPUT, expand, is_paths, partitions
from .opening import open_file
from .typed import TableReader

_OF_TABLES = ("iloc", "collect_schema", "__arrow_c_stream__", "to_batches", "scanner")


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified: int


def _stamp(path: str) -> _Stamp | None:
    """What tells one state of a file from another. None for a pipe, for what is gone, and for
    a URL, whose every read is checked."""
    if is_url(path):
        return None
    try:
        found = os.fstat(sys.stdin.fileno()) if path == STANDARD_INPUT else os.stat(path)  # noqa: PTH116
    except (OSError, AttributeError):  # standard input may be closed, or not a file at all
        return None
    is_file = stat.S_ISREG(found.st_mode)
    return _Stamp(found.st_ino, found.st_size, found.st_mtime_ns) if is_file else None


def partition_named(ref: Ref, keys: list[str]) -> str | None:
    """The key of folders that a column's name stands for. A number is always the file's."""
    is_name = isinstance(ref, str) and not ref.isdecimal()
    place = find_column(keys, ref, "the path") if is_name else None
    return None if place is None else keys[place]


class Source:
    """Read once. The first file opens at once, so that its columns can be asked about."""

    def __init__(
        self, source: Any, required: Sequence[ColumnRequest], form: Format, name: str = "the table"
    ) -> None:
        self._required, self._form, self._open_now = required, form, contextlib.ExitStack()
        self.paths = expand(source, form.notes, entities=form.entities) if is_paths(source) else []
        self._stamps = [_stamp(path) for path in self.paths]
        self._sizes = [  # URLs count alike, as each size would cost a request
            stamp.size if stamp and path != STANDARD_INPUT else int(is_url(path))
            for path, stamp in zip(self.paths, self._stamps, strict=True)
        ]
        self._at = 0
        if self.paths:
            self.reader = self._open_next()
        elif isinstance(source, dict) or any(hasattr(source, mark) for mark in _OF_TABLES):
            self.reader = TableReader(source, name)
        else:
            raise InvalidParameterError(
                f"a source is a path, a glob, a list of those, or a table, not "
                f"{type(source).__name__}; for two arrays, use Confusion"
            )
        self.name = self.reader.name + (
            f" (with {len(self.paths) - 1:,} more)" if self.paths[1:] else ""
        )
        self.shape = self.reader.shape if len(self.paths) == 1 else None

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *_: object) -> None:
        self._open_now.close()

    def _open_next(self) -> Reader:
        self._open_now.close()
        with contextlib.ExitStack() as stack, self._unchanged(self._at):
            given = list(self._constants())
            required = [each for each in self._required if partition_named(each.ref, given) is None]
            reader = open_file(self.paths[self._at], required, self._form, stack)
            self._open_now = stack.pop_all()
        return reader

    def _constants(self) -> dict[str, str | None]:
        return partitions(self.paths[self._at]) if self.paths else {}

    def in_file(self, ref: Ref) -> bool:
        """By its first rows, since to search all of a JSON file would be to read it twice."""
        return find_column(self.reader.columns, ref, self.reader.name) is not None

    def has(self, ref: Ref) -> bool:
        return (
            partition_named(ref, list(self._constants())) is not None
            or self.reader.find(ref) is not None
        )

    def progress(self) -> float | None:
        """The share that has been handed out, if that is known."""
        if not sum(self._sizes):
            return self.reader.progress() or None
        done = sum(self._sizes[: self._at]) + self._sizes[self._at] * self.reader.progress()
        return done / sum(self._sizes)

    def pieces(self, wanted: dict[ColumnKey, ColumnRequest]) -> Iterator[Piece]:
        origins = {k: each.read_as for k, each in wanted.items() if each.read_as in ORIGINS}
        wanted = {key: each for key, each in wanted.items() if key not in origins}
        for at in range(max(len(self.paths), 1)):
            if at:
                self._at = at
                self.reader = self._open_next()
            given, constants = self._constants(), {}
            for key, column in wanted.items():
                name = partition_named(column.ref, list(given))
                if name is not None and not self.in_file(column.ref):
                    constants[key] = given[name]
                is_optional = at > 0 and column.read_as is ReadAs.POSSIBLE_ID
                if is_optional and not self.reader.could_be_id(str(column.ref)):
                    constants[key] = None
            inside = {key: column for key, column in wanted.items() if key not in constants}
            deferred = SmallPiece if self.reader.is_small else functools.partial
            with self._unchanged(at):
                for piece in self.reader.pieces(inside or wanted):
                    if origins:
                        name, unit = self.reader.name, self.reader.unit
                        piece = functools.partial(_with_origins, piece, origins, name, unit)
                    yield deferred(self._read, at, piece, constants, wanted)

    def _read(
        self,
        at: int,
        piece: Piece,
        constants: dict[str, str | None],
        wanted: dict[ColumnKey, ColumnRequest],
    ) -> Batch:
        """Any thread may do this, and after `pieces` has moved on to another file."""
        with self._unchanged(at):
            batch = piece()
        self._form.notes.add_orders(batch.orders)
        filled = {
            key: _filled(value, batch.size, wanted[key], self.paths[at])
            for key, value in constants.items()
        }
        return batch._replace(columns=batch.columns | filled)

    @contextlib.contextmanager
    def _unchanged(self, at: int) -> Iterator[None]:
        """A change is also the true cause of whatever else went wrong in reading."""

        def check() -> None:
            if self.paths and self._stamps[at] and _stamp(self.paths[at]) != self._stamps[at]:
                raise ValueError(changed_while_read(self.paths[at])) from None

        try:
            yield
        except Exception:
            check()
            raise
        check()


def _with_origins(piece: Piece, keys: dict[str, ReadAs], name: str, unit: str) -> Batch:
    batch = piece()
    assert batch.lines
    found = {ReadAs.FILE: Column.filled(unit, batch.size, name), ReadAs.LINE: batch.lines()}
    return batch._replace(columns=batch.columns | {key: found[role] for key, role in keys.items()})


def _filled(value: str | None, rows: int, wanted: ColumnRequest, path: str) -> Any:
    if wanted.read_as is ReadAs.LABEL and not wanted.derive:
        return Column.filled(wanted.option, rows, value)
    one = convert(pa.array([value], pa.string()), wanted, lambda _: f"the path {redacted(path)}")
    first = np.zeros(rows, np.intp)
    return one[first] if isinstance(one, Column) else one.take(first)
