"""`Confusion`: count once, then ask for any metric."""

from typing import Any, TypedDict, Unpack, overload

import numpy as np

from .._base.errors import (
    check_choice,
    check_flag,
    check_integer,
    check_number,
    counted,
    listed,
    warn,
)
from .._base.naming import public
from .._base.types import Array, ArrayLike, Average, KappaWeights, Label, Normalize, ZeroDivision
from .._counting.backlog import small_batch
from .._counting.counts import Counts
from .._counting.groups import group_keys
from .._counting.labels.batches import tally_batch
from .._counting.labels.outcomes import ClassCounts, matrix_of
from .._counting.labels.renaming import Names, rename
from .._counting.options import read_options
from .._counting.ordered import OrderedCounts
from .._counting.running import LOCK
from .._counting.slicing import number_groups
from .._formulas import tablewide
from .._formulas.ratios import F1, JACCARD, PRECISION, RECALL, SPECIFICITY, Ratio, f_score
from .._inputs.labels import TEXT, kind_of, values_of
from .._metrics import undefined
from .._metrics.averaging import check_average, fill_value, positive_index, ratio_value, select
from .._metrics.specs import find_metric
from .._render.document import Block
from .._render.heatmap import draw_shares
from .._render.markup import as_html
from .._render.report import report_blocks
from .._render.terminal import as_plain_text
from .._statistics.intervals import Interval, Resampling, label_interval
from .._summaries import labels as report
from .._summaries.headings import headings_of
from .._summaries.heat import heat_of
from .._summaries.order import with_classes_in_order
from .counted import Counted

_PRINTED_CLASSES = 50


class _Unsaid(int):
    """A default that equals 1 and prints so, but gives way to a remembered positive class."""


_ONE = _Unsaid(1)


class _RatioOptions(TypedDict, total=False):
    pos_label: Label
    zero_division: ZeroDivision


@public
class Confusion(Counted):
    """The counts of true against predicted labels, from which every count-based metric follows.

    Input of any shape counts element by element. Counts grow with `update`, and add with `+`.

    sample_weight
        The importance of each row. It adds to `total_weight`, not to `n_samples`.
    counts
        How many rows each row stands for, in pre-aggregated input.
    groups
        The patient, question or image that each row, or each entry of the first axis, belongs to.
        Intervals then take the groups, not the rows, to be independent. A dict of arrays or a
        frame names each group by several columns.
    labels
        The classes that averages run over, in order. Other labels are still counted, and come
        after them. For multilabel input: column numbers, or a name for every column.
    ignore
        Rows whose truth has this value are dropped. Predicting it is a miss. With `multilabel`, it
        is the value of an unknown cell, such as -1 or NaN, and only that cell is left out.
    multilabel
        Whether input is a 0/1 matrix with a column for each label, as sparse input always is.
    class_axis
        The axis of `y_pred` that has a logit or probability for each class. The prediction is the
        greatest of them, and the first if several tie.
    threshold
        `y_pred` holds scores, and those at or above this are positive. Multilabel input may have
        a threshold for each label.
    pos_label
        The positive class of two: the one that `threshold` predicts, and that metrics of one class
        are of unless they are given another. Sums, saved counts and pickles keep it.
    """

    def __init__(
        self,
        y_true: ArrayLike = None,
        y_pred: ArrayLike = None,
        *,
        sample_weight: ArrayLike = None,
        counts: ArrayLike = None,
        groups: ArrayLike = None,
        labels: ArrayLike = None,
        ignore: Label = None,
        multilabel: bool | None = None,
        class_axis: int | None = None,
        threshold: ArrayLike = None,
        pos_label: Label = None,
    ) -> None:
        self._start(read_options(labels, ignore, multilabel, class_axis, threshold, pos_label))
        if any(given is not None for given in (y_true, y_pred, sample_weight, counts, groups)):
            self.update(y_true, y_pred, sample_weight=sample_weight, counts=counts, groups=groups)

    @staticmethod
    def _own_part(stored: Counts, name: str) -> Counts:
        if not stored.options.has_predictions:
            raise ValueError(f"{name} holds scores and no predictions; read it with Scores.load")
        return stored.without_scores() if stored.options.scoring else stored

    def update(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        sample_weight: ArrayLike = None,
        counts: ArrayLike = None,
        groups: ArrayLike = None,
    ) -> "Confusion":
        """Adds a batch, and returns self. A batch that is refused changes nothing."""
        if sample_weight is None and counts is None and groups is None:
            with LOCK:
                if self._slice is None and self._accumulator.count(y_true, y_pred):
                    return self
        options, keys = self._accumulator.options, group_keys(groups)
        if options.entities:
            raise ValueError("these are counts of entities; add more with += entities.confusion()")
        batch = None  # plain labels are counted about as soon as they are checked
        if options.multilabel or options.decodes:
            batch = small_batch(y_true, None, y_pred, sample_weight, counts, keys)
        if self._defer(batch):
            return self
        tally, options = tally_batch(y_true, y_pred, sample_weight, counts, options, keys)
        self._add(number_groups(tally), options, "y_true", batch)
        shape: Any = getattr(y_true, "shape", ())  # len() would compute a lazy array again
        if counts is None and len(shape) > 1 and isinstance(shape[0], int):
            self._of_masks |= bool(tally.statuses.amounts.sum() > shape[0])
        return self

    @property
    def labels(self) -> list[Label]:
        """The labels of `matrix`: the declared ones, the others sorted, then `ignore` if it was
        predicted, and None if `evaluate` counted absent predictions as wrong."""
        return values_of(self._ordered.labels)

    def matrix(self, *, normalize: Normalize = None) -> Array:
        """A row for each true label and a column for each predicted one, in the order of `labels`.

        If multilabel, `[[tn, fp], [fn, tp]]` for each label. `normalize` gives shares of each row
        ("true"), each column ("pred") or the whole ("all").
        """
        check_choice("normalize", normalize, tablewide.NORMALISATIONS)
        ordered = self._with_classes("a matrix")
        if ordered.multilabel:
            return tablewide.normalised(tablewide.two_by_two(ordered.counts), normalize)
        return tablewide.normalised(matrix_of(ordered.cells), normalize)

    def score(
        self, name: str, *, pos_label: Label = None, zero_division: ZeroDivision = "warn"
    ) -> float:
        """A metric by name: "accuracy", "f1_macro", "recall[cancer]", ...

        With no `pos_label` here or before, it is 1, or for likelihood ratios the last class.
        """
        return find_metric(name).score(self._ordered, pos_label, zero_division)

    def scores(
        self, *names: str, pos_label: Label = None, zero_division: ZeroDivision = "warn"
    ) -> dict[str, float]:
        """Several metrics by name, as loggers take them. With no name, those of a report."""
        ordered = self._ordered  # once, so that all are of the same rows
        usual = report.metric_names(ordered, pos_label)
        return {
            name: find_metric(name).score(ordered, pos_label, zero_division)
            for name in names or usual
        }

    def renamed(self, names: Names) -> "Confusion":
        """A new `Confusion`, as if the rows had been counted under other labels.

        `names` is a dict from old labels to new ones, or a list of the names of 0, 1, 2 and so on.
        Labels given one name merge, and those given none stay as they are.
        """
        return self._of_counts(rename(self._as_counts(), names))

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
        resampling = Resampling.checked(confidence, resamples, seed)
        named = find_metric(name).filling(zero_division)
        return label_interval(named, self._ordered.check_filled(), pos_label, resampling)

    def accuracy(self) -> float:
        """The share of rows predicted right. A multilabel row needs all of its labels right."""
        return undefined.share_of_weight(tablewide.accuracy(self._of_all_rows("accuracy")))

    def zero_one_loss(self) -> float:
        """The share of rows with any mistake."""
        return undefined.share_of_weight(
            tablewide.zero_one_loss(self._of_all_rows("zero_one_loss"))
        )

    def hamming_loss(self) -> float:
        """The share of labels predicted wrong."""
        return undefined.share_of_weight(tablewide.hamming_loss(self._of_all_rows("hamming_loss")))

    def balanced_accuracy(self, *, adjusted: bool = False) -> float:
        """The mean recall of the classes in the truth. `adjusted` moves chance to 0."""
        check_flag("adjusted", adjusted)
        ordered = self._single_label("balanced accuracy")
        return undefined.balanced_accuracy(ordered.counts.at(slice(ordered.averaged)), adjusted)

    def matthews_corrcoef(self) -> float:
        """The correlation of truth and predictions, from -1 to 1."""
        return self.score("matthews_corrcoef")

    def cohen_kappa(self, *, weights: KappaWeights = None) -> float:
        """Agreement beyond chance. `weights`, "linear" or "quadratic", go by place in `labels`."""
        check_choice("weights", weights, undefined.KAPPA_POWERS)
        if weights is None:
            return self.score("cohen_kappa")
        ordered = self._single_label("Cohen's kappa")
        ordered.options.task.check_negatives("Cohen's kappa")
        if ordered.labels.size > ordered.averaged:
            raise ValueError(
                f"weighted kappa needs each label's place on the scale, but "
                f"{ordered.labels[ordered.averaged]} was counted and is not one of the classes"
            )
        if not ordered.declared and kind_of(ordered.labels) == TEXT:
            warn(
                f"weighted kappa takes the scale to run in alphabetical order, "
                f"{listed(ordered.labels)}; pass labels= with the categories in their true order, "
                "or use score('quadratic_kappa'), which follows an ordered categorical"
            )
        return undefined.cohen_kappa(ordered.cells, weights, np.nan)

    def class_likelihood_ratios(self, *, pos_label: Label = None) -> tuple[float, float]:
        """(LR+, LR-): how much a positive, and a negative, prediction multiplies the odds.

        The positive class is by default the last, as in the function of this name.
        """
        return (
            self.score("positive_likelihood_ratio", pos_label=pos_label),
            self.score("negative_likelihood_ratio", pos_label=pos_label),
        )

    @overload
    def precision(self, *, average: None, **options: Unpack[_RatioOptions]) -> Array: ...
    @overload
    def precision(self, *, average: Average = ..., **options: Unpack[_RatioOptions]) -> float: ...
    def precision(
        self,
        *,
        average: Average | None = "binary",
        pos_label: Label = _ONE,
        zero_division: ZeroDivision = "warn",
    ) -> float | Array:
        """tp / (tp + fp). The options are those of `precision_recall_fscore_support`."""
        return self._ratio(PRECISION, average, pos_label, zero_division)

    @overload
    def recall(self, *, average: None, **options: Unpack[_RatioOptions]) -> Array: ...
    @overload
    def recall(self, *, average: Average = ..., **options: Unpack[_RatioOptions]) -> float: ...
    def recall(
        self,
        *,
        average: Average | None = "binary",
        pos_label: Label = _ONE,
        zero_division: ZeroDivision = "warn",
    ) -> float | Array:
        """tp / (tp + fn). The options are those of `precision_recall_fscore_support`."""
        return self._ratio(RECALL, average, pos_label, zero_division)

    @overload
    def specificity(self, *, average: None, **options: Unpack[_RatioOptions]) -> Array: ...
    @overload
    def specificity(self, *, average: Average = ..., **options: Unpack[_RatioOptions]) -> float: ...
    def specificity(
        self,
        *,
        average: Average | None = "binary",
        pos_label: Label = _ONE,
        zero_division: ZeroDivision = "warn",
    ) -> float | Array:
        """tn / (tn + fp). The options are those of `precision_recall_fscore_support`."""
        return self._ratio(SPECIFICITY, average, pos_label, zero_division)

    @overload
    def jaccard(self, *, average: None, **options: Unpack[_RatioOptions]) -> Array: ...
    @overload
    def jaccard(self, *, average: Average = ..., **options: Unpack[_RatioOptions]) -> float: ...
    def jaccard(
        self,
        *,
        average: Average | None = "binary",
        pos_label: Label = _ONE,
        zero_division: ZeroDivision = "warn",
    ) -> float | Array:
        """Intersection over union. The options are those of `precision_recall_fscore_support`."""
        return self._ratio(JACCARD, average, pos_label, zero_division)

    @overload
    def f1(self, *, average: None, **options: Unpack[_RatioOptions]) -> Array: ...
    @overload
    def f1(self, *, average: Average = ..., **options: Unpack[_RatioOptions]) -> float: ...
    def f1(
        self,
        *,
        average: Average | None = "binary",
        pos_label: Label = _ONE,
        zero_division: ZeroDivision = "warn",
    ) -> float | Array:
        """2 tp / (2 tp + fp + fn). The options are those of `precision_recall_fscore_support`."""
        return self._ratio(F1, average, pos_label, zero_division)

    @overload
    def fbeta(self, beta: float, *, average: None, **options: Unpack[_RatioOptions]) -> Array: ...
    @overload
    def fbeta(
        self, beta: float, *, average: Average = ..., **options: Unpack[_RatioOptions]
    ) -> float: ...
    def fbeta(
        self,
        beta: float,
        *,
        average: Average | None = "binary",
        pos_label: Label = _ONE,
        zero_division: ZeroDivision = "warn",
    ) -> float | Array:
        """The F-score in which recall matters `beta` times as much as precision."""
        return self._ratio(
            f_score(check_number("beta", beta, 0)), average, pos_label, zero_division
        )

    def _ratio(
        self, ratio: Ratio, average: str | None, pos_label: Label, zero_division: Any
    ) -> Any:
        check_average(average, pos_label)
        ordered, fill = self._with_classes(ratio.name).check_filled(), fill_value(zero_division)
        indices: Array | slice = slice(ordered.averaged)
        if ratio is SPECIFICITY:
            ordered.options.task.check_negatives(ratio.name)
        if average == "binary" and ordered.options.entities:
            raise ValueError(
                f"on entities, {ratio.name} needs an average; 'micro' gives the usual figure, and "
                "None that of each type"
            )
        if average == "binary":
            classes = ordered.labels[: ordered.classes]
            if pos_label is _ONE and ordered.options.positive.size:
                pos_label = ordered.options.pos_label()
            indices = np.array([positive_index(classes, pos_label, multilabel=ordered.multilabel)])
        selection = select(ordered.counts, indices, average)
        return ratio_value(ratio, selection, fill, warns=isinstance(zero_division, str))

    def _of_all_rows(self, metric: str) -> ClassCounts:
        (ordered := self._ordered).options.task.check_negatives(metric)
        return ordered.check_filled().counts

    def _with_classes(self, wanted: str) -> OrderedCounts:
        (ordered := self._ordered).options.task.check_classes(wanted)
        return ordered

    def _single_label(self, metric: str) -> OrderedCounts:
        ordered = self._with_classes(metric).check_filled()
        if ordered.multilabel:
            raise undefined.multilabel_error(metric)
        return ordered

    def per_class(self, *, zero_division: ZeroDivision = "warn") -> list[dict[str, Any]]:
        """For each averaged class: label, tp, fp, fn, tn, support, precision, recall and f1."""
        ordered, warns = self._with_classes("per_class"), isinstance(zero_division, str)
        return report.class_records(
            ordered, slice(ordered.averaged), fill_value(zero_division), warns
        )

    def top_confusions(self, n: int = 10) -> list[dict[str, Any]]:
        """The `n` commonest mistakes, each as true, predicted and count."""
        ordered = self._with_classes("top_confusions")
        if ordered.multilabel:
            raise undefined.multilabel_error("top_confusions")
        return report.top_confusions(ordered, check_integer("n", n, 0))

    def plot(self, *, ax: Any = None, cmap: Any = "Blues", max_classes: int = 30) -> Any:
        """Draws the heatmap, coloured by the share of each true class, and returns its Axes.

        Past `max_classes` it shows the weakest classes and those that they are taken for.
        """
        most = check_integer("max_classes", max_classes, 2)
        return draw_shares(heat_of(self._ordered.check_filled(), most), ax, cmap)

    def __repr__(self) -> str:
        ordered = self._ordered
        rows, task = ordered.numbers.n_samples, ordered.options.task
        classes = counted(ordered.classes, *task.class_nouns)
        return f"<Confusion of {counted(rows, *task.row_nouns)} and {classes}>"

    def __str__(self) -> str:
        return as_plain_text(label_blocks(self._ordered)).rstrip() if self.n_samples else repr(self)

    def _repr_html_(self) -> str | None:
        return as_html(label_blocks(self._ordered)) if self.n_samples else None


def label_blocks(ordered: OrderedCounts) -> list[Block]:
    summary = with_classes_in_order(report.summarise(ordered, _PRINTED_CLASSES), ordered.options)
    return report_blocks(summary, headings_of(summary))
