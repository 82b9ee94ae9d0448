"""`compare` on files gives what `fm.compare` gives on the same rows."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from published import DATA, ECG_CLASSES, ecg
from sklearn.metrics import f1_score
from support import needs_shared

import fastmetrics as fm

MODELS = ["old", "new"]


@pytest.fixture
def rows(cli, small_batches, monkeypatch):
    """In all.csv, and in a file for each model, the later of which is shuffled."""
    # Still several batches a file. A batch for each row would take most of these tests' time.
    monkeypatch.setattr("fastmetrics._readers.text.BLOCK_BYTES", 2048)
    rng, size = np.random.default_rng(0), 300
    frame = pd.DataFrame({"id": np.arange(size) // 3, "seed": np.arange(size) % 3})
    frame["y"], frame["w"] = rng.integers(0, 2, size), rng.integers(1, 9, size) / 4
    frame["topic"] = rng.choice(["art", "law", "maths"], size)
    for name, noise in zip(MODELS, (0.45, 0.3), strict=True):
        scores = np.clip(0.3 + 0.4 * frame.y + rng.normal(0, noise, size), 0.01, 0.99).round(3)
        frame[f"{name}_score"], frame[name] = scores, (scores >= 0.5).astype(int)
        frame[f"{name}_right"] = frame[name] == frame.y
        own = frame.rename(columns=lambda c, name=name: c.replace(name, "p"))
        own.sample(frac=1, random_state=0).to_csv(f"{name}.csv", index=False)
    frame.to_csv("all.csv", index=False)
    pd.read_csv("old.csv").sort_values(["id", "seed"]).to_csv("old.csv", index=False)
    return frame


def assert_same(report, expected):
    assert report["n_samples"] == expected.n_samples
    for each in report["models"]:
        found = expected.models[each["name"]]
        ends = [each[key] for key in ("value", "low", "high")]
        assert ends == pytest.approx([found.value, found.low, found.high])
    for each in report["pairs"]:
        pair = vars(expected.pair(each["model"], each["reference"]))
        for key in ("difference", "low", "high", "p_value", "p_adjusted", "fixed", "broken"):
            assert each[key] == pytest.approx(pair[key])
    slices = {each["key"]["topic"]: each for each in report.get("slices", [])}
    assert list(slices) == list(expected.slices)
    for key, each in slices.items():
        assert_same(each, expected.slices[key])
    if slices:
        assert_same(report["slice_means"], expected.slice_mean)


def run(cli, line):
    result = cli(f"compare {line} --format json")
    assert result.status == 0, result.err
    return result.json


ROW_OPTIONS = [{}, {"groups": "id"}, {"by": "topic"}, {"weight": "w"}, {"count": "seed"}]
ROW_OPTIONS += [{"groups": "id", "by": "topic", "weight": "w", "count": "seed"}]


def both_ways(rows, options):
    keywords = {"weight": "sample_weight", "count": "counts"}
    flags = " ".join(f"--{key} {column}" for key, column in options.items())
    return flags, {keywords.get(key, key): rows[column] for key, column in options.items()}


@pytest.mark.parametrize("options", ROW_OPTIONS, ids="-".join)
@pytest.mark.parametrize(
    ("given", "suffix", "metric"),
    [
        ("--true y --metric f1_macro --pred", "", "f1_macro"),
        ("--true y --score", "_score", "roc_auc"),
        ("--true y --metric log_loss --score", "_score", "log_loss"),
        ("--true y --threshold 0.5 --score", "_score", "accuracy"),
        ("--correct", "_right", "accuracy"),
    ],
)
def test_the_same_as_in_python(cli, rows, options, given, suffix, metric):
    flags, keywords = both_ways(rows, options)
    truth = None if given == "--correct" else rows.y
    answers = {name: rows[name + suffix * ("--threshold" not in given)] for name in MODELS}
    joined = run(cli, f"old=old.csv new=new.csv --on id,seed {given} p{suffix} {flags}")
    assert_same(joined, fm.compare(truth, answers, metric=metric, **keywords))
    answers = {name + suffix: each for name, each in answers.items()}
    one_file = run(cli, f"all.csv {given} {','.join(answers)} {flags}")
    assert_same(one_file, fm.compare(truth, answers, metric=metric, **keywords))


@pytest.mark.parametrize("options", ROW_OPTIONS[:4], ids="-".join)
@pytest.mark.parametrize("form", ["columns", "lists", "text"])
def test_multilabel(cli, rows, options, form):
    rng = np.random.default_rng(1)
    truth = rng.random((len(rows), 3)) < 0.4
    answers = {name: truth ^ (rng.random(truth.shape) < 0.2) for name in MODELS}
    for at, (name, pred) in enumerate(answers.items()):
        frame = rows.copy()
        for side, marks in (("t", truth), ("p", pred)):
            frame[[f"{side}{label}" for label in "abc"]] = marks.astype(int)
            frame[side] = [np.array(list("abc"))[row].tolist()[:: 1 - 2 * at] for row in marks]
        frame.to_json(f"{name}.jsonl", orient="records", lines=True)
        frame.to_csv(f"{name}.csv")
    given = {
        "columns": "old=old.csv new=new.csv --true ta,tb,tc --pred pa,pb,pc",
        "lists": "old=old.jsonl new=new.jsonl --true t --pred p --on id,seed",
        "text": "old=old.csv new=new.csv --true t --pred p --multilabel",
    }[form]
    flags, keywords = both_ways(rows, options)
    expected = fm.compare(truth, answers, metric="f1_macro", multilabel=True, **keywords)
    assert_same(run(cli, f"{given} --metric f1_macro {flags}"), expected)


def test_one_models_invented_label_does_not_lower_anothers_average(cli):
    lines = [{"t": ["a"], "old": ["a"], "new": ["a", "z"]}, {"t": ["b"], "old": ["b"], "new": []}]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    line = "a.jsonl --true t --pred old,new --metric"
    assert "one model would change another's f1_macro" in cli(f"compare {line} f1_macro").err
    assert [each["value"] for each in run(cli, f"{line} f1_micro")["models"]] == [1, 0.5]


def test_the_gate_fails_on_a_slice(cli):
    old = np.arange(400) % 200 < 140
    new = np.where(np.arange(400) < 200, True, np.arange(400) % 200 < 80)
    frame = pd.DataFrame({"topic": np.repeat(["art", "law"], 200), "old": old, "new": new})
    frame.to_csv("a.csv")
    assert cli("compare a.csv --correct old,new --fail-if-worse").status == 0
    result = cli("compare a.csv --correct old,new --fail-if-worse --by topic --format csv")
    assert result.status == 1
    assert "new is worse than old in accuracy where topic=law" in result.err
    found = {(r["scope"], r["topic"]): r for r in csv.DictReader(io.StringIO(result.out))}
    assert float(found["slice_pair", "law"]["value"]) == pytest.approx(-0.3)
    assert found["slice_gate", "law"]["verdict"] == "worse"
    assert float(found["slice_mean_pair", ""]["value"]) == pytest.approx(0)
    assert "topic=law" in cli("compare a.csv --correct old,new --fail-if-worse --by topic").out


def test_ten_models_fit_a_screen(cli):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"m{at}": rng.random(500) < 0.4 + at / 25 for at in range(10)})
    frame.to_csv("a.csv")
    line = f"a.csv --correct {','.join(frame)}"
    lines = cli(f"compare {line}").out.partition("What was evaluated")[0].splitlines()
    assert len(lines) <= 33  # three of them are on the detectable difference
    assert max(map(len, lines)) <= 80
    assert len(run(cli, line)["pairs"]) == 45


def test_names_and_paths_that_hold_an_equals_sign(cli, rows):
    for name in MODELS:
        Path(f"model={name}").mkdir()
        Path(f"{name}.csv").rename(f"model={name}/part.csv")
    for given, names in (
        ("model=old 'model=n*/*.csv'", {"model=old", "model=n*/*.csv"}),
        ("a=model=old 'b=model=new/*.csv'", {"a", "b"}),
    ):
        report = run(cli, f"{given} --on id,seed --correct p_right")
        assert {each["name"] for each in report["models"]} == names


def test_repeats_under_seeds_are_noted(cli, rows):
    line = "old.csv new.csv --on id,seed --correct p_right"
    assert "only 100 values of id" in run(cli, line)["notes"][0]
    assert run(cli, f"{line} --groups id")["notes"] == []
    assert "300 rows in 100 groups" in cli(f"compare {line} --groups id").out


def test_missing_marks_and_a_key_from_a_later_file(cli):
    Path("a.csv").write_text("id,ok\n1,1\n2,1\n3,0\n")
    Path("b.csv").write_text("id,ok,topic\n3,true,x\n1,TRUE,x\n")
    report = run(cli, "a.csv b.csv --on id --correct ok --missing wrong")
    assert [(each["value"], each["n_missing"]) for each in report["models"]] == [
        (2 / 3, 0),
        (2 / 3, 1),
    ]
    assert (
        "no value for --by"
        in cli("compare a.csv b.csv --on id --correct ok --missing wrong --by topic").err
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--true y --score old,new --metric f1", "add --threshold"),
        ("--true y --pred old,new --metric roc_auc", "needs --score"),
        ("--true y --score old,new --metric calibration_error", "no interval or paired test"),
        ("--true y --score old,new --pred old,new", "not both"),
        ("--correct old,new --metric f1", "accuracy alone"),
        ("--correct old,new --true y", "goes without --true"),
        ("--correct old,seed", "all.csv, line 4: --correct needs 1 or true"),
        ("--correct old", "different models"),
    ],
)
def test_refusals(cli, rows, line, message):
    result = cli(f"compare all.csv {line}")
    assert result.status == 2
    assert message in result.err


@needs_shared
def test_asah(cli):
    line = f"{DATA}/asah/asah.csv --true outcome --score wfns,s100b,ndka --pos-label Poor"
    assert [each["p_value"] for each in run(cli, line)["pairs"]] == pytest.approx(
        [0.0271757822291882, 0.00514557970691098, 0.164295175223054], rel=1e-10
    )
    assert "fixed" not in cli(f"compare {line}").out


@needs_shared
def test_mmlu_pro_by_category(cli):
    old, new = (DATA / f"mmlu_pro/llama-{version}-70b.jsonl.gz" for version in ("3", "3.1"))
    line = f"old={old} new={new} --on question_id --true answer --pred pred --missing wrong"
    first, second = (
        pd.read_json(each, lines=True).set_index("question_id").answer for each in (old, new)
    )
    error = cli(f"compare {line}").err
    assert "different truths in 3 rows" in error
    assert all(repr(str(each)) in error for each in first.index[first != second[first.index]])
    report = run(cli, f"{line} --gold {old} --by category")
    pairs = {each["key"]["category"]: each["pairs"][0] for each in report["slices"]}
    assert list(pairs)[:2] == ["chemistry", "engineering"]
    for pair, figures in (
        (report["pairs"][0], (1066, 1012, 0.244960)),
        (pairs["chemistry"], (167, 96, 1.41746e-05)),
        (pairs["engineering"], (115, 75, 0.00453714)),
        (pairs["law"], (69, 99, 0.0249687)),
    ):
        assert (pair["fixed"], pair["broken"], pair["p_value"]) == pytest.approx(figures, rel=1e-5)
    means = [each["value"] for each in report["slice_means"]["models"]]
    assert means == pytest.approx([0.540624, 0.539123], abs=5e-7)


@needs_shared
def test_ecg_readers(cli):
    readers, columns = ["dnn", "cardiology_residents", "medical_students"], ",".join(ECG_CLASSES)
    files = " ".join(f"{name}={DATA}/ecg/{name}.csv" for name in readers)
    gold = f"--gold {DATA}/ecg/gold_standard.csv"
    report = run(cli, f"{files} {gold} --true {columns} --pred {columns} --metric f1_macro")
    truth, answers = ecg("gold_standard"), {name: ecg(name) for name in readers}
    assert_same(report, fm.compare(truth, answers, metric="f1_macro"))
    for each in report["models"]:
        assert each["value"] == pytest.approx(
            f1_score(truth, answers[each["name"]], average="macro")
        )


def test_a_name_for_the_only_source_is_not_ignored(cli):
    Path("marks.csv").write_text("a,b\n1,0\n1,1\n")
    done = cli("compare mine=marks.csv --correct a,b")
    assert done.status == 2
    assert "give an argument for each model" in done.err


@pytest.mark.parametrize("models", ["--pred a,b", "--score a,b", "--score a,b --threshold 1"])
def test_an_ignored_label_that_no_row_has_is_noted(cli, models):
    Path("f.csv").write_text("y,a,b\n" + "1,1,0\n0,0,0\n1,0,1\n0,1,0\n9,0,0\n" * 3)
    line = f"compare f.csv --true y {models} --format json"
    assert cli(f"{line} --ignore 9").json["notes"] == []
    notes = cli(f"{line} --where y!=9 --ignore 7").json["notes"]
    assert "--ignore 7 matches no row's true label." in notes
