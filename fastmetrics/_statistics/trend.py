"""A metric over periods, and which of them are worse than those before. See docs/trends.md."""

from typing import NamedTuple

import numpy as np

from .._base.types import Array, Label
from .._counting.options import Options
from .._counting.ordered import OrderedCounts
from .._counting.table import SLICE, Table
from .._counting.tallies import Tally, as_slice
from .._formulas.inference import ends_of_difference, z_of
from .._formulas.tails import further_end
from .._metrics.specs import MetricSpec
from .estimate import estimate
from .intervals import Estimate, Resampling
from .sides import Figures

# Each border costs a pass over the counts, so a long trend is searched coarsely and then finely.
_MOST_BORDERS = 32
_MOST_BINS, _BINS_A_CURVE = 200_000, 4096  # beyond the first, pooled scores share bins


class Run(NamedTuple):
    """The periods from `first` to the last, which together are worse than those before them."""

    first: int
    value: float
    before: float


class Trend(NamedTuple):
    """Its arrays go by period."""

    figures: Figures
    tested: Array
    worse: Array
    before: Array  # the value that each was tested against
    run: Run | None = None
    why_no_test: str | None = None


def regrouped(tally: Tally, numbers: Array) -> Tally:
    """Given each slice's new number, which several may share, or -1 to leave it out."""

    def move(table: Table) -> Table:
        table = table.with_axis(SLICE, numbers[table[SLICE]])
        return table.where(table[SLICE] >= 0).merged()

    return tally.map(move).within_max_bins()


class TrendTest:
    """Of a tally whose slices are periods in order, each with rows.

    Each period is tested against those before it, which finds a sudden fall. So is each run of
    periods up to the last, which finds a small step and a slow decline. All these tests, in all the
    `trends` of a report, share one risk of a false mark (Bonferroni).
    """

    def __init__(
        self,
        tally: Tally,
        options: Options,
        spec: MetricSpec,
        pos_label: Label,
        resampling: Resampling,
        trends: int = 1,
    ) -> None:
        self._tally = tally if spec.on_scores else tally.without_scores()
        self._options, self._spec = options, spec
        self._pos_label, self._resampling = pos_label, resampling
        self._size = int(tally.statuses[SLICE].max()) + 1
        risk = (1 - resampling.confidence) / max(2 * (self._size - 1) * trends, 2)
        self._z, self._strict_z = z_of(resampling.confidence), z_of(1 - 2 * risk)  # one-sided
        self._sign = 1 if spec.metric.higher_is_better else -1

    def trend(self) -> Trend:
        found = self._estimate(self._tally, self._size)
        figures = Figures(found.value, found.low, found.high, found.reliable)
        reason = found.no_interval
        if not self._spec.metric.judges:
            reason = f"neither a higher nor a lower {self._spec.name} is worse"
        if reason or self._size < 2:
            none = np.zeros(self._size, bool)
            return Trend(figures, none, none, np.full(self._size, np.nan), None, reason)
        # The early periods have few before them, so there the borders lie closer.
        borders = np.union1d(_borders(1, self._size - 1), 2 ** np.arange(np.log2(self._size)))
        borders = borders.astype(np.int64)
        pooled = self._for_pooling()
        before, after = self._pools(pooled, borders)
        latest = borders.searchsorted(np.arange(self._size), "right") - 1
        earlier = Figures(*(np.where(latest < 0, np.nan, each[latest]) for each in before))
        evidence = self._evidence(_for_tests(found), earlier)
        run = self._run(pooled, borders, before, after)
        return Trend(figures, ~np.isnan(evidence), evidence > 1, earlier.value, run)

    def _estimate(self, tally: Tally, slices: int) -> Estimate:
        (found,) = estimate(
            [self._spec],
            OrderedCounts(tally, self._options),
            slices=slices,
            pos_label=self._pos_label,
            resampling=self._resampling,
        )
        return found

    def _for_pooling(self) -> Tally:
        tally = self._tally
        if not tally.bins or tally.bins.size <= _MOST_BINS or tally.max_bins is not None:
            return tally
        return tally._replace(max_bins=_BINS_A_CURVE).within_max_bins()

    def _pools(self, tally: Tally, borders: Array) -> tuple[Figures, Figures]:
        """By border: of all the periods before it, and of all from it on."""
        stretches = regrouped(tally, borders.searchsorted(np.arange(self._size), "right"))

        def pool(first: int, last: int) -> Figures:
            own = stretches.map(lambda t: t.where((t[SLICE] >= first) & (t[SLICE] <= last)))
            return _for_tests(self._estimate(as_slice(own.whole(), 0), 1))

        before = [pool(0, at) for at in range(borders.size)]
        after = [pool(at + 1, borders.size) for at in range(borders.size)]
        return Figures(*np.hstack(before)), Figures(*np.hstack(after))

    def _evidence(self, new: Figures, old: Figures) -> Array:
        """How much worse `new` is, as a multiple of what chance allows. NaN if there is no test."""
        low, high = ends_of_difference(self._strict(new), self._strict(old))
        with np.errstate(all="ignore"):
            change = new.value - old.value
            reach = high - change if self._sign > 0 else change - low
            evidence = np.where(change == 0, 0, -self._sign * change / reach)
        return np.where((new.reliable == 1) & (old.reliable == 1), evidence, np.nan)

    def _strict(self, figures: Figures) -> list[Array]:
        value, bounds = figures.value, self._spec.metric.bounds
        ends = (further_end(value, end, self._z, self._strict_z, bounds) for end in figures[1:3])
        return [value, *ends]

    def _run(self, tally: Tally, borders: Array, before: Figures, after: Figures) -> Run | None:
        """The one with the most evidence, if that is enough and it has lasted."""
        tails, by_tail = after, borders
        while True:
            evidence = np.nan_to_num(self._evidence(after, before))
            best = int(evidence.argmax())
            first, last = borders[max(best - 1, 0)], borders[min(best + 1, borders.size - 1)]
            if evidence[best] <= 0 or np.isin(np.arange(first, last), borders).all():
                break
            borders = np.union1d(_borders(first, last), borders[best])
            before, after = self._pools(tally, borders)
        if evidence[best] <= 1:
            return None
        run = Run(int(borders[best]), float(after.value[best]), float(before.value[best]))
        return run if self._has_lasted(run, by_tail, tails) else None

    def _has_lasted(self, run: Run, borders: Array, tails: Figures) -> bool:
        """A dip that has passed lowers every run that holds it. So a run does not count if its
        later half is more than halfway back, or if some end of it is so beyond doubt."""
        halfway = (run.value + run.before) / 2
        is_back = self._sign * (tails.value - halfway) > 0
        if is_back[borders.searchsorted((run.first + self._size) // 2)]:
            return False
        worse_end = self._strict(tails)[1 if self._sign > 0 else 2]
        has_left = self._sign * (worse_end - run.value) > 0
        return not (is_back & has_left & (borders > run.first)).any()


def _for_tests(found: Estimate) -> Figures:
    """An interval that is too wide can only hide a change, so it may be tested."""
    return Figures(found.value, found.low, found.high, found.reliable | found.widened)


def _borders(first: int, last: int) -> Array:
    return np.unique(np.linspace(first, last, _MOST_BORDERS).round().astype(np.int64))
