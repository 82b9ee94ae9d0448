"""Reads the arrays that `compare` is given."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._base.errors import shown, warn
from .._base.types import Array, ArrayLike
from .._counting.amounts import Amounts, check_sums
from .._counting.distinct import Folded
from .._counting.groups import group_keys
from .._counting.headings import headings_of
from .._counting.labels.batches import fitted_keys, read_amounts
from .._counting.labels.label_columns import check_label_columns
from .._counting.labels.pairs import count_classes, places_in, rows_of_class
from .._counting.slicing import check_groups
from .._inputs.column import Column, first_position
from .._inputs.containers import read_numbers
from .._inputs.keys import read_key_columns
from .._inputs.labels import union
from .._inputs.targets import LabelSets, read_both, shape_of
from .._sklearn.score_arguments import ScoreArguments
from .._statistics.contest_rows import Rows, Rules
from .._statistics.paired_slices import Key

_MARKS = np.array([0, 1])
_UNCOUNTED = Amounts(None, None, "none")
Shape = tuple[int, ...]


def _named(name: str) -> str:
    return f"predictions[{shown(name)}]"


def read_marks(answers: dict[str, Any]) -> tuple[Rows, Shape]:
    marks = {name: read_numbers(answer, _named(name)) for name, answer in answers.items()}
    for name, values in marks.items():
        if (bad := (values != 0) & (values != 1)).any():
            raise ValueError(
                f"with no y_true, predictions are marks of 1 for right and 0 for wrong, but "
                f"{_named(name)} has {shown(values[bad][0])} at {first_position(bad)}"
            )
    if len(shapes := {values.shape for values in marks.values()}) > 1 or () in shapes:
        raise ValueError(f"the marks have the shapes {sorted(shapes)}; each model needs one a row")
    flat = {name: values.reshape(-1).astype(np.int8) for name, values in marks.items()}
    size = next(iter(flat.values())).size
    return Rows(np.ones(size, np.int8), flat, _UNCOUNTED, size, _MARKS), shapes.pop()


def read_scores(
    y_true: ArrayLike, answers: dict[str, Any], rules: Rules
) -> tuple[Rows, Shape, Array]:
    """Also which rows are not ignored."""
    if rules.options.labels.size:
        raise ValueError("labels has no use with scores; pos_label names the class that is scored")
    given = [ScoreArguments(y_true, answer, None, _named(name)) for name, answer in answers.items()]
    for each in given:
        each.check_binary()
    first, ignore = given[0], rules.options.ignore
    rules.options.check_kind(first.classes, "y_true")
    kept = ~rows_of_class(first.truth, ignore) if ignore.size else np.ones(len(first.scores), bool)
    first.classes = first.classes[
        np.arange(first.classes.size) != rules.options.place_of_ignored(first.classes)
    ]
    positive = first.positive(rules.pos_label) if kept.any() else kept
    scores = {name: each.scores for name, each in zip(answers, given, strict=True)}
    return Rows(positive, scores, _UNCOUNTED, kept.size), kept.shape, kept


def read_labels(
    y_true: ArrayLike, answers: dict[str, Any], rules: Rules, *, grouped: bool
) -> tuple[Rows, Shape]:
    both = [read_both(y_true, answer, ("y_true", _named(name))) for name, answer in answers.items()]
    sides, shape = [both[0][0], *(pred for _, pred in both)], shape_of(both[0][0])
    columns = [side for side in sides if isinstance(side, Column)]
    labels = np.empty(0)
    if not any(isinstance(side, LabelSets) for side in sides):
        flat = [column.with_values(column.values.reshape(-1)) for column in columns]
        labels = union([count_classes(flat[0], pred).labels for pred in flat[1:]])[0]
    multilabel = rules.options.multilabel
    if multilabel is None and len(shape) == 2:
        multilabel = set(labels[:3].tolist()) <= {0, 1}
        if multilabel and labels.size and grouped:
            raise ValueError(
                f"y_true is {shape[0]:,} x {shape[1]:,} and holds only 0 and 1; pass "
                "multilabel=True for a column a label, or multilabel=False for masks"
            )
    if multilabel or len(columns) < len(sides):
        if len(shape) != 2 or rules.options.multilabel is False:
            raise ValueError(
                f"multilabel input is a 0/1 matrix with no ignore; y_true has shape {shape}"
            )
        frames = {"y_true": y_true} | {_named(name): each for name, each in answers.items()}
        headings = {name: headings_of(frame) for name, frame in frames.items()}
        check_label_columns(headings, rules.options.labels)
        return Rows(
            sides[0], dict(zip(answers, sides[1:], strict=True)), _UNCOUNTED, shape[0]
        ), shape[:1]
    rules.options.check_kind(labels, "y_true")
    truth, *preds = (places_in(column, labels) for column in flat)
    return Rows(
        truth, dict(zip(answers, preds, strict=True)), _UNCOUNTED, truth.size, labels
    ), shape


def _numbered(column: Column) -> tuple[Array, Array]:
    """The sorted keys that occur, and each row's place among them."""
    used, places = np.unique(column.values, return_inverse=True)
    keys, (moved,) = union([used if column.dictionary is None else column.dictionary[used]])
    return keys, moved[places]


def with_row_options(
    rows: Rows,
    shape: Shape,
    sample_weight: ArrayLike,
    counts: ArrayLike,
    groups: ArrayLike,
    by: ArrayLike,
) -> tuple[Rows, tuple[str, ...], list[Key]]:
    """Also the names of the slicing columns, and each slice's key."""
    amounts = read_amounts(sample_weight, counts, shape)
    repeats, weights = (each if each is None else each.reshape(-1) for each in amounts[:2])
    if weights is not None:
        check_sums([weights], weights)
    rows = rows._replace(amounts=Amounts(repeats, weights, amounts.kind))
    for column in fitted_keys(group_keys(groups), shape, True).values():
        names, places = _numbered(column)
        check_groups(names)
        rows = rows._replace(groups=places)
    if by is None:
        return rows, (), []
    columns = fitted_keys(read_key_columns(by, "by", "slice"), shape, True)
    values, codes = zip(*map(_numbered, columns.values()), strict=True)
    folded = Folded(codes)
    seen, slices = np.unique(folded.keys, return_inverse=True)
    parts = (own[at].tolist() for own, at in zip(values, folded.unfold(seen), strict=True))
    return rows._replace(slices=slices), tuple(columns), list(zip(*parts, strict=True))


def warn_of_shuffled_rows(y_true: ArrayLike, answers: Mapping[str, ArrayLike]) -> None:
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
