"""Runs the compiled counter on labels of any type, on as many threads as the rows are worth."""

from typing import NamedTuple

import numpy as np

from .. import _core
from .._base.threads import parallel_map, split_rows
from .._base.types import Array
from .._inputs.column import Column, check_values, factorised
from .._inputs.labels import NUMBERS, check_same_kind, in_one_unit, kind_of, union
from .._inputs.logits import Decoded, is_numbering
from .amounts import EXACT_LIMIT, check_sums, fits_integers

_NOT_A_TIME = np.iinfo(np.int64).min
# With fewer rows, looking each one up costs less than comparing the dictionaries.
_ROWS_TO_SKIP_LOOKUPS = 1 << 14


class KernelResult(NamedTuple):
    labels: Array
    order: Array | None  # sorts the labels, if they are not sorted
    # Each class's tp, fp and fn; or each cell's truth, prediction and amount; or with keys, the
    # keys that occur and then each cell's place among those, truth, prediction and amount.
    arrays: list[Array]

    def sorted_by_class(self) -> list[Array]:
        both = [self.labels, *self.arrays]
        return both if self.order is None else [each[self.order] for each in both]


class _Request(NamedTuple):
    weights: Array | None
    cells: bool
    keys: Array | None


def run_kernel(
    truth: Column, pred: Column, weights: Array | None, *, cells: bool, keys: Array | None = None
) -> KernelResult:
    """Counts two flat columns. Each of `keys` is that of an equal stretch of the rows."""
    request, kinds = (
        _Request(weights, cells, keys),
        truth.values.dtype.kind + pred.values.dtype.kind,
    )
    if truth.dictionary is not None or pred.dictionary is not None:
        check_same_kind(truth.example(), truth.name, pred.example(), pred.name)
        return _count_coded(truth, pred, request)
    if "m" in kinds or "M" in kinds:
        return _count_times(truth, pred, request)
    labels, ordered, arrays = _count(truth, pred, (None, None), request)
    has_uint64 = "u" in kinds and any(side.values.dtype.str[1:] == "u8" for side in (truth, pred))
    if has_uint64 and labels.size and labels.min() < 0:
        if set(kinds) - {"u", "b"}:  # it could be a negative label or a huge one
            return _count_coded(factorised(truth), factorised(pred), request)
        labels, ordered = labels.view(np.uint64), False
    return KernelResult(_typed(labels, kinds), None if ordered else np.argsort(labels), arrays)


def _typed(labels: Array, kinds: str) -> Array:
    if kinds == "bb":
        return labels.astype(bool)
    if "f" in kinds and labels.size and max(-int(labels.min()), int(labels.max())) <= 2**53:
        return labels.astype(np.float64)
    return labels


def _count_times(truth: Column, pred: Column, request: _Request) -> KernelResult:
    check_same_kind(truth.example(), truth.name, pred.example(), pred.name)
    t, p = in_one_unit([truth.values, pred.values])
    sides = truth.with_values(t.view(np.int64)), pred.with_values(p.view(np.int64))
    ticks, ordered, arrays = _count(*sides, (None, None), request)
    if _NOT_A_TIME in ticks:
        check_values(truth)
        check_values(pred)
    return KernelResult(ticks.view(t.dtype), None if ordered else np.argsort(ticks), arrays)


def _count_coded(truth: Column, pred: Column, request: _Request) -> KernelResult:
    sides = [
        side.example() if side.dictionary is None else side.dictionary for side in (truth, pred)
    ]
    kinds = sides[0].dtype.kind + sides[1].dtype.kind
    fit = all(side.dtype.kind in "bif" or np.can_cast(side.dtype, np.int64) for side in sides)
    if fit and kind_of(sides[0]) == NUMBERS:
        # Numbers can be looked up directly, and a plain side is read as it is.
        t_lookup, p_lookup = (
            None if side.dictionary is None else side.dictionary.astype(np.int64)
            for side in (truth, pred)
        )
        codes, ordered, arrays = _count_looked_up(truth, pred, t_lookup, p_lookup, request)
        labels = _typed(codes, kinds)
    else:
        truth, pred = factorised(truth), factorised(pred)
        assert truth.dictionary is not None and pred.dictionary is not None
        names, (t_lookup, p_lookup) = union([truth.dictionary, pred.dictionary])
        codes, ordered, arrays = _count_looked_up(truth, pred, t_lookup, p_lookup, request)
        labels = names[codes]
    return KernelResult(labels, None if ordered else np.argsort(codes), arrays)


def _count_looked_up(
    truth: Column, pred: Column, t_lookup: Array | None, p_lookup: Array | None, request: _Request
) -> tuple[Array, bool, list[Array]]:
    """`_count`. If each code means one label of its own on both sides, no row is looked up."""
    if isinstance(pred, Decoded) and p_lookup is not None and is_numbering(p_lookup):
        p_lookup = None  # a decoder's codes need no check
    if (
        t_lookup is None
        or p_lookup is None
        or truth.values.size < _ROWS_TO_SKIP_LOOKUPS + 64 * t_lookup.size
        or not np.array_equal(t_lookup, p_lookup)
        or np.unique(t_lookup).size < t_lookup.size
    ):
        return _count(truth, pred, (t_lookup, p_lookup), request)
    codes, _, arrays = _count(truth, pred, (None, None), request)
    if codes.min() < 0 or codes.max() >= t_lookup.size:
        check_values(truth)
        check_values(pred)
        raise _core.Unreadable("an input changed while it was being read")
    labels = t_lookup[codes]
    return labels, bool((labels[:-1] < labels[1:]).all()), arrays


def _count(
    truth: Column,
    pred: Column,
    lookups: tuple[Array | None, Array | None],
    request: _Request,
    real: bool = False,
) -> tuple[Array, bool, list[Array]]:
    """The labels as integers, whether they are sorted, and the kernel's other arrays."""
    t, p, (weights, cells, keys) = truth.values, pred.values, request
    real = real or (weights is not None and weights.dtype.kind == "f")
    rows_per_key = 1 if keys is None or not t.size else t.size // keys.size
    decoder = pred.decoder if isinstance(pred, Decoded) else None
    # The constant stands for the work per row that does not depend on its width.
    cost = t.itemsize + (decoder.bytes_per_row if decoder else p.itemsize) + 2
    parts = split_rows(t.size, cost, fixed=real)

    def count(rows: tuple[int, int]) -> _core.Counter:
        sides = t, decoder or p
        return _core.Counter(*sides, *lookups, weights, real, cells, *rows, keys, rows_per_key)

    try:
        counter, *rest = parallel_map(count, parts)
    except _core.Unreadable:
        check_values(truth)
        check_values(pred)
        raise
    for other in rest:
        counter.absorb(other)
    labels, *arrays = counter.result() if keys is None else counter.keyed_result(parallel_map)
    if weights is not None:
        if not real and t.size << counter.weight_bits >= EXACT_LIMIT and not fits_integers(weights):
            return _count(truth, pred, lookups, request, real=True)
        check_sums(arrays[-1:] if cells else arrays, weights)
    return labels, counter.ordered, arrays
