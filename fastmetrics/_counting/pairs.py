"""Counts rows that have one true and one predicted label."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._base.threads import parallel_map, split_rows
from .._base.types import Array
from .._inputs.column import Column, check_values, factorised
from .._inputs.containers import check_finite
from .._inputs.labels import NUMBERS, check_same_kind, in_one_unit, kind_of, positions, union
from .tables import Cells, ClassCounts

# Integer sums below this are exact, and two of them can be added.
EXACT_LIMIT = 2**62
_NOT_A_TIME = np.iinfo(np.int64).min


def count_classes(truth: Column, pred: Column, weights: Array | None = None) -> ClassCounts:
    """Per-class outcomes of two flat columns, in memory linear in the classes."""
    labels, order, tp, fp, fn = _count(truth, pred, weights, cells=False)
    if order is None:
        return ClassCounts(labels, tp, fp, fn)
    return ClassCounts(labels[order], tp[order], fp[order], fn[order])


def count_cells(truth: Column, pred: Column, weights: Array | None = None) -> Cells:
    """The occupied cells, in no set order. A cell of zero weight counts as occupied."""
    labels, order, rows, columns, amounts = _count(truth, pred, weights, cells=True)
    cells = Cells(labels, rows, columns, amounts)
    return cells if order is None else cells.relabelled(labels[order], inverse(order))


def places_in(column: Column, labels: Array) -> Array:
    """Each row's place among sorted labels, which include all of the column's."""
    if column.dictionary is not None:
        return positions(labels, column.dictionary)[column.values]
    own, values = count_classes(column, column).labels, column.values
    places = positions(labels, own)
    if values.dtype.kind in "iu" and np.array_equal(own, places):
        return values
    return places[own.astype(values.dtype).searchsorted(values)]


def inverse(order: Array) -> Array:
    places = np.empty_like(order)
    places[order] = np.arange(order.size)
    return places


def fits_integers(weights: Array) -> bool:
    return weights.dtype.kind != "f" and np.abs(weights, dtype=np.float64).sum() < EXACT_LIMIT


def check_sums(sums: Sequence[Array], weights: Array) -> None:
    """A NaN or an infinity among the weights shows in their sums, which are far fewer."""
    with np.errstate(over="ignore", invalid="ignore"):
        if sums[0].dtype.kind == "f" and not math.isfinite(4 * sum(abs(s).sum() for s in sums)):
            check_finite(weights, "sample_weight")
            raise ValueError("the sum of sample_weight overflows a float; scale the weights down")


def _count(
    truth: Column, pred: Column, weights: Array | None, *, cells: bool
) -> tuple[Array, Array | None, Array, Array, Array]:
    """The labels, the order that sorts them if they are not sorted, and the kernel's arrays."""
    if truth.dictionary is not None or pred.dictionary is not None:
        check_same_kind(truth.example(), truth.name, pred.example(), pred.name)
        return _count_coded(truth, pred, weights, cells)
    t, p = truth.values, pred.values
    kinds = t.dtype.kind + p.dtype.kind
    if "m" in kinds or "M" in kinds:
        return _count_times(truth, pred, weights, cells)
    counter = _run(truth, pred, None, None, weights, cells)
    keys, *sums = _result(counter, weights, cells)
    ordered = counter.ordered
    if "u" in kinds and keys.size and keys.min() < 0 and (_is_uint64(t) or _is_uint64(p)):
        if set(kinds) - {"u", "b"}:  # a key could be a negative label or a huge one
            return _count_coded(factorised(truth), factorised(pred), weights, cells)
        keys, ordered = keys.view(np.uint64), False
    labels = _typed(keys, kinds)
    return labels, None if ordered else np.argsort(labels), *sums  # type: ignore[return-value]


def _is_uint64(values: Array) -> bool:
    return values.dtype.kind == "u" and values.itemsize == 8


def _typed(keys: Array, kinds: str) -> Array:
    if kinds == "bb":
        return keys.astype(bool)
    if "f" in kinds and keys.size and max(-int(keys.min()), int(keys.max())) <= 2**53:
        return keys.astype(np.float64)
    return keys


def _count_times(truth: Column, pred: Column, weights: Array | None, cells: bool) -> Any:
    check_same_kind(truth.example(), truth.name, pred.example(), pred.name)
    times = in_one_unit([truth.values, pred.values])
    unit = times[0].dtype
    ticks = [
        side.with_values(t.view(np.int64)) for side, t in zip((truth, pred), times, strict=True)
    ]
    keys, *rest = _count(ticks[0], ticks[1], weights, cells=cells)
    if _NOT_A_TIME in keys:
        check_values(truth)
        check_values(pred)
    return keys.view(unit), *rest


def _count_coded(truth: Column, pred: Column, weights: Array | None, cells: bool) -> Any:
    sides = [
        side.example() if side.dictionary is None else side.dictionary for side in (truth, pred)
    ]
    kinds = sides[0].dtype.kind + sides[1].dtype.kind
    if set(kinds) <= set("bif") and kind_of(sides[0]) == NUMBERS:
        # Numbers can be looked up directly, and a plain side is read as it is.
        t_lookup, p_lookup = (
            None if side.dictionary is None else side.dictionary.astype(np.int64)
            for side in (truth, pred)
        )
        counter = _run(truth, pred, t_lookup, p_lookup, weights, cells)
        keys, *sums = _result(counter, weights, cells)
        labels = _typed(keys, kinds)
    else:
        truth, pred = factorised(truth), factorised(pred)
        assert truth.dictionary is not None and pred.dictionary is not None
        names, (t_lookup, p_lookup) = union([truth.dictionary, pred.dictionary])
        counter = _run(truth, pred, t_lookup, p_lookup, weights, cells)
        keys, *sums = _result(counter, weights, cells)
        labels = names[keys]
    return labels, None if counter.ordered else np.argsort(keys), *sums


def _run(
    truth: Column,
    pred: Column,
    t_lookup: Array | None,
    p_lookup: Array | None,
    weights: Array | None,
    cells: bool,
    real: bool = False,
) -> _core.Counter:
    t, p = truth.values, pred.values
    real = real or (weights is not None and weights.dtype.kind == "f")
    # The constant stands for the work per row that does not depend on its width.
    parts = split_rows(t.size, t.itemsize + p.itemsize + 2, fixed=real)
    try:
        counter, *rest = parallel_map(
            lambda rows: _core.Counter(t, p, t_lookup, p_lookup, weights, real, cells, *rows), parts
        )
    except _core.Unreadable:
        check_values(truth)
        check_values(pred)
        raise
    for other in rest:
        counter.absorb(other)
    may_wrap = weights is not None and not real and t.size << counter.weight_bits >= EXACT_LIMIT
    if may_wrap and weights is not None and not fits_integers(weights):
        return _run(truth, pred, t_lookup, p_lookup, weights, cells, real=True)
    return counter


def _result(counter: _core.Counter, weights: Array | None, cells: bool) -> tuple[Array, ...]:
    result = counter.result()
    if weights is not None:
        check_sums(result[3:] if cells else result[1:], weights)
    return result
