"""Joins"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import data
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from files import command
from harness import Footprint, Race

import fastmetrics as fm

ROWS = 5_000_000


def race(name: str, gold: Path, pred: Path) -> Race:
    def with_duckdb() -> np.ndarray:
        rows = f"'{gold}' JOIN '{pred}' USING (id)"
        cells = duckdb.sql(f"SELECT count(*) FROM {rows} GROUP BY t, p ORDER BY t, p").fetchall()
        return np.reshape(cells, (20, 20))

    def with_polars() -> np.ndarray:
        rows = pl.scan_parquet(gold).join(pl.scan_parquet(pred), on="id")
        cells = rows.group_by("t", "p").len().sort("t", "p").collect(engine="streaming")
        return cells["len"].to_numpy().reshape(20, 20)

    def ours() -> np.ndarray:
        return fm.evaluate(pred, gold=gold, true="t", pred="p", on="id").matrix()

    return Race(name, ours, None, {"DuckDB": with_duckdb, "polars": with_polars}, over_peer=1)


def workloads() -> Iterator[Race | Footprint]:
    duckdb.sql("SET enable_progress_bar = false")
    rng, (truth, answers) = np.random.default_rng(1), data.predictions(20, ROWS)
    numbers, order = pa.array(rng.permutation(ROWS) + 10**9), rng.permutation(ROWS)
    text = pc.binary_join_element_wise("id", numbers.cast(pa.string()), "")
    with tempfile.TemporaryDirectory() as folder:
        footprints = []
        for kind, ids in (("integer", numbers), ("12-byte", text)):
            gold, pred = (Path(folder, f"{kind}-{side}.parquet") for side in ("gold", "pred"))
            pa.parquet.write_table(pa.table({"id": ids, "t": truth}), gold)
            pa.parquet.write_table(pa.table({"id": ids, "p": answers}).take(order), pred)
            yield race(f"Parquet, shuffled {kind} ids, 5M", gold, pred)
            name = f"`eval --on`, {kind} ids (80 bytes a gold row is {80 * ROWS // 10**6} MB)"
            footprints.append(command(name, ROWS, pred, "--gold", gold, "--on", "id"))
        yield from footprints
