"""Writing a file so that readers see the old one or the new one, never a part."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO

StrPath = str | os.PathLike[str]
_MOST_LINKS = 40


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
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None


@contextlib.contextmanager
def scratch_beside(path: StrPath) -> Iterator[IO[bytes]]:
    """A file with no name, on that file's disk: the system's folder for such may be in memory."""
    import tempfile  # it would slow the import of the package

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


def write_atomically(path: StrPath, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
