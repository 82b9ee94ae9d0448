"""--every and the ranges of --where give pandas' rows, through every door."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastmetrics as fm
from fastmetrics._bulk.conditions import conditions_of
from fastmetrics._inputs.column import Column

pytestmark = pytest.mark.filterwarnings("ignore:--:UserWarning")
COLUMNS = {"true": "y", "pred": "p"}
FLAGS = "--true y --pred p --format json"
NAMES = {
    "hour": lambda t: t.dt.strftime("%Y-%m-%d %H:00"),
    "day": lambda t: t.dt.strftime("%Y-%m-%d"),
    "week": lambda t: t.dt.tz_localize(None).dt.to_period("W").dt.start_time.dt.strftime("%F"),
    "month": lambda t: t.dt.strftime("%Y-%m"),
}


def logs(rows=400, zone=None, start="2026-03-20", days=20):
    """The clocks of Berlin go forward within these days."""
    rng = np.random.default_rng(0)
    times = pd.Timestamp(start) + pd.to_timedelta(rng.integers(0, days * 86400_000, rows), "ms")
    y = rng.integers(0, 2, rows)
    score = (0.3 * y + 0.7 * rng.random(rows)).round(3)
    return pd.DataFrame(
        {
            "time": times.tz_localize("UTC").tz_convert(zone) if zone else times,
            "y": y,
            "p": (score >= 0.5).astype(int),
            "s": score,
            "arm": rng.choice(["a", "b"], rows),
        }
    )


def accuracies(source, **keywords):
    slices = fm.evaluate(source, **COLUMNS, **keywords)
    return {key: pytest.approx(each.score("accuracy")) for key, each in slices.items()}


def expected(frame, *keys):
    return (frame.y == frame.p).groupby(list(keys) if keys[1:] else keys[0]).mean().to_dict()


def trend_of(source, every="day", by="time", **keywords):
    report = fm.reports.evaluate(source, **(COLUMNS | keywords), by=by, every=every)
    return report.to_dict()["trend"]


def rows_of(source, *where, **keywords):
    return fm.evaluate(source, **COLUMNS, where=list(where), **keywords).n_samples


def column_of(values):
    return pa.table({"x": values, "y": [1] * len(values), "p": [1] * len(values)})


@pytest.mark.parametrize("every", NAMES)
@pytest.mark.parametrize(
    ("zone", "start"),
    [(None, "1969-12-20"), ("UTC", "2026-03-20"), ("Europe/Berlin", "2026-03-20")],
)
def test_periods_are_those_of_pandas(every, zone, start):
    frame = logs(150, zone, start)
    assert accuracies(frame, by="time", every=every) == expected(frame, NAMES[every](frame.time))
    assert trend_of(frame, every)["time_zone"] == zone


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_every_kind_of_source_gives_one_trend(zone, tmp_path, small_batches):
    frame = logs(120, zone)
    text = frame.assign(time=frame.time.map(pd.Timestamp.isoformat))
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    text.to_parquet(tmp_path / "text.parquet")
    text.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    sources = [*tmp_path.iterdir(), pl.from_pandas(frame), pl.from_pandas(text)]
    sources.append(text.astype({"time": "category"}))
    options = {"by": ["arm", "time"], "where": ["time>=2026-03-25", "s<0.9"]}
    kept = frame[(frame.time >= "2026-03-25") & (frame.s < 0.9)]
    wanted = trend_of(kept, "week", by=["arm", "time"])
    for source in sources:
        assert trend_of(source, "week", **options) == wanted, source


def test_text_with_offsets_is_cut_in_utc():
    times = ["2026-05-01T23:30:00-02:00", "2026-05-02 01:00:00.123456789 UTC", " ", None]
    trend = trend_of(column_of(times), by="x")
    assert [(p["period"], p["n_samples"]) for p in trend["periods"]] == [("2026-05-02", 2)]
    assert (trend["time_zone"], trend["n_undated"]) == ("UTC", 2)


def test_dates_and_partition_folders(tmp_path):
    frame = logs(100)
    frame = frame.assign(date=frame.time.dt.date).drop(columns="time")
    frame.to_parquet(tmp_path / "logs", partition_cols=["date"])
    frame = frame[frame.date.astype(str) > "2026-03-24"]
    wanted = expected(frame, NAMES["week"](pd.to_datetime(frame.date)))
    for source in (frame, tmp_path / "logs"):
        assert accuracies(source, by="date", every="week", where="date>2026-03-24") == wanted


@pytest.mark.parametrize("unit", ["M", "D", "h", "m", "s"])
def test_numpy_times_of_any_unit(unit):
    times = np.array(["2026-04-30T23:59", "2026-05-01T00:00", "2026-06-02T12:30"], "M8[m]")
    table = {"y": [1, 1, 1], "time": times.astype(f"M8[{unit}]")}
    found = fm.evaluate(table, correct="y", by="time", every="month")
    assert list(found) == ["2026-04", "2026-05", "2026-06"]


def test_a_range_tests_a_column_of_text():
    folders = Column.of_entries("date", np.arange(3), ["2026-04-30", "2026-05-01", None])
    (condition,) = conditions_of("date>=2026-05-01")
    assert condition.holds(folders).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1777593600, 1777593601], "there are none in 'x'"),
        (["05/01/2026"], "there are none in 'x'"),
        (["2026-05-01", "soon"], "row 2: .* has 'soon'"),
        (["2026-05-01", "2026-02-30"], "row 2: .* has '2026-02-30'"),
        (["2026-05-01 10:00", "2026-05-01 10:00Z"], "row 2: .* with an offset and times without"),
    ],
)
def test_what_is_no_time_is_refused(values, message):
    with pytest.raises(ValueError, match=message):
        trend_of(column_of(values), by="x")


def test_files_must_agree_on_their_times(tmp_path):
    logs(20, "UTC").to_parquet(tmp_path / "a.parquet")
    logs(20, "Europe/Berlin").to_parquet(tmp_path / "b.parquet")
    with pytest.raises(ValueError, match="in Europe/Berlin and in UTC"):
        trend_of(tmp_path)
    logs(20).assign(time="unknown").to_parquet(tmp_path / "b.parquet")
    with pytest.raises(ValueError, match="also has 'unknown'"):
        trend_of(tmp_path)
    assert trend_of(tmp_path, na="unknown")["n_undated"] == 20


def test_every_needs_one_column_of_times():
    frame = logs(20)
    with pytest.raises(ValueError, match="name that column in --by"):
        fm.evaluate(frame, **COLUMNS, every="day")
    with pytest.raises(ValueError, match="all hold times"):
        trend_of(frame.assign(other=frame.time), by=["time", "other"])
    with pytest.raises(ValueError, match="every"):
        trend_of(frame, "year")


def test_merged_shards_give_the_trend_of_one_run(cli):
    frame, flags = logs(zone="Europe/Berlin"), "--true y --score s --by time --every week"
    frame.to_parquet("all.parquet")
    for at in range(3):
        frame[at::3].to_parquet(f"{at}.parquet")
        assert cli(f"eval {at}.parquet {flags} --save shard{at}.json").status == 0
    whole = cli(f"eval all.parquet {flags} --metric roc_auc --format json").json["trend"]
    merged = cli("merge 'shard*.json' --metric roc_auc --format json").json["trend"]
    assert merged == json.loads(json.dumps(whole))
    assert (merged["metric"], merged["time_zone"]) == ("roc_auc", "Europe/Berlin")
    cli(f"eval 0.parquet {flags.replace('week', 'day')} --save days.json")
    cli(f"eval 0.parquet {flags.removesuffix('--every week')} --save uncut.json")
    for command in ("merge", "compare"):
        assert "cut into weeks in Europe/Berlin" in cli(f"{command} shard0.json days.json").err
    assert "uncut.json without" in cli("merge shard0.json uncut.json").err


def test_slices_and_pickles_keep_their_periods():
    frame = logs()
    slices = pickle.loads(pickle.dumps(fm.evaluate(frame, **COLUMNS, by="time", every="week")))
    report = pickle.loads(pickle.dumps(fm.reports.evaluate(slices, metric="recall")))
    assert report.to_dict()["trend"] == trend_of(frame, "week", metric="recall")


def test_comparisons_take_periods(cli):
    frame = logs()
    frame.to_csv("a.csv", index=False)
    months, weeks = (NAMES[every](frame.time) for every in ("month", "week"))
    between = cli(f"compare a.csv {FLAGS} --between time --by arm --every month").json
    assert {m["name"]: pytest.approx(m["value"]) for m in between["models"]} == expected(
        frame, months
    )
    assert between["evaluated"]["periods"]["every"] == "month"
    for sides in ("--between arm", "--pred y"):
        found = cli(f"compare a.csv {FLAGS} {sides} --by time --every week").json
        assert {each["key"]["time"] for each in found["slices"]} == set(weeks)


@pytest.mark.parametrize(
    ("values", "where", "rows"),
    [
        ([1, 2, 3, None], ["x>1"], 2),
        ([1, 2, 3, 4], ["x >= 2", "x<4", "x>2.5"], 1),
        ([1, 2, 3, 4], ["x<=3", "x=1", "x=4"], 1),
        ([2**60, 2**60 + 1, None], [f"x>{2**60}"], 1),
        (pa.array([1, 200], pa.uint8()), ["x>-1", "x<1000"], 2),
        ([0.5, float("nan"), float("inf")], ["x>=0.5"], 2),
        (pa.array([0.1, 0.2], pa.float32()), ["x<=0.1"], 1),
        (["9", "10", "1e2", ""], ["x>9"], 2),
        (["2026-05-01 00:00", "2026-05-01 23:59", "2026-05-02 00:00"], ["x<=2026-05-01"], 2),
        (["2026-05-01 00:00", "2026-05-01 23:59", "2026-05-02 00:00"], ["x>2026-05-01"], 1),
        (["2026-05-01 00:00", "2026-05-01 23:59"], ["x<=2026-05-01T00:00"], 1),
        (["2026-05-01T23:30-02:00", "2026-05-01T23:30Z"], ["x>=2026-05-02"], 1),
        (["2026-05-01T10:00Z", "2026-05-01T11:00Z"], ["x>2026-05-01T12:30+02:00"], 1),
    ],
)
def test_ranges(values, where, rows):
    assert rows_of(column_of(values), *where) == rows


def test_a_range_goes_by_the_columns_clock_and_skips_markers():
    frame = logs(zone="Asia/Tokyo")
    assert rows_of(frame, "time<2026-04-01") == (frame.time < "2026-04-01").sum()
    assert rows_of(column_of([-999, 1, 7]), "x<5", na="-999") == 1
    assert rows_of(column_of(["n/a", "1", "7"]), "x<5", na="n/a") == 1


@pytest.mark.parametrize(
    ("values", "where", "message"),
    [
        (["1", "many"], "x>0", "row 2: --where x>0 needs a number, but has 'many'"),
        ([1], "x>=soon", "takes a number or an ISO time"),
        ([1], "x>2026-05-01", "has type int64"),
        ([pd.Timestamp("2026-05-01")], "x>2026", "compares with a number"),
        (["2026-05-01 10:00"], "x>2026-05-01T00:00Z", "names no zone"),
        ([1], "z>=1", "no column 'z'"),
    ],
)
def test_a_range_that_cannot_be_tested_is_refused(values, where, message):
    with pytest.raises(ValueError, match=message):
        rows_of(column_of(values), where)


def test_an_equality_wins_where_it_names_a_column(tmp_path):
    frame = pd.DataFrame({"income": ["<=50K", ">50K", ">50K"], "a": [1, 2, 3], "a>": [2, 5, 7]})
    frame = frame.assign(**{"b<": ["u", "v", "v"], "y": 1, "p": 1})
    frame.to_csv(tmp_path / "a.csv", index=False)
    for source in (frame, tmp_path / "a.csv"):
        assert rows_of(source, "income=<=50K") == rows_of(source, "income!=>50K") == 1
        assert rows_of(source, "a>=2") == 1
        assert rows_of(source, "a>=2", "a>=5") == rows_of(source, "b<=v") == 2
        assert rows_of(source, "a>1") == 2


def test_late_labels_in_a_join(cli):
    times = ["2026-05-01 09:00"] * 4 + ["2026-05-02 09:00"] * 4 + ["2026-05-03 09:00"]
    pd.DataFrame({"id": range(9), "time": times, "p": 1}).to_csv("p.csv", index=False)
    gold = {"id": [0, 1, 2, 3, 4], "time": "2026-06-01", "y": [1, 1, 1, 0, 1]}
    pd.DataFrame(gold).to_csv("g.csv", index=False)
    line = "eval p.csv --gold g.csv --on id --true y --pred p --unlabelled drop --by time"
    unknown = cli(f"{line} --format json").json
    assert "labelled_share" not in unknown["slices"][0]
    assert "--by-from pred" in unknown["notes"][-1]
    line += " --every day --by-from pred"
    found = cli(f"{line} --format json").json
    assert [each["labelled_share"] for each in found["slices"]] == [1, 0.25]
    assert [each["labelled_share"] for each in found["trend"]["periods"]] == [1, 0.25, 0]
    assert "slice,2026-05-02,,labelled_share,0.25" in cli(f"{line} --format csv").out
    for form in ("table", "markdown"):
        assert "25.0%" in cli(f"{line} --format {form}").out
    assert cli(f"{line} --where 'id>=2' --format json").json["n_samples"] == 3


def check_cluster(spread, zone, pandas_frame):
    frame = pandas_frame.assign(n=np.arange(len(pandas_frame)))
    frame["text"] = frame.time.dt.tz_convert("Asia/Kolkata").map(pd.Timestamp.isoformat)
    frame["date"] = frame.time.dt.date
    source = spread(frame)
    ranges = [
        "time>=2026-03-23",
        "text<2026-04-05T03:10+01:00",
        "s>0.1",
        "n<=350",
        "date>2026-03-21",
    ]
    for options in (
        {"by": ["arm", "time"], "every": "day", "where": ranges, "na": "7"},
        {"by": "text", "every": "hour", "where": "time<2026-03-22T00:00Z"},
        {"by": "date", "every": "week", "score": "s", "metric": "roc_auc", "where": "s<0.9"},
    ):
        assert trend_of(source, **options) == trend_of(frame, **options)
    assert trend_of(source)["time_zone"] == zone
    with pytest.raises(ValueError, match="a number"):
        rows_of(source, "arm>1")


@pytest.mark.heavy
def test_on_dask():
    dd = pytest.importorskip("dask.dataframe")
    check_cluster(lambda f: dd.from_pandas(f, 3), "Europe/Berlin", logs(zone="Europe/Berlin"))


@pytest.mark.heavy
def test_on_spark(spark):
    before = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", zone := "Europe/Berlin")
    try:
        check_cluster(lambda f: spark.createDataFrame(pa.table(f)), zone, logs(zone=zone))
    finally:
        spark.conf.set("spark.sql.session.timeZone", before)
