"""`compare` reads each model as `Confusion` and `Scores` do, and rows may be blank or counted."""

from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy import stats
from scipy.special import softmax

import fastmetrics as fm
from fastmetrics._counting.amounts import combine
from fastmetrics._counting.counts import Counts, Rows
from fastmetrics._counting.options import Options, Scoring, read_options
from fastmetrics._counting.table import NOTHING, SLICE
from fastmetrics._counting.tallies import Tally
from fastmetrics._inputs.column import Column
from fastmetrics._inputs.targets import read_target
from fastmetrics._metrics.specs import find_any_metric
from fastmetrics._statistics.gate import Gate, margin_notes
from fastmetrics._statistics.intervals import Resampling
from fastmetrics._statistics.paired_gate import gate_verdicts
from fastmetrics._statistics.paired_scores import widest_difference
from fastmetrics._statistics.paired_slices import run_paired_tests

RNG = np.random.default_rng(0)
ROW, NAMES = np.arange(240), np.array(["ant", "bee", "cat", "dog"])
TRUTH, TAGS = RNG.integers(4, size=240), RNG.integers(2, size=(240, 4))
LOGITS = {m: RNG.normal(size=(240, 4)) + s * np.eye(4)[TRUTH] for m, s in (("a", 1), ("b", 1.5))}
TAG_LOGITS = {m: RNG.normal(size=(240, 4)) + s * (TAGS - 0.5) for m, s in (("a", 1), ("b", 1.5))}


def each(function, models=LOGITS):
    return {name: function(scores) for name, scores in models.items()}


def figures(result):
    own = [figure for interval in result.models.values() for figure in astuple(interval)]
    return [result.n_samples, *own, *astuple(result.pair("b", "a"))[2:9]]


def agree(one, other):
    return figures(one) == pytest.approx(figures(other), rel=1e-6, abs=1e-12)


def test_class_axis_takes_the_greatest():
    options = {"metric": "f1_macro", "resamples": 100}
    labels = fm.compare(NAMES[TRUTH], each(lambda s: NAMES[s.argmax(1)]), **options)
    frames = each(lambda s: pd.DataFrame(s, columns=NAMES))
    frames["b"] = frames["b"].iloc[:, ::-1]
    assert agree(fm.compare(NAMES[TRUTH], frames, class_axis=1, **options), labels)
    assert agree(fm.compare(np.eye(4)[TRUTH], LOGITS, class_axis=1, **options), labels)
    turned = fm.compare(NAMES[TRUTH], each(np.transpose), class_axis=0, labels=NAMES, **options)
    assert turned.pair("b", "a").difference == pytest.approx(labels.pair("b", "a").difference)


def test_tensors_of_masks_with_ignored_elements():
    torch = pytest.importorskip("torch")
    truth = np.where(ROW % 7, TRUTH, -100).reshape(20, 12)
    tensors = each(lambda s: torch.tensor(s.reshape(20, 12, 4), requires_grad=True).movedim(2, 1))
    options = {"ignore": -100, "groups": np.arange(20)}
    labels = fm.compare(truth, each(lambda s: s.argmax(1).reshape(20, 12)), **options)
    assert agree(fm.compare(torch.tensor(truth), tensors, class_axis=1, **options), labels)


def test_a_threshold_cuts_one_score_or_each_label():
    truth, scores = np.where(TRUTH == 0, "fraud", "ok"), each(lambda s: s[:, 0])
    options = {"metric": "f1", "pos_label": "fraud", "resamples": 100}
    labels = fm.compare(truth, each(lambda s: np.where(s >= 0.7, "fraud", "ok"), scores), **options)
    assert agree(fm.compare(truth, scores, threshold=0.7, **options), labels)
    cuts = [0, 0.2, -0.1, 0.4]
    labels = fm.compare(TAGS, each(lambda s: s >= cuts, TAG_LOGITS), metric="f1_macro")
    for truth in (TAGS, scipy.sparse.csr_array(TAGS)):
        assert agree(fm.compare(truth, TAG_LOGITS, metric="f1_macro", threshold=cuts), labels)


@pytest.mark.parametrize("multilabel", [False, True])
def test_counts_repeat_weighted_and_multilabel_rows(multilabel):
    counts, by = ROW % 3, ROW % 2
    truth, models = TRUTH, each(lambda s: s.argmax(1))
    weights = None if multilabel else 1 + ROW % 5 / 3
    if multilabel:
        truth, models = TAGS, each(lambda s: s > 0, TAG_LOGITS)
    short = fm.compare(truth, models, counts=counts, sample_weight=weights, by=by)
    rows = ROW.repeat(counts)
    weights = None if multilabel else weights[rows]
    models = each(lambda pred: pred[rows], models)
    long = fm.compare(truth[rows], models, sample_weight=weights, by=by[rows])
    assert agree(short, long) and agree(short.slice_mean, long.slice_mean)


def with_blanks(blank, missing, *, lists, metric="accuracy"):
    """The tests of two multilabel models in two slices, where b left some rows blank."""
    a, b = each(lambda s: (s > 0).astype(np.int8), TAG_LOGITS).values()
    if lists:
        sides = [scipy.sparse.csr_array(side) for side in (TAGS, a, b * ~blank[:, None])]
        truth, a, b = (read_target(side, "lists") for side in sides)
        b = replace(b, absent=blank)
    else:
        sides = TAGS, a, np.where(blank[:, None], NOTHING, b)
        truth, a, b = (Column("matrix", side) for side in sides)
    rows = Rows(truth, (a, b), combine(None, None), {SLICE: Column("by", ROW % 2)})
    counts = Counts(read_options(NAMES, None, True), Tally(), ("k",), (np.arange(2),), rows=rows)
    counts = counts._replace(models=("a", "b"), missing=missing)
    return run_paired_tests(counts, find_any_metric(metric), Resampling(0.95, 100, 0))


@pytest.mark.parametrize("lists", [False, True])
def test_multilabel_rows_that_a_model_left_blank(lists):
    blank, models = ROW % 2 == 1, each(lambda s: s > 0, TAG_LOGITS)
    dropped = with_blanks(blank, "drop", lists=lists, metric="f1_macro")
    rest = fm.compare(TAGS[~blank], each(lambda p: p[~blank], models), metric="f1_macro")
    assert agree(fm.Comparison._of_tests(dropped), rest)
    assert (dropped.whole.n_dropped, dropped.undefined) == (120, [(1,)])
    assert gate_verdicts(dropped, Gate(0))[-1]["reason"] == "unanswered"

    assert not TAGS[blank].any(axis=1).all()  # a blank is wrong even where no label is true
    right = each(lambda pred: (pred == TAGS).all(axis=1), models)
    marks = fm.compare(None, right | {"b": right["b"] & ~blank}).pair("b", "a")
    wrong = with_blanks(blank, "wrong", lists=lists).whole
    pair = wrong.pair("b", "a")
    assert (pair.fixed, pair.broken, pair.p_value) == (marks.fixed, marks.broken, marks.p_value)
    assert pair.difference == pytest.approx(marks.difference)
    assert wrong.results["b"].n_missing == 120


@pytest.mark.parametrize(
    ("answer", "options", "cause"),
    [
        (LOGITS["b"][:, :3], {"class_axis": 1}, r"columns of predictions\['b'\] are for 0, 1, 2"),
        (LOGITS["b"] * np.nan, {"class_axis": 1}, r"predictions\['b'\] has NaN"),
        (LOGITS["b"], {"logits": True}, "logits has no use"),
        (LOGITS["b"], {"metric": "roc_auc", "threshold": 0}, "at no threshold"),
    ],
)
def test_a_fault_names_its_model(answer, options, cause):
    with pytest.raises(ValueError, match=cause):
        fm.compare(TRUTH, {"a": LOGITS["a"], "b": answer}, **options)


CURVES = ["roc_auc[2]", "roc_auc_macro", "roc_auc_weighted", "roc_auc_micro"]
CURVES += ["average_precision[2]", "average_precision_macro"]
ON_ROWS = {
    "groups": {"groups": {"ward": ROW % 2, "bed": ROW // 8}},
    "weights": {"groups": ROW, "sample_weight": ROW % 4 / 3},
    "counts": {"groups": ROW // 4, "counts": ROW % 3},
}


@pytest.mark.parametrize("rows", ON_ROWS)
@pytest.mark.parametrize("metric", [*CURVES, "log_loss", "brier_score", "top2_accuracy"])
def test_each_model_has_the_figures_of_scores(metric, rows):
    cases = [(np.where(ROW % 11, TRUTH, -1), LOGITS, {"ignore": -1})]
    cases += [] if metric == "top2_accuracy" else [(TAGS, TAG_LOGITS, {"multilabel": True})]
    for truth, models, options in cases:
        options |= ON_ROWS[rows] | {"logits": True}
        result = fm.compare(truth, models, metric=metric, by=ROW % 3 == 1, **options)
        own = fm.Scores(truth, models["b"], max_bins=None, **options).interval(metric)
        assert astuple(result.models["b"]) == pytest.approx(astuple(own), abs=1e-6)
        pair = result.slice_mean.pair("b", "a")
        differences = [part.pair("b", "a").difference for part in result.slices.values()]
        assert pair.low < pair.difference == pytest.approx(np.mean(differences))


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
def test_a_class_in_brackets_is_its_column_against_the_rest(metric):
    chances = each(lambda s: softmax(s, axis=1))
    alone = fm.compare(TRUTH == 2, each(lambda p: p[:, 2], chances), metric=metric)
    assert agree(fm.compare(TRUTH, LOGITS, metric=f"{metric}[2]", logits=True), alone)
    frames = each(lambda p: pd.DataFrame(p, columns=NAMES), chances)
    frames["b"] = frames["b"].iloc[:, ::-1]
    assert agree(fm.compare(NAMES[TRUTH], frames, metric=f"{metric}[cat]"), alone)
    turned = each(lambda p: p[:, ::-1], chances)
    named = fm.compare(NAMES[TRUTH], turned, metric=f"{metric}[cat]", labels=NAMES[::-1])
    assert agree(named, alone)


def test_log_loss_over_classes_is_a_paired_mean():
    losses = each(lambda s: -np.log(softmax(s, axis=1)[ROW, TRUTH]))
    pair = fm.compare(TRUTH, LOGITS, metric="log_loss", logits=True).pair("b", "a")
    z = stats.ttest_rel(losses["b"], losses["a"]).statistic
    assert pair.p_value == pytest.approx(2 * stats.norm.sf(abs(z)))


def test_top_k_accuracy_is_tested_as_its_marks_are():
    hits = each(lambda s: (s > s[ROW, TRUTH][:, None]).sum(axis=1) < 2)
    options = {"by": ROW % 2, "counts": ROW % 3, "resamples": 100}
    result = fm.compare(TRUTH, LOGITS, metric="top2_accuracy", **options)
    marks = fm.compare(None, hits, **options)
    assert agree(result, marks) and agree(result.slice_mean, marks.slice_mean)
    assert result.metric == "top2_accuracy" and "fixed" in repr(result)
    pair = fm.compare(TRUTH, LOGITS, metric="top2_accuracy", groups=ROW // 4).pair("b", "a")
    assert pair.fixed == (hits["b"] & ~hits["a"]).sum() > 0


@pytest.mark.parametrize("metric", ["roc_auc[0]", "roc_auc_macro", "log_loss"])
def test_only_the_scores_that_the_metric_reads_set_the_least_p_value(metric):
    truth = ROW % 3
    old = np.where(np.eye(3)[truth], 0.8, 0.1)
    new = old.copy()
    new[[0, 3, 6, 9]] = [0.02, 0.49, 0.49]
    if metric != "roc_auc_macro":
        new[(truth == 0) & (ROW > 9), 1:] = [0.05, 0.15]
    assert fm.compare(truth, {"a": old, "b": new}, metric=metric).pair("b", "a").p_value == 2 / 2**4


@pytest.mark.parametrize(
    ("answer", "options", "cause"),
    [
        (LOGITS["b"][:, 0], {"metric": "roc_auc", "pos_label": 0}, "the same columns"),
        (LOGITS["b"] * np.nan, {"metric": "roc_auc"}, "model 'b', y_score must be finite"),
        (np.where(np.eye(4)[TRUTH], -np.inf, 0), {"metric": "log_loss", "logits": True}, "'b'"),
        (LOGITS["b"], {"metric": "log_loss"}, "logits=True"),
        (LOGITS["b"], {"metric": "roc_auc[7]"}, "no scores for"),
    ],
)
def test_scores_that_cannot_be_compared(answer, options, cause):
    with pytest.raises(ValueError, match=cause):
        fm.compare(TRUTH, {"a": LOGITS["a"], "b": answer}, **options)


@pytest.mark.parametrize(
    ("metric", "widest"), [("top2_accuracy", 1), ("brier_score", 2), ("roc_auc_macro", 1)]
)
def test_the_gate_on_class_scores_with_blanks(metric, widest):
    scores = np.tile(LOGITS["b"] + 2 * np.eye(4)[TRUTH], (2, 1))
    blank = np.arange(480) >= 240
    answers = scores, np.where(blank[:, None], np.nan, scores), np.tile(LOGITS["a"], (2, 1))
    truth, keys = Column("y", np.tile(TRUTH, 2), np.arange(4)), {SLICE: Column("by", blank * 1)}
    options = Options(scoring=Scoring(columns=np.arange(4), logits=True, width=4))
    rows, models = Rows(truth, answers, combine(None, None), keys), ("old", "gone", "bad")
    counts = Counts(options, Tally(), ("k",), (np.arange(2),), rows=rows, models=models)
    counts = counts._replace(missing="drop")
    tests = run_paired_tests(counts, find_any_metric(metric), Resampling(0.95, 100, 0))
    verdicts = [(each["verdict"], each.get("reason")) for each in gate_verdicts(tests, Gate(0))]
    assert verdicts[1] == verdicts[-1] == ("worse", None)
    assert verdicts[0][0] != "worse" and verdicts[-2] == ("worse", "unanswered")
    spec, found = tests.whole.spec, widest_difference(counts, tests.whole.spec)
    assert margin_notes(spec, widest, found) and not margin_notes(spec, 0.99 * widest, found)
