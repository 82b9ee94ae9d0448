"""`fm.reports`: the commands from Python, on files, frames and counts."""

import argparse
import datetime
import inspect
import pickle
import typing
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import run_python

import fastmetrics as fm
from fastmetrics._cli.arguments import parser

LABELS = {"true": "y", "pred": "new"}
SCORES = {"true": "y", "score": "s"}
SUFFIXES = ("json", "csv", "md", "html", "txt")
TITLE = "=1+1 <b>Q3</b> *$x^2$* _naïve_ \\alpha #"


@pytest.fixture
def frame(tmp_path, monkeypatch):
    """Also in rows.csv."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    s = np.round(0.3 * y + 0.7 * rng.random(y.size), 3)
    columns = {"y": y, "s": s, "new": (s >= 0.5) * 1, "old": np.where(s > 0.8, y, 1 - y)}
    columns |= {"id": np.arange(y.size), "site": rng.choice(list("abc"), y.size)}
    rows = pd.DataFrame(columns)
    rows.to_csv("rows.csv", index=False)
    return rows


def figures(report):
    return {key: value for key, value in report.to_dict().items() if key != "evaluated"}


def about(expected):
    return {
        key: pytest.approx(value, abs=1e-12) if isinstance(value, float) else value
        for key, value in expected.items()
    }


def test_every_flag_is_a_keyword_and_has_the_same_default():
    (commands,) = (a for a in parser()._actions if isinstance(a, argparse._SubParsersAction))
    for name, command in commands.choices.items():
        function = getattr(fm.reports, command.get_default("function"))
        keywords = dict(inspect.signature(function).parameters)
        if more := keywords.pop("keywords", None):
            keywords |= dict.fromkeys(typing.get_args(more.annotation)[0].__annotations__)
        flags = {
            flag[2:].replace("-", "_"): action.default
            for action in command._actions
            for flag in action.option_strings
            if flag.startswith("--") and not flag.startswith(("--no-", "--help"))
        }
        assert flags.keys() == keywords.keys() - {"source"}, name
        for flag in flags.keys() & {"resamples", "seed", "fail_if_worse"}:
            assert keywords[flag].default == flags[flag]


CALLS = {
    "eval --true y --pred new --pos-label 0 --labels 1,0 --ci --require f1>=0.7 --where site=a": (
        fm.reports.evaluate,
        LABELS
        | {"pos_label": 0, "labels": np.array([1, 0]), "ci": True, "require": "f1>=0.7"}
        | {"where": {"site": "a"}},
    ),
    "eval --true 1 --score s --by site --ci 0.9 --require-each roc_auc>0.99 --title Q3": (
        fm.reports.evaluate,
        {"true": 1, "score": "s", "by": "site", "ci": 0.9, "require_each": ["roc_auc>0.99"]}
        | {"title": "Q3"},
    ),
    "eval --true y --score s --threshold 1 --ignore 0": (
        fm.reports.evaluate,
        SCORES | {"threshold": 1, "ignore": 0},
    ),
    "compare --true y --pred new,old --by site --ci 0.9 --fail-if-worse --pos-label 0": (
        fm.reports.compare,
        {"true": "y", "pred": ["new", "old"], "by": ["site"], "ci": 0.9, "fail_if_worse": True}
        | {"pos_label": 0},
    ),
    "threshold --true y --score s --fp-cost 1 --fn-cost 5 --pos-label 0": (
        fm.reports.threshold,
        SCORES | {"fp_cost": 1, "fn_cost": 5, "pos_label": 0},
    ),
}


@pytest.mark.parametrize("line", CALLS)
def test_typed_values_give_the_commands_report(line, frame, cli):
    function, keywords = CALLS[line]
    done, report = cli(f"{line} rows.csv --format json"), function(Path("rows.csv"), **keywords)
    assert report.to_dict() == done.json
    assert report.passed is done.json.get("passed")
    assert done.status == (report.passed is False)
    assert f"{report}\n" == cli(f"{line} rows.csv").out
    for suffix in ("json", "csv", "md"):
        cli(f"{line} rows.csv -o theirs.{suffix}")
        report.write(f"ours.{suffix}")
        assert Path(f"ours.{suffix}").read_bytes() == Path(f"theirs.{suffix}").read_bytes()
    assert figures(function(frame, **keywords)) == done.figures
    twin = pickle.loads(pickle.dumps(report))
    assert (twin.to_dict(), str(twin), twin.passed) == (done.json, str(report), report.passed)
    assert type(twin.result) is type(report.result)
    assert b"fastmetrics._" not in pickle.dumps(report)


def test_results(frame):
    counts = fm.reports.evaluate(frame, **LABELS).result
    assert counts.accuracy() == (frame.y == frame.new).mean()
    scores = fm.reports.evaluate(frame, **SCORES).result
    assert scores.score("roc_auc") == pytest.approx(fm.roc_auc_score(frame.y, frame.s), abs=1e-12)
    assert list(fm.reports.evaluate(frame, **LABELS, by="site").result) == list("abc")
    assert ("a",) in fm.reports.evaluate(frame, **LABELS, by=["site"]).result
    comparison = fm.reports.compare(frame, true="y", pred=["old", "new"], by="site").result
    assert comparison.slices.keys() == set("abc")
    assert fm.reports.threshold(frame, **SCORES).result == fm.best_threshold(frame.y, frame.s)


@pytest.mark.parametrize("on", ["id", None])
def test_models_may_be_paths_and_frames(on, frame, cli):
    old = frame.assign(new=frame.old)
    old.to_csv("old.csv", index=False)
    line = "compare a=rows.csv b=old.csv --true y --pred new --fail-if-worse --format json"
    expected = cli(f"{line} --on id" if on else line).figures
    for models, gold in (
        ({"a": Path("rows.csv"), "b": old}, None),
        ({"a": frame, "b": pl.from_pandas(old)}, frame[["id", "y"]]),
    ):
        report = fm.reports.compare(
            models, **LABELS, on=on, gold=gold, fail_if_worse=True, errors="changes.csv"
        )
        assert (figures(report), report.passed) == (expected, False)
        assert len(pd.read_csv("changes.csv")) == (frame.old != frame.new).sum()
    with pytest.raises(ValueError, match="b and a have different truths"):
        fm.reports.compare({"a": frame, "b": frame.assign(y=1)}, **LABELS, on=on)


def test_counts_give_the_report_of_their_rows(frame):
    asked = {"ci": True, "require": "recall>=0.5", "pos_label": 0}
    of_rows = fm.reports.evaluate(frame, **LABELS, **asked)
    assert figures(fm.reports.evaluate(fm.Confusion(frame.y, frame.new), **asked)) == figures(
        of_rows
    )
    sliced = fm.Slices(frame.y, frame.new, by=frame[["site"]])
    asked = {"require_each": "f1>0.99"}
    of_rows = fm.reports.evaluate(frame, **LABELS, by="site", **asked)
    assert figures(fm.reports.evaluate(sliced, **asked)) == figures(of_rows)
    scores = fm.Scores(frame.y, frame.s)
    report = fm.reports.evaluate(scores, require="roc_auc>0.5")
    assert report.passed is True
    assert report.to_dict()["metrics"] == scores.scores()


def test_a_threshold_from_counted_scores(frame):
    of_rows = figures(fm.reports.threshold(frame, **SCORES, min_recall=0.9))
    both = np.column_stack([1 - frame.s, frame.s])
    for scores in (fm.Scores(frame.y, frame.s), fm.Scores(frame.y, both)):
        assert figures(fm.reports.threshold(scores, min_recall=0.9)) == about(of_rows)
    other = fm.reports.threshold(fm.Scores(frame.y, both), pos_label=0).to_dict()
    expected = fm.average_precision_score(frame.y, both[:, 0], pos_label=0)
    assert other["average_precision"] == pytest.approx(expected)


def test_merge_takes_files_globs_and_objects(frame, cli):
    parts = [fm.Slices(p.y, p.new, by=p.site) for p in (frame[:90], frame[90:200], frame[200:])]
    for at, part in enumerate(parts):
        part.save(f"part-{at}.json")
    done = cli("merge 'part-*.json' --ci --format json")
    assert fm.reports.merge("part-*.json", ci=True).to_dict() == done.json
    for source in (parts, [Path("part-0.json"), parts[1], "part-2*"], sum(parts)):
        assert figures(fm.reports.merge(source, ci=True)) == done.figures


def test_a_report_stays_as_it_was_made():
    def add(counts):
        if isinstance(counts, fm.Slices):
            counts.update([0, 1, 1], [0, 1, 0], by=["a", "a", "b"])
        else:
            counts.update([0, 1, 1], [0, 1, 0])

    for counts in (fm.Confusion(), fm.Scores(), fm.Slices()):
        add(counts)
        expected, report = fm.reports.evaluate(counts).to_dict(), fm.reports.evaluate(counts)
        add(counts)
        add(report.result)
        counts.reset()
        report.to_dict()["metrics"].clear()
        assert pickle.loads(pickle.dumps(report)).to_dict() == report.to_dict() == expected


def test_each_format_lists_its_own_number_of_slices():
    slices = fm.Slices(np.ones(300, int), np.arange(300) % 2, by=np.arange(300))
    report = fm.reports.evaluate(slices, format="markdown")
    slices.update([1], [1], by=[300])
    assert "The 200 weakest of 300 slices" in str(report)
    assert "The 50 weakest of 300 slices" in repr(report)
    assert "The 50 weakest of 300 slices" in report._repr_html_()
    assert len(report.to_dict()["slices"]) == 300


@pytest.mark.parametrize(
    "keys",
    [
        [datetime.date(2026, 5, 1), datetime.date(2026, 5, 2)],
        np.array(["2026-05-01", "2026-05-02"], "M8[D]"),
        [True, False],
        [0.5, None],
    ],
)
def test_keys_of_any_type_are_written(keys, tmp_path):
    report = fm.reports.evaluate(fm.Slices([0, 1], [0, 0], by=keys), require_each="accuracy>0.5")
    (failed,) = report.to_dict()["requirements"][0]["failed_slices"]
    assert list(failed["key"].values()) in ([keys[1]], [str(keys[1])])
    report.write(tmp_path / "report.csv")
    assert pickle.loads(pickle.dumps(report)).to_dict() == report.to_dict()


def test_a_required_ratio_names_its_class_as_the_usual_ones_do():
    counts = fm.Confusion(["a", "b", "b"], ["a", "b", "a"])
    text = str(fm.reports.evaluate(counts, pos_label="b", require=["f2>0", "recall[a]>0"]))
    names = {line.split("  ")[0] for line in text.splitlines()}
    assert {"f1[b]", "f2[b]", "recall[a]", "accuracy", "always guessing b"} <= names


def test_notes_are_in_the_report_and_give_no_warning(frame):
    """Any warning is an error in these tests."""
    report = fm.reports.evaluate(frame, **SCORES, where="site!=a", output="report.json")
    assert report.passed is None
    assert any("--where left out" in note for note in report.to_dict()["notes"])
    assert "--where left out" in str(report)


def test_files_are_written_even_if_a_gate_fails(frame):
    files = {"errors": Path("e.parquet"), "save": "c.json", "plot": "p.png", "output": "r.txt"}
    report = fm.reports.evaluate(frame, **LABELS, require="f1>1", format="markdown", **files)
    assert report.passed is False
    assert len(pd.read_parquet("e.parquet")) == (frame.y != frame.new).sum()
    assert fm.Confusion.load("c.json").n_samples == len(frame)
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    assert Path("r.txt").read_text("utf-8").startswith("### ❌ FAILED")
    assert str(report).startswith("FAILED")


def test_a_shard_with_no_row_left_is_saved(frame):
    report = fm.reports.evaluate(frame, **LABELS, where="site=z", save="none.json")
    assert (report.passed, report.result.n_samples) == (None, 0)
    assert "the counts are saved" in str(pickle.loads(pickle.dumps(report)))
    for suffix in SUFFIXES:
        report.write(f"report.{suffix}")
        assert "the counts are saved" in Path(f"report.{suffix}").read_text("utf-8")
    assert fm.reports.merge(["none.json", fm.Confusion([1], [1])]).result.n_samples == 1


def test_a_title_stays_text_in_every_format(frame):
    report = fm.reports.evaluate(frame, **LABELS, title=TITLE)
    for suffix in (*SUFFIXES, "svg"):
        report.write(f"r.{suffix}")
    assert report.to_dict()["title"] == str(report).splitlines()[0] == TITLE
    rows = pd.read_csv("r.csv")
    assert rows.metric[rows.scope == "title"].tolist() == [f"title: {TITLE}"]
    escaped = r"## =1+1 &lt;b&gt;Q3&lt;/b&gt; \*\$x^2\$\* \_naïve\_ \\alpha \#"
    assert Path("r.md").read_text("utf-8").splitlines()[0] == escaped
    for markup, tag in ((Path("r.html").read_text("utf-8"), "h1"), (report._repr_html_(), "h3")):
        heading = markup[markup.index(f"<{tag}>") : markup.index(f"</{tag}>")] + f"</{tag}>"
        assert "".join(ElementTree.fromstring(heading).itertext()) == TITLE
    assert "*$x^2$* _naïve_" in Path("r.svg").read_text("utf-8")


COUNTS, COUNTED_SCORES = fm.Confusion([0, 1], [0, 1]), fm.Scores([0, 1], [0.2, 0.7])


@pytest.mark.parametrize(
    ("function", "source", "keywords", "message"),
    [
        ("evaluate", COUNTS, {"by": "site", "ignore": 0}, "no rows, so by and ignore cannot apply"),
        ("evaluate", COUNTS, {"errors": "e.csv"}, "no rows, so errors cannot apply"),
        ("evaluate", COUNTS, {"require_each": "f1>0"}, "needs Slices, not Confusion"),
        ("evaluate", COUNTS, {"require": "roc_auc>0"}, "roc_auc needs counted scores"),
        ("evaluate", COUNTED_SCORES, {"require": "f1>0"}, "f1 needs predictions"),
        ("evaluate", COUNTS, {"require": {"f1": 0.7}}, 'takes a text such as "f1>=0.7"'),
        ("evaluate", COUNTS, {"requires": "f1>0"}, "unexpected keyword argument 'requires'"),
        ("evaluate", COUNTS, {"ci": 95}, "confidence must be a number in"),
        ("evaluate", COUNTS, {"format": "xml"}, "format must be one of"),
        ("evaluate", COUNTS, {"title": 3}, "title must be text"),
        ("evaluate", COUNTS, {"plot": True}, "plot must be a file's name"),
        ("evaluate", fm.Confusion(), {}, "no row|empty|nothing"),
        ("evaluate", fm.Slices(), {}, "no row|empty|nothing"),
        ("evaluate", [COUNTS, COUNTS], {}, "use merge"),
        ("evaluate", "rows.csv", LABELS | {"output": "rows.csv"}, "would overwrite an input"),
        ("merge", [], {}, "not an empty list"),
        ("merge", [COUNTS, pd.DataFrame()], {}, "not DataFrame"),
        ("merge", [COUNTS, COUNTED_SCORES], {}, "Confusion 1 holds only predictions"),
        ("compare", {"a": COUNTS, "b": COUNTS}, LABELS, "counts and no rows"),
        ("compare", {"a": "rows.csv"}, LABELS, "two models or more"),
        ("compare", {"y": [0, 1], "a": [0, 0]}, LABELS, "make a data frame"),
        ("compare", [pd.DataFrame(), "rows.csv"], LABELS, "name the models with a dict"),
        ("compare", "rows.csv", {"ci": 0.9, "confidence": 0.8}, "pass one of them"),
        ("threshold", COUNTS, {}, "from one Scores, not from a Confusion"),
        ("threshold", COUNTED_SCORES, {"weight": "w"}, "no rows, so weight cannot apply"),
        ("threshold", "rows.csv", {"true": "y"}, "needs score"),
    ],
)
def test_refusals(function, source, keywords, message, frame):
    with pytest.raises((ValueError, TypeError), match=message):
        getattr(fm.reports, function)(source, **keywords)


def test_a_report_is_not_built_by_hand():
    with pytest.raises(TypeError, match=r"comes from fm\.reports"):
        fm.Report()


def test_reports_on_counts_need_only_numpy():
    code = """
        import sys
        sys.modules.update(dict.fromkeys(["pyarrow", "pandas", "scipy", "matplotlib", "sklearn"]))
        import fastmetrics as fm
        early = "fastmetrics._reports" in sys.modules
        counts, scores = fm.Confusion([0, 1], [0, 1]), fm.Scores([0, 1], [0.2, 0.7])
        reports = [
            fm.reports.evaluate(counts, ci=True, format="html"),
            fm.reports.merge([scores, scores], ci=True),
            fm.reports.threshold(scores),
        ]
        print(early, all(map(str, reports)))
        for read in (lambda: fm.evaluate("a.csv"), lambda: fm.reports.evaluate("a.csv")):
            try:
                read()
            except ModuleNotFoundError as error:
                print("pip install pyarrow" in str(error))
    """
    assert run_python(code).split() == ["False", "True", "True", "True"]


@pytest.mark.heavy
@pytest.mark.parametrize("engine", ["client", "spark"])
def test_a_clusters_frame(engine, frame, request):
    import dask.dataframe

    cluster = request.getfixturevalue(engine)
    if engine == "spark":
        spread = cluster.createDataFrame(frame.to_dict("records"))
    else:
        spread = dask.dataframe.from_pandas(frame, npartitions=3)
    asked = LABELS | {"by": "site", "require": "f1>0.5"}
    expected = figures(fm.reports.evaluate(frame, **asked))
    assert figures(fm.reports.evaluate(spread, **asked)) == expected
    expected = figures(fm.reports.threshold(frame, **SCORES))
    assert figures(fm.reports.threshold(spread, **SCORES)) == about(expected)
    with pytest.raises(ValueError, match="only counts come back from a cluster"):
        fm.reports.evaluate(spread, **LABELS, errors="wrong.csv")
