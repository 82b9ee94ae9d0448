"""No cliffs: macro F1 of 10M unusual labels, against int64 labels from 0 up"""

from collections.abc import Iterator

import data
import numpy as np
import pandas as pd
from harness import Pair

import fastmetrics as fm

ROWS = 10_000_000


def variants(classes: int) -> Iterator[Pair]:
    t, p = data.predictions(classes, ROWS)

    def pair(name: str, truth: np.ndarray, pred: np.ndarray, limit: float | None = 3) -> Pair:
        def expected() -> float:
            codes = pd.factorize(np.concatenate([truth, pred]))[0]
            return data.numpy_macro_f1(codes[:ROWS], codes[ROWS:], classes)

        return Pair(
            f"{classes:,} classes, {name}",
            lambda: fm.f1_score(truth, pred, average="macro"),
            lambda: fm.f1_score(t, p, average="macro"),
            limit,
            expected,
        )

    for dtype in ("int8", "uint16", "int32", "uint64", "float32", "float64")[classes > 100 :]:
        yield pair(dtype, t.astype(dtype), p.astype(dtype))
    yield pair("int16 against int64", t.astype("i2"), p)
    yield pair("odd labels from -1", 2 * t - 1, 2 * p - 1)
    yield pair("labels from 1", t + 1, p + 1)
    ids = np.random.default_rng(2).integers(2**63, size=classes)
    yield pair("sparse 64-bit ids", ids[t], ids[p], 6)
    order = np.argsort(t, kind="stable")
    yield pair("sorted", t[order], p[order])
    rare = np.random.default_rng(3).random(ROWS) < 0.001
    yield pair("99.9% one class", t * rare, p * rare)
    yield pair("byte-swapped", t.astype(">i8"), p.astype(">i8"), None)
    both = np.stack([t, p], axis=1)
    yield pair("strided", both[:, 0], both[:, 1], None)


def workloads() -> Iterator[Pair]:
    for classes in (2, 10, 1000):
        yield from variants(classes)
