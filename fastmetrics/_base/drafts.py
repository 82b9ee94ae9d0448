"""Writing a file bit by bit, so that readers see the old one or the new one, never a part."""

import contextlib
import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from .files import StrPath, descriptor_named


@contextlib.contextmanager
def blaming(path: StrPath) -> Iterator[None]:
    """An error names the file that the user asked for, and not one that stands in for it."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None


@contextlib.contextmanager
def scratch_beside(path: StrPath) -> Iterator[IO[bytes]]:
    """A file with no name, on that file's disk: the system's folder for such may be in memory."""
    with blaming(path):
        file = tempfile.TemporaryFile(dir=Path(path).absolute().parent)  # noqa: SIM115
    try:
        yield file
    finally:
        with contextlib.suppress(OSError):  # a full disk has been reported, and would be again
            file.close()


@contextlib.contextmanager
def replacing(path: StrPath) -> Iterator[IO[bytes]]:
    """A draft that takes the file's place once it is whole, and otherwise is removed."""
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
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        with blaming(path):
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            draft.replace(target)
    finally:
        if draft.exists():
            draft.unlink()
