"""Grouped rows: their intervals, their sums and their storage."""

import json
import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics._counting import groups as grouping
from fastmetrics._inputs.labels import factorise

ORACLES = {
    "accuracy": sk.accuracy_score,
    "f1_macro": lambda *given, **more: sk.f1_score(*given, average="macro", **more),
    "precision_weighted": lambda *given, **more: sk.precision_score(
        *given, average="weighted", **more
    ),
}


def grouped(groups=25, classes=3, seed=0, multilabel=False):
    rng = np.random.default_rng(seed)
    group = rng.permutation(np.arange(groups).repeat(rng.integers(5, 30, groups)))
    shape, right = (group.size, 4)[: 1 + multilabel], rng.beta(6, 2, groups)[group]
    truth = rng.integers(2 if multilabel else classes, size=shape)
    kept = (right > rng.random(shape).T).T
    return truth, np.where(kept, truth, rng.integers(truth.max() + 1, size=shape)), group


def figures(found):
    return [found.value, found.low, found.high, found.reliable]


@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_an_interval_is_the_jackknife_on_the_logit_scale(name, multilabel, weighted):
    truth, pred, group = grouped(multilabel=multilabel)
    w = np.random.default_rng(1).random(group.size) if weighted else np.ones(group.size)
    value = ORACLES[name](truth, pred, sample_weight=w)
    left = [ORACLES[name](truth[k], pred[k], sample_weight=w[k]) for k in group != np.c_[:25]]
    sizes = np.bincount(group, w)
    if name == "f1_macro":  # each class has an equal say, shared among its true and predicted rows
        trials = truth + pred if multilabel else np.eye(3)[truth] + np.eye(3)[pred]
        sizes = np.bincount(group, w * (trials / (w @ trials)).sum(axis=1))
    t = stats.t.ppf(0.975, sizes.sum() ** 2 / (sizes**2).sum() - 1)
    reach = t * np.sqrt(24 * np.var(left)) / (value * (1 - value))
    counted = fm.Confusion(
        truth, pred, groups=group, sample_weight=w if weighted else None, multilabel=multilabel
    )
    wanted = [value, expit(logit(value) - reach), expit(logit(value) + reach), True]
    assert figures(counted.interval(name)) == pytest.approx(wanted, abs=5e-5)


@pytest.mark.parametrize("multilabel", [False, True])
def test_groups_span_batches_and_survive_storage(multilabel, tmp_path):
    truth, pred, group = grouped(multilabel=multilabel)
    names = np.array([f"patient {g}" for g in group])
    wanted = figures(
        fm.Confusion(truth, pred, groups=group, multilabel=multilabel).interval("f1_macro")
    )
    parts = [
        fm.Confusion(truth[rows], pred[rows], groups=names[rows], multilabel=multilabel)
        for rows in np.array_split(np.arange(group.size), 7)
    ]
    sum(parts).save(tmp_path / "c.json")
    sliced = fm.Slices(
        truth, pred, by=np.arange(group.size) % 3, groups=names, multilabel=multilabel
    )
    sliced.save(tmp_path / "s.json")
    stored = fm.Slices.load(tmp_path / "s.json"), pickle.loads(pickle.dumps(sliced))
    for each in (
        sum(parts),
        pickle.loads(pickle.dumps(sum(parts))),
        *(fm.Confusion.load(tmp_path / name) for name in ("c.json", "s.json")),
        *(slices.total for slices in (sliced, *stored)),
    ):
        assert figures(each.interval("f1_macro")) == pytest.approx(wanted)
    own = fm.Confusion(truth[1::3], pred[1::3], groups=names[1::3], multilabel=multilabel)
    for slices in (sliced, *stored):
        assert figures(slices[1].interval("f1_macro")) == pytest.approx(
            figures(own.interval("f1_macro"))
        )
        assert slices.table("f1_macro")["f1_macro"][1] == pytest.approx(own.score("f1_macro"))
    assert str(own).replace(" in 24 groups", "") == str(
        fm.Confusion(truth[1::3], pred[1::3], multilabel=multilabel)
    )


def test_damaged_groups_are_refused(tmp_path):
    truth, pred, group = grouped()
    for key, value in (("amount", 999), ("group", 25), ("truth", -1)):
        state = fm.Confusion(truth, pred, groups=group).__getstate__()
        state["groups"]["cells"][key][0] = value
        (tmp_path / "c.json").write_text(json.dumps(state))
        with pytest.raises(ValueError, match="damaged"):
            fm.Confusion.load(tmp_path / "c.json")


@pytest.mark.parametrize("name", ["accuracy", "f1_macro", "mcc", "specificity[1]"])
def test_repeating_rows_within_their_groups_changes_nothing(name):
    truth, pred, group = grouped()
    other = np.where(np.arange(group.size) % 5, pred, truth)
    found = []
    for times in (1, 5):
        t, a, b, g = (np.tile(each, times) for each in (truth, pred, other, group))
        pair = fm.compare(t, {"a": a, "b": b}, metric=name, groups=g).pair("b", "a")
        found.append(
            [*figures(fm.Confusion(t, a, groups=g).interval(name)), pair.low, pair.p_value]
        )
    assert found[0] == pytest.approx(found[1], rel=1e-9)


def test_few_groups_are_flagged_and_a_perfect_score_keeps_its_doubt():
    for groups in (1, 2, 6):
        truth, pred, group = grouped(groups)
        assert not fm.Confusion(truth, pred, groups=group).interval("accuracy").reliable
    assert figures(fm.Confusion([0, 1], [0, 0], groups=[7, 7]).interval("accuracy")) == [
        0.5,
        0,
        1,
        False,
    ]
    truth, _, group = grouped(40)
    for name in ("accuracy", "f1_macro", "mcc"):
        found = fm.Confusion(truth, truth, groups=group).interval(name)
        assert 0.7 < found.low < 0.95 and found.high == 1


def test_grouped_and_ungrouped_counts_do_not_add():
    plain, with_groups = fm.Confusion([0, 1], [0, 1]), fm.Confusion([0, 1], [0, 1], groups=[1, 2])
    for call in (
        lambda: plain + with_groups,
        lambda: with_groups.update(np.array([0]), np.array([1])),
        lambda: plain.update([0], [1], groups=[3]),
    ):
        with pytest.raises(ValueError, match="with groups do not add"):
            call()
    assert (with_groups + fm.Confusion()).n_samples == plain.n_samples == 2
    with pytest.raises(ValueError, match="groups is empty"):
        fm.Confusion([0, 1], [0, 1], groups=["a", None])


def test_bundles_give_nearly_the_same_interval(monkeypatch):
    truth, pred, group = grouped(3000)
    counted = fm.Confusion(truth, pred, groups=group)
    exact = counted.interval("f1_macro")
    monkeypatch.setattr(grouping, "_MOST_OUTCOMES", 1)
    bundled = counted.interval("f1_macro")
    assert bundled != exact
    assert bundled.high - bundled.low == pytest.approx(exact.high - exact.low, rel=0.1)


def test_masks_are_grouped_by_image_and_mean_iou_skips_absent_classes():
    truth, pred, _ = grouped(200)
    masks = [each[:2400].reshape(24, 10, 10) for each in (truth, pred)]
    for groups in (None, np.arange(24)):
        counted = fm.Confusion(*masks, labels=range(5), groups=groups)
        found = counted.interval("iou_macro", zero_division=np.nan)
        assert (
            found.low
            < found.value
            == counted.jaccard(average="macro", zero_division=np.nan)
            < found.high
        )
        assert found.low > 0.6 > counted.interval("iou_macro").value and found.reliable


def test_the_mean_over_slices_has_an_interval():
    truth, pred, group = grouped(60)
    both = [np.tile(each, 2) for each in (truth, pred)]
    copy = np.arange(2).repeat(group.size)
    # Two copies of the same groups say no more than one, and other groups halve the variance.
    same = fm.Slices(*both, by=copy, groups=np.tile(group, 2)).interval("accuracy")
    assert figures(same) == pytest.approx(
        figures(fm.Confusion(truth, pred, groups=group).interval("accuracy"))
    )
    apart = fm.Slices(*both, by=copy, groups=np.r_[group, group + 60]).interval("accuracy")
    assert (same.high - same.low) / (apart.high - apart.low) == pytest.approx(2**0.5, rel=0.03)
    rows, one = (
        fm.Slices(*both, by=copy).interval("accuracy"),
        fm.Confusion(truth, pred).interval("accuracy"),
    )
    assert (one.high - one.low) / (rows.high - rows.low) == pytest.approx(2**0.5)


def test_marks_are_compared_as_accuracy():
    truth, pred, group = grouped()
    other = np.where(np.arange(group.size) % 5, pred, truth)
    for groups in (None, group):
        labels = fm.compare(truth, {"a": pred, "b": other}, groups=groups).pair("b", "a")
        marks = fm.compare(None, {"a": pred == truth, "b": other == truth}, groups=groups).pair(
            "b", "a"
        )
        assert (marks.difference, marks.p_value) == pytest.approx(
            (labels.difference, labels.p_value)
        )
        assert (marks.fixed, marks.moved) == (labels.fixed, [])


@pytest.mark.parametrize("metric", ["log_loss", "brier_score"])
def test_losses_are_paired_means(metric):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=500)
    chances = {name: expit(rng.normal(size=500) + 2 * truth - 1) for name in "ab"}
    losses = {
        name: -np.log(abs(p - 1 + truth)) if metric == "log_loss" else (p - truth) ** 2
        for name, p in chances.items()
    }
    pair = fm.compare(truth, chances, metric=metric).pair("b", "a")
    z = stats.ttest_rel(losses["b"], losses["a"]).statistic
    assert (pair.difference, pair.p_value) == pytest.approx(
        (np.mean(losses["b"] - losses["a"]), 2 * stats.norm.sf(abs(z)))
    )
    pair = fm.compare(truth, chances, metric=metric, groups=np.arange(500) // 20).pair("b", "a")
    means = [losses[name].reshape(25, 20).mean(axis=1) for name in "ba"]
    assert pair.p_value == pytest.approx(stats.ttest_rel(*means).pvalue, rel=2e-3)


def test_auc_takes_counts_ignore_and_the_interval_of_scores():
    rng = np.random.default_rng(0)
    truth, counts = rng.choice([0, 1, 255], 300), rng.integers(3, size=300)
    scores = {name: np.round(rng.normal(size=300) + (truth == 1), 1) for name in "ab"}
    rows = np.arange(300).repeat(counts * (truth != 255))
    short = fm.compare(truth, scores, metric="roc_auc", counts=counts, ignore=255)
    long = fm.compare(truth[rows], {n: s[rows] for n, s in scores.items()}, metric="roc_auc")
    assert short.pair("a", "b").p_value == pytest.approx(long.pair("a", "b").p_value)
    own = fm.Scores(truth[rows], scores["a"][rows]).interval("roc_auc")
    assert figures(short.models["a"]) == pytest.approx(figures(own))


@pytest.mark.parametrize("multilabel", [False, True])
def test_weighted_and_multilabel_rows_are_each_a_group(multilabel):
    truth, pred, _ = grouped(multilabel=multilabel)
    weights = np.random.default_rng(0).random(len(truth))
    result = fm.compare(
        truth, {"a": pred, "b": truth, "c": pred}, metric="f1_macro", sample_weight=weights
    )
    own = fm.Confusion(
        truth, pred, sample_weight=weights, groups=np.arange(len(truth)), multilabel=multilabel
    )
    assert figures(result.models["a"]) == pytest.approx(figures(own.interval("f1_macro")))
    assert result.pair("b", "a").p_value < 1e-6 and result.pair("c", "a").p_value == 1
    assert result.pair("b", "a").fixed == (truth != pred).reshape(len(truth), -1).any(axis=1).sum()


@pytest.mark.parametrize("with_groups", [False, True])
def test_slices_are_adjusted_together_and_those_that_moved_come_first(with_groups):
    truth, pred, group = grouped(200)
    subject = np.array(["art", "law", "math", "void"])[group % 4]
    truth[subject == "void"] = 9
    models = {"old": pred, "new": np.where(subject == "math", truth, pred)}
    groups = group if with_groups else None
    result = fm.compare(truth, models, by=subject, groups=groups, ignore=9)
    result = pickle.loads(pickle.dumps(result))
    assert list(result.slices) == ["math", "art", "law"]
    rows, pair = subject == "math", result.slices["math"].pair("new", "old")
    own = fm.compare(
        truth[rows],
        {n: p[rows] for n, p in models.items()},
        groups=group[rows] if with_groups else None,
    ).pair("new", "old")
    assert (pair.low, pair.p_value, pair.p_adjusted) == pytest.approx(
        (own.low, own.p_value, 3 * own.p_value), abs=0
    )
    mean = result.slice_mean.pair("new", "old")
    assert mean.difference == pytest.approx(own.difference / 3)
    assert mean.high - mean.low == pytest.approx((own.high - own.low) / 3, rel=0.1)


@pytest.mark.parametrize(
    ("truth", "answer", "options", "cause"),
    [
        (None, [0, 2], {}, "marks of 1"),
        (None, [0, 1], {"metric": "f1"}, "accuracy alone"),
        ([0, 1], [0.2, 0.4], {"metric": "calibration_error"}, "no interval or paired test"),
        ([0, 1], [0.2, 4], {"metric": "log_loss"}, "needs probabilities"),
        ([1, 1], [0.2, 0.4], {"metric": "roc_auc"}, "undefined"),
        ([0, 1], [0, 1], {"sample_weight": [1, -1]}, "negative"),
        ([0, 1], [0, 1], {"sample_weight": [1, 2], "counts": [2, 2**40]}, "repeat the rows"),
        ([[0, 2], [1, 1]], [[0, 2], [1, 1]], {}, "pass groups"),
        ([[0, 1], [1, 1]], [[0, 1], [1, 1]], {"groups": [1, 2]}, "multilabel=True"),
        ([0, 1], [0, 1], {"groups": [1]}, "needs 2 keys"),
    ],
)
def test_what_has_no_sound_method_is_refused(truth, answer, options, cause):
    with pytest.raises(ValueError, match=cause):
        fm.compare(truth, {"a": answer, "b": answer}, **options)


@pytest.mark.parametrize("name", ["recall", "precision", "f1", "specificity[0]", "recall_micro"])
def test_groups_that_a_ratio_does_not_rest_on_add_no_certainty(name):
    group = np.arange(1000) // 5
    truth = (group < 6).astype(int)
    options = {"labels": [1]} if name.endswith("micro") else {}
    found = fm.Confusion(truth, truth, groups=group, **options).interval(name)
    assert figures(found) == pytest.approx([1, 6 / (6 + stats.norm.ppf(0.975) ** 2), 1, False])


def test_recall_is_the_same_without_the_groups_that_have_no_positive():
    truth, pred, group = grouped(classes=2)
    zeros = np.zeros(3000, int)
    more = [np.append(truth, zeros), np.append(pred, zeros)]
    padded = fm.Confusion(*more, groups=np.append(group, 100 + np.arange(3000) // 10))
    alone = fm.Confusion(truth, pred, groups=group).interval("recall")
    assert figures(padded.interval("recall")) == pytest.approx(figures(alone), abs=2e-3)


@pytest.mark.parametrize("name", ["balanced_accuracy", "matthews_corrcoef", "f1_macro", "roc_auc"])
def test_a_rare_class_limits_the_certainty_of_a_perfect_score(name):
    group = np.arange(1000) // 5
    truth = (group < 6).astype(int)
    found = fm.compare(truth, {"a": truth}, metric=name, groups=group).models["a"]
    effective = 1 / (6 / 12**2 + 194 / 388**2)
    reach = 1 - effective / (effective + stats.norm.ppf(0.975) ** 2)
    assert found.low == pytest.approx(1 - reach * (1 + (name == "matthews_corrcoef")))
    assert not found.reliable


@pytest.mark.parametrize("name", ["negative_likelihood_ratio", "cohen_kappa"])
@pytest.mark.parametrize("rare", [0, 1])
@pytest.mark.parametrize("groups", [9, 10])
def test_each_of_two_classes_needs_ten_groups(name, rare, groups):
    group = np.arange(1000) // 5
    truth = np.where(group < groups, rare, 1 - rare)
    pred = truth ^ (np.arange(1000) % 7 == 0)
    assert fm.Confusion(truth, pred, groups=group).interval(name).reliable == (groups == 10)


def test_auc_of_positives_in_one_group_has_no_known_variance():
    group = np.arange(200) // 5
    scores = np.random.default_rng(0).random((2, 200)) + np.outer([0, 1], group == 0)
    result = fm.compare(
        group == 0, {"a": scores[0], "b": scores[1]}, metric="roc_auc", groups=group
    )
    assert figures(result.models["a"])[1:] == [0, 1, False]
    assert result.pair("b", "a").p_value == 1


def test_a_slice_of_one_row_does_not_decide_the_mean():
    marks = np.random.default_rng(0).random((2, 1001)) < 0.8
    marks[:, 0] = False, True
    mean = fm.compare(None, {"a": marks[0], "b": marks[1]}, by=np.arange(1001) > 0).slice_mean
    pair = mean.pair("b", "a")
    assert pair.p_value == pytest.approx(2 * stats.norm.sf(pair.difference / 0.5), abs=0.01)
    assert pair.low < 0 < pair.high


def test_the_mean_over_slices_of_a_loss_takes_counts_as_rows():
    truth, chances, counts = [0, 0, 1, 1], [0.1, 0.9, 0.1, 0.9], [400, 100, 100, 400]
    result = fm.compare(truth, {"a": chances}, metric="brier_score", counts=counts, by=[0] * 4)
    assert figures(result.slice_mean.models["a"]) == pytest.approx(figures(result.models["a"]))


def test_equal_scores_in_different_precisions_have_equal_log_loss():
    truth, pred, _ = grouped(classes=2)
    result = fm.compare(truth, {"a": pred.astype("f4"), "b": pred + 0.0}, metric="log_loss")
    assert (result.pair("a", "b").difference, result.pair("a", "b").p_value) == (0, 1)


def test_scores_without_any_weight_are_refused_for_that():
    with pytest.raises(ValueError, match="sample_weight is zero in every row"):
        fm.compare([0, 1], {"a": [0.2, 0.7]}, metric="log_loss", sample_weight=[0, 0])


def test_a_group_is_not_split_by_the_type_of_its_key():
    truth, pred, group = grouped()
    days, half = group.astype("M8[D]"), group.size // 2
    counted = fm.Confusion(truth[:half], pred[:half], groups=days[:half])
    counted.update(truth[half:], pred[half:], groups=days[half:].astype("M8[ns]"))
    whole = fm.Confusion(truth, pred, groups=group)
    assert figures(counted.interval("f1_macro")) == pytest.approx(
        figures(whole.interval("f1_macro"))
    )
    with pytest.raises(ValueError, match="one type"):
        whole.update([0], [0], groups=["3"])


@pytest.mark.parametrize("dtype", ["i1", "i4", "i8"])
@pytest.mark.parametrize("step", [1, 3, 2**40])
def test_many_codes_are_numbered_as_by_sorting(dtype, step):
    values = (np.random.default_rng(0).integers(-128, 128, 5000) * step).astype(dtype)
    for ours, sorted_ in zip(
        factorise(values), np.unique(values, return_inverse=True), strict=True
    ):
        assert ours.dtype == sorted_.dtype
        assert np.array_equal(ours, sorted_)
