"""`--entities` on `eval`, `compare`, `merge` and `evaluate`."""

import gzip
import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared

import fastmetrics as fm

TAGS = ["O"] * 5 + ["B-PER", "I-PER", "B-LOC", "I-LOC", "B-1"]
TOKENS = ['"', "#", "O", "I", "é", ",", "{", "word", "'s", "\\"]


def spans(sentences, strict=False):
    """The oracle, for tags with the prefixes B and I."""
    found = set()
    for number, tags in enumerate(sentences):
        start = kind = None
        for at, tag in enumerate([*tags, "O"]):
            if tag != f"I-{kind}":
                found |= {(number, start, at, kind)} if kind else set()
                start, kind = at, tag[2:] if tag[0] in ("B" if strict else "BI") else None
    return found


def f1(truth, pred, strict=False):
    true, given = spans(truth, strict), spans(pred, strict)
    return pytest.approx(2 * len(true & given) / (len(true) + len(given)))


def conll(*columns, between="\t", end="\n"):
    lines = (
        ["".join(between.join(cells) + end for cells in zip(*own, strict=True)), end]
        for own in zip(*columns, strict=True)
    )
    return "".join(map("".join, lines))


def write(name, text):
    Path(name).write_bytes(text.encode())


@pytest.fixture
def rows(cli, small_batches, monkeypatch):
    monkeypatch.setattr("fastmetrics._readers.conll._STEP_BYTES", 50)
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 9, 90)
    frame = pd.DataFrame({"id": range(90), "doc": np.arange(90) // 4})
    frame["topic"] = rng.choice(["art", "law"], 90)
    frame["tokens"] = [["word", *rng.choice(TOKENS, size - 1).tolist()] for size in lengths]
    frame["y"] = [rng.choice(TAGS, size).tolist() for size in lengths]
    for name, tags in (("a", TAGS), ("b", TAGS), ("c", [*TAGS, "B-NEW"])):
        frame[name] = [
            [tag if rng.random() < 0.7 else str(rng.choice(tags)) for tag in own] for own in frame.y
        ]
    for name in "yabc":
        write(f"{name}.txt", conll(frame.tokens, frame[name]))
    frame.to_json("all.jsonl", orient="records", lines=True)
    return frame


@pytest.fixture
def report(cli):
    def run(line):
        done = cli(f"{line} --format json" + " --entities" * (not line.startswith("merge")))
        assert done.status == 0, done.err
        return done.json

    return run


@pytest.fixture
def refusal(cli):
    def run(line):
        done = cli(f"{line} --entities")
        assert (done.status, done.out) == (2, "")
        return done.err

    return run


PUBLISHED = {
    "arcada": (39.98, 787, 373, 0.399786),
    "spinningbytes": (40.78, 824, 388, 0.413055),
    "uh_ritual": (41.86, 617, 355, 0.418632),
}


@needs_shared
def test_the_published_results_of_wnut17(report):
    shutil.copytree(SHARED / "data" / "wnut17", "w")
    for name, (published, found, right, strict) in PUBLISHED.items():
        lenient = report(f"eval w/{name}.txt --gold w/gold.txt")
        assert round(100 * lenient["metrics"]["f1_micro"], 2) == published
        assert lenient["metrics"]["precision_micro"] == pytest.approx(right / found)
        assert lenient["metrics"]["recall_micro"] == pytest.approx(right / 1079)
        metrics = report(f"eval w/{name}.txt --gold w/gold.txt --scheme IOB2")["metrics"]
        assert round(metrics["f1_micro"], 6) == strict
    models = " ".join(f"{name}=w/{name}.txt" for name in PUBLISHED)
    ranked = report(f"compare {models} --gold w/gold.txt")["models"]
    assert [(each["name"], round(100 * each["value"], 2)) for each in ranked] == [
        (name, PUBLISHED[name][0]) for name in reversed(PUBLISHED)
    ]


@pytest.mark.heavy
def test_the_same_sentences_give_one_report_through_every_door(rows, report, monkeypatch):
    def figures(line):
        found = report(f"eval {line} --ci")
        return [found[key] for key in ("metrics", "classes", "intervals", "n_groups")]

    expected = figures("a.txt --gold y.txt")
    assert expected[0]["f1_micro"] == f1(rows.y, rows.a)
    assert "accuracy" not in expected[0]
    assert [each["label"] for each in expected[1]] == ["1", "LOC", "PER"]
    plain = conll(rows.tokens, rows.a)
    write("windows.txt", "\ufeff" + conll(rows.tokens, rows.a, between="  ", end=" \r\n").rstrip())
    write("documents.txt", "\n" + ("\n\n" + plain).replace("\n\n", "\n\t\n-DOCSTART- -X- O\n\n\n"))
    write("upper.txt", conll([[each.upper() for each in own] for own in rows.tokens], rows.a))
    write("bare.txt", conll(rows.a))
    write("both.txt", conll(rows.tokens, rows.y, rows.a, between=" "))
    write(
        "spaced.txt",
        conll([[*own[1:], "New York" if own[1:] else " "] for own in rows.tokens], rows.y, rows.a),
    )
    Path("packed.gz").write_bytes(gzip.compress(plain.encode("cp1252")))
    Path("parts").mkdir()
    for at in range(3):
        part = rows[30 * at : 30 * at + 30]
        write(f"parts/{at}.conll", conll(part.tokens, part.a).rstrip())
    rows.to_csv("all.csv", index=False)
    rows.to_parquet("all.parquet")
    rows[::-1].to_parquet("turned.parquet")
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(plain.encode())))
    )
    files = ["windows.txt", "documents.txt", "upper.txt", "bare.txt", "packed.gz", "-", "parts"]
    for line in (
        *(f"{name} --gold y.txt" for name in [*files, "'parts/*'", "both.txt"]),
        "both.txt --true 2",
        "both.txt --gold both.txt --true 2 --pred 3",
        "spaced.txt --true 2 --pred 3 --delimiter tab",
        "spaced.txt --true 2 --pred 3",
        *(f"all.{kind} --true y --pred a" for kind in ("jsonl", "csv", "parquet")),
        "all.jsonl --pred a --gold y.txt",
        "all.csv --pred a --gold turned.parquet --true y --on id",
    ):
        assert figures(line) == expected, line
    for source in (rows, "all.parquet"):
        found = fm.evaluate(source, true="y", pred="a", entities=True)
        assert found.score("f1_micro") == expected[0]["f1_micro"]
        assert found.interval("f1_micro").low == expected[2]["f1_micro"]["low"]


@pytest.mark.parametrize(
    "comments",
    [
        "# newdoc id = a b\n# newpar\n# sent_id = 1\n# text = B\n",
        "# text = I\r\n# text =\r\n",
        "# id 5239d808-f300-46ea\tdomain=en\n",
        "# id 5239d808-f300-46ea\n",
        "# global.columns = FORM NE\n\n",
    ],
)
def test_comments_above_a_sentence_are_no_tokens(rows, report, refusal, comments):
    tokens = [["#", *own[1:]] for own in rows.tokens]
    text = conll(tokens, [["NN"] * len(own) for own in tokens], rows.y, rows.a, between=" ")
    write("plain.txt", text)
    write("noted.txt", comments + text.replace("\n\n", "\n\n" + comments))
    plain, noted = (report(f"eval {name}.txt --true 3 --ci") for name in ("plain", "noted"))
    assert noted["metrics"]["f1_micro"] == f1(rows.y, rows.a)
    assert (noted["classes"], noted["intervals"]) == (plain["classes"], plain["intervals"])
    write("odd.txt", comments + "a O O\nb O O\n# key = value\nc O O\n")
    line = comments.count("\n") + 3
    assert f"line {line}: '# key = value' has 4 columns" in refusal("eval odd.txt --true 2")


def test_tokens_that_mostly_hold_spaces(report, refusal):
    write("vi.txt", "Hà Nội\tB-X\tB-X\nSài Gòn\tB-X\tO\nvà\tO\tO\n")
    assert "pass --delimiter tab" in refusal("eval vi.txt --true 2")
    assert report("eval vi.txt --true 2 --delimiter tab")["metrics"]["recall_micro"] == 0.5


def test_a_sentence_is_a_group(rows, report):
    found = report("eval a.txt --gold y.txt --ci")
    assert found["n_groups"] == len({each[0] for each in spans(rows.y) | spans(rows.a)})
    named = report("eval all.jsonl --true y --pred a --groups id --ci")
    assert found["intervals"]["f1_micro"] == pytest.approx(named["intervals"]["f1_micro"])


def test_a_scheme_is_strict(rows, report, refusal):
    strict = report("eval a.txt --gold y.txt --scheme iob2")["metrics"]["f1_micro"]
    assert strict == f1(rows.y, rows.a, strict=True) != f1(rows.y, rows.a).expected
    assert "IOE2 has only the prefixes" in refusal("eval a.txt --gold y.txt --scheme IOE2")
    assert "BILOU" in refusal("eval a.txt --gold y.txt --scheme bio")


def test_slices_and_conditions_go_by_sentence(rows, report):
    topics = [[topic] * len(own) for topic, own in zip(rows.topic, rows.y, strict=True)]
    write("topics.txt", conll(rows.tokens, topics, rows.y))
    for line, column in (("all.jsonl --true y --pred a", "topic"), ("a.txt --gold topics.txt", 2)):
        slices = report(f"eval {line} --by {column}")["slices"]
        assert len(slices) == 2
        for each in slices:
            own = rows[rows.topic == each["key"][str(column)]]
            assert each["metrics"]["f1_micro"] == f1(own.y, own.a)
    found, own = (
        report("eval all.jsonl --true y --pred a --where topic=law"),
        rows[rows.topic == "law"],
    )
    assert (found["metrics"]["f1_micro"], found["n_filtered"]) == (f1(own.y, own.a), 90 - len(own))
    sliced = fm.evaluate(rows, true="y", pred="a", by="topic", entities=True)
    assert sliced["law"].score("f1_micro") == f1(own.y, own.a)


@pytest.mark.parametrize("groups", ["", "--groups doc"])
def test_saved_parts_merge_into_the_whole(rows, report, cli, groups):
    nothing = rows[:1].assign(y=[["O"]], a=[["O"]])
    for at, part in enumerate([rows[:41], nothing, rows[41:]]):
        part.to_parquet("part.parquet")
        assert not cli(
            f"eval part.parquet --true y --pred a --entities {groups} --save {at}.json"
        ).status
    whole, merged = (
        report(f"eval all.jsonl --true y --pred a {groups} --ci"),
        report("merge ?.json --ci"),
    )
    assert (merged["n_groups"], merged["classes"]) == (whole["n_groups"], whole["classes"])
    assert merged["intervals"]["f1_micro"] == pytest.approx(whole["intervals"]["f1_micro"])
    report(f"eval all.jsonl --true y --pred a --save other.json {'' if groups else '--groups doc'}")
    assert "with --groups" in cli("merge 0.json other.json").err


def test_requirements_and_plots(rows, cli):
    line = "eval a.txt --gold y.txt --entities"
    assert (
        cli(f"{line} --require 'f1_micro>0.1' --require 'recall[1]>0.1' --plot a.svg").status == 0
    )
    assert "PER" in Path("a.svg").read_text()
    assert cli(f"{line} --require 'f1_micro>0.9'").status == 1
    assert "true negatives" in cli(f"{line} --require 'accuracy>0.1'").err


def test_sentences_with_no_tags(rows, report, refusal):
    holed = rows.assign(a=[None if at % 9 == 4 else own for at, own in enumerate(rows.a)])
    holed.to_json("holed.jsonl", orient="records", lines=True)
    kept, line = holed.dropna(), "holed.jsonl --true y --pred a"
    kept.to_parquet("kept.parquet")
    assert "10 empty cells, as at holed.jsonl, line 5" in refusal(f"eval {line}")
    assert "--missing wrong" in refusal(f"compare {line},b")
    blank = [a or ["O"] * len(y) for a, y in zip(holed.a, rows.y, strict=True)]
    for source in (line, "kept.parquet --gold all.jsonl --on id --true y --pred a"):
        dropped, wrong = (report(f"eval {source} --missing {how}") for how in ("drop", "wrong"))
        assert dropped["metrics"]["f1_micro"] == f1(kept.y, kept.a)
        assert wrong["metrics"]["f1_micro"] == f1(rows.y, blank)
        assert all("10 rows" in each["notes"][0] for each in (dropped, wrong))
    assert "--unlabelled drop" in refusal("eval holed.jsonl --true a --pred y")
    found = report("eval holed.jsonl --true a --pred y --unlabelled drop")
    assert found["metrics"]["f1_micro"] == f1(kept.a, kept.y)


@pytest.mark.parametrize("metric", ["f1_micro", "f1_macro", "recall_weighted"])
@pytest.mark.heavy
def test_one_model_never_changes_another(rows, report, metric):
    models = report(f"compare a.txt b.txt c.txt --gold y.txt --metric {metric}")["models"]
    for each in models:
        alone = report(f"eval {each['name']} --gold y.txt --ci")
        assert each["value"] == pytest.approx(alone["metrics"][metric])
        for end in ("low", "high"):
            assert each[end] == pytest.approx(alone["intervals"][metric][end])


def test_models_compare_alike_from_columns_and_files(rows, report, refusal):
    for name in "ab":
        write(f"{name}.both", conll(rows.tokens, rows.y, rows[name]))
        rows.assign(p=rows[name]).to_csv(f"{name}.csv", index=False)
    write("wide.txt", conll(rows.tokens, rows.y, rows.a, rows.b))
    expected = report("compare a=a.txt b=b.txt --gold y.txt")
    (pair,), (true, a, b) = expected["pairs"], (spans(rows[name]) for name in "yab")
    assert expected["metric"] == "f1_micro"
    assert pair["difference"] == pytest.approx(
        f1(rows.y, rows.b).expected - f1(rows.y, rows.a).expected
    )
    assert expected["n_groups"] == len({each[0] for each in true | a | b})
    assert {each["label"] for each in pair["moved"]} <= {"1", "LOC", "PER"}
    for line in (
        "all.jsonl --true y --pred a,b",
        "wide.txt --true 2 --pred 3,4",
        "a.both b.both --true 2",
        "a.csv b.csv --true y --pred p --on id",
    ):
        (found,) = report(f"compare {line}")["pairs"]
        for key in ("difference", "low", "high", "p_value", "fixed", "broken"):
            assert found[key] == pytest.approx(pair[key]), line
    for each in report("compare all.jsonl --true y --pred a,b --by topic")["slices"]:
        own = rows[rows.topic == each["key"]["topic"]]
        assert all(model["value"] == f1(own.y, own[model["name"]]) for model in each["models"])
    write("turned.both", conll(rows.tokens, [own[::-1] for own in rows.y], rows.b))
    assert "different truths" in refusal("compare a.both turned.both --true 2")
    assert "--gold" in refusal("compare a.txt b.txt")
    assert "true negatives" in refusal("compare a.txt b.txt --gold y.txt --metric accuracy")


GOLD = "Ann B-PER\nsings O\n\n" * 20 + "in O\nNew B-LOC\nYork I-LOC\n\nI O\nsing O\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("York I-LOC\n", "", "p.txt, line 61: the sentence has 2 predicted tags but 3 true ones"),
        ("I-LOC\n\n", "I-LOC\n", "line 61: the sentence has 5 predicted tags"),
        ("\nI O\nsing O\n", "", "the first without a partner is at gold.txt, line 65"),
        (
            "New B-LOC\nYork",
            "York B-LOC\n.",
            "line 61: token 2 of the sentence is 'York', but 'New'",
        ),
        ("I O\n", "I\n", "line 65: 'I' has 1 column where other lines have 2"),
        ("I O\n", "# a comment\nI O\n", "line 65: .* remove any comment lines"),
        ("York I-LOC", "York LOC", "line 61: tag 3 of the sentence is 'LOC'"),
        ("York I-LOC", "York\t", "line 61: tag 3 of the sentence is empty"),
        ("York I-LOC", "York 6", "if these are ids"),
        ("York I-LOC", "York I-(none)", "line 61: .* rename the type"),
        (GOLD, "-DOCSTART- O\n\n", "has no tokens"),
    ],
)
def test_files_that_do_not_line_up_are_refused(
    refusal, small_batches, eager_threads, old, new, message
):
    write("gold.txt", GOLD)
    write("p.txt", GOLD.replace(old, new))
    with pytest.raises(ValueError, match=message):
        fm.evaluate("p.txt", gold="gold.txt", entities=True)
    assert "p.txt" in refusal("compare gold.txt p.txt --gold gold.txt")


def test_tokens_may_differ_on_request(report):
    write("gold.txt", GOLD)
    write("p.txt", GOLD.replace("York", "[UNK]"))
    assert report("eval p.txt --gold gold.txt --ignore-tokens")["metrics"]["f1_micro"] == 1


def test_what_is_no_sentence_is_refused(rows, refusal, cli, monkeypatch):
    write("tokens.csv", "word,y,p\nAnn,B-PER,B-PER\nLee,I-PER,O\n")
    write("ragged.jsonl", "\n".join(json.dumps({"y": ["O"], "p": ["O"] * n}) for n in (1, 1, 2)))
    assert "line 2: --entities needs a list" in refusal("eval tokens.csv --true y --pred p")
    assert "line 3: the sentence has 2" in refusal("eval ragged.jsonl --true y --pred p")
    for tags in (["O", None], ["O", 1], [None, None], [0.5, None], [True, False], ["O", ["O"]]):
        write("odd.jsonl", json.dumps({"y": ["O", "O"], "p": tags}))
        assert "odd.jsonl, line 1" in refusal("eval odd.jsonl --true y --pred p")
    assert "--true 1 --pred 2" in refusal("eval a.txt")
    assert "cannot be both" in refusal("eval a.txt --true 2")
    assert "one value for a whole sentence" in refusal("eval a.txt --gold y.txt --by 1")
    assert "use compare" in refusal("eval all.jsonl --true y --pred a,b")
    assert "go with --entities" in cli("eval a.txt --gold y.txt --scheme IOB2").err
    monkeypatch.setattr("fastmetrics._readers.conll.LONGEST_LINE", 1000)
    write("endless.txt", "w O O\n" * 1000)
    assert "a blank line must end each sentence" in refusal("eval endless.txt --true 2")


@pytest.mark.parametrize(
    "option",
    [
        "--score 1",
        "--correct 1",
        "--multilabel",
        "--weight 1",
        "--count 1",
        "--ignore O",
        "--pos-label PER",
        "--label-type number",
        "--threshold 1",
    ],
)
@pytest.mark.parametrize("command", ["eval a.txt", "compare a.txt b.txt"])
def test_options_that_do_not_apply_are_refused(refusal, command, option):
    assert f"--entities goes without {option.split()[0]}" in refusal(f"{command} {option}")


@pytest.mark.heavy
def test_dask_keeps_sentences_apart(rows, client):
    import dask.dataframe as dd

    options = {"true": "y", "pred": "a", "entities": True}
    expected = fm.evaluate(rows, **options).interval("f1_micro")
    for at in range(10):
        rows[9 * at : 9 * at + 9].to_parquet(f"part-{at}.parquet")
    for source in ("part-*", dd.from_pandas(rows, npartitions=10)):
        assert fm.evaluate(source, dask=client, **options).interval("f1_micro") == expected
