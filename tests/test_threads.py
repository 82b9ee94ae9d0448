import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn.metrics
from support import assert_same, predictions, run_python

import fastmetrics as fm
from fastmetrics._base import machine, threads


@pytest.mark.parametrize("labels", [np.arange(5), np.arange(3000), np.arange(500) * 2**50])
def test_no_bit_of_a_result_depends_on_the_thread_count(eager_threads, labels):
    rng = np.random.default_rng(0)
    truth, pred = predictions(rng, labels, 50_000, "sorted")
    weights = rng.lognormal(0, 4, truth.size)
    matrices = rng.integers(2, size=(2, truth.size, 3))
    results = set()
    for count in (1, 2, 3, 7):
        fm.set_num_threads(count)
        values = [
            fm.f1_score(truth, pred, average=None, sample_weight=weights, zero_division=0),
            fm.cohen_kappa_score(truth, pred, weights="linear", sample_weight=weights),
            fm.cohen_kappa_score(truth, pred, weights="quadratic"),
            fm.multilabel_confusion_matrix(*matrices, sample_weight=weights),
            fm.f1_score(*matrices, average="samples", sample_weight=weights, zero_division=0),
        ]
        results.add(np.concatenate([np.ravel(value) for value in values]).tobytes())
    assert len(results) == 1


@pytest.fixture
def two_threads():
    """With the real thresholds, so the input has to be long enough to pass them."""
    previous = fm.set_num_threads(2)
    yield
    fm.set_num_threads(previous)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", ["roc_auc_score", "average_precision_score", "roc_curve"])
def test_long_scores_are_ranked_on_threads(two_threads, name, weighted):
    rng = np.random.default_rng(0)
    truth = rng.random(200_000) < 0.3
    scores = (truth + rng.normal(size=truth.size)).round(1)  # many ties
    options = {"sample_weight": rng.integers(1, 9, truth.size) / 4 if weighted else None}
    ours, theirs = (getattr(m, name)(truth, scores, **options) for m in (fm, sklearn.metrics))
    assert_same(ours, theirs)
    assert fm.roc_auc_score(truth, scores + 100 * truth, **options) == pytest.approx(1)


@pytest.mark.parametrize("wrap", [lambda side: pd.Series(side, dtype="str"), pl.Series, pa.array])
def test_long_text_is_read_on_threads(two_threads, wrap):
    truth, pred = predictions(np.random.default_rng(0), range(3), 300_000)
    pred[::7] = 0  # so that the matrix is far from its transpose
    expected = np.bincount(3 * truth + pred).reshape(3, 3)
    truth, pred = (np.array(["a", "b", "c"], object)[side].tolist() for side in (truth, pred))
    assert_same(fm.confusion_matrix(wrap(truth), wrap(pred)), expected)
    assert_same(fm.Confusion(wrap(truth), wrap(pred)).matrix(), expected)
    with pytest.raises(ValueError, match="y_pred"):
        fm.accuracy_score(wrap(truth), wrap([*pred[1:], None]))


def test_many_callers_at_once(eager_threads):
    cases = [predictions(np.random.default_rng(k), range(k), 30_000) for k in range(2, 26)]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda case: fm.accuracy_score(*case), cases))
    assert found == [np.mean(truth == pred) for truth, pred in cases]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_after_fork_and_at_exit():
    code = """
        import atexit, os, numpy as np, fastmetrics as fm
        fm.set_num_threads(2)
        labels = np.arange(2_000_000) % 7
        fm.accuracy_score(labels, labels)
        if not os.fork():
            os._exit(int(fm.accuracy_score(labels, labels) * 7))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        atexit.register(lambda: print(fm.accuracy_score(labels, labels)))
    """
    assert run_python(code).split() == ["7", "1.0"]


def test_what_sets_the_number(monkeypatch):
    monkeypatch.setattr(threads, "usable_cpus", lambda: 8)
    monkeypatch.delenv("FASTMETRICS_NUM_THREADS", raising=False)
    for openmp, expected in (("", 8), ("3", 3), ("2,1", 2), ("64", 8), ("0", 8), ("many", 8)):
        monkeypatch.setenv("OMP_NUM_THREADS", openmp)
        assert threads.thread_count() == expected
    monkeypatch.setenv("FASTMETRICS_NUM_THREADS", "5")
    assert threads.thread_count() == 5
    assert fm.set_num_threads(2) is None
    assert threads.thread_count() == 2
    assert fm.set_num_threads(None) == 2
    monkeypatch.setenv("FASTMETRICS_NUM_THREADS", "-1")
    with pytest.raises(ValueError, match="FASTMETRICS_NUM_THREADS"):
        threads.thread_count()
    with pytest.raises(ValueError, match="at least 1"):
        fm.set_num_threads(0)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_affinity_is_obeyed():
    code = """
        import os
        from fastmetrics._base.machine import usable_cpus
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(usable_cpus())
    """
    assert run_python(code) == "1"


@pytest.mark.parametrize(
    ("group", "files", "quota"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "150000 100000"}, 1.5),
        ("0::/", {"cpu.max": "max 100000"}, np.inf),
        ("3:cpu,cpuacct:/x", {"cpu/cpu.cfs_quota_us": "400", "cpu/cpu.cfs_period_us": "100"}, 4),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, np.inf),
    ],
)
def test_container_quota(tmp_path, group, files, quota):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": group, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert machine.cpu_quota(tmp_path) == quota
