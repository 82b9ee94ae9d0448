"""The options that say how rows are counted, and which of them go together."""

import enum
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import InvalidParameterError, check_flag, check_integer, listed, shown, warn
from .._base.types import Array, ArrayLike, Label
from .._inputs.containers import read_label_list, read_numbers
from .._inputs.labels import (
    NO_LABELS,
    NUMBERS,
    check_same_kind,
    is_null,
    kind_of,
    object_array,
    positions,
    values_of,
)
from .._inputs.orders import NO_ORDERS, Orders
from .._inputs.unknown import read_mark
from .tasks import ENTITIES, MARKS, MULTILABEL, SINGLE_LABEL, Task

# The truth of a spurious entity, and the prediction for a missed one.
NO_ENTITY = "(none)"


class Kept(enum.Flag):
    """The parts of counted scores."""

    CURVES = enum.auto()
    SUMS = enum.auto()  # of exclusive classes, those over each row's true class and its top one
    ALL_SUMS = enum.auto()  # with SUMS, those over the other classes too
    RANKS = enum.auto()
    PREDICTIONS = enum.auto()  # which are kept in any case, if they are given


RANKS_NEED = "one true class a row, and a column of scores for each class"


class Scoring(NamedTuple):
    """How scores are counted."""

    positive: Array = NO_LABELS  # the class that a single score is for, once that is known
    columns: Array = NO_LABELS  # the class of each column, once the scores have been a matrix
    logits: bool = False
    max_bins: int | None = 0  # zero leaves it to the number of curves
    assumed: bool = False  # whether the positive class is 1 for want of a word from the caller
    width: int | None = None  # the scores a row, once a batch has shown that
    predicted: bool = False  # whether the cells hold predictions too, or only the truth
    together: bool = False  # whether the caller asked for those, which the command counts unasked
    metrics: tuple[str, ...] = ()  # the only ones that will be asked for, if the caller named any
    kept: Kept = ~Kept(0)  # what those need


class Options(NamedTuple):
    """How rows are counted. `labels` and `ignore` are empty where they were not given."""

    labels: Array = NO_LABELS
    ignore: Array = NO_LABELS
    multilabel: bool | None = None
    width: int | None = None  # of multilabel matrices whose columns go by position
    scoring: Scoring | None = None
    class_axis: int | None = None
    marks: bool = False  # whether the truth is always 1, and a prediction of 1 only means right
    threshold: Array = NO_LABELS  # for scores in the place of predictions: one, or one a label
    entities: str = ""  # if the rows are entities, the rule that found them: "lenient" or a scheme
    listed: Array = NO_LABELS  # `labels` as given, if `ignore` was among them: it may name a column
    positive: Array = NO_LABELS  # `pos_label`, which every metric of one class then falls back on
    images: str = ""  # if the keys of slices were given by image: "one" or "several" to a key
    threshold_labels: Array = NO_LABELS  # the label of each threshold, if they came with labels
    headings: tuple[str, ...] = ()  # of the first frame whose columns were classes or labels
    classes: Array = NO_LABELS  # what those columns, or the two sides of a threshold, predict
    unknown: str = ""  # what `ignore` is for multilabel rows: the mark of an unknown true cell
    assumed_single: bool = False  # whether only `ignore`, and no batch, has ruled out multilabel
    orders: Orders = NO_ORDERS  # that the columns of classes have declared

    def with_orders(self, orders: Orders) -> "Options":
        return self if orders <= self.orders else self._replace(orders=self.orders | orders)

    def with_headings(self, headings: Sequence[Any]) -> "Options":
        if self.headings or not headings:
            return self
        return self._replace(headings=tuple(map(str, headings)))

    def pos_label(self, given: Label = None) -> Label:
        """The caller's, or else the one that was remembered, or else None."""
        return values_of(self.positive)[0] if given is None and self.positive.size else given

    @property
    def decodes(self) -> bool:
        """Whether predictions come as scores."""
        return self.class_axis is not None or bool(self.threshold.size)

    @property
    def is_blank(self) -> bool:
        """Whether nothing has settled what kind of rows these are."""
        declared = self.labels.size or self.ignore.size or self.scoring
        return self.multilabel is None and not declared

    @property
    def has_predictions(self) -> bool:
        return self.scoring is None or self.scoring.predicted

    @property
    def ranks_classes(self) -> bool:
        """Whether each row has one true class, and a score for every class to rank it among."""
        return not self.multilabel and self.scoring is not None and self.scoring.columns.size > 0

    @property
    def task(self) -> Task:
        if self.marks or self.entities:
            return MARKS if self.marks else ENTITIES
        return MULTILABEL if self.multilabel else SINGLE_LABEL

    def check_kind(self, seen: Array, name: str) -> None:
        """Raises if `labels` or `ignore` could match none of the labels seen."""
        check_same_kind(self.labels, "labels", seen, name)
        check_same_kind(self.ignore, "ignore", seen, name)

    def index_of_ignored(self, labels: Array) -> int | None:
        return _place(labels, self.ignore)

    def without_ignored(self, labels: Array) -> Array:
        return labels[np.arange(labels.size) != self.index_of_ignored(labels)]

    def index_of_non_class(self, labels: Array) -> int | None:
        """Of the label that is counted as a mistake, but is no class."""
        return _place(labels, object_array([NO_ENTITY]) if self.entities else self.ignore)


def _place(labels: Array, wanted: Array) -> int | None:
    place = int(positions(labels, wanted)[0]) if wanted.size and labels.size else -1
    return None if place < 0 else place


def read_options(
    labels: ArrayLike,
    ignore: Label,
    multilabel: bool | None,
    class_axis: int | None = None,
    threshold: ArrayLike = None,
    pos_label: Label = None,
) -> Options:
    axis = None if class_axis is None else check_integer("class_axis", class_axis, -64)
    cuts, keys = (NO_LABELS, NO_LABELS) if threshold is None else _read_thresholds(threshold)
    by_label = cuts.size > 1 or isinstance(threshold, Mapping)
    if by_label and multilabel is not None and not multilabel:
        raise InvalidParameterError(
            "a threshold for each label is for multilabel input; pass one number for binary scores"
        )
    options = _read_labelling(labels, ignore, True if by_label and not multilabel else multilabel)
    if axis is None and threshold is None and pos_label is None:
        return options
    return options._replace(
        class_axis=axis,
        threshold=cuts,
        threshold_labels=keys if options.multilabel else NO_LABELS,
        positive=read_positive(pos_label),
    )


def with_predictions(options: Options) -> Options:
    """Options for scores, as they are once the caller asks for predictions too."""
    scoring = options.scoring
    assert scoring is not None
    if scoring.predicted:
        return options._replace(scoring=scoring._replace(together=True))
    ignore = options.ignore[0] if options.ignore.size else None
    declared = _read_labelling(scoring.columns if scoring.columns.size else None, ignore, None)
    return options._replace(
        labels=declared.labels,
        listed=declared.listed,
        positive=scoring.positive,
        scoring=scoring._replace(predicted=True, together=True),
    )


def read_positive(pos_label: Label) -> Array:
    if pos_label is not None and np.ndim(pos_label):
        raise InvalidParameterError(f"pos_label must be one label, not {shown(pos_label)}")
    return NO_LABELS if pos_label is None else read_label_list([pos_label], "pos_label")


def _number_of(threshold: Any) -> Any:
    """What `best_threshold` returns stands for its number. That is infinite to flag nothing, which
    the greatest float does too, and saved counts can hold."""
    chosen = getattr(threshold, "threshold", None)
    return threshold if chosen is None else min(chosen, np.finfo(np.float64).max)


def _numbers_of(thresholds: Iterable[Any]) -> list[Any]:
    """Among several, infinity flags nothing for its label."""
    greatest = np.finfo(np.float64).max
    return [greatest if np.all(each == np.inf) else _number_of(each) for each in thresholds]


def _read_thresholds(threshold: ArrayLike) -> tuple[Array, Array]:
    """The thresholds, and their labels if they are a dict or a Series with its own index."""
    keys = list(threshold.keys()) if hasattr(threshold, "keys") else []
    if isinstance(threshold, Mapping):
        threshold = _numbers_of(threshold.values())
    elif isinstance(threshold, list | tuple) and threshold[1:]:
        threshold = _numbers_of(threshold)
    elif keys == list(range(len(keys))):
        keys = []
    cuts = read_numbers(threshold if np.ndim(threshold) else [_number_of(threshold)], "threshold")
    if cuts.ndim != 1 or not cuts.size or cuts.dtype.kind == "b" or not np.isfinite(cuts).all():
        raise InvalidParameterError(
            f"threshold must be a finite number, or one for each label, not {shown(threshold)}"
        )
    labels = read_label_list(keys, "the labels of threshold") if keys else NO_LABELS
    return cuts.astype(np.float64), labels


def _read_labelling(labels: ArrayLike, ignore: Label, multilabel: bool | None) -> Options:
    declared = NO_LABELS if labels is None else read_label_list(labels)
    if multilabel is not None:
        check_flag("multilabel", multilabel)
        multilabel = bool(multilabel)
    if ignore is None:
        return Options(declared, NO_LABELS, multilabel)
    if np.ndim(ignore) or isinstance(ignore, set | frozenset):
        raise InvalidParameterError(f"ignore must be one label, not {shown(ignore)}")
    if multilabel:
        return Options(declared, NO_LABELS, True, unknown=read_mark(ignore))
    if is_null(ignore):
        raise ValueError(
            f"ignore={shown(ignore)} marks unknown cells, which needs multilabel=True; with one "
            "label a row, leave out the rows that have none"
        )
    ignored = read_label_list([ignore], "ignore")
    check_same_kind(declared, "labels", ignored, "ignore")
    kept = declared[positions(ignored, declared) < 0]
    if declared.size and not kept.size:
        raise ValueError("labels holds only the ignored value; list the classes to average over")
    as_given = declared if kept.size < declared.size else NO_LABELS
    return Options(kept, ignored, False, listed=as_given, assumed_single=multilabel is None)


def merge_options(first: Options, second: Options) -> Options:
    """The options of a sum. Counts with no option and no batch go with anything."""
    if first is second:
        return first
    positive = first.positive if first.positive.size else second.positive
    merged = _merged(first, second).with_orders(first.orders | second.orders)
    ours, theirs = first.headings, second.headings
    if not (positive.size or ours or theirs or first.classes.size or second.classes.size):
        return merged
    by_position = merged.multilabel and kind_of(merged.labels) == NUMBERS
    if by_position and ours != theirs and sorted(ours) == sorted(theirs):
        warn(
            f"counts of the columns {listed(theirs)} are added by position to counts of "
            f"{listed(ours)}; count both with their columns in one order"
        )
    settled = first if ours or first.classes.size else second
    return merged._replace(positive=positive, headings=settled.headings, classes=settled.classes)


def _merged(first: Options, second: Options) -> Options:
    for blank, rest in ((first, second), (second, first)):
        if blank.is_blank:
            return _with_decoding(rest, first, second)
    first, second = _following(first, second), _following(second, first)
    if first.marks != second.marks:
        raise ValueError("counts of right/wrong marks do not add to counts of labels")
    if first.entities != second.entities:
        one, other = (f"{o.entities} entities" if o.entities else "labels" for o in (first, second))
        raise ValueError(f"counts of {one} do not add to counts of {other}")
    if {first.multilabel, second.multilabel} == {True, False}:
        raise ValueError("multilabel counts do not add to counts of one label a row")
    if values_of(first.ignore) != values_of(second.ignore) or first.unknown != second.unknown:
        one, other = (
            shown(o.ignore[0]) if o.ignore.size else o.unknown or "None" for o in (first, second)
        )
        raise ValueError(f"counts with ignore={one} do not add to counts with ignore={other}")
    check_same_kind(first.labels, "one side's labels", second.labels, "the other's")
    if (
        first.labels.size != second.labels.size
        or (positions(first.labels, second.labels) < 0).any()
    ):
        one, other = (f"[{listed(o.labels)}]" if o.labels.size else "None" for o in (first, second))
        raise ValueError(
            f"counts with labels={one} do not add to counts with labels={other}, as their "
            "averages run over different classes; give both the same labels"
        )
    if None not in (first.width, second.width) and first.width != second.width:
        raise ValueError(
            f"multilabel counts of {first.width} columns do not add to counts of {second.width}"
        )
    multilabel = second.multilabel if first.multilabel is None else first.multilabel
    width, scoring = first.width or second.width, _merge_scoring(first, second)
    assumed = first.assumed_single and second.assumed_single
    merged = first._replace(
        multilabel=multilabel, width=width, scoring=scoring, assumed_single=assumed
    )
    return _with_decoding(merged, first, second)


def _following(options: Options, other: Options) -> Options:
    """Until a side has counted scores, the other may bring predictions, and labels for them."""
    scoring = options.scoring
    if not scoring or scoring.width or not (other.scoring and other.scoring.predicted):
        return options
    labels = with_predictions(options).labels
    labels = labels if labels.size else other.labels
    return options._replace(labels=labels, scoring=scoring._replace(predicted=True))


def _with_decoding(options: Options, first: Options, second: Options) -> Options:
    """A sum goes on reading scores as its left side does, or else as its right side does."""
    one, other = first.threshold, second.threshold
    keys = first.threshold_labels, second.threshold_labels
    if keys[0].size and set(values_of(keys[0])) == set(values_of(keys[1])):
        other = other[positions(keys[1], keys[0])]
    if one.size and other.size and not np.array_equal(one, other):
        raise ValueError(
            f"counts at threshold {listed(one)} do not add to counts at {listed(other)}; to pool "
            "them all the same, count predictions such as scores >= threshold"
        )
    source = first if first.decodes else second
    if not source.decodes or options.entities:
        return options
    # Only a side that has met its columns has the thresholds in their order.
    cutting = second if other.size and source.threshold.size and not first.width else source
    cuts = cutting.threshold if options.has_predictions else NO_LABELS
    options = options._replace(threshold_labels=cutting.threshold_labels[: cuts.size])
    if source.labels.size:  # their order says which class each column is for
        options = options._replace(labels=source.labels, listed=source.listed)
    return options._replace(class_axis=source.class_axis, threshold=cuts)


def _merge_scoring(first: Options, second: Options) -> Scoring | None:
    one, other = first.scoring, second.scoring
    if one is None or other is None:
        if one is not other:
            raise ValueError("counts with scores do not add to counts without")
        return None
    if one.predicted != other.predicted:
        raise ValueError(
            "scores with predictions do not add to scores without; count both with y_pred or "
            "threshold, or neither"
        )
    for name in ("logits", "max_bins"):
        if getattr(one, name) != getattr(other, name):
            raise ValueError(f"these scores were counted with different values of {name}")
    if set(one.metrics) != set(other.metrics):
        left, right = (f"[{listed(s.metrics)}]" if s.metrics else "None" for s in (one, other))
        raise ValueError(
            f"scores with metrics={left} do not add to scores with metrics={right}, as each keeps "
            "only what its own need; count every part with the same metrics"
        )
    if one.width and other.width and bool(one.columns.size) != bool(other.columns.size):
        raise ValueError(
            "counts of one score a row do not add to counts of a score for each class; count "
            "every part from the same columns"
        )
    for name, option in (("positive", "pos_label"), ("columns", "labels (--labels)")):
        ours, theirs = getattr(one, name), getattr(other, name)
        comparable = (one.width and other.width) or (ours.size and theirs.size)
        if comparable and values_of(ours) != values_of(theirs):
            left, right = (
                f"for [{listed(each)}]" if each.size else f"without {option}"
                for each in (ours, theirs)
            )
            raise ValueError(
                f"scores {left} do not add to scores {right}; count every part with the "
                f"same {option}"
            )
    other_knows_more = not one.width and (other.width or other.positive.size or other.columns.size)
    return (other if other_knows_more else one)._replace(together=one.together or other.together)
