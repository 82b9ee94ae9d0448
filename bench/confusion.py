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
    """Ours ends with a read, so that emptying its table is part of the time."""
    t, p = data.predictions(classes, 5000 * 256)
    batches = list(zip(t.reshape(-1, 256), p.reshape(-1, 256), strict=True))

    def update() -> float:
        running = fm.Confusion()
        for truth, pred in batches:
            running.update(truth, pred)
        return running.accuracy()

    def with_numpy() -> float:
        matrix = np.zeros((classes, classes), np.int64)
        for batch in batches:
            np.add.at(matrix, batch, 1)
        return matrix.trace() / matrix.sum()

    name = f"5,000 updates of 256 rows, {classes:,} classes, against `np.add.at`"
    return Pair(name, update, with_numpy, 1, with_numpy)


def workloads() -> Iterator[Pair]:
    for classes in (2, 10, 100):
        yield counting(classes, "f1_score", 1.5)
    yield counting(1000, "confusion_matrix", 1)
    yield ignoring()
    for classes in (10, 1000):
        yield updating(classes)
