"""Opens one file with the reader that its content calls for."""

import contextlib
import dataclasses
import functools
import io
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from .._base.errors import listed
from .._base.notes import Notes
from .._base.remote import RemoteFile
from .._base.urls import is_url, path_in, redacted
from .batch import ColumnRequest, Format, Reader
from .conll import ConllReader, is_conll
from .delimited import DelimitedReader, SheetReader
from .files import STANDARD_INPUT
from .json_array import TextOrArrayFile
from .json_layouts import unreadable_layout
from .jsonl import JsonLinesReader
from .text import Block, decoded
from .typed import ArrowFileReader, NpyReader, NpyScoresReader, ParquetReader
from .workbook import Workbook

_ZIP = b"PK\3\4"
_NEED_TO_SEEK = (b"PAR1", b"ARROW1", b"\x93NUMPY", _ZIP)
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "an old Excel workbook, or one with a password; save it as .xlsx or CSV",
    b"\xfd7zXZ": "compressed with xz; decompress it into standard input",
}


class _Rewound(io.RawIOBase):
    """A pipe, with the bytes that were looked at put back."""

    def __init__(self, start: bytes, rest: Any) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._start.readinto(buffer) or self._rest.readinto1(buffer)


def open_file(
    path: str, required: Sequence[ColumnRequest], form: Format, stack: contextlib.ExitStack
) -> Reader:
    name = "standard input" if path == STANDARD_INPUT else redacted(path)
    stream, start, stored = _opened(path, stack)
    path = path_in(path)
    for mark, what in _REFUSED.items():
        if start.startswith(mark):
            raise ValueError(f"{name} is {what}")
    is_parquet = start.startswith(b"PAR1") or path.lower().endswith(".parquet")
    if isinstance(stored, RemoteFile) and is_parquet:
        return ParquetReader(stored, name)
    on_disk, copy = stored if isinstance(stored, Path) else None, contextlib.ExitStack()
    if start.startswith(_NEED_TO_SEEK) and not on_disk:
        stack.enter_context(copy)
        # Windows removes no file that is open, as one may be while an error is on its way up.
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        on_disk = Path(copy.enter_context(folder), "copy")
        original, stream = stream, stack.enter_context(on_disk.open("w+b"))
        shutil.copyfileobj(original, stream)
        stream.seek(0)
    if on_disk and start.startswith(_ZIP):
        return _open_sheet(Workbook(on_disk, name), name, required, form)
    if on_disk and is_parquet:
        return ParquetReader(on_disk, name)
    if on_disk and start.startswith(b"\x93NUMPY"):
        reader = _open_array(on_disk, name, required, form)
        if isinstance(stored, RemoteFile):  # its pieces may be read after the next file is opened
            weakref.finalize(reader, copy.pop_all().close)
        return reader
    if start.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
        return ArrowFileReader(stream, name, is_file=start.startswith(b"A"))
    size = stored.stat().st_size if isinstance(stored, Path) else stored.size if stored else 0
    file = TextOrArrayFile(stream, name, size, form)
    if not file.sample.strip():
        raise ValueError(f"{name} is empty")
    named_json = re.search(r"(?i)\.(jsonl|ndjson|json)(\.gz|\.zstd?|\.bz2)?$", path)
    is_json = named_json or file.is_array or re.match(rb'\s*\{\s*"', file.sample)
    if (is_json and not file.is_array) or re.match(rb"\s*\[\s*\[", file.sample):
        _check_json_layout(file)
    if is_json:
        again = functools.partial(_blocks_of, stored, name, form) if stored else None
        return JsonLinesReader(file, again, "item" if file.is_array else "line")
    if is_conll(path, required, form):
        return ConllReader(file)
    return DelimitedReader(file, required, form)


def _opened(
    path: str, stack: contextlib.ExitStack
) -> tuple[IO[bytes], bytes, Path | RemoteFile | None]:
    """A stream at its start, its first bytes, and the file if that can be read again."""
    if is_url(path):
        remote = RemoteFile(path)
        return stack.enter_context(remote.open()), remote.read(0, 8), remote
    piped, place = path == STANDARD_INPUT, Path(path)
    stream: IO[bytes] = sys.stdin.buffer if piped else stack.enter_context(place.open("rb"))
    start = stream.read(8)
    if piped or not place.is_file():
        return io.BufferedReader(_Rewound(start, stream)), start, None
    stream.seek(0)
    return stream, start, place


def _open_array(path: Path, name: str, required: Sequence[ColumnRequest], form: Format) -> Reader:
    axis = 1 if form.class_axis is None and form.multilabel else form.class_axis
    if axis is not None and any(each.option == "--score" for each in required):
        return NpyScoresReader(path, name, axis)
    return NpyReader(path, name, form)


def _check_json_layout(file: TextOrArrayFile) -> None:
    if layout := unreadable_layout(decoded(file.sample), is_whole=file.ends_with_sample()):
        raise ValueError(f"{file.name} {layout}")


def _blocks_of(path: Path | RemoteFile, name: str, form: Format) -> Iterator[Block]:
    """For looking ahead, which must not repeat the notes."""
    with path.open("rb") as stream:
        yield from TextOrArrayFile(
            stream, name, 0, dataclasses.replace(form, notes=Notes())
        ).blocks()


def _open_sheet(
    book: Workbook, name: str, required: Sequence[ColumnRequest], form: Format
) -> Reader:
    """The first sheet that has the columns."""
    errors, unread = [], []
    for found in book.sheets():
        if isinstance(found, ValueError):
            unread.append(found)
            continue
        title, text, first_column, error_note = found
        sheet = f"{name}, sheet {title!r}" if book.titles[1:] else name
        try:
            reader = SheetReader(text, first_column, sheet, required, form)
        except ValueError as error:
            errors.append(error)
            continue
        for refusal in unread:
            form.notes.add(f"{refusal}.")
        if error_note:
            form.notes.add(f"{sheet} {error_note}")
        if others := [each for each in book.titles if each != title]:
            form.notes.add(f"Read the sheet {title!r} of {name}, and left out {listed(others)}.")
        return reader
    raise next(iter(unread + errors), ValueError(f"{name} is empty"))
