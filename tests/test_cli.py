import csv
import io
import json
import os
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT

import fastmetrics as fm

DIGITS = ROOT / "examples/digits.csv"
EVAL = f"eval '{DIGITS}' --true label --pred predicted"
COMMAND = [sys.executable, "-m", "fastmetrics"]
AWKWARD = ["=1+1", "<img src=x onerror=alert(1)>", "a|b *c*", "\x1b[31m", "$x$"]


@pytest.fixture
def awkward(tmp_path):
    pd.DataFrame({"t": AWKWARD, "p": AWKWARD[::-1]}).to_parquet(tmp_path / "awkward.parquet")
    return "eval awkward.parquet --true t --pred p --by t"


def test_json_has_the_functions_figures(cli):
    report, digits = cli(f"{EVAL} --by ink --format json").json, pd.read_csv(DIGITS)
    c = fm.Confusion(digits.label, digits.predicted)
    assert (report["n_samples"], report["classes"]) == (1797, c.per_class())
    assert report["metrics"] == {name: c.score(name) for name in report["metrics"]}
    assert [each["key"]["ink"] for each in report["slices"]] == ["light", "medium", "heavy"]


def test_requirements_set_the_exit_status(cli):
    Path("f.csv").write_text("t,p\nill,well\nwell,well\nwell,well\nwell,well\n")
    gate = "eval f.csv --true t --pred p --pos-label ill --format json --require"
    assert cli(f"{gate} 'accuracy >= 0.75' --require hamming_loss<0.3").status == 0
    assert cli(f"{gate} accuracy>0.75 --require accuracy>0").status == 1
    for undefined in ("precision[ill]>=0", "precision<=1"):
        done = cli(f"{gate} {undefined}")
        assert (done.status, done.json["classes"][0]["precision"]) == (1, None)
        assert "the value is undefined" in done.err
    for bad in ("accuracy", "acuracy>0", "recall[sick]>0", "accuracy>=nan"):
        assert (cli(f"{gate} {bad}").status, cli(f"{gate} {bad}").out) == (2, "")


def test_merged_shards_give_the_report_of_the_whole(cli):
    digits = pd.read_csv(DIGITS)
    for number, rows in digits.groupby("label"):
        rows.to_csv("part.csv")
        assert (
            cli(
                f"eval part.csv --true label --pred predicted --by ink --save run-{number}.json"
            ).status
            == 0
        )
    assert (
        cli("merge run-*.json --format json").figures
        == cli(f"{EVAL} --by ink --format json").figures
    )
    cli(f"{EVAL} --by ink --label-type text --save text.json")
    assert "--label-type" in cli("merge run-0.json text.json").err
    cli(f"{EVAL} --save whole.json")
    assert "sliced by nothing" in cli("merge run-0.json whole.json").err
    assert fm.Confusion.load("run-0.json").n_samples == 178


def test_labels_stay_text(cli, awkward):
    outputs = {
        form: cli(f"{awkward} --format {form}").out for form in ("table", "csv", "markdown", "html")
    }
    assert not any("\x1b" in text for text in outputs.values())
    cells = [cell for row in csv.reader(io.StringIO(outputs["csv"])) for cell in row]
    assert "'=1+1" in cells
    assert "=1+1" not in cells
    assert r"| a\|b \*c\* |" in outputs["markdown"]
    assert "<img" not in outputs["markdown"] + outputs["html"]
    assert [each["label"] for each in cli(f"{awkward} --format json").json["classes"]] == sorted(
        AWKWARD
    )


def test_notes_on_labels_that_may_be_misspelt(cli):
    Path("f.csv").write_text("t,p\nCat,cat\ncafé,cafe\u0301\n", encoding="utf-8")
    done = cli("eval f.csv --true t --pred p")
    assert "share no label" in done.err
    assert r"'Cat' and 'cat'; 'cafe\u0301' and 'caf\xe9'" in done.err


def test_output_files(cli):
    done = cli(f"{EVAL} --plot heat.png -o report.json")
    assert (done.status, done.out) == (0, "")
    assert Path("heat.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(Path("report.json").read_text())["n_samples"] == 1797
    shutil.copy(DIGITS, "in.csv")
    assert "would overwrite an input" in cli("eval in.csv --true 2 --pred 3 -o in.csv").err
    assert "folder that exists" in cli(f"{EVAL} --save nowhere/run.json").err
    assert "there is no file 'nothing*'" in cli("eval nothing* --true t --pred p").err


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_standard_input(form):
    data = DIGITS.read_bytes() if form == "csv" else pd.read_csv(DIGITS).to_parquet()
    options = ["eval", "-", "--true", "label", "--pred", "predicted"]
    done = subprocess.run([*COMMAND, *options], input=data, capture_output=True, check=True)
    assert (done.stdout.splitlines()[0], done.stderr) == (b"1,797 rows, 10 classes", b"")


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_progress_bar_shows_on_a_terminal():
    ours, theirs = os.openpty()
    code = (
        "from fastmetrics._cli import console, main; console._SECONDS_BEFORE_A_BAR = 0; main.main()"
    )
    command = [sys.executable, "-c", code, "eval", DIGITS, "--true", "label", "--pred", "predicted"]
    subprocess.run(
        command, stderr=theirs, stdout=subprocess.DEVNULL, env={**os.environ, "TERM": "xterm"}
    )
    os.close(theirs)
    assert b"1,797 rows" in os.read(ours, 10_000)
    os.close(ours)


@pytest.mark.skipif(os.name != "posix", reason="pipes cannot be told apart")
@pytest.mark.parametrize(("errors", "times"), [(subprocess.STDOUT, 1), (subprocess.PIPE, 2)])
def test_a_note_shows_once_in_each_place(errors, times):
    command = [*COMMAND, "eval", DIGITS, "--true", "is_eight", "--score", "p_eight", "--ci"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=errors, check=True)
    assert (done.stdout + (done.stderr or b"")).count(b"do not determine an interval") == times


def test_an_ignored_word_does_not_split_numbers(cli):
    Path("f.csv").write_text("t,p\n1,1.0\n2,2.0\nNA,1.0\n")
    assert (
        cli("eval f.csv --true t --pred p --ignore NA --format json").json["metrics"]["accuracy"]
        == 1
    )
    assert "--ignore na matches no row" in cli("eval f.csv --true t --pred p --ignore na").err


def test_no_file_is_left_out_or_counted_twice_in_silence(cli):
    Path("d/_temporary").mkdir(parents=True)
    for name, slice_ in (
        ("a.csv", "2.0"),
        ("b.csv", "2.5"),
        ("_c.csv", ""),
        ("_temporary/a.csv", ""),
    ):
        Path("d", name).write_text(f"t,p,s\n0,0,1.0\n0,1,{slice_}\n")
    Path("d/empty.csv").touch()
    for source in ("d", "d/*"):
        done = cli(f"eval {source} --true t --pred p --format json")
        assert done.json["n_samples"] == 4
        assert all(name in done.err for name in ("_c.csv", "_temporary", "empty.csv"))
    for name in "ab":
        cli(f"eval d/{name}.csv --true t --pred p --by s --save {name}.json")
    assert sorted(
        each["n_samples"] for each in cli("merge ?.json --format json").json["slices"]
    ) == [1, 1, 2]
    assert "would overwrite an input" in cli("merge ?.json --save a.json").err
    Path("n.csv").write_text("t;p;n\na;a;2.000\n")
    assert "thousands or decimals" in cli("eval n.csv --true t --pred p --count n").err


def test_a_shard_with_every_row_ignored_is_saved(cli):
    Path("shards").mkdir()
    for name, row in (("void", "255,1"), ("full", "1,1")):
        Path(f"{name}.csv").write_text(f"t,p\n{row}\n")
        assert (
            cli(f"eval {name}.csv --true t --pred p --ignore 255 --save shards/{name}.json").status
            == 0
        )
    for source in ("shards", "shards/*.json"):
        done = cli(f"merge {source} --format json --save shards/all.json")
        assert (done.json["n_samples"], done.json["n_ignored"]) == (1, 1)
        assert "the next run would read it too" in done.err
        Path("shards/all.json").unlink()


@pytest.mark.filterwarnings("ignore")
def test_any_label_makes_a_valid_svg(cli):
    Path("f.csv").write_text("t,p\na\uffffb,a\ufffe\n", encoding="utf-8")
    assert cli("eval f.csv --true t --pred p --plot heat.svg").status == 0
    assert ET.parse("heat.svg").getroot().tag.endswith("svg")


def test_too_many_multilabel_slices(cli, monkeypatch):
    monkeypatch.setattr("fastmetrics._bulk.entry_counts.MOST_SLICES", 50)
    pd.DataFrame({"t": [["a"]] * 51, "id": range(51)}).to_parquet("f.parquet")
    assert "limit of 50 slices" in cli("eval f.parquet --true t --pred t --by id").err
