"""scikit-learn's curves: the counts of `score >= threshold` at every distinct score.

`pos_label` may be left out where the classes are 0 and 1, or -1 and 1.
"""

import numpy as np

from .._base.errors import check_flag, listed, warn, warn_undefined
from .._base.naming import public
from .._base.types import Array, ArrayLike, Label
from .._counting.scores.ranking import Curve
from .._formulas.ranked import area
from .._formulas.ratios import PRECISION, divide
from .._inputs.containers import read_numbers
from .score_arguments import ScoreArguments


@public
def confusion_matrix_at_thresholds(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label = None,
    sample_weight: ArrayLike = None,
) -> tuple[Array, Array, Array, Array, Array]:
    """True negatives, false positives, false negatives, true positives, and falling thresholds."""
    curve = ScoreArguments(y_true, y_score, sample_weight).curve(pos_label)
    return curve.tn, curve.fp, curve.fn, curve.tp, curve.thresholds


def _without_inner_points(curve: Curve, needed: Array) -> Curve:
    return (
        curve.only(np.flatnonzero(np.concatenate([[True], needed, [True]])))
        if needed.size
        else curve
    )


def _without_level_points(curve: Curve) -> Curve:
    rises = curve.tp[1:] != curve.tp[:-1]
    return _without_inner_points(curve, rises[1:] | rises[:-1])


def warn_of_no_positives() -> None:
    warn("y_true has no positive, so recall is taken to be 1 and precision is 0 at every threshold")


@public
def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label = None,
    sample_weight: ArrayLike = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Precision, recall and rising thresholds. A last point, (1, 0), has no threshold.

    `drop_intermediate` leaves out points that would not show in a plot.
    """
    check_flag("drop_intermediate", drop_intermediate)
    curve = ScoreArguments(y_true, y_score, sample_weight).curve(pos_label)
    curve = _without_level_points(curve) if drop_intermediate else curve
    if not curve.tp[-1]:
        warn_of_no_positives()
    precision, recall = divide(*PRECISION.parts(curve), 0.0), divide(curve.tp, curve.tp[-1], 1.0)
    return np.append(precision[::-1], 1.0), np.append(recall[::-1], 0.0), curve.thresholds[::-1]


@public
def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label = None,
    sample_weight: ArrayLike = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """False positive rates, true positive rates, and thresholds that fall from infinity.

    `drop_intermediate` leaves out points that lie evenly between their neighbours.
    """
    check_flag("drop_intermediate", drop_intermediate)
    curve = ScoreArguments(y_true, y_score, sample_weight).curve(pos_label)
    if drop_intermediate:
        fp_steps, tp_steps = np.diff(curve.fp), np.diff(curve.tp)
        curve = _without_inner_points(
            curve, (fp_steps[1:] != fp_steps[:-1]) | (tp_steps[1:] != tp_steps[:-1])
        )
    thresholds, fpr, tpr = curve.from_nothing()
    for rates, lacking in ((fpr, "negative"), (tpr, "positive")):
        if rates[-1] <= 0:
            warn_undefined(f"y_true has no {lacking}, so the rate among those is undefined: nan")
        rates /= rates[-1] if rates[-1] > 0 else np.nan
    return fpr, tpr, thresholds


@public
def det_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    pos_label: Label = None,
    sample_weight: ArrayLike = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """False positive rates, false negative rates and rising thresholds, where they trade off."""
    check_flag("drop_intermediate", drop_intermediate)
    scored = ScoreArguments(y_true, y_score, sample_weight)
    curve = scored.curve(pos_label).from_nothing()
    if scored.classes.size != 2 or not curve.fp[-1] or not curve.tp[-1]:
        raise ValueError(
            f"a DET curve needs two classes that have weight, but y_true holds "
            f"{listed(scored.classes)}"
        )
    curve = _without_level_points(curve) if drop_intermediate else curve
    first = max(int(curve.fp.searchsorted(0, "right")) - 1, 0)
    span = slice(first, int(curve.tp.searchsorted(curve.tp[-1])) + 1)
    fpr, fnr = curve.fp[span] / curve.fp[-1], curve.fn[span] / curve.tp[-1]
    return fpr[::-1], fnr[::-1], curve.thresholds[span][::-1]


@public
def auc(x: ArrayLike, y: ArrayLike) -> float:
    """The area under the straight lines through the points. `x` must rise or fall throughout."""
    xs, ys = (read_numbers(*each).astype(np.float64, copy=False) for each in ((x, "x"), (y, "y")))
    if any(each.shape[1:] not in ((), (1,)) for each in (xs, ys)) or not xs.size == ys.size >= 2:
        raise ValueError(
            f"x and y must be flat, of one length, and at least 2 long, not of shapes "
            f"{xs.shape} and {ys.shape}"
        )
    xs, ys = xs.ravel(), ys.ravel()
    if not (xs[1:] < xs[:-1]).any():
        return area(xs, ys)
    if not (xs[1:] <= xs[:-1]).all():
        raise ValueError("x both rises and falls; sort the points by x")
    return -area(xs, ys) + 0.0
