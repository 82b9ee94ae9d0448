"""Multilabel truth with unknown cells, against scikit-learn on the cells that are known."""

import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics._cli.main import main

WIDTH = 4
TRUE, PRED, SCORE = ([f"{prefix}{at}" for at in range(WIDTH)] for prefix in "yps")
UNKNOWN = {"multilabel": True, "ignore": -1}


def data(rows=400, seed=0):
    """The first row has no known cell. Scores have ties, so no bins are in doubt."""
    rng = np.random.default_rng(seed)
    y = (rng.random((rows, WIDTH)) < [0.5, 0.3, 0.2, 0.6]).astype(np.int64)
    scores = np.round((y * 0.3 + rng.random(y.shape) * 0.68 + 0.01), 2)
    y[rng.random(y.shape) < [0.1, 0.3, 0.5, 0.0]] = -1
    y[0] = y[7::50] = -1
    return y, (scores >= 0.5).astype(np.int64), scores, rng.random(rows) + 0.1


def on_labels(y, pred, weights=None):
    w, known = np.ones(len(y)) if weights is None else weights, y != -1
    cell_weights, rows = w[:, None] * known, known.any(axis=1)
    f1 = [
        sk.f1_score(y[k, at], pred[k, at], sample_weight=w[k], zero_division=0)
        for at, k in enumerate(known.T)
        if k.any()
    ]
    pooled = {"y_true": y[known], "y_pred": pred[known], "sample_weight": cell_weights[known]}
    masked = {"y_true": (y == 1)[rows], "y_pred": (pred * known)[rows], "sample_weight": w[rows]}
    negated = masked | {"y_true": (y == 0)[rows], "y_pred": ((1 - pred) * known)[rows]}
    return {
        "f1_macro": np.mean(f1),
        "f1_micro": sk.f1_score(**pooled),
        "specificity_micro": sk.recall_score(**pooled, pos_label=0),
        "hamming_loss": sk.hamming_loss(**pooled),
        "accuracy": sk.accuracy_score(**masked),
        "f1_weighted": sk.f1_score(**masked, average="weighted", zero_division=0),
        "f1_samples": sk.f1_score(**masked, average="samples", zero_division=0),
        "specificity_samples": sk.recall_score(**negated, average="samples", zero_division=0),
    }


def on_scores(y, scores, weights=None):
    w, known = np.ones(len(y)) if weights is None else weights, y != -1
    pooled, own = (y[known], scores[known]), (w[:, None] * known)[known]

    def macro(function):
        return np.mean(
            [
                function(y[k, at], scores[k, at], sample_weight=w[k])
                for at, k in enumerate(known.T)
                if k.any()
            ]
        )

    return {
        "roc_auc_macro": macro(sk.roc_auc_score),
        "average_precision_macro": macro(sk.average_precision_score),
        "roc_auc_micro": sk.roc_auc_score(*pooled, sample_weight=own),
        "log_loss": sk.log_loss(*pooled, sample_weight=own),
        "brier_score": sk.brier_score_loss(*pooled, sample_weight=own),
    }


def check(counts, expected):
    assert counts.scores(*expected, zero_division=0) == pytest.approx(expected, abs=1e-8)


def frame_of(y, pred, scores, weights):
    columns = dict(zip(TRUE + PRED + SCORE, [*y.T, *pred.T, *scores.T], strict=True))
    rows = np.arange(len(y))
    return pd.DataFrame(columns | {"w": weights, "site": rows % 3, "id": rows})


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("grouped", [False, True])
def test_figures_are_those_of_the_known_cells(weighted, grouped, tmp_path):
    y, pred, scores, weights = data()
    weights = weights if weighted else None
    options = UNKNOWN | {
        "sample_weight": weights,
        "groups": np.arange(400) // 4 if grouped else None,
    }
    labels = on_labels(y, pred, weights)
    for counts, expected in (
        (fm.Confusion(y, pred, **options), labels),
        (fm.Confusion(y, scores, threshold=[0.5] * WIDTH, **options), labels),
        (fm.Scores(y, scores, **options), on_scores(y, scores, weights)),
        (fm.Scores(y, scores, y_pred=pred, **options), labels | on_scores(y, scores, weights)),
        (
            fm.Scores(y, np.log(scores / (1 - scores)), logits=True, threshold=0, **options),
            labels | on_scores(y, scores, weights),
        ),
    ):
        counts.save(tmp_path / "c.json")
        loaded = type(counts).load(tmp_path / "c.json")
        for each in (counts, loaded, pickle.loads(pickle.dumps(counts)), counts + loaded):
            check(each, expected)
        assert counts.n_samples == (y != -1).any(axis=1).sum()


def test_each_label_has_the_matrix_and_the_intervals_of_its_known_cells():
    y, pred, scores, _ = data()
    counts = fm.Scores(y, scores, y_pred=pred, **UNKNOWN)
    confusion = fm.Confusion(y, pred, **UNKNOWN)
    for at, known in enumerate((y != -1).T):
        truth, own = y[known, at], pred[known, at]
        assert np.array_equal(confusion.matrix()[at], sk.confusion_matrix(truth, own))
        alone = fm.Scores(truth, scores[known, at], y_pred=own)
        for name in ("specificity", "f1", "roc_auc", "average_precision"):
            found, expected = counts.interval(f"{name}[{at}]"), alone.interval(name)
            assert vars(found) == pytest.approx(vars(expected))
        assert confusion.score(f"mcc[{at}]") == pytest.approx(sk.matthews_corrcoef(truth, own))
        assert counts.best_threshold(pos_label=at) == alone.best_threshold()


def test_each_label_gets_the_threshold_of_its_known_cells():
    y, _, scores, _ = data()
    expected = {
        at: fm.best_threshold(y[known, at], scores[known, at], min_specificity=0.9)
        for at, known in enumerate((y != -1).T)
    }
    for truth, mark in ((y, -1), (np.where(y == -1, None, y).tolist(), np.nan)):
        assert fm.best_threshold(truth, scores, ignore=mark, min_specificity=0.9) == expected
    cut = fm.Confusion(y, scores, threshold=expected, ignore=-1)
    assert [each["tn"] for each in cut.per_class()] == [each.tn for each in expected.values()]


def test_intervals_of_whole_rows_agree_with_a_bootstrap_of_the_rows():
    y, pred, scores, _ = data()
    rng, known = np.random.default_rng(1), y != -1
    wrong, squares = ((y != pred) & known).sum(1), ((y - scores) ** 2 * known).sum(1)
    draws = rng.integers(len(y), size=(4000, len(y)))
    plain = fm.Confusion(y, pred, **UNKNOWN)
    grouped = fm.Scores(y, scores, y_pred=pred, groups=np.arange(len(y)), **UNKNOWN)
    for counts, name, terms in (
        (plain, "hamming_loss", wrong),
        (grouped, "hamming_loss", wrong),
        (grouped, "brier_score", squares),
    ):
        low, high = np.quantile(terms[draws].sum(1) / known.sum(1)[draws].sum(1), [0.025, 0.975])
        found = counts.interval(name)
        assert [found.low, found.high] == pytest.approx([low, high], abs=(high - low) / 10)
    for name in ("specificity_micro", "specificity_samples", "accuracy"):
        one, other = (each.interval(name, zero_division=0) for each in (plain, grouped))
        assert [one.low, one.high] == pytest.approx([other.low, other.high], abs=0.008)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_label_with_no_known_cell_is_left_out_of_averages(weighted):
    y, pred, scores, weights = data()
    y[:, 1], weights = -1, weights if weighted else None
    counts = fm.Scores(y, scores, y_pred=pred, sample_weight=weights, **UNKNOWN)
    expected = on_labels(y, pred, weights) | on_scores(y, scores, weights)
    check(counts, expected)
    check(pickle.loads(pickle.dumps(counts)), expected)
    with warnings.catch_warnings(action="error"):
        assert counts.score("f1_macro") == pytest.approx(expected["f1_macro"])
    assert np.isnan(counts.score("specificity[1]", zero_division=np.nan))
    with pytest.warns(UserWarning, match="undefined"):
        assert np.isnan(counts.score("mcc[1]"))
    assert "Unknown in every row" in str(counts)
    for name in () if weighted else ("f2[1]", "mcc[1]", "recall[1]", "roc_auc[1]"):
        assert not counts.interval(name).reliable
    with pytest.raises(ValueError, match="both positives and negatives"):
        counts.best_threshold(pos_label=1)


def test_chosen_columns_are_averaged_over_their_own_known_cells():
    y, pred, _, _ = data()
    expected = on_labels(y[:, 1:3], pred[:, 1:3])
    del expected["accuracy"], expected["hamming_loss"]  # these are of all columns
    check(fm.Confusion(y, pred, labels=[1, 2], **UNKNOWN), expected)


def test_every_container_and_mark():
    y, pred, scores, _ = data()
    blank, labels = np.where(y == -1, np.nan, y), on_labels(y, pred)
    holes = np.where(y == -1, np.nan, scores)
    for truth, mark in (
        (blank, np.nan),
        (pd.DataFrame(blank).astype("Int64"), np.nan),
        (np.ma.masked_equal(y, -1), np.nan),
        (np.where(y == -1, None, y).tolist(), np.nan),
        (y.astype(np.uint8), 255),
        (np.asfortranarray(y.astype(np.float32)), -1.0),
        (scipy.sparse.csr_array(y), -1),
    ):
        options = {"multilabel": True, "ignore": mark}
        check(fm.Confusion(truth, np.where(y == -1, -1, pred), **options), labels)
        check(fm.Confusion(truth, scipy.sparse.csr_array(pred), **options), labels)
        check(fm.Scores(truth, holes, threshold=0.5, **options), labels | on_scores(y, scores))
    planes = [each.reshape(20, 20, WIDTH).transpose(0, 2, 1) for each in (y, scores)]
    counts = fm.Scores(*planes, class_axis=1, threshold=0.5, **UNKNOWN)
    check(counts, labels | on_scores(y, scores))


@pytest.mark.parametrize("size", [1, 16])
def test_small_batches_and_slices(size, tmp_path):
    y, pred, scores, weights = data()
    site = np.arange(len(y)) % 3
    y[site == 1, 2] = -1
    site[0] = 3  # a slice with no known cell
    confusion, scored = fm.Confusion(**UNKNOWN), fm.Scores(threshold=0.5, **UNKNOWN)
    slices = fm.Slices(**UNKNOWN)
    for start in range(0, len(y), size):
        at = slice(start, start + size)
        confusion.update(y[at], pred[at])
        scored.update(y[at], scores[at])
        slices.update(y[at], pred[at], y_score=scores[at], by=site[at], sample_weight=weights[at])
    check(confusion, on_labels(y, pred))
    check(scored, on_labels(y, pred) | on_scores(y, scores))
    slices.save(tmp_path / "s.json")
    for each in (slices, fm.Slices.load(tmp_path / "s.json")):
        assert each[3].n_samples == 0
        for key in range(3):
            own = site == key
            expected = on_labels(y[own], pred[own], weights[own])
            expected |= on_scores(y[own], scores[own], weights[own])
            check(each[key], expected)
            table = pd.DataFrame(each.table(*expected, zero_division=0))
            row = table[table.iloc[:, 0] == key].iloc[0]
            assert row[list(expected)].to_dict() == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"position \(0, 0\).*only 0, 1 and the ignored -1"):
        confusion.update(np.full((size, WIDTH), 2), pred[:size])
    check(confusion, on_labels(y, pred))


@pytest.mark.heavy
def test_tensors_give_what_ignore_index_does():
    torch, theirs = map(pytest.importorskip, ("torch", "torchmetrics.functional.classification"))
    y, _, scores, _ = data()
    y, scores = torch.tensor(y), torch.tensor(scores, dtype=torch.float32) + 0.001
    counts = fm.Scores(threshold=0.5, **UNKNOWN)
    for batch in zip(y.split(32), scores.split(32), strict=True):
        counts.update(*batch)
    for name, function, average in (
        ("roc_auc_macro", theirs.multilabel_auroc, "macro"),
        ("average_precision_macro", theirs.multilabel_average_precision, "macro"),
        ("f1_macro", theirs.multilabel_f1_score, "macro"),
        ("specificity_micro", theirs.multilabel_specificity, "micro"),
        ("hamming_loss", theirs.multilabel_hamming_distance, "micro"),
    ):
        expected = function(scores, y, WIDTH, average=average, ignore_index=-1).item()
        assert counts.score(name) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "metric",
    [
        *("f1_macro", "specificity_samples", "accuracy", "hamming_loss", "recall[2]"),
        *("roc_auc_macro", "roc_auc_micro", "average_precision[2]", "log_loss", "brier_score"),
    ],
)
def test_compare_sees_only_the_known_cells(metric, tmp_path):
    y, pred, scores, weights = data()
    is_scored = metric.startswith(("roc", "average", "log", "brier"))
    answers = scores if is_scored else pred
    models = {"a": answers, "b": np.where(y == -1, 1 - answers, answers)}
    found = fm.compare(y, models, metric=metric, **UNKNOWN)
    alone = fm.Scores(y, scores, y_pred=pred, groups=np.arange(len(y)), **UNKNOWN)
    assert found.n_samples == alone.n_samples
    assert (found.pair("b", "a").difference, found.pair("b", "a").p_value) == (0, 1)
    for each in found.models.values():
        assert vars(each) == pytest.approx(vars(alone.interval(metric)))
    for name, own in models.items():
        frame_of(y, own, own, weights).to_csv(tmp_path / f"{name}.csv", index=False)
    report = fm.reports.compare(
        {name: tmp_path / f"{name}.csv" for name in models},
        true=TRUE,
        **({"score": SCORE} if is_scored else {"pred": PRED}),
        on="id",
        by="site",
        ignore=-1,
        metric=metric.replace("[2]", "[y2]"),
        fail_if_worse=True,
    )
    assert vars(report.result.models["b"]) == pytest.approx(vars(found.models["b"]))
    assert "the cells whose truth is -1" in str(report)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize("mark", [-1, np.nan])
@pytest.mark.parametrize("lists", [False, True])
def test_files(suffix, mark, lists, tmp_path):
    y, pred, scores, weights = data()
    unknown = y == -1
    sides = np.where(unknown, mark, y), np.where(unknown, np.nan, pred), scores
    frame, columns = frame_of(*sides, weights), {"true": TRUE, "pred": PRED, "score": SCORE}
    frame[SCORE] = frame[SCORE].mask(unknown)
    if lists:
        frame["y"], frame["p"], frame["s"] = (each.tolist() for each in sides)
        columns = {"true": "y", "pred": "p", "score": SCORE if suffix == "csv" else "s"}
    path = tmp_path / f"rows.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{suffix}")(path, index=False)
    found = fm.evaluate(path, **columns, multilabel=True, ignore=mark, weight="w")
    check(found, on_labels(y, pred, weights) | on_scores(y, scores, weights))


def test_the_command_reports_saves_merges_and_lists_the_wrong_rows(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y, pred, scores, weights = data()
    frame = frame_of(y, pred, scores, weights)
    flags = ["--true", ",".join(TRUE), "--score", ",".join(SCORE), "--ignore", "-1", "--by", "site"]
    for name, part in (("a", frame[:99]), ("b", frame[99:]), ("all", frame)):
        part.to_csv(f"{name}.csv", index=False)
    assert main(["eval", "all.csv", *flags, "--errors", "wrong.parquet"]) == 0
    known = y != -1
    counted = known.any(axis=1)
    assert f"{(~known[counted]).sum()} unknown cells left out" in capsys.readouterr().out
    assert main(["eval", "all.csv", *flags, "--ci", "-o", "r.json"]) == 0
    for name in "ab":
        assert main(["eval", f"{name}.csv", *flags, "--save", f"{name}.json"]) == 0
    merged = fm.reports.merge(["a.json", "b.json"]).to_dict()
    expected = on_labels(y, pred) | on_scores(y, scores)
    for report in (json.loads((tmp_path / "r.json").read_text()), merged):
        shared = expected.keys() & report["metrics"].keys()
        assert len(shared) == 10
        assert all(report["metrics"][n] == pytest.approx(expected[n]) for n in shared)
        assert report["n_ignored"] == (~counted).sum()
        assert [each["unknown"] for each in report["classes"]] == (~known[counted]).sum(0).tolist()
        assert [each["tn"] + each["fp"] for each in report["classes"]] == (y == 0).sum(0).tolist()
    wrong = pd.read_parquet("wrong.parquet")
    rows = np.flatnonzero(((y != pred) & known).any(axis=1))
    assert (wrong["line"] - 2).tolist() == rows.tolist()
    for column, marks in (("truth", y == 1), ("prediction", pred * known), ("unknown", ~known)):
        assert list(map(list, wrong[column])) == [
            [TRUE[at] for at in np.flatnonzero(r)] for r in marks[rows]
        ]


def test_a_shard_with_no_known_cell_adds_nothing():
    y, pred, scores, weights = data()
    frame, columns = (
        frame_of(y, pred, scores, weights),
        {"true": TRUE, "pred": PRED, "score": SCORE},
    )
    parts = [fm.evaluate(part, **columns, ignore=-1) for part in (frame[:1], frame[1:])]
    check(sum(pickle.loads(pickle.dumps(parts))), on_labels(y, pred) | on_scores(y, scores))


def test_missing_predictions_and_other_marks_in_a_table():
    y, pred, scores, weights = data()
    frame = frame_of(y, pred, scores, weights)
    frame[TRUE] = frame[TRUE].astype(str).replace("-1", "?")
    frame["p3"] = frame["p3"].mask(frame["id"] < 5)
    for marks in ({"ignore": "?"}, {"ignore": np.nan, "na": "?", "unlabelled": "drop"}):
        found = fm.reports.evaluate(frame, true=TRUE, pred=PRED, missing="drop", **marks)
        check(found.result, on_labels(y[5:], pred[5:]))


@pytest.mark.heavy
@pytest.mark.parametrize("engine", ["dask", "spark"])
def test_clusters(engine, request):
    y, pred, scores, weights = data()
    y[np.arange(len(y)) % 3 == 1, 2] = -1
    for mark in (-1, np.nan):
        truth, holes = np.where(y == -1, mark, y), np.where(y == -1, np.nan, scores)
        frame = frame_of(truth, pred, holes, weights)
        columns = [{"true": TRUE, "pred": PRED, "score": SCORE}]
        if engine == "dask":
            source = pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=3)
        else:
            frame["y"], frame["p"], frame["s"] = truth.tolist(), pred.tolist(), holes.tolist()
            source = request.getfixturevalue("spark").createDataFrame(pa.table(frame))
            columns.append({"true": "y", "pred": "p", "score": "s"})
        for each in columns:
            found = fm.evaluate(source, **each, ignore=mark, weight="w", by="site")
            for key in range(3):
                own = frame["site"].to_numpy() == key
                expected = on_labels(y[own], pred[own], weights[own])
                check(found[key], expected | on_scores(y[own], scores[own], weights[own]))


def test_a_matrix_that_is_pooled_unasked_gets_a_warning(tmp_path):
    y, pred, scores, _ = data()
    rows, void = np.arange(len(y)), np.where(y == -1, 255, y)
    doors = [
        lambda truth, **options: fm.Confusion(truth, pred, **options),
        lambda truth, **options: fm.Confusion(truth, scores, threshold=0.5, **options),
        lambda truth, **options: fm.Scores(truth, scores, **options),
        lambda truth, **options: fm.Slices(truth, pred, by=rows % 2, **options),
        lambda truth, **options: fm.compare(truth, {"a": pred}, groups=rows, **options),
        lambda truth, **options: fm.compare(
            truth, {"a": scores}, metric="roc_auc", groups=rows, **options
        ),
    ]
    for door in doors:
        for truth, mark in ((y, -1), (pd.DataFrame(void), 255)):
            with pytest.warns(UserWarning, match="pooled.*multilabel=True"):
                door(truth, ignore=mark)
        with warnings.catch_warnings(action="error"):
            door(void, ignore=255)
            door(y, ignore=-1, multilabel=False)
    with warnings.catch_warnings(action="error"):
        fm.Confusion([[0, 2], [-1, 1]], [[0, 2], [1, 1]], ignore=-1).update(y, pred)
    np.save(tmp_path / "y.npy", y)
    np.save(tmp_path / "p.npy", pred)
    files = {"source": tmp_path / "p.npy", "gold": tmp_path / "y.npy", "ignore": -1}
    with pytest.raises(ValueError, match="--multilabel"):
        fm.evaluate(**files)
    check(fm.evaluate(**files, multilabel=True), on_labels(y, pred))
    np.save(tmp_path / "p.npy", y)
    with pytest.warns(UserWarning, match="pooled.*--multilabel"):
        fm.evaluate(**files)


def test_refusals_name_the_way_out():
    y, pred, scores, weights = data()
    blank, frame = np.where(y == -1, np.nan, y), frame_of(y, pred, scores, weights)
    lists = pd.DataFrame(
        {"y": y.tolist(), "p": pred.tolist(), "n": [["a"] * (n % 3) for n in range(400)]}
    )
    hole = np.where(np.arange(y.size).reshape(y.shape) == 7, np.nan, scores)
    for call, message in (
        (lambda: fm.Confusion(y, pred, multilabel=True), "ignore=-1"),
        (lambda: fm.Confusion(y, pred, multilabel=True, ignore=0), "cannot be 0"),
        (lambda: fm.Confusion(blank, pred, ignore=np.nan), "multilabel=True"),
        (lambda: fm.Confusion(blank, pred, **UNKNOWN), "pass nan to ignore"),
        (lambda: fm.Confusion(y, -np.ones_like(y), **UNKNOWN), "y_pred .* only 0 and 1"),
        (lambda: fm.Scores(y, hole, **UNKNOWN), r"position \(0, 3\)|position \(1, 3\)"),
        (lambda: fm.Confusion(y[:1], pred[:1], **UNKNOWN).accuracy(), "all 1 were ignored"),
        (lambda: fm.Confusion(**UNKNOWN) + fm.Confusion(multilabel=True), "ignore=-1 do not add"),
        (lambda: fm.evaluate(frame, true=TRUE, pred=PRED), "pass it to --ignore"),
        (
            lambda: fm.evaluate(frame_of(blank, pred, scores, weights), true=TRUE, pred=PRED),
            "--ignore nan",
        ),
        (lambda: fm.evaluate(lists, true="y", pred="p"), "--ignore -1"),
        (lambda: fm.evaluate(lists, true="n", pred="n", ignore=-1), "a cell for each label"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("name", ["tp", "fp", "fn", "tn"])
def test_a_label_with_no_known_cell_passes_no_gate_on_a_count(name):
    frame = pd.DataFrame({"a": [1, 0, 1, 0], "b": [1, 0, -1, -1], "ward": [0, 0, 1, 1]})
    frame = frame.assign(p_a=[1, 1, 0, 0], p_b=[1, 1, 1, 0])
    columns = {"true": ["a", "b"], "pred": ["p_a", "p_b"], "ignore": -1}
    tests = [f"{name}[a]<=9", f"{name}_micro<=9", "support[b]<=9", f"{name}[b]<=9"]
    for report in (
        fm.reports.evaluate(frame[2:], **columns, require=tests),
        fm.reports.evaluate(frame, **columns, by="ward", require_each=tests),
    ):
        passed = [each["passed"] for each in report.to_dict()["requirements"]]
        assert passed == [True, True, True, False]
        assert f"{name}[b]" in str(report)
    table = report.result.table(f"{name}[b]", "support[b]")
    np.testing.assert_array_equal(table[f"{name}[b]"], [name in ("tp", "fp"), np.nan])
    assert table["support[b]"].tolist() == [1, 0]
