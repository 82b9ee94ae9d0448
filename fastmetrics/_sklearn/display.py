"""scikit-learn's `ConfusionMatrixDisplay`."""

from typing import Any

import numpy as np

from .._base.naming import public
from .._base.types import ArrayLike, Normalize
from .._inputs.labels import values_of
from .._render.heatmap import Heat, draw
from .classification import labelled_matrix


@public
class ConfusionMatrixDisplay:
    """A confusion matrix and its picture, kept by `plot` in `figure_`, `ax_`, `im_` and `text_`.

    As in scikit-learn, every class is drawn and colour follows the matrix's own values.
    `Confusion.plot` colours by row, and picks the weakest classes when there are many.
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
        """Draws the matrix, and returns self. Names and counts show where they fit."""
        matrix = np.asarray(self.confusion_matrix)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
            raise ValueError(f"confusion_matrix must be square, but has shape {matrix.shape}")
        size = len(matrix)
        names = [
            str(name)
            for name in (range(size) if self.display_labels is None else self.display_labels)
        ]
        if len(names) != size:
            raise ValueError(f"display_labels has {len(names)} names for {size} classes")
        self.im_, self.text_ = draw(
            Heat(names, names, matrix, matrix),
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
        normalize: Normalize = None,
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
        normalize: Normalize = None,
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
