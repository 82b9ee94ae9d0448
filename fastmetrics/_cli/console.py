"""What the commands share: the job from the options, checks on the outputs, the progress bar."""

import contextlib
import dataclasses
import os
import stat
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from .._base.errors import optional
from .._base.notes import Notes
from .._bulk.conditions import conditions_of
from .._bulk.job import Job, Progress
from .._bulk.selection import BLANK, FILTERED, UNLABELLED
from .._readers.batch import Format
from .._readers.files import STANDARD_INPUT, expand, would_include

_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_SECONDS_BEFORE_A_BAR = 0.5


def job_of(arguments: Namespace, **more: Any) -> Job:
    given = vars(arguments)
    fields = {each.name: given[each.name] for each in dataclasses.fields(Job) if each.name in given}
    fields |= {
        name: tuple(given.get(name) or ()) for name in ("true", "pred", "correct", "by", "on", "na")
    }
    fields["score"] = () if given.get("score") is None else (arguments.score,)
    fields["where"] = conditions_of(arguments.where)
    form = Format(**{f.name: given[f.name] for f in dataclasses.fields(Format) if f.name in given})
    return Job(**fields | more, form=form)


def reading_summary(notes: Notes) -> dict[str, Any]:
    """What every report says of the rows that were not counted, and of how the others were read."""
    left_out = {"n_filtered": notes.rows[FILTERED], "n_unlabelled": notes.rows[UNLABELLED]}
    left_out["n_blank"] = sum(n for note, n in notes.rows.items() if note.startswith(BLANK))
    return left_out | {"notes": notes.sentences()}


def _file_at(path: str) -> os.stat_result | None:
    """If the input is a file on disk, as standard input too can be."""
    try:
        found = os.fstat(sys.stdin.fileno()) if path == STANDARD_INPUT else Path(path).stat()
    except OSError:
        return None
    return found if stat.S_ISREG(found.st_mode) else None


def _is_standard_output(path: str | None) -> bool:
    with contextlib.suppress(OSError):  # there is no such file yet, or no descriptor
        return bool(path and os.path.samestat(Path(path).stat(), os.fstat(sys.stdout.fileno())))
    return False


def check_outputs(arguments: Namespace, notes: Notes) -> None:
    """Before the long work, not after it."""
    paths = {
        f"--{name}": path
        for name in ("output", "plot", "save", "errors")
        if (path := vars(arguments).get(name))
    }
    sources = [*arguments.files, *filter(None, [vars(arguments).get("gold")])]
    if sys.stdout is None and not arguments.output:
        raise ValueError("standard output is closed; name a file with --output")
    if sys.stdin is None and STANDARD_INPUT in sources:
        raise ValueError("standard input is closed")
    files = (
        expand(sources, Notes(), entities=bool(vars(arguments).get("entities"))) if paths else []
    )
    inputs = [found for path in files if (found := _file_at(path))]
    for option, path in paths.items():
        if Path(path).is_dir() or not Path(path).resolve().parent.is_dir():
            raise ValueError(f"{option} {path} must name a file in a folder that exists")
        if Path(path).exists() and any(
            os.path.samestat(Path(path).stat(), each) for each in inputs
        ):
            raise ValueError(f"{option} {path} would overwrite an input")
        if any(would_include(source, path) for source in sources):
            notes.add(f"{option} {path} lies among the inputs, so the next run would read it too.")
    if len(set(map(os.path.realpath, paths.values()))) < len(paths):
        raise ValueError(f"{' and '.join(paths)} must name different files")
    if not arguments.output and _is_standard_output(paths.get("--errors")):
        raise ValueError("--errors names the file that takes the report from standard output")
    if arguments.plot:
        if Path(arguments.plot).suffix.lower() not in _PICTURES:
            raise ValueError(f"--plot needs a name that ends in one of {', '.join(_PICTURES)}")
        optional("matplotlib", "cli")


def is_terminal(stream: IO[str] | None) -> bool:
    return stream is not None and stream.isatty()


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """On a terminal, once the work has proved to be long."""
    if not is_terminal(sys.stderr):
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

    def show(rows: int, share: float | None) -> None:
        bar.update(
            task, total=share and 1, completed=share or 0, rows=f"{rows:,} rows" if rows else ""
        )
        if not rows or time.monotonic() - began > _SECONDS_BEFORE_A_BAR:
            bar.start()

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()
