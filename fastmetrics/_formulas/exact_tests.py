"""One-sided exact tests on counts, and their likelihood ratios. They need no SciPy."""

import math

import numpy as np

from .._base.types import Array

_SPREADS = 10  # terms further out than so many standard deviations add nothing to a float


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _steps(most: int, trials: int) -> Array:
    return np.arange(min(most, _SPREADS * (math.isqrt(trials) + 10)), dtype=np.float64)


def _tail(log_first: float, ratios: Array) -> float:
    """From its first term, and the ratio of each later one to the one before."""
    return min(1.0, math.exp(log_first) * (1 + float(np.cumprod(ratios).sum())))


def fisher_p(bad: int, good: int, other_bad: int, other_good: int) -> float:
    """The hypergeometric chance of so many bad ones or more. It is 1 if they are not in excess."""
    if bad * other_good <= good * other_bad:
        return 1.0
    trials, others = bad + good, other_bad + other_good
    first = _log_choose(trials, bad) + _log_choose(others, other_bad)
    first -= _log_choose(trials + others, bad + other_bad)
    k = _steps(min(good, other_bad), trials)
    return _tail(first, (good - k) * (other_bad - k) / ((bad + k + 1) * (other_good + k + 1)))


def binomial_p(bad: int, good: int, rate: float) -> float:
    """The same if each trial is bad at this rate, which is neither 0 nor 1."""
    if bad <= rate * (bad + good):
        return 1.0
    k = _steps(good, trials := bad + good)
    first = _log_choose(trials, bad) + bad * math.log(rate) + good * math.log1p(-rate)
    return _tail(first, (good - k) / (bad + k + 1) * rate / (1 - rate))


def log_likelihood_ratio(bad: Array, trials: Array, rate: float) -> Array:
    """Of the trials' own rate against the given one, which is neither 0 nor 1."""
    found = np.zeros(np.shape(bad))
    for seen, expected in ((bad, trials * rate), (trials - bad, trials * (1 - rate))):
        found += seen * np.log(np.where(seen > 0, seen, 1) / expected)
    return found
