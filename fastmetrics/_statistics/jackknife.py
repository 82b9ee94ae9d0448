"""The spread of a metric over groups, by leaving each out. docs/statistics.md explains it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from .._counting.groups import Units, leave_out
from .._counting.labels.outcomes import ClassCounts, difference
from .._counting.ordered import OrderedCounts
from .._formulas import inference
from .._inputs.labels import factorise

Measure = Callable[[ClassCounts], Array]
FEWEST_GROUPS = 10
_FEWEST_EFFECTIVE = 5
_MOST_BIAS = 0.5  # in standard errors; past it, coverage falls below 92%


class Spread(NamedTuple):
    """`deviations` has a row for each unit, and their squares sum to the variance. A unit's size
    is its part in what the statistic rests on, and may be 0."""

    units: Units
    deviations: Array
    bias: Array | float = 0.0

    @property
    def variance(self) -> Array:
        with np.errstate(over="ignore"):  # the loss of a logit can be of any size
            return np.square(self.deviations).sum(axis=0)

    @property
    def reliable(self) -> Array:
        in_play = np.count_nonzero(self.units.sizes)
        enough = in_play >= FEWEST_GROUPS and self.units.effective >= _FEWEST_EFFECTIVE
        return enough & (np.abs(self.bias) <= _MOST_BIAS * np.sqrt(self.variance) + 1e-9)

    def ends(
        self, value: Array | float, bounds: tuple[float, float], confidence: float
    ) -> tuple[Array, Array]:
        low, high = inference.within_bounds(
            value, self.variance, self.units.effective, bounds, confidence
        )
        return np.fmin(low, value), np.fmax(high, value)


def spread_over_groups(measure: Measure, effective_size: Measure, ordered: OrderedCounts) -> Spread:
    """`effective_size` says how much of what `measure` rests on a table holds."""
    return spreads_over_groups(
        lambda c: np.stack([measure(c), effective_size(c)], -1)[..., None, :], ordered
    )[0]


def spreads_over_groups(measure: Measure, ordered: OrderedCounts) -> list[Spread]:
    """Of several statistics in one pass. `measure` gives a row for each: its value and footing."""
    units, without = leave_out(measure, ordered)
    return [
        _spread(units, *whole, *without[:, at].T)
        for at, whole in enumerate(measure(ordered.counts))
    ]


def _spread(
    units: Units, value: Array, effective_size: Array, values: Array, effective_sizes: Array
) -> Spread:
    spread, sizes = (
        spread_of_leaving_out(units, value, values),
        difference(effective_size, effective_sizes),
    )
    return spread._replace(units=Units(units.codes, sizes)) if sizes.any() else spread


def spread_of_leaving_out(units: Units, value: Array | float, values: Array) -> Spread:
    """`values` has the statistic without each unit."""
    count = len(values)
    scale = np.sqrt(1 - 1 / count) if count > 1 else np.nan
    bias = (1 - units.sizes / units.sizes.sum()) @ (values - value)
    return Spread(units, (values - values.mean(axis=0)) * scale, bias)


def spread_of_sums(units: Units, sums: Array) -> Spread:
    """Of a statistic whose error is a sum over the units."""
    count = len(sums)
    return Spread(units, sums * (np.sqrt(count / (count - 1)) if count > 1 else np.nan))


def spread_of_mean(parts: Sequence[Spread]) -> Spread:
    """Of the mean of several statistics. A group may take part in any of them."""
    codes = np.concatenate([part.units.codes for part in parts])
    shares = np.concatenate([part.units.sizes / part.units.sizes.sum() for part in parts])
    codes, indices = factorise(codes)
    units = Units(codes, np.bincount(indices, shares))
    summed = np.bincount(indices, np.concatenate([part.deviations for part in parts])) / len(parts)
    return Spread(units, summed, sum(float(part.bias) for part in parts) / len(parts))
