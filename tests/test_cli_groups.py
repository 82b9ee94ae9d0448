"""`--groups` and `--correct` on `eval`, `merge` and `evaluate`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from published import DATA
from scipy.special import logit
from support import needs_shared

import fastmetrics as fm
from fastmetrics._formulas.inference import t_of


@pytest.fixture
def rows(cli, small_batches):
    rng, size = np.random.default_rng(0), 400
    frame = pd.DataFrame({"g": [f"g{at}" for at in rng.integers(0, 40, size)]})
    frame["y"], frame["w"] = rng.integers(0, 3, size), rng.integers(1, 9, size) / 4
    frame["p"] = np.where(rng.random(size) < 0.6, frame.y, rng.integers(0, 3, size))
    frame["ok"], frame["topic"] = frame.y == frame.p, rng.choice(["art", "law"], size)
    for name, part in (("all", frame), ("one", frame[:150]), ("two", frame[150:])):
        part.to_csv(f"{name}.csv", index=False)
    return frame


def assert_ends(found, expected):
    assert [found["low"], found["high"]] == pytest.approx([expected.low, expected.high])
    assert found["reliable"] == expected.reliable


@pytest.mark.parametrize("flags", ["", "--groups g", "--groups g --weight w"])
def test_intervals_of_the_whole_the_classes_the_slices_and_their_mean(cli, rows, flags):
    line = f"--true y --pred p --by topic {flags}"
    report = cli(f"eval all.csv {line} --ci --format json").json
    given = {"groups": rows.g} if flags else {}
    given |= {"sample_weight": rows.w} if "--weight" in flags else {}
    slices = fm.Slices(rows.y, rows.p, by=rows.topic, **given)
    assert report.get("n_groups") == (40 if flags else None)
    for name in ("accuracy", "f1_macro"):
        assert_ends(report["intervals"][name], slices.total.interval(name))
        assert_ends(report["slice_mean_intervals"][name], slices.interval(name))
        for each in report["slices"]:
            assert_ends(each["intervals"][name], slices[each["key"]["topic"]].interval(name))
    for each in report["classes"]:
        for name, found in each["intervals"].items():
            assert_ends(found, slices.total.interval(f"{name}[{each['label']}]"))
    for name in ("one", "two"):
        assert cli(f"eval {name}.csv {line} --save {name}.json").status == 0
    assert (
        cli("merge one.json two.json --ci --format json").figures
        == cli(f"eval all.csv {line} --ci --format json").figures
    )


def test_evaluate(rows):
    expected = fm.Confusion(rows.y, rows.p, groups=rows.g)
    for source in (rows, ["one.csv", "two.csv"]):
        found = fm.evaluate(source, true="y", pred="p", groups="g")
        assert found.interval("f1_macro") == expected.interval("f1_macro")
        marks = fm.evaluate(source, correct="ok", groups="g")
        assert marks.interval("accuracy") == expected.interval("accuracy")
    assert "400 rows in 40 groups" in str(marks)
    for method in (marks.f1, marks.matthews_corrcoef, marks.per_class, marks.matrix):
        with pytest.raises(ValueError, match="accuracy alone"):
            method()


def test_multilabel_groups(rows):
    frame = rows.assign(a=rows.y > 0, b=rows.y == 1, c=rows.p > 0, d=rows.p == 1)
    found = fm.evaluate(frame, true=["a", "b"], pred=["c", "d"], groups="g")
    expected = fm.Confusion(frame[["a", "b"]], frame[["c", "d"]], multilabel=True, groups=rows.g)
    assert found.interval("f1_macro") == expected.interval("f1_macro")


def test_groups_have_no_limit(rows, monkeypatch):
    for name in ("MOST_SLICES", "MOST_CLASSES"):
        monkeypatch.setattr(f"fastmetrics._bulk.entry_counts.{name}", 10)
    assert fm.evaluate(rows, true="y", pred="p", groups="g", by="topic").total.n_samples == 400


def test_marks_give_accuracy_alone_also_when_merged(cli, rows):
    for name in ("one", "two"):
        cli(f"eval {name}.csv --correct ok --by topic --save {name}.json")
    for line in ("eval all.csv --correct ok --by topic", "merge one.json two.json"):
        report = cli(f"{line} --ci --format json").json
        assert report["metrics"] == {"accuracy": rows.ok.mean()}
        assert (report["classes"], report["baseline"]) == ([], None)
        assert list(report["slice_means"]) == ["accuracy"]
        assert "class" not in cli(f"{line} --ci").out
        assert cli(f"{line} --format html").status == 0
        assert "accuracy alone" in cli(f"{line} --require f1>0").err
    cli("eval two.csv --true y --pred p --by topic --save two.json")
    assert "marks do not add to counts of labels" in cli("merge one.json two.json").err


def test_refusals(cli):
    Path("a.csv").write_text("y,p,g\n1,1,a\n0,1,\n")
    assert (
        "line 3: --groups has an empty cell" in cli("eval a.csv --true y --pred p --groups g").err
    )
    assert "one column here" in cli("eval a.csv --correct y,p").err
    assert "nothing is read from a.csv" in cli("eval a.csv --gold a.csv --correct y").err


def test_repeats_under_seeds_are_noted(cli):
    Path("a.csv").write_text("id,seed,y\n1,0,a\n1,1,a\n2,0,b\n2,1,b\n3,0,a\n")
    line = "eval a.csv --gold a.csv --on id,seed --true y --pred y --ci"
    assert "pass --groups id" in cli(line).out
    assert "pass --groups" not in cli(f"{line} --groups id").out


@needs_shared
def test_cruxeval_by_question(cli):
    path = DATA / "cruxeval" / "codellama-7b_output.csv"
    report = cli(f"eval {path} --correct correct --groups question --ci --format json").json
    value, ends = report["metrics"]["accuracy"], report["intervals"]["accuracy"]
    error = (logit(ends["high"]) - logit(ends["low"])) / (2 * t_of(0.95, 799))
    assert (value, report["n_groups"]) == (0.342125, 800)
    assert error * value * (1 - value) == pytest.approx(0.015780, abs=5e-7)


def test_options_that_clash_are_named(cli, rows):
    assert cli("eval all.csv --correct ok --save marks.json").status == 0
    assert "go without --pos-label" in cli("merge marks.json --pos-label 0").err
    line = "eval all.csv --true ok --score w --threshold 1 --groups g"
    assert cli(line).status == cli(f"{line} --max-bins 16").status == 0
