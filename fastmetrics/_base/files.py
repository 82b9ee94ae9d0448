"""Opens a path or a URL. Readers of what is written see the old file or the new, never a part."""

import contextlib
import errno
import io
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from .remote import Remote, RemoteFile, draft_name
from .urls import is_url, location, redacted, suffix_of

StrPath = str | os.PathLike[str]
_MOST_LINKS = 40


def open_unbuffered(path: StrPath) -> io.RawIOBase:
    """For reading a part of a file, or all of it at once."""
    path = location(path)
    return RemoteFile(path).open_unbuffered() if is_url(path) else io.FileIO(path)


def descriptor_named(path: StrPath) -> int | None:
    """The open file that a name such as /dev/stdout stands for."""
    link = Path(path).absolute()
    for _ in range(_MOST_LINKS):
        if link.name.isdecimal() and link.parent.resolve() == Path("/dev/fd").resolve():
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


@contextlib.contextmanager
def blaming(path: StrPath) -> Iterator[None]:
    """An error names the file that the user asked for, and not one that stands in for it."""
    try:
        yield
    except OSError as error:
        name = redacted(os.fspath(path))
        raise OSError(error.errno, error.strerror or str(error), name) from None


@contextlib.contextmanager
def scratch_beside(path: StrPath) -> Iterator[IO[bytes]]:
    """A file with no name, on that file's disk: the system's folder for such may be in memory."""
    import tempfile  # it would slow the import of the package

    folder = None if is_url(path := location(path)) else Path(path).absolute().parent
    with blaming(path):
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    try:
        yield file
    finally:
        with contextlib.suppress(OSError):  # a full disk has been reported, and would be again
            file.close()


def check_replaceable(path: StrPath) -> None:
    """Windows replaces no file that is open or read-only, and says only that access is denied."""
    file = Path(path)
    if os.name != "nt" or not file.is_file():
        return
    if not os.access(file, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only", os.fspath(path))
    try:
        file.rename(file)  # changes nothing, but needs what replacing does
    except PermissionError:
        cause = "it is open in a program, or is not yours to replace; close it, or use another name"
        raise PermissionError(errno.EACCES, cause, os.fspath(path)) from None


@contextlib.contextmanager
def replacing(path: StrPath) -> Iterator[IO[bytes]]:
    """A draft that takes the file's place once it is whole, and otherwise is removed."""
    if is_url(path := location(path)):
        with _uploading(path) as file:
            yield file
        return
    target = Path(path)
    if (descriptor := descriptor_named(path)) is not None:  # it may be appending to a log
        with os.fdopen(descriptor, "wb", closefd=False) as file:
            yield file
        return
    if target.exists() and not target.is_file():  # a pipe or a device must not be replaced
        with target.open("wb") as file:
            yield file
        return
    target = target.resolve()  # a symbolic link stays one
    draft = target.with_name(draft_name(target.name))
    try:
        with blaming(path):
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            check_replaceable(target)
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            draft.replace(target)
    finally:
        if draft.exists():
            draft.unlink()


@contextlib.contextmanager
def _uploading(url: str) -> Iterator[IO[bytes]]:
    """The draft is local, as fsspec's files are sent when closed, even by an exception."""
    import tempfile

    target = Remote(url)
    target.check_writable()
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(
            folder, "draft" + suffix_of(url)
        )  # from which a store takes the content's type
        with blaming(url), draft.open("wb") as file:
            yield file
        target.upload(str(draft))


def write_atomically(path: StrPath, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
