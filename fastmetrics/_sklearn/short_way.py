"""Unweighted plain arrays, counted with none of the general way's preparation.

Each function returns None for whatever it cannot count, bad input included. The caller then takes
the general way, so every error and warning about the input comes from there.
"""

from numpy import add, finfo, log, ndarray

from .._base.threads import parallel_map, split_rows
from .._base.types import Array, ArrayLike, Label
from .._core import (
    Ranker,
    Unreadable,
    count_equal,
    count_plain,
    plain_marks,
    probabilities_of_truth,
)
from .._counting.labels.outcomes import ClassCounts
from .._counting.scores.areas import Areas, areas_of
from .._counting.scores.ranking import BLOCK_VALUES
from .._inputs.containers import unwrapped
from .._metrics.averaging import EVERY_CLASS, Selection, select

# Too few for a second thread. Beyond this, the general way's overhead is lost in the counting.
FEW_ROWS = 1 << 17


def right_and_wrong(truth: ArrayLike, pred: ArrayLike) -> tuple[int, int] | None:
    """How many rows are equal and how many are not, which takes no table."""
    if type(truth) is not ndarray or type(pred) is not ndarray:
        truth, pred = unwrapped(truth), unwrapped(pred)
        if type(truth) is not ndarray or type(pred) is not ndarray:
            return None
    rows = truth.size
    right = count_equal(truth, pred) if rows <= FEW_ROWS else _count_equal_on_threads(truth, pred)
    return (right, rows - right) if rows and right >= 0 else None


def _count_equal_on_threads(truth: Array, pred: Array) -> int:
    if truth.ndim != 1 or truth.shape != pred.shape:
        return -1
    parts = split_rows(truth.size, truth.itemsize + pred.itemsize)
    counts = parallel_map(lambda rows: count_equal(truth, pred, *rows), parts)
    return -1 if -1 in counts else sum(counts)


def selection(
    truth: ArrayLike, pred: ArrayLike, pos_label: Label, average: str | None
) -> Selection | None:
    """The outcomes of every class, or with average="binary" of the positive one."""
    counted = count_plain(truth, pred, FEW_ROWS) or count_plain(
        unwrapped(truth), unwrapped(pred), FEW_ROWS
    )
    if counted is None:
        return None
    if average != "binary":
        return select(ClassCounts(*counted), EVERY_CLASS, average)
    if counted[0].size > 2 or type(pos_label) is not int:
        return None
    labels = counted[0].tolist()
    if pos_label not in labels:
        return None
    place = labels.index(pos_label)
    return select(ClassCounts(*counted), slice(place, place + 1), average)


def _marked(truth: ArrayLike, scores: ArrayLike, most_rows: int) -> tuple[Array, Array] | None:
    """Which rows are positive, and their scores, if the classes are 0 and 1 and both occur."""
    if type(truth) is not ndarray or type(scores) is not ndarray:
        truth, scores = unwrapped(truth), unwrapped(scores)
    positive = plain_marks(truth, scores, most_rows)
    return None if positive is None else (positive, scores)


def areas(truth: ArrayLike, scores: ArrayLike) -> Areas | None:
    if (marked := _marked(truth, scores, FEW_ROWS)) is None:
        return None
    try:
        return areas_of(Ranker(marked[1], marked[0], None), weighted=False)
    except Unreadable:
        return None


def log_loss(truth: ArrayLike, probabilities: ArrayLike) -> tuple[float, int] | None:
    """The sum of the losses, and the rows. They are one block, so the sum is the general way's."""
    if (marked := _marked(truth, probabilities, BLOCK_VALUES)) is None:
        return None
    positive, probabilities = marked
    own = probabilities_of_truth(probabilities, positive, finfo(probabilities.dtype).eps)
    return None if own is None else (-float(add.reduce(log(own, own))), own.size)
