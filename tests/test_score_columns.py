"""Which class or label a column is for, through every door."""

import pickle

import numpy as np
import pandas as pd
import pytest

import fastmetrics as fm

pytestmark = pytest.mark.filterwarnings("ignore:With no --pred")

NAMED = [
    (["p_dog", "p_cat", "p_emu"], ["dog", "cat", "emu"]),
    (["dog score", "cat score"], ["dog", "cat"]),
    (["P(dog)", "P(cat)"], ["dog", "cat"]),
    (["probCow", "probCat"], ["cow", "cat"]),
    (["p_not_spam", "p_is_spam"], ["not_spam", "is_spam"]),
    (["p_spam", "p_not_spam"], ["spam", "not_spam"]),
    (["p_New.York", "p_Las.Vegas"], ["New York", "Las Vegas"]),
    ([".pred_Class2", ".pred_Class1"], ["Class2", "Class1"]),
    (["p_AAA", "p_AA"], ["AAA", "AA"]),
    (["p_a", "p_A"], ["a", "A"]),
    (["p_>50K", "p_<=50K"], [">50K", "<=50K"]),
    (["male", "female"], ["MALE", "FEMALE"]),
    (["p_2", "p_0", "p_1"], [2, 0, 1]),
    (["p-1", "p-0"], [1, 0]),
    (["p_1", "p_-1"], [1, -1]),
    (["p11", "p10", "p1"], [11, 10, 1]),
    (["p_1.0", "p_0.0"], [1, 0]),
    (["p_true", "p_false"], [True, False]),
    (["p1", "p0"], [True, False]),
]


def rows_of(headings, classes):
    """Two rows of each class, whose own column wins."""
    scores = np.repeat(np.eye(len(classes)) * 0.5 + 0.5 / len(classes), 2, axis=0)
    return np.repeat(classes, 2), pd.DataFrame(scores, columns=headings)


@pytest.fixture(params=["pandas.DataFrame", "polars.DataFrame", "pyarrow.table"])
def frame_of(request):
    library, name = request.param.split(".")
    return getattr(pytest.importorskip(library), name)


@pytest.mark.parametrize(("headings", "classes"), NAMED)
def test_headings_name_the_classes_in_frames_and_in_batches(headings, classes, frame_of):
    truth, table = rows_of(headings, classes)
    whole = frame_of(table.to_dict("list"))
    expected = fm.Scores(truth, table.to_numpy(), labels=classes).scores("log_loss", "roc_auc")
    assert fm.Scores(truth, whole).scores("log_loss", "roc_auc") == expected
    assert fm.Slices(truth, y_score=whole, by=truth).total.score("top1_accuracy") == 1
    assert fm.Confusion(truth, whole, class_axis=1).accuracy() == 1
    for rows in (range(len(truth)), range(len(truth))[::-1]):
        scores, confusion = fm.Scores(), fm.Confusion(class_axis=1)
        for at in rows:
            batch = truth[at : at + 1], frame_of(table[at : at + 1].to_dict("list"))
            scores.update(*batch)
            confusion.update(*batch)
        assert scores.scores("log_loss", "roc_auc") == pytest.approx(expected)
        assert (confusion.labels, confusion.accuracy()) == (sorted(classes), 1)


@pytest.mark.parametrize("bins", ["", "--max-bins 16"])
@pytest.mark.parametrize(("headings", "classes"), NAMED)
def test_shards_that_lack_a_class_merge_into_the_whole(cli, headings, classes, bins):
    truth, table = rows_of(headings, classes)
    table = table.assign(y=truth)
    line = f"--true y --score '{','.join(headings)}' {bins} --format json"
    reports = {}
    for name, rows in {"all": table, "a": table[:2], "b": table[2:]}.items():
        rows.to_csv(f"{name}.csv", index=False)
        reports[name] = cli(f"eval {name}.csv {line} --save {name}.json")
    whole = reports["all"].json["metrics"]
    assert whole["accuracy"] == 1
    assert cli("merge a.json b.json --format json").json["metrics"] == pytest.approx(whole)
    found = fm.evaluate(table, true="y", score=headings, max_bins=16 if bins else None)
    assert found.score("log_loss") == pytest.approx(whole["log_loss"])


@pytest.mark.parametrize(
    ("headings", "classes"),
    [
        (["p_dog", "p_other"], ["cat", "dog"]),
        (["p_pos", "p_neg"], ["negative", "positive"]),
        (["prob dog", "cat chance"], ["cat", "dog"]),
        (["V1", "V2", "V3"], [0, 1, 2]),
        (["p_pos", "p_neg"], [0, 1]),
        (["positive", "negative"], [0, 1]),
        (["p_yes", "p_no"], [False, True]),
        (["probSpam", "probNotSpam"], [0, 1]),
        (["P_d", "P_c"], ["cat", "dog"]),
    ],
)
def test_headings_that_only_seem_to_name_classes_keep_their_order(headings, classes):
    with pytest.warns(UserWarning, match="taken to be for .* with labels"):
        assert fm.Scores(*rows_of(headings, classes)).score("top1_accuracy") == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("headings", "classes"),
    [
        (["p_neg", "p_pos"], [0, 1]),
        (["p_neg", "p_pos"], ["negative", "positive"]),
        (["p_no", "p_yes"], [False, True]),
        (["c0", "c1"], [0, 1]),
        (["P_c", "P_d"], ["cat", "dog"]),
        (pd.MultiIndex.from_product([["p"], ["dog", "cat"]]), ["dog", "cat"]),
        (pd.MultiIndex.from_product([[1, 0], ["p"]]), [1, 0]),
    ],
)
def test_headings_that_leave_no_doubt_give_no_warning(headings, classes):
    truth, table = rows_of(headings, classes)
    assert fm.Scores(truth, table).update(truth, table).score("top1_accuracy") == 1


def test_headings_that_may_only_count_the_columns_are_read_aloud():
    truth, table = rows_of(["p_1", "p_2", "p_3"], [1, 2, 3])
    assert fm.Scores(truth, table).score("top1_accuracy") == 1
    for kind in (fm.Scores, fm.Confusion):
        with pytest.warns(UserWarning, match="taken to be for 0, 1, 2"):
            counts = kind(truth[2:] - 1, table[2:], class_axis=1)
        counts.update(truth[:2] - 1, table[:2])
        assert counts.score("top1_accuracy" if kind is fm.Scores else "accuracy") == 1
    with pytest.warns(UserWarning, match="taken to be for 1, 2, 3"):
        found = fm.evaluate(table.assign(y=truth)[:4], true="y", score=list(table))
    assert found.score("top1_accuracy") == 1
    with pytest.warns(UserWarning, match="taken to be for 0, 1, 2"):
        assert fm.Confusion(truth - 1, table, class_axis=1).accuracy() == 1


@pytest.mark.parametrize("headings", [None, list("abcdefghijk")])
def test_headings_that_name_nothing_leave_the_sorted_order(headings):
    classes = sorted(map(str, range(11)))
    assert fm.Scores(*rows_of(headings, classes)).score("top1_accuracy") == 1


def test_labels_win_over_headings_but_not_in_silence():
    truth, table = rows_of(["p_dog", "p_cat"], ["dog", "cat"])
    options = {"labels": ["cat", "dog"]}
    for call in (
        lambda: fm.Scores(truth, table, **options).score("top1_accuracy"),
        lambda: fm.Confusion(truth, table, class_axis=1, **options).accuracy(),
        lambda: fm.evaluate(table.assign(y=truth), true="y", score=list(table), **options).score(
            "top1_accuracy"
        ),
    ):
        with pytest.warns(UserWarning, match="labels .* but their headings are 'p_dog'"):
            assert call() == 0


def test_the_drop_in_functions_go_by_position():
    truth, table = rows_of(["p_dog", "p_cat"], ["dog", "cat"])
    assert fm.log_loss(truth, table) == pytest.approx(-np.log(0.25))


@pytest.mark.parametrize("options", ["1,2", "1,2 --max-bins 8", "2,1 --labels 1,0"])
def test_column_numbers_are_not_classes(cli, tmp_path, options):
    (tmp_path / "p.tsv").write_text("0.1\t0.9\n0.8\t0.2\n0.6\t0.4\n0.55\t0.45\n")
    (tmp_path / "g.txt").write_text("1\n0\n1\n0\n")
    found = cli(f"eval p.tsv --gold g.txt --format json --score {options}").json["metrics"]
    assert (found["accuracy"], found["roc_auc"]) == (0.75, 0.75)


@pytest.mark.parametrize("label", ["cat", "2"])
def test_a_shard_whose_columns_name_no_class_points_to_labels(cli, tmp_path, label):
    (tmp_path / "f.csv").write_text(f"y,a,b,c\n{label},0.2,0.5,0.3\n")
    done = cli("eval f.csv --true y --score a,b,c")
    said = " ".join((done.out + done.err).split())
    assert "lack a class" in said
    assert "--labels" in said


MARKS = {"a": [1, 0, 1], "b": [0, 1, 0]}
TURNED = dict(reversed(MARKS.items()))


def test_multilabel_frames_in_another_order_are_refused(frame_of):
    ours, turned, plain = frame_of(MARKS), frame_of(TURNED), np.array(list(MARKS.values())).T
    options, named = {"multilabel": True}, {"multilabel": True, "labels": ["b", "a"]}
    for call in (
        lambda: fm.Confusion(ours, turned, **options),
        lambda: fm.Confusion(ours, turned, threshold=0.4, **options),
        lambda: fm.Slices(ours, turned, by=[0, 0, 1], **options),
        lambda: fm.Scores(ours, turned, **options),
        lambda: fm.compare(ours, {"x": ours, "z": turned}),
        lambda: fm.compare(plain, {"x": ours, "z": turned}),
        lambda: fm.Confusion(ours, plain, **named),
        lambda: fm.Confusion(plain, ours, threshold=0.4, **named),
        lambda: fm.Scores(ours, plain, **named),
        lambda: fm.compare(ours, {"x": plain, "z": plain}, **named),
    ):
        with pytest.raises(ValueError, match="another order"):
            call()
    assert fm.Confusion(ours, ours, labels=["a", "b"], **options).accuracy() == 1
    assert fm.accuracy_score(ours, turned) == 0
    with pytest.warns(UserWarning, match="seem to name the labels in another order"):
        fm.Confusion(ours, frame_of({f"p_{k}": v for k, v in TURNED.items()}), **options)


@pytest.mark.parametrize(
    ("positive", "other"),
    [("fraud", "legit"), ("z", "a"), (0, 1), (1, 0), (1, 2), (-1, 1), (False, True), (True, False)],
)
def test_a_threshold_predicts_the_positive_class(positive, other):
    truth, scores = [positive, positive, other, other], [0.9, 0.8, 0.1, 0.6]
    expected = fm.Confusion(truth, [positive, positive, other, positive])
    for more in ({}, {"labels": [positive, other]}, {"labels": [other, positive]}):
        options = {"threshold": 0.5, "pos_label": positive, **more}
        sliced = fm.Slices(truth, scores, by=[0, 0, 1, 1], **options)
        for found in (fm.Confusion(truth, scores, **options), sliced.total):
            assert found.score("precision") == 2 / 3
            assert sorted(map(repr, found.labels)) == sorted(map(repr, expected.labels))


def test_a_threshold_needs_exactly_one_other_class():
    with pytest.raises(ValueError, match="no other so far; list both classes in labels"):
        fm.Confusion(["fraud"], [0.2], threshold=0.5, pos_label="fraud")
    for truth in (list("abc"), list("bc"), ["b"] * 2000 + ["c"]):
        with pytest.raises(ValueError, match=r"pos_label='a' and one other class, .* 'b', 'c'"):
            fm.Confusion(truth, np.zeros(len(truth)), threshold=0.5, pos_label="a")
    assert fm.Confusion([0, 0], [0.9, 0.1], threshold=0.5, pos_label=0).recall() == 0.5
    late = fm.Confusion(
        ["a"] * 2000 + ["?", "b"], np.ones(2002), threshold=0.5, pos_label="a", ignore="?"
    )
    assert late.matrix().tolist() == [[2000, 0], [1, 0]]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1"])
@pytest.mark.parametrize("rows", [2, 100_000])
def test_a_half_on_logits_warns(dtype, rows):
    truth, logits = np.tile([0, 1], rows), np.tile([-3, 4], rows).astype(dtype)
    with pytest.warns(UserWarning, match="logits, cut them at 0"):
        assert fm.Confusion(truth, logits, threshold=0.5).accuracy() == 1
    assert fm.Confusion(truth, logits, threshold=0).accuracy() == 1
    assert fm.Confusion([0, 1], [-0.1, 1.2], threshold=0.5).accuracy() == 1


def pickled(counts):
    return pickle.loads(pickle.dumps(counts))


@pytest.mark.parametrize("kind", [fm.Confusion, fm.Scores])
def test_a_later_batch_in_another_order_is_refused(kind, frame_of):
    ours, turned, plain = frame_of(MARKS), frame_of(TURNED), np.array(list(MARKS.values())).T
    for first in [(ours, ours), (ours, plain), (plain, ours)]:
        counts = pickled(kind(*first, multilabel=True))
        for later in [(turned, turned), (turned, plain), (plain, turned)]:
            with pytest.raises(ValueError, match="another order"):
                counts.update(*later)
        assert counts.update(ours, ours).n_samples == 6


def test_slices_and_sums_notice_another_order():
    ours, turned = pd.DataFrame(MARKS), pd.DataFrame(TURNED)
    with pytest.raises(ValueError, match="another order"):
        fm.Slices(ours, ours, by=[0] * 3, multilabel=True).update(turned, turned, by=[1] * 3)
    one, other = (fm.Confusion(each, each, multilabel=True) for each in (ours, turned))
    with pytest.warns(UserWarning, match="added by position"):
        assert (one + other).n_samples == 6
    truth, table = rows_of(["p_dog", "p_cat"], ["dog", "cat"])
    with pytest.raises(ValueError, match="another order"):
        fm.Scores(truth, table).update(truth, table[["p_cat", "p_dog"]])


def test_the_first_frame_settles_the_classes_of_its_columns():
    truth, table = rows_of(["V1", "V2", "V3"], [0, 1, 2])
    with pytest.warns(UserWarning, match="taken to be for 0, 1, 2"):
        counts = fm.Confusion(truth, table, class_axis=1)
    assert pickled(counts).update(truth[2:], table[2:]).accuracy() == 1


@pytest.mark.parametrize(("positive", "other"), [("fraud", "legit"), (1, 2), (0, -1)])
def test_a_threshold_keeps_its_other_class(positive, other):
    options = {"threshold": 0.5, "pos_label": positive}
    counts = pickled(fm.Confusion([other], [0.1], **options)).update([positive] * 2, [0.9, 0.2])
    assert (counts.labels, counts.recall()) == (sorted([positive, other]), 0.5)
    sliced = fm.Slices([other], [0.1], by=["x"], **options)
    sliced.update([positive] * 2, [0.9, 0.2], by=["z"] * 2)
    assert sliced.total.matrix().tolist() == counts.matrix().tolist()


CHANCES = {"a": [0.3, 0, 0.3], "b": [0.5, 0.9, 0]}


@pytest.mark.parametrize("make", [dict, pd.Series])
def test_thresholds_go_by_their_labels(make, frame_of):
    cuts, frames = make({"b": 0.8, "a": 0.2}), (frame_of(MARKS), frame_of(CHANCES))
    arrays = [pd.DataFrame(each).to_numpy() for each in (MARKS, CHANCES)]
    prefixed = frame_of({f"p_{name}": each for name, each in CHANCES.items()})
    for counts in (
        pickled(fm.Confusion(threshold=cuts)).update(*frames),
        pickled(fm.Confusion(*frames, threshold=cuts)).update(*arrays),
        fm.Confusion(arrays[0], prefixed, threshold=cuts),
        fm.Confusion(*arrays, threshold=cuts, labels=["a", "b"]),
        fm.Confusion(*arrays, threshold=make({1: 0.8, 0: 0.2})),
        fm.Confusion(*frames, threshold=pd.Series([0.2, 0.8])),
        (fm.Confusion(threshold=cuts) + fm.Confusion(*frames, threshold=cuts)).update(*frames),
        fm.Confusion(*frames, threshold=cuts) + fm.Confusion(*arrays, threshold=[0.2, 0.8]),
        fm.Slices(*frames, by=[0, 0, 1], threshold=cuts).update(*frames, by=[2] * 3).total,
    ):
        assert counts.accuracy() == 1
    for sides, given in [(frames, make({"a": 0.2, "c": 0.8})), (frames, {"a": 1})]:
        with pytest.raises(ValueError, match="threshold is for the labels"):
            fm.Confusion(*sides, threshold=given)


@pytest.mark.parametrize("index", [["b", "a"], [3, 7], [1, 2], ["thr1", "thr2"]])
def test_thresholds_whose_labels_match_no_column_go_by_position(index):
    cuts = pd.Series([0.2, 0.8], index)
    frames = [pd.DataFrame(each).set_axis(["cat", "dog"], axis=1) for each in (MARKS, CHANCES)]
    for sides in (frames, [frame.to_numpy() for frame in frames]):
        with pytest.warns(UserWarning, match="go by position"):
            counts = fm.Confusion(*sides, threshold=cuts)
        assert counts.update(*sides).accuracy() == 1
        with pytest.warns(UserWarning, match="go by position"):
            sliced = fm.Slices(*sides, by=[0, 0, 1], threshold=cuts)
        assert (sliced + sliced).update(*sides, by=[2] * 3).total.accuracy() == 1
