"""Runs of training, and `detectable`, against the formulas worked by hand."""

import itertools
import pickle

import numpy as np
import pytest
from scipy import sparse, stats

import fastmetrics as fm

ROWS = 400


def marks(seed, runs, skill=0.7, luck=0.05):
    rng = np.random.default_rng(seed)
    chances = np.random.default_rng(0).uniform(-0.25, 0.25, ROWS) + rng.normal(0, 0.2, ROWS)
    return (rng.random((runs, ROWS)) < chances + rng.normal(skill, luck, (runs, 1))).astype(int)


def as_runs(**models):
    return {name: dict(enumerate(runs, 1)) for name, runs in models.items()}


def reach_by_hand(new, old, risk=0.05):
    """Of two matrices with a run a row and an item a column, of equal heights."""
    runs, items = new.shape
    own = np.array([each.mean(axis=1).var(ddof=1) / runs for each in (new, old)])
    centred = [each - each.mean(axis=1, keepdims=True) for each in (new, old)]
    disagreement = np.array([each.var(axis=0, ddof=1).sum() / runs for each in centred])
    raised = np.maximum(own, disagreement / items / (items - 1))
    freedom = max((runs - 1) * each.sum() ** 2 / (each**2).sum() for each in (own, raised))
    of_items = (new.mean(axis=0) - old.mean(axis=0)).var() * items - disagreement.sum()
    differing = np.count_nonzero(np.ptp([*new, *old], axis=0))
    t, z = stats.t.isf(risk / 2, [freedom, differing - 1])
    return np.sqrt(t**2 * own.sum() + z**2 * max(of_items, 0) / items / (items - 1))


@pytest.mark.parametrize("runs", [2, 3, 8])
def test_the_interval_the_p_value_and_detectable(runs):
    old, new = marks(1, runs), marks(2, runs, 0.78)
    result = fm.compare(None, as_runs(old=old, new=new))
    pair, difference, reach = (
        result.pair("new", "old"),
        new.mean() - old.mean(),
        reach_by_hand(new, old),
    )
    assert result.models["new"].value == pytest.approx(new.mean())
    assert (pair.low, pair.high) == pytest.approx((difference - reach, difference + reach))
    assert reach_by_hand(new, old, pair.p_value) == pytest.approx(abs(difference))
    assert pair.detectable == pytest.approx(reach + reach_by_hand(new, old, 0.4))
    assert pair.fixed == round(np.mean([(a > b).sum() for a, b in itertools.product(new, old)]))
    assert result.pair("old", "new").detectable == pair.detectable


def test_a_model_with_few_runs_that_agree_is_not_trusted():
    old = marks(1, 10)
    new = np.array([old[0], np.roll(old[0], 1)])
    new[1, np.argmin(new[1])] = 1
    pair = fm.compare(None, as_runs(old=old, new=new)).pair("new", "old")
    pooled = np.sqrt(old.mean(axis=1).var(ddof=1) * 0.9 * (1 / 2 + 1 / 10))
    assert pair.high - pair.difference >= 1.96 * pooled


def test_runs_that_tie_by_chance_still_have_the_luck_of_the_items():
    old, new = [[1, 0, 1, 0] * 3, [0, 1, 0, 1] * 3], [[1, 1, 1, 0] * 3, [0, 1, 1, 1] * 3]
    assert fm.compare(None, as_runs(old=old, new=new)).pair("new", "old").p_value > 0.03


def test_a_models_own_interval():
    (one,), several = marks(1, 1), marks(2, 3, luck=0.1)
    found = fm.compare(None, {"one": one, **as_runs(copies=[one] * 3, several=several)}).models
    assert (found["copies"].low, found["copies"].high) == pytest.approx(
        (found["one"].low, found["one"].high)
    )
    low, _ = stats.t.interval(0.95, 2, several.mean(), stats.sem(several.mean(axis=1)))
    assert low - 0.02 < found["several"].low < low


@pytest.mark.parametrize("metric", ["accuracy", "f1_macro"])
def test_one_run_each_gives_the_usual_figures_and_a_note(metric):
    truth, old, new = marks(1, 3)
    options = {"metric": metric, "by": np.arange(ROWS) % 2, "resamples": 200}
    usual = fm.compare(truth, {"old": old, "new": new}, **options)
    result = fm.compare(truth, as_runs(old=[old], new=[new]), **options)
    summary = result._summary()
    assert "luck of their training is unknown" in summary.pop("notes")[0]
    assert summary == usual._summary()
    assert "training" in repr(result) and "training" not in repr(usual)


def test_the_summary_has_the_runs_everywhere():
    tuned, (a, b), by = marks(1, 3), marks(2, 2), np.arange(ROWS) < 100
    result = fm.compare(
        None, {"a": a, "b": b, "tuned": dict(zip("xyz", tuned, strict=True))}, by=by
    )
    summary = pickle.loads(pickle.dumps(result))._summary()
    small, large = tuned[:, by].mean(axis=1), tuned[:, ~by].mean(axis=1)
    (of_small,) = (each for each in summary["slices"] if each["n_samples"] == 100)
    expected = [
        (summary, tuned.mean(axis=1)),
        (of_small, small),
        (summary["slice_means"], (small + large) / 2),
    ]
    for part, values in expected:
        models = {each["name"]: each for each in part["models"]}
        assert models["tuned"]["runs"] == pytest.approx(dict(zip("xyz", values, strict=True)))
        assert models["tuned"]["run_sd"] == pytest.approx(values.std(ddof=1))
        assert (models["tuned"]["n_runs"], models["a"]["n_runs"], models["a"]["run_sd"]) == (
            3,
            1,
            None,
        )
    assert (
        result.pair("b", "a").p_value == fm.compare(None, {"a": a, "b": b}).pair("b", "a").p_value
    )
    assert summary["notes"][0].startswith("'a', 'b' have one run each")


def test_the_mean_over_equal_slices_keeps_the_luck_that_they_share():
    old, new = marks(1, 4), marks(2, 4)
    mean = fm.compare(None, as_runs(old=old, new=new), by=np.arange(ROWS) % 4).slice_mean
    pair = mean.pair("new", "old")
    assert pair.high - pair.difference == pytest.approx(reach_by_hand(new, old), rel=0.02)


def test_copies_of_an_item_in_its_group_add_nothing():
    old, new, groups = marks(1, 4), marks(2, 4), np.arange(ROWS).repeat(3)
    result = fm.compare(None, as_runs(old=old[:, groups], new=new[:, groups]), groups=groups)
    pair = result.pair("new", "old")
    assert pair.high - pair.difference == pytest.approx(reach_by_hand(new, old), rel=0.01)


@pytest.mark.parametrize(
    "options", [{}, {"groups": np.arange(120) // 4}, {"sample_weight": np.arange(1, 121)}]
)
@pytest.mark.parametrize(
    "metric",
    [
        "f1_macro",
        "recall[1]",
        "matthews_corrcoef",
        "balanced_accuracy",
        "quadratic_kappa",
        "roc_auc_macro",
        "average_precision_macro",
        "log_loss",
        "top2_accuracy",
        "hamming_loss",
    ],
)
def test_every_kind_of_metric(metric, options):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=120)
    runs = rng.normal(size=(5, 120, 3)) + np.eye(3)[truth]
    options = {
        "metric": metric,
        "class_axis": 1,
        "logits": True,
        "resamples": 50,
        "by": np.arange(120) % 2,
        **options,
    }
    if metric == "hamming_loss":
        truth, runs = np.eye(3, dtype=int)[truth], (runs > 0.5).astype(int)
        options |= {"class_axis": None, "logits": False, "multilabel": True}
    result = fm.compare(truth, {"a": runs[0], **as_runs(b=runs[1:3], c=runs[3:])}, **options)
    alone = fm.compare(truth, {"1": runs[1], "2": runs[2]}, **options)
    for ours, theirs in ((result, alone), (result.slice_mean, alone.slice_mean)):
        found = ours.models["b"]
        assert found.value == pytest.approx(
            np.mean([each.value for each in theirs.models.values()])
        )
        assert found.low < found.value < found.high
        for pair in (ours.pair("b", "a"), ours.pair("c", "b")):
            assert pair.low < pair.difference < pair.high and 0.001 < pair.p_value <= 1


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ({}, "at least one run"),
        ({1: [0, 1], "1": [1, 1]}, "given twice"),
        ({1: [0, 1], 2: [1]}, r"predictions\['b'\]\[2\]"),
    ],
)
def test_bad_runs(runs, message):
    with pytest.raises(ValueError, match=message):
        fm.compare([0, 1], {"a": [0, 1], "b": runs})


def test_a_dok_matrix_is_no_dict_of_runs():
    matrix = sparse.dok_matrix(np.eye(3, dtype=int))
    assert fm.compare(matrix, {"a": matrix}).models["a"].value == 1


def test_detectable_has_80_percent_power():
    changed = np.repeat([1, -1, 0], [100, 100, 1800])
    pair = fm.compare(None, {"old": changed <= 0, "new": changed >= 0}).pair("new", "old")
    assert pair.detectable == pytest.approx(2.8016 * np.sqrt(200) / 2000, rel=0.04)
    shares = [0.05 + pair.detectable / 2, 0.05 - pair.detectable / 2, 0.9]
    fixed, broken, _ = np.random.default_rng(0).multinomial(2000, shares, 4000).T
    assert 0.75 < np.mean(stats.binom.cdf(broken, fixed + broken, 0.5) <= 0.025) < 0.83
    assert "detectable" not in repr(pair)


def test_detectable_allows_for_the_number_of_pairs():
    a, b, c = marks(1, 3)
    two, three = (
        fm.compare(None, m).pair("b", "a") for m in ({"a": a, "b": b}, {"a": a, "b": b, "c": c})
    )
    assert three.detectable / two.detectable == pytest.approx((2.394 + 0.8416) / 2.8016, rel=0.06)


def test_detectable_where_hardly_a_row_differs():
    truth = np.arange(1000) % 2
    models = {"a": truth, "b": np.where(np.arange(1000) == 0, 1, truth)}
    assert fm.compare(truth, models).pair("b", "a").detectable == pytest.approx(0.00785, rel=0.01)
    assert fm.compare(truth, models, metric="f1").pair("b", "a").detectable is None


def test_detectable_between_different_rows():
    side = fm.Confusion([1, 1], [1, 0], counts=[8000, 2000])
    pair = fm.compare_unpaired({"a": side, "b": side}).pair("b", "a")
    assert pair.detectable == pytest.approx(2.8016 * np.sqrt(2 * 0.16 / 10_000), rel=0.01)
