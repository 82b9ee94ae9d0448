"""Where to cut numbers and times into ranges: at round values near their quantiles."""

import decimal
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import _core
from .._base.types import Array

_BINS, _LEVELS = 4096, 10
# Each quantile, and how far from it a cut may lie. The outer two find what is wrong with extremes.
_QUANTILES = [(0.025, 0.01), *((at / _LEVELS, 0.035) for at in range(1, _LEVELS)), (0.975, 0.01)]
_TIME_UNITS = ("Y", "M", "D", "h", "m", "s")
_DIGITS = 18
# Takes the least and the greatest value that will do, and the ideal one.
Rounding = Callable[[float, float, float], Any]


class Sketch:
    """The bins of scores, which are the same in whatever batches and order the values come."""

    def __init__(self) -> None:
        self._bins, self._are_single = np.empty((0, 4)), True

    def add(self, values: Array, counts: Array | None) -> None:
        if not values.size:
            return
        self._are_single &= values.dtype == np.float32
        weights = None if counts is None else counts.astype(np.float64)
        marks, ends = np.zeros(values.size, np.uint8), np.array([0, values.size])
        own = _core.bin_scores(values.astype(np.float64), marks, weights, ends, _BINS)[0]
        bins = np.concatenate([self._bins, own])
        order = np.argsort(bins[:, 0], kind="stable")
        self._bins = _core.merge_bins(bins, order, np.array([0, len(bins)]), _BINS)[0]

    def bins(self) -> tuple[Array, Array, Array]:
        """The least value, the greatest and the number of rows of each, in order."""
        bins = self._bins[np.argsort(self._bins[:, 0])]
        ends = bins[:, :2]
        if self._are_single:  # as they print, so that 0.7 is not a little less
            short = ends.astype(np.float32).astype(str).astype(np.float64)
            ends = np.where(ends == np.floor(ends), ends, short)
        return ends[:, 0], ends[:, 1], bins[:, 2:].sum(axis=1)


def cuts_between(sketch: Sketch, rounded: Rounding) -> list[Any]:
    """One between each bin and the next."""
    lows, highs, _ = sketch.bins()
    gaps = zip(np.nextafter(highs[:-1], np.inf).tolist(), lows[1:].tolist(), strict=True)
    return [rounded(least, most, most) for least, most in gaps]


def cuts_near_quantiles(sketch: Sketch, rounded: Rounding) -> list[Any]:
    """A value that very many rows have gets a level to itself, and no more."""
    lows, highs, rows = sketch.bins()
    cap = rows.sum() / _LEVELS
    for _ in range(4 * _LEVELS):  # capping lowers the total, and so the cap
        cap = np.minimum(rows, cap).sum() / _LEVELS
    mass = np.minimum(rows, cap)
    below = np.cumsum(mass) / mass.sum()
    heavy = np.flatnonzero(rows > cap)
    # The first, the ideal and the last of the bins that a level could start with.
    windows = [[at] * 3 for at in np.union1d(heavy, heavy + 1).tolist()]
    for share, play in _QUANTILES:
        first, ideal, last = below.searchsorted([share - play, share, share + play]) + 1
        if not any(first <= taken <= last for _, taken, _ in windows):
            windows.append([first, ideal, min(last, lows.size - 1)])
    cuts = {
        rounded(math.nextafter(highs[first - 1], math.inf), float(lows[last]), float(lows[ideal]))
        for first, ideal, last in windows
        if 0 < ideal < lows.size
    }
    return sorted(cuts)


def _round_steps(size: float) -> Iterator[decimal.Decimal]:
    top = decimal.Decimal(size).adjusted()
    for power in range(top, top - _DIGITS, -1):
        yield from (decimal.Decimal(f"{digit}e{power}") for digit in (5, 1))


def roundest_number(least: float, most: float, ideal: float) -> int | float:
    if least <= 0 <= most:
        return 0
    with decimal.localcontext(decimal.Context()):  # whatever precision the caller has set
        for step in _round_steps(max(abs(least), abs(most))):
            below = math.floor(decimal.Decimal(ideal) / step)
            near = [float(step * (below + up)) for up in (0, 1)]
            if fitting := [each for each in near if least <= each <= most]:
                ideal = min(fitting, key=lambda each: abs(each - ideal))
                break
    return int(ideal) if ideal.is_integer() and abs(ideal) < 2**63 else ideal


def roundest_time(least: float, most: float, ideal: float) -> int:
    """All are in microseconds."""
    for unit in _TIME_UNITS:
        below = np.datetime64(int(ideal), "us").astype(f"M8[{unit}]")
        near = (below + np.arange(2)).astype("M8[us]").astype(np.int64).tolist()
        if fitting := [each for each in near if least <= each <= most]:
            return min(fitting, key=lambda each: abs(each - ideal))
    return int(ideal)
