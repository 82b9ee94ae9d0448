"""A report as Markdown for a pull request: short, with its long tables folded."""

import html
import re
from collections.abc import Iterable, Sequence

from .document import Block, Cell, Facts, Grid, Mark, Title, Verdict, Warnings
from .names import visible

_MOST_UNFOLDED = {"detail": 4, "breakdown": 4, "main": 12, "headline": 12, "lead": 20}
_MARKS: dict[Mark, str] = {"best": "Bold marks", "tied": "† marks"}
_SIGNS = {"good": "✅ ", "bad": "❌ ", "unsure": "⚠️ ", "": ""}
_MARKUP = re.compile(
    r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])"
    r"|@|:(?=\S)|(?<=www)\."  # addresses would turn into links, and names into emoji
    r"|^[-+](?= )|(?<=^\d)[.)](?= )"  # these would start a list
)


def _text(text: str | Cell) -> str:
    return _MARKUP.sub(r"\\\g<0>", html.escape(visible(str(text)).strip(" "), quote=False))


def _cell(cell: str | Cell) -> str:
    if isinstance(cell, str):
        return _text(cell)
    if cell.mark:
        figure = f"**{_text(cell.text)}**" if cell.mark == "best" else f"{_text(cell.text)}†"
        return f"{figure} {_text(cell.doubt)}".rstrip()
    return f"**{_text(cell)}**" if cell.tone == "bad" else _text(cell)


def _bullets(lines: Iterable[str], start: str = "- ") -> str:
    return "\n".join(start + line for line in lines)


def _grid(grid: Grid) -> str:
    rows = [list(map(_cell, row)) for row in [grid.headings, *grid.rows]]
    rows.insert(1, ["---"] * grid.names + ["---:"] * (len(grid.headings) - grid.names))
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    if grid.legend:
        table += "\n\n" + _text(" ".join(grid.legend_with(_MARKS)))
    if len(grid.rows) > _MOST_UNFOLDED[grid.role]:
        # Markdown's escapes do not work in HTML, where only code is safe from becoming a link.
        title = html.escape(visible(grid.title))
        title = f"<code>{title}</code>" if re.search(r"[@#$.]|:\S", grid.title) else title
        return f"<details>\n<summary>{title or 'All rows'}</summary>\n\n{table}\n\n</details>"
    return f"**{_text(grid.title)}**\n\n{table}" if grid.title else table


def _block(block: Block) -> str:
    match block:
        case str():
            return _text(block)
        case Title(text):
            return f"## {_text(text)}"
        case Verdict(tone, headline, reasons):
            return f"### {_SIGNS[tone]}{_text(headline)}\n\n{_bullets(map(_text, reasons))}".strip()
        case Warnings(notes):
            return "> **Warnings**\n" + _bullets(map(_text, notes), "> - ")
        case Facts(title, rows):
            return f"**{title}**\n\n" + _bullets(f"{name}: {_text(text)}" for name, text in rows)
        case Grid():
            return _grid(block)
    return ""


def as_markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"
