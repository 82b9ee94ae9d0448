"""scikit-learn's `ConfusionMatrixDisplay`."""

from typing import Any

import numpy as np

from .._base.naming import public
from .._base.types import Array, ArrayLike
from .._counting.tables import Cells
from .._counting.tally import Options, Tally
from .._inputs.labels import values_of
from .._render.heatmap import Heat, classes_that_fit, draw
from .classification import labelled_matrix
from .heat import chosen_classes
from .report import weakest_first
from .table import Table


@public
class ConfusionMatrixDisplay:
    """A confusion matrix and its picture, kept by `plot` in `figure_`, `ax_`, `im_` and `text_`.

    As in scikit-learn, colour follows the matrix's own values; `Confusion.plot` colours by row.
    """

    def __init__(self, confusion_matrix: ArrayLike, *, display_labels: ArrayLike = None) -> None:
        self.confusion_matrix = confusion_matrix
        self.display_labels = display_labels

    def plot(
        self,
        *,
        include_values: bool = True,
        cmap: Any = "viridis",
        xticks_rotation: str | float = "horizontal",
        values_format: str | None = None,
        ax: Any = None,
        colorbar: bool = True,
        im_kw: dict[str, Any] | None = None,
        text_kw: dict[str, Any] | None = None,
    ) -> "ConfusionMatrixDisplay":
        """Draws the matrix, and returns self. If not every class fits, it draws the weakest."""
        matrix = np.asarray(self.confusion_matrix)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
            raise ValueError(f"confusion_matrix must be square, but has shape {matrix.shape}")
        size, most = len(matrix), classes_that_fit(ax)
        names = [
            str(name)
            for name in (range(size) if self.display_labels is None else self.display_labels)
        ]
        if len(names) != size:
            raise ValueError(f"display_labels has {len(names)} names for {size} classes")
        title = ""
        if size > most:
            places = _weakest(matrix, most)
            matrix, names = matrix[np.ix_(places, places)], [names[place] for place in places]
            title = f"{places.size} of {size:,} classes: the weakest, and what they are taken for"
        self.im_, self.text_ = draw(
            Heat(names, names, matrix, matrix, title),
            ax,
            {"cmap": cmap, **(im_kw or {})},
            colorbar={} if colorbar else None,
            text=(text_kw or {}) if include_values else None,
            values_format=values_format,
            rotation=None if xticks_rotation == "horizontal" else xticks_rotation,
        )
        self.ax_, self.figure_ = self.im_.axes, self.im_.figure
        return self

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        labels: ArrayLike = None,
        sample_weight: ArrayLike = None,
        normalize: str | None = None,
        display_labels: ArrayLike = None,
        include_values: bool = True,
        xticks_rotation: str | float = "horizontal",
        values_format: str | None = None,
        cmap: Any = "viridis",
        ax: Any = None,
        colorbar: bool = True,
        im_kw: dict[str, Any] | None = None,
        text_kw: dict[str, Any] | None = None,
    ) -> "ConfusionMatrixDisplay":
        """Counts as `confusion_matrix` does, and draws with the options of `plot`."""
        classes, matrix = labelled_matrix(y_true, y_pred, labels, sample_weight, normalize)
        names = np.array(values_of(classes)) if display_labels is None else display_labels
        return cls(matrix, display_labels=names).plot(
            include_values=include_values,
            xticks_rotation=xticks_rotation,
            values_format=values_format,
            cmap=cmap,
            ax=ax,
            colorbar=colorbar,
            im_kw=im_kw,
            text_kw=text_kw,
        )

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: ArrayLike,
        y: ArrayLike,
        *,
        labels: ArrayLike = None,
        sample_weight: ArrayLike = None,
        normalize: str | None = None,
        display_labels: ArrayLike = None,
        include_values: bool = True,
        xticks_rotation: str | float = "horizontal",
        values_format: str | None = None,
        cmap: Any = "viridis",
        ax: Any = None,
        colorbar: bool = True,
        im_kw: dict[str, Any] | None = None,
        text_kw: dict[str, Any] | None = None,
    ) -> "ConfusionMatrixDisplay":
        """`from_predictions` on what a fitted classifier predicts for `X`."""
        tags = getattr(estimator, "__sklearn_tags__", None)
        if tags is not None and tags().estimator_type != "classifier":
            raise ValueError(f"estimator must be a classifier, not {type(estimator).__name__}")
        return cls.from_predictions(
            y,
            estimator.predict(X),
            labels=labels,
            sample_weight=sample_weight,
            normalize=normalize,
            display_labels=display_labels,
            include_values=include_values,
            xticks_rotation=xticks_rotation,
            values_format=values_format,
            cmap=cmap,
            ax=ax,
            colorbar=colorbar,
            im_kw=im_kw,
            text_kw=text_kw,
        )


def _weakest(matrix: Array, most: int) -> Array:
    truth, pred = np.nonzero(matrix)
    cells = Cells(np.arange(len(matrix)), truth, pred, matrix[truth, pred].astype(np.float64))
    return chosen_classes(cells, weakest_first(Table(Tally(cells), Options())), most)
