"""Runs the commands of docs/nightly.md on logs whose model got worse in one region on 22 May."""

import re

import fsspec
import numpy as np
import pandas as pd
import pytest
from support import ROOT
from test_docs import is_excerpt

GUIDE = (ROOT / "docs" / "nightly.md").read_text(encoding="utf-8")


def write_logs(folder):
    rng, rows = np.random.default_rng(0), 3000
    for day in pd.date_range("2026-04-29", "2026-05-28").strftime("%Y-%m-%d"):
        region = rng.choice(["north", "south", "isles"], rows, p=[0.6, 0.397, 0.003])
        fraud = rng.random(rows) < 0.1
        recall = np.where((region == "south") & (day >= "2026-05-22"), 0.55, 0.85)
        flagged = rng.random(rows) < np.where(fraud, recall, 0.02)
        truth = pd.array(fraud, "Int8")
        truth[rng.random(rows) < 0.05] = None
        frame = pd.DataFrame({"region": region, "fraud": truth, "flagged": flagged.astype("i1")})
        with fsspec.open(f"{folder}/logs/day={day}/part-0.parquet", "wb") as file:
            file.write(frame.to_parquet() if day >= "2026-05-01" else b"never opened")


def follow_the_guide(cli, folder):
    write_logs(folder)
    steps = re.findall(r"(?m)^\$ fastmetrics (.*)\n((?:(?![$`]).*\n)*)", GUIDE)
    assert len(steps) == 4
    for line, shown in steps:
        done = cli(line.replace("s3://models", folder))
        assert done.status == ("FAILED" in shown), done.err
        assert not shown or is_excerpt(shown, done.out), done.out
    with fsspec.open(f"{folder}/trend.html", "rt", encoding="utf-8") as page:
        assert "worse since 2026-05-22" in page.read()
    found = cli(line.replace("s3://models", folder) + " --format json").json
    verdicts = {e["key"]["region"]: e.get("reason", e["verdict"]) for e in found["gate"][1:]}
    assert verdicts["south"] == "worse" != verdicts["north"]
    assert verdicts["isles"] == "too few rows"
    assert abs(found["pairs"][0]["mix"]) < 0.01 < -found["pairs"][0]["within"]


def test_in_a_folder(cli, tmp_path):
    follow_the_guide(cli, tmp_path.as_uri())


@pytest.mark.heavy
def test_in_a_bucket(cli, bucket):
    follow_the_guide(cli, bucket)
