"""Growth: the time at ten times the size, against the time at the size"""

import json
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import data
import numpy as np
from harness import Call, Pair

import fastmetrics as fm
from fastmetrics._cli.main import main

# Ten times the work, and half as much again for leaving a level of cache.
LINEAR = 15
# With the rows fixed, only the table grows.
SAME_ROWS = 3
Job = tuple[Call, Call]  # ours, and the right answer


def grown(name: str, job: Callable[[int], Job], size: int, limit: float) -> Pair:
    ours, expected = job(10 * size)
    return Pair(name.format(f"{10 * size:,} against {size:,}"), ours, job(size)[0], limit, expected)


def macro_f1(classes: int, rows: int) -> Job:
    t, p = data.predictions(classes, rows)
    return lambda: fm.f1_score(t, p, average="macro"), lambda: data.numpy_macro_f1(t, p, classes)


def slices(count: int) -> Job:
    t, p = data.predictions(10, 2_000_000)
    keys = np.random.default_rng(1).integers(count, size=t.size)
    return (
        lambda: fm.Slices(t, p, by=keys).table("accuracy")["accuracy"],
        lambda: np.bincount(keys, t == p) / np.bincount(keys),
    )


def files(folder: Path, count: int) -> Job:
    t, p = data.predictions(10, 1000 * count)
    paths = [folder / f"{count}-{number}.csv" for number in range(count)]
    for path, rows in zip(paths, np.stack([t, p], 1).reshape(count, -1, 2), strict=True):
        np.savetxt(path, rows, "%d", ",", header="t,p", comments="")
    return lambda: fm.evaluate(paths, true="t", pred="p").accuracy(), lambda: np.mean(t == p)


def steps(count: int, *, weighted_text: bool = False) -> Job:
    t, p = data.predictions(1000, 256 * count)
    sides = [data.names(1000)[side] if weighted_text else side for side in (t, p)]
    weights = np.full(256, 0.5) if weighted_text else None

    def run() -> float:
        running = fm.Confusion()
        for batch in zip(*(side.reshape(count, -1) for side in sides), strict=True):
            value = running.update(*batch, sample_weight=weights).f1(average="macro")
        return value

    return run, lambda: data.numpy_macro_f1(t, p, 1000)


def keyed_batches(count: int, key_type: str) -> tuple[list[Any], float]:
    """Each has a key that no other has. The second value is the accuracy of them all."""
    t, p = (side.reshape(count, -1) for side in data.predictions(10, 100 * count))
    keys = np.arange(count).astype(key_type).repeat(100).reshape(count, -1)
    return list(zip(t, p, keys, strict=True)), np.mean(t == p)


def new_keys(count: int, key_type: str) -> Job:
    batches, accuracy = keyed_batches(count, key_type)

    def run() -> float:
        running = fm.Slices()
        for t, p, keys in batches:
            running.update(t, p, by=keys)
        return running.mean("accuracy")

    return run, lambda: accuracy


def shards(folder: Path, count: int, key_type: str) -> Job:
    batches, accuracy = keyed_batches(count, key_type)
    paths = [str(folder / f"{count}-{number}.json") for number in range(count)]
    for path, (t, p, keys) in zip(paths, batches, strict=True):
        fm.Slices(t, p, by=keys).save(path)

    def run() -> float:
        main(["merge", *paths, "-o", str(report := folder / "report.json")])
        return json.loads(report.read_text())["metrics"]["accuracy"]

    return run, lambda: accuracy


def models(count: int) -> Job:
    rng, truth = np.random.default_rng(1), data.predictions(10, 5000)[0]
    answers = {
        f"model {number}": np.where(rng.random(truth.size) < 0.8, truth, rng.permutation(truth))
        for number in range(count)
    }
    return (
        lambda: fm.compare(truth, answers, metric="f1_macro").models["model 0"].value,
        lambda: data.numpy_macro_f1(truth, answers["model 0"], 10),
    )


def workloads() -> Iterator[Pair]:
    yield grown("rows: {}, macro F1", lambda rows: macro_f1(10, rows), 2_000_000, LINEAR)
    yield grown("classes: {}, 2M rows", lambda k: macro_f1(k, 2_000_000), 1000, SAME_ROWS)
    yield grown("slices: {}, 2M rows", slices, 100, SAME_ROWS)
    with tempfile.TemporaryDirectory() as folder:
        yield grown("CSV files: {}", lambda count: files(Path(folder), count), 20, LINEAR)
    name = "steps of an update and F1: {}, 1,000 classes"
    yield grown(name, steps, 200, LINEAR)
    yield grown(f"{name}, weighted text", lambda n: steps(n, weighted_text=True), 100, LINEAR)
    for kind, key_type in (("integer", "i8"), ("time", "M8[h]")):
        name = f"updates of `Slices`: {{}}, each with a new {kind} key"
        yield grown(name, partial(new_keys, key_type=key_type), 300, LINEAR)
        with tempfile.TemporaryDirectory() as folder:
            name = f"files in `merge`: {{}}, each with a new {kind} key"
            yield grown(name, partial(shards, Path(folder), key_type=key_type), 200, LINEAR)
    yield grown("models: {}, compared on macro F1", models, 4, LINEAR)
