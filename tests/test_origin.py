"""What counts remember: their positive class, their source, and the rows that were left out."""

import inspect
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastmetrics as fm
from fastmetrics._counting.options import Options
from fastmetrics._counting.origin import Origin, Part, misfits

SCORED = pd.DataFrame({"y": [0, 0, 1, 1, 1, 1], "s": [0.9, 0.1, 0.1, 0.1, 0.1, 0.1]})
SCORED["k"] = list("aabbaa")


def counted(pos_label=0, threshold=0.5, **more):
    return fm.evaluate(
        SCORED, true="y", score="s", threshold=threshold, pos_label=pos_label, **more
    )


def test_the_positive_class_is_remembered(tmp_path):
    direct = fm.Confusion([0, 0, 1, 1, 1, 1], [0, 1, 1, 1, 1, 1], pos_label=0)
    counted().save(tmp_path / "c.json")
    counted(by="k").save(tmp_path / "s.json")
    results = [direct, counted(), counted() + counted(), fm.Confusion() + direct, sum([direct])]
    results += [pickle.loads(pickle.dumps(direct)), fm.Confusion.load(tmp_path / "c.json")]
    results += [fm.Slices.load(tmp_path / "s.json").total, counted(by="k")["a"]]
    for c in results:
        assert c.recall() == c.score("recall") == c.scores()["recall"] == 0.5
        assert c.interval("recall").value == 0.5
        assert c.recall(pos_label=1) == c.score("recall", pos_label=1) == 1
        assert c.recall(average="macro") == 0.75
        assert "recall[0]" in str(c)
    assert direct.renamed(["fraud", "fine"]).recall() == 0.5
    sliced = fm.Slices([0, 0, 1], [0, 1, 1], by=list("aab"), pos_label=0)
    assert pickle.loads(pickle.dumps(sliced)).mean("recall") == 0.5


def test_the_released_default_still_shows():
    default = inspect.signature(fm.Confusion.recall).parameters["pos_label"].default
    assert (default, repr(default)) == (1, "1")


def test_a_gate_gives_the_same_on_merge(cli):
    SCORED.to_csv("a.csv", index=False)
    gate = "--require recall>=0.9"
    line = f"eval a.csv --true y --score s --threshold .5 --pos-label 0 --save a.json {gate}"
    assert cli(line).status == cli(f"merge a.json {gate}").status == 1
    assert cli(f"merge a.json {gate} --pos-label 1").status == 0
    assert cli("merge a.json --format json").json["evaluated"]["threshold"] == 0.5
    assert str(Path.cwd()) not in Path("a.json").read_text()


@pytest.mark.parametrize(
    ("option", "noun"),
    [
        ("--threshold .8", "thresholds"),
        ("--pos-label 0", "positive classes"),
        ("--where k=a", "filters"),
    ],
)
def test_merge_warns_of_unlike_shards(cli, option, noun):
    for name, own in (("x", ""), ("z", option)):
        SCORED.to_csv(f"{name}.csv", index=False)
        cli(f"eval {name}.csv --true y --score s --threshold .3 {own} --save {name}.json")
    for line in ("merge x.json z.json --save sum.json", "merge sum.json"):
        (note,) = [n for n in cli(f"{line} --format json").json["notes"] if "parts" in n]
        assert f"different {noun}" in note


def test_merge_knows_a_copy_from_equal_counts(cli):
    for name in "abc":
        SCORED.to_csv(f"{name}.csv", index=False)
    for files, name in (("a", "a"), ("b", "b"), ("a", "again"), ("[bc]", "bc")):
        cli(f"eval {files}.csv --true y --pred y --save {name}.json")
    fm.evaluate(SCORED, true="y", pred="y").save("frame.json")
    shutil.copy("frame.json", "copy.json")
    assert not cli("merge a.json b.json frame.json --format json").json["notes"]
    for first, second in (("a", "again"), ("b", "bc"), ("frame", "copy")):
        (note,) = cli(f"merge {first}.json {second}.json --format json").json["notes"]
        assert note.startswith(f"Rows count twice: {second}.json")


@pytest.mark.parametrize("by", [None, "k"])
def test_plus_warns_and_still_adds(by):
    with pytest.warns(UserWarning, match="thresholds.*0.5 in the left side; 0.05 in the right"):
        total = counted(by=by) + counted(threshold=0.05, by=by)
    assert getattr(total, "total", total).n_samples == 12
    with pytest.warns(UserWarning, match="positive classes"):
        counted(by=by) + counted(pos_label=1, by=by)
    once = counted(by=by)
    with pytest.warns(UserWarning, match="count twice"):
        once + pickle.loads(pickle.dumps(once))


def test_slices_of_one_result_add_in_silence():
    assert sum(counted(by="k").values()).n_samples == 6


@pytest.mark.parametrize(
    ("first", "second"),
    [(["1.0", "2.0"], ["1", "x"]), (["1.0"], ["1.0", "x"]), (["1"], ["1.0", "1", "x"])],
)
def test_merge_keeps_the_slices_of_one_run(cli, first, second):
    for name, keys in (("a", first), ("b", second)):
        Path(f"{name}.csv").write_text("y,p,k\n" + "".join(f"1,1,{key}\n" for key in keys))
        cli(f"eval {name}.csv --true y --pred p --by k --save {name}.json")
    whole = cli("eval a.csv b.csv --true y --pred p --by k --format json")
    assert cli("merge a.json b.json --format json").figures == whole.figures


def test_merge_names_spellings_that_a_shard_has_joined(cli):
    for name, keys in (("a", ["1", "1.0"]), ("b", ["x"])):
        Path(f"{name}.csv").write_text("y,p,k\n" + "".join(f"1,1,{key}\n" for key in keys))
        cli(f"eval {name}.csv --true y --pred p --by k --save {name}.json")
    assert "a.json counted '1', '1.0' as one value of k" in cli("merge a.json b.json").err


@pytest.mark.parametrize(
    "more", ["", "--max-bins 8", "--threshold .5", "--threshold .5 --groups g"]
)
def test_a_slice_with_no_scores_fails_its_gate(cli, more):
    Path("a.csv").write_text("y,s,k,g\n1,.9,a,1\n0,.1,a,2\n1,,b,3\n0,,b,\n")
    Path("b.csv").write_text("y,s,k,g\n1,,c,4\n")
    gate = "--require-each accuracy>=0.9 --format json"
    options = f"--true y --score s --missing drop --by k {more}"
    for name in "ab":
        cli(f"eval {name}.csv {options} --save {name}.json")
    for line in (f"eval a.csv b.csv {options}", "merge a.json b.json"):
        done = cli(f"{line} {gate}")
        failed = done.json["requirements"][0]["failed_slices"]
        assert (done.status, [each["key"]["k"] for each in failed]) == (1, ["b", "c"])
        assert (done.json["n_samples"], done.json["n_blank"], done.json["n_dropped"]) == (2, 3, 0)


def test_a_slice_with_no_tags_fails_its_gate(cli):
    rows = [{"t": ["B-X"], "p": ["B-X"], "k": "a"}, {"t": ["B-X"], "p": None, "k": "b"}]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    line = "eval a.jsonl --entities --true t --pred p --missing drop --by k"
    done = cli(f"{line} --require-each f1_micro>=0.9")
    assert done.status == 1 and "k=b" in done.err


@pytest.mark.parametrize(
    "source",
    [
        "all.csv",
        "all.csv --gold truth.csv",
        "all.csv --gold truth.csv --on id",
        "all.csv --gold known.csv --on id",
        "answers.csv --gold all.csv --on id",
    ],
)
def test_slices_keep_their_unlabelled_rows(cli, small_batches, source):
    frame = pd.DataFrame({"id": range(90), "p": 1, "day": np.arange(90) // 30})
    frame["y"] = frame.p.where((frame.day == 0) | ((frame.day == 1) & (frame.id % 3 > 0)))
    frame.to_csv("all.csv", index=False)
    frame[["id", "y"]].to_csv("truth.csv", index=False)
    frame[["id", "y"]].dropna().to_csv("known.csv", index=False)
    frame[["id", "p"]].to_csv("answers.csv", index=False)
    line = f"eval {source} --true y --pred p --unlabelled drop --by day --save a.json"
    for each in (line, "merge a.json"):
        report = cli(f"{each} --format json").json
        assert {s["key"]["day"]: s["n_unlabelled"] for s in report["slices"]} == {0: 0, 1: 10}
        assert report["n_unlabelled"] == 40
        assert any(note.endswith("covers: day=2.") for note in report["notes"])


def test_compare_names_an_emptied_slice(cli):
    Path("a.csv").write_text("y,a,b,day\n1,1,1,1\n0,0,1,1\n,1,1,2\n")
    done = cli("compare a.csv --true y --pred a,b --unlabelled drop --by day --fail-if-worse")
    assert "covers: day=2." in done.err


def test_saved_scores_are_not_shown_as_another_class(cli):
    SCORED.assign(rest=1 - SCORED.s).to_csv("a.csv", index=False)
    line = "eval a.csv --true y --by k --format json --pos-label"
    own = cli(f"{line} 0 --score s --save one.json").json["metrics"]
    found = cli("merge one.json --pos-label 1 --format json").json
    assert found["metrics"]["average_precision[0]"] == own["average_precision"]
    assert "average_precision" not in found["metrics"] | found["slices"][0]["metrics"]
    refused = cli("merge one.json --pos-label 1 --require average_precision>=0.1")
    assert refused.status == 2 and "average_precision[0]" in refused.err
    cli(f"{line} 0 --score s,rest --labels 0,1 --save two.json")
    expected = cli(f"{line} 1 --score s,rest --labels 0,1").json["metrics"]
    assert cli("merge two.json --pos-label 1 --format json").json["metrics"] == expected


@pytest.mark.parametrize(("option", "warns"), [("", 1), ("--threshold .5", 1), ("--logits", 0)])
def test_a_half_on_logits_is_pointed_out(cli, option, warns):
    SCORED.assign(s=20 * SCORED.s - 10).to_csv("a.csv", index=False)
    assert cli(f"eval a.csv --true y --score s {option}").err.count("cut them at 0") == warns


@pytest.mark.parametrize("answers", [{"threshold": 0.5}, {}])
def test_an_unset_positive_class_is_one(answers, cli):
    sides = SCORED.y, SCORED.s if answers else SCORED.y
    for kind, more in ((fm.Confusion, answers), (fm.Slices, {"by": SCORED.k, **answers})):
        unset, zero = kind(*sides, **more), kind(*sides, pos_label=0, **more)
        for left, right in ((unset, zero), (zero, unset)):
            with pytest.warns(UserWarning, match="different positive classes"):
                left + right
    unset.save("a.json")
    zero.save("b.json")
    assert "different positive classes" in cli("merge a.json b.json").err


@pytest.mark.filterwarnings("error")
def test_counts_without_the_class_one_take_any_positive_class():
    zero = fm.Confusion([0, 2], [0, 2], pos_label=0)
    assert (fm.Confusion() + zero + fm.Confusion([0, 2], [2, 2])).recall() == 0.5
    assert (fm.Confusion([1], [0]) + fm.Confusion([1], [1], pos_label=1)).recall() == 0.5


def test_scores_of_one_class_and_of_each_do_not_add():
    binary = fm.Scores(["ham", "spam"], [0.1, 0.8], pos_label="spam")
    with pytest.raises(ValueError, match=r"one score a row do not add to .* each class"):
        fm.Scores(["eggs", "ham", "spam"], np.eye(3)) + binary


def test_parts_with_and_without_weights_do_not_fit():
    weighted, plain = (
        Part(name, Origin(settings={"weight": frozenset([weight])}), Options(), [])
        for name, weight in (("a", "a weight column"), ("b", ""))
    )
    assert misfits([weighted, weighted]) == []
    assert "a weight column in a; none in b" in misfits([weighted, plain])[0]
