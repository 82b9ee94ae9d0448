"""Scores, intervals and comparisons"""

from collections.abc import Iterator
from typing import Any

import data
import numpy as np
import polars as pl
import polars_ds
import rapidstats
import scors
import sklearn.metrics
import torch
import torchmetrics.functional.classification as tm
from harness import Call, Race
from ranking import scored

import fastmetrics as fm

ROWS = 5_000_000


def race(
    name: str, title: str, given: tuple[Any, ...], peers: dict[str, Call], **options: Any
) -> Race:
    ours, theirs = (lambda m=m: getattr(m, name)(*given, **options) for m in (fm, sklearn.metrics))
    return Race(title, ours, theirs, peers, (), 5, 1, tolerance=1e-4)


def on_scores() -> Iterator[Race]:
    (t, s), rng, rapid = binary_scores(ROWS), np.random.default_rng(1), rapidstats.metrics
    w = rng.random(ROWS)
    flags, tensors = t.astype("u1"), (torch.from_numpy(s), torch.from_numpy(t))
    peers: dict[str, Call] = {
        "rapidstats": lambda: rapid.roc_auc(t, s),
        "scors": lambda: scors.roc_auc(flags, s),
        "torchmetrics": lambda: float(tm.binary_auroc(*tensors, validate_args=False)),
    }
    auc = race("roc_auc_score", "ROC AUC, float32, 5M", (t, s), peers)
    auc.over_sklearn, auc.over_peer = 25, 6
    yield auc
    narrow = w.astype("f4")
    peers = {
        "rapidstats": lambda: rapid.roc_auc(t, s, w),
        "scors": lambda: scors.roc_auc(flags, s, weights=narrow),
    }
    yield race("roc_auc_score", "ROC AUC, weighted", (t, s), peers, sample_weight=w)
    peers = {
        "rapidstats": lambda: rapid.average_precision(t, s),
        "scors": lambda: scors.average_precision(flags, s),
    }
    yield race("average_precision_score", "average precision", (t, s), peers)
    peers = {
        "torchmetrics": lambda: tm.binary_precision_recall_curve(*tensors, validate_args=False)
    }
    yield race("precision_recall_curve", "`precision_recall_curve`", (t, s), peers)
    for name in ("roc_curve", "det_curve"):
        yield race(name, f"`{name}`", (t, s), {})
    # torchmetrics keeps every point, and starts its thresholds at 1, so only the rates compare.
    ours, theirs = (
        lambda m=m: m.roc_curve(t, s, drop_intermediate=False)[:2] for m in (fm, sklearn.metrics)
    )
    peers = {"torchmetrics": lambda: tm.binary_roc(*tensors, validate_args=False)[:2]}
    yield Race("`roc_curve`, every point", ours, theirs, peers, (), 5, 1, tolerance=1e-4)

    def with_rapidstats() -> tuple[np.ndarray, ...]:
        outcomes = ["tn", "fp", "fn", "tp"]
        long = rapid.confusion_matrix_at_thresholds(t, s, metrics=outcomes)
        wide = long.pivot("metric", index="threshold").sort("threshold", descending=True)
        return tuple(wide[name].to_numpy() for name in [*outcomes, "threshold"])

    name = "confusion_matrix_at_thresholds"
    yield race(name, f"`{name}`", (t, s), {"rapidstats": with_rapidstats})
    peers = {"NumPy": lambda: -np.log(np.where(t, s, 1 - s)).mean()}
    yield race("log_loss", "log loss", (t, s), peers)
    peers = {"rapidstats": lambda: rapid.brier_loss(t, s), "NumPy": lambda: np.square(s - t).mean()}
    yield race("brier_score_loss", "Brier score", (t, s), peers)
    ours, theirs = (
        lambda m=m: m.metric_at_thresholds(t[:1000], s[:1000], m.f1_score)
        for m in (fm, sklearn.metrics)
    )
    yield Race("`metric_at_thresholds`, F1, 1,000 rows", ours, theirs, over_sklearn=5)
    classes, wide = np.arange(50_000) % 1000, rng.random((50_000, 1000), "f4")
    peers = {
        "NumPy": lambda: np.mean((wide > wide[np.arange(50_000), classes][:, None]).sum(1) < 5),
        "torch": lambda: (
            (torch.from_numpy(wide).topk(5).indices.numpy() == classes[:, None]).any(1).mean()
        ),
    }
    yield race("top_k_accuracy_score", "top-5, 50,000 x 1,000", (classes, wide), peers, k=5)


def binary_scores(rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=rows)
    return truth, (1 / (1 + np.exp(0.5 - truth - rng.normal(size=rows)))).astype("f4")


def counted_scores() -> Iterator[Race]:
    t, s = scored(4 * ROWS, "f4")
    yield Race(
        "`Scores` and its AUC, float32, 20M",
        lambda: fm.Scores(t, s).score("roc_auc"),
        peers={"scors": lambda: scors.roc_auc(t, s)},
        over_peer=10,
        tolerance=1e-4,
    )
    t, s = binary_scores(ROWS)
    keys = np.random.default_rng(1).integers(1000, size=ROWS)
    by_key = pl.DataFrame({"t": t, "s": s, "key": keys}).group_by("key")

    def with_polars() -> np.ndarray:
        return by_key.agg(auc=polars_ds.query_roc_auc("t", "s")).sort("key")["auc"].to_numpy()

    for suffix, max_bins, target in (("", "auto", 5), (", exact", None, None)):
        yield Race(
            f"AUC of each of 1,000 slices, 5M{suffix}",
            lambda m=max_bins: fm.Slices(t, y_score=s, by=keys, max_bins=m).table("roc_auc")[
                "roc_auc"
            ],
            peers={"polars-ds": with_polars},
            over_peer=target,
            tolerance=1e-3,
        )


def interval(metric: str, theirs: str) -> Race:
    t, p = data.predictions(2, 1_000_000)

    def ours() -> tuple[float, float]:
        found = fm.Confusion(t, p).interval(metric, resamples=1000)
        return found.low, found.high

    def with_rapidstats() -> tuple[float, float]:
        return getattr(rapidstats.Bootstrap(1000, seed=0).confusion_matrix(t, p), theirs)[::2]

    how = ": our formula against a bootstrap" if metric == "f1" else ", 1,000 resamples"
    name = f"interval of `{metric}`{how}, 1M"
    return Race(name, ours, None, {"rapidstats": with_rapidstats}, over_peer=2000, tolerance=1e-3)


def comparison() -> Race:
    models = {
        str(right): data.predictions(1000, 50_000, right) for right in (0.78, 0.79, 0.8, 0.81)
    }
    truth, answers = models["0.8"][0], {name: pred for name, (_, pred) in models.items()}
    return Race(
        "`compare`, macro F1, 4 models, 1,000 classes, 50,000 rows",
        lambda: [
            each.value for each in fm.compare(truth, answers, metric="f1_macro").models.values()
        ],
        expected=lambda: [data.numpy_macro_f1(truth, pred, 1000) for pred in answers.values()],
    )


def workloads() -> Iterator[Race]:
    yield from on_scores()
    yield from counted_scores()
    yield interval("f1", "fbeta")
    yield interval("matthews_corrcoef", "mcc")
    yield comparison()
