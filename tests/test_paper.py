"""The table of models against slices, LaTeX, and --digits and --percent."""

import copy
import csv
import io
import pickle
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from support import ROOT, SHARED, needs_shared

import fastmetrics as fm
from fastmetrics._render import numbers
from fastmetrics._render.comparison import comparison_blocks
from fastmetrics._render.document import Charts, Grid
from fastmetrics._render.latex import as_latex
from fastmetrics._render.latex_text import latex_text
from fastmetrics._render.terminal import as_plain_text
from fastmetrics._render.tidy import comparison_rows
from fastmetrics._reports.notation import Digits

DIGITS = ROOT / "examples/digits.csv"
AWKWARD = ["a_b 5% & #1 \\x {y", "[z] $^~<>| }", '*s--"q"\nnext\x07', "Größe ł α 中"]  # noqa: RUF001


def marks_of(rights, size=100):
    """Each model is right on so many of the first rows of each task."""
    tasks = list(next(iter(rights.values())))
    columns = {
        model: np.concatenate([np.arange(size) < own[task] for task in tasks])
        for model, own in rights.items()
    }
    return pd.DataFrame(columns | {"task": np.repeat(tasks, size)})


def compared(frame, **options):
    models = [name for name in frame if name != "task"]
    return fm.reports.compare(frame, correct=models, resamples=100, **{"by": "task"} | options)


def suite(models, tasks):
    rights = np.random.default_rng(0).integers(5, 30, (len(models), len(tasks)))
    by_task = (dict(zip(tasks, own, strict=True)) for own in rights)
    return marks_of(dict(zip(models, by_task, strict=True)), 30)


def lead_of(summary, most=30):
    return next(each for each in comparison_blocks(summary, most) if isinstance(each, Grid))


@pytest.fixture(scope="module")
def frame():
    rights = {"a": (50, 90), "b": (80, 88), "c": (79, 40)}
    return marks_of({name: {"sums": x, "law": y} for name, (x, y) in rights.items()})


@pytest.fixture(scope="module")
def report(frame):
    return compared(frame, percent=True, digits=1)


def test_the_table_leads_and_marks_the_best_and_its_ties(report):
    assert str(report).split("\n\n")[2].splitlines() == [
        "accuracy (%) by task",
        "model  all rows  slice mean    law   sums",
        "-----  --------  ----------  -----  -----",
        "b         84.0^       84.0^  88.0=  80.0^",
        "a         70.0        70.0   90.0^  50.0",
        "c         59.5        59.5   40.0   79.0=",
        "^ marks the best in each column.",
        "= marks those that cannot be told apart from it (95% confidence, Holm-adjusted).",
    ]


@pytest.mark.parametrize(
    ("form", "cells", "legend"),
    [
        ("markdown", "| 88.0† | **80.0** |", "† marks those"),
        ("latex", r"\underline{88.0} & \textbf{80.0} \\", "A line marks those"),
        ("notebook", "<td><u>88.0</u></td><td><strong>80.0</strong></td>", "A line marks those"),
    ],
)
def test_every_format_has_marks_and_a_legend(report, form, cells, legend):
    text = report._repr_html_() if form == "notebook" else report._text(form)
    assert cells in text and legend in text and "Bold marks the best" in text


def test_the_lowest_loss_is_the_best():
    truth = np.arange(200) % 2
    guesses = {"poor": np.where(np.arange(200) < 80, 1 - truth, truth), "good": truth}
    found = fm.compare(truth, guesses, metric="zero_one_loss", by=np.arange(200) // 100)
    good, poor = lead_of(found._summary()).rows
    assert [(cell.text, cell.mark) for cell in good[3:]] == [("0.0000", "best")] * 2
    assert [(cell.text, cell.mark) for cell in poor[3:]] == [("0.8000", ""), ("0.0000", "best")]


def test_slices_follow_a_declared_order(frame):
    task = pd.Categorical(frame.task, ["sums", "law"], ordered=True)
    assert re.search("slice mean +sums +law", str(compared(frame.assign(task=task))))


def test_long_names_fit_a_terminal_and_many_slices_are_cut():
    tasks = [f"high_school_european_history_{at}" for at in range(14)]
    found = compared(suite([f"organisation/model-{at}-instruct" for at in range(6)], tasks))
    assert max(map(len, str(found).splitlines())) <= 80
    assert "neighbours in rank, 5 of 15" in str(found)
    ranked = [each["name"] for each in found.to_dict()["models"]]
    sliced = re.findall(r"Slices: (\S+)\sagainst\s([^\s,]+)", str(found))
    assert [abs(ranked.index(a) - ranked.index(b)) for a, b in sliced] == [1, 1, 1]
    lead = lead_of(found.to_dict(), 5)
    moved = [each["key"]["task"] for each in found.to_dict()["slices"][:5]]
    assert lead.headings[3:] == sorted(moved) and "the 5 of 14 slices" in lead.title


@pytest.fixture
def summary(report):
    """With runs, detectable differences, and a model c that lacks the law."""
    summary = copy.deepcopy(report.to_dict())
    law = next(each for each in summary["slices"] if each["key"] == {"task": "law"})
    for contest in (summary, summary["slice_means"], law):
        contest["models"] = [each for each in contest["models"] if each["name"] != "c"]
        contest["pairs"] = [each for each in contest["pairs"] if each["model"] != "c"]
    for contest in (summary, summary["slice_means"], *summary["slices"]):
        contest["pairs"] = [each | {"detectable": 0.0412} for each in contest["pairs"][::-1]]
        for model in contest["models"]:
            runs = {"name": model["value"] - 0.01, "2": model["value"] + 0.01}
            one = {"runs": {"1": model["value"]}, "n_runs": 1, "run_sd": None}
            model |= {"runs": runs, "n_runs": 2, "run_sd": 0.0141} if model["name"] == "b" else one
    return summary | {"gaps": [{"name": "c", "slices": [{"task": "law"}]}]}


def test_runs_and_gaps(summary):
    dash = "\N{EN DASH}"
    assert [list(map(str, row)) for row in lead_of(summary).rows] == [
        ["b", "2", *(f"{value:.4f} ±0.0141" for value in (0.84, 0.84, 0.88, 0.8))],
        ["a", "1", "0.7000", "0.7000", "0.9000", "0.5000"],
        ["c", "1", dash, dash, dash, "0.7900"],
    ]
    text = as_plain_text(comparison_blocks(summary))
    assert re.search(r"(?m)^b +0.8400 .* none +2 +0.0141$", text) and "3 models" in text
    assert re.search(r"Slices: c against a\n.*\n.*\nsums +better +\+0.2900", text)
    assert re.search(r"law +inconclusive +0.0412 +-0.0200", text)
    assert text.count("80% power") == 1
    assert r"\textbf{0.8000}\,{\footnotesize $\pm$0.0141}" in as_latex(comparison_blocks(summary))


def test_a_model_with_a_gap_keeps_its_warning(summary):
    for model in (model for each in summary["slices"] for model in each["models"]):
        model["n_missing"] = 3 * (model["name"] == "c")
    assert comparison_blocks(summary)[1].notes == [
        "c: 3 missing predictions counted as wrong.",
        "c has no rank, as it has no rows in 1 slice: task=law",
    ]


@pytest.mark.parametrize("order", ["abc", "cab", "acb"])
def test_marks_follow_their_pairs_beside_a_gap(order):
    rights = {"a": {"law": 90, "sums": 50}, "b": {"law": 60, "sums": 88}, "c": {"sums": 90}}
    rows = [
        (model, task, item, item < right)
        for model in order
        for task, right in rights[model].items()
        for item in range(100)
    ]
    tables = pd.DataFrame(rows, columns=["model", "task", "id", "ok"]).groupby("model", sort=False)
    found = fm.reports.compare(
        dict(list(tables)), on=["task", "id"], correct="ok", by="task", gaps=True
    )
    assert {row[0]: [cell.mark for cell in row[1:]] for row in lead_of(found.to_dict()).rows} == {
        "b": ["best", "best", "", "tied"],
        "a": ["tied", "tied", "best", ""],
        "c": ["", "", "", "best"],
    }


def test_equal_means_share_the_first_rank():
    """Added up as floats, they differ in the last bit."""
    runs = {"a": [7, 7, 7], "b": [7], "c": [6, 7, 8]}
    models = {name: dict(enumerate(np.arange(10) < np.c_[own])) for name, own in runs.items()}
    result = fm.compare(None, models, by=np.zeros(10, int))
    rows = lead_of(result._summary()).rows
    assert [row[0] for row in rows] == ["a", "b", "c"]
    assert {cell.mark for row in rows for cell in row[2:]} == {"best"}
    assert result.pair("b", "a").difference == 0 and "e-1" not in str(result)


def test_ranking_by_the_mean(summary):
    b, a = summary["slice_means"]["models"]
    summary["slice_means"]["models"] = [
        a | {"rank": 1, "value": 0.85, "tied_with": ["b"]},
        b | {"rank": 2, "tied_with": ["a"]},
    ]
    summary["rank_by"] = "slice-mean"
    head, lead = comparison_blocks(summary)[0], lead_of(summary)
    assert head.headline.endswith("mean accuracy over slices: a cannot be told apart from b")
    assert head.reasons[0].endswith("with 80% power is 0.0412.")
    assert lead.headings[2:4] == ["slice mean", "all rows"]
    assert [(row[0], row[2].mark, row[3].mark) for row in lead.rows[:2]] == [
        ("a", "best", ""),
        ("b", "tied", "best"),
    ]


def test_the_new_figures_in_csv(summary):
    summary["slice_means"]["pairs"][0]["difference"] = 0.25
    verdict = {"model": "b", "reference": "a", "margin": 0, "low": 0.1, "high": 0.3}
    summary["gate"] = [verdict | {"verdict": "not worse", "on": "slice-mean"}]
    assert "accuracy on the mean over slices;" in comparison_blocks(summary)[0].reasons[0]
    headings, *rows = comparison_rows(summary)
    assert headings[-2:] == ["task", "run"] and {len(row) for row in rows} == {len(headings)}
    assert {(row[0], row[1], row[4], *row[-2:]) for row in rows} >= {
        ("slice_mean_gate", "b", 0.25, None, None),
        ("slice_run", "b", 0.89, "law", "2"),
        ("n_runs", "b", 2, None, None),
        ("slice_mean_run_sd", "b", 0.0141, None, None),
        ("detectable", "b", 0.0412, None, None),
        ("slice_gap", "c", None, "law", None),
    }


@pytest.mark.parametrize(
    ("value", "metric", "digits", "percent", "text"),
    [
        (0.92766, "accuracy", None, True, "92.77%"),
        (0.92766, "f1[cat]", 0, True, "93%"),
        (0.92766, "accuracy", 6, False, "0.927660"),
        (1.0, "accuracy", 1, True, "100.0%"),
        (0.0, "accuracy", 1, True, "0.0%"),
        (0.9996, "accuracy", 1, True, ">99.9%"),
        (0.996, "accuracy", 0, True, ">99%"),
        (0.996, "accuracy", 2, False, ">0.99"),
        (0.0004, "zero_one_loss", 1, True, "0.04%"),
        (0.00001, "zero_one_loss", None, False, "1.0e-05"),
        (0.31234, "log_loss", None, True, "0.3123"),
        (0.31234, "mcc", 0, True, "0.31"),
        (7.5, "positive_likelihood_ratio", 1, True, "7.500"),
        (np.nan, "accuracy", 1, True, "undefined"),
    ],
)
def test_figures(value, metric, digits, percent, text):
    with Digits(digits, percent).applied():
        assert numbers.format_share(value, metric) == text


@pytest.mark.parametrize(
    ("bound", "shown"), [("0.95", "93%"), ("0.93", "92.77%"), ("0.9277", "92.76572064552031%")]
)
def test_rounding_does_not_hide_why_a_gate_failed(cli, tmp_path, bound, shown):
    options = f"--require accuracy>={bound} --percent --digits 0 -o t.tex"
    done = cli(f"eval {DIGITS} --true label --pred predicted --by ink {options}")
    reason = f"failed: accuracy>={bound}: the value is {shown}\n"
    assert done.status == 1 and reason in done.err
    text = (tmp_path / "t.tex").read_text()
    assert f"% FAILED 1 of 1 requirement\n% - {reason}" in text
    assert r"accuracy & 93\% \\" in text and r"light & 591 & 91\%" in text


def test_percent_spares_what_is_no_share():
    options = {"true": "is_eight", "score": "p_eight"}
    usual, text = (str(fm.reports.evaluate(DIGITS, **options, percent=p)) for p in (False, True))
    assert re.search(r"roc_auc +98.93%", text) and "Threshold  0.5," in text
    assert re.search(r"log_loss +(\S+)", text)[1] == re.search(r"log_loss +(\S+)", usual)[1]
    chosen = fm.reports.threshold(DIGITS, **options, percent=True, digits=1)
    assert f"Threshold {chosen.result.threshold!r}:" in str(chosen)
    assert re.search(rf"recall +{chosen.result.recall:.1%}", str(chosen))


def test_a_margin_is_in_points(frame):
    text = " ".join(str(compared(frame, fail_if_worse=True, margin=0.005, percent=True)).split())
    assert re.search(r"by more than 0.5pp where task=law; the difference lies in \[-\S+pp,", text)


def test_data_keeps_full_values_and_a_pickle_its_notation(frame, report):
    usual = compared(frame)
    assert report.to_dict() == usual.to_dict() and report._text("csv") == usual._text("csv")
    assert next(csv.DictReader(io.StringIO(report._text("csv"))))["value"] == "0.84"
    assert str(pickle.loads(pickle.dumps(report))) == str(report) != str(usual)
    assert "0.8400" in str(report.result)


def test_charts_are_in_percent(report):
    figure = pytest.importorskip("matplotlib.figure").Figure
    with report._digits.applied():
        blocks = [each for each in report._blocks("html") if isinstance(each, Charts)]
        axes = [each.make()[0].draw(figure().add_subplot()) for each in blocks]
    assert [ax.xaxis.get_major_formatter()(0.07, 0) for ax in axes] == ["7%", "7pp"]


@pytest.mark.parametrize(
    "options", [{"digits": 0}, {"digits": 13}, {"digits": 1.5}, {"percent": "yes"}]
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fm.reports.merge(fm.Confusion([0], [0]), **options)


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("_%&#{}$", r"\_\%\&\#\{\}\$"),
        ("\\^~", r"\textbackslash{}\textasciicircum{}\textasciitilde{}"),
        ("<>|", r"\textless{}\textgreater{}\textbar{}"),
        ("[a] *", "{}[a] *"),
        (" *a--b", "{} *a-{}-b"),
        ("a\n\x00", r"a\textbackslash{}n\textbackslash{}x00"),
        ("e\u0301ïßλ中", r"\'{e}\"{\i}\ss{}$\lambda$\fmchar{4E2D}"),
    ],
)
def test_text_stays_text_in_latex(text, source):
    assert latex_text(text) == source


def test_latex_with_no_slices(frame):
    text = str(compared(frame, by=None, format="latex", title="one\n\\two"))
    assert "% one\\n\\two\n" in text and text.count(r"\toprule") >= 2
    assert r"b & 0.8400\,{\footnotesize {}[0.7829, 0.8843]} & 1 & none \\" in text
    assert "$-$0.1050" in text


def typeset(report, folder):
    """The PDF's text. Nothing may stick out of the page."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    report.write(folder / "table.tex")
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (folder / "paper.tex").write_text(start + r"\input{table}\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout
    command = ["pdftotext", "-layout", "paper.pdf", "-"]
    return subprocess.check_output(command, cwd=folder, encoding="utf-8")


@pytest.mark.heavy
@needs_shared
def test_mmlu_pro_fits_a_page(tmp_path):
    names = ["llama-3-70b", "llama-3.1-70b", "qwen1.5-110b"]
    files = {name: SHARED / f"data/mmlu_pro/{name}.jsonl.gz" for name in names}
    columns = {"on": "question_id", "true": "answer", "pred": "pred", "by": "category"}
    found = fm.reports.compare(files, gold=files[names[0]], missing="wrong", digits=6, **columns)
    text = typeset(found, tmp_path)
    figures = ["0.520113 0.539123", "0.524601 0.540624", "0.492021 0.509789"]
    for name, own in zip(names, figures, strict=True):
        assert f"{name} {own}" in " ".join(text.split())
    assert text.count("\f") == 1 and "psychology" in text


@pytest.mark.heavy
@pytest.mark.parametrize("by", ["task", None])
def test_awkward_names_compile(by, tmp_path):
    found = compared(suite(AWKWARD, AWKWARD), by=by, title="\n".join(AWKWARD), percent=True)
    text = typeset(found, tmp_path)
    assert all(each in text for each in ("5% & #1 \\x {y", "[z]", "<>| }", "*s--", "[U+4E2D]"))


@pytest.mark.heavy
def test_long_tables_go_on_to_further_pages(tmp_path):
    tasks = [f"high_school_european_history_{at}" for at in range(4)]
    text = typeset(compared(suite([f"model-{at}" for at in range(50)], tasks)), tmp_path)
    assert text.count("\f") > 1 and "model-49" in text
