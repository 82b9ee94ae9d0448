"""Resamples rows by drawing how many of each distinct kind there are, at no cost for more rows."""

from collections.abc import Callable

import numpy as np

from ..._base.lazy import lazy
from ..._base.threads import parallel_map
from ..._base.types import Array
from ..ordered import OrderedCounts
from .outcomes import ClassCounts
from .scale import moment_terms

_DRAWS_AT_ONCE = 1 << 19  # bounds the memory
_ROWS_A_KIND = 6  # one binomial draw costs as much as drawing this many rows


def resample(
    counts: Array, measure: Callable[[Array], Array], resamples: int, seed: int, width: int = 0
) -> Array:
    """`measure` gets draws with a row for each resample, and gives values along its last axis.

    `width` is that of its largest table, if that is wider than `counts`.
    """
    rows = int(counts.sum())
    kind_of_row = (
        np.arange(counts.size).repeat(counts) if rows < _ROWS_A_KIND * counts.size else None
    )
    step = max(_DRAWS_AT_ONCE // max(counts.size, width), 1)

    def run(start: int) -> Array:
        rng, size = np.random.default_rng([seed, start]), min(step, resamples - start)
        if kind_of_row is None:
            return measure(rng.multinomial(rows, counts / rows, size))
        picks = (kind_of_row.take(rng.integers(rows, size=rows)) for _ in range(size))
        return measure(np.array([np.bincount(each, minlength=counts.size) for each in picks]))

    return np.concatenate(parallel_map(run, range(0, resamples, step)), axis=-1)


def without_one_row(counts: Array, measure: Callable[[Array], Array], width: int = 0) -> Array:
    """The same for the jackknife: for each kind, the value with one such row left out."""
    step = max(_DRAWS_AT_ONCE // max(counts.size, width), 1)

    def run(start: int) -> Array:
        size = min(step, counts.size - start)
        return measure(counts - np.eye(size, counts.size, start, counts.dtype))

    return np.concatenate(parallel_map(run, range(0, counts.size, step)), axis=-1)


class Tabulator:
    """Turns draws into tables, given each kind's true and predicted place among the labels."""

    def __init__(self, ordered: OrderedCounts, truth: Array, pred: Array) -> None:
        self._ordered, self._sides, self._plans = ordered, (truth, pred), []
        hit = truth == pred
        for kinds, classes in ((hit, truth), (~hit, pred), (~hit, truth)):
            order = np.flatnonzero(kinds)[np.argsort(classes[kinds], kind="stable")]
            self._plans.append((order, *np.unique(classes[order], return_index=True)))

    @lazy
    def _terms(self) -> Array:
        return moment_terms(*(self._ordered.positions[side] for side in self._sides))

    def __call__(self, draws: Array) -> ClassCounts:
        labels = self._ordered.labels
        sums = np.zeros((3, len(draws), labels.size), np.int64)
        for outcome, (order, classes, starts) in zip(sums, self._plans, strict=True):
            outcome[:, classes] = np.add.reduceat(draws.take(order, axis=1), starts, axis=1)
        return ClassCounts(labels, *sums, find_moments=lambda: draws @ self._terms)
