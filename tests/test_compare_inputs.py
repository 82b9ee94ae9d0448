"""`compare` reads each model as `Confusion` and `Scores` do, and rows may be blank or counted."""

from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import fastmetrics as fm
from fastmetrics._counting.amounts import combine
from fastmetrics._counting.counts import Counts, Rows
from fastmetrics._counting.options import read_options
from fastmetrics._counting.table import NOTHING, SLICE
from fastmetrics._counting.tallies import Tally
from fastmetrics._inputs.column import Column
from fastmetrics._inputs.targets import read_target
from fastmetrics._metrics.named import find_any_metric
from fastmetrics._statistics.intervals import Resampling
from fastmetrics._statistics.paired_gate import gate_verdicts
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
    return [result.n_samples, *own, *astuple(result.pair("b", "a"))[2:-1]]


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
    assert gate_verdicts(dropped, 0)[-1]["reason"] == "unanswered"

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
