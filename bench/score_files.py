"""Scores in files"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from files import command, write
from harness import Footprint, Pair, Size

import fastmetrics as fm

ROWS, SLICED_ROWS, SLICES, SHARDS = 10_000_000, 3_000_000, 20, 10


def auc(report: Any) -> float:
    return report.to_dict()["metrics"]["roc_auc"]


def count(path: Path, save: Path | None = None) -> Any:
    return fm.reports.evaluate(path, true="t", score="s", by="g", save=save)


def workloads() -> Iterator[Footprint | Pair | Size]:
    rng = np.random.default_rng(1)
    truth, scores = rng.integers(2, size=ROWS), rng.random(ROWS)
    table = pa.table({"t": truth, "s": scores})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        whole = write(folder / "whole.parquet", table, 1)
        yield replace(command("`eval --score`, float64", ROWS, whole, "--score", "s"), most_mb=450)

        keys = pa.array(rng.integers(SLICES, size=SLICED_ROWS))
        table = table[:SLICED_ROWS].append_column("g", keys)
        rows, saved = write(folder / "sliced.parquet", table, 1), folder / "saved.json"
        count(rows, saved)
        size = saved.stat().st_size / SLICED_ROWS
        yield Size("3M float64 scores in 20 slices, saved: bytes a score", size, 20)

        step = SLICED_ROWS // SHARDS
        for at in range(SHARDS):
            shard = write(folder / "shard.parquet", table.slice(at * step, step), 1)
            count(shard, folder / f"shard-{at}.json")
        calls = {
            "`--save` of those": lambda: count(rows, saved),
            "`merge` of that file": lambda: fm.reports.merge(saved),
            f"`merge` of the same in {SHARDS} files": lambda: fm.reports.merge(
                folder / "shard-*.json"
            ),
        }
        for what, call in calls.items():
            yield Pair(
                f"{what}, against counting them",
                call,
                lambda: count(rows),
                2,
                lambda: fm.roc_auc_score(truth[:SLICED_ROWS], scores[:SLICED_ROWS]),
                auc,
            )
