"""The precision-recall, ROC and calibration curves."""

from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from .document import Chart
from .figures import label_ticks, literal, tick_names
from .numbers import bounded_share

_MOST_POINTS = 4000
_INCHES = (3.6, 3.6)
_INCHES_WITH_MANY = (5.0, 4.8)  # lines, whose legend needs the room
_UNIT_SQUARE = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)}
_AXES = {
    "roc": {"xlabel": "False positive rate", "ylabel": "Recall"},
    "precision_recall": {"xlabel": "Recall", "ylabel": "Precision"},
}
_AREAS = {"roc": "ROC AUC", "precision_recall": "Average precision"}
_METRICS = {"roc": "roc_auc", "precision_recall": "average_precision"}
_CURVES = {"roc": "ROC", "precision_recall": "precision-recall"}


class Line(NamedTuple):
    name: str
    x: Array
    y: Array
    figures: tuple[float, ...]  # its metric, and the bounds of that


def _thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """Points at even steps along the line, so that steep parts keep their shape."""
    if x.size <= _MOST_POINTS:
        return x, y
    along = np.cumsum(abs(np.diff(x, prepend=x[0])) + abs(np.diff(y, prepend=y[0])))
    keep = np.unique(along.searchsorted(np.linspace(0, along[-1], _MOST_POINTS)))
    return x[keep], y[keep]


def _draw_line(ax: Any, kind: str, x: Array, y: Array, **options: Any) -> Any:
    """Precision comes from the highest recall down, and holds until the next point."""
    style = "default" if kind == "roc" else "steps-post"
    ax.set(**_AXES[kind], **_UNIT_SQUARE)
    return ax.plot(*_thinned(x, y), drawstyle=style, **options)[0]


def _figure(line: Line, metric: str) -> str:
    value, low, high = line.figures
    return bounded_share(value, low, high, metric)


def _label_shares(ax: Any, metric: str) -> None:
    """Both axes hold shares, which are written as the chart's own figure is."""
    for axis in (ax.xaxis, ax.yaxis):
        label_ticks(axis, metric)


def _draw_chance(ax: Any, start: float, end: float, label: str = "chance") -> Any:
    return ax.plot([0, 1], [start, end], color="grey", linestyle=":", label=label)[0]


def ranking_chart(
    kind: str, lines: list[Line], classes: int, mark: tuple[float, float, str] | None = None
) -> Chart:
    """`lines` are those of the weakest of so many classes. `mark` is a named point."""
    some = f": the {len(lines)} weakest of {classes:,} classes" if len(lines) < classes else ""
    names = tick_names(line.name for line in lines)

    def draw(ax: Any) -> Any:
        for name, line in zip(names, lines, strict=True):
            label = f"class {name}: {_figure(line, _METRICS[kind])}"
            _draw_line(ax, kind, line.x, line.y, label=label)
        if "chance" not in ax.get_legend_handles_labels()[1] and (kind == "roc" or classes == 1):
            _draw_chance(ax, *((0, 1) if kind == "roc" else (lines[0].y[0],) * 2))
        if mark:
            ax.plot(*mark[:2], "o", color="#dd4436", label=mark[2])
        _label_shares(ax, _METRICS[kind])
        ax.set_title(_AREAS[kind] + some)
        place = "lower right" if kind == "roc" else "best"
        legend = ax.legend(loc=place, bbox_to_anchor=(0, 0, 1, 0.9))  # good curves hug the top
        legend.set_in_layout(False)
        for text in legend.get_texts():
            text.set(**literal(names))
        return ax

    return Chart(f"The {_CURVES[kind]} curve", _INCHES_WITH_MANY if lines[3:] else _INCHES, draw)


def calibration_chart(line: Line, shares: Array, *, of_top_class: bool) -> Chart:
    def draw(ax: Any) -> Any:
        label = f"calibration error {_figure(line, 'calibration_error')}"
        (drawn,) = ax.plot(line.x, line.y, label=label)
        ax.scatter(line.x, line.y, s=8 + 240 * shares, color=drawn.get_color(), zorder=3)
        if "calibrated" not in ax.get_legend_handles_labels()[1]:
            _draw_chance(ax, 0, 1, "calibrated")
        ax.set(
            xlabel="Probability of the top class" if of_top_class else "Predicted probability",
            ylabel="Share that is right" if of_top_class else "Share that is positive",
            title="Calibration; larger points hold more rows",
            **_UNIT_SQUARE,
        )
        _label_shares(ax, "calibration_error")
        ax.legend(loc="best")
        return ax

    return Chart("The calibration curve", _INCHES, draw)
