import inspect

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from published import DATA, assert_published, figures
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from support import EDGES, LAYOUTS, ROOT, assert_same, laid_out, needs_shared, outcome, pick

import fastmetrics as fm

CURVES = ["confusion_matrix_at_thresholds", "precision_recall_curve", "roc_curve", "det_curve"]
METRICS = [
    "roc_auc_score",
    "average_precision_score",
    "top_k_accuracy_score",
    "log_loss",
    "brier_score_loss",
]


@pytest.mark.parametrize("name", CURVES + METRICS)
def test_agrees_with_scikit_learn(eager_threads, name):
    rng, computed = np.random.default_rng(list(name.encode())), 0
    for _ in range(120):
        n, classes = pick(rng, EDGES[3:]), 2 if name in CURVES else pick(rng, [2, 2, 4])
        labels = pick(rng, [np.arange(4), np.array([-1, 1, 3, 9], "f4"), np.array(list("abcd"))])[
            :classes
        ]
        truth = np.concatenate([labels, labels[rng.integers(classes, size=n - classes)]])
        scores = rng.integers(1, pick(rng, [3, 50, 2**40]), (n, classes))
        scores = (scores / scores.sum(axis=1, keepdims=True))[:, 1 if classes == 2 else slice(None)]
        if classes == 2 and name not in METRICS[3:]:
            scores = pick(
                rng,
                [
                    scores,
                    scores.astype("f4") - 0.5,
                    2**60 + (scores * 9).astype(int),
                    1 + scores * 1e-14,
                ],
            )
        elif name in METRICS[:2] and n < 300 and rng.random() < 0.5:
            truth = (truth[:, None] == labels).astype(int)
        choices = {
            "pos_label": labels.tolist() if classes == 2 else [1],
            "sample_weight": [np.r_[[1] * classes, rng.integers(0, 9, n - classes)] / 4],
            "average": ["micro", "weighted", None] + ["samples"] * (truth.ndim == 2),
            "multi_class": ["ovr", "ovo"],
            "max_fpr": [0.3, None],
            "k": [1, 3],
            **{flag: [True, False] for flag in ("drop_intermediate", "normalize", "scale_by_half")},
        }
        parameters = inspect.signature(getattr(fm, name)).parameters
        options = {
            key: pick(rng, choices[key])
            for key in parameters
            if key in choices and rng.random() < 0.7
        }
        if options.get("multi_class") == "ovo" and options.get("average", 0) is None:
            continue
        ours = outcome(getattr(fm, name), truth, laid_out(scores, pick(rng, LAYOUTS)), **options)
        theirs = outcome(getattr(sklearn.metrics, name), truth, scores, **options)
        assert_same(ours[0], theirs[0])
        assert ours[1] == theirs[1]
        computed += not isinstance(ours[0], type)
    assert computed > 50


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("f1_score", {}),
        ("precision_score", {"pos_label": 0, "zero_division": np.nan}),
        ("fbeta_score", {"beta": 2, "average": "weighted"}),
        ("recall_score", {"average": None, "labels": [1, 5, 0], "zero_division": 1}),
        ("accuracy_score", {"normalize": False}),
        ("balanced_accuracy_score", {"adjusted": True}),
        ("matthews_corrcoef", {}),
        ("cohen_kappa_score", {"weights": "linear"}),
        ("confusion_matrix", {"normalize": "pred"}),
        ("multilabel_confusion_matrix", {}),
    ],
)
def test_metric_at_thresholds(name, options):
    rng = np.random.default_rng(0)
    given = rng.integers(2, size=60), rng.integers(20, size=60) / 20
    for weights in (None, rng.integers(3, size=60) / 2):
        ours, theirs = (
            m.metric_at_thresholds(
                *given, getattr(m, name), sample_weight=weights, metric_params=options
            )
            for m in (fm, sklearn.metrics)
        )
        assert_same(ours, theirs)


@pytest.mark.parametrize("name", [*CURVES, *METRICS, "best_threshold"])
def test_bad_scores_are_refused(name):
    function = getattr(fm, name)
    for bad in (np.nan, np.inf, -np.inf):
        with pytest.raises(ValueError, match="position 1"):
            function([0, 1, 1], [0.5, bad, 0.5])
    with pytest.raises(ValueError, match="column"):
        function([0, 1, 1], np.full((3, 4), 0.25))
    if "pos_label" in inspect.signature(function).parameters:
        with pytest.raises(ValueError, match="pos_label='Yes' is not one of"):
            function(["no", "yes"], [0.1, 0.9], pos_label="Yes")


def test_half_precision_losses_do_not_overflow():
    loss = fm.log_loss(np.arange(200_000) % 2, np.full(200_000, 0.5, "f2"), normalize=False)
    assert loss == pytest.approx(200_000 * np.log(2))


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        (slice(50, None), ["roc_auc", "average_precision", "neg_log_loss", "accuracy"]),
        (slice(100), ["average_precision", "neg_brier_score"]),
        (slice(None), ["roc_auc_ovr", "roc_auc_ovo_weighted", "top_k_accuracy", "neg_log_loss"]),
    ],
)
def test_scorer_names(rows, names):
    X, y = load_iris(return_X_y=True)
    given = LogisticRegression(), X[rows, :1], y[rows]
    ours = cross_validate(*given, scoring=fm.scorer(*names))
    for name in names:  # one by one: together, its scorers share scores of the wrong class
        assert_same(ours[f"test_{name}"], cross_validate(*given, scoring=name)["test_score"])


@needs_shared
def test_yardsticks_published_figures():
    two = pd.read_csv(DATA / "yardstick_two_class_example/two_class_example.csv")
    found = {
        "roc_auc": fm.roc_auc_score(two.truth == "Class1", two.Class1),
        "brier": fm.brier_score_loss(two.truth, two.Class1, pos_label="Class1"),
    }
    assert_published("yardstick_two_class_example", found)
    hpc, columns = pd.read_csv(DATA / "yardstick_hpc_cv/hpc_cv.csv"), ["F", "L", "M", "VF"]
    found = {
        f"{fold}/roc_auc_ovo": fm.roc_auc_score(rows.obs, rows[columns], multi_class="ovo")
        for fold, rows in hpc.groupby("Resample")
    }
    found["brier (scale_by_half=True)"] = fm.brier_score_loss(
        hpc.obs, hpc[columns], scale_by_half=True
    )
    assert len(found) == len(figures("yardstick_hpc_cv")) - 2
    assert_published("yardstick_hpc_cv", found)


@pytest.mark.parametrize(
    ("goal", "merit"),
    [
        ({}, lambda c: c.f1()),
        ({"beta": 2}, lambda c: c.fbeta(2)),
        ({"metric": "matthews_corrcoef"}, lambda c: c.matthews_corrcoef()),
        ({"metric": "f1[0]"}, lambda c: c.f1(pos_label=0)),
        ({"metric": "zero_one_loss"}, lambda c: c.accuracy()),
        ({"min_recall": 0.9}, lambda c: (c.recall() >= 0.9) * c.precision(zero_division=0)),
        ({"min_precision": 0.8}, lambda c: (c.precision(zero_division=0) >= 0.8) * c.recall()),
        ({"fp_cost": 1, "fn_cost": 5}, lambda c: -c.matrix()[0, 1] - 5 * c.matrix()[1, 0]),
    ],
)
def test_best_threshold_beats_every_other(goal, merit):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=300)
    scores = (truth + rng.normal(size=300)).round(1).astype("f4")
    for weights in (None, rng.random(300)):
        best = fm.best_threshold(truth, scores, sample_weight=weights, **goal)
        chosen, *others = (
            fm.Confusion(truth, scores >= cut, sample_weight=weights)
            for cut in [best.threshold, np.inf, *set(scores)]
        )
        assert (best.precision, best.recall) == (chosen.precision(), chosen.recall())
        assert merit(chosen) == pytest.approx(max(map(merit, others)))


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({"min_precision": 0.9}, "the best is 0.666667"),
        ({"min_recall": 0.9, "confidence": 0.95}, "the best they can show is 0.223607"),
        ({"min_precision": 0.5, "confidence": 0.95}, "min_recall or min_specificity only"),
        ({"min_recall": 0.5, "beta": 1}, "one goal"),
        ({"fp_cost": 1}, "fn_cost"),
    ],
)
def test_goals_that_cannot_be_met(goal, message):
    with pytest.raises(ValueError, match=message):
        fm.best_threshold([0, 1, 1, 0], [0.1, 0.5, 0.6, 0.9], **goal)


def test_confidence_keeps_the_promise_of_a_recall():
    # Positives score evenly on [0, 1], so a threshold's true recall is 1 minus it.
    rng, truth = np.random.default_rng(0), np.repeat([1, 0], 200)
    draws = [np.r_[rng.random(200), rng.random(200) - 0.5] for _ in range(1000)]
    plain, sure = (
        np.mean(
            [
                fm.best_threshold(truth, s, min_recall=0.9, confidence=c).threshold > 0.1
                for s in draws
            ]
        )
        for c in (None, 0.95)
    )
    print(f"the recall is missed in {plain:.1%} of trials, and with confidence=0.95 in {sure:.1%}")
    assert 0.01 < sure <= 0.05 < 0.4 < plain


@pytest.mark.heavy
def test_scores_on_the_command_line(cli, tmp_path, small_batches):
    path = ROOT / "examples/digits.csv"
    digits, given = pd.read_csv(path), f"'{path}' --score p_eight --format json"
    best = fm.best_threshold(digits.is_eight, digits.p_eight, min_recall=0.95)
    found = cli(f"threshold {given} --true label --pos-label 8 --min-recall 0.95 --plot c.png").json
    assert (found["threshold"], found["recall"]) == (best.threshold, best.recall)
    assert (tmp_path / "c.png").exists()
    cut = cli(f"eval {given} --true is_eight --threshold {best.threshold}").json["metrics"]
    assert (cut["precision"], cut["recall"], "roc_auc" in cut) == (
        best.precision,
        best.recall,
        False,
    )
    done = cli(f"eval {given} --true is_eight --require roc_auc>0.999")
    assert done.status == 1
    assert done.json["metrics"]["roc_auc"] == fm.roc_auc_score(digits.is_eight, digits.p_eight)
    assert "--pos-label" in cli(f"eval {given} --true ink --threshold 0.5").err
    rows = {"t": ["no", "yes", "skip", "yes"], "s": [0.1, 0.9, 0.9, 0.2]}
    c = fm.evaluate(rows, true="t", score="s", threshold=0.9, pos_label="yes", ignore="skip")
    assert c.matrix().tolist() == [[1, 0], [1, 1]]


def test_ties_and_rounding_do_not_spoil_a_threshold():
    for metric in ("precision", "specificity", "positive_likelihood_ratio"):
        assert fm.best_threshold([1, 1, 1, 0, 0], [5, 4, 3, 2, 1], metric=metric).threshold == 3
    given = [1] * 9 + [0] * 10 + [1], -np.arange(20)
    assert fm.best_threshold(*given, min_recall=0.9, sample_weight=[1 / 3] * 20).precision == 1
