"""Benchmarks from files: long tables, runs, gaps, and ranking by the mean over slices."""

import json

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared

import fastmetrics as fm
from fastmetrics._cli.main import main

ITEMS = 90
TASKS = np.repeat(["art", "law", "maths"], [50, 20, 20])
LONG = {"between": "model", "on": "id", "true": "y", "pred": "p"}


@pytest.fixture
def table():
    """Three models of 2, 3 and 1 runs, with the rows in no order."""
    rng, parts = np.random.default_rng(0), []
    truth = rng.integers(2, size=ITEMS)
    for model, seeds in {"base": [1, 2], "new": [2, 5, 10], "old": [7]}.items():
        for seed in seeds:
            score = rng.normal(truth, 0.8)
            own = {"model": model, "seed": seed, "id": np.arange(ITEMS), "task": TASKS, "y": truth}
            parts.append(pd.DataFrame(own | {"p": (score > 0.5) * 1, "s": score}))
    return pd.concat(parts, ignore_index=True).sample(frac=1, random_state=0)


@pytest.fixture
def wide(table):
    """One run of each."""
    return table[table.seed.isin([1, 5, 7])]


def report(source, **keywords):
    return fm.reports.compare(source, **{"resamples": 200} | keywords).to_dict()


def figures(summary, keys=("value", "rank")):
    return {each["name"]: pytest.approx([each[key] for key in keys]) for each in summary["models"]}


def by_task(summary):
    return {each["key"]["task"]: each for each in summary["slices"]}


def assert_same_figures(ours, theirs):
    for one, other in zip(ours["pairs"], theirs["pairs"], strict=True):
        keys = ("model", "reference", "difference", "low", "high", "p_adjusted", "fixed")
        assert [one[key] for key in keys] == pytest.approx([other[key] for key in keys])
    assert figures(ours, ("value", "low", "high")) == {
        m["name"]: [m["value"], m["low"], m["high"]] for m in theirs["models"]
    }


def values(summary):
    return {each["name"]: each["value"] for each in summary["models"]}


@pytest.mark.parametrize("column", ["p", "s"])
def test_every_way_to_give_runs_agrees(table, tmp_path, capsys, column):
    flag, metric = ("pred", "accuracy") if column == "p" else ("score", "roc_auc")
    table, options = (
        table[table.model != "old"],
        {"true": "y", flag: column, "on": "id", "by": "task"},
    )
    models = dict(list(table.groupby("model")))
    runs = {name: dict(list(own.sort_values("id").groupby("seed"))) for name, own in models.items()}
    arrays = {
        name: {s: run[column].to_numpy() for s, run in own.items()} for name, own in runs.items()
    }
    expected = fm.compare(runs["base"][1].y.to_numpy(), arrays, metric=metric, by=TASKS)._summary()
    table.to_csv(tmp_path / "long.csv", index=False)
    arguments = []
    for (name, seed), run in table.groupby(["model", "seed"]):
        run.to_csv(path := tmp_path / f"{name}{seed}.csv", index=False)
        arguments.append(f"{name}={path}")
    flags = [f"--{name}={value}" for name, value in options.items()] + ["--format=json"]
    found = [
        report(table, between="model", runs="seed", **options),
        report(models, runs="seed", **options),
        report(runs, **options),
    ]
    assert all(
        set(m["runs"]) == set(map(str, runs[m["name"]])) for each in found for m in each["models"]
    )
    for given in (arguments, [str(tmp_path / "long.csv"), "--between=model", "--runs=seed"]):
        assert main(["compare", *given, *flags]) == 0
        found.append(json.loads(capsys.readouterr().out))
    for each in found:
        assert_same_figures(each, expected)
        assert_same_figures(each["slice_means"], expected["slice_means"])
    assert found[-1]["evaluated"]["columns"]["runs"] == ["seed"]


def test_runs_beside_a_column_for_each_model(table):
    both = table[table.model == "new"].assign(q=lambda rows: rows.y)
    found = report(both, runs="seed", on="id", true="y", pred=["p", "q"])
    assert values(found) == pytest.approx({"p": (both.p == both.y).mean(), "q": 1})


def test_a_long_table_pairs_as_files_do(wide, tmp_path):
    files = dict(list(wide.groupby("model")))
    expected = report(files, on="id", true="y", pred="p", errors=tmp_path / "a.csv")
    found = report(wide, **LONG, errors=tmp_path / "b.csv")
    assert (found["pairs"], found["models"]) == (expected["pairs"], expected["models"])
    assert found["paired"] and found["rank_by"] == "all" and not found["notes"]
    ours, theirs = (
        pd.read_csv(tmp_path / name).drop(columns=["file", "row"]) for name in ("a.csv", "b.csv")
    )
    assert ours.equals(theirs)
    gold = files["old"][["id", "y"]]
    assert report(wide.drop(columns="y"), **LONG, gold=gold)["pairs"] == expected["pairs"]


def test_the_baseline_and_where(table, wide):
    assert report(wide, **LONG, baseline="old")["pairs"][0]["reference"] == "old"
    ordered = wide.assign(model=pd.Categorical(wide.model, ["new", "old", "base"], ordered=True))
    assert report(ordered, **LONG)["pairs"][0]["reference"] == "new"
    found = report(table, **LONG, runs="seed", where=["model!=old", "seed<10", "task!=law"])
    assert {m["name"]: list(m["runs"]) for m in found["models"]} == {
        "base": ["1", "2"],
        "new": ["2", "5"],
    }
    assert found["n_samples"] == 70


@pytest.mark.parametrize("model", ["base", "new"])
def test_a_run_that_lacks_items_goes_by_missing(table, model):
    lost = (
        (table.model == model)
        & (table.seed == table[table.model == model].seed.min())
        & (table.task == "law")
    )
    options, right = LONG | {"runs": "seed", "by": "task", "gaps": True}, table.p == table.y
    with pytest.raises(ValueError, match=rf"{model} \(run \d\) in the table has 20 ids .* missing"):
        report(table[~lost], **options)
    for missing, marks in {"wrong": right & ~lost, "drop": right[table.task != "law"]}.items():
        found = report(table[~lost], **options, missing=missing)
        assert values(found) == pytest.approx(marks.groupby(table.model).mean().to_dict())
        assert "gaps" not in found


def test_ids_and_truths_are_checked(table, wide):
    with pytest.raises(ValueError, match=r"90 ids repeated.*--runs"):
        report(table, **LONG)
    changed = wide.assign(y=wide.y.where((wide.model != "new") | (wide.id != 3), 5))
    with pytest.raises(ValueError, match=r"new and base have different truths in 1 row.*'3'"):
        report(changed, **LONG)
    with pytest.raises(ValueError, match="--unpaired"):
        report(wide.assign(id=np.arange(len(wide))), **LONG)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runs": "seed", "on": None}, "runs of training are tested on the items that they share"),
        ({"runs": "seed", "unpaired": True}, "runs of training"),
        ({"runs": "seed", "on": ["id", "seed"]}, "--on cannot name that column"),
        ({"by": "model"}, "--by cannot name that column"),
        ({"runs": "sead"}, "no column 'sead' for --runs"),
        ({"by": "tusk"}, "no column 'tusk' for --by"),
        ({"runs": ["seed"]}, "runs takes one column"),
        ({"runs": "seed", "errors": "wrong.csv"}, "without runs"),
        ({"pred": ["p", "y"]}, "names one model's answers"),
        ({"baseline": "best"}, "is no value of model"),
        ({"where": "model=new"}, "only 'new'"),
        ({"where": "task=none"}, "no rows that pass --where"),
        ({"gaps": True}, "needs --by"),
        ({"find": "task"}, "keep just two with --where"),
        ({"find": "task", "runs": "seed", "where": "model!=old"}, "--find .* without runs"),
        ({"find": "id", "by": "task", "gaps": True, "where": "model!=old"}, "without --gaps"),
        ({"rank_by": "slice-mean"}, "needs --by"),
        ({"rank_by": "mean", "by": "task"}, "rank_by must be one of"),
    ],
)
def test_refusals(wide, options, message):
    with pytest.raises(ValueError, match=message):
        report(wide, **LONG | options)


def test_the_note_on_repeated_ids_names_groups_and_runs(table):
    twice = table[table.model == "base"]
    (note,) = report({"a": twice, "b": twice}, on=["id", "seed"], true="y", pred="p")["notes"]
    assert "--groups id" in note and "--runs" in note


def test_tasks_may_number_their_own_items(wide):
    wide = wide.assign(id=wide.id % 50 - 20 * (wide.task == "maths"), attempt=1)
    options = LONG | {"on": ["task", "id"], "by": "task"}
    assert report(wide, **options)["notes"] == []
    options["on"] = ["task", "id", "attempt"]
    assert report(wide, **options)["notes"] == []
    (note,) = report(pd.concat([wide, wide.assign(attempt=2)]), **options)["notes"]
    assert "180 rows have only 90 values of task,id" in note and "--groups task,id" in note


def test_find_in_a_long_table_as_in_files(wide):
    two = wide[wide.model != "old"]
    two = two.assign(p=np.where((two.model == "new") & (two.task == "law"), 1 - two.y, two.y))
    found = report(two, **LONG, find="task")["weak_slices"]
    assert [(each["where"], each["broken"]) for each in found] == [(["task=law"], 20)]
    files = dict(list(two.groupby("model")))
    assert found == report(files, **LONG | {"between": None}, find="task")["weak_slices"]
    with pytest.raises(ValueError, match="without runs"):
        report(files, **LONG | {"between": None}, runs="seed", find="task")


@pytest.mark.parametrize("answers", [{}, {"pred": None, "score": "s"}])
@pytest.mark.parametrize("model", ["base", "new"])
def test_a_gap_leaves_the_others_their_figures(table, model, answers):
    options = LONG | {"runs": "seed", "by": "task"} | answers
    holed = table[(table.model != model) | (table.task != "law")]
    with pytest.raises(ValueError, match="--gaps"):
        report(holed, **options)
    found, full = report(holed, **options, gaps=True), report(table, **options)
    others = report(table[table.model != model], **options)
    assert found["gaps"] == [{"name": model, "slices": [{"task": "law"}]}]
    assert_same_figures(found, others)
    assert_same_figures(found["slice_means"], others["slice_means"])
    assert values(by_task(found)["law"]) == values(by_task(others)["law"])
    assert values(by_task(found)["art"]) == values(by_task(full)["art"])
    assert [len(by_task(found)[task]["pairs"]) for task in ("art", "law")] == [3, 1]


def test_no_answer_is_no_gap(wide):
    blank = wide.assign(p=wide.p.astype("Int64").mask((wide.model == "new") & (wide.task == "law")))
    found = report(blank, **LONG, by="task", gaps=True, missing="wrong")
    assert "gaps" not in found and values(by_task(found)["law"])["new"] == 0


def test_a_gate_fails_a_gap(wide):
    files = dict(list(wide[(wide.model != "new") | (wide.task != "law")].groupby("model")))
    options = {
        "on": "id",
        "true": "y",
        "pred": "p",
        "by": "task",
        "gaps": True,
        "fail_if_worse": True,
    }
    found = report(files, **options, margin=0.9, min_rows=30)
    failed = [
        (each["model"], each["key"], each["reason"])
        for each in found["gate"]
        if each["verdict"] == "worse"
    ]
    assert found["passed"] is False and failed == [("new", {"task": "law"}, "unanswered")]
    assert [each["model"] for each in found["gate"] if "key" not in each] == ["old"]
    with pytest.raises(ValueError, match="the baseline, 'new', lacks whole slices"):
        report({"new": files["new"], "old": files["old"]}, **options)
    with pytest.raises(ValueError, match="every model lacks some slice"):
        report({"new": files["new"], "old": files["old"].query("task != 'art'")}, **options)


def test_the_gate_allows_for_runs_and_covers_undefined_slices(table):
    table = table.assign(p=table.p.mask((table.seed == 10) & (table.task == "law"), 0))
    found = report(
        table, **LONG, runs="seed", by="task", metric="precision", fail_if_worse=True, min_rows=2
    )
    verdicts = {(v["model"], v.get("key", {}).get("task")): v for v in found["gate"]}
    assert (
        verdicts["new", "law"]["reason"] == "undefined" and "reason" not in verdicts["old", "law"]
    )
    assert verdicts["new", None]["low"] < found["pairs"][0]["low"]


def test_the_gate_on_the_mean_over_slices():
    """The new model gains a little in one large task, and loses a little in each small one."""
    task = np.repeat(np.arange(21), [2000] + [20] * 20)
    place = np.concatenate([np.arange(2000), *[np.arange(20)] * 20])
    rows = pd.DataFrame(
        {"task": task, "old": (task > 0) | (place >= 200), "new": (task == 0) | (place >= 2)}
    )
    options = {"correct": ["old", "new"], "by": "task", "fail_if_worse": True}
    usual, found = report(rows, **options), report(rows, **options, rank_by="slice-mean")
    assert usual["passed"] and not any("on" in each for each in usual["gate"])
    assert not found["passed"] and found["rank_by"] == "slice-mean"
    (verdict,) = (each for each in found["gate"] if "on" in each)
    assert (verdict["on"], verdict["verdict"]) == ("slice-mean", "worse")
    assert verdict["low"] < -0.1 * 19 / 21 < verdict["high"] and found["pairs"] == usual["pairs"]


@needs_shared
def test_mmlu_pro(capsys):
    published = {
        "llama-3-70b": (814, 0.520113, 0.539123),
        "llama-3.1-70b": (0, 0.524601, 0.540624),
        "qwen1.5-110b": (726, 0.492021, 0.509789),
    }
    paths = {name: SHARED / "data" / "mmlu_pro" / f"{name}.jsonl.gz" for name in published}
    flags = "--on question_id --true answer --pred pred --missing wrong --by category"
    flags += " --rank-by slice-mean --gaps --format json"
    models = [f"{name}={path}" for name, path in paths.items()]
    assert main(["compare", *models, "--gold", str(paths["llama-3-70b"]), *flags.split()]) == 0
    found = json.loads(capsys.readouterr().out)
    for model in found["models"]:
        ours = model["n_missing"], model["value"], values(found["slice_means"])[model["name"]]
        assert ours == pytest.approx(published[model["name"]], abs=5e-7)
    parts = {each["key"]["category"]: each for each in found["slices"]} | {"all": found}
    assert len(found["slices"]) == 14 and "gaps" not in found
    for name, expected in {
        "all": (1066, 1012, 0.244960),
        "chemistry": (167, 96, 1.41746e-05),
        "engineering": (115, 75, 0.00453714),
        "law": (69, 99, 0.0249687),
    }.items():
        pair = parts[name]["pairs"][0]
        assert (pair["fixed"], pair["broken"], pair["p_value"]) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("kind", ["entities", "multilabel"])
def test_runs_and_gaps_of_lists(table, kind):
    lists = [["O", "B-LOC"], ["B-PER", "O"]]
    table = table.assign(y=[lists[at] for at in table.y], p=[lists[at] for at in table.p])
    options = LONG | {"runs": "seed", "by": "task", kind: True}
    holed = table[(table.model != "base") | (table.task != "law")]
    found, full = report(holed, **options, gaps=True), report(table, **options)
    assert found["gaps"] == [{"name": "base", "slices": [{"task": "law"}]}]
    assert values(found) == {name: values(full)[name] for name in ("new", "old")}
    assert values(by_task(found)["art"]) == values(by_task(full)["art"])


def test_a_gap_among_periods(wide, tmp_path):
    days = wide.task.map({"art": "2026-01-05", "law": "2026-02-05", "maths": "2026-02-06"})
    rows = wide.assign(day=days)
    rows[(rows.model != "new") | (rows.task != "art")].to_csv(tmp_path / "long.csv", index=False)
    found = report(tmp_path / "long.csv", **LONG, by="day", every="month", gaps=True)
    assert found["gaps"] == [{"name": "new", "slices": [{"day": "2026-01"}]}]
