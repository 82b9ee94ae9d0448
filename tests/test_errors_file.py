"""`--errors`: the file has exactly the rows that the report counts as wrong, fixed or broken."""

import csv
import datetime
import errno
import io
import json
import random
import re
import shutil
import sys
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import ROOT

import fastmetrics as fm
from fastmetrics._bulk.wrong_rows import WrongRows
from fastmetrics._cli.main import main

FORMS = ("csv", "jsonl", "parquet")
MODELS = ("old", "new", "third")
pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, rows, columns=None, rng=None):
    """Gives each row's place. With `rng`, text has blank lines and cells of several lines."""
    columns, places = list(columns or rows[0]), []
    if name.endswith(".parquet"):
        table = pa.table({key: [row[key] for row in rows] for key in columns})
        pq.write_table(table, name, row_group_size=13)
        return [(name, at + 1) for at in range(len(rows))]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator=rng.choice(["\n", "\r\n"]) if rng else "\n")
    if name.endswith(".csv"):
        writer.writerow([*columns, "remark"])
    for row in rows:
        odd = rng.random() if rng else 1
        text.write("\n" * (odd < 0.05))
        places.append((name, text.getvalue().count("\n") + 1))
        if name.endswith(".csv"):
            writer.writerow([*(row[key] for key in columns), "a\nb" if odd < 0.1 else "c"])
        else:
            text.write(json.dumps({key: row[key] for key in columns}) + "\n")
    Path(name).write_bytes(text.getvalue().encode())
    return places


def write_shards(stem, rows, columns, rng):
    """Gives the glob, and each id's place."""
    cuts, places = [0, *sorted(rng.sample(range(5, len(rows), 5), rng.choice([0, 2]))), None], []
    for at in range(len(cuts) - 1):
        name = f"{stem}-{at}.{rng.choice(FORMS)}"
        places += write(name, rows[cuts[at] : cuts[at + 1]], columns, rng)
    return f"'{stem}-*'", {row["id"]: place for row, place in zip(rows, places, strict=True)}


def read(name):
    """With every cell as text."""
    if name.endswith(".parquet"):
        rows = pq.read_table(name).to_pylist()
        return [{k: "" if v is None else str(v) for k, v in row.items()} for row in rows]
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def place_of(row, side=""):
    number = row.get(side + "line", row.get(side + "row"))
    return (row[side + "file"], int(number)) if number else None


def lines(name="w.csv"):
    return Path(name).read_text(encoding="utf-8").splitlines()


def run(cli, line):
    done = cli(f"{line} --format json")
    assert done.status == 0, done.err
    return done.json


class Case:
    """Random rows and options, with a plain account of what becomes of each row."""

    def __init__(self, seed, models):
        rng = self.rng = random.Random(seed)
        self.models, self.missing = models, rng.choice([None, "wrong", "drop"])
        self.has = {name for name in self.OPTIONS if rng.random() < 0.4}
        if len(models) > 1 and {"weight", "count"} <= self.has:
            self.has.add("groups")
        self.rows = [self._row(at) for at in range(90)]
        # One late word makes all labels text, and so every 1.0 for 1 a mistake.
        self.as_text = rng.random() < 0.3
        self.rows[-1] |= {"y": "word" if self.as_text else "1", "split": "test", "n": 1}
        self.rows[-1] |= dict.fromkeys(models, "1")
        self.options = " ".join(self.OPTIONS[name] for name in sorted(self.has))
        self.options += f" --missing {self.missing}" * bool(self.missing)
        self.output = rng.choice(["w.csv", "w.parquet"])

    OPTIONS = {  # noqa: RUF012
        "where": "--where split=test",
        "ignore": "--ignore 9",
        "na": "--na NA",
        "unlabelled": "--unlabelled drop",
        "weight": "--weight w",
        "count": "--count n",
        "groups": "--groups g",
        "by": "--by region",
    }

    def _row(self, at):
        rng = self.rng
        empty = [None, "NA"][: 1 + ("na" in self.has)]
        truth = rng.choice("012" * 3 + "9")
        row = {"id": f"r{at}", "y": truth, "region": rng.choice(["north", "south", None])}
        row |= {"split": rng.choice(["test", "test", "dev"]), "g": rng.randrange(12)}
        row |= {"w": rng.choice([0.5, 1.25, 2.5]), "n": rng.randrange(4)}
        if "unlabelled" in self.has and rng.random() < 0.1:
            row["y"] = rng.choice(empty)
        answers = [truth] * 3 + [truth + ".0", "0", "1", "2.0", "9", "maybe"]
        return row | {m: rng.choice(answers + empty * bool(self.missing)) for m in self.models}

    def label(self, entry):
        if entry in (None, "NA"):
            return ""
        return entry if self.as_text else entry.removesuffix(".0")

    def counts(self, row):
        return not (
            ("where" in self.has and row["split"] != "test")
            or ("ignore" in self.has and row["y"] == "9")
            or ("count" in self.has and not row["n"])
            or (self.missing == "drop" and not all(self.label(row[m]) for m in self.models))
            or not self.label(row["y"])
        )

    def right(self, row, model):
        return self.label(row[model]) == self.label(row["y"])

    def lay_out(self, layout):
        """Writes the files, and gives the arguments that read them."""
        rng, rest = self.rng, ["id", "y", "region", "split", "g", "w", "n"]
        self.gold, self.places, self.order = {}, {}, self.rows
        if layout == "together":
            pattern, places = write_shards("all", self.rows, None, rng)
            self.places = dict.fromkeys(self.models, places)
            return f"{pattern} --true y --pred {','.join(self.models)} --on id"
        arguments = ["--true y --pred p", "--on id" * layout.endswith("id")]
        if layout.startswith("gold"):
            pattern, self.gold = write_shards("gold", self.rows, rest, rng)
            arguments.append(f"--gold {pattern}")
        for at, model in enumerate(self.models):
            rows = [row | {"p": row[model]} for row in self.rows]
            if layout.endswith("id") and (self.gold or at):
                rows = [row for row in rows if row["p"] or rng.random() < 0.5]
                rng.shuffle(rows)
            columns = ["id", "p"] if self.gold else [*rest, "p"]
            pattern, self.places[model] = write_shards(model, rows, columns, rng)
            arguments.insert(at, f"{model}={pattern}" if self.models[1:] else pattern)
        if layout == "gold by id" and not self.models[1:]:
            lacking = [row for row in self.rows if row["id"] not in self.places[model]]
            self.order = rows + lacking
        return " ".join(arguments)

    def check(self, found, expected, model):
        assert len(found) == len(expected)
        for ours, row in zip(found, expected, strict=True):
            assert place_of(ours) == self.places[model].get(row["id"])
            assert not self.gold or place_of(ours, "gold_") == self.gold[row["id"]]
            assert ours.get("id", row["id"]) == row["id"]
            assert ours["truth"] == self.label(row["y"])
            assert ours["prediction"] == self.label(row[model])
            for option, heading, key in (
                ("by", "region", "region"),
                ("weight", "weight", "w"),
                ("count", "count", "n"),
                ("groups", "group", "g"),
            ):
                cell = "" if row[key] is None else str(row[key])
                assert ours.get(heading) == (cell if option in self.has else None)


@pytest.mark.parametrize("layout", ["together", "gold by position", "gold by id"])
@pytest.mark.parametrize("seed", range(16))
def test_the_rows_are_those_that_the_report_counts_as_wrong(cli, request, layout, seed):
    if seed % 2:
        request.getfixturevalue("small_batches")
    case = Case(seed, MODELS[:1])
    line = f"eval {case.lay_out(layout)} {case.options} --errors {case.output}"
    report, found = run(cli, line), read(case.output)
    case.check(found, [r for r in case.order if case.counts(r) and not case.right(r, "old")], "old")
    assert ("id" in found[0]) == (layout != "gold by position")
    amount = sum(float(row.get("weight", 1)) * int(row.get("count", 1)) for row in found)
    assert amount == pytest.approx(report["total_weight"] * (1 - report["metrics"]["accuracy"]))


@pytest.mark.parametrize(
    "layout", ["together", "gold by position", "gold by id", "apart by position", "apart by id"]
)
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.heavy
def test_the_rows_are_those_that_a_comparison_counts_as_fixed_and_broken(
    cli, request, layout, seed
):
    if seed % 2:
        request.getfixturevalue("small_batches")
    case = Case(seed, MODELS)
    line = f"compare {case.lay_out(layout)} {case.options} --resamples 100 --errors {case.output}"
    report, found = run(cli, line), read(case.output)
    for model in MODELS[1:]:
        own = [row for row in found if row["model"] == model]
        rows = [
            r for r in case.rows if case.counts(r) and case.right(r, model) != case.right(r, "old")
        ]
        case.check(own, rows, model)
        assert [(each["change"], each["reference_prediction"]) for each in own] == [
            ("fixed" if case.right(r, model) else "broken", case.label(r["old"])) for r in rows
        ]
    assert_changes_agree(report, found, "old")


def assert_changes_agree(report, found, reference):
    ours = Counter()
    for row in found:
        ours[row["model"], row["change"]] += int(row.get("count", 1))
    theirs = Counter()
    for pair in report["pairs"]:
        if pair["reference"] == reference:
            theirs.update({(pair["model"], key): pair[key] for key in ("fixed", "broken")})
    assert ours == theirs
    assert ours


def test_the_report_is_the_same_and_the_bytes_are_with_any_threads(cli, small_batches):
    case = Case(3, MODELS[:1])
    line = f"eval {case.lay_out('gold by id')} {case.options}"
    written = set()
    for threads in (1, 4):
        previous = fm.set_num_threads(threads)
        try:
            for name in ("w.csv", "w.parquet"):
                assert run(cli, f"{line} --errors {name}") == run(cli, line)
                written.add(Path(name).read_bytes())
        finally:
            fm.set_num_threads(previous)
    assert len(written) == 2


def test_a_boolean_is_not_one_among_text(cli):
    pq.write_table(pa.table({"y": [True, False, None], "p": [1, 1, None]}), "a.parquet")
    line = "eval a.parquet --true y --pred p --unlabelled drop --errors w.csv"
    run(cli, line)
    assert lines()[1:] == ["a.parquet,2,0,1"]
    assert run(cli, f"{line} --label-type text")["metrics"]["accuracy"] == 0
    assert lines() == ["file,row,truth,prediction", "a.parquet,1,true,1", "a.parquet,2,false,1"]


def test_marks(cli):
    Path("a.csv").write_text("id,old,new\n1,true,1\n2,false,1.0\n3,,0\n4,1,0\n")
    run(cli, "eval a.csv --correct old --on id --missing wrong --errors w.csv")
    assert lines() == ["file,line,id,correct", "a.csv,3,2,0", "a.csv,4,3,"]
    run(cli, "compare a.csv --correct old,new --missing wrong --errors w.csv")
    assert lines() == [
        "model,change,file,line,reference_correct,correct",
        "new,fixed,a.csv,3,0,1",
        "new,broken,a.csv,5,1,0",
    ]
    assert "nothing is read" in cli("eval a.csv --gold a.csv --correct old --errors w.csv").err


@pytest.mark.parametrize(
    ("options", "cut"),
    [
        ("--threshold 0.3", 0.3),
        ("", 0.5),
        ("--max-bins 8", 0.5),
        ("--logits", 0),
        ("--pred p", None),
    ],
)
def test_one_score(cli, small_batches, options, cut):
    rng = random.Random(0)
    rows = [
        {"y": rng.choice(["ham", "spam", "skip"]), "p": rng.choice(["ham", "spam"])}
        | {"s": rng.choice([None, 0.125, 0.25, 0.375, 0.5, 0.75])}
        for _ in range(200)
    ]
    places = write("a.csv", rows)
    line = "eval a.csv --true y --score s --pos-label ham --ignore skip --missing drop"
    report = run(cli, f"{line} {options} --errors w.csv")
    expected = [
        f"a.csv,{number},{row['y']},{answer},{row['s']}"
        for row, (_, number) in zip(rows, places, strict=True)
        if row["s"] and row["y"] != "skip"
        if (answer := row["p"] if cut is None else "ham" if row["s"] >= cut else "spam") != row["y"]
    ]
    assert lines() == ["file,line,truth,prediction,score", *expected]
    assert len(expected) == round(report["n_samples"] * (1 - report["metrics"]["accuracy"]))


def test_a_score_for_each_class(cli):
    Path("a.csv").write_text("y,p_dog,p_cat\ncat,0.25,0.75\ncat,0.6,0.4\ndog,0.1,0.9\ndog,1,0\n")
    run(cli, "eval a.csv --true y --score p_dog,p_cat --errors w.csv")
    assert lines() == [
        "file,line,truth,prediction,top_score",
        "a.csv,3,cat,dog,0.6",
        "a.csv,4,dog,cat,0.9",
    ]


@pytest.mark.parametrize("kind", [np.float16, np.float32])
@pytest.mark.parametrize("output", ["w.csv", "w.parquet"])
def test_arrays_with_a_class_axis(cli, small_batches, kind, output):
    rng = np.random.default_rng(0)
    scores, truth = rng.normal(size=(3, 4, 20)).astype(kind), rng.integers(4, size=(3, 20))
    np.save("scores.npy", scores)
    np.save("y.npy", truth)
    run(cli, f"eval scores.npy --gold y.npy --class-axis 1 --logits --errors {output}")
    found, answers = read(output), scores.argmax(1).ravel()
    wrong = np.flatnonzero(answers != truth.ravel())
    assert [[int(r[key]) for key in ("row", "gold_row", "prediction")] for r in found] == [
        [at + 1, at + 1, answers[at]] for at in wrong
    ]
    assert [kind(row["top_score"]) for row in found] == list(scores.max(1).ravel()[wrong])


def test_models_with_a_threshold(cli):
    Path("a.csv").write_text("y,old,new\n1,0.2,0.7\n0,0.1,0.3\n0,0.4,0.5\n1,0.1,0.2\n")
    report = run(cli, "compare a.csv --true y --score old,new --threshold 0.5 --errors w.csv")
    assert lines() == [
        "model,change,file,line,truth,reference_prediction,prediction,reference_score,score",
        "new,fixed,a.csv,2,1,0,1,0.2,0.7",
        "new,broken,a.csv,4,0,0,1,0.4,0.5",
    ]
    assert_changes_agree(report, read("w.csv"), "old")


def label_lists(missing):
    rng = random.Random(1)

    def some():
        return rng.sample(["a", "b", "é"], rng.choice([0, 1, 1, 2, 3]))

    rows = [{"id": at, "y": some(), "old": some(), "new": some()} for at in range(150)]
    return [row | {"old": None} if missing and rng.random() < 0.2 else row for row in rows]


@pytest.mark.parametrize("missing", ["wrong", "drop"])
@pytest.mark.parametrize("form", FORMS)
def test_lists_of_labels(cli, small_batches, form, missing):
    write(f"a.{form}", rows := label_lists(missing))
    line = (
        f"eval a.{form} --true y --pred old --multilabel --labels a,b --missing {missing} --on id"
    )
    report = run(cli, f"{line} --errors w.csv")
    run(cli, f"{line} --errors w.parquet")
    expected = [
        (row["id"], row["y"], row["old"])
        for row in rows
        if (missing == "wrong" if row["old"] is None else set(row["old"]) != set(row["y"]))
    ]
    assert len(expected) == round(report["n_samples"] * (1 - report["metrics"]["accuracy"]))
    found = pq.read_table("w.parquet").to_pylist()
    assert [(int(row["id"]), row["truth"], row["prediction"]) for row in found] == expected
    cells = ([row[key] or "null" for key in ("id", "truth", "prediction")] for row in read("w.csv"))
    assert [tuple(map(json.loads, row)) for row in cells] == expected


def test_models_with_lists_of_labels(cli, small_batches):
    write("a.parquet", rows := label_lists(None))
    report = run(cli, "compare a.parquet --true y --pred old,new --on id --errors w.parquet")
    found = pq.read_table("w.parquet").to_pylist()
    assert_changes_agree(report, found, "old")
    for ours in found:
        cells = [ours[key] for key in ("truth", "reference_prediction", "prediction")]
        assert cells == [sorted(rows[ours["id"]][key]) for key in ("y", "old", "new")]
        assert (ours["change"] == "fixed") == (cells[0] == cells[2])


def test_indicators(cli):
    Path("a.csv").write_text("a,b,pa,pb,qa,qb\n1,0,1,0,1,1\n1,1,0,1,1,1\n0,0,,0,0,0\n")
    run(cli, "eval a.csv --true a,b --pred pa,pb --missing wrong --errors w.csv")
    assert lines()[1:] == ['a.csv,3,"[""a"", ""b""]","[""b""]"', "a.csv,4,[],"]
    report = run(cli, "compare a.csv --true a,b --pred pa,pb,qa,qb --where a=1 --errors w.csv")
    assert_changes_agree(report, read("w.csv"), "pa,pb")
    assert [row["prediction"] for row in read("w.csv")] == ['["a", "b"]'] * 2
    np.save("y.npy", [[1, 0], [0, 1]])
    np.save("p.npy", [[1, 0], [1, 0]])
    run(cli, "eval p.npy --gold y.npy --multilabel --errors w.csv")
    assert lines()[1:] == ['p.npy,2,y.npy,2,"[""1""]","[""0""]"']


TAGGED = """-DOCSTART- O O O

in O O O
New B-LOC B-LOC B-LOC
York I-LOC O I-LOC

Ada B-PER B-PER O
joined O O O
Acme B-ORG B-LOC B-LOC
"""


def test_entities(cli):
    Path("a.conll").write_text(TAGGED)
    run(cli, "eval a.conll --true 2 --pred 3 --entities --errors w.csv")
    assert lines() == [
        "file,line,first_token,last_token,text,truth,prediction",
        "a.conll,4,2,2,New,(none),LOC",
        "a.conll,4,2,3,New York,LOC,(none)",
        "a.conll,9,3,3,Acme,ORG,LOC",
    ]
    report = run(cli, "compare a.conll --true 2 --pred 3,4 --entities --errors w.csv")
    assert lines()[1:] == [
        "4,fixed,a.conll,4,2,2,New,(none),LOC,(none)",
        "4,fixed,a.conll,4,2,3,New York,LOC,(none),LOC",
        "4,broken,a.conll,7,1,1,Ada,PER,PER,(none)",
    ]
    assert_changes_agree(report, read("w.csv"), "3")


@pytest.mark.parametrize("form", ["conll", "jsonl"])
def test_entities_agree_with_their_counts(cli, small_batches, form):
    rng, tags = random.Random(0), ["O", "O", "B-X", "I-X", "B-Y"]
    truth = [rng.choices(tags, k=rng.randint(1, 6)) for _ in range(80)]
    answers = [[tag if rng.random() < 0.7 else rng.choice(tags) for tag in own] for own in truth]
    for name, sentences in (("gold", truth), ("p", answers)):
        write(f"{name}.jsonl", [{"id": at, "tags": own} for at, own in enumerate(sentences)])
        texts = ("".join(f"w{at} {tag}\n" for at, tag in enumerate(own, 1)) for own in sentences)
        Path(f"{name}.conll").write_text("\n" * (name == "gold") + "\n".join(texts))
    columns = "--true tags --pred tags --on id" * (form == "jsonl")
    report = run(cli, f"eval p.{form} --gold gold.{form} {columns} --entities --errors w.csv")
    found, text = read("w.csv"), lines(f"p.{form}")
    for each in report["classes"]:
        assert each["fn"] == sum(row["truth"] == each["label"] for row in found) > 0
        assert each["fp"] == sum(row["prediction"] == each["label"] for row in found) > 0
    for row in found:
        first, last = int(row["first_token"]), int(row["last_token"])
        if form == "conll":
            assert row["text"].split() == [f"w{at}" for at in range(first, last + 1)]
            assert text[int(row["line"]) - 1].startswith(f"w{first} ")
            assert int(row["gold_line"]) == int(row["line"]) + 1
        else:
            side, kind = (answers, "prediction") if row["truth"] == "(none)" else (truth, "truth")
            own = side[int(row["id"])][first - 1 : last]
            assert {tag[2:] for tag in own} == {row[kind]}


@pytest.mark.parametrize(
    ("name", "text", "places"),
    [
        ("a.csv", "# by a model\ny,p\na,b\n\n,\ny,p\na,a\nb,a", "line 3 8"),
        ("a.csv", "y,p\ra,a\ra,b\r\rb,a\r", "line 3 5"),
        ("a.csv", "y,p\na,a\na,a\na,a\n\na,b\rb,a\n", "line 6 6"),
        ("a.csv", "y,p\r\r\na,a\r\r\na,b\r\r\nb,a\r\r\n", "line 3 4"),
        ("a.csv", "# by a model\r\r\ny,p\r\r\na,b\r\r\na,a\r\r\n", "line 3"),
        ("a.csv", 'y,p,"x\ry"\na,b,1\na,a,"u\rv"\nb,a,1\n', "line 2 4"),
        ("a.json", '[{"y": 1, "p": 1},\n\n{"y": 1,\n"p": 2}, {"y": 2, "p": 1}]', "item 2 3"),
    ],
)
def test_places_are_those_of_messages(cli, name, text, places):
    Path(name).write_bytes(text.encode())
    run(cli, f"eval {name} --true y --pred p --errors w.csv")
    assert [line.split(",")[1] for line in lines()] == places.split()


def test_a_row_on_the_line_of_the_header_is_not_lost(cli):
    Path("a.csv").write_bytes(b"y,p\ra,b\na,a\nb,b\n")
    done = cli("eval a.csv --true y --pred p")
    assert done.status == 2
    assert "a.csv, line 1: a carriage return alone ends the header" in done.err


def test_the_lines_of_a_workbook_are_its_rows(cli):
    pytest.importorskip("fastexcel")
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [[], ["y", "p", "a\nremark"], ["a", "b", "x\ny\nz"], [], ["b", None, "q"]]:
        book.active.append(row)
    book.save("a.xlsx")
    assert "a.xlsx, line 5" in cli("eval a.xlsx --true y --pred p").err
    run(cli, "eval a.xlsx --true y --pred p --missing wrong --errors w.csv")
    assert lines()[1:] == ["a.xlsx,3,a,b", "a.xlsx,5,b,"]


def test_two_objects_on_a_line_have_no_place(cli):
    Path("a.jsonl").write_text(
        '{"y": 1, "p": 1}\n' * 20_000 + '{"y": 1, "p": 2} {"y": 2, "p": 1}\n'
    )
    done = cli("eval a.jsonl --true y --pred p --errors w.csv")
    assert done.status == 2
    assert "a.jsonl, line 20,001: not valid JSON" in done.err


def test_standard_input(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"y,p\n1,1.0\n-1,1\n")))
    monkeypatch.setattr("fastmetrics._reports.outputs._file_at", lambda _: None)  # it has no number
    run(cli, "eval - --true y --pred p --errors w.csv")
    assert lines() == ["file,line,truth,prediction", "standard input,3,-1,1"]


def test_cells_stay_text_in_a_spreadsheet_and_as_they_are_in_parquet(cli):
    row = {"=id": "@me", "y": "=1+1", "p": "né\tx", "by": "+47", "g": "-x"}
    write("+a.parquet", [row])
    line = "eval +a.parquet --true y --pred p --on =id --by by --groups g --errors"
    run(cli, f"{line} w.csv")
    assert lines() == [
        "\ufefffile,row,'=id,by,truth,prediction,group",
        r"'+a.parquet,1,'@me,'+47,'=1+1,né\tx,'-x",
    ]
    run(cli, f"{line} w.parquet")
    assert list(read("w.parquet")[0].values()) == [
        "+a.parquet",
        "1",
        "@me",
        "+47",
        "=1+1",
        "né\tx",
        "-x",
    ]


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("-5", "-5"),
        ("-5+1", "'-5+1"),
        ("-007", "'-007"),
        ("x;=2+2", "x;'=2+2"),
        ('x;"@a"', 'x;\'"@a"'),
        ("a; - b", "a; - b"),
        ("\uff1d4", "'\uff1d4"),
    ],
)
def test_only_what_a_spreadsheet_could_run_gets_an_apostrophe(cli, text, cell):
    write("a.parquet", [{"id": text, "y": "a", "p": text}])
    run(cli, "eval a.parquet --true y --pred p --on id --errors w.csv")
    assert [(row["id"], row["prediction"]) for row in read("w.csv")] == [(cell, cell)]


def test_headings_never_collide(cli):
    Path("a.csv").write_text("line,Truth,by_truth,seed,x,y,p\n7,a,b,c,d,1,2\n")
    run(
        cli, "eval a.csv --true y --pred p --on line,seed --by Truth,by_truth,seed,5 --errors w.csv"
    )
    assert lines() == [
        "file,line,id_line,seed,by_Truth,by_by_truth,by_5,truth,prediction",
        "a.csv,2,7,c,a,b,d,1,2",
    ]


def test_slices_are_spelled_as_in_the_report(cli):
    Path("size=2.0").mkdir()
    Path("size=2").mkdir()
    for folder, unit in (("size=2.0", "s"), ("size=2", "ns")):
        days = pa.array([datetime.datetime(2024, 1, 2, 3)] * 2, pa.timestamp(unit))
        table = pa.table({"y": [1, 2], "p": [1, 1], "day": days, "flag": [True, True]})
        pq.write_table(table, f"{folder}/a.parquet")
    report = run(cli, "eval 'size=*' --true y --pred p --by size,day,flag --errors w.parquet")
    keys = pq.read_table("w.parquet", columns=["size", "day", "flag"]).to_pylist()
    assert keys == [report["slices"][0]["key"]] * 2


def test_shards_of_other_types_share_one_schema(cli):
    write("a-1.parquet", [{"id": 1, "y": 1, "p": 2, "w": 1, "g": 5, "n": 2}])
    write("a-2.parquet", [{"id": "x", "y": 2, "p": 1, "w": 0.5, "g": "k", "n": 1}])
    line = "eval 'a-*' --true y --pred p --on id --weight w --groups g --count n"
    run(cli, f"{line} --errors w.parquet")
    assert pq.read_table("w.parquet").drop_columns(["file", "row"]).to_pydict() == {
        "id": ["1", "x"],
        "truth": [1, 2],
        "prediction": [2, 1],
        "weight": [1.0, 0.5],
        "count": [2, 1],
        "group": ["5", "k"],
    }


@pytest.mark.parametrize("more", ["", "--where y=7 --save counts"])
def test_a_header_with_no_wrong_row(cli, more):
    Path("a.csv").write_text("y,p,k\n1,1,a\n0,0.0,b\n")
    for name in ("w.csv", "w.parquet"):
        assert cli(f"eval a.csv --true y --pred p --by k {more} --errors {name}").status == 0
    assert lines() == ["file,line,k,truth,prediction"]
    table = pq.read_table("w.parquet")
    assert (table.column_names, len(table)) == (lines()[0].split(","), 0)


def test_a_failed_gate_still_writes(cli):
    Path("a.csv").write_text("y,old,new\n" + "1,1,0\n0,0,1\n" * 20)
    assert cli("eval a.csv --true y --pred new --require 'accuracy>0' --errors e.csv").status == 1
    assert cli("compare a.csv --true y --pred old,new --fail-if-worse --errors c.csv").status == 1
    assert len(read("e.csv")) == len(read("c.csv")) == 40


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("eval a.csv --pred p --errors w.xlsx", "ends in .csv or .parquet"),
        ("eval a.csv --pred p --errors a.csv", "would overwrite an input"),
        ("eval a.csv --pred p --errors w.csv -o w.csv", "must name different files"),
        ("eval a.csv --pred p --errors no/w.csv", "a folder that exists"),
        ("eval a.csv --pred p --errors w.csv --dask tcp://127.0.0.1:1", "goes without --dask"),
        ("compare a.csv --score p,q --errors w.csv", "needs --threshold"),
        ("eval a.csv --pred p --on absent --errors w.csv", "no column 'absent' for --on"),
        ("eval a.csv --pred q --errors w.csv", "empty cell"),
        ("eval a.csv --pred p --require 'f1[cat]>0' --errors w.csv", "no class 'cat'"),
    ],
)
def test_a_refusal_leaves_the_files_as_they_were(cli, tmp_path, monkeypatch, line, message):
    monkeypatch.setattr("fastmetrics._bulk.run.count_files", pytest.fail)
    before = {"a.csv": "y,p,q\n1,0,1\n0,0,\n", "w.csv": "earlier"}
    for name, text in before.items():
        Path(name).write_text(text)
    done = cli(f"{line} --true y")
    assert done.status == 2
    assert message in done.err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before


def test_the_file_that_takes_standard_output_is_refused(capsys, monkeypatch):
    Path("a.csv").write_text("y,p\n1,0\n")
    with Path("w.csv").open("w") as report, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", report)
        assert main(["eval", "a.csv", "--true", "y", "--pred", "p", "--errors", "w.csv"]) == 2
    assert "takes the report from standard output" in capsys.readouterr().err
    assert lines() == []


def test_a_full_disk_names_the_file(cli, monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    Path("a.csv").write_text("y,p\n1,0\n")
    monkeypatch.setattr("tempfile.TemporaryFile", lambda **_: Full())
    done = cli("eval a.csv --true y --pred p --errors w.csv")
    assert done.status == 2
    assert "w.csv: No space left on device" in done.err


@pytest.mark.parametrize("name", ["w.csv", "w.parquet"])
def test_an_interruption_leaves_no_draft(cli, tmp_path, monkeypatch, name):
    def interrupted(_):
        assert list(tmp_path.glob(".*.tmp"))
        raise KeyboardInterrupt

    Path("a.csv").write_text("y,p\n1,0\n")
    monkeypatch.setattr(WrongRows, "tables", interrupted)
    assert cli(f"eval a.csv --true y --pred p --errors {name}").status == 130
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_the_manual_shows_the_first_lines_of_each_file(cli):
    shutil.copytree(ROOT / "examples", "examples")
    page = (ROOT / "docs/wrong-rows.md").read_text(encoding="utf-8")
    examples = re.findall(r"(?s)```sh\nfastmetrics (.*?)\n```\s+```csv\n(.*?)```", page)
    assert len(examples) == 3
    for line, shown in examples:
        run(cli, line)
        assert Path(line.split()[-1]).read_text(encoding="utf-8").startswith(shown)


def test_memory_does_not_grow_with_the_wrong_rows(cli, monkeypatch):
    monkeypatch.setattr("fastmetrics._readers.typed.BATCH_ROWS", 1 << 13)

    def peak(rows):
        np.save("y.npy", np.arange(rows) % 3)
        np.save("p.npy", np.arange(1, rows + 1) % 3)
        tracemalloc.start()
        try:
            run(cli, "eval p.npy --gold y.npy --errors w.parquet")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    previous = fm.set_num_threads(1)
    try:
        few, many = peak(1 << 16), peak(1 << 19)
    finally:
        fm.set_num_threads(previous)
    assert pq.read_metadata("w.parquet").num_rows == 1 << 19
    assert many < few + (1 << 21)
