"""Counting batch by batch gives what counting at once gives, whichever way a batch takes."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastmetrics as fm
from fastmetrics._counting import running

OPTIONS = [{}, {"ignore": 1}, {"labels": [2, 0, 77]}, {"labels": [3, 0], "ignore": 1}]


def assert_same(ours, expected):
    assert ours.n_samples == expected.n_samples
    assert repr(ours.labels) == repr(expected.labels)
    for mine, theirs in zip(*(c.per_class(zero_division=0) for c in (ours, expected)), strict=True):
        assert repr(mine) == repr(theirs)
    assert ours.top_confusions(10**6) == expected.top_confusions(10**6)


def at_once(batches, **options):
    return fm.Confusion(*map(np.concatenate, zip(*batches, strict=True)), **options)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("seed", range(12))
def test_mixed_types_count_as_in_the_general_way(seed, options):
    rng = np.random.default_rng(seed)
    types = rng.choice(["?", "?", "i1", "u1", ">i2", "u4", "i8", "u8", "f4"], 1 + seed % 4)
    ours, general = fm.Confusion(**options), fm.Confusion(**options)
    for _ in range(12):
        rows = rng.choice([0, 1, 7, 1024, 1025, 16384, 16385])
        t, p = (rng.integers(5, size=2 * rows).astype(rng.choice(types))[::-2] for _ in "tp")
        ours.update(t, p)
        general += fm.Confusion(t, p, **options)
        if rng.random() < 0.3:
            assert_same(ours, pickle.loads(pickle.dumps(general)))
    assert_same(ours, pickle.loads(pickle.dumps(general)))


@pytest.mark.parametrize("rows", [50, 1500])
@pytest.mark.parametrize("options", OPTIONS)
def test_labels_outgrow_the_table(rows, options):
    rng, ours, batches = np.random.default_rng(0), fm.Confusion(**options), []
    wide = [np.arange(-5, 300), np.arange(900) * 10**9, [-(2**63), 2**63 - 1], np.arange(4)]
    for values in [[0, 1], np.arange(9), *wide]:
        for _ in range(8):
            batches.append(rng.choice(values, (2, rows)))
            ours.update(*batches[-1])
    expected = at_once(batches, **options)
    for each in (ours + fm.Confusion(), pickle.loads(pickle.dumps(ours)), ours):
        assert_same(each, expected)


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_reading_after_each_batch_merges_no_cells(monkeypatch, text, weighted):
    rng, merges, add_tallies = np.random.default_rng(0), [], running.add_tallies
    monkeypatch.setattr(running, "add_tallies", lambda p: merges.append(len(p)) or add_tallies(p))
    t, p = rng.integers(40, size=(2, 600)).astype(str if text else int)
    weights = rng.integers(1, 9, 600) / 4 if weighted else None
    ours = fm.Confusion()
    for stop in range(20, 601, 20):
        new, seen = (weights[start:stop] if weighted else None for start in (stop - 20, 0))
        ours.update(t[stop - 20 : stop], p[stop - 20 : stop], sample_weight=new)
        expected = fm.f1_score(t[:stop], p[:stop], sample_weight=seen, average="macro")
        assert ours.f1(average="macro") == pytest.approx(expected, rel=1e-12)
    assert max(merges) == 1
    assert_same(ours, fm.Confusion(t, p, sample_weight=weights))


def test_huge_integer_weights_do_not_wrap():
    ours = fm.Confusion()
    for _ in range(10):
        assert ours.update([0, 1], [0, 0], sample_weight=[2**60, 2**60]).accuracy() == 0.5


@pytest.mark.parametrize(
    "bad",
    [np.array([0, 0.5]), np.array(["a", "b"]), np.arange(3), np.ma.array([0, 1], mask=[0, 1])],
)
def test_a_refused_batch_changes_nothing(bad):
    good = np.array([5, 6])
    ours = fm.Confusion(good, good).update(good, good)
    with pytest.raises(ValueError, match=r"y_pred|samples"):
        ours.update(good, bad)
    assert ours.matrix().tolist() == [[2, 0], [0, 2]]


@pytest.mark.parametrize(
    "ours",
    [fm.Confusion(["a"], ["b"]), fm.Confusion(ignore="a"), fm.Confusion(multilabel=True)],
)
def test_integers_are_refused_where_they_do_not_belong(ours):
    with pytest.raises(ValueError, match=r"holds text|multilabel"):
        ours.update(np.arange(2), np.arange(2))


def test_threads_see_whole_batches():
    ours, t = fm.Confusion(), np.arange(3000) % 2

    def work(number):
        for step in range(100):
            ours.update(t + number, t * 0 + number)
            assert step % 10 or ours.accuracy() == 0.5

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert ours.n_samples == ours.matrix().sum() == 400 * t.size


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_sees_whole_batches():
    t = np.arange(3000) % 7
    ours = fm.Confusion(t, t)
    with ThreadPoolExecutor(1) as pool:
        updates = pool.submit(lambda: [ours.update(t, t) for _ in range(5000)])
        for _ in range(3):
            if not (child := os.fork()):
                status = 1
                try:
                    status = int(ours.update(t, t).matrix().sum() % t.size != 0)
                finally:
                    os._exit(status)
            assert os.waitpid(child, 0)[1] == 0
        updates.result()


def test_updating_a_slice_leaves_the_others():
    t = np.array([0, 1, 1, 0])
    slices = fm.Slices(t, t, by=["a", "a", "b", "b"])
    for _ in range(3):
        slices["a"].update(t, 1 - t)
    slices.update(t, t, by=["a", "b", "b", "b"])
    slices["a"].update(t, t)
    assert slices["a"].matrix().tolist() == [[4, 6], [6, 3]]
    assert slices["b"].matrix().tolist() == [[2, 0], [0, 3]]
    assert slices.total.n_samples == 24
