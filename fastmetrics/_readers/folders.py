"""What folders hold, on disk and at URLs. `files.py` has the rules, which are the same for both."""

import contextlib
import fnmatch
import functools
import glob
import os
import posixpath
from pathlib import Path

from .._base.remote import Entry, Remote
from .._base.urls import Url, is_url, is_web


class LocalFolders:
    def exists(self, path: str) -> bool:
        return Path(path).exists()

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def is_empty(self, path: str) -> bool:
        return os.path.isfile(path) and not os.path.getsize(path)

    def entries(self, folder: str) -> dict[str, bool]:
        """Each path in it, and whether that is a folder."""
        return {str(path): path.is_dir() for path in Path(folder).iterdir()}

    def parts(self, path: str) -> tuple[str, ...]:
        return Path(path).parts

    def with_parts(self, path: str, *parts: str) -> str:
        """Another path in the same store."""
        return str(Path(*parts))

    def glob(self, pattern: str) -> list[str]:
        return glob.glob(pattern)

    def has(self, folder: str, pattern: str) -> bool:
        return bool(glob.glob(pattern, root_dir=folder))

    def lineage(self, folder: str) -> list[str]:
        """The folder and all above it, with links followed."""
        real = Path(folder).resolve()
        return list(map(str, (real, *real.parents)))


class RemoteFolders:
    """It asks for each listing once, so it must serve one search only."""

    def __init__(self) -> None:
        self._listings: dict[str, dict[str, Entry]] = {}
        self._entry = functools.cache(self._look_up)

    def _look_up(self, url: str) -> Entry | None:
        if is_web(url):  # one file, whose failure has a status to tell
            return Remote(url).entry()
        parts = Url.of(url)
        folder, name = posixpath.split(parts.path)
        if name and (listing := self._listings.get(parts.at(folder))) is not None:
            return listing.get(name)
        try:
            return Remote(url).entry()
        except FileNotFoundError:
            return None

    def exists(self, path: str) -> bool:
        return self._entry(path) is not None

    def is_folder(self, path: str) -> bool:
        return bool((entry := self._entry(path)) and entry.is_folder)

    def is_empty(self, path: str) -> bool:
        return bool((entry := self._entry(path)) and entry.size == 0)

    def entries(self, folder: str) -> dict[str, bool]:
        parts = self.parts(folder)
        if (folder := self.with_parts(folder, *parts)) not in self._listings:
            self._listings[folder] = Remote(folder).entries()
        listing = self._listings[folder]
        return {self.with_parts(folder, *parts, name): listing[name].is_folder for name in listing}

    def parts(self, path: str) -> tuple[str, ...]:
        return tuple(Url.of(path).path.rstrip("/").split("/"))

    def with_parts(self, path: str, *parts: str) -> str:
        return Url.of(path).at("/".join(parts))

    def glob(self, pattern: str) -> list[str]:
        """Only the folders that a wildcard looks into are listed."""
        parts = self.parts(pattern)
        at = next((at for at, name in enumerate(parts) if glob.has_magic(name)), None)
        if at is None:
            return [pattern] if self.exists(pattern) else []
        top = self.with_parts(pattern, *parts[:at])
        return self._beneath(top, *parts[at:]) if not at or self.is_folder(top) else []

    def _beneath(self, folder: str, name: str, *rest: str) -> list[str]:
        found = self._glob_in(folder, name)
        if not rest:
            return found
        return [
            path for each in filter(self.is_folder, found) for path in self._beneath(each, *rest)
        ]

    def _glob_in(self, folder: str, name: str) -> list[str]:
        if not glob.has_magic(name):
            path = self.with_parts(folder, *self.parts(folder), name)
            return [path] if self.exists(path) else []
        names = {path: self.parts(path)[-1] for path in self.entries(folder)}
        return [
            path
            for path, found in names.items()
            if fnmatch.fnmatchcase(found, name) and (name[0] == "." or found[0] != ".")
        ]

    def has(self, folder: str, pattern: str) -> bool:
        with contextlib.suppress(PermissionError):  # rights may end above the data, as on a disk
            return bool(self._beneath(folder, *pattern.split("/")))
        return False

    def lineage(self, folder: str) -> list[str]:
        parts = () if is_web(folder) else self.parts(folder)
        return [self.with_parts(folder, *parts[:end]) for end in range(len(parts), 0, -1)]


Folders = LocalFolders | RemoteFolders


class AllFolders:
    """For one search, which may span stores."""

    def __init__(self) -> None:
        self._local, self._remote = LocalFolders(), RemoteFolders()

    def of(self, path: str) -> Folders:
        return self._remote if is_url(path) else self._local
