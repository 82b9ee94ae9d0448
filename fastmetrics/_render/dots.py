"""Figures as dots with their intervals: of models, of differences and of slices."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .document import Chart, Tone
from .figures import label_ticks, literal, text_inches, tick_names
from .names import short_names

_LONGEST_AXIS = 48
COLOURS = {"": "#2a72c8", "good": "#2b9348", "bad": "#dd4436", "unsure": "#7f8b9a"}
MARKERS = {"": "o", "good": "^", "bad": "v", "unsure": "o"}  # colour alone would not do


class Dot(NamedTuple):
    name: str
    value: float
    interval: dict[str, Any] | None = None  # low, high, and perhaps whether they are reliable
    tone: Tone = ""


class Rule(NamedTuple):
    """An upright line to read the dots against."""

    name: str
    value: float
    tone: Tone = "unsure"


def dot_chart(
    dots: Sequence[Dot],
    axis: str,
    rules: Sequence[Rule] = (),
    title: str = "",
    *,
    metric: str = "",
    unit: str = "%",
) -> Chart:
    """`unit` follows the figures of that `metric`, if they are in percent."""
    names = tick_names(dot.name for dot in dots)
    above = 0.25 * (bool(title) + any(rule.name for rule in rules))
    inches = max(3.1 + text_inches(names), 4.6), 0.7 + above + 0.26 * len(dots)

    def draw(ax: Any) -> Any:
        for place, dot in enumerate(dots):
            colour = COLOURS[dot.tone]
            if ends := dot.interval:
                style = "-" if ends.get("reliable", True) else ":"
                ax.plot([ends["low"], ends["high"]], [place] * 2, style, color=colour, linewidth=2)
            ax.plot(dot.value, place, MARKERS[dot.tone], color=colour)
        for rule in rules:
            ax.axvline(rule.value, c=COLOURS[rule.tone], ls="--", lw=1, label=rule.name, zorder=1)
        if any(rule.name for rule in rules):
            ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
        ax.set_yticks(range(len(dots)), names, **literal(names))
        ax.set_ylim(len(dots) - 0.4, -0.6)
        ax.set_xlabel(label := short_names([axis], _LONGEST_AXIS)[axis], **literal([label]))
        ax.locator_params(axis="x", nbins=5)
        ax.ticklabel_format(axis="x", useOffset=False)
        label_ticks(ax.xaxis, metric, unit)
        ax.grid(axis="x", color=COLOURS["unsure"], alpha=0.25)
        if title:
            ax.figure.suptitle(title, fontsize="medium", **literal([title]))
        return ax

    return Chart(f"{title or axis}: dots with intervals", inches, draw)
