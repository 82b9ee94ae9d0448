"""The files that a report is asked to write, and the checks on them."""

import os
import stat
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .._base.errors import InvalidParameterError, check_choice, optional, shown
from .._base.files import write_atomically
from .._base.notes import Notes
from .._readers.files import STANDARD_INPUT, expand, would_include
from .evaluated import paths_of
from .findings import Findings
from .keywords import FORMATS
from .report import PICTURES, Report, format_of


class Outputs(NamedTuple):
    title: str | None
    format: str | None
    output: str | None
    plot: str | None
    save: str | None = None
    errors: str | None = None

    @classmethod
    def checked(cls, title: Any, format: Any, **files: Any) -> "Outputs":
        check_choice("format", format, (None, *FORMATS))
        if not isinstance(title, str | None):
            raise InvalidParameterError(f"title must be text, not {shown(title)}")
        for name, path in files.items():
            if not isinstance(path, str | os.PathLike | None):
                raise InvalidParameterError(f"{name} must be a file's name, not {shown(path)}")
        return cls(
            title, format, **{name: path and os.fspath(path) for name, path in files.items()}
        )

    @property
    def form(self) -> str:
        """That the report is first wanted in."""
        return format_of(self.output, self.format)

    def check(self, sources: Sequence[Any], notes: Notes, *, entities: bool = False) -> None:
        """Before the long work, not after it."""
        names = ("output", "plot", "save", "errors")
        paths = {f"--{name}": path for name in names if (path := getattr(self, name))}
        patterns = [path for source in sources for path in paths_of(source)]
        files = expand(patterns, Notes(), entities=entities) if paths and patterns else []
        inputs = [found for path in files if (found := _file_at(path))]
        for option, path in paths.items():
            if Path(path).is_dir() or not Path(path).resolve().parent.is_dir():
                raise ValueError(f"{option} {path} must name a file in a folder that exists")
            if Path(path).exists() and any(
                os.path.samestat(Path(path).stat(), each) for each in inputs
            ):
                raise ValueError(f"{option} {path} would overwrite an input")
            if any(would_include(pattern, path) for pattern in patterns):
                notes.add(
                    f"{option} {path} lies among the inputs, so the next run would read it too."
                )
        if len(set(map(os.path.realpath, paths.values()))) < len(paths):
            raise ValueError(f"{' and '.join(paths)} must name different files")
        if self.plot:
            if Path(self.plot).suffix.lower() not in PICTURES:
                raise ValueError(f"--plot needs a name that ends in one of {', '.join(PICTURES)}")
            optional("matplotlib", "cli")

    def report(self, findings: Findings) -> Report:
        """With its picture and its file written. `format` is for that file, or else for `str`."""
        report = Report._of(findings, self.title, "table" if self.output else self.form)
        if findings.has_figures:
            # Made first, so that a fault in it leaves no picture behind.
            content = report._file_content(self.form) if self.output else b""
            if self.plot:
                report.write(self.plot)
            if self.output:
                write_atomically(self.output, content)
        return report


def _file_at(path: str) -> os.stat_result | None:
    """If the input is a file on disk, as standard input too can be."""
    try:
        found = os.fstat(sys.stdin.fileno()) if path == STANDARD_INPUT else Path(path).stat()
    except OSError:
        return None
    return found if stat.S_ISREG(found.st_mode) else None
