"""Every Arrow layout and type gives the figures of the plain values that it holds."""

import datetime
import decimal
import json
import subprocess
import sys
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import fastmetrics as fm

TRUE, PRED = list("abab"), list("abaa")
IDS = [uuid.UUID(int=n) for n in range(4)]


def accuracy(source, true="t", pred="p", **options):
    return fm.evaluate(source, true=true, pred=pred, **options).accuracy()


def keys(source):
    return sorted(fm.evaluate(source, true="t", pred="p", by="k"))


def written(path, table, **options):
    pq.write_table(table, path, **options)
    return path


LAYOUTS = {
    "runs": lambda v: pc.run_end_encode(pa.array(v[:1] + v))[1:],
    "string views": lambda v: pa.array(v, pa.string_view()),
    "binary views": lambda v: pa.array([each.encode() for each in v], pa.binary_view()),
    "fixed bytes": lambda v: pa.array([each.encode() for each in v], pa.binary(1)),
    "coded views": lambda v: pa.DictionaryArray.from_arrays(
        list(range(len(v))), pa.array(v, pa.string_view())
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout_serves_for_labels_ids_and_numbers(layout):
    gold = pa.table({"id": layout(list("wxyz")), "t": layout(TRUE)})
    assert accuracy(pa.table({"id": list("zyxw"), "p": PRED[::-1]}), gold=gold, on="id") == 0.75
    chunks = pa.chunked_array([layout(TRUE[:1]), layout(TRUE[1:])])
    weights = pc.run_end_encode(pa.array([1, 1, 1, 7]))
    assert accuracy(pa.table({"t": chunks, "p": PRED, "w": weights}), weight="w") == 0.3


def test_list_views_are_sets_of_labels():
    views = pa.ListViewArray.from_arrays([1, 0], [2, 1], pa.array(["a", "b", "c"]))
    table = pa.table({"t": views, "p": [["c", "b"], ["b"]]})
    found = fm.evaluate(table, true="t", pred="p")
    assert (found.accuracy(), found.recall(average="micro")) == (0.5, 2 / 3)


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_delta_encoded_parquet(tmp_path, encoding):
    table, options = pa.table({"t": TRUE, "p": PRED}), {"column_encoding": encoding}
    assert accuracy(written(tmp_path / "a.parquet", table, use_dictionary=False, **options)) == 0.75


def test_repeated_parquet_names_are_told_apart_by_number(tmp_path):
    path = written(tmp_path / "a.parquet", pa.table([PRED, TRUE, PRED], ["x", "x", "p"]))
    assert accuracy(path, true=2) == 0.75
    with pytest.raises(ValueError, match="2 columns named"):
        accuracy(path, true="x")


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
@pytest.mark.parametrize(
    ("values", "spelled"),
    [
        (pd.PeriodIndex(["2024-01", "2024-02"] * 2, freq="M"), ["2024-01", "2024-02"]),
        (pd.IntervalIndex.from_tuples([(0, 1), (1, 5)] * 2), ["(0, 1]", "(1, 5]"]),
    ],
)
def test_periods_and_intervals_in_a_process_without_pandas(tmp_path, suffix, values, spelled):
    frame, path = pd.DataFrame({"t": TRUE, "p": PRED, "k": values}), tmp_path / f"a.{suffix}"
    getattr(frame, f"to_{suffix}")(path)
    assert keys(frame) == keys(path) == keys(frame.astype({"k": "category"})) == spelled
    script = (
        "import fastmetrics as fm, json, sys\n"
        "print(json.dumps(sorted(fm.evaluate(sys.argv[1], true='t', pred='p', by='k'))))"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", script, path])) == spelled


def test_uuids_are_spelled_with_dashes():
    field = pa.field("t", pa.binary(16), metadata={"ARROW:extension:name": "arrow.uuid"})
    table = pa.table({"t": [each.bytes for each in IDS]}, pa.schema([field]))
    assert accuracy(table.append_column("p", [list(map(str, IDS))])) == 1
    for frame in (pd.DataFrame, pl.DataFrame):
        assert keys(frame({"t": TRUE, "p": PRED, "k": IDS})) == list(map(str, IDS))


def test_decimals_are_the_nearest_floats_and_stay_apart_as_labels():
    scores = pa.array([decimal.Decimal("0.1"), decimal.Decimal(0)], pa.decimal128(10, 6))
    assert accuracy(pa.table({"t": [1, 0], "s": scores}), pred=None, score="s", threshold=0.1) == 1
    one, other = decimal.Decimal(10**25), decimal.Decimal(10**25 + 1)
    assert accuracy(pa.table({"t": [one, other], "p": [one, one]})) == 0.5


@pytest.mark.parametrize(
    ("coarse", "fine"),
    [
        (pa.timestamp("ms"), pa.timestamp("ns")),
        (pa.timestamp("ms", "UTC"), pa.timestamp("ns", "Europe/Oslo")),
        (pa.duration("ms"), pa.duration("ns")),
        (pa.time32("ms"), pa.time64("ns")),
    ],
    ids=str,
)
def test_a_time_is_the_same_in_any_unit(tmp_path, coarse, fine):
    one = pa.array([0, 1000, 1500, 10000], coarse)
    other = one.cast(fine)
    assert accuracy(pa.table({"t": one, "p": other})) == 1
    gold = pa.table({"id": one, "t": TRUE})
    assert accuracy(pa.table({"id": other, "p": PRED}), gold=gold, on="id") == 0.75
    tables = [pa.table({"t": TRUE, "p": PRED, "k": each}) for each in (one, other)]
    assert len(keys([written(tmp_path / f"{n}.parquet", t) for n, t in enumerate(tables)])) == 4


@pytest.mark.parametrize(
    ("values", "spelled"),
    [
        ([b"x", b"y"], ["x", "y"]),
        (np.array([b"x", b"y"]), ["x", "y"]),
        (IDS[:2], list(map(str, IDS[:2]))),
        (
            [datetime.timedelta(seconds=-1.5), datetime.timedelta(2)],
            ["-0:00:01.5", "2 days, 0:00:00"],
        ),
        (np.array([1, 10**9], "m8[ns]"), ["0:00:00.000000001", "0:00:01"]),
    ],
)
def test_slices_spell_keys_as_evaluate_does(values, spelled):
    assert keys(pd.DataFrame({"t": [0, 1], "p": [0, 1], "k": list(values)})) == spelled
    assert sorted(fm.Slices([0, 1], [0, 1], by=values)) == spelled


@pytest.mark.parametrize("door", ["arrow", "parquet", "pandas", "polars", "lazy", "dataset"])
def test_nested_fields_by_path(tmp_path, door):
    rows = [{"n": 1, "all": [{"text": "z"}, {"text": p}], "t": "z"} for p in PRED]
    table = pa.table({"out": rows, "in": [{"n": 2, "a.b": t} for t in TRUE], "out.t": TRUE})
    path = written(tmp_path / "a.parquet", table)
    sources = {"arrow": table, "parquet": path, "pandas": table.to_pandas()}
    sources |= {"polars": pl.from_arrow(table), "lazy": pl.from_arrow(table).lazy()}
    source = sources.get(door, ds.dataset(path))
    assert accuracy(source, "in.a.b", "out.all.1.text") == 0.75
    assert accuracy(source, "out.t", "out.all.1.text") == 0.75
    with pytest.raises(ValueError, match="has no column"):
        accuracy(source, "in.c", "out.t")
    with pytest.raises(ValueError, match="row 1"):
        accuracy(source, "out.all.2.text", "out.t")


def test_datasets_scanners_and_lazy_frames(tmp_path):
    table = pa.table({"t": TRUE, "other": [1, 2, 3, 4], "p": PRED})
    dataset = ds.dataset(path := written(tmp_path / "a.parquet", table))
    for source in (dataset, dataset.scanner(), table.to_reader(), pl.scan_parquet(path)):
        assert accuracy(source) == 0.75
    assert accuracy(dataset.filter(pc.field("other") > 2)) == 0.5


@pytest.mark.parametrize("kind", [pl.Categorical, pl.Enum(["a", "b"]), pl.Object, pl.Date], ids=str)
def test_polars_types_in_every_version(kind):
    days = {"a": datetime.date(2024, 1, 1), "b": datetime.date(2024, 1, 2)}
    true, pred = (
        pl.Series([days[v] for v in values] if kind == pl.Date else values, dtype=kind)
        for values in (TRUE, PRED)
    )
    frame = pl.DataFrame({"t": true, "p": pred})
    assert fm.accuracy_score(true, pred) == fm.accuracy_score(frame[["t"]], pred) == 0.75
    assert accuracy(frame) == 0.75
    assert len(fm.Slices(TRUE, PRED, by=true)) == 2


@pytest.mark.heavy
def test_bfloat16_probabilities_need_sum_to_1_only_as_nearly_as_they_can():
    import torch

    rows = (torch.eye(3) * 0.51 + torch.tensor([0.161, 0.161, 0.168])).bfloat16()
    for scores in (rows, list(rows), [list(row) for row in rows]):
        assert fm.roc_auc_score([0, 1, 2], scores, multi_class="ovr") == 1
        assert fm.log_loss([0, 1, 2], scores) == pytest.approx(0.395, abs=0.005)
    with pytest.raises(ValueError, match="sum to 1"):
        fm.roc_auc_score([0, 1, 2], rows * 1.05, multi_class="ovr")
