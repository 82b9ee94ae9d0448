"""Finds the files that paths, globs and folders stand for, on disk or at URLs."""

# What is done for each file goes by `os.path`: `Path` is slow enough to show with small files.

import fnmatch
import functools
import glob
import os
import re
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from .._base.errors import as_typed, listed, shown
from .._base.notes import Notes
from .._base.remote import Remote
from .._base.urls import folder_and_name, is_url, is_web, location, parts_of, path_in, redacted
from .folders import AllFolders, Folders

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
    "_delta_log": ("a Delta", "deltalake.DeltaTable(folder).scan() or polars.scan_delta(folder)"),
    "metadata/*.metadata.json*": ("an Iceberg", "a scan of it by its own library"),
    ".hoodie": ("a Hudi", "a scan of it by its own library"),
}
Skips = Callable[[str], bool]  # whether a folder is to be left unlisted


class Listed(tuple[str, ...]):
    """Files that `expand` has found, and need not look for again."""


def is_paths(source: Any) -> bool:
    given = source if isinstance(source, list | tuple) else [source]
    return all(isinstance(each, str | os.PathLike) for each in given)


def expand(
    source: Any, notes: Notes, *, entities: bool = False, skips: Skips | None = None
) -> list[str]:
    """The files, each once, in the order given and then by name."""
    if isinstance(source, Listed):
        return list(source)
    data, folders = _TAGGED_FILE if entities else _DATA_FILE, AllFolders()
    patterns = list(map(location, source if isinstance(source, list | tuple) else [source]))
    found = [
        (path, pattern)
        for pattern in patterns
        for path in _named_by(pattern, folders.of(pattern), data, notes, skips)
    ]
    paths = [path for path, _ in found]
    if found[1:] or any(path != pattern for path, pattern in found):  # one file is meant as it is
        _refuse_tables(paths, folders)
    files: dict[object, str] = {}
    hidden, repeated = [], []
    parts = functools.cache(parts_of)
    for (path, pattern), real in zip(found, real_paths(paths), strict=True):
        folder, name = folder_and_name(path)
        if any(_is_hidden(p) and p not in parts(pattern) for p in (*parts(folder), name)):
            hidden += [path] if data.fullmatch(name) else []
        elif (identity := _identity(path, real)) in files:
            repeated.append(path)
        else:
            files[identity] = path
    if not files:
        raise FileNotFoundError(f"there is no file of data in {_named(patterns) or shown(source)}")
    if hidden:
        notes.add(f"Left out, as a name starts with _, ~$ or a dot: {_named(hidden)}.")
    if repeated:
        notes.add(f"Counted once, though named or linked to again: {_named(repeated)}.")
    filled = [path for path in files.values() if not folders.of(path).is_empty(path)]
    if 0 < len(filled) < len(files):
        notes.add(f"Left out, as empty: {_named(sorted({*files.values()} - {*filled}))}.")
    return filled or list(files.values())


def _named(paths: list[str]) -> str:
    return as_typed(listed(list(map(redacted, paths))))


def would_include(pattern: str, path: str) -> bool:
    """Whether a folder or a glob would take in a file that is yet to be written."""
    if is_url(pattern) or is_url(path):
        return is_url(pattern) and is_url(path) and _would_include_url(pattern, path)
    if not Path(pattern).is_dir():
        return Path(path).absolute().match(str(Path(pattern).absolute()))
    inside = Path(path).resolve().is_relative_to(Path(pattern).resolve())
    return inside and bool(_DATA_FILE.fullmatch(Path(path).name))


def _would_include_url(pattern: str, url: str) -> bool:
    wanted, parts = (Remote(each).identity[0].rstrip("/").split("/") for each in (pattern, url))
    is_data = bool(_DATA_FILE.fullmatch(parts[-1]))
    reaches = len(parts) == len(wanted) or (len(parts) > len(wanted) and is_data)
    pairs = zip(parts, wanted, strict=False)
    return reaches and all(name == each or fnmatch.fnmatchcase(name, each) for name, each in pairs)


def partitions(path: str) -> dict[str, str | None]:
    """The values that folders named key=value give to every row beneath them."""
    names: Sequence[str]
    if is_web(path):
        names = urllib.parse.unquote(path_in(path)).split("/")
    else:
        names = parts_of(path) if "=" in path else ()
    return {key: value for name in names[:-1] for key, value in partition_of(name).items()}


def partition_of(name: str) -> dict[str, str | None]:
    """What one folder's name gives."""
    if "=" not in name:
        return {}
    key, value = map(urllib.parse.unquote, name.split("=", 1))
    return {key: None if value in ("", "__HIVE_DEFAULT_PARTITION__") else value}


def folder_of(path: str) -> str:
    return folder_and_name(path)[0]


def real_paths(paths: Sequence[str]) -> list[str]:
    """Of files, with their links followed, and on Windows in one case. Each folder is resolved
    once. A URL loses its secrets, which may differ from run to run."""
    resolved = functools.cache(os.path.realpath)

    def real(path: str) -> str:
        if is_url(path):
            return redacted(path)
        folder, name = os.path.split(path)
        is_link = os.path.islink(path)
        return os.path.normcase(resolved(path) if is_link else os.path.join(resolved(folder), name))

    return list(map(real, paths))


def _identity(path: str, real: str) -> object:
    """Links to one file from two partitions are different rows."""
    if is_url(path):
        return Remote(path).identity
    absolute = os.path.normcase(path if os.path.isabs(path) else os.path.join(os.getcwd(), path))
    return real, frozenset((partitions(real) | partitions(absolute)).items())


def _is_hidden(name: str) -> bool:
    """Spark and Hadoop keep markers and unfinished parts under such names, and Excel its locks."""
    return name.startswith((".", "_", "~$")) and "=" not in name


def _natural(path: str) -> list[Any]:
    """So that part-2 comes before part-10, which matters to a join by position."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", path))]


def _named_by(
    pattern: str, folders: Folders, data: re.Pattern[str], notes: Notes, skips: Skips | None
) -> list[str]:
    literal = pattern == STANDARD_INPUT or folders.exists(pattern)
    matches = [pattern] if literal else _matches(os.path.expanduser(pattern), folders)
    if not matches or not pattern:
        raise FileNotFoundError(f"there is no file {as_typed(repr(redacted(pattern)))}")
    paths = []
    for match in sorted(matches, key=_natural):
        is_folder = folders.is_folder(match)
        paths += _files_in(match, folders, data, notes, skips) if is_folder else [match]
    return list(dict.fromkeys(paths))


def _matches(pattern: str, folders: Folders) -> list[str]:
    """As a recursive glob, which by itself would go round every loop of links."""
    parts = folders.parts(pattern)
    if "**" not in parts:
        return folders.glob(pattern)
    at = parts.index("**")

    def beneath(folder: str) -> str:
        literal = map(glob.escape, folders.parts(folder))
        return folders.with_parts(pattern, *literal, *(parts[at + 1 :] or "*"))

    return [
        match
        for top in _matches(folders.with_parts(pattern, *parts[:at]), folders)
        if folders.is_folder(top)
        for folder, _ in _walk(top, folders, lambda path: name_of(path).startswith("."))
        for match in _matches(beneath(folder), folders)
    ]


def name_of(path: str) -> str:
    return folder_and_name(path)[1]


def _walk(
    folder: str, folders: Folders, skips: Skips | None, above: frozenset[str] = frozenset()
) -> Iterator[tuple[str, list[str]]]:
    """Each folder with its files. Links are followed, unless they lead back up."""
    lineage = folders.lineage(folder)
    if lineage[0] in above:
        return
    is_folder = folders.entries(folder)
    yield folder, [path for path in is_folder if not is_folder[path]]
    for path in filter(is_folder.get, is_folder):
        if not (skips and skips(path)):
            yield from _walk(path, folders, skips, above.union(lineage))


def _files_in(
    top: str, folders: Folders, data: re.Pattern[str], notes: Notes, skips: Skips | None
) -> list[str]:
    paths, others, parts = [], [], folders.parts(top)
    for folder, files in _walk(top, folders, skips):
        is_hidden = any(map(_is_hidden, folders.parts(folder)[len(parts) :]))
        for path in files:
            if data.fullmatch(name := name_of(path)):
                paths.append(path)
            elif not (is_hidden or _is_hidden(name)):
                others.append(name)
    if others:
        name = redacted(folders.with_parts(top, *parts))
        notes.add(f"Left out of {name}, as not named like data: {listed(sorted(others))}.")
    return sorted(paths, key=_natural)


def _refuse_tables(paths: list[str], folders: AllFolders) -> None:
    written = {folder_of(path) for path in paths if path != STANDARD_INPUT}
    for folder in sorted({above for each in written for above in folders.of(each).lineage(each)}):
        for mark, (kind, scan) in _TABLE_MARKS.items():
            if folders.of(folder).has(folder, mark):
                raise ValueError(
                    f"{redacted(folder)} is {kind} table, whose files may hold deleted or "
                    f"overwritten rows; pass {scan} to fastmetrics.evaluate"
                )
