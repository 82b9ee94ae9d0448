"""The files that a report is asked to write, and the checks on them."""

import os
import stat
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .._base.errors import InvalidParameterError, check_choice, optional, shown
from .._base.files import check_replaceable, write_atomically
from .._base.notes import Notes
from .._base.remote import Remote
from .._base.urls import is_url, location, redacted, suffix_of
from .._readers.files import STANDARD_INPUT, expand, real_paths, would_include
from .evaluated import paths_of
from .findings import Findings
from .keywords import FORMATS
from .notation import Digits
from .report import PICTURES, Report, format_of


class Outputs(NamedTuple):
    title: str | None
    format: str | None
    output: str | None
    plot: str | None
    save: str | None = None
    errors: str | None = None
    digits: Digits = Digits()

    @classmethod
    def checked(
        cls, title: Any, format: Any, digits: Any = None, percent: Any = False, **files: Any
    ) -> "Outputs":
        check_choice("format", format, (None, *FORMATS))
        if not isinstance(title, str | None):
            raise InvalidParameterError(f"title must be text, not {shown(title)}")
        for name, path in files.items():
            if not isinstance(path, str | os.PathLike | None):
                raise InvalidParameterError(f"{name} must be a file's name, not {shown(path)}")
        paths = {name: path and location(path) for name, path in files.items()}
        return cls(title, format, **paths, digits=Digits.checked(digits, percent))

    @property
    def form(self) -> str:
        """That the report is first wanted in."""
        return format_of(self.output, self.format)

    def check(self, sources: Sequence[Any], notes: Notes, *, entities: bool = False) -> None:
        """Before the long work, not after it."""
        names = ("output", "plot", "save", "errors")
        paths = {f"--{name}": path for name in names if (path := getattr(self, name))}
        patterns = [location(path) for source in sources for path in paths_of(source)]
        for option, path in paths.items():
            named = f"{option} {redacted(path)}"
            if is_url(path):
                Remote(path).check_writable()
            elif not _is_place_for_a_file(Path(path)):
                raise ValueError(f"{named} must name a file in a folder that exists")
            if _is_input(path, patterns, entities=entities):
                raise ValueError(f"{named} would overwrite an input")
            if not is_url(path):
                check_replaceable(path)
            if any(would_include(pattern, path) for pattern in patterns):
                notes.add(f"{named} lies among the inputs, so the next run would read it too.")
        places = {Remote(p).identity if is_url(p) else real_paths([p])[0] for p in paths.values()}
        if len(places) < len(paths):
            raise ValueError(f"{' and '.join(paths)} must name different files")
        if self.plot:
            if suffix_of(self.plot) not in PICTURES:
                raise ValueError(f"--plot needs a name that ends in one of {', '.join(PICTURES)}")
            optional("matplotlib", "cli")

    def report(self, findings: Findings) -> Report:
        """With its picture and its file written. `format` is for that file, or else for `str`."""
        report = Report._of(
            findings, self.title, "table" if self.output else self.form, self.digits
        )
        if findings.has_figures:
            # Made first, so that a fault in it leaves no picture behind.
            content = report._file_content(self.form) if self.output else b""
            if self.plot:
                report.write(self.plot)
            if self.output:
                write_atomically(self.output, content)
        return report


def _is_place_for_a_file(path: Path) -> bool:
    """A device such as Windows's NUL exists, but in no folder."""
    return not path.is_dir() if path.exists() else path.resolve().parent.is_dir()


def _is_input(path: str, patterns: list[str], *, entities: bool) -> bool:
    """Only the inputs that could hold the file are listed, since listing a bucket is slow."""
    if is_url(path):
        near = [p for p in filter(is_url, patterns) if "**" in p or would_include(p, path)]
        files = expand(near, Notes(), entities=entities) if near else []
        return Remote(path).identity in (Remote(each).identity for each in files)
    near = [each for each in patterns if not is_url(each)] if Path(path).exists() else []
    inputs = map(_file_at, expand(near, Notes(), entities=entities) if near else [])
    return any(each and os.path.samestat(Path(path).stat(), each) for each in inputs)


def _file_at(path: str) -> os.stat_result | None:
    """If the input is a file on disk, as standard input too can be."""
    try:
        found = os.fstat(sys.stdin.fileno()) if path == STANDARD_INPUT else Path(path).stat()
    except OSError:
        return None
    return found if stat.S_ISREG(found.st_mode) else None
