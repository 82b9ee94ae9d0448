"""A report as one HTML page that needs no other file, no script and no network."""

import html
import importlib.resources
import importlib.util
from collections.abc import Sequence

from .document import Block, Charts, Facts, Grid
from .markup import heading, html_block, html_text, terms
from .names import visible
from .pictures import inline_svg

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_PIXELS = 96  # an inch
_SMALLEST_SCALE = 0.68  # a chart that would have to shrink further scrolls, to stay legible


def _charts(block: Charts, number: int) -> str:
    if importlib.util.find_spec("matplotlib") is None:
        return f"{heading(block.title)}<p>The charts need matplotlib, which is not installed.</p>"
    figures = []
    for at, chart in enumerate(block.make()):
        width = chart.inches[0] * _PIXELS
        sizes = f"--width:{width:.0f}px;--least:{width * _SMALLEST_SCALE:.0f}px"
        svg = inline_svg(chart, f"chart{number}-{at}")
        figures.append(f'<figure class="scroll" style="{sizes}">{svg}</figure>')
    caption = f'<p class="caption">{html_text(block.caption)}</p>' if block.caption else ""
    inside = f'{heading(block.title)}{caption}<div class="charts">{"".join(figures)}</div>'
    return inside if figures else ""


def _section(number: int, block: Block) -> str:
    if isinstance(block, Charts):
        return f"<section>{inside}</section>" if (inside := _charts(block, number)) else ""
    if isinstance(block, Grid) and block.role == "headline":
        return terms(block.rows, "cards")
    inside = html_block(block)
    return f"<section>{inside}</section>" if isinstance(block, Grid | Facts) else inside


def as_page(title: str, blocks: Sequence[Block]) -> str:
    style = importlib.resources.files(__package__).joinpath("page.css").read_text("utf-8")
    body = "\n".join(_section(number, block) for number, block in enumerate(blocks))
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{html.escape(visible(title))}</title>
<style>
{style}</style>
<main>
<h1>{html_text(title)}</h1>
{body}
</main>
</html>
"""
