"""The search for weak slices, through every door."""

import csv
import io
import pickle
from datetime import timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats
from support import SHARED, needs_shared, run_python

import fastmetrics as fm
from fastmetrics._bulk.cuts import Sketch, cuts_near_quantiles, roundest_number
from fastmetrics._formulas.exact_tests import binomial_p, fisher_p

FEATURES = ["age", "region", "load", "time", "gain", "flag"]
LABELS = {"true": "y", "pred": "new"}
pytestmark = pytest.mark.filterwarnings("ignore:--where left out")


@pytest.fixture(scope="module")
def frame():
    rng, n = np.random.default_rng(0), 5000
    hours = pd.to_timedelta(rng.integers(90 * 24, size=n), "h")
    rows = pd.DataFrame(
        {
            "id": np.arange(n),
            "age": rng.integers(18, 80, n),
            "region": rng.choice(["north", "south", "=<b>", "east", None], n),
            "load": np.where(rng.random(n) < 0.04, np.nan, rng.integers(15, size=n) / 10),
            "time": pd.Timestamp("2026-01-01", tz="Asia/Kolkata") + hours,
            "gain": np.where(rng.random(n) < 0.9, 0, rng.lognormal(7, 1, n).round(2)),
            "flag": rng.random(n) < 0.5,
            "user": rng.integers(1500, size=n),
            "times": rng.integers(3, size=n),
            "y": rng.integers(2, size=n),
        }
    ).astype({"load": "f4"})
    weak = (rows.age >= 60) & (rows.region == "=<b>") | rows.load.isna()
    weak |= (rows.load == np.float32(0.7)) & rows.flag | rows.region.isna() & (rows.gain > 0)
    weak |= (rows.time >= "2026-03-23") & (rows.region == "north")
    rows["old"] = rows.y ^ (rng.random(n) < 0.05)
    rows["new"] = rows.y ^ (rng.random(n) < np.where(weak, 0.8, 0.04))
    return rows.assign(p=0.2 + 0.6 * rows.new)


def search(frame, **options):
    return fm.weak_slices(frame.y, frame.new, frame[FEATURES], **options)


def found_in(source, **options):
    options = LABELS | {"find": FEATURES} | options
    return fm.reports.evaluate(source, **options).to_dict()["weak_slices"]


def assert_alike(listed, found):
    assert found
    assert [each["where"] for each in listed] == [each.where for each in found]
    for record, each in zip(listed, found, strict=True):
        figures = {name: value for name, value in record.items() if name != "where"}
        assert figures == pytest.approx({name: getattr(each, name) for name in figures})


@pytest.mark.parametrize(
    "metric",
    ["accuracy", "zero_one_loss", "recall", "precision[0]", "f1", "fpr", "npv", "f1_micro"],
)
def test_conditions_select_the_rows_of_their_figures(frame, metric):
    found = search(frame, metric=metric)
    assert len(found) >= 3
    whole = fm.Confusion(frame.y, frame.new)
    for each in found:
        counts = fm.evaluate(frame, **LABELS, where=each.where)
        interval = counts.interval(metric)
        assert counts.n_samples == each.n_samples
        assert (each.value, each.low, each.high) == pytest.approx(
            (interval.value, interval.low, interval.high)
        )
        rest = (whole.matrix() - counts.matrix()).ravel()
        assert each.rest == pytest.approx(
            fm.Confusion([0, 0, 1, 1], [0, 1, 0, 1], counts=rest).score(metric)
        )
        assert (each.value > each.rest) == (metric in ("zero_one_loss", "fpr"))


def test_finds_what_was_planted(frame):
    found = search(frame)
    columns = {
        frozenset(c.split("=")[0].rstrip("<>").split("<")[0] for c in e.where) for e in found
    }
    planted = ["age region", "load", "load flag", "region gain", "region time"]
    assert columns == {frozenset(each.split()) for each in planted}
    empty = next(each for each in found if each.where == ["load="])
    wrong = frame.y != frame.new
    assert empty.share_of_mistakes == wrong[frame.load.isna()].sum() / wrong.sum()


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_tables_agree_with_arrays(frame, depth):
    assert_alike(found_in(frame, depth=depth), search(frame, depth=depth))


def test_containers_and_row_order_change_nothing(frame):
    found = list(search(frame))
    for table in (pl.from_pandas(frame), pa.table(frame)):
        assert list(fm.weak_slices(frame.y, frame.new, table.select(FEATURES))) == found
    assert list(search(frame.sample(frac=1, random_state=0))) == found
    assert list(fm.weak_slices(None, frame.y == frame.new, frame[FEATURES])) == found


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_files_in_shards(frame, tmp_path, suffix):
    frame = frame.assign(
        time=frame.time.dt.tz_localize(None), load=frame.load.astype(float).round(1)
    )
    for at in range(3):
        shard, path = frame.sort_values("gain")[at * 2000 :][:2000], tmp_path / f"{at}.{suffix}"
        if suffix == "jsonl":
            shard.to_json(path, orient="records", lines=True, date_format="iso")
        else:
            getattr(shard, f"to_{suffix}")(path, index=False)
    assert_alike(listed := found_in(tmp_path), search(frame))
    for each in listed:
        assert fm.evaluate(tmp_path, **LABELS, where=each["where"]).n_samples == each["n_samples"]


@pytest.mark.parametrize("on", ["id", None])
def test_joins(frame, on):
    gold, answers = frame[["id", "y", *FEATURES[:3]]], frame[["id", "new", *FEATURES[3:]]]
    answers = answers[::-1] if on else answers
    assert_alike(found_in(answers, gold=gold, on=on), search(frame))
    lacking = found_in(answers[50:], gold=gold, on="id", missing="drop", find=FEATURES[:3])
    kept = frame[frame.id.isin(answers.id[50:])]
    assert_alike(lacking, fm.weak_slices(kept.y, kept.new, kept[FEATURES[:3]]))


def test_options_on_rows(frame):
    assert_alike(found_in(frame, groups="user"), search(frame, groups=frame.user))
    assert_alike(found_in(frame, count="times"), found := search(frame, counts=frame.times))
    assert list(search(frame.loc[frame.index.repeat(frame.times)])) == list(found)
    assert_alike(found_in(frame, where="age>30"), search(frame[frame.age > 30]))
    assert_alike(found_in(frame, ignore=0), found := search(frame, ignore=0))
    assert list(search(frame[frame.y == 1])) == list(found)
    assert_alike(found_in(frame, pred=None, score="p"), search(frame))
    assert_alike(found_in(frame, metric="recall", pos_label=0), search(frame, metric="recall[0]"))
    assert_alike(found_in(frame, min_rows=200), search(frame, min_rows=200))
    marks = frame.assign(ok=frame.y == frame.new)
    assert_alike(found_in(marks, true=None, pred=None, correct="ok"), search(frame))
    blank = frame.assign(new=frame.new.where(frame.new == frame.y))
    assert_alike(found_in(blank, missing="wrong"), search(frame))


def test_text_in_a_file_is_typed_as_a_whole(cli, tmp_path):
    rng = np.random.default_rng(0)
    size = np.where(rng.random(2000) < 0.1, "NA", rng.integers(100, size=2000).astype(str))
    code = rng.choice(["007", "7", "7.0", " 8"], 2000)
    ok = rng.random(2000) > np.where((size == "NA") | (code == "007"), 0.7, 0.05)
    pd.DataFrame({"size": size, "code": code, "ok": ok}).to_csv(tmp_path / "a.csv", index=False)
    line = "eval a.csv --correct ok --find size,code --format json"
    plain, marked = cli(line).json, cli(f"{line} --na NA").json
    assert [each["where"] for each in plain["weak_slices"]] == [["code=007"], ["size=NA"]]
    assert any("--na" in note for note in plain["notes"])
    assert [each["where"] for each in marked["weak_slices"]] == [["code=007"], ["size="]]


@pytest.mark.parametrize("metric", ["accuracy", "f1"])
def test_against_a_baseline(frame, metric):
    found = search(frame, baseline=frame.old, metric=metric)
    models = {"true": "y", "pred": ["old", "new"], "metric": metric}
    report = fm.reports.compare(frame, **models, find=FEATURES)
    assert_alike(report.to_dict()["weak_slices"], found)
    assert "worse than the baseline" in str(report)
    for each in found:
        pair = fm.reports.compare(frame, **models, where=each.where).result.pair("new", "old")
        assert (each.fixed, each.broken) == (pair.fixed, pair.broken)
        assert each.difference == pytest.approx(pair.difference)
        ends = each.difference_low, each.difference_high
        assert ends == pytest.approx((pair.low, pair.high), abs=0.04)
    assert not fm.weak_slices(frame.y, frame.old, frame[FEATURES], baseline=frame.new)
    files = {name: frame[["id", "y", *FEATURES]].assign(p=frame[name]) for name in ("old", "new")}
    joined = fm.reports.compare(files, on="id", true="y", pred="p", metric=metric, find=FEATURES)
    assert_alike(joined.to_dict()["weak_slices"], found)


@pytest.mark.parametrize("grouped", [False, True])
def test_a_change_that_only_breaks_one_slice(frame, grouped):
    spoiled = frame.old.where((frame.region != "south") | (frame.id % 3 > 0), 1 - frame.y)
    groups = frame.user if grouped else None
    (found,) = fm.weak_slices(frame.y, spoiled, frame[FEATURES], baseline=frame.old, groups=groups)
    assert (found.where, found.fixed) == (["region=south"], 0)


def test_formats_and_pickles(frame, tmp_path):
    found, report = search(frame), fm.reports.evaluate(frame, **LABELS, find=FEATURES)
    assert list(pickle.loads(pickle.dumps(found))) == list(found)
    assert str(pickle.loads(pickle.dumps(report))) == str(report)
    assert "overstate" in repr(found) and "<b>" not in found._repr_html_()
    for name in ("r.html", "r.md", "r.csv"):
        report.write(tmp_path / name)
        assert "overstate" in (tmp_path / name).read_text("utf-8")
    assert "=<b>" not in (tmp_path / "r.html").read_text("utf-8")
    rows = csv.DictReader(io.StringIO((tmp_path / "r.csv").read_text("utf-8")))
    values = [float(row["value"]) for row in rows if row["where"] and row["metric"] == "accuracy"]
    assert values == [each.value for each in found]


def test_percent(frame, tmp_path):
    first = search(frame)[0]
    report = fm.reports.evaluate(frame, **LABELS, find=FEATURES, percent=True)
    assert f"{first.value:.2%} [{100 * first.low:.2f}, " in str(report)
    assert f"{first.rest:.2%}" in str(report)
    report.write(tmp_path / "r.tex")
    assert f"{100 * first.value:.2f}\\%" in (tmp_path / "r.tex").read_text("utf-8")
    first = search(frame, baseline=frame.old)[0]
    report = fm.reports.compare(frame, true="y", pred=["old", "new"], find=FEATURES, percent=True)
    assert f"{100 * first.difference:.2f}pp [{100 * first.difference_low:.2f}pp" in str(report)


LEVEL = np.arange(400) % 4
IS_RIGHT = (LEVEL < 3) | (np.arange(400) < 80)


@pytest.mark.parametrize(
    ("values", "where"),
    [
        (pa.array([2**60 + at for at in range(4)]), f"x={2**60 + 3}"),
        (pa.array([None, -(2**60), 5, -(2**60) - 1]), f"x={-(2**60) - 1}"),
        (pa.array([1, 2, 2**64 - 2, 2**64 - 1], pa.uint64()), f"x={2**64 - 1}"),
        (pa.array([Decimal(2**60 + at) for at in range(4)]), f"x={2**60 + 3}"),
        (pa.array(map(Decimal, ["1.10", "1.20", "1.25", "1.30"])), "x>=1.3"),
        (pa.array([1, 1, 1, np.inf]), "x>=1e+308"),
        (pa.array([1, 2, 3, -np.inf]), "x<0"),
        (pa.array(map(timedelta, range(4))), "x=3 days, 0:00:00"),
        (pa.array(["3", "4", "5", "0x3"]), "x=0x3"),
    ],
)
def test_odd_columns_are_alike_everywhere(tmp_path, values, where):
    table = pa.table({"x": values.take(LEVEL), "ok": IS_RIGHT})
    (found,) = fm.weak_slices(None, IS_RIGHT, table.select(["x"]))
    assert (found.where, found.n_samples) == ([where], 100)
    sources = [table, tmp_path / "a.parquet", tmp_path / "a.csv"]
    pq.write_table(table, sources[1])
    pd.DataFrame(table.to_pydict(), dtype=object).to_csv(sources[2], index=False)
    for source in sources:
        assert_alike(found_in(source, true=None, pred=None, correct="ok", find="x"), [found])
        assert fm.evaluate(source, correct="ok", where=where).n_samples == 100


@pytest.mark.parametrize("kind", ["i8", "f4", "U1", "M8[ns]", "m8[s]"])
def test_a_masked_cell_is_empty(kind):
    (found,) = fm.weak_slices(
        None, IS_RIGHT, {"x": np.ma.array(LEVEL.astype(kind), mask=LEVEL == 3)}
    )
    assert (found.where, found.n_samples) == (["x="], 100)


def test_a_class_that_is_a_time():
    days = np.array(["2026-01-01", "2026-01-02"], "M8[ns]")
    truth, pred = days[[1] * 400], days[IS_RIGHT.astype(int)]
    (found,) = fm.weak_slices(truth, pred, {"x": LEVEL}, metric="recall", pos_label=days[1])
    assert (found.where, found.value) == (["x=3"], 0.2)


@pytest.mark.parametrize("metric", ["f1_micro", "precision_micro"])
def test_an_average_is_not_passed_off_as_accuracy(frame, metric):
    blank = frame.assign(new=frame.new.where(frame.id % 10 > 0))
    with pytest.raises(ValueError, match="missing or ignored"):
        found_in(blank, metric=metric, missing="wrong")
    with pytest.raises(ValueError, match="missing or ignored"):
        search(frame, metric=metric, ignore=0)
    assert found_in(blank, metric=metric, missing="drop")


def test_nothing_found_is_a_result_and_ids_are_left_out(frame):
    features = {"age": frame.age, "id": frame.id, "name": frame.id.astype(str), "one": frame.y * 0}
    found = fm.weak_slices(frame.y, frame.old, features)
    assert not found and f"of {found.n_candidates} candidates" in repr(found)
    assert [note.split("'")[1] for note in found.notes] == ["id", "name", "one"]
    with pytest.warns(UserWarning, match="No slice could be tested"):
        fm.weak_slices(frame.y, frame.old, frame[["id"]])
    assert not fm.weak_slices(frame.y, frame.y, frame[FEATURES])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "f1_macro"}, "no proportion"),
        ({"metric": "f2"}, "no proportion"),
        ({"metric": "mcc"}, "no proportion"),
        ({"metric": "roc_auc"}, "judges scores"),
        ({"metric": "selection_rate"}, "neither a higher"),
        ({"metric": "recall", "true": "times", "pred": "times"}, "two classes"),
        ({"depth": 4}, "at most 3"),
        ({"find": None, "depth": 2}, "needs --find"),
        ({"find": ["age", "age"]}, "twice"),
        ({"find": "nowhere"}, "no column 'nowhere' for --find"),
        ({"weight": "age"}, "--weight"),
        ({"entities": True}, "--entities"),
        ({"true": ["y", "old"], "pred": ["new", "old"]}, "one label"),
    ],
)
def test_refusals(frame, options, message):
    with pytest.raises(ValueError, match=message):
        found_in(frame, **options)


def test_more_refusals(frame):
    with pytest.raises(ValueError, match="too many to search"):
        fm.weak_slices(frame.y, frame.new, dict.fromkeys(range(40), frame.age), depth=3)
    with pytest.raises(ValueError, match="one value for each"):
        fm.weak_slices(frame.y, frame.new, frame[FEATURES][1:])
    with pytest.raises(ValueError, match="no condition could name"):
        fm.weak_slices(frame.y, frame.new, {"a>b": frame.age})
    with pytest.raises(ValueError, match="just two models"):
        fm.reports.compare(frame, true="y", pred=["old", "new", "y"], find="age")
    with pytest.raises(ValueError, match="different rows"):
        fm.reports.compare({"a": frame, "b": frame}, **LABELS, unpaired=True, find="age")
    with pytest.raises(ValueError, match="no rows"):
        fm.reports.evaluate(fm.Confusion([0, 1], [0, 1]), find="age")


def test_arrays_need_numpy_alone():
    run_python(
        "import sys, fastmetrics as fm\n"
        "assert fm.weak_slices(None, [0, 1] * 30, {'a': ['x', 'y'] * 30})\n"
        "assert not {'pyarrow', 'scipy', 'pandas'} & set(sys.modules)"
    )


def test_cuts_do_not_depend_on_batches():
    values = np.random.default_rng(0).lognormal(3, 1, 50_000) * (np.arange(50_000) % 10 == 0)
    whole, parts = Sketch(), Sketch()
    whole.add(values, None)
    for part in np.array_split(np.sort(values)[::-1], 7):
        parts.add(part, None)
    cuts = cuts_near_quantiles(whole, roundest_number)
    assert cuts == cuts_near_quantiles(parts, roundest_number)
    assert len(cuts) >= 9 and all(float(f"{cut:.2g}") == cut for cut in cuts)


def test_tails_agree_with_scipy():
    for a, b, c, d in [(9, 1, 3, 40), (5, 0, 0, 5), (60_900, 140_000, 300_000, 700_000)]:
        expected = stats.hypergeom.sf(a - 1, a + b + c + d, a + c, a + b)
        assert fisher_p(a, b, c, d) == pytest.approx(expected, rel=1e-6)
        assert binomial_p(a, b, 0.3) == pytest.approx(stats.binom.sf(a - 1, a + b, 0.3), rel=1e-6)


@needs_shared
def test_adult():
    path = SHARED / "data/adult/adult_test.csv.gz"
    columns = list(pd.read_csv(path, nrows=1).columns[:12])
    missed = found_in(path, true="rich", pred="boosted", metric="recall", find=columns)
    # The rich who are missed have no degree and no capital gains.
    assert missed[0]["where"] == ["education_num<=12", "capital_gain<100"]
    report = fm.reports.compare(path, true="rich", pred=["boosted", "linear"], find=columns)
    # A straight line cannot follow gains and losses.
    worse = [each["where"][0] for each in report.to_dict()["weak_slices"]]
    assert worse == ["capital_gain>=100", "capital_loss>=1500"]


@pytest.mark.heavy
def test_on_dask(frame, client):
    import dask.dataframe as dd

    assert_alike(found_in(dd.from_pandas(frame, npartitions=11), dask=client), search(frame))


@pytest.mark.heavy
def test_on_spark(frame, spark, monkeypatch):
    monkeypatch.setattr("fastmetrics._bulk.spark_rows._ROWS_A_BUCKET", 3000)
    spark.conf.set("spark.sql.session.timeZone", "Asia/Kolkata")
    rows = spark.createDataFrame(pa.table(frame))
    assert_alike(found_in(rows), search(frame))
    listed = found_in(rows, pred=None, score="p", threshold=0.5, count="times", where="age>30")
    kept = frame[frame.age > 30]
    assert_alike(listed, search(kept, counts=kept.times))
