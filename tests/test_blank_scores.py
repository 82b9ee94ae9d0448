"""Rows that have no score, and lists of scores that are spelled in cells."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import fastmetrics as fm


@pytest.fixture
def rows(cli, small_batches):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": range(120), "y": rng.integers(0, 2, 120)})
    frame["s"], frame["t"] = (frame.y + 2 * rng.random((2, 120)).round(3)[at] for at in (0, 1))
    frame["done"] = (frame.id % 7 > 0) & ~frame.id.between(30, 70)
    frame["s"] = (frame.s / 3).where(frame.done)
    frame["p"] = frame.y.where(frame.id % 5 > 0)
    frame["both"] = [[1 - s, s] if s == s else None for s in frame.s]
    frame.to_csv("all.csv", index=False)
    frame.to_parquet("all.parquet")
    frame.to_json("all.jsonl", orient="records", lines=True, double_precision=15)
    frame[frame.done].to_csv("done.csv", index=False)
    return frame[frame.done]


@pytest.mark.parametrize("name", ["all.csv", "all.parquet", "all.jsonl"])
@pytest.mark.parametrize("score", ["s", "both", "s --max-bins 999"])
def test_a_blank_score_has_two_ways_out(rows, cli, name, score):
    line = f"eval {name} --true y --score {score} --format json"
    assert "--missing drop" in cli(line).err
    for way in ("--where done=true", "--missing drop"):
        report = cli(f"{line} {way}").json
        assert report["n_samples"] == len(rows)
        assert report["metrics"]["log_loss"] == pytest.approx(log_loss(rows.y, rows.s))
        assert f"left out {120 - len(rows)} rows" in report["notes"][0]


def test_every_command_drops_the_same_rows(rows, cli):
    def report(line):
        return cli(f"{line} --true y --missing drop --format json").json

    area = pytest.approx(roc_auc_score(rows.y, rows.s))
    assert report("threshold all.csv --score s")["roc_auc"] == area
    assert report("eval done.csv --gold all.csv --on id --score s")["metrics"]["roc_auc"] == area
    for files in ("all.csv", "all.parquet done.csv --gold all.csv --on id"):
        models = report(f"compare {files} --score t,s")["models"]
        assert sorted(each["value"] for each in models) == pytest.approx(
            sorted(roc_auc_score(rows.y, rows[name]) for name in "st")
        )
    cut = report("eval all.csv --score s --threshold 0.5")["metrics"]["accuracy"]
    assert cut == pytest.approx(np.mean((rows.s >= 0.5) == rows.y))
    both, full = report("eval all.csv --score s --pred p"), rows.dropna()
    assert both["n_samples"] == len(full)
    assert both["metrics"]["roc_auc"] == pytest.approx(roc_auc_score(full.y, full.s))


def test_what_is_no_blank_is_still_refused():
    def count(scores, missing="drop"):
        return fm.evaluate({"y": [0, 1, 1], "s": scores}, true="y", score="s", missing=missing)

    for scores, message in (
        ([0.1, None, np.inf], "row 3: --score needs a finite number, but has inf"),
        ([2**53, None, 2**53 + 1], "row 2: .* an empty cell"),
        (["[0.2 0.8]", "", "[0.1, 0.2, 0.7]"], "row 3: .* has 3 where an earlier one has 2"),
        (["[0.2 0.8]", "", "[0.1, x]"], "row 3: --score needs a number, but has 'x'"),
    ):
        with pytest.raises(ValueError, match=message):
            count(scores)
    with pytest.raises(ValueError, match="only --missing drop"):
        count([0.1, 0.2, 0.3], "wrong")
