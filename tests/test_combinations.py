"""The kernel that counts combinations of columns, against a naive one."""

import itertools

import numpy as np
import pytest

from fastmetrics import _core
from fastmetrics._counting.combinations import count_combinations, count_every_combination


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("rows", [0, 1, 7, 1025, 16384, 17001])
@pytest.mark.parametrize("width", [2, 3, 4])
@pytest.mark.parametrize("repeats", [False, True])
def test_agrees_with_a_naive_count(rows, width, repeats):
    rng, sizes = np.random.default_rng(rows), [3, 1, 300, 7, 2]
    codes = np.array([rng.integers(size, size=rows) for size in sizes], np.uint16)
    counts = rng.integers(2**40, size=rows) if repeats else None
    combinations = list(itertools.permutations(range(5), width))
    tables = count_combinations(codes, sizes, combinations, counts)
    for columns, table in zip(combinations, tables, strict=True):
        naive = np.zeros([sizes[each] for each in columns], np.int64)
        np.add.at(naive, tuple(codes[list(columns)]), counts if repeats else 1)
        np.testing.assert_array_equal(table, naive)


@pytest.mark.parametrize("sizes", [[5, 2], [9, 4, 3000, 2, 7, 5], [6, 3, 3, 8, 2]])
def test_pairs_as_the_margins_of_triples(sizes, monkeypatch):
    monkeypatch.setattr("fastmetrics._counting.combinations._ROWS_FOR_TRIPLES", 0)
    rng, last = np.random.default_rng(0), len(sizes)
    codes = np.array([rng.integers(size, size=5000) for size in [*sizes, 3]], np.uint16)
    tables = count_every_combination(codes, [*sizes, 3], 2, None)
    assert list(tables) == list(itertools.combinations(range(last), 2))
    for pair, table in tables.items():
        (direct,) = count_combinations(codes, [*sizes, 3], [(last, *pair)], None)
        np.testing.assert_array_equal(table, direct)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sizes": [2, 4]}, "not below"),
        ({"sizes": [2]}, "needs a size"),
        ({"sizes": [2, 0]}, "needs a size"),
        ({"sizes": [65536, 65536]}, "too many cells"),
        ({"combinations": [[0, 2]]}, "two or more"),
        ({"combinations": [[-1, 0]]}, "two or more"),
        ({"combinations": [[0]]}, "two or more"),
        ({"counts": np.ones(2, np.int64)}, "each row"),
        ({"stop": 4}, "past the end"),
        ({"start": -1}, "past the end"),
    ],
)
def test_checks_its_bounds(change, message):
    good = {"sizes": [2, 5], "combinations": [[0, 1]], "counts": None, "start": 0, "stop": 3}
    with pytest.raises(ValueError, match=message):
        _core.count_combinations(np.array([[0, 1, 1], [4, 0, 2]], np.uint16), **good | change)
