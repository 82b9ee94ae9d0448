"""With several names, failures end as they do in scikit-learn's list of scorers."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.neighbors import KNeighborsClassifier

import fastmetrics as fm

IRIS = load_iris(return_X_y=True)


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
