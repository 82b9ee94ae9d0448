"""`Scores`: count scores once, then ask for AUC, calibration and their kin."""

from collections.abc import Iterable
from typing import Any, Literal, cast

from .._base.errors import check_choice, check_number, counted, warn_undefined
from .._base.naming import public
from .._base.types import ArrayLike, Label, MaxBins, ZeroDivision
from .._counting.backlog import small_batch
from .._counting.counts import Counts
from .._counting.groups import group_keys
from .._counting.ordered import OrderedCounts
from .._counting.running import LOCK
from .._counting.scores.batches import read_score_options
from .._counting.scores.predictions import tally_with_predictions
from .._counting.slicing import number_groups
from .._metrics.lookup import find_for, keeping_only
from .._metrics.on_scores import (
    absent_classes_note,
    check_curves,
    check_positive,
    scoring_of,
)
from .._metrics.specs import MetricSpec
from .._render.document import Block
from .._render.figures import draw_chart
from .._render.markup import as_html
from .._render.report import scores_blocks, unknown_cells_of
from .._render.terminal import as_plain_text
from .._statistics.estimate import estimate
from .._statistics.intervals import Interval, Resampling
from .._statistics.thresholds import Goal, search_bins, search_each_label
from .._summaries import curves as score_report
from .._summaries import labels as label_report
from .._summaries.charts import CURVES, curve_chart
from .confusion import label_blocks
from .counted import Counted
from .threshold import of_bin


@public
class Scores(Counted):
    """The counts of each class by score. They grow with `update`, and add with `+`.

    `y_score` has a score for each row, or a column for each class. `sample_weight`, `counts`,
    `groups`, `ignore` and `multilabel` are as for `Confusion`.

    y_pred, threshold
        Predictions, or where to cut the scores, as they are written, to make them. With either,
        the metrics on labels can be named too.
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
    metrics
        The names of the metrics that will be asked for. Only what they need is counted, and any
        other on scores is refused. By default all can be asked for.
    """

    def __init__(
        self,
        y_true: ArrayLike = None,
        y_score: ArrayLike = None,
        *,
        y_pred: ArrayLike = None,
        sample_weight: ArrayLike = None,
        counts: ArrayLike = None,
        groups: ArrayLike = None,
        pos_label: Label = None,
        labels: ArrayLike = None,
        ignore: Label = None,
        multilabel: bool | None = None,
        class_axis: int | None = None,
        threshold: ArrayLike = None,
        logits: bool = False,
        max_bins: MaxBins = "auto",
        metrics: Iterable[str] | None = None,
    ) -> None:
        options = read_score_options(
            pos_label, labels, ignore, multilabel, class_axis, logits, max_bins, threshold
        )
        self._start(keeping_only(options, metrics))
        rows = y_true, y_score, y_pred, sample_weight, counts, groups
        if any(given is not None for given in rows):
            self._count(*rows, in_a_loop=False)

    @staticmethod
    def _own_part(stored: Counts, name: str) -> Counts:
        if stored.options.scoring is None:
            raise ValueError(f"{name} holds no scores; read it with Confusion.load")
        return stored

    def update(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike,
        *,
        y_pred: ArrayLike = None,
        sample_weight: ArrayLike = None,
        counts: ArrayLike = None,
        groups: ArrayLike = None,
    ) -> "Scores":
        """Adds a batch, and returns self. A batch that is refused changes nothing."""
        return self._count(y_true, y_score, y_pred, sample_weight, counts, groups, in_a_loop=True)

    def _count(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike,
        y_pred: ArrayLike,
        sample_weight: ArrayLike,
        counts: ArrayLike,
        groups: ArrayLike,
        *,
        in_a_loop: bool,
    ) -> "Scores":
        keys = group_keys(groups)
        if self._defer(batch := small_batch(y_true, y_score, y_pred, sample_weight, counts, keys)):
            return self
        own = self._without_unasked() if y_pred is None else self
        tally, options = tally_with_predictions(
            y_true, y_score, y_pred, sample_weight, counts, own._accumulator.options, keys
        )
        tally = number_groups(tally)
        with LOCK:
            own = self if own is self else self._without_unasked()  # another thread may have added
            own._add(tally, options, "y_true", batch)
            vars(self).update(vars(own))
            if batch and in_a_loop:
                self._accumulator.keep_first(batch)
        return self

    def _without_unasked(self) -> "Scores":
        """Itself, or a copy without the predictions that the command saved beside its scores.
        Those give way to any scores that they would not add to."""
        scoring = self._accumulator.options.scoring
        if scoring is None or scoring.together or not scoring.predicted:
            return self
        return self._restored(self._as_counts().without_predictions())

    def _plus(self, *others: Counted) -> "Scores":
        try:
            return Counted._plus(self, *others)
        except ValueError:
            sides = (cast(Scores, side)._without_unasked() for side in (self, *others))
            return Counted._plus(*sides)

    @property
    def _checked(self) -> OrderedCounts:
        ordered = self._ordered.check_filled()
        if self._slice is None:  # a slice may well lack the positive class
            check_positive(ordered)
        return ordered

    def _figures(self, spec: MetricSpec) -> list[float]:
        ordered = self._checked
        (found,) = estimate([spec], ordered)
        if spec.fill is None and (reason := found.undefined()):
            warn_undefined(f"{reason}: it is nan")
        elif note := absent_classes_note(spec, ordered):
            warn_undefined(f"{note}; pass zero_division to choose the value and silence this")
        return [found.value.item(), found.least.item(), found.most.item()]

    def score(
        self, name: str, *, pos_label: Label = None, zero_division: ZeroDivision = "warn"
    ) -> float:
        """A metric by name: "roc_auc", "average_precision[cat]", "top5_accuracy", ...; and with
        predictions, any that `Confusion.score` knows.

        `zero_division` stands in for the ROC AUC or average precision of a class that has none:
        0, 1, or nan to leave the class out of a mean.
        """
        spec = find_for(self._accumulator.options, name, pos_label, zero_division)
        if spec.on_scores:
            return self._figures(spec)[0]
        return spec.score(self._ordered, pos_label, zero_division)

    def scores(
        self, *names: str, pos_label: Label = None, zero_division: ZeroDivision = "warn"
    ) -> dict[str, float]:
        """Several metrics by name, as loggers take them. With no name, those in `metrics`, or
        else those of a report."""
        names = names or scoring_of(self._ordered).metrics
        if not names:
            ordered = self._checked
            names = tuple(spec.name for spec in score_report.usual_score_metrics(ordered))
            if ordered.options.has_predictions:
                names = (*label_report.metric_names(ordered, pos_label), *names)
        return {
            name: self.score(name, pos_label=pos_label, zero_division=zero_division)
            for name in names
        }

    def bounds(self, name: str) -> tuple[float, float]:
        """The least and the most that the exact value of a named metric can be."""
        spec = find_for(self._accumulator.options, name)
        if not spec.on_scores:
            value = self.score(name)
            return value, value
        _, low, high = self._figures(spec)
        return low, high

    def interval(
        self,
        name: str,
        *,
        confidence: float = 0.95,
        resamples: int = 2000,
        seed: int = 0,
        pos_label: Label = None,
        zero_division: ZeroDivision = "warn",
    ) -> Interval:
        """A named metric's `value`, and the `low` and `high` ends of its confidence interval.

        It assumes independent rows, or `groups`. `reliable` is false where they are too few.
        """
        spec = find_for(self._accumulator.options, name, pos_label, zero_division)
        if spec.on_scores:  # none is resampled, so no confidence is too high for `resamples`
            level = check_number("confidence", confidence, 0, 1, strict=True)
            ordered, resampling = self._checked, Resampling(level, resamples=0, seed=0)
        else:
            resampling = Resampling.checked(confidence, resamples, seed)
            ordered = self._ordered.check_filled()
        return estimate([spec], ordered, pos_label=pos_label, resampling=resampling)[0].interval()

    def best_threshold(
        self,
        *,
        min_recall: float | None = None,
        min_precision: float | None = None,
        min_specificity: float | None = None,
        metric: str | None = None,
        beta: float | None = None,
        fp_cost: float | None = None,
        fn_cost: float | None = None,
        confidence: float | None = None,
        pos_label: Label = None,
    ) -> Any:
        """As the function of this name, among the bins' least scores, so its counts are exact.

        Of several columns, `pos_label` chooses the class. After a softmax it is a probability.
        Without it, multilabel scores give a dict with a `Threshold` for each label.
        """
        goal = Goal(
            min_recall, min_precision, min_specificity, metric, beta, fp_cost, fn_cost, confidence
        )
        check_curves(self._ordered, "a threshold")
        if (ordered := self._checked).multilabel and pos_label is None:
            return {label: of_bin(found) for label, found in search_each_label(ordered, goal)}
        return of_bin(search_bins(ordered, goal, pos_label))

    def plot(
        self, kind: Literal["roc", "precision_recall", "calibration"] = "roc", *, ax: Any = None
    ) -> Any:
        """Draws the "roc", "precision_recall" or "calibration" curve, and returns its Axes."""
        check_choice("kind", kind, CURVES)
        return draw_chart(curve_chart(self._checked, kind), ax)

    def _blocks(self) -> list[Block]:
        try:
            metrics = score_report.usual_score_metrics(ordered := self._checked)
            (record,) = score_report.score_records(ordered, metrics)
        except ValueError as error:
            return [repr(self), str(error)]
        notes = score_report.score_notes(ordered, metrics)
        if not ordered.options.has_predictions:
            size, weighted = self._size(), ordered.tally.weights != "none"
            if (unknown := label_report.unknown_cells(ordered)) is not None:
                size += f"; {unknown_cells_of(sum(unknown.tolist()), weighted)}"
            return [*scores_blocks(size, record), *label_report.unknown_notes(ordered), *notes]
        on_scores = scores_blocks("On the scores", record) if metrics else []
        return [*label_blocks(ordered), *on_scores, *notes]

    def _size(self) -> str:
        ordered = self._ordered
        rows, width = counted(ordered.numbers.n_samples, "row"), scoring_of(ordered).width or 1
        nouns = ordered.options.task.class_nouns
        return f"{rows} and {counted(width, *nouns)}" if width > 1 else rows

    def __repr__(self) -> str:
        return f"<Scores of {self._size()}>"

    def __str__(self) -> str:
        return as_plain_text(self._blocks()).rstrip() if self.n_samples else repr(self)

    def _repr_html_(self) -> str | None:
        return as_html(self._blocks()) if self.n_samples else None
