"""A real Dask cluster of worker processes and a real Spark, both on loopback."""

import os
import signal
import time
import warnings

import numpy as np
import pandas as pd
import pytest
from support import counts_of, predictions

import fastmetrics as fm

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]
COLUMNS = {"true": "t.x", "pred": "p"}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    truth, pred = predictions(rng, ["a", "b", "c"], 4000)
    rows = pd.DataFrame({"t.x": truth, "p": pred, "g": rng.integers(3, size=4000)})
    rows["w"], rows["n"] = rng.integers(1, 9, 4000) / 4, rng.integers(0, 3, 4000)
    rows.loc[3999, ["t.x", "n"]] = "in one partition only", 1
    return rows


def parts_of(frame):
    return [frame[start : start + 250] for start in range(0, 4000, 250)] + [frame[:0]] * 2


def check(frame, source, **options):
    found = fm.evaluate(source, **COLUMNS, **options)
    assert counts_of(found) == counts_of(fm.Confusion(frame["t.x"], frame.p))
    sliced = fm.evaluate(source, **COLUMNS, by="g", weight="w", count="n", ignore="c", **options)
    assert {key: counts_of(c) for key, c in sliced.items()} == {
        key: counts_of(
            fm.Confusion(rows["t.x"], rows.p, sample_weight=rows.w, counts=rows.n, ignore="c")
        )
        for key, rows in frame.groupby("g")
    }
    grouped = fm.evaluate(source, **COLUMNS, groups="w", **options)
    assert grouped.interval("f1_macro") == fm.Confusion(
        frame["t.x"], frame.p, groups=frame.w
    ).interval("f1_macro")


def test_dask_frame(client, frame):
    import dask.dataframe as dd

    check(frame, dd.from_map(lambda part: part, parts_of(frame)))
    holed = frame.assign(p=frame.p.where(frame.index != 7))
    with pytest.raises(ValueError, match="--pred has 1 empty cell"):
        fm.evaluate(dd.from_pandas(holed, npartitions=3), **COLUMNS)


def test_dask_spreads_files(client, frame, tmp_path, cli):
    for number, part in enumerate(parts_of(frame)):
        part.to_parquet(tmp_path / f"{number}.parquet")
    check(frame, tmp_path, dask=client)
    line = "eval *.parquet --true t.x --pred p --format json"
    assert cli(f"{line} --dask {client.scheduler.address}").json == cli(line).json


def test_a_dask_worker_dies_midway(client, frame, tmp_path):
    import dask.dataframe as dd

    parts, died = parts_of(frame), tmp_path / "died"

    def load(number):
        time.sleep(0.05)
        if number == 9 and not died.exists():
            died.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return parts[number]

    found = fm.evaluate(dd.from_map(load, range(len(parts)), meta=frame[:0]), **COLUMNS)
    assert died.exists()
    assert counts_of(found) == counts_of(fm.Confusion(frame["t.x"], frame.p))


def outcome(source, **options):
    """The counts and the notes."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = fm.evaluate(source, **options)
    parts = found.items() if "by" in options else [(None, found)]
    notes = [str(each.message) for each in caught if str(each.message).startswith("--")]
    return {key: counts_of(part) for key, part in parts}, notes


SELECTED = pd.DataFrame(
    [("a", "a", "x"), ("b", "NA", "x"), (None, "a", "x"), ("NA", "b", "x"), ("a", "b", "y")] * 3,
    columns=["t", "p", "g"],
)
SELECTION = {"where": "g=x", "na": "NA", "unlabelled": "drop", "missing": "wrong"}


def check_selection(source):
    expected = outcome(SELECTED, true="t", pred="p", **SELECTION)
    assert "--where left out 3 rows." in expected[1]
    assert outcome(source, true="t", pred="p", **SELECTION) == expected


def test_dask_selects_rows(client):
    import dask.dataframe as dd

    check_selection(dd.from_pandas(SELECTED, npartitions=2))


def test_dask_integer_column_names(client):
    import dask.dataframe as dd

    rows = pd.DataFrame([[0, 1, 1], [1, 0, 0], [0, 1, 1], [1, 1, 1]])
    assert fm.evaluate(dd.from_pandas(rows, npartitions=2), true=1, pred=2).accuracy() == 1


@pytest.mark.parametrize("values", [[[1, 2], [2], [1], []], [True, False, True, True]])
def test_dask_objects_are_not_scored_as_text(client, values):
    import dask
    import dask.dataframe as dd

    rows, names = (
        pd.DataFrame({"t": values, "p": values[::-1]}, dtype=object),
        {"true": "t", "pred": "p"},
    )
    expected = outcome(rows, **names)
    assert outcome(dd.from_pandas(rows, npartitions=2), **names) == expected
    assert outcome(dd.from_map(lambda part: part, [rows[:2], rows[2:]]), **names) == expected
    with pytest.raises(ValueError, match="convert-string"):
        fm.evaluate(dd.from_pandas(rows, npartitions=2).assign(more=1), **names)
    with dask.config.set({"dataframe.convert-string": False}):
        assert outcome(dd.from_pandas(rows, npartitions=2).assign(more=1), **names) == expected


def test_spark(spark, frame):
    rows = spark.createDataFrame(frame).repartition(8, "g")  # most partitions are empty
    check(frame, rows)
    assert fm.evaluate(rows.limit(0), **COLUMNS).n_samples == 0
    assert fm.evaluate(rows, **COLUMNS, weight="n").total_weight == frame.n.sum()
    with pytest.raises(ValueError, match="not a whole number"):
        fm.evaluate(rows, **COLUMNS, count="w")
    sets = table(spark, "(array(1, 2), array(2), 0), (array(1), array(1), 0)")
    assert fm.evaluate(sets, true="t", pred="p").recall(average=None).tolist() == [0.5, 1]


def table(spark, values, ansi=True):
    spark.conf.set("spark.sql.ansi.enabled", ansi)
    return spark.sql(f"select * from values {values} as rows(t, p, x)")


CAT, LOWER = "'Cat' collate UTF8_LCASE", "'cat' collate UTF8_LCASE"
HUGE = f"(1, 1, {2**63 - 1}), (1, 1, {2**63 - 1}), (1, 0, 1)"


@pytest.mark.parametrize(
    ("values", "options", "ansi"),
    [
        ("(1, 0, 0.7F), (0, 0, 0.6F)", {"pred": None, "score": "x", "threshold": 0.7}, True),
        ("(1, 0, 0.7BD), (0, 0, 0.6BD)", {"pred": None, "score": "x", "threshold": 0.7}, True),
        (HUGE, {"weight": "x"}, False),
        (HUGE, {"weight": "x"}, True),
        ("(1, 1, true), (1, 0, false), (0, 0, true)", {"weight": "x", "count": "x"}, True),
        (
            f"({CAT}, {CAT}, {CAT}), ({LOWER}, {CAT}, {CAT}), ({CAT}, {CAT}, {LOWER})",
            {"by": "x"},
            True,
        ),
        (f"(array({CAT}), array({CAT}), 0), (array({LOWER}), array({CAT}), 0)", {}, True),
    ],
)
def test_spark_agrees_with_one_machine(spark, values, options, ansi):
    rows, options = table(spark, values, ansi), {"true": "t", "pred": "p"} | options
    assert outcome(rows, **options) == outcome(rows.toArrow(), **options)


@pytest.mark.parametrize(
    ("values", "options", "error"),
    [
        ("(1, 1, timestamp '2020-01-01')", {"weight": "x"}, "--weight has type timestamp"),
        ("(1, 1, 0), (1, null, 0), (1, null, 0), (1, null, 0)", {}, "--pred has 3 empty cells"),
        (f"(1, 1, {2**61})" + f", (1, 1, {2**61})" * 7, {"count": "x"}, r"more than 2\*\*62"),
    ],
)
def test_spark_refuses_as_one_machine_does(spark, values, options, error):
    rows = table(spark, values, ansi=False)
    for source in (rows, rows.toArrow()):
        with pytest.raises(ValueError, match=error):
            fm.evaluate(source, true="t", pred="p", **options)


def test_marks_on_clusters(spark, client):
    import dask.dataframe as dd

    rows = pd.DataFrame({"ok": [1, 0, 1, 1, 0, 1], "g": list("aabbcc")})
    expected = fm.evaluate(rows, correct="ok", groups="g").interval("accuracy")
    assert expected.value == 4 / 6
    for source in (spark.createDataFrame(rows), dd.from_pandas(rows, 2)):
        assert fm.evaluate(source, correct="ok", groups="g").interval("accuracy") == expected


def test_spark_selects_rows(spark):
    import pyarrow as pa

    check_selection(spark.createDataFrame(pa.table(SELECTED)))
    rows = table(spark, "(1, 1, 2), (0, 0, null)")
    assert fm.evaluate(rows, true="t", pred="p", weight="x", where="t=1").total_weight == 2
