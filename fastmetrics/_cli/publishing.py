"""Writes a command's result in the format that was asked for."""

import errno
import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .._base.errors import warn
from .._base.files import write_atomically
from .._render.data import as_csv, as_json
from .._render.document import Block
from .._render.facts import inputs_of
from .._render.markdown import as_markdown
from .._render.page import as_page
from .._render.pictures import picture_of
from .._render.terminal import as_plain_text
from .._render.tidy import with_context
from .console import is_terminal

_BY_SUFFIX = {".json": "json", ".csv": "csv", ".md": "markdown", ".html": "html", ".htm": "html"}


def format_of(arguments: Namespace) -> str:
    return arguments.format or _BY_SUFFIX.get(Path(arguments.output or "").suffix.lower(), "table")


def _outputs_meet() -> bool:
    """Whether standard output and standard error show in one place, as they do after 2>&1."""
    if is_terminal(sys.stdout) and is_terminal(sys.stderr):
        return True
    try:
        out, err = (os.fstat(stream.fileno()) for stream in (sys.stdout, sys.stderr))
    except (AttributeError, OSError, ValueError):  # closed, or not a file at all
        return False
    return bool(out.st_ino) and os.path.samestat(out, err)  # Windows numbers every pipe 0


def _width(arguments: Namespace) -> int | None:
    """A file gets the same bytes whatever the terminal."""
    known = is_terminal(sys.stdout) or "COLUMNS" in os.environ
    return shutil.get_terminal_size().columns if known and not arguments.output else None


def _write_out(content: bytes) -> None:
    """All of it, or raises."""
    rest = memoryview(content)
    try:
        while rest:  # an unbuffered stream may take only a part, and says why at the next try
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.flush()
    except OSError as error:
        # Python would complain again as it flushes at exit, and change the exit status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno == errno.EINVAL:  # how Windows says that the pipe is closed
            raise BrokenPipeError from None
        raise OSError(error.errno, error.strerror, "standard output") from None


def publish(
    arguments: Namespace,
    result: dict[str, Any],
    kind: str,
    blocks: Callable[[], Sequence[Block]],
    rows: Callable[[], Sequence[Sequence[Any]]],
) -> None:
    """Makes everything before it writes anything."""
    form, notes = format_of(arguments), result["notes"]
    layouts: dict[str, Callable[[], str]] = {
        "json": lambda: as_json(result),
        "csv": lambda: as_csv(with_context(rows(), result)),
        "table": lambda: as_plain_text(blocks(), _width(arguments)),
        "markdown": lambda: as_markdown(blocks()),
        "html": lambda: as_page(f"{kind} of {inputs_of(result)}", blocks()),
    }
    text = layouts[form]()
    if arguments.plot:
        write_atomically(
            arguments.plot, picture_of(blocks(), Path(arguments.plot).suffix[1:].lower())
        )
    if arguments.output:
        # Spreadsheets read a CSV file as UTF-8 only if it starts with the mark.
        encoding = "utf-8-sig" if form == "csv" and not text.isascii() else "utf-8"
        write_atomically(arguments.output, text.encode(encoding, "backslashreplace"))
    else:
        encoding = sys.stdout.encoding if form == "table" else "utf-8"
        _write_out(text.encode(encoding, "backslashreplace"))
    if arguments.output or not _outputs_meet():
        for note in notes:
            warn(note)
