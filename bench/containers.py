"""Strings, categoricals and multilabel matrices"""

from collections.abc import Iterator
from typing import Any

import data
import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse as sp
import sklearn.metrics
import torch
import torchmetrics.functional.classification as tm
from harness import Call, Race

import fastmetrics as fm


def macro_f1(name: str, t: Any, p: Any, peers: dict[str, Call], *rest: Any) -> Race:
    ours, theirs = (lambda m=m: m.f1_score(t, p, average="macro") for m in (fm, sklearn.metrics))
    return Race(f"macro F1, {name}", ours, theirs, peers, *rest)


def strings(name: str, t: Any, p: Any, *targets: float) -> Race:
    def with_pandas() -> float:
        cells = pd.DataFrame({"t": t, "p": p}, copy=False).groupby(["t", "p"]).size()
        return data.macro_f1_of(cells.unstack(fill_value=0).to_numpy())

    def with_polars() -> float:
        cells = pl.DataFrame({"t": t, "p": p}).group_by("t", "p").len().sort("t", "p")
        return data.macro_f1_of(cells["len"].to_numpy().reshape(20, 20))

    peers = {"pandas": with_pandas, "polars": with_polars}
    return macro_f1(f"20 strings, {name}, 1M", t, p, peers, (), *targets)


def dense() -> Race:
    rng = np.random.default_rng(0)
    t = (rng.random((200_000, 100)) < 0.1).view("u1")
    p = t ^ (rng.random(t.shape) < 0.2)
    tensors = torch.from_numpy(p), torch.from_numpy(t)

    def with_numpy() -> float:
        hits, true, predicted = (side.sum(0, dtype="u4") for side in (t & p, t, p))
        return float(np.mean(2 * hits / (true + predicted)))

    peers: dict[str, Call] = {
        "NumPy": with_numpy,
        "torchmetrics": lambda: float(tm.multilabel_f1_score(*tensors, 100, validate_args=False)),
    }
    return macro_f1("multilabel uint8, 200k x 100", t, p, peers, (t, p), 200, 10, 2)


def sparse() -> Race:
    rows, bands = 500_000, np.arange(5) * 2000  # one label from each band, so none repeats
    t, p = (
        sp.csr_array(
            (
                np.ones(5 * rows, "i1"),
                (side.reshape(rows, 5) + bands).ravel().astype("i4"),
                np.arange(rows + 1, dtype="i4") * 5,
            )
        )
        for side in data.predictions(2000, 5 * rows)
    )
    return macro_f1("multilabel CSR, 500k x 10k, 5 a row", t, p, {}, (), 5)


def workloads() -> Iterator[Race]:
    t, p = (data.names(20)[side] for side in data.predictions(20, 1_000_000))
    yield strings("object array", t, p, 150, 5)
    yield strings("pandas str", pd.Series(t, dtype="str"), pd.Series(p, dtype="str"), 500, 1.5)
    yield strings("categorical", *(pd.Series(side, dtype="category") for side in (t, p)), 5000, 5)
    yield dense()
    yield sparse()
