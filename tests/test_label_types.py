"""The truth decides the type of labels, so one odd answer changes one row."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import pick

import fastmetrics as fm

SPELLINGS = [str, "{}.0".format, "{:+d}".format, "{:.18e}".format, "{}.".format]
BOOLEANS = [lambda n: str(bool(n)), lambda n: str(bool(n)).upper(), lambda n: ["false", "true"][n]]
JUNK = ["[invalid]", "2.5", "0.5", "007", "1e999", "NA"]
EVAL = "--true t --pred p --format json"


def written(rng, numbers):
    spell = pick(rng, SPELLINGS + BOOLEANS * (max(numbers) < 2))
    return [spell(number) for number in numbers]


def some_rows(rng):
    truth, pred = rng.integers(pick(rng, [2, 4]), size=(2, 40)).tolist()
    return truth, pred, pd.DataFrame({"t": written(rng, truth), "p": written(rng, pred)})


@pytest.mark.parametrize("seed", range(40))
def test_spoiling_one_prediction_changes_only_its_row(tmp_path, seed):
    rng = np.random.default_rng(seed)
    truth, pred, frame = some_rows(rng)
    row = rng.integers(40)
    frame.loc[row, "p"], pred[row] = pick(rng, JUNK), 9
    frame.to_csv(tmp_path / "f.csv", index=False)
    found, expected = fm.evaluate(tmp_path / "f.csv", true="t", pred="p"), fm.Confusion(truth, pred)
    assert sorted(found.matrix().flat) == sorted(expected.matrix().flat)
    for name in ("accuracy", "recall[1]", "precision[0]"):
        assert found.score(name) == expected.score(name)


@pytest.mark.parametrize("seed", range(15))
def test_adding_a_model_changes_no_other_score(cli, seed):
    rng = np.random.default_rng(seed)
    truth, pred, frame = some_rows(rng)
    frame["rival"] = np.where(rng.random(40) < 0.3, "[invalid]", written(rng, truth))
    frame.to_csv("f.csv", index=False)
    report = cli("compare f.csv --true t --pred p,rival --metric f1_macro --format json").json
    value = next(each["value"] for each in report["models"] if each["name"] == "p")
    assert value == pytest.approx(fm.f1_score(truth, pred, average="macro"))


@pytest.mark.parametrize("seed", range(15))
def test_merged_shards_are_typed_as_the_whole(cli, seed):
    rng = np.random.default_rng(seed)
    for shard in range(3):
        frame = some_rows(rng)[2]
        frame.loc[0, "p"] = "unsure" if shard == seed % 4 else frame.p[0]
        frame.loc[1, "t"] = "skip" if shard == seed % 5 else frame.t[1]
        frame.to_csv(f"{shard}.csv", index=False)
        ignore = "--ignore skip" * (seed % 5 < 3)
        assert cli(f"eval {shard}.csv {EVAL} {ignore} --save {shard}.json").status == 0
    merged, whole = cli("merge ?.json --format json"), cli(f"eval ?.csv {EVAL} {ignore}").json
    assert merged.json, merged.err
    assert merged.json["metrics"] == pytest.approx(whole["metrics"])


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ("True,True False,True", ["False", "True"]),
        ("+1,+1 -1,+1", ["+1", "-1"]),
        ("1.0,1.0 0.0,x", ["0.0", "1.0", "x"]),
        ("True,true FALSE,true", [False, True]),
        ("1,True 0,+1", [0, 1]),
        ("1.0,1 0.0,x", ["0", "1", "x"]),
        ("250,250.0 V10,V10", ["250", "250.0", "V10"]),
        ("007,7 1,1.0", ["007", "1", "1.0", "7"]),
    ],
)
def test_labels_keep_their_spelling_where_that_is_right(tmp_path, rows, labels):
    (tmp_path / "f.csv").write_text("t,p\n" + rows.replace(" ", "\n"))
    assert repr(fm.evaluate(tmp_path / "f.csv", true="t", pred="p").labels) == repr(labels)


@pytest.mark.parametrize("truth", ["TRUE FALSE", "+1 -1", "1.0e+00 0.0e+00", "1.0 0"])
def test_scores_find_the_positive_class_however_it_is_spelled(cli, truth):
    one, zero = truth.split()
    Path("f.csv").write_text(f"t,s\n{one},0.9\n{zero},0.2\n{one},0.4\n{zero},0.1\nskip,0.95\n")
    given = "f.csv --true t --score s --ignore skip --format json"
    metrics = cli(f"eval {given}").json["metrics"]
    assert (metrics["accuracy"], metrics["roc_auc"]) == (0.75, 1)
    assert cli(f"threshold {given}").json["threshold"] == 0.4


def test_ids_follow_the_gold_side():
    def accuracy(gold, ids):
        given = {"id": ids, "p": ["a", "b"]}, {"id": gold, "t": ["a", "b"]}
        return fm.evaluate(given[0], gold=given[1], on="id", true="t", pred="p").accuracy()

    assert accuracy([100_000, 7], ["1e+05", "+7.00"]) == accuracy(["1", "x"], ["1.0", "x"]) == 1
    with pytest.raises(ValueError, match="1 id not in gold"):
        accuracy(["100000", "x"], ["1e+05", "x"])
    gold = {"id": ["250", "250.0", "V10"], "t": [0, 1, 1]}
    assert fm.evaluate(gold, gold=gold, on="id", true="t", pred="t").n_samples == 3


@pytest.mark.parametrize(
    "cells",
    [
        ["['a', 'b, c']", "[]", "['a']"],
        ['["a","b, c"]', "[]", '["a"]'],
        ["['a' 'b, c']", "[]", "['a']"],
        ["{'b, c', 'a'}", "set()", "('a',)"],
        ['c("a", "b, c")', "character(0)", "[np.str_('a')]"],
        ['{a,"b, c"}', "{}", "[a]"],
    ],
)
def test_lists_written_in_cells(cells):
    rows = {"t": cells, "p": [cells[2], "no idea", cells[2]]}
    c = fm.evaluate(rows, true="t", pred="p", multilabel=True)
    assert (c.labels, c.accuracy(), c.recall(average="micro")) == (
        ["a", "b, c", "no idea"],
        1 / 3,
        2 / 3,
    )


def test_lists_of_numbers_and_lists_that_mislead(cli):
    Path("f.csv").write_text('t,p\n[1 2],"[2.0, 1]"\n[3],[3 1]\n')
    assert cli(f"eval f.csv {EVAL} --multilabel").json["metrics"]["accuracy"] == 0.5
    Path("f.csv").write_text("t,p\n[1 2],[+1]\n[3],[3]\n")
    assert "spell one label as" in cli(f"eval f.csv {EVAL} --multilabel").err
    Path("f.csv").write_text("t,p\n[1 2],[1]\na|b,[3]\n")
    assert "line 3: --multilabel needs lists" in cli(f"eval f.csv {EVAL} --multilabel").err
    tags = {"t": [["B-PER", "O"]], "p": [["O", "B-PER"]]}
    with pytest.raises(ValueError, match="--entities"):
        fm.evaluate(tags, true="t", pred="p")
    assert fm.evaluate(tags, true="t", pred="p", multilabel=True).accuracy() == 1
