"""`fm.scorer` wherever scikit-learn takes a scorer, against scikit-learn's own."""

import pickle

import numpy as np
import pytest
from sklearn import config_context, metrics, model_selection
from sklearn.base import clone
from sklearn.datasets import load_iris, make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.inspection import permutation_importance
from sklearn.linear_model import (
    LogisticRegression,
    LogisticRegressionCV,
    RidgeClassifier,
    RidgeClassifierCV,
)
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier

import fastmetrics as fm

IRIS = load_iris(return_X_y=True)
X, Y = make_classification(300, 5, weights=[0.7], flip_y=0.2, random_state=0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("error_score", [np.nan, -7])
def test_a_failing_candidate_does_not_end_the_search(error_score):
    names, grid = ["accuracy", "f1_macro"], {"n_neighbors": [999, 5]}  # 999 fails in predict
    options = {"refit": "accuracy", "error_score": error_score}
    ours, theirs = (
        GridSearchCV(KNeighborsClassifier(), grid, scoring=scoring, **options).fit(*IRIS)
        for scoring in (fm.scorer(*names), names)
    )
    assert ours.best_params_ == {"n_neighbors": 5}
    for key in ("mean_test_accuracy", "mean_test_f1_macro"):
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key])


def test_a_failing_metric_leaves_the_others():
    model, scoring = RidgeClassifier(), fm.scorer("neg_log_loss", "accuracy")
    with pytest.warns(UserWarning, match="Scoring failed for neg_log_loss"):
        found = cross_validate(model, *IRIS, scoring=scoring, error_score=-7)
    assert found["test_neg_log_loss"].tolist() == [-7] * 5
    np.testing.assert_allclose(found["test_accuracy"], cross_validate(model, *IRIS)["test_score"])


def test_errors_are_raised_on_request_and_in_a_direct_call():
    model, scoring = RidgeClassifier().fit(*IRIS), fm.scorer("accuracy", "neg_log_loss")
    with pytest.raises(AttributeError, match="predict_proba"):
        cross_validate(model, *IRIS, scoring=scoring, error_score="raise")
    with pytest.raises(AttributeError, match="predict_proba"):
        scoring(model, *IRIS)


@pytest.mark.parametrize(
    "names",
    [
        ["f1"],
        ["f1", "neg_log_loss"],
        ("recall", "roc_auc"),
        {"a": "f1", "b": "f1"},
    ],
)
def test_a_list_or_a_dict_of_names(names):
    stored = pickle.loads(pickle.dumps(fm.scorer(names)))
    ours, theirs = (cross_validate(LogisticRegression(), X, Y, scoring=s) for s in (stored, names))
    assert ours.keys() == theirs.keys()
    for key in theirs.keys() - {"fit_time", "score_time"}:
        np.testing.assert_allclose(ours[key], theirs[key])


def test_a_later_change_to_the_list_is_not_pickled():
    names = ["f1"]
    scoring = fm.scorer(names)
    names.append("recall")
    assert repr(pickle.loads(pickle.dumps(scoring))) == "fastmetrics.scorer(['f1'])"


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([[]], "at least one"),
        ([{}], "at least one"),
        ([{1: "f1"}], "1 must be text"),
        ([{"a": len}], "named by a string"),
        ([["f1"], "recall"], "named by a string"),
        ([["f1", "f1_marco"]], "no metric 'f1_marco'"),
    ],
)
def test_bad_lists_of_names(names, message):
    with pytest.raises(ValueError, match=message):
        fm.scorer(*names)


def tuned(scoring, y):
    model = TunedThresholdClassifierCV(LogisticRegression(), scoring=scoring, thresholds=15, cv=2)
    return model.fit(X, y)


WORDS = np.array(["ham", "spam"])[Y]


@pytest.mark.parametrize(
    ("ours", "theirs", "y"),
    [
        (fm.scorer("f1"), "f1", Y),
        (fm.scorer("f1"), "f1", Y + 1),  # the positive class is the first
        (fm.scorer("f1_macro"), "f1_macro", Y + 1),
        (fm.scorer("balanced_accuracy"), "balanced_accuracy", WORDS),
        (
            fm.scorer("f2", pos_label="ham"),
            metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label="ham"),
            WORDS,
        ),
        (fm.scorer("f1[spam]"), metrics.make_scorer(metrics.f1_score, pos_label="spam"), WORDS),
        (
            fm.scorer("hamming_loss"),
            metrics.make_scorer(metrics.hamming_loss, greater_is_better=False),
            Y,
        ),
    ],
)
def test_tuning_a_threshold(ours, theirs, y):
    found, expected = pickle.loads(pickle.dumps(tuned(ours, y))), tuned(theirs, y)
    assert found.best_threshold_ == expected.best_threshold_
    assert found.best_score_ == pytest.approx(expected.best_score_)
    np.testing.assert_array_equal(found.predict(X), expected.predict(X))


def test_tuning_a_threshold_with_weights():
    weights = np.where(Y == 1, 5.0, 1.0)
    with config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=False)
        ours, theirs = (
            TunedThresholdClassifierCV(
                model, scoring=each.set_score_request(sample_weight=True), cv=2
            )
            .fit(X, Y, sample_weight=weights)
            .best_threshold_
            for each in (fm.scorer("accuracy"), metrics.get_scorer("accuracy"))
        )
    assert ours == theirs != tuned("accuracy", Y).best_threshold_


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["f1", "recall"], "one metric"),
        (["roc_auc"], "no threshold changes"),
        (["selection_rate"], "neither a higher nor a lower"),
        (["fp"], "use the rate fpr"),
    ],
)
def test_what_no_threshold_can_be_tuned_for(names, message):
    with pytest.raises(ValueError, match=message):
        tuned(fm.scorer(*names), Y)


@pytest.mark.filterwarnings("ignore:.*(undefined|ill.defined|ill defined)")
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (fm.scorer("positive_likelihood_ratio"), "positive_likelihood_ratio"),
        (fm.scorer("negative_likelihood_ratio"), "neg_negative_likelihood_ratio"),
        (
            fm.scorer("npv", zero_division=np.nan),
            metrics.make_scorer(
                lambda y, pred: metrics.precision_score(1 - y, 1 - pred, zero_division=0)
            ),
        ),
    ],
)
def test_a_threshold_at_which_the_metric_is_undefined_is_not_chosen(ours, theirs):
    found, expected = tuned(ours, Y), tuned(theirs, Y)
    assert found.best_threshold_ == expected.best_threshold_
    assert found.best_score_ == pytest.approx(expected.best_score_)


MODEL = LogisticRegression().fit(X, Y)
USERS = {
    "fixed threshold": lambda s: model_selection.cross_val_score(
        FixedThresholdClassifier(clone(MODEL), threshold=0.3), X, Y, scoring=s
    ),
    "learning curve": lambda s: model_selection.learning_curve(MODEL, X, Y, cv=2, scoring=s)[2],
    "permutation test": lambda s: model_selection.permutation_test_score(
        MODEL, X, Y, cv=2, n_permutations=3, scoring=s
    )[1],
    "importance": lambda s: (
        permutation_importance(MODEL, X, Y, scoring=s, random_state=0).importances
    ),
    "elimination": lambda s: RFECV(MODEL, cv=2, scoring=s).fit(X, Y).cv_results_["mean_test_score"],
    "selection": lambda s: SequentialFeatureSelector(MODEL, cv=2, scoring=s).fit(X, Y).support_,
    "logistic": lambda s: LogisticRegressionCV(Cs=3, cv=2, scoring=s).fit(X, Y).scores_[1],
    "ridge": lambda s: RidgeClassifierCV(cv=2, scoring=s).fit(X, Y).best_score_,
    "boosting": lambda s: (
        HistGradientBoostingClassifier(max_iter=3, early_stopping=True, scoring=s, random_state=0)
        .fit(X, Y)
        .validation_score_
    ),
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", ["f1", "roc_auc"])
@pytest.mark.parametrize("user", USERS)
def test_the_other_users_of_scorers(user, name):
    np.testing.assert_allclose(USERS[user](fm.scorer(name)), USERS[user](name), atol=1e-12)
