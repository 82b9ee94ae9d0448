"""No cliffs: macro F1 of 10M unusual labels, against int64 labels from 0 up"""

from collections.abc import Callable, Iterator

import data
import numpy as np
import pandas as pd
from harness import Pair, Worst

import fastmetrics as fm

ROWS = 10_000_000
Variants = Iterator[tuple[str, np.ndarray, np.ndarray]]


def types(t: np.ndarray, p: np.ndarray) -> Variants:
    for dtype in ("int8", "uint16", "int32", "uint64", "float32", "float64")[int(t.max() > 127) :]:
        yield dtype, t.astype(dtype), p.astype(dtype)
    yield "int16 against int64", t.astype("i2"), p


def shifted(t: np.ndarray, p: np.ndarray) -> Variants:
    yield "odd labels from -1", 2 * t - 1, 2 * p - 1
    yield "labels from 1", t + 1, p + 1


def sparse(t: np.ndarray, p: np.ndarray) -> Variants:
    ids = np.random.default_rng(2).integers(2**63, size=t.max() + 1)
    yield "64-bit ids", ids[t], ids[p]


def lopsided(t: np.ndarray, p: np.ndarray) -> Variants:
    order = np.argsort(t, kind="stable")
    yield "sorted", t[order], p[order]
    rare = np.random.default_rng(3).random(ROWS) < 0.001
    yield "99.9% one class", t * rare, p * rare


def layouts(t: np.ndarray, p: np.ndarray) -> Variants:
    yield "byte-swapped", t.astype(">i8"), p.astype(">i8")
    both = np.stack([t, p], axis=1)
    yield "strided", both[:, 0], both[:, 1]


def pairs(
    variants: Callable[[np.ndarray, np.ndarray], Variants], classes: int, limit: float | None
) -> Iterator[Pair]:
    t, p = data.predictions(classes, ROWS)

    def pair(name: str, truth: np.ndarray, pred: np.ndarray) -> Pair:
        def expected() -> float:
            codes = pd.factorize(np.concatenate([truth, pred]))[0]
            return data.numpy_macro_f1(codes[:ROWS], codes[ROWS:], classes)

        return Pair(
            f"{name}, {classes:,} classes",
            lambda: fm.f1_score(truth, pred, average="macro"),
            lambda: fm.f1_score(t, p, average="macro"),
            limit,
            expected,
        )

    return (pair(*variant) for variant in variants(t, p))


def workloads() -> Iterator[Worst]:
    for name, variants, limit in (
        ("other widths, and whole floats", types, 3),
        ("not from 0", shifted, 3),
        ("sparse", sparse, 6),
        ("long runs of one class", lopsided, 3),
        ("other layouts in memory", layouts, None),
    ):
        yield Worst(name, (pair for k in (2, 10, 1000) for pair in pairs(variants, k, limit)))
