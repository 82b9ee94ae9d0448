"""`Report`: findings, in any format."""

import json
from typing import Any

from .._base.errors import check_choice
from .._base.files import StrPath, write_atomically
from .._base.naming import public
from .._base.urls import suffix_of
from .._render.data import as_csv, as_json
from .._render.document import Block, Title
from .._render.facts import inputs_of
from .._render.latex import as_latex
from .._render.markdown import as_markdown
from .._render.markup import as_html
from .._render.page import as_page
from .._render.pictures import picture_of
from .._render.terminal import as_plain_text
from .._render.tidy import with_context
from .evaluation import Evaluation
from .findings import ChosenThreshold, ComparedModels, Findings, NothingMeasured
from .keywords import FORMATS, Form
from .label_thresholds import LabelThresholds
from .notation import Digits

PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_BY_SUFFIX = {
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".html": "html",
    ".htm": "html",
    ".tex": "latex",
}
_KINDS = {
    each.kind: each
    for each in (Evaluation, NothingMeasured, ComparedModels, ChosenThreshold, LabelThresholds)
}


def format_of(path: StrPath | None, chosen: str | None) -> str:
    return chosen or _BY_SUFFIX.get(suffix_of(path or ""), "table")


@public
class Report:
    """What the functions of `fastmetrics.reports` return: figures, notes and verdicts.

    It prints as the command does, and shows as tables in a notebook. It keeps the counts as they
    were when it was made.
    """

    _findings: Findings
    _title: str | None
    _printed_as: str
    _digits: Digits

    def __init__(self) -> None:
        raise TypeError("a Report comes from fm.reports.evaluate, compare, merge or threshold")

    @classmethod
    def _of(
        cls, findings: Findings, title: str | None, printed_as: str, digits: Digits
    ) -> "Report":
        report = cls.__new__(cls)
        report._findings, report._title, report._printed_as = findings, title, printed_as
        report._digits = digits
        return report

    @property
    def passed(self) -> bool | None:
        """Whether every gate passed. None if there is no gate."""
        return self._findings.passed

    @property
    def result(self) -> Any:
        """The `Confusion`, `Scores`, `Slices`, `Comparison` or `Threshold` behind the figures.

        A report on the thresholds of multilabel scores has a dict with one for each label.
        """
        return self._findings.result

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON, as plain data. An undefined value is None."""
        return json.loads(self._text("json"))

    def write(self, path: StrPath, *, format: Form | None = None) -> None:
        """Writes the report to a path or a URL, whole or not at all.

        By default the name's ending chooses the format: .json, .csv, .md, .html, .tex, or else a
        table. With .png, .svg, .pdf or .jpg, the file is a picture of the charts.
        """
        check_choice("format", format, (None, *FORMATS))
        suffix = suffix_of(path)
        if format is None and suffix in PICTURES:
            # Its charts are the same in every format, and a table's summary is the quickest.
            with self._digits.applied():
                write_atomically(path, picture_of(self._blocks("table"), suffix[1:]))
        else:
            write_atomically(path, self._file_content(format_of(path, format)))

    def __bool__(self) -> bool:
        raise TypeError("a Report is neither true nor false; test its gates with report.passed")

    def __str__(self) -> str:
        return self._text(self._printed_as).removesuffix("\n")

    def __repr__(self) -> str:
        return self._text("table").removesuffix("\n")

    def _repr_html_(self) -> str:
        with self._digits.applied():
            return as_html(self._blocks("table"))

    def _failures(self) -> list[str]:
        with self._digits.applied():
            return self._findings.failures()

    def _blocks(self, form: str) -> list[Block]:
        blocks = self._findings.blocks(form)
        return [Title(self._title), *blocks] if self._title else blocks

    def _text(self, form: str, width: int | None = None) -> str:
        summary = self._findings.summary(form)
        if self._title:
            summary = {"title": self._title} | summary
        match form:
            case "json":
                return as_json(summary)
            case "csv":
                return as_csv(with_context(self._findings.rows(), summary))
        with self._digits.applied():
            match form:
                case "markdown":
                    return as_markdown(self._blocks(form))
                case "latex":
                    return as_latex(self._blocks(form))
                case "html":
                    title = self._title or f"{self._findings.noun} of {inputs_of(summary)}"
                    return as_page(title, self._findings.blocks(form))
            return as_plain_text(self._blocks(form), width)

    def _file_content(self, form: str) -> bytes:
        text = self._text(form)
        # Spreadsheets read a CSV file as UTF-8 only if it starts with the mark.
        encoding = "utf-8-sig" if form == "csv" and not text.isascii() else "utf-8"
        return text.encode(encoding, "backslashreplace")

    # Pickles name only public classes, so they outlive changes to the others.
    def __getstate__(self) -> dict[str, Any]:
        own = {"kind": self._findings.kind, "title": self._title, "format": self._printed_as}
        return own | self._digits._asdict() | {"findings": self._findings.state()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._findings = _KINDS[state["kind"]].of_state(state["findings"])
        self._title, self._printed_as = state["title"], state["format"]
        self._digits = Digits(state.get("digits"), state.get("percent", False))
