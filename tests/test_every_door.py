"""The same rows give the same report through every door, for every task."""

import numpy as np
import pandas as pd
import pinned
import pytest

import fastmetrics as fm

pytestmark = pytest.mark.filterwarnings("ignore:With no --pred")
FRAME = pinned.frame_of_rows().drop(columns=["gappy", "gappy_s"])
FRAME["half"] = FRAME.id // 3 % 2
SCORES = [f"p_{name}" for name in pinned.CLASSES]
LABELS = pinned.CLASSES.tolist()
for name in LABELS:
    FRAME[name] = [int(name in row) for row in FRAME.tags]
    FRAME[f"says_{name}"] = [int(name in row) for row in FRAME.tags_a]
SAID = [f"says_{name}" for name in LABELS]
MULTILABEL = {"multilabel": True, "labels": LABELS}

# For each task: the keywords of a file, and the arguments of an accumulator.
TASKS = {
    "binary": ({"true": "y", "pred": "a"}, {"y_true": "y", "y_pred": "a"}, {}),
    "classes": ({"true": "kind", "pred": "guess"}, {"y_true": "kind", "y_pred": "guess"}, {}),
    "marks": ({"correct": "a"}, None, {}),
    "indicators": ({"true": LABELS, "pred": SAID}, {"y_true": LABELS, "y_pred": SAID}, MULTILABEL),
    "lists": ({"true": "tags", "pred": "tags_a"}, {"y_true": LABELS, "y_pred": SAID}, MULTILABEL),
    "entities": ({"true": "spans", "pred": "spans_a", "entities": True}, None, {}),
    "cut": (
        {"true": "y", "score": "s", "threshold": 0.4},
        {"y_true": "y", "y_pred": "s"},
        {"threshold": 0.4},
    ),
    "scores": (
        {"true": "y", "pred": "a", "score": "s"},
        {"y_true": "y", "y_pred": "a", "y_score": "s"},
        {},
    ),
    "logits in bins": (
        {"true": "y", "score": "logit", "logits": True, "max_bins": 32, "threshold": 0},
        {"y_true": "y", "y_score": "logit"},
        {"logits": True, "max_bins": 32, "threshold": 0},
    ),
    "class scores": (
        {"true": "kind", "pred": "guess", "score": SCORES},
        {"y_true": "kind", "y_pred": "guess", "y_score": SCORES},
        {},
    ),
    "highest score": ({"true": "kind", "score": SCORES}, None, {}),
    "label scores": (
        {"true": LABELS, "pred": SAID, "score": SCORES},
        {"y_true": LABELS, "y_pred": SAID, "y_score": SCORES},
        MULTILABEL,
    ),
    "scores of lists": ({"true": "tags", "score": SCORES}, None, {}),
}
ROW_OPTIONS = {
    "plain": {},
    "slices": {"by": "place", "count": "n"},
    "all": {"by": "place", "groups": ["unit", "half"], "weight": "w"},
}
INTERVALS = {"ci": 0.95, "resamples": 100}


def flags(keywords):
    def flag(name, value):
        text = ",".join(value) if isinstance(value, list) else value
        return f"--{name.replace('_', '-')}" + ("" if value is True else f" {text}")

    return " ".join(flag(*each) for each in keywords.items())


def figures(report):
    """Without what describes the source."""
    return {key: value for key, value in report.items() if key not in ("evaluated", "notes")}


def assert_same(found, expected, door, path=""):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), (door, path)
        for key in expected:
            assert_same(found[key], expected[key], door, f"{path}/{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), (door, path)
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, door, path)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-12, abs=1e-12), (door, path)
    else:
        assert found == expected, (door, path)


def keywords_of(task, options):
    rows = ROW_OPTIONS[options]
    if task == "entities":  # each counts once
        rows = {key: value for key, value in rows.items() if key not in ("weight", "count")}
    return TASKS[task][0] | rows


def accumulated(task, options):
    _, columns, given = TASKS[task]
    rows, scored = ROW_OPTIONS[options], "y_score" in columns
    names = {"weight": "sample_weight", "count": "counts", "groups": "groups"}
    columns = columns | {names[key]: value for key, value in rows.items() if key in names}
    total = (
        fm.Slices(**given)
        if "by" in rows
        else fm.Scores(**given)
        if scored
        else fm.Confusion(**given)
    )
    for batch in (FRAME[:100], FRAME[100:]):
        by = {"by": {"place": batch.place}} if "by" in rows else {}
        total.update(**{key: batch[column] for key, column in columns.items()}, **by)
    return total


def of_the_command(cli, keywords):
    FRAME.to_parquet("rows.parquet")
    done = cli(f"eval rows.parquet {flags(keywords | INTERVALS)} --format json")
    assert done.status == 0, done.err
    return done.json


@pytest.mark.parametrize("options", ROW_OPTIONS)
@pytest.mark.parametrize("task", TASKS)
def test_on_one_machine(cli, task, options):
    keywords = keywords_of(task, options)
    expected = of_the_command(cli, keywords)
    assert fm.reports.evaluate("rows.parquet", **keywords, **INTERVALS).to_dict() == expected
    for at, shard in enumerate((FRAME[:100], FRAME[100:])):
        shard.to_parquet(f"{at}.parquet")
        assert cli(f"eval {at}.parquet {flags(keywords)} --save {at}.json").status == 0
    doors = {
        "frame": fm.reports.evaluate(FRAME, **keywords, **INTERVALS).to_dict(),
        "merge": cli(f"merge 0.json 1.json {flags(INTERVALS)} --format json").json,
        "reports.merge": fm.reports.merge("?.json", **INTERVALS).to_dict(),
    }
    if {"pred", "correct", "threshold"} & keywords.keys():  # or else `evaluate` predicts nothing
        doors["evaluate"] = fm.reports.evaluate(
            fm.evaluate(FRAME, **keywords), **INTERVALS
        ).to_dict()
    if TASKS[task][1]:
        doors["accumulator"] = fm.reports.evaluate(
            accumulated(task, options), **INTERVALS
        ).to_dict()
    for door, report in doors.items():
        assert_same(figures(report), figures(expected), door)


@pytest.mark.heavy
@pytest.mark.parametrize("task", TASKS)
def test_on_clusters(cli, client, spark, task):
    import dask.dataframe as dd
    import pyarrow as pa

    keywords = keywords_of(task, "all")
    expected = figures(of_the_command(cli, keywords))
    shards = [f"{at}.parquet" for at in range(3)]
    for path, rows in zip(shards, np.array_split(FRAME.index, 3), strict=True):
        FRAME.loc[rows].to_parquet(path)
    sources = {"Dask files": (shards, {"dask": client})}
    sources["Dask frame"] = dd.from_pandas(pd.read_parquet("rows.parquet"), 3), {}
    if task != "entities":
        sources["Spark"] = spark.createDataFrame(pa.table(FRAME)), {}
    for door, (source, more) in sources.items():
        report = fm.reports.evaluate(source, **keywords, **INTERVALS, **more)
        assert_same(figures(report.to_dict()), expected, door)


@pytest.mark.parametrize(
    ("true", "option", "models", "more"),
    [
        ("tags", "--pred", ["tags_a", "tags_b"], "--labels cat,fox,owl --require f1_macro>=0"),
        ("tags", "--pred", ["tags_a", "tags_b"], "--labels dog,cat --require f1_samples>=0"),
        ("y", "--score", ["logit", "s"], "--logits --require log_loss>=0"),
        ("kind", "--score", ["row", "other_row"], "--require roc_auc[dog]>=0"),
        ("kind", "--score", ["row", "other_row"], "--require accuracy>=0"),
        (
            "tags",
            "--score",
            ["row", "other_row"],
            "--labels cat,dog,fox --require roc_auc_macro>=0",
        ),
    ],
)
def test_compare_gives_each_model_the_value_of_eval(cli, true, option, models, more):
    scores = FRAME[SCORES].to_numpy()
    FRAME.assign(row=list(scores), other_row=list(scores[::-1])).to_parquet("rows.parquet")
    given, metric = more.removesuffix(">=0").split("--require ")
    line = f"rows.parquet --true {true} --weight w {given} --format json {option}"
    compared = cli(f"compare {line} {','.join(models)} --metric {metric}").json["models"]
    for model in compared:
        report = cli(f"eval {line} {model['name']} --require {metric}>=0").json
        assert model["value"] == pytest.approx(report["metrics"][metric], abs=1e-12)


@pytest.fixture
def tagged(cli):
    scores = FRAME[SCORES].to_numpy()
    FRAME.assign(row=list(scores), other_row=list(scores[::-1])).to_parquet("rows.parquet")


def test_wrong_rows_of_multilabel_scores_have_labels_and_not_headings(cli, tagged):
    cli(f"eval rows.parquet --true tags --score {','.join(SCORES)} --on id --errors w.parquet")
    wrong = pd.read_parquet("w.parquet")
    assert list(map(list, wrong.truth)) == FRAME.tags[wrong.id].tolist()
    line = "compare rows.parquet --true tags --score row,other_row --labels cat,dog,fox"
    done = cli(f"{line} --threshold .5 --metric f1[dog] --errors w.parquet --format json")
    (pair,) = done.json["pairs"]
    assert len(pd.read_parquet("w.parquet")) == pair["fixed"] + pair["broken"] > 0


def test_multilabel_scores_are_not_quietly_misread(cli, tagged):
    given = f"rows.parquet --true {','.join(LABELS)} --score {','.join(SCORES)}"
    assert "--labels must name them all" in cli(f"eval {given} --labels cat").err
    assert "Reorder one or the other" in cli(f"compare {given},{','.join(SCORES[::-1])}").err


@pytest.mark.parametrize("option", ["--class-axis 1", "--score 1"])
def test_multilabel_scores_in_arrays(cli, option):
    np.save("y.npy", FRAME[LABELS].to_numpy())
    np.save("s.npy", FRAME[SCORES].to_numpy())
    done = cli(f"eval s.npy --gold y.npy --multilabel {option} --format json")
    expected = fm.roc_auc_score(FRAME[LABELS], FRAME[SCORES])
    assert done.json["metrics"]["roc_auc_macro"] == pytest.approx(expected)


def test_a_report_is_not_mistaken_for_its_verdict():
    with pytest.raises(TypeError, match="passed"):
        bool(fm.reports.evaluate(FRAME, true="y", pred="a", require="f1>0.99"))
