"""Seeded draws from known populations. Run with `-m heavy -s` to see the rates."""

import itertools
from statistics import NormalDist

import numpy as np
import pytest

import fastmetrics as fm

pytestmark = pytest.mark.heavy


def population(shares, recall):
    """Each cell's chance, where mistakes fall evenly on the other classes."""
    k = len(shares)
    return np.array(shares)[:, None] * np.where(np.eye(k), recall, (1 - recall) / (k - 1))


def coverage(chances, rows, name, trials, resamples):
    truth, pred = np.indices(chances.shape).reshape(2, -1)
    right = fm.Confusion(truth, pred, sample_weight=chances.ravel()).score(name)
    rng, covered, flagged = np.random.default_rng(0), 0, 0
    for seed in range(trials):
        c = fm.Confusion(truth, pred, counts=rng.multinomial(rows, chances.ravel()))
        found = c.interval(name, resamples=resamples, seed=seed)
        covered, flagged = (
            covered + (found.low <= right <= found.high),
            flagged + (not found.reliable),
        )
    print(
        f"\n{len(chances)} classes, {rows} rows, {name}: {covered / trials:.1%}, flagged "
        f"{flagged / trials:.0%}"
    )
    return covered / trials, flagged / trials


@pytest.mark.parametrize("name", ["accuracy", "f1[1]", "f1_macro", "matthews_corrcoef"])
@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.9, 0.1], [0.6, 0.3, 0.1]])
def test_coverage_at_a_few_hundred_rows(shares, name):
    assert 0.93 <= coverage(population(shares, 0.8), 300, name, 2000, 1000)[0] <= 0.97


@pytest.mark.parametrize(("classes", "rows", "trials"), [(100, 1000, 400), (1000, 50_000, 150)])
def test_coverage_with_many_classes(classes, rows, trials):
    assert (
        coverage(population([1 / classes] * classes, 0.8), rows, "f1_macro", trials, 200)[0] >= 0.9
    )


@pytest.mark.parametrize(("shares", "rows"), [([0.01] * 100, 200), ([0.97, 0.03], 100)])
def test_sizes_that_fall_short_are_flagged(shares, rows):
    assert coverage(population(shares, 0.8), rows, "f1_macro", 400, 200)[1] > 0.99


# With 30% positives, each (recall, false positive rate) here has an F1 of 0.75.
EVEN, CAUTIOUS, EAGER = (0.75, 0.75 / 7), (0.6, 0), (0.9, 1.5 / 7)


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("accuracy", EVEN, EVEN),
        ("f1_macro", EVEN, EVEN),
        ("f1", EVEN, EVEN),
        ("f1", CAUTIOUS, EAGER),
    ],
)
def test_false_alarms(name, first, second):
    rng, alarms = np.random.default_rng(0), 0
    for seed in range(2000):
        truth = rng.random(400) < 0.3
        models = {
            n: rng.random(400) < np.where(truth, *rates)
            for n, rates in (("a", first), ("b", second))
        }
        alarms += (
            fm.compare(truth, models, metric=name, resamples=1000, seed=seed).pair("a", "b").p_value
            <= 0.05
        )
    print(f"\n{name}, {first} against {second}: {alarms / 2000:.1%}")
    assert 0.02 < alarms / 2000 < 0.062


@pytest.mark.parametrize(("name", "rows"), [("f1_macro", 400), ("f1", 120)])
def test_false_alarms_among_many_models(name, rows):
    """With 190 pairs, Holm's test is decided in a tail that 400 resamples do not reach."""
    rng, alarms = np.random.default_rng(0), 0
    for seed in range(300):
        truth = rng.random(rows) < 0.3
        models = {str(n): rng.random(rows) < np.where(truth, *EVEN) for n in range(20)}
        result = fm.compare(truth, models, metric=name, resamples=400, seed=seed)
        pairs = itertools.combinations(models, 2)
        alarms += min(result.pair(*pair).p_adjusted for pair in pairs) <= 0.05
    print(f"\n{name}, 20 equal models, {rows} rows: any false alarm in {alarms / 300:.1%}")
    assert alarms / 300 < 0.065


@pytest.mark.parametrize("auc", [0.6, 0.8, 0.95, 0.995])
@pytest.mark.parametrize(("positives", "negatives"), [(15, 30), (50, 50), (40, 2000), (500, 500)])
def test_auc_intervals_cover_or_are_flagged(auc, positives, negatives):
    trials, rng = 2000, np.random.default_rng(0)
    truth = np.tile(np.arange(positives + negatives) < positives, trials)
    scores = rng.normal(size=truth.size) + truth * np.sqrt(2) * NormalDist().inv_cdf(auc)
    slices = fm.Slices(
        truth, y_score=scores, by=np.arange(trials).repeat(positives + negatives), max_bins=None
    )
    found = [each.interval("roc_auc") for each in slices.values()]
    covered = np.mean([each.low <= auc <= each.high for each in found])
    flagged = np.mean([not each.reliable for each in found])
    print(
        f"AUC {auc}, {positives} and {negatives} rows: {covered:.1%} covered, {flagged:.0%} flagged"
    )
    assert all(0 <= each.low < each.high <= 1 for each in found)
    assert 0.93 <= covered <= 0.97 or flagged > 0.5


def grouped_rows(rng, groups, equal, classes, weighted, models=1):
    """Groups differ in how hard they are, and for each model in a way of its own."""
    sizes = np.full(groups, 20) if equal else np.ceil(rng.lognormal(2.6, 0.8, groups)).astype(int)
    group = np.arange(groups).repeat(sizes)
    truth = rng.integers(classes, size=group.size)
    truth = np.where(rng.random(group.size) < 0.3, rng.integers(classes, size=groups)[group], truth)
    ease = rng.normal(0.8, 0.8, groups) + rng.normal(0, 0.6, (models, groups))
    right = rng.random((models, group.size)) < 1 / (1 + np.exp(-ease[:, group]))
    preds = np.where(right, truth, rng.integers(classes, size=right.shape))
    return (
        truth,
        preds,
        {"groups": group, "sample_weight": rng.exponential(size=group.size) if weighted else None},
    )


GROUPED = [
    *itertools.product([20, 200], [True, False], [2, 5], [False]),
    (50, False, 5, True),
    (200, False, 50, False),
    (30, False, 100, False),
]


@pytest.mark.parametrize(("groups", "equal", "classes", "weighted"), GROUPED)
def test_grouped_intervals_cover_or_are_flagged(groups, equal, classes, weighted):
    rng, names = np.random.default_rng(0), ["accuracy", "f1" if classes == 2 else "f1_macro", "mcc"]
    truth, (pred,), _ = grouped_rows(rng, 200_000, equal, classes, False)
    everyone, found = fm.Confusion(truth, pred), []
    for _ in range(1000):
        truth, (pred,), options = grouped_rows(rng, groups, equal, classes, weighted)
        found.append(list(map(fm.Confusion(truth, pred, **options).interval, names)))
    for name, intervals in zip(names, zip(*found, strict=True), strict=True):
        right = everyone.score(name)
        covered = np.mean([each.low <= right <= each.high for each in intervals])
        flagged = np.mean([not each.reliable for each in intervals])
        print(
            f"{name}, {groups} groups, {equal=}, {classes=}, {weighted=}: "
            f"{covered:.1%} covered, {flagged:.0%} flagged"
        )
        assert 0.93 <= covered <= 0.97 or flagged > 0.5


@pytest.mark.parametrize(("groups", "equal", "classes", "weighted"), GROUPED[::2] + GROUPED[3::4])
def test_equal_models_on_groups_raise_few_false_alarms(groups, equal, classes, weighted):
    rng, alarms = np.random.default_rng(0), []
    for trial in range(1000):
        truth, preds, options = grouped_rows(rng, groups, equal, classes, weighted, models=2)
        metric = ("accuracy", "f1_macro", "mcc")[trial % 3]
        pair = fm.compare(
            truth, dict(zip("ab", preds, strict=True)), metric=metric, **options
        ).pair("a", "b")
        alarms.append(pair.p_value <= 0.05)
    print(f"{groups} groups, {equal=}, {classes=}, {weighted=}: {np.mean(alarms):.1%} false alarms")
    assert np.mean(alarms) <= 0.065


@pytest.mark.parametrize(("positive_groups", "least"), [(10, 0.86), (20, 0.9)])
def test_coverage_with_a_class_in_few_groups(positive_groups, least):
    rng, group, covered = np.random.default_rng(0), np.arange(1000) // 5, []
    truth = group < positive_groups
    for _ in range(1000):
        right = rng.random(1000) < np.where(truth, rng.beta(1.7, 0.3, 200)[group], 0.95)
        found = fm.Confusion(truth, truth == right, groups=group).interval("balanced_accuracy")
        covered.append(found.low <= 0.9 <= found.high)
    print(f"balanced accuracy, positives in {positive_groups} groups: {np.mean(covered):.1%}")
    assert np.mean(covered) >= least
