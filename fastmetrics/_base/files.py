"""Writing a file so that readers see the old one or the new one, never a part."""

import os
import stat
from pathlib import Path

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


def write_atomically(path: StrPath, content: bytes) -> None:
    target = Path(path)
    if (descriptor := descriptor_named(path)) is not None:  # it may be appending to a log
        with os.fdopen(descriptor, "wb", closefd=False) as file:
            file.write(content)
        return
    if target.exists() and not target.is_file():  # a pipe or a device must not be replaced
        target.write_bytes(content)
        return
    target = target.resolve()  # a symbolic link stays one
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
