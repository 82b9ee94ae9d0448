"""The kernel's slice axis, called directly and compared with naive counting."""

import collections
import contextlib
import itertools
import math
import threading

import numpy as np
import pytest

from fastmetrics import _core

INTEGERS = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
TN, FP, FN, TP = range(4)


def layouts(values):
    yield values
    yield np.repeat(values, 2)[::2]
    yield values[::-1].copy()[::-1]
    yield values.astype(values.dtype.newbyteorder())
    yield np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1)


def counted(truth, pred, keys, weights=None, rows_per_key=1, cuts=()):
    real = weights is not None and weights.dtype.kind == "f"
    first, *rest = (
        _core.Counter(truth, pred, None, None, weights, real, True, *rows, keys, rows_per_key)
        for rows in itertools.pairwise([0, *cuts, len(truth)])
    )
    for other in rest:
        first.absorb(other)
    return first


def cells_of(counter):
    labels, keys, g, t, p, amounts = counter.keyed_result()
    assert labels.dtype == keys.dtype == np.int64
    assert np.array_equal(np.unique(g), np.arange(len(set(keys.tolist()))))
    assert np.array_equal(np.union1d(t, p), np.arange(len(set(labels.tolist()))))
    assert not counter.ordered or labels.tolist() == sorted(labels.tolist())
    assert not counter.keys_ordered or keys.tolist() == sorted(keys.tolist())
    names = zip(keys[g].tolist(), labels[t].tolist(), labels[p].tolist(), strict=True)
    cells = dict(zip(names, amounts.tolist(), strict=True))
    assert len(cells) == len(amounts)
    return cells


def naive_cells(truth, pred, keys, weights=None, rows_per_key=1):
    cells = collections.defaultdict(int)
    sides = np.repeat(keys, rows_per_key)[: len(truth)], truth, pred
    names = zip(*(side.astype(np.int64).tolist() for side in sides), strict=True)
    amounts = [1] * len(truth) if weights is None else weights.tolist()
    for name, amount in zip(names, amounts, strict=True):
        cells[name] += amount
    return cells


def draw_values(rng, n, distinct):
    """Values that are dense, offset, gapped or far apart, in random or sorted order."""
    pool = [
        np.arange(distinct),
        np.arange(distinct) + rng.integers(-(10**6), 10**6),
        np.append(np.arange(distinct - 1), rng.choice([255, -100])),
        np.arange(distinct) * 37,
        rng.integers(-(2**63), 2**63 - 1, distinct),
        np.iinfo(np.int64).max - np.arange(distinct),
        np.iinfo(np.int64).min + np.arange(distinct),
    ][rng.integers(7)]
    places = rng.integers(distinct, size=n)
    return pool[[places, np.sort(places), np.sort(places)[::-1]][rng.integers(3)]]


def draw_weights(rng, n):
    """Quarters add up exactly in any order."""
    return [None, rng.integers(-1, 3, n), rng.integers(0, 3, n) / 4][rng.integers(3)]


@pytest.mark.parametrize("seed", range(100))
def test_keyed_cells_match_naive_counting(seed, instruction_set):
    rng = np.random.default_rng(seed)
    n = rng.choice([0, 1, 33, 1024, 1025, 5000, 20_000, 40_000])
    keys = draw_values(rng, n, rng.choice([1, 2, 20, 300, 5000]))
    truth = draw_values(rng, n, rng.choice([1, 2, 10, 40, 3000]))
    pred = np.where(rng.random(n) < 0.7, truth, rng.permutation(truth))
    weights, cuts = draw_weights(rng, n), sorted(rng.integers(n + 1, size=rng.integers(4)))
    counter = counted(truth, pred, keys, weights, cuts=cuts)
    assert cells_of(counter) == naive_cells(truth, pred, keys, weights)
    assert counter.keyed_result()[5].dtype == (np.int64 if weights is None else weights.dtype)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("rows_per_key", [1, 300])
def test_keys_of_every_type_and_layout(dtype, rows_per_key, instruction_set):
    rng = np.random.default_rng(0)
    truth, pred = rng.integers(3, size=(2, 2500))
    keys = rng.integers(-3, 4, -(-2500 // rows_per_key)).astype(dtype)
    expected = naive_cells(truth, pred, keys, None, rows_per_key)
    for laid_out in layouts(keys):
        assert cells_of(counted(truth, pred, laid_out, None, rows_per_key)) == expected


@pytest.mark.parametrize("seed", range(60))
def test_masks_keyed_by_image(seed, instruction_set):
    rng = np.random.default_rng(seed)
    rows_per_key, n = rng.choice([3, 256, 1000, 9001]), rng.integers(1024, 30_000)
    classes, run = rng.choice([1, 2, 2, 19]), rng.choice([1, 50, 3000])
    dtype = rng.choice(["u1", "i2", "f4", "i8"])
    truth, pred = np.repeat(rng.integers(classes, size=(2, n // run + 1)), run, 1)[:, :n]
    truth, pred = truth.astype(dtype), pred.astype(dtype)
    if seed % 3 == 0:
        truth[rng.integers(n)] = 255
    keys = draw_values(rng, -(-n // rows_per_key), rng.choice([3, 1000]))
    weights = draw_weights(rng, n) if seed % 5 == 0 else None
    counter = counted(truth, pred, keys, weights, rows_per_key, [rng.integers(n)])
    assert cells_of(counter) == naive_cells(truth, pred, keys, weights, rows_per_key)


@pytest.mark.parametrize("weights", [None, np.zeros(40_000)])
@pytest.mark.parametrize("shift", [-200, -3, 0, 3, 200])
def test_parts_whose_windows_of_keys_differ(shift, weights):
    rng = np.random.default_rng(0)
    truth, pred = rng.integers(3, size=(2, 40_000))
    keys = rng.integers(1000, 1150, 40_000) + np.repeat([0, shift], 20_000)
    counter = counted(truth, pred, keys, weights, cuts=[20_000])
    assert cells_of(counter) == naive_cells(truth, pred, keys, weights)


def test_lookups_apply_to_labels_and_not_to_keys():
    codes, keys = np.array([0, 1, 1], "u1"), np.array([1, 1, 0])
    lookups = np.array([7, 8]), np.array([8, 9])
    counter = _core.Counter(codes, codes, *lookups, None, False, True, 0, 3, keys)
    assert cells_of(counter) == {(1, 7, 8): 1, (1, 8, 9): 1, (0, 8, 9): 1}


@pytest.mark.parametrize("classes", [2, 1000])
@pytest.mark.parametrize("shape", ["classes", "cells", "keyed"])
def test_counts_pass_32_bits_without_wrapping(classes, shape):
    labels = np.arange(1000) % classes
    keys = labels if shape == "keyed" else None
    one, other = (
        _core.Counter(labels, labels, None, None, None, False, shape != "classes", 0, 1000, keys)
        for _ in range(2)
    )
    copies = 1, 1
    for _ in range(55):
        other.absorb(one)
        one, other, copies = other, one, (sum(copies), copies[0])
        result = one.result() if keys is None else one.keyed_result()
        amounts = result[1 if shape == "classes" else -1]
        assert amounts.tolist() == [copies[0] * 1000 // classes] * classes
    assert copies[0] > 2**32


def test_many_keys_and_labels_need_no_grid():
    values = np.arange(200_000)
    labels, keys, g, t, p, amounts = counted(values, values[::-1], values * 3).keyed_result()
    assert np.array_equal(keys[g], 3 * labels[t])
    assert np.array_equal(labels[p], 199_999 - labels[t])
    assert amounts.tolist() == [1] * 200_000


@pytest.mark.heavy
def test_cells_that_cannot_be_numbered_are_refused():
    values = np.arange(2_000_000)
    with pytest.raises(ValueError, match="too many slices and labels"):
        counted(values, -values, values)


def test_a_counter_refuses_wrong_calls():
    rows = np.arange(10)
    plain = _core.Counter(rows, rows, None, None, None, False, True, 0, 10)
    for message, call in [
        ("past the end", lambda: counted(rows, rows, rows[:9])),
        ("past the end", lambda: counted(rows, rows, rows[:3], None, 3)),
        ("at least 1", lambda: counted(rows, rows, rows, None, 0)),
        ("invalid value", lambda: counted(rows, rows, rows / 2)),
        ("cells", lambda: _core.Counter(rows, rows, None, None, None, False, False, 0, 9, rows)),
        ("same options", lambda: counted(rows, rows, rows).absorb(plain)),
        ("call keyed_result", counted(rows, rows, rows).result),
        ("call result", plain.keyed_result),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("places", ["i4", "i8"])
@pytest.mark.parametrize("dtype", ["i8", "f8"])
@pytest.mark.parametrize(("n", "n_slices"), [(0, 0), (0, 2), (30, None), (30, 7), (3000, 200)])
def test_outcomes_match_naive_sums(places, dtype, n, n_slices, instruction_set):
    rng = np.random.default_rng(0)
    truth, pred = rng.integers(9, size=(2, n)).astype(places)
    slices, amounts = rng.integers(n_slices or 1, size=n), rng.integers(3, size=n).astype(dtype)
    shape = 1 if n_slices is None else n_slices, 9
    expected, seen = np.zeros((3, *shape), dtype), np.zeros(shape, bool)
    for g, t, p, amount in zip(slices, truth, pred, amounts, strict=True):
        expected[:, g, t] += amount * np.array([t == p, 0, t != p])
        expected[1, g, p] += amount * (t != p)
        seen[g, [t, p]] = True
    given = None if n_slices is None else slices.astype(places)
    for laid_out in layouts(truth):
        sums, present = _core.sum_outcomes(given, laid_out, pred, amounts, *shape)
        np.testing.assert_array_equal(sums, expected, strict=True)
        np.testing.assert_array_equal(present, seen, strict=True)


@pytest.mark.parametrize("side", range(3))
@pytest.mark.parametrize("bad", [-1, 2, 2**32])
def test_outcomes_refuse_places_out_of_range(side, bad):
    places = np.zeros((3, 5), np.int64)
    places[side, 3] = bad
    with pytest.raises(_core.Unreadable):
        _core.sum_outcomes(*places, np.ones(5), 2, 2)
    with pytest.raises(ValueError, match="differ in length"):
        _core.sum_outcomes(*places, np.ones(4), 2, 2)


def csr(marks, dtype, rng):
    """Each row's entries, shuffled, and some of them twice."""
    rows = [np.flatnonzero(row) for row in marks]
    rows = [rng.permutation(np.append(row, row[: rng.integers(2)])) for row in rows]
    starts = np.cumsum([0, *map(len, rows)])
    return starts.astype(dtype), np.concatenate([[], *rows]).astype(dtype)


def count_marks(form, truth, pred, *rest):
    if form in ("csr32", "csr64"):
        rng, dtype = np.random.default_rng(0), f"int{form[3:]}"
        sides = *csr(truth, dtype, rng), *csr(pred, dtype, rng)
        return _core.count_sparse_slices(*sides, truth.shape[1], *rest)
    if form == "odd bools":
        sides = ((side.astype("u1") * 7).view("?") for side in (truth, pred))
    else:
        sides = (side.astype(form[1:], order=form[0]) for side in (truth, pred))
    return _core.count_dense_slices(*sides, *rest)


FORMS = ["csr32", "csr64", "C?", "Cu1", "Fu1", "Ci8", "F>f4", "odd bools"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(16))
def test_multilabel_slices_match_naive_counting(form, seed, instruction_set):
    rng = np.random.default_rng(seed)
    n, k = [(0, 3), (5, 0), (1, 1), (200, 7), (700, 33), (9, 4100), (60, 100), (300, 2)][seed % 8]
    n_slices = rng.choice([1, 4, 500])
    truth, pred = rng.random((2, n, k)) < rng.random(k) ** 2
    slices, weights = rng.integers(n_slices, size=n).astype("i2"), draw_weights(rng, n)
    by_row = np.full((n, 3), -1, np.int32)
    *names, amounts = count_marks(form, truth, pred, weights, by_row, slices, n_slices)
    names = zip(*(each.tolist() for each in names), strict=True)
    found = dict(zip(names, amounts.tolist(), strict=True))
    assert len(found) == len(amounts)

    outcomes, expected = 2 * truth + pred, collections.defaultdict(int)
    each = np.ones(n, np.int64) if weights is None else weights
    for g, row, weight in zip(slices.tolist(), outcomes.tolist(), each.tolist(), strict=True):
        for column, outcome in enumerate(row):
            expected[g, column, outcome] += weight
    listed = {name: amount for name, amount in expected.items() if name[2] != TN}
    totals = np.bincount(slices, each, n_slices)
    for g, column, _ in list(listed) if each.dtype.kind == "f" else []:
        if (g, column, TN) in found or expected[g, column, TN] < totals[g] / 256:
            listed[g, column, TN] = expected[g, column, TN]
    assert found == listed
    assert amounts.dtype == each.dtype
    assert np.array_equal(by_row.T, [(outcomes == outcome).sum(1) for outcome in (TP, FP, FN)])


@pytest.mark.parametrize("form", ["csr32", "Cu1"])
@pytest.mark.parametrize("n", [2, 7, 64, 333])
def test_true_negatives_survive_a_huge_weight(form, n):
    rng = np.random.default_rng(n)
    truth, pred = rng.random((2, 2 * n, 5)) < 0.2
    slices, weights = np.arange(2 * n) % 2, rng.random(2 * n)
    truth[n : n + 2], weights[n : n + 2] = True, 1e30
    *names, amounts = count_marks(form, truth, pred, weights, None, slices, 2)
    found = dict(zip(zip(*names, strict=True), amounts, strict=True))
    for g, column in itertools.product(range(2), range(5)):
        rows = (slices == g) & ~truth[:, column] & ~pred[:, column]
        assert found[g, column, TN] == pytest.approx(math.fsum(weights[rows]), rel=1e-13, abs=0)


def test_sparse_slices_do_not_cost_slices_times_columns():
    n = 300_000
    starts, columns = np.arange(n + 1), np.arange(n)
    found = _core.count_sparse_slices(starts, columns, starts, columns, n, None, None, columns, n)
    assert np.array_equal(found, [columns, columns, np.full(n, TP), np.ones(n)])


@pytest.mark.parametrize("form", ["csr32", "Cu1"])
@pytest.mark.parametrize("slices", [[0, 2], [-1, 0], [0], [0.0, 1.0]])
def test_multilabel_refuses_bad_slices(form, slices):
    with pytest.raises(ValueError, match=r"invalid value|one integer slice"):
        count_marks(form, np.eye(2), np.eye(2), None, None, np.array(slices), 2)


@pytest.mark.parametrize("form", FORMS[2:])
@pytest.mark.parametrize("k", [1, 37, 4100])
def test_large_multilabel_slices_fill_their_byte_counters(form, k, instruction_set):
    rng, n = np.random.default_rng(k), 600
    truth, pred = rng.random((2, n, k)) < np.linspace(1, 0, k)
    slices, by_row = (rng.random(n) < 0.9) * 2, np.empty((n, 3), np.int32)
    *places, amounts = count_marks(form, truth, pred, None, by_row, slices, 3)
    outcomes = (2 * truth + pred)[..., None] == np.arange(4)
    expected = np.array([outcomes[slices == g].sum(0) for g in range(3)]) * (np.arange(4) != TN)
    assert np.array_equal([*places, amounts], [*expected.nonzero(), expected[expected != 0]])
    assert np.array_equal(by_row, outcomes.sum(1)[:, [TP, FP, FN]])


@pytest.mark.parametrize(("mark", "number"), [(2, 0), (1, -1), (1, 2)])
def test_large_multilabel_slices_refuse_bad_values(mark, number):
    marks, slices = np.ones((100, 3)), np.zeros(100, int)
    marks[50, 1], slices[50] = mark, number
    with pytest.raises(_core.Unreadable):
        count_marks("Cu1", marks, marks, None, None, slices, 2)


def test_multilabel_slices_refuse_bad_marks():
    slices, starts = np.array([1, 0]), np.arange(3)
    with pytest.raises(_core.Unreadable):
        count_marks("Cu1", np.eye(2), 2 * np.eye(2), None, None, slices, 2)
    with pytest.raises(_core.Unreadable):
        _core.count_sparse_slices(starts, slices, starts, slices + 1, 2, None, None, slices, 2)


@contextlib.contextmanager
def racing_writer(*arrays):
    """Another thread keeps putting wild values into the arrays, and taking them out again."""
    done = threading.Event()

    def write():
        rng = np.random.default_rng(0)
        while not done.is_set():
            for array in arrays:
                at = rng.integers(array.size)
                kept, array[at] = array[at], rng.choice([-1, 77, 2**31, 2**40, -(2**63)])
                array.max()  # lets the reader run
                array[at] = kept

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()


@pytest.mark.parametrize(("classes", "rows_per_key"), [(5, 1), (3000, 1), (2, 256)])
def test_every_row_is_counted_once_under_a_racing_writer(classes, rows_per_key):
    truth, pred, keys = np.random.default_rng(0).integers(classes, size=(3, 30_000))
    with racing_writer(truth, pred, keys):
        for _ in range(20):
            result = counted(truth, pred, keys, None, rows_per_key, [9000]).keyed_result()
            assert result[5].sum() == 30_000


def test_places_stay_in_range_under_a_racing_writer():
    n = 20_000
    slices, columns = np.random.default_rng(0).integers(5, size=(2, n))
    starts, weights, marks = np.arange(n + 1), np.ones(n), np.ones((n, 2), "u1")
    sides = starts, columns, starts, columns
    with racing_writer(slices, columns, starts):
        for _ in range(20):
            with contextlib.suppress(_core.Unreadable):
                assert _core.sum_outcomes(slices, columns, columns, weights, 5, 5)[0].sum() == n
            with contextlib.suppress(_core.Unreadable):
                assert (
                    _core.count_dense_slices(marks, marks, None, None, slices, 5)[3].sum() == 2 * n
                )
            with contextlib.suppress(_core.Unreadable):
                found = _core.count_sparse_slices(*sides, 5, weights, None, slices, 5)
                assert max(found[0].max(), found[1].max()) < 5
