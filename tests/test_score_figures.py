"""Figures on scores at their edges: large and masked logits, ties, absent classes, odd memory."""

import json
import math
import pickle
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.special import logsumexp
from sklearn import metrics as sk
from sklearn.exceptions import UndefinedMetricWarning

import fastmetrics as fm

INF = math.inf
SIZES = [3, 30, 50, 1e4, 1e9, 3e38, 1e300]


def cross_entropy(truth, logits, weights=None):
    if truth.ndim < logits.ndim:
        shifted = logits - logits.max(axis=1, keepdims=True)
        losses = logsumexp(shifted, axis=1) - shifted[np.arange(truth.size), truth]
    else:
        losses = np.logaddexp(0, np.where(truth, -logits, logits)).reshape(len(truth), -1).mean(1)
    return np.average(losses, weights=weights)


def some_logits(task, n, size=1.0):
    rng = np.random.default_rng(0)
    logits = size * rng.normal(size=n if task == "binary" else (n, 3))
    truth = rng.integers(3, size=n) if task == "classes" else rng.integers(2, size=logits.shape)
    return truth, logits, {"logits": True, "multilabel": task == "labels"}


@pytest.mark.parametrize("task", ["binary", "classes", "labels"])
@pytest.mark.parametrize("size", SIZES)
def test_log_loss_of_logits_is_their_cross_entropy(task, size):
    truth, logits, options = some_logits(task, 600, size)
    weights, keys = np.random.default_rng(1).random(600), np.arange(600) % 3
    for w in (None, weights, weights * 1e-30):
        slices = fm.Slices(truth, y_score=logits, by=keys, sample_weight=w, **options)
        wanted = [
            cross_entropy(truth[k::3], logits[k::3], w if w is None else w[k::3]) for k in range(3)
        ]
        assert slices.table("log_loss")["log_loss"] == pytest.approx(wanted, rel=1e-13)
        whole = fm.Scores(truth, logits, sample_weight=w, max_bins=4, **options)
        assert whole.score("log_loss") == pytest.approx(cross_entropy(truth, logits, w), rel=1e-13)
    whole = fm.Scores(truth, logits, **options)
    parts = sum(fm.Scores(truth[k::3], logits[k::3], **options) for k in range(3))
    assert parts.state_dict() == whole.state_dict()
    assert pickle.loads(pickle.dumps(parts)).score("log_loss") == whole.score("log_loss")


@pytest.mark.parametrize("loss", [1e4, 1e9, INF])
def test_sums_of_large_losses_do_not_wrap(loss, tmp_path):
    many = fm.Scores(np.ones(600_000, int), np.full(600_000, -loss), logits=True)
    heavy = fm.Scores([1], [[0, -loss]], sample_weight=[10**18], logits=True)
    repeated = fm.Scores([1], [-loss], counts=[2**40], logits=True)
    for counted in (many, heavy, repeated):
        for _ in range(20):
            counted += counted
        counted.save(tmp_path / "s.json")
        assert fm.Scores.load(tmp_path / "s.json").score("log_loss") == pytest.approx(loss, 1e-12)


def test_a_masked_class_has_no_probability():
    masked = fm.Scores([0, 1], [[2, -INF, 1], [-INF, 1, 0]], logits=True)
    assert masked.score("log_loss") == pytest.approx(math.log1p(math.exp(-1)))
    assert masked.score("top1_accuracy") == masked.score("roc_auc[0]") == 1
    weightless = fm.Scores([0, 1], [[0, 0], [0, -INF]], sample_weight=[1, 0], logits=True)
    assert weightless.score("log_loss") == pytest.approx(math.log(2))
    one = fm.Scores([0, 1], np.float32([-INF, 0]), logits=True).update([0], [-INF])
    assert one.scores("log_loss", "roc_auc") == pytest.approx(
        {"log_loss": math.log(2) / 3, "roc_auc": 1}
    )
    assert one.update([1], [-INF]).best_threshold(min_recall=1).threshold == -INF
    slices = fm.Slices([1, 1], y_score=[-INF, 0], by=["a", "b"], logits=True)
    assert slices.table("log_loss")["log_loss"] == pytest.approx([INF, math.log(2)])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ([-INF, -INF], "1, y_score has -inf for every"),
        ([-INF, INF], "has inf"),
        ([-INF, np.nan], "nan"),
    ],
)
def test_logits_that_give_no_probabilities_are_refused(row, cause):
    with pytest.raises(ValueError, match=cause):
        fm.Slices([0, 1], y_score=[[0, -INF], row], by=["b", "a"], logits=True)


@pytest.mark.parametrize("bins", ["", "--max-bins 4"])
def test_large_and_masked_logits_in_files(cli, bins):
    Path("a.csv").write_text("y,g,l_0,l_1\n0,a,0,1e4\n1,a,-inf,2\n1,b,0,-Infinity\n")
    line = f"eval a.csv --true y --score l_0,l_1 --logits {bins}"
    assert cli(f"{line} --where g=a --format json").json["metrics"]["log_loss"] == 5000
    for command in (f"{line} --by g --save s.json", "merge s.json"):
        assert cli(f"{command} --format json").json["infinite_metrics"] == ["log_loss"]
    assert fm.Scores.load("s.json").score("log_loss") == INF
    gated = cli("merge s.json --require-each log_loss<=1e6 --format json").json
    assert [each["key"] for each in gated["requirements"][0]["failed_slices"]] == [{"g": "b"}]
    with pytest.raises(ValueError, match="with --logits, that is a masked class"):
        fm.evaluate("a.csv", true="y", score=["l_0", "l_1"])
    Path("a.csv").write_text("y,l_0,l_1\n0,0,1\n1,-inf,-inf\n")
    with pytest.raises(ValueError, match="line 3: --score has -inf for every class"):
        fm.evaluate("a.csv", true="y", score=["l_0", "l_1"], logits=True)


@pytest.mark.parametrize(
    ("key", "value"), [("digit", 0), ("digit", 99), ("slice", 1), ("amount", -1)]
)
def test_damaged_large_losses_are_refused(key, value):
    assert "large_losses" not in fm.Scores([1], [-60], logits=True).state_dict()["scores"]
    state = json.loads(json.dumps(fm.Scores([1], [-1e4], logits=True).state_dict()))
    state["scores"]["large_losses"][key][0] = value
    with pytest.raises(ValueError, match="damaged"):
        fm.Scores().load_state_dict(state)


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore")
def test_spark_agrees_on_large_masked_and_tied_logits(spark):
    truth, logits, _ = some_logits("classes", 400)
    keys = np.arange(400) % 4
    logits = np.round(logits) * np.array([1, 1e4, 1e9, 1])[keys, None]
    logits[(keys == 3) | ((keys == 0) & (truth == 0)), 2] = -INF
    rows = pd.DataFrame(logits, columns=["l_0", "l_1", "l_2"]).assign(
        y=truth, last=truth == 2, g=keys, w=np.linspace(0, 1e-20, 400)
    )
    rows["text"] = rows.l_2.astype(str)
    frame, options = spark.createDataFrame(rows), {"by": "g", "weight": "w", "logits": True}
    for true, score, name in (
        ("y", ["l_0", "l_1", "l_2"], "top1_accuracy"),
        ("last", "text", "roc_auc"),
    ):
        found, wanted = (
            fm.evaluate(each, true=true, score=score, **options).table("log_loss", name)
            for each in (frame, rows)
        )
        assert np.isinf(found["log_loss"]).tolist() == [False, False, False, True]
        for key in ("log_loss", name):
            assert found[key] == pytest.approx(wanted[key], rel=1e-12)
    with pytest.raises(ValueError, match="-inf for every class"):
        fm.evaluate(
            frame.selectExpr("y % 2 y", "array(l_2, l_2) s"), true="y", score="s", logits=True
        )


def test_ties_in_top_k_go_as_argmax_does():
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(5, size=500), rng.integers(3, size=(500, 5)) / 2
    counted, order = fm.Scores(truth, scores), np.argsort(-scores, kind="stable")
    assert counted.score("top1_accuracy") == fm.Confusion(truth, scores, class_axis=1).accuracy()
    for k in (1, 2, 4):
        assert counted.score(f"top{k}_accuracy") == (order[:, :k] == truth[:, None]).any(1).mean()
        theirs = sk.top_k_accuracy_score(truth, scores, k=k)
        assert fm.top_k_accuracy_score(truth, scores, k=k) == theirs


def test_a_label_with_no_positives_warns_or_is_filled():
    marks, scores = [[1, 0], [0, 0], [1, 0]], [[0.9, 0.1], [0.5, 0.3], [0.4, 0.2]]
    counted, own = fm.Scores(marks, scores, multilabel=True, labels=["a", "b"]), 5 / 6
    with pytest.warns(UndefinedMetricWarning, match="none for 'b'; pass zero_division"):
        assert counted.score("average_precision_macro") == pytest.approx(own / 2)
    assert "no positives" in str(counted)
    names = "average_precision", "average_precision[b]", "average_precision_weighted", "roc_auc"
    wanted = {
        0: [own / 2, 0, own, 0.25],
        1: [(own + 1) / 2, 1, own, 0.75],
        np.nan: [own, np.nan, own, 0.5],
    }
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert counted.score("average_precision_micro") > 0
        for fill, values in wanted.items():
            found = counted.scores(*names, zero_division=fill)
            assert list(found.values()) == pytest.approx(values, nan_ok=True)
    with pytest.raises(ValueError, match="zero_division must be"):
        counted.score("log_loss", zero_division=2)


def test_a_report_notes_a_class_with_no_positives(cli):
    Path("a.csv").write_text("y,g,a,b,c\na,x,1,0,0\nb,x,0,1,0\nc,z,0,0,1\n")

    def notes(options):
        report = cli(f"eval a.csv --true y --score a,b,c --format json {options}").json
        return [note for note in report["notes"] if "no positives" in note]

    assert notes("") == []
    assert notes("--where g=x")[0].endswith("none for 'c'.")
    assert notes("--by g")[0].endswith("in 2 slices.")


@pytest.mark.parametrize("kind", [np.float16, np.float32])
@pytest.mark.parametrize("threshold", [0.1, 0.7, np.float64(0.1), np.float64(0.7), 1e300])
def test_narrow_scores_meet_a_threshold_alike_through_every_door(kind, threshold, tmp_path):
    truth, scores = np.array([1, 0, 1, 1]), np.array([0.1, 0, 0.7, 0.9], kind)
    recall = {0.1: 1, 0.7: 2 / 3, 1e300: 0}[threshold]
    table = pa.table({"y": truth, "s": scores})
    pq.write_table(table, tmp_path / "a.parquet")
    for each in (scores, table["s"], pd.Series(scores)):
        assert fm.Confusion(truth, each, threshold=threshold).recall() == recall
    lists = table.set_column(1, "s", pa.FixedSizeListArray.from_arrays(pa.array(scores), 1))
    for source in (table, lists, table.to_pandas(), tmp_path / "a.parquet"):
        assert fm.evaluate(source, true="y", score="s", threshold=threshold).recall() == recall
    np.save(tmp_path / "y.npy", truth)
    np.save(tmp_path / "s.npy", scores)
    found = fm.evaluate(tmp_path / "s.npy", gold=tmp_path / "y.npy", score=1, threshold=threshold)
    assert found.recall() == recall
    assert fm.evaluate(table, true="y", score="s").scores() == fm.Scores(truth, scores).scores()


@pytest.mark.parametrize("heavy", [10**17, 1e17, 1e200, 0.1])
@pytest.mark.parametrize("max_bins", [4, None])
def test_no_slice_feels_the_weights_of_another(heavy, max_bins):
    truth, logits, options = some_logits("classes", 150)
    keys, options = np.arange(150) % 3, options | {"max_bins": max_bins}
    weights = np.where(keys == 1, 1, heavy) * (1 + np.arange(150) % 4)
    slices = fm.Slices(truth, y_score=logits, by=keys, sample_weight=weights, **options)
    alone = fm.Scores(truth[1::3], logits[1::3], sample_weight=weights[1::3], **options)
    wanted = alone.scores() | alone.scores("average_precision_weighted", "roc_auc_micro")
    table = slices.table(*wanted)
    assert {name: table[name][1] for name in wanted} == pytest.approx(wanted, rel=1e-14)


def unaligned(values):
    moved = np.empty(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    moved[...] = values
    assert not moved.flags.aligned
    return moved


@pytest.mark.parametrize("task", ["binary", "classes", "labels"])
@pytest.mark.parametrize("kind", ["f4", "f8"])
@pytest.mark.parametrize("logits", [False, True])
def test_unaligned_arrays_count_as_aligned_ones(task, kind, logits):
    """Only the sanitizer sees a misaligned read."""
    truth, scores, options = some_logits(task, 300)
    arrays = truth, scores.astype(kind), np.linspace(1, 2, 300), np.arange(300) % 3
    options |= {"logits": logits}

    def states(truth, scores, weights, keys):
        return [
            counted.state_dict()
            for w in (None, weights)
            for counted in (
                fm.Scores(truth, scores, sample_weight=w, **options),
                fm.Scores(truth, scores, sample_weight=w, **options, max_bins=None),
                fm.Slices(truth, y_score=scores, by=keys, sample_weight=w, **options),
            )
        ]

    assert states(*map(unaligned, arrays)) == states(*arrays)


def test_memory_follows_the_scores_and_not_the_slices_times_the_classes():
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(100, size=2000), rng.dirichlet(np.ones(100), 2000)
    tracemalloc.start()
    try:
        slices = fm.Slices(truth, y_score=scores, by=np.arange(2000) // 2, labels=range(100))
        slices.table("roc_auc_macro", "log_loss")
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
