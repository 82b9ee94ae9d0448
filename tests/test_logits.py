"""Counting from scores, against NumPy's argmax and `>=` followed by a count of labels."""

import pickle
import tracemalloc
import types

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from support import DTYPES, LAYOUTS, counts_of, laid_out, pick

import fastmetrics as fm
from fastmetrics import _core
from fastmetrics._counting.labels import decoding
from fastmetrics._counting.labels.decoding import plain_batch
from fastmetrics._counting.options import read_options
from fastmetrics._inputs import logits as reading

# Around a vector, a search of 64 bytes, each choice of loop, and a block.
CLASSES = [
    1,
    2,
    3,
    4,
    5,
    8,
    9,
    10,
    16,
    17,
    19,
    23,
    24,
    33,
    64,
    65,
    129,
    257,
    513,
    1023,
    1024,
    1025,
    2500,
]
ROWS = [(1,), (15,), (16,), (1025,), (3000,), (7, 3), (3, 700), (2, 1, 33), (2, 40, 30)]
LOGITS = np.array([[2.0, 1, 0], [0, 3, 1], [0, 1, 4], [5, 1, 0]])
TRUTH = np.array([0, 1, 2, 1])


def some_scores(rng, shape, dtype):
    """Spread out, or from a few values at the edges of the type, so that most rows have ties."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.1
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = np.array([0, info.smallest_subnormal, 1, 1 + info.eps, info.max, np.inf], dtype)
        edges, spread = np.concatenate([-sizes[::-1], sizes]), rng.normal(size=shape).astype(dtype)
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        edges = np.array([low, low + 1, 0, 1, high // 2, high // 2 + 1, high - 1, high], dtype)
        spread = rng.integers(low, high, shape, dtype, endpoint=True)
    if rng.random() < 0.4:
        return spread
    return rng.choice(edges[: rng.integers(1, edges.size + 1)], shape)


def in_any_order(rng, array):
    """The same values, with the axes shuffled in memory, as channels-last does."""
    order = rng.permutation(array.ndim)
    return laid_out(array.transpose(order), pick(rng, LAYOUTS)).transpose(np.argsort(order))


def a_batch(rng, dtype, most=60_000):
    classes = pick(rng, CLASSES)
    rows = pick(rng, [each for each in ROWS if np.prod(each) * classes <= most])
    axis = int(rng.integers(len(rows) + 1))
    scores = some_scores(rng, (*rows[:axis], classes, *rows[axis:]), dtype)
    return rng.integers(classes, size=rows), scores, pick(rng, [axis, axis - scores.ndim])


def from_labels(truth, pred, **options):
    return counts_of(fm.Confusion(truth, pred, **{"multilabel": False} | options))


def cells(confusion):
    """Lighter than a matrix, for thousands of classes."""
    return confusion.state_dict()["total"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_row_agrees_with_argmax(dtype, instruction_set):
    rng = np.random.default_rng(DTYPES.index(dtype))
    for _ in range(150 if dtype[0] == "f" else 40):
        _, scores, axis = a_batch(rng, dtype)
        expected = scores.argmax(axis)
        if dtype[0] == "f" and rng.random() < 0.3:
            scores.flat[rng.integers(scores.size, size=3)] = pick(rng, [np.nan, -np.nan])
            expected[np.isnan(scores).any(axis)] = -1
        placed = in_any_order(rng, scores) if rng.random() < 0.6 else scores
        decoder = _core.Decoder(np.moveaxis(placed, axis, -1), False)
        start = int(rng.integers(expected.size)) * (rng.random() < 0.5)
        found = np.empty(expected.size - start, np.int32)
        decoder.write(start, found)
        np.testing.assert_array_equal(found, expected.ravel()[start:])


@pytest.mark.parametrize("bfloat16", [False, True])
def test_every_16_bit_float_against_its_neighbours(bfloat16, instruction_set):
    bits = np.arange(2**16, dtype=np.uint16)
    pairs = np.stack([np.tile(bits, 3), np.r_[bits + 1, bits - 1, bits ^ 0x8000]], axis=1)
    values = (pairs.astype("u4") << 16).view("f4") if bfloat16 else pairs.view("f2")
    found = np.empty(len(pairs), np.int32)
    _core.Decoder(pairs if bfloat16 else values, bfloat16).write(0, found)
    assert np.array_equal(found, np.where(np.isnan(values).any(1), -1, values.argmax(1)))


@pytest.mark.parametrize("seed", range(6))
def test_counts_agree_with_those_of_the_argmax(seed, eager_threads):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        truth, scores, axis = a_batch(rng, pick(rng, ["f2", "f4", "f8", "i1"]), most=30_000)
        pred, options, uncounted = scores.argmax(axis), {}, np.zeros(truth.shape, bool)
        if rng.random() < 0.4:
            options["ignore"] = pick(rng, [-100, 0])
            truth[rng.random(truth.shape) < 0.2] = options["ignore"]
            uncounted |= truth == options["ignore"]
        if rng.random() < 0.3:
            options["counts"] = rng.integers(pick(rng, [0, 1]), 3, truth.shape)
            uncounted |= options["counts"] == 0
        if rng.random() < 0.3:
            options["sample_weight"] = rng.integers(1, 9, truth.shape) / 4
        if rng.random() < 0.3:
            options["groups"] = rng.integers(5, size=len(truth))
        if scores.dtype.kind == "f" and rng.random() < 0.5:
            np.moveaxis(scores, axis, 0)[-1][uncounted] = np.nan
        truth = truth.astype(pick(rng, ["i2", "i8", "f4"] if truth.min() < 0 else ["u2", "u8"]))
        arrays = in_any_order(rng, truth), in_any_order(rng, scores)
        ours = fm.Confusion(*arrays, class_axis=axis, **options)
        assert cells(ours) == cells(fm.Confusion(truth, pred, multilabel=False, **options))
        options["by"] = rng.integers(3, size=pick(rng, [truth.shape, len(truth)]))
        ours = fm.Slices(*arrays, class_axis=axis, **options)
        theirs = fm.Slices(truth, pred, multilabel=False, **options)
        assert {k: cells(v) for k, v in ours.items()} == {k: cells(v) for k, v in theirs.items()}


def test_large_masks_need_no_array_of_predictions():
    rng = np.random.default_rng(0)
    truth, logits = (
        rng.integers(3, size=(2, 1000, 1000), dtype="u1"),
        rng.random((2, 3, 1000, 1000), "f4"),
    )
    truth[:, :9] = 255
    tracemalloc.start()
    ours = fm.Confusion(truth, logits, class_axis=1, ignore=255)
    by_image = fm.Slices(truth, logits, by=[0, 1], class_axis=1, ignore=255)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < truth.nbytes / 2
    assert counts_of(ours) == from_labels(truth, logits.argmax(1), ignore=255)
    assert counts_of(by_image[1]) == from_labels(truth[1], logits[1].argmax(0), ignore=255)


def test_broadcast_scores():
    for scores in (np.broadcast_to(LOGITS[1], (40, 3)), np.broadcast_to(LOGITS[:, :1], (10, 4, 3))):
        truth = np.ones(scores.shape[:-1], int)
        ours = fm.Confusion(truth, scores, class_axis=-1)
        assert counts_of(ours) == from_labels(truth, scores.argmax(-1))


@pytest.mark.parametrize(
    "options", [{}, {"ignore": 0}, {"counts": [0, 1, 1, 1]}, {"sample_weight": [1, 1, 0, 1]}]
)
def test_nan_in_a_counted_row_is_refused(options):
    logits = LOGITS.copy()
    logits[2, 0] = np.nan
    counted = fm.Confusion(TRUTH, LOGITS, class_axis=1, ignore=options.get("ignore"))
    before = counts_of(counted)
    amounts = {name: value for name, value in options.items() if name != "ignore"}
    with pytest.raises(ValueError, match="NaN in 1 row, the first at position 2"):
        counted.update(TRUTH, logits, **amounts)
    assert counts_of(counted) == before


def test_truth_may_be_one_hot_or_have_a_channel():
    rng = np.random.default_rng(0)
    truth, logits = rng.integers(3, size=(2, 5, 7)), rng.normal(size=(2, 3, 5, 7))
    expected, one_hot = from_labels(truth, logits.argmax(1)), np.moveaxis(np.eye(3)[truth], -1, 1)
    for given in (truth[:, None], one_hot, one_hot.astype(bool), one_hot.astype("u1").tolist()):
        assert counts_of(fm.Confusion(given, logits, class_axis=1)) == expected
    assert fm.Confusion(one_hot, one_hot.astype(int), class_axis=1).accuracy() == 1
    named = fm.Confusion(np.eye(3)[TRUTH], LOGITS, class_axis=1, labels=["c", "a", "b"])
    assert named.matrix().tolist() == [[1, 0, 0], [1, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize("rows", [[[0, 0], [0, 1]], [[1, 1], [0, 1]], [[0, 0], [1, 1]]])
def test_one_hot_rows_mark_exactly_one_class(rows):
    with pytest.raises(ValueError, match="exactly one class, the first at position 0"):
        fm.Confusion(rows, [[0.1, 0.9], [0.8, 0.2]], class_axis=1)


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (["dog", "cat", "emu"], {}),
        ([30, 10, 20], {}),
        ([2, 1, 0], {}),
        (["void", "cat", "emu"], {"ignore": "void"}),
        ([1, 2, 0], {"ignore": 1}),
    ],
)
def test_labels_name_the_columns_as_for_scores(names, options):
    truth, pred = np.array(names)[TRUTH], np.array(names)[LOGITS.argmax(1)]
    ours = fm.Confusion(truth, LOGITS, class_axis=1, labels=names, **options)
    assert counts_of(ours) == from_labels(truth, pred, labels=names, **options)
    scored = fm.Slices(truth, y_score=LOGITS, by=[0] * 4, class_axis=1, labels=names, **options)
    assert scored[0].score("top1_accuracy") == ours.accuracy()


def test_fewer_labels_are_those_to_average():
    ours = fm.Confusion(TRUTH, LOGITS, class_axis=1, labels=[2, 1])
    assert counts_of(ours) == from_labels(TRUTH, LOGITS.argmax(1), labels=[2, 1])


def test_a_frame_names_its_columns():
    frame, truth = pd.DataFrame(LOGITS, columns=["c", "a", "b"]), ["c", "a", "b", "a"]
    assert counts_of(fm.Confusion(truth, frame, class_axis=1)) == from_labels(truth, list("cabc"))
    with pytest.raises(ValueError, match="headings of y_pred are in another order"):
        fm.Confusion(truth, frame, class_axis=1, labels=["a", "b", "c"])
    with pytest.raises(ValueError, match="headings of y_true are in another order"):
        fm.Confusion(pd.get_dummies(truth), LOGITS, class_axis=1, labels=["c", "a", "b"])


@pytest.mark.parametrize(
    ("truth", "scores", "options", "message"),
    [
        (TRUTH, TRUTH, {"class_axis": 1}, "takes a score for each class"),
        (TRUTH, LOGITS, {"class_axis": 2}, "class_axis cannot be 2"),
        (TRUTH, LOGITS, {"class_axis": 0}, "agree but for the classes"),
        (TRUTH, LOGITS[:, :0], {"class_axis": 1}, "agree but for the classes"),
        (TRUTH + 1, LOGITS, {"class_axis": 1}, "y_true has 3, but the columns .* ignore"),
        (TRUTH - 1, LOGITS, {"class_axis": 1}, "y_true has -1, but the columns"),
        (TRUTH / 2, LOGITS, {"class_axis": 1}, "y_true has 0.5"),
        (list("abcb"), LOGITS, {"class_axis": 1}, "name the class of each column"),
        (list("abab"), LOGITS, {"class_axis": 1, "labels": ["a", "b"]}, "labels names 2"),
        (TRUTH, LOGITS, {"class_axis": 1, "labels": [1, 3]}, "labels names 2"),
        (TRUTH % 2, LOGITS[:, :1], {"class_axis": 1}, "would always win; pass threshold"),
        (LOGITS, LOGITS, {"class_axis": 1}, "read as one-hot"),
        (np.eye(4, 3), LOGITS, {"class_axis": 1, "multilabel": True}, "need a threshold"),
        (TRUTH, LOGITS, {}, "class_axis"),
        (LOGITS - 2.5, TRUTH, {"class_axis": 1}, "starts with -0.5, .* true labels first"),
        (
            np.array([0.75, 0.5]),
            [1, 0],
            {"threshold": 0.5},
            "starts with 0.75, .* true labels first",
        ),
        (TRUTH, (LOGITS, np.zeros((4, 7))), {"class_axis": 1}, "the logits alone"),
        (TRUTH, LOGITS, {"threshold": 0}, "pass class_axis in its place"),
        (TRUTH, LOGITS, {"threshold": 0, "class_axis": 1}, "leave out threshold"),
        (TRUTH, LOGITS[:, 0], {"threshold": 0}, "two classes, .* there is 2"),
        (list("abab"), LOGITS[:, 0], {"threshold": 0}, "list the two in labels"),
        (np.eye(4, 3), LOGITS, {"threshold": 0}, "multilabel=True"),
        (np.eye(4, 3), LOGITS, {"threshold": [0, 1]}, "3 columns, but threshold has 2"),
        (np.eye(4, 3), LOGITS, {"threshold": [0, 1, 2], "multilabel": False}, "for multilabel"),
        ([0, 1], [0.2, np.nan], {"threshold": 0}, "NaN in 1 row, the first at position 1"),
        (np.eye(2), [[0, 1], [np.nan, 1]], {"threshold": [0, 0]}, "NaN in 1 row, .* position 1"),
        *(
            ([0], [0], {"threshold": bad}, "threshold must")
            for bad in (np.nan, "1", [], [[1]], True)
        ),
    ],
)
def test_refusals(truth, scores, options, message):
    with pytest.raises(ValueError, match=message):
        fm.Confusion(truth, scores, **options)


@pytest.mark.parametrize("dtype", DTYPES)
def test_thresholds_agree_with_numpy(dtype, eager_threads, instruction_set, monkeypatch):
    monkeypatch.setattr(reading, "_SCORES_AT_ONCE", 500)
    rng = np.random.default_rng(0)
    for shape in [(1,), (3000,), (40, 7), (3, 5, 200), (5, 1, 2, 9)] * 2:
        scores, truth = some_scores(rng, shape, dtype), rng.random(shape) < 0.5
        cuts = rng.choice([0.0, -0.0, 0.7, -1, 1, 1e-50, 1e300, -1e300], shape[-1]).tolist()
        scores.flat[::5] = 0.7
        with np.errstate(over="ignore"):
            first = scores >= cuts[0]
            each = np.stack([scores[..., at] >= cut for at, cut in enumerate(cuts)], axis=-1)
        placed = in_any_order(rng, scores)
        ours = fm.Confusion(truth, placed, threshold=cuts[0], multilabel=False)
        assert counts_of(ours) == from_labels(truth, first)
        for cut, pred in [(cuts[0], first), (cuts, each)] if shape[1:] else []:
            flat = truth.reshape(-1, shape[-1]), pred.reshape(-1, shape[-1])
            axis = int(rng.integers(len(shape)))
            moved = (np.moveaxis(side, -1, axis) for side in (truth, placed))
            ours = fm.Confusion(*moved, threshold=cut, multilabel=True, class_axis=axis)
            assert counts_of(ours) == from_labels(*flat, multilabel=True)


@pytest.mark.parametrize("row", [0, 1500, 4999])
def test_a_threshold_notices_one_odd_row_among_bytes(row, instruction_set):
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(2, size=5000, dtype="u1"), rng.random(5000, "f4")
    truth[row] = 7
    ours = fm.Confusion(truth.view(bool), scores, threshold=0.5)
    assert counts_of(ours) == from_labels(truth != 0, scores >= 0.5)
    with pytest.raises(ValueError, match="two classes"):
        fm.Confusion(truth, scores, threshold=0.5)
    scores[row] = -np.nan
    with pytest.raises(ValueError, match="NaN in 1 row"):
        fm.Confusion(truth != 0, scores, threshold=0.5)
    ours, kept = fm.Confusion(truth, scores, threshold=0.5, ignore=7), truth != 7
    assert ours.matrix().ravel().tolist() == [*np.bincount((2 * truth + (scores >= 0.5))[kept])]


def test_a_threshold_gives_what_the_command_gives():
    scores, truth = np.float32([0.7, 0.69, 0.1, 0.9]), np.array([1, 1, 0, 0])
    theirs = fm.evaluate(
        pd.DataFrame({"y": truth, "s": scores}), true="y", score="s", threshold=0.7
    )
    ours = fm.Confusion(truth, scores, threshold=0.7)
    assert counts_of(ours) == counts_of(theirs) == from_labels(truth, [1, 0, 0, 1])


def test_the_classes_and_shapes_of_a_threshold():
    scores = np.array([0.9, 0.2, 0.6, np.nan])
    for labels in (["no", "yes"], [-1, 1], [1, 2], [2, 1]):
        low, high = sorted(labels)
        options = {"labels": labels, "counts": [1, 1, 1, 0]}
        ours = fm.Confusion([high, low, low, low], scores, threshold=0.5, **options)
        assert counts_of(ours) == from_labels(
            [high, low, low, low], [high, low, high, 0 * low], **options
        )
    truth = np.array([1, 0, 0, 255])
    expected = from_labels(truth, [1, 0, 1, 0], ignore=255)
    flat, channel = (2, 2), (2, 1, 2)
    for shapes in [(4, (4, 1)), ((4, 1), 4), (flat, channel), (channel, flat), (channel, channel)]:
        sides = truth.reshape(shapes[0]), scores.reshape(shapes[1])
        assert counts_of(fm.Confusion(*sides, threshold=0.5, ignore=255)) == expected


def test_text_that_is_listed_against_its_order_warns_of_the_positive_class():
    with pytest.warns(UserWarning, match="predicts 'ok', .* pass y_true == 'fraud'"):
        ours = fm.Confusion(["ok", "ok"], [0.9, 0.8], threshold=0.5, labels=["ok", "fraud"])
    assert ours.matrix().tolist() == [[2, 0], [0, 0]]


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_a_channel_of_one_score_is_no_axis_of_the_rows(axis):
    rng = np.random.default_rng(0)
    truth, scores, weights = rng.integers(2, size=(3, 4, 5)), *rng.random((2, 3, 4, 5))
    rows = {"by": [7, 8, 7], "sample_weight": weights}
    sides = np.expand_dims(truth, axis), np.expand_dims(scores, axis)
    ours = fm.Slices(*sides, threshold=0.5, class_axis=axis, **rows)
    np.testing.assert_allclose(
        ours[8].matrix(), fm.Slices(truth, scores >= 0.5, **rows)[8].matrix()
    )


def test_multilabel_scores_with_every_axis():
    rng = np.random.default_rng(0)
    truth, scores = rng.random((4, 3, 300)) < 0.3, rng.random((4, 3, 300))
    cuts, counts, by = [0.2, 0.5, 0.8], rng.integers(3, size=(4, 300)), np.array([0, 1, 1, 0])
    flat = [side.transpose(0, 2, 1).reshape(-1, 3) for side in (truth, scores)]
    options = {"labels": ["a", "b", "c"], "multilabel": True}
    theirs = fm.Slices(
        flat[0], flat[1] >= cuts, by=by.repeat(300), counts=counts.ravel(), **options
    )
    plain = fm.Slices(truth, scores, by=by, threshold=cuts, class_axis=1)
    assert counts_of(plain.total) == from_labels(flat[0], flat[1] >= cuts, multilabel=True)
    sparse = fm.Confusion(scipy.sparse.csr_array(flat[0]), flat[1], threshold=0.5)
    assert counts_of(sparse) == from_labels(flat[0], flat[1] >= 0.5, multilabel=True)
    scores[:, 1][counts == 0] = np.nan
    ours = fm.Slices(truth, scores, by=by, counts=counts, threshold=cuts, class_axis=1, **options)
    assert [counts_of(each) for each in ours.values()] == list(map(counts_of, theirs.values()))


@pytest.mark.parametrize(
    ("options", "scores"), [({"class_axis": 1}, LOGITS[:, :2]), ({"threshold": 2}, LOGITS[:, 1])]
)
def test_the_options_last(options, scores):
    truth = np.array([0, 1, 0, 1])
    once = fm.Confusion(truth, scores, **options)
    emptied = fm.Confusion(truth, scores, **options)
    emptied.reset()
    as_labels = fm.Confusion(truth, [0, 1, 1, 0] if "class_axis" in options else [0, 1, 0, 0])
    for total in (
        once + fm.Confusion(),
        fm.Confusion() + once,
        fm.Confusion(**options) + as_labels,
        as_labels + fm.Confusion(**options),
        sum([once]),
        pickle.loads(pickle.dumps(once)),
        emptied.update(truth, scores),
        fm.Slices(truth, scores, by=[7] * 4, **options)[7],
        pickle.loads(pickle.dumps(fm.Slices(**options))).update(truth, scores, by=truth).total,
        (fm.Slices() + fm.Slices(**options)).update(truth, scores, by=truth).total,
    ):
        total.update(truth[:0], scores[:0]).update([], [])
        assert np.array_equal(total.update(truth, scores).matrix(), 2 * as_labels.matrix())


def test_a_sum_keeps_the_classes_of_the_columns():
    truth = np.array(["c", "a", "b"])[LOGITS.argmax(1)]
    plain = fm.Confusion(truth, truth, labels=["a", "b", "c"])
    decoding = fm.Confusion(labels=["c", "a", "b"], class_axis=1)
    for total in (plain + decoding, decoding + plain):
        assert total.update(truth, LOGITS).accuracy() == 1


def test_an_ignored_class_keeps_its_column_when_stored(tmp_path):
    options = {"class_axis": 1, "labels": [1, 2, 0], "ignore": 1}
    expected = from_labels(TRUTH, [1, 2, 0, 1], labels=[2, 0], ignore=1)
    blank, restored = fm.Confusion(**options), fm.Confusion()
    blank.save(tmp_path / "c.json")
    restored.load_state_dict(state := blank.state_dict())
    for each in (
        restored,
        fm.Confusion.load(tmp_path / "c.json"),
        pickle.loads(pickle.dumps(blank)),
    ):
        assert counts_of(each.update(TRUTH, LOGITS)) == expected
    slices = pickle.loads(pickle.dumps(fm.Slices(**options)))
    assert counts_of(slices.update(TRUTH, LOGITS, by=[0] * 4)[0]) == expected
    renamed = blank.renamed({0: 2, 2: 0}) + fm.Confusion(class_axis=1)
    assert renamed.state_dict().get("listed") is None
    state["listed"]["values"] = [1, 2, 3]
    with pytest.raises(ValueError, match="'listed' does not fit"):
        restored.load_state_dict(state)


def test_the_ignored_class_may_be_the_positive_one():
    ours = fm.Confusion([1, 1, 1, 2], [0.1, 0.2, 0.9, 0.9], threshold=0.5, labels=[1, 2], ignore=2)
    assert counts_of(ours) == from_labels([1, 1, 1, 2], [1, 1, 2, 2], labels=[1], ignore=2)


def test_counts_at_different_thresholds_do_not_add():
    with pytest.raises(ValueError, match=r"at threshold 0\.5 do not add to counts at 0\.6"):
        fm.Confusion([0], [0.1], threshold=0.5) + fm.Confusion([0], [0.1], threshold=0.6)


def test_later_batches_of_integers_are_still_scores():
    votes = fm.Confusion(threshold=3)
    for _ in range(3):
        votes.update(np.array([0, 1]), np.array([2, 5]))
    assert votes.matrix().tolist() == [[3, 0], [0, 3]]
    with pytest.raises(ValueError, match="a score for each class"):
        fm.Confusion(TRUTH, LOGITS, class_axis=1).update(TRUTH, TRUTH)


def test_the_short_way_takes_only_what_needs_no_check():
    def short(truth, logits, labels=None, ignore=None, axis=1, threshold=None):
        sides = plain_batch(truth, logits, read_options(labels, ignore, None, axis, threshold))
        return sides and sides[1]

    padded, with_nan = np.array([0, 1, 2, -100]), np.r_[LOGITS[:3], [[0, np.nan, 0]]]
    assert short(TRUTH, LOGITS).tolist() == short(TRUTH, LOGITS, [0, 1, 2]).tolist() == [0, 1, 2, 0]
    assert short(padded, with_nan, ignore=-100)[:3].tolist() == [0, 1, 2]
    for left in (
        short(padded, LOGITS),
        short(TRUTH + 1, LOGITS),
        short(TRUTH, with_nan),
        short(TRUTH, TRUTH),
        short(TRUTH, LOGITS, [2, 1, 0]),
        short(TRUTH, LOGITS, [0, 1, 2, 3]),
        short(TRUTH, LOGITS, [9, 0, 1], ignore=9),
        short(TRUTH / 1, LOGITS),
        short(TRUTH[:3], LOGITS[:3], axis=0),
        short(TRUTH * 0, LOGITS[:, :1], threshold=0),
    ):
        assert left is None


def test_many_small_batches():
    rng, total = np.random.default_rng(0), fm.Confusion(class_axis=1, ignore=-100)
    truth, logits = rng.choice([-100, 0, 1, 2], (9, 50)), rng.normal(size=(9, 50, 3))
    expected = from_labels(truth, logits.argmax(2), ignore=-100)
    logits[truth == -100] = np.nan
    for batch in zip(truth, logits, strict=True):
        total.update(*batch)
    assert total._accumulator._counter.rows == truth[1:].size  # they took the short way
    for bad, message in [(3, "y_true has 3"), (-1, "y_true has -1"), (0, "NaN")]:
        with pytest.raises(ValueError, match=message):
            total.update(np.array([1, bad]), np.array([[0, 1, 0], [0, 0, 1 if bad else np.nan]]))
    assert counts_of(total) == expected


def test_the_class_axis_of_slices_serves_scores_too():
    blank = fm.Slices(class_axis=0, ignore=9)
    scored = fm.Slices(TRUTH, y_score=LOGITS.T, by=[0] * 4, class_axis=0, ignore=9)
    assert (blank + scored + blank)[0].score("top1_accuracy") == 0.75
    assert blank.update(TRUTH, LOGITS.T, by=[0] * 4)[0].accuracy() == 0.75


@pytest.mark.parametrize("axis", [1, -1, 0])
def test_one_hot_masks_without_class_axis_warn(axis):
    rng = np.random.default_rng(0)
    truth, pred = (np.moveaxis(np.eye(5)[rng.integers(5, size=(2, 6, 7))], -1, axis) for _ in "tp")
    with pytest.warns(UserWarning, match=f"one-hot .* class_axis={axis} to count its 5") as caught:
        fm.Confusion(truth, pred).update(truth, pred)
    assert len(caught) == 1
    assert fm.Confusion(truth, pred, multilabel=False).n_samples == truth.size
    assert fm.Confusion(rng.permuted(truth), pred).n_samples == truth.size
    with pytest.warns(UserWarning, match=f"class_axis={axis} to count its 5 classes, or flat"):
        fm.Slices(truth, pred, by=np.arange(len(truth)), ignore=255)
    assert fm.Confusion(truth.ravel(), pred.ravel(), ignore=255).n_samples == truth.size


def test_one_hot_rows_warn_where_ignore_lets_a_matrix_through():
    rows = np.eye(3, dtype=int)[np.arange(9) % 3]
    with pytest.warns(UserWarning, match="class_axis=1 to count its 3 classes, or flat"):
        fm.Confusion(rows, rows, ignore=-100)
    rows[8] = 1
    with pytest.warns(UserWarning, match="multilabel=True"):
        assert fm.Confusion(rows, rows, ignore=-100).n_samples == 27


def test_the_kernel_checks_what_it_is_given():
    decoder = _core.Decoder(LOGITS, False)
    for refused in (
        lambda: _core.Decoder(LOGITS[:, :0], False),
        lambda: _core.Decoder(LOGITS, True),
        lambda: _core.Decoder(LOGITS, False, np.zeros(1)),
        lambda: _core.Decoder(LOGITS[:, :1], False, np.zeros(1, "f4")),
        lambda: decoder.write(1, np.empty(4, np.int32)),
        lambda: decoder.write(-1, np.empty(1, np.int32)),
        lambda: _core.Counter(np.zeros(5), decoder, None, None, None, False, True, 0, 5),
        lambda: _core.Counter(TRUTH, decoder, None, np.arange(2), None, False, True, 0, 4),
    ):
        with pytest.raises(ValueError):
            refused()


class OnDevice:
    """Stands in for a JAX array on an accelerator, and notes what is copied from it."""

    def __init__(self, array, copied):
        self._array, self._copied = array, copied

    shape = property(lambda self: self._array.shape)
    dtype = property(lambda self: self._array.dtype)

    def devices(self):
        return [types.SimpleNamespace(platform="gpu")]

    def __array__(self, dtype=None, copy=None):
        self._copied.append(self._array.nbytes)
        return np.asarray(self._array)


def _on_the_device(name):
    def method(self, *arguments):
        plain = (each._array if isinstance(each, OnDevice) else each for each in arguments)
        return OnDevice(getattr(self._array, name)(*plain), self._copied)

    return method


for _name in ("any", "argmax", "astype", "__ne__", "__ge__", "__or__", "__neg__"):
    setattr(OnDevice, _name, _on_the_device(_name))


def test_only_labels_leave_a_device():
    rng, copied = np.random.default_rng(0), []
    truth, logits = rng.integers(5, size=(2, 30)), rng.integers(3, size=(2, 5, 30)).astype("f4")
    expected = from_labels(truth, logits.argmax(1), ignore=0)
    logits[:, 2][truth == 0] = np.nan
    ours = fm.Confusion(truth, OnDevice(logits, copied), class_axis=1, ignore=0)
    assert (counts_of(ours), copied) == (expected, [truth.size])
    with pytest.raises(ValueError, match="NaN"):
        fm.Confusion(truth, OnDevice(logits, copied), class_axis=1)
    copied.clear()
    ours = fm.Confusion([1, 0], OnDevice(np.float32([0.7, 0.6]), copied), threshold=0.7)
    assert (ours.accuracy(), copied) == (1, [2])


@pytest.mark.parametrize("logits", [[0.4, -3], [4, 0.2]])
def test_a_half_on_logits_warns_on_a_device(logits):
    with pytest.warns(UserWarning, match="cut them at 0"):
        fm.Confusion([1, 0], OnDevice(np.float32(logits), copied := []), threshold=0.5)
    assert copied == [1, 2]


@pytest.mark.heavy
@pytest.mark.parametrize("as_if_on_device", [False, True])
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "int8"])
@pytest.mark.parametrize("library", ["torch", "jax"])
def test_tensors(library, dtype, as_if_on_device, monkeypatch):
    import jax.numpy as jnp
    import torch

    def tensor(array):
        if library == "jax":
            return jnp.asarray(array).astype(dtype)
        made = torch.tensor(array).to(getattr(torch, dtype)).requires_grad_(dtype != "int8")
        return made.contiguous(memory_format=torch.channels_last) if made.ndim == 4 else made

    for module in (reading, decoding):
        monkeypatch.setattr(
            module,
            "is_on_device",
            lambda source: as_if_on_device and type(source) is not np.ndarray,
        )
    rng = np.random.default_rng(0)
    values = [-1, 0, 1, 2] if dtype == "int8" else [-np.inf, -0.0, 0.0, 0.699, 0.7, 1.5, np.inf]
    for classes in (3, 200):
        truth, logits = (
            rng.integers(classes, size=(2, 9, 5)),
            rng.choice(values, (2, classes, 9, 5)),
        )
        exact = tensor(logits)
        exact = np.asarray(exact.detach().float() if library == "torch" else exact, "f4")
        marks, cuts = rng.random(logits.shape) < 0.5, rng.choice([0, 0.7], classes).tolist()
        reached = np.stack([tensor(logits[:, at]) >= cut for at, cut in enumerate(cuts)], -1)
        flat = np.moveaxis(marks, 1, -1).reshape(-1, classes), reached.reshape(-1, classes)
        ours = fm.Confusion(marks, tensor(logits), class_axis=1, threshold=cuts)
        assert counts_of(ours) == from_labels(*flat, multilabel=True)
        ours = fm.Confusion(marks, tensor(logits), threshold=0.7, multilabel=False)
        assert counts_of(ours) == from_labels(marks, tensor(logits) >= 0.7)
        one_hot, names = np.moveaxis(np.eye(classes)[truth], -1, 1), np.arange(classes)[::-1]
        ours = fm.Confusion(tensor(one_hot), tensor(logits), class_axis=1, labels=names)
        assert counts_of(ours) == from_labels(names[truth], names[exact.argmax(1)], labels=names)
        for row in ([0, 0, 0], [1, 1, 0], [0, 2, 0], [1, -1, 0]):
            one_hot[1, :, 2, 3] = np.pad(row, (0, classes - 3))
            with pytest.raises(ValueError, match=r"exactly one class|only 0 and 1"):
                fm.Confusion(tensor(one_hot), tensor(logits), class_axis=1)
        truth[0, 0, 0] = -100
        if dtype != "int8":
            logits[0, 1, 0, 0] = np.nan
            with pytest.raises(ValueError, match=r"NaN in 1 row, .* \(0, 0, 0\)"):
                fm.Confusion(truth, tensor(logits), class_axis=1)
        ours = fm.Confusion(torch.tensor(truth), tensor(logits), class_axis=1, ignore=-100)
        assert counts_of(ours) == from_labels(truth, exact.argmax(1), ignore=-100)


@pytest.mark.heavy
@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_only_labels_leave_a_torch_device(dtype):
    import torch

    class OnGpu(torch.Tensor):
        """As on a GPU, NumPy cannot read it, nor any tensor that is computed from it."""

        device = "cuda:0"

        def cpu(self):
            copied.append(self.nbytes)
            return self.as_subclass(torch.Tensor)

        def numpy(self, **options):
            raise TypeError("it must be copied first")

    rng, copied = np.random.default_rng(0), []
    truth, values = rng.integers(5, size=(3, 40)), rng.integers(3, size=(3, 40, 5))
    logits = torch.tensor(values).to(getattr(torch, dtype)).requires_grad_()
    on_host, on_gpu = fm.Confusion(class_axis=1), fm.Confusion(class_axis=1)
    for labels, scores in zip(torch.tensor(truth), logits, strict=True):
        on_host.update(labels, scores)
        on_gpu.update(labels.as_subclass(OnGpu), scores.as_subclass(OnGpu))
    assert copied == [40 * 8, 40] * 3
    assert on_host._accumulator._counter.rows == 80  # they took the short way
    assert counts_of(on_host) == counts_of(on_gpu) == from_labels(truth, values.argmax(2))
    copied.clear()
    sides = torch.eye(5)[truth], logits.to(torch.float8_e4m3fn)
    ours = fm.Confusion(*(side.as_subclass(OnGpu) for side in sides), class_axis=-1)
    assert (counts_of(ours), copied) == (counts_of(on_host), [3 * 40] * 2)
    copied.clear()
    ours = fm.Confusion(values[0] > 0, logits[0].as_subclass(OnGpu), threshold=[1, 1, 2, 2, 3])
    assert copied == [40 * 5]
    assert counts_of(ours) == from_labels(
        values[0] > 0, values[0] >= [1, 1, 2, 2, 3], multilabel=True
    )


@pytest.mark.heavy
def test_bfloat16_is_read_in_place():
    import jax.numpy as jnp
    import torch

    tensor, array = torch.ones(9, 4, dtype=torch.bfloat16).T, jnp.ones((4, 9), "bfloat16")
    assert reading.read_scores(tensor).values.ctypes.data == tensor.data_ptr()
    assert reading.read_scores(array).values.ctypes.data == array.unsafe_buffer_pointer()
