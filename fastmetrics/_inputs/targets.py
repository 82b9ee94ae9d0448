"""Truth and predictions read together: one label a row, or a 0/1 matrix with a column a label."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .._base.errors import counted, shown
from .._base.threads import parallel_map
from .._base.types import Array, ArrayLike
from .column import Column, check_values, first_position
from .containers import check_finite, is_sparse, read_column, read_numbers

_ROWS_WORTH_A_THREAD = 100_000


@dataclass(slots=True)
class LabelSets:
    """Rows of several labels, as in CSR: row i holds `members[starts[i]:starts[i + 1]]`.

    The members' codes are column numbers. The kernel checks the structure as it reads.
    """

    starts: Array
    members: Column
    width: int
    absent: Array | None = None  # the rows that have no list at all, if there are any

    @property
    def name(self) -> str:
        return self.members.name

    def keeping(self, keep: Array) -> "LabelSets":
        """Only the members that a mask marks."""
        starts = self.starts
        if starts.min() < 0 or starts.max() > keep.size or keep.size != self.members.values.size:
            raise ValueError(f"{self.name} is not a valid CSR matrix: its arrays do not fit")
        kept_before = np.concatenate([[0], np.cumsum(keep)])
        return replace(self, starts=kept_before[starts], members=self.members[keep])

    def __getitem__(self, rows: Array | slice) -> "LabelSets":
        firsts = self.starts[:-1][rows]
        lengths = self.starts[1:][rows] - firsts
        starts = np.concatenate([[0], np.cumsum(lengths)])
        members = np.repeat(firsts - starts[:-1], lengths) + np.arange(starts[-1])
        absent = None if self.absent is None or not self.absent[rows].any() else self.absent[rows]
        return LabelSets(starts, self.members[members], self.width, absent)


Target: TypeAlias = Column | LabelSets
AnyTarget = TypeVar("AnyTarget", Column, Target)


def shape_of(target: Target) -> tuple[int, ...]:
    if isinstance(target, Column):
        return target.values.shape
    return target.starts.size - 1, target.width


def is_matrix(target: Target) -> bool:
    shape = shape_of(target)
    return len(shape) == 2 and shape[1] > 1


def read_target(source: ArrayLike, name: str) -> Target:
    if isinstance(source, Column):  # as a truth with unknown cells is read beforehand
        return source
    if type(source) is np.ndarray or not is_sparse(source):
        return read_column(source, name)
    if len(source.shape) != 2 or source.shape[1] < 2:
        raise TypeError(
            f"{name} is sparse with shape {source.shape}, but sparse input is for multilabel "
            "matrices of two or more columns; convert it with .toarray().ravel()"
        )
    matrix = source.tocsr()
    rows = LabelSets(matrix.indptr, Column(name, matrix.indices), matrix.shape[1])
    if matrix.indptr.size != matrix.shape[0] + 1:
        raise ValueError(f"{name} is not a valid CSR matrix: it needs a pointer for every row")
    ones = matrix.data == 1
    if ones.all():
        return rows
    if (bad := ~ones & (matrix.data != 0)).any():
        raise _not_an_indicator(name, matrix.data[bad][0], "")
    return rows.keeping(ones)


def read_both(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    names: tuple[str, str] = ("y_true", "y_pred"),
    *,
    flatten: bool = True,
) -> tuple[Target, Target]:
    """Reads both sides, which must have one shape. `flatten` makes a column vector flat."""
    if type(y_true) is not np.ndarray and _is_long_text(y_true):
        truth, pred = parallel_map(
            lambda side: read_target(*side), [(y_true, names[0]), (y_pred, names[1])]
        )
    else:
        truth, pred = read_target(y_true, names[0]), read_target(y_pred, names[1])
    if flatten:
        truth, pred = flattened(truth), flattened(pred)
    if shape_of(truth) != shape_of(pred):
        raise _mismatch(truth, pred)
    return truth, pred


def _is_long_text(source: Any) -> bool:
    """Whether reading is work of its own, done without the GIL."""
    dtype = getattr(source, "dtype" if hasattr(type(source), "dtype") else "type", "")
    if isinstance(dtype, np.dtype):  # spelling one out takes longer than a small count
        return False
    is_text = str(dtype).lower().startswith(("str", "large_str"))
    return is_text and len(source) >= _ROWS_WORTH_A_THREAD


def flattened(target: AnyTarget) -> AnyTarget:
    if isinstance(target, Column) and target.values.ndim == 2 and target.values.shape[1] == 1:
        return target.with_values(target.values[:, 0])
    return target


def _mismatch(truth: Target, pred: Target) -> ValueError:
    t_shape, p_shape = shape_of(truth), shape_of(pred)
    if len(t_shape) == len(p_shape) == 1:
        return ValueError(
            f"{truth.name} has {counted(t_shape[0], 'row')} but {pred.name} has {p_shape[0]:,}; "
            "pass one prediction for each true label"
        )
    advice = "pass both in the same shape"
    if len(t_shape) != len(p_shape):
        advice += "; for scores or one-hot rows, take the argmax over the classes first"
        advice += ", or pass class_axis to Confusion"
    return ValueError(f"{truth.name} has shape {t_shape} but {pred.name} has {p_shape}; {advice}")


def _not_an_indicator(name: str, value: Any, where: str) -> ValueError:
    advice = "threshold it if it holds scores, or flatten it if it holds classes"
    if name in ("y_true", "--true") and value in (-1, -100, 255):
        advice += f"; if that marks an unknown cell, count with multilabel=True, ignore={value:g}"
    return ValueError(
        f"{name} is read as a multilabel matrix, so it may hold only 0 and 1, but has "
        f"{shown(value)}{where}; {advice}"
    )


def check_indicators(column: Column) -> None:
    """Raises for the first value that is not 0 or 1. This is slow: it explains the kernel's no."""
    values = column.decoded()
    if values.dtype.kind == "f" and np.isnan(values).any():
        check_values(column)
    bad = (
        (values != 0) & (values != 1)
        if values.dtype.kind in "biuf"
        else np.ones(values.shape, bool)
    )
    if bad.any():
        raise _not_an_indicator(column.name, values[bad][0], f" at {first_position(bad)}")


def read_weights(source: ArrayLike, rows: int, name: str = "sample_weight") -> Array | None:
    """One number a row. Their values are checked on the sums, or by `check_weights`."""
    if source is None:
        return None
    weights = read_numbers(source, name)
    if weights.shape != (rows,):
        raise ValueError(
            f"{name} has shape {weights.shape}, but needs one number for each of the "
            f"{counted(rows, 'row')}, as a flat array"
        )
    return weights


def check_weights(weights: Array, name: str = "sample_weight") -> None:
    check_finite(weights, name)
    if not weights.any():
        raise ValueError(f"{name} is zero in every row, which leaves nothing to measure")
