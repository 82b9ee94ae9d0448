"""Seeded random calls, made to us and to scikit-learn: same values, errors and warnings."""

import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
import sklearn.metrics
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier
from support import EDGES, INTEGERS, LAYOUTS, assert_same, laid_out, outcome, pick, predictions

import fastmetrics as fm

DROP_INS = [
    name
    for name in fm.__all__
    if hasattr(sklearn.metrics, name) and inspect.isfunction(getattr(fm, name))
]
ON_LABELS = [
    name
    for name in DROP_INS
    if {"y2", "y_pred"} & set(list(inspect.signature(getattr(fm, name)).parameters)[:2])
]
NOT_MULTILABEL = ["balanced_accuracy_score", "class_likelihood_ratios", "cohen_kappa_score"]
NOT_MULTILABEL += ["confusion_matrix", "matthews_corrcoef"]


def some_targets(rng, name):
    """Truth, predictions, and the labels that a caller might name. Most suit the function."""
    careless = rng.random() < 0.2
    n = pick(rng, EDGES[:11] if rng.random() < 0.9 else EDGES)
    if rng.random() < 0.25 and (careless or name not in NOT_MULTILABEL):
        width = pick(rng, [2, 3, 40])
        sides = (rng.random((2, n, width)) < pick(rng, [0.1, 0.6])).astype(pick(rng, ["?", "i8"]))
        wrap = pick(rng, [np.asarray, np.asfortranarray, sp.csr_array, np.ndarray.tolist])
        return wrap(sides[0]), wrap(sides[1]), np.arange(width)
    labels = pick(
        rng,
        [
            np.array([False, True, True]),
            np.array([1, 0, 2], pick(rng, INTEGERS)),
            np.array([1, -1, 0], pick(rng, ["i1", "f4", "f8"])),
            rng.permutation(12).astype(pick(rng, INTEGERS)),
            np.array([7, 2**40, -5, 0, 3]),
            np.array(["b", "a", "Z", "é", "aa"]),
        ],
    )
    if name == "class_likelihood_ratios" and not careless:
        labels, n = labels[:2], max(n, 7)
        size = 2
    else:
        size = pick(rng, [1, 2, 2, -1, -1])
    sides = predictions(rng, labels[:size], n)
    wrap = pick(rng, [np.ndarray.tolist, pd.Series, pl.Series, None, None, None])
    truth, pred = (wrap(side) if wrap else laid_out(side, pick(rng, LAYOUTS)) for side in sides)
    return truth, pred, np.unique(labels)


def some_options(rng, name, shape, labels):
    n = shape[0]
    choices = {
        "average": ["binary", "micro", "macro", "weighted", "samples", None],
        "labels": [rng.permutation(labels)[: rng.integers(1, labels.size + 1)].tolist()],
        "pos_label": labels.tolist(),
        "sample_weight": [rng.random(n) + 0.01, rng.integers(1, 4, n)],
        "zero_division": ["warn", 0, 1.0, np.nan],
        "normalize": ["true", "pred", "all"] if name == "confusion_matrix" else [False],
        "weights": ["linear", "quadratic"],
        "beta": [0, 0.5, 2, np.inf],
        "samplewise": [True],
        "output_dict": [True],
        "digits": [0, 4, 15],
    }
    if rng.random() < 0.8:  # the other calls may ask for what does not suit the targets
        choices["average"].remove("binary" if len(shape) == 2 else "samples")
        choices["samplewise"] = [len(shape) == 2]
        if name == "class_likelihood_ratios":
            choices["labels"] = [rng.permutation(labels)[:2].tolist()]
    options = {
        option: pick(rng, choices[option])
        for option in inspect.signature(getattr(fm, name)).parameters
        if option in choices and rng.random() < (0.9 if option == "average" else 0.4)
    }
    if name == "classification_report" and ("sample_weight" in options or "digits" in options):
        options["output_dict"] = True  # text would show the last bits of sums
    return {"beta": 3, **options} if name == "fbeta_score" else options


def differs_by_design(name, truth, pred, options):
    """See docs/differences.md. `test_contract.py` has our values for these."""
    if sp.issparse(truth) or np.ndim(truth) == 2:
        if name != "classification_report":
            return False
        return not sp.csr_array(truth).multiply(sp.csr_array(pred)).sum()
    truth, pred = np.asarray(truth), np.asarray(pred)
    if name == "class_likelihood_ratios":
        return np.unique(truth).size == 1 or len(options.get("labels", "ab")) != 2
    return name == "classification_report" and not np.any(truth == pred)


def in_our_type(matrices, truth, options):
    """In two corners the data sets the type of its matrices by class. Ours follows the options."""
    if "sample_weight" not in options:
        return matrices if matrices[:, 1, 1].any() else matrices.astype(np.int64)
    by_column = len(np.shape(truth)) == 2 and not options.get("samplewise")
    return matrices.astype(np.float64) if by_column else matrices


@pytest.mark.parametrize("name", ON_LABELS)
def test_agrees_with_scikit_learn(eager_threads, name):
    rng = np.random.default_rng(list(name.encode()))
    computed = 0
    for _ in range(150):
        truth, pred, labels = some_targets(rng, name)
        options = some_options(rng, name, np.shape(truth), labels)
        if differs_by_design(name, truth, pred, options):
            continue
        ours, our_warnings = outcome(getattr(fm, name), truth, pred, **options)
        theirs, their_warnings = outcome(getattr(sklearn.metrics, name), truth, pred, **options)
        if name == "multilabel_confusion_matrix" and isinstance(theirs, np.ndarray):
            theirs = in_our_type(theirs, truth, options)
        assert_same(ours, theirs)
        if options.get("beta") not in (0, np.inf):  # where it does not warn of its 0/0
            assert our_warnings == their_warnings - {"RuntimeWarning"}, options
        computed += not isinstance(ours, type)
    assert computed >= 90


@pytest.mark.parametrize("name", DROP_INS)
def test_signature_and_pickle(name):
    def described(function):
        parameters = inspect.signature(function).parameters.values()
        return [(each.name, each.kind, repr(each.default)) for each in parameters]

    assert described(getattr(fm, name)) == described(getattr(sklearn.metrics, name))
    assert pickle.loads(pickle.dumps(getattr(fm, name))) is getattr(fm, name)


def test_grid_search_in_worker_processes():
    def search(scoring):
        model = DecisionTreeClassifier(random_state=0)
        grid = GridSearchCV(model, {"max_depth": [1, 2, 3]}, scoring=scoring, n_jobs=2)
        return grid.fit(*load_iris(return_X_y=True)).cv_results_["mean_test_score"]

    assert_same(search(fm.make_scorer(fm.f1_score, average="macro")), search("f1_macro"))
