"""A report's blocks as HTML: for a notebook as they are, and for the page, which styles them."""

import html
from collections.abc import Iterable, Sequence

from .document import Block, Cell, Facts, Grid, Mark, Title, Verdict, Warnings
from .names import visible

# Plain tags, as a notebook takes no style sheet.
_TAGS: dict[Mark, str] = {"best": "strong", "tied": "u"}
_MARKS: dict[Mark, str] = {"best": "Bold marks", "tied": "A line marks"}


def html_text(text: str) -> str:
    # Notebooks typeset what lies between dollars, unless they are in separate elements.
    return (
        html.escape(visible(text)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")
    )


def _content(cell: str | Cell) -> str:
    if isinstance(cell, str):
        return html_text(cell)
    text = html_text(cell.text)
    text = f'<b class="{cell.tone}">{text}</b>' if cell.tone else text
    text = f"<{_TAGS[cell.mark]}>{text}</{_TAGS[cell.mark]}>" if cell.mark else text
    # On a phone an interval may break between its ends, but never within a figure.
    doubt = " ".join(f"<span>{html_text(word)}</span>" for word in cell.doubt.split())
    return f"{text} <small>{doubt}</small>" if doubt else text


def heading(title: str) -> str:
    return f"<h2>{html_text(title)}</h2>\n" if title else ""


def _table(grid: Grid) -> str:
    def row(cells: Sequence[str | Cell], tag: str) -> str:
        # Notebooks take no style sheet, and align every cell to the right.
        name = f'<{tag} class="name" style="text-align:left"><span class="text">{{}}</span></{tag}>'
        forms = [name] * grid.names + [f"<{tag}>{{}}</{tag}>"] * (len(cells) - grid.names)
        # On a phone, a heading such as precision_macro must not set its column's width.
        texts = (_content(cell).replace("_", "_<wbr>" if tag == "th" else "_") for cell in cells)
        return "".join(map(str.format, forms, texts))

    body = "\n".join(f"<tr>{row(cells, 'td')}</tr>" for cells in grid.rows)
    # With several intervals in a row, each goes under its figure, to keep the table narrow.
    stacked = any(sum(bool(getattr(cell, "doubt", "")) for cell in row) > 1 for row in grid.rows)
    classes = "scroll stacked" if stacked else "scroll"
    classes += " lead" if grid.role == "lead" else ""
    legend = html_text(" ".join(grid.legend_with(_MARKS)))
    return (
        f'{heading(grid.title)}<div class="{classes}" tabindex="0"><table>\n'
        f"<thead><tr>{row(grid.headings, 'th')}</tr></thead>\n<tbody>\n{body}\n</tbody>\n"
        "</table></div>"
    ) + (f'<p class="legend">{legend}</p>' if legend else "")


def _items(texts: Iterable[str]) -> str:
    items = "".join(f"<li>{html_text(text)}</li>" for text in texts)
    return f"<ul>{items}</ul>" if items else ""


def terms(rows: Iterable[Sequence[str | Cell]], kind: str) -> str:
    pairs = (f"<div><dt>{_content(a)}</dt><dd>{_content(b)}</dd></div>" for a, b in rows)
    return f'<dl class="{kind}">{"".join(pairs)}</dl>'


def html_block(block: Block) -> str:
    match block:
        case str():
            return f"<p>{html_text(block)}</p>"
        case Title(text):
            return f"<h3>{html_text(text)}</h3>"
        case Verdict(tone, headline, reasons):
            inside = f"<strong>{html_text(headline)}</strong>{_items(reasons)}"
            return f'<div class="verdict {tone}">{inside}</div>'
        case Warnings(notes):
            return f'<div class="warnings"><strong>Warnings</strong>{_items(notes)}</div>'
        case Facts(title, rows):
            return heading(title) + terms(rows, "facts")
        case Grid():
            return _table(block)
    return ""


def as_html(blocks: Iterable[Block]) -> str:
    inside = "\n".join(map(html_block, blocks)).replace("h2>", "h4>")
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{inside}\n</div>'
