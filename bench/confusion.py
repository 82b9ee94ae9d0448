"""`Confusion`, against the function named"""

import functools
from collections.abc import Iterator

import data
import numpy as np
from harness import Pair

import fastmetrics as fm


def counting(classes: int, function: str, limit: float) -> Pair:
    t, p = data.predictions(classes, 10_000_000)
    options = {"average": "macro"} if function == "f1_score" else {}
    return Pair(
        f"{classes:,} classes, 10M, against `{function}`",
        lambda: fm.Confusion(t, p),
        functools.partial(getattr(fm, function), t, p, **options),
        limit,
        lambda: data.numpy_matrix(t, p, classes),
        fm.Confusion.matrix,
    )


def ignoring() -> Pair:
    t, p = data.masks(20, 34_000_000, 100)
    void = np.where(t == 19, 255, t)
    return Pair(
        "masks with `ignore=255`, 34M, against `confusion_matrix` without",
        lambda: fm.Confusion(void, p, ignore=255),
        lambda: fm.confusion_matrix(t, p),
        None,
        lambda: data.numpy_matrix(t[t != 19], p[t != 19], 20),
        fm.Confusion.matrix,
    )


def updating(classes: int) -> Pair:
    """Enough batches that the merges they set off are part of the time."""
    t, p = data.predictions(classes, 256_000)
    seen = fm.Confusion(np.arange(classes), np.arange(classes))
    batches = list(zip(t.reshape(-1, 256), p.reshape(-1, 256), strict=True))

    def update() -> fm.Confusion:
        running = seen + fm.Confusion()
        for batch in batches * 10:
            running.update(*batch)
        return running

    return Pair(
        f"10,000 updates of 256 rows, {classes:,} classes seen, against `accuracy_score`",
        update,
        lambda: [fm.accuracy_score(*batch) for batch in batches * 10],
        None,
        lambda: (classes + 10 * np.sum(t == p)) / (classes + 10 * t.size),
        fm.Confusion.accuracy,
    )


def workloads() -> Iterator[Pair]:
    for classes in (2, 10, 100):
        yield counting(classes, "f1_score", 1.5)
    yield counting(1000, "confusion_matrix", 1)
    yield ignoring()
    for classes in (10, 1000, 1_000_000):
        yield updating(classes)
