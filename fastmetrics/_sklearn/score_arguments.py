"""The arguments of a function on scores, read by scikit-learn's rules."""

import numpy as np

from .._base.errors import InvalidParameterError, counted, listed, shown, warn
from .._base.types import Array, ArrayLike, Label
from .._counting.amounts import check_sums
from .._counting.labels.pairs import count_classes, indices_in, rows_of_class
from .._counting.scores.ranking import Curve, curve_of
from .._inputs.containers import coarseness, is_sparse, read_column, read_label_list, read_numbers
from .._inputs.labels import NUMBERS, check_same_kind, kind_of, position, positions, union
from .._inputs.targets import check_indicators, check_weights, flattened, read_weights


class ScoreArguments:
    """`classes` are the truth's sorted labels, or a multilabel matrix's column numbers."""

    def __init__(
        self, y_true: ArrayLike, y_score: ArrayLike, sample_weight: ArrayLike, name: str = "y_score"
    ) -> None:
        truth = flattened(read_column(y_true.toarray() if is_sparse(y_true) else y_true, "y_true"))
        scores, shape = read_numbers(y_score, name), truth.values.shape
        self.truth, self.name, self.multilabel = truth, name, len(shape) == 2
        self.scores = scores[:, 0] if scores.shape[1:] == (1,) else scores
        self.coarseness = coarseness(y_score)
        if not truth.values.size or not scores.size:
            raise ValueError(f"y_true or {name} is empty; a metric needs at least one row")
        if (
            max(len(shape), scores.ndim) > 2
            or len(scores) != shape[0]
            or (self.multilabel and scores.shape != shape)
        ):
            raise ValueError(
                f"y_true has shape {shape} but {name} has {scores.shape}; pass a score for each "
                "row, or a row of scores with a column for each class"
            )
        self.weights = read_weights(sample_weight, shape[0])
        if self.weights is not None:
            check_sums([self.weights], self.weights)
            check_weights(self.weights)
        if self.multilabel:
            check_indicators(truth)
        self.classes = (
            np.arange(shape[1]) if self.multilabel else count_classes(truth, truth).labels
        )

    def is_class(self, place: int) -> Array:
        """Which rows have the class at this place; -1 is one that never occurs."""
        if place < 0:
            return np.zeros(self.truth.values.size, bool)
        return rows_of_class(self.truth, self.classes[[place]])

    def check_binary(self) -> None:
        if self.multilabel or self.scores.ndim > 1:
            raise ValueError(
                f"this needs one label and one score a row, but {self.name} has shape "
                f"{self.scores.shape}; pass the positive class's column, such as {self.name}[:, 1]"
            )

    def has_plain_classes(self) -> bool:
        """Whether 1 is plainly the positive one."""
        values = set(self.classes[:3].tolist()) if kind_of(self.classes) == NUMBERS else {None}
        return values <= {0, 1} or values <= {-1, 1}

    def positive(self, pos_label: Label) -> Array:
        """Which rows are positive. The others may be of any number of classes."""
        self.check_binary()
        if pos_label is None and not self.has_plain_classes():
            raise ValueError(
                f"y_true holds {listed(self.classes)}; set pos_label to the positive class"
            )
        if np.ndim(pos_label):
            raise InvalidParameterError(f"pos_label must be one label, not {shown(pos_label)}")
        place = position(self.classes, 1 if pos_label is None else pos_label)
        # With one class, the positive one may just not have occurred; but it has to be like it.
        if place < 0 and (
            self.classes.size > 1 or isinstance(pos_label, str) != isinstance(self.classes[0], str)
        ):
            raise ValueError(
                f"pos_label={shown(pos_label)} is not one of the classes, {listed(self.classes)}"
            )
        return self.is_class(place)

    def curve(self, pos_label: Label) -> Curve:
        return curve_of(self.positive(pos_label), self.scores, self.weights)

    def columns(self, labels: ArrayLike, *, strict_order: bool = True) -> Array:
        """The column of each row's true class. Columns go by sorted label; one stands for two."""
        classes = self.classes
        if labels is not None:
            given = read_label_list(labels)
            classes = union([given])[0]
            if not np.array_equal(classes, given):
                disorder = f"labels is not sorted, but the columns of {self.name} must be"
                if strict_order:
                    raise ValueError(f"{disorder}; sort both")
                warn(f"{disorder}, and are read in the order {listed(classes)}")
            check_same_kind(classes, "labels", self.classes, "y_true")
        indices = positions(classes, self.classes)
        if (indices < 0).any():
            raise ValueError(f"y_true has {listed(self.classes[indices < 0])}, which labels lacks")
        width = 2 if self.scores.ndim == 1 else self.scores.shape[1]
        if classes.size != width:
            raise ValueError(
                f"{self.name} has scores for {width} classes, but "
                f"{'y_true' if labels is None else 'labels'} has "
                f"{counted(classes.size, 'class', 'classes')}; pass a column for each class, and "
                "list them in labels if y_true lacks some"
            )
        if width == 2 and self.classes.size == 2:
            return self.is_class(1).view(np.uint8)
        return indices_in(self.truth, classes)
