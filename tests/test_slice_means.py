"""The mean over slices: undefined classes in it, and its interval when the slices are a sample."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.special
import scipy.stats

import fastmetrics as fm


def images(count=40, seed=0):
    """Masks whose quality differs from image to image."""
    rng = np.random.default_rng(seed)
    truth = rng.random((count, 12, 12)) < 0.4
    wrong = rng.random(truth.shape) < rng.beta(1, 5, (count, 1, 1))
    return truth.astype(int), (truth ^ wrong).astype(int), np.arange(count)


def ends(interval):
    return [interval.low, interval.high]


def t_on_log_odds(values):
    mean = np.mean(values)
    error = scipy.stats.sem(values) / (mean * (1 - mean))
    odds = scipy.stats.t.interval(0.95, len(values) - 1, scipy.special.logit(mean), error)
    return pytest.approx(scipy.special.expit(odds), abs=1e-4)


def test_an_undefined_class_counts_as_zero_only_with_a_warning():
    masks = np.array([[[1, 2], [0, 0]], [[1, 1], [0, 0]]])
    slices = fm.Slices(masks, masks, by=["a", "b"], labels=[1, 2])
    with pytest.warns(UserWarning, match="1 of 2 slices.*zero_division") as caught:
        assert slices.mean("dice_macro") == 0.75
        assert slices.table("dice_macro")["dice_macro"].tolist() == [1, 0.5]
        assert slices.interval("dice_macro").value == 0.75
    assert [each.category.__name__ for each in caught] == ["UndefinedMetricWarning"] * 3
    for fill, mean in ((0, 0.75), (1, 1), (np.nan, 1)):
        assert slices.mean("dice_macro", zero_division=fill) == mean
        assert slices.table("dice_macro", zero_division=fill)["dice_macro"].mean() == mean
    # Nothing is counted as 0 in these, and a warning would fail the test.
    assert slices.mean("dice[2]") == slices.mean("dice_weighted") == slices.mean("dice_micro") == 1
    assert slices.mean("dice[2]", zero_division=0) == 0.5
    assert "0.7500" in str(slices)
    with pytest.raises(ValueError, match="zero_division must be"):
        slices.mean("dice_macro", zero_division=2)


def test_a_class_that_was_never_predicted_warns_even_if_all_else_is_zero():
    slices = fm.Slices([0, 0], [1, 1], by=["a", "a"])
    with pytest.warns(UserWarning, match="zero_division"):
        assert slices.mean("precision_macro") == 0


def test_a_label_with_no_positives_in_a_slice():
    truth = np.array([[1, 0], [0, 1], [1, 0], [0, 0]])
    slices = fm.Slices(truth, y_score=0.1 + 0.8 * truth, by=list("aabb"), multilabel=True)
    with pytest.warns(UserWarning, match="1 slice.*zero_division"):
        assert slices.mean("average_precision") == 0.75
    assert slices.mean("average_precision", zero_division=0) == 0.75
    assert slices.mean("average_precision", zero_division=np.nan) == 1
    assert slices.mean("average_precision[1]") == slices.mean("roc_auc") == 1


def test_the_interval_over_slices_is_students_on_their_values():
    truth, pred, ids = images()
    slices = fm.Slices(truth, pred, by=ids)
    found, rows = slices.interval("dice[1]"), slices.interval("dice[1]", over="rows")
    assert ends(found) == t_on_log_odds(slices.table("dice[1]")["dice[1]"])
    assert found.value == rows.value == slices.mean("dice[1]") and found.reliable
    assert found.high - found.low > 3 * (rows.high - rows.low)
    flat = fm.Slices(truth.ravel(), pred.ravel(), by=ids.repeat(144))
    assert (flat.interval("dice[1]"), flat.interval("dice[1]", over="slices")) == (rows, found)
    with pytest.raises(ValueError, match="over"):
        slices.interval("dice[1]", over="images")


def test_images_stay_the_sample_through_every_door(tmp_path):
    truth, pred, ids = images()
    whole = fm.Slices(truth, pred, by=ids)
    batches = [(truth[at], pred[at], ids[at]) for at in np.split(ids, [1, 1, 25])]
    grown, restored = fm.Slices(labels=[0, 1]), fm.Slices()
    for t, p, by in batches:
        grown.update(t, p, by=by)
    restored.load_state_dict(whole.state_dict())
    whole.save(tmp_path / "images.json")
    doors = [
        grown,
        restored,
        sum(fm.Slices(t, p, by=by) for t, p, by in batches),
        whole.copy(),
        copy.deepcopy(whole),
        pickle.loads(pickle.dumps(whole)),
        fm.Slices.load(tmp_path / "images.json"),
        fm.Slices(dict(whole.items())),
        fm.Slices(truth, np.stack([1 - pred, pred], 1) + 0.0, by=ids, class_axis=1),
        fm.Slices(truth, pred, by=np.broadcast_to(ids[:, None, None], truth.shape)),
        fm.Slices(truth, pred, by=ids.astype(str).repeat(144).reshape(truth.shape)),
        fm.Slices(truth, pred, by={"site": ids % 2, "image": ids}),
        fm.Slices(truth, pred, by=ids, counts=np.ones(truth.shape, int)),
        fm.Slices(truth, pred, by=ids, counts=np.full((40, 1, 1), 2)),
        fm.Slices(truth, pred, by=ids, sample_weight=np.full(truth.shape, 0.5)),
        fm.Slices(truth.ravel(), pred.ravel(), by=ids.repeat(144), groups=ids.repeat(144)),
    ]
    expected = pytest.approx(ends(whole.interval("dice[1]", over="slices")))
    assert [ends(each.interval("dice[1]")) for each in doors] == [expected] * len(doors)


def test_several_images_to_a_key_are_not_taken_for_one():
    truth, pred, ids = images()
    once = fm.Slices(truth, pred, by=ids)
    changed = copy.deepcopy(once)
    changed[0] += once[1]
    again = fm.Slices(truth, pred, by=ids).update(truth[:1], pred[:1], by=[0])
    for slices in (fm.Slices(truth, pred, by=ids % 4), again, once + once, changed):
        with pytest.warns(UserWarning, match="several images.*groups="):
            assert slices.interval("dice[1]") == slices.interval("dice[1]", over="rows")
    again.reset()
    assert again.update(truth, pred, by=ids).interval("dice[1]") == once.interval("dice[1]")


def test_masks_that_were_counted_apart_are_not_taken_for_rows_in_silence():
    truth, pred, ids = images()
    each = {at: fm.Confusion(truth[at], pred[at], multilabel=False) for at in ids.tolist()}
    assigned = fm.Slices()
    for at, counts in each.items():
        assigned[at] = fm.Confusion() + pickle.loads(pickle.dumps(counts))
    expected = ends(fm.Slices(truth, pred, by=ids).interval("dice[1]"))
    for slices in (fm.Slices(each), assigned, pickle.loads(pickle.dumps(assigned))):
        with pytest.warns(UserWarning, match="pixels as independent"):
            slices.interval("dice[1]")
        assert ends(slices.interval("dice[1]", over="slices")) == pytest.approx(expected)


@pytest.mark.filterwarnings("error")
def test_keys_that_vary_within_an_image_are_no_images():
    truth, pred, ids = images()
    regions = np.broadcast_to(ids[:, None, None], truth.shape).copy()
    regions[-1, -1] = 0
    slices = fm.Slices(truth, pred, by=regions)
    assert slices.interval("accuracy") == slices.interval("accuracy", over="rows")


def test_rows_with_a_key_each_are_no_images():
    truth, ids = np.arange(40) % 2, np.arange(40)
    for slices in (
        fm.Slices(truth, ids % 3, by=ids, counts=ids + 1),
        fm.Slices(np.eye(2)[truth], np.eye(2)[ids // 20], by=ids, multilabel=True),
    ):
        assert slices.interval("accuracy") == slices.interval("accuracy", over="rows")


def test_the_images_of_one_group_count_once():
    truth, pred, ids = images()
    thrice = [np.tile(each, (3, 1, 1)) for each in (truth, pred)]
    found = fm.Slices(*thrice, by=np.arange(120), groups=np.tile(ids, 3)).interval("dice[1]")
    assert ends(found) == pytest.approx(ends(fm.Slices(truth, pred, by=ids).interval("dice[1]")))


def test_groups_that_reach_across_slices_make_them_no_independent_sample():
    truth, pred, ids = images()
    flat, by, pixels = (truth.ravel(), pred.ravel()), ids.repeat(144), np.arange(truth.size)
    for groups, reliable in ((pixels // 12, True), (pixels % 12, False)):
        found = fm.Slices(*flat, by=by, groups=groups).interval("dice[1]", over="slices")
        assert found.reliable == reliable


@pytest.mark.parametrize("name", ["roc_auc", "brier_score", "log_loss"])
def test_scores_have_an_interval_over_slices(name):
    truth, pred, ids = images()
    slices = fm.Slices(truth, y_score=0.2 + 0.6 * pred, by=ids)
    found, error = slices.interval(name), scipy.stats.sem(slices.table(name)[name])
    assert found.low < slices.mean(name) == found.value < found.high
    assert found.high - found.low == pytest.approx(2 * 2.023 * error, rel=0.02)


def test_few_slices_are_unreliable():
    for count in (1, 2, 29, 30):
        truth, pred, ids = images(count)
        found = fm.Slices(truth, pred, by=ids).interval("dice[1]")
        assert found.reliable == (count == 30) and 0 <= found.low < found.high <= 1
    perfect = fm.Slices(truth, truth, by=ids).interval("dice[1]")
    assert 0.8 < perfect.low < 0.95 and perfect.high == 1
    empty = fm.Slices(0 * truth, 0 * truth, by=ids, labels=[0, 1]).interval("dice[1]")
    assert np.isnan(empty.value) and ends(empty) == [0, 1] and not empty.reliable


def test_the_command_has_the_same_default(cli, tmp_path):
    truth, pred, ids = images()
    slices = fm.Slices(truth, pred, by=ids)
    slices.save(tmp_path / "images.json")
    rows = pd.DataFrame({"y": truth.ravel(), "p": pred.ravel(), "image": ids.repeat(144)})
    rows.to_csv(tmp_path / "pixels.csv", index=False)
    for line in (
        "merge images.json",
        "eval pixels.csv --true y --pred p --by image --groups image",
    ):
        found = cli(f"{line} --ci --format json").json["slice_mean_intervals"]["f1"]
        assert [found["low"], found["high"]] == pytest.approx(ends(slices.interval("f1")))


def dice_coverage(count, shape, failures, trials):
    """Each image is three cells with counts, whose Dice is drawn from a beta or is 0."""
    rng, (a, b), covered = np.random.default_rng(count), shape, 0
    truth, pred, by = np.tile([1, 1, 0], count), np.tile([1, 0, 1], count), np.arange(count)
    for _ in range(trials):
        hits = np.rint(10_000 * rng.beta(a, b, count) * (rng.random(count) >= failures))
        cells = np.stack([hits, 10_000 - hits, 10_000 - hits], 1).ravel()
        slices = fm.Slices(truth, pred, by=by.repeat(3), counts=cells)
        found = slices.interval("dice[1]", over="slices")
        covered += found.low <= (1 - failures) * a / (a + b) <= found.high
    return covered / trials


def test_coverage_of_skewed_dice():
    assert 0.93 <= dice_coverage(30, (5, 1), 0, 1000) <= 0.97


@pytest.mark.heavy
@pytest.mark.parametrize("count", [30, 60, 200])
@pytest.mark.parametrize(("shape", "failures"), [((8, 2), 0), ((2, 0.5), 0), ((9, 1.5), 0.15)])
def test_coverage_of_skewed_dice_at_each_size(count, shape, failures):
    assert 0.93 <= dice_coverage(count, shape, failures, 3000) <= 0.97
