"""The precision-recall, ROC and calibration curves."""

from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from .document import bounded_share
from .figures import fit_layout, literal, new_figure, tick_names

_MOST_POINTS = 4000
_UNIT_SQUARE = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)}
_AXES = {
    "roc": {"xlabel": "False positive rate", "ylabel": "Recall"},
    "precision_recall": {"xlabel": "Recall", "ylabel": "Precision"},
}
_AREAS = {"roc": "ROC AUC", "precision_recall": "Average precision"}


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


def _draw_chance(ax: Any, start: float, end: float, label: str = "chance") -> Any:
    return ax.plot([0, 1], [start, end], color="grey", linestyle=":", label=label)[0]


def draw_ranking(kind: str, lines: list[Line], classes: int, ax: Any) -> Any:
    own = ax is None
    ax = new_figure(5.6, 5.2).subplots() if own else ax
    names = tick_names(line.name for line in lines)
    for name, line in zip(names, lines, strict=True):
        label = f"class {name}: {bounded_share(*line.figures)}"
        _draw_line(ax, kind, line.x, line.y, label=label)
    if "chance" not in ax.get_legend_handles_labels()[1] and (kind == "roc" or classes == 1):
        _draw_chance(ax, *((0, 1) if kind == "roc" else (lines[0].y[0],) * 2))
    some = f": the {len(lines)} weakest of {classes:,} classes" if len(lines) < classes else ""
    ax.set_title(_AREAS[kind] + some)
    for text in ax.legend(loc="lower right" if kind == "roc" else "best").get_texts():
        text.set(**literal(names))
    if own:
        fit_layout(ax)
    return ax


def draw_calibration(line: Line, shares: Array, ax: Any, *, of_top_class: bool) -> Any:
    own = ax is None
    ax = new_figure(5.6, 5.2).subplots() if own else ax
    (drawn,) = ax.plot(line.x, line.y, label=f"calibration error {bounded_share(*line.figures)}")
    ax.scatter(line.x, line.y, s=8 + 240 * shares, color=drawn.get_color(), zorder=3)
    if "calibrated" not in ax.get_legend_handles_labels()[1]:
        _draw_chance(ax, 0, 1, "calibrated")
    ax.set(
        xlabel="Probability of the top class" if of_top_class else "Predicted probability",
        ylabel="Share that is right" if of_top_class else "Share that is positive",
        title="Calibration; larger points hold more rows",
        **_UNIT_SQUARE,
    )
    ax.legend(loc="upper left")
    if own:
        fit_layout(ax)
    return ax


def draw_curves(
    precision: Array, recall: Array, fpr: Array, tpr: Array, chosen: dict[str, Any]
) -> Any:
    """Both ranking curves, with a chosen threshold marked."""
    figure = new_figure(10, 4.6)
    left, right = figure.subplots(1, 2)
    _draw_line(left, "precision_recall", recall, precision)
    _draw_chance(left, precision[0], precision[0])
    left.set_title(f"Average precision {chosen['average_precision']:.4f}")
    _draw_line(right, "roc", fpr, tpr)
    _draw_chance(right, 0, 1)
    right.set_title(f"ROC AUC {chosen['roc_auc']:.4f}")
    points = (
        (chosen["recall"], chosen["precision"]),
        (chosen["false_positive_rate"], chosen["recall"]),
    )
    for ax, point in zip((left, right), points, strict=True):
        ax.plot(*point, "o", color="crimson", label=f"threshold {chosen['threshold']:.4g}")
        ax.legend(loc="best")
    figure.tight_layout()
    return figure
