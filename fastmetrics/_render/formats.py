"""Blocks as terminal text, Markdown and HTML. Users' text stays text in each."""

import html
import re
import unicodedata
from collections.abc import Iterable

from .document import Block, Grid, shortened, visible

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


def as_text(blocks: Iterable[Block]) -> str:
    parts = [visible(block) if isinstance(block, str) else _text_grid(block) for block in blocks]
    return "\n\n".join(parts) + "\n"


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
    parts = [
        _markdown(block) if isinstance(block, str) else _markdown_grid(block) for block in blocks
    ]
    return "\n\n".join(parts) + "\n"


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


def as_html(blocks: Iterable[Block]) -> str:
    parts = [
        f"<p>{html_text(each)}</p>" if isinstance(each, str) else _html_grid(each)
        for each in blocks
    ]
    return '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"
