"""The intervals of metrics on scores, against slow ways of finding the same."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import sem, t

import fastmetrics as fm
from fastmetrics._formulas.ratios import divide
from fastmetrics._metrics import registry

ROWS = 600


def binary(seed=0, rows=ROWS):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=rows)
    return truth, expit(rng.normal(size=rows) + 1.5 * truth - 0.75)


def multiclass():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=ROWS) % 3
    return truth, rng.normal(size=(ROWS, 3)) + np.eye(3)[truth]


def ends(interval):
    return interval.low, interval.high


def log_interval(losses):
    reach = t.ppf(0.975, losses.size - 1) * sem(losses) / losses.mean()
    return pytest.approx(losses.mean() * np.exp([-reach, reach]), rel=1e-4)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_log_loss_from_bins_clips_as_the_value_does(dtype):
    truth, scores = binary()
    scores = np.append(1 - truth[:3], scores[3:].clip(0.1, 0.9)).astype(dtype)
    least = np.finfo(dtype).eps
    losses = -np.log(np.where(truth, scores, 1 - scores.astype(float)).clip(least, 1 - least))
    assert ends(fm.Scores(truth, scores).interval("log_loss")) == log_interval(losses)


def test_log_loss_of_classes_and_of_logits_needs_no_groups():
    truth, logits = multiclass()
    chances = softmax(logits, axis=1)
    expected = log_interval(-np.log(chances[np.arange(ROWS), truth]))
    assert ends(fm.Scores(truth, chances).interval("log_loss")) == expected
    assert ends(fm.Scores(truth, logits, logits=True).interval("log_loss")) == expected


@pytest.mark.parametrize("name", ["log_loss", "brier_score", "average_precision"])
def test_two_columns_give_the_interval_of_one(name):
    truth, scores = binary()
    both = fm.Scores(truth, np.column_stack([1 - scores, scores])).interval(name)
    assert ends(both) == pytest.approx(ends(fm.Scores(truth, scores).interval(name)))


@pytest.mark.parametrize("groups", [None, np.arange(ROWS) // 5])
@pytest.mark.parametrize("logit", [-np.inf, -1e300])
def test_a_huge_log_loss_has_an_unreliable_interval(groups, logit):
    truth, logits = multiclass()
    logits[0, truth[0]] = logit
    for counts in (
        fm.Scores(truth, logits, logits=True, groups=groups),
        fm.Scores(truth == truth[0], logits[:, truth[0]], logits=True, groups=groups),
        fm.Slices(truth, y_score=logits, logits=True, groups=groups, by=np.arange(ROWS) % 2),
    ):
        found = counts.interval("log_loss")
        assert found.low <= found.value <= found.high
        assert found.value > 1e290
        assert not found.reliable


@pytest.mark.parametrize("gap", [100, 5000])
def test_one_wild_logit_widens_the_interval_as_it_does_with_groups(gap):
    truth, logits = multiclass()
    logits[0, truth[0]] = -gap
    found, exact = (
        fm.Scores(truth, logits, logits=True, groups=groups).interval("log_loss")
        for groups in (None, np.arange(ROWS))
    )
    assert ends(found) == pytest.approx(ends(exact), rel=1e-6 if gap < 700 else 0.3)
    assert not found.reliable


@pytest.mark.parametrize("name", ["roc_auc_macro", "average_precision_micro", "brier_score"])
def test_what_bins_do_not_keep_asks_for_groups(name):
    with pytest.raises(ValueError, match=r"groups= \(--groups\), which may be single rows"):
        fm.Scores(*multiclass(), logits=True).interval(name)


def test_coarse_bins_ask_for_more():
    counts = fm.Scores(*binary(), max_bins=2)
    assert not counts.interval("average_precision").reliable
    with pytest.raises(ValueError, match="max_bins"):
        counts.interval("log_loss")
    fine, fair = (fm.Scores(*binary(), max_bins=n).interval("log_loss") for n in (None, 128))
    assert ends(fair) == pytest.approx(ends(fine), rel=1e-3)


def test_a_loss_without_bad_mistakes_is_unreliable():
    truth, _ = binary()
    scores = abs(truth - np.linspace(0.001, 0.02, ROWS))
    assert not fm.Scores(truth, scores).interval("log_loss").reliable
    assert fm.Scores(*binary()).interval("log_loss").reliable


def test_a_mean_of_many_small_average_precisions_is_unreliable():
    """Each is biased upward, and the mean keeps that bias while its interval narrows."""
    rng, by = np.random.default_rng(0), np.arange(40_000) % 100
    truth = rng.random(by.size) < 0.15
    slices = fm.Slices(truth, y_score=rng.normal(size=by.size) + truth, by=by)
    assert slices[0].interval("average_precision").reliable
    assert not slices.interval("average_precision").reliable
    assert slices.interval("roc_auc").reliable


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "log_loss", "brier_score"])
@pytest.mark.parametrize("groups", [None, np.arange(ROWS) // 6])
def test_the_mean_over_like_slices_is_about_as_certain_as_the_whole(name, groups):
    truth, scores = binary()
    slices = fm.Slices(truth, y_score=scores, by=np.arange(ROWS) % 2, groups=groups)
    mean, whole = slices.interval(name, over="rows"), slices.total.interval(name)
    assert mean.value == slices.mean(name)
    assert mean.high - mean.low == pytest.approx(whole.high - whole.low, rel=0.05)


def mean_positive_score(curves):
    middles = (curves.least + curves.greatest) / 2
    value = divide(curves.sums(curves.positives * middles), curves.sums(curves.positives))
    return np.tile(value, (3, 1))


@pytest.mark.parametrize("groups", [None, np.arange(ROWS) // 2])
def test_a_new_metric_needs_only_a_formula_and_a_row(monkeypatch, groups):
    row = registry._on_scores(
        "mean_score", "", mean_positive_score, summary=registry.Summary.CURVES
    )
    monkeypatch.setitem(registry.METRICS, "mean_score", row)
    (truth, scores), by = binary(), np.arange(ROWS) % 2
    found = fm.Scores(truth, scores, groups=groups).interval("mean_score")
    assert found.value == pytest.approx(scores[truth == 1].mean())
    assert found.high - found.low == pytest.approx(4 * sem(scores[truth == 1]), rel=0.2)
    mean = fm.Slices(truth, y_score=scores, by=by, groups=groups).interval("mean_score")
    assert ends(mean) == pytest.approx(ends(found), abs=0.006)
    compared = fm.compare(
        truth, {"a": scores, "b": scores**1.1}, metric="mean_score", groups=groups
    )
    pair = compared.pair("a", "b")
    assert 0 < pair.low < pair.difference < pair.high < pair.low + 0.005
