"""`evaluate` gives what `Confusion` gives on the same rows."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import counts_of, pick, predictions

import fastmetrics as fm

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path),
    "tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=3),
    "pq": lambda frame, path: frame.to_parquet(path),
    "arrow": lambda frame, path: frame.reset_index(drop=True).to_feather(path, chunksize=7),
    "arrows": lambda frame, path: pl.from_pandas(frame).write_ipc_stream(path),
}
TABLES = [
    lambda frame: frame,
    lambda frame: frame.set_index("region").astype({"t": "category"}),
    pl.from_pandas,
    lambda frame: pl.from_pandas(frame).lazy(),
    pa.table,
    lambda frame: frame.to_dict("list"),
]


def some_rows(rng, n=120):
    labels = pick(rng, [[3, 10, -1, 2**40], [0, 1, 2], ["b", "a", "NA", "x, y"]])
    truth, pred = predictions(rng, labels, n, pick(rng, ["random", "sorted"]))
    columns = {"id": np.arange(n), "t": truth, "p": pred, "w": rng.integers(1, 9, n) / 4}
    columns |= {"n": rng.integers(0, 4, n), "region": rng.choice(["east", "west"], n)}
    return pd.DataFrame(columns | {"year": rng.integers(2020, 2023, n)}), labels


def shards(rng, frame, folder):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), 11)):
        suffix = pick(rng, list(WRITERS))
        WRITERS[suffix](frame.iloc[rows], folder / f"part-{number}.{suffix}")
    return folder


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.heavy
def test_any_source_join_and_options(tmp_path, small_batches, eager_threads, seed):
    rng = np.random.default_rng(seed)
    frame, labels = some_rows(rng)
    options = {"labels": pick(rng, [None, labels[1::-1]]), "ignore": pick(rng, [None, labels[2]])}
    weight, count = pick(rng, [None, "w"]), pick(rng, [None, "n"])
    if seed % 4 == 0:
        given = {"source": pick(rng, TABLES)(frame)}
    elif seed % 4 == 1:
        given = {"source": str(shards(rng, frame, tmp_path / "all") / "part-*")}
    else:
        on = "id" if seed % 4 == 2 else None
        answers = (
            frame[["id", "p", "w"]].sample(frac=1, random_state=0) if on else frame[["p", "w"]]
        )
        gold = shards(rng, frame.drop(columns=["p", "w"]), tmp_path / "gold")
        given = {"source": shards(rng, answers, tmp_path / "answers"), "gold": gold, "on": on}
    given |= {"true": "t", "pred": "p", "weight": weight, "count": count, **options}

    def expected(rows):
        amounts = {"sample_weight": rows.get(weight), "counts": rows.get(count)}
        return counts_of(fm.Confusion(rows.t, rows.p, **amounts, **options))

    assert counts_of(fm.evaluate(**given)) == expected(frame)
    by = pick(rng, ["year", ["region", "year"]])
    found = {key: counts_of(c) for key, c in fm.evaluate(**given, by=by).items()}
    assert list(found.items()) == [(key, expected(rows)) for key, rows in frame.groupby(by)]


@pytest.mark.parametrize("labels", [None, ["c", "a"]])
@pytest.mark.parametrize("form", ["jsonl", "parquet", "indicators"])
def test_multilabel(tmp_path, small_batches, form, labels):
    rng, names = np.random.default_rng(0), np.array(["a", "b", "c"])
    truth, pred = rng.random((2, 90, 3)) < 0.4
    frame = pd.DataFrame({"id": range(90), "g": np.arange(90) % 2, "w": rng.integers(1, 5, 90)})
    if form == "indicators":
        form, given = "csv", {"true": ["a", "b", "c"], "pred": ["x", "y", "z"]}
        frame[given["true"]], frame[given["pred"]] = truth, pred * 1.0
    else:
        given = {"true": "t", "pred": "p"}
        frame["t"], frame["p"] = (
            [[*names[row], *names[row]] for row in side] for side in (truth, pred)
        )
    WRITERS[form](frame, tmp_path / "gold")
    WRITERS[form](frame[::-1], tmp_path / "pred")
    found = fm.evaluate(
        tmp_path / "pred",
        gold=tmp_path / "gold",
        on="id",
        by="g",
        weight="w",
        labels=labels,
        **given,
    )
    for key, c in found.items():
        rows, columns = slice(key, None, 2), labels and [2, 0]
        expected = fm.Confusion(
            truth[rows], pred[rows], sample_weight=frame.w[rows], multilabel=True, labels=columns
        )
        assert c.labels == [names[place] for place in expected.labels]
        assert (
            counts_of(c)[1:4] + counts_of(c)[5:]
            == counts_of(expected)[1:4] + counts_of(expected)[5:]
        )


def test_lists_that_are_indicator_vectors_are_refused():
    with pytest.raises(ValueError, match="indicator vectors"):
        fm.evaluate({"t": [[0, 1, 1], [1, 0, 0]], "p": [[1, 1, 0], [1, 0, 0]]}, true="t", pred="p")


def test_hive_partitions_are_slices(tmp_path):
    frame = pd.DataFrame(
        {"t": [0, 1, 1], "p": [0, 1, 0], "place": ["a/b", "c", None], "year": 2020}
    )
    frame.to_parquet(tmp_path, partition_cols=["year", "place"])
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "README.md").touch()
    with pytest.warns(UserWarning, match=r"Left out.*README\.md"):
        found = fm.evaluate(tmp_path, true="t", pred="p", by=["year", "place"])
    accuracies = {key: c.accuracy() for key, c in found.items()}
    assert accuracies == {(2020, "a/b"): 1, (2020, "c"): 1, (2020, None): 0}


def test_text_in_a_table_stays_text():
    assert fm.evaluate({"t": ["1", "2"], "p": ["1", "1"]}, true="t", pred="p").labels == ["1", "2"]


GOLD = {"id": [1, 2, 3, 4], "t": ["a", "a", "b", "b"]}
JOIN = {"gold": GOLD, "on": "id", "true": "t", "pred": "p"}


@pytest.mark.parametrize(
    ("ids", "options", "message"),
    [
        (["1", "2", "3"], {}, r"1 id of gold missing \('4'\).*--missing"),
        (
            [1, 2, 3, 4, 9],
            {"missing": "drop"},
            r"1 id not in gold \('9'; first at the table, row 5",
        ),
        ([1, 2, 3, 4, 2], {"missing": "wrong"}, r"1 id repeated \('2'"),
        ([1, 2, 3, 4, None], {}, "1 id left empty"),
        ([1], {"gold": {"id": [1, 1], "t": [0, 0]}}, "gold has 1 id repeated"),
        ([1, 2, 3], {"on": None}, "gold has 4 rows and the table has 3 rows"),
    ],
)
def test_joins_account_for_every_row(ids, options, message):
    with pytest.raises(ValueError, match=message):
        fm.evaluate({"id": ids, "p": ["a"] * len(ids)}, **JOIN | options)


def test_missing_predictions(tmp_path):
    answers = {"id": [3.0, 1.0, 2.0], "p": ["b", "a", None]}
    wrong = fm.evaluate(answers, **JOIN, missing="wrong")
    wrong.save(tmp_path / "wrong.json")
    for c in (wrong, fm.Confusion.load(tmp_path / "wrong.json")):
        assert (c.labels, c.n_samples, c.accuracy()) == (["a", "b", None], 4, 0.5)
        assert (c.precision(average="macro"), c.recall(average="macro")) == (1, 0.5)
        assert "2 missing predictions counted as wrong" in str(c)
    dropped = fm.evaluate(answers, **JOIN, missing="drop")
    assert (dropped.n_samples, dropped.accuracy()) == (2, 1)
    assert "2 more rows dropped" in str(dropped)
    sets = {"t": [["a"], [], ["a"]], "p": [["a"], None, None]}
    c = fm.evaluate(sets, true="t", pred="p", missing="wrong")
    assert (c.accuracy(), c.recall(average="micro")) == (1 / 3, 1 / 2)
    assert fm.evaluate({"t": [0, 9], "p": [0, None]}, true="t", pred="p", ignore=9).n_samples == 1


def test_pandas_habits():
    assert fm.evaluate(pd.DataFrame([[0, 1, 1], [1, 0, 0]]), true=1, pred=2).accuracy() == 1
    assert fm.evaluate(pd.Series([1, 2]), gold=pl.Series([1, 1])).accuracy() == 0.5
    frame = pd.DataFrame({"t": [0], "month": pd.period_range("2020-01", periods=1, freq="M")})
    frame["band"] = pd.cut([1], [0, 2])
    assert list(fm.evaluate(frame, true="t", pred="t", by=["month", "band"])) == [
        ("2020-01", "(0, 2]")
    ]


@pytest.mark.parametrize(("label", "score"), [(0, 0.1), (1, 0.9)])
def test_a_threshold_brings_no_class_that_did_not_occur(label, score):
    c = fm.evaluate({"t": [label] * 2, "s": [score] * 2}, true="t", score="s", threshold=0.5)
    assert (c.labels, c.f1(average="macro")) == ([label], 1)


def test_a_report_names_the_classes_outside_its_averages(cli, tmp_path):
    (tmp_path / "a.csv").write_text("t,p\nx,x\ny,y\n")
    notes = cli("eval a.csv --true t --pred p --labels x --format json").json["notes"]
    assert "Counted, but left out of averages: 'y'." in notes


def test_a_row_that_lacks_one_indicator_predicts_nothing_and_is_wrong():
    frame = pa.table({"a": [1, 0, 1], "b": [0, 0, 0], "c": [1, 0, 1], "d": [None, None, 0]})
    c = fm.evaluate(frame, true=["a", "b"], pred=["c", "d"], missing="wrong")
    assert (c.accuracy(), c.score("recall[a]")) == (1 / 3, 1 / 2)


def test_rows_without_a_prediction_stay_wrong_once_saved(tmp_path):
    frame = pa.table({"t": [0, 1, 1], "p": [0, 0, None]})
    fm.evaluate(frame, true="t", pred="p", missing="wrong").save(tmp_path / "c.json")
    c = fm.Confusion.load(tmp_path / "c.json")
    assert (c.labels, c.accuracy()) == ([0, 1, None], 1 / 3)


def test_compare_drops_a_row_for_all_models_if_one_lacks_it(cli, tmp_path):
    (tmp_path / "a.csv").write_text("t,old,new\nx,x,x\ny,x,y\ny,y,\n")
    report = cli("compare a.csv --true t --pred old,new --missing drop --format json").json
    assert {each["name"]: each["value"] for each in report["models"]} == {"old": 0.5, "new": 1}
