"""Curves with a bin for each score, which are built and measured a block at a time."""

import tracemalloc

import numpy as np
import pytest

import fastmetrics as fm
from fastmetrics._counting.scores import bins, exact

SHAPES = {
    "distinct": lambda rng, n: rng.normal(size=n),
    "float32": lambda rng, n: rng.random(n, np.float32),
    "ties": lambda rng, n: rng.integers(-20, 20, n) * 0.25,
    "one long tie": lambda rng, n: np.where(rng.random(n) < 0.7, -0.0, rng.integers(-9, 9, n) / 2),
    "one score": lambda rng, n: np.full(n, 0.5),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9, 1])
def test_bins_equal_a_naive_count(shape, share, monkeypatch):
    monkeypatch.setattr(exact, "_ROWS_AT_ONCE", 16)
    rng = np.random.default_rng(0)
    scores, positive = SHAPES[shape](rng, 1000), rng.random(1000) < share
    given = scores.copy()
    distinct, at = np.unique(scores, return_inverse=True)
    wanted = [distinct, distinct, np.bincount(at, ~positive), np.bincount(at, positive)]
    found = np.asarray(exact.exact_bins(positive, scores))
    assert np.array_equal(found.T, wanted)
    assert not np.signbit(found[found == 0]).any()
    assert np.array_equal(scores, given)


@pytest.mark.parametrize("max_bins", [None, 300])
@pytest.mark.parametrize("weighted", [False, True])
def test_blocks_change_no_figure(max_bins, weighted, monkeypatch):
    rng, rows = np.random.default_rng(1), 3000
    truth, keys = rng.integers(2, size=rows), rng.geometric(0.4, rows)
    scores, weights = (rng.normal(size=rows) + truth).round(3), rng.random(rows)

    def figures():
        counted = fm.Slices(
            truth,
            y_score=scores,
            by=keys,
            sample_weight=weights if weighted else None,
            max_bins=max_bins,
        )
        names = ("roc_auc", "average_precision")
        table = counted.table(*names)
        assert [table[name][1] for name in names] == [counted[2].score(name) for name in names]
        return np.concatenate([[*table[name], *counted.total.bounds(name)] for name in names])

    wanted = figures()
    monkeypatch.setattr(bins, "_BINS_AT_ONCE", 64)
    assert figures() == pytest.approx(wanted, rel=1e-13, nan_ok=True)


def test_exact_scores_take_little_more_memory_than_their_rows():
    rng, rows = np.random.default_rng(2), 2_000_000
    truth, scores = rng.random(rows) < 0.5, rng.random(rows)
    previous = fm.set_num_threads(1)
    tracemalloc.start()
    try:
        found = fm.Scores(truth, scores, max_bins=None).scores("roc_auc", "average_precision")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        fm.set_num_threads(previous)
    assert peak < 28 * rows
    assert found["roc_auc"] == fm.roc_auc_score(truth, scores)
    assert found["average_precision"] == pytest.approx(
        fm.average_precision_score(truth, scores), rel=1e-12
    )
