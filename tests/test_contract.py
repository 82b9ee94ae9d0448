"""Inputs on which scikit-learn is wrong, crashes or misleads, and the messages of our refusals."""

import collections
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from sklearn.exceptions import UndefinedMetricWarning
from support import SHARED, needs_shared

import fastmetrics as fm


@needs_shared
@pytest.mark.parametrize("group", ["counts", "scores"])
def test_shared_cases(group):
    cases = SHARED / "cases"
    command = [sys.executable, cases / "run_cases.py", cases / "cases.json", group]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_sparse_storage_does_not_change_the_counts():
    # Row 0 lists column 0 twice and stores a zero in column 1.
    messy = sp.csr_array(([1, 0, 1, 1], [0, 1, 0, 1], [0, 3, 4]), shape=(2, 2))
    expected = [[[1, 0], [0, 1]]] * 2
    assert fm.multilabel_confusion_matrix(messy, np.eye(2)).tolist() == expected
    assert fm.multilabel_confusion_matrix(sp.eye_array(2), messy).tolist() == expected


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]", object])
def test_large_integers_stay_apart(dtype):
    truth = pd.Series([2**53, 2**53 + 1], dtype=dtype)
    assert fm.accuracy_score(truth, truth[::-1]) == 0


def test_labels_beyond_one_integer_type():
    assert fm.accuracy_score(np.uint64([2**64 - 2, 5]), np.int64([-2, 5])) == 0.5
    assert fm.accuracy_score([2**70, 1], [2**70 + 1, 1]) == 0.5
    assert fm.accuracy_score(np.int64([2**53 + 1, 1]), np.float64([2**53, 1])) == 0.5


@pytest.mark.parametrize("wrap", [list, pl.Series, lambda words: np.array(words, object)])
def test_a_trailing_nul_makes_another_label(wrap):
    assert fm.confusion_matrix(wrap(["a", "a\0"]), wrap(["a\0", "a"])).tolist() == [[0, 1], [1, 0]]


def test_times_are_labels():
    days = np.array(["2020-01-02", "2020-01-01", "2020-01-01"], "M8[D]")
    assert fm.confusion_matrix(days, days[::-1].astype("M8[s]")).tolist() == [[1, 1], [1, 0]]


def test_weights_are_summed_wide():
    assert fm.accuracy_score([0] * 3, [0] * 3, normalize=False, sample_weight=[True] * 3) == 3
    small = np.uint8([250, 250])
    assert fm.zero_one_loss([0, 1], [1, 0], normalize=False, sample_weight=small) == 500
    assert fm.zero_one_loss([0, 1], [1, 1], normalize=False, sample_weight=pl.Series([2, 3])) == 2
    matrix = fm.confusion_matrix([0, 0, 1], [0, 0, 1], sample_weight=[2**62, 2**62, 1])
    assert matrix.tolist() == [[2.0**63, 0], [0, 1]]


@pytest.mark.parametrize("scale", [1, 10**10, 1e-100, 1e100])
def test_the_scale_of_the_weights_does_not_matter(scale):
    given = ([0, 0, 1, 1], [0, 1, 0, 1])
    weights = np.array([3, 1, 1, 3]) * scale
    assert fm.matthews_corrcoef(*given, sample_weight=weights) == pytest.approx(0.5)
    assert fm.cohen_kappa_score(*given, sample_weight=weights) == pytest.approx(0.5)
    assert fm.class_likelihood_ratios(*given, sample_weight=weights) == pytest.approx((3, 1 / 3))


def test_lopsided_counts_lose_nothing():
    assert fm.matthews_corrcoef([0, 1], [1, 0], sample_weight=[41, 4 * 10**15]) == -1
    matrices = fm.multilabel_confusion_matrix([0, 1, 1], [1, 0, 1], sample_weight=[0.1, 0.7, 0.3])
    assert matrices[1, 0, 0] == 0
    assert fm.multilabel_confusion_matrix([0, 1], [0, 1], sample_weight=[1e30, 1.0])[0, 0, 0] == 1


def test_support_stays_whole_when_nothing_is_right():
    assert fm.precision_recall_fscore_support([0, 1], [1, 0])[3].dtype == np.int64


@pytest.mark.parametrize("one", [np.int64(1), np.float32(1), 1])
def test_any_one_is_a_zero_division(one):
    assert fm.precision_score([1, 0], [0, 0], zero_division=one) == 1


def test_undefined_values_warn_with_scikit_learns_class_at_the_callers_line():
    with pytest.warns(UndefinedMetricWarning) as caught:
        assert fm.class_likelihood_ratios([0, 0], [0, 1], replace_undefined_by=1.0) == (1, 1)
        assert np.isnan(fm.class_likelihood_ratios([1, 1], [1, 1])).all()
        assert np.isnan(fm.balanced_accuracy_score([4, 4], [4, 7], adjusted=True))
    assert {warning.filename for warning in caught} == {__file__}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UndefinedMetricWarning)
        assert fm.precision_score([1, 0], [0, 0]) == 0


@pytest.mark.parametrize(
    ("truth", "pred", "options", "error", "message"),
    [
        ([], [], {}, ValueError, "empty"),
        ([0, 1], [0], {}, ValueError, "y_true has 2 rows but y_pred has 1"),
        ([0, 1], [0.2, 0.9], {}, ValueError, "y_pred has 0.2 at position 0.*threshold"),
        ([0, 1], np.array([0, 1e19]), {}, ValueError, "within int64"),
        ([0, 1], np.eye(2), {}, ValueError, "argmax"),
        (["0", "1"], [0, 1], {}, ValueError, "y_true holds text .* y_pred holds numbers"),
        ([1, "1"], [1, 1], {}, ValueError, "y_true mixes numbers .* text"),
        (["a", np.nan, None], ["a"] * 3, {}, ValueError, "2 missing values.*position 1"),
        (["a", pd.NA], ["a"] * 2, {}, ValueError, "1 missing value.*position 1"),
        (np.ma.array([0, 1], mask=[0, 1]), [0, 1], {}, ValueError, "masked"),
        ([b"a"], [b"a"], {}, TypeError, "decode"),
        ([[1], [1, 2]], [[1], [2]], {}, ValueError, "differ in length"),
        (sp.csr_array([[1], [0]]), [1, 0], {}, TypeError, "toarray"),
        ([[-1, 1]], [[1, -1]], {}, ValueError, "only 0 and 1, but has -1"),
        (np.uint8([[0, 16]]), np.uint8([[0, 16]]), {}, ValueError, r"16 at position \(0, 1\)"),
        (sp.csr_array([[0, 2]]), [[0, 1]], {}, ValueError, "only 0 and 1, but has 2"),
        (np.zeros((2, 2, 2)), np.zeros((2, 2, 2)), {}, ValueError, "Confusion"),
        (None, [0], {}, TypeError, "y_true must be an array"),
        ([0, 1], [0, 1], {"labels": [0, 1, 1]}, ValueError, "labels repeats 1"),
        ([0, 1], [0, 1], {"labels": ["0"]}, ValueError, "labels holds text"),
        ([[0, 1]], [[0, 1]], {"labels": [2]}, ValueError, "column numbers from 0 to 1"),
        ([0, 1], [0, 1], {"average": "mean"}, ValueError, "average must be one of.*'mean'"),
        ([0, 1, 2], [0, 1, 2], {"average": "binary"}, ValueError, "there are 3.*'macro'"),
        (["n", "y"], ["n", "y"], {"average": "binary"}, ValueError, "pos_label=1.*'n', 'y'"),
        ([0, 1], [0, 1], {"zero_division": 2}, ValueError, "zero_division must be"),
        ([0, 1], [0, 1], {"sample_weight": [0, 0]}, ValueError, "zero in every row"),
        ([0, 1], [0, 1], {"sample_weight": [1, np.nan]}, ValueError, "nan at position 1"),
        ([0, 0], [0, 0], {"sample_weight": [1e308] * 2}, ValueError, "overflows"),
        ([0, 1], [0, 1], {"sample_weight": [[1], [1]]}, ValueError, r"shape \(2, 1\)"),
    ],
)
def test_refusals_name_the_cause(truth, pred, options, error, message):
    with pytest.raises(error, match=message):
        fm.f1_score(truth, pred, **{"average": "macro", **options})


def test_a_class_cannot_vanish_from_the_reports_dict():
    with pytest.raises(ValueError, match="share the key 'macro avg'"):
        fm.classification_report(["macro avg", "b"], ["macro avg", "b"], output_dict=True)


def test_float_true_negatives_are_neither_negative_nor_lost():
    n = 100_000
    truth, tenths = np.arange(n) % 300 + 1, np.full(n, 0.1)
    assert fm.multilabel_confusion_matrix(truth, 0 * truth, sample_weight=tenths)[0, 0, 0] == 0
    lopsided = fm.multilabel_confusion_matrix([0, 1, 1], [0, 0, 2], sample_weight=[1, 1e13, 1.0])
    assert lopsided[0, 0, 0] == 1
    ones = np.ones((n, 2), "i1")
    ones[5, 1] = 0
    matrices = fm.multilabel_confusion_matrix(sp.csr_array(ones), ones, sample_weight=tenths)
    assert matrices[:, 0, 0].tolist() == [0, 0.1]


def test_unusual_containers_keep_their_meaning():
    assert (
        fm.accuracy_score(pa.array([1, 2, 0], pa.int8()).cast(pa.bool8()), [True, True, False]) == 1
    )
    with pytest.raises(ValueError, match="missing value"):
        fm.accuracy_score(collections.deque(["a", np.nan]), ["a", "nan"])
    with pytest.raises(ValueError, match="finer unit"):
        fm.accuracy_score(np.array(["9999-12-31"], "M8[D]"), np.array([0], "M8[ns]"))
