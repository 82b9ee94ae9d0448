"""Seeded inputs, and the hand-written NumPy that is told the classes and checks nothing."""

import numpy as np


def predictions(classes: int, rows: int, right: float = 0.8) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=rows)
    other = (truth + rng.integers(1, classes, size=rows)) % classes
    return truth, np.where(rng.random(rows) < right, truth, other)


def masks(classes: int, rows: int, run: int) -> tuple[np.ndarray, np.ndarray]:
    """Each side changes class about every `run` pixels, and their borders do not quite meet."""
    rng = np.random.default_rng(1)
    truth, pred = predictions(classes, 2 * rows // run)
    borders = np.cumsum(rng.geometric(1 / run, truth.size))
    moved = np.sort(abs(borders + rng.integers(-3, 4, truth.size)))
    return (
        np.repeat(truth.astype("u1"), np.diff(borders, prepend=0))[:rows],
        np.repeat(pred.astype("u1"), np.diff(moved, prepend=0))[:rows],
    )


def names(classes: int) -> np.ndarray:
    return np.array([f"category_{number}" for number in range(classes)], object)


def numpy_matrix(
    truth: np.ndarray, pred: np.ndarray, classes: int, weights: np.ndarray | None = None
) -> np.ndarray:
    cells = truth.astype(np.intp, copy=False) * classes + pred
    return np.bincount(cells, weights, classes**2).reshape(classes, classes)


def macro_f1_of(matrix: np.ndarray) -> float:
    return float(np.mean(2 * matrix.diagonal() / (matrix.sum(0) + matrix.sum(1))))


def numpy_macro_f1(truth: np.ndarray, pred: np.ndarray, classes: int) -> float:
    hits = np.bincount(truth[truth == pred], minlength=classes)
    both = np.bincount(truth, minlength=classes) + np.bincount(pred, minlength=classes)
    return float(np.mean(2 * hits[both > 0] / both[both > 0]))


def numpy_binary_f1(truth: np.ndarray, pred: np.ndarray) -> float:
    return 2 * np.count_nonzero(truth & pred) / (np.count_nonzero(truth) + np.count_nonzero(pred))
