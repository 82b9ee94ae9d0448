"""Ranking and losses, with a fifth of the rows positive"""

from collections.abc import Iterator

import numpy as np
import scors
from harness import Pair, Race, Worst

import fastmetrics as fm

ROWS = 5_000_000
Variants = Iterator[tuple[str, np.ndarray, np.ndarray]]


def scored(rows: int, dtype: str = "f8", share: float = 0.2) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    truth = (rng.random(rows) < share).astype("u1" if rows >= ROWS else "i8")
    return truth, (1 / (1 + np.exp(0.5 - truth - rng.normal(size=rows)))).astype(dtype)


def numpy_auc(t: np.ndarray, s: np.ndarray) -> float:
    positive = t == 1
    negatives, positives = np.sort(s[~positive]), np.sort(s[positive])
    pairs = (
        negatives.searchsorted(positives).sum() + negatives.searchsorted(positives, "right").sum()
    )
    return pairs / (2 * negatives.size * positives.size)


def against_scors(name: str, rows: int, dtype: str, target: float, weighted: bool = False) -> Race:
    t, s = scored(rows, dtype)
    ours, theirs = {
        "ROC AUC": (fm.roc_auc_score, scors.roc_auc),
        "average precision": (fm.average_precision_score, scors.average_precision),
    }[name]
    flags, w = t.astype("u1"), np.random.default_rng(1).random(rows) if weighted else None
    size = f"{rows // 10**6}M" if rows >= ROWS else f"{rows:,}"
    return Race(
        f"{name}, {s.dtype}, {size}" + (", weighted" if weighted else ""),
        lambda: ours(t, s, sample_weight=w),
        peers={"scors": lambda: theirs(flags, s, weights=w)},
        over_peer=target,
    )


def small_calls() -> Iterator[Race]:
    t, s = scored(1000)
    peers = {"NumPy": lambda: numpy_auc(t, s)}
    yield Race(
        "ROC AUC, float64, 1,000", lambda: fm.roc_auc_score(t, s), None, peers, over_peer=1.2
    )
    yield against_scors("average precision", 1000, "f8", 1.2)
    t, s = scored(10_000)
    peers = {"NumPy": lambda: -np.log(np.where(t, s, 1 - s)).mean()}
    yield Race("log loss, float64, 10,000", lambda: fm.log_loss(t, s), None, peers, over_peer=1)


def one_against_rest() -> Race:
    rng, rows, classes = np.random.default_rng(0), 50_000, 1000
    t, s = rng.permutation(rows) % classes, rng.standard_normal((rows, classes), "f4")
    s[np.arange(rows), t] += 3
    np.exp(s, out=s)
    s /= s.sum(axis=1, keepdims=True)
    return Race(
        "one-against-rest AUC, float32, 50,000 x 1,000",
        lambda: fm.roc_auc_score(t, s, multi_class="ovr", average=None)[::20],
        floor=(t, s),
        of_floor=25,
        expected=lambda: [numpy_auc(t == at, s[:, at]) for at in range(0, classes, 20)],
    )


def unusual(t: np.ndarray, s: np.ndarray) -> Variants:
    logits = np.log(s / (1 - s))
    yield "heavy ties", t, s.round(2)
    yield "two distinct values", t, s.round()
    yield "a narrow range", t, 0.5 + s * 1e-4
    yield "saturated probabilities", t, (1 + np.tanh(5 * logits)) / 2
    yield "raw logits", t, logits
    order = s.argsort()
    yield "sorted", t[order], s[order]
    yield "0.01% positives", *scored(ROWS, s.dtype.str, 1e-4)
    yield "50% positives", *scored(ROWS, s.dtype.str, 0.5)


def cliffs(dtype: str) -> Iterator[Pair]:
    ordinary = scored(ROWS, dtype)
    for name, t, s in unusual(*ordinary):
        yield Pair(
            name,
            lambda t=t, s=s: fm.roc_auc_score(t, s),
            lambda: fm.roc_auc_score(*ordinary),
            3,
            lambda t=t, s=s: numpy_auc(t, s),
        )


def workloads() -> Iterator[Race | Pair | Worst]:
    yield against_scors("ROC AUC", ROWS, "f4", 15)
    yield against_scors("ROC AUC", ROWS, "f8", 15)
    yield against_scors("ROC AUC", ROWS, "f8", 6, weighted=True)
    yield against_scors("ROC AUC", 100_000, "f8", 3)
    yield against_scors("average precision", ROWS, "f4", 10)
    yield from small_calls()
    yield one_against_rest()
    yield from cliffs("f8")
    yield Worst("the same in float32", cliffs("f4"))
