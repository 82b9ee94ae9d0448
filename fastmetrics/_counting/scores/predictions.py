"""Counts scores with their predictions, which are given or come from a threshold."""

import numpy as np

from ..._base.errors import InvalidParameterError, listed
from ..._base.types import ArrayLike
from ..._inputs.containers import is_sparse, read_column
from ..._inputs.labels import NO_LABELS, NUMBERS, kind_of
from ..._inputs.logits import is_numbering
from ..._inputs.orders import orders_of
from ..._inputs.targets import check_indicators
from ..labels.batches import tally_batch
from ..labels.pairs import Keys
from ..options import RANKS_NEED, Kept, Options, with_predictions
from ..tallies import Tally
from .batches import read_scored, tally_scores


def tally_with_predictions(
    y_true: ArrayLike,
    y_score: ArrayLike,
    y_pred: ArrayLike,
    sample_weight: ArrayLike,
    counts: ArrayLike,
    options: Options,
    keys: Keys,
) -> tuple[Tally, Options]:
    """As `tally_scores`. Any predictions take the place of the cells that hold only the truth."""
    options = _checked_source(options, given=y_pred is not None)
    options = options.with_orders(orders_of(y_true, y_pred))
    scored, options = tally_scores(y_true, y_score, sample_weight, counts, options, keys)
    if scored.sums is None and not (options.unknown and scored.statuses.size):
        return scored, options  # as when every row was ignored, which settles no classes
    _check_ranks(options)
    if not options.has_predictions:
        return scored, options
    options = _with_scored_classes(options)
    if y_pred is None:
        y_pred, for_labels = y_score, _for_threshold(options)
    else:
        y_true, for_labels = _for_given(y_true, y_score, y_pred, options)
    tally, settled = tally_batch(y_true, y_pred, sample_weight, counts, for_labels, keys)
    if options.threshold.size:
        options = settled._replace(
            scoring=options.scoring, positive=options.positive, class_axis=options.class_axis
        )
    return tally._replace(bins=scored.bins, sums=scored.sums, max_bins=scored.max_bins), options


def _checked_source(options: Options, *, given: bool) -> Options:
    """Every batch has predictions, or none has. The first one settles which."""
    assert options.scoring is not None
    if given and options.threshold.size:
        raise InvalidParameterError(
            "threshold makes the predictions from y_score, so it goes without y_pred"
        )
    if options.has_predictions and not (given or options.threshold.size):
        raise InvalidParameterError("these scores are counted with predictions, so pass y_pred too")
    named, predicted = options.scoring.metrics, given or options.has_predictions
    if named and Kept.PREDICTIONS in options.scoring.kept and not predicted:
        raise InvalidParameterError(
            f"metrics=[{listed(named)}] has some that are computed from labels; pass y_pred or "
            "threshold too"
        )
    if given and not options.has_predictions and options.scoring.width:
        raise InvalidParameterError(
            "earlier batches had scores alone; pass y_pred with every batch or with none"
        )
    return with_predictions(options) if given else options


def _check_ranks(options: Options) -> None:
    """At the first batch, and not after a whole pass has kept nothing that can be read."""
    scoring = options.scoring
    assert scoring is not None
    if scoring.metrics and Kept.RANKS in scoring.kept and not options.ranks_classes:
        raise InvalidParameterError(
            f"metrics=[{listed(scoring.metrics)}] has a top-k accuracy, which needs {RANKS_NEED}"
        )


def _with_scored_classes(options: Options) -> Options:
    """So that a class in the name of a metric means the same for labels as for scores."""
    scoring = options.scoring
    assert scoring is not None
    if not options.multilabel:
        is_known = options.positive.size or scoring.assumed
        return options if is_known else options._replace(positive=scoring.positive)
    if kind_of(scoring.columns) != NUMBERS:
        return options._replace(labels=scoring.columns)
    if not is_numbering(scoring.columns):
        raise ValueError(
            f"the columns of y_score are for {listed(scoring.columns)}, but among multilabel "
            "predictions a number is the place of a column; name them with text in labels"
        )
    return options


def _for_threshold(options: Options) -> Options:
    """The options of a `Confusion` that cuts these scores."""
    scoring = options.scoring
    assert scoring is not None
    if options.multilabel:
        return options._replace(scoring=None)
    if scoring.columns.size:
        raise ValueError(
            "threshold cuts one score a row, but y_score has one for each class; pass y_pred, "
            "such as the class of the greatest score, or multilabel=True to judge each by itself"
        )
    return options._replace(scoring=None, class_axis=None, positive=scoring.positive)


def _for_given(
    y_true: ArrayLike, y_score: ArrayLike, y_pred: ArrayLike, options: Options
) -> tuple[ArrayLike, Options]:
    """The truth and the options of a `Confusion` that counts these predictions."""
    assert options.scoring is not None
    columns, for_labels = options.scoring.columns, options._replace(scoring=None)
    if options.class_axis is None or not columns.size:
        return y_true, for_labels._replace(class_axis=None)
    if options.multilabel and is_sparse(y_pred):
        return y_true, for_labels._replace(class_axis=None)
    if options.multilabel:  # a cut keeps 0 and 1 as they are, and finds the labels on any axis
        check_indicators(read_column(y_pred, "y_pred"))
        return y_true, for_labels._replace(threshold=np.ones(1))
    if np.shape(y_pred) == np.shape(y_score):  # one-hot, or scores of which the greatest wins
        return y_true, for_labels._replace(listed=columns, classes=NO_LABELS)
    truth, _, shape, _ = read_scored(y_true, y_score, options)  # it may be one-hot
    return truth.decoded().reshape(shape), for_labels._replace(class_axis=None)
