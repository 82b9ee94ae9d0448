"""Every container gives the counts of the plain list of its values."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import counts_of, naive_cells, predictions, run_python

import fastmetrics as fm

WORDS = ["cat", "", "dög", "twelve bytes", "thirteen byte", "sixteen bytes: a", "猫" * 20]
WORDS += ["sixteen bytes: ab", "sixteen bytes: ac", *(f"word {n}" for n in range(300))]


def chunked(values, kind=None, encode=False):
    """In three sliced chunks, one of them empty; if encoded, each has its own dictionary."""
    chunks = [pa.array(values[:3] + part, kind) for part in (values[:41], [], values[41:])]
    return pa.chunked_array([(c.dictionary_encode() if encode else c)[3:] for c in chunks])


FOR_ANY = {
    "tuple": tuple,
    "objects": lambda v: np.array(v, object),
    "strided objects": lambda v: np.array(v, object).repeat(2)[::2],
    "pandas": lambda v: pd.Series(v, index=range(len(v), 0, -1)),
    "pandas categorical": lambda v: pd.Series(v, dtype="category"),
    "pandas nullable": lambda v: pd.Series(pd.array(v)),
    "pandas arrow": lambda v: pd.Series(pd.arrays.ArrowExtensionArray(chunked(v))),
    "pandas frame": lambda v: pd.DataFrame({"y": v}),
    "polars": pl.Series,
    "polars sliced": lambda v: pl.Series(v[:5] + v)[5:],
    "polars chunks": lambda v: pl.Series(v[:9]).append(pl.Series(v[9:])),
    "polars frame": lambda v: pl.DataFrame({"y": v}),
    "arrow sliced": lambda v: pa.array(v[:5] + v)[5:],
    "arrow chunks": chunked,
    "arrow dictionaries": lambda v: chunked(v, encode=True),
}
FOR_TEXT = {
    "pandas python str": lambda v: pd.Series(v, dtype="string[python]"),
    "polars categorical": lambda v: pl.Series(v, dtype=pl.Categorical),
    "polars enum": lambda v: pl.Series(v, dtype=pl.Enum(["unused", *WORDS])),
    "arrow large": lambda v: chunked(v, pa.large_string()),
    "arrow views": lambda v: chunked(v, pa.string_view()),
    "StringDType with nulls": lambda v: np.array(v, np.dtypes.StringDType(na_object=None)),
}
WITHOUT_NULLS = {
    "U": np.array,
    "swapped U": lambda v: np.array(v, ">U30")[::-1].copy()[::-1],
    "StringDType": lambda v: np.array(v, "T"),
}
CASES = [(name, labels) for name in FOR_ANY for labels in (WORDS, [4, -7, 2**60], [True, False])]
CASES += [(name, WORDS) for name in FOR_TEXT]
WRAPS = FOR_ANY | FOR_TEXT | WITHOUT_NULLS


def case_name(value):
    return value if isinstance(value, str) else type(value[0]).__name__


@pytest.mark.parametrize(
    ("name", "labels"), CASES + [(n, WORDS) for n in WITHOUT_NULLS], ids=case_name
)
def test_same_counts(name, labels):
    truth, pred = predictions(np.random.default_rng(0), np.array(labels, object), 9000)
    for other in (WRAPS[name], list):
        c = fm.Confusion(WRAPS[name](truth.tolist()), other(pred.tolist()))
        matrix, seen = c.matrix(), c.labels
        found = {(seen[t], seen[p]): matrix[t, p] for t, p in np.argwhere(matrix)}
        assert found == naive_cells(truth, pred)
        assert repr(seen) == repr(sorted(labels))


@pytest.mark.parametrize(("name", "labels"), CASES, ids=case_name)
def test_nulls_are_counted_and_located(name, labels):
    values = (labels * 50)[:100]
    values[50] = values[77] = None
    with pytest.raises(ValueError, match=r"y_pred has 2 missing values.*position \(?50\b"):
        fm.accuracy_score(labels[:1] * 100, WRAPS[name](values))


def test_a_null_inside_a_dictionary_matters_only_if_used():
    def column(codes):
        return pa.DictionaryArray.from_arrays(codes, ["a", None, "a"])

    assert fm.accuracy_score(column([0, 2]), ["a", "a"]) == 1
    with pytest.raises(ValueError, match=r"1 missing value.*position 1"):
        fm.accuracy_score(column([0, 1]), ["a", "a"])


@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, pl.Series, pa.array, pd.array])
def test_numeric_columns_are_not_copied(wrap):
    column = wrap(np.arange(1_000_000) % 5)
    tracemalloc.start()
    try:
        assert fm.accuracy_score(column, column) == 1
        assert tracemalloc.get_traced_memory()[1] < 2_000_000  # a copy takes 8 MB
    finally:
        tracemalloc.stop()


def test_pandas_and_polars_without_pyarrow():
    code = """
        import sys
        sys.modules["pyarrow"] = None
        import pandas as pd, polars as pl, fastmetrics as fm
        print(fm.accuracy_score(pd.Series(["a", "b"], dtype="str"), pl.Series(["a", "c"])))
    """
    assert run_python(code) == "0.5"


@pytest.mark.heavy
def test_tensors():
    import jax.numpy as jnp
    import torch

    truth, pred = (
        side.reshape(4, 5, 6) for side in predictions(np.random.default_rng(0), range(5), 120)
    )
    weights = np.arange(120).reshape(truth.shape) / 4
    expected = counts_of(fm.Confusion(truth, pred + 0.0, sample_weight=weights))
    devices = ["cpu"] + ["cuda"] * torch.cuda.is_available()
    wraps = [lambda a: jnp.asarray(a, jnp.bfloat16), jnp.asarray] + [
        lambda a, d=dtype, on=device: torch.tensor(a, dtype=d, device=on, requires_grad=True)
        for dtype in (torch.bfloat16, torch.float16, torch.float32)
        for device in devices
    ]
    for wrap in wraps:
        c = fm.Confusion(torch.tensor(truth), wrap(pred + 0.0), sample_weight=wrap(weights))
        assert counts_of(c) == expected
