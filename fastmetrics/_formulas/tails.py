"""Carries an interval out to a stricter level than it was found at."""

from typing import Any

import numpy as np

from .._base.types import Array

_HALVINGS = 50


def further_end(
    value: Array, end: Array, z: float, further: float, bounds: tuple[float, float]
) -> Array:
    """Given one end at `z` standard errors, that end at `further`.

    Far out, a normal tail is much too thin for a few mistakes. So a metric with a range is taken as
    a proportion of as many trials as give Wilson's interval this end, and the new end is that of
    the likelihood ratio. It is never nearer than the old one.
    """
    least, width = bounds[0], bounds[1] - bounds[0]
    with np.errstate(all="ignore"):
        scaled = value + (end - value) * further / z
        if not np.isfinite(width):
            return scaled
        share, inner = (np.clip((each - least) / width, 0, 1) for each in (value, end))
        trials = z**2 * inner * (1 - inner) / (inner - share) ** 2
        outer = np.where(inner > share, 1.0, 0.0)
        for _ in range(_HALVINGS):
            middle = (inner + outer) / 2
            beyond = 2 * trials * _divergence(share, middle) > further**2
            inner, outer = np.where(beyond, inner, middle), np.where(beyond, middle, outer)
    return np.where(np.isfinite(trials), least + width * inner, end)


def _divergence(seen: Array, true: Array) -> Any:
    """Kullback and Leibler's, between two proportions."""
    sides = ((seen, true), (1 - seen, 1 - true))
    return sum(np.where(p > 0, p * np.log(p / q), 0) for p, q in sides)
