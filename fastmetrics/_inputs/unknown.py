"""Multilabel truth with unknown cells: those that hold the mark which `ignore` names."""

import numbers
from typing import Any

import numpy as np

from .._base.errors import InvalidParameterError, shown
from .._base.types import Array, ArrayLike
from .column import Column, first_position
from .containers import is_sparse, read_entries
from .labels import is_null, plain
from .spelling import number_or_boolean
from .targets import Target

UNKNOWN, BAD = -1, 2  # beside 0 and 1, what a cell can be read as
BLANK_MARK = "nan"
_BLANK_WORDS = ("", "nan", "none", "null")
_VOID_PIXEL = 255


class PartlyKnown(Column):
    """A true matrix of 0, 1 and UNKNOWN, which has been checked."""

    __slots__ = ()

    @property
    def known(self) -> Array:
        return self.values != UNKNOWN


def mark_of(value: Any) -> str:
    """One spelling for a value, however it is stored."""
    value = plain(value)
    if is_null(value) or (isinstance(value, str) and value.strip().lower() in _BLANK_WORDS):
        return BLANK_MARK
    is_finite = isinstance(value, numbers.Real) and abs(value) != np.inf
    number = number_or_boolean(value) if is_finite or isinstance(value, str) else None
    return str(value if number is None else int(number))


def read_mark(ignore: Any) -> str:
    if (mark := mark_of(ignore)) in ("0", "1"):
        raise InvalidParameterError(
            f"in multilabel truth, ignore is the value of an unknown cell, such as -1 or NaN, so "
            f"it cannot be {shown(ignore)}; to leave out a label, list the others in labels"
        )
    return mark


def cells_of(column: Column, mark: str) -> Array:
    """0, 1, UNKNOWN or BAD for each value."""
    if column.dictionary is not None:
        meanings = {"0": 0, "1": 1, mark: UNKNOWN}
        codes = [meanings.get(mark_of(entry), BAD) for entry in column.entries]
        return np.array(codes, np.int8)[column.values]
    values = column.values
    try:
        unknown = values != values if mark == BLANK_MARK else values == _number(mark)
    except ValueError:  # a word marks no number
        unknown = np.zeros(values.shape, bool)
    cells = (values == 1).view(np.int8) - unknown.view(np.int8)
    cells[(cells == 0) & (values != 0)] = BAD
    return cells


def _number(mark: str) -> float:
    return float(mark) if (whole := number_or_boolean(mark)) is None else whole


def bad_cell(value: Any, mark: str) -> str:
    """What a message says of a value that `cells_of` finds BAD."""
    is_blank = mark_of(value) == BLANK_MARK
    advice = "; to take blanks as unknown, pass nan to ignore" if is_blank else ""
    return (
        f"may hold only 0, 1 and the ignored {mark}, but has "
        f"{'a blank' if is_blank else shown(value)}{advice}"
    )


def read_partly_known(y_true: ArrayLike, mark: str) -> PartlyKnown:
    if is_sparse(y_true):
        y_true = y_true.toarray()
    elif isinstance(y_true, np.ma.MaskedArray) and mark == BLANK_MARK:
        y_true = np.ma.filled(y_true.astype(np.float64), np.nan)
    column = read_entries(y_true, "y_true")
    cells = cells_of(column, mark)
    if cells.max(initial=0) == BAD:
        bad = cells == BAD
        fault = bad_cell(column[bad].decoded()[0], mark)
        raise ValueError(f"at {first_position(bad)}, multilabel y_true {fault}")
    return PartlyKnown(column.name, cells)


def rows_with_known_cells(truth: Target) -> Array | None:
    """Marks the rows that count; None if the truth cannot have unknown cells."""
    return np.asarray(truth.known.any(axis=-1)) if isinstance(truth, PartlyKnown) else None


def pooling_warning(
    values: Array, shape: tuple[int, ...], ignore: Any, *, is_frame: bool = False
) -> str | None:
    """For a truth with these values that is counted element by element, where only `ignore` has
    ruled out multilabel rows. A matrix of 0, 1 and that value is in doubt, unless it is an array
    with a mask's usual 255."""
    ignored = number_or_boolean(mark_of(ignore))
    if len(shape) != 2 or shape[1] < 2 or ignored in (None, 0, 1):
        return None
    if values.dtype.kind not in "biuf" or (ignored == _VOID_PIXEL and not is_frame):
        return None
    if not np.isin(values, [0, 1, ignored]).all():
        return None
    return (
        f"the truth is {shape[0]:,} x {shape[1]:,} and holds only 0, 1 and the ignored {ignored}, "
        "and its cells are pooled as the rows of one binary problem; pass multilabel=True "
        "(--multilabel) for a column a label, or multilabel=False (--no-multilabel) for a mask"
    )
