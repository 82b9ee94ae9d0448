"""Scores from files, tables and clusters give the bins and figures that `Scores` gives."""

import json

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared

import fastmetrics as fm

pytestmark = pytest.mark.filterwarnings("ignore:.*taken to be for")
ON_ONE = ["roc_auc", "average_precision", "log_loss", "brier_score", "calibration_error"]
ON_EACH = ["roc_auc_macro", "average_precision_macro", *ON_ONE[2:], "top1_accuracy"]
CLASSES = ["dog", "cat", "emu"]
HPC = SHARED / "data/yardstick_hpc_cv/hpc_cv.csv"


def some_rows(n=300, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=n)
    chances = rng.dirichlet([1, 1, 1], n) + np.eye(3)[truth] / 2
    rows = pd.DataFrame(chances / chances.sum(axis=1, keepdims=True), columns=CLASSES)
    rows["y"], rows["t"] = np.array(CLASSES)[truth], (truth == 0).astype(int)
    rows["g"], rows["id"] = rng.choice(["a", "b", "c"], n), np.arange(n)
    return rows.assign(w=rng.integers(1, 9, n) / 4, n=rng.integers(0, 3, n))


def bins_of(scores):
    saved = scores.__getstate__()["scores"]
    return {key: saved[key] for key in ("curves", "bins", "positive", "columns")}


def assert_alike(found, expected, names=ON_ONE):
    if isinstance(expected, fm.Slices):
        assert list(found) == list(expected)
        for key in expected:
            assert_alike(found[key], expected[key], names)
        return
    assert isinstance(found, fm.Scores)
    assert (found.n_samples, bins_of(found)) == (expected.n_samples, bins_of(expected))
    for name in names:
        assert found.score(name) == pytest.approx(expected.score(name), abs=1e-12)


def written(rows, path):
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows.to_dict("records")))
    else:
        (rows.to_csv if path.suffix == ".csv" else rows.to_parquet)(path, index=False)
    return path


def check_one_score(rows, source, max_bins, limit, **more):
    found = fm.evaluate(source, true="t", score="dog", max_bins=max_bins, **more)
    assert_alike(found, fm.Scores(rows.t, rows.dog, max_bins=limit))
    options = {"pos_label": "dog", "ignore": "emu", "logits": True}
    columns = {"true": "y", "score": "dog", "by": "g", "weight": "w", "count": "n"}
    amounts = {"sample_weight": rows.w, "counts": rows.n}
    assert_alike(
        fm.evaluate(source, **columns, max_bins=max_bins, **options, **more),
        fm.Slices(rows.y, y_score=rows.dog, by=rows.g, **amounts, max_bins=limit, **options),
    )


def check_each_class(rows, source, max_bins, limit, **more):
    assert_alike(
        fm.evaluate(source, true="y", score=CLASSES, by="g", max_bins=max_bins, **more),
        fm.Slices(rows.y, y_score=rows[CLASSES], by=rows.g, max_bins=limit),
        ON_EACH,
    )


@pytest.mark.parametrize("max_bins", [None, 16, "auto"])
@pytest.mark.parametrize("door", ["table", "f.csv", "f.parquet", "f.jsonl", "by id", "by position"])
@pytest.mark.heavy
def test_every_door_gives_the_same_bins(door, max_bins, tmp_path, small_batches):
    rows, more = some_rows(), {}
    source = written(rows, tmp_path / door) if "." in door else rows
    if door.startswith("by"):
        more = {"gold": rows.drop(columns=CLASSES)} | ({"on": "id"} if door == "by id" else {})
        source = rows[["id", *CLASSES]][:: -1 if door == "by id" else 1]
    check_one_score(rows, source, max_bins, max_bins, **more)
    check_each_class(rows, source, max_bins, max_bins, **more)


@pytest.mark.parametrize("max_bins", [None, 16])
@pytest.mark.parametrize("name", ["f.parquet", "f.jsonl"])
def test_a_column_of_lists(name, max_bins, tmp_path, small_batches):
    rows = some_rows()
    path = written(rows.assign(p=rows[CLASSES].to_numpy().tolist()), tmp_path / name)
    found = fm.evaluate(path, true="y", score="p", labels=CLASSES, max_bins=max_bins)
    assert_alike(found, fm.Scores(rows.y, rows[CLASSES], max_bins=max_bins), ON_EACH)


@pytest.mark.parametrize("odd", [[0.5], [], None, [0.5, None], [0.5, float("inf")]])
def test_a_bad_list_is_located(odd):
    with pytest.raises(ValueError, match="row 2: --score needs"):
        fm.evaluate({"y": [0, 1], "p": [[0.5, 0.5], odd]}, true="y", score="p")


@pytest.mark.parametrize(("shape", "axis"), [((60, 7), 1), ((7, 60), 0), ((4, 7, 3, 5), 1)])
def test_npy_along_any_axis(cli, shape, axis, small_batches):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=shape).astype("f4")
    truth = rng.integers(7, size=np.delete(shape, axis))
    np.save("p.npy", logits)
    np.save("y.npy", truth)
    expected = fm.Scores(truth, logits, class_axis=axis, logits=True, max_bins=None)
    assert_alike(
        fm.evaluate("p.npy", gold="y.npy", class_axis=axis, logits=True), expected, ON_EACH
    )
    line = f"eval p.npy --gold y.npy --class-axis {axis} --logits --format json"
    done = cli(f"{line} --require 'top5_accuracy>=0.99'")
    assert done.status == 1
    assert done.json["metrics"]["top5_accuracy"] == expected.score("top5_accuracy")
    assert done.json["metrics"]["accuracy"] == np.mean(logits.argmax(axis) == truth)


def test_a_matrix_needs_its_axis(cli):
    np.save("p.npy", np.full((4, 2), 0.5))
    np.save("y.npy", [0, 1, 1, 0])
    assert "pass --class-axis" in cli("eval p.npy --gold y.npy").err
    assert "cannot be 2" in cli("eval p.npy --gold y.npy --class-axis 2").err
    assert (
        "without axis 0 p.npy has shape (2,)" in cli("eval p.npy --gold y.npy --class-axis 0").err
    )
    for files in ("y.npy p.npy", "p.npy y.npy", "p.npy"):
        assert "give the true labels with --gold" in cli(f"eval {files} --class-axis 1").err


@pytest.mark.parametrize("max_bins", [None, 16])
@pytest.mark.parametrize(
    ("headings", "truth", "classes"),
    [
        (["p_dog", "p_cat"], ["cat", "dog"], ["dog", "cat"]),
        (["dog score", "cat score"], ["cat", "dog"], ["dog", "cat"]),
        (["p1", "p0"], [0, 1], [1, 0]),
        (["p11", "p10"], [10, 11], [11, 10]),
        (["a", "b"], [0, 1], [0, 1]),
        (["yes", "no"], ["no", "no"], ["yes", "no"]),
        (["dog", "other"], ["cat", "dog"], None),
        (["Dog", "Cat"], ["cat", "dog"], ["dog", "cat"]),
        (["a", "b"], ["cat", "cat"], None),
    ],
)
def test_columns_find_their_classes(headings, truth, classes, max_bins):
    table = {"y": truth, headings[0]: [0.2, 0.7], headings[1]: [0.8, 0.3]}
    if classes is None:
        with pytest.raises(ValueError, match="with --labels"):
            fm.evaluate(table, true="y", score=headings, max_bins=max_bins)
    else:
        found = fm.evaluate(table, true="y", score=headings, max_bins=max_bins)
        assert_alike(
            found, fm.Scores(truth, [[0.2, 0.8], [0.7, 0.3]], labels=classes), ["log_loss"]
        )


def test_sorted_classes_are_assumed_aloud_and_never_in_a_stream():
    table = {"y": ["dog", "cat"], "a": [0.2, 0.7], "b": [0.8, 0.3]}
    with pytest.warns(UserWarning, match="taken to be for 'cat'"):
        assert fm.evaluate(table, true="y", score=["a", "b"]).score("top1_accuracy") == 1
    with pytest.raises(ValueError, match="with --labels"):
        fm.evaluate(table, true="y", score=["a", "b"], max_bins=16)


def test_a_stream_that_took_a_label_for_another_is_refused(cli, tmp_path):
    (tmp_path / "f.csv").write_text("t,p,s\n1,1,0.9\n1.0,1,0.95\nx,x,0.1\n")
    line = "eval f.csv --true t --pred p --score s --pos-label 1 --format json"
    assert cli(line).json["metrics"]["roc_auc"] == 0.5
    assert "which class '1.0' is" in cli(f"{line} --max-bins 8").err
    assert cli(f"{line} --max-bins 8 --label-type text").json["metrics"]["roc_auc"] == 0.5


def test_a_comma_may_be_in_a_name_or_between_names(cli, tmp_path):
    (tmp_path / "f.csv").write_text('t,"a,b",a,b\n0,0.9,0.8,0.2\n1,0.1,0.3,0.7\n')
    (tmp_path / "p.csv").write_text("a,b\n0.8,0.2\n0.3,0.7\n")
    line = "--true t --score a,b --format json"
    assert cli(f"eval f.csv {line}").json["metrics"]["roc_auc"] == 0
    assert cli(f"eval p.csv --gold f.csv {line}").json["metrics"]["roc_auc"] == 1
    (tmp_path / "p.csv").write_text('x,"a,b"\n0,0.2\n0,0.7\n')
    assert cli(f"eval p.csv --gold f.csv {line}").json["metrics"]["roc_auc"] == 1


def test_the_report_has_the_whole_and_each_slice(cli, tmp_path):
    written(rows := some_rows(), tmp_path / "f.csv")
    line = "eval f.csv --true t --score dog --by g --ci --resamples 100"
    report, slices = (
        cli(f"{line} --format json").json,
        fm.Slices(rows.t, y_score=rows.dog, by=rows.g),
    )
    for record in [report, *report["slices"]]:
        scores = slices[record["key"]["g"]] if "key" in record else slices.total
        expected = [scores.score(name) for name in ON_ONE]
        assert [record["metrics"][name] for name in ON_ONE] == pytest.approx(expected)
        assert record["intervals"]["roc_auc"]["low"] == pytest.approx(
            scores.interval("roc_auc").low
        )
    assert report["metrics"]["accuracy"] == np.mean((rows.dog >= 0.5) == rows.t)
    for form in ("table", "markdown", "html", "csv"):
        assert (
            cli(f"{line} --format {form}")
            .out.replace("\\", "")
            .replace("<wbr>", "")
            .count("brier_score")
            > 1
        )


def test_logits_are_cut_at_zero(cli, tmp_path):
    (tmp_path / "f.csv").write_text("t,s\n1,0.2\n0,-3\n")
    line = "eval f.csv --true t --score s --format json"
    assert "log_loss" not in cli(line).json["metrics"]
    assert "--logits" in cli(f"{line} --require 'log_loss<1'").err
    metrics = cli(f"{line} --logits").json["metrics"]
    assert metrics["accuracy"] == 1
    assert metrics["log_loss"] == pytest.approx(np.log1p(np.exp([-0.2, -3])).mean())


def test_a_bounded_value_passes_only_if_all_of_its_range_does(cli, tmp_path):
    written(some_rows(), tmp_path / "f.csv")
    line = "eval f.csv --true t --score dog --max-bins 4"
    low, high = cli(f"{line} --format json").json["bounds"]["roc_auc"].values()
    assert (
        low < cli("eval f.csv --true t --score dog --format json").json["metrics"]["roc_auc"] < high
    )
    assert cli(f"{line} --require 'roc_auc>={low}'").status == 0
    assert "failed" in cli(f"{line} --require 'roc_auc>{high}'").err
    for test in (f"roc_auc>{low}", f"roc_auc<{high}"):
        done = cli(f"{line} --require '{test}'")
        assert (done.status, "undecided:" in done.out, "--max-bins" in done.err) == (1, True, True)
    assert "roc_auc_at_least" in cli(f"{line} --format csv").out


@pytest.mark.parametrize("options", ["--true t --score dog", "--true y --score dog,cat,emu"])
@pytest.mark.parametrize("limits", [("", ""), ("", "--max-bins 16"), ("--max-bins 16",) * 2])
def test_merged_shards_report_as_one_file(cli, tmp_path, options, limits):
    rows = some_rows().sort_values("y")
    for number, (part, limit) in enumerate(zip([rows[:50], rows[50:]], limits, strict=True)):
        written(part, tmp_path / f"{number}.csv")
        assert not cli(f"eval {number}.csv {options} --by g {limit} --save {number}.json").status
    whole = cli(f"eval 0.csv 1.csv {options} --by g {limits[1]} --format json").figures
    assert cli("merge 0.json 1.json --format json").figures == whole | {"notes": []}


def test_merge_keeps_what_all_files_hold(cli, tmp_path):
    written(rows := some_rows(), tmp_path / "f.csv")
    cli("eval f.csv --true t --score dog --save both.json")
    cli("eval f.csv --true t --score dog --threshold 0.5 --save counts.json")
    fm.Scores(rows.t, rows.dog, max_bins=None).save("scores.json")
    counts, scores = (
        cli(f"merge both.json {n}.json --format json").json for n in ("counts", "scores")
    )
    assert counts["n_samples"] == scores["n_samples"] == 600
    assert "roc_auc" not in counts["metrics"]
    assert "scores are left out" in counts["notes"][-1]
    assert list(scores["metrics"]) == ON_ONE
    assert scores["metrics"]["roc_auc"] == pytest.approx(fm.roc_auc_score(rows.t, rows.dog))
    assert "accuracy" not in cli("merge scores.json --ci --format html").out
    assert cli("merge scores.json --require 'accuracy>0'").status == 2
    assert cli("merge counts.json both.json --require 'roc_auc>0'").status == 2
    assert "only scores" in cli("merge counts.json scores.json").err


def test_a_shard_of_ignored_rows_merges(cli, tmp_path):
    (tmp_path / "a.csv").write_text("t,s\n9,0.5\n")
    (tmp_path / "b.csv").write_text("t,s\n1,0.6\n0,0.5\n9,1\n")
    for name in "ab":
        assert not cli(f"eval {name}.csv --true t --score s --ignore 9 --save {name}.json").status
    assert cli("merge a.json b.json --format json").json["metrics"]["roc_auc"] == 1


@pytest.mark.parametrize(("weights", "base"), [([2, -1, 3, 1], 0), ([1, 1, 1, 1], 2**60)])
def test_what_bins_cannot_hold_still_has_an_exact_auc(cli, tmp_path, weights, base):
    rows = pd.DataFrame({"t": [0, 1, 1, 0], "s": base + np.array([0, 1, 3, 2]), "w": weights})
    written(rows, tmp_path / "f.csv")
    line = "eval f.csv --true t --score s --weight w --format json"
    expected = fm.roc_auc_score(rows.t, rows.s, sample_weight=rows.w)
    assert cli(f"{line} --require 'roc_auc>0'").json["metrics"]["roc_auc"] == expected
    assert "bins cannot hold" in cli(f"{line} --max-bins 8").err
    with pytest.raises(ValueError, match="bins cannot hold"):
        fm.evaluate(rows, true="t", score="s", weight="w")


@needs_shared
def test_hpc_cv(cli):
    rows, columns = pd.read_csv(HPC), ["VF", "F", "M", "L"]
    line = f"eval {HPC} --true obs --format json"
    each = cli(f"{line} --score VF,F,M,L --by Resample").figures
    assert each["classes"] == cli(f"{line} --pred pred").json["classes"]
    assert each["metrics"]["brier_score"] / 2 == pytest.approx(0.21083946, abs=1e-8)
    aucs = [fm.roc_auc_score(rows.obs == name, rows[name]) for name in columns]
    assert each["metrics"]["roc_auc_macro"] == pytest.approx(np.mean(aucs), abs=1e-12)
    assert cli(f"{line} --score 3,4,5,6 --by Resample").figures == each
    one = f"eval {HPC} --true obs --pred pred --score VF --pos-label VF"
    assert cli(f"{one} --format json").json["metrics"]["roc_auc"] == pytest.approx(aucs[0])
    assert "roc_auc[VF]" in cli(one).out


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore")
def test_dask_gives_the_local_bins(client, cli, tmp_path):
    import dask.dataframe as dd

    rows = some_rows(3000).sort_values("y")  # most partitions lack a class
    for max_bins, limit in ((None, "auto"), (16, 16)):
        check_one_score(rows, dd.from_pandas(rows, npartitions=11, sort=False), max_bins, limit)
        check_each_class(rows, dd.from_pandas(rows, npartitions=11, sort=False), max_bins, limit)
    for start in (0, 1000, 2000):
        written(rows[start : start + 1000], tmp_path / f"{start}.csv")
    line = "eval *.csv --true y --score dog,cat,emu --by g --max-bins 64 --format json"
    assert cli(f"{line} --dask {client.scheduler.address}").json == cli(line).json


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("max_bins", "limit"), [(None, "auto"), (100, 100)])
def test_spark_gives_the_local_bins(spark, max_bins, limit):
    rows = some_rows(3000)
    rows.loc[::7, CLASSES] = 0.4, 0.4, 0.2
    frame = spark.createDataFrame(rows)
    check_one_score(rows, frame, max_bins, limit)
    check_each_class(rows, frame, max_bins, limit)


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("max_bins", [3, 300])
def test_spark_bins_any_scores_as_the_kernel_does(spark, max_bins):
    rng = np.random.default_rng(0)
    normal = rng.normal(size=1000)
    kinds = {
        "saturated": 1 / (1 + np.exp(-20 * normal)),
        "narrow": 0.5 + normal * 1e-13,
        "tied": np.round(normal, 1),
        "huge": normal * 1e307,
        "any size": np.sign(normal) * 10 ** rng.uniform(-320, 300, 1000),
        "about one": 1 + normal * 1e-14,
    }
    rows = pd.DataFrame(kinds).melt(var_name="g", value_name="s")
    rows["t"] = rng.integers(2, size=len(rows))
    found = fm.evaluate(spark.createDataFrame(rows), true="t", score="s", by="g", max_bins=max_bins)
    expected = fm.Slices(rows.t, y_score=rows.s, by=rows.g, max_bins=max_bins)
    assert_alike(found, expected, ON_ONE[:2])
    assert_alike(found.total, expected.total, ON_ONE[:2])


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore")
def test_spark_reads_lists_selects_rows_and_refuses_as_one_machine_does(spark):
    frame = spark.sql(
        "select * from values (0, array(1F, 0F), 'a', 1), (1, array(1F, 0F), null, 2), "
        "(1, array(0.25F, 0.75F), null, 1), (null, array(0F, 1F), 'a', 1), "
        "(0, array(0F, 1F), 'x', -1) as rows(t, p, g, w)"
    )
    options = {"true": "t", "score": "p", "weight": "w", "unlabelled": "drop", "max_bins": 8}
    found, expected = (
        fm.evaluate(each, where="g!=x", by="g", **options) for each in (frame, frame.toArrow())
    )
    assert list(found) == list(expected)
    assert_alike(found.total, expected.total, ON_EACH)
    soft = [fm.evaluate(f, where="g!=x", logits=True, **options) for f in (frame, frame.toArrow())]
    for name in ON_EACH:
        assert soft[0].score(name) == pytest.approx(soft[1].score(name), abs=1e-12)
    assert fm.evaluate(frame.limit(0), **options).n_samples == 0
    with pytest.raises(ValueError, match="bins cannot hold"):
        fm.evaluate(frame, **options)
    with pytest.raises(ValueError, match="one for each class"):
        fm.evaluate(frame.selectExpr("t", "slice(p, 1, abs(w)) as p", "w"), **options)
