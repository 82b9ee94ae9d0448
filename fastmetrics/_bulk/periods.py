"""`--every`: cuts times into periods as each batch is read, so that no timestamp is kept."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from .._base.errors import listed
from .._counting.counts import Counts
from .._counting.periods import Periods, in_zone, numbers_of_names, period_names, period_numbers
from .._inputs.column import Column
from .._readers.convert import Locate
from .plan import Plan, Role
from .ranges import times_in
from .read_log import Zone

# It names no key, so all follow in the order of their names, which is that of time.
_IN_ORDER_OF_TIME = frozenset([("",)])


def with_times_cut(plan: Plan, zones: set[Zone]) -> Plan:
    """The plan whose readers cut any slicing column that holds times, and add to `zones`."""
    if plan.every is None:
        return plan
    columns = {
        slot: each._replace(derive=functools.partial(_cut, plan, slot.place, zones))
        for slot, each in plan.slots(Role.BY).items()
    }
    return replace(plan, columns=plan.columns | columns)


def _cut(plan: Plan, place: int, zones: set[Zone], array: Any, locate: Locate) -> Column:
    assert plan.every is not None
    times = times_in(array, plan.na, f"--every on {plan.by[place]}", locate)
    numbers = pa.array(period_numbers(times.wall, plan.every), mask=np.isnat(times.wall))
    coded = numbers.dictionary_encode()
    names = period_names(coded.dictionary.to_numpy(), plan.every)
    if names:
        zones.add(Zone(place, times.zone))
    codes = coded.indices.fill_null(len(names)).to_numpy()
    return Column.of_entries("--by", codes, [*names, None] if coded.null_count else names)


def with_periods(counts: Counts, plan: Plan, zones: frozenset[Zone]) -> Counts:
    """Raises unless one column held times, all in one zone. Only all of the input shows that."""
    if plan.every is None or not (zones or counts.slices):
        return counts
    places = sorted({each.place for each in zones})
    if not places:
        raise ValueError(
            "--every needs a column of timestamps, dates or ISO text such as 2026-05-01, but there "
            f"are none in {listed(plan.by)}; convert numbers of seconds and other forms first"
        )
    if places[1:]:
        raise ValueError(
            f"--every cuts one column, but {listed([plan.by[at] for at in places])} all hold "
            "times; slice by one of them"
        )
    (place, zone), *others = zones
    if others:
        found = " and ".join(sorted(in_zone(each.name) for each in zones))
        raise ValueError(
            f"{plan.by[place]} has times {found}, whose {plan.every}s may differ; store all in one "
            "zone"
        )
    keys = dict.fromkeys(counts.keys[place].tolist())
    numbers_of_names([key for key in keys if key is not None], plan.every, plan.by[place])
    origin = counts.origin._replace(
        periods=Periods(place, plan.every, zone),
        orders={**counts.origin.orders, place: _IN_ORDER_OF_TIME},
    )
    return counts._replace(origin=origin)
