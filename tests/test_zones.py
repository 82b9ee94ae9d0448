"""Time zones come from `zoneinfo`, so Arrow needs no database of its own."""

import zoneinfo
from datetime import UTC, timedelta

import numpy as np
import pyarrow as pa
import pytest
from support import WINDOWS, run_python

import fastmetrics as fm
from fastmetrics._readers.zones import cast_to_text, offsets_at


def table(times, zone):
    times = pa.array(np.array(times, "M8[s]")).cast(pa.timestamp("s", zone))
    return pa.table({"time": times, "y": [1] * len(times)})


@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("Europe/Berlin", "2026-03-29T01:00"),
        ("Europe/Berlin", "2026-10-25T01:00"),
        ("Europe/Berlin", "2090-03-26T01:00"),  # by a rule, after the last change that is listed
        ("Europe/Berlin", "1893-03-31T23:06:32"),
        ("Australia/Lord_Howe", "2026-10-03T15:30"),  # by half an hour
        ("Pacific/Apia", "2011-12-30T10:00"),  # by a day
        ("Asia/Beirut", "2026-03-28T22:00"),
        ("Africa/Casablanca", "2008-06-01T00:00"),  # as a day of UTC starts
    ],
)
def test_clocks_change_at_the_right_second(zone, change):
    around = np.datetime64(change, "us") + np.array([-86_400e6, -1, 0, 1, 86_400e6], "i8")
    local = [t.replace(tzinfo=UTC).astimezone(zoneinfo.ZoneInfo(zone)) for t in around.tolist()]
    expected = [each.utcoffset() for each in local]
    assert expected[1] != expected[2]
    assert offsets_at(around, zone).tolist() == expected


def test_times_that_python_cannot_hold_and_none_at_all():
    times = np.array(["NaT", "-5000-01-01", "20000-01-01"], "M8[us]")
    assert offsets_at(times, "-03:30").tolist() == [-timedelta(hours=3.5)] * 3
    assert offsets_at(times[:0], "Asia/Tokyo").size == 0


@pytest.mark.skipif(WINDOWS, reason="the oracle is Arrow, which may have no database there")
@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("zone", [None, "UTC", "Etc/UTC", "-03:30", "+0545", "America/St_Johns"])
def test_keys_are_spelled_as_arrow_spells_them(unit, zone):
    per_second = np.timedelta64(1, "s") // np.timedelta64(1, unit)
    ticks = np.random.default_rng(0).integers(-(2**31) * per_second, 2**31 * per_second, 300)
    times = pa.array([*ticks.tolist(), None], pa.timestamp(unit, zone))
    assert cast_to_text(times).to_pylist() == times.cast(pa.string()).to_pylist()


def test_times_with_a_zone_are_keys_ids_and_labels():
    times = ["2026-01-01T15:00", "2026-07-01T15:00"]
    tokyo, utc = table(times, "Asia/Tokyo"), table(times, "UTC")
    keys = ["2026-01-02 00:00:00+0900", "2026-07-02 00:00:00+0900"]
    assert list(fm.evaluate(tokyo, true="y", pred="y", by="time")) == keys
    assert fm.evaluate(tokyo, gold=utc, on="time", true="y", pred="y").n_samples == 2
    labels = fm.evaluate(tokyo, true="time", pred="time").labels
    assert list(labels) == ["2026-01-01 15:00:00Z", "2026-07-01 15:00:00Z"]


@pytest.mark.parametrize("zone", ["Mars/Olympus", "Europe", "../x", "+99:00"])
@pytest.mark.parametrize("every", [None, "day"])
def test_an_unknown_zone_is_named(zone, every):
    with pytest.raises(ValueError, match=r"row 1: the column for --.* cannot be looked up"):
        fm.evaluate(table(["2026-01-01"], zone), true="y", pred="y", by="time", every=every)


def test_with_no_database_only_named_zones_are_refused():
    code = """
        import sys
        sys.modules["tzdata"] = None
        import fastmetrics as fm, pyarrow as pa
        for zone in ("UTC", "-01:00", "Europe/Berlin"):
            rows = pa.table({"t": pa.array([0]).cast(pa.timestamp("s", zone)), "y": [1]})
            try:
                print(*fm.evaluate(rows, true="y", pred="y", by="t", every="day"))
            except ValueError as error:
                print(error)
    """
    utc, fixed, named = run_python(code, PYTHONTZPATH="").splitlines()
    assert (utc, fixed) == ("1970-01-01", "1969-12-31")
    assert "Europe/Berlin" in named and "pip install tzdata" in named


@pytest.mark.parametrize(("zone", "hour"), [("Europe/Berlin", 4), ("+01", 3), ("utc", 2)])
def test_a_weak_hour_is_named_on_the_clock_that_where_reads(zone, hour):
    rows = table(np.datetime64("2040-07-01T00") + np.arange(6).repeat(50), zone)
    pred = np.arange(300) // 50 != 2
    (found,) = fm.weak_slices(rows["y"], pred, rows.select(["time"]))
    assert f"{hour:02}:00" in found.where[0]
    chosen = fm.reports.evaluate(
        rows.append_column("p", [pred]), true="y", pred="p", where=found.where, by="time"
    ).to_dict()
    assert (chosen["n_samples"], chosen["metrics"]["accuracy"]) == (50, 0)


def test_the_earliest_nanosecond_stays_in_its_year():
    times = pa.array([1 - 2**63, None, 0], pa.timestamp("ns"))
    rows = pa.table({"time": times, "y": [1, 1, 1]})
    months = fm.evaluate(rows, true="y", pred="y", by="time", every="month")
    assert set(months) == {"1677-09", "1970-01", None}


def test_the_earliest_nanosecond_stays_in_its_year_in_a_search():
    times, right = np.repeat([1 - 2**63, 0], 100).view("M8[ns]"), np.repeat([0, 1], 100)
    (found,) = fm.weak_slices(None, right, {"time": times})
    rows = pa.table({"time": times, "right": right})
    chosen = fm.reports.evaluate(rows, correct="right", where=found.where).to_dict()
    assert (chosen["n_samples"], chosen["metrics"]["accuracy"]) == (100, 0)
