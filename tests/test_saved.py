"""Saved counts. The fixtures were written by earlier code, and must never be regenerated."""

import base64
import json
import os
import pickle

import numpy as np
import pytest
from support import ROOT

import fastmetrics as fm

FIXTURES = ROOT / "tests/fixtures"


def test_version_1_opens():
    for c in (
        fm.Confusion.load(FIXTURES / "v1-weighted.json"),
        pickle.loads((FIXTURES / "v1-weighted.pickle").read_bytes()),
    ):
        assert (c.labels, c.n_samples, c.total_weight) == (["dog", "cat", "猫", "void"], 5, 8.0)
        assert c.matrix().tolist() == [[0, 1, 0, 2], [0, 1, 0, 0], [0, 0, 4, 0], [0, 0, 0, 0]]
        assert c.update(["void"], ["cat"]).recall(average="macro") == 0.5
    c = fm.Confusion.load(FIXTURES / "v1-multilabel.json")
    assert (c.accuracy(), c.recall(average="samples"), c.recall(average="micro")) == (
        0.5,
        0.75,
        0.75,
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":4', "version 4.*install a newer"),
        ("fastmetrics counts", "other", "not a file of saved counts"),
        ("}\n", "", "damaged"),
        ('"n_samples":3', '"n_samples":4', "do not add up"),
        ('"amount":[1,2]', '"amount":[1,3]', "do not add up"),
        ('"amount":[1,2]', '"amount":[4,-1]', "negative"),
        ('"amount":[1,2]', '"amount":[1,NaN]', "not finite"),
        ('"true":[0,1]', '"true":[0,2]', "out of range"),
        ('"true":[0,1]', '"true":[0,0]', "cell is repeated"),
        ('"values":[5,6]', '"values":[5,5]', "label is repeated"),
        ('"values":[5,6]', '"values":[5,"6"]', "wrong type"),
        ('"weights":"none",', "", "'weights' is missing"),
    ],
)
def test_damage_is_named(tmp_path, old, new, message):
    path = tmp_path / "run.json"
    fm.Confusion([5, 6, 6], [6, 6, 6]).save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=rf"run\.json.*{message}"):
        fm.Confusion.load(path)


def test_a_file_reformatted_by_another_tool_opens(tmp_path):
    document = json.loads((FIXTURES / "v1-weighted.json").read_text())
    text = json.dumps(document, indent=2, sort_keys=True).replace(".0", "")
    (tmp_path / "run.json").write_text(text, encoding="utf-16")
    assert fm.Confusion.load(tmp_path / "run.json").total_weight == 8


@pytest.mark.parametrize("failure", [OSError(28, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_no_other(tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    fm.Confusion([0], [0]).save(tmp_path / "run.json")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        fm.Confusion([0, 1], [0, 1]).save(tmp_path / "run.json")
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]
    assert fm.Confusion.load(tmp_path / "run.json").n_samples == 1


def test_version_2_opens():
    scores = fm.Slices.load(FIXTURES / "v2-scores.json")
    fresh = fm.Scores([0, 1, 1], [0.1, 0.8, 0.4], max_bins=2)
    for name in ("roc_auc", "log_loss", "brier_score", "calibration_error"):
        assert scores["a"].bounds(name) == fresh.bounds(name)
    groups = fm.Confusion.load(FIXTURES / "v2-groups.json")
    fresh = fm.Confusion(list("xyyxyx"), list("xyxxyy"), groups=[7, 7, 8, 8, 9, 9])
    assert groups.interval("f1_macro") == fresh.interval("f1_macro")


def test_version_3_opens():
    scores = fm.Slices.load(FIXTURES / "v3-packed-scores.json")
    fresh = fm.Slices([0, 1, 1, 0, 1], y_score=[0.1, 0.8, 0.4, 0.4, 0.3], by=list("aaaab"))
    assert scores["a"].score("roc_auc") == 0.875
    for name in ("roc_auc", "average_precision", "log_loss", "calibration_error"):
        assert scores.total.bounds(name) == fresh.total.bounds(name)


@pytest.mark.parametrize(
    ("dtype", "weighted", "max_bins", "most_bytes"),
    [
        ("f8", False, None, 14),
        ("f4", False, None, 9),
        ("f8", True, None, 33),
        ("f8", False, 4000, 25),
    ],
)
def test_many_bins_are_packed_and_lose_nothing(dtype, weighted, max_bins, most_bytes, tmp_path):
    rng, rows = np.random.default_rng(0), 120_000
    truth, scores = rng.integers(2, size=rows), rng.random(rows).astype(dtype)
    weights, keys = (
        rng.random(rows) if weighted else None,
        rng.choice(list("zyxwvutsabcdefghijklmnopqr"), rows),
    )
    counted = fm.Slices(truth, y_score=scores, by=keys, sample_weight=weights, max_bins=max_bins)
    counted.save(path := tmp_path / "s.json")
    state = counted.state_dict()
    assert state["version"] == 3
    assert json.loads(json.dumps(state)) == state
    assert len(json.dumps(state["scores"]["packed_bins"])) < most_bytes * rows
    for copy in (fm.Slices.load(path), pickle.loads(pickle.dumps(counted))):
        assert copy.state_dict()["scores"] == state["scores"]
        for name in ("roc_auc", "average_precision"):
            assert copy["z"].bounds(name) == counted["z"].bounds(name)


def packed(*values, dtype="float64"):
    return {"type": dtype, "base64": base64.b64encode(np.array(values, dtype).tobytes()).decode()}


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("least", packed(0.1, 0.4, 0.8), "differ in length"),
        ("least", packed(0.4, 0.1, 0.8, 0.3), "out of order"),
        ("least", packed(0.1, 0.4, np.nan, 0.3), "out of range"),
        ("greatest", packed(0.1, 0.3, 0.8, 0.3), "out of order"),
        ("negatives", packed(2, 1, 0, 0, dtype="uint8"), "do not add up"),
        ("negatives", packed(3, -1, 0, 0), "out of range"),
        ("negatives", packed(1, 1, 0, 0, dtype="int64"), "type of 'negatives' is unknown"),
        ("negatives", {"type": "uint16", "base64": "AQEA"}, "'negatives' is not base64"),
        ("negatives", {"type": "uint8", "base64": "AQE*AAA=="}, "'negatives' is not base64"),
        ("negatives", {"type": "uint8", "base64": "AQEAAé=="}, "'negatives' is not base64"),
        ("negatives", {"type": "uint8"}, "'base64' is missing"),
        ("negatives", [1, 1, 0, 0], "'negatives' cannot be"),
        ("size", [3, 10**15], "'size' does not fit"),
    ],
)
def test_damage_to_packed_bins_is_named(tmp_path, key, value, message):
    document = json.loads((FIXTURES / "v3-packed-scores.json").read_text())
    document["scores"]["curves" if key == "size" else "packed_bins"][key] = value
    (path := tmp_path / "run.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=rf"run\.json is damaged.*{message}"):
        fm.Slices.load(path)


@pytest.mark.parametrize(
    ("make", "fill"),
    [
        (
            lambda: fm.Confusion(ignore=9),
            lambda c: c.update([0, 1, 9], [1, 1, 0], groups=[1, 2, 2]),
        ),
        (lambda: fm.Scores(ignore=9), lambda s: s.update([0, 1, 9], [0.2, 0.7, 0.1])),
        (
            lambda: fm.Slices(ignore=9),
            lambda s: s.update([0, 1, 9], [1, 1, 0], by={"k": list("aba")}),
        ),
        (lambda: fm.Slices(max_bins=4), lambda s: s.update([0, 1], y_score=[0.2, 0.7], by=[5, 6])),
    ],
)
def test_a_state_is_plain_data_and_a_reset_keeps_the_options(make, fill):
    counted, other = fill(make()), fill(fill(make()))
    state = counted.state_dict()
    assert json.loads(json.dumps(state)) == state != other.state_dict()
    other.load_state_dict(state)
    assert other.state_dict() == state
    assert fill(other).state_dict() == fill(fill(make())).state_dict()
    counted.reset()
    other.load_state_dict(counted.state_dict())
    assert fill(counted).state_dict() == fill(other).state_dict() == state
