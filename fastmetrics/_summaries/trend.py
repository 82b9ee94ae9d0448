"""What a report says about periods: the trend of all rows, and of each value of other columns."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._base.types import Label
from .._counting.counts import Counts, Key
from .._counting.periods import numbers_of_names, period_names
from .._metrics.specs import MetricSpec
from .._statistics.intervals import Resampling
from .._statistics.trend import Trend, TrendTest, regrouped
from .labelled import has_shares, labelled_by_slice, share_record

Record = dict[str, Any]
MOST_SERIES = 12


def periods_record(counts: Counts) -> Record:
    """For what was `evaluated`."""
    if not (periods := counts.origin.periods):
        return {}
    column = counts.by[periods.place]
    return {"periods": {"column": column, "every": periods.every, "time_zone": periods.zone}}


def summarise_trend(
    counts: Counts, spec: MetricSpec, pos_label: Label, resampling: Resampling
) -> Record:
    """The rows that have no time are in no period."""
    assert counts.origin.periods
    place, every, _ = counts.origin.periods
    own = counts.slice_keys
    keys = [k for k in dict.fromkeys([*own, *counts.origin.unlabelled]) if k and k[place]]
    names = list({key[place] for key in keys})
    numbers = dict(
        zip(names, numbers_of_names(names, every, counts.by[place]).tolist(), strict=True)
    )
    rows = dict(zip(own, counts.row_numbers().n_samples.tolist(), strict=True))
    labelled = labelled_by_slice(counts) if has_shares(counts) else None
    others, series = _without(counts.by, place), defaultdict(list)
    for key in keys if others else ():
        series[_without(key, place)].append(key)
    followed = series if 1 < len(series) <= MOST_SERIES else {}

    def summed(among: list[Key], by_key: Mapping[Key, int]) -> Counter[int]:
        sums = Counter[int]()
        for key in among:
            sums[numbers[key[place]]] += by_key.get(key, 0)
        return sums

    def record(among: list[Key]) -> Record:
        sizes, unlabelled = summed(among, rows), summed(among, counts.origin.unlabelled)
        periods = {number: _period(number, every, sizes[number]) for number in sorted(sizes)}
        for number, size in summed(among, labelled).items() if labelled else ():
            periods[number] |= share_record(size, unlabelled[number])
        found = {"since": None, "periods": list(periods.values()), "gaps": _gaps([*periods], every)}
        if not (filled := {n: at for at, n in enumerate(sorted(+sizes))}):
            return found
        places = {key: filled.get(numbers[key[place]], -1) for key in among}
        tally = regrouped(counts.tally, np.array([places.get(key, -1) for key in own]))
        test = TrendTest(tally, counts.options, spec, pos_label, resampling, 1 + len(followed))
        return found | _filled_in([periods[number] for number in filled], test.trend())

    return {
        **periods_record(counts)["periods"],
        "metric": spec.name,
        "confidence": resampling.confidence,
        "n_undated": sum(size for key, size in rows.items() if key[place] is None),
        **record(keys),
        "n_series": len(series),
        "series": [
            {"key": dict(zip(others, key, strict=True)), **record(among)}
            for key, among in sorted(followed.items(), key=lambda pair: str(pair[0]))
        ],
    }


def _without(values: tuple[Any, ...], place: int) -> tuple[Any, ...]:
    return values[:place] + values[place + 1 :]


def _period(number: int, every: str, rows: int) -> Record:
    (name,) = period_names([number], every)
    unmeasured = {"value": math.nan, "interval": None, "tested": False, "worse": False}
    return {"period": name, "n_samples": rows, **unmeasured, "before": math.nan}


def _gaps(numbers: list[int], every: str) -> list[Record]:
    """A stretch is one record, as a stray date in 1970 would otherwise add half a million hours."""
    gaps = []
    for at in np.flatnonzero(np.diff(numbers) > 1).tolist():
        first, last = period_names([numbers[at] + 1, numbers[at + 1] - 1], every)
        gaps.append({"first": first, "last": last, "n_periods": numbers[at + 1] - numbers[at] - 1})
    return gaps


def _filled_in(periods: list[Record], trend: Trend) -> Record:
    """Gives the periods their figures, and returns what is known of them together."""
    columns = (each.tolist() for each in (*trend.figures, trend.tested, trend.worse, trend.before))
    for each, value, low, high, reliable, tested, worse, before in zip(
        periods, *columns, strict=True
    ):
        each |= {"value": value, "tested": tested, "worse": worse, "before": before}
        if not math.isnan(value + low):
            each["interval"] = {"low": low, "high": high, "reliable": reliable}
    if not (run := trend.run):
        return {"why_no_test": trend.why_no_test} if trend.why_no_test else {}
    first = periods[run.first]["period"]
    return {"since": {"period": first, "value": run.value, "before": run.before}}
