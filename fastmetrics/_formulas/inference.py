"""Intervals and p-values."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import optional
from .._base.types import Array
from .ratios import divide

_FEWEST_IN_A_TAIL = 4
_FEWEST_FOR_STUDENT = 30
_POWER = 0.8
_HALVINGS = 40


def z_of(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)


def _shrink(freedom: Any) -> Any:
    """Wallace's map between Student's t and the normal. It errs by under 0.5% from 4 degrees of
    freedom up, and spares intervals the need for SciPy."""
    return (8 * freedom + 1) / (8 * freedom + 3)


def t_of(confidence: float, freedom: Any) -> Any:
    if np.ndim(freedom) == 0 and math.isinf(freedom):
        return z_of(confidence)
    with np.errstate(over="ignore"):
        return np.sqrt(freedom * np.expm1((z_of(confidence) / _shrink(freedom)) ** 2 / freedom))


def student_p(t: float, freedom: float) -> float:
    """Two-sided. With infinite freedom it is the normal's."""
    if math.isinf(freedom):
        return math.erfc(abs(t) / math.sqrt(2))
    return student_p(_shrink(freedom) * math.sqrt(freedom * math.log1p(t * t / freedom)), math.inf)


def wilson(hits: Array, trials: Array, confidence: float) -> tuple[Array, Array]:
    """[0, 1] where there is no trial."""
    z = z_of(confidence)
    spread = z * np.sqrt(divide(hits, trials, 0.0) * (trials - hits) + z**2 / 4)
    low, high = ((hits + z**2 / 2 + sign * spread) / (trials + z**2) for sign in (-1, 1))
    return np.where(hits == 0, 0.0, low), np.where(hits == trials, 1.0, high)


def unseen_share(rows: Any, confidence: float) -> Any:
    """How common something could be that none of the rows showed."""
    return wilson(np.zeros(np.shape(rows)), np.asarray(rows), confidence)[1][()]


def on_logit_scale(
    value: Array, variance: Array, freedom: Array, confidence: float
) -> tuple[Array, Array]:
    """Student's interval for the log odds of a share, which keeps the ends inside [0, 1]."""
    reach = t_of(confidence, freedom) * divide(np.sqrt(variance), value * (1 - value), 0.0)
    factor = np.exp(-np.minimum(reach, 100))
    return value * factor / (value * factor + (1 - value)), value / (value + (1 - value) * factor)


def within_bounds(
    value: Any, variance: Any, effective: Any, bounds: tuple[float, float], confidence: float
) -> tuple[Array, Array]:
    """The same for any range, from so many equal groups. An unknown variance gives all of it."""
    least, most = bounds
    share = value / (1 + value) if most == np.inf else (value - least) / (most - least)
    slope = (1 - share) / (1 + value) if most == np.inf else 1 / (most - least)
    error = np.sqrt(variance) * np.where(slope == 0, np.nan, slope)  # unknown past what floats hold
    share = np.clip(share, 0, 1)
    low, high = on_logit_scale(share, error**2, np.maximum(effective - 1, 1), confidence)
    # Groups that all agree show no variance, so the ends allow for some that would not.
    unseen = np.where(
        (error < 1e-12) | (share * (1 - share) == 0), unseen_share(effective, confidence), 0
    )
    low, high = (
        np.minimum(low, share * (1 - unseen)),
        np.maximum(high, share + (1 - share) * unseen),
    )
    low, high = np.fmax(low, 0), np.fmin(high, 1)
    if most == np.inf:
        return divide(low, 1 - low), divide(high, 1 - high, np.inf)
    return least + low * (most - least), least + high * (most - least)


def ratio_of_shares(
    top: tuple[Array, Array], bottom: tuple[Array, Array], confidence: float
) -> tuple[Array, Array]:
    """The interval on a logarithmic scale, for two (hits, trials), each with a half added."""
    (a, m), (b, n) = ((hits + 0.5, trials + 0.5) for hits, trials in (top, bottom))
    factor = np.exp(z_of(confidence) * np.sqrt((1 / a - 1 / m) + (1 / b - 1 / n)))
    centre = (a / m) / (b / n)
    return np.where(top[0], centre / factor, 0.0), np.where(bottom[0], centre * factor, np.inf)


def unbiased(draws: Array, value: float) -> Array:
    """The defined draws, moved by twice their bias: they stray from the value as it does from
    the truth, so they are two such steps away."""
    draws = draws[~np.isnan(draws)]
    return draws - 2 * (draws.mean() - value) if draws.size else draws


def central_range(
    draws: Array, confidence: float, bounds: tuple[float, float]
) -> tuple[float, float]:
    if not draws.size or np.isnan(draws[0]):
        return bounds
    tails = np.quantile(draws, [(1 - confidence) / 2, (1 + confidence) / 2], method="weibull")
    if (1 - confidence) * (draws.size + 1) < 1.99:  # the ends lie beyond every resample
        reach = z_of(confidence) * draws.std()
        tails = np.array([min(tails[0], draws.mean() - reach), max(tails[1], draws.mean() + reach)])
    low, high = np.clip(tails, *bounds).tolist()
    return low, high


def bootstrap_p(differences: Array, differing_rows: int, effective_rows: float) -> float:
    """Two-sided. It is never less than the chance that the rows which differ all fall one way."""
    beyond = min(np.sum(differences <= 1e-15), np.sum(differences >= -1e-15))
    p_value = 2 * (int(beyond) + 1) / (differences.size + 1)
    freedom = min(differing_rows, effective_rows) - 1
    if (
        beyond < _FEWEST_IN_A_TAIL
        and effective_rows >= _FEWEST_FOR_STUDENT
        and min(freedom, differences.size - 1) >= 1
    ):
        # Too few resamples reach this far, so their mean and spread stand in for them. The spread
        # is at least what one row more or less would make, even if all resamples agree.
        error = max(differences.std(), abs(differences.mean()) / (freedom + 1))
        p_value = min(p_value, student_p(float(divide(differences.mean(), error, 0.0)), freedom))
    return min(1.0, max(p_value, least_p(differing_rows)))


def paired_p(difference: float, error: float, freedom: float, differing: int) -> float:
    """The same from a standard error, which may be unknown."""
    if math.isnan(error) or abs(difference) < 1e-15:
        return 1.0
    p_value = student_p(difference / error, freedom) if error else 0.0
    return min(1.0, max(p_value, least_p(differing)))


def least_p(differing: int) -> float:
    """The chance that so many units all fall one way."""
    return min(1.0, 2 * 0.5**differing)


class Variance(NamedTuple):
    """An estimate, with its degrees of freedom. Those may be as few as 1, where Wallace's map errs
    by a third, so Student's t is SciPy's."""

    size: Any
    freedom: Any

    def reach(self, confidence: float) -> Any:
        """Of an interval, to either side."""
        t = optional("scipy.special", "stats").stdtrit(self._freedom, (1 + confidence) / 2)
        return t * np.sqrt(self.size)

    def p_value(self, square: Array) -> Array:
        """Two-sided, of a difference with this square."""
        t = np.sqrt(divide(square, self.size, np.inf))
        return 2 * optional("scipy.special", "stats").stdtr(self._freedom, -t)

    @property
    def _freedom(self) -> Any:
        return np.minimum(self.freedom, 1e10)  # not every SciPy takes infinity


def p_of_two_sources(differences: Array, first: Variance, second: Variance) -> Array:
    """The risk at which the two reaches, added by squares, just come to each difference. There they
    share its square so that both parts have that p-value, and bisection finds those shares."""
    squares = differences**2
    share, step = np.full(np.broadcast(squares, first.size).shape, 0.5), 0.5
    for _ in range(_HALVINGS):
        of_first, of_second = first.p_value(share * squares), second.p_value((1 - share) * squares)
        share += np.where(of_first > of_second, step := step / 2, -step)
    unknown = np.isnan(first.size + second.size) | (abs(differences) < 1e-15)
    return np.where(unknown, 1.0, np.maximum(of_first, of_second))


def detectable(reach: Callable[[float], float], confidence: float, tests: int) -> float:
    """The least difference that shows with 80% power, given an interval's reach at any level.
    Holm's method holds the only real difference among several tests to its share of the risk."""
    return reach(1 - (1 - confidence) / tests) + reach(2 * _POWER - 1)


def ends_of_mean(intervals: Any) -> tuple[float, float]:
    """Of independent (value, low, high), whose distances to each end add as standard errors do."""
    values, lows, highs = np.transpose(intervals)
    below, above = (math.dist(ends, values) / values.size for ends in (lows, highs))
    return float(values.mean() - below), float(values.mean() + above)


def reach_of_difference(new: Any, old: Any) -> tuple[Array, Array]:
    """How far below and above it the interval of a difference reaches, given two independent
    (value, low, high). This is Newcombe's method, which is also called MOVER."""
    (value, low, high), (reference, its_low, its_high) = new, old
    with np.errstate(invalid="ignore"):  # a value may be infinite
        below = np.hypot(value - low, its_high - reference)
        return below, np.hypot(high - value, reference - its_low)


def ends_of_difference(new: Any, old: Any) -> tuple[Array, Array]:
    below, above = reach_of_difference(new, old)
    return new[0] - old[0] - below, new[0] - old[0] + above


def mcnemar_p(fixed: int, broken: int) -> float:
    """Exact and two-sided."""
    fewer, more = sorted((fixed, broken))
    return (
        min(1.0, 2 * float(optional("scipy.special", "stats").betainc(more, fewer + 1, 0.5)))
        if more
        else 1.0
    )


def holm(p_values: Array) -> Array:
    order, adjusted = np.argsort(p_values), np.empty(p_values.size)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(p_values.size, 0, -1))
    return np.minimum(adjusted, 1.0)
