"""What the headings of a frame of scores say about the class of each column."""

from typing import Any

from .._base.types import Array, ArrayLike
from .._inputs.containers import read_label_list
from .._inputs.labels import NO_LABELS, NUMBERS, TEXT, kind_of, plain
from .._inputs.spelling import number_or_boolean


def headings_of(source: ArrayLike) -> list[Any]:
    """Empty for anything but a frame."""
    if not hasattr(type(source), "columns"):
        return []
    names = source.column_names if hasattr(type(source), "column_names") else source.columns
    return [plain(name) for name in names]


def classes_headed(headings: list[Any], like: Array) -> Array:
    """The headings as labels of the kind of `like`, or else as text. Empty if they are not such.

    Most frames allow only text as a heading, so "2" heads the scores of the class 2.
    """
    kind = kind_of(like) if like.size else TEXT
    if kind == NUMBERS and all(isinstance(name, str | int | float) for name in headings):
        headings = [number_or_boolean(name) for name in headings]
    elif kind != TEXT or not all(isinstance(name, str) for name in headings):
        return NO_LABELS
    if not headings or None in headings or len(set(headings)) < len(headings):
        return NO_LABELS
    return read_label_list(headings, "the columns of y_score")


def check_order(
    headings: list[Any], expected: list[Any], source: str, name: str = "y_score"
) -> None:
    """Columns go by position, so the same names in another order would swap classes unnoticed."""
    if headings != expected and set(headings) == set(expected):
        raise ValueError(
            f"the headings of {name} are in another order than {source}; reorder its columns, or "
            "pass an array if they are meant to go by position"
        )
