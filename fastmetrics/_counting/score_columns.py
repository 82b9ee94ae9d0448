"""Which class each score is for. Arrays, frames and files share these rules."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import counted, listed, warn
from .._base.types import Array
from .._inputs.column import Column, first_position
from .._inputs.labels import NO_LABELS, NUMBERS, kind_of, positions, union, values_of
from .._inputs.logits import HostScores
from .._inputs.targets import check_indicators
from .headings import (
    check_order,
    classes_headed,
    classes_named,
    name_another_order,
    seem_to_name,
)


class ColumnClasses(NamedTuple):
    """What the columns of scores are taken to be for, where `labels` does not say."""

    classes: Array  # empty if there is no telling
    named: bool  # whether the headings gave them, and not the order
    doubtful: bool  # whether the headings suggest something else

    def warn_if_doubtful(self, headings: Sequence[Any], name: str) -> None:
        if self.doubtful:
            warn(
                f"the columns of {name} are taken to be for {listed(self.classes)}, as their "
                f"headings, {listed(headings)}, do not settle it; name the class of each column, "
                "in order, with labels"
            )


def column_classes(
    headings: Sequence[Any],
    width: int,
    seen: Array,
    *,
    may_sort: bool = True,
    from_one: bool = False,
) -> ColumnClasses:
    """The classes that the headings name; or else the sorted classes, if all were seen; or else
    the columns' numbers. `seen` has the true classes, sorted. `from_one` takes headings that count
    from 1 for the classes even while that is in doubt, as files do."""
    numbers, numeric = np.arange(width), kind_of(seen) == NUMBERS
    if (named := classes_named(headings, seen)).size:
        # Until the last class is seen, V1, V2, V3 may only number the columns of 0, 1 and 2.
        counts_from_one = numeric and np.array_equal(named, numbers + 1) and width not in seen
        doubtful = counts_from_one and not classes_headed(headings, seen).size
        if doubtful and not from_one:
            return ColumnClasses(numbers, False, True)
        return ColumnClasses(named, True, doubtful)
    classes = seen if may_sort and seen.size == width else numbers if numeric else NO_LABELS
    return ColumnClasses(classes, False, seem_to_name(headings, seen))


def check_class_axis(axis: int, ndim: int, given: str) -> None:
    """`given` states the shapes."""
    if not -ndim <= axis < ndim or ndim < 2:
        raise ValueError(f"{given}, so class_axis cannot be {axis}")


def classes_of_one_hot(truth: Column, columns: Array, name: str = "y_score") -> Column:
    """Along the last axis. `columns` names the classes, unless it is empty."""
    values = truth.decoded()
    marks = values == 1 if values.dtype.kind in "biuf" else None
    if marks is None or np.count_nonzero(marks) != np.count_nonzero(values != 0):
        try:
            check_indicators(truth)
        except ValueError:
            raise ValueError(
                f"y_true has the shape of {name}, so it is read as one-hot and may hold only 0 and "
                "1; pass one label a row, such as the argmax of soft targets, and scores with one "
                "more axis for the classes"
            ) from None
    assert marks is not None
    if columns.size:
        check_width(columns, marks.shape[-1], False, name)
    codes = HostScores(marks).argmax(-1, columns).codes()
    # Only a row that predicts the first class could lack a mark.
    marked = np.count_nonzero(codes) + np.count_nonzero(marks[..., 0])
    if not codes.size == marked == np.count_nonzero(marks):
        raise ValueError(
            "y_true has the shape of the scores, but some of its rows do not mark exactly one "
            f"class, the first at {first_position(marks.sum(axis=-1) != 1)}; pass multilabel=True "
            "if a row may have any number, or one label a row and ignore if some have no class"
        )
    return Column(truth.name, codes, columns if columns.size else None)


def check_width(columns: Array, width: int, settled: bool, name: str = "y_score") -> None:
    if columns.size != width:
        source = "earlier batches had" if settled else "labels names"
        raise ValueError(
            f"{name} has {counted(width, 'column')}, but {source} {columns.size or 1:,}"
        )


def check_headings(headings: Sequence[Any], columns: Array, name: str = "y_score") -> None:
    """Against the class of each column, which `labels` or an earlier batch has settled."""
    if not headings:
        return
    named = classes_headed(headings, columns).tolist()
    if set(named) == set(classes := values_of(columns)):
        check_order(named, classes, "labels or earlier batches", name)
    elif name_another_order(headings, classes):
        warn(
            f"the columns of {name} are taken to be for {listed(columns)}, as labels or earlier "
            f"batches have it, but their headings are {listed(headings)}; reorder one or the other"
        )


def check_strays(seen: Array, columns: Array, name: str = "y_score") -> None:
    """Raises for a true class that has no column."""
    if (strays := seen[positions(columns, seen) < 0]).size:
        raise ValueError(
            f"y_true has {listed(strays)}, but the columns of {name} are for {listed(columns)}; "
            "name the class of each column with labels, or drop such rows with ignore"
        )


def greater_of_pair(labels: Array) -> Array:
    """The class that one score a row is for. A lone label is the class of the lone column."""
    if labels.size > 2:
        raise ValueError(
            f"y_score has one score a row, but labels names {listed(labels)}; set pos_label to the "
            "class that is scored"
        )
    return union([labels])[0][-1:]
