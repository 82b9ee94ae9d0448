"""Batches that wait give the counts, errors and warnings of batches that are counted at once."""

import contextlib
import copy
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastmetrics as fm
from fastmetrics._counting import backlog

ROWS, WIDTH = 12, 3


def labels(rng, classes, dtype="i8"):
    return rng.choice(classes, ROWS).astype(dtype)


def marks(rng, dtype="i8"):
    return rng.integers(2, size=(ROWS, WIDTH)).astype(dtype)


def scores(rng, *shape, dtype="f4"):
    return rng.random((ROWS, *shape)).round(1).astype(dtype)


# The options, and a function that makes y_true, y_score and y_pred.
FORMS = {
    "binary": ({}, lambda r: (labels(r, 2), scores(r), None)),
    "rare": ({}, lambda r: (r.random(ROWS) < 0.05, scores(r, dtype="f2"), None)),
    "votes": ({}, lambda r: (labels(r, 2), labels(r, 100), None)),
    "votes by class": (
        {"class_axis": 1},
        lambda r: (labels(r, 3), r.integers(9, size=(ROWS, WIDTH), dtype="u1"), None),
    ),
    "columns of one": (
        {"logits": True, "threshold": 0.7},
        lambda r: (labels(r, 2, "f4")[:, None], scores(r, 1), None),
    ),
    "against the rest": ({"pos_label": 2}, lambda r: (labels(r, 4), scores(r), labels(r, 5))),
    "cut": (
        {"pos_label": 3, "threshold": 0.5, "ignore": -1},
        lambda r: (labels(r, [3, 5, -1]), scores(r), None),
    ),
    "classes": (
        {"class_axis": 1, "logits": True, "ignore": -100, "max_bins": 8},
        lambda r: (labels(r, [0, 1, 2, -100]), scores(r, WIDTH), labels(r, 3, "u1")),
    ),
    "named": (
        {"labels": [7, 3, 5], "logits": True, "metrics": ["log_loss", "top2_accuracy"]},
        lambda r: (labels(r, [3, 5, 7]), scores(r, WIDTH), None),
    ),
    "multilabel": (
        {"multilabel": True, "class_axis": -1},
        lambda r: (marks(r, "f4"), scores(r, WIDTH), marks(r)),
    ),
    "multilabel cut": (
        {"threshold": {"c": 0.7, "a": 0.2, "b": 0.5}, "labels": list("abc")},
        lambda r: (marks(r), scores(r, WIDTH), None),
    ),
    "labels": ({"ignore": 1}, lambda r: (labels(r, 4), None, labels(r, 6, "i2"))),
    "flags": ({"threshold": 0.5}, lambda r: (labels(r, 2, "?"), None, scores(r))),
    "channel": (
        {"threshold": 0.7, "pos_label": -1, "ignore": 4},
        lambda r: (labels(r, [-1, 1, 4])[:, None], None, scores(r, 1, dtype="f2")),
    ),
    "argmax": (
        {"class_axis": 1, "labels": [7, 3, 5], "ignore": 0},
        lambda r: (labels(r, [0, 3, 5, 7]), None, scores(r, WIDTH)),
    ),
    "label sets": ({"multilabel": True, "labels": [2, 0]}, lambda r: (marks(r), None, marks(r))),
    "label scores": (
        {"multilabel": True, "threshold": 0.5},
        lambda r: (marks(r, "?"), None, scores(r, WIDTH)),
    ),
}
EXTRAS = {
    "plain": lambda r: {},
    "weights": lambda r: {"sample_weight": labels(r, 4, "f8"), "groups": labels(r, 9)},
    "slices": lambda r: {"by": labels(r, 30), "groups": labels(r, list("xyz"), "U1").tolist()},
    "tuples": lambda r: {"by": {"a": labels(r, list("pq"), "U1"), "b": labels(r, 2, "?")}},
}
ODD_VALUES = [np.nan, np.inf, -np.inf, -1, 2, 0.5, 9, 1e308]


def batch_of(form, extras, rng):
    arrays = zip(("y_true", "y_score", "y_pred"), FORMS[form][1](rng), strict=True)
    return {name: each for name, each in arrays if each is not None} | EXTRAS[extras](rng)


def start(form, batch):
    kind = fm.Slices if "by" in batch else fm.Scores if "y_score" in batch else fm.Confusion
    return kind(**FORMS[form][0])


def waiting(counts):
    return counts._accumulator.backlog.rows if counts._accumulator.backlog else 0


def outcome(counts, batch):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            counts.update(**batch)
        except ValueError as error:
            return repr(error)
    return [str(each.message) for each in caught]


@contextlib.contextmanager
def nothing_waits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backlog, "_ROWS_OF_A_BATCH", 0)
        yield


def assert_same(ours, expected, weighted=False):
    states = [each.state_dict() for each in (ours, expected)]
    if weighted and states[0]["multilabel"]:  # groups may or may not list their true negatives
        for state in states:
            del state["groups"]["cells"]
        name = "roc_auc" if isinstance(ours, fm.Scores) else "specificity_macro"
        assert ours.interval(name) == expected.interval(name)
    if weighted and "scores" in states[0]:  # float sums depend on where they are cut
        for state in states:
            del state["scores"]["sums"]
        name = "log_loss"
        with contextlib.suppress(ValueError):  # not all of these scores are probabilities
            assert ours.score(name) == pytest.approx(expected.score(name), rel=1e-12)
    assert repr(states[0]) == repr(states[1])


@pytest.mark.parametrize("extras", EXTRAS)
@pytest.mark.parametrize("form", FORMS)
def test_good_and_bad_batches_fare_as_if_none_waited(form, extras, monkeypatch):
    monkeypatch.setattr(backlog, "_MOST_ROWS", 3 * ROWS)
    rng, most = np.random.default_rng([len(form), len(extras)]), 0
    ours, expected = (start(form, batch_of(form, extras, rng)) for _ in range(2))
    for step in range(16):
        batch = batch_of(form, extras, rng)
        arrays = [
            each
            for each in batch.values()
            if np.asarray(each).dtype.kind in "biuf" and each is not batch.get("by")
        ]
        if step > 7 and step % 2:
            spoilt = arrays[rng.integers(len(arrays))]
            with np.errstate(all="ignore"):
                spoilt.flat[-1] = rng.choice(ODD_VALUES).astype(spoilt.dtype)
        with nothing_waits():
            wanted = outcome(expected, batch)
        assert outcome(ours, batch) == wanted
        most = max(most, waiting(ours))
        for each in arrays:  # the caller may reuse its buffers
            each[...] = 1
    assert_same(ours, expected, extras == "weights")
    assert ROWS <= most <= 3 * ROWS or (form == "labels" and isinstance(ours, fm.Confusion))


def test_an_integer_that_bins_cannot_hold_is_refused_by_its_own_update():
    ours = fm.Scores()
    for _ in range(3):
        ours.update(np.array([0, 1]), np.array([3, 2**53]))
    assert waiting(ours)
    with pytest.raises(ValueError, match=r"beyond 2\*\*53"):
        ours.update(np.array([0, 1]), np.array([3, 2**53 + 1]))
    assert (ours.n_samples, ours.score("roc_auc")) == (6, 1)


READS = [
    lambda c: c.n_samples,
    lambda c: c.total_weight,
    lambda c: (c + c).n_samples // 2,
    lambda c: sum([c]).n_samples,
    lambda c: copy.copy(c).n_samples,
    lambda c: pickle.loads(pickle.dumps(c)).n_samples,
    lambda c: fm.reports.evaluate(c).to_dict()["n_samples"],
    lambda c: int(str(c).split()[0]),
    lambda c: c.update([0, 1], [0.2, 0.7]).n_samples - 2,
]


@pytest.mark.parametrize("read", READS)
def test_every_read_sees_the_rows_that_wait(read):
    truth, score, keys = np.arange(10) % 2, np.arange(10) / 10, np.zeros(10, int)
    whole, slices = fm.Scores(truth, score), fm.Slices(truth, y_score=score, by=keys)
    held = slices[0]
    for _ in range(2):
        whole.update(truth, score)
        slices.update(truth, y_score=score, by=keys)
    assert waiting(whole) == waiting(slices) == 20
    assert read(whole) == read(held) == 30


def test_the_dict_of_slices_is_never_behind():
    t = np.array([0, 1, 1, 0])
    slices = fm.Slices(t, t, by=list("ccdd")).update(t, t, by=list("bbcd"))
    assert (list(slices), waiting(slices)) == (list("bcd"), 4)
    gone = slices.pop("c")
    slices.update(t, 1 - t, by=list("accd"))
    slices["d"].update(t, t)
    slices.update(t, t, by=list("aaad")).update(t, t, by=list("aaab"))
    assert {key: each.n_samples for key, each in slices.items()} == {"a": 7, "b": 3, "c": 2, "d": 9}
    assert (gone.n_samples, gone.accuracy(), slices["c"].accuracy()) == (3, 1, 0)
    with pytest.raises(ValueError, match="do not add to slices by"):
        slices.update(t, t, by={"slice": list("aaab")})


def test_a_time_joins_its_slice_in_any_spelling():
    t, days = np.array([0, 1]), np.array(["2026-01-01", "2026-01-02"], "M8[D]")
    slices = fm.Slices(t, t, by=days).update(t, t, by=days.astype("M8[s]"))
    assert waiting(slices) == 2
    assert [each.n_samples for each in slices.values()] == [2, 2]


def test_memory_is_bounded_and_a_read_frees_it(monkeypatch):
    monkeypatch.setattr(backlog, "_MOST_BYTES", 2500)
    truth, logits, counts = np.arange(8), np.eye(8), fm.Scores(logits=True)
    for _ in range(50):
        buffers = counts.update(truth, logits)._accumulator.backlog._buffers
        assert sum(each.nbytes for each in buffers.values()) <= 10_000
    assert counts.n_samples == 400
    assert not counts._accumulator.backlog._buffers


def test_threads_see_whole_batches(monkeypatch):
    monkeypatch.setattr(backlog, "_MOST_ROWS", 100)
    truth, whole, slices = np.arange(10) % 2, fm.Scores(), fm.Slices()

    def work(number):
        score = truth.astype("f4" if number else "f8")
        for step in range(60):
            whole.update(truth, score)
            slices.update(truth, truth, by=np.full(10, step // 2))
            assert step % 20 or whole.n_samples % 10 == 0

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert (whole.n_samples, whole.score("roc_auc")) == (2400, 1)
    assert [each.n_samples for each in slices.values()] == [80] * 30


@pytest.mark.heavy
@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
def test_tensors(dtype, on_device):
    import torch

    class OnGpu(torch.Tensor):
        device = "cuda:0"

        def cpu(self):
            copied.append(self.element_size())
            return self.as_subclass(torch.Tensor)

        def numpy(self, **options):
            raise TypeError("it must be copied first")

    def tensor(array):
        made = torch.tensor(array)
        if made.is_floating_point():
            made = made.to(getattr(torch, dtype)).requires_grad_()
        return made.as_subclass(OnGpu) if on_device else made

    rng = np.random.default_rng(0)
    for form in FORMS:
        batches, copied = [batch_of(form, "slices", rng) for _ in range(5)], []
        ours, expected = start(form, batches[0]), start(form, batches[0])
        for batch in batches:
            batch |= {name: tensor(each) for name, each in batch.items() if name != "groups"}
            with nothing_waits():
                wanted = outcome(expected, batch)
            assert outcome(ours, batch) == wanted
        assert waiting(ours)
        assert_same(ours, expected)
        assert "y_score" in batch or form == "labels" or set(copied) <= {1, 8}  # only labels left
