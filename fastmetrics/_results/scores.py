"""`Scores`: count scores once, then ask for AUC, calibration and their kin."""

import math
from typing import Any, Literal

import numpy as np

from .._base.errors import check_choice, check_number, counted, listed, shown, warn_undefined
from .._base.naming import public
from .._base.types import ArrayLike, Label, MaxBins, ZeroDivision
from .._counting.arranged import Arranged
from .._counting.counts import Counts
from .._counting.groups import group_keys
from .._counting.scores.batches import read_score_options, tally_scores
from .._counting.scores.softmax import MASKED
from .._counting.slicing import number_groups
from .._inputs.labels import position
from .._metrics.named import find_score_metric
from .._metrics.on_scores import (
    absent_classes_note,
    check_positive,
    column_of,
    score_figures,
    scoring_of,
)
from .._render.document import Block
from .._render.figures import draw_chart
from .._render.markup import as_html
from .._render.report import scores_blocks
from .._render.terminal import as_plain_text
from .._statistics.estimate import estimate
from .._statistics.intervals import Interval, Resampling
from .._summaries import curves as score_report
from .._summaries.charts import CURVES, curve_chart
from .confusion import Confusion
from .counted import Counted
from .threshold import Goal, Threshold, choose, measured


@public
class Scores(Counted):
    """The counts of each class by score. They grow with `update`, and add with `+`.

    `y_score` has a score for each row, or a column for each class. `sample_weight`, `counts`,
    `groups`, `ignore` and `multilabel` are as for `Confusion`.

    pos_label
        The class that a single score is for. By default it is 1.
    labels
        The class of each column. By default the columns are for a frame's headings, for the sorted
        classes of the first batch if it has them all, or else for 0, 1, 2 and so on.
    class_axis
        The axis of `y_score` that runs over the classes.
    logits
        Whether a sigmoid, or over exclusive classes a softmax, turns the scores into probabilities.
        Log loss is then the cross-entropy of the logits, and -inf is a masked class.
    max_bins
        The distinct scores that each curve keeps apart; past that, `bounds` tells the error. By
        default it is 65,536, and less if there are more than 16 curves. None keeps all.
    """

    def __init__(
        self,
        y_true: ArrayLike = None,
        y_score: ArrayLike = None,
        *,
        sample_weight: ArrayLike = None,
        counts: ArrayLike = None,
        groups: ArrayLike = None,
        pos_label: Label = None,
        labels: ArrayLike = None,
        ignore: Label = None,
        multilabel: bool | None = None,
        class_axis: int | None = None,
        logits: bool = False,
        max_bins: MaxBins = "auto",
    ) -> None:
        self._start(
            read_score_options(pos_label, labels, ignore, multilabel, class_axis, logits, max_bins)
        )
        if any(given is not None for given in (y_true, y_score, sample_weight, counts, groups)):
            self.update(y_true, y_score, sample_weight=sample_weight, counts=counts, groups=groups)

    @staticmethod
    def _own_part(stored: Counts, name: str) -> Counts:
        if stored.options.scoring is None:
            raise ValueError(f"{name} holds no scores; read it with Confusion.load")
        return stored.without_predictions()

    def update(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike,
        *,
        sample_weight: ArrayLike = None,
        counts: ArrayLike = None,
        groups: ArrayLike = None,
    ) -> "Scores":
        """Adds a batch, and returns self. A batch that is refused changes nothing."""
        options, keys = self._accumulator.options, group_keys(groups)
        tally, options = tally_scores(y_true, y_score, sample_weight, counts, options, keys)
        self._add(number_groups(tally), options, "y_true")
        return self

    @property
    def _checked(self) -> Arranged:
        arranged = self._arranged.check_filled()
        if self._slice is None:  # a slice may well lack the positive class
            check_positive(arranged)
        return arranged

    def _figures(self, name: str, zero_division: ZeroDivision = "warn") -> list[float]:
        named, arranged = find_score_metric(name).filling(zero_division), self._checked
        figures: list[float] = score_figures(named, arranged)[:, 0].tolist()
        if math.isnan(figures[0]) and named.fill is None:
            warn_undefined(
                f"{name} is undefined, as a class has no positive or no negative: it is nan"
            )
        elif note := absent_classes_note(named, arranged):
            warn_undefined(f"{note}; pass zero_division to choose the value and silence this")
        return figures

    def score(self, name: str, *, zero_division: ZeroDivision = "warn") -> float:
        """A metric by name: "roc_auc", "average_precision[cat]", "top5_accuracy", ...

        `zero_division` stands in for the ROC AUC or average precision of a class that has none:
        0, 1, or nan to leave the class out of a mean.
        """
        return self._figures(name, zero_division)[0]

    def scores(self, *names: str, zero_division: ZeroDivision = "warn") -> dict[str, float]:
        """Several metrics by name, as loggers take them. With no name, those of a report."""
        usual = [] if names else score_report.usual_score_metrics(self._checked)
        names = names or tuple(named.name for named in usual)
        return {name: self.score(name, zero_division=zero_division) for name in names}

    def bounds(self, name: str) -> tuple[float, float]:
        """The least and the most that the exact value of a named metric can be."""
        _, low, high = self._figures(name)
        return low, high

    def interval(self, name: str, *, confidence: float = 0.95) -> Interval:
        """The confidence interval of one class's ROC AUC, or of top-k accuracy.

        It assumes independent rows. `reliable` is false where they are too few to judge by.
        """
        level = check_number("confidence", confidence, 0, 1, strict=True)
        named, resampling = find_score_metric(name), Resampling(level, resamples=0, seed=0)
        return estimate([named], self._checked, resampling=resampling)[0].interval()

    def best_threshold(
        self,
        *,
        min_recall: float | None = None,
        min_precision: float | None = None,
        metric: str | None = None,
        beta: float | None = None,
        fp_cost: float | None = None,
        fn_cost: float | None = None,
        confidence: float | None = None,
        pos_label: Label = None,
    ) -> Threshold:
        """As the function of this name, among the bins' least scores, so its counts are exact.

        Of several columns, `pos_label` chooses the class. After a softmax it is a probability.
        """
        arranged = self._checked
        goal, kind = (
            Goal(min_recall, min_precision, metric, beta, fp_cost, fn_cost, confidence),
            arranged.tally.weights,
        )
        goal.check(weighted=kind != "none")
        column, positive = scored_class(arranged, pos_label)
        curve = score_report.curves_of_column(arranged, column).at_thresholds()
        classes = arranged.labels[: arranged.classes]
        at, objective, value = choose(curve, goal, classes, positive, rounded=kind == "real")
        point = curve.from_nothing()
        cells = np.array([each[at + 1] for each in (point.tn, point.fp, point.fn, point.tp)])
        amounts = cells if kind == "real" or cells.sum() >= 2**62 else cells.astype(np.int64)
        flagged = Confusion([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=amounts)
        threshold = float(point.thresholds[at + 1])
        masked = threshold == MASKED and scoring_of(arranged).logits
        return measured(flagged, -math.inf if masked else threshold, objective, value)

    def plot(
        self, kind: Literal["roc", "precision_recall", "calibration"] = "roc", *, ax: Any = None
    ) -> Any:
        """Draws the "roc", "precision_recall" or "calibration" curve, and returns its Axes."""
        check_choice("kind", kind, CURVES)
        return draw_chart(curve_chart(self._checked, kind), ax)

    def _blocks(self) -> list[Block]:
        try:
            arranged = self._checked
        except ValueError as error:
            return [repr(self), str(error)]
        metrics = score_report.usual_score_metrics(arranged)
        (record,) = score_report.score_records(arranged, metrics)
        return [*scores_blocks(self._size(), record), *score_report.score_notes(arranged, metrics)]

    def _size(self) -> str:
        arranged = self._arranged
        rows, width = counted(arranged.numbers.n_samples, "row"), scoring_of(arranged).width or 1
        nouns = arranged.options.task.class_nouns
        return f"{rows} and {counted(width, *nouns)}" if width > 1 else rows

    def __repr__(self) -> str:
        return f"<Scores of {self._size()}>"

    def __str__(self) -> str:
        return as_plain_text(self._blocks()).rstrip() if self.n_samples else repr(self)

    def _repr_html_(self) -> str | None:
        return as_html(self._blocks()) if self.n_samples else None


def scored_class(arranged: Arranged, pos_label: Label) -> tuple[int, Label]:
    """Its column, and its label."""
    scoring = scoring_of(arranged)
    classes = scoring.columns if scoring.columns.size else scoring.positive
    if pos_label is None:
        column = column_of(find_score_metric("roc_auc"), arranged)
        if column is None:
            raise ValueError(f"there are scores for {listed(classes)}; choose one with pos_label")
    elif (column := position(classes, pos_label)) < 0:
        raise ValueError(f"there are no scores for {shown(pos_label)}, only for {listed(classes)}")
    return column, classes[column]
