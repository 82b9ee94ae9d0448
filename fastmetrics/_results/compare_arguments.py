"""Reads the arrays that `compare` is given, each model's as `Confusion` or `Scores` would."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import listed, shown, warn
from .._base.types import Array, ArrayLike
from .._counting.amounts import Amounts, check_sums
from .._counting.counts import Counts, Rows
from .._counting.groups import group_keys
from .._counting.headings import headings_of
from .._counting.labels.batches import fitted_keys, read_amounts, with_pooling_checked
from .._counting.labels.decoding import check_predictable, read_decoded, settled
from .._counting.labels.label_columns import check_label_columns, with_label_columns
from .._counting.labels.pairs import count_classes, indices_in
from .._counting.options import Options
from .._counting.origin import NO_ORIGIN
from .._counting.runs import Run, titles_of
from .._counting.scores.batches import read_scored, settle_classes
from .._counting.slicing import key_axes, number_rows
from .._counting.tallies import ignored_rows
from .._inputs.column import Column, first_position
from .._inputs.containers import is_sparse, read_numbers
from .._inputs.keys import read_key_columns, split_columns
from .._inputs.labels import positions, union, values_of
from .._inputs.logits import Decoded
from .._inputs.orders import key_orders, orders_of
from .._inputs.targets import LabelSets, Target, check_indicators, read_both, shape_of
from .._inputs.unknown import PartlyKnown, read_partly_known
from .._metrics.on_scores import check_scored_class

Shape = tuple[int, ...]


class _Given(NamedTuple):
    """The rows along one axis, the shape that they had, and the options that they have settled."""

    truth: Target
    answers: list[Any]
    shape: Shape
    options: Options


def read_models(
    y_true: ArrayLike,
    models: Mapping[str, Any],
    options: Options,
    *,
    sample_weight: ArrayLike,
    counts: ArrayLike,
    groups: ArrayLike,
    by: ArrayLike,
) -> Counts:
    runs, named = _runs_of(models)
    answers = dict(zip(titles_of(runs), named.values(), strict=True))
    _warn_of_shuffled_rows(y_true, answers)
    if options.marks:
        given = _read_marks(named, options)
    elif options.scoring:
        given = _read_scores(y_true, named, counts, options)
    else:
        given = _read_labels(y_true, named, counts, options, grouped=groups is not None)
    if len(given.shape) > 1 and groups is None:
        raise ValueError(
            f"the input has shape {given.shape}, whose elements are seldom independent; pass "
            "groups, such as a number for each image or question, or flatten the input if they are"
        )
    amounts = read_amounts(sample_weight, counts, given.shape)
    repeats, weights = (each if each is None else each.reshape(-1) for each in amounts[:2])
    if weights is not None:
        check_sums([weights], weights)
    by = split_columns(by, "by")
    columns = {} if by is None else read_key_columns(by, "by", "slice")
    slice_keys = dict(zip(key_axes(len(columns)), columns.values(), strict=True))
    keys = fitted_keys({**group_keys(groups), **slice_keys}, given.shape, True)
    rows = Rows(given.truth, tuple(given.answers), Amounts(repeats, weights, amounts.kind), keys)
    options = given.options.with_orders(orders_of(y_true, *answers.values()))
    origin = NO_ORIGIN.with_orders(key_orders(by, columns))
    found = number_rows(rows, options, list(columns))._replace(models=tuple(answers), origin=origin)
    return found._replace(runs=tuple(runs)) if any(map(_is_runs, models.values())) else found


def _is_runs(answer: Any) -> bool:
    return isinstance(answer, Mapping) and not is_sparse(answer)  # a DOK matrix is a dict too


def _runs_of(models: Mapping[str, Any]) -> tuple[list[Run], dict[str, Any]]:
    """The runs, and their answers under the names that messages give them."""
    runs, named = [], {}
    for model, answer in models.items():
        argument = f"predictions[{shown(model)}]"
        if not _is_runs(answer):
            runs.append(Run(model))
            named[argument] = answer
            continue
        if not answer:
            raise ValueError(f"{argument} is an empty dict; a model needs at least one run")
        runs += [Run(model, str(name)) for name in answer]
        named |= {f"{argument}[{shown(name)}]": each for name, each in answer.items()}
    return runs, named


@contextlib.contextmanager
def _naming_model(answers: str) -> Iterator[None]:
    """Says whose answers are at fault, in an error that calls them y_pred or y_score."""
    try:
        yield
    except ValueError as error:
        error.args = (str(error).replace("y_pred", answers).replace("y_score", answers),)
        raise


def _read_marks(answers: dict[str, Any], options: Options) -> _Given:
    marks = {name: read_numbers(answer, name) for name, answer in answers.items()}
    for name, values in marks.items():
        if (bad := (values != 0) & (values != 1)).any():
            raise ValueError(
                f"with no y_true, predictions are marks of 1 for right and 0 for wrong, but "
                f"{name} has {shown(values[bad][0])} at {first_position(bad)}"
            )
    if len(shapes := {values.shape for values in marks.values()}) > 1 or () in shapes:
        raise ValueError(f"the marks have the shapes {sorted(shapes)}; each model needs one a row")
    rows = Rows.of_marks([each.reshape(-1) for each in marks.values()])
    return _Given(rows.truth, list(rows.answers), shapes.pop(), options)


def _true_classes(truth: Column, existing: Array | None, options: Options) -> Array:
    """Of the rows that count."""
    counted = ~ignored_rows(truth, options)
    if existing is not None:
        counted &= existing.reshape(counted.shape)
    return count_classes(truth[counted], truth[counted]).labels


def _read_scores(
    y_true: ArrayLike, answers: dict[str, Any], counts: ArrayLike, options: Options
) -> _Given:
    each = {}
    for name, answer in answers.items():
        with _naming_model(name):
            each[name] = _scores_of_one(y_true, answer, counts, options)
    first = next(iter(each.values()))
    return first._replace(answers=[_in_columns_of(first, own, name) for name, own in each.items()])


def _scores_of_one(
    y_true: ArrayLike, y_score: ArrayLike, counts: ArrayLike, options: Options
) -> _Given:
    truth, scores, shape, headings = read_scored(y_true, y_score, options)
    if 0 in shape:
        raise ValueError("y_true or y_score is empty; a metric needs at least one row")
    if truth.values.ndim > 1:
        if isinstance(truth, PartlyKnown):  # so that no model differs from another there
            scores = np.where(truth.known, scores, scores.dtype.type(0))
        else:
            check_indicators(truth)
        options = settle_classes(options, scores, headings, y_true, None)
        return _Given(truth, [scores], shape, options)
    labels = count_classes(truth, truth).labels
    seen = _true_classes(truth, read_amounts(None, counts, shape).existing(), options)
    if scores.ndim == 1:
        with_pooling_checked(options, y_true, shape, seen)
    if seen.size:
        options = settle_classes(options, scores, headings, y_true, seen)
        assert options.scoring is not None
        check_scored_class(options.scoring, seen)
    return _Given(Column(truth.name, indices_in(truth, labels), labels), [scores], shape, options)


def _in_columns_of(first: _Given, own: _Given, name: str) -> Array:
    """A model's scores, with their classes in the order of the first model's."""
    assert first.options.scoring and own.options.scoring
    (scores,), wanted, found = own.answers, first.options.scoring, own.options.scoring
    if values_of(found.columns) == values_of(wanted.columns):
        return scores
    if own.options.multilabel or set(values_of(found.columns)) != set(values_of(wanted.columns)):
        ours, theirs = (s.columns if s.columns.size else s.positive for s in (found, wanted))
        raise ValueError(
            f"{name} has scores for {listed(ours)}, but the first model for {listed(theirs)}; "
            "give all models the same columns"
        )
    return scores[:, positions(found.columns, wanted.columns)]


def _decoded(
    y_true: ArrayLike, given: ArrayLike, y_pred: ArrayLike, counts: ArrayLike, options: Options
) -> tuple[Target, Target]:
    """The truth, and the labels that `threshold` or `class_axis` makes of a model's scores.
    `given` is `y_true`, with any unknown cells read."""
    if multilabel := options.multilabel or is_sparse(y_true):
        options = with_label_columns(y_true, y_pred, options)
    truth, pred = read_decoded(given, y_pred, options)
    if not isinstance(pred, Decoded):  # there are no rows
        return truth, pred
    shape = shape_of(truth)[:-1] if multilabel else shape_of(truth)
    existing = read_amounts(None, counts, shape).existing()
    if pred.dictionary is not None and isinstance(truth, Column):
        check_predictable(_true_classes(truth, existing, options), pred.dictionary, options)
    return truth, settled(pred, truth, existing, options)


def _read_labels(
    y_true: ArrayLike,
    answers: dict[str, Any],
    counts: ArrayLike,
    options: Options,
    *,
    grouped: bool,
) -> _Given:
    preds, given = [], read_partly_known(y_true, options.unknown) if options.unknown else y_true
    for name, answer in answers.items():
        if options.decodes:
            with _naming_model(name):
                truth, pred = _decoded(y_true, given, answer, counts, options)
        else:
            truth, pred = read_both(given, answer, ("y_true", name))
        preds.append(pred)
    sides, shape = [truth, *preds], shape_of(truth)
    if not options.multilabel and not any(isinstance(side, LabelSets) for side in sides):
        flat = [side.with_values(side.values.ravel()) for side in sides if isinstance(side, Column)]
        labels = union([count_classes(flat[0], pred).labels for pred in flat[1:]])[0]
        if not _looks_multilabel(labels, shape, options, grouped=grouped):
            options.check_kind(labels, "y_true")
            with_pooling_checked(options, y_true, shape, labels)
            coded = [Column(side.name, indices_in(side, labels), labels) for side in flat]
            return _Given(coded[0], coded[1:], shape, options)
    has_labels_last = len(shape) == 2 or (options.decodes and len(shape) > 2)
    if not has_labels_last or options.multilabel is False:
        raise ValueError(
            f"multilabel input is a 0/1 matrix, and with ignore needs multilabel=True; y_true has "
            f"shape {shape}"
        )
    frames = {"y_true": y_true, **answers}
    check_label_columns({name: headings_of(each) for name, each in frames.items()}, options.labels)
    truth, *preds = (
        side.with_values(side.values.reshape(-1, shape[-1])) if isinstance(side, Column) else side
        for side in sides
    )
    return _Given(truth, preds, shape[:-1], options._replace(multilabel=True, width=shape[-1]))


def _looks_multilabel(labels: Array, shape: Shape, options: Options, *, grouped: bool) -> bool:
    """Where the options do not say. With groups, a 0/1 matrix could as well be masks."""
    if options.multilabel is not None or options.class_axis is not None or len(shape) != 2:
        return False
    zeros_and_ones = set(labels[:3].tolist()) <= {0, 1}
    if zeros_and_ones and labels.size and grouped:
        raise ValueError(
            f"y_true is {shape[0]:,} x {shape[1]:,} and holds only 0 and 1; pass "
            "multilabel=True for a column a label, or multilabel=False for masks"
        )
    return zeros_and_ones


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
