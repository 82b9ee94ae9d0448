"""Counts as metrics, one class against the rest, and thresholds for a specificity or each label."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn import metrics as sk
from support import predictions

import fastmetrics as fm

ANIMALS = ["cat", "dog", "eel"]
TRUTH, PRED = map(np.asarray, predictions(np.random.default_rng(0), ANIMALS, 600))
WARDS = np.arange(600) % 3


def test_counts_are_the_cells_of_each_class():
    c = fm.Confusion(TRUTH, PRED)
    cells = sk.multilabel_confusion_matrix(TRUTH, PRED).reshape(3, 4)
    for name, column in zip(("tn", "fp", "fn", "tp"), cells.T, strict=True):
        assert [c.score(f"{name}[{label}]") for label in ANIMALS] == column.tolist()
        assert c.score(f"{name}_micro") == column.sum()
    assert c.score("support[dog]") == np.sum(TRUTH == "dog")
    assert type(c.score("fp[cat]")) is int
    assert fm.Confusion([0, 1], [1, 1], sample_weight=[0.25, 1]).score("fp") == 0.25


def test_a_count_has_no_interval_but_stands_in_a_table_of_them():
    slices = fm.Slices(TRUTH == "cat", PRED == "cat", by=WARDS)
    table = slices.table("fp", "sensitivity", "support", intervals=True)
    assert list(table)[2:] == [
        *("fp", "sensitivity", "sensitivity_low", "sensitivity_high", "sensitivity_reliable"),
        "support",
    ]
    assert table["fp"].dtype == np.int64
    assert table["fp"].tolist() == np.bincount(WARDS[(TRUTH != "cat") & (PRED == "cat")]).tolist()
    for counts in (fm.Confusion(TRUTH, PRED), fm.Confusion(TRUTH, PRED, groups=np.arange(600))):
        with pytest.raises(ValueError, match=r"no interval or test; use the rate fpr\[cat\]"):
            counts.interval("fp[cat]")


def test_a_gate_on_a_count():
    frame = pd.DataFrame({"y": TRUTH == "cat", "p": PRED == "cat", "ward": WARDS})
    alarms = np.bincount(WARDS[~frame.y & frame.p])
    for spare, passed in ((0, True), (-1, False)):
        report = fm.reports.evaluate(
            frame,
            true="y",
            pred="p",
            by="ward",
            ci=True,
            require=f"fp<={alarms.sum() + spare}",
            require_each=f"fp<={alarms.max() + spare}",
        )
        outcomes = report.to_dict()["requirements"]
        assert [each["passed"] for each in outcomes] == [passed] * 2
        assert (
            json.dumps([each["value"] for each in outcomes]) == f"[{alarms.sum()}, {alarms.max()}]"
        )
        assert f"the value is {alarms.sum()}\n" in str(report)
        assert "do not determine an interval" not in str(report)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("fp", r"the sum, as in fp_micro, or a class: fp\[cat\]"),
        ("fp_macro", "there is no metric"),
        ("mcc_macro", "there is no metric"),
        ("positive_likelihood_ratio", r"as in positive_likelihood_ratio\[cat\]"),
    ],
)
def test_a_name_that_does_not_suit_three_classes(name, message):
    with pytest.raises(ValueError, match=message):
        fm.Confusion(TRUTH, PRED).score(name)


@pytest.mark.parametrize(
    ("name", "message"),
    [("selection_rate", "neither a higher nor"), ("support", "neither"), ("tp", "the rate recall")],
)
def test_nothing_is_ranked_by_a_count_or_a_rate_of_selection(name, message):
    with pytest.raises(ValueError, match=message):
        fm.compare([0, 1], {"a": [0, 1], "b": [1, 1]}, metric=name)
    with pytest.raises(ValueError, match=message):
        fm.best_threshold([0, 1], [0.2, 0.7], metric=name)


ONE_AGAINST_THE_REST = {
    "mcc": sk.matthews_corrcoef,
    "cohen_kappa": sk.cohen_kappa_score,
    "positive_likelihood_ratio": lambda *sides: sk.class_likelihood_ratios(*sides)[0],
    "negative_likelihood_ratio": lambda *sides: sk.class_likelihood_ratios(*sides)[1],
}


@pytest.mark.parametrize("name", ONE_AGAINST_THE_REST)
@pytest.mark.parametrize("groups", [None, np.arange(600) // 5])
def test_a_class_against_the_rest_is_the_binary_problem(name, groups):
    sides = TRUTH == "dog", PRED == "dog"
    binary = fm.Confusion(*sides, groups=groups).interval(name)
    assert binary.value == pytest.approx(ONE_AGAINST_THE_REST[name](*sides))
    as_columns = (side[:, None] == ANIMALS for side in (TRUTH, PRED))
    for counts in (
        fm.Confusion(TRUTH, PRED, groups=groups),
        fm.Confusion(*as_columns, groups=groups, multilabel=True, labels=ANIMALS),
    ):
        found = counts.interval(f"{name}[dog]")
        assert found.value == pytest.approx(binary.value)
        assert (found.low, found.high) == pytest.approx((binary.low, binary.high), rel=0.02)
        assert found.reliable


def test_a_paired_test_of_one_class_sees_its_false_alarms_and_no_other_change():
    alarmed, elsewhere = PRED.copy(), PRED.copy()
    alarmed[np.flatnonzero((TRUTH == "cat") & (PRED != "dog"))[:40]] = "dog"
    elsewhere[PRED == "cat"] = "eel"
    models = {"old": PRED, "alarmed": alarmed, "elsewhere": elsewhere}
    result = fm.compare(TRUTH, models, metric="mcc[dog]")
    assert result.pair("alarmed", "old").p_value < 0.01
    assert result.pair("elsewhere", "old").p_value == 1


def scored(rows=400, labels=(), seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random((rows, *labels)) < 0.3
    return truth.astype(int), (rng.normal(size=truth.shape) + truth).round(1)


@pytest.mark.parametrize("least", [0, 0.5, 0.9, 0.99, 1])
@pytest.mark.parametrize("weights", [None, np.random.default_rng(1).random(400)])
def test_the_best_recall_at_a_specificity(least, weights):
    truth, scores = scored()
    alarms, hits, cuts = sk.roc_curve(truth, scores, sample_weight=weights, drop_intermediate=False)
    expected = np.argmax(np.where(1 - alarms >= least - 1e-12, hits, -1))
    for best in (
        fm.best_threshold(truth, scores, min_specificity=least, sample_weight=weights),
        fm.Scores(truth, scores, sample_weight=weights).best_threshold(min_specificity=least),
    ):
        assert (best.threshold, best.objective) == (cuts[expected], "recall")
        assert (best.recall, best.specificity) == pytest.approx(
            (hits[expected], 1 - alarms[expected])
        )


def test_a_specificity_that_must_hold_on_new_data():
    truth, scores = scored()
    best = fm.best_threshold(truth, scores, min_specificity=0.9, confidence=0.95)
    assert beta.ppf(0.05, best.tn, best.fp + 1) >= 0.9
    assert best.recall < fm.best_threshold(truth, scores, min_specificity=0.9).recall
    with pytest.raises(ValueError, match=r"negatives cannot show a specificity of 0\.999"):
        fm.best_threshold(truth, scores, min_specificity=0.999, confidence=0.95)
    with pytest.raises(ValueError, match="not min_recall and min_specificity"):
        fm.best_threshold(truth, scores, min_recall=0.5, min_specificity=0.5)


def test_the_report_gives_the_specificity_that_was_asked_for():
    truth, scores = scored()
    frame = pd.DataFrame({"y": truth, "s": scores})
    report = fm.reports.threshold(frame, true="y", score="s", min_specificity=0.9)
    assert report.result == fm.best_threshold(truth, scores, min_specificity=0.9)
    assert report.to_dict()["specificity"] == report.result.specificity
    assert "--min-specificity 0.9" in str(report)


@pytest.mark.parametrize(
    "goal", [{}, {"min_recall": 0.9}, {"min_specificity": 0.9}, {"metric": "mcc"}], ids=str
)
def test_each_label_gets_the_threshold_that_it_has_alone(goal):
    truth, scores = scored(labels=[3])
    best = fm.best_threshold(truth, scores, **goal)
    assert best == {at: fm.best_threshold(truth[:, at], scores[:, at], **goal) for at in range(3)}
    assert best == fm.Scores(truth, scores, multilabel=True).best_threshold(**goal)
    assert best[2] == fm.best_threshold(truth, scores, pos_label=2, **goal)
    counts = fm.Confusion(truth, scores, threshold=best, multilabel=True)
    assert [counts.score(f"fp[{at}]") for at in range(3)] == [each.fp for each in best.values()]


def test_thresholds_go_by_their_labels_and_may_flag_nothing(tmp_path):
    truth, scores = scored(labels=[3])
    scores[np.argmin(truth[:, 0]), 0] = 9  # so no threshold for that label is wholly specific
    truth, scores = (pd.DataFrame(side, columns=["z", "a", "m"]) for side in (truth, scores))
    best = fm.best_threshold(truth, scores.astype(np.float32), min_specificity=1)
    assert list(best) == ["z", "a", "m"]
    assert (best["z"].threshold, best["z"].recall) == (np.inf, 0)
    sides = (side[["m", "z", "a"]] for side in (truth, scores.astype(np.float32)))
    fm.Confusion(*sides, threshold=best, multilabel=True).save(tmp_path / "counts.json")
    counts = fm.Confusion.load(tmp_path / "counts.json")
    assert [counts.score(f"tp[{at}]") for at in range(3)] == [best[label].tp for label in "mza"]


def test_a_label_that_can_have_no_threshold_is_named():
    truth, scores = scored(labels=[3])
    truth[:, 1] = 0
    with pytest.raises(ValueError, match="for the label 1, y_true needs both"):
        fm.best_threshold(truth, scores)


def test_ignored_rows_take_no_part():
    truth, scores = scored()
    known = np.arange(400) % 3 > 0
    best = fm.best_threshold(np.where(known, truth, -1), scores, ignore=-1)
    assert best == fm.best_threshold(truth[known], scores[known])


@pytest.mark.parametrize("average", ["macro", "micro", "weighted", "samples"])
def test_an_average_over_labels_is_no_goal_for_each(average):
    with pytest.raises(ValueError, match="chosen by itself; name f2, whose"):
        fm.best_threshold(*scored(labels=[3]), metric=f"f2_{average}")


def test_the_other_of_two_labels_is_not_the_negative_class():
    truth, scores = scored(labels=[2])
    own = fm.best_threshold(truth, scores, pos_label=1, metric="f1[1]")
    assert own.value == pytest.approx(sk.f1_score(truth[:, 1], scores[:, 1] >= own.threshold))
    with pytest.raises(ValueError, match="names neither"):
        fm.best_threshold(truth, scores, pos_label=1, metric="f1[0]")
