"""Counts one batch of scores, of any shape, under the options of `Scores`."""

from typing import Any

import numpy as np

from ..._base.errors import check_flag, check_integer, counted, listed, shown
from ..._base.types import Array, ArrayLike, Label
from ..._inputs.column import Column
from ..._inputs.containers import is_sparse, read_column, read_label_list, read_numbers
from ..._inputs.labels import NO_LABELS, NUMBERS, check_same_kind, kind_of, position
from ..._inputs.targets import check_indicators, flattened
from ..._inputs.unknown import PartlyKnown, read_partly_known
from ..amounts import Amounts
from ..headings import Headings, check_order, classes_headed, headings_of
from ..labels.batches import fitted_keys, read_amounts, tally_flat, with_pooling_checked
from ..labels.label_columns import check_label_columns
from ..labels.multilabel import tally_multilabel
from ..labels.pairs import NO_KEYS, Keys, indices_in, rows_of_class
from ..options import Options, Scoring, read_options, read_positive, with_predictions
from ..score_columns import (
    check_class_axis,
    check_headings,
    check_strays,
    check_width,
    classes_of_one_hot,
    column_classes,
    greater_of_pair,
)
from ..tallies import Tally, ignored_rows
from .bins import AUTOMATIC
from .tables import count_scores


def read_max_bins(max_bins: Any) -> int | None:
    if isinstance(max_bins, str) and max_bins == "auto":
        return AUTOMATIC
    return None if max_bins is None else check_integer("max_bins", max_bins, 2)


def read_score_options(
    pos_label: Label,
    labels: ArrayLike,
    ignore: Label,
    multilabel: bool | None,
    class_axis: int | None,
    logits: bool,
    max_bins: Any,
    threshold: ArrayLike = None,
) -> Options:
    check_flag("logits", logits)
    columns = NO_LABELS if labels is None else read_label_list(labels)
    scoring = Scoring(read_positive(pos_label), columns, bool(logits), read_max_bins(max_bins))
    options = read_options(None, ignore, multilabel, class_axis, threshold)
    return _with_scoring(options, scoring)


def for_scores(options: Options) -> Options:
    """Options that were given before it was known that scores would come."""
    if options.scoring:
        return options
    columns = options.listed if options.listed.size else options.labels
    scoring = Scoring(options.positive, columns)
    return _with_scoring(options, scoring)


def _with_scoring(options: Options, scoring: Scoring) -> Options:
    options = options._replace(
        labels=NO_LABELS, listed=NO_LABELS, positive=NO_LABELS, scoring=scoring
    )
    return with_predictions(options) if options.threshold.size else options


def read_scored(
    y_true: ArrayLike, y_score: ArrayLike, options: Options
) -> tuple[Column, Array, tuple[int, ...], Headings]:
    """The truth and the scores, with the rows along one axis; the shape that the rows had; and the
    headings of the scores' columns. The truth is a matrix only if it is multilabel."""
    truth: Column
    if options.unknown:
        truth = read_partly_known(y_true, options.unknown)
    else:
        truth = read_column(y_true.toarray() if is_sparse(y_true) else y_true, "y_true")
    scores = read_numbers(y_score, "y_score")
    if not len(truth.values) and not len(scores):
        return truth, scores, (0,), ()
    headings = headings_of(y_score) if options.class_axis in (None, 1, -1) else ()
    check_order(headings, headings_of(y_true), "those of y_true")
    check_order(headings, options.headings, "those of earlier batches")
    truth, scores = _lined_up(truth, scores, options, sparse=is_sparse(y_true))
    multilabel = bool(options.multilabel) or is_sparse(y_true)
    shape = truth.values.shape[:-1] if multilabel else truth.values.shape
    truth = truth.with_values(truth.values.reshape(-1, *truth.values.shape[len(shape) :]))
    return truth, scores.reshape(-1, *scores.shape[len(shape) :]), shape, headings


def tally_scores(
    y_true: ArrayLike,
    y_score: ArrayLike,
    sample_weight: ArrayLike,
    counts: ArrayLike,
    options: Options,
    keys: Keys = NO_KEYS,
) -> tuple[Tally, Options]:
    """The batch's counts, and the options with what the batch has settled."""
    truth, scores, shape, headings = read_scored(y_true, y_score, options)
    if not shape[0]:
        return Tally(), options
    amounts, keys = (
        read_amounts(sample_weight, counts, shape),
        keys and fitted_keys(keys, shape, True),
    )
    repeats, weights = (each if each is None else each.reshape(-1) for each in amounts[:2])
    amounts = Amounts(repeats, weights, amounts.kind)
    if (existing := amounts.existing()) is not None:
        truth, scores, amounts, keys = _only(existing, truth, scores, amounts, keys)
    if not len(scores):
        return Tally(), options
    if truth.values.ndim > 1:
        options = settle_classes(options, scores, headings, y_true, None)
        if not options.unknown:
            check_indicators(truth)
        tally = tally_multilabel(truth, truth, np.arange(scores.shape[1]), None, amounts, keys)
        if not tally.row_numbers().n_samples:
            return tally, options
    else:
        tally = tally_flat(truth, truth, amounts, options, keys)
        if (ignored := tally.row_numbers().n_ignored) == amounts.rows(len(scores)):
            return tally, options
        if scores.ndim == 1:
            options = with_pooling_checked(options, y_true, shape, tally.cells.labels)
        if ignored:
            kept = ~ignored_rows(truth, options)
            truth, scores, amounts, keys = _only(kept, truth, scores, amounts, keys)
        options = settle_classes(options, scores, headings, y_true, tally.cells.labels)
    assert options.scoring is not None
    marks = truth_marks(truth, options.scoring)
    bins, sums = count_scores(marks, scores, amounts.weights, options.scoring, keys)
    tally = tally._replace(bins=bins, sums=sums, max_bins=options.scoring.max_bins)
    return tally, options


def settle_classes(
    options: Options,
    scores: Array,
    headings: Headings,
    y_true: ArrayLike,
    seen: Array | None,
) -> Options:
    """The options, with the class that each column of scores is for.

    `scores` and `headings` are as `read_scored` gives them. `seen` has the sorted true classes of
    the rows that count, and is None for multilabel rows, where a frame `y_true` has headings too.
    """
    if seen is None:
        options = _with_labelled_columns(options, scores.shape[1], headings, y_true)
    else:
        options = _with_classes(options, seen, scores, headings)
    return options.with_headings(headings)


def truth_marks(truth: Column, scoring: Scoring) -> Array:
    """The truth as `count_scores` takes it, once the classes are settled."""
    if truth.values.ndim > 1:
        return truth.values if isinstance(truth, PartlyKnown) else truth.decoded() != 0
    if scoring.columns.size:
        return indices_in(truth, scoring.columns)
    return rows_of_class(truth, scoring.positive)


def _only(
    rows: Array, truth: Column, scores: Array, amounts: Amounts, keys: Keys
) -> tuple[Column, Array, Amounts, Keys]:
    return truth[rows], scores[rows], amounts.only(rows), {a: key[rows] for a, key in keys.items()}


def _lined_up(
    truth: Column, scores: Array, options: Options, *, sparse: bool
) -> tuple[Column, Array]:
    """With any classes along the last axis, and one-hot truth turned into classes."""
    axis, multilabel = options.class_axis, options.multilabel or sparse
    given = f"y_true has shape {truth.values.shape} and y_score has {scores.shape}"
    if not multilabel:
        truth = flattened(truth)
        scores = scores[:, 0] if scores.shape[1:] == (1,) else scores
    alike = truth.values.shape == scores.shape
    if alike and not multilabel and (axis is None or scores.ndim == 1):
        if scores.ndim == 2 and options.multilabel is None:
            raise ValueError(
                f"{given}, so they could be multilabel, one-hot or masks; pass multilabel=True, "
                "class_axis=1, or multilabel=False to count element by element"
            )
        return truth, scores
    if axis is None and scores.ndim != 2:
        raise ValueError(
            f"{given}; pass a score for each row, or name the classes' axis with class_axis"
        )
    axis = 1 if axis is None else axis
    check_class_axis(axis, scores.ndim, given)
    scores = np.moveaxis(scores, axis, -1)
    if alike:
        truth = truth.with_values(np.moveaxis(truth.values, axis, -1))
    elif multilabel or truth.values.shape != scores.shape[:-1]:
        raise ValueError(f"{given}; they must agree{'' if multilabel else ' but for the classes'}")
    if alike and not multilabel:
        assert options.scoring is not None
        return classes_of_one_hot(truth, options.scoring.columns), scores
    return truth, scores


def _with_labelled_columns(
    options: Options, width: int, headings: Headings, y_true: ArrayLike
) -> Options:
    """Settles which label each column of multilabel scores is for."""
    assert options.scoring is not None
    if options.multilabel is False:
        way = "; with ignore, pass multilabel=True" if options.assumed_single else ""
        raise ValueError(
            f"sparse input is multilabel, but these scores are of one label a row{way}"
        )
    positive, columns = options.scoring[:2]
    if positive.tolist() not in ([], [1]):
        raise ValueError(
            f"pos_label={shown(positive[0])} does not apply to multilabel scores, where 1 marks a "
            "label; name one column in the metric, as in roc_auc[label]"
        )
    if not columns.size:
        named = classes_headed(headings, NO_LABELS)
        columns = named if named.size else np.arange(width)
    check_width(columns, width, options.width is not None)
    check_headings(headings, columns)
    scoring = options.scoring._replace(columns=columns, width=width)
    if options.class_axis in (None, 1, -1):
        sides = {"earlier batches": options.headings, "y_true": headings_of(y_true)}
        check_label_columns(sides, columns)
        options = options.with_headings(headings or sides["y_true"])
    return options._replace(multilabel=True, width=width, scoring=scoring)


def _with_classes(options: Options, seen: Array, scores: Array, headings: Headings) -> Options:
    """Settles which class each score is for. `seen` has the batch's true classes."""
    assert options.scoring is not None
    positive, columns = options.scoring[:2]
    for name, given in (("pos_label", positive), ("labels", columns)):
        check_same_kind(given, name, seen, "y_true")
    settled = options.scoring.width is not None
    if scores.ndim == 1 and settled and options.scoring.width != 1:
        check_width(columns, 1, settled)
    if scores.ndim == 1:
        if not positive.size:
            positive = greater_of_pair(columns) if columns.size else _default_positive(seen)
        elif options.scoring.assumed:
            _default_positive(seen)
        assumed = options.scoring.assumed or not (options.scoring.positive.size or columns.size)
        scoring = options.scoring._replace(
            positive=positive, columns=NO_LABELS, assumed=assumed, width=1
        )
        return options._replace(multilabel=False, scoring=scoring)
    width = scores.shape[1]
    found = None
    if not columns.size and not settled:
        found = column_classes(headings, width, seen)
        if not (columns := found.classes).size:
            raise ValueError(
                f"y_score has {counted(width, 'column')}, but y_true holds {listed(seen)}; name "
                "the class of each column with labels"
            )
    check_width(columns, width, settled)
    check_headings(headings, columns)
    check_strays(seen, columns)
    if positive.size and position(columns, positive[0]) < 0:
        raise ValueError(
            f"pos_label={shown(positive[0])} is not one of the classes, {listed(columns)}"
        )
    if found:
        found.warn_if_doubtful(headings, "y_score")
    scoring = options.scoring._replace(columns=columns, width=width)
    return options._replace(multilabel=False, scoring=scoring)


def _default_positive(classes: Array) -> Array:
    if (
        kind_of(classes) != NUMBERS
        or not set(classes[:4].tolist()) <= {-1, 0, 1}
        or classes.size > 2
    ):
        raise ValueError(
            f"y_true holds {listed(classes)}; set pos_label to the class that is scored"
        )
    return np.array([1])
