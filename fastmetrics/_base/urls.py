"""The parts of a URL, and how to name one without its secrets. Nothing here needs fsspec."""

import os
import posixpath
import re
from pathlib import PurePath, PurePosixPath
from typing import NamedTuple

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]+"  # one letter is a drive
# fsspec chains URLs, as in simplecache::s3://bucket/a.csv or zip://a.csv::s3://bucket/all.zip.
_START = re.compile(rf"(?:{_SCHEME}::)*{_SCHEME}://")
_WEB = re.compile(rf"(?i)(?:{_SCHEME}::)*https?:[/\\]")
_FILE = re.compile(r"(?i)file://(?:localhost(?=/))?")
_FILE_LOGIN = re.compile(r"(?i)file://[^/\\]*@")
_LINK = re.compile(rf"::(?={_SCHEME}:)")
# `Path` leaves only one slash after a scheme, and on Windows makes it a backslash.
_AFTER_SCHEME = re.compile(rf"{_SCHEME}:(?://?|\\)")
# A password may hold anything but a port's form.
_LOGIN = re.compile(r"(?s)[^/:@\[]*:(?![0-9]+[/?#])[^@]*(?:@[^/@?]*)*@|[^/?]*@")
_WEB_QUERY = re.compile(r"[?#]")
_QUERY = re.compile(r"\?(?=[^/]*=)")  # any other ? is a glob's
_IN_TEXT = re.compile(rf"{_SCHEME}://[^\s'\"]+")
_HIDDEN = "***"


class Url(NamedTuple):
    """Put end to end, the parts are the URL again."""

    scheme: str
    login: str
    path: str  # from the host or bucket on
    query: str
    chained: str  # the URL of what holds the path, such as an archive

    @classmethod
    def of(cls, url: str) -> "Url":
        scheme = _AFTER_SCHEME.search(url)
        assert scheme
        link = _LINK.search(url, scheme.end())
        end = link.start() if link else len(url)
        login = _LOGIN.match(url, scheme.end(), end)
        start = login.end() if login else scheme.end()
        query = (_WEB_QUERY if is_web(scheme[0]) else _QUERY).search(url, start, end)
        stop = query.start() if query else end
        before, after = url[: scheme.end()], url[end:]
        return cls(before, url[scheme.end() : start], url[start:stop], url[stop:end], after)

    def at(self, path: str) -> str:
        """Another path in the same place."""
        return "".join(self._replace(path=path))


def is_url(path: str) -> bool:
    return "://" in path and _START.match(path) is not None


def is_web(url: str) -> bool:
    return _WEB.match(url) is not None


def location(given: str | os.PathLike[str]) -> str:
    """As the package takes it: a file:// URL is a local path, with all that those can do."""
    path = os.fspath(given)
    if not (start := _FILE.match(path)):
        return path
    if _FILE_LOGIN.match(path):  # as part of a path, it would be shown
        raise ValueError(f"{redacted(path)} has a login, but a file:// URL is a local path")
    from urllib.request import url2pathname  # it would slow the import of the package

    return url2pathname(re.sub("[?#]", lambda mark: f"%{ord(mark[0]):X}", path[start.end() :]))


def path_in(path: str) -> str:
    """The part that has the names of folders and of the file. A local path is all that."""
    return Url.of(path).path if is_url(path) else path


def parts_of(path: str) -> tuple[str, ...]:
    """The names of its folders and of its file. In a URL, a backslash parts none on any system."""
    return (PurePosixPath(path_in(path)) if is_url(path) else PurePath(path)).parts


def folder_and_name(path: str) -> tuple[str, str]:
    if not is_url(path):
        return os.path.split(path)
    url = Url.of(path)
    folder, name = posixpath.split(url.path)
    return url.at(folder), name


def suffix_of(path: str | os.PathLike[str]) -> str:
    return os.path.splitext(path_in(os.fspath(path)))[1].lower()  # noqa: PTH122


def redacted(path: str) -> str:
    """For reports and messages. All of a login or a query goes, as any of it may be a secret."""
    if not ("://" in path or is_web(path)) or not _AFTER_SCHEME.search(path):
        return path
    scheme, login, inner, query, chained = Url.of(path)
    login, query = login and f"{_HIDDEN}@", query and f"{query[0]}{_HIDDEN}"
    return f"{scheme}{login}{inner}{query}{redacted(chained)}"


def with_urls_redacted(text: str) -> str:
    """For what other libraries have written."""
    return _IN_TEXT.sub(lambda url: redacted(url[0]), text)


def schemes_of(url: str) -> list[str]:
    """One for each link of a chain."""
    return [link.partition(":")[0] for link in _LINK.split(redacted(url))]
