"""Every row is counted once, or the report says why not."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import counts_of

import fastmetrics as fm

COLUMNS = "--true t --pred p"


@pytest.fixture
def rows(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(3, size=(90, 4)), columns=["t", "p", "fold", "n"])
    frame = frame.assign(id=range(90), kind=rng.choice(["a", "b", "c"], 90))
    frame.to_csv(tmp_path / "f.csv", index=False)
    return frame


@pytest.mark.filterwarnings("ignore:--where")
@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("kind=a", "kind == 'a'"),
        (["kind=a", "kind = b", "fold!=1.0"], "kind != 'c' and fold != 1"),
        ({"fold": [0, 2], "kind": "b"}, "fold != 1 and kind == 'b'"),
    ],
)
@pytest.mark.parametrize("door", ["frame", "file", "position", "id"])
def test_where_is_a_filter_through_every_door(tmp_path, small_batches, rows, door, where, query):
    given = {"source": tmp_path / "f.csv" if door == "file" else rows}
    if door in ("position", "id"):
        given = {"source": rows[["id", "p", "kind"]], "gold": rows[["id", "t", "fold", "n"]]}
    if door == "id":
        given |= {"source": given["source"][::-1], "on": "id"}
    found, kept = (
        fm.evaluate(**given, true="t", pred="p", count="n", where=where),
        rows.query(query),
    )
    assert counts_of(found) == counts_of(fm.Confusion(kept.t, kept.p, counts=kept.n))


def test_a_log_with_a_row_for_each_filter_joins(cli, rows):
    for name, pred in (("old", rows.p), ("new", rows.t)):
        log = [rows.assign(p=pred, filter="strict"), rows.assign(p=9, filter="loose")]
        pd.concat(log).to_csv(f"{name}.csv")
    given = f"{COLUMNS} --on id --where filter=strict --format json"
    report = cli(f"eval new.csv --gold f.csv {given}").json
    assert (report["n_samples"], report["metrics"]["accuracy"]) == (90, 1)
    assert "--where left out 90 rows of new.csv." in report["notes"]
    report = cli(f"compare old.csv new.csv {given}").json
    assert [each["value"] for each in report["models"]] == [1, (rows.t == rows.p).mean()]


@pytest.mark.parametrize("form", ["table", "json", "csv", "markdown", "html"])
@pytest.mark.parametrize(
    "command", [f"eval {COLUMNS}", "compare --true t --pred p,fold", "threshold --true t --score n"]
)
def test_notes_are_in_every_report(cli, rows, command, form):
    done = cli(f"{command} f.csv --where t!=2 --format {form}")
    assert f"left out {(rows.t == 2).sum()} rows" in done.out


def test_markers_and_rows_with_no_truth(cli):
    Path("f.csv").write_text("t,p\n1,1.0\n0,NA\nNA,1\n-9,0\n0,0\n")
    assert "--unlabelled drop" in cli(f"eval f.csv {COLUMNS} --na NA --missing drop").err
    given = f"{COLUMNS} --na NA --na=-9 --missing wrong --unlabelled drop --format json"
    pd.DataFrame({"t": [1, 0, -9, -9, 0], "p": [1, -9, 1, 0, 0]}).to_parquet("f.parquet")
    for name in ("f.csv", "f.parquet"):
        report = cli(f"eval {name} {given}").json
        assert [report[key] for key in ("n_samples", "n_missing", "n_unlabelled")] == [3, 1, 2]
        assert report["metrics"]["f1"] == 1
    Path("p.csv").write_text("id,p\n1,a\n3,a\n")
    Path("g.csv").write_text("id,t\n1,a\n2,\n")
    report = cli(f"eval p.csv --gold g.csv --on id {COLUMNS} --unlabelled drop --format json").json
    assert (report["n_samples"], report["n_unlabelled"]) == (1, 2)


def test_conditions_that_cannot_be_meant(cli, rows):
    assert "no row is left" in cli(f"eval f.csv {COLUMNS} --where kind=z").err
    assert "no column 'sort'" in cli(f"eval f.csv {COLUMNS} --where sort=z").err
    assert "COL=VALUE" in cli(f"eval f.csv {COLUMNS} --where kind").err


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("written", ["0.1", "0.10", "1e-1", "1.0E-01"])
def test_where_finds_a_stored_float_however_it_is_written(dtype, written):
    frame = pd.DataFrame({"t": [1, 1], "p": [0, 1], "rate": np.array([0.1, 0.2], dtype)})
    assert fm.evaluate(frame, true="t", pred="p", where=f"rate!={written}").accuracy() == 1


@pytest.mark.filterwarnings("ignore")
def test_where_reads_exponents_in_text_but_keeps_versions_apart(tmp_path):
    (path := tmp_path / "f.csv").write_text("t,p,v\n1,0,1e-05\n1,0,1.0E-10\n1,0,1.1\n1,1,1.10\n")
    where = ["v!=0.00001", "v!=1e-10", "v!=1.1"]
    assert fm.evaluate(path, true="t", pred="p", where=where).accuracy() == 1


def _subset_accuracy(tmp_path, truth, prediction):
    pd.DataFrame({"t": [truth], "p": [prediction]}).to_csv(tmp_path / "f.csv", index=False)
    return fm.evaluate(tmp_path / "f.csv", true="t", pred="p", multilabel=True).accuracy()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("truth", "prediction", "right"),
    [
        ("c(3L, 5L)", "[3, 5]", 1),
        ("[3, 5]", "array([3, 5], dtype=int32)", 1),
        ("[3, 5]", "tensor([3, 5])", 1),
        ("[3L]", "[3]", 0),
        ("['a']", "{'a': 0.9}", 0),
    ],
)
def test_lists_as_r_numpy_and_torch_print_them(tmp_path, truth, prediction, right):
    assert _subset_accuracy(tmp_path, truth, prediction) == right


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ("[3 4 ... 8 9]", "cut short"),
        ("[[3, 5]]", "needs lists"),
        ("{'a': 0}", "needs lists"),
        ("[ True False False]", "indicator vectors"),
        ("[np.True_, np.False_, np.False_]", "indicator vectors"),
    ],
)
def test_a_truth_that_is_no_whole_list_of_labels_is_refused(tmp_path, truth, message):
    with pytest.raises(ValueError, match=message):
        _subset_accuracy(tmp_path, truth, truth)


def test_a_marker_in_a_numeric_truth_gets_a_note(cli):
    Path("f.csv").write_text("t,p\nTRUE,1\nFALSE,0\nNA,0\n")
    assert "pass it to --na" in cli(f"eval f.csv {COLUMNS}").out
