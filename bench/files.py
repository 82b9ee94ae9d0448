"""Files"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import data
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from harness import Footprint, Race

import fastmetrics as fm

PART_ROWS = 10_000_000


def part() -> Any:
    names = pa.array(data.names(20))
    truth, pred = (names.take(side) for side in data.predictions(20, PART_ROWS))
    return pa.table({"t": truth, "p": pred})


def write(path: Path, table: Any, parts: int) -> Path:
    writer = pa.parquet.ParquetWriter if path.suffix == ".parquet" else pa.csv.CSVWriter
    bare = pa.csv.WriteOptions(quoting_style="none")
    with writer(
        path, table.schema, **({"write_options": bare} if path.suffix == ".csv" else {})
    ) as file:
        for _ in range(parts):
            file.write_table(table)
    return path


def race(name: str, path: Path, peer: str, target: float | None) -> Race:
    def with_duckdb() -> np.ndarray:
        cells = duckdb.sql(f"SELECT count(*) FROM '{path}' GROUP BY t, p ORDER BY t, p").fetchall()
        return np.reshape(cells, (20, 20))

    def with_polars() -> np.ndarray:
        rows = pl.scan_csv(path) if path.suffix == ".csv" else pl.scan_parquet(path)
        cells = rows.group_by("t", "p").len().sort("t", "p").collect(engine="streaming")
        return cells["len"].to_numpy().reshape(20, 20)

    peers = {peer: with_duckdb if peer == "DuckDB" else with_polars}
    return Race(
        name, lambda: fm.evaluate(path, true="t", pred="p").matrix(), None, peers, over_peer=target
    )


def text_races(folder: Path, table: Any) -> Iterator[Race]:
    (shards := folder / "shards").mkdir()
    for number in range(1000):
        write(shards / f"{number}.csv", table.slice(1000 * number, 1000), 1)
    yield race("1,000 CSV files of 1,000 rows", shards / "*.csv", "DuckDB", 0.3)
    pl.DataFrame(table.slice(0, 5_000_000)).write_ndjson(jsonl := folder / "5.jsonl")
    yield race("JSON Lines, 20 strings, 5M", jsonl, "DuckDB", None)
    words = pa.array(["False", "True"])
    sides = [words.take(side) for side in data.predictions(2, PART_ROWS)]

    def under(name: str) -> Callable[[], np.ndarray]:
        path = write(folder / f"{name}.csv", pa.table(sides, [name, "pred"]), 1)
        return lambda: fm.evaluate(path, true=name, pred="pred").matrix()

    peers = {"ours, named `label`": under("label")}
    yield Race("CSV, booleans in a column named `true`, 10M", under("true"), None, peers)


def command(name: str, rows: int, *arguments: Any) -> Footprint:
    def run() -> tuple[int, int]:
        # A child's own high-water mark: getrusage would include what it was forked from.
        code = (
            "import sys, fastmetrics._cli.main as cli; cli.main();"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        line = [sys.executable, "-c", code, "eval", *arguments, "--true", "t"]
        line += [] if "--score" in arguments else ["--pred", "p"]
        printed = subprocess.run(line, capture_output=True, text=True, check=True).stdout
        counted = re.findall(r"(?m)^([\d,]+) rows", printed)[0]
        return int(counted.replace(",", "")), int(printed.split()[-1]) * 1024

    return Footprint(name, rows, run)


def workloads() -> Iterator[Race | Footprint]:
    duckdb.sql("SET enable_progress_bar = false")
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), part()
        parquet, csv = write(folder / "50.parquet", table, 5), write(folder / "20.csv", table, 2)
        yield race("Parquet, 20 strings, 50M", parquet, "DuckDB", 2)
        yield race("Parquet, the same", parquet, "polars", None)
        yield race("CSV, 20 strings, 20M", csv, "DuckDB", 1)
        yield race("CSV, the same", csv, "polars", None)
        yield from text_races(folder, table)
        yield command("`eval`, CSV", 2 * PART_ROWS, csv)
        yield command("`eval`, Parquet", 5 * PART_ROWS, parquet)
        yield command("`eval`, Parquet", 50 * PART_ROWS, write(folder / "500.parquet", table, 50))
        rng = np.random.default_rng(1)
        sliced = table.append_column("g", pa.array(rng.integers(10_000, size=PART_ROWS)))
        sliced = write(folder / "sliced.parquet", sliced, 1)
        yield command("`eval --by`, 10,000 slices", PART_ROWS, sliced, "--by", "g")
