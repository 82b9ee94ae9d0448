"""Tests whether a slice has more than its share of bad trials.

Each function takes the numbers of (bad, good) trials, with a line for each group of rows.
Independent rows are all in one line.
"""

import math
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from .._formulas.exact_tests import binomial_p, fisher_p


class Excess(NamedTuple):
    p_value: float
    design_effect: float = 1.0  # how many of the slice's rows are worth one independent row


def excess_of_rows(inside: Array, whole: Array, floor: float) -> Excess:
    """Their rate must also be above the `floor`, if that is not 0. As both must hold, the
    greater p-value serves."""
    (bad, good), rest = (np.rint(each[0]).astype(int).tolist() for each in (inside, whole - inside))
    return Excess(max(fisher_p(bad, good, *rest), floor and binomial_p(bad, good, floor)))


def excess_of_groups(inside: Array, whole: Array, floor: float) -> Excess:
    """The greater of two p-values. A normal tail on the groups' residuals is too bold where those
    are skewed, and an exact test on shrunken counts is where groups differ only in the slice."""
    inside, whole = inside.astype(float), whole.astype(float)
    rest, correlation = whole - inside, _intraclass_correlation(whole)
    effect, effect_of_rest = (1 + correlation * (_kish_size(each) - 1) for each in (inside, rest))
    shrunken = inside.sum(axis=0, keepdims=True) / effect
    exact = excess_of_rows(shrunken, shrunken + rest.sum(axis=0) / effect_of_rest, floor)
    rate, share = whole[:, 0].sum() / whole.sum(), inside.sum() / whole.sum()
    normal = _self_normalised_p(_residuals(inside, rate) - share * _residuals(whole, rate))
    over_floor = floor and _self_normalised_p(_residuals(inside, floor))
    return Excess(max(exact.p_value, normal, over_floor), effect)


def majority_p(inside: Array, whole: Array, *, grouped: bool) -> float:
    """Of the slice's bad trials outnumbering its good ones: the sign test."""
    inside, normal = inside.astype(float), 0.0
    if grouped:
        normal = _self_normalised_p(_residuals(inside, 0.5))
        inside /= 1 + _intraclass_correlation(whole.astype(float)) * (_kish_size(inside) - 1)
    bad, good = np.rint(inside.sum(axis=0)).astype(int).tolist()
    return max(binomial_p(bad, good, 0.5), normal)


def _residuals(trials: Array, rate: float) -> Array:
    return trials[:, 0] - rate * trials.sum(axis=1)


def _self_normalised_p(residuals: Array) -> float:
    squares = residuals @ residuals
    return math.erfc(residuals.sum() / math.sqrt(2 * squares)) / 2 if squares else 1.0


def _kish_size(trials: Array) -> float:
    """The size of the group that the average trial is in."""
    sizes = trials.sum(axis=1)
    return float(sizes @ sizes / sizes.sum())


def _intraclass_correlation(trials: Array) -> float:
    """Over all pairs of trials that share a group."""
    sizes, rate = trials.sum(axis=1), trials[:, 0].sum() / trials.sum()
    variance, pairs = rate * (1 - rate), sizes @ (sizes - 1)
    products = np.sum(_residuals(trials, rate) ** 2) - sizes.sum() * variance
    return float(np.clip(products / (pairs * variance), 0, 1)) if pairs * variance else 1.0
