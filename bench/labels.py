"""Integer labels"""

from collections.abc import Iterator
from typing import Any

import data
import fast_stats
import numpy as np
import rapidstats
import sklearn.metrics
import torch
import torchmetrics.functional.classification as tm
from harness import Call, Race

import fastmetrics as fm

ROWS = 10_000_000


def binary(dtype: str, *targets: Any) -> Race:
    t, p = (side.astype(dtype) for side in data.predictions(2, ROWS))
    tensors = torch.from_numpy(p), torch.from_numpy(t)
    peers: dict[str, Call] = {
        "NumPy": lambda: data.numpy_binary_f1(t, p),
        "fast-stats": lambda: fast_stats.binary_f1_score(t, p),
        "rapidstats": lambda: rapidstats.metrics.confusion_matrix(t, p).fbeta,
        "torchmetrics": lambda: float(tm.binary_f1_score(*tensors, validate_args=False)),
    }
    ours, theirs = (lambda m=m: m.f1_score(t, p) for m in (fm, sklearn.metrics))
    return Race(f"F1, binary {dtype}, 10M", ours, theirs, peers, (t, p), *targets)


def macro(name: str, classes: int, rows: int, *targets: Any, weighted: bool = False) -> Race:
    t, p = data.predictions(classes, rows)
    w = np.random.default_rng(1).random(rows) if weighted else None
    tensors = torch.from_numpy(p), torch.from_numpy(t)
    peers: dict[str, Call] = (
        {} if weighted else {"NumPy": lambda: data.numpy_macro_f1(t, p, classes)}
    )
    if classes <= 1000:  # these build the whole matrix
        peers["NumPy matrix"] = lambda: data.macro_f1_of(data.numpy_matrix(t, p, classes, w))
    if classes <= 1000 and not weighted:
        peers["fast-stats"] = lambda: fast_stats.f1_score(t, p, average="macro")
        peers["torchmetrics"] = lambda: float(
            tm.multiclass_f1_score(*tensors, classes, validate_args=False)
        )
    ours, theirs = (
        lambda m=m: m.f1_score(t, p, average="macro", sample_weight=w)
        for m in (fm, sklearn.metrics)
    )
    floor = [side for side in (t, p, w) if side is not None and rows == ROWS]
    return Race(f"macro F1, {name}", ours, theirs, peers, floor, *targets)


def narrow(dtype: str, classes: int, of_floor: float) -> Race:
    t, p = (side.astype(dtype) for side in data.predictions(classes, 2 * ROWS))
    return Race(
        f"macro F1, {dtype}, {classes} classes, 20M",
        lambda: fm.f1_score(t, p, average="macro"),
        peers={"NumPy matrix": lambda: data.macro_f1_of(data.numpy_matrix(t, p, classes))},
        floor=(t, p),
        of_floor=of_floor,
    )


def accuracy(name: str, dtype: str, rows: int, *targets: float) -> Race:
    t, p = (side.astype(dtype) for side in data.predictions(10, rows))
    peers: dict[str, Call] = {"NumPy": lambda: np.count_nonzero(t == p) / t.size}
    ours, theirs = (lambda m=m: m.accuracy_score(t, p) for m in (fm, sklearn.metrics))
    floor = (t, p) if rows >= ROWS else ()
    return Race(f"accuracy, {dtype}, {name}", ours, theirs, peers, floor, None, *targets)


def masks() -> Race:
    t, p = data.masks(19, 34_000_000, 100)
    tensors = torch.from_numpy(p), torch.from_numpy(t)
    peers: dict[str, Call] = {
        "NumPy": lambda: data.numpy_matrix(t, p, 19),
        "fast-stats": lambda: fast_stats.confusion_matrix(t, p),
        "torchmetrics": lambda: tm.multiclass_confusion_matrix(*tensors, 19, validate_args=False),
    }
    ours, theirs = (lambda m=m: m.confusion_matrix(t, p) for m in (fm, sklearn.metrics))
    return Race("matrix of uint8 masks, 19 classes, 34M", ours, theirs, peers, (t, p), 150, 15, 2.5)


def workloads() -> Iterator[Race]:
    yield binary("int64", 150, 2, 1.1)
    yield binary("bool", 1000, 3, 1.5)
    yield macro("10 classes, 10M", 10, ROWS, 150, 3, 1.25)
    yield macro("1,000 classes, 10M", 1000, ROWS, 150, 5, 1.6)
    yield macro("100,000 classes, 10M", 100_000, ROWS, 200, 3, 4)
    yield macro("10 classes, float weights, 10M", 10, ROWS, 80, 2.5, 1.5, weighted=True)
    yield masks()
    yield macro("3 classes, 100 rows", 3, 100, 70, 1.5)
    yield narrow("uint8", 10, 2.5)
    yield narrow("uint8", 100, 5)
    yield narrow("int32", 10, 1.1)
    yield accuracy("10 classes, 20M", "uint8", 2 * ROWS, 2, 1)
    yield accuracy("1,000 rows", "int64", 1000, 1)
