"""No row is lost, invented or paired wrongly: the file is read rightly, or the cause is named."""

import gzip
import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import fastmetrics as fm
from fastmetrics._readers import json_array, text

FRAME = pd.DataFrame({"y": list("abab"), "p": list("abaa")})
NAMED = "--true y --pred p"


def write(path, content):
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.fixture
def read(cli):
    """The rows, the accuracy and the notes of a file."""

    def run(content, options=NAMED, name="f"):
        if content is not None:
            write(name, content)
        done = cli(f"eval {name} {options} --format json")
        assert done.status == 0, done.err
        return done.json["n_samples"], done.json["metrics"]["accuracy"], done.err

    return run


@pytest.fixture
def refusal(cli):
    def run(content, options=NAMED, name="f"):
        if content is not None:
            write(name, content)
        done = cli(f"eval {name} {options}")
        assert (done.status, done.out) == (2, "")
        return done.err

    return run


@pytest.fixture(params=["small", "large"])
def blocks(request):
    if request.param == "small":
        request.getfixturevalue("small_batches")


def save(frame, path):
    if path.endswith("jsonl"):
        frame.to_json(path, orient="records", lines=True)
    else:
        (frame.to_csv if path.endswith("csv") else frame.to_parquet)(path, index=False)


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("ids", [np.arange(60), [f"é{n}" for n in range(60)], np.arange(60) // 2])
def test_models_whose_ids_are_in_another_order(cli, blocks, kind, ids):
    rows = pd.DataFrame({"item": ids, "y": [0, 1] * 30, "p": [0, 1, 1] * 20})
    save(rows, "a.csv")
    save(rows, f"same.{kind}")
    save(rows.iloc[[*range(24), 58, 59, *range(26, 58), 24, 25]], f"moved.{kind}")
    save(rows.assign(item=np.arange(60) + 1), f"other.{kind}")
    done = cli(f"compare a.csv same.{kind} moved.{kind} other.{kind} {NAMED} --format json")
    (note,) = done.json["notes"]
    assert note.startswith(f"moved.{kind} and a.csv are paired by position")
    assert "'item' has the same ids in another order: 4 rows" in note
    assert "--on" in note


@pytest.mark.parametrize("row_group_size", [None, 7000])
@pytest.mark.parametrize("kind", [int, str])
def test_two_ids_swapped_at_the_end_of_parquet_files_are_found(tmp_path, kind, row_group_size):
    ids = np.random.default_rng(0).permutation(30_000).astype(kind)
    gold, same, moved = (tmp_path / f"{name}.parquet" for name in ("gold", "same", "moved"))
    for path, own in ((gold, ids), (same, ids), (moved, ids[[*range(29_998), -1, -2]])):
        table = pa.table({"y": np.arange(ids.size) % 2, "id": own})
        pa.parquet.write_table(table, path, row_group_size=row_group_size)
    assert fm.reports.evaluate(same, gold=gold, true="y", pred="y").to_dict()["notes"] == []
    with pytest.warns(UserWarning, match="'id' has the same ids in another order: 2 rows"):
        fm.evaluate(moved, gold=gold, true="y", pred="y")


def test_predictions_and_gold_whose_ids_are_in_another_order(cli, monkeypatch):
    gold = pd.DataFrame({"id": [1, 2, 3, 4], "y": [1, 0, 1, 0]})
    answers = pd.DataFrame({"id": [2.0, 1.0, 4.0, 3.0], "y": [0, 1, 0, 1]})
    with pytest.warns(UserWarning, match="'id' has the same ids in another order.*--on"):
        assert fm.evaluate(answers, gold=gold, true="y", pred="y").accuracy() == 0
    assert fm.evaluate(answers, gold=gold, true="y", pred="y", on="id").accuracy() == 1
    assert fm.evaluate(answers[["y"]], gold=gold, true="y", pred="y").accuracy() == 0
    save(gold, "gold.parquet")
    for command in ("eval - --pred y", "threshold - --score y"):
        pipe(monkeypatch, answers.to_csv(index=False).encode())
        done = cli(f"{command} --gold gold.parquet --true y --format json")
        assert "with --on" in done.err


def test_labels_and_odd_columns_raise_no_alarm(cli):
    rows = pd.DataFrame({"y": [0, 1] * 30, "p": [0, 1] * 30, "topic": list("abc") * 20})
    rows = rows.assign(id=range(60), spans=[[1]] * 60, meta=[{"a": 1}] * 60)
    save(rows, "a.jsonl")
    later = rows.assign(p=[1, 0] * 30, topic=list("cab") * 20)
    Path("b").mkdir()
    save(later[:20], "b/1.parquet")
    save(later[20:40].drop(columns="id"), "b/2.jsonl")
    save(later[40:].assign(id=[{"a": 1}] * 20), "b/3.jsonl")
    done = cli(f"compare a.jsonl b {NAMED} --format json")
    assert (done.status, done.json["notes"]) == (0, [])


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("name", ["f", "f.json.gz"])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "values"])
def test_pandas_json_layouts_are_named(refusal, blocks, orient, name, indent):
    content = pd.concat([FRAME] * 30, ignore_index=True).to_json(orient=orient, indent=indent)
    said = refusal(gzip.compress(content.encode()) if name[1:] else content, name=name)
    assert f"orient='{orient}'" in said
    assert "orient='records'" in said


def test_a_layout_is_named_however_long_its_line(refusal, small_batches, monkeypatch):
    for module in (text, json_array):
        monkeypatch.setattr(module, "LONGEST_LINE", 500)
    assert "orient='split'" in refusal(pd.concat([FRAME] * 99).to_json(orient="split"))


@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        ({"y": [0, 1, 1], "p": [1, 0, 1]}, NAMED, "object of columns"),
        ({"y": [0, 1], "p": [1, 0]}, NAMED, "object of columns"),
        ({"y": [0, 1, 1], "p": [1, 0]}, NAMED, "object of columns"),
        ({"run": "a", "y": [0, 1], "p": [1, 0]}, NAMED + " --by run", "object of columns"),
        ({"y": [0, 1], "s": [0.1, 0.9]}, "--true y --score s", "object of columns"),
        ({"y": [["O"]], "p": [["O"]]}, NAMED + " --entities", "object of columns"),
        ({"run": "a", "data": [{"y": 1, "p": 1}]}, NAMED, "rows in an array"),
        ([["a", "a"], ["b", "a"]], "--true 1 --pred 2", "array of arrays"),
        ([1, 0], NAMED, "array of values"),
    ],
)
def test_json_that_has_no_object_for_each_row(refusal, value, options, message):
    assert message in refusal(json.dumps(value), options, "f.json")
    assert "valid" not in refusal(json.dumps(value, indent=1), options, "f.json")


def test_one_row_of_json_is_still_read(read, refusal):
    row = {"y": ["a", "b"], "p": ["b", "a"]}
    assert read(json.dumps(row), name="f.jsonl")[:2] == (1, 1)
    assert read(json.dumps(row), NAMED + " --multilabel") == (1, 1, "")
    assert read('{"y": ["a", "b"], "p": ["a"]}')[:2] == (1, 0)
    assert read('{"doc": {"y": 1, "p": 1}}', "--true doc.y --pred doc.p")[:2] == (1, 1)
    assert "jq -c" in refusal(json.dumps(row, indent=1) * 2)


def saved(kind, rows, **columns):
    table, sink = pa.table({"y": [0, 1] * rows, "p": [0, 0] * rows, **columns}), io.BytesIO()
    if kind == "parquet":
        pa.parquet.write_table(table, sink, write_page_index=True, row_group_size=8)
    elif kind == "npy":
        np.save(sink, np.arange(rows))
    else:
        options = pa.ipc.IpcWriteOptions(compression="zstd" if "zstd" in kind else None)
        new = pa.ipc.new_stream if "stream" in kind else pa.ipc.new_file
        with new(sink, table.schema, options=options) as writer:
            writer.write_table(table, 8)
    return sink.getvalue()


def pipe(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))


@pytest.mark.parametrize("sizes", [(3, 3), (1, 900), (900, 1), (3, 0), (0, 3)])
@pytest.mark.parametrize("kind", ["parquet", "file", "zstd file", "npy"])
def test_files_joined_by_cat_are_refused(refusal, monkeypatch, kind, sizes):
    content = b"".join(saved(kind, rows) for rows in sizes)
    assert "joined by cat" in refusal(content)
    pipe(monkeypatch, content)
    assert "joined by cat" in refusal(None, name="-")
    assert "decompress it" in refusal(gzip.compress(content))


@pytest.mark.parametrize("kind", ["stream", "zstd stream"])
def test_streams_joined_by_cat_are_read(read, refusal, monkeypatch, kind):
    content = saved(kind, 3) + saved(kind, 20) + saved(kind, 1) + b"\n"
    assert read(content)[:2] == (48, 0.5)
    pipe(monkeypatch, content)
    assert read(None, name="-")[:2] == (48, 0.5)
    assert "columns differ" in refusal(saved(kind, 3) + saved(kind, 1, more=[1, 2]))
    assert "joined by cat" in refusal(saved(kind, 3) + saved("parquet", 1))


BODY = "| a | a |\n| b | b |\n| a | a |\n| b | a |\n"
BARE = "a   a\nbb  bb\na   a\nbb  a\n"
RULED = {
    "markdown": "| y | p |\n|---|---|\n" + BODY,
    "centred": "| y | p |\r\n| :-: |:--:|\r\n" + BODY,
    "short": "| y | p |\n|-|-|\n" + BODY,
    "psql": " y | p\n---+---\n a | a\n b | b\n a | a\n b | a\n(4 rows)\n\n",
    "mysql": f"+---+---+\n| y | p |\n+---+---+\n{BODY}+---+---+\n4 rows in set (0.00 sec)\n",
    "grid": "+---+---+\n| y | p |\n+===+===+\n" + BODY.replace("\n", "\n+---+---+\n"),
    "box": f"┌───┬───┐\n| y | p |\n├───┼───┤\n{BODY}└───┴───┘\n",
    "tabulate": "y   p\n--- ---\n" + BARE,
    "one line": "Results\n=======\n\ny   p\n-----\n" + BARE,
    "rst": f"=== ===\ny   p\n=== ===\n{BARE}=== ===",
    "quoted": '"y","p"\n"---","---"\na,a\nb,b\na,a\nb,a\n',
    "sqlcmd": "y,p\n---,----\n"
    + BARE.replace("   ", ",").replace("  ", ",")
    + "\n(4 rows affected)\n",
}


@pytest.mark.parametrize("form", RULED)
def test_rules_are_no_rows(read, blocks, form):
    assert read(RULED[form])[:2] == (4, 0.75)


def test_rules_and_columns_by_number(read, refusal):
    assert "--header" in refusal(RULED["tabulate"], "--true 1 --pred 2")
    assert read(RULED["tabulate"], "--true 1 --pred 2 --header")[:2] == (4, 0.75)
    assert read(f"--- ---\n{BARE}--- ---\n", "--true 1 --pred 2")[:2] == (4, 0.75)


@pytest.mark.parametrize("rows", ["-,-\n+,-", "-|-\n+|-", "---,---\n+++,---", "a,b\n---,---"])
def test_dashes_may_be_labels(read, rows):
    assert read(("y|p\n" if "|" in rows else "y,p\n") + rows + "\n")[:2] == (2, 0.5)


COUNTS = "y,p,n\ncat,cat,40\ncat,dog,10\ndog,dog,45\ndog,cat,5\n"


@pytest.mark.parametrize("foot", ["Total,Total,100", "Grand total,,100\n,,\n", '"Sum",-,100\r\n'])
def test_a_row_that_sums_the_others_is_left_out(read, foot):
    rows, accuracy, notes = read(COUNTS + foot, NAMED + " --count n")
    assert (rows, accuracy) == (100, 0.85)
    assert "line 6: left out the last row" in notes
    assert "move it" in notes


def test_a_total_with_nothing_to_count_is_left_out(read):
    assert read(COUNTS + "Total,,100\n")[:2] == (4, 0.5)


def test_a_total_that_may_be_a_class_is_counted(read, blocks):
    rows, _, notes = read("y,p\n" + "a,a\n" * 200 + "Total,Total\n")
    assert rows == 201
    assert "line 202: the last row, 'Total', is counted" in notes
    assert read("y,p\ntotal,total\na,a\ntotal,total\n") == (3, 1, "")


@pytest.mark.parametrize("word", ["ALL", "sum", "Total"])
def test_a_class_whose_count_is_a_sum_by_chance_is_kept(read, word):
    content = f"y,p,n\nAML,AML,30\nAML,{word},2\n{word},{word},32\n"
    assert read(content, NAMED + " --count n") == (64, 62 / 64, "")


@pytest.mark.parametrize("first", ["subtotal,tax", "tax,total"])
def test_a_blank_prediction_proves_no_total(read, first):
    assert read(f"y,p\n{first}\ntax,tax\ntotal,\n", NAMED + " --missing wrong")[:2] == (3, 1 / 3)


RULES = [f"{stroke * 4},{stroke * 4}" for stroke in "_~\N{EM DASH}"]


@pytest.mark.parametrize(
    "foot",
    ["----,----", *RULES, "Total,2,2\nMean,0.67,0.67", "Total (n=3),2,2", "Subtotal,2,2"],
)
def test_a_doubtful_foot_is_counted_aloud(read, foot):
    top = "y,p\n1,1\n0,1\n1,0\n" if foot.count(",") == 1 else "id,y,p\na,1,1\nb,0,1\nc,1,0\n"
    rows, _, notes = read(top + foot + "\n", NAMED + " --label-type text")
    assert rows == 4 + foot.count("\n")
    assert "line 5: the " in notes
    assert "is counted" in notes


@pytest.mark.parametrize("rule", RULES)
def test_an_unusual_rule_under_the_header_is_counted_aloud(read, rule):
    assert "line 2: the dashes are counted" in read(f"y,p\n{rule}\n" + "a,a\n" * 9)[2]


def test_dashes_on_a_scale_are_labels(read):
    assert read("y,p\n---,---\n+++,+++\n+,+\n")[0] == 3
    assert read("y,p\n+++,+++\n+,+\n---,---\n") == (3, 1, "")
    assert read("y,p\n------,------\n+,+\n-,-\n")[0] == 2


def test_an_object_of_columns_in_an_array(read, refusal):
    assert "object of columns" in refusal('[{"y": ["a", "b", "b"], "p": ["b", "a", "a"]}]')
    assert "counted as one row" in read('[{"y": ["a", "b"], "p": ["b", "a"]}]')[2]
    assert read('[{"y": "a", "p": "a"}]') == (1, 1, "")


@pytest.mark.parametrize("second", ["O O B-ORG", "O B-ORG", "\nO O B-ORG"])
def test_a_sentence_of_tags_on_each_line(cli, refusal, second):
    write("f", f"B-PER I-PER B-LOC\n{second}\n")
    assert "each line may be a sentence" in refusal(None, "--gold f --entities")


def test_columns_of_tags_need_no_tokens(cli):
    write("f", "B-PER B-PER\nO O\nB-LOC O\n")
    found = cli("eval f --true 1 --pred 2 --entities --format json").json
    assert found["metrics"]["f1_micro"] == pytest.approx(2 / 3)


def workbook(rows, column=1, **cells):
    pytest.importorskip("fastexcel")
    book, sink = pytest.importorskip("openpyxl").Workbook(), io.BytesIO()
    for number, row in enumerate(rows, 1):
        for at, value in enumerate(row, column):
            book.active.cell(number, at, value)
    for place, value in cells.items():
        book.active[place] = value
    book.save(sink)
    return sink.getvalue()


def test_a_workbooks_columns_are_numbered_from_a(read, refusal):
    rows = [["a", "a", "b"], ["b", "a", "a"]]
    assert read(workbook(rows, 2), "--true 2 --pred 3")[:2] == (2, 0.5)
    assert read(workbook([[*"ypq"], *rows], 3), "--true 3 --pred 4 --header")[:2] == (2, 0.5)
    assert read(workbook([[*"ypq"], *rows], 3))[:2] == (2, 0.5)
    assert "column 1 is empty" in refusal(workbook(rows, 2), "--true 1 --pred 2")


def test_a_workbooks_errors_are_noted(read):
    rows = [["y", "p"], [1, 1], ["#N/A", "#N/A"], [0, "#DIV/0!"]]
    count, accuracy, notes = read(workbook(rows), NAMED + " --missing wrong")
    assert (count, accuracy) == (2, 0.5)
    assert "3 errors, such as #N/A in A3" in notes
    assert "1 row blank" in notes


def test_a_stray_cell_is_named(read, refusal):
    assert "XFD1048576" in refusal(workbook([["y", "p"], [1, 1]], XFD1048576=" "))
    assert read(workbook([["y", "p"], [1, 1]], AZ90=" "))[:2] == (1, 1)


def test_a_stray_cell_on_another_sheet_is_passed_over(read):
    book = pytest.importorskip("openpyxl").load_workbook(
        io.BytesIO(workbook([["remarks"]], XFD1048576=" "))
    )
    sheet = book.create_sheet("rows")
    for row in (["y", "p"], [1, 1], [0, 1]):
        sheet.append(row)
    book.save("f.xlsx")
    rows, accuracy, notes = read(None, name="f.xlsx")
    assert (rows, accuracy) == (2, 0.5)
    assert "XFD1048576" in notes


def test_letters_as_marks(read):
    assert read("ok\nt\nF\nT\ntrue\n", "--correct ok")[:2] == (4, 0.75)


@pytest.mark.parametrize(
    "form", ["np.float32({})", "np.float64({})", "tensor({}, device='cuda:0')", "np.int64({:.0f})"]
)
def test_printed_scalars_in_a_list_of_scores(read, form):
    rows = [f'{y},"[{form.format(1 - p)}, {form.format(p)}]"\n' for y, p in [(1, 0.75), (0, 0.75)]]
    assert read("y,s\n" + "".join(rows), "--true y --score s")[:2] == (2, 0.5)


def test_unquoted_row_names_are_named(refusal):
    assert "row names" in refusal("y\tp\nr1\ta\ta\nr2\tb\ta\n")
    assert "row names" in refusal(FRAME.to_string())


@pytest.mark.parametrize(
    ("row", "message"),
    [(" 2   dog   cat", "3 cells and nothing under 'remark'"), (" 2   dog         so dim", "'p'")],
)
def test_a_blank_cell_in_aligned_columns_is_named(refusal, row, message):
    said = refusal(f"id   y     p     remark\n 1   cat   cat   fine\n{row}\n")
    assert "line 3" in said
    assert message in said


def test_zstd_that_opens_with_a_skippable_frame(read):
    frames = [pa.compress(part, "zstd", asbytes=True) for part in (b"y,p\na,a\n", b"b,a\n")]
    skippable = b"\x50\x2a\x4d\x18\4\0\0\0size"
    assert read(skippable + skippable.join(frames))[:2] == (2, 0.5)


def test_an_unknown_time_zone_is_named(refusal):
    times = pa.array([0, 1], pa.timestamp("ms", "Mars/Olympus"))
    said = refusal(saved("parquet", 1, day=times), NAMED + " --by day")
    assert "time zone" in said
    assert "Mars/Olympus" in said
