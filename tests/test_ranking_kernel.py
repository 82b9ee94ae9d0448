"""The ranking kernel against a naive ranking: one part or many, and a tree of any depth."""

from functools import partial

import numpy as np
import pytest
from test_short_way import outcome

import fastmetrics as fm
from fastmetrics import _core
from fastmetrics._counting.scores.areas import areas, bins_of_rows, distinct_bins
from fastmetrics._sklearn import short_way


def extremes(rng, n, dtype):
    if np.dtype(dtype).kind == "f":
        info = np.finfo(dtype)
        tiny = info.smallest_subnormal
        values = [info.min, -1, -tiny, -0.0, 0.0, tiny, 2 * tiny, info.tiny, 1, info.max]
    else:
        info = np.iinfo(dtype)
        values = [info.min, info.min + 1, 0, 1, info.max - 1, info.max]
    return rng.choice(np.array(values, dtype), n)


def any_bits(rng, n, dtype):
    values = np.frombuffer(rng.bytes(n * np.dtype(dtype).itemsize), dtype)
    return np.where(np.isfinite(values), values, values.dtype.type(0))


def nested(rng, n, dtype):
    """Clusters within clusters, down to neighbouring values, which makes the deepest tree."""
    size = np.dtype(dtype).itemsize
    words = rng.integers(1 << 8 * size - 2, size=n) >> rng.integers(8 * size - 2, size=n)
    return words.astype(f"i{size}").view(dtype)


SHAPES = {
    "extremes": extremes,
    "any bits": any_bits,
    "nested": nested,
    "ordinary": lambda rng, n, dtype: (rng.random(n) * 60_000).astype(dtype),
    "sorted": lambda rng, n, dtype: np.sort(any_bits(rng, n, dtype)),
    "ties": lambda rng, n, dtype: rng.choice(any_bits(rng, 30, dtype), n),
    "one common": lambda rng, n, dtype: np.where(
        rng.random(n) < 0.7, extremes(rng, 1, dtype), any_bits(rng, n, dtype)
    ),
    "constant": lambda rng, n, dtype: extremes(rng, 1, dtype).repeat(n),
}


def naive_bins(positive, scores, weights):
    distinct, numbers = np.unique(scores, return_inverse=True)
    sums = [np.bincount(numbers, weights * side) for side in (~positive, positive)]
    return np.column_stack([distinct, distinct, *sums]), numbers


def naive_areas(bins):
    n, p = bins[::-1, 2:].T
    tp, fp = p.cumsum(), n.cumsum()
    with np.errstate(invalid="ignore"):
        precisions = np.where(p == 0, 0, p * tp / (tp + fp))
        return (n * (tp - p / 2)).sum() / (tp[-1] * fp[-1]), precisions.sum() / tp[-1]


def check(positive, scores, rng):
    n = scores.size
    ones, whole, real = np.ones(n), rng.integers(4, size=n) * 1.0, rng.random(n) + 0.01
    for given, weights in ((None, ones), (whole, whole), (real, real)):
        bins, numbers = naive_bins(positive, scores, weights)
        found, expected = areas(positive, scores, given), naive_areas(bins)
        np.testing.assert_allclose(found, expected, rtol=1e-12)
        if given is not real:
            np.testing.assert_equal(found.roc_auc, expected[0])
        assert np.array_equal(distinct_bins(positive, scores, given), bins[bins[:, 2:].any(axis=1)])
    assert all(map(np.array_equal, bins_of_rows(positive, scores, real), (bins, numbers)))


@pytest.fixture
def small_parts(monkeypatch):
    """Rows are partitioned from 256 up, in several chunks from 257."""
    monkeypatch.setattr(_core, "Ranker", partial(_core.Ranker, part_bits=6))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.usefixtures("instruction_set")
def test_agrees_with_a_naive_ranking(shape, request):
    rng = np.random.default_rng(0)
    for sizes in ((1, 2, 9, 70, 2500), (256, 3000)):
        for dtype in ("f2", "f4", "f8", "i8", "u8"):
            for n in sizes:
                check(
                    rng.random(n) < rng.choice([0.01, 0.3, 0.99]), SHAPES[shape](rng, n, dtype), rng
                )
        request.getfixturevalue("small_parts")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.usefixtures("instruction_set")
def test_few_positives_which_the_sieve_serves(shape):
    rng = np.random.default_rng(8)
    for dtype in ("f4", "f8", "i8", "u8"):
        for positives in (0, 1, 60):
            check(rng.permutation(4000) < positives, SHAPES[shape](rng, 4000, dtype), rng)


@pytest.mark.parametrize(("dtype", "shape"), [("f4", "one common"), ("f8", "nested")])
@pytest.mark.usefixtures("instruction_set")
def test_at_a_size_that_is_partitioned(dtype, shape):
    rng, n = np.random.default_rng(1), 140_000
    scores = SHAPES[shape](rng, n, dtype)
    positive = rng.random(n) < np.where(scores > np.median(scores), 0.3, 0.002)  # some are sifted
    assert _core.Ranker(scores, positive, None).chunks > 1
    check(positive, scores, rng)


@pytest.mark.usefixtures("small_parts")
def test_the_most_parts_and_any_number_of_threads():
    rng, n = np.random.default_rng(2), 270_000
    positive, scores, weights = rng.random(n) < 0.3, rng.normal(size=n).round(4), rng.random(n)
    ranker = _core.Ranker(scores, positive, None)
    assert (ranker.parts, ranker.chunks) == (1024, 2)
    results = []
    for threads in (1, 2, 7):
        previous = fm.set_num_threads(threads)
        results.append((areas(positive, scores, weights), areas(positive, scores)))
        fm.set_num_threads(previous)
    assert results[0] == results[1] == results[2]
    assert results[0][0] == pytest.approx(naive_areas(naive_bins(positive, scores, weights)[0]))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("n", [100, 3000])
@pytest.mark.usefixtures("instruction_set", "small_parts")
def test_infinities_are_ranked_for_placements_and_refused_elsewhere(dtype, n):
    rng = np.random.default_rng(3)
    positive, scores, ones = rng.random(n) < 0.5, extremes(rng, n, dtype), np.ones(n)
    for bad in (np.inf, -np.inf, np.nan, -np.nan):
        for row in (0, 70, n - 1):
            spoiled = scores.copy()
            spoiled[row] = bad
            for metric in (fm.roc_auc_score, fm.average_precision_score):
                for weights in (None, np.arange(n) != row):
                    with pytest.raises(ValueError, match=f"finite.* at position {row} "):
                        metric(positive, spoiled, sample_weight=weights)
    scores[::3], scores[::7] = np.inf, -np.inf
    found, expected = bins_of_rows(positive, scores, ones), naive_bins(positive, scores, ones)
    assert all(map(np.array_equal, found, expected))


@pytest.mark.parametrize("n", [200, 3000])
@pytest.mark.usefixtures("small_parts")
def test_weights_of_any_size_or_sign(n):
    rng = np.random.default_rng(4)
    positive, scores, weights = rng.random(n) < 0.3, rng.random(n).round(2), rng.random(n)
    assert areas(positive, scores + 2 * positive, weights) == (1, 1)
    assert areas(positive, scores - 2 * positive, weights).roc_auc == 0
    expected = areas(positive, scores, weights)
    for scale in (1e-300, 1e300):
        assert areas(positive, scores, weights * scale) == pytest.approx(expected, rel=1e-12)
        lopsided = weights * np.where(positive, scale, 1 / scale)
        assert areas(positive, scores, lopsided)[0] == pytest.approx(expected[0], rel=1e-12)
    least = np.full(n, 5e-324)
    assert areas(positive, scores, least) == pytest.approx(areas(positive, scores), rel=1e-12)
    signed = weights - 0.2
    expected = naive_areas(naive_bins(positive, scores, signed)[0])
    assert areas(positive, scores, signed) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.usefixtures("instruction_set")
def test_each_segment_gets_its_own_bins(shape):
    rng, starts = np.random.default_rng(5), [3, 3, 4, 30, 2200, 2200, 2300]
    positive, weights = rng.random(2400) < 0.4, rng.random(2400)
    for dtype in ("f4", "f8"):
        scores = SHAPES[shape](rng, 2400, dtype)
        segments = map(slice, starts, starts[1:])
        expected = [naive_bins(positive[at], scores[at], weights[at])[0] for at in segments]
        bins, sizes = _core.exact_bins(scores, positive.view("u1"), weights, starts)
        assert sizes.tolist() == list(map(len, expected))
        assert np.array_equal(bins, np.concatenate(expected))


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", "f8", "i2", "i8"])
def test_columns_in_any_layout(dtype):
    rng = np.random.default_rng(6)
    truth, scores = rng.random((90, 37)) < 0.4, (rng.random((90, 37)) * 50).astype(dtype)
    expected = [areas(truth[:, at], scores[:, at]).roc_auc for at in range(37)]
    backwards = scores[::-1, ::-1].copy()[::-1, ::-1]
    for layout in (scores, np.asfortranarray(scores), backwards, scores.repeat(2, 1)[:, ::2]):
        assert fm.roc_auc_score(truth, layout, average=None).tolist() == expected


@pytest.mark.usefixtures("instruction_set")
def test_the_short_way_gives_what_the_general_way_does(monkeypatch):
    rng = np.random.default_rng(7)
    truth, scores = rng.integers(2, size=1500), rng.random(1500).round(2)
    assert short_way.areas(truth, scores)
    assert short_way.log_loss(truth, scores)
    truths = [truth.astype(dtype) for dtype in ("?", "i1", "u8", "f4", ">i4")]
    truths += [truth[::-1], truth * 0, truth * 0 + 1, truth + 1, 2 * truth - 1, truth / 2]
    truths += [truth * 257, truth[:-1], truth[:0], truth[:, None], np.append(truth[1:], 2)]
    given = [scores.astype(dtype) for dtype in ("f2", "f4", ">f8", "i8")]
    given += [(scores**9).astype("f4"), scores[::-1], scores[:, None], scores.tolist()]
    given += [np.append(scores[1:], last) for last in (np.nan, np.inf, -0.0, -1e-300, 1 + 1e-9)]
    metrics = [fm.roc_auc_score, fm.average_precision_score, fm.log_loss]
    metrics += [partial(fm.log_loss, normalize=False), partial(metrics[1], pos_label=0)]
    pairs = [(each, scores) for each in truths] + [(truth, each) for each in given]
    short = [outcome(metric, *pair) for metric in metrics for pair in pairs]
    monkeypatch.setattr(short_way, "plain_marks", lambda *_: None)
    assert short == [outcome(metric, *pair) for metric in metrics for pair in pairs]
