"""`Scores` beside the exact functions: its values, its bounds, and any split of the rows."""

import json
import pickle
from itertools import pairwise

import numpy as np
import pytest
from sklearn import metrics as sk

import fastmetrics as fm

SHAPES = {
    "plain": lambda z: 1 / (1 + np.exp(-z)),
    "rare": lambda z: 1 / (1 + np.exp(7 - z)),
    "saturated": lambda z: 1 / (1 + np.exp(-(3 * z + 9))),
    "narrow": lambda z: 0.37 + z * 1e-7,
    "tied": lambda z: np.round(z, 1),
    "half_zeros": lambda z: np.maximum(z, 0),
    "negative": lambda z: -np.exp(-z),
    "logits": lambda z: 5 * z,
    "huge": lambda z: z * 1e300,
    "every_size": lambda z: np.sign(z) * 10.0 ** (120 * np.minimum(abs(z), 5) - 300),
}
EXACT = {"roc_auc": fm.roc_auc_score, "average_precision": fm.average_precision_score}


def scored(shape, n, seed=0):
    rng = np.random.default_rng(seed)
    truth = (rng.random(n) < (0.01 if shape == "rare" else 0.4)).astype(int)
    truth[:2] = 0, 1
    return truth, SHAPES[shape](rng.normal(size=n) + truth)


def by_class(n, classes, seed=0):
    rng = np.random.default_rng(seed)
    truth, logits = rng.integers(0, classes, n), rng.normal(size=(n, classes))
    logits[np.arange(n), truth] += 1.5
    return truth, logits, np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


def calibration(outcome, chance, weights=None):
    weights = np.ones(chance.size) if weights is None else weights
    bins = np.clip(np.ceil(chance * 15).astype(int) - 1, 0, 14)
    return abs(np.bincount(bins, weights * (chance - outcome))).sum() / weights.sum()


@pytest.mark.parametrize("shape", SHAPES)
def test_the_default_bound_on_auc_is_tight(shape):
    truth, scores = scored(shape, 300_000)
    counted = fm.Scores(truth, scores)
    for name, exact in EXACT.items():
        low, high = counted.bounds(name)
        assert low - 1e-15 <= exact(truth, scores) <= high + 1e-15
    low, high = counted.bounds("roc_auc")
    assert high - low < 1e-4


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("max_bins", [2, 7, 100, None])
def test_bounds_hold_and_no_split_changes_the_counts(shape, max_bins):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        truth, scores = scored(shape, 2000, seed)
        scores = scores.astype("f4") if seed % 2 and abs(scores).max() < 1e30 else scores
        whole = fm.Scores(truth, scores, max_bins=max_bins)
        order = np.argsort(scores) if seed < 2 else rng.permutation(2000)
        batches = np.split(order, np.sort(rng.integers(0, 2000, 6)))
        grown = fm.Scores(max_bins=max_bins)
        for rows in batches:
            grown.update(truth[rows], scores[rows]).__getstate__()
        added = sum(fm.Scores(truth[r], scores[r], max_bins=max_bins) for r in batches[::-1])
        assert whole.__getstate__() == grown.__getstate__() == added.__getstate__()
        weights = rng.random(2000)
        weighted = fm.Scores(truth, scores, sample_weight=weights, max_bins=max_bins)
        for name, exact in EXACT.items():
            for counted, w in ((whole, None), (weighted, weights)):
                low, high = counted.bounds(name)
                assert low - 1e-14 <= exact(truth, scores, sample_weight=w) <= high + 1e-14
                assert low <= counted.score(name) <= high
                assert max_bins or low == high


def test_threads_change_nothing():
    truth, scores = scored("plain", 600_000)
    states = []
    for threads in (1, 3):
        fm.set_num_threads(threads)
        states.append(fm.Scores(truth, scores, max_bins=500).__getstate__())
    fm.set_num_threads(None)
    assert states[0] == states[1]


@pytest.mark.parametrize("weighted", [False, True])
def test_binary_losses_are_exact_however_few_the_bins(weighted):
    truth, chances = scored("plain", 5000)
    w = np.random.default_rng(1).random(5000) if weighted else None
    logits = np.log(chances / (1 - chances))
    for counted in (
        fm.Scores(truth, chances, sample_weight=w, max_bins=4),
        fm.Scores(truth, logits, sample_weight=w, max_bins=4, logits=True),
    ):
        found = [counted.score(n) for n in ("log_loss", "brier_score", "calibration_error")]
        wanted = [f(truth, chances, sample_weight=w) for f in (sk.log_loss, sk.brier_score_loss)]
        assert found == pytest.approx([*wanted, calibration(truth, chances, w)], rel=1e-11)


@pytest.mark.parametrize("weighted", [False, True])
def test_classes_agree_with_scikit_learn(weighted):
    truth, logits, chances = by_class(3000, 6)
    w = np.random.default_rng(1).random(3000) if weighted else None
    marks, options = np.eye(6)[truth], {"sample_weight": w}
    wanted = {
        "roc_auc_ovr": sk.roc_auc_score(truth, chances, multi_class="ovr", **options),
        "roc_auc[4]": sk.roc_auc_score(truth == 4, chances[:, 4], **options),
        "log_loss": sk.log_loss(truth, chances, **options),
        "brier_score": sk.brier_score_loss(truth, chances, **options),
        "top3_accuracy": sk.top_k_accuracy_score(truth, chances, k=3, **options),
        "calibration_error": calibration(chances.argmax(1) == truth, chances.max(1), w),
    }
    for average in ("macro", "weighted", "micro"):
        for name in EXACT:
            theirs = getattr(sk, f"{name}_score")
            wanted[f"{name}_{average}"] = theirs(marks, chances, average=average, **options)
    masks = truth.reshape(3, 10, 100), np.moveaxis(logits.reshape(3, 10, 100, 6), 3, 1)
    for counted in (
        fm.Scores(truth, chances, **options),
        fm.Scores(marks, chances, class_axis=1, **options),
        fm.Scores(truth, logits.T, class_axis=0, logits=True, **options),
        fm.Scores(
            *masks,
            class_axis=1,
            logits=True,
            sample_weight=w if w is None else w.reshape(3, 10, 100),
        ),
    ):
        assert {name: counted.score(name) for name in wanted} == pytest.approx(wanted, rel=1e-10)


def test_multilabel_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    marks = rng.random((500, 3)) < 0.3
    chances = (marks + 2 * rng.random((500, 3))) / 3
    counted = fm.Scores(marks, chances, multilabel=True, labels=["x", "b", "m"])
    assert counted.score("roc_auc") == pytest.approx(sk.roc_auc_score(marks, chances))
    assert counted.score("roc_auc[b]") == pytest.approx(
        sk.roc_auc_score(marks[:, 1], chances[:, 1])
    )
    assert counted.score("log_loss") == pytest.approx(sk.log_loss(marks.ravel(), chances.ravel()))
    with pytest.raises(ValueError, match="multilabel=True"):
        fm.Scores(marks, chances)


def test_a_class_may_be_absent_from_a_batch():
    truth, _, chances = by_class(300, 3)
    names = np.array(["owl", "cat", "dog"])
    counted = fm.Scores(labels=names)
    for label in range(3):
        counted.update(names[truth[truth == label]], chances[truth == label])
    assert counted.score("roc_auc[owl]") == pytest.approx(
        sk.roc_auc_score(truth == 0, chances[:, 0])
    )
    assert counted.score("log_loss") == pytest.approx(sk.log_loss(truth, chances))


def test_counts_and_ignore_are_rows_repeated_and_dropped():
    truth, scores = scored("plain", 200)
    counts = np.arange(200) % 4
    truth[::7] = 255
    kept = np.repeat(np.arange(200), counts * (truth != 255))
    counted, plain = (
        fm.Scores(truth, scores, counts=counts, ignore=255),
        fm.Scores(truth[kept], scores[kept]),
    )
    assert counted.n_samples == kept.size
    assert counted.interval("roc_auc") == plain.interval("roc_auc")
    assert counted.score("log_loss") == pytest.approx(plain.score("log_loss"), rel=1e-13)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fm.Scores([0, 1], [0.1, np.nan]), "NaN|nan"),
        (lambda: fm.Scores([0, 1], [0.1, np.inf]), "inf"),
        (lambda: fm.Scores([0, 1], [-1, 2]).score("log_loss"), "logits=True"),
        (lambda: fm.Scores([0, 1], [[0.9, 0.9], [0.1, 0.9]]).score("brier_score"), "sum to 1"),
        (lambda: fm.Scores(["a", "b"], [0.1, 0.9]), "pos_label"),
        (lambda: fm.Scores(["a", "b"], [0.1, 0.9], pos_label="B").score("log_loss"), "not one of"),
        (lambda: fm.Scores([0, 1], [0.1, 0.9]).update([2], [0.5]), "pos_label"),
        (lambda: fm.Scores([0, 1], [0.1, 0.9]).update([-1], [0.5]).score("roc_auc"), "pos_label"),
        (lambda: fm.Scores([0, 1], [0.1, 0.9]).score("f1"), "Confusion"),
        (lambda: fm.Scores([0, 1], [0.1, 0.9]).score("top2_accuracy"), "a column"),
        (lambda: fm.Scores([0, 1], [0.1, 0.9]).interval("calibration_error"), "no interval"),
        (lambda: fm.Scores([0, 1], [0, 1], sample_weight=[1, 2]).interval("roc_auc"), "weight"),
        (lambda: fm.Scores([0, 3], np.eye(3)[:2]), "labels"),
        (lambda: fm.Scores([0], [0.5]) + fm.Scores([1], [0.5], logits=True), "logits"),
        (lambda: fm.Scores([0, 1], [0.1, 0.9], labels=[0, 1, 2]), "labels names 0, 1, 2"),
        (lambda: fm.Scores(np.eye(3), np.eye(3), class_axis=1, labels=[4, 5]), "3 columns"),
        (lambda: fm.Scores(np.eye(3), np.eye(3), multilabel=True, pos_label=0), "not apply"),
        (lambda: fm.Scores().score("roc_auc"), "no row"),
        (lambda: fm.scorer("calibration_error"), "Scores"),
        (lambda: fm.scorer("roc_auc[1]"), "Scores"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_refused_batch_changes_nothing():
    counted = fm.Scores(*scored("plain", 50))
    before = counted.__getstate__()
    for batch in (([0, 1], [0.5, np.nan]), ([0, 1], np.eye(2)), (["a"], [0.5])):
        with pytest.raises(ValueError):
            counted.update(*batch)
    assert counted.__getstate__() == before


@pytest.mark.parametrize(
    "goal",
    [
        {},
        {"min_recall": 0.9},
        {"min_precision": 0.7},
        {"metric": "mcc"},
        {"fp_cost": 1, "fn_cost": 5},
    ],
)
def test_a_threshold_reproduces_its_counts(goal):
    truth, scores = scored("plain", 3000)
    scores = scores.astype(np.float32)
    assert fm.Scores(truth, scores).best_threshold(**goal) == fm.best_threshold(
        truth, scores, **goal
    )
    chosen = fm.Scores(truth, scores, max_bins=40).best_threshold(**goal)
    (tn, fp), (fn, tp) = sk.confusion_matrix(truth, scores >= chosen.threshold)
    assert (chosen.tp, chosen.fp, chosen.fn, chosen.tn) == (tp, fp, fn, tn)


@pytest.mark.parametrize("classes", [1, 4])
def test_each_slice_is_its_own_rows(classes, tmp_path):
    truth, scores = scored("plain", 900) if classes == 1 else by_class(900, classes)[::2]
    keys = np.array(["z", "a", "k", "void"])[np.arange(900) % 4]
    truth[keys == "void"] = 255
    names = ("roc_auc", "average_precision", "log_loss", "calibration_error")
    slices = fm.Slices(ignore=255)
    for start, stop in pairwise([0, 1, 3, 4, 500, 900]):
        slices.update(truth[start:stop], y_score=scores[start:stop], by=keys[start:stop])
    slices.save(tmp_path / "s.json")
    at_once = fm.Slices(truth, y_score=scores, by=keys, ignore=255)
    copies = fm.Slices.load(tmp_path / "s.json"), pickle.loads(pickle.dumps(slices))
    for each in (slices, at_once, *copies, at_once + fm.Slices()):
        table = each.table(*names)
        assert table["slice"] == ["a", "k", "void", "z"]
        for at, key in ((0, "a"), (1, "k"), (3, "z")):
            own = fm.Scores(truth[keys == key], scores[keys == key])
            wanted = pytest.approx([own.score(name) for name in names], rel=1e-13)
            assert [table[name][at] for name in names] == wanted
            assert [each[key].score(name) for name in names] == wanted
        assert np.isnan([table[name][2] for name in names]).all()
        assert each.total.score("roc_auc") == fm.Scores(truth, scores, ignore=255).score("roc_auc")
        assert "roc_auc" in str(each)
    assert fm.Scores.load(tmp_path / "s.json").n_samples == 675


def test_many_curves_share_the_default_bins():
    truth, scores = scored("plain", 1_500_000)
    slices = fm.Slices(truth, y_score=scores, by=np.arange(truth.size) % 100)
    assert slices._as_counts().tally.bins.size <= 2**20
    low, high = slices[7].bounds("roc_auc")
    assert low < fm.roc_auc_score(truth[7::100], scores[7::100]) < high < low + 1e-3


def test_scores_are_stored_whole_and_apart_from_labels(tmp_path):
    path, counted = tmp_path / "s.json", fm.Scores(*scored("plain", 500), max_bins=50)
    counted.save(path)
    assert json.loads(path.read_text())["version"] == 2
    for copy in (fm.Scores.load(path), pickle.loads(pickle.dumps(counted))):
        assert copy.__getstate__() == counted.__getstate__()
        assert (copy + counted).bounds("roc_auc") == counted.bounds("roc_auc")
    with pytest.raises(ValueError, match=r"Scores\.load"):
        fm.Confusion.load(path)
    fm.Confusion([0, 1], [1, 1]).save(path)
    assert json.loads(path.read_text())["version"] == 1
    with pytest.raises(ValueError, match=r"Confusion\.load"):
        fm.Scores.load(path)
    with pytest.raises(TypeError):
        counted + fm.Confusion()


@pytest.mark.parametrize(
    ("table", "key", "value"),
    [
        ("bins", "positives", 99),
        ("bins", "least", 0.99),
        ("bins", "negatives", "1"),
        ("curves", "size", 3),
        ("curves", "column", 1),
        ("sums", "sum", -1),
    ],
)
def test_damaged_scores_are_refused(table, key, value, tmp_path):
    state = fm.Scores(*scored("plain", 50)).__getstate__()
    state["scores"][table][key][0] = value
    (tmp_path / "s.json").write_text(json.dumps(state))
    with pytest.raises(ValueError, match="damaged"):
        fm.Scores.load(tmp_path / "s.json")


def test_printing_shows_a_bound_only_where_it_reaches_a_digit():
    truth, scores = scored("plain", 2000)
    assert "exactly" not in str(fm.Scores(truth, scores))
    coarse = fm.Scores(truth, scores, max_bins=16)
    assert "(exactly: {:.4f} to {:.4f})".format(*coarse.bounds("roc_auc")) in str(coarse)


@pytest.mark.parametrize("maker", ["pandas.DataFrame", "polars.DataFrame", "pyarrow.table"])
@pytest.mark.parametrize("classes", [["a", "b", "c"], [0, 1, 2], [0.0, 1.0, 2.0]])
def test_headings_name_the_columns_and_may_not_be_contradicted(maker, classes):
    library, name = maker.split(".")
    make = getattr(pytest.importorskip(library), name)
    places, _, chances = by_class(200, 3)
    truth, marks = np.array(classes)[places], np.eye(3)[places]

    def frame(values, order):
        return make({str(classes[at]): values[:, at] for at in order})

    turned, straight = frame(chances, [2, 0, 1]), frame(chances, [0, 1, 2])
    counted = fm.Scores(truth, turned).update(truth, turned)
    assert counted.score("log_loss") == pytest.approx(sk.log_loss(places, chances))
    several = fm.Scores(frame(marks, [2, 0, 1]), turned, multilabel=True)
    expected = sk.roc_auc_score(marks[:, 0], chances[:, 0])
    assert several.score(f"roc_auc[{classes[0]}]") == pytest.approx(expected)
    for call in (
        lambda: counted.update(truth, straight),
        lambda: several.update(marks, straight),
        lambda: fm.Scores(truth, turned, labels=classes),
        lambda: fm.Scores(frame(marks, [0, 1, 2]), turned, multilabel=True),
        lambda: fm.Scores(frame(marks, [0, 1, 2]), turned, class_axis=1),
    ):
        with pytest.raises(ValueError, match="another order"):
            call()


def test_headings_of_rows_name_no_class():
    truth, _, chances = by_class(50, 3)
    lying = pytest.importorskip("pandas").DataFrame(chances.T)
    found = fm.Scores(truth, lying, class_axis=0).score("log_loss")
    assert found == pytest.approx(sk.log_loss(truth, chances))


def test_a_lone_label_is_the_class_of_a_lone_score():
    truth, scores = scored("plain", 100)
    found = fm.Scores(truth, scores, labels=[0]).score("roc_auc")
    assert found == pytest.approx(sk.roc_auc_score(truth == 0, scores))


@pytest.mark.parametrize("average", ["macro", "micro", "weighted"])
@pytest.mark.parametrize("name", EXACT)
def test_averages_leave_out_the_ignored_class(name, average):
    truth, _, chances = by_class(300, 4)
    kept = truth != 0
    marks = np.eye(4)[truth[kept], 1:]
    expected = getattr(sk, f"{name}_score")(marks, chances[kept, 1:], average=average)
    assert fm.Scores(truth, chances, ignore=0).score(f"{name}_{average}") == pytest.approx(expected)


def test_a_threshold_survives_whole_weights_past_64_bits():
    truth, scores = scored("plain", 200)
    heavy = fm.Scores(truth, scores, sample_weight=np.full(200, 2**60)).best_threshold(metric="f1")
    plain = fm.best_threshold(truth, scores, metric="f1")
    assert (heavy.tp, heavy.recall) == pytest.approx((plain.tp * 2**60, plain.recall))
