"""Weak slices: the search of every value and pair of values, for the rows of the weakest"""

import importlib.util
import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from harness import Race

import fastmetrics as fm

ROWS = 1_000_000
Features = dict[str, np.ndarray]


def planted(columns: int) -> tuple[np.ndarray, np.ndarray, Features]:
    rng = np.random.default_rng(0)
    sizes = np.linspace(3, 20, columns).round().astype(int)
    features = {f"c{at}": rng.integers(n, size=ROWS, dtype="u1") for at, n in enumerate(sizes)}
    weak = (features["c1"] == 1) & (features["c4"] == 2)
    truth = rng.integers(2, size=ROWS, dtype="u1")
    return truth, truth ^ (rng.random(ROWS) < np.where(weak, 0.3, 0.1)), features


def numpy_pairs(t: np.ndarray, p: np.ndarray, features: Features) -> int:
    """It is told that no column has over 20 values, and tests nothing."""
    wrong, tables = t != p, []
    for first, second in itertools.combinations(features.values(), 2):
        cells = (first.astype("u2") * 20 + second) * 2 + wrong
        tables.append(np.bincount(cells, minlength=800).reshape(-1, 2))
    right, mistakes = np.concatenate(tables).T
    return int((right + mistakes)[np.argmax(mistakes / np.maximum(right + mistakes, 1))])


def with_pysubgroup(frame: pd.DataFrame) -> int:
    import pysubgroup as ps

    selectors = [
        ps.EqualitySelector(name, value)
        for name in frame.columns.drop("wrong")
        for value in frame[name].unique()
    ]
    target = ps.BinaryTarget("wrong", True)
    task = ps.SubgroupDiscoveryTask(frame, target, selectors, ps.StandardQF(0.5), 10, 2)
    return int(ps.DFS(ps.BitSetRepresentation).execute(task).to_dataframe()["size_sg"][0])


def against_numpy() -> Race:
    t, p, features = planted(20)
    return Race(
        "20 byte columns of 3 to 20 values, depth 2, 1M",
        lambda: fm.weak_slices(t, p, features)[0].n_samples,
        peers={"NumPy": lambda: numpy_pairs(t, p, features)},
        over_peer=3,
    )


def against_pysubgroup() -> Race:
    t, p, features = planted(10)
    frame = pd.DataFrame(features).assign(wrong=t != p)
    return Race(
        "10 such columns, 1M",
        lambda: fm.weak_slices(t, p, features)[0].n_samples,
        peers={"pysubgroup": lambda: with_pysubgroup(frame)},
        over_peer=30,
    )


def workloads() -> Iterator[Race]:
    yield against_numpy()
    # It declares NumPy under 2, so it takes `pip install --no-deps pysubgroup`.
    if importlib.util.find_spec("pysubgroup"):
        yield against_pysubgroup()
