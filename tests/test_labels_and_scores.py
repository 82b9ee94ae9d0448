"""Labels and scores in one object, and the intervals and the plot of slices."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import fastmetrics as fm

ROWS = 240
RNG = np.random.default_rng(0)
BITS, CLASSES, MARKS = (
    RNG.integers(0, 2, ROWS),
    RNG.integers(0, 3, ROWS),
    RNG.random((ROWS, 3)) < 0.4,
)
CHANCE, MATRIX = (BITS + 2 * RNG.random(ROWS)) / 3, RNG.dirichlet([1, 1, 1], ROWS)
NAMES, TOP, KEYS = np.array(["emu", "cat", "dog"]), MATRIX.argmax(1), np.arange(ROWS) % 3
MULTILABEL = {"multilabel": True}
# The truth, the scores, the predictions, the options, and any threshold that makes the predictions.
CASES = {
    "binary": (BITS, CHANCE, CHANCE >= 0.4, {}, None),
    "cut": (BITS, CHANCE, CHANCE >= 0.4, {}, 0.4),
    "logits": (BITS, 9 * CHANCE - 4, 9 * CHANCE - 4 >= 0.25, {"logits": True}, 0.25),
    "text": (NAMES[BITS], CHANCE, NAMES[1 * (CHANCE >= 0.4)], {"pos_label": "cat"}, 0.4),
    "ignore": (np.where(KEYS, BITS, 9), CHANCE, CHANCE >= 0.4, {"ignore": 9}, 0.4),
    "classes": (CLASSES, MATRIX, TOP, {}, None),
    "named": (NAMES[CLASSES], MATRIX, NAMES[TOP], {"labels": NAMES, "ignore": "dog"}, None),
    "one of three": (CLASSES, CHANCE, TOP, {"pos_label": 2}, None),
    "multilabel": (MARKS, MATRIX, MATRIX >= 0.3, MULTILABEL, None),
    "named labels": (MARKS, MATRIX, MATRIX >= 0.3, MULTILABEL | {"labels": NAMES}, 0.3),
    "cut by label": (
        MARKS,
        MATRIX,
        np.greater_equal(MATRIX, [0.2, 0.3, 0.4]),
        MULTILABEL | {"labels": NAMES},
        {"dog": 0.4, "emu": 0.2, "cat": 0.3},
    ),
}
AMOUNTS = {
    "plain": {},
    "all": {
        "sample_weight": np.arange(ROWS) % 4 + 0.5,
        "counts": np.arange(ROWS) % 5,
        "groups": np.arange(ROWS) // 4,
    },
}
pytestmark = pytest.mark.filterwarnings("ignore:.*is undefined")


@pytest.mark.parametrize("amounts", AMOUNTS)
@pytest.mark.parametrize("case", CASES)
@pytest.mark.heavy
def test_both_give_what_each_gives_alone(case, amounts, tmp_path):
    y, p, pred, options, threshold = CASES[case]
    rows, path = AMOUNTS[amounts], tmp_path / "both.json"
    labels = fm.Confusion(y, pred, **rows, **{k: v for k, v in options.items() if k != "logits"})
    expected = labels.scores() | fm.Scores(y, p, **rows, **options).scores()
    options = options | {"threshold": threshold}

    def batch(at):
        given = rows | {"y_true": y, "y_score": p} | ({} if threshold else {"y_pred": pred})
        return {name: values[at] for name, values in given.items()}

    early, late = slice(100), slice(100, None)
    first = fm.Scores(**batch(early), **options)
    first.save(path)
    found = [
        fm.Scores(**batch(slice(None)), **options),
        fm.Scores(**options).update(**batch(early)).update(**batch(late)),
        sum([first, fm.Scores(**options), fm.Scores(**batch(late), **options)]),
        fm.Scores.load(path).update(**batch(late)),
        pickle.loads(pickle.dumps(first)).update(**batch(late)),
    ]
    sliced = fm.Slices(**batch(early), by=KEYS[early], **options)
    sliced.save(path)
    found += [
        (fm.Slices(**options) + sliced + fm.Slices(**batch(late), by=KEYS[late], **options)).total,
        pickle.loads(pickle.dumps(sliced)).update(**batch(late), by=KEYS[late]).total,
        fm.Slices.load(path).update(**batch(late), by=KEYS[late]).total,
    ]
    for each in found:
        assert each.scores() == pytest.approx(expected, rel=1e-12, nan_ok=True)
    assert found[0].interval("f1_micro") == labels.interval("f1_micro")
    assert "f1" in str(first) and "roc_auc" in str(first)
    assert "f1" in str(sliced) and "roc_auc" in str(sliced)
    found[0].save(path)
    assert fm.Confusion.load(path).per_class() == labels.per_class()


def test_predictions_may_come_in_the_forms_of_the_truth():
    one_hot, expected = np.eye(3, dtype=int), fm.Confusion(CLASSES, TOP).score("f1_macro")
    for y in (CLASSES, one_hot[CLASSES]):
        for pred in (TOP, one_hot[TOP], MATRIX):
            assert fm.Scores(y, MATRIX, y_pred=pred, class_axis=1).score("f1_macro") == expected
    pred, sparse = MATRIX > 0.3, scipy.sparse.csr_array
    expected = fm.Confusion(MARKS, pred, multilabel=True).score("f1[2]")
    turned = fm.Scores(MARKS.T, MATRIX.T, y_pred=pred.T, multilabel=True, class_axis=0)
    assert turned.score("f1[2]") == expected
    assert fm.Scores(sparse(MARKS), MATRIX, y_pred=sparse(pred)).score("f1[2]") == expected
    framed = fm.Scores(multilabel=True, threshold=0.3)
    for at in (slice(9), slice(9, None)):
        framed.update(MARKS[at], pd.DataFrame(MATRIX[at], columns=NAMES))
    assert framed.score("f1[dog]") == expected


def test_pos_label_is_one_class_for_labels_and_scores():
    both = fm.Scores(NAMES[BITS], CHANCE, labels=["emu", "cat"], threshold=0.5)
    assert both.scores("f1", "roc_auc") == {n: both.score(f"{n}[emu]") for n in ("f1", "roc_auc")}
    assert both.score("f1", pos_label="cat") == both.score("f1[cat]")
    with pytest.raises(ValueError, match="no scores for 'cat'"):
        both.scores("f1", "roc_auc", pos_label="cat")
    sliced = fm.Slices(CLASSES, y_score=MATRIX, by=KEYS)
    assert sliced.mean("roc_auc", pos_label=2) == sliced.mean("roc_auc[2]")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fm.Scores(BITS, CHANCE).score("f1"), "count them with y_pred or threshold"),
        (lambda: fm.Scores(BITS, CHANCE, y_pred=BITS, threshold=0.5), "goes without y_pred"),
        (lambda: fm.Scores(BITS, CHANCE, y_pred=BITS).update(BITS, CHANCE), "pass y_pred too"),
        (lambda: fm.Scores(BITS, CHANCE).update(BITS, CHANCE, y_pred=BITS), "scores alone"),
        (lambda: fm.Scores(BITS, CHANCE, y_pred=BITS) + fm.Scores(BITS, CHANCE), "scores without"),
        (lambda: fm.Scores(threshold=0.5) + fm.Scores(threshold=0.4), "at threshold 0.5"),
        (lambda: fm.Scores(CLASSES, MATRIX, threshold=0.5), "one for each class"),
        (lambda: fm.Scores(BITS, CHANCE, y_pred=BITS[1:]), "239"),
        (lambda: fm.Scores(MARKS, MATRIX, threshold=0.5, labels=[2, 1, 0], **MULTILABEL), "text"),
        (lambda: fm.Slices(BITS, BITS, by=KEYS).update(BITS, y_score=CHANCE, by=KEYS), "no scores"),
        (lambda: fm.Slices(BITS, y_score=CHANCE, by=KEYS).update(BITS, BITS, by=KEYS), "y_score="),
        (
            lambda: fm.Scores(BITS, CHANCE, groups=KEYS).best_threshold(
                min_recall=0.5, confidence=0.9
            ),
            "independent rows",
        ),
    ],
)
def test_what_does_not_go_together_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_the_commands_predictions_give_way_to_plain_scores(cli):
    pd.DataFrame({"y": BITS, "s": CHANCE, "k": KEYS}).to_csv("rows.csv")
    cli("eval rows.csv --true y --score s --by k --save both.json")
    loaded, plain = fm.Scores.load("both.json"), fm.Scores(BITS, CHANCE, max_bins=None)
    assert sum([loaded]).score("f1") == pytest.approx(fm.f1_score(BITS, CHANCE >= 0.5))
    sums = [loaded + plain, plain + loaded, pickle.loads(pickle.dumps(loaded)).update(BITS, CHANCE)]
    sums.append((fm.Scores(max_bins=None) + loaded).update(BITS, CHANCE))
    for each in sums:
        assert each.scores() == pytest.approx((plain + plain).scores())
    assert type(fm.Slices.load("both.json")[0]) is fm.Confusion


@pytest.mark.parametrize("groups", [None, np.arange(ROWS) // 2])
def test_a_table_has_the_interval_that_each_slice_has_alone(groups):
    by = np.where(np.arange(ROWS) < 6, "few", np.where(BITS | KEYS, "most", "negative"))
    sliced = fm.Slices(BITS, y_score=CHANCE, threshold=0.5, by=by, groups=groups)
    names, options = (
        ("recall", "f1_macro", "log_loss"),
        {"confidence": 0.9, "resamples": 200, "seed": 3},
    )
    table = pd.DataFrame(sliced.table(*names, intervals=True, **options)).set_index("slice")
    assert list(table)[:5] == [
        "n_samples",
        "recall",
        "recall_low",
        "recall_high",
        "recall_reliable",
    ]
    for key in ("few", "most"):
        for name in names:
            own = sliced[key].interval(name, **options)
            found = table.loc[key, [name, f"{name}_low", f"{name}_high"]].tolist()
            assert found == pytest.approx([own.value, own.low, own.high])
    assert table.recall_reliable.tolist() == [False, True, False]
    assert table.loc["negative", ["recall", "recall_low", "recall_high"]].isna().all()


def test_a_table_says_why_it_has_no_intervals():
    with pytest.raises(ValueError, match="weighted counts"):
        fm.Slices(BITS, TOP % 2, by=KEYS, sample_weight=CHANCE).table("f1", intervals=True)
    with pytest.raises(ValueError, match="two columns named 'f1_low'"):
        fm.Slices(BITS, TOP % 2, by={"f1_low": KEYS}).table("f1", intervals=True)


@pytest.mark.parametrize("name", ["f1", "roc_auc"])
def test_the_plot_draws_the_table_weakest_first(name):
    ax = pytest.importorskip("matplotlib.figure").Figure().add_subplot()
    sliced = fm.Slices(BITS, y_score=CHANCE, threshold=0.5, by=NAMES[KEYS])
    table = pd.DataFrame(sliced.table(name, intervals=True)).sort_values(name)
    assert sliced.plot(name, ax=ax) is ax
    assert [label.get_text() for label in ax.get_yticklabels()] == table["slice"].tolist()
    drawn = [line.get_xdata() for line in ax.lines[:6:2]]
    np.testing.assert_allclose(drawn, table[[f"{name}_low", f"{name}_high"]])


def test_unasked_multilabel_predictions_give_way_too():
    options, loaded = MULTILABEL | {"labels": NAMES}, fm.Scores()
    state = fm.Scores(MARKS, MATRIX, threshold=0.3, **options).state_dict()
    del state["scores"]["together"]  # as the command saves them
    loaded.load_state_dict(state)
    plain = fm.Scores(MARKS, MATRIX, **options)
    assert pickle.loads(pickle.dumps(loaded + plain)).scores() == (plain + plain).scores()


def test_a_class_that_is_only_predicted_leaves_the_scored_one_alone():
    both = fm.Scores([0, 1, 1, 1], [0.1, 0.9, 0.4, 0.8], y_pred=[0, 1, -1, 1])
    assert both.scores("roc_auc", "accuracy") == {"roc_auc": 1, "accuracy": 0.75}
