"""Turns charts into a picture file, or into SVG for the page. Equal charts give equal bytes."""

import contextlib
import io
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

from .._base.errors import optional
from .document import Block, Chart, Charts, Title
from .names import visible

_DOTS_AN_INCH = 150
_TITLE_LETTERS_AN_INCH, _TITLE_LINE_INCHES = 9, 0.25
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_STYLE = {
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
}


@contextlib.contextmanager
def _figure(inches: tuple[float, float], settings: dict[str, str]) -> Iterator[Any]:
    with optional("matplotlib.style", "cli").context(["default", _STYLE | settings]):
        yield optional("matplotlib.figure", "cli").Figure(inches, layout="constrained")


def _settle(figure: Any) -> None:
    """The layout's last bits differ from run to run, and would show in the ids of an SVG."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for part in figure.findobj(optional("matplotlib.figure", "cli").SubFigure):
        part.bbox_relative.set_points(abs(part.bbox_relative.get_points()).round(6))
    for ax in figure.axes:
        ax.set_position([round(each, 6) for each in ax.get_position(original=True).bounds])


def _saved(figure: Any, form: str, **options: Any) -> bytes:
    _settle(figure)
    picture = io.BytesIO()
    figure.savefig(picture, format=form, dpi=_DOTS_AN_INCH, metadata=_UNDATED.get(form), **options)
    return picture.getvalue()


def picture_of(blocks: Sequence[Block], form: str) -> bytes:
    """All of a report's charts, a row for each set of them."""
    rows = [row for block in blocks if isinstance(block, Charts) and (row := block.make())]
    if not rows:
        raise ValueError("--plot has nothing to draw: it needs classes, scores or --by")
    widths = [[chart.inches[0] for chart in row] for row in rows]
    heights, width = [max(chart.inches[1] for chart in row) for row in rows], max(map(sum, widths))
    titles = (visible(block.text) for block in blocks if isinstance(block, Title))
    title = textwrap.wrap(next(titles, ""), int(width * _TITLE_LETTERS_AN_INCH))
    height = sum(heights) + _TITLE_LINE_INCHES * len(title)
    with _figure((width, height), {"svg.hashsalt": "chart"}) as figure:
        if title:
            figure.suptitle("\n".join(title), fontweight="bold", parse_math=False)
        bands = figure.subfigures(len(rows), squeeze=False, height_ratios=heights).ravel()
        for row, own, band in zip(rows, widths, bands, strict=True):
            ratios = [*own, width - sum(own) + 1e-3]
            parts = band.subfigures(1, len(ratios), width_ratios=ratios, wspace=0)
            for chart, part in zip(row, parts, strict=False):
                chart.draw(part.add_subplot())
        return _saved(figure, form)


def inline_svg(chart: Chart, name: str) -> str:
    """Its text stays text, and what is black takes the page's colour of ink."""
    settings = {"svg.hashsalt": name, "svg.fonttype": "none"}
    with _figure(chart.inches, settings) as figure, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        chart.draw(figure.add_subplot())
        svg = ElementTree.fromstring(_saved(figure, "svg", transparent=True))
    for element in list(svg.iter()):
        _fit_into_html(element)
    svg.attrib = {"viewBox": svg.attrib["viewBox"], "role": "img"}
    svg.set("aria-label", visible(chart.description))
    return re.sub(r">\n\s*<", "><", ElementTree.tostring(svg, encoding="unicode"))


def _fit_into_html(element: ElementTree.Element) -> None:
    """HTML has no namespaces, and one set of ids and style sheets for all of its pictures."""
    element.tag = element.tag.rpartition("}")[2]
    element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
    element[:] = [child for child in element if not child.tag.endswith(("metadata", "style"))]
    if element.tag == "g":
        element.attrib.pop("id", None)
    if "style" in element.attrib:
        element.set("style", element.attrib["style"].replace("#000000", "currentColor"))
