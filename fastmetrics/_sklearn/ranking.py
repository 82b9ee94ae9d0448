"""scikit-learn's metrics of how well scores rank the classes."""

import itertools
import math
from collections.abc import Callable
from typing import Literal, TypedDict, Unpack, overload

import numpy as np

from .._base.errors import (
    InvalidParameterError,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    listed,
    warn_undefined,
)
from .._base.naming import public
from .._base.threads import parallel_map
from .._base.types import Array, ArrayLike, Label
from .._counting.scores.areas import areas, by_column
from .._counting.scores.ranking import by_blocks, curve_of, ranks_of_truth
from .._formulas import ranked as formulas
from .._formulas.ratios import divide
from .._inputs.containers import check_finite
from .._metrics import undefined
from . import short_way
from .curves import warn_of_no_positives
from .score_arguments import ScoreArguments

_AVERAGES = ("micro", "macro", "weighted", "samples", None)

_Average = Literal["micro", "macro", "weighted", "samples"]
_MultiClass = Literal["raise", "ovr", "ovo"]
_Measure = Callable[[Array, Array, Array | None], float]  # of marks, scores and weights


class _AucOptions(TypedDict, total=False):
    sample_weight: ArrayLike
    max_fpr: float | None
    multi_class: _MultiClass
    labels: ArrayLike


class _PrecisionOptions(TypedDict, total=False):
    pos_label: Label
    sample_weight: ArrayLike


def _parts(
    measure: _Measure, scored: ScoreArguments, labels: ArrayLike, average: str | None
) -> tuple[Array, Array | None]:
    """The values to average, and their weights."""
    scores, weights = scored.scores, scored.weights
    truth = scored.truth.decoded() != 0 if scored.multilabel else scored.columns(labels)
    if average in ("micro", "samples"):
        marks = truth if scored.multilabel else truth[:, None] == np.arange(scores.shape[1])
        if average == "samples":
            return np.array(
                [measure(*row, None) for row in zip(marks, scores, strict=True)]
            ), weights
        repeated = None if weights is None else weights.repeat(marks.shape[1])
        return np.array([measure(marks.ravel(), scores.ravel(), repeated)]), None
    if not scored.multilabel:  # each column reads it again
        truth = truth.astype(np.min_scalar_type(scores.shape[1]))
    if weights is not None:
        weights = np.require(weights, np.float64, ["C", "A"])

    def of_column(at: int, column: Array) -> tuple[float, float]:
        positive = np.ascontiguousarray(truth[:, at]) if scored.multilabel else truth == at
        support = np.count_nonzero(positive) if weights is None else (weights * positive).sum()
        return measure(positive, column, weights), float(support)

    values, supports = map(np.array, zip(*by_column(of_column, scores), strict=True))
    return values, supports if average == "weighted" else None


def _mean(values: Array, weights: Array | None) -> float:
    """An undefined value spoils the mean, unless it has no weight."""
    if weights is None:
        return float(values.mean())
    return float(
        divide(
            (np.where(weights == 0, 0, values) * weights).sum(), weights.sum(dtype=np.float64), 0.0
        )
    )


@overload
def roc_auc_score(
    y_true: ArrayLike, y_score: ArrayLike, *, average: None, **options: Unpack[_AucOptions]
) -> float | Array: ...
@overload
def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: _Average = ...,
    **options: Unpack[_AucOptions],
) -> float: ...
@public
def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: _Average | None = "macro",
    sample_weight: ArrayLike = None,
    max_fpr: float | None = None,
    multi_class: _MultiClass = "raise",
    labels: ArrayLike = None,
) -> float | Array:
    """The chance that a positive outscores a negative, a tie counting half.

    Of two classes the greater is positive. More need a column of probabilities each, in sorted
    order, and `multi_class`: "ovr" sets each class against the rest, "ovo" against each other one.
    `max_fpr` gives the standardised area up to that false positive rate.
    """
    check_choice("average", average, _AVERAGES)
    check_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    limit = 1.0 if max_fpr is None else check_number("max_fpr", max_fpr, math.ulp(0), 1)
    if sample_weight is None and limit == 1 and (found := short_way.areas(y_true, y_score)):
        return found.roc_auc
    scored = ScoreArguments(y_true, y_score, sample_weight)

    def measure(positive: Array, scores: Array, weights: Array | None) -> float:
        if limit == 1:
            return areas(positive, scores, weights).roc_auc
        return formulas.partial_auc(curve_of(positive, scores, weights), limit)

    binary = not scored.multilabel and max(scored.classes.size, *scored.scores.shape[1:], 2) == 2
    if binary:
        scored.check_binary()
        positive = scored.is_class(scored.classes.size - 1)
        values, weights = np.array([measure(positive, scored.scores, scored.weights)]), None
    else:
        if not scored.multilabel:
            _check_multiclass(scored, average, multi_class, limit)
        if multi_class == "ovo" and not scored.multilabel:
            values, weights = _one_against_one(scored, labels, average)
        else:
            values, weights = _parts(measure, scored, labels, average)
    if np.isnan(values).any():
        warn_undefined("ROC AUC is undefined where y_true has only one class: it is nan")
    return values if average is None and not binary else _mean(values, weights)


def _check_multiclass(
    scored: ScoreArguments, average: str | None, multi_class: str, limit: float
) -> None:
    if multi_class == "raise" or scored.scores.ndim != 2:
        raise ValueError(
            "with more than two classes, pass a column of probabilities for each, and multi_class="
            f"'ovr' or 'ovo'; y_true holds {listed(scored.classes)}"
        )
    if limit != 1:
        raise ValueError("max_fpr is for two classes or multilabel input; leave it out")
    scores = scored.scores
    slack = max(1.001e-5 if scored.scores.itemsize > 2 else 1e-3, scored.coarseness)

    def sum_to_one(rows: slice) -> bool:
        with np.errstate(over="ignore", invalid="ignore"):
            sums = np.einsum("ij->i", scores[rows], dtype=np.float64, casting="unsafe")
        return bool((abs(sums - 1) <= slack).all())

    if not all(by_blocks(sum_to_one, scores)):
        check_finite(scores, "y_score")
        raise ValueError(
            "with more than two classes, each row of y_score must sum to 1; apply a softmax"
        )
    allowed = ("macro", "weighted", None, "micro")[: 3 + (multi_class == "ovr")]
    if average not in allowed:
        raise InvalidParameterError(f"multi_class={multi_class!r} takes an average of {allowed}")
    if multi_class == "ovo" and average is None:
        raise NotImplementedError("multi_class='ovo' needs average='macro' or 'weighted'")
    if multi_class == "ovo" and scored.weights is not None:
        raise ValueError("multi_class='ovo' takes no sample_weight; use 'ovr'")


def _one_against_one(
    scored: ScoreArguments, labels: ArrayLike, average: str | None
) -> tuple[Array, Array | None]:
    truth = scored.columns(labels)
    rows = {place: np.flatnonzero(truth == place) for place in np.unique(truth).tolist()}
    pairs = list(itertools.permutations(rows, 2))

    def measure(pair: tuple[int, ...]) -> float:
        both = np.concatenate([rows[place] for place in pair])
        return areas(truth[both] == pair[0], scored.scores[both, pair[0]]).roc_auc

    sizes = np.array([rows[one].size + rows[other].size for one, other in pairs])
    return np.array(
        parallel_map(measure, pairs) or [np.nan]
    ), sizes if average == "weighted" and pairs else None


def _average_precision(positive: Array, scores: Array, weights: Array | None) -> float:
    return areas(positive, scores, weights).average_precision


@overload
def average_precision_score(
    y_true: ArrayLike, y_score: ArrayLike, *, average: None, **options: Unpack[_PrecisionOptions]
) -> float | Array: ...
@overload
def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: _Average = ...,
    **options: Unpack[_PrecisionOptions],
) -> float: ...
@public
def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: _Average | None = "macro",
    pos_label: Label = 1,
    sample_weight: ArrayLike = None,
) -> float | Array:
    """The mean, over the positives, of the precision at which each is found.

    More than two classes need a column of scores each, and count one against the rest.
    """
    check_choice("average", average, _AVERAGES)
    plain = sample_weight is None and type(pos_label) is int and pos_label == 1
    if plain and (found := short_way.areas(y_true, y_score)):
        return found.average_precision
    scored = ScoreArguments(y_true, y_score, sample_weight)
    binary = not scored.multilabel and scored.classes.size <= 2
    if binary:
        value = _average_precision(scored.positive(pos_label), scored.scores, scored.weights)
        values, weights = np.array([value]), None
    elif pos_label != 1:
        raise ValueError("pos_label is for two classes; leave it out, or pass that class's column")
    elif scored.scores.ndim == 1:
        raise ValueError(
            f"y_score needs a column for each class of y_true: {listed(scored.classes)}"
        )
    else:
        values, weights = _parts(_average_precision, scored, None, average)
    if np.isnan(values).any():
        warn_of_no_positives()
    values = np.nan_to_num(values)
    return values if average is None and not binary else _mean(values, weights)


@public
def top_k_accuracy_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: ArrayLike = None,
    labels: ArrayLike = None,
) -> float:
    """The share, or number, of rows whose true class is among the `k` highest scores.

    Columns go by sorted label, and a later one wins a tie. Two classes take one score a row, which
    is positive above 0.5, or above 0 if any score lies outside [0, 1].
    """
    k = check_integer("k", k, 1)
    check_flag("normalize", normalize)
    scored = ScoreArguments(y_true, y_score, sample_weight)
    if scored.multilabel:
        raise undefined.multilabel_error("top-k accuracy")
    truth, scores = scored.columns(labels), scored.scores
    if scores.shape[1:] in ((), (2,)):
        scored.check_binary()
        check_finite(scores, "y_score")
        hits = ((scores > (0.5 if scores.min() >= 0 and scores.max() <= 1 else 0)) == truth) | (
            k > 1
        )
    else:
        hits = ranks_of_truth(truth.astype(np.int64, copy=False), scores) < k
    if k >= max(scores.shape[1:], default=2):
        warn_undefined(f"k={k} takes in every class, so every row counts as right")
    if scored.weights is None:
        return int(np.count_nonzero(hits)) / (hits.size if normalize else 1)
    right = scored.weights.sum(where=hits, dtype=np.float64)
    return undefined.share_of_weight(
        divide(right, scored.weights.sum(dtype=np.float64) if normalize else 1)
    )
