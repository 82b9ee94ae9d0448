import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.metrics
from sklearn.datasets import load_iris, make_multilabel_classification
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.tree import DecisionTreeClassifier
from support import assert_same, counts_of, pick, predictions

import fastmetrics as fm

LABEL_SETS = [
    np.arange(2),
    np.arange(-3, 40),
    np.array([True, False]),
    np.array([3.0, -1.0, 8.0]),
    np.array([2**63 + 1, 5, 2**63], "u8"),
    np.array(["b", "a", "ü", "", "a\0"], object),
    np.array(["2021-01-01", "2020-01-01"], "M8[D]"),
]


def some_case(rng):
    """Per-row arguments, and options."""
    n = pick(rng, [1, 5, 300, 3000])
    if rng.random() < 0.3:
        truth, pred = rng.random((2, n, 4)) < 0.3
        options = {"multilabel": True, "labels": pick(rng, [None, [2, 0], list("dcab")])}
    else:
        labels = pick(rng, LABEL_SETS)
        truth, pred = predictions(rng, labels, n, pick(rng, ["random", "sorted"]))
        options = {
            "labels": pick(rng, [None, labels[1::-1]]),
            "ignore": pick(rng, [None, labels[-1]]),
        }
    rows = {"y_true": truth, "y_pred": pred}
    if rng.random() < 0.5:
        rows["sample_weight"] = rng.integers(0, 9, n) * pick(rng, [1, 0.25])
    if rng.random() < 0.3:
        rows["counts"] = rng.integers(0, 4, n)
    return rows, options


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.heavy
def test_splits_merges_and_storage_change_no_count(seed, tmp_path, monkeypatch):
    monkeypatch.setattr("fastmetrics._counting.running._WAITING_CELLS", 100)
    rng = np.random.default_rng(seed)
    for _ in range(25):
        rows, options = some_case(rng)
        whole = fm.Confusion(**rows, **options)
        n = len(rows["y_true"])
        batches = [
            {name: values[at] for name, values in rows.items()}
            for at in np.split(np.arange(n), np.sort(rng.integers(n + 1, size=6)))
        ]
        running = fm.Confusion(**options)
        for batch in batches:
            running.update(**batch)
        whole.save(tmp_path / "counts.json")
        for same in (
            running,
            sum(fm.Confusion(**batch, **options) for batch in reversed(batches)),
            fm.Confusion.load(tmp_path / "counts.json"),
            pickle.loads(pickle.dumps(running)),
        ):
            assert counts_of(same) == counts_of(whole)


@pytest.mark.parametrize("seed", range(5))
def test_counts_are_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    for _ in range(20):
        rows, options = some_case(rng)
        counts = rng.integers(0, 4, len(rows["y_true"]))
        rows.pop("counts", None)
        repeated = {name: np.repeat(values, counts, axis=0) for name, values in rows.items()}
        if counts.any():
            expected = counts_of(fm.Confusion(**repeated, **options))
            assert counts_of(fm.Confusion(**rows, counts=counts, **options)) == expected


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("labels", [None, [3, 0, 1]])
@pytest.mark.parametrize("multilabel", [False, True])
def test_every_metric_agrees_with_scikit_learn(labels, multilabel):
    rng, theirs = np.random.default_rng(0), sklearn.metrics
    given = rng.random((2, 200, 5)) < 0.3 if multilabel else predictions(rng, range(5), 200)
    weighted = {"sample_weight": rng.random(200)}
    c = fm.Confusion(*given, labels=labels, multilabel=multilabel, **weighted)
    for average in [None, "micro", "macro", "weighted"] + ["samples"] * multilabel:
        options = {"labels": labels, "average": average, **weighted}
        assert_same(c.fbeta(2, average=average), theirs.fbeta_score(*given, beta=2, **options))
        for name in ("precision", "recall", "f1", "jaccard"):
            expected = getattr(theirs, f"{name}_score")(*given, **options)
            assert_same(getattr(c, name)(average=average), expected)
            if average:
                assert_same(c.score(f"{name}_{average}"), expected)
    matrices = theirs.multilabel_confusion_matrix(*given, labels=labels, **weighted)
    assert_same(c.specificity(average=None), matrices[:, 0, 0] / matrices[:, 0].sum(axis=1))
    records = [[[r["tn"], r["fp"]], [r["fn"], r["tp"]]] for r in c.per_class()]
    assert_same(np.array(records), matrices)
    functions = {"accuracy": "accuracy_score", "hamming_loss": None, "zero_one_loss": None}
    if not multilabel:
        functions |= {"matthews_corrcoef": None, "cohen_kappa": "cohen_kappa_score"}
        assert_same(c.matrix(), theirs.confusion_matrix(*given, labels=c.labels, **weighted))
        recall = theirs.recall_score(*given, labels=labels, average="macro", **weighted)
        assert_same(c.balanced_accuracy(), recall)
    for name, function in functions.items():
        expected = getattr(theirs, function or name)(*given, **weighted)
        assert_same([getattr(c, name)(), c.score(name)], [expected] * 2)


def test_binary_metrics_and_classes_by_name():
    c = fm.Confusion(["spam"] * 4 + ["a]b"] * 6, ["spam"] * 3 + ["a]b"] * 5 + ["spam"] * 2)
    assert c.score("f1", pos_label="spam") == c.f1(pos_label="spam") == pytest.approx(2 / 3)
    assert c.score("recall[spam]") == c.score("specificity[a]b]") == 0.75
    assert c.score("f0.5[spam]") == pytest.approx(0.625)
    assert c.class_likelihood_ratios(pos_label="spam") == pytest.approx((2.25, 0.375))
    assert fm.Confusion([1.0, 2.0], [1.0, 1.0]).score("recall[2]") == 0
    assert fm.Confusion([True, False], [True, True]).score("precision[True]") == 0.5
    for name, message in [
        ("f1", "pos_label=1"),
        ("recall[ham]", "no class 'ham'"),
        ("f", "no metric"),
    ]:
        with pytest.raises(ValueError, match=message):
            c.score(name)


def test_ignore_drops_true_rows_and_is_a_miss_when_predicted():
    truth = np.array([[[0, 255], [1, 1]], [[255, 0], [1, 255]]], "u1")
    pred = np.array([[[0, 7], [255, 1]], [[255, 1], [1, 0]]], "u1")
    c = fm.Confusion(truth, pred, ignore=255)
    assert (c.labels, c.n_samples) == ([0, 1, 255], 5)
    assert c.matrix().tolist() == [[1, 1, 0], [0, 2, 1], [0, 0, 0]]
    assert c.recall(average=None).tolist() == [1 / 2, 2 / 3]
    assert c.recall() == 2 / 3
    by_image = fm.Confusion(truth, pred, ignore=255, sample_weight=np.reshape([2, 10], (2, 1, 1)))
    assert (by_image.n_samples, by_image.total_weight) == (5, 26)
    assert fm.Confusion([1, 2], [-100, 2], ignore=-100).labels == [1, 2, -100]
    assert counts_of(fm.Confusion(truth.T, pred.T, ignore=255)) == counts_of(c)


def test_declared_labels_lead_and_no_row_vanishes():
    c = fm.Confusion(["a", "b", "c", "c"], ["a", "c", "c", "d"], labels=["c", "z", "a"])
    assert c.labels == ["c", "z", "a", "b", "d"]
    assert (c.matrix().sum(), c.accuracy()) == (4, 0.5)
    assert c.recall(average=None, zero_division=0).tolist() == [0.5, 0, 1]


def test_a_matrix_of_zeros_and_ones_must_be_explained():
    ones = np.eye(3, dtype=int)
    with pytest.raises(ValueError, match=r"multilabel=True.*multilabel=False"):
        fm.Confusion(ones, ones)
    assert fm.Confusion(ones, ones, multilabel=False).n_samples == 9
    assert fm.Confusion(ones, ones, ignore=255).n_samples == 9
    assert fm.Confusion(2 * ones, ones).update(ones, ones).n_samples == 18
    assert fm.Confusion(sp.csr_array(ones), ones).update(ones, ones).n_samples == 6


@pytest.mark.parametrize(
    ("batch", "options", "message"),
    [
        (([0, 9, np.nan], [0, 9, 9]), {}, "missing value"),
        ((np.array([[5, 5], [5, 0.5]]), np.ones((2, 2))), {}, r"position \(1, 1\)"),
        ((["a"], ["a"]), {}, "holds text .* holds numbers"),
        (([7], [7, 7]), {}, "1 row"),
        (([7], [7]), {"counts": [0.5]}, "whole number"),
        (([7], [7]), {"counts": [-1]}, "0 or more"),
        (([7], [7]), {"sample_weight": [np.inf]}, "finite"),
        (([[7, 7]] * 2, [[7, 7]] * 2), {"sample_weight": [1, 2]}, r"needs shape \(2, 2\)"),
        ((sp.eye_array(2), sp.eye_array(2)), {}, "sparse input is multilabel"),
    ],
)
def test_a_refused_batch_changes_nothing(batch, options, message):
    c = fm.Confusion([0, 1, 1], [0, 1, 0])
    before = counts_of(c)
    with pytest.raises(ValueError, match=message):
        c.update(*batch, **options)
    assert counts_of(c.update([], [])) == before


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (fm.Confusion([0], [0], ignore=5), "ignore=None .* ignore=5"),
        (fm.Confusion([0], [0], labels=[0]), "same labels"),
        (fm.Confusion(["0"], ["0"]), "holds text"),
        (fm.Confusion([[0, 1]], [[0, 1]], multilabel=True), "multilabel"),
    ],
)
def test_unlike_counts_do_not_add(other, message):
    with pytest.raises(ValueError, match=message):
        fm.Confusion([0, 1], [1, 1]) + other


def test_sums_and_copies_leave_their_parts_alone():
    c = fm.Confusion([0, 1], [1, 1])
    for twin in (sum([c]), c + fm.Confusion(), copy.copy(c)):
        twin.update([2], [2])
    assert (c.labels, (c + c).n_samples) == ([0, 1], 4)


def test_nothing_counted_is_an_error_and_not_a_number():
    with pytest.raises(ValueError, match="no row has been counted: all 2 were ignored"):
        fm.Confusion([5, 5], [0, 1], ignore=5).accuracy()
    with pytest.raises(ValueError, match="zero in every row"):
        fm.Confusion([0, 1], [0, 1], sample_weight=[0, 0]).f1()
    assert str(fm.Confusion()) == "<Confusion of 0 rows and 0 classes>"


def test_updates_from_many_threads():
    c = fm.Confusion()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda k: c.update(np.arange(k, k + 99), np.arange(99)), range(1000)))
    assert c.matrix().sum() == c.n_samples == 99_000


def test_a_million_classes():
    labels = np.arange(1_000_000)
    c = fm.Confusion(labels, labels // 2 * 2) + fm.Confusion([7] * 3, [9] * 3)
    assert c.top_confusions(2) == [
        {"true": 7, "predicted": 9, "count": 3},
        {"true": 1, "predicted": 0, "count": 1},
    ]
    assert "The 50 weakest of 1,000,000 classes" in str(c)


def test_the_report_exposes_a_model_that_only_guesses_the_majority():
    text = str(fm.Confusion(["well"] * 99 + ["ill"], ["well"] * 100))
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert {"accuracy 0.9900", "always guessing well 0.9900"} <= set(lines)
    assert "ill undefined 0.0000 0.0000 1" in lines
    assert "Never predicted: 'ill'" in text


def test_labels_stay_text_in_terminals_and_notebooks():
    labels = ["<script>", "$a$", "\x1b[2J\n"]
    c = fm.Confusion(labels, labels[::-1])
    assert "\x1b" not in str(c)
    assert r"\x1b[2J\n" in str(c)
    assert "&lt;script&gt;" in c._repr_html_()
    assert not any(text in c._repr_html_() for text in labels)


class CountingTree(DecisionTreeClassifier):
    predictions = 0

    def predict(self, X):
        CountingTree.predictions += 1
        return super().predict(X)


def test_scorer_predicts_once_a_fold():
    data, names = load_iris(return_X_y=True), ["accuracy", "f1_macro", "matthews_corrcoef"]
    model = CountingTree(max_depth=2, random_state=0)
    ours = cross_validate(model, *data, scoring=fm.scorer(*names, "neg_hamming_loss"))
    assert CountingTree.predictions == 5
    theirs = cross_validate(model, *data, scoring=names)
    for name in names:
        assert_same(ours[f"test_{name}"], theirs[f"test_{name}"])
    assert_same(ours["test_neg_hamming_loss"], theirs["test_accuracy"] - 1)


def test_scorer_in_searches_and_on_multilabel_data():
    model = DecisionTreeClassifier(random_state=0)
    scoring = fm.scorer("accuracy", "f1_macro")
    search = GridSearchCV(model, {"max_depth": [1, 3]}, scoring=scoring, refit="f1_macro", n_jobs=2)
    search = pickle.loads(pickle.dumps(search.fit(*load_iris(return_X_y=True))))
    assert search.best_params_ == {"max_depth": 3}
    data = make_multilabel_classification(random_state=0)
    ours = cross_val_score(model, *data, scoring=fm.scorer("f1_micro"))
    assert_same(ours, cross_val_score(model, *data, scoring="f1_micro"))
    with pytest.raises(ValueError, match="no metric 'f1_marco'"):
        fm.scorer("f1_marco")


def test_pickles_name_nothing_private():
    for thing in (fm.f1_score, fm.scorer("f1"), fm.Confusion([0], [0])):
        assert b"fastmetrics._" not in pickle.dumps(thing)


def test_scorer_and_weights():
    X, y = load_iris(return_X_y=True)
    weights, model = np.arange(150) % 7 + y, DecisionTreeClassifier(max_depth=1, random_state=0)

    def search(scoring):
        grid = GridSearchCV(model, {}, scoring={"a": scoring}, refit="a")
        return float(grid.fit(X, y, sample_weight=weights).best_score_)

    expected = search("accuracy")
    assert_same(search(fm.scorer("accuracy")), expected)
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True)
        asking = fm.scorer("accuracy").set_score_request(sample_weight=True)
        assert_same(search(pickle.loads(pickle.dumps(asking))), expected)
        with pytest.raises(ValueError, match="sample_weight"):
            search(fm.scorer("accuracy"))


def test_likelihood_ratios_take_the_same_positive_class_as_the_function():
    given = [1, 1, 1, 2, 2], [1, 1, 2, 2, 1]
    assert fm.Confusion(*given).class_likelihood_ratios() == pytest.approx((1.5, 0.75))


def test_odd_batches():
    assert fm.Confusion([[2], [3]], [[2], [3]], sample_weight=[[1], [2]]).total_weight == 3
    rows = [[1, 1], [0, 0]]
    c = fm.Confusion(rows, rows, multilabel=True, counts=[0, 2])
    assert np.isnan(c.f1(average="samples", zero_division=np.nan))
    months, days = np.array([1], "m8[M]"), np.array([1], "m8[D]")
    with pytest.raises(ValueError, match="use one unit"):
        fm.Confusion(months, months).update(days, days)


def test_absurd_sizes_are_refused():
    c = fm.Confusion([0, 1], [0, 1], counts=[2**60] * 2)
    with pytest.raises(ValueError, match=r"limit of 2\*\*63 rows"):
        sum([c] * 4)
    for options in ({"resamples": 10**30}, {"confidence": 1 - 1e-12}):
        with pytest.raises(ValueError, match="limit of 10,000,000 resamples"):
            c.interval("f1_macro", **options)


def test_mixed_sparse_and_dense_sides_with_labels():
    marks = np.array([[0, 1, 0], [1, 0, 0]])
    for sides in ((sp.csr_array(marks), marks), (marks, sp.csr_array(marks))):
        assert fm.f1_score(*sides, average="samples", labels=[1, 0]) == 1
        assert fm.Confusion(*sides, labels=[1, 0]).f1(average="samples") == 1
