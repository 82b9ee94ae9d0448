"""The sides of an unpaired comparison: counts of different rows, each measured by itself."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import UndefinedMetricError, shown
from .._base.lazy import lazy
from .._base.types import Array, Label
from .._counting.counts import Counts, Key
from .._counting.ordered import OrderedCounts
from .._counting.table import SLICE
from .._counting.tallies import RowNumbers, as_slice, with_slice_axis
from .._inputs.labels import union
from .._metrics.lookup import find_for
from .estimate import estimate
from .intervals import Estimate, Resampling
from .paired_labels import with_named_class
from .sample_sizes import has_mistakes, rows_behind

WHOLE = 0  # the column of all rows; each slice of any side has one after it


class Figures(NamedTuple):
    """By column, or by side and column. They are NaN where there is none."""

    value: Array
    low: Array
    high: Array
    reliable: Array  # 1 or 0


class Side:
    """Its arrays go by column. `columns` has the column of each of its own slices."""

    def __init__(
        self, name: Any, counts: Counts, metric: str, pos_label: Label, keys: Mapping[Key, int]
    ) -> None:
        self.name, self.counts, self.pos_label = name, counts, pos_label
        with self._named_in_errors():
            self.spec = find_for(counts.options, metric, pos_label)
        tally = counts.tally if self.spec.on_scores else counts.tally.without_scores()
        self.ordered = OrderedCounts(with_slice_axis(tally) if counts.by else tally, counts.options)
        self.columns = np.array([keys[key] for key in counts.slice_keys], np.intp)
        self._width = len(keys) + 1

    @contextlib.contextmanager
    def _named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            error.args = (f"for {shown(self.name)}, {error}",)
            raise

    def _by_column(self, of_whole: Any, of_slices: Array) -> Array:
        found = np.zeros(self._width, of_slices.dtype)
        found[WHOLE], found[self.columns] = of_whole, of_slices
        return found

    @lazy
    def numbers(self) -> RowNumbers:
        own = self.counts.row_numbers() if self.counts.slices else np.empty((4, 0), np.int64)
        return RowNumbers(*map(self._by_column, self.ordered.numbers, own))

    @lazy
    def weights(self) -> Array:
        """Of a side that has slices, as is `has_mistakes`."""
        own = self.ordered.tally.by_weight.sums((SLICE, self.counts.slices)).astype(np.float64)
        return self._by_column(own.sum(), own)

    @lazy
    def rows_behind(self) -> Array:
        whole = OrderedCounts(as_slice(self.ordered.whole, 0), self.ordered.options)
        slices, own = self.counts.slices, np.empty(0)
        if slices:
            own = rows_behind(self.spec, self.ordered, slices, self.pos_label)
        return self._by_column(rows_behind(self.spec, whole, 1, self.pos_label).item(), own)

    @lazy
    def has_mistakes(self) -> Array:
        own = has_mistakes(self.spec, self.ordered, self.counts.slices, self.pos_label)
        return self._by_column(own.any(), own)

    def figures(self, resampling: Resampling, wanted: Array | None = None) -> Figures:
        """`wanted` marks the columns whose intervals are needed. Raises if it can have none."""
        wanted = np.ones(self._width, bool) if wanted is None else wanted
        figures = np.full((len(Figures._fields), self._width), np.nan)

        def fill(columns: Any, **which: Any) -> None:
            (found,) = estimate(
                [self.spec], self.ordered, pos_label=self.pos_label, resampling=resampling, **which
            )
            figures[:, columns] = _figures_of(found)

        with self._named_in_errors(), contextlib.suppress(UndefinedMetricError):
            self.ordered.check_filled()
            if wanted[WHOLE]:
                fill([WHOLE])
            if (only := np.flatnonzero(wanted[self.columns])).size:
                fill(self.columns, slices=self.counts.slices, only=only)
        return Figures(*figures)


def _figures_of(found: Estimate) -> list[Array]:
    if found.no_interval:
        raise ValueError(found.no_interval)
    return [found.value, found.low, found.high, found.reliable]


def sides_of(
    given: Mapping[Any, Counts], metric: str, pos_label: Label
) -> tuple[list[Side], list[Key]]:
    """And the keys of all their slices, in the order of the columns."""
    keys = list(dict.fromkeys(key for counts in given.values() for key in counts.slice_keys))
    columns = {key: at for at, key in enumerate(keys, WHOLE + 1)}
    sides = [Side(name, counts, metric, pos_label, columns) for name, counts in given.items()]
    if not (sides[0].spec.on_scores or sides[0].ordered.multilabel):
        labels, _ = union([counts.tally.cells.labels for counts in given.values()])
        for side in sides:
            options = with_named_class(side.counts.options, side.spec, labels)
            side.ordered = OrderedCounts(side.ordered.tally, options)
    return sides, keys
