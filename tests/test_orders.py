"""Ordered categoricals: what follows their order, what does not, and quadratic kappa."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

import fastmetrics as fm

KAPPA = "quadratic_kappa"
SCALE = ["none", "mild", "moderate", "severe", "critical"]
SEEN = ["none", "mild", "severe", "critical"]  # no row is moderate
BANDS = ["(0, 5]", "(5, 10]", "(10, 20]"]
ROWS = 600


def grades(seed=0, noise=0.8):
    rng = np.random.default_rng(seed)
    truth = np.random.default_rng(100).integers(4, size=ROWS)
    pred = np.clip(np.round(truth + rng.normal(0, noise, ROWS)), 0, 3).astype(int)
    return np.array(SEEN)[truth], np.array(SEEN)[pred]


TRUTH, PRED = grades()
AGE = pd.cut(np.random.default_rng(1).uniform(0.1, 20, ROWS), [0, 5, 10, 20])
BAND = np.array(list(map(str, AGE)))
SITE = np.random.default_rng(2).choice(["south", "north"], ROWS)


def oracle(truth=TRUTH, pred=PRED, labels=SCALE, **options):
    value = cohen_kappa_score(truth, pred, weights="quadratic", labels=labels, **options)
    return pytest.approx(value, abs=1e-12)


def of_pandas(values, order=SCALE):
    return pd.Series(pd.Categorical(values, order, ordered=True))


def of_arrow(values, order=SCALE):
    return pa.array(of_pandas(values, order))


def of_polars(values, order=SCALE):
    return pl.Series(list(values), dtype=pl.Enum(order))


CONTAINERS = {
    "pandas": of_pandas,
    "categorical": lambda *given: of_pandas(*given).array,
    "pandas on arrow": lambda *given: pd.Series(pd.arrays.ArrowExtensionArray(of_arrow(*given))),
    "polars": of_polars,
    "arrow": of_arrow,
    "chunks": lambda *given: pa.chunked_array([of_arrow(*given)[:7], of_arrow(*given)[7:]]),
}


def frame():
    columns = {"y": of_pandas(TRUTH), "p": PRED, "q": grades(1, 1.5)[1], "site": SITE}
    return pd.DataFrame(columns | {"age": of_pandas(BAND, BANDS)})


def rows_of(text, names):
    """The names, as the first lines that start with them come."""
    found = re.findall(rf"(?m)^[|\s]*({'|'.join(map(re.escape, names))})\s", text.replace("\\", ""))
    return list(dict.fromkeys(found))


def ticks(draw):
    return [each.get_text() for each in draw(ax=Figure().subplots()).get_yticklabels()]


def check_follows(slices):
    assert rows_of(str(slices), BANDS) == BANDS
    assert rows_of(str(slices.total), SEEN) == SEEN
    assert list(slices) == sorted(BANDS) and slices.total.labels == sorted(SEEN)
    assert slices.total.score(KAPPA) == oracle()
    expected = [oracle(TRUTH[key == BAND], PRED[key == BAND]) for key in slices]
    assert slices.table(KAPPA)[KAPPA].tolist() == expected
    assert [each.score(KAPPA) for each in slices.values()] == expected


@pytest.mark.parametrize("make", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_declares_its_order(make):
    check_follows(fm.Slices(make(TRUTH), PRED, by=make(BAND, BANDS)))
    assert fm.Confusion(TRUTH, make(PRED)).score(KAPPA) == oracle()


def test_a_frame_of_one_column_declares_it_too():
    for truth in (of_pandas(TRUTH).to_frame(), of_polars(TRUTH).to_frame()):
        assert fm.Confusion(truth, PRED).score(KAPPA) == oracle()


def test_charts_follow_the_order_and_the_matrix_does_not():
    s = fm.Slices(of_pandas(TRUTH), PRED, by=AGE)
    assert ticks(lambda ax: s.plot("accuracy", ax=ax)) == BANDS
    assert ticks(s.total.plot) == SEEN
    plain = fm.Confusion(TRUTH, PRED)
    np.testing.assert_array_equal(s.total.matrix(), plain.matrix())
    declared = fm.Confusion(TRUTH, PRED, labels=SEEN)
    cells = [
        [text.get_text() for text in c.plot(ax=Figure().subplots()).texts]
        for c in (s.total, declared)
    ]
    assert cells[0] == cells[1] != []


def test_curves_follow_the_order():
    scores = np.random.default_rng(0).dirichlet(np.ones(4), ROWS)
    legend = fm.Scores(of_pandas(TRUTH), scores).plot(ax=Figure().subplots()).get_legend()
    assert [re.split("[ :]", each.get_text())[1] for each in legend.get_texts()[:4]] == SEEN


def test_the_order_lasts_through_batches_sums_files_and_pickles(tmp_path):
    y, grown, parts = of_pandas(TRUTH), fm.Slices(), []
    for rows in (slice(2), slice(2, 4), slice(4, None)):  # at first smaller than the dictionary
        grown.update(y[rows], PRED[rows], by=AGE[rows])
    parts = [fm.Slices(TRUTH[:9], PRED[:9], by=BAND[:9]), fm.Slices(y[9:], PRED[9:], by=AGE[9:])]
    for at, part in enumerate(parts):
        part.save(tmp_path / f"{at}.json")
    grown.save(path := tmp_path / "whole")
    restored = fm.Slices()
    restored.load_state_dict(grown.state_dict())
    merged = fm.reports.merge(str(tmp_path / "*.json"))
    for slices in (
        *(grown, grown.copy(), sum(parts), sum(parts[::-1]), fm.Slices.load(path), restored),
        *(pickle.loads(pickle.dumps(grown)), merged.result),
        pickle.loads(pickle.dumps(merged)).result,
    ):
        check_follows(slices)
    assert fm.Confusion.load(path).score(KAPPA) == oracle()
    assert json.loads(path.read_text())["version"] == 1
    grown.reset()
    assert "weakest first" in str(grown.update(TRUTH, PRED, by=BAND))


def test_a_batch_that_waits_declares_its_order():
    ones, s = np.ones(3, int), fm.Slices()
    for by in (BANDS, BANDS, of_pandas(BANDS, BANDS)):
        s.update(ones, ones, by=by)
    assert rows_of(str(s), BANDS) == BANDS


@pytest.mark.parametrize("damage", [{"column": 1}, {"values": [[1]]}, {"values": 3}])
def test_a_damaged_order_is_refused(damage):
    state = fm.Slices(TRUTH, PRED, by=AGE).state_dict()
    state["slice_orders"][0] |= damage
    with pytest.raises(ValueError, match="damaged"):
        fm.Slices().load_state_dict(state)


def as_polars(table):
    enums = {"y": pl.Enum(SCALE), "age": pl.Enum(BANDS)}
    return pl.DataFrame({name: list(table[name]) for name in table}).cast(enums)


def written(write):
    return lambda table, path: (write(table, path), path)[1]


SOURCES = {
    "pandas": lambda table, _: table.assign(age=AGE),
    "polars": lambda table, _: as_polars(table),
    "arrow": lambda table, _: pa.table(table),
    "parquet": written(lambda table, path: table.to_parquet(path, row_group_size=50)),
    "parquet of polars": written(lambda table, path: as_polars(table).write_parquet(path)),
    "feather": written(lambda table, path: table.to_feather(path, chunksize=50)),
    "ipc of polars": written(lambda table, path: as_polars(table).write_ipc(path)),
}


@pytest.mark.parametrize("make", SOURCES.values(), ids=SOURCES)
def test_tables_and_files_declare_their_order(make, tmp_path):
    source = make(frame(), tmp_path / "rows")
    check_follows(fm.evaluate(source, true="y", pred="p", by="age"))


@pytest.mark.heavy
def test_dask_keeps_the_order():
    dd = pytest.importorskip("dask.dataframe")
    check_follows(fm.evaluate(dd.from_pandas(frame(), 11), true="y", pred="p", by="age"))


def test_a_join_keeps_the_order():
    table = frame().assign(id=range(ROWS))
    gold, answers = table[["id", "y", "age"]], table[["id", "p"]][::-1]
    check_follows(fm.evaluate(answers, gold=gold, on="id", true="y", pred="p", by="age"))


def test_a_row_group_that_is_read_in_parts_keeps_the_order(tmp_path, monkeypatch):
    monkeypatch.setattr("fastmetrics._readers.typed.BATCH_ROWS", 16)
    frame().sort_values("y", ascending=False).to_parquet(path := tmp_path / "rows.parquet")
    check_follows(fm.evaluate(path, true="y", pred="p", by="age"))


def test_parquet_with_no_dictionary_has_no_order(tmp_path):
    frame().to_parquet(path := tmp_path / "rows.parquet", use_dictionary=False)
    with pytest.raises(ValueError, match="is not known"):
        fm.evaluate(path, true="y", pred="p").score(KAPPA)


def test_categories_that_a_file_turns_into_numbers_keep_their_order(tmp_path):
    names = dict(zip(SCALE, ["30", "4", "100", "2", "7"], strict=True))
    table = frame().assign(y=lambda t: t.y.cat.rename_categories(names), p=lambda t: t.p.map(names))
    table.to_parquet(path := tmp_path / "rows.parquet")
    c = fm.evaluate(path, true="y", pred="p")
    assert c.labels == [2, 4, 7, 30] and c.score(KAPPA) == oracle()


def test_reports_follow_the_order_and_data_does_not(tmp_path):
    options = {"true": "y", "pred": "p", "by": ["site", "age"], "ci": 0.9, "resamples": 50}
    report = fm.reports.evaluate(frame(), **options)
    plain = fm.reports.evaluate(frame().astype(str), **options)
    assert report.to_dict() == plain.to_dict()
    expected = [(site, band) for site in ("north", "south") for band in BANDS]
    for name in ("r.txt", "r.md", "r.html"):
        report.write(tmp_path / name)
        text = re.sub(r"(?s)<svg.*?</svg>", "", (tmp_path / name).read_text()).replace("\\", "")
        text = re.sub("<[^>]*>", " ", text.replace("<tr", "\n<tr"))
        assert re.findall(r"(north|south)[|\s]+(\(\d+, \d+\])", text)[:6] == expected
        assert rows_of(text, SEEN) == SEEN
    for each, name in ((report, "a.csv"), (plain, "b.csv")):
        each.write(tmp_path / name)
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()


def test_of_many_slices_the_weakest_are_listed_in_order():
    order = [f"k{at}" for at in np.random.default_rng(0).permutation(60)]
    keys = of_pandas(order, order)
    s = fm.Slices(np.ones(60, int), (np.arange(60) < 10).astype(int), by=keys)
    assert rows_of(str(s), order) == order[10:]


def test_keys_outside_the_order_come_last():
    s = fm.Slices([1] * 4, [1] * 4, by=of_pandas([None, *BANDS], BANDS))
    s.update([0], [1], by=["!"])
    assert rows_of(str(s), [*BANDS, "!", "(empty)"]) == [*BANDS, "!", "(empty)"]


def test_compare_follows_the_order():
    table = frame()
    models = {"p": table.p, "q": table.q}
    arrays = fm.compare(table.y, models, metric=KAPPA, by=AGE, resamples=200)
    report = fm.reports.compare(table, true="y", pred=["p", "q"], by="age", metric=KAPPA)
    for found in (arrays, report, pickle.loads(pickle.dumps(arrays))):
        assert rows_of(str(found), BANDS) == BANDS
    assert "place" not in report.to_dict()["slices"][0]
    for found in (arrays, report.result):
        assert found.models["q"].value == oracle(pred=table.q)
        assert found.pair("p", "q").low > 0
        rows = BANDS[1] == BAND
        assert found.slices[BANDS[1]].models["p"].value == oracle(TRUTH[rows], PRED[rows])


@pytest.mark.parametrize(
    ("first", "second"),
    [(SCALE[:4], SCALE[3:]), (SCALE, SEEN), (SCALE[:2], SCALE)],
)
def test_orders_that_fit_together_are_one(first, second):
    sides = [fm.Confusion(of_pandas(each, each), each[::-1]) for each in (first, second)]
    expected = oracle([*first, *second], [*first[::-1], *second[::-1]])
    assert sum(sides).score(KAPPA) == sum(sides[::-1]).score(KAPPA) == expected


@pytest.mark.parametrize("other", [sorted(SCALE), ["none", "slight", *SEEN[2:], "mild"]])
def test_orders_that_conflict_still_count_but_are_not_followed(other):
    truth, pred = of_pandas(TRUTH), of_pandas(PRED, other)
    c = fm.Confusion(truth, pred)
    assert str(c) == str(fm.Confusion(TRUTH, PRED))
    with pytest.raises(ValueError, match=r"declare different orders.*--labels"):
        c.score(KAPPA)
    assert "different orders for the classes" in fm.reports.evaluate(c).to_dict()["notes"][-1]
    assert fm.Confusion(truth, pred, labels=SCALE).score(KAPPA) == oracle()


def test_orders_that_leave_a_gap_open_are_not_followed():
    c = sum(fm.Confusion(of_pandas(o, o), o) for o in (["a", "b", "d"], ["a", "c", "d"]))
    with pytest.raises(ValueError, match="different orders"):
        c.score(KAPPA)


def test_renamed_grades_keep_their_order():
    c = fm.Confusion(of_pandas(TRUTH), PRED)
    assert c.renamed({"none": "zero"}).score(KAPPA) == oracle()
    merged = [np.where(side == "critical", "severe", side) for side in (TRUTH, PRED)]
    assert c.renamed({"critical": "severe"}).score(KAPPA) == oracle(*merged)
    with pytest.raises(ValueError, match="--labels"):
        c.renamed({"critical": "none"}).score(KAPPA)


def test_text_with_no_order_is_refused_at_every_door():
    table = frame().astype({"y": str}).astype({"y": "category"})
    for door in (
        lambda: fm.Confusion(table.y, PRED).score(KAPPA),
        lambda: fm.Confusion(TRUTH, PRED, groups=np.arange(ROWS)).interval(KAPPA),
        lambda: fm.Slices(TRUTH, PRED, by=SITE).table(KAPPA),
        lambda: fm.compare(TRUTH, {"a": PRED, "b": TRUTH}, metric=KAPPA),
        lambda: fm.reports.evaluate(table, true="y", pred="p", require=f"{KAPPA}>0"),
    ):
        with pytest.raises(ValueError, match=r"is not known; pass labels \(--labels\)"):
            door()
    options = {"true": "y", "pred": "p", "by": "site", "labels": SCALE}
    report = fm.reports.evaluate(table, **options, require=f"{KAPPA}>0", require_each=f"{KAPPA}>.5")
    assert report.passed and report.to_dict()["metrics"][KAPPA] == oracle()


@pytest.mark.parametrize(
    ("count", "reason"),
    [
        (lambda: fm.Confusion(np.eye(3), np.eye(3), multilabel=True), "one label a row"),
        (lambda: fm.evaluate({"ok": [1, 0]}, correct="ok"), "marks"),
        (lambda: fm.entities.confusion([["B-A"]], [["B-A"]]), "no entity"),
        (lambda: fm.Confusion([1, 2], [1, -1], ignore=-1), "ignored value -1 was predicted"),
        (lambda: fm.Confusion([1, 2], [1, 3], labels=[1, 2]), "3 was counted"),
        (lambda: fm.Confusion(of_pandas(SEEN), ["?"] * 4), "not among the ordered categories"),
        (lambda: fm.Confusion(of_pandas(TRUTH), PRED, labels=sorted(SEEN)), "alphabetical"),
        (
            lambda: fm.evaluate({"y": [1, 2], "p": [1, None]}, true="y", pred="p", missing="wrong"),
            "--missing drop",
        ),
    ],
)
def test_what_has_no_scale_is_refused(count, reason):
    counts = count()
    with pytest.raises(ValueError, match=reason):
        counts.score(KAPPA)


def test_labels_come_before_a_categorical_and_the_ignored_value_takes_no_place():
    y = of_pandas(TRUTH)
    assert fm.Confusion(y, PRED, labels=SEEN).score(KAPPA) == oracle(labels=SEEN)
    assert fm.Confusion(y, PRED, ignore="moderate").score(KAPPA) == oracle(labels=SEEN)


@pytest.mark.parametrize("shift", [0, -3, 2**62])
def test_an_integer_grade_that_never_occurs_keeps_its_distance(shift):
    truth, pred = (np.array([SCALE.index(each) for each in side]) for side in (TRUTH, PRED))
    assert fm.Confusion(truth + shift, pred + shift).score(KAPPA) == oracle()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("weighted", [False, True])
def test_many_small_slices_share_the_scale_of_the_whole(weighted):
    rng = np.random.default_rng(0)
    truth, pred, keys = *rng.integers(90, size=(2, 3000)), rng.integers(900, size=3000)
    pred[keys == 7] = truth[keys == 7] = 83
    weights = rng.random(3000) if weighted else np.ones(3000)
    table = fm.Slices(truth, pred, by=keys, sample_weight=weights).table(KAPPA)
    for key, value in list(zip(table["slice"], table[KAPPA], strict=True))[:40]:
        rows = keys == key
        expected = oracle(truth[rows], pred[rows], range(90), sample_weight=weights[rows])
        assert np.isnan(value) if key == 7 else value == expected


def test_the_interval_is_the_same_however_the_scale_is_declared():
    numbers = [np.array([SCALE.index(each) for each in side]) for side in (TRUTH, PRED)]
    groups = {"groups": np.arange(ROWS) // 10, "sample_weight": np.arange(ROWS) % 7 / 3}
    for options, near in (({}, 0.004), (groups, 1e-9)):  # each draws its cells in its own order
        first, *others = (
            fm.Confusion(*sides, **options, **more).interval(KAPPA)
            for sides, more in [
                (numbers, {}),
                ((TRUTH, PRED), {"labels": SCALE}),
                ((of_pandas(TRUTH), PRED), {}),
            ]
        )
        for each in others:
            assert (each.low, each.high) == pytest.approx((first.low, first.high), abs=near)
            assert each.reliable


def test_the_interval_over_groups_is_a_jackknife():
    groups, weights = np.arange(ROWS) // 10, np.random.default_rng(0).random(ROWS)
    found = fm.Confusion(of_pandas(TRUTH), PRED, groups=groups, sample_weight=weights)
    without = [
        oracle(sample_weight=weights * (groups != group)).expected for group in range(ROWS // 10)
    ]
    interval = found.interval(KAPPA)
    assert interval.value == oracle(sample_weight=weights)
    assert interval.high - interval.low == pytest.approx(4 * np.std(without) * 59**0.5, rel=0.03)


def test_compare_sees_mistakes_that_trade_places_within_a_group():
    truth, near, far = (np.tile(each, 40) for each in ([0, 3], [1, 2], [2, 1]))
    found = fm.compare(truth, {"far": far, "near": near}, metric=KAPPA, groups=np.arange(80) // 2)
    assert found.pair("near", "far").p_value < 0.001


def test_scores_with_predictions_and_thresholds():
    scores = np.random.default_rng(0).dirichlet(np.ones(4), ROWS)
    s = fm.Scores()
    for rows in (slice(300), slice(300, None)):
        s.update(of_pandas(TRUTH[rows]), scores[rows], y_pred=PRED[rows])
    assert s.score(KAPPA) == oracle()
    with pytest.raises(ValueError, match="is not known"):
        fm.Scores(TRUTH, scores, y_pred=PRED).score(KAPPA)
    top = np.array(sorted(SEEN))[scores.argmax(1)]
    named = pd.DataFrame(scores, columns=sorted(SEEN))
    assert fm.Confusion(of_pandas(TRUTH), named, class_axis=1).score(KAPPA) == oracle(pred=top)
    options = {"true": "y", "score": sorted(SEEN), "require": f"{KAPPA}>-1"}
    report = fm.reports.evaluate(named.assign(y=of_pandas(TRUTH)), **options)
    assert report.to_dict()["metrics"][KAPPA] == oracle(pred=top)
    with pytest.raises(ValueError, match="is not known"):
        fm.reports.evaluate(named.assign(y=TRUTH), **options)
    with pytest.raises(ValueError, match="is cohen_kappa"):
        fm.best_threshold(TRUTH == "none", scores[:, 0], metric=KAPPA)


def test_the_drop_in_keeps_its_own_order():
    truth = of_pandas(TRUTH)
    assert fm.cohen_kappa_score(truth, PRED, weights="quadratic") == oracle(labels=None)
    np.testing.assert_array_equal(
        fm.confusion_matrix(truth, PRED), fm.confusion_matrix(TRUTH, PRED)
    )
    positive, scores = (TRUTH == "none").astype(int), (PRED == "none") + (SITE == "north") / 2
    values, cuts = fm.metric_at_thresholds(positive, scores, fm.cohen_kappa_score)
    assert values == pytest.approx([cohen_kappa_score(positive, scores >= cut) for cut in cuts])


def test_perfect_agreement_on_few_rows_of_other_grades_is_not_certain():
    grades = np.repeat([0, 1, 2], [980, 10, 10])
    found = fm.Confusion(grades, grades).interval(KAPPA)
    assert (found.low, found.high) == pytest.approx((20 / (20 + 1.96**2), 1), abs=1e-4)


def test_one_grade_on_both_sides_is_undefined():
    with pytest.warns(match="undefined"):
        assert np.isnan(fm.Confusion([3, 3], [3, 3], sample_weight=[0.1, 0.7]).score(KAPPA))
    found = fm.Confusion([3, 3], [3, 3]).interval(KAPPA)
    assert np.isnan(found.value) and not found.reliable


def test_the_scorer_reads_the_order_of_each_fold():
    x, model = pd.Categorical(PRED).codes[:, None], DecisionTreeClassifier(random_state=0)

    def theirs(fitted, x, y):
        return oracle(np.asarray(y), fitted.predict(x)).expected

    ours, expected = (
        cross_val_score(model, x, of_pandas(TRUTH), scoring=s) for s in (fm.scorer(KAPPA), theirs)
    )
    np.testing.assert_allclose(ours, expected)


def graded(rng, rows, shares, noise, shared=0.0):
    truth = rng.choice(5, rows, p=shares)
    return truth, np.clip(np.round(truth + shared + rng.normal(0, noise, rows)), 0, 4).astype(int)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("rows", "shares", "noise", "size"),
    [
        (100, [0.2] * 5, 0.8, 1),
        (500, [0.2] * 5, 0.3, 1),
        (1000, [0.73, 0.07, 0.15, 0.03, 0.02], 0.7, 1),
        (600, [0.2] * 5, 0.6, 10),
    ],
)
def test_the_interval_covers(rows, shares, noise, size):
    rng = np.random.default_rng(0)

    def draw(rows):
        shared = rng.normal(0, 0.6 * (size > 1), rows // size).repeat(size)
        return graded(rng, rows, shares, noise, shared)

    true = cohen_kappa_score(*draw(2_000_000), weights="quadratic")
    groups = np.arange(rows) // size if size > 1 else None
    found = [fm.Confusion(*draw(rows), groups=groups).interval(KAPPA) for _ in range(1000)]
    print(coverage := np.mean([each.low <= true <= each.high for each in found]))
    assert 0.93 <= coverage <= 0.985  # with few mistakes, the allowance for unseen ones adds some
