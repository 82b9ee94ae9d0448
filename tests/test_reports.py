"""What every report says, in which order, and how it fits where it is shown."""

import csv
import html
import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT

import fastmetrics as fm
from fastmetrics._render.names import cells_wide, short_names

DIGITS = ROOT / "examples/digits.csv"
SCORED = f"eval '{DIGITS}' --true is_eight --score p_eight --by ink --ci"
COMPARED = f"compare '{DIGITS}' --true label --pred predicted,baseline --by ink"
WORDED = ["table", "markdown", "html"]
NUMBER = re.compile(r"[-+]?\d[\d,]*\.?\d*(?:e-\d+)?")


def words_of(text, form):
    """As a reader sees them, on one line."""
    if form == "html":
        text = re.sub(r"<[^>]+>", " ", text.partition("<main>")[2])
    return " ".join(html.unescape(text).replace("\\", "").split())


@pytest.mark.parametrize("form", WORDED)
def test_gates_come_first_then_warnings_figures_and_what_was_evaluated(cli, form):
    gates = "--require 'accuracy>=0.5' --require 'recall>=0.9'"
    done = cli(f"{SCORED} --where 'ink!=heavy' {gates} --format {form}")
    rows = pd.read_csv(DIGITS).query("ink != 'heavy'")
    recall = fm.recall_score(rows.is_eight, rows.p_eight >= 0.5)
    wanted = [
        *("FAILED 1 of 2", f"failed: recall>=0.9: the value is {recall:.4f}", "passed: accuracy"),
        *("Warning", "precision[1]", "What was evaluated", "digits.csv", "column is_eight"),
        *("column p_eight", "0.5, assumed", "ink!=heavy", "605 rows by the filter"),
        *(f"fastmetrics {fm.__version__}", "Slices, weakest first"),
    ]
    places = [words_of(done.out, form).index(each, 25 * (form == "html")) for each in wanted]
    assert (done.status, places) == (1, sorted(places))


def test_data_formats_say_the_same(cli):
    line = f"{SCORED} --require 'recall>=0.9' --format"
    report = cli(f"{line} json").json
    assert (next(iter(report)), report["passed"]) == ("passed", False)
    assert report["evaluated"]["columns"] == {
        "true": ["is_eight"],
        "score": ["p_eight"],
        "by": ["ink"],
    }
    assert [report["evaluated"][key] for key in ("threshold", "threshold_assumed")] == [0.5, True]
    rows = list(csv.DictReader(io.StringIO(cli(f"{line} csv").out)))
    assert (rows[0]["scope"], float(rows[0]["value"])) == ("failed", report["metrics"]["recall"])
    assert "Truth: column is_eight" in [r["metric"] for r in rows if r["scope"] == "evaluated"]
    assert cli(f"{SCORED} --format json").json["passed"] is None


@pytest.mark.parametrize("form", WORDED)
def test_a_comparison_starts_with_its_verdict(cli, form):
    free = words_of(cli(f"{COMPARED} --format {form}").out, form)
    assert free.index("predicted is better in accuracy than baseline") < free.index("1,797 rows")
    gated = words_of(cli(f"{COMPARED} --fail-if-worse --format {form}").out, form)
    assert gated.index("FAILED: baseline is worse") < gated.index("1,797 rows")


@pytest.mark.parametrize("line", [SCORED, COMPARED])
@pytest.mark.heavy
def test_the_same_input_gives_the_same_bytes(tmp_path, monkeypatch, line):
    def written(seed):
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        monkeypatch.setenv("FASTMETRICS_NUM_THREADS", seed)
        monkeypatch.setenv("SOURCE_DATE_EPOCH", seed * 9)
        options = ["-o", tmp_path / "a.html", "--plot", tmp_path / "a.pdf"]
        command = [sys.executable, "-m", "fastmetrics", *shlex.split(line), *options]
        subprocess.run(command, check=True)
        return [(tmp_path / name).read_bytes() for name in ("a.html", "a.pdf")]

    assert written("1") == written("2")


def test_the_page_has_the_charts_that_its_input_allows(cli):
    def charts(line):
        return re.findall(r'aria-label="([^"]*)"', cli(f"{line} --format html").out)

    assert len(charts(f"eval '{DIGITS}' --true label --pred predicted")) == 1
    found = " | ".join(charts(SCORED)).lower()
    assert all(each in found for each in ("matrix", "roc", "precision", "calibration", "f1 by ink"))
    assert len(charts(COMPARED)) == 2


def test_markdown_folds_long_tables(cli):
    text = cli(f"eval '{DIGITS}' --true label --pred predicted --by id --format markdown").out
    unfolded = re.sub(r"(?s)<details>.*?</details>", "", text)
    assert len(unfolded.splitlines()) < 50 < 200 < len(text.splitlines())
    assert "| accuracy | 0.9277 |" in unfolded


LONG = [f"organisation/large-model-{size}b-instruct-tuned-on-everything-v2" for size in (70, 71, 8)]


@pytest.mark.parametrize("names", [LONG, [f"{'模型' * 20}{at}{'版本' * 20}" for at in range(3)]])
def test_no_figure_wraps_in_80_columns(cli, monkeypatch, names):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"t": rng.choice(names, 900), "g": rng.choice(names, 900)})
    for name in names:
        frame[name] = frame.t.where(rng.random(900) < 0.7, frame.g)
    frame.to_parquet("f.parquet")
    for line in (
        f"compare f.parquet --true t --pred {','.join(names)} --by g",
        f"eval f.parquet --true t --pred {names[0]} --by g --ci",
    ):
        monkeypatch.setenv("COLUMNS", "1000")
        wide = cli(line).out
        monkeypatch.setenv("COLUMNS", "80")
        narrow = cli(line).out
        # Only a name with no space in it may stand out, where a sentence gives it in full.
        lines = [each for each in narrow.splitlines() if not any(n in each for n in names)]
        assert max(map(cells_wide, lines)) <= 80
        figures = {each for each in NUMBER.findall(wide) if "." in each}
        assert figures <= set(NUMBER.findall(narrow))
    board = cli(f"compare f.parquet --true t --pred {','.join(names)}").out.split("\n\n")[2]
    assert len({line.split()[0] for line in board.splitlines()[2:]}) == 3


def test_short_names_differ_and_fit():
    rng = np.random.default_rng(1)
    for _ in range(300):
        stem = rng.choice(list("ab-…模 #1"), rng.integers(1, 70))
        changed = [np.where(rng.random(stem.size) < 0.03, "x", stem) for _ in range(12)]
        names, most = {"".join(each) for each in changed}, rng.integers(8, 40)
        short = short_names(names, most)
        assert len(set(short.values())) == len(names)
        assert max(map(cells_wide, short.values())) <= most


@pytest.fixture
def regions(cli):
    """Recall is 1 in the north and 1/3 in the south. The west has no positive."""
    rows = ["north,1,1,0.9", "north,0,0,0.2", "south,1,0,0.1", "south,1,0,0.3", "south,1,1,0.8"]
    rows += ["south,0,0,0.4", "west,0,0,0.1"]
    Path("f.csv").write_text("region,t,p,s\n" + "\n".join(rows) + "\n")
    return "eval f.csv --true t --pred p --by region"


def failed_slices(done):
    return {e["key"]["region"]: e["value"] for e in done.json["requirements"][0]["failed_slices"]}


@pytest.mark.parametrize(
    ("test", "failed"),
    [
        ("recall>=0.5", {"south": 1 / 3, "west": None}),
        ("recall<=1", {"west": None}),
        ("accuracy>0.5", {"south": 0.5}),
        ("accuracy>=0.5", {}),
        ("n_samples>=3", {"west": 1, "north": 2}),
        ("roc_auc>0.5", {"south": 1 / 3, "west": None}),
    ],
)
def test_require_each_names_the_slices_that_fail(cli, regions, test, failed):
    done = cli(f"{regions} --score s --require-each '{test}' --save run.json --format json")
    assert (done.status, done.json["passed"]) == (int(bool(failed)), not failed)
    assert list(failed_slices(done).items()) == list(failed.items())
    assert set(re.findall(r"region=(\w+)", done.err)) == set(failed)
    merged = cli(f"merge run.json --require-each '{test}' --format json")
    assert merged.json["requirements"] == done.json["requirements"]


def test_require_each_reaches_slices_that_no_table_lists(cli):
    truth = np.arange(1200) % 2
    frame = pd.DataFrame({"g": np.arange(1200) // 4, "t": truth, "p": 1 - truth})
    frame.loc[frame.g == 299, "p"] = truth[-4:]  # the strongest slice is also the smallest
    frame[:-1].to_csv("f.csv")
    done = cli("eval f.csv --true t --pred p --by g --require-each 'n_samples>=4'")
    assert (done.status, "in 1 of 300 slices: g=299 (3)" in done.out) == (1, True)


def test_rows_can_be_required(cli, regions):
    assert [cli(f"{regions} --require 'n_samples>={n}'").status for n in (7, 8)] == [0, 1]
    assert cli(f"{regions} --where region=west --require 'n_samples>=2'").status == 1


def test_require_each_needs_slices(cli, regions):
    line = "eval f.csv --true t --pred p"
    assert "needs --by" in cli(f"{line} --require-each 'f1>0'").err
    cli(f"{line} --save whole.json")
    assert "saved without --by" in cli("merge whole.json --require-each 'f1>0'").err


@pytest.mark.parametrize("command", ["eval", "merge", "compare", "threshold"])
def test_the_help_puts_each_option_under_a_task(cli, capsys, command):
    with pytest.raises(SystemExit):
        cli(f"{command} --help")
    printed = capsys.readouterr().out
    ungrouped = printed.partition("\noptions:\n")[2].partition("\n\n")[0]
    assert "--format" in printed.partition("\n\n")[0]  # scripts find the flags in the usage
    assert re.findall(r"--[\w-]+", ungrouped) == ["--help"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("", "chosen for the best f1"),
        ("--min-recall 0.95", "chosen for the best precision, with --min-recall 0.95"),
        ("--fp-cost 1 --fn-cost 5", "chosen for the least cost, with --fp-cost 1.0 --fn-cost 5.0"),
    ],
)
def test_a_threshold_says_what_it_was_chosen_for(cli, options, reason):
    printed = cli(f"threshold {DIGITS} --true is_eight --score p_eight {options}").out
    assert printed.splitlines()[1] == f"- {reason}"


def test_chosen_labels_are_described_as_such(cli):
    line = f"eval '{ROOT}/examples/tagged.conll' --true 2 --pred 3 --entities --labels PER,LOC"
    printed = cli(line).out
    assert "7 true entities of 2 chosen types, 10 predicted, 6 right" in printed
    assert "Never predicted" not in printed
    Path("f.csv").write_text("t,p,s\na,a,0.9\nb,a,0.4\nc,a,0.1\n")
    printed = cli("eval f.csv --true t --pred p --score s --pos-label a --labels a,b").out
    assert "3 rows, 3 classes (2 in the averages)" in printed
    assert "Never predicted: 'b'. An" in printed
    assert "roc_auc[a]" in printed


def test_cells_that_spell_lists_point_to_the_option_that_reads_them(cli):
    Path("f.csv").write_text("t,p\n['a'],['a']\n['b'],['a']\n")
    assert "--multilabel" in cli("eval f.csv --true t --pred p").out
    assert cli("eval f.csv --true t --pred p --multilabel --format json").json["multilabel"]


def test_the_star_is_explained_under_the_first_table_that_has_one(cli):
    truth = np.arange(400) % 2
    frame = pd.DataFrame({"t": truth, "a": truth, "b": truth, "g": np.arange(400) < 2})
    frame.loc[300:, "a"] = frame.loc[320:, "b"] = 1 - frame.t
    frame.loc[0, "t"] = frame.loc[0, "a"] = frame.loc[0, "b"] = 1
    frame.to_csv("f.csv")
    for line in ("eval f.csv --pred a --ci", "compare f.csv --pred a,b"):
        blocks = cli(f"{line} --true t --by g").out.split("\n\n")
        starred = next(at for at, block in enumerate(blocks) if "]*" in block)
        explained = [at for at, block in enumerate(blocks) if block.startswith("* a rough")]
        assert len(explained) == 1
        assert explained[0] > starred > 2
    assert "0.0000 [0.0000, 0.0000]*" in blocks[-2]  # two rows do not prove that models are equal


def test_an_undefined_figure_has_no_interval(cli, regions):
    printed = cli(f"{regions} --ci").out
    assert ("undefined" in printed, "undefined [" in printed) == (True, False)


def test_a_table_that_is_split_keeps_fixed_beside_broken(cli):
    frame = pd.read_csv(DIGITS).assign(twin=lambda rows: rows.predicted, constant=0)
    frame.to_csv("f.csv")
    printed = cli("compare f.csv --true label --pred predicted,twin,constant").out
    assert re.search(r"(?m)^model +against +Holm p +fixed +broken$", printed)
    assert "<1e-300" in printed


def test_what_was_evaluated_names_each_column_of_scores(cli):
    Path("f.csv").write_text('t,0,1,"0,1"\n0,0.9,0.1,0.1\n1,0.2,0.8,0.8\n')
    Path("g.csv").write_text("t,a,b\na,0.9,0.1\nb,0.2,0.8\n")
    assert "column 0,1" in cli("eval f.csv --true t --score 0,1").out
    printed = cli("eval g.csv --true t --score a,b").out
    assert "columns a, b" in printed
    assert "the class with the highest score" in printed


def test_a_report_does_not_claim_that_no_row_was_left_out(cli, regions):
    cli(f"{regions} --where region=south --save south.json")
    assert "no rows" not in cli("merge south.json").out
    assert "Left out     any whose truth is 8" in cli(f"{COMPARED} --ignore 8").out


def test_gate_rows_hold_the_difference(cli):
    frame = pd.read_csv(io.StringIO(cli(f"{COMPARED} --fail-if-worse --format csv").out))
    rows = pd.read_csv(DIGITS)
    gain = (rows.baseline == rows.label).astype(int) - (rows.predicted == rows.label)
    assert frame.query("scope == 'gate'").value.item() == pytest.approx(gain.mean())
    found = frame.query("scope == 'slice_gate'").set_index("ink").value
    assert found.to_dict() == pytest.approx(gain.groupby(rows.ink).mean().to_dict())


@pytest.mark.parametrize("option", ["--require", "--require-each"])
def test_undefined_classes_cannot_carry_a_rate_of_mistakes_through_a_gate(cli, option):
    """Half of the only true class is missed. The labels that it is taken for have no such rate."""
    Path("f.csv").write_text("g,t,p\nx,a,a\nx,a,a\nx,a,b\nx,a,c\n")
    line = f"eval f.csv --true t --pred p --by g {option} 'false_negative_rate_macro<=0.2'"
    done = cli(line)
    assert (done.status, "undecided" in done.err) == (1, True)
    assert cli(line.replace("0.2", "0.6") + " --labels a").status == 0
    assert cli(line.replace("0.2", "0.6").replace("macro", "weighted")).status == 0


def test_a_bound_that_every_value_meets_gets_a_warning(cli, regions):
    tests = ["false_positive_rate<=5", "accuracy>-1", "accuracy>=90", "hamming_loss<=0.5"]
    warned = ["holds for any value" in cli(f"{regions} --require '{t}'").out for t in tests]
    assert warned == [True, True, False, False]


def test_a_passed_comparison_says_how_many_slices_are_in_doubt(cli):
    rows = pd.read_csv(DIGITS)
    rows.assign(twin=rows.predicted, g=rows.id < 3).to_csv("f.csv")
    done = cli("compare f.csv --true label --pred predicted,twin --by g --fail-if-worse")
    assert (done.status, "- inconclusive: 1 test of slices" in done.out) == (0, True)
    assert "the gate makes 3 tests" in done.out


@pytest.mark.parametrize("order", ["old,new", "new,old"])
def test_the_verdict_names_the_slices_where_the_winner_loses(cli, order):
    rows = ["art,1,0,1"] * 60 + ["law,1,1,0"] * 20 + ["math,1,1,1"] * 20
    Path("two.csv").write_text("\n".join(["subject,t,old,new", *rows]))
    assert cli(f"compare two.csv --true t --pred {order} --by subject").out.splitlines()[:3] == [
        "new is better in accuracy than old",
        "- But new is clearly worse than another model in 1 of 3 slices: subject=law",
        "- There are clear differences in 2 of 3 slices: subject=art; subject=law",
    ]
