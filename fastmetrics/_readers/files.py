"""Finds the files that paths, globs and folders stand for."""

# What is done for each file goes by `os.path`: `Path` is slow enough to show with small files.

import functools
import glob
import os
import re
import urllib.parse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .._base.errors import listed, shown
from .._base.notes import Notes

STANDARD_INPUT = "-"
_DATA_FILE = re.compile(
    r"(?i)(part-[^.]*|[0-9]+\.part"  # as Spark and Dask name their parts
    r"|.*\.(csv|tsv|tab|txt|jsonl|ndjson|json|parquet|parq|pq|arrows?|feather|ipc|npy|xlsx))"
    r"(\.(gz|bz2|zstd?))?"
)
_TAGGED_FILE = re.compile(
    rf"{_DATA_FILE.pattern}|.*\.(conll[0-9u]*|iob[12]?|iobes|bio|bioes|bilou)(\.(gz|bz2|zstd?))?"
)
# Such tables keep overwritten files, and only their logs tell which rows are current.
_TABLE_MARKS = {
    "_delta_log": "a Delta",
    "metadata/*.metadata.json*": "an Iceberg",
    ".hoodie": "a Hudi",
}


def is_paths(source: Any) -> bool:
    given = source if isinstance(source, list | tuple) else [source]
    return all(isinstance(each, str | os.PathLike) for each in given)


def expand(source: Any, notes: Notes, *, entities: bool = False) -> list[str]:
    """The files, each once, in the order given and then by name."""
    data = _TAGGED_FILE if entities else _DATA_FILE
    given = source if isinstance(source, list | tuple) else [source]
    patterns = [os.fspath(each) for each in given]
    found = [(path, pattern) for pattern in patterns for path in _named_by(pattern, data, notes)]
    paths = [path for path, _ in found]
    if found[1:] or any(path != pattern for path, pattern in found):  # one file is meant as it is
        _refuse_tables(paths)
    files: dict[object, str] = {}
    hidden, repeated = [], []
    parts_of = functools.cache(lambda path: Path(path).parts)
    for (path, pattern), real in zip(found, real_paths(paths), strict=True):
        folder, name = os.path.split(path)
        if any(_is_hidden(p) and p not in parts_of(pattern) for p in (*parts_of(folder), name)):
            hidden += [path] if data.fullmatch(name) else []
        elif (identity := _identity(path, real)) in files:
            repeated.append(path)
        else:
            files[identity] = path
    if not files:
        raise FileNotFoundError(f"there is no file of data in {shown(source)}")
    if hidden:
        notes.add(f"Left out, as a name starts with _, ~$ or a dot: {listed(hidden)}.")
    if repeated:
        notes.add(f"Counted once, though named or linked to again: {listed(repeated)}.")
    filled = [path for path in files.values() if not os.path.isfile(path) or os.path.getsize(path)]
    if 0 < len(filled) < len(files):
        notes.add(f"Left out, as empty: {listed(sorted({*files.values()} - {*filled}))}.")
    return filled or list(files.values())


def would_include(pattern: str, path: str) -> bool:
    """Whether a folder or a glob would take in a file that is yet to be written."""
    if not Path(pattern).is_dir():
        return Path(path).absolute().match(str(Path(pattern).absolute()))
    inside = Path(path).resolve().is_relative_to(Path(pattern).resolve())
    return inside and bool(_DATA_FILE.fullmatch(Path(path).name))


def partitions(path: str) -> dict[str, str | None]:
    """The values that folders named key=value give to every row beneath them."""
    if "=" not in path:
        return {}
    pairs = (
        map(urllib.parse.unquote, part.split("=", 1))
        for part in Path(path).parent.parts
        if "=" in part
    )
    return {
        key: None if value in ("", "__HIVE_DEFAULT_PARTITION__") else value for key, value in pairs
    }


def real_paths(paths: Sequence[str]) -> list[str]:
    """Of files, with their links followed. Each folder is resolved once."""
    resolved = functools.cache(os.path.realpath)
    return [
        resolved(path) if os.path.islink(path) else os.path.join(resolved(folder), name)
        for path, (folder, name) in zip(paths, map(os.path.split, paths), strict=True)
    ]


def _identity(path: str, real: str) -> object:
    """Links to one file from two partitions are different rows."""
    absolute = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
    return os.path.normcase(real), frozenset((partitions(real) | partitions(absolute)).items())


def _is_hidden(name: str) -> bool:
    """Spark and Hadoop keep markers and unfinished parts under such names, and Excel its locks."""
    return name.startswith((".", "_", "~$")) and "=" not in name


def _natural(path: str) -> list[Any]:
    """So that part-2 comes before part-10, which matters to a join by position."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", path))]


def _named_by(pattern: str, data: re.Pattern[str], notes: Notes) -> list[str]:
    if url := re.match(r"(?i)[a-z][a-z0-9+.-]+://", pattern):  # the rest may hold a password
        raise FileNotFoundError(
            f"{url[0]}... is a URL, and only local files are read; download it first, or pipe it "
            "in and give - as the file"
        )
    literal = pattern == STANDARD_INPUT or Path(pattern).exists()
    matches = [pattern] if literal else _matches(os.path.expanduser(pattern))
    if not matches or not pattern:
        raise FileNotFoundError(f"there is no file {pattern!r}")
    paths = []
    for match in sorted(matches, key=_natural):
        paths += _files_in(Path(match), data, notes) if os.path.isdir(match) else [match]
    return list(dict.fromkeys(paths))


def _matches(pattern: str) -> list[str]:
    """As a recursive glob, which by itself would go round every loop of links."""
    parts = Path(pattern).parts
    if "**" not in parts:
        return glob.glob(pattern)
    at = parts.index("**")
    return [
        match
        for top in map(Path, _matches(str(Path(*parts[:at]))))
        if top.is_dir()
        for folder, _ in _walk(top, skip=(".",))
        for match in _matches(str(Path(glob.escape(str(folder)), *(parts[at + 1 :] or "*"))))
    ]


def _walk(
    folder: Path, skip: tuple[str, ...] = (), above: tuple[Path, ...] = ()
) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder with its files. Links are followed, unless they lead back up."""
    if _leads_back(folder, above):
        return
    is_folder = {path: path.is_dir() for path in folder.iterdir()}
    yield folder, [path for path in is_folder if not is_folder[path]]
    for path in filter(is_folder.get, is_folder):
        if not path.name.startswith(skip):
            yield from _walk(path, skip, (*above, folder.resolve()))


def _leads_back(folder: Path, above: tuple[Path, ...]) -> bool:
    return any(each.is_relative_to(folder.resolve()) for each in above)


def _files_in(folder: Path, data: re.Pattern[str], notes: Notes) -> list[str]:
    paths = [path for _, files in _walk(folder) for path in files]
    shown_paths = [
        path for path in paths if not any(map(_is_hidden, path.relative_to(folder).parts))
    ]
    if others := sorted(path.name for path in shown_paths if not data.fullmatch(path.name)):
        notes.add(f"Left out of {folder}, as not named like data: {listed(others)}.")
    return sorted((str(path) for path in paths if data.fullmatch(path.name)), key=_natural)


def _refuse_tables(paths: list[str]) -> None:
    written = {os.path.dirname(path) for path in paths if path != STANDARD_INPUT}
    folders = {Path(folder).resolve() for folder in written}
    for folder in sorted(folders.union(*(each.parents for each in folders))):
        for mark, kind in _TABLE_MARKS.items():
            if glob.glob(mark, root_dir=folder):
                raise ValueError(
                    f"{folder} is {kind} table, whose files may hold deleted or overwritten rows; "
                    "open it with its own library, and pass the table's Arrow dataset or batch "
                    "reader to fastmetrics.evaluate"
                )
