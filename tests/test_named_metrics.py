"""`metrics=` keeps less, and changes no value."""

import pickle

import numpy as np
import pytest

import fastmetrics as fm

NAMES = ["roc_auc", "average_precision", "log_loss", "brier_score", "calibration_error"]
ROWS = 60


def rows(kind, logits):
    rng = np.random.default_rng(0)
    shape = (ROWS,) if kind == "binary" else (ROWS, 4)
    score = rng.normal(0, 4, shape).astype("f4")
    truth = np.arange(ROWS) % 4 if kind == "classes" else rng.integers(2, size=shape)
    if not logits:
        score = np.exp(score) / (1 + np.exp(score))
        score = score / score.sum(axis=1, keepdims=True) if kind == "classes" else score
    elif kind == "classes":
        score[0, 1] = -np.inf
    return truth, score, {"logits": logits, "multilabel": kind == "labels"}


CASES = [
    (kind, name)
    for kind in ("binary", "classes", "labels")
    for name in NAMES + ["top2_accuracy"] * (kind == "classes")
]


@pytest.mark.parametrize("logits", [False, True])
@pytest.mark.parametrize(("kind", "name"), CASES)
def test_the_value_is_that_of_scores_which_keep_all(kind, name, logits, tmp_path):
    truth, score, options = rows(kind, logits)
    value = fm.Scores(truth, score, **options).score(name)
    first, second = (
        fm.Scores(truth[part], score[part], metrics=[name], **options)
        for part in (slice(20), slice(20, None))
    )
    (ours := first + second).save(path := tmp_path / "counts.json")
    for each in (ours, fm.Scores.load(path), pickle.loads(pickle.dumps(ours))):
        assert each.scores() == {name: value}
    assert ours.state_dict()["version"] == 3
    assert ("bins" in ours.state_dict()["scores"]) == (name in NAMES[:2])
    assert name in str(ours)
    assert fm.reports.merge([path]).to_dict()["metrics"] == {name: value}
    for other in {*NAMES, "top2_accuracy"} - {name}:
        with pytest.raises(ValueError, match=rf"only what metrics=\['{name}'\] need; for {other}"):
            ours.score(other)


@pytest.mark.parametrize("name", ["roc_auc", "log_loss", "top2_accuracy"])
def test_slices_weights_and_groups(name, tmp_path):
    truth, score, options = rows("classes", True)
    at = np.arange(ROWS)
    options |= {"by": at // 20, "groups": at % 7, "sample_weight": at % 3 / 2}
    full, ours = (fm.Slices(truth, y_score=score, metrics=m, **options) for m in (None, [name]))
    ours.save(path := tmp_path / "counts.json")
    for each in (ours, fm.Slices.load(path), pickle.loads(pickle.dumps(ours))):
        assert repr(each.table(name, intervals=True)) == repr(full.table(name, intervals=True))
        assert each.total.interval(name) == pytest.approx(full.total.interval(name))
    assert name in str(ours)
    with pytest.raises(ValueError, match="keep only"):
        ours.mean("brier_score")


@pytest.mark.parametrize(
    "name", ["roc_auc", "log_loss", "calibration_error", "top2_accuracy", "mcc"]
)
def test_reports(name, tmp_path):
    truth, score, options = rows("classes", True)
    pred = score.argmax(1) if name == "mcc" else None
    slices = fm.Slices(
        truth, pred, y_score=score, by=np.arange(ROWS) // 20, metrics=[name], **options
    )
    for counts in (slices, slices.total, pickle.loads(pickle.dumps(slices.total))):
        report = fm.reports.evaluate(counts, ci=0.95, resamples=200, require=[f"{name}<=99"])
        assert report.passed
        assert name in str(report)
        assert "brier" not in str(counts) + str(report)
        with pytest.raises(ValueError, match="keep only"):
            fm.reports.evaluate(counts, require=["brier_score<=1"])
    report.write(tmp_path / "report.csv")


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["roc_auc", "calibration_error", "top2_accuracy"])
def test_a_page_has_the_charts_that_it_can(name, tmp_path):
    truth, score, options = rows("classes", True)
    slices = fm.Slices(truth, y_score=score, by=np.arange(ROWS) // 20, metrics=[name], **options)
    fm.reports.evaluate(slices).write(page := tmp_path / "report.html")
    assert ("Curves of the scores" in page.read_text()) == (name != "top2_accuracy")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("top", [0, 2.0**-30, 2.0**-20, 0.01, 1])
def test_logits_that_a_softmax_can_hardly_tell_apart(dtype, top):
    tops = np.full(40, top, dtype)
    below = np.minimum(np.nextafter(tops, -np.inf), tops - np.arange(40) * 1e-17)
    logits = np.column_stack([below, tops, np.linspace(-3, -1, 40)]).astype(dtype)
    ours, full = (fm.Scores([0] * 40, logits, logits=True, metrics=m) for m in (NAMES[-1:], None))
    assert ours.score("calibration_error") == full.score("calibration_error")


def test_the_weakest_slice_of_a_loss_comes_first():
    slices = fm.Slices([1, 1], y_score=[0.9, 0.2], by=["a", "b"], metrics=["log_loss"])
    listed = fm.reports.evaluate(slices).to_dict()["slices"]
    assert [each["key"]["slice"] for each in listed] == ["b", "a"]


def test_what_needs_curves_says_so():
    truth, score, options = rows("binary", False)
    ours = fm.Scores(truth, score, metrics=["log_loss"], **options)
    for ask in (
        lambda: ours.best_threshold(min_recall=0.5),
        ours.plot,
        lambda: ours.interval("log_loss"),
    ):
        with pytest.raises(ValueError, match="with roc_auc among those"):
            ask()


def test_a_metric_that_the_scores_cannot_give():
    truth, score, _ = rows("classes", True)
    ours = fm.Slices(truth[1:], y_score=score[1:], by=truth[1:], metrics=["log_loss"])
    with pytest.raises(ValueError, match="pass logits=True"):
        ours.total.scores()
    assert "pass logits=True" in str(ours)
    assert "pass logits=True" in ours._repr_html_()
    assert "pass logits=True" in str(ours.total)
    with pytest.raises(ValueError, match="pass logits=True"):
        fm.reports.evaluate(ours)
    with pytest.raises(ValueError, match="pass y_pred or threshold"):
        fm.Scores([0, 1], [0.2, 0.7], metrics=["roc_auc", "f1"])


@pytest.mark.parametrize("kind", ["binary", "labels"])
def test_a_metric_that_no_batch_could_give_is_refused_at_the_first(kind):
    truth, score, options = rows(kind, False)
    ours = fm.Scores(metrics=["roc_auc", "top2_accuracy"], **options)
    with pytest.raises(ValueError, match="top-k accuracy, which needs one true class a row"):
        ours.update(truth, score)
    assert ours.n_samples == 0


@pytest.mark.parametrize("name", ["log_loss", "top1_accuracy", "f1"])
@pytest.mark.parametrize("logits", [False, True])
def test_bad_scores_are_still_refused(name, logits):
    with pytest.raises(ValueError, match=r"y_score must be finite, but has nan at .*\(1, 0\)"):
        fm.Scores([0, 1], [[0.5, 0.5], [np.nan, 1]], y_pred=[0, 1], logits=logits, metrics=[name])


@pytest.mark.parametrize("row", [[np.inf, 0], [-np.inf, -np.inf], [0, np.nan]])
def test_bad_logits_get_the_usual_error(row):
    errors = []
    for metrics in (None, ["calibration_error"]):
        with pytest.raises(ValueError, match="y_score") as caught:
            fm.Scores([0, 1], [[0, -np.inf], row], logits=True, metrics=metrics)
        errors.append(str(caught.value))
    assert errors[0] == errors[1]


@pytest.mark.parametrize("other", [None, ["roc_auc"]])
def test_parts_that_keep_different_things_do_not_add(other):
    one, two = (fm.Scores([0, 1], [0.2, 0.7], metrics=each) for each in (["log_loss"], other))
    for add in (lambda: one + two, lambda: fm.reports.merge([two, one])):
        with pytest.raises(ValueError, match="count every part with the same metrics"):
            add()


@pytest.mark.parametrize("metrics", ["roc_auc", [], 3, [3], ["auc"], ["roc_auc_ovo"]])
def test_bad_names_are_refused_at_once(metrics):
    with pytest.raises(ValueError, match=r"list of names|by a string|no metric|rows themselves"):
        fm.Scores(metrics=metrics)
