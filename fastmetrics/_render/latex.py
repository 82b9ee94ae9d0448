"""A report's main tables as booktabs, for a paper to `\\input`. All else is in its comments.

There is no float, so the author chooses the place, the caption and the size of the type.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .bands import even_bands
from .document import Block, Cell, Facts, Grid, Mark, Title, Verdict, Warnings
from .latex_text import CHARACTER, CHARACTER_DEFINITION, latex_text, printed_length
from .names import name_lines, short_names, visible
from .numbers import ROUGH

# In points, for the article class at 10pt, whose page is as narrow as most.
_PAGE_WIDTH, _LETTER, _GAP = 345, 5, 12
_MOST_LINES = 36  # of a tabular, which cannot go on to the next page
# In letters. The columns of names share a line, and only a lead has so many headings to fit.
_NAMES_LINE, _HEADING_LINE, _LEAD_HEADING_LINE, _LONGEST_NAME = 32, 20, 10, 80
_COMMANDS: dict[Mark, str] = {"best": r"\textbf", "tied": r"\underline"}
_MARKS: dict[Mark, str] = {"best": "Bold marks", "tied": "A line marks"}
_MINUS = re.compile(r"(?<!\w)-(?=[\d>])")


class _Box(NamedTuple):
    """A cell as it is typeset."""

    source: str
    width: int
    height: int = 1


def as_latex(blocks: Sequence[Block]) -> str:
    grids = [block for block in blocks if isinstance(block, Grid) and block.role != "detail"]
    leads = [grid for grid in grids if grid.role == "lead"]
    parts = [part for grid in leads or grids for part in _typeset(grid)]
    if not leads:  # whose legend says all there is to say
        is_rough = any(grid.has_rough_interval for grid in grids)
        remarks = [block for block in blocks if isinstance(block, str)]
        parts += [_note(each) for each in remarks if is_rough or not each.startswith(ROUGH)]
    body = "\\par\\medskip\n".join(parts)
    comments = [r"Needs \usepackage{booktabs}.", *(c for each in blocks for c in _comments(each))]
    if CHARACTER + "{" in body:
        comments.append("Warning: pdflatex lacks some of these letters, and shows code points.")
        body = f"{CHARACTER_DEFINITION}%\n{body}"
    return "".join(f"% {visible(line)}\n" for line in comments) + body


def _comments(block: Block) -> list[str]:
    match block:
        case str(text) | Title(text):
            return [text]
        case Verdict(_, headline, reasons):
            return [headline, *(f"- {each}" for each in reasons)]
        case Warnings(notes):
            return [f"Warning: {each}" for each in notes]
        case Facts(_, rows):
            return [f"{name}: {text}" for name, text in rows]
    return []


def _note(text: str) -> str:
    return f"{{\\noindent\\footnotesize {latex_text(text)}\\par}}\n"


def _typeset(grid: Grid) -> Iterator[str]:
    """As many tabulars as it takes to fit pages, each table with what it shows."""
    headings, *rows = _boxes(grid)
    widths = [max(box.width for box in column) for column in zip(headings, *rows, strict=True)]
    bands = even_bands(widths, grid.names, _GAP, _PAGE_WIDTH)
    step = max(_MOST_LINES // max(box.height for row in rows for box in row), 1)
    # A lead's title goes with its legend, as the author's caption will stand above it.
    is_lead = grid.role == "lead"
    title = _note(grid.title) + "\\nopagebreak\\smallskip\n" if grid.title and not is_lead else ""
    for band in bands:
        for start in range(0, len(rows), step):
            table = [[row[at] for at in band] for row in (headings, *rows[start : start + step])]
            yield title + _tabular(table, grid.names, stretched=len(bands) > 1)
            title = ""
    if sentences := ([f"{grid.title}."] if is_lead else []) + grid.legend_with(_MARKS):
        yield _note(" ".join(sentences))


def _tabular(table: list[list[_Box]], names: int, *, stretched: bool) -> str:
    """The bands of one table are `stretched` to one width."""
    columns = "l" * names + "r" * (len(table[0]) - names)
    name, start = (
        ("tabular*", r"{\linewidth}{@{\extracolsep{\fill}}") if stretched else ("tabular", "{@{}")
    )
    headings, *rows = (" & ".join(box.source for box in row) + r" \\" for row in table)
    lines = [
        rf"\noindent\begin{{{name}}}{start}{columns}@{{}}}}",
        r"\toprule",
        headings,
        r"\midrule",
    ]
    return "\n".join([*lines, *rows, r"\bottomrule", rf"\end{{{name}}}%", ""])


def _boxes(grid: Grid) -> list[list[_Box]]:
    """By row, with the headings first."""
    words = [*grid.headings, *(str(cell) for row in grid.rows for cell in row[: grid.names])]
    short = short_names(words, _LONGEST_NAME)
    name_line = max(_NAMES_LINE // grid.names, _LEAD_HEADING_LINE)
    heading_line = _LEAD_HEADING_LINE if grid.role == "lead" else _HEADING_LINE
    headings = [
        _stacked(short[text], name_line, "b", "l")
        if at < grid.names
        else _stacked(short[text], heading_line, "b", "r")
        for at, text in enumerate(grid.headings)
    ]
    rows = [
        [
            *(_stacked(short[str(cell)], name_line, "t", "l") for cell in row[: grid.names]),
            *map(_figure, row[grid.names :]),
        ]
        for row in grid.rows
    ]
    return [headings, *rows]


def _stacked(name: str, width: int, anchor: str, align: str) -> _Box:
    """A long name takes several lines."""
    lines = name_lines(name, width)
    source = r"\\".join(map(latex_text, lines))
    if lines[1:]:
        source = rf"\begin{{tabular}}[{anchor}]{{@{{}}{align}@{{}}}}{source}\end{{tabular}}"
    return _Box(source, _LETTER * max(map(printed_length, lines)), len(lines))


def _figure(given: str | Cell) -> _Box:
    cell = given if isinstance(given, Cell) else Cell(given)
    text, doubt = (
        latex_text(_MINUS.sub("\N{MINUS SIGN}", each)) for each in (cell.text, cell.doubt.strip())
    )
    source = f"{_COMMANDS[cell.mark]}{{{text}}}" if cell.mark else text
    source += rf"\,{{\footnotesize {doubt}}}" if doubt else ""
    return _Box(source, _LETTER * len(cell.text) + (_LETTER - 1) * len(cell.doubt))
