"""Scores in the place of predictions: what `class_axis` and `threshold` make of a batch."""

from typing import Any

import numpy as np

from ... import _core
from ..._base.errors import counted, listed, shown, warn
from ..._base.types import Array, ArrayLike
from ..._inputs.column import Column, first_position
from ..._inputs.containers import is_on_device, is_tensor, read_column
from ..._inputs.labels import (
    NO_LABELS,
    NUMBERS,
    TEXT,
    check_same_kind,
    is_whole,
    kind_of,
    label_array,
    positions,
    union,
)
from ..._inputs.logits import (
    UNDECIDED,
    Decoded,
    DeviceScores,
    HostScores,
    is_numbering,
    logits_warning,
    read_scores,
)
from ..._inputs.targets import LabelSets, Target, read_target, shape_of
from ..._inputs.unknown import PartlyKnown
from ..headings import Headings, are_places, check_order, classes_headed, headings_of
from ..options import Options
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
from .pairs import count_classes

# A larger batch repays the general way, which has threads.
_ROWS_OF_A_SMALL_BATCH, _SCORES_OF_A_SMALL_BATCH = 1 << 14, 1 << 19
_FIRST_ROWS = 1 << 10
_FEWEST_ONE_HOT = 8  # with fewer rows, masks could look one-hot by chance


def read_decoded(y_true: ArrayLike, y_pred: ArrayLike, options: Options) -> tuple[Target, Column]:
    """The truth and the predictions, in one shape. Multilabel ones have their labels last."""
    scores = read_scores(y_pred)
    if isinstance(scores, DeviceScores) and (sides := _one_hot_on_device(y_true, scores, options)):
        return sides
    truth = read_target(y_true, "y_true")
    if 0 in shape_of(truth) and 0 in scores.shape:
        return Column("y_true", NO_LABELS), Column("y_pred", NO_LABELS)
    across = options.class_axis in (None, 1, -1)
    headings = [headings_of(side) if across else () for side in (y_true, y_pred)]
    given = f"y_true has shape {shape_of(truth)} and y_pred has {scores.shape}"
    if isinstance(truth, Column) and (
        options.threshold.size or truth.values.ndim > len(scores.shape)
    ):
        _check_truth_is_first(truth)
    if options.class_axis is not None:
        if len(scores.shape) == 1:
            raise ValueError(
                f"{given}, but class_axis={options.class_axis} takes a score for each class; count "
                "labels without it, and one score a row with threshold"
            )
        check_class_axis(options.class_axis, len(scores.shape), given)
    if options.threshold.size and (warning := logits_warning(scores, options.threshold)):
        warn(warning)
    if options.multilabel or isinstance(truth, LabelSets):
        return _by_label(truth, scores, options, given)
    check_order(headings[1], headings[0], "those of y_true", "y_pred")
    if options.threshold.size:
        return _by_threshold(truth, scores, options, given)
    return _by_class(truth, scores, options, given, *headings)


def _one_hot_on_device(
    y_true: ArrayLike, scores: DeviceScores, options: Options
) -> tuple[Column, Column] | None:
    """None for other truth, and for faulty marks, which the general way copies and explains."""
    axis, shape = options.class_axis, scores.shape
    if axis is None or options.threshold.size or options.multilabel or not is_on_device(y_true):
        return None
    if tuple(y_true.shape) != shape or len(shape) < 2 or not -len(shape) <= axis < len(shape):
        return None
    marks = read_scores(y_true)
    assert isinstance(marks, DeviceScores)
    if shape[axis] == 1 or (indices := marks.indices_of_ones(axis)).min() == UNDECIDED:
        return None
    columns = _classes_of_columns(options, shape[axis], (), options.labels)
    return Column("y_true", indices, columns), scores.argmax(axis, columns)


def _check_truth_is_first(truth: Column) -> None:
    """Loss functions and torchmetrics take the scores first, so their users swap the two."""
    first = truth.example()
    if first.dtype.kind == "f" and first.size and first.item() % 1 > 0:
        raise ValueError(
            f"y_true starts with {shown(first.item())}, which is no class; pass the true labels "
            "first and the scores second"
        )


def plain_batch(y_true: Any, y_pred: Any, options: Options) -> tuple[Array, Array] | None:
    """The truth and the argmax of a small matrix of logits, for a `RunningCounter`. None for any
    other batch, and for one that needs a check or an error, all of which take the general way."""
    if (
        options.class_axis not in (1, -1)
        or options.threshold.size
        or not all(map(_is_host_array, (y_true, y_pred)))
        or y_pred.ndim != 2
        or y_true.shape != y_pred.shape[:1]
    ):
        return None
    (rows, width), labels = y_pred.shape, options.listed if options.listed.size else options.labels
    if not (rows <= _ROWS_OF_A_SMALL_BATCH and 0 < rows * width <= _SCORES_OF_A_SMALL_BATCH):
        return None
    if labels.size and not (labels.size == width and is_numbering(labels)):
        return None
    truth, scores = read_column(y_true, "y_true"), read_scores(y_pred)
    if truth.dictionary is not None or truth.values.dtype.kind != "i":
        return None
    assert isinstance(scores, HostScores)
    _core.Decoder(*scores).write(0, pred := np.empty(rows, np.int32))
    doubtful = ((truth.values | pred) < 0) | (truth.values >= width)
    if options.ignore.size:
        doubtful &= truth.values != options.ignore.item()
    return None if np.count_nonzero(doubtful) else (truth.values, pred)


def _is_host_array(source: Any) -> bool:
    return type(source) is np.ndarray or (is_tensor(source) and not is_on_device(source))


def _without(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return shape[: axis % len(shape)] + shape[axis % len(shape) + 1 :]


def _by_class(
    truth: Column,
    scores: HostScores | DeviceScores,
    options: Options,
    given: str,
    true_headings: Headings,
    headings: Headings,
) -> tuple[Column, Column]:
    assert options.class_axis is not None
    axis, shape = options.class_axis, truth.values.shape
    width, rows = scores.shape[axis], _without(scores.shape, axis)
    one_hot = shape == scores.shape and width > 1
    has_channel = len(shape) == len(scores.shape) and shape[axis] == 1
    if not width or not (one_hot or rows == (_without(shape, axis) if has_channel else shape)):
        raise ValueError(f"{given}; they must agree but for the classes, on axis {axis}")
    like = options.labels if one_hot else truth.example()
    if (
        options.classes.size == width
        and options.headings == tuple(map(str, headings))
        and not (like.size and kind_of(like) != kind_of(options.classes))
    ):
        columns = options.classes
    else:
        seen = like if one_hot or are_places(headings) else _true_classes(truth, options)
        columns = _classes_of_columns(options, width, headings, seen if seen.size else like)
    if one_hot:
        check_headings(true_headings, columns, "y_true")
        moved = truth.with_values(np.moveaxis(truth.values, axis, -1))
        truth = classes_of_one_hot(moved, columns, "y_pred")
    elif kind_of(like) != kind_of(columns):
        options.check_kind(like, "y_true")
        raise ValueError(
            f"y_pred has {counted(width, 'column')}, but y_true holds {kind_of(like)}, such as "
            f"{listed(like)}; name the class of each column with labels"
        )
    return truth.with_values(truth.values.reshape(rows)), scores.argmax(axis, columns)


def predicted_classes(options: Options, truth: Column, width: int) -> Array:
    """What each code of a prediction stands for, where the scores have no headings."""
    if options.threshold.size:
        return _two_classes(options, truth)
    return _classes_of_columns(options, width, (), truth.example())


def _true_classes(truth: Column, options: Options) -> Array:
    """With those in `labels`. Bad values are left to the count, which knows the rows to skip."""
    options.check_kind(truth.example(), "y_true")
    flat = truth.with_values(truth.values.ravel("K"))
    if flat.values.dtype.kind == "f":
        seen = label_array(list(filter(is_whole, np.unique(flat.values).tolist())))
    else:
        seen = count_classes(flat, flat).labels
    return options.without_ignored(union([seen, options.labels])[0])


def _classes_of_columns(options: Options, width: int, headings: Headings, seen: Array) -> Array:
    """`labels` if it names them all, a frame's own headings, or else the columns' numbers.

    The order of a batch's own classes never decides, as the next batch may have others.
    """
    labels = options.labels
    for named in (options.listed, labels):
        if named.size == width:
            check_headings(headings, named, "y_pred")
            return named
    columns = np.arange(width)
    if headings and not (are_places(headings) and kind_of(seen) == NUMBERS and seen.size):
        found = column_classes(headings, width, seen, may_sort=False)
        if not found.named and (whole := classes_headed(headings, seen)).size:
            columns = whole  # a class that they lack is refused once the rows are counted
        elif found.classes.size and (positions(found.classes, seen) >= 0).all():
            found.warn_if_doubtful(headings, "y_pred")
            columns = found.classes
    if labels.size and (
        kind_of(labels) != kind_of(columns) or (positions(columns, labels) < 0).any()
    ):
        check_width(labels, width, False, "y_pred")
    return columns


def _by_threshold(
    truth: Column, scores: HostScores | DeviceScores, options: Options, given: str
) -> tuple[Column, Column]:
    axis, shapes = options.class_axis, {truth.values.shape, scores.shape}
    if axis is not None and scores.shape[axis] != 1:
        raise ValueError(
            f"{given}, with several scores a row; leave out threshold to predict the greatest, or "
            "pass multilabel=True to judge each by itself"
        )
    shape, longer = min(shapes, key=len), max(shapes, key=len)
    channels = [
        at for at in ((1, -1) if axis is None else (axis,)) if longer[1:] and longer[at] == 1
    ]
    if len(shapes) > 1 and shape not in (_without(longer, at) for at in channels):
        raise ValueError(
            f"{given}, but threshold takes one score for each true label; for a score for each "
            "class, pass class_axis in its place"
        )
    if axis is not None and shape == scores.shape:
        shape = _without(shape, axis)
    shape = shape[:1] if shape[1:] == (1,) else shape
    pred = scores.reaching(options.threshold, _two_classes(options, truth))
    return truth.with_values(truth.values.reshape(shape)), pred.with_values(
        pred.values.reshape(shape)
    )


def _two_classes(options: Options, truth: Column) -> Array:
    """The negative and the positive."""
    labels, like = options.listed if options.listed.size == 2 else options.labels, truth.example()
    options.check_kind(like, "y_true")
    if options.positive.size:
        check_same_kind(options.positive, "pos_label", like, "y_true")
        if labels.size != 2 and options.classes.size == 2:
            labels = options.classes
        if labels.size != 2:  # the first rows usually show the other class, and spare a pass
            labels = _true_classes(truth.with_values(truth.values.flat[:_FIRST_ROWS]), options)
            if (positions(options.positive, labels) >= 0).all():
                labels = _true_classes(truth, options)
        return _with_other_class(options.positive, labels)
    if labels.size == 2:
        if greater_of_pair(labels)[0] == labels[1]:
            return labels
        if kind_of(labels) == TEXT:  # ["ok", "fraud"] is likely meant as negative and positive
            greater, lesser = map(shown, labels)
            warn(
                f"a score that reaches the threshold predicts {greater}, which sorts last, in any "
                f"order of labels; if the scores are for {lesser}, set pos_label={lesser} or pass "
                f"y_true == {lesser}, and otherwise set pos_label={greater}"
            )
        return labels[::-1]
    if kind_of(like) != NUMBERS or labels.tolist() not in ([], [0], [1]):
        raise _not_two_classes(labels if labels.size else like)
    return np.array([0, 1], bool if like.dtype.kind == "b" else np.int64)


def _with_other_class(positive: Array, seen: Array) -> Array:
    """The class of a score below the threshold, and then the positive class."""
    classes, (_, (at,)) = union([seen, positive])
    if classes.size == 1 and classes.tolist() in ([0], [1]):
        classes, at = np.array([0, 1], classes.dtype), int(classes[0])
    if classes.size == 1:
        raise ValueError(
            f"a score below the threshold predicts the class that is not {shown(positive[0])}, "
            "but y_true has had no other so far; list both classes in labels"
        )
    if classes.size > 2:
        raise _too_many_classes(positive, classes)
    classes = classes.astype(bool) if seen.dtype.kind == "b" and set(classes) == {0, 1} else classes
    return classes[[1 - at, at]]


def _too_many_classes(positive: Array, classes: Array) -> ValueError:
    others, label = classes[positions(positive, classes) < 0], shown(positive[0])
    return ValueError(
        f"a threshold chooses between pos_label={label} and one other class, but has met "
        f"{listed(others)}; list the two classes in labels, or pass a truth such as "
        f"y_true == {label} to set one class against the rest"
    )


def _not_two_classes(found: Array) -> ValueError:
    return ValueError(
        f"a threshold chooses between two classes, 0 and 1 by default, but there is "
        f"{listed(found)}; list the two in labels, and name the one that is scored with pos_label"
    )


def _by_label(
    truth: Target, scores: HostScores | DeviceScores, options: Options, given: str
) -> tuple[Target, Column]:
    axis, cuts = options.class_axis, options.threshold
    if shape_of(truth) != scores.shape:
        raise ValueError(f"{given}; multilabel input has a score for each label of each row")
    if options.positive.tolist() not in ([], [1]):
        raise ValueError(
            f"pos_label={shown(options.positive[0])} does not apply to multilabel scores, where 1 "
            "marks a label; name one column in the metric, as in f1[label]"
        )
    if not cuts.size:
        raise ValueError("multilabel scores need a threshold, as any number of labels may be true")
    if axis is None and len(scores.shape) != 2:
        raise ValueError(
            f"{given}; pass a column for each label, or name their axis with class_axis"
        )
    axis = 1 if axis is None else axis
    if cuts.size not in (1, width := scores.shape[axis]):
        raise ValueError(
            f"y_pred has {counted(width, 'column')}, but threshold has {cuts.size:,} values"
        )
    if isinstance(truth, Column):
        truth = truth.with_values(np.moveaxis(truth.values, axis, -1))
    elif axis not in (1, -1):
        raise ValueError(
            f"sparse y_true has a column for each label, so class_axis cannot be {axis}"
        )
    return truth, Decoded("y_pred", scores.marks(cuts, axis))


def with_classes_settled(
    options: Options, y_pred: ArrayLike, pred: Decoded, tally: Tally
) -> Options:
    """Keeps the classes that the truth has helped to find, as a later batch may lack some."""
    if options.classes.size or pred.dictionary is None:
        return options
    by_threshold = options.threshold.size
    headings = headings_of(y_pred) if options.class_axis in (1, -1) and not by_threshold else ()
    from_truth = options.positive.size if by_threshold else not are_places(headings)
    if not (from_truth and tally.row_numbers().n_samples):
        return options
    return options.with_headings(headings)._replace(classes=pred.dictionary)


def settled(pred: Decoded, truth: Target, existing: Array | None, options: Options) -> Column:
    """The predictions as a plain column. Raises for a NaN in a row that counts."""
    codes = pred.codes()
    if codes.min() == UNDECIDED:
        bad = codes == UNDECIDED
        if existing is not None:
            bad &= existing if existing.ndim == bad.ndim else existing[..., None]
        if options.ignore.size and isinstance(truth, Column):
            bad &= ~ignored_rows(truth, options)
        if isinstance(truth, PartlyKnown):
            bad &= truth.known
        if bad.any():
            where = "" if options.class_axis is None else ", not counting the axis of the classes"
            rows = bad if pred.dictionary is not None else bad.any(axis=-1)
            raise ValueError(
                f"y_pred has NaN in {counted(np.count_nonzero(rows), 'row')}, the first at "
                f"{first_position(rows)}{where}; NaN predicts no class, so mend the scores or "
                "leave those rows out"
            )
        codes = np.maximum(codes, 0)
    return Column(
        pred.name, codes if pred.dictionary is not None else codes.view(bool), pred.dictionary
    )


def check_predictable(seen: Array, classes: Array, options: Options) -> None:
    """Raises for a true class that the scores could never predict. `seen` is sorted."""
    if not seen.size or (is_numbering(classes) and seen[0] >= 0 and seen[-1] < classes.size):
        return
    if options.threshold.size:
        if (strays := seen[positions(classes, seen) < 0]).size:
            if options.positive.size:
                raise _too_many_classes(options.positive, union([classes, strays])[0])
            raise _not_two_classes(strays)
    elif classes.size == 1 and seen.tolist() != classes.tolist():
        raise ValueError(
            "y_pred has one score a row, which would always win; pass threshold, such as 0 for "
            "logits or 0.5 for probabilities"
        )
    check_strays(seen, classes, "y_pred")


def warn_if_one_hot(truth: Column, options: Options) -> bool:
    """Of masks that hold only 0 and 1. Returns whether it warned."""
    values = truth.values
    if truth.dictionary is not None or values.ndim < 2:
        return False
    for axis in (1, -1, 0) if values.ndim > 2 else (1,):
        marks = np.moveaxis(values, axis, -1)
        first_rows = marks[(0,) * (marks.ndim - 2)][:_FEWEST_ONE_HOT]  # they rule out most masks
        if (
            marks.shape[-1] > 1
            and marks[..., 0].size >= _FEWEST_ONE_HOT
            and (np.count_nonzero(first_rows, axis=-1) == 1).all()
            and np.count_nonzero(values) == marks[..., 0].size
            and marks.any(axis=-1).all()
        ):
            otherwise = "flat arrays" if options.ignore.size else "multilabel=False"
            warn(
                f"y_true looks one-hot along axis {axis}, but each 0 and 1 is counted as a row, "
                f"which makes any model look good; pass class_axis={axis} to count its "
                f"{marks.shape[-1]:,} classes, or {otherwise} to count element by element"
            )
            return True
    return False
