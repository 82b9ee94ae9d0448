"""What the tests share: awkward arrays, the naive oracle, and ways to compare and to run."""

import collections
import os
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is not there")
WINDOWS = sys.platform == "win32"

INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
DTYPES = ["?", *INTEGERS, "f2", "f4", "f8"]
LAYOUTS = ["plain", "strided", "reversed", "unaligned", "swapped", "read-only"]
# Around the widths of a vector, a block, a stretch and a byte counter.
EDGES = [1, 2, 7, 31, 32, 33, 255, 257, 1023, 1024, 1025, 2049, 8191, 8192, 8193, 16385, 20_000]


def laid_out(array, layout):
    """The same values, awkwardly placed in memory."""
    if layout == "strided":
        return np.repeat(array, 3, axis=-1)[..., ::3]
    if layout == "reversed":
        return array[::-1].copy()[::-1]
    if layout == "unaligned":
        return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    if layout == "swapped":
        return array.astype(array.dtype.newbyteorder())
    if layout == "fortran":
        return np.asfortranarray(array)
    array = array.copy()
    array.flags.writeable = layout != "read-only"
    return array


def pick(rng, options):
    return options[rng.integers(len(options))]


def some_labels(rng, dtype):
    """Labels that the type can hold: few or many, near or far apart, at the ends of its range."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    exact = 2 ** (np.finfo(dtype).nmant + 1) if dtype.kind == "f" else None
    low, high = (-exact, exact) if exact else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    size = min(pick(rng, [1, 2, 2, 3, 10, 33, 130, 600, 5000]), high - low)
    if rng.random() < 0.25:
        return rng.integers(low, high, size, "i8" if low else "u8", endpoint=True).astype(dtype)
    first = min(max(pick(rng, [0, 0, 1, -1, -size, 100, low, high]), low), high - size + 1)
    return np.array(range(first, first + size), dtype)


def predictions(rng, labels, n, pattern="random"):
    """Truth, and predictions of it that are mostly right."""
    truth = rng.integers(len(labels), size=n)
    pred = np.where(rng.random(n) < 0.7, truth, rng.integers(len(labels), size=n))
    if pattern == "sorted":  # new labels keep coming
        order = np.argsort(truth)
        truth, pred = truth[order], pred[order]
    elif pattern == "runs":
        rows = np.repeat(np.arange(n), rng.integers(1, 200, n))[:n]
        truth, pred = truth[rows], pred[rows]
    elif pattern == "late":  # two values, until near the end
        truth[: n - n // 50] %= 2
        pred[: n - n // 40] %= 2
    return np.asarray(labels)[truth], np.asarray(labels)[pred]


def naive_cells(truth, pred, weights=None):
    """The oracle: the weight of each (truth, prediction) pair, in Python's own numbers."""
    cells = collections.defaultdict(int)
    amounts = [1] * len(truth) if weights is None else weights.tolist()
    for t, p, amount in zip(truth.tolist(), pred.tolist(), amounts, strict=True):
        cells[t, p] += amount
    return dict(cells)


def outcome(function, *args, **kwargs):
    """The result or the class of the error, and the names of the warnings' classes."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*args, **kwargs)
        except (ValueError, TypeError, ZeroDivisionError) as error:
            return next(c for c in type(error).__mro__ if c.__module__ == "builtins"), set()
    return result, {warning.category.__name__ for warning in caught}


def assert_same(ours, theirs, tolerance=1e-10):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = tuple(ours.values()), tuple(theirs.values())
    if isinstance(theirs, tuple | list):
        assert type(ours) is type(theirs)
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other, tolerance)
    elif isinstance(theirs, np.ndarray | float | np.floating):
        assert type(ours) is (np.ndarray if isinstance(theirs, np.ndarray) else float)
        assert np.shape(ours) == np.shape(theirs)
        if isinstance(theirs, np.ndarray):
            assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
    else:
        assert ours == theirs


def run_python(code, *, prefix=(), **env):
    """What a new interpreter prints for the code, which must succeed."""
    done = subprocess.run(
        [*prefix, sys.executable, "-c", textwrap.dedent(code)],
        capture_output=True,
        text=True,
        timeout=300,
        env={**os.environ, **env},
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def counts_of(confusion):
    """All that a `Confusion` knows, in a form that `==` compares, types included."""
    rows = confusion.__getstate__()["total"].get("rows", {})  # as in docs/saved-counts.md
    names = ("tp", "fp", "fn", "exact", "amount")
    outcomes = sorted(zip(*(rows.get(name, []) for name in names), strict=True))
    return (
        repr(confusion.labels),
        confusion.n_samples,
        confusion.total_weight,
        confusion.matrix().tolist(),
        repr(confusion.per_class(zero_division=0)),
        [outcome for outcome in outcomes if outcome[-1]],
    )
