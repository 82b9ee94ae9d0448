"""Counts one batch of any shape under a `Confusion`'s options."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._base.errors import InvalidParameterError, check_flag, counted, shown
from .._base.types import Array, ArrayLike, Label
from .._inputs.column import Column, check_values, first_position
from .._inputs.containers import check_finite, read_label_list, read_numbers
from .._inputs.labels import NO_LABELS, NUMBERS, check_same_kind, kind_of, positions
from .._inputs.targets import SparseRows, Target, is_matrix, read_both, shape_of
from .multilabel import column_places, count_multilabel
from .pairs import EXACT_LIMIT, count_cells, count_classes
from .tables import Cells
from .tally import Options, Tally


class Amounts(NamedTuple):
    """Per row: how many rows it stands for, and their weight together. None means one each."""

    counts: Array | None
    weights: Array | None
    kind: str

    def rows(self, given: int) -> int:
        return given if self.counts is None else int(self.counts.sum())


def read_options(labels: ArrayLike, ignore: Label, multilabel: bool | None) -> Options:
    declared = NO_LABELS if labels is None else read_label_list(labels)
    if multilabel is not None:
        check_flag("multilabel", multilabel)
        multilabel = bool(multilabel)
    if ignore is None:
        return Options(declared, NO_LABELS, multilabel)
    if np.ndim(ignore) or isinstance(ignore, set | frozenset):
        raise InvalidParameterError(f"ignore must be one label, not {shown(ignore)}")
    if multilabel:
        raise ValueError("ignore drops rows by their one true label, so it cannot be multilabel")
    ignored = read_label_list([ignore], "ignore")
    check_same_kind(declared, "labels", ignored, "ignore")
    kept = declared[positions(ignored, declared) < 0]
    if declared.size and not kept.size:
        raise ValueError("labels holds only the ignored value; list the classes to average over")
    return Options(kept, ignored, False)


def whole_counts(counts: Array, name: str = "counts") -> Array:
    check_finite(counts, name)
    bad = counts < 0
    if counts.dtype.kind == "f":
        bad |= counts != np.floor(counts)
    if bad.any():
        raise ValueError(
            f"{name} has {shown(counts[bad][0])} at {first_position(bad)}, but must say how many "
            "rows each row stands for: a whole number, 0 or more; importance is a weight"
        )
    if counts.sum(dtype=np.float64) >= EXACT_LIMIT:
        raise ValueError(f"{name} adds up to more than 2**62 rows")
    return counts.astype(np.int64, copy=False)


def combine(counts: Array | None, weights: Array | None) -> Amounts:
    """`counts` has been through `whole_counts`."""
    if weights is None:
        return Amounts(counts, counts, "none")
    kind = "real" if weights.dtype.kind == "f" else "integer"
    if counts is None:
        return Amounts(None, weights, kind)
    check_finite(weights, "sample_weight")
    with np.errstate(over="ignore"):  # the sums are checked
        product = counts * weights.astype(np.float64)
    if kind == "integer" and abs(product).max(initial=0) < EXACT_LIMIT:
        product = counts * weights.astype(np.int64)
    return Amounts(counts, product, kind)


def _per_row(source: ArrayLike, shape: tuple[int, ...], name: str) -> Array | None:
    if source is None:
        return None
    values = read_numbers(source, name)
    if values.shape in (shape, (*shape, 1)):
        return values.reshape(shape)
    # NumPy would line a shorter shape up with the last axes, and so weight columns by mistake.
    if values.ndim == len(shape) > 1 and all(
        length in (1, wanted) for length, wanted in zip(values.shape, shape, strict=True)
    ):
        return np.broadcast_to(values, shape)
    hint = ", or with 1 for the axes that share a number" if len(shape) > 1 else ""
    raise ValueError(f"{name} has shape {values.shape}, but needs shape {shape}{hint}")


def count_batch(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    sample_weight: ArrayLike,
    counts: ArrayLike,
    options: Options,
) -> tuple[Tally, Options]:
    """The batch's counts, and the options with what the batch has settled."""
    truth, pred = read_both(y_true, y_pred, flatten=not options.multilabel)
    sparse = isinstance(truth, SparseRows) or isinstance(pred, SparseRows)
    if sparse and options.multilabel is False:
        why = "ignore needs" if options.ignore.size else "these counts are of"
        raise ValueError(f"sparse input is multilabel, but {why} one label a row")
    multilabel = sparse or bool(options.multilabel)
    shape = shape_of(truth)[: 1 if multilabel else None]
    repeats = _per_row(counts, shape, "counts")
    repeats = None if repeats is None else whole_counts(repeats)
    amounts = combine(repeats, _per_row(sample_weight, shape, "sample_weight"))
    if 0 in shape:
        return Tally(), options
    if multilabel:
        return _count_matrices(truth, pred, amounts, options)
    assert isinstance(truth, Column) and isinstance(pred, Column)
    tally = _count_elements(truth, pred, amounts, options)
    if options.multilabel is not None:
        return tally, options
    seen = tally.table.labels
    if is_matrix(truth) and seen.dtype.kind in "bif" and set(seen.tolist()) <= {0, 1}:
        raise ValueError(
            f"y_true and y_pred are {shape[0]:,} x {shape[1]:,} and hold only 0 and 1, so they "
            "could be multilabel matrices or masks; pass multilabel=True for a column a label, or "
            "multilabel=False to count element by element"
        )
    return tally, options._replace(multilabel=False)


def _count_matrices(
    truth: Target, pred: Target, amounts: Amounts, options: Options
) -> tuple[Tally, Options]:
    shape, declared = shape_of(truth), options.labels
    if len(shape) != 2 or not shape[1]:
        raise ValueError(
            f"multilabel input is a 0/1 matrix with a column for each label, but y_true has shape "
            f"{shape}"
        )
    named = bool(declared.size) and kind_of(declared) != NUMBERS
    width = declared.size if named else options.width or shape[1]
    if shape[1] != width:
        source = "labels names" if named else "earlier batches had"
        raise ValueError(f"y_true has {counted(shape[1], 'column')}, but {source} {width:,}")
    averaged = column_places(declared, width) if declared.size and not named else None
    table = count_multilabel(truth, pred, amounts.weights, rows=True, averaged=averaged)
    if amounts.counts is not None and not amounts.counts.all():  # such rows do not exist
        by_row = count_multilabel(truth, pred, amounts.counts, rows=True, averaged=averaged).rows
        assert by_row is not None and table.rows is not None
        table.rows = table.rows.where(by_row.amounts > 0)
    tally = Tally(
        replace(table, labels=declared) if named else table, amounts.rows(shape[0]), amounts.kind
    )
    return tally, options._replace(multilabel=True, width=width)


def _count_elements(truth: Column, pred: Column, amounts: Amounts, options: Options) -> Tally:
    if truth.values.ndim == 1 and (amounts.counts is None or amounts.counts.all()):
        return count_flat(truth, pred, amounts, options)
    transposed = truth.values.flags.f_contiguous and pred.values.flags.f_contiguous
    keep = None if amounts.counts is None or amounts.counts.all() else amounts.counts > 0

    def flat(values: Array) -> Array:
        if keep is not None:  # a row that stands for none brings no class
            return values[keep]
        return (values.T if transposed else values).reshape(-1)

    counts, weights = (None if each is None else flat(each) for each in amounts[:2])
    sides = [side.with_values(flat(side.values)) for side in (truth, pred)]
    try:
        return count_flat(sides[0], sides[1], Amounts(counts, weights, amounts.kind), options)
    except ValueError:  # say where, in the caller's shape
        check_values(truth)
        check_values(pred)
        if amounts.weights is not None:
            check_finite(amounts.weights, "sample_weight")
        raise


def count_flat(truth: Column, pred: Column, amounts: Amounts, options: Options) -> Tally:
    cells = count_cells(truth, pred, amounts.weights)
    options.check_kind(cells.labels, truth.name)
    rows = amounts.rows(truth.values.size)
    place = _place_of_ignored(cells, options)
    if place < 0:
        return Tally(cells, rows, amounts.kind)
    ignored = cells.truth == place
    if amounts.kind == "none":
        dropped = int(cells.amounts[ignored].sum())
    else:  # weights do not say how many rows they came from
        dropped = int(count_classes(truth, pred, amounts.counts).support[place])
    return Tally(cells.where(~ignored), rows - dropped, amounts.kind, n_ignored=dropped)


def _place_of_ignored(cells: Cells, options: Options) -> int:
    labels, ignore = cells.labels, options.ignore
    if not ignore.size or not labels.size:
        return -1
    if labels.dtype != ignore.dtype:
        return int(positions(labels, ignore)[0])
    place = int(labels.searchsorted(ignore)[0])
    return place if place < labels.size and labels[place] == ignore[0] else -1
