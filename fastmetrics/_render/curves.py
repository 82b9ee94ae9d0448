"""The precision-recall and ROC curves, with a chosen threshold marked."""

from typing import Any

import numpy as np

from .._base.types import Array
from .figures import new_figure

_MOST_POINTS = 4000


def _thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """Points at even steps along the line, so that steep parts keep their shape."""
    if x.size <= _MOST_POINTS:
        return x, y
    along = np.cumsum(abs(np.diff(x, prepend=x[0])) + abs(np.diff(y, prepend=y[0])))
    keep = np.unique(along.searchsorted(np.linspace(0, along[-1], _MOST_POINTS)))
    return x[keep], y[keep]


def draw_curves(
    precision: Array, recall: Array, fpr: Array, tpr: Array, chosen: dict[str, Any]
) -> Any:
    figure = new_figure(10, 4.6)
    left, right = figure.subplots(1, 2)
    left.plot(*_thinned(recall, precision), drawstyle="steps-post")
    left.axhline(precision[0], color="grey", linestyle=":", label="chance")
    left.set(
        xlabel="Recall",
        ylabel="Precision",
        title=f"Average precision {chosen['average_precision']:.4f}",
    )
    right.plot(*_thinned(fpr, tpr))
    right.plot([0, 1], [0, 1], color="grey", linestyle=":", label="chance")
    right.set(
        xlabel="False positive rate", ylabel="Recall", title=f"ROC AUC {chosen['roc_auc']:.4f}"
    )
    points = (
        (chosen["recall"], chosen["precision"]),
        (chosen["false_positive_rate"], chosen["recall"]),
    )
    for ax, point in zip((left, right), points, strict=True):
        ax.plot(*point, "o", color="crimson", label=f"threshold {chosen['threshold']:.4g}")
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        ax.legend(loc="best")
    figure.tight_layout()
    return figure
