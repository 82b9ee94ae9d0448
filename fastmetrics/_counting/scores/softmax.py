"""From logits to probabilities, and to the part of their log loss that probabilities lose.

A row's cross-entropy is the log loss of its top class, which is small, plus its gap: how far the
true class's logit lies below the top one. A sigmoid's other class has a logit of 0. A gap has any
size, so it is summed digit by digit.
"""

from collections.abc import Iterator

import numpy as np

from ... import _core
from ..._base.types import Array
from ..._inputs.column import first_position
from ..._inputs.containers import check_finite
from .ranking import by_blocks

MASKED = float(np.finfo(np.float64).min)  # stands for -inf in bins, which hold finite scores
ALL_MASKED = "-inf for every class, which leaves no probability; leave such rows out"
_FAR = 4  # up to here, rounding a sigmoid moves its loss by less than the kernel's unit
_NEARLY_ONE = 1 - 2.0**-50  # below it, no division can round a share up to that of a 1
_TINY = 2.0**-20  # above it, two 32-bit logits that differ have probabilities that differ
_DIGIT_BITS, _FRACTION_BITS = _core.LOSS_LAYOUT["limb_bits"], _core.LOSS_LAYOUT["fraction_bits"]
DIGITS = (np.finfo(np.float64).maxexp + _FRACTION_BITS) // _DIGIT_BITS + 1  # of the largest float

# Digits 0 and 1 are the kernel's two limbs of log loss, and have their codes among the sums. All
# codes above those are taken, so a higher digit's code is minus its number.
INFINITE = -1  # the code of the weight of the rows whose true class is masked


def unit_of(digit: Array | int) -> Array:
    return np.ldexp(1.0, digit * _DIGIT_BITS - _FRACTION_BITS)


def check_logits(logits: Array, *, exclusive: bool) -> None:
    """They are finite or masked."""
    masked = logits == -np.inf
    check_finite(np.where(masked, 0, logits), "y_score")
    if exclusive and (rows := masked.all(axis=1)).any():
        raise ValueError(f"at {first_position(rows)}, y_score has {ALL_MASKED}")


def finite_logits(logits: Array, *, exclusive: bool) -> Array:
    """In the same order, with MASKED for -inf."""
    if np.isfinite(logits).all():
        return logits
    check_logits(logits, exclusive=exclusive)
    return np.maximum(logits, MASKED, dtype=np.float64)


def probabilities_of(logits: Array, *, exclusive: bool) -> Array:
    """The softmax of each row, or the sigmoid of each score."""
    out = np.empty(logits.shape)

    def fill(rows: slice) -> None:
        block = out[rows]
        if exclusive:
            block /= _exponentials(logits[rows], _argmax_and_max(logits[rows])[1], block)[:, None]
            return
        with np.errstate(over="ignore"):
            np.exp(np.negative(logits[rows], out=block), out=block)
        np.reciprocal(np.add(block, 1, out=block), out=block)

    by_blocks(fill, logits)
    return out


def top_of_softmax(logits: Array) -> tuple[Array, Array]:
    """The argmax of each row's softmax, and its probability. The others never leave the cache."""
    top, of_top = np.empty(len(logits), np.intp), np.empty(len(logits))

    def fill(rows: slice) -> None:
        first, greatest = _argmax_and_max(logits[rows])
        sums = _exponentials(logits[rows], greatest, block := np.empty(logits[rows].shape))
        if logits.itemsize > 4 or (abs(greatest) < _TINY).any():
            first = (block >= _NEARLY_ONE).argmax(axis=1)
            if (block[np.arange(len(block)), first] < 1).any():
                first = (block / sums[:, None]).argmax(axis=1)
        top[rows], of_top[rows] = first, 1 / sums

    by_blocks(fill, logits)
    if np.isnan(of_top).any():
        check_logits(logits, exclusive=True)
    return top, of_top


def _argmax_and_max(logits: Array) -> tuple[Array, Array]:
    top = logits.argmax(axis=1)
    return top, logits[np.arange(len(logits)), top]  # faster than a maximum


def _exponentials(logits: Array, greatest: Array, out: Array) -> Array:
    """Writes those of each row less its greatest, and returns their sums."""
    out[...] = logits
    with np.errstate(over="ignore", invalid="ignore"):
        out -= greatest.astype(np.float64)[:, None]
    return np.exp(out, out=out).sum(axis=1)


def far_off(positive: Array, logits: Array) -> Array:
    """The flat places of the logits that are so wrong that a sigmoid loses digits of their loss."""
    return np.flatnonzero((logits < -_FAR) & positive | (logits > _FAR) & ~positive)


def digits_of(gaps: Array) -> Iterator[tuple[int, Array, Array]]:
    """For each code among the sums: which gaps add to it, and the integers that they add."""
    infinite = np.isinf(gaps)
    yield INFINITE, (masked := np.flatnonzero(infinite)), np.ones(masked.size, np.int64)
    indices = np.flatnonzero(~infinite)
    rest = gaps[indices]
    large = np.flatnonzero(rest >= unit_of(2))  # they are few, and have many digits
    for digit in range(DIGITS - 1, 1, -1) if large.size else ():
        if (some := large[rest[large] >= unit_of(digit)]).size:
            digits = np.floor(rest[some] / unit_of(digit))
            rest[some] -= digits * unit_of(digit)
            yield -digit, indices[some], digits.astype(np.int64)
    units = np.rint(rest / unit_of(0)).astype(np.int64)
    yield 1, indices, units >> _DIGIT_BITS
    yield 0, indices, units & (1 << _DIGIT_BITS) - 1
