"""Every type of column, in every role and every format, gives the figures of plain integers."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pytest

import fastmetrics as fm

pytestmark = pytest.mark.filterwarnings("ignore:--where left out")
TYPES = {
    **{name: lambda c, name=name: c.astype(name) for name in ("i1", "u1", "i4", "u8", "f4", "f8")},
    "bool": lambda c: c == 1,
    "nullable bool": lambda c: pd.array(c == 1, "boolean"),
    "nullable int": lambda c: pd.array(c, "Int16"),
    "objects": lambda c: (c == 1).astype(object),
    "category": lambda c: pd.Categorical(c),
    "text": lambda c: c.astype(str),
    "text category": lambda c: pd.Categorical(c.astype(str)),
}
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "arrow": lambda frame, path: pa.feather.write_feather(frame, path),
}
SCORED = {"true": "y", "score": "s"}
LABELLED = {"true": "y", "pred": "p"}
# The column x takes each role in turn.
ROLES = [
    LABELLED | {"true": "x"},
    LABELLED | {"pred": "x"},
    {"correct": "x"},
    {"true": ["x", "y"], "pred": ["p", "x"]},
    SCORED | {"true": "x"},
    SCORED | {"true": "x", "max_bins": 64},
    SCORED | {"true": "x", "threshold": 0.5},
    {"true": "x", "score": ["rest", "s"], "labels": [0, 1]},
    SCORED | {"score": "x"},
    SCORED | {"score": "x", "threshold": 0.5},
    *(task | {role: "x"} for task in (LABELLED, SCORED) for role in ("by", "weight", "count")),
    SCORED | {"by": ["x", "p"], "max_bins": 64},
    LABELLED | {"groups": "x"},
    *(task | {"where": "x=1"} for task in (LABELLED, SCORED)),
]


def frame_of(spell):
    rng = np.random.default_rng(0)
    y, p, x = rng.integers(2, size=(3, 60))
    s = rng.random(60).round(3)
    return pd.DataFrame({"y": y, "p": p, "x": spell(x), "s": s, "rest": (1 - s).round(3)})


def figures(result):
    if isinstance(result, fm.Slices):
        return [each for counts in result.values() for each in figures(counts)]
    names = ["roc_auc", "brier_score"] if isinstance(result, fm.Scores) else ["accuracy"]
    return [result.n_samples, result.total_weight, *result.scores(*names).values()]


def assert_as_integers(source, is_text, has_words=False):
    for role in ROLES:
        expected = figures(fm.evaluate(frame_of(np.asarray), **role))
        # Text in a table is meant as text, unless the caller says otherwise.
        typed = {"label_type": "number"} if is_text and "correct" not in role else {}
        needs_numbers = "x" in map(role.get, ("score", "weight", "count"))
        if needs_numbers and has_words:
            with pytest.raises(ValueError, match=r"needs a number, but has '(True|False)'"):
                fm.evaluate(source, **role)
        else:
            assert figures(fm.evaluate(source, **role, **typed)) == pytest.approx(expected), role


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.heavy
def test_every_type_in_every_role(tmp_path, name):
    frame = frame_of(TYPES[name])
    sources = [frame, pa.table(frame), pl.from_pandas(frame)]
    for suffix, write in WRITERS.items():
        write(frame, path := tmp_path / f"rows.{suffix}")
        sources.append(path)
    for source in sources:
        has_words = str(source).endswith(".csv") and str(frame.x[0]) in ("True", "False")
        assert_as_integers(source, "text" in name, has_words)


@pytest.mark.heavy
@pytest.mark.parametrize("name", sorted(TYPES.keys() - {"objects"}))
def test_the_same_on_dask(name):
    import dask.dataframe as dd

    assert_as_integers(dd.from_pandas(frame_of(TYPES[name]), npartitions=3), "text" in name)
