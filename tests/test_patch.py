"""`fm.patch_sklearn`, against the same calls with no patch. `.ci/oldest` runs this file too."""

import concurrent.futures
import contextlib
import inspect
import os
import pickle
import sys
import threading
import warnings

import joblib
import numpy as np
import pytest
import sklearn
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_val_score
from support import run_python

import fastmetrics as fm
from fastmetrics._sklearn.patch import calls

X, Y = make_classification(200, 5, flip_y=0.2, random_state=0)
MODEL = LogisticRegression().fit(X, Y)
PRED, SCORE = MODEL.predict(X), MODEL.predict_proba(X)[:, 1]
NAMES = [name for name in fm.__all__ if inspect.isfunction(getattr(metrics, name, None))]
VERSION = tuple(map(int, sklearn.__version__.split(".")[:2]))
LEFT_ALONE = ["det_curve", "top_k_accuracy_score"] if VERSION < (1, 7) else []


@contextlib.contextmanager
def patched():
    calls.clear()
    fm.patch_sklearn()
    try:
        yield
    finally:
        fm.unpatch_sklearn()


def outcome(function, *args, **kwargs):
    """The result or the error, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            result = (type(error), str(error), type(error.__context__))
    return result, [(each.category, str(each.message), each.filename) for each in caught]


def assert_alike(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, tuple | list):
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair)
    elif isinstance(expected, np.ndarray | float):
        assert np.asarray(found).dtype == np.asarray(expected).dtype
        assert np.shape(found) == np.shape(expected)
        np.testing.assert_allclose(found, expected, rtol=1e-12)
    else:
        assert found == expected


def assert_unchanged(function, *args, **kwargs):
    expected = outcome(function, *args, **kwargs)
    with patched():
        assert_alike(outcome(function, *args, **kwargs), expected)


@pytest.mark.parametrize("name", NAMES)
def test_each_function_is_taken_and_gives_what_it_gave(name):
    function = getattr(metrics, name)
    on_scores = list(inspect.signature(function).parameters)[1] == "y_score" or name in (
        "log_loss",
        "brier_score_loss",
    )
    args = ([0, 0.5, 1], [0, 0.9, 1]) if name == "auc" else (Y, SCORE if on_scores else PRED)
    options = {
        "fbeta_score": {"beta": 2},
        "top_k_accuracy_score": {"k": 1},
        "metric_at_thresholds": {"metric_func": metrics.accuracy_score},
    }
    assert_unchanged(function, *args, **options.get(name, {}))
    assert calls == ({} if name in LEFT_ALONE else {(name, True): 1})


def test_numpys_floats_stay_so():
    rng = np.random.default_rng(0)
    three, matrix, weights = np.arange(30) % 3, rng.integers(0, 2, (30, 3)), rng.random(30)
    chances = rng.dirichlet([1, 1, 1], 30)
    assert_unchanged(metrics.roc_auc_score, three, chances, multi_class="ovo")
    assert_unchanged(metrics.roc_auc_score, three, chances, multi_class="ovr")
    assert_unchanged(metrics.hamming_loss, matrix, matrix[::-1], sample_weight=weights)
    assert_unchanged(metrics.hamming_loss, three, three[::-1], sample_weight=weights)
    assert_unchanged(metrics.precision_recall_fscore_support, Y, PRED, average="macro")
    assert calls == {("precision_recall_fscore_support", True): 1}


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("f1_score", ([0, 1, 1], [0, 1, 0]), {"labels": [1, 1, 0], "average": "macro"}),
        ("accuracy_score", ([1, "1", "a"], ["1", "1", "b"]), {}),
        ("roc_curve", ([1, 2], [0.1, 0.2]), {"pos_label": 3}),
        ("precision_score", ([0, 1], [0, 0]), {}),  # a warning
        ("roc_auc_score", ([1, 1], [0.1, 0.2]), {}),  # a warning, and in 1.5 an error
        ("f1_score", ([0, 1, 2], [0, 1, 1]), {"pos_label": 2, "average": "samples"}),  # both
        ("log_loss", ([0, 1],), {"y_pred": [0.1, 0.8]}),
        ("f1_score", ([0, 1], [0, 1, 1]), {}),
        ("f1_score", ([0, 1], [0, 1]), {"average": "mean"}),
        ("f1_score", ([0, 1], [0, 1]), {"colour": "red"}),
        ("f1_score", ([0, 1], [0, 1], None), {}),
        ("class_likelihood_ratios", (Y, PRED), {"raise_warning": False}),  # 1.5 has it
    ],
)
def test_what_is_handed_back_ends_as_it_did(name, args, options):
    assert_unchanged(getattr(metrics, name), *args, **options)
    assert calls == {(name, False): 1}


def test_an_argument_that_the_installed_version_lacks_is_its_error():
    assert_unchanged(metrics.cohen_kappa_score, Y, PRED, replace_undefined_by=0.0)
    has_it = "replace_undefined_by" in inspect.signature(metrics.cohen_kappa_score).parameters
    assert calls == {("cohen_kappa_score", has_it): 1}


@pytest.mark.parametrize("argument", ["y_true", "labels", "target_names", "sample_weight"])
def test_an_iterator_is_handed_back_unread(argument):
    once = iter([0, 1])
    with patched():
        outcome(
            metrics.classification_report, **{"y_true": [0, 1], "y_pred": [0, 1], argument: once}
        )
    assert list(once) == [0, 1] and calls == {("classification_report", False): 1}


def test_array_api_dispatch_is_handed_back(monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    monkeypatch.setitem(sklearn._config._get_threadlocal_config(), "array_api_dispatch", True)
    assert_unchanged(metrics.accuracy_score, Y, PRED)
    assert calls == {("accuracy_score", False): 1}


@pytest.mark.skipif("metric_at_thresholds" not in NAMES, reason="not in this scikit-learn")
def test_a_users_function_runs_once_at_each_threshold():
    seen = []

    def metric(truth, pred):
        seen.append(pred.sum())
        return metrics.accuracy_score(truth, pred) / (3 - len(seen))

    with patched(), pytest.raises(ZeroDivisionError):
        metrics.metric_at_thresholds([0, 1, 1], [0.1, 0.2, 0.3], metric)
    assert seen == [1, 2, 3] and calls["accuracy_score", True] == 3


def test_our_own_functions_still_warn_in_other_threads_and_afterwards():
    reading, done = threading.Event(), threading.Event()

    class Slow:
        def __array__(self, *args, **kwargs):
            reading.set()
            done.wait(60)
            return Y

    with patched(), concurrent.futures.ThreadPoolExecutor() as pool:
        busy = pool.submit(f1_score, Slow(), PRED)
        reading.wait(60)
        during = outcome(fm.precision_score, [0, 1], [0, 0])
        done.set()
        busy.result()
        outcome(f1_score, [0], [0, 1])
        assert during == outcome(fm.precision_score, [0, 1], [0, 0])
    assert during[0] == 0 and len(during[1]) == 1


def test_names_and_scorers_from_before_are_reached():
    made, named = metrics.make_scorer(f1_score), metrics.get_scorer("f1")
    with patched():
        values = {f1_score(Y, PRED), made(MODEL, X, Y), named(MODEL, X, Y)}
        MODEL.score(X, Y)
    assert values == {f1_score(Y, PRED)}
    assert calls == {("f1_score", True): 3, ("accuracy_score", True): 1}


def test_a_function_looks_as_it_did():
    def looks():
        scorer = metrics.make_scorer(metrics.f1_score)
        with sklearn.config_context(enable_metadata_routing=True):
            routing = repr(scorer.get_metadata_routing())
        return (
            repr(f1_score),
            inspect.signature(f1_score),
            inspect.getsource(f1_score),
            repr(scorer),
            routing,
        )

    expected = looks()
    with patched():
        assert looks() == expected


def test_unpatching_restores_everything_however_often_it_was_patched():
    def state():
        functions = [getattr(metrics, name) for name in NAMES]
        parts = [(each, each.__code__, each.__kwdefaults__, dict(vars(each))) for each in functions]
        return parts, dict(vars(joblib.Parallel)), list(sys.meta_path)

    before = state()
    with patched():
        fm.patch_sklearn()
        f1_score(Y, PRED)
        assert state() != before
    assert state() == before
    fm.unpatch_sklearn()
    f1_score(Y, PRED)
    assert calls == {("f1_score", True): 1}


def test_another_librarys_replacements_stay(monkeypatch):
    seen = []

    def logged(*args):
        seen.append(f1_score(*args))

    logged.__wrapped__ = f1_score
    monkeypatch.setattr(metrics, "f1_score", logged)
    monkeypatch.setattr(metrics, "recall_score", fm.recall_score)
    with patched():
        metrics.f1_score(Y, PRED), metrics.recall_score(Y, PRED)
    assert len(seen) == 1 and calls == {("f1_score", True): 1}


def search(**options):
    return GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, cv=2, **options).fit(X, Y)


def test_scikit_learns_own_uses():
    def figures():
        tuned = TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=20).fit(X, Y)
        found = search(scoring=["f1", "neg_log_loss"], refit="f1").cv_results_
        importance = permutation_importance(MODEL, X, Y, scoring="roc_auc", random_state=0)
        return tuned.best_threshold_, found["mean_test_neg_log_loss"], importance.importances + 1

    assert_unchanged(figures)
    taken = {"balanced_accuracy_score": 40, "f1_score": 4, "log_loss": 4, "roc_auc_score": 26}
    assert calls == {(name, True): number for name, number in taken.items()}


def is_patched_here():
    return os.getpid(), metrics.f1_score.__code__.co_filename == "<fastmetrics patch>"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_workers_that_started_before_follow_the_patch_on_and_off(backend):
    def scores():
        return cross_val_score(MODEL, X, Y, scoring="f1", n_jobs=2)

    with joblib.parallel_backend(backend), joblib.Parallel(2) as kept:

        def workers():
            found = kept(joblib.delayed(is_patched_here)() for _ in range(4))
            assert all((pid == os.getpid()) == (backend == "threading") for pid, _ in found)
            return {is_patched for _, is_patched in found}

        assert workers() == {False}
        with patched():
            assert workers() == {True}
        assert workers() == {False}
    with joblib.parallel_backend(backend), patched():
        f1_score(Y, PRED)  # a forked worker must not count this one again
        found = scores()
    assert calls == {("f1_score", True): 6}
    np.testing.assert_array_equal(found, cross_val_score(MODEL, X, Y, scoring="f1"))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_another_backends_workers_are_sent_nothing_of_ours():
    sent = []

    class Cluster(joblib.parallel.MultiprocessingBackend):
        def apply_async(self, batch, callback=None):
            sent.append(pickle.dumps(batch))
            return self._get_pool().apply_async(batch, callback=callback)

        submit = apply_async  # its name since joblib 1.5

    with patched():
        assert joblib.Parallel(2, backend=Cluster())([joblib.delayed(abs)(-1)]) == [1]
    assert len(sent) == 1 and b"fastmetrics" not in sent[0]


def test_pickles_do_not_name_us(tmp_path):
    with patched():
        tuned = TunedThresholdClassifierCV(LogisticRegression(), scoring="f1", cv=2).fit(X, Y)
        things = [search(scoring="f1"), tuned, metrics.make_scorer(f1_score), f1_score, X, Y]
        stored = [pickle.dumps(things), joblib.externals.loky.backend.reduction.dumps(things)]
    stored.append(pickle.dumps(things))
    assert not any(b"fastmetrics" in bytes(each) for each in stored)
    (tmp_path / "stored").write_bytes(stored[0])
    code = f"""
        import pickle, sys
        sys.modules["fastmetrics"] = None
        with open({str(tmp_path / "stored")!r}, "rb") as file:
            search, tuned, scorer, function, X, y = pickle.load(file)
        print(search.score(X, y), scorer(tuned, X, y))
    """
    assert run_python(code) == f"{things[0].score(X, Y)} {f1_score(Y, tuned.predict(X))}"


def test_importing_patches_nothing_and_patching_imports_nothing():
    code = """
        import sys
        finders = list(sys.meta_path)
        import fastmetrics as fm
        from fastmetrics._sklearn.patch import calls
        print(sys.meta_path == finders)
        fm.patch_sklearn()
        print({"numpy", "sklearn", "joblib"} & set(sys.modules))
        import sklearn.metrics
        sklearn.metrics.f1_score([0, 1], [0, 1])
        print(dict(calls), type(sklearn.metrics.__spec__.loader).__name__)
    """
    assert run_python(code).splitlines() == [
        "True",
        "set()",
        "{('f1_score', True): 1} SourceFileLoader",
    ]
