"""The spread of a metric over groups, by leaving each out. docs/statistics.md explains it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from .._counting.arranged import Arranged
from .._counting.groups import Units, leave_out
from .._counting.outcomes import ClassCounts
from .._formulas import inference

FEWEST_GROUPS = 10
_FEWEST_EFFECTIVE = 5
_MOST_BIAS = 0.5  # in standard errors; past it, coverage falls below 92%


class Spread(NamedTuple):
    """`deviations` has a row for each unit, and their squares sum to the variance."""

    units: Units
    deviations: Array
    bias: Array | float = 0.0

    @property
    def variance(self) -> Array:
        return np.square(self.deviations).sum(axis=0)

    @property
    def reliable(self) -> Array:
        enough = (
            self.units.codes.size >= FEWEST_GROUPS and self.units.effective >= _FEWEST_EFFECTIVE
        )
        return enough & (np.abs(self.bias) <= _MOST_BIAS * np.sqrt(self.variance) + 1e-9)

    def ends(
        self, value: Array | float, bounds: tuple[float, float], confidence: float
    ) -> tuple[Array, Array]:
        low, high = inference.within_bounds(
            value, self.variance, self.units.effective, bounds, confidence
        )
        return np.fmin(low, value), np.fmax(high, value)


def spread_over_groups(measure: Callable[[ClassCounts], Array], arranged: Arranged) -> Spread:
    units, values = leave_out(measure, arranged)
    count, centre = len(values), values.mean(axis=0)
    scale = np.sqrt(1 - 1 / count) if count > 1 else np.nan
    bias = (1 - units.sizes / units.sizes.sum()) @ (values - measure(arranged.counts))
    return Spread(units, (values - centre) * scale, bias)


def spread_of_sums(units: Units, sums: Array) -> Spread:
    """Of a statistic whose error is a sum over the units."""
    count = len(sums)
    return Spread(units, sums * (np.sqrt(count / (count - 1)) if count > 1 else np.nan))


def spread_of_mean(parts: Sequence[Spread]) -> Spread:
    """Of the mean of several statistics. A group may take part in any of them."""
    codes = np.concatenate([part.units.codes for part in parts])
    shares = np.concatenate([part.units.sizes / part.units.sizes.sum() for part in parts])
    units, deviations = Units.of(codes, shares), np.concatenate([part.deviations for part in parts])
    summed = np.bincount(units.codes.searchsorted(codes), deviations) / len(parts)
    return Spread(units, summed, sum(float(part.bias) for part in parts) / len(parts))
