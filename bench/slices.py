"""Slices: macro F1 of each, in the order of their keys"""

from collections.abc import Iterator
from typing import Any

import data
import numpy as np
import pandas as pd
from harness import Call, Race

import fastmetrics as fm

ROWS, CLASSES = 10_000_000, 10


def macro_f1_by(t: Any, p: Any, by: Any, **options: Any) -> Call:
    return lambda: fm.Slices(t, p, by=by, **options).table("f1_macro")["f1_macro"]


def numpy_macro_f1_by(
    t: np.ndarray, p: np.ndarray, keys: np.ndarray, slices: int, classes: int
) -> np.ndarray:
    cells = ((keys * classes + t) * classes + p).ravel()
    matrices = np.bincount(cells, minlength=slices * classes**2).reshape(slices, classes, classes)
    both = matrices.sum(1) + matrices.sum(2)
    return np.nanmean(2 * matrices.diagonal(axis1=1, axis2=2) / both, axis=1)


def some_keys(slices: int, rows: int) -> np.ndarray:
    return np.random.default_rng(1).integers(slices, size=rows)


def integer_keys(slices: int, over_peer: float, of_floor: float) -> Race:
    (t, p), keys = data.predictions(CLASSES, ROWS), some_keys(slices, ROWS)
    return Race(
        f"{slices:,} slices in random order, 10 classes, int64, 10M",
        macro_f1_by(t, p, keys),
        peers={"NumPy": lambda: numpy_macro_f1_by(t, p, keys, slices, CLASSES)},
        floor=(t, p, keys),
        over_peer=over_peer,
        of_floor=of_floor,
    )


def text_keys(dtype: str) -> Race:
    t, p = data.predictions(CLASSES, 1_000_000)
    keys = pd.Series(data.names(20)[some_keys(20, t.size)], dtype=dtype)
    return Race(
        f"20 text keys, pandas {dtype}, 10 classes, 1M",
        macro_f1_by(t, p, keys),
        peers={
            "pandas": lambda: numpy_macro_f1_by(t, p, pd.factorize(keys, sort=True)[0], 20, CLASSES)
        },
    )


def masks_by_image() -> Race:
    t, p = (side.reshape(64, 512, 1024) for side in data.masks(19, 64 * 512 * 1024, 100))

    def with_numpy() -> list[float]:
        pairs = zip(t.reshape(64, -1), p.reshape(64, -1), strict=True)
        return [data.macro_f1_of(data.numpy_matrix(*pair, 19)) for pair in pairs]

    name = "uint8 masks by image, 19 classes, 64 x 512 x 1,024"
    return Race(name, macro_f1_by(t, p, np.arange(64)), peers={"NumPy": with_numpy}, floor=(t, p))


def multilabel() -> Race:
    rng = np.random.default_rng(0)
    t = (rng.random((200_000, 100)) < 0.1).view("u1")
    p, keys = t ^ (rng.random(t.shape) < 0.2), some_keys(20, len(t))

    def macro_f1(truth: np.ndarray, pred: np.ndarray) -> float:
        hits, true, predicted = (side.sum(0, dtype="u4") for side in (truth & pred, truth, pred))
        return float(np.mean(2 * hits / (true + predicted)))

    return Race(
        "multilabel uint8 in 20 slices, 200k x 100",
        macro_f1_by(t, p, keys, multilabel=True),
        peers={"NumPy": lambda: [macro_f1(t[keys == key], p[keys == key]) for key in range(20)]},
        floor=(t, p, keys),
    )


def workloads() -> Iterator[Race]:
    yield integer_keys(20, 3, 1.25)
    yield integer_keys(10_000, 1.5, 4)
    yield text_keys("str")
    yield text_keys("category")
    yield masks_by_image()
    yield multilabel()
