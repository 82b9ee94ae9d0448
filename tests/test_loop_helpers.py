"""`scores`, `renamed`, and the types that a checker sees."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics as sk
from support import ROOT, counts_of, pick

import fastmetrics as fm


def test_scores_gives_each_name_in_order():
    c = fm.Confusion(["a", "b", "b"], ["a", "b", "a"])
    found = c.scores("f1", "accuracy", pos_label="b")
    assert list(found.items()) == [("f1", 2 / 3), ("accuracy", 2 / 3)]
    assert c.scores()["recall_macro"] == 0.75
    s = fm.Scores([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    assert s.scores("roc_auc") == {"roc_auc": 0.75}
    assert s.scores()["log_loss"] == s.score("log_loss")


@pytest.mark.parametrize("counts", [fm.Confusion([0, 1], [0, 1]), fm.Scores([0, 1], [0.1, 0.9])])
def test_an_unknown_name_lists_those_on_scores_too(counts):
    with pytest.raises(ValueError, match=r"'auc'.*accuracy.*roc_auc.*log_loss"):
        counts.scores("auc")


@pytest.mark.parametrize("seed", range(40))
def test_renamed_counts_are_those_of_renamed_rows(seed):
    rng = np.random.default_rng(seed)
    truth, pred = rng.choice([0, 1, 2, 3, 4, 255], (2, 80))
    pool = pick(rng, [["x", "b", "a"], [7, 3, 1, 0]])
    names = {label: pick(rng, pool) for label in range(5)}
    every = names | {255: "255" if "x" in pool else 255}
    rows = {
        "sample_weight": pick(rng, [None, rng.integers(1, 5, 80)]),
        "groups": np.arange(80) // 4,
    }
    labels = pick(rng, [None, [3, 1, 0]])
    before = fm.Confusion(truth, pred, ignore=255, labels=labels, **rows)
    untouched = counts_of(before)
    expected = fm.Confusion(
        *([every[label] for label in side] for side in (truth, pred)),
        ignore=every[255],
        labels=labels and list(dict.fromkeys(names[label] for label in labels)),
        **rows,
    )
    in_order = list(names.values())
    given = pick(rng, [names, in_order, pd.Index(in_order), {str(k): v for k, v in names.items()}])
    found = pickle.loads(pickle.dumps(before.renamed(given)))
    assert counts_of(found) == counts_of(expected)
    assert found.interval("f1_macro") == expected.interval("f1_macro")
    assert (found + expected).n_samples == 2 * before.n_samples
    assert counts_of(before) == untouched


def test_a_label_with_no_new_name_stays():
    assert fm.Confusion(["a", "b"], ["c", "b"]).renamed({"c": "a"}).accuracy() == 1


@pytest.mark.parametrize(
    ("labels", "names"), [(None, "cba"), ([2, 0], "ac"), ([2, 0, 1], "acb"), (list("xyz"), "cba")]
)
def test_multilabel_columns_are_renamed(labels, names):
    truth, pred = np.random.default_rng(0).integers(2, size=(2, 50, 3))
    before = fm.Confusion(truth, pred, multilabel=True, labels=labels)
    old = labels if labels == list("xyz") else range(3)
    after = pickle.loads(pickle.dumps(before.renamed(dict(zip(old, "cba", strict=True)))))
    assert [each["label"] for each in after.per_class()] == list(names)
    assert after.f1(average=None).tolist() == before.f1(average=None).tolist()
    assert after.scores(zero_division=0) == pytest.approx(before.scores(zero_division=0))


@pytest.mark.parametrize(
    ("options", "names", "message"),
    [
        ({}, {0: "cat", 1: "dog"}, "no name for 2"),
        ({}, {"cat": 0, "dog": 1}, "the names are for 'cat'"),
        ({}, {0: 0.5}, "whole number"),
        ({}, "abc", "takes a dict"),
        ({"ignore": 2}, {0: 2}, "no class can become it"),
    ],
)
def test_names_that_do_not_fit_are_refused(options, names, message):
    with pytest.raises(ValueError, match=message):
        fm.Confusion([0, 1, 2], [0, 2, 1], **options).renamed(names)


def test_multilabel_columns_cannot_merge():
    with pytest.raises(ValueError, match="cannot merge"):
        fm.Confusion([[0, 1]], [[1, 1]], multilabel=True).renamed(["a", "a"])


def test_weighted_kappa_warns_of_text_with_no_declared_order():
    grades = ["low", "mid", "high"]
    first, second = np.random.default_rng(0).integers(3, size=(2, 60))
    sides = np.array(grades)[first], np.array(grades)[second]
    for counts in (fm.Confusion(*sides), fm.Confusion(first, second).renamed(grades)):
        with pytest.warns(UserWarning, match="order, 'high', 'low', 'mid'; pass labels="):
            found = counts.cohen_kappa(weights="linear")
        assert found == pytest.approx(sk.cohen_kappa_score(*sides, weights="linear"))
    # None of these may warn.
    assert fm.cohen_kappa_score(*sides, weights="linear") == found
    assert fm.Confusion(*sides).cohen_kappa() == pytest.approx(sk.cohen_kappa_score(*sides))
    expected = pytest.approx(sk.cohen_kappa_score(first, second, weights="linear"))
    for counts in (
        fm.Confusion(first, second),
        fm.Confusion(*sides, labels=grades),
        fm.Confusion(first, second, labels=range(3)).renamed(grades),
    ):
        assert counts.cohen_kappa(weights="linear") == expected


def test_a_state_is_plain_data_whatever_keys_were_put_in():
    counts = fm.Confusion([0], [0])
    state = fm.Slices({np.int64(3): counts, np.str_("a"): counts}).state_dict()
    assert {type(each["key"][0]) for each in state["slices"]} == {int, str}
    with pytest.raises(ValueError, match=r"a saved key is .* not \('a', 1\)"):
        fm.Slices({("a", 1): counts}).state_dict()


def test_a_sum_and_its_left_side_grow_apart():
    left = fm.Confusion([0, 1], [0, 1]).update(np.array([1]), np.array([0]))
    left.accuracy()
    total = left + fm.Confusion([2], [2])
    left.update(np.array([0]), np.array([0]))
    total.update(np.array([2, 2]), np.array([1, 1]))
    assert left.matrix().tolist() == [[2, 0], [1, 1]] and left.accuracy() == 0.75
    assert total.matrix().tolist() == [[1, 0, 0], [1, 1, 0], [0, 2, 1]] and total.accuracy() == 0.5


def test_an_infinite_key_fits_a_checkpoint_but_not_json(tmp_path):
    slices, restored = fm.Slices([0, 1], [0, 1], by=[1.5, np.inf]), fm.Slices()
    restored.load_state_dict(slices.state_dict())
    assert list(restored) == [1.5, np.inf]
    with pytest.raises(ValueError, match="a finite number or None, not inf"):
        slices.save(tmp_path / "counts")


TYPED = """
from typing import Any, assert_type
import numpy as np
import fastmetrics as fm
from fastmetrics import entities

Array = np.ndarray[Any, Any]
c = fm.Confusion([0], [0])
assert_type(fm.f1_score([0], [0]), float)
assert_type(fm.fbeta_score([0], [0], beta=2, average="macro", zero_division=0), float)
assert_type(fm.recall_score([0], [0], average=None), Array)
assert_type(fm.roc_auc_score([0], [0]), float)
assert_type(fm.classification_report([0], [0]), str)
assert_type(fm.classification_report([0], [0], output_dict=True), dict[str, Any])
assert_type(c.jaccard(average=None), Array)
assert_type(c.fbeta(2, average="micro"), float)
assert_type(c.renamed(["a"]).scores("f1"), dict[str, float])
assert_type(fm.evaluate("f", true="t", pred="p"), fm.Confusion)
assert_type(fm.evaluate("f", true="t", pred="p", by="b"), fm.Slices)
assert_type(fm.evaluate("f", true="t", score="s"), fm.Scores)
assert_type(fm.evaluate("f", true="t", score="s", threshold=0.5), fm.Confusion)
assert_type(fm.Slices([0], [0], by=["a"])["a"], fm.Confusion)
assert_type(fm.Slices([0], [0], by=["a"]).update([0], [0], by=["b"]).total, fm.Confusion)
assert_type(fm.Slices([0], y_score=[0.5], by=["a"], logits=True).get("a"), fm.Scores | None)
assert_type(fm.Slices(ignore=255).update([0], y_score=[0.5], by=["a"]).total, Any)
assert_type(fm.Slices({"a": c}).update({"b": c}), None)
fm.Slices().interval("f1", zero_division="quiet")  # type: ignore[arg-type]
assert_type(entities.f1_score([["O"]], [["O"]]), float)
fm.f1_score([0], [0], average="marco")  # type: ignore[call-overload]
c.matrix(normalize="rows")  # type: ignore[arg-type]
"""


@pytest.mark.heavy
def test_what_a_type_checker_sees(tmp_path):
    command = [sys.executable, "-m", "mypy", "--cache-dir", tmp_path, "--config-file=", "--strict"]
    command += ["--follow-imports=silent", "-c", TYPED]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout
