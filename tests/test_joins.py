"""Joins by id, against a pandas merge."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import fastmetrics as fm
from fastmetrics import _core

JOIN = {"true": "t", "pred": "p", "on": "id"}
SPELLINGS = {
    "integers": lambda n: n * 2**40 - 2**50,
    "one width": lambda n: f"id{n:010}",
    "any width": lambda n: "é" * (n % 23) + f"x{n}",
    "digits": str,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("rows", [1, 2, 63, 64, 65, 4096, 70_000])
def test_agrees_with_a_merge(tmp_path, spelling, rows):
    rng = np.random.default_rng(rows)
    ids = [SPELLINGS[spelling](n) for n in rng.permutation(rows).tolist()]
    gold = pd.DataFrame({"id": ids, "t": rng.choice([-129, 0, 127, 128], rows)})
    pred = gold.assign(p=rng.permutation(gold.t))[["id", "p"]].sample(frac=0.9, random_state=1)
    for name, frame in (("gold", gold), ("pred", pred)):
        pa.parquet.write_table(pa.table(frame), tmp_path / f"{name}.parquet", row_group_size=40_000)
    c = fm.evaluate(
        tmp_path / "pred.parquet", gold=tmp_path / "gold.parquet", **JOIN, missing="drop"
    )
    merged = gold.merge(pred, on="id")
    expected = pd.crosstab(merged.t, merged.p).reindex(c.labels, columns=c.labels, fill_value=0)
    assert c.n_samples == len(merged)
    assert c.matrix().tolist() == expected.to_numpy().tolist()


def test_text_finds_integers_to_the_ends_of_their_range():
    gold = {"id": [-(2**63), 0, 7, 2**63 - 1], "t": [1, 2, 3, 4]}
    pred = {"id": [str(2**63 - 1), "7.0", "0", str(-(2**63))], "p": [4, 3, 2, 1]}
    assert fm.evaluate(pred, gold=gold, **JOIN).accuracy() == 1
    for stray in (str(2**63), str(-(2**63) - 1), "0x7", "seven"):
        more = {"id": [*pred["id"], stray], "p": [1] * 5}
        with pytest.raises(ValueError, match=rf"has 1 id not in gold \('{stray}'; .*row 5"):
            fm.evaluate(more, gold=gold, **JOIN)


@pytest.mark.parametrize("side", ["gold", "pred"])
def test_a_repeat_in_a_later_batch_is_placed(side):
    ids = dict.fromkeys(["gold", "pred"], np.arange(600_000))
    ids[side] = np.append(ids[side], 5)
    gold, pred = ({"id": each, "t": each % 2, "p": each % 2} for each in ids.values())
    with pytest.raises(ValueError, match=r"has 1 id repeated \('5'; first at .*row 600,001\)"):
        fm.evaluate(pred, gold=gold, **JOIN)


def test_the_kernel_refuses_what_is_out_of_bounds():
    with pytest.raises(_core.Unreadable):
        _core.IdIndex(np.zeros(4, np.uint8), np.array([0, 5]))
    with pytest.raises(_core.Unreadable):
        _core.mark_rows(np.array([-1], np.int32), np.zeros(4, bool))


def test_padded_digits_are_codes():
    def accuracy(gold, pred):
        gold, pred = {"id": gold, "t": [1, 2, 3]}, {"id": pred, "p": [3, 2, 1]}
        return fm.evaluate(pred, gold=gold, **JOIN).accuracy()

    assert accuracy(["007", "7", "0"], ["0", "7", "007"]) == 1
    assert accuracy(["70", "7", "0"], ["0", "7e0", "+70"]) == 1
    for gold in (["70", "7", "0"], [70, 7, 0]):
        with pytest.raises(ValueError, match=r"1 id not in gold \('007'"):
            accuracy(gold, ["0", "007", "70"])


def two_part_ids(rows):
    """Neither part is unique, and (1, 11) must not meet (11, 1)."""
    numbers = np.arange(rows)
    return pd.DataFrame({"doc": numbers // 12, "line": numbers % 12, "t": numbers % 5})


@pytest.mark.parametrize("typed", [int, str, float])
def test_several_id_columns(small_batches, typed):
    gold = two_part_ids(150)
    pred = gold.rename(columns={"t": "p"}).sample(frac=1, random_state=0).astype({"line": typed})
    join = JOIN | {"on": ["doc", "line"], "gold": gold}
    assert fm.evaluate(pred, **join).matrix().tolist() == (30 * np.eye(5)).tolist()
    with pytest.raises(ValueError, match=r"1 id of gold missing \('1, 11'\)"):
        fm.evaluate(pred.drop(23), **join)
    with pytest.raises(ValueError, match=r"1 id repeated \('11, 1'; first at .*row 151\)"):
        fm.evaluate(pd.concat([pred, pred.loc[[133]]]), **join)


@pytest.mark.parametrize("on", ["--on id", "--on doc --on line"])
@pytest.mark.parametrize("missing", ["wrong", "drop"])
def test_compare_by_id_is_compare_of_a_merge(cli, small_batches, on, missing):
    rng, gold = np.random.default_rng(0), two_part_ids(150).rename_axis("id").reset_index()
    gold.to_parquet("gold.parquet", row_group_size=40)
    merged = gold.copy()
    for name, share in (("a", 0.9), ("b", 0.6)):
        answers = gold.t.where(rng.random(150) < share, rng.integers(5, size=150))
        pred = gold.assign(p=answers).drop(columns="t").sample(140, random_state=rng)
        pred.to_csv(f"{name}.csv", index=False)
        merged[name] = pred.p.astype("Int64")
    merged.to_csv("merged.csv", index=False)
    options = f"--true t --missing {missing} --format json"
    joined = cli(f"compare a.csv b.csv --gold gold.parquet --pred p {on} {options}")
    expected = cli(f"compare merged.csv --pred a --pred b {options}")
    assert joined.status == expected.status == 0
    notes = joined.json["notes"]  # that the id's first part repeats
    assert len(notes) == on.count("--on line")
    assert json.dumps(joined.figures | {"notes": []}).replace(".csv", "") == json.dumps(
        expected.figures
    )


@pytest.mark.parametrize("missing", ["wrong", "drop"])
def test_shards_that_share_a_gold_file_are_warned_of(cli, missing):
    rows = pd.DataFrame({"id": range(10), "t": [0, 1] * 5, "p": [0, 1] * 5})
    rows[["id", "t"]].to_csv("gold.csv", index=False)
    line = f"--gold gold.csv --on id --true t --pred p --missing {missing}"
    notes = []
    for name, part in (("a", rows[:6]), ("b", rows[6:9])):
        part[["id", "p"]].to_csv(f"{name}.csv", index=False)
        notes.append(cli(f"eval {name}.csv {line} --save {name}.json").err)
    assert "no row for" not in notes[0]
    assert "no row for 7 of the 10 ids of gold.csv in b.csv" in notes[1]
    assert "11 of the 20 rows have no prediction" in cli("merge a.json b.json").err
    assert "have no prediction. If" not in cli("merge b.json").err
    assert "no row for" not in cli(f"eval a.csv b.csv {line}").err


def test_repeated_attempts_are_told_the_way_out(cli):
    pd.DataFrame({"id": [1, 2], "t": [0, 1]}).to_csv("gold.csv", index=False)
    pd.DataFrame({"id": [1, 1, 2], "p": [0, 1, 1]}).to_csv("a.csv", index=False)
    assert (
        "a row for each attempt" in cli("eval a.csv --gold gold.csv --on id --true t --pred p").err
    )
