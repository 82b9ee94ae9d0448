"""scikit-learn's metrics on labels, with its signatures, defaults and return types.

Truth and predictions hold one label a row (integers, booleans, whole floats, strings or times), or
are 0/1 matrices with a column for each label. `sample_weight` has one number a row.
"""

from collections.abc import Collection
from typing import Any, TypedDict, Unpack, overload

import numpy as np

from .._base.errors import (
    InvalidParameterError,
    check_choice,
    check_flag,
    check_number,
    listed,
    shown,
)
from .._base.naming import public
from .._base.types import Array, ArrayLike, Average, KappaWeights, Label, Normalize, ZeroDivision
from .._counting.labels.multilabel import count_each_row
from .._counting.labels.outcomes import matrix_of, outcomes_of
from .._formulas import tablewide
from .._formulas.ratios import F1, JACCARD, PRECISION, RECALL, OutcomeArrays, Ratio, f_score
from .._inputs.targets import check_weights
from .._metrics import undefined
from .._metrics.averaging import (
    Selection,
    check_average,
    fill_value,
    positive_index,
    ratio_value,
    select,
)
from . import short_way
from .label_arguments import LabelArguments, warn_if_one_class


class _RatioOptions(TypedDict, total=False):
    labels: ArrayLike
    pos_label: Label
    sample_weight: ArrayLike
    zero_division: ZeroDivision


class _TableOptions(_RatioOptions, total=False):
    beta: float
    warn_for: Collection[str]


@public
def accuracy_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, normalize: bool = True, sample_weight: ArrayLike = None
) -> float:
    """The share of rows predicted right, or with `normalize=False` their number.

    A multilabel row is right only if every one of its labels is.
    """
    check_flag("normalize", normalize)
    if sample_weight is None and (rows := short_way.right_and_wrong(y_true, y_pred)):
        return float(tablewide.share(rows[0], rows[1], normalize))
    counts = LabelArguments(y_true, y_pred, sample_weight).class_counts(rows=True)
    return undefined.share_of_weight(tablewide.accuracy(counts, normalize=normalize))


@public
def zero_one_loss(
    y_true: ArrayLike, y_pred: ArrayLike, *, normalize: bool = True, sample_weight: ArrayLike = None
) -> float:
    """The share of rows with any mistake, or with `normalize=False` their number."""
    check_flag("normalize", normalize)
    if sample_weight is None and (rows := short_way.right_and_wrong(y_true, y_pred)):
        return float(tablewide.share(rows[1], rows[0], normalize))
    counts = LabelArguments(y_true, y_pred, sample_weight).class_counts(rows=True)
    return undefined.share_of_weight(tablewide.zero_one_loss(counts, normalize=normalize))


@public
def hamming_loss(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike = None) -> float:
    """The share of labels predicted wrong. In multilabel input each label counts by itself."""
    if sample_weight is None and (rows := short_way.right_and_wrong(y_true, y_pred)):
        return float(tablewide.share(rows[1], rows[0]))
    counts = LabelArguments(y_true, y_pred, sample_weight).class_counts()
    return undefined.share_of_weight(tablewide.hamming_loss(counts))


@public
def balanced_accuracy_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike = None, adjusted: bool = False
) -> float:
    """The mean recall of the classes in `y_true`. `adjusted` rescales it so that chance is 0."""
    check_flag("adjusted", adjusted)
    counts = LabelArguments(y_true, y_pred, sample_weight).class_counts("balanced accuracy")
    warn_if_one_class(counts.labels)
    return undefined.balanced_accuracy(counts, adjusted)


@public
def matthews_corrcoef(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike = None
) -> float:
    """The correlation of truth and predictions, from -1 to 1; 0 if either has one class only."""
    counts = LabelArguments(y_true, y_pred, sample_weight).class_counts("the Matthews coefficient")
    warn_if_one_class(counts.labels)
    return float(tablewide.matthews_corrcoef(counts))


@public
def cohen_kappa_score(
    y1: ArrayLike,
    y2: ArrayLike,
    *,
    labels: ArrayLike = None,
    weights: KappaWeights = None,
    sample_weight: ArrayLike = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """Agreement beyond chance: 1 is full agreement and 0 is what chance would give.

    Rows with a label outside `labels` are left out. With `weights` "linear" or "quadratic", a
    disagreement costs the distance, or its square, between the two classes' positions.
    """
    check_choice("weights", weights, undefined.KAPPA_POWERS)
    problem, metric = LabelArguments(y1, y2, sample_weight, labels, ("y1", "y2")), "Cohen's kappa"
    needs_cells = labels is not None or weights is not None
    table = (
        problem.on_labels(problem.cells(metric)) if needs_cells else problem.class_counts(metric)
    )
    warn_if_one_class(table.labels)
    return undefined.cohen_kappa(table, weights, replace_undefined_by)


@public
def class_likelihood_ratios(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    sample_weight: ArrayLike = None,
    replace_undefined_by: float | dict[str, float] = np.nan,
) -> tuple[float, float]:
    """(LR+, LR-): how much a positive, and a negative, prediction multiplies the odds.

    The positive class is the second of `labels`, or else the greater of the two. An undefined ratio
    becomes `replace_undefined_by`: nan, 1.0, or a dict with the keys "LR+" and "LR-".
    """
    replacements = undefined.likelihood_replacements(replace_undefined_by)
    problem = LabelArguments(y_true, y_pred, sample_weight, labels)
    cells = problem.cells("a likelihood ratio")
    if cells.labels.size > 2:
        raise ValueError(
            f"likelihood ratios need two classes, but there are {listed(cells.labels)}"
        )
    if problem.labels is not None and problem.labels.size != 2:
        raise ValueError(
            f"labels must be the negative class and the positive one, not {listed(problem.labels)}"
        )
    counts = outcomes_of(problem.on_labels(cells))
    return undefined.likelihood_ratios(counts.at(slice(-1, None)), replacements)


@public
def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    sample_weight: ArrayLike = None,
    normalize: Normalize = None,
) -> Array:
    """Counts with a row for each true class and a column for each predicted one.

    Classes are sorted, or follow `labels`; rows with any other label are then left out.
    `normalize` gives shares of each row ("true"), each column ("pred") or the whole ("all").
    """
    return labelled_matrix(y_true, y_pred, labels, sample_weight, normalize)[1]


def labelled_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    labels: ArrayLike,
    sample_weight: ArrayLike,
    normalize: str | None,
) -> tuple[Array, Array]:
    check_choice("normalize", normalize, tablewide.NORMALISATIONS)
    problem = LabelArguments(y_true, y_pred, sample_weight, labels)
    cells = problem.on_labels(problem.cells("a confusion matrix"))
    warn_if_one_class(cells.labels)
    return cells.labels, tablewide.normalised(matrix_of(cells), normalize)


@public
def multilabel_confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    labels: ArrayLike = None,
    samplewise: bool = False,
) -> Array:
    """A matrix `[[tn, fp], [fn, tp]]` for each class, or with `samplewise` for each row."""
    check_flag("samplewise", samplewise)
    problem = LabelArguments(y_true, y_pred, sample_weight, labels)
    if samplewise:
        return _matrices_by_row(problem)
    if problem.weights is None or problem.multilabel:
        counts = problem.class_counts()
    else:
        counts = outcomes_of(problem.cells(""))  # for true negatives that are exact
    matrices = tablewide.two_by_two(counts.at(problem.indices(counts)))
    return matrices if sample_weight is None else matrices.astype(np.float64)


def _matrices_by_row(problem: LabelArguments) -> Array:
    if not problem.multilabel:
        raise ValueError("samplewise=True needs multilabel input, but there is one label a row")
    columns = problem.chosen_columns()
    tp, fp, fn = count_each_row(problem.truth, problem.pred, columns).T.astype(np.int64)
    tn = (problem.shape[1] if columns is None else columns.size) - tp - fp - fn
    matrices = tablewide.two_by_two(OutcomeArrays(tp, fp, fn, tn))
    if (weights := problem.weights) is None:
        return matrices
    check_weights(weights)
    largest = max(int(weights.max()), -int(weights.min())) * problem.shape[1]
    exact = weights.dtype.kind != "f" and largest < 2**63
    return matrices * weights.astype(np.int64 if exact else np.float64)[:, None, None]


def _select(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    labels: ArrayLike,
    pos_label: Label,
    average: str | None,
    sample_weight: ArrayLike,
) -> Selection:
    check_average(average, pos_label)
    plain = labels is None and sample_weight is None
    if plain and (selection := short_way.selection(y_true, y_pred, pos_label, average)):
        return selection
    problem = LabelArguments(y_true, y_pred, sample_weight, None if average == "binary" else labels)
    counts = problem.class_counts(rows=average == "samples")
    if average == "binary":
        place = positive_index(counts.labels, pos_label, multilabel=problem.multilabel)
        return select(counts, np.array([place]), average)
    return select(counts, problem.indices(counts), average)


def _score(ratio: Ratio, selection: Selection, zero_division: Any) -> Any:
    fill = fill_value(zero_division, allow_nan=ratio is not JACCARD)
    return ratio_value(ratio, selection, fill, warns=isinstance(zero_division, str))


@overload
def precision_recall_fscore_support(
    y_true: ArrayLike, y_pred: ArrayLike, *, average: None = ..., **options: Unpack[_TableOptions]
) -> tuple[Array, Array, Array, Array]: ...
@overload
def precision_recall_fscore_support(
    y_true: ArrayLike, y_pred: ArrayLike, *, average: Average, **options: Unpack[_TableOptions]
) -> tuple[float, float, float, None]: ...
@public
def precision_recall_fscore_support(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float = 1.0,
    labels: ArrayLike = None,
    pos_label: Label = 1,
    average: Average | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: ArrayLike = None,
    zero_division: ZeroDivision = "warn",
) -> tuple[Any, Any, Any, Array | None]:
    """Precision, recall, F-beta and support: arrays by class, or three averages and None.

    average
        None keeps a value for each class. "binary" takes `pos_label` alone. "micro" pools the
        classes' counts. "macro" is the mean over classes, and "weighted" that mean by support.
        "samples" is the mean over the rows of multilabel input.
    labels
        The classes to report or average, in order; for multilabel input, column numbers. Rows of
        other classes still count as mistakes.
    zero_division
        The value of 0/0: 0, 1 or nan, which averages then skip. "warn" is 0 with a warning, for
        the metrics named in `warn_for`.
    """
    beta, fill = check_number("beta", beta, 0), fill_value(zero_division)
    if not isinstance(warn_for, list | tuple | set):
        raise InvalidParameterError(f"warn_for must be a list, tuple or set, not {shown(warn_for)}")
    selection = _select(y_true, y_pred, labels, pos_label, average, sample_weight)
    warned = warn_for if isinstance(zero_division, str) else ()
    precision, recall, f = (
        ratio_value(ratio, selection, fill, warns=name in warned)
        for name, ratio in (
            ("precision", PRECISION),
            ("recall", RECALL),
            ("f-score", f_score(beta)),
        )
    )
    if average is not None:
        return precision, recall, f, None
    support = selection.outcomes.tp + selection.outcomes.fn
    return precision, recall, f, support.astype(np.int64 if sample_weight is None else np.float64)


@overload
def precision_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, average: None, **options: Unpack[_RatioOptions]
) -> Array: ...
@overload
def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    average: Average = ...,
    **options: Unpack[_RatioOptions],
) -> float: ...
@public
def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    pos_label: Label = 1,
    average: Average | None = "binary",
    sample_weight: ArrayLike = None,
    zero_division: ZeroDivision = "warn",
) -> float | Array:
    """The share of predicted positives that are right: tp / (tp + fp).

    A float, or an array if `average=None`. See `precision_recall_fscore_support` for the options.
    """
    selection = _select(y_true, y_pred, labels, pos_label, average, sample_weight)
    return _score(PRECISION, selection, zero_division)


@overload
def recall_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, average: None, **options: Unpack[_RatioOptions]
) -> Array: ...
@overload
def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    average: Average = ...,
    **options: Unpack[_RatioOptions],
) -> float: ...
@public
def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    pos_label: Label = 1,
    average: Average | None = "binary",
    sample_weight: ArrayLike = None,
    zero_division: ZeroDivision = "warn",
) -> float | Array:
    """The share of true positives that are found: tp / (tp + fn).

    A float, or an array if `average=None`. See `precision_recall_fscore_support` for the options.
    """
    selection = _select(y_true, y_pred, labels, pos_label, average, sample_weight)
    return _score(RECALL, selection, zero_division)


@overload
def f1_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, average: None, **options: Unpack[_RatioOptions]
) -> Array: ...
@overload
def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    average: Average = ...,
    **options: Unpack[_RatioOptions],
) -> float: ...
@public
def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    pos_label: Label = 1,
    average: Average | None = "binary",
    sample_weight: ArrayLike = None,
    zero_division: ZeroDivision = "warn",
) -> float | Array:
    """The harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn).

    A float, or an array if `average=None`. See `precision_recall_fscore_support` for the options.
    """
    selection = _select(y_true, y_pred, labels, pos_label, average, sample_weight)
    return _score(F1, selection, zero_division)


@overload
def fbeta_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float,
    average: None,
    **options: Unpack[_RatioOptions],
) -> Array: ...
@overload
def fbeta_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float,
    average: Average = ...,
    **options: Unpack[_RatioOptions],
) -> float: ...
@public
def fbeta_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float,
    labels: ArrayLike = None,
    pos_label: Label = 1,
    average: Average | None = "binary",
    sample_weight: ArrayLike = None,
    zero_division: ZeroDivision = "warn",
) -> float | Array:
    """The F-score in which recall matters `beta` times as much as precision.

    A float, or an array if `average=None`. See `precision_recall_fscore_support` for the options.
    """
    selection = _select(y_true, y_pred, labels, pos_label, average, sample_weight)
    return _score(f_score(check_number("beta", beta, 0)), selection, zero_division)


@overload
def jaccard_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, average: None, **options: Unpack[_RatioOptions]
) -> Array: ...
@overload
def jaccard_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    average: Average = ...,
    **options: Unpack[_RatioOptions],
) -> float: ...
@public
def jaccard_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    pos_label: Label = 1,
    average: Average | None = "binary",
    sample_weight: ArrayLike = None,
    zero_division: ZeroDivision = "warn",
) -> float | Array:
    """Intersection over union: tp / (tp + fp + fn). `zero_division` cannot be nan here.

    A float, or an array if `average=None`. See `precision_recall_fscore_support` for the options.
    """
    selection = _select(y_true, y_pred, labels, pos_label, average, sample_weight)
    return _score(JACCARD, selection, zero_division)
