"""Results as terminal text, Markdown, HTML, JSON and CSV. Users' text stays text in each."""

import csv
import html
import io
import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .document import Block, Grid, Heat, amount, brief, shortened, visible

_LONGEST_NAME = 60


def _width(text: str) -> int:
    """In terminal cells."""
    if text.isascii():
        return len(text)
    marks = sum(unicodedata.category(char) in ("Mn", "Me", "Cf") for char in text)
    return len(text) - marks + sum(unicodedata.east_asian_width(char) in "WF" for char in text)


def _text_grid(grid: Grid) -> str:
    rows = [
        [shortened(visible(cell), _LONGEST_NAME) for cell in row]
        for row in [grid.headings, *grid.rows]
    ]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])

    def padded(cell: str, column: int) -> str:
        space = " " * (widths[column] - _width(cell))
        return cell + space if column < grid.names else space + cell

    lines = ["  ".join(map(padded, row, range(len(row)))).rstrip() for row in rows]
    return "\n".join([visible(grid.title), *lines] if grid.title else lines)


def _paragraphs(
    blocks: Iterable[Block], text: Callable[[str], str], grid: Callable[[Grid], str]
) -> str:
    parts = [
        text(each) if isinstance(each, str) else grid(each)
        for each in blocks
        if not isinstance(each, Heat)
    ]
    return "\n\n".join(parts) + "\n"


def as_plain_text(blocks: Iterable[Block]) -> str:
    return _paragraphs(blocks, visible, _text_grid)


def _markdown(text: str) -> str:
    text = html.escape(visible(text), quote=False)
    # The last three alternatives keep addresses from turning into links, and names into emoji.
    return re.sub(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])|@|:(?=\S)|(?<=www)\.", r"\\\g<0>", text)


def _markdown_grid(grid: Grid) -> str:
    rows = [[_markdown(cell) for cell in row] for row in [grid.headings, *grid.rows]]
    rows.insert(1, ["---"] * grid.names + ["---:"] * (len(grid.headings) - grid.names))
    title = f"### {_markdown(grid.title)}\n\n" if grid.title else ""
    return title + "\n".join(f"| {' | '.join(row)} |" for row in rows)


def as_markdown(blocks: Iterable[Block]) -> str:
    return _paragraphs(blocks, _markdown, _markdown_grid)


def html_text(text: str) -> str:
    # Notebooks typeset what lies between dollars, unless they are in separate elements.
    return (
        html.escape(visible(text)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")
    )


def _html_grid(grid: Grid) -> str:
    def row(cells: list[str], tag: str) -> str:
        sides = ["left"] * grid.names + ["right"] * (len(cells) - grid.names)
        inner = (
            f'<{tag} style="text-align:{side}">{html_text(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(inner)}</tr>"

    title = f"<h3>{html_text(grid.title)}</h3>\n" if grid.title else ""
    body = "\n".join(row(cells, "td") for cells in grid.rows)
    head = row(grid.headings, "th")
    return f"{title}<table>\n<thead>{head}</thead>\n<tbody>\n{body}\n</tbody>\n</table>"


def _html_heat(heat: Heat) -> str:
    def heading(name: str) -> str:
        text = html_text(shortened(name, 32))
        return f'<th title="{html.escape(visible(name))}"><span class="name">{text}</span></th>'

    def cell(count: float, share: float) -> str:
        depth = min(max(share, 0), 1)
        ink = "#fff" if depth > 0.7 else "#000"
        style = f"background:hsl(212 75% {97 - 67 * depth:.0f}%);color:{ink}"
        text = brief(count) if count else ""
        return f'<td style="{style}" title="{amount(count)} ({share:.1%})">{text}</td>'

    rows = "\n".join(
        f"<tr>{heading(name)}{''.join(map(cell, counts, shares))}</tr>"
        for name, counts, shares in zip(
            heat.rows, heat.counts.tolist(), heat.colours.tolist(), strict=True
        )
    )
    upright = len(heat.columns) > 4 and max(map(len, heat.columns)) > 4
    legend = f"Rows: {heat.axes[1]}. Columns: {heat.axes[0]}. Colour: share of the true class."
    return (
        f"<h3>Confusion matrix</h3>\n<p>{legend} {html_text(heat.title)}</p>\n"
        f'<table class="heat{" upright" * upright}">\n'
        f"<thead><tr><th></th>{''.join(map(heading, heat.columns))}</tr></thead>\n{rows}\n</table>"
    )


def _html(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{html_text(block)}</p>"
    return _html_grid(block) if isinstance(block, Grid) else _html_heat(block)


def as_html(blocks: Iterable[Block]) -> str:
    return (
        '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(map(_html, blocks)) + "\n</div>"
    )


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(each) for each in value]
    if isinstance(value, np.generic):
        value = str(value) if value.dtype.kind in "mM" else value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(result: dict[str, Any]) -> str:
    return json.dumps(_strict(result), allow_nan=False) + "\n"


def _csv_cell(value: Any) -> Any:
    if not isinstance(value := _strict(value), str):
        return value
    text = visible(value)
    # A spreadsheet would run these as formulas.
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def as_csv(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(map(_csv_cell, row) for row in rows)
    return text.getvalue()
