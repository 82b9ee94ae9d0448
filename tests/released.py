"""What commit 2b1f46f stored, and how the tests read figures from it.

That commit wrote the fixtures by running this file. Users hold such files, so never write them
again with later code.
"""

import json
import pickle
import subprocess
import sys
import tempfile
import types
from pathlib import Path

import numpy as np
import pandas as pd

import fastmetrics as fm

FIXTURES = Path(__file__).parent / "fixtures"
RELEASED = FIXTURES / "released"
DIGITS = Path(__file__).parents[1] / "examples/digits.csv"

SLICED = {
    "v1-sliced": "--true label --pred predicted --by ink",
    "v1-sliced-twice": "--true label --pred answer --by ink,half --missing wrong --weight w "
    "--ignore 3",
    "v1-sliced-multilabel": "--true tags --pred predicted_tags --by ink",
}
# It could not pickle a comparison by any other metric.
COMPARED = ["accuracy", "balanced_accuracy", "matthews_corrcoef", "cohen_kappa"]
COMPARED += ["hamming_loss", "zero_one_loss"]
FIELDS = {
    "Interval": "value low high confidence reliable",
    "Pair": "model reference difference low high p_value p_adjusted fixed broken moved",
    "Threshold": "threshold precision recall objective value tp fp fn tn",
}


def rows():
    """The example's digits 0 to 3, with more kinds of column."""
    frame = pd.read_csv(DIGITS).query("label < 4 and predicted < 4 and baseline < 4")
    frame["half"] = frame.id // 900
    frame["w"] = (1 + frame.id % 4) / 4
    frame["answer"] = frame.predicted.astype("Int64").where(frame.id % 17 != 0)
    tags = [["even", "round"], [], ["even", "prime"], ["prime", "round"]]
    frame["tags"] = [tags[digit] for digit in frame.label]
    frame["predicted_tags"] = [tags[digit] for digit in frame.baseline]
    return frame


def results():
    """One of each result class, by the name of its pickle."""
    frame, digits = rows(), pd.read_csv(DIGITS)
    models = {"old": frame.baseline, "new": frame.predicted}
    made = {
        "interval": fm.Confusion(frame.label, frame.baseline).interval("f1_macro"),
        "pair": fm.compare(frame.label, models, metric="f1_macro").pair("new", "old"),
        "threshold": fm.best_threshold(digits.is_eight, digits.p_eight, min_recall=0.95),
        "scorer": fm.scorer("accuracy", "f1", "hamming_loss", pos_label=0, zero_division=0),
        "slices": fm.evaluate(frame, true="label", pred="baseline", by="ink"),
        "slices-twice": fm.evaluate(
            frame, true="label", pred="answer", by=["ink", "half"], weight="w", missing="wrong"
        ),
        "comparison-options": fm.compare(
            frame.label,
            models,
            metric="balanced_accuracy",
            resamples=200,
            labels=[2, 1],
            ignore=3,
            counts=frame.id % 3,
        ),
    }
    for metric in COMPARED:
        made[f"comparison-{metric}"] = fm.compare(frame.label, models, metric=metric, resamples=200)
    return made


def figures(result):
    """All that a result shows, as plain data."""
    kind = type(result).__name__
    if kind in FIELDS:
        return {name: getattr(result, name) for name in FIELDS[kind].split()} | {
            "text": str(result)
        }
    if kind == "Comparison":
        return {
            "models": [[name, figures(each)] for name, each in result.models.items()],
            "pair": figures(result.pair("new", "old")),
            "reversed": figures(result.pair("old", "new")),
            "text": str(result),
        }
    if isinstance(result, dict):
        return [[repr(key), figures(each)] for key, each in result.items()]
    if isinstance(result, fm.Confusion):
        return {
            "labels": result.labels,
            "n_samples": result.n_samples,
            "matrix": result.matrix().tolist(),
            "text": str(result),
        }
    echo = types.SimpleNamespace(predict=np.asarray)
    return {"scores": result(echo, [0, 0, 1, 1, 1], [0, 1, 1, 1, 0]), "text": repr(result)}


def command(*words):
    line = [sys.executable, "-m", "fastmetrics", *map(str, words)]
    return subprocess.run(line, capture_output=True, check=True, encoding="utf-8").stdout


def write_fixtures():
    RELEASED.mkdir()
    expected = {}
    for name, result in results().items():
        stored = pickle.dumps(result)
        (RELEASED / f"{name}.pickle").write_bytes(stored)
        expected[name] = figures(pickle.loads(stored))
    with tempfile.TemporaryDirectory() as folder:
        rows().to_parquet(source := Path(folder) / "rows.parquet")
        for name, options in SLICED.items():
            command("eval", source, *options.split(), "--save", saved := FIXTURES / f"{name}.json")
            expected[name] = {
                "total": figures(fm.Confusion.load(saved)),
                "report": json.loads(command("merge", saved, "--format", "json")),
                "text": command("merge", saved),
            }
    lines = [f"{json.dumps(name)}: {json.dumps(each)}" for name, each in expected.items()]
    (RELEASED / "figures.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write_fixtures()
