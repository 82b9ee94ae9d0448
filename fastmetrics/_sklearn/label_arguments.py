"""The arguments of a scikit-learn function, read by its rules and ready to be counted."""

import numpy as np

from .._base.errors import warn
from .._base.types import Array, ArrayLike
from .._counting.labels.multilabel import column_indices, count_multilabel
from .._counting.labels.outcomes import ClassCounts
from .._counting.labels.pairs import count_cells, count_classes
from .._counting.table import NOTHING, PRED, TRUTH, Table
from .._inputs.column import Column
from .._inputs.containers import read_label_list
from .._inputs.labels import check_same_kind, positions
from .._inputs.targets import check_weights, read_both, read_weights, shape_of
from .._metrics.averaging import EVERY_CLASS
from .._metrics.undefined import multilabel_error


class LabelArguments:
    __slots__ = ("labels", "multilabel", "pred", "shape", "truth", "weights")

    def __init__(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        sample_weight: ArrayLike,
        labels: ArrayLike = None,
        names: tuple[str, str] = ("y_true", "y_pred"),
    ) -> None:
        self.truth, self.pred = read_both(y_true, y_pred, names)
        self.shape = shape = shape_of(self.truth)
        if 0 in shape:
            raise ValueError(
                f"{names[0]} and {names[1]} are empty; a metric needs at least one row"
            )
        if len(shape) > 2:
            raise ValueError(
                f"{names[0]} has shape {shape}, but this function takes one or two dimensions; "
                "flatten it, or use Confusion, which counts any shape"
            )
        self.multilabel = len(shape) == 2
        self.weights = read_weights(sample_weight, shape[0])
        self.labels = None if labels is None else read_label_list(labels)

    def columns(self, metric: str) -> tuple[Column, Column]:
        if self.multilabel:
            raise multilabel_error(metric)
        assert isinstance(self.truth, Column) and isinstance(self.pred, Column)
        return self.truth, self.pred

    def chosen_columns(self) -> Array | None:
        return None if self.labels is None else column_indices(self.labels, self.shape[1])

    def class_counts(self, metric: str | None = None, *, rows: bool = False) -> ClassCounts:
        """`metric` names a caller that takes no multilabel input. `rows` adds outcomes per row."""
        counts: ClassCounts
        if self.multilabel and metric is None:
            counts = count_multilabel(
                self.truth, self.pred, self.weights, rows=rows, averaged=self.chosen_columns()
            )
        else:
            counts = count_classes(*self.columns(metric or ""), self.weights)
        self._check_weights(counts.tp, counts.fn)
        return counts

    def indices(self, counts: ClassCounts) -> Array | slice:
        """Where the caller's labels are in the table; -1 for one that did not occur."""
        if self.labels is None:
            return EVERY_CLASS
        if self.multilabel:
            return column_indices(self.labels, self.shape[1])
        check_same_kind(self.labels, "labels", counts.labels, self.truth.name)
        return positions(counts.labels, self.labels)

    def cells(self, metric: str) -> Table:
        cells = count_cells(*self.columns(metric), self.weights)
        self._check_weights(cells.amounts)
        return cells

    def on_labels(self, cells: Table) -> Table:
        """Only the rows whose truth and prediction are both among the caller's labels."""
        if self.labels is None:
            return cells
        check_same_kind(self.labels, "labels", cells.labels, self.truth.name)
        indices = positions(self.labels, cells.labels)
        if np.all(indices[cells[TRUTH]] < 0):
            raise ValueError(
                f"none of labels occurs in {self.truth.name}; list at least one class that does"
            )
        cells = cells.relabel(TRUTH, self.labels, indices)
        return cells.where((cells[TRUTH] != NOTHING) & (cells[PRED] != NOTHING))

    def _check_weights(self, *sums: Array) -> None:
        if self.weights is not None and not any(part.any() for part in sums):
            check_weights(self.weights)


def warn_if_one_class(labels: Array) -> None:
    if labels.size == 1:
        warn(
            "there is only one class, so the confusion matrix is 1 x 1; where a function takes "
            "labels, list every class there to get the full shape"
        )
