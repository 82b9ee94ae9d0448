"""Files at URLs. Every call to fsspec is here, and fails with an error that holds no secret."""

import contextlib
import io
import os
import threading
from collections.abc import Callable
from typing import IO, Any, NamedTuple, TypeVar

from .errors import optional
from .urls import Url, is_web, redacted, schemes_of, with_urls_redacted

Result = TypeVar("Result")
REQUEST_BYTES = 8 << 20  # a request costs about as much as a few megabytes
_SMALL_BYTES = 1 << 18
# What drivers call the details that change when a file is written.
_VERSION_KEYS = (
    "etag",
    "generation",
    "mtime",
    "modify",
    "created",
    "last_modified",
    "last-modified",
)
# Drivers that are not asynchronous, such as FTP's, share one connection among all their files.
_ONE_AT_A_TIME = threading.Lock()


class TransferError(OSError):
    """The store or the network failed, which says nothing of the file's content."""


class _NotFoundError(TransferError, FileNotFoundError):
    pass


class _DeniedError(TransferError, PermissionError):
    pass


class Entry(NamedTuple):
    is_folder: bool
    size: int | None
    version: tuple[Any, ...]

    @classmethod
    def of(cls, details: dict[str, Any]) -> "Entry":
        version = tuple(value for key, value in details.items() if key.lower() in _VERSION_KEYS)
        return cls(details["type"] == "directory", details.get("size"), version)


def _attempt(url: str, action: Callable[[], Result]) -> Result:
    try:
        return action()
    except MemoryError:
        raise
    except Exception as error:  # each driver has exceptions of its own
        failure = _failure(url, error)
    raise failure  # out here, it does not carry the driver's exception as its context


def _failure(url: str, error: BaseException) -> TransferError:
    if is_web(url):  # its driver calls every failure "not found"
        error = error.__cause__ or error
    name, status = redacted(url), getattr(error, "status", None)
    # A driver may quote a secret in any part or encoding, so its words go only where there is none.
    words = with_urls_redacted(str(error)).partition("\n")[0] if name == url else ""
    cause = ": ".join(filter(None, [type(error).__name__, words]))
    message = f"{name}: {f'HTTP status {status}' if isinstance(status, int) else cause}"
    if isinstance(error, FileNotFoundError) or status == 404:
        return _NotFoundError(message)
    is_denied = isinstance(error, PermissionError) or status in (401, 403)
    return (_DeniedError if is_denied else TransferError)(message)


def _check_drivers(url: str) -> None:
    fsspec = optional("fsspec", "urls")
    for scheme in schemes_of(url):
        try:
            fsspec.get_filesystem_class(scheme)
        except ImportError as error:
            package = getattr(error.__cause__, "name", None)
            raise ModuleNotFoundError(
                f"{scheme}:// needs {package or 'a package'}, which is not installed: {error}",
                name=package,
            ) from None
        except ValueError:
            raise ValueError(f"{redacted(url)}: fsspec knows no scheme {scheme}://") from None


class Remote:
    """A file or a folder, which need not exist."""

    def __init__(self, url: str) -> None:
        _check_drivers(url)
        self.url, self.name = url, redacted(url)
        url_to_fs = optional("fsspec.core", "urls").url_to_fs
        self._store, self._path = _attempt(url, lambda: url_to_fs(url))

    def _call(self, method: str, *arguments: Any, **keywords: Any) -> Any:
        def call() -> Any:
            with contextlib.nullcontext() if self._store.async_impl else _ONE_AT_A_TIME:
                self._store.invalidate_cache()  # drivers would keep a listing for ever
                return getattr(self._store, method)(*arguments, **keywords)

        return _attempt(self.url, call)

    @property
    def identity(self) -> tuple[str, str]:
        """The same for all spellings of a URL. It may hold secrets."""
        return self._store.unstrip_protocol(self._path), repr(self._store.storage_options)

    def entry(self) -> Entry:
        return Entry.of(self._call("info", self._path))

    def entries(self) -> dict[str, Entry]:
        """By name. fsspec's own `walk` and `glob` would pass over a folder that fails."""
        listed = self._call("ls", self._path, detail=True)
        # A bucket may mark a folder with an empty object of the same name.
        listed = sorted(listed, key=lambda each: each["type"] == "directory")
        return {
            each["name"].rstrip("/").rpartition("/")[2]: Entry.of(each)
            for each in listed
            if each["name"].strip("/") != self._path.strip("/")
        }

    def fetch(self, start: int | None = None, end: int | None = None) -> bytes:
        return self._call("cat_file", self._path, start=start, end=end)

    def check_writable(self) -> None:
        parts = Url.of(self.url)
        if is_web(self.url) or schemes_of(self.url)[1:]:
            raise ValueError(f"{self.name} cannot be written: web and chained URLs are only read")
        if not parts.path.rpartition("/")[2]:
            raise ValueError(f"{self.name} must name a file, not a folder")

    def upload(self, local: str) -> None:
        """Whole or not at all."""
        if self._store.async_impl:  # an object store shows an object only once it is whole
            self._call("put_file", local, self._path)
            return
        folder, slash, name = self._path.rpartition("/")
        draft = f"{folder}{slash}{draft_name(name)}"
        try:
            self._call("put_file", local, draft)
            self._call("mv", draft, self._path)
        except BaseException:
            with contextlib.suppress(OSError):  # it may never have been made
                self._call("rm", draft)
            raise


def draft_name(name: str) -> str:
    """Hidden, so that nobody reads it as data."""
    return f".{name[:40]}.{os.urandom(6).hex()}.tmp"


class RemoteFile:
    """One state of a file. A read gives all that was asked of that state, or raises."""

    def __init__(self, url: str) -> None:
        self._remote = Remote(url)
        self._entry = self._remote.entry()
        if self._entry.is_folder:
            raise ValueError(f"{self._remote.name} is a folder, not a file")
        if self._entry.size is None:
            raise TransferError(
                f"{self._remote.name}: the server gives no size, so a download that was cut could "
                "not be told from a whole one; download the file first"
            )
        self.size = self._entry.size
        self._whole = self._fetch(0, self.size) if self.size <= _SMALL_BYTES else None

    def read(self, start: int, size: int) -> bytes:
        end = min(start + size, self.size)
        if self._whole is None and start < end:
            data = self._fetch(start, end)
            if len(data) < self.size:
                return data
            self._whole = data
        return (self._whole or b"")[start:end]

    def _fetch(self, start: int, end: int) -> bytes:
        """That range, or the whole file from a web server that ignores ranges."""
        is_whole = end - start == self.size
        data = self._remote.fetch() if is_whole else self._remote.fetch(start, end)
        if is_whole and len(data) == self.size:  # one request cannot mix two states
            return data
        if self._remote.entry() != self._entry:
            raise TransferError(changed_while_read(self._remote.name))
        if len(data) not in (end - start, self.size):
            raise TransferError(
                f"{self._remote.name}: asked for {end - start:,} bytes, but {len(data):,} came"
            )
        return data

    def open(self, mode: str = "rb") -> IO[bytes]:
        """As `Path.open`, for reading from start to end."""
        return io.BufferedReader(self.open_unbuffered(), min(self.size + 1, REQUEST_BYTES))

    def open_unbuffered(self) -> io.RawIOBase:
        """It fetches no more than is read."""
        return _Cursor(self)


def changed_while_read(name: str) -> str:
    return f"{name} changed while it was being read; try again once nothing is writing to it"


class _Cursor(io.RawIOBase):
    def __init__(self, file: RemoteFile) -> None:
        self._file, self._at = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._file.size)[whence]
        return self._at

    def readall(self) -> bytes:
        return self.read(max(self._file.size - self._at, 0))

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return self.readall()
        data = self._file.read(self._at, size)
        self._at += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
