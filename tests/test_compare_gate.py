"""`--fail-if-worse` passes nothing in silence, and a p-value rests on the changes that count."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import fastmetrics as fm

GATE = "--by k --fail-if-worse --resamples 200"
# By kind of answer: the truth's and the answers' spelling of 0 and 1, and the options.
KINDS = {
    "labels": ((0, 1), (0, 1), "--true y --pred {} --metric precision"),
    "weights": ((0, 1), (0, 1), "--true y --pred {} --metric precision --weight w"),
    "groups": ((0, 1), (0, 1), "--true y --pred {} --metric precision --groups g"),
    "one class": ("no", "no", "--true y --pred {} --metric precision[o]"),
    "threshold": ((0, 1), (0.2, 0.8), "--true y --score {} --threshold 0.5 --metric precision"),
    "weighted threshold": (
        *((0, 1), (0.2, 0.8)),
        "--true y --score {} --threshold 0.5 --metric precision --weight w",
    ),
    "entities": (
        *[("['O']", "['B-X']")] * 2,
        "--true y --pred {} --entities --metric precision_micro",
    ),
    "multilabel": (
        *[("['a']", "['a', 'b']")] * 2,
        "--true y --pred {} --multilabel --metric precision[b]",
    ),
    "marks": ((0, 1), (0, 1), "--correct {}"),
    "auc": ((0, 1), (0.2, 0.8), "--true y --score {}"),
    "loss": ((0, 1), (0.2, 0.8), "--true y --score {} --metric log_loss --groups g"),
}
CAN_BE_UNDEFINED = list(KINDS)[:8]
CAN_BE_BLANK = [kind for kind in KINDS if kind != "multilabel"]


def run(cli, kind, truth, more="", **models):
    """Slice a is large and faultless. Slice b has these rows, 40 times; "-" is a blank."""
    true, said, options = KINDS[kind]
    frame = pd.DataFrame({"k": ["a"] * 400 + ["b"] * 40 * len(truth)})
    for name, own in {"y": truth, **models}.items():
        spelled = dict(zip("01-", [*(true if name == "y" else said), ""], strict=True))
        frame[name] = [spelled[each] for each in "01" * 200 + own * 40]
    frame.assign(w=1.5, g=frame.index // 2).to_csv("a.csv", index=False)
    return cli(f"compare a.csv {options.format(','.join(models))} {GATE} --format json {more}")


def verdicts(done, key="b"):
    own = [each for each in done.json["gate"] if each.get("key") == {"k": key}]
    return {each["model"]: (each["verdict"], each.get("reason")) for each in own}


@pytest.mark.parametrize("kind", CAN_BE_UNDEFINED)
def test_a_model_that_is_undefined_in_a_slice_fails_and_spares_no_other(cli, kind):
    done = run(cli, kind, "0011", old="0011", dead="0000", bad="1110", same="0011")
    found = verdicts(done)
    assert (found["dead"], found["bad"]) == (("worse", "undefined"), ("worse", None))
    assert found["same"][0] != "worse"
    assert (done.status, done.json["passed"]) == (1, False)
    assert "dead has no precision" in done.err and "where k=b" in done.err


@pytest.mark.parametrize("kind", CAN_BE_BLANK)
def test_a_model_that_is_silent_in_a_slice_fails_and_spares_no_other(cli, kind):
    old, bad = ("1111", "0001") if kind == "marks" else ("0011", "1110")
    done = run(cli, kind, "0011", "--missing drop", old=old, gone="----", bad=bad)
    assert verdicts(done) == {"gone": ("worse", "unanswered"), "bad": ("worse", None)}
    assert (done.status, done.json["undefined_slices"]) == (1, [{"k": "b"}])
    assert done.json["n_samples"] == (200 if kind == "entities" else 400)
    assert done.json["n_dropped"] + done.json["n_blank"] == 160


@pytest.mark.parametrize("kind", ["labels", "threshold", "entities", "auc"])
def test_leaving_the_hard_rows_blank_is_no_way_to_make_no_mistake(cli, kind):
    done = run(cli, kind, "0011", "--missing drop", old="0011", new="00--")
    assert (done.status, verdicts(done)) == (1, {"new": ("worse", "unanswered")})


@pytest.mark.parametrize("kind", CAN_BE_UNDEFINED)
def test_a_model_that_makes_no_mistake_passes_with_a_note(cli, kind):
    done = run(cli, kind, "00", old="01", new="00")
    assert (done.status, verdicts(done)) == (0, {"new": ("not worse", "no mistake")})
    assert "no mistake: k=b" in done.json["notes"][-1]


@pytest.mark.parametrize(
    ("kind", "old"),
    [*((kind, "00") for kind in CAN_BE_UNDEFINED), *((kind, "--") for kind in CAN_BE_BLANK)],
)
def test_a_slice_that_only_the_baseline_lacks_is_named(cli, kind, old):
    done = run(cli, kind, "01", "--missing drop", old=old, new="01")
    assert (done.status, verdicts(done)) == (0, {"new": ("inconclusive", "baseline undefined")})
    assert done.json["notes"][-1].endswith("is undefined: k=b")


def test_other_slices_with_no_test_are_named(cli):
    done = run(cli, "labels", "00", old="00", new="00")
    assert (done.status, verdicts(done), done.json["undefined_slices"]) == (0, {}, [{"k": "b"}])
    done = run(cli, "labels", "11", "--missing drop", old="10", new="-1")
    assert (done.status, verdicts(done)) == (0, {"new": ("inconclusive", "no shared rows")})


@pytest.mark.parametrize("option", ["--pred", "--score"])
def test_ids_that_a_file_lacks_are_no_answers(cli, option):
    frame = pd.DataFrame({"id": range(80), "y": [0, 1] * 40, "k": ["1"] * 60 + ["b"] * 20})
    frame.assign(p=frame.y).to_csv("old.csv", index=False)
    frame.assign(p=frame.y)[:60].to_csv("new.csv", index=False)
    line = f"old.csv new.csv --on id --true y {option} p --missing drop {GATE} --format json"
    done = cli(f"compare {line}")
    assert (done.status, verdicts(done)) == (1, {"new.csv": ("worse", "unanswered")})
    assert (len(done.json["gate"]), done.json["undefined_slices"]) == (3, [{"k": "b"}])


def test_a_class_that_the_baseline_never_meets_in_a_slice_is_still_tested(cli):
    Path("a.csv").write_text("y,old,new,k\n" + "x,x,x,a\ny,y,y,a\n" * 900 + "x,x,y,b\n" * 30)
    line = f"a.csv --true y --pred old,new --metric specificity[y] {GATE} --format json"
    assert verdicts(cli(f"compare {line}")) == {"new": ("worse", None)}


@pytest.mark.parametrize("form", ["table", "markdown", "html", "csv"])
def test_every_format_names_the_slice(cli, form):
    done = run(cli, "labels", "01", f"--format {form}", old="01", new="00")
    assert done.status == 1
    if form == "csv":
        rows = [(r["scope"], r["verdict"], r["k"]) for r in csv.DictReader(io.StringIO(done.out))]
        assert {("slice_gate", "worse", "b"), ("slice_undefined", "", "b")} <= set(rows)
    else:
        assert "new has no precision where k=b" in " ".join(done.out.split())


def test_a_fault_in_a_slice_is_not_taken_for_an_undefined_value(monkeypatch):
    def faulty(rows, named):
        if rows.amounts.sum() < 4:
            raise ValueError("a fault")
        return np.inf

    monkeypatch.setattr("fastmetrics._statistics.paired_labels._effective_rows", faulty)
    with pytest.raises(ValueError, match="a fault"):
        fm.compare([0, 1, 0, 1], {"a": [0, 1, 0, 1], "b": [0, 1, 1, 1]}, by=[0, 0, 1, 1])


@pytest.mark.parametrize(
    ("kind", "metric", "margin", "warns"),
    [
        ("labels", "accuracy", 5, True),
        ("labels", "accuracy", 1, True),
        ("labels", "accuracy", 0.5, False),
        ("labels", "mcc", 1.5, False),
        ("auc", "brier_score", 1, True),
        ("auc", "log_loss", 5, False),
    ],
)
def test_a_margin_that_no_loss_can_exceed_gets_a_note(cli, kind, metric, margin, warns):
    done = run(cli, kind, "01", f"--metric {metric} --margin {margin}", old="01", new="01")
    assert any("--margin" in note for note in done.json["notes"]) == warns


@pytest.mark.parametrize("kind", ["labels", "weights", "auc", "multilabel"])
def test_the_limit_on_slices_holds(cli, monkeypatch, kind):
    monkeypatch.setattr("fastmetrics._bulk.entry_counts.MOST_SLICES", 50)
    done = run(cli, kind, "01", "--by g", old="01", new="01")
    assert (done.status, "limit of 50 slices" in done.err) == (2, True)


ROW = np.arange(200)
FLOOR = 2 / 2**4  # of four changes


@pytest.mark.parametrize("container", [np.array, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    ("metric", "labels"),
    [("recall[1]", None), ("f1[1]", [1, 0]), ("f1_macro", [1]), ("recall_micro", [1])],
)
def test_only_the_measured_labels_changes_count(container, metric, labels):
    truth, new = np.c_[ROW > 99, ROW < 30] * 1, np.c_[ROW > 109, (ROW > 3) & (ROW < 30)] * 1
    models = {"a": container(truth), "b": container(new)}
    pair = fm.compare(container(truth), models, metric=metric, labels=labels).pair("b", "a")
    assert (pair.p_value, pair.fixed, pair.broken) == (FLOOR, 0, 4)


@pytest.mark.parametrize("metric", ["recall[0]", "recall_macro", "recall_micro", "recall_samples"])
def test_false_alarms_among_label_sets_do_not_count_for_recall(metric):
    truth = np.c_[ROW < 30, ROW > 99] * 1
    new = np.c_[(ROW > 3) & (ROW < 60), ROW > 59] * 1
    assert fm.compare(truth, {"a": truth, "b": new}, metric=metric).pair("b", "a").p_value == FLOOR


@pytest.mark.parametrize("groups", [None, ROW])
@pytest.mark.parametrize(
    "metric", ["accuracy", "balanced_accuracy", "recall_macro", "f1_micro", "recall[0]"]
)
def test_one_wrong_answer_for_another_does_not_count(metric, groups):
    truth = ROW % 3
    old = np.where(ROW > 149, (truth + 1) % 3, truth)
    new = np.where((ROW > 149) | np.isin(ROW, [0, 3, 6, 9]), (truth + 2) % 3, truth)
    result = fm.compare(truth, {"a": old, "b": new}, metric=metric, groups=groups)
    assert result.pair("b", "a").p_value == pytest.approx(FLOOR)


def test_changes_outside_labels_with_no_weight_or_that_cancel_do_not_count():
    def p_value(truth, old, new, **options):
        return fm.compare(truth, {"a": old, "b": new}, **options).pair("b", "a").p_value

    truth = np.where(ROW < 30, 0, 1)
    new = np.where((ROW < 4) | (ROW > 149), 2, truth)
    assert p_value(truth, truth, new, metric="f1_macro", labels=[0]) == FLOOR
    assert p_value(truth, truth, new, sample_weight=ROW <= 149) == FLOOR
    old, new = (ROW < 150) | (ROW % 2 == 0), (ROW > 3) & ((ROW < 150) | (ROW % 2 == 1))
    assert p_value(None, old, new, groups=np.where(ROW < 150, ROW, ROW // 2 * 2)) == FLOOR


def test_the_changed_rows_of_one_label_are_those_that_are_counted(cli):
    rows = [(["a", "b"], ["a"], []), (["a"], ["a"], ["a", "b"]), (["a"], ["b"], ["a", "b"])] * 3
    lines = (json.dumps(dict(zip(("y", "old", "new"), row, strict=True))) for row in rows)
    Path("a.jsonl").write_text("\n".join(lines))
    done = cli(
        "compare a.jsonl --true y --pred old,new --metric f1[a] --errors e.csv --format json"
    )
    (pair,) = done.json["pairs"]
    assert (pair["fixed"], pair["broken"]) == (3, 3)
    assert pd.read_csv("e.csv").change.tolist() == ["broken", "fixed"] * 3
