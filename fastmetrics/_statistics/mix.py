"""Kitagawa's split of a change, into that of the slices' shares and that within the slices."""

from typing import NamedTuple

import numpy as np

from .._base.types import Array
from .._counting.ordered import OrderedCounts
from .._counting.slicing import reweighted
from .._counting.tallies import add_tallies
from .._formulas.ratios import divide
from .._inputs.labels import values_of
from .estimate import estimate
from .sides import WHOLE, Side

_ROUNDING = 1e-12
_MOST_NAMED = 5


class Contribution(NamedTuple):
    """One slice's part. It has `mix` and `within` only where those of all slices add up."""

    column: int
    shares: tuple[float, float]  # in the reference, and in the model
    values: tuple[float, float]
    mix: float | None
    within: float | None


class Split(NamedTuple):
    mix: float
    within: float
    against_the_slices: bool  # whether the whole moved a way in which no slice did
    largest: list[Contribution]


def split_change(old: Side, new: Side, values: Array) -> Split | None:
    """`values` has both sides' figures by column. None if the mixed rows have no value."""
    before, after = values[:, WHOLE].tolist()
    at_old_shares = _at_shares_of(new, old) - before
    at_new_shares = after - _at_shares_of(old, new)
    within, change = (at_old_shares + at_new_shares) / 2, after - before
    if not np.isfinite(within):
        return None
    within = 0.0 if abs(within) < _ROUNDING else change if _alike(within, change) else within
    shared = np.isfinite(values[:, WHOLE + 1 :]).all(axis=0)
    moves = np.diff(values[:, WHOLE + 1 :][:, shared], axis=0) * np.sign(change)
    against = abs(change) > _ROUNDING and shared.any() and (moves < _ROUNDING).all()
    largest = _contributions(old, new, values, within)
    return Split(change - within, within, bool(against), largest)


def _alike(one: float, other: float) -> bool:
    return abs(one - other) < _ROUNDING


def _at_shares_of(side: Side, other: Side) -> float:
    """The metric of one side's slices, each with the weight that it has in the other. A slice that
    only the other has keeps its counts from there."""
    lacking = side.weights == 0
    factors = divide(other.weights, side.weights, 0.0)
    parts = [reweighted(side.ordered.ungrouped, factors[side.columns])]
    if other.weights[lacking].any():
        if side.spec.on_scores and _scale_of(side) != _scale_of(other):
            return np.nan
        parts.append(reweighted(other.ordered.ungrouped, lacking[other.columns] + 0.0))
    options = side.ordered.options
    mixed = add_tallies([part.whole() for part in parts]).compact(options)
    (found,) = estimate([side.spec], OrderedCounts(mixed, options), pos_label=side.pos_label)
    return found.value.item()


def _scale_of(side: Side) -> object:
    scoring = side.ordered.options.scoring
    return scoring and (scoring.logits, values_of(scoring.columns))


def _contributions(old: Side, new: Side, values: Array, within: float) -> list[Contribution]:
    """A slice pulls on the whole by its distance from it, times the rows that its value rests on.
    For a mean over rows, these are Kitagawa's own terms. For other metrics they only rank."""
    shares = np.array([side.weights / side.weights[WHOLE] for side in (old, new)])
    density = np.array([divide(s.rows_behind, s.numbers.n_samples, 0.0) for s in (old, new)])
    distances = np.where(np.isfinite(values), values - values[:, WHOLE].mean(), 0)
    pulls = divide(density * distances, density[:, WHOLE].mean(), 0.0)
    pulls = np.where(shares == 0, pulls[::-1], pulls)[:, WHOLE + 1 :]
    own = shares[:, WHOLE + 1 :]
    mixes, withins = (own[1] - own[0]) * pulls.mean(0), own.mean(0) * (pulls[1] - pulls[0])
    change = values[1, WHOLE] - values[0, WHOLE]
    add_up = _alike(withins.sum(), within) and _alike(mixes.sum(), change - within)
    sizes = abs(mixes) + abs(withins)

    def figure(terms: Array, at: int) -> float | None:
        return None if not add_up else 0.0 if abs(terms[at]) < _ROUNDING else float(terms[at])

    return [
        Contribution(
            column := at + WHOLE + 1,
            tuple(shares[:, column].tolist()),
            tuple(values[:, column].tolist()),
            figure(mixes, at),
            figure(withins, at),
        )
        for at in np.argsort(-sizes, kind="stable")[:_MOST_NAMED].tolist()
        if sizes[at] > _ROUNDING
    ]
