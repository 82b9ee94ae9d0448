"""scikit-learn's losses on probabilities."""

import math
from collections.abc import Callable

import numpy as np

from .._base.errors import check_choice, check_flag, listed, shown, warn
from .._base.naming import public
from .._base.types import Array, ArrayLike, Label
from .._counting.scores.ranking import by_blocks
from .._formulas.ranked import log_loss_terms, squared_error
from .._formulas.ratios import divide
from .._inputs.column import first_position
from .._inputs.labels import NUMBERS, kind_of
from .._metrics import undefined
from . import short_way
from .score_arguments import ScoreArguments


def _mean_loss(
    scored: ScoreArguments, loss: Callable[[slice, Array], Array], normalize: bool = True
) -> float:
    """`loss` gets a range of rows and their probabilities, and gives one loss for each."""
    given, weights = scored.scores, scored.weights
    dtype = given.dtype.newbyteorder("=") if given.dtype.kind == "f" else np.dtype(np.float64)

    def block(rows: slice) -> tuple[float, bool]:
        probabilities = given[rows].astype(dtype, copy=False)
        if not (probabilities.min() >= 0 and probabilities.max() <= 1):
            bad = ~((given >= 0) & (given <= 1))
            raise ValueError(
                f"y_proba has {shown(given[bad][0])} at {first_position(bad)}, but probabilities "
                "lie from 0 to 1; apply a sigmoid or a softmax to logits"
            )
        slack = max(1e-8 + math.sqrt(np.finfo(dtype).eps), scored.coarseness)
        sums_stray = probabilities.ndim > 1 and bool(
            (abs(np.einsum("ij->i", probabilities) - 1) > slack).any()
        )
        losses = loss(rows, probabilities)
        return float((losses if weights is None else losses * weights[rows]).sum()), sums_stray

    sums, strays = zip(*by_blocks(block, given), strict=True)
    if any(strays):
        warn("some rows of y_proba do not sum to 1, so they may not be probabilities")
    whole = len(given) if weights is None else weights.sum(dtype=np.float64)
    return undefined.share_of_weight(divide(math.fsum(sums), whole if normalize else 1))


def _columns(scored: ScoreArguments, labels: ArrayLike) -> Array:
    """Each row's true column; or, for one-hot truth, that matrix."""
    if not scored.multilabel:
        return scored.columns(labels, strict_order=False)
    if labels is not None:
        raise ValueError("y_true is a 0/1 matrix, whose columns are its classes; leave labels out")
    return scored.truth.decoded() != 0


@public
def log_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike = None,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike = None,
    labels: ArrayLike = None,
    y_pred: ArrayLike = "deprecated",
) -> float:
    """The mean, or sum, of minus the logarithm of the probability given to the true class.

    Columns go by sorted label; a single one is the greater class's. `y_pred` is scikit-learn's
    former name for `y_proba`.
    """
    check_flag("normalize", normalize)
    if not isinstance(y_pred, str):
        if y_proba is not None:
            raise ValueError("y_pred is the former name of y_proba; pass y_proba alone")
        warn("y_pred is now called y_proba, as in scikit-learn", FutureWarning)
        y_proba = y_pred
    if sample_weight is None and labels is None and (found := short_way.log_loss(y_true, y_proba)):
        return found[0] / (found[1] if normalize else 1)
    scored = ScoreArguments(y_true, y_proba, sample_weight, "y_proba")
    truth = _columns(scored, labels)

    def loss(rows: slice, probabilities: Array) -> Array:
        if scored.multilabel:
            return (log_loss_terms(probabilities) * truth[rows]).sum(axis=1)
        if probabilities.ndim == 1:
            return log_loss_terms(abs(probabilities - (truth[rows] == 0)))
        return log_loss_terms(probabilities[np.arange(len(probabilities)), truth[rows]])

    return _mean_loss(scored, loss, normalize)


@public
def brier_score_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike = None,
    pos_label: Label = None,
    labels: ArrayLike = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """The mean squared distance between the probabilities and what happened.

    One probability a row is that of `pos_label`; columns go by sorted label. It runs from 0 to 2,
    unless `scale_by_half`, which "auto" turns on for two classes.
    """
    if not isinstance(scale_by_half, bool | np.bool_):
        check_choice("scale_by_half", scale_by_half, ("auto",))
    scored = ScoreArguments(y_true, y_proba, sample_weight, "y_proba")
    width = max(scored.scores.shape[1:], default=2)
    scale = 0.5 if (width == 2 if isinstance(scale_by_half, str) else scale_by_half) else 1.0
    if scored.scores.ndim == 1:
        if scored.classes.size > 2:
            raise ValueError(
                f"y_proba needs a column for each class of y_true: {listed(scored.classes)}"
            )
        if (
            pos_label is None
            and kind_of(scored.classes) == NUMBERS
            and not scored.has_plain_classes()
        ):
            pos_label = scored.classes[-1]
        positive = scored.positive(pos_label)
        return (
            2
            * scale
            * _mean_loss(
                scored, lambda rows, probabilities: squared_error(positive[rows], probabilities)
            )
        )
    truth = _columns(scored, labels)

    def loss(rows: slice, probabilities: Array) -> Array:
        outcomes = truth[rows] if scored.multilabel else truth[rows, None] == np.arange(width)
        return np.einsum("ij->i", squared_error(outcomes, probabilities))

    return scale * _mean_loss(scored, loss)
