"""Validation loops: 12,800 rows of torch logits in batches of 64, and one read"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
import torchmetrics.classification as peers
from harness import Race

import fastmetrics as fm

ROWS, BATCH = 12_800, 64
Batches = list[tuple[torch.Tensor, torch.Tensor]]


def batches_of(columns: int, *, multilabel: bool = False) -> Batches:
    """Noise, with a lead for what is true."""
    generator = torch.Generator().manual_seed(0)
    logits = torch.randn(ROWS, columns, generator=generator).squeeze(1)
    if multilabel or columns == 1:
        truth = (torch.rand(logits.shape, generator=generator) < 0.2).long()
        logits += 2 * truth - 1
    else:
        truth = torch.randint(columns, (ROWS,), generator=generator)
        logits[torch.arange(ROWS), truth] += 3
    return list(zip(truth.split(BATCH), logits.split(BATCH), strict=True))


def race(
    name: str,
    batches: Batches,
    start: Callable[[], Any],
    metric: str,
    peer: Callable[..., Any],
    target: float,
) -> Race:
    def ours() -> float:
        counts = start()
        for truth, logits in batches:
            counts.update(truth, logits)
        return counts.score(metric)

    def theirs() -> float:
        counts = peer(validate_args=False)
        for truth, logits in batches:
            counts.update(logits, truth)
        return counts.compute().item()

    # The peer sums in float32, and many curves share our bins.
    return Race(name, ours, peers={"torchmetrics": theirs}, over_peer=target, tolerance=1e-3)


def workloads() -> Iterator[Race]:
    scores = partial(fm.Scores, logits=True)
    yield race("ROC AUC, two classes", batches_of(1), scores, "roc_auc", peers.BinaryAUROC, 1.5)

    labels, start = batches_of(80, multilabel=True), partial(scores, multilabel=True)
    peer = partial(peers.MultilabelAveragePrecision, 80)
    yield race("average precision, 80 labels", labels, start, "average_precision", peer, 2)
    cut = partial(fm.Confusion, multilabel=True, threshold=0)
    peer = partial(peers.MultilabelF1Score, 80)
    yield race("macro F1 at a threshold, 80 labels", labels, cut, "f1_macro", peer, 2)

    peer = partial(peers.MulticlassCalibrationError, 10)
    yield race(
        "calibration error, 10 classes", batches_of(10), scores, "calibration_error", peer, 1
    )

    wide, peer = batches_of(1000), partial(peers.MulticlassAUROC, 1000)
    yield race("ROC AUC, 1,000 classes", wide, scores, "roc_auc_macro", peer, 3)
    top5 = partial(peers.MulticlassAccuracy, top_k=5, average="micro")
    for name, metric, kind, target in [
        ("calibration error", "calibration_error", peers.MulticlassCalibrationError, 1),
        ("top-5 accuracy", "top5_accuracy", top5, 3),
    ]:
        start, peer = partial(scores, metrics=[metric]), partial(kind, 1000)
        yield race(f"{name}, 1,000 classes, named in metrics=", wide, start, metric, peer, target)
