"""A real Dask cluster of worker processes and a real Spark, both on loopback."""

import os
import signal
import time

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


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    workers = {"n_workers": 2, "threads_per_worker": 1, "processes": True}
    with (
        LocalCluster(**local, **workers, worker_dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):
        yield client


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


def test_spark(frame, monkeypatch):
    from pyspark.sql import SparkSession

    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    settings = {"ui.enabled": "false", "driver.host": "127.0.0.1", "sql.shuffle.partitions": "3"}
    builder = SparkSession.builder.master("local[2]")
    with builder.config(
        map={f"spark.{key}": value for key, value in settings.items()}
    ).getOrCreate() as spark:
        rows = spark.createDataFrame(frame).repartition(8, "g")  # most partitions are empty
        check(frame, rows)
        assert fm.evaluate(rows.limit(0), **COLUMNS).n_samples == 0
        assert fm.evaluate(rows, **COLUMNS, weight="n").total_weight == frame.n.sum()
        with pytest.raises(ValueError, match="not a whole number"):
            fm.evaluate(rows, **COLUMNS, count="w")
        sets = spark.sql(
            "select * from values (array(1, 2), array(2)), (array(1), array(1)) as x(t, p)"
        )
        assert fm.evaluate(sets, true="t", pred="p").recall(average=None).tolist() == [0.5, 1]
