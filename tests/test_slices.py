"""`Slices`: a dict from each key to its `Confusion`."""

import copy
import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from released import FIXTURES, figures, results, rows
from support import ROOT, SHARED, counts_of, needs_shared, predictions

import fastmetrics as fm
from fastmetrics._inputs.keys import instant_of

TRUTH = [1, 0, 1, 1, 0, 0, 1, 0]
PRED = [1, 0, 0, 1, 1, 0, 1, 0]
COUNTRY = ["SE", "SE", "NO", "NO", "NO", "DK", None, "DK"]
DAY = [2, 10, 2, 2, 10, 2, 2, 2]
DIGITS = ROOT / "examples/digits.csv"


@pytest.fixture(params=["arrays", "evaluate"])
def s(request):
    if request.param == "arrays":
        return fm.Slices(TRUTH, PRED, by=COUNTRY)
    return fm.evaluate({"t": TRUTH, "p": PRED, "slice": COUNTRY}, true="t", pred="p", by="slice")


def contents(slices):
    return [(repr(key), counts_of(c)) for key, c in slices.items()]


def columns(table):
    return [(name, list(values)) for name, values in table.items()]


def test_it_is_a_dict_in_order_of_key_with_none_last(s):
    assert isinstance(s, fm.Slices) and isinstance(s, dict)
    assert (list(s), len(s)) == (["DK", "NO", "SE", None], 4)
    assert counts_of(s["NO"]) == counts_of(fm.Confusion([1, 1, 0], [0, 1, 1]))
    assert counts_of(s.total) == counts_of(fm.Confusion(TRUTH, PRED))
    assert [c.n_samples for c in s.values()] == [2, 3, 2, 1]
    for plain in (dict(s), {**s}, {} | s, s | {}):
        assert contents(plain) == contents(s)
    assert s["NO"] is s["NO"] is s.get("NO")
    assert "FI" not in s and s.get("FI", 0) == 0
    with pytest.raises(KeyError):
        s["FI"]


def test_the_table_and_the_mean(s):
    table = s.table("f1", "accuracy")
    assert list(table) == ["slice", "n_samples", "f1", "accuracy"]
    assert (list(table["slice"]), list(table["n_samples"])) == (list(s), [2, 3, 2, 1])
    np.testing.assert_allclose(table["f1"], [np.nan, 0.5, 1, 1])
    np.testing.assert_allclose(table["accuracy"], [1, 1 / 3, 1, 1])
    np.testing.assert_allclose(s.table("f1", pos_label=0)["f1"], [1, 0, 1, np.nan])
    assert pd.DataFrame(table).shape == (4, 4)
    assert (s.mean("f1"), s.mean("accuracy")) == pytest.approx((2.5 / 3, 10 / 12))
    with pytest.raises(ValueError, match="no metric 'f1_marco'"):
        s.table("f1_marco")


def test_a_name_for_two_classes_is_judged_by_the_whole():
    with pytest.raises(ValueError, match="two classes"):
        fm.Slices([0, 1, 1, 2], [0, 1, 1, 2], by=[0, 0, 1, 1]).table("f1")


def test_several_keys_give_tuples_and_a_column_each():
    frame = {"t": TRUTH, "p": PRED, "country": COUNTRY, "day": DAY}
    for s in (
        fm.Slices(TRUTH, PRED, by={"country": COUNTRY, "day": DAY}),
        fm.evaluate(frame, true="t", pred="p", by=["country", "day"]),
    ):
        assert list(s) == [("DK", 2), ("NO", 2), ("NO", 10), ("SE", 2), ("SE", 10), (None, 2)]
        assert columns(s.table("accuracy")) == [
            ("country", ["DK", "NO", "NO", "SE", "SE", None]),
            ("day", [2, 2, 10, 2, 10, 2]),
            ("n_samples", [2, 2, 1, 1, 1, 1]),
            ("accuracy", [1, 0.5, 0, 1, 1, 1]),
        ]
    assert list(fm.evaluate(frame, true="t", pred="p", by=["day"])) == [(2,), (10,)]
    assert next(iter(fm.evaluate(frame, true="t", pred="p", by="day").table("f1"))) == "day"


@pytest.mark.parametrize(
    "wrap",
    [
        lambda keys: np.array(keys, object),
        lambda keys: pd.Series(keys, dtype="str"),
        lambda keys: pd.Categorical(keys, ["unused", "SE", "NO", "DK"]),
        pl.Series,
        lambda keys: pl.Series(keys, dtype=pl.Categorical),
    ],
)
def test_keys_in_any_container(wrap):
    expected = contents(fm.Slices(TRUTH, PRED, by=COUNTRY))
    assert contents(fm.Slices(TRUTH, PRED, by=wrap(COUNTRY))) == expected


def test_a_refused_batch_changes_nothing(s):
    before = contents(s)
    with pytest.raises(ValueError, match="by"):
        s.update([0, 1], [0, 1], by=["NO"])
    with pytest.raises(ValueError, match="text"):
        s.update(["a", "b"], ["a", "b"], by=["NO", "FI"])
    assert contents(s) == before


def test_update_adds_a_batch_or_takes_a_mapping(s):
    assert s.update([2, 1], [2, 0], by=["FI", "SE"]) is s
    assert contents(s) == contents(
        fm.Slices([*TRUTH, 2, 1], [*PRED, 2, 0], by=[*COUNTRY, "FI", "SE"])
    )
    other = fm.Confusion([0], [1])
    s.update({"NO": other})
    s.update([("IS", other)])
    assert s["NO"] is s["IS"] is other
    assert s.total.n_samples == 9


def test_adding_leaves_the_parts_alone(s):
    before, more = contents(s), fm.Slices([2, 1], [2, 0], by=["FI", "SE"])
    expected = contents(fm.Slices([*TRUTH, 2, 1], [*PRED, 2, 0], by=[*COUNTRY, "FI", "SE"]))
    for added in (s + more, more + s, sum([s, more]), fm.Slices() + s + more):
        assert isinstance(added, fm.Slices)
        assert contents(added) == expected
        added["NO"].update([1], [1])
    assert contents(s) == before
    with pytest.raises(ValueError, match="ignore"):
        s + fm.Slices([0], [0], by=["NO"], ignore=9)


CHANGES = {
    "pop": lambda s: s.pop("NO"),
    "popitem": lambda s: s.popitem(),
    "del": lambda s: s.__delitem__("SE"),
    "replace": lambda s: s.__setitem__("NO", fm.Confusion([0, 2], [2, 2])),
    "insert": lambda s: s.__setitem__("FI", fm.Confusion([0, 1], [1, 1])),
    "setdefault": lambda s: s.setdefault("FI", fm.Confusion([0], [1])),
    "or": lambda s: s.__ior__({"FI": fm.Confusion([0], [1])}),
    "update a slice": lambda s: s["SE"].update([1, 1, 2], [0, 0, 2]),
    "update each slice": lambda s: [c.update([1], [0]) for c in s.values()],
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_figures_follow_any_change(s, change):
    before = columns(s.table("accuracy")), s.mean("accuracy"), s.total.n_samples
    plain = {key: copy.deepcopy(c) for key, c in fm.Slices(TRUTH, PRED, by=COUNTRY).items()}
    CHANGES[change](s)
    CHANGES[change](plain)
    after = columns(s.table("accuracy")), s.mean("accuracy"), s.total.n_samples
    assert after != before
    assert counts_of(s.total) == counts_of(sum(plain.values()))
    assert dict(contents(s)) == dict(contents(plain))
    accuracies = [plain[key].accuracy() for key in s]
    assert after[0] == [
        ("slice", list(s)),
        ("n_samples", [plain[key].n_samples for key in s]),
        ("accuracy", pytest.approx(accuracies)),
    ]
    assert after[1] == pytest.approx(np.mean(accuracies))
    assert dict(contents(pickle.loads(pickle.dumps(s)))) == dict(contents(plain))


def test_a_slice_that_is_held_stays_live(s):
    held = s["SE"]
    s.table("accuracy")
    s.update([1], [0], by=["SE"])
    held.update([0], [1])
    assert (held.n_samples, s["SE"].n_samples, s.total.n_samples) == (4, 4, 10)


def test_clear(s):
    s.clear()
    assert (len(s), s.total.n_samples) == (0, 0)
    assert columns(s.table("accuracy")) == [("slice", []), ("n_samples", []), ("accuracy", [])]
    assert s.update([1], [1], by=["FI"]).mean("accuracy") == 1


@pytest.mark.parametrize("by", [COUNTRY, {"country": COUNTRY, "day": DAY}])
def test_saving_pickling_and_copying(tmp_path, by):
    options = {"labels": [1, 0], "ignore": 9, "sample_weight": np.arange(1, 9) / 4}
    s = fm.Slices(TRUTH, PRED, by=by, **options)
    s.save(tmp_path / "run.json")
    assert counts_of(fm.Confusion.load(tmp_path / "run.json")) == counts_of(s.total)
    restored = [fm.Slices.load(tmp_path / "run.json"), pickle.loads(pickle.dumps(s))]
    for same in (copy.copy(s), s.copy(), copy.deepcopy(s), *restored):
        assert isinstance(same, fm.Slices)
        assert contents(same) == contents(s)
        assert columns(same.table("accuracy")) == columns(s.table("accuracy"))
        same.popitem()
        assert len(same) == len(s) - 1
    for same in restored:
        rows = same.total.n_samples
        assert same.update([9] * 8, PRED, by=by).total.n_samples == rows
    assert s.total.n_samples == 8


def test_released_counts_load_as_slices():
    s = fm.Slices.load(FIXTURES / "v1-sliced.json")
    assert contents(s) == contents(fm.evaluate(rows(), true="label", pred="predicted", by="ink"))
    assert list(s.table("accuracy")) == ["ink", "n_samples", "accuracy"]


def test_printing(s):
    lines = str(s).splitlines()
    assert all(any(key in line for line in lines) for key in ("DK", "NO", "SE"))
    assert any("NO" in line and "0.33" in line for line in lines)
    assert "\x1b" not in str(fm.Slices([0], [0], by=["\x1b[31m"]))


def test_masks_have_a_key_for_each_image():
    rng = np.random.default_rng(0)
    masks, predicted = (
        side.astype("u1").reshape(6, 9, 11) for side in predictions(rng, [0, 1, 2, 255], 594)
    )
    masks[5] = 255
    ids = np.array([30, 10, 30, 20, 40, 50])
    s = fm.Slices(masks, predicted, by=ids, ignore=255)
    each = {
        key: fm.Confusion(masks[ids == key], predicted[ids == key], ignore=255)
        for key in (10, 20, 30, 40)
    }
    assert contents(s)[:4] == contents(each)
    assert (list(s)[4:], s[50].n_samples) == ([50], 0)
    values = [c.score("iou_macro") for c in each.values()]
    np.testing.assert_allclose(s.table("iou_macro")["iou_macro"], [*values, np.nan])
    assert s.mean("iou_macro") == pytest.approx(np.mean(values))


def test_many_slices_of_many_classes():
    """A dense table of these would have 1.2 million million cells."""
    rng = np.random.default_rng(0)
    truth, pred = predictions(rng, np.arange(20_000), 60_000)
    keys = rng.permutation(truth.size) % 3000
    names = ["accuracy", "f1_macro", "precision_weighted", "specificity_macro", "cohen_kappa"]
    s = fm.Slices(truth, pred, by=keys)
    with pytest.warns(UserWarning, match="zero_division"):
        table = s.table(*names)
    assert list(table["slice"]) == list(range(3000))
    assert s.total.f1(average="macro") == pytest.approx(fm.f1_score(truth, pred, average="macro"))
    for key in range(0, 3000, 37):
        c = fm.Confusion(truth[keys == key], pred[keys == key])
        assert counts_of(s[key]) == counts_of(c)
        expected = [c.score(name, zero_division=0) for name in names]
        assert [table[name][key] for name in names] == pytest.approx(expected)


@pytest.mark.parametrize("door", ["arrays", "evaluate"])
@pytest.mark.parametrize("kind", [pd.Timestamp, datetime.datetime.fromisoformat, np.datetime64])
def test_a_time_key_is_text_and_is_found_by_its_timestamp(door, kind):
    times = np.array(["2024-01-02T10:30", "2024-01-01", "2024-01-02T10:30"], "M8[us]")
    frame = pd.DataFrame({"t": [0, 1, 1], "time": times, "site": "a"})
    if door == "arrays":
        s = fm.Slices(frame.t, frame.t, by=frame.time)
        twice = fm.Slices(frame.t, frame.t, by={"site": frame.site, "time": times})
    else:
        s, twice = (
            fm.evaluate(frame, true="t", pred="t", by=by) for by in ("time", ["site", "time"])
        )
    texts = ["2024-01-01 00:00:00.000000", "2024-01-02 10:30:00.000000"]
    assert list(s) == texts
    time, absent = kind("2024-01-02T10:30"), kind("2024-01-02T10:31")
    assert (time in s, absent in s, s.get(absent)) == (True, False, None)
    assert s[time] is s.get(time) is s[texts[1]]
    assert s[kind("2024-01-01")].n_samples == 1
    assert twice["a", time].n_samples == s.pop(time).n_samples == 2
    assert (list(s), s.total.n_samples) == (texts[:1], 1)


def test_a_time_in_a_zone_is_found_by_its_instant():
    times = pd.to_datetime(["2024-01-02 10:30"]).as_unit("us").tz_localize("Europe/Oslo")
    s = fm.evaluate(pd.DataFrame({"t": [0], "time": times}), true="t", pred="t", by="time")
    assert list(s) == ["2024-01-02 10:30:00.000000+0100"]
    assert times[0] in s and times[0].tz_convert("UTC") in s
    assert pd.Timestamp("2024-01-02 10:30", tz="UTC") not in s


def test_reports_give_the_means_over_slices(cli):
    line = f"eval '{DIGITS}' --true label --pred predicted --by ink --save run.json --format json"
    report = cli(line).json
    by_slice = pd.DataFrame(each["metrics"] for each in report["slices"])
    assert report["slice_means"] == pytest.approx(by_slice.mean().to_dict())
    assert cli("merge run.json --format json").json["slice_means"] == report["slice_means"]
    assert fm.Slices.load("run.json").mean("f1_macro") == pytest.approx(by_slice.f1_macro.mean())


def test_a_mean_in_a_report_skips_undefined_slices(cli):
    pd.DataFrame({"t": TRUTH, "p": PRED, "g": COUNTRY}).to_csv("rows.csv")
    means = cli("eval rows.csv --true t --pred p --by g --format json").json["slice_means"]
    assert (means["f1"], means["accuracy"]) == pytest.approx((2.5 / 3, 10 / 12))


@needs_shared
@pytest.mark.parametrize(
    ("model", "missing", "accuracy", "mean"),
    [
        ("llama-3-70b", 814, 0.520113, 0.539123),
        ("llama-3.1-70b", 0, 0.524601, 0.540624),
        ("qwen1.5-110b", 726, 0.492021, 0.509789),
    ],
)
def test_mmlu_pro_by_category(cli, model, missing, accuracy, mean):
    """The files disagree on three answers, and the figures take one file's as the truth."""
    folder = SHARED / "data/mmlu_pro"
    report = cli(
        f"eval '{folder / model}.jsonl.gz' --gold '{folder}/llama-3-70b.jsonl.gz' --on question_id "
        "--true answer --pred pred --by category --missing wrong --format json"
    ).json
    assert (report["n_missing"], len(report["slices"])) == (missing, 14)
    found = report["metrics"]["accuracy"], report["slice_means"]["accuracy"]
    assert found == pytest.approx((accuracy, mean), abs=5e-7)


def test_new_pickles_name_nothing_private(s):
    models = {"old": PRED, "new": TRUTH}
    made = results() | {"arrays": s, "by a ratio": fm.compare(TRUTH, models, metric="f2_macro")}
    for name, result in made.items():
        stored = pickle.dumps(result)
        assert b"fastmetrics._" not in stored, name
        assert figures(pickle.loads(stored)) == figures(result), name


def test_a_frame_gives_tuples_whatever_its_columns_are_called():
    s = fm.Slices(TRUTH, PRED, by=pd.DataFrame({"slice": COUNTRY, "day": DAY}))
    assert contents(s) == contents(fm.Slices(TRUTH, PRED, by={"c": COUNTRY, "day": DAY}))
    assert s.total.n_samples == 8


def test_key_columns_of_one_name_are_refused():
    with pytest.raises(ValueError, match="give each its own name"):
        fm.Slices(TRUTH, PRED, by={1: COUNTRY, "1": DAY})


def test_a_list_of_names_is_refused_clearly(s):
    with pytest.raises(ValueError, match="named by a string"):
        s.table(["f1"])


@pytest.mark.parametrize("options", [{}, {"ignore": 0}, {"labels": [3, 99, 1]}])
@pytest.mark.parametrize("room", [8, 1 << 18], ids=["packed", "dense"])
def test_the_table_has_what_each_slice_gives_alone(monkeypatch, room, options):
    monkeypatch.setattr("fastmetrics._counting.labels.stacks._STACK_CELLS", room)
    rng = np.random.default_rng(0)
    truth, by = rng.integers(1, 30, 120), np.arange(120) % 20
    pred = np.where(rng.random(120) < 0.5, truth, rng.integers(30, size=120))
    truth[:2], pred[:4] = 17, [17, 5, 0, 0]
    s = fm.Slices(truth, pred, by=by, **options)
    table = s.table("f1_macro", "specificity_macro", zero_division=0) | s.table("recall[17]")
    for name in ("f1_macro", "specificity_macro"):
        np.testing.assert_allclose(
            table[name], [c.score(name, zero_division=0) for c in s.values()]
        )
    hits = [pred[(by == key) & (truth == 17)] == 17 for key in s]
    np.testing.assert_allclose(table["recall[17]"], [h.mean() if h.size else np.nan for h in hits])


def test_a_slice_that_leaves_takes_its_classes_along():
    s = fm.Slices([0, 1, 2], [0, 1, 2], by=["a", "a", "b"])
    del s["b"]
    assert (s.total.labels, s.total.f1(average="macro")) == ([0, 1], 1)


def test_masks_in_column_order_or_with_counts_of_zero_keep_their_keys():
    rng = np.random.default_rng(0)
    truth, pred, counts = rng.integers(3, size=(3, 2, 16, 16))
    for options in ({}, {"counts": counts}):
        s = fm.Slices(np.asfortranarray(truth), np.asfortranarray(pred), by=[0, 1], **options)
        for at, c in s.items():
            own = {name: values[at] for name, values in options.items()}
            assert counts_of(c) == counts_of(fm.Confusion(truth[at], pred[at], **own))


def test_a_slice_of_no_weight_has_no_value():
    s = fm.Slices([0, 1, 0, 1], [0, 1, 0, 1], by=list("aabb"), sample_weight=[0, 0, 1, 1])
    np.testing.assert_array_equal(s.table("f1_macro")["f1_macro"], [np.nan, 1])


def test_a_batch_may_list_its_key_columns_in_another_order():
    s = fm.Slices([1], [1], by={"a": [1], "b": [2]}).update([0], [0], by={"b": [2], "a": [1]})
    assert {key: c.n_samples for key, c in s.items()} == {(1, 2): 2}


def test_a_slice_of_label_lists_averages_over_its_own_labels():
    lists = [["a"], ["b"], ["c"]]
    s = fm.evaluate({"t": lists, "p": lists, "k": [1, 1, 2]}, true="t", pred="p", by="k")
    assert list(s.table("f1_macro")["f1_macro"]) == [1, 1]


def test_a_slice_reports_its_dropped_rows(cli, tmp_path):
    (tmp_path / "a.csv").write_text("t,p,k\nx,x,u\ny,,u\ny,y,v\n")
    report = cli("eval a.csv --true t --pred p --by k --missing drop --format json").json
    assert {each["key"]["k"]: each["n_missing"] for each in report["slices"]} == {"u": 1, "v": 0}


@pytest.mark.parametrize("weighted", [False, True])
def test_a_grid_that_is_listed_and_measured_on_threads(eager_threads, weighted):
    rng = np.random.default_rng(0)
    (truth, pred), keys = rng.integers(10, size=(2, 600_000)), rng.integers(5000, size=600_000)
    weights = rng.integers(1, 4, truth.size) if weighted else None
    cells = np.bincount((keys * 10 + truth) * 10 + pred, weights).reshape(5000, 10, 10)
    s = fm.Slices(truth, pred, by=keys, sample_weight=weights)
    assert np.array_equal(s.table("accuracy")["accuracy"], cells.trace(0, 1, 2) / cells.sum((1, 2)))
    assert np.array_equal(s[4999].matrix(), cells[4999])


def test_a_new_time_is_found_without_reading_the_others(monkeypatch):
    read = []
    monkeypatch.setattr(
        "fastmetrics._results.slice_keys.instant_of",
        lambda key: read.append(key) or instant_of(key),
    )
    slices = fm.Slices()
    for hour in np.arange(100).astype("M8[h]"):
        slices.update([1], [1], by=np.array([hour]))
    assert len(slices) == 100 and len(read) < 300


@pytest.mark.parametrize("way", ["setitem", "setdefault", "update", "or"])
def test_a_time_is_found_however_it_came_in(way):
    days, value = np.arange(3).astype("M8[D]"), fm.Confusion([1], [1])
    slices = fm.Slices([1], [1], by=days[:1]).update([1], [1], by=days[1:2])
    {
        "setitem": lambda key: slices.__setitem__(key, value),
        "setdefault": lambda key: slices.setdefault(key, value),
        "update": lambda key: slices.update({key: value}),
        "or": lambda key: slices.__ior__({key: value}),
    }[way]("1970-01-03T00:00")
    del slices[days[0]]
    slices.update([1] * 3, [1] * 3, by=days.astype("M8[s]"))
    assert {key: each.n_samples for key, each in slices.items()} == {
        "1970-01-01 00:00:00": 1,
        "1970-01-02": 2,
        "1970-01-03T00:00": 2,
    }
