"""Reads the arrays that `compare` is given."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._base.errors import shown, warn
from .._base.types import ArrayLike
from .._counting.amounts import Amounts, check_sums
from .._counting.counts import Counts, Rows
from .._counting.groups import group_keys
from .._counting.headings import headings_of
from .._counting.labels.batches import fitted_keys, read_amounts
from .._counting.labels.label_columns import check_label_columns
from .._counting.labels.pairs import count_classes, places_in
from .._counting.options import Options, Scoring
from .._counting.slicing import key_axes, number_rows
from .._inputs.column import Column, first_position
from .._inputs.containers import read_numbers
from .._inputs.keys import read_key_columns
from .._inputs.labels import union
from .._inputs.targets import LabelSets, read_both, shape_of
from .._sklearn.score_arguments import ScoreArguments

_MARKS = np.array([0, 1])
_UNCOUNTED = Amounts(None, None, "none")
Shape = tuple[int, ...]


def _named(name: str) -> str:
    return f"predictions[{shown(name)}]"


def read_models(
    y_true: ArrayLike,
    answers: dict[str, Any],
    options: Options,
    on_scores: bool,
    sample_weight: ArrayLike,
    counts: ArrayLike,
    groups: ArrayLike,
    by: ArrayLike,
) -> Counts:
    _warn_of_shuffled_rows(y_true, answers)
    if options.marks:
        rows, shape = _read_marks(answers)
    elif on_scores:
        rows, shape, options = _read_scores(y_true, answers, options)
    else:
        rows, shape, options = _read_labels(y_true, answers, options, grouped=groups is not None)
    if len(shape) > 1 and groups is None:
        raise ValueError(
            f"the input has shape {shape}, whose elements are seldom independent; pass groups, "
            "such as a number for each image or question, or flatten the input if they are"
        )
    amounts = read_amounts(sample_weight, counts, shape)
    repeats, weights = (each if each is None else each.reshape(-1) for each in amounts[:2])
    if weights is not None:
        check_sums([weights], weights)
    columns = {} if by is None else read_key_columns(by, "by", "slice")
    keys = {
        **group_keys(groups),
        **dict(zip(key_axes(len(columns)), columns.values(), strict=True)),
    }
    rows = rows._replace(
        amounts=Amounts(repeats, weights, amounts.kind), keys=fitted_keys(keys, shape, True)
    )
    return number_rows(rows, options, list(columns))._replace(models=tuple(answers))


def _read_marks(answers: dict[str, Any]) -> tuple[Rows, Shape]:
    marks = {name: read_numbers(answer, _named(name)) for name, answer in answers.items()}
    for name, values in marks.items():
        if (bad := (values != 0) & (values != 1)).any():
            raise ValueError(
                f"with no y_true, predictions are marks of 1 for right and 0 for wrong, but "
                f"{_named(name)} has {shown(values[bad][0])} at {first_position(bad)}"
            )
    if len(shapes := {values.shape for values in marks.values()}) > 1 or () in shapes:
        raise ValueError(f"the marks have the shapes {sorted(shapes)}; each model needs one a row")
    flat = [Column("marks", each.reshape(-1).astype(np.int8), _MARKS) for each in marks.values()]
    truth = flat[0].with_values(np.ones_like(flat[0].values))
    return Rows(truth, tuple(flat), _UNCOUNTED, {}), shapes.pop()


def _read_scores(
    y_true: ArrayLike, answers: dict[str, Any], options: Options
) -> tuple[Rows, Shape, Options]:
    if options.labels.size:
        raise ValueError("labels has no use with scores; pos_label names the class that is scored")
    given = [ScoreArguments(y_true, answer, None, _named(name)) for name, answer in answers.items()]
    for each in given:
        each.check_binary()
    first, labels = given[0], given[0].classes
    options.check_kind(labels, "y_true")
    first.classes = labels[np.arange(labels.size) != options.place_of_ignored(labels)]
    if first.classes.size:
        first.positive(options.pos_label())
    truth = Column("y_true", places_in(first.truth, labels), labels)
    scoring = Scoring(options.positive if options.positive.size else np.array([1]), width=1)
    rows = Rows(truth, tuple(each.scores for each in given), _UNCOUNTED, {})
    return rows, truth.values.shape, options._replace(scoring=scoring)


def _read_labels(
    y_true: ArrayLike, answers: dict[str, Any], options: Options, *, grouped: bool
) -> tuple[Rows, Shape, Options]:
    both = [read_both(y_true, answer, ("y_true", _named(name))) for name, answer in answers.items()]
    sides, shape = [both[0][0], *(pred for _, pred in both)], shape_of(both[0][0])
    columns = [side for side in sides if isinstance(side, Column)]
    labels = np.empty(0)
    if not any(isinstance(side, LabelSets) for side in sides):
        flat = [column.with_values(column.values.reshape(-1)) for column in columns]
        labels = union([count_classes(flat[0], pred).labels for pred in flat[1:]])[0]
    multilabel = options.multilabel
    if multilabel is None and len(shape) == 2:
        multilabel = set(labels[:3].tolist()) <= {0, 1}
        if multilabel and labels.size and grouped:
            raise ValueError(
                f"y_true is {shape[0]:,} x {shape[1]:,} and holds only 0 and 1; pass "
                "multilabel=True for a column a label, or multilabel=False for masks"
            )
    if multilabel or len(columns) < len(sides):
        if len(shape) != 2 or options.multilabel is False:
            raise ValueError(
                f"multilabel input is a 0/1 matrix with no ignore; y_true has shape {shape}"
            )
        frames = {"y_true": y_true} | {_named(name): each for name, each in answers.items()}
        headings = {name: headings_of(frame) for name, frame in frames.items()}
        check_label_columns(headings, options.labels)
        options = options._replace(multilabel=True, width=shape[1])
        return Rows(sides[0], tuple(sides[1:]), _UNCOUNTED, {}), shape[:1], options
    options.check_kind(labels, "y_true")
    truth, *preds = (Column(column.name, places_in(column, labels), labels) for column in flat)
    return Rows(truth, tuple(preds), _UNCOUNTED, {}), shape, options


def _warn_of_shuffled_rows(y_true: ArrayLike, answers: Mapping[str, ArrayLike]) -> None:
    """Models' results often come from files of their own, each in its own order."""
    indexes = [
        (name, side.index)
        for name, side in [("y_true", y_true), *((shown(n), a) for n, a in answers.items())]
        if hasattr(getattr(side, "index", None), "equals")
    ]
    for (first, ours), (second, theirs) in itertools.pairwise(indexes):
        if len(ours) == len(theirs) and not ours.equals(theirs) and ours.isin(theirs).all():
            warn(
                f"the index of {second} is that of {first} in another order, but rows are paired "
                "by position; reindex it first, or pass arrays if they are in the right order"
            )
