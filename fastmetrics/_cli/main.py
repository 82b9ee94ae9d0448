"""Runs a command, and turns whatever ends it into one message and an exit status."""

import contextlib
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from .._base.urls import with_urls_redacted
from .._render.names import visible
from .._reports.progress import PROGRESS_BAR
from .arguments import parser

DONE, FAILED, BAD_INPUT, OWN_FAULT = 0, 1, 2, 70


def say(message: str) -> None:
    if sys.stderr is not None:  # or `print` would take standard output
        with contextlib.suppress(OSError):
            print(f"fastmetrics: {visible(message)}", file=sys.stderr)


def _terminated(number: int, _frame: Any) -> NoReturn:
    raise SystemExit(128 + number)  # unwinds, so that no draft of a file is left


@contextlib.contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """A program that calls `main` gets its own handler back."""
    previous = signal.getsignal(signal.SIGTERM)  # None if C code set it; that cannot be restored
    if previous is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGTERM, _terminated)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextlib.contextmanager
def _dropping_refused_output() -> Iterator[None]:
    """Python would try it again at exit, complain, and change the exit status."""
    try:
        yield
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _run(function: str, files: list[str], **keywords: Any) -> Any:
    from .. import reports  # --help is quicker without these
    from .console import check_streams, progress_bar, show

    check_streams(files, keywords)
    token = PROGRESS_BAR.set(progress_bar)
    try:
        report = getattr(reports, function)(files, **keywords)
    finally:
        PROGRESS_BAR.reset(token)
    show(report, keywords["output"], keywords["format"])
    return report


@_dropping_refused_output()
def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    try:
        with _unwinding_on_sigterm(), warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"note: {message}")
            report = _run(**vars(arguments))
        for failure in report._failures():
            say(failure)
    except BrokenPipeError:
        return 141
    except KeyboardInterrupt:
        say("interrupted")
        return 130
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return BAD_INPUT
    except (ValueError, MemoryError, ModuleNotFoundError) as error:
        say(f"error: {error or 'out of memory'}".replace("\n", " "))
        return BAD_INPUT
    except Exception:  # Python's own status would be that of a failed gate
        print(with_urls_redacted(traceback.format_exc()), end="", file=sys.stderr)
        return OWN_FAULT
    return FAILED if report.passed is False else DONE
