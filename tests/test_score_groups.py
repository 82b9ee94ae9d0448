"""Scores with groups, and groups that several columns name."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import fastmetrics as fm
from fastmetrics._counting.groups import group_keys, join_group_columns
from fastmetrics._counting.scores import bins, tables
from fastmetrics._inputs.column import Column

ROWS = 1200


def scored(task):
    rng = np.random.default_rng(0)
    if task == "binary":
        y = rng.integers(0, 2, ROWS)
        return y, 40 * rng.normal(y, 1) - 20, {"logits": True}
    if task == "classes":
        return rng.integers(0, 3, ROWS), rng.dirichlet([1, 1, 1], ROWS), {}
    return rng.integers(0, 2, (ROWS, 3)), rng.random((ROWS, 3)), {"multilabel": True}


def figures(counts):
    names = ["roc_auc", "average_precision_micro", "log_loss", "calibration_error"]
    return [(counts.score(name), *counts.bounds(name)) for name in names]


def group_count(counts):
    return len(counts.state_dict()["groups"]["keys"])


@pytest.mark.parametrize("task", ["binary", "classes", "multilabel"])
@pytest.mark.parametrize("max_bins", ["auto", 8, None])
@pytest.mark.parametrize("weighted", [False, True])
def test_no_value_depends_on_groups(task, max_bins, weighted, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_SEGMENTS_AT_ONCE", 16)
    y, p, options = scored(task)
    options["max_bins"] = max_bins
    groups = np.array([f"g{each}" for each in np.arange(ROWS) * 7 % 50])
    w = np.arange(ROWS) % 5 if weighted else None
    expected = figures(fm.Scores(y, p, sample_weight=w, **options))
    whole = fm.Scores(y, p, sample_weight=w, groups=groups, **options)
    parts = [
        fm.Scores(
            y[at], p[at], sample_weight=w if w is None else w[at], groups=groups[at], **options
        )
        for at in (slice(30), slice(30, None))
    ]
    whole.save(tmp_path / "s.json")
    assert json.loads((tmp_path / "s.json").read_text())["version"] == 3
    loaded = fm.Scores.load(tmp_path / "s.json")
    for counts in (whole, sum(parts), loaded, pickle.loads(pickle.dumps(parts[1])) + parts[0]):
        np.testing.assert_allclose(figures(counts), expected, rtol=1e-12)
        assert group_count(counts) == 50
    assert loaded.state_dict() == whole.state_dict()


def test_groups_change_neither_the_bins_of_slices_nor_of_their_total(monkeypatch, tmp_path):
    monkeypatch.setattr(bins, "_BINS_IN_ALL", 64)
    monkeypatch.setattr(bins, "_FEWEST_BINS", 4)
    y, p, options = scored("binary")
    by, groups = np.arange(ROWS) % 6, np.arange(ROWS) // 14
    plain = fm.Slices(y, y_score=p, by=by, **options)
    grouped = fm.Slices(y[:500], y_score=p[:500], by=by[:500], groups=groups[:500], **options)
    grouped.update(y[500:], y_score=p[500:], by=by[500:], groups=groups[500:])
    grouped.save(tmp_path / "s.json")
    for each in (grouped, fm.Slices.load(tmp_path / "s.json")):
        assert (
            each.table("roc_auc")["roc_auc"].tolist() == plain.table("roc_auc")["roc_auc"].tolist()
        )
        assert figures(each.total) == figures(plain.total)
        assert str(each) == str(plain)


def test_scores_with_groups_do_not_add_to_scores_without():
    with pytest.raises(ValueError, match="with groups do not add"):
        fm.Scores([0, 1], [0.1, 0.9], groups=[1, 2]).update([0], [0.3])


def test_bins_that_moved_to_another_group_are_refused():
    state = fm.Scores([0, 1, 1], [0.1, 0.9, 0.4], groups=[1, 2, 2]).state_dict()
    state["scores"]["curves"]["size"] = [2, 1]
    with pytest.raises(ValueError, match="do not add up"):
        fm.Scores().load_state_dict(state)


@pytest.mark.parametrize("kind", [fm.Confusion, fm.Scores])
def test_groups_of_several_columns_add_across_batches_and_saving(kind):
    counts = kind([0, 1, 1], [0, 1, 0], groups={"site": [1, 12, 1], "bed": [23, 3, 23]})
    assert group_count(counts) == 2
    counts = pickle.loads(pickle.dumps(counts))
    counts.update([0, 1], [1, 1], groups=pd.DataFrame({"bed": [3.0, 12.0], "site": ["12", "3"]}))
    assert group_count(counts) == 3
    with pytest.raises(ValueError, match="keys of 2 columns came before"):
        counts.update([0], [1], groups=["a"])
    with pytest.raises(ValueError, match="groups is empty in some rows"):
        counts.update([0], [1], groups={"site": [None], "bed": [3]})
    with pytest.raises(ValueError, match="columns of groups must agree"):
        counts.update([0], [1], groups={"site": [1], "bed": [3, 4]})


def test_the_text_of_a_file_names_the_groups_that_arrays_do():
    rows = np.arange(4)
    written = {
        "a": Column.of_entries("a", rows, ["7", "7.0", "007", "x\x1fy"]),
        "b": Column.of_entries("b", rows, ["True", "true", "2024-01-02 00:00:00", "z"]),
    }
    typed = {"a": [7, 7.0, "007", "x"], "b": [True, True, np.datetime64("2024-01-02"), "y\x1fz"]}
    ours, theirs = join_group_columns(written).decoded(), group_keys(typed)["group"].decoded()
    assert (ours == theirs).tolist() == [True, True, True, False]
    assert len(set(ours)) == 3


def test_compare_takes_groups_of_several_columns():
    rng = np.random.default_rng(1)
    y, old, new = rng.integers(0, 2, (3, 200))
    a, b = rng.integers(0, 6, (2, 200))
    found = [
        fm.compare(y, {"old": old, "new": new}, groups=groups).pair("new", "old")
        for groups in ({"a": a, "b": b}, 6 * a + b)
    ]
    assert found[0] == found[1]
