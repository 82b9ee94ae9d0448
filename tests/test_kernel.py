"""The kernels against a naive oracle, under every set of loops that this CPU can run."""

import collections

import numpy as np
import pytest
import scipy.sparse as sp
from support import DTYPES, EDGES, LAYOUTS, laid_out, naive_cells, pick, predictions, some_labels

import fastmetrics as fm
from fastmetrics import _core
from fastmetrics._counting.distinct import distinct_rows
from fastmetrics._counting.labels.multilabel import count_each_row, count_multilabel
from fastmetrics._counting.labels.pairs import count_cells, count_classes
from fastmetrics._counting.table import PRED, TRUTH
from fastmetrics._inputs.column import Column
from fastmetrics._inputs.targets import read_both

PATTERNS = ["random", "sorted", "runs", "late"]


def check_against_oracle(truth, pred, weights=None):
    expected = naive_cells(truth, pred, weights)
    labels = sorted({label for cell in expected for label in cell})
    columns = Column("truth", truth), Column("pred", pred)

    cells = count_cells(*columns, weights)
    assert cells.labels.tolist() == labels
    pairs = zip(
        cells.labels[cells[TRUTH]].tolist(), cells.labels[cells[PRED]].tolist(), strict=True
    )
    assert dict(zip(pairs, cells.amounts.tolist(), strict=True)) == expected
    assert cells.amounts.size == len(expected)

    tp, fp, fn = (collections.Counter() for _ in range(3))
    for (t, p), amount in expected.items():
        tp[t] += amount * (t == p)
        fp[p] += amount * (t != p)
        fn[t] += amount * (t != p)
    counts = count_classes(*columns, weights)
    assert counts.labels.tolist() == labels
    for found, wanted in ((counts.tp, tp), (counts.fp, fp), (counts.fn, fn)):
        assert found.tolist() == [wanted[label] for label in labels]


def some_weights(rng, n):
    """Quarters, so that float sums are exact in any order."""
    dtype = pick(rng, DTYPES)
    weights = rng.integers(-2 if dtype[0] in "if" else 0, 5, n) / (4 if dtype[0] == "f" else 1)
    return laid_out(weights.astype(dtype), pick(rng, LAYOUTS))


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_size_and_pattern(instruction_set, dtype):
    rng = np.random.default_rng(DTYPES.index(dtype))
    for n in EDGES:
        for pattern in PATTERNS:
            check_against_oracle(*predictions(rng, some_labels(rng, dtype), n, pattern))


@pytest.mark.parametrize("seed", range(8))
def test_mixed_types_layouts_weights_and_threads(instruction_set, eager_threads, seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        n, pattern = pick(rng, EDGES), pick(rng, PATTERNS)
        truth, pred = predictions(rng, some_labels(rng, pick(rng, DTYPES)), n, pattern)
        if rng.random() < 0.5:
            pred, _ = predictions(rng, some_labels(rng, pick(rng, DTYPES)), n, pattern)
        truth, pred = laid_out(truth, pick(rng, LAYOUTS)), laid_out(pred, pick(rng, LAYOUTS))
        check_against_oracle(truth, pred, some_weights(rng, n) if rng.random() < 0.5 else None)


@pytest.mark.parametrize("stray", [None, 2, -1, 2**32, 2**32 + 1])
def test_zeros_and_ones_of_two_widths(instruction_set, stray):
    rng = np.random.default_rng(0)
    for at in (0, 1023, 1024, 4999):
        wide, narrow = (rng.random(5000) < 0.3).astype(np.int64), rng.random(5000) < 0.6
        wide[at] = stray or 0
        check_against_oracle(wide, narrow)
        check_against_oracle(narrow, wide)
    check_against_oracle(np.zeros(3000, np.int64), np.zeros(3000, bool))
    keys = np.arange(3).repeat(1500)
    images = (side[:4500].reshape(3, 30, 50) for side in (wide, narrow))
    slices = fm.Slices(*images, by=np.arange(3))
    for key in range(3):
        rows = np.flatnonzero(keys == key)
        assert slices[key].accuracy() == np.mean(wide[rows] == narrow[rows])


@pytest.mark.parametrize("dtype", ["i1", "u1"])
@pytest.mark.parametrize("classes", [3, 4, 6, 7, 16, 17])
def test_bytes_with_few_classes(instruction_set, dtype, classes):
    """A class may come late, on one side only, or after rows that other shortcuts took."""
    rng = np.random.default_rng(classes)
    for n, late in ((65_536, 0), (65_536, 65_535), (70_001, 40_000), (70_001, 70_000)):
        labels = rng.permutation([0, 127, 128, 255, *rng.permutation(np.arange(1, 127))[:13]])
        labels = labels[:classes].astype(dtype)
        sides = labels[rng.integers(1, classes, (2, n))]
        sides[:, : n % 2 * 9000] = labels[1]
        sides[:, 50_000:60_000] = labels[2]
        sides[rng.integers(2), late] = labels[0]
        check_against_oracle(*sides)


def test_threads_that_see_few_classes_and_many_add_up(instruction_set, eager_threads):
    rng = np.random.default_rng(0)
    sides = np.hstack([rng.integers(low, 3, (2, 200_000), "i1") for low in (0, -40)])
    check_against_oracle(*sides)
    check_against_oracle(*sides[:, ::-1].copy())


@pytest.mark.parametrize("step", [1, -1, 300, -(2**40)])
def test_labels_that_keep_leaving_the_table(instruction_set, step):
    truth = np.arange(30_000) * step
    check_against_oracle(truth, np.roll(truth, 1))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("bad", [0.5, -1e-3, np.nan, np.inf, -np.inf])
def test_one_bad_float_is_found_anywhere(instruction_set, dtype, bad):
    for at in (0, 33, 1024, 9000, 9999):
        pred = (np.arange(10_000) % 2).astype(dtype)
        truth, pred[at] = pred.copy(), bad
        with pytest.raises(ValueError, match=rf"y_pred .* position {at}\b"):
            fm.accuracy_score(truth, pred)


def test_values_that_differ_in_bits_only_are_one_class(instruction_set):
    zeros = np.tile([0.0, -0.0], 2000)
    assert fm.confusion_matrix(zeros, zeros[::-1].copy(), labels=[0, 1])[0, 0] == 4000
    odd_bools = np.tile(np.uint8([2, 255, 0, 1]), 1000).view(bool)
    assert fm.accuracy_score(odd_bools, np.tile([True, True, False, True], 1000)) == 1


@pytest.mark.heavy
def test_counts_are_exact_past_32_bits():
    n = 2**32 + 5
    previous = fm.set_num_threads(1)
    try:
        ones = np.broadcast_to(np.int64(1), n)
        assert fm.confusion_matrix(ones, ones, labels=[0, 1]).tolist() == [[0, 0], [0, n]]
    finally:
        fm.set_num_threads(previous)


def test_a_million_classes_need_no_matrix():
    truth = np.arange(1_000_000)
    assert fm.recall_score(truth, truth // 2 * 2, average="macro") == 0.5
    assert fm.balanced_accuracy_score(truth * 2**40, truth // 2 * 2**41) == 0.5
    with pytest.raises(MemoryError, match=r"1,000,000 classes.*top_confusions"):
        fm.confusion_matrix(truth, truth)


@pytest.mark.parametrize("seed", range(6))
def test_multilabel(instruction_set, eager_threads, seed):
    rng = np.random.default_rng(seed)
    for _ in range(15):
        shape = pick(rng, [(1, 2), (3, 31), (700, 3), (300, 33), (40, 100), (3, 9000), (20_000, 2)])
        t, p = rng.random((2, *shape)) < pick(rng, [0.02, 0.5, 1.0])
        weights = some_weights(rng, shape[0]) if rng.random() < 0.4 else None
        sides = [
            pick(rng, [sp.csr_array, sp.csc_matrix, sp.coo_array])(side.astype("i1"))
            if rng.random() < 0.3
            else laid_out(side.astype(pick(rng, DTYPES)), pick(rng, [*LAYOUTS, "fortran"]))
            for side in (t, p)
        ]
        counts = count_multilabel(*read_both(*sides), weights)
        w = np.ones(shape[0]) if weights is None else weights.astype(float)
        outcomes = {"tp": t & p, "fp": ~t & p, "fn": t & ~p, "tn": ~t & ~p}
        for name, mask in outcomes.items():
            assert getattr(counts, name).tolist() == (w @ mask).tolist()
        by_row = np.stack([outcomes[name].sum(axis=1) for name in ("tp", "fp", "fn")], axis=1)
        assert np.array_equal(count_each_row(*read_both(*sides), None), by_row)


def test_multilabel_byte_counters_do_not_wrap(instruction_set):
    ones = np.ones((300, 9000), np.uint8)
    assert (fm.multilabel_confusion_matrix(ones, ones)[:, 1, 1] == 300).all()
    assert (fm.multilabel_confusion_matrix(ones, ones, samplewise=True)[:, 1, 1] == 9000).all()


@pytest.mark.parametrize("largest", [5, 1000, 2**30])
@pytest.mark.parametrize("weighted", [False, True])
def test_distinct_rows(largest, weighted):
    rng = np.random.default_rng(0)
    columns = rng.integers(largest, size=(3, 200))[:, rng.integers(200, size=2000)]
    weights = some_weights(rng, 2000) if weighted else None
    expected, places = np.unique(columns, axis=1, return_inverse=True)
    found, amounts = distinct_rows(list(columns), weights)
    assert np.array_equal(found, expected)
    assert np.array_equal(amounts, np.bincount(places.ravel(), weights))


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", ">u2", "i4", "u4", "i8", ">i8", "u8"])
def test_equal_rows_are_those_that_numpy_finds(instruction_set, dtype):
    rng, width = np.random.default_rng(0), np.dtype(dtype).itemsize
    for n in (1, 15, 16, 17, 127, 128, 129, 8063, 8064, 8065, 70_000):
        # The odd byte leaves the rows unaligned, and bools get bytes other than 0 and 1.
        raw = rng.choice(np.array([0, 1, 128], "u1"), (2, n * width + 1), p=[0.8, 0.1, 0.1])
        truth, pred = (side[1:].view(dtype) for side in raw)
        same = truth == pred if dtype != "?" else (raw[0, 1:] > 0) == (raw[1, 1:] > 0)
        start, stop = sorted(rng.integers(n + 1, size=2))
        assert _core.count_equal(truth, pred) == same.sum()
        assert _core.count_equal(truth, pred, start, stop) == same[start:stop].sum()
        assert _core.count_equal(truth, truth) == n


def test_equal_rows_are_not_counted_where_bits_could_mislead():
    rows = np.arange(4)
    unfit = [rows.astype(dtype) for dtype in ("f8", "m8[s]", "O", "U1")]
    unfit += [rows.tolist(), np.ma.array(rows), rows.reshape(4, 1), rows[::-1], rows[:0]]
    unfit += [np.array(1), np.arange(8)[::2]]
    assert [_core.count_equal(each, each) for each in unfit] == [-1] * len(unfit)
    for other in [*unfit, rows[:3], *(rows.astype(dtype) for dtype in ("u8", ">i8", "i2"))]:
        assert _core.count_equal(rows, other) == _core.count_equal(other, rows) == -1
    for start, stop in ((-1, 2), (3, 2), (0, 5), (5, -1), (0, -2)):
        with pytest.raises(ValueError, match="range of rows"):
            _core.count_equal(rows, rows, start, stop)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4"])
@pytest.mark.parametrize("classes", [3, 17, 100, 200])
def test_narrow_labels_at_the_ends_of_their_type(instruction_set, dtype, classes):
    rng, ends = np.random.default_rng(classes), np.iinfo(dtype)
    for first, stray in ((ends.min, ends.max), (ends.max - classes + 1, ends.min)):
        sides = (first + rng.integers(classes, size=(2, 25_001))).astype(dtype)
        check_against_oracle(*sides)
        sides[rng.integers(2), 20_000] = stray  # it would wrap into the window of the others
        check_against_oracle(*sides)


@pytest.mark.parametrize(
    "dictionary", [["a", "b", "c", "d"], ["d", "a", "c", "b"], ["b", "a", "b", "c"], [7, -1, 9, 3]]
)
def test_sides_with_one_dictionary(dictionary):
    dictionary = np.array(dictionary)
    codes = np.random.default_rng(0).choice(np.array([0, 2, 3], "i1"), (2, 30_000))
    truth, pred = Column("truth", codes[0], dictionary), Column("pred", codes[1], dictionary.copy())
    expected = naive_cells(*dictionary[codes], None)
    cells, counts = count_cells(truth, pred, None), count_classes(truth, pred, None)
    labels = sorted({t for t, _ in expected})
    assert cells.labels.tolist() == counts.labels.tolist() == labels
    pairs = zip(cells.labels[cells[TRUTH]], cells.labels[cells[PRED]], strict=True)
    assert dict(zip(pairs, cells.amounts, strict=True)) == expected
    assert counts.tp.tolist() == [expected[label, label] for label in labels]
    for bad in (-1, 4):
        codes[1, 29_000] = bad
        with pytest.raises(ValueError, match=f"pred has code {bad} at position 29000"):
            count_classes(truth, pred, None)
