"""What a user calls a source (paths, globs, folders, standard input or a table) as one stream."""

import contextlib
import glob
import io
import os
import re
import shutil
import sys
import tempfile
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from .._base.errors import InvalidParameterError, listed, shown
from .._base.notes import Notes
from .._inputs.column import Column
from .batch import Batch, Format, Piece, Reader, Ref, Role, Wanted, find_column
from .delimited import DelimitedReader
from .jsonl import JsonLinesReader
from .text import TextFile
from .typed import ArrowFileReader, NpyReader, ParquetReader, TableReader

STANDARD_INPUT = "-"
_DATA_FILE = re.compile(
    r"(?i)(part-[^.]*|.*\.(csv|tsv|tab|txt|jsonl|ndjson|json|parquet|parq|pq|arrows?|feather|ipc|npy))(\.gz|\.zstd?|\.bz2)?"
)
_REFUSED = {
    b"PK\3\4": "a zip archive or a workbook; extract it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save it as CSV",
    b"\xfd7zXZ": "compressed with xz; decompress it into standard input",
}


def is_paths(source: Any) -> bool:
    given = source if isinstance(source, list | tuple) else [source]
    return all(isinstance(each, str | os.PathLike) for each in given)


def expand(source: Any, notes: Notes) -> list[str]:
    """The files, each once, in the order given and then by name."""
    files: dict[str, str] = {}
    left_out = []
    for each in source if isinstance(source, list | tuple) else [source]:
        pattern = os.fspath(each)
        literal = pattern == STANDARD_INPUT or Path(pattern).exists()
        matches = [pattern] if literal else glob.glob(os.path.expanduser(pattern), recursive=True)  # noqa: PTH111, PTH207
        if not matches or not pattern:
            raise FileNotFoundError(f"there is no file {pattern!r}")
        for match in sorted(matches, key=_natural):
            for path in _files_in(Path(match), notes) if Path(match).is_dir() else [match]:
                # Spark and Hadoop keep markers and unfinished parts under such names.
                hidden = [
                    part
                    for part in Path(path).parts
                    if _is_hidden(part) and part not in Path(pattern).parts
                ]
                if not hidden:
                    files.setdefault(os.path.realpath(path), path)
                elif _DATA_FILE.fullmatch(Path(path).name):
                    left_out.append(path)
    if not files:
        raise FileNotFoundError(f"there is no file of data in {shown(source)}")
    if left_out:
        notes.add(f"Left out, as a name starts with _ or a dot: {listed(left_out)}.")
    filled = [
        path for path in files.values() if not Path(path).is_file() or Path(path).stat().st_size
    ]
    if 0 < len(filled) < len(files):
        notes.add(f"Left out, as empty: {listed(sorted({*files.values()} - {*filled}))}.")
    return filled or list(files.values())


def would_include(pattern: str, path: str) -> bool:
    """Whether a folder or a glob would take in a file that is yet to be written."""
    if not Path(pattern).is_dir():
        return Path(path).absolute().match(str(Path(pattern).absolute()))
    inside = Path(path).resolve().is_relative_to(Path(pattern).resolve())
    return inside and bool(_DATA_FILE.fullmatch(Path(path).name))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def _natural(path: str) -> list[Any]:
    """So that part-2 comes before part-10, which matters to a join by position."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", path))]


def _files_in(folder: Path, notes: Notes) -> list[str]:
    def refuse(error: OSError) -> None:
        raise error

    walk = os.walk(folder, onerror=refuse, followlinks=True)
    paths = [Path(parent, name) for parent, _, names in walk for name in names]
    shown_paths = [
        path for path in paths if not any(map(_is_hidden, path.relative_to(folder).parts))
    ]
    if others := sorted(path.name for path in shown_paths if not _DATA_FILE.fullmatch(path.name)):
        notes.add(f"Left out of {folder}, as not named like data: {listed(others)}.")
    return sorted((str(path) for path in paths if _DATA_FILE.fullmatch(path.name)), key=_natural)


def _partitions(path: str) -> dict[str, str | None]:
    """The values that folders named key=value give to every row beneath them."""
    pairs = (
        map(urllib.parse.unquote, part.split("=", 1))
        for part in Path(path).parent.parts
        if "=" in part
    )
    return {
        key: None if value in ("", "__HIVE_DEFAULT_PARTITION__") else value for key, value in pairs
    }


class _Rewound(io.RawIOBase):
    """A pipe, with the bytes that were looked at put back."""

    def __init__(self, start: bytes, rest: Any) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._start.readinto(buffer) or self._rest.readinto1(buffer)


def _open(
    path: str, required: Sequence[Wanted], form: Format, stack: contextlib.ExitStack
) -> Reader:
    piped = path == STANDARD_INPUT
    name = "standard input" if piped else path
    stream: IO[bytes] = sys.stdin.buffer if piped else stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
    start, on_disk = stream.read(8), None if piped or not Path(path).is_file() else Path(path)
    if on_disk:
        stream.seek(0)
    else:
        stream = io.BufferedReader(_Rewound(start, stream))
    for mark, what in _REFUSED.items():
        if start.startswith(mark):
            raise ValueError(f"{name} is {what}")
    if start.startswith((b"PAR1", b"ARROW1", b"\x93NUMPY")) and not on_disk:  # these need to seek
        on_disk = Path(stack.enter_context(tempfile.TemporaryDirectory()), "piped")
        piped_in, stream = stream, stack.enter_context(on_disk.open("w+b"))
        shutil.copyfileobj(piped_in, stream)
        stream.seek(0)
    if on_disk and (start.startswith(b"PAR1") or path.lower().endswith(".parquet")):
        return ParquetReader(on_disk, name)
    if on_disk and start.startswith(b"\x93NUMPY"):
        return NpyReader(on_disk, name, form.multilabel)
    if start.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
        return ArrowFileReader(stream, name, is_file=start.startswith(b"A"))
    size = on_disk.stat().st_size if on_disk else 0
    file = TextFile(stream, name, size, form)
    if not file.sample.strip():
        raise ValueError(f"{name} is empty")
    named_json = re.search(r"(?i)\.(jsonl|ndjson|json)(\.gz|\.zstd?|\.bz2)?$", path)
    if named_json or re.match(rb'\s*(\[\s*)?\{\s*"', file.sample):
        return JsonLinesReader(file)
    return DelimitedReader(file, required, form)


class Source:
    """Read once. The first file opens at once, so that its columns can be asked about."""

    def __init__(
        self, source: Any, required: Sequence[Wanted], form: Format, name: str = "the table"
    ) -> None:
        self._required, self._form, self._open_now = required, form, contextlib.ExitStack()
        self.paths = expand(source, form.notes) if is_paths(source) else []
        self._sizes = [
            Path(path).stat().st_size if path != STANDARD_INPUT else 0 for path in self.paths
        ]
        self._at = 0
        if self.paths:
            self.reader = self._open_next()
        elif isinstance(source, dict) or any(
            hasattr(source, a) for a in ("iloc", "collect_schema", "__arrow_c_stream__")
        ):
            self.reader = TableReader(source, name)
        else:
            raise InvalidParameterError(
                f"a source is a path, a glob, a list of those, or a table, not "
                f"{type(source).__name__}; for two arrays, use Confusion"
            )
        self.name = self.reader.name + (
            f" and {len(self.paths) - 1:,} more" if self.paths[1:] else ""
        )
        self.shape = self.reader.shape if len(self.paths) == 1 else None

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *_: object) -> None:
        self._open_now.close()

    def _open_next(self) -> Reader:
        self._open_now.close()
        with contextlib.ExitStack() as stack:
            given = list(self._constants())
            required = [each for each in self._required if self._partition(each.ref, given) is None]
            reader = _open(self.paths[self._at], required, self._form, stack)
            self._open_now = stack.pop_all()
        return reader

    def _constants(self) -> dict[str, str | None]:
        return _partitions(self.paths[self._at]) if self.paths else {}

    @staticmethod
    def _partition(ref: Ref, keys: list[str]) -> int | None:
        return (
            find_column(keys, ref, "the path")
            if isinstance(ref, str) and not ref.isdecimal()
            else None
        )

    def has(self, ref: Ref) -> bool:
        return (
            self.reader.find(ref) is not None
            or self._partition(ref, list(self._constants())) is not None
        )

    def progress(self) -> float | None:
        """The share that has been handed out, if that is known."""
        if not sum(self._sizes):
            return self.reader.progress() or None
        done = sum(self._sizes[: self._at]) + self._sizes[self._at] * self.reader.progress()
        return done / sum(self._sizes)

    def pieces(self, wanted: dict[str, Wanted]) -> Iterator[Piece]:
        for at in range(max(len(self.paths), 1)):
            if at:
                self._at = at
                self.reader = self._open_next()
            given, constants = self._constants(), {}
            for key, column in wanted.items():
                place = self._partition(column.ref, list(given))
                if (
                    place is not None
                    and column.role is Role.LABEL
                    and self.reader.find(column.ref) is None
                ):
                    constants[key] = list(given.values())[place]
            inside = {key: column for key, column in wanted.items() if key not in constants}
            for piece in self.reader.pieces(inside or wanted):
                yield _with_constants(piece, constants) if constants else piece


def _with_constants(piece: Piece, constants: dict[str, str | None]) -> Callable[[], Batch]:
    def read() -> Batch:
        batch = piece()
        filled = {key: Column.filled(key, batch.size, value) for key, value in constants.items()}
        return batch._replace(columns=batch.columns | filled)

    return read
