"""What every plot needs from matplotlib."""

from collections.abc import Iterable
from typing import Any

from .._base.errors import optional
from .document import Chart
from .names import cells_wide, short_names
from .numbers import in_percent

_LONGEST_NAME = 32


def new_figure(width: float, height: float) -> Any:
    pyplot = optional("matplotlib.pyplot", "plot")
    return pyplot.figure(figsize=(width, height))


def fit_layout(ax: Any) -> None:
    """Once, and not by a layout engine, which would refuse the caller's own `tight_layout`."""
    aspect = ax.get_aspect()
    ax.set_aspect("auto")  # a fixed aspect hides how much room the names need
    ax.figure.tight_layout()
    ax.set_aspect(aspect)


def draw_chart(chart: Chart, ax: Any) -> Any:
    """On the caller's Axes, or else on a new figure of pyplot's, whose text is larger."""
    if ax is not None:
        return chart.draw(ax)
    ax = chart.draw(new_figure(*(1.25 * side for side in chart.inches)).add_subplot())
    fit_layout(ax)
    return ax


def tick_names(names: Iterable[str]) -> list[str]:
    """Shortened, but so that no two look alike."""
    names = list(names)
    return list(map(short_names(names, _LONGEST_NAME).__getitem__, names))


def label_ticks(axis: Any, metric: str, unit: str = "%") -> None:
    """In percent, if that metric's figures are. What is drawn keeps its values."""
    if in_percent(metric):
        axis.set_major_formatter(lambda value, _: f"{round(100 * value, 10) + 0:.10g}{unit}")


def text_inches(texts: Iterable[str]) -> float:
    """About the width of the longest, at the usual size."""
    return 0.08 * max(map(cells_wide, texts))


def literal(texts: Iterable[str]) -> dict[str, Any]:
    """Text options under which `$` is a dollar, with fonts for any script that the system has."""
    fonts = optional("matplotlib.font_manager", "plot")
    families = list(optional("matplotlib", "plot").rcParams["font.family"])
    lacking = {ord(char) for text in texts for char in text if not char.isascii()}
    if lacking:
        lacking -= fonts.get_font(fonts.findfont(fonts.FontProperties())).get_charmap().keys()
    for entry in fonts.fontManager.ttflist if lacking else ():
        if entry.name in families or entry.weight != 400 or entry.name.startswith("Last Resort"):
            continue
        try:
            covered = lacking & fonts.get_font(entry.fname).get_charmap().keys()
        except (OSError, RuntimeError):  # removed since it was listed, or not scalable
            continue
        if covered:
            families.append(entry.name)
            if not (lacking := lacking - covered):
                break
    return {"parse_math": False, "usetex": False, "fontfamily": families}
