"""Files as people save them give the result of the clean file; broken ones give one message."""

import bz2
import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from support import counts_of

import fastmetrics as fm
from fastmetrics._readers import dialect, text
from fastmetrics._readers.batch import ColumnRequest, Format, ReadAs

TRUTH = ["café", "NA", "007", "None", "café", "NA"] * 20
PRED = ["café", "None", "007", "NA", "NA", "NA"] * 20
WEIGHTS = [0.5, 1.25, 2.0, 1.0, 3.5, 1.0] * 20
ROWS = [("label", "pred", "w"), *zip(TRUTH, PRED, map(str, WEIGHTS), strict=True)]


def lines(cell="{}", separator=",", before="", after=""):
    return "".join(
        before.format(number) + separator.join(map(cell.format, row)) + after + "\n"
        for number, row in enumerate(ROWS)
    )


def compressed(content, codec):
    return (
        pa.compress(content.encode(), codec, asbytes=True)
        if codec == "zstd"
        else bz2.compress(content.encode())
    )


CLEAN = lines()
SAVED = {
    "clean": CLEAN,
    "tabs": lines(separator="\t"),
    "pipes": lines(separator="|"),
    "spaces": lines(separator=" "),
    "decimal commas": lines(separator=";").replace(".", ","),
    "quoted decimal commas": lines('"{}"').replace(".", ","),
    "quoted tabs": lines('"{}"', "\t"),
    "sep line": "sep=:\n" + lines(separator=":"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "title rows": "Results of run 7\nlabel quality: fine,,\n\n" + CLEAN,
    "blank rows": CLEAN.replace("3.5\n", "3.5\n\n,,\n  \n") + "\n\n",
    "index column": lines(before="{},").removeprefix("0"),
    "R's row names": lines(before='"{}",').removeprefix('"0",'),
    "trailing delimiter": lines(after=","),
    "header case": CLEAN.replace("label,pred,w", " Label ,PRED,W"),
    "stray spaces": lines(" {} "),
    "spaces before quotes": lines(' "{}"'),
    "concatenated": CLEAN.replace("3.5\n", "3.5\nlabel,pred,w\n", 1),
    "cells with newlines": lines(after=',"a ""b"",\nc"'),
    "TSV cells with newlines": lines(separator="\t", after='\t"a\tb\nc"'),
    "stray quotes in TSV": lines(separator="\t", after="\tx")
    .replace("5\tx", '5\t"x')
    .replace("0\tx", '0\tx"'),
    **{
        name: CLEAN.encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")
    },
    "zstd": compressed(CLEAN, "zstd"),
    "bz2": compressed(CLEAN[:99], "bz2") + compressed(CLEAN[99:], "bz2"),
    "R's names of some rows": lines('"{}"', " ", before='"7{}" ').removeprefix('"70" '),
    "savetxt": "# " + CLEAN,
    "savetxt with spaces": "# " + lines(separator=" "),
    "savetxt concatenated": "# " + CLEAN.replace("3.5\n", "3.5\n# label,pred,w\n"),
    "aligned": lines("{:>7}", " "),
    "aligned left": lines("{:<7}", " ").replace("\n", "\r\n"),
    "aligned with quotes": lines("{:>7}", " ", after='  "a  b" '),
    "quotes as tokens": lines(separator=" ", before="x ").replace("x NA", '" NA'),
    "cp1252 with blank rows": CLEAN.replace("3.5\n", "3.5\n \n").encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "JSON Lines": "".join(f'{{"label":"{t}","pred":"{p}","w":{w}}}\r\n\n' for t, p, w in ROWS[1:]),
}


def write(path, content):
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.filterwarnings("ignore:.*(header|cp1252|trimmed)")
@pytest.mark.parametrize("blocks", ["small", "large"])
@pytest.mark.parametrize("form", SAVED)
def test_saved_forms(tmp_path, request, form, blocks):
    if blocks == "small":
        request.getfixturevalue("small_batches")
    found = fm.evaluate(write(tmp_path / "f", SAVED[form]), true="label", pred="pred", weight="w")
    assert counts_of(found) == counts_of(fm.Confusion(TRUTH, PRED, sample_weight=WEIGHTS))


@pytest.mark.parametrize("blocks", ["small", "large"])
@pytest.mark.parametrize(
    ("content", "options", "rows", "accuracy", "note"),
    [
        (
            "0,1\n" + "0,0\n0,1\n1,0\n1,1\n" * 30,
            "0 1 --header",
            120,
            0.5,
            "Counted 30 rows spelled",
        ),
        ("a,b\n" + "a,a\na,b\nb,a\nb,b\n" * 30, "a b", 120, 0.5, "Counted 30 rows spelled"),
        ("t,p\na,a\nb,a\n" * 30, "t p", 60, 0.5, "Left out 29 rows in which the header"),
        ("label,pred\nlabel,label\nb,a\n" * 30, "label pred", 60, 0.5, "Left out 29 rows"),
        ("pred\nx\ny\n" * 30, "pred pred", 60, 1, "Left out 29 rows"),
        ("label\n" + "label\nx\n" * 30, "label label", 60, 1, "Counted 30 rows spelled"),
        ("Run 7\nt,p\na,a\nb,a\n", "t p", 2, 0.5, "has 1 row above it"),
        ("t,p\n" + "a ,a\nb,a\n" * 30, "t p", 60, 0.5, "column 't' were trimmed in 30 rows"),
        (b"t,p\n" + b"a,a\n" * 150 + b"\xe9,a\n" * 50, "t p", 200, 0.75, "--encoding"),
        ("w O O\n" * 1500 + '" O B\n' * 500, "2 3", 2000, 0.75, ""),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_rows_and_notes(cli, request, blocks, content, options, rows, accuracy, note):
    if blocks == "small":
        request.getfixturevalue("small_batches")
    write("f", content)
    true, rest = options.split(" ", 1)
    report = cli(f"eval f --format json --true {true} --pred {rest}").json
    assert (report["n_samples"], report["metrics"]["accuracy"]) == (rows, accuracy)
    assert note in " ".join(report["notes"])


@pytest.mark.parametrize("late", ["a,a\n", "a,a\nb,b\n"])
def test_a_row_that_may_be_the_header_is_refused(cli, small_batches, late):
    write("f", "a,b\na,b\n" + "x,x\n" * 200 + late)
    assert "spells the header, 'a', 'b', and could be data" in cli("eval f --true a --pred b").err


def test_odd_rows_need_no_slow_parser(cli, monkeypatch):
    monkeypatch.delattr("fastmetrics._readers.delimited.rows_of")
    write("f", "t,p,x\na,a,x\n  \n,,\nt,p,x\nb,a,y\n")
    assert cli("eval f --true t --pred p --format json").json["n_samples"] == 2


def test_a_named_escape(tmp_path, small_batches):
    cells = [r'"5\" disk"', r'"a, \"b\""', r'"c,\\"', r"C:\dir"]
    path = write(tmp_path / "f", "t,p\n" + "".join(f"{cell},{cell}\n" for cell in cells) * 20)
    found = fm.evaluate(path, true="t", pred="p", escape="\\")
    assert (found.n_samples, found.labels) == (80, ['5" disk', r"C:\dir", 'a, "b"', "c,\\"])


@pytest.mark.parametrize("encoding", ["cp1251", "shift_jis", "utf-16", "utf-8"])
def test_a_named_encoding(tmp_path, small_batches, encoding):
    path = write(tmp_path / "f", ("t,p\n" + "дым,дым\n" * 99).encode(encoding))
    assert fm.evaluate(path, true="t", pred="p", encoding=encoding).labels == ["дым"]
    for wrong, message in (("ascii", "another --encoding"), ("hex", "not known"), ("x", "known")):
        with pytest.raises(ValueError, match=message):
            fm.evaluate(path, true="t", pred="p", encoding=wrong)


def test_columns_by_number(tmp_path):
    expected = counts_of(fm.Confusion(TRUTH, PRED))
    bare, headed = write(tmp_path / "a", CLEAN.partition("\n")[2]), write(tmp_path / "b", CLEAN)
    assert counts_of(fm.evaluate(bare, true=1, pred=2)) == expected
    assert counts_of(fm.evaluate(headed, true=1, pred=2, header=True)) == expected
    with pytest.raises(ValueError, match="looks like a header"):
        fm.evaluate(headed, true=1, pred=2)
    assert fm.evaluate(write(tmp_path / "c", "1,2\n2,2\n"), true="1", pred="2").n_samples == 2


def test_one_label_a_line(tmp_path, small_batches):
    gold = write(tmp_path / "gold.txt", "a, b\nc\n" * 40 + "\n\n")
    assert fm.evaluate(write(tmp_path / "p.txt", "a, b\r\nd\r\n" * 40), gold=gold).accuracy() == 0.5
    gap = write(tmp_path / "gap.txt", "a, b\nc\n" * 20 + "\nc\n" * 20)
    with pytest.raises(ValueError, match=r"20 empty cells.*gap\.txt, line 41"):
        fm.evaluate(gap, gold=gold)
    assert fm.evaluate(gap, gold=gold, missing="wrong").accuracy() == 0.75
    with pytest.raises(ValueError, match="say which column"):
        fm.evaluate(write(tmp_path / "p.csv", "1,a\n2,b\n"), gold=gold)


@pytest.mark.parametrize(
    ("cells", "label_type", "labels"),
    [
        ("10 2 2.0 -1", None, [-1, 2, 10]),
        ("1.1 1.10 1 1.0", None, ["1", "1.0", "1.1", "1.10"]),
        ("007 7", None, ["007", "7"]),
        ("007 7 1e1", "number", [7, 10]),
        ("10 2 2.0", "text", ["10", "2", "2.0"]),
        ("2020-01-01 true nan", None, ["2020-01-01", "nan", "true"]),
        ("9007199254740993 9007199254740992", None, [2**53, 2**53 + 1]),
    ],
)
def test_the_type_of_labels(tmp_path, cells, label_type, labels):
    for at, cell in enumerate(cells.split()):  # a file each: the decision is across files
        write(tmp_path / f"{at}.csv", f"t,p\n{cell},{cell}\n")
    assert repr(fm.evaluate(tmp_path, true="t", pred="p", label_type=label_type).labels) == repr(
        labels
    )


def test_json_values_of_mixed_types(tmp_path):
    def labels(*values):
        path = write(tmp_path / "f.jsonl", "".join(f'{{"t": {v}, "p": {v}}}\n' for v in values))
        return repr(fm.evaluate(path, true="t", pred="p").labels)

    assert labels("1", '"1"', "2.0") == "[1, 2]"
    assert labels("1", '"a"', '"2020-01-01"') == "['1', '2020-01-01', 'a']"
    assert labels("true", "false") == "[False, True]"


def parquet_bytes():
    sink = pa.BufferOutputStream()
    pa.parquet.write_table(pa.table({"t": TRUTH, "p": PRED}), sink)
    return sink.getvalue().to_pybytes()


GOOD = "t,p,w\n" + "a,b,1\n" * 100
JSON = '{"t": "a", "p": "b", "w": 1}\n' * 100


@pytest.mark.parametrize("blocks", ["small", "large"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOOD + "a,b\n" + GOOD[6:], "line 102: the row has 2 cells where 3"),
        (GOOD + "a,b,1,2", "line 102: the row has 4 cells"),
        (GOOD + '"a,b,1\n' + GOOD[6:], "line 102: a quote opens"),
        (GOOD + '"a,b,1\n"a",b,1\n', "line 102: a quote opens"),
        (GOOD + '"a,b,1\na",b,1\n', "line 102: a quote is not closed"),
        (GOOD + 'a,b,"1\n' + GOOD[6:60] + 'a,b,1"\n', "line 102: a quote opens"),
        (GOOD[6:66] + GOOD, "line 11: the header has 10 full rows above it"),
        (GOOD + "P,T,W\nb,a,1\n", "line 102: the header comes again in another order"),
        (GOOD + "\n,b,1\n", "--true has 1 empty cell, as at f, line 103"),
        (GOOD + "a,b,heavy\n", "line 102: --weight needs a number, but has 'heavy'"),
        (GOOD + "a,b,nan\n", "line 102: --weight needs a finite number"),
        (GOOD + 'a,b,"1,234"\n', "line 102: --weight has '1,234', whose comma"),
        ("x,p,w\na,b,1\n", "no column 't' for --true; its columns are 'x', 'p', 'w'"),
        ("t,t,p,w\na,a,b,1\n", "2 columns named 't'"),
        ("t,p,w\n", "no row has been counted"),
        ("", "f is empty"),
        (gzip.compress(GOOD.encode())[:-9], "f is truncated"),
        (compressed(GOOD, "zstd")[:-3], "f is truncated"),
        (compressed(GOOD, "bz2")[:-3], "f is truncated"),
        (GOOD + 'a,b,"\na,b,"\n', "line 102: a quote opens"),
        (GOOD + '"a \\"b, c\\" d",b,1\n', "pass --escape"),
        (GOOD + '"5\\" disk",b,1\n', "pass --escape"),
        (GOOD + '"5\\"",b,1\n', "pass --escape"),
        (GOOD.encode("utf-16")[:-1], "f is truncated"),
        (parquet_bytes()[:-20], "f is truncated"),
        (b"PK\3\4....", "f is a zip archive"),
        (JSON + '{"t": "a", "p"', "line 101: not valid JSON"),
        (JSON + "null\n", "line 101: JSON Lines has one object"),
        (JSON + '{"t": {"x": 1}, "p": "b", "w": 1}\n', "line 101: 't' is {'x': 1}"),
        (JSON + '{"t": "a", "w": 1}\n', "--pred has 1 empty cell, as at f, line 101"),
        ("t,p,w\n" + "".join(f"1,0.{n}1,1\n" for n in range(9)), "look like probabilities"),
        ("t,p,w\n" + "".join(f"{n},1,1\n" for n in range(99)), "look like ids"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_broken_files(cli, request, content, message, blocks):
    if blocks == "small":
        request.getfixturevalue("small_batches")
    write("f", content)
    done = cli("eval f --true t --pred p --weight w --save saved.json")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert not Path("saved.json").exists()


def test_limits(cli, monkeypatch, small_batches):
    monkeypatch.setattr(text, "LONGEST_LINE", 1000)
    monkeypatch.setattr("fastmetrics._bulk.entry_counts.MOST_CLASSES", 50)
    monkeypatch.setattr("fastmetrics._bulk.entry_counts.MOST_SLICES", 50)
    write("long.csv", GOOD + "a" * 2000 + ",b,1\n")
    assert "line 102: the line is over the limit" in cli("eval long.csv --true t --pred p").err
    write("many.csv", "t,p,a,b\n" + "".join(f"x,{n},{n % 10},{n // 10}\n" for n in range(99)))
    assert "limit of 50 different labels" in cli("eval many.csv --true t --pred p").err
    assert "limit of 50 slices" in cli("eval many.csv --true t --pred t --by a,b").err


def test_npy(tmp_path, small_batches):
    masks = np.random.default_rng(0).integers(3, size=(2, 5, 6, 7))
    np.save(tmp_path / "t.npy", masks[0].astype(">u2"))
    np.save(tmp_path / "p.npy", np.asfortranarray(masks[1], np.float32))
    given = {"source": tmp_path / "p.npy", "gold": tmp_path / "t.npy"}
    assert counts_of(fm.evaluate(**given, ignore=2)) == counts_of(fm.Confusion(*masks, ignore=2))
    np.save(tmp_path / "p.npy", masks[1].T)
    with pytest.raises(ValueError, match=r"\(5, 6, 7\) but .* \(7, 6, 5\)"):
        fm.evaluate(**given)
    flags = masks.reshape(2, 30, 7) > 0
    np.save(tmp_path / "t.npy", flags[0])
    np.save(tmp_path / "p.npy", flags[1])
    with pytest.raises(ValueError, match="--multilabel"):
        fm.evaluate(**given)
    expected = fm.Confusion(*flags, multilabel=True, labels=[3, 1])
    assert counts_of(fm.evaluate(**given, multilabel=True, labels=[3, 1])) == counts_of(expected)
    np.save(tmp_path / "p.npy", np.array([{}]))
    with pytest.raises(ValueError, match=r"not a \.npy of numbers or text"):
        fm.evaluate(**given, multilabel=True)


def test_a_tidy_file_is_laid_out_as_the_full_search_has_it(monkeypatch):
    rng = np.random.default_rng(0)
    named = [ColumnRequest(name, ReadAs.LABEL, "--true") for name in "tp"]
    heads = ["t,p", '"t","p"', "# t,P", "t,p,", "t,p,a;b", "t,p,T,t", '"a\nb",t,p', "title\nt,p"]
    odd = ["", ",", "a", "a,b,", '"a,b",c', '"a\nb",c', 'a"b,c"', '"a,b', "t;p", "a\rb,c", " , "]
    tidy, taken = dialect._tidy, []

    def outcome(content, shortcut):
        monkeypatch.setattr(dialect, "_tidy", shortcut)
        form = Format()
        try:
            found = dialect.sniff(content, "a", named, form)
        except ValueError as error:
            return str(error)
        return found._replace(body=found.body()), form.notes.sentences()

    for _ in range(1500):
        usual = rng.choice(["a,b", '"a","b"', "a,b,", "a,b,c"])
        rows = [rng.choice(odd) if rng.random() < 0.2 else usual for _ in range(rng.integers(5))]
        content = rng.choice(["\n", "\r\n"]).join([rng.choice(heads), *rows, rng.choice(["", "a"])])
        content = content.replace(",", rng.choice([*",,;\t| "]))
        quick = outcome(content, lambda *given: taken.append(tidy(*given)) or taken[-1])
        assert quick == outcome(content, lambda *_: None), content
    assert sum(map(bool, taken)) > 50


@pytest.mark.filterwarnings("ignore:.*(cp1252|for titles)")
def test_shards_that_start_alike_are_each_read_as_they_are(tmp_path):
    shards = [
        "t,p\né,é\n".encode(),
        b"t,p\n\xe9,b\n",
        b't,p\n"a,b","a,b"\n',
        b"t,p\nb,b,\n",
        b't,p\n"1",b,b\n"2",b,b\n',
        b"t,p\n" + b"b,b\n" * 20_000,
        b"A title\nt,p\nb,b\n",
        "t,p\né,b\n".encode("utf-16"),
    ]
    for number, content in enumerate(shards):
        (tmp_path / f"{number}.csv").write_bytes(content)
    found = fm.evaluate(tmp_path, true="t", pred="p", labels=["a,b", "b", "é"])
    assert found.matrix().tolist() == [[1, 0, 0], [0, 20_004, 0], [0, 2, 1]]
    for row, message in [("b,b,b", "the row has 3"), (",b", "every row needs")]:
        (tmp_path / "2.csv").write_text(f"t,p\nb,b\n{row}\nb,b\n")
        with pytest.raises(ValueError, match=rf"2\.csv, line 3: {message}"):
            fm.evaluate(tmp_path, true="t", pred="p")


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("again", ["", ",,\n", "true,pred,w\n", '"TRUE", Pred ,\uff57\n'])
def test_booleans_under_a_column_named_true(tmp_path, again):
    rows = "True,True,1\nTrue,False,2\nFalse,True,3\n"
    (path := tmp_path / "a.csv").write_text(f"true,pred,w\n{rows}{again}{rows}", "utf-8")
    assert fm.evaluate(path, true="true", pred="pred").matrix().tolist() == [[0, 2], [2, 2]]
    cut = fm.evaluate(path, true="true", score="w", threshold=2)
    assert cut.matrix().tolist() == [[0, 2], [2, 2]]
