"""The jackknife for a metric on scores that has only a formula: it is computed again with each
bundle of groups or rows left out."""

import numpy as np

from .._base.types import Array
from .._counting.groups import Units
from .._counting.options import Options
from .._counting.ordered import OrderedCounts
from .._counting.table import GROUP, Table
from .._counting.tallies import Tally
from .._metrics.on_scores import score_figures
from .._metrics.specs import MetricSpec
from .influence import Result
from .jackknife import spread_of_leaving_out

_BUNDLES = 100


def bundles_of_groups(codes: Array) -> Array:
    """A group's bundle follows from its code alone, so it is the same in each model and slice."""
    return codes % _BUNDLES


def dealt(repeats: Array) -> tuple[Array, Array, Array]:
    """Deals sets of like rows into bundles at random. Each hand has a set, a bundle and a size."""
    rng, single, several = np.random.default_rng(0), repeats == 1, np.flatnonzero(repeats > 1)
    hands = rng.multinomial(repeats[several].astype(np.int64), np.full(_BUNDLES, 1 / _BUNDLES))
    sets, bundles = np.nonzero(hands)
    ones = np.ones(np.count_nonzero(single), np.int64)
    return (
        np.concatenate([np.flatnonzero(single), several[sets]]),
        np.concatenate([rng.integers(_BUNDLES, size=ones.size), bundles]),
        np.concatenate([ones, hands[sets, bundles]]),
    )


def with_bins_dealt(tally: Tally) -> Tally:
    """Of one curve. The rows of a bin and a class are alike, so they can be dealt unseen."""
    assert tally.bins is not None
    sets, bundles, sizes = dealt(tally.bins.amounts[:, 2:].ravel())
    (indices, sides), amounts = np.divmod(sets, 2), np.zeros((sets.size, 4))
    bins = tally.bins.where(indices).with_axis(GROUP, bundles)
    amounts[:, :2], amounts[np.arange(sets.size), 2 + sides] = bins.amounts[:, :2], sizes
    return tally._replace(bins=Table(bins.codes, bins.values, amounts))


def jackknifed(spec: MetricSpec, tally: Tally, options: Options, confidence: float) -> Result:
    """The codes on the GROUP axis of the tally's bins are the bundles."""
    assert tally.bins is not None

    def value_without(bundle: int) -> float:
        def rest(table: Table) -> Table:
            if GROUP not in table.codes:
                return table
            return table.where(table[GROUP] != bundle).summed_over(GROUP)

        return float(score_figures(spec, OrderedCounts(tally.map(rest), options))[0, 0])

    value, bounds = value_without(-1), spec.metric.bounds
    units = Units.of(tally.bins[GROUP], tally.bins.amounts[:, 2:].sum(axis=1))
    with np.errstate(invalid="ignore"):  # a value may be infinite
        values = np.array([value_without(code) for code in units.codes])
        spread = spread_of_leaving_out(units, value, values)
        return Result(value, (*spread.ends(value, bounds, confidence), spread.reliable), spread)
