"""Which files a source stands for, and JSON and workbooks as programs write them."""

import bz2
import io
import json
import os
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

import fastmetrics as fm
from fastmetrics._readers import jsonl, text
from fastmetrics._readers.batch import ColumnRequest, Format, ReadAs
from fastmetrics._readers.sources import Source

HALF = "t,p\na,a\nb,a\n"
pytestmark = pytest.mark.filterwarnings(
    "ignore:(Left out|Counted once|Read the sheet|.*for titles)"
)
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="links need privileges")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100)
    monkeypatch.setattr(text, "_SAMPLE_BYTES", 100)


def write(path, content=HALF):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def evaluate(source, true="t", pred="p", **options):
    return fm.evaluate(source, true=true, pred=pred, **options)


def figures(source, *columns, **options):
    found = evaluate(source, *columns, **options)
    return found.n_samples, found.accuracy()


def notes(source):
    form = Format()
    with Source(source, [ColumnRequest("t", ReadAs.LABEL, "--true")], form):
        return " ".join(form.notes.sentences())


@pytest.mark.parametrize(
    "source", ["d", "d/t", "d/t/k=1", "d/**/*.csv", ["d/t/k=1/a.csv", "d/t/k=1/b.csv"]]
)
@pytest.mark.parametrize(
    ("mark", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/x", "Hudi"),
    ],
)
def test_tables_with_a_log_are_refused(source, mark, kind):
    for path in (mark, "k=1/a.csv", "k=1/b.csv"):
        write(f"d/t/{path}")
    with pytest.raises(ValueError, match=f"{kind} table.*to fastmetrics.evaluate"):
        evaluate(source)
    assert figures("d/t/k=1/a.csv") == (2, 0.5)


def test_a_folder_takes_in_compressed_shards_and_dask_parts():
    write("d/0.part")
    write("d/a.csv.bz2", bz2.compress(HALF.encode()))
    write("d/b.csv.zst", pa.compress(HALF.encode(), "zstd", asbytes=True))
    write("d/download.csv.part")
    assert figures("d") == (6, 0.5)
    assert "download.csv.part" in notes("d")


@needs_links
def test_a_file_counts_once_in_each_partition():
    write("blob")
    for model in "ab":
        Path(f"d/model={model}").mkdir(parents=True)
        Path(f"d/model={model}/x.csv").symlink_to("../../blob")
    assert figures("d") == (4, 0.5)
    assert figures(["blob", "./blob"]) == (2, 0.5)
    assert "Counted once" in notes(["blob", "./blob"])


@needs_links
@pytest.mark.parametrize("source", ["d", "d/**/*.csv", "d/**"])
def test_loops_of_links_are_not_followed(source):
    write("d/sub/a.csv")
    for link, target in [("d/one", "."), ("d/two", "."), ("d/sub/up", "..")]:
        Path(link).symlink_to(target)
    assert figures(source) == (2, 0.5)


def test_folders_give_weights_and_ids():
    write("d/w=1/a.csv", "t,p\na,b\n")
    write("d/w=3/a.csv", "t,p\na,a\n")
    assert figures("d", weight="w")[1] == 0.75
    assert figures("d", gold=write("gold.csv", "w,t\n3,a\n1,b\n"), on="w") == (2, 1.0)
    write("d/w=x/a.csv")
    with pytest.raises(ValueError, match=r"w=x.*needs a number"):
        evaluate("d", weight="w")


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be replaced")
@pytest.mark.parametrize("replaced", [True, False])
@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "arrow", "npy"])
def test_a_file_that_changes_is_refused(kind, replaced):
    def save(path):
        table = pa.table({"t": [1, 2, 3]})
        {
            "csv": lambda: write(path, "1\n2\n3\n"),
            "jsonl": lambda: write(path, lines(table.to_pylist())),
            "parquet": lambda: pa.parquet.write_table(table, path),
            "arrow": lambda: pa.feather.write_feather(table, path),
            "npy": lambda: np.save(path, [1, 2, 3]),
        }[kind]()
        return path

    wanted = {"t": ColumnRequest(None, ReadAs.LABEL, "--true")}
    with Source([save(f"a.{kind}"), save(f"b.{kind}")], [*wanted.values()], Format()) as source:
        first, second = source.pieces(wanted)
    if replaced:
        Path(save(f"c.{kind}")).replace(f"a.{kind}")
    else:
        os.truncate(f"a.{kind}", 4)
    assert second().size == 3
    with pytest.raises(ValueError, match=f"a.{kind} changed while"):
        first()


def test_long_integers_among_floats_stay_whole():
    big = 2**53 + 1
    rows = [{"t": 1.0, "p": 1}, {"t": big, "p": big}, {"t": big, "p": big - 1}]
    assert figures(write("a.jsonl", lines(rows))) == (3, 2 / 3)


RECORDS = [{"t": 'é "}],\n', "p": p, "more": [{}]} for p in ['é "}],\n', "b"] * 50]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_array_may_be_longer_than_any_line(small_blocks, monkeypatch, indent, encoding):
    monkeypatch.setattr(text, "LONGEST_LINE", 1000)
    content = json.dumps(RECORDS, indent=indent, ensure_ascii=False).encode(encoding)
    assert figures(write("a", content)) == (100, 0.5)


@pytest.mark.parametrize(
    ("end", "message"),
    [("", "item 100: the array is truncated"), (",3]", "item 101"), ("][]", "goes on after")],
)
def test_a_broken_array_is_refused(small_blocks, end, message):
    with pytest.raises(ValueError, match=message):
        evaluate(write("a.json", json.dumps(RECORDS)[:-1] + end))


def test_dotted_paths():
    rows = [
        {"doc": {"t": "a", "p": p, "a.b": {"c": p}}, "doc.p": "a", "out": [["z", p]]}
        for p in "aaab"
    ]
    path = write("a.jsonl", lines([*rows, {"doc": {"t": "a"}, "doc.p": "a", "out": []}]))
    assert figures(path, "doc.t", "doc.p") == (5, 1.0)
    for pred in ("out.0.1", "doc.a.b.c", "Doc.A.b.C"):
        assert figures(path, "doc.t", pred, missing="wrong") == (5, 0.6)
    with pytest.raises(ValueError, match=r"no column 'out\.1'"):
        evaluate(path, "doc.t", "out.1")


def test_nested_objects_are_read_by_pyarrow(monkeypatch):
    monkeypatch.delattr(jsonl, "_array_of")
    rows = [{"doc": {"t": 1, "in": {"p": p}}} for p in (1, 1, 1, 2)] + [
        {"doc": {"t": 1, "in": None}}
    ]
    assert figures(write("a.jsonl", lines(rows)), "doc.t", "doc.in.p", missing="wrong") == (5, 0.6)


@pytest.mark.parametrize("piped", [False, True])
def test_a_key_first_seen_late(small_blocks, monkeypatch, piped):
    content = lines([{"t": "a"}] * 75 + [{"t": "a", "p": "a"}] * 25)

    def source():
        monkeypatch.setattr(
            sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content.encode())))
        )
        return "-" if piped else write("a.jsonl", content)

    assert figures(source(), missing="wrong") == (100, 0.25)
    with pytest.raises(ValueError, match=r"no column 'q'.*its columns are 't'"):
        evaluate(source(), pred="q", missing="wrong")
    with Source(source(), [], Format()) as opened:
        assert opened.has("p")
        assert not opened.has("q")


def test_a_workbook():
    pytest.importorskip("fastexcel")
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["About this run"])
    sheet = book.create_sheet("rows")
    rows = [["007", "007", 1e-12], ["NA", "NA", 2e-12], [7, 7, 3e-12], ["007", 7, 2e-12]]
    for row in [["Results, final"], [], ["t", "p", "w"], *rows]:
        sheet.append(row)
    book.save("a.xlsx")
    assert figures("a.xlsx") == (4, 0.75)
    assert figures("a.xlsx", weight="w")[1] == pytest.approx(0.75)
    assert "Read the sheet 'rows' of a.xlsx, and left out 'Sheet'" in notes("a.xlsx")
