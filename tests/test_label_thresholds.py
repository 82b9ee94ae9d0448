"""A threshold for each label of multilabel scores, in files and tables."""

import csv
import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics._cli.main import main

TRUE, SCORE = ["mass", "edema", "nodule"], ["p_mass", "p_edema", "p_nodule"]
CUTS = [0.7, 0.3, 0.5]
COLUMNS = {"true": TRUE, "score": SCORE, "ignore": -1}
FLAGS = ["--true", ",".join(TRUE), "--score", ",".join(SCORE), "--ignore", "-1"]


@pytest.fixture
def frame():
    """The scores are float32, some of which equal a threshold only at that precision."""
    rng = np.random.default_rng(0)
    y = rng.integers(-1, 2, (300, 3))
    scores = np.round((y == 1) * [0.4, 0.1, 0.2] + rng.random(y.shape) * 0.6, 1).astype(np.float32)
    return pd.DataFrame(dict(zip(TRUE + SCORE, [*y.T, *scores.T], strict=True)))


def known_cells(frame):
    for true, score in zip(TRUE, SCORE, strict=True):
        own = frame[frame[true] != -1]
        yield true, own[true].to_numpy(), own[score].to_numpy()


def matrices(frame, cuts=CUTS):
    return [
        sk.confusion_matrix(y, scores >= np.float32(cut)).tolist()
        for (_, y, scores), cut in zip(known_cells(frame), cuts, strict=True)
    ]


def test_each_label_is_cut_at_its_own_threshold(frame):
    for cuts in (
        CUTS,
        np.array(CUTS),
        dict(zip(TRUE[::-1], CUTS[::-1], strict=True)),
        pd.Series(CUTS, SCORE)[::-1],
        {2: 0.5, 0: 0.7, 1: 0.3},
    ):
        report = fm.reports.evaluate(frame, **COLUMNS, threshold=cuts)
        assert report.result.matrix().tolist() == matrices(frame)
        assert report.to_dict()["evaluated"]["threshold"] == CUTS
    assert "0.7, 0.3, 0.5\n" in str(report)
    f1 = report.result.score("f1_macro")
    compared = fm.reports.compare(
        {"a": frame, "b": frame.copy()}, **COLUMNS, threshold=cuts, metric="f1_macro"
    )
    assert compared.result.models["b"].value == pytest.approx(f1)


def test_labels_name_the_scores_beside_lists_of_labels():
    rows = pd.DataFrame({"y": [[2], [0, 1], [1]], "s": [[0.4, 0.4, 0.4]] * 3})
    cuts = {0: 0.9, 1: 0.9, 2: 0.1}
    found = fm.evaluate(rows, true="y", score="s", labels=[2, 0, 1], threshold=cuts)
    assert found.scores("tp[0]", "tp[1]", "tp[2]") == {"tp[0]": 0, "tp[1]": 0, "tp[2]": 1}


def test_the_command_cuts_and_a_merge_knows_where(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, part, cuts in (
        ("a", frame[:99], "0.7,0.3,0.5"),
        ("b", frame[99:], "0.7,0.3,0.5"),
        ("c", frame[99:], "0.7,inf,0.5"),
    ):
        part.to_parquet(f"{name}.parquet")
        assert main(["eval", f"{name}.parquet", *FLAGS, "--threshold", cuts, "--save", name]) == 0
    merged = fm.reports.merge(["a", "b"])
    assert merged.result.matrix().tolist() == matrices(frame)
    assert merged.to_dict()["evaluated"]["threshold"] == CUTS
    assert fm.Confusion.load("c").matrix().tolist() == matrices(frame[99:], [0.7, np.inf, 0.5])
    with pytest.warns(UserWarning, match="thresholds"):
        fm.Confusion.load("a") + fm.Confusion.load("c")


def test_a_report_chooses_for_each_label(frame, tmp_path, capsys):
    expected = {n: fm.best_threshold(y, s, min_specificity=0.8) for n, y, s in known_cells(frame)}
    counted = fm.evaluate(frame, **COLUMNS)
    for source, columns in ((frame, COLUMNS), (counted, {})):
        report = fm.reports.threshold(source, **columns, min_specificity=0.8)
        assert report.result == expected
        assert str(pickle.loads(pickle.dumps(report))) == str(report)
        one = fm.reports.threshold(source, **columns, min_specificity=0.8, pos_label="edema")
        assert one.result == expected["edema"]
        assert "the cells whose truth is -1" in str(one)
    for (name, y, scores), found in zip(
        known_cells(frame), report.to_dict()["classes"], strict=True
    ):
        assert (found["label"], found["threshold"]) == (name, expected[name].threshold)
        assert found["roc_auc"] == pytest.approx(sk.roc_auc_score(y, scores))
        assert found["average_precision"] == pytest.approx(sk.average_precision_score(y, scores))
    cut = fm.evaluate(frame, **COLUMNS, threshold=report.result)
    assert [each["tp"] for each in cut.per_class()] == [each.tp for each in expected.values()]
    frame.to_parquet(path := str(tmp_path / "rows.parquet"))
    assert main(["threshold", path, *FLAGS, "--min-specificity", "0.8", "--format", "csv"]) == 0
    rows = csv.DictReader(io.StringIO(capsys.readouterr().out))
    found = {row["class"]: float(row["value"]) for row in rows if row["metric"] == "threshold"}
    assert found == {name: each.threshold for name, each in expected.items()}


@pytest.mark.heavy
def test_spark_cuts_each_label_at_its_own_threshold(frame, spark):
    frame[SCORE] = frame[SCORE].astype(float) + 0.01
    source = spark.createDataFrame(pa.Table.from_pandas(frame))
    assert fm.evaluate(source, **COLUMNS, threshold=CUTS).matrix().tolist() == matrices(frame)
    found, expected = (fm.reports.threshold(each, **COLUMNS).result for each in (source, frame))
    assert found == expected


def test_refusals_name_the_way_out(frame):
    binary = {"true": "mass", "score": "p_mass", "ignore": -1}
    lists = pd.DataFrame({"y": [[0], [1]], "s": [[0.1, 0.2], [0.3, 0.4]]})
    for call, message in (
        (lambda: fm.evaluate(frame, **COLUMNS, threshold=[0.1, 0.2]), "2 values.*3 columns"),
        (lambda: fm.evaluate(frame, **COLUMNS, threshold={"mass": 0.1}), "name each column"),
        (lambda: fm.evaluate(frame, **COLUMNS, threshold=[0.1, np.nan, 1]), "finite number"),
        (lambda: fm.evaluate(frame, **COLUMNS, threshold={0: 0.1}), "1 value.*3 columns"),
        (lambda: fm.evaluate(frame, **binary, threshold=CUTS), "is for multilabel rows"),
        (lambda: fm.reports.threshold(lists, true="y", score="s"), "a column for each label"),
        (lambda: fm.reports.threshold(frame.assign(edema=0), **COLUMNS), "for the label 'edema'"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


def test_a_list_may_hold_infinity_and_chosen_thresholds():
    truth, scores = np.array([[1, 1], [0, 1], [1, 0]]), np.array([[0.9, 9], [0.2, 9], [0.6, 9]])
    chosen = fm.best_threshold(truth[:, 0], scores[:, 0])
    found = fm.Confusion(truth, scores, threshold=[chosen, np.inf])
    assert (found.score("tp[0]"), found.score("fp[0]"), found.score("tp[1]")) == (2, 0, 0)


def test_merge_matches_each_labels_threshold_by_its_name(cli):
    Path("a.csv").write_text("x,y,z,px,py,pz\n1,0,1,.9,.2,.45\n0,1,0,.1,.8,.3\n")
    Path("b.csv").write_text("x,y,z,px,py,pz\n1,1,1,.7,.6,.5\n")
    cli("eval a.csv --true z,x,y --score pz,px,py --threshold .4,.5,inf --save a.json")
    for cuts, differ in (("inf,.4,.5", False), (".4,.5,inf", True)):
        cli(f"eval b.csv --true y,z,x --score py,pz,px --threshold {cuts} --save b.json")
        assert ("different thresholds" in cli("merge a.json b.json").out) == differ
    assert "0.4, 0.5, inf" in cli("merge a.json").out
