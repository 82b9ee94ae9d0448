"""The terminal's matters: standard input and output, and the progress bar."""

import contextlib
import errno
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from .._base.errors import optional, warn
from .._base.urls import location
from .._readers.files import STANDARD_INPUT
from .._reports.report import Report, format_of

_SECONDS_BEFORE_A_BAR = 0.5


def check_streams(files: Sequence[str], keywords: Mapping[str, Any]) -> None:
    """Before the long work, not after it."""
    if sys.stdout is None and not keywords["output"]:
        raise ValueError("standard output is closed; name a file with --output")
    if sys.stdin is None and any(
        path.rpartition("=")[2] == STANDARD_INPUT for path in [*files, keywords.get("gold") or ""]
    ):
        raise ValueError("standard input is closed")
    if not keywords["output"] and _is_standard_output(keywords.get("errors")):
        raise ValueError("--errors names the file that takes the report from standard output")


def show(report: Report, output: str | None, format: str | None) -> None:
    """The report, unless it went to a file; and its notes, unless they are in sight already."""
    form, printed = format_of(output, format), not output and report._findings.has_figures
    if printed:
        encoding = sys.stdout.encoding if form == "table" else "utf-8"
        _write_out(report._text(form, _width()).encode(encoding, "backslashreplace"))
    if not (printed and _outputs_meet()):
        for note in report._findings.summary(form)["notes"]:
            warn(note)


def _is_standard_output(path: str | None) -> bool:
    with contextlib.suppress(OSError):  # there is no such file yet, or no descriptor
        return bool(
            path and os.path.samestat(Path(location(path)).stat(), os.fstat(sys.stdout.fileno()))
        )
    return False


def _outputs_meet() -> bool:
    """Whether standard output and standard error show in one place, as they do after 2>&1."""
    if _is_terminal(sys.stdout) and _is_terminal(sys.stderr):
        return True
    try:
        out, err = (os.fstat(stream.fileno()) for stream in (sys.stdout, sys.stderr))
    except (AttributeError, OSError, ValueError):  # closed, or not a file at all
        return False
    return bool(out.st_ino) and os.path.samestat(out, err)  # Windows numbers every pipe 0


def _width() -> int | None:
    known = _is_terminal(sys.stdout) or "COLUMNS" in os.environ
    return shutil.get_terminal_size().columns if known else None


def _write_out(content: bytes) -> None:
    """All of it, or raises."""
    rest = memoryview(content)
    try:
        while rest:  # an unbuffered stream may take only a part, and says why at the next try
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.flush()
    except OSError as error:
        if error.errno == errno.EINVAL:  # how Windows says that the pipe is closed
            raise BrokenPipeError from None
        raise OSError(error.errno, error.strerror, "standard output") from None


def _is_terminal(stream: IO[str] | None) -> bool:
    """Not by `isatty`, which on Windows is true of NUL too."""
    with contextlib.suppress(OSError, ValueError):
        if stream is not None:
            os.get_terminal_size(stream.fileno())
            return True
    return False


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, float | None], None] | None]:
    """On a terminal, once the work has proved to be long."""
    if not _is_terminal(sys.stderr):
        yield None
        return
    rich = optional("rich.progress", "cli")
    columns = (
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        "{task.fields[rows]}",
        rich.TimeElapsedColumn(),
    )
    bar = rich.Progress(
        *columns, console=optional("rich.console", "cli").Console(stderr=True), transient=True
    )
    task, began = bar.add_task("", total=None, rows=""), time.monotonic()

    def move(rows: int, share: float | None) -> None:
        bar.update(
            task, total=share and 1, completed=share or 0, rows=f"{rows:,} rows" if rows else ""
        )
        if not rows or time.monotonic() - began > _SECONDS_BEFORE_A_BAR:
            bar.start()

    try:
        yield move
    finally:
        if bar.live.is_started:
            bar.stop()
