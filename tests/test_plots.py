import inspect

import matplotlib.pyplot as plt
import numpy as np
import pytest
import sklearn.metrics
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import predictions

import fastmetrics as fm


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def names(ticks):
    return [tick.get_text() for tick in ticks]


def assert_readable(ax):
    """No two texts overlap, and every one lies within the figure."""
    ax.figure.canvas.draw()
    for texts in (ax.get_yticklabels(), [text for text in ax.texts if text.get_visible()]):
        boxes = [text.get_window_extent() for text in texts]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    for text in [*ax.get_xticklabels(), *ax.get_yticklabels(), ax.xaxis.label]:
        assert ax.figure.bbox.padded(1).count_contains(text.get_window_extent().corners()) == 4


@pytest.mark.parametrize("classes", [2, 10, 200])
@pytest.mark.parametrize(
    "name", ["{}", "a long way down the taxonomy / kind {} / and further still"]
)
@pytest.mark.heavy
def test_heatmaps_are_readable(classes, name):
    labels = [name.format(number) for number in range(classes)]
    given = predictions(np.random.default_rng(0), labels, 5000)
    ax = fm.Confusion(*given).plot()
    assert_readable(ax)
    assert len(set(names(ax.get_yticklabels()))) == min(classes, 30)
    others = ["(any other)"] * (classes > 30)
    assert names(ax.get_xticklabels()) == names(ax.get_yticklabels()) + others
    assert list(ax.get_xticks())[:30] == list(ax.get_yticks()) == list(range(min(classes, 30)))
    assert np.allclose(ax.images[0].get_array().sum(axis=1), 1)
    assert_readable(fm.ConfusionMatrixDisplay.from_predictions(*given).ax_)


def test_each_cell_lies_at_the_ticks_of_its_classes():
    truth, pred = list("aaaabbc"), ["a", "b", "b", "c", "b", None, "a"]
    ax = fm.evaluate({"t": truth, "p": pred}, true="t", pred="p", missing="wrong").plot()
    columns = dict(zip(names(ax.get_xticklabels()), ax.get_xticks(), strict=True))
    rows = dict(zip(names(ax.get_yticklabels()), ax.get_yticks(), strict=True))
    assert (list(columns)[:3], len(columns)) == (["a", "b", "c"], 4)
    shares = ax.images[0].get_array()
    assert [shares[int(rows["a"]), int(at)] for at in columns.values()] == [0.25, 0.5, 0.25, 0]
    assert [shares[int(rows["b"]), int(at)] for at in columns.values()] == [0, 0.5, 0, 0.5]
    assert "predicted" in ax.get_xlabel().lower()


def test_the_weakest_classes_are_the_ones_shown():
    truth = np.arange(200).repeat(9)
    pred = np.where(truth == 150, 77, truth)
    ax = fm.Confusion(truth, pred).plot()
    assert {"150", "77"} <= set(names(ax.get_yticklabels()))
    assert "of 200 classes" in ax.get_title()
    display = fm.ConfusionMatrixDisplay.from_predictions(truth, pred)
    assert display.im_.get_array().shape == (200, 200)


def test_the_caller_can_lay_out_and_style_the_figure():
    style = {"fontdict": {"size": 20}}
    display = fm.ConfusionMatrixDisplay(np.array([[123456, 1], [2, 3]])).plot(text_kw=style)
    plt.tight_layout()
    assert (display.text_[0, 0].get_text(), display.text_[0, 0].get_size()) == ("123456", 20)


def test_counts_show_all_together_or_not_at_all():
    matrix = np.full((25, 25), 7) + 5000 * np.eye(25, dtype=int)
    display = fm.ConfusionMatrixDisplay(matrix).plot(ax=plt.subplots()[1])
    assert not any(text.get_visible() for text in display.text_.flat)
    assert all(text.get_visible() for text in display.plot().text_.flat)


def test_labels_are_not_typeset():
    labels = [r"$\notacommand$", "<b>", "Ж"]
    ax = fm.Confusion(labels, labels).plot(ax=plt.subplots()[1])
    ax.figure.canvas.draw()  # would fail on the first as mathematics
    assert names(ax.get_xticklabels()) == sorted(labels)


def test_multilabel_heatmap():
    ax = fm.Confusion([[1, 0], [1, 1]], [[1, 1], [0, 1]], multilabel=True, labels=["x", "y"]).plot()
    assert names(ax.texts) == ["1", "1", "0", "0", "1", "0", "1", "0"]
    assert names(ax.get_xticklabels()) == ["found", "missed", "false alarm", "rightly absent"]
    assert names(ax.get_yticklabels()) == ["x", "y"]


@pytest.mark.parametrize(
    "options", [{}, {"normalize": "true"}, {"labels": [2, 0], "values_format": ".1f"}]
)
def test_display_matches_scikit_learns(options):
    data = load_iris(return_X_y=True)
    model = DecisionTreeClassifier(max_depth=2, random_state=0).fit(*data)
    ours, theirs = (
        m.ConfusionMatrixDisplay.from_estimator(model, *data, **options)
        for m in (fm, sklearn.metrics)
    )
    assert np.array_equal(ours.im_.get_array(), theirs.confusion_matrix)
    assert names(ours.text_.flat) == names(theirs.text_.flat)
    assert names(ours.ax_.get_xticklabels()) == names(theirs.ax_.get_xticklabels())
    assert ours.plot(include_values=False).text_ is None
    for method in ("__init__", "plot", "from_predictions", "from_estimator"):
        assert list(inspect.signature(getattr(ours, method)).parameters) == list(
            inspect.signature(getattr(theirs, method)).parameters
        )
    with pytest.raises(ValueError, match="must be a classifier"):
        fm.ConfusionMatrixDisplay.from_estimator(DecisionTreeRegressor(), *data)


def test_curves_of_scores_pass_through_their_points():
    truth, chances = [0, 0, 1, 0, 1, 1], [0.1, 0.2, 0.3, 0.7, 0.7, 0.9]
    scores = fm.Scores(truth, chances)
    roc = scores.plot("roc").lines[0].get_xydata().T
    np.testing.assert_allclose(roc, fm.roc_curve(truth, chances, drop_intermediate=False)[:2])
    recall, precision = scores.plot("precision_recall").lines[0].get_xydata().T
    np.testing.assert_allclose([precision, recall], fm.precision_recall_curve(truth, chances)[:2])
    calibration = scores.plot("calibration").lines[0].get_xydata().T
    np.testing.assert_allclose(calibration, [[0.1, 0.2, 0.3, 0.7, 0.9], [0, 0, 1, 0.5, 1]])


def test_curves_name_the_weakest_classes_literally():
    names = ["_$a^$", *"bcdefghijkl"]
    scores = np.eye(12)
    scores[0] = scores[1]
    ax = fm.Scores(names, scores, labels=names).plot("roc")
    ax.figure.canvas.draw()
    assert "10 weakest of 12" in ax.get_title()
    assert ax.get_legend().get_texts()[0].get_text() == "class _$a^$: 0.5000"
