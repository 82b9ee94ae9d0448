"""Counts one batch of arrays, of any shape, under a `Confusion`'s options."""

import contextlib
import math

import numpy as np

from ... import _core
from ..._base.errors import counted, warn
from ..._base.types import Array, ArrayLike
from ..._inputs.column import Column, check_values
from ..._inputs.containers import check_finite, is_sparse, read_numbers
from ..._inputs.labels import NUMBERS, kind_of
from ..._inputs.logits import Decoded
from ..._inputs.orders import orders_of
from ..._inputs.targets import LabelSets, Target, is_matrix, read_both, shape_of
from ..._inputs.unknown import pooling_warning, read_partly_known
from ..amounts import Amounts, combine, whole_counts
from ..headings import headings_of
from ..options import Options
from ..table import PRED, TRUTH, Table
from ..tallies import Tally, statuses_of_answered, tally_cells
from .decoding import (
    check_predictable,
    read_decoded,
    settled,
    warn_if_one_hot,
    with_classes_settled,
)
from .label_columns import with_label_columns
from .multilabel import column_indices, count_each_row, tally_multilabel
from .pairs import NO_KEYS, Keys, count_cells

_ROWS_WORTH_A_STRETCH = 256  # a key of fewer rows than this is repeated for each of them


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


def read_amounts(sample_weight: ArrayLike, counts: ArrayLike, shape: tuple[int, ...]) -> Amounts:
    repeats = _per_row(counts, shape, "counts")
    repeats = None if repeats is None else whole_counts(repeats)
    return combine(repeats, _per_row(sample_weight, shape, "sample_weight"))


def fitted_keys(keys: Keys, shape: tuple[int, ...], element_wise: bool) -> Keys:
    """Flat, and of one length: a key for each entry of the first axis, or for each element."""
    shapes = {column.name: column.values.shape for column in keys.values()}
    for name, found in shapes.items():
        if found not in (shape[:1], (shape[0], 1), shape):
            also = f", or shape {shape} for a key to each element" if shape[1:] else ""
            raise ValueError(f"{name} has shape {found}, but needs {shape[0]:,} keys{also}")
    stretch = math.prod(shape[1:])
    element_wise |= stretch < _ROWS_WORTH_A_STRETCH or shape in shapes.values()

    def fit(values: Array) -> Array:
        repeats = element_wise and values.shape != shape and stretch > 1
        return values.repeat(stretch) if repeats else values.reshape(-1)

    return {axis: column.with_values(fit(column.values)) for axis, column in keys.items()}


def tally_batch(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    sample_weight: ArrayLike,
    counts: ArrayLike,
    options: Options,
    keys: Keys = NO_KEYS,
) -> tuple[Tally, Options]:
    """The batch's counts, and the options with what the batch has settled."""
    pred: Target
    given = options = options.with_orders(orders_of(y_true, y_pred))
    if options.multilabel or is_sparse(y_true) or is_sparse(y_pred):
        options = with_label_columns(y_true, y_pred, options)
    if options.unknown:
        y_true = read_partly_known(y_true, options.unknown)
    if options.decodes and not options.scoring:
        truth, pred = read_decoded(y_true, y_pred, options)
    else:
        truth, pred = read_both(y_true, y_pred, flatten=not options.multilabel)
    sparse = isinstance(truth, LabelSets) or isinstance(pred, LabelSets)
    if sparse and options.multilabel is False:
        why = (
            "without multilabel=True, ignore needs"
            if options.ignore.size
            else "these counts are of"
        )
        raise ValueError(f"sparse input is multilabel, but {why} one label a row")
    multilabel = sparse or bool(options.multilabel)
    labels_last = multilabel and isinstance(pred, Decoded)
    shape = shape_of(truth)[: -1 if labels_last else 1 if multilabel else None]
    amounts = read_amounts(sample_weight, counts, shape)
    existing = amounts.existing()
    keys = keys and fitted_keys(keys, shape, existing is not None or multilabel)
    if 0 in shape:
        return Tally(), given
    if multilabel:
        if isinstance(pred, Decoded):
            pred = _as_matrix(settled(pred, truth, existing, options))
            truth = _as_matrix(truth) if isinstance(truth, Column) else truth
            repeats, weights = (each if each is None else each.reshape(-1) for each in amounts[:2])
            amounts = Amounts(repeats, weights, amounts.kind)
        return tally_matrices(truth, pred, amounts, options, keys)
    assert isinstance(truth, Column) and isinstance(pred, Column)
    if isinstance(pred, Decoded):
        tally = _tally_decoded(truth, pred, amounts, options, keys)
        options = with_classes_settled(options, y_pred, pred, tally)
    else:
        tally = _tally_elements(truth, pred, amounts, options, keys)
    # `ignore` rules out multilabel input, but does not say that masks are not one-hot.
    if options.multilabel is not None and not (options.ignore.size and truth.values.ndim > 1):
        return tally, with_pooling_checked(options, y_true, shape, tally.cells.labels)
    seen = tally.cells.labels
    if options.class_axis is None and seen.dtype.kind in "bif" and set(seen[:3].tolist()) <= {0, 1}:
        if is_matrix(truth) and not options.ignore.size:
            raise ValueError(
                f"y_true and y_pred are {shape[0]:,} x {shape[1]:,} and "
                f"{'y_true holds' if options.decodes else 'hold'} only 0 and 1, so they could be "
                "multilabel matrices, one-hot rows or masks; pass multilabel=True for a column a "
                "label, class_axis=1 for one-hot rows, or multilabel=False to count element by "
                "element"
            )
        if warn_if_one_hot(truth, options):  # the likelier reading, so no second warning
            options = options._replace(assumed_single=False)
    return tally, with_pooling_checked(options, y_true, shape, seen)._replace(multilabel=False)


def with_pooling_checked(
    options: Options, y_true: ArrayLike, shape: tuple[int, ...], seen: Array
) -> Options:
    """Warns if the first labels that are seen may be those of a multilabel matrix."""
    if not (options.assumed_single and seen.size):
        return options
    is_frame, ignore = bool(headings_of(y_true)), options.ignore[0]
    warning = pooling_warning(seen, shape, ignore, is_frame=is_frame)
    if warning and options.class_axis is None:
        warn(warning)
    return options._replace(assumed_single=False)


def _as_matrix(column: Column) -> Column:
    return column.with_values(column.values.reshape(-1, column.values.shape[-1]))


def _tally_decoded(
    truth: Column, pred: Decoded, amounts: Amounts, options: Options, keys: Keys
) -> Tally:
    tally, existing = None, amounts.existing()
    if pred.decoder is not None and existing is None:
        # The kernel stops at a NaN, as it does not know whether that row is ignored.
        with contextlib.suppress(_core.Undecided):
            tally = _tally_elements(truth, pred, amounts, options, keys)
    if tally is None:
        plain = settled(pred, truth, existing, options)
        tally = _tally_elements(truth, plain, amounts, options, keys)
    assert pred.dictionary is not None
    check_predictable(tally.cells.labels, pred.dictionary, options)
    return tally


def tally_counter(counter: _core.RunningCounter, options: Options) -> Tally:
    """What `tally_batch` would give for all of the counter's batches together."""
    labels, truth, pred, amounts = counter.result()
    labels = labels.astype(bool) if counter.boolean else labels
    cells = Table({TRUTH: truth, PRED: pred}, {(TRUTH, PRED): labels}, amounts)
    if (labels[1:] < labels[:-1]).any():
        order = np.argsort(labels)
        cells = cells.relabel(TRUTH, labels[order], np.argsort(order))
    if options.index_of_ignored(cells.labels) is None:
        return Tally(cells, statuses_of_answered(counter.rows))
    return tally_cells(cells, None, "none", options)


def tally_matrices(
    truth: Target,
    pred: Target,
    amounts: Amounts,
    options: Options,
    keys: Keys,
    unanswered: Array | None = None,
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
    averaged = column_indices(declared, width) if declared.size and not named else None
    if (existing := amounts.existing()) is not None:
        count_each_row(truth, pred, None)  # checks the structure, before rows are taken from it
        truth, pred, amounts = truth[existing], pred[existing], amounts.only(existing)
        keys = {axis: column[existing] for axis, column in keys.items()}
        unanswered = None if unanswered is None else unanswered[existing]
    labels = declared if named else np.arange(width)
    tally = tally_multilabel(truth, pred, labels, averaged, amounts, keys, unanswered)
    return tally, options._replace(multilabel=True, width=width)


def _tally_elements(
    truth: Column, pred: Column, amounts: Amounts, options: Options, keys: Keys
) -> Tally:
    existing = amounts.existing()
    if truth.values.ndim == 1 and existing is None:
        return tally_flat(truth, pred, amounts, options, keys)
    in_any_order = not keys and not isinstance(pred, Decoded)
    transposed = in_any_order and truth.values.flags.f_contiguous and pred.values.flags.f_contiguous

    def flat(values: Array) -> Array:
        if existing is not None:
            return values[existing]
        return (values.T if transposed else values).reshape(-1)

    counts, weights = (None if each is None else flat(each) for each in amounts[:2])
    t, p = (side.with_values(flat(side.values)) for side in (truth, pred))
    if existing is not None:
        keys = {axis: column[existing.reshape(-1)] for axis, column in keys.items()}
    try:
        return tally_flat(t, p, Amounts(counts, weights, amounts.kind), options, keys)
    except ValueError:  # say where, in the caller's shape
        check_values(truth)
        check_values(pred)
        if amounts.weights is not None:
            check_finite(amounts.weights, "sample_weight")
        raise


def tally_flat(
    truth: Column, pred: Column, amounts: Amounts, options: Options, keys: Keys
) -> Tally:
    if not truth.values.size:
        return Tally()
    cells = count_cells(truth, pred, amounts.weights, keys)
    options.check_kind(cells.labels, truth.name)
    if not keys and options.index_of_ignored(cells.labels) is None:
        return Tally(
            cells, statuses_of_answered(amounts.rows(truth.values.size)), None, amounts.kind
        )
    if amounts.kind == "none":
        return tally_cells(cells, None, amounts.kind, options)
    # Weights do not say how many rows they came from. The truth alone decides their fates.
    return tally_cells(
        count_cells(truth, truth, amounts.counts, keys), cells, amounts.kind, options
    )
