"""Logits: macro F1 straight from a model's scores"""

from collections.abc import Iterator
from typing import Any

import data
import numpy as np
import torch
from harness import Call, Race

import fastmetrics as fm


def logits_of(pred: np.ndarray, classes: int, axis: int) -> np.ndarray:
    """Noise, in which each row's prediction stands out."""
    shape = (*pred.shape[:axis], classes, *pred.shape[axis:])
    logits = np.random.default_rng(2).standard_normal(shape, np.float32)
    np.put_along_axis(logits, np.expand_dims(pred, axis), 8, axis)
    return logits


def macro_f1(truth: Any, scores: Any, **options: Any) -> Call:
    return lambda: fm.Confusion(truth, scores, **options).score("f1_macro")


def race(name: str, truth: np.ndarray, logits: torch.Tensor, **targets: Any) -> Race:
    classes = logits.shape[1]

    def scored(pred: Any) -> float:
        return data.numpy_macro_f1(truth.ravel(), np.asarray(pred).ravel(), classes)

    def by_matrix(pred: Any) -> float:
        flat = np.asarray(pred).ravel()
        return data.macro_f1_of(data.numpy_matrix(truth.ravel(), flat, classes))

    finish = by_matrix if classes < 100 else scored
    peers = {"torch": lambda: finish(logits.max(1).indices)}
    if logits.dtype == torch.float32:
        peers["NumPy"] = lambda: finish(logits.numpy().argmax(1))
    memory = np.frombuffer(
        np.ravel(logits.view(torch.int16 if logits.itemsize == 2 else logits.dtype).numpy(), "K"),
        "u1",
    )
    ours = macro_f1(truth, logits, class_axis=1)
    return Race(name, ours, peers=peers, floor=(truth, memory), **targets)


def images() -> Iterator[Race]:
    truth, pred = (side.reshape(4, 512, 1024) for side in data.masks(19, 4 * 512 * 1024, 100))
    logits, size = torch.from_numpy(logits_of(pred, 19, 1)), "4 x 19 x 512 x 1,024"
    yield race(f"float32 logits, {size}", truth, logits, over_peer=4, of_floor=1.5)
    yield race(f"bfloat16 logits, {size}", truth, logits.bfloat16())
    last = logits.contiguous(memory_format=torch.channels_last)
    yield race(f"float32 logits, channels last, {size}", truth, last)


def rows(count: int, classes: int, size: str, **targets: Any) -> Race:
    truth, pred = data.predictions(classes, count)
    logits = torch.from_numpy(logits_of(pred, classes, 1))
    return race(f"float32 logits, {size}", truth, logits, **targets)


def thresholded() -> Race:
    truth, pred = data.predictions(2, 10_000_000)
    truth = truth.astype(bool)
    scores = (pred + np.random.default_rng(2).random(pred.size)).astype(np.float32) / 2
    return Race(
        "F1 at a threshold, float32, 10M",
        lambda: fm.Confusion(truth, scores, threshold=0.5).score("f1"),
        peers={"NumPy": lambda: data.numpy_binary_f1(truth, scores >= 0.5)},
        floor=(truth, scores),
        over_peer=1.5,
    )


def workloads() -> Iterator[Race]:
    yield from images()
    yield rows(2_000_000, 10, "2M x 10", over_peer=3, of_floor=2)
    yield rows(50_000, 1000, "50,000 x 1,000", over_peer=1.5, of_floor=1)
    yield rows(10_000_000, 2, "10M x 2")
    yield thresholded()
