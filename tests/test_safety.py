"""Invalid or changing input must not lead out of bounds. `.ci/sanitize` runs these instrumented."""

import contextlib
import threading

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp

import fastmetrics as fm
from fastmetrics import _core


def while_changing(array, values, call):
    """Any answer or error will do for such input, but not a stray read or write."""
    stop, rng, before = threading.Event(), np.random.default_rng(0), array.copy()
    expected = call()

    def scribble():
        while not stop.is_set():
            at = rng.integers(array.size, size=5000)
            array.put(at, rng.choice(values, 5000))
            array[...] = before

    writer = threading.Thread(target=scribble)
    writer.start()
    try:
        for _ in range(25):
            with contextlib.suppress(ValueError, IndexError):
                call()
    finally:
        stop.set()
        writer.join()
    assert call() == expected


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("classes", "run"), [(2, 1), (10, 1), (10, 100), (5000, 1)])
def test_labels_change_during_a_count(instruction_set, classes, run):
    truth = np.arange(100_000) // run % classes
    values = [-(2**63), -1, 3, 70_000, 2**63 - 1]
    while_changing(truth, values, lambda: fm.f1_score(truth, truth[::-1], average="macro"))
    while_changing(truth, values, lambda: fm.Confusion(truth, truth).accuracy())


@pytest.mark.filterwarnings("ignore")
def test_structures_change_during_a_count():
    wild = [-(2**31), -1, 0, 7, 2**31 - 1]
    matrix = sp.csr_array(np.random.default_rng(0).random((20_000, 9)) < 0.5)
    for part in (matrix.indices, matrix.indptr):
        while_changing(part, wild, lambda: fm.f1_score(matrix, matrix, average="samples"))
    dense = matrix.toarray().astype("u1")
    while_changing(
        dense, [2, 255], lambda: fm.hamming_loss(dense, dense, sample_weight=np.ones(20_000))
    )
    offsets, codes = np.arange(50_001, dtype="i4"), np.arange(50_000, dtype="i4") % 2
    text = pa.Array.from_buffers(
        pa.string(), 50_000, [None, pa.py_buffer(offsets), pa.py_buffer(b"ab" * 25_000)]
    )
    # The last offset is the only record of the data's size, so it has to be trusted.
    while_changing(offsets[:-1], wild, lambda: fm.accuracy_score(text, text))
    coded = pa.DictionaryArray.from_arrays(pa.array(codes), ["a", "b"])
    while_changing(codes, wild, lambda: fm.accuracy_score(coded, coded))
    scores, flags = np.linspace(0, 1, 50_000), codes > 0
    while_changing(scores, [np.nan, -1], lambda: fm.average_precision_score(flags, scores))
    while_changing(flags, [False, True], lambda: fm.roc_auc_score(flags, scores))


@pytest.mark.parametrize("bad", [-1, 3, 2**31 - 1])
def test_invalid_codes_offsets_and_indices(bad):
    coded = pa.DictionaryArray.from_arrays(
        pa.array([0, bad, 1], pa.int32()), ["a", "b"], safe=False
    )
    with pytest.raises(ValueError, match=f"code {bad} at position 1"):
        fm.accuracy_score(coded, ["a"] * 3)
    offsets = pa.py_buffer(np.array([0, bad, 2], "i4"))
    text = pa.Array.from_buffers(pa.string(), 2, [None, offsets, pa.py_buffer(b"ab")])
    with pytest.raises(ValueError, match="not a valid Arrow array"):
        fm.accuracy_score(text, ["a"] * 2)
    for part in ("indices", "indptr"):
        matrix = sp.eye_array(2, format="csr")
        getattr(matrix, part)[1] = bad
        with pytest.raises(ValueError, match="not a valid CSR matrix"):
            fm.accuracy_score(matrix, np.eye(2))
    assert not _core.rank_of_truth(np.ones((1, 3)), np.array([bad], "i8"), np.empty(1, "i8"))
