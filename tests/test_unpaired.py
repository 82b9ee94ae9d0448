"""Comparisons between different rows, from Python and the command."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared

import fastmetrics as fm

ON_LABELS = ["accuracy", "f1", "recall[0]", "f1_macro", "mcc", "f2", "fpr", "selection_rate"]
ON_LABELS += ["positive_likelihood_ratio", "balanced_accuracy"]
ON_SCORES = ["roc_auc", "average_precision", "log_loss", "brier_score"]


def rows(seed, size=600, skill=1.5, regions=("north", "south", "west"), shares=None):
    rng = np.random.default_rng(seed)
    truth = (rng.random(size) < 0.3).astype(int)
    score = 1 / (1 + np.exp(-(skill * (2 * truth - 1) + rng.normal(size=size) * 1.5)))
    columns = {"y": truth, "s": score, "p": (score >= 0.5).astype(int)}
    columns |= {"region": rng.choice(regions, size, p=shares), "w": rng.lognormal(size=size)}
    return pd.DataFrame(columns | {"user": seed * 1000 + rng.integers(80, size=size)})


def counted(frame, by=None, **options):
    if by:
        return fm.Slices(frame.y, frame.p, y_score=frame.s, by=frame[by], max_bins=None, **options)
    return fm.Scores(frame.y, frame.s, y_pred=frame.p, max_bins=None, **options)


def accuracy_of(right, total, **options):
    return fm.Confusion([1, 1], [1, 0], counts=[right, total - right], **options)


def slices_of(**right_and_total):
    keys = np.repeat(list(right_and_total), 2)
    counts = [n for right, total in right_and_total.values() for n in (right, total - right)]
    return fm.Slices(np.ones(keys.size, int), np.resize([1, 0], keys.size), by=keys, counts=counts)


@pytest.mark.parametrize(
    ("new", "old", "ends"),
    [  # Newcombe (1998), Statistics in Medicine 17, table II, method 10
        ((56, 70), (48, 80), (0.0524, 0.3339)),
        ((9, 10), (3, 10), (0.1705, 0.8090)),
        ((5, 56), (0, 29), (-0.0381, 0.1926)),
        ((0, 10), (0, 20), (-0.1611, 0.2775)),
        ((10, 10), (0, 20), (0.6791, 1.0)),
    ],
)
def test_newcombes_own_examples(new, old, ends):
    result = fm.compare_unpaired({"old": accuracy_of(*old), "new": accuracy_of(*new)})
    pair, back = result.pair("new", "old"), result.pair("old", "new")
    assert (pair.low, pair.high) == pytest.approx(ends, abs=6e-5)
    assert (back.low, back.high, back.p_value) == (-pair.high, -pair.low, pair.p_value)
    assert (pair.fixed, pair.broken, pair.mix, pair.within) == (None,) * 4


@pytest.mark.parametrize("metric", ON_LABELS + ON_SCORES)
@pytest.mark.parametrize("grouped", [False, True])
def test_each_side_has_the_interval_that_it_has_alone(metric, grouped):
    frames = {"a": rows(1), "b": rows(2, 900, 0.9)}
    options = {name: {"groups": f.user} if grouped else {} for name, f in frames.items()}
    sides = {name: counted(f, "region", **options[name]) for name, f in frames.items()}
    result = fm.compare_unpaired(sides, metric=metric, resamples=300)
    assert set(result.slices) == {"north", "south", "west"}
    for key, found in [(None, result), *result.slices.items()]:
        a, b = (
            (s.total if key is None else s[key]).interval(metric, resamples=300)
            for s in sides.values()
        )
        for name, alone in zip(sides, (a, b), strict=True):
            own = found.models[name]
            assert (own.value, own.low, own.high) == pytest.approx(
                (alone.value, alone.low, alone.high)
            )
        pair = found.pair("b", "a")
        assert pair.low == pytest.approx(
            b.value - a.value - math.hypot(b.value - b.low, a.high - a.value)
        )
        assert (pair.p_value <= 0.05) == (pair.low > 0 or pair.high < 0)
    pair = result.pair("b", "a")
    assert pair.mix + pair.within == pytest.approx(pair.difference)


@pytest.mark.parametrize("right", [395, 380, 370, 355, 345])
def test_p_is_the_risk_at_which_the_interval_reaches_zero(right):
    sides = {"old": accuracy_of(400, 500), "new": accuracy_of(right, 500)}
    p = fm.compare_unpaired(sides).pair("new", "old").p_value
    at_p = fm.compare_unpaired(sides, confidence=1 - p, resamples=10**6).pair("new", "old")
    assert abs(at_p.high) < 0.01 * abs(at_p.difference)


def test_a_slices_is_a_dict_of_sides_and_p_allows_for_the_pairs():
    result = fm.compare_unpaired(slices_of(a=(80, 100), b=(60, 100), c=(159, 200)))
    pairs = [result.pair(*names) for names in ("ba", "ca", "cb")]
    least = min(pairs, key=lambda pair: pair.p_value)
    assert least.p_adjusted == pytest.approx(3 * least.p_value)
    assert result.n_samples == 400
    assert "3 sides taken as different rows" in repr(result)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_a_metric_with_no_better_way_is_higher_or_lower():
    sides = {
        "f": fm.Confusion([0, 1], [0, 1], counts=[90, 10]),
        "m": fm.Confusion([0, 1], [0, 1], counts=[60, 40]),
    }
    report = fm.reports.compare(sides, metric="selection_rate")
    assert report.to_dict()["pairs"][0]["verdict"] == "higher"
    assert str(report).startswith("m is higher in selection_rate than f")
    with pytest.raises(ValueError, match="neither a higher nor a lower"):
        fm.reports.compare(sides, metric="selection_rate", fail_if_worse=True)


def test_a_side_that_lacks_the_named_class_is_left_out_with_a_note():
    frame = pd.DataFrame({"y": list("abcabcab"), "p": list("abcabbab"), "day": list("11122233")})
    days = fm.Slices(frame.y, frame.p, by=frame.day)
    for metric in ("recall[c]", "f2[c]"):
        result = fm.compare_unpaired(days, metric=metric)
        assert list(result.models) == ["1", "2"]
        assert "is undefined or infinite for '3'" in repr(result)
    with pytest.raises(ValueError, match="the gate cannot pass"):
        fm.reports.compare(days, metric="recall[c]", fail_if_worse=True)


@pytest.mark.parametrize(
    ("sides", "options", "message"),
    [
        ({"a": accuracy_of(1, 2)}, {}, "two or more"),
        ({"a": accuracy_of(1, 2), "b": [0, 1]}, {}, "'b' has a list"),
        ({"a": accuracy_of(1, 2), "b": slices_of(x=(1, 2))}, {}, "sliced by"),
        ({"a": accuracy_of(1, 2), "b": fm.Confusion(["x"], ["x"])}, {}, "holds text"),
        ({"a": accuracy_of(1, 2), "b": fm.Confusion()}, {}, "undefined or infinite for 'b'"),
        ({"a": accuracy_of(1, 2), "b": accuracy_of(1, 2)}, {"metric": "roc_auc"}, "from scores"),
        ({"a": accuracy_of(1, 2), "b": accuracy_of(1, 2)}, {"metric": "fp"}, "no interval"),
        (
            {"a": accuracy_of(1, 2), "b": accuracy_of(1, 2, pos_label=0)},
            {"metric": "recall"},
            "different positive classes",
        ),
        (
            {"a": accuracy_of(1, 2), "b": fm.Confusion([0, 1], [0, 1], sample_weight=[0.5, 1])},
            {},
            "for 'b', .* name independent groups",
        ),
        (
            {"a": accuracy_of(1, 2), "b": fm.Confusion([[0, 1]], [[0, 1]], multilabel=True)},
            {},
            "several labels a row",
        ),
        (dict.fromkeys(range(700), accuracy_of(1, 2)), {}, "past the limit"),
    ],
)
def test_refusals(sides, options, message):
    with pytest.raises(ValueError, match=message):
        fm.compare_unpaired(sides, **options)


def test_sides_that_share_groups_get_a_warning():
    frame = rows(1)
    sides = fm.Slices(frame.y, frame.p, by=frame.region, groups=frame.user)
    with pytest.warns(UserWarning, match="The sides share 8?[0-9]+ groups"):
        fm.compare_unpaired(sides)
    report = fm.reports.compare(frame, between="region", true="y", pred="p", groups="user")
    assert any("The sides share" in note for note in report.to_dict()["notes"])
    frame["user"] = frame.region + frame.user.astype(str)
    report = fm.reports.compare(frame, between="region", true="y", pred="p", groups="user")
    assert report.to_dict()["notes"] == []


def test_counts_of_the_same_rows_are_pointed_to_pairing():
    frame = rows(1)
    sides = {"a": fm.Confusion(frame.y, frame.p), "b": fm.Confusion(frame.y, frame.s > 0.3)}
    assert "may be the same rows" in repr(fm.compare_unpaired(sides))


# Mix and within.


def test_kitagawas_split_by_hand():
    old = slices_of(easy=(720, 800), hard=(120, 200))
    new = slices_of(easy=(460, 500), hard=(310, 500))
    report = fm.reports.compare({"old": old, "new": new})
    (pair,) = report.to_dict()["pairs"]
    assert (pair["difference"], pair["mix"], pair["within"]) == pytest.approx((-0.07, -0.09, 0.02))
    parts = {each["key"]["slice"]: (each["mix"], each["within"]) for each in pair["contributions"]}
    assert parts["hard"] == pytest.approx((0.3 * (0.61 - 0.805), 0.35 * 0.02))
    assert np.sum(list(parts.values()), axis=0) == pytest.approx((-0.09, 0.02))
    assert pair["against_the_slices"]
    assert "It is only the mix: accuracy is lower in new than in old" in str(report)
    back = report.result.pair("old", "new")
    assert (back.mix, back.within) == pytest.approx((0.09, -0.02))


@pytest.mark.parametrize("metric", ON_LABELS + ON_SCORES)
def test_a_pure_shift_of_mix_is_nothing_within(metric):
    easy, hard = rows(1, skill=2.5).assign(region="easy"), rows(2, skill=0.5).assign(region="hard")
    old, new = pd.concat([easy] * 3 + [hard]), pd.concat([easy] + [hard] * 2)
    sides = {"old": counted(old, "region"), "new": counted(new, "region")}
    pair = fm.compare_unpaired(sides, metric=metric, resamples=50).pair("new", "old")
    assert pair.within == 0
    assert pair.mix == pair.difference != 0


def naive_within(old, new, value):
    def at_shares_of(side, other):
        ours, theirs = (each.groupby("region").w.sum() for each in (side, other))
        scaled = side.assign(w=side.w * side.region.map(theirs / ours)).dropna()
        return value(pd.concat([scaled, other[~other.region.isin(ours.index)]]))

    return (at_shares_of(new, old) - value(old) + value(new) - at_shares_of(old, new)) / 2


@pytest.mark.parametrize("metric", ["f1", "f1_macro", "mcc", "roc_auc", "log_loss"])
def test_the_split_is_that_of_reweighted_rows(metric):
    old, new = rows(1, regions=list("abc")), rows(2, 800, 1, list("bcd"), [0.6, 0.3, 0.1])
    sides = {
        name: counted(frame, "region", sample_weight=frame.w, groups=frame.user)
        for name, frame in (("old", old), ("new", new))
    }
    result = fm.compare_unpaired(sides, metric=metric)
    right = naive_within(old, new, lambda f: counted(f, sample_weight=f.w).score(metric))
    assert result.pair("new", "old").within == pytest.approx(right, abs=1e-8)
    assert set(result.slices) == {"b", "c"}


@pytest.mark.parametrize("metric", ["f1_micro", "specificity_macro", "f1_samples", "accuracy"])
def test_the_split_of_multilabel_rows(metric):
    def frame(seed, regions):
        found = rows(seed, regions=regions).assign(w=1.0)
        return found.assign(y2=rows(seed + 5).y, p2=rows(seed + 7).p)

    def value(f):
        counts = fm.Confusion(
            f[["y", "y2"]].values, f[["p", "p2"]].values, sample_weight=f.w, multilabel=True
        )
        return counts.score(metric, zero_division=0)

    old, new = frame(1, list("aabc")), frame(2, list("bcd"))
    columns = {"true": ["y", "y2"], "pred": ["p", "p2"], "by": "region", "groups": "user"}
    report = fm.reports.compare({"old": old, "new": new}, unpaired=True, metric=metric, **columns)
    assert report.result.pair("new", "old").within == pytest.approx(naive_within(old, new, value))


def test_a_slice_of_one_side_is_all_mix():
    sides = {"old": slices_of(a=(80, 100)), "new": slices_of(a=(160, 200), b=(10, 100))}
    (pair,) = fm.reports.compare(sides).to_dict()["pairs"]
    assert pair["within"] == 0
    assert pair["contributions"][0]["key"] == {"slice": "b"}


def test_recall_is_pulled_by_the_slices_that_have_the_positives():
    def side(large, small):
        truth, by = [1, 1, 0] * 2, np.repeat(["large", "small"], 3)
        counts = [large, 10 - large, 5000, small, 200 - small, 10]
        return fm.Slices(truth, [1, 0, 0] * 2, by=by, counts=counts)

    report = fm.reports.compare({"old": side(9, 180), "new": side(5, 160)}, metric="recall")
    first, second = report.to_dict()["pairs"][0]["contributions"]
    assert first["key"] == {"slice": "small"}
    assert (first["within"], second["within"]) == pytest.approx((-20 / 210, -4 / 210))


# Doors.


@pytest.mark.parametrize(
    ("columns", "metric"), [("--pred p", "f1_macro"), ("--score s", "roc_auc"), ("--score s", "f1")]
)
@pytest.mark.parametrize("more", ["", "--by region", "--by region --groups user --weight w"])
def test_every_door_gives_the_same_figures(cli, columns, metric, more):
    frames = {"old": rows(1), "new": rows(2, 900, 1, ("north", "south", "east"))}
    pd.concat(f.assign(arm=name) for name, f in frames.items()).to_parquet("both.parquet")
    read, asked = f"--true y {columns} {more}", f"--metric {metric} --format json --fail-if-worse"
    for name, frame in frames.items():
        frame.to_parquet(f"{name}.parquet")
        frame[:200].to_parquet("head.parquet")
        frame[200:].to_parquet("tail.parquet")
        for part in (name, "head", "tail"):
            cli(f"eval {part}.parquet {read} --save {name}-{part}.json")
    found = [
        cli(f"compare {sources} {asked}").json
        for sources in (
            f"old=old.parquet new=new.parquet --unpaired {read}",
            f"both.parquet --between arm --baseline old {read}",
            f"both.parquet --between arm --baseline old --unpaired {read}",
            "old=old-old.json new=new-new.json",
            "'old=old-[ht]*.json' 'new=new-[ht]*.json'",
            f"old=old-old.json new=new.parquet {read}",
        )
    ]

    def figures(value):
        if isinstance(value, dict):
            return {key: figures(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(figures, value))
        return pytest.approx(value, rel=1e-7, abs=1e-9) if isinstance(value, float) else value

    names = [key for key in ("models", "pairs", "gate", "slices", "passed") if key in found[0]]
    for other in found[1:]:
        assert other["paired"] is False
        assert {n: other[n] for n in names} == figures({n: found[0][n] for n in names})


def test_between_splits_saved_slices_too(cli):
    frame = rows(1).assign(sex=lambda f: np.where(f.user % 2, "f", "m"))
    frame.to_csv("rows.csv", index=False)
    cli("eval rows.csv --true y --pred p --by region,sex --save counts.json")
    saved = cli("compare counts.json --between sex --format json").json
    read = cli("compare rows.csv --true y --pred p --between sex --by region --format json").json
    assert [saved[key] for key in ("pairs", "slices")] == [read[key] for key in ("pairs", "slices")]
    assert saved["pairs"][0]["reference"] == "f"


@pytest.mark.parametrize("name", ["v1-sliced", "v1-multilabel", "v2-groups", "v2-scores"])
def test_saved_counts_of_every_format(cli, request, name):
    path = request.config.rootpath / "tests" / "fixtures" / f"{name}.json"
    done = cli(f"compare a={path} b={path} --format json")
    assert done.status == 0, done.err
    assert (done.json["pairs"][0]["difference"], done.json["pairs"][0]["p_value"]) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.csv b.csv --true y --pred p", "--unpaired"),
        ("a.csv --true y --pred p --unpaired", "two sides"),
        ("a.csv b.csv --true y --pred p --unpaired --on user", "--on pairs"),
        ("a.csv b.csv --true y --pred p --unpaired --errors e.csv", "different rows have none"),
        ("a.csv b.csv --true y --pred p --between region", "within one input"),
        ("a.csv --true y --pred p,y --between region", "several models on the same rows"),
        ("a.csv --true y --pred p --between region --baseline up", "no value of region"),
        ("a.csv --true y --pred p --between region --where region=west", "no other side"),
        ("a.csv --true y --pred p,y --baseline p", "goes with --between"),
        ("a.csv --true y --score s,s --max-bins 8", "needs --unpaired"),
        ("a.json a.json", "a name of its own"),
        ("x=a.json y=a.json --by region", "--by cannot apply"),
        ("x=a.json y=a.json --fail-if-worse --min-rows 5", "needs --by"),
        ("a.json --between region", "sliced by nothing"),
    ],
)
def test_the_command_refuses(cli, arguments, message):
    rows(1).to_csv("a.csv", index=False)
    rows(2, 500).to_csv("b.csv", index=False)
    cli("eval a.csv --true y --pred p --save a.json")
    done = cli(f"compare {arguments}")
    assert (done.status, message in done.err) == (2, True), done.err


def test_sides_with_unlike_shares_of_labels_get_a_warning(cli):
    late = rows(2, 3000).astype({"y": "Int64"})
    late.loc[(late.y == 0) & (late.index % 2 == 0), "y"] = None
    rows(1, 3000).to_csv("old.csv", index=False)
    late.to_csv("new.csv", index=False)
    done = cli(
        "compare old.csv new.csv --true y --pred p --unpaired --unlabelled drop --format json"
    )
    shares = {each["name"]: each["labelled_share"] for each in done.json["models"]}
    assert shares == {"old.csv": 1, "new.csv": late.y.notna().mean()}
    assert "differ in the share of rows that have a true label" in done.err


def test_a_monday_is_not_set_against_its_week():
    frame = rows(1, regions=("2026-05-04", "2026-05-05"))
    days, weeks = (
        fm.evaluate(frame, true="y", pred="p", by="region", every=every) for every in (None, "week")
    )
    with pytest.raises(ValueError, match="'weeks' was counted with --every, and 'days' without"):
        fm.compare_unpaired({"days": days, "weeks": weeks})


def shares_in(summary):
    return {each["name"]: each.get("labelled_share") for each in summary["models"]}


def test_shares_of_labels_in_a_join():
    logs = rows(1, 1000).assign(id=range(1000), arm=["a"] * 900 + ["b"] * 100)
    gold, logs = logs[["id", "y", "arm"]][:930], logs.drop(columns="y")
    options = {"gold": gold, "on": "id", "true": "y", "pred": "p", "unlabelled": "drop"}

    def compare(sides, **more):
        summary = fm.reports.compare(sides, unpaired=True, **options, **more).to_dict()
        return shares_in(summary), " ".join(summary["notes"])

    for shares, notes in (
        compare(dict(list(logs.groupby("arm"))), missing="drop"),
        compare(logs, between="arm", by_from="pred"),
    ):
        assert shares == {"a": 1, "b": 0.3}
        assert "The sides differ in the share" in notes
    shares, notes = compare(logs, between="arm")
    assert shares == {"a": None, "b": None}
    assert "--by-from pred" in notes


@pytest.mark.filterwarnings("ignore:--unlabelled")
@pytest.mark.parametrize("by", ["arm", ["arm"]])
def test_slices_as_sides_keep_their_shares_of_labels(by):
    logs = rows(1, 400).assign(arm=["a", "b"] * 200).astype({"y": "Int64"})
    logs.loc[1::4, "y"] = None
    arms = fm.evaluate(logs, true="y", pred="p", by=by, unlabelled="drop")
    with pytest.warns(UserWarning, match="The sides differ in the share"):
        result = fm.compare_unpaired(arms)
    assert "50.0%" in str(result)
    summary = fm.reports.compare(arms).to_dict()
    assert shares_in(summary) == {"a": 1, "b": 0.5}


def test_a_group_on_several_sides_counts_once():
    logs = rows(1)
    report = fm.reports.compare(logs, true="y", pred="p", between="region", groups="user")
    assert report.to_dict()["n_groups"] == logs.user.nunique()


# Gates.


def verdicts(report):
    gate = report.to_dict()["gate"]
    return {each.get("key", {}).get("slice"): each.get("reason", each["verdict"]) for each in gate}


def test_min_rows_fails_sides_with_no_slice_in_common():
    sides = {"old": slices_of(north=(80, 100)), "new": slices_of(NORTH=(80, 100))}
    assert fm.reports.compare(sides, fail_if_worse=True).passed is True
    report = fm.reports.compare(sides, fail_if_worse=True, min_rows=10)
    assert str(report).startswith("FAILED: the gate is left with no slice")


@pytest.mark.parametrize("arm", ["north", "west"])
def test_a_side_with_no_labels_yet_cannot_pass(cli, arm):
    logs = rows(1).astype({"y": "Int64"})
    logs.assign(y=logs.y.mask(logs.region == arm)).to_csv("logs.csv", index=False)
    line = "compare logs.csv --true y --pred p --between region --unlabelled drop"
    assert cli(line).status == 0
    done = cli(f"{line} --fail-if-worse")
    assert done.status == 2
    assert f"no row has a true label where region is '{arm}'" in done.err
    assert cli(f"{line} --fail-if-worse --margin 0.2 --where region!={arm}").status == 0


def test_a_side_is_not_spared_for_the_rows_that_it_left_blank():
    old = pd.DataFrame({"y": 1, "p": 1, "slice": ["a"] * 5000 + ["b"] * 100})
    new = old.assign(p=pd.array([1] * 5000 + [0] * 20 + [None] * 80, "Int64"))
    options = {"true": "y", "pred": "p", "by": "slice", "missing": "drop", "margin": 0.05}
    report = fm.reports.compare(
        {"old": old, "new": new}, unpaired=True, fail_if_worse=True, min_rows=50, **options
    )
    assert verdicts(report)["b"] == "worse"


def test_the_gate_tests_the_whole_and_each_slice():
    old = slices_of(a=(8000, 10_000), b=(180, 200), gone=(9, 10))
    new = slices_of(a=(8050, 10_000), b=(140, 200), added=(1, 10))
    report = fm.reports.compare({"old": old, "new": new}, fail_if_worse=True, margin=0.02)
    assert report.passed is False
    assert verdicts(report) == {
        None: "not worse",
        "a": "not worse",
        "b": "worse",
        "gone": "no rows",
        "added": "baseline undefined",
    }
    strict = fm.compare_unpaired({"old": old["b"], "new": new["b"]}, confidence=1 - 0.05 / 3)
    (failed,) = (each for each in report.to_dict()["gate"] if each["verdict"] == "worse")
    assert failed["high"] == pytest.approx(strict.pair("new", "old").high)


def outcomes(**by_slice):
    """Each slice has its tp, fp, fn and tn."""
    size = len(by_slice)
    counts = np.ravel(list(by_slice.values()))
    keys = np.repeat(list(by_slice), 4)
    return fm.Slices([1, 0, 1, 0] * size, [1, 1, 0, 0] * size, by=keys, counts=counts)


@pytest.mark.parametrize("min_rows", [None, 20])
def test_a_dead_model_fails_but_a_night_with_no_positives_does_not(min_rows):
    usual = (40, 10, 10, 200)
    sides = {
        "old": outcomes(fine=usual, dead=usual, quiet=usual),
        "new": outcomes(fine=usual, dead=(0, 0, 50, 210), quiet=(0, 30, 0, 200)),
    }
    gate = {"fail_if_worse": True, "min_rows": min_rows}
    assert verdicts(fm.reports.compare(sides, metric="precision", **gate))["dead"] == "undefined"
    assert verdicts(fm.reports.compare(sides, metric="recall", **gate))["quiet"] == "no rows"


SMALL = outcomes(big=(90, 5, 10, 100), few=(1, 5, 7, 900), tiny=(0, 0, 0, 3))


def test_min_rows_counts_the_rows_that_the_metric_rests_on():
    def spared(test, min_rows):
        report = fm.reports.evaluate(SMALL, require_each=test, min_rows=min_rows)
        (found,) = report.to_dict()["requirements"]
        return report.passed, [each["key"]["slice"] for each in found["spared_slices"]]

    assert spared("recall>=0.8", 9) == (True, ["few", "tiny"])
    assert spared("recall>=0.8", 8) == (False, ["tiny"])
    assert spared("precision>=0.8", 7) == (True, ["few", "tiny"])
    assert spared("f1>=0.8", 13) == (False, ["tiny"])
    assert spared("accuracy>=0.9", 9) == (True, ["tiny"])
    assert spared("n_samples>=9", 9) == (False, [])
    assert spared("recall>=0.8", 101) == (False, ["big", "few", "tiny"])


def test_the_report_names_the_spared_slices(cli):
    SMALL.save("counts.json")
    done = cli("merge counts.json --require-each recall>=0.8 --min-rows 9")
    assert done.status == 0
    assert "spared: recall>=0.8 in 2 slices" in done.out
    assert "slice=few; slice=tiny" in " ".join(done.out.split())
    done = cli("merge counts.json --require-each recall>=0.8 --min-rows 101")
    assert (done.status, "leaves no slice to test" in done.err) == (1, True)
    assert "needs --require-each" in cli("merge counts.json --min-rows 9").err
    report = fm.reports.evaluate(SMALL, require_each="recall>=0.8", min_rows=9)
    assert pickle.loads(pickle.dumps(report)).to_dict() == report.to_dict()


def test_min_rows_does_not_spare_a_slice_that_was_left_blank():
    frame = rows(1).assign(s=lambda f: f.s.where(f.region != "west"))
    gate = {"require_each": "roc_auc>=0.5", "min_rows": 20, "missing": "drop"}
    assert not fm.reports.evaluate(frame, true="y", score="s", by="region", **gate).passed


@pytest.mark.parametrize(("option", "metric"), [("pred", "recall"), ("score", "roc_auc")])
@pytest.mark.parametrize("unpaired", [False, True])
def test_min_rows_in_a_comparison(option, metric, unpaired):
    old = rows(1, 3000, 3, ("big", "small"), (0.95, 0.05))
    small = old.region == "small"
    new = old.assign(p=np.where(small, 1 - old.p, old.p), s=np.where(small, 1 - old.s, old.s))
    positives = int(old.y[small].sum())

    def gate(min_rows):
        keywords = {option: option[0], "unpaired": unpaired, "min_rows": min_rows, "margin": 0.2}
        return fm.reports.compare(
            {"old": old, "new": new},
            true="y",
            by="region",
            metric=metric,
            fail_if_worse=True,
            **keywords,
        )

    assert gate(positives).passed is False
    report = gate(positives + 1)
    assert report.passed is True
    assert "did not test new in 1 slice" in " ".join(report.to_dict()["notes"])
    report = gate(5000)
    assert report.passed is False
    assert str(report).startswith("FAILED: the gate is left with no slice")


@needs_shared
@pytest.mark.heavy
def test_the_gap_between_the_sexes_in_adult_is_newcombes(cli):
    from statsmodels.stats.proportion import confint_proportions_2indep

    path = SHARED / "data" / "adult" / "adult_test.csv.gz"
    done = cli(
        f"compare {path} --true rich --pred boosted --between sex --metric fpr --format json"
    )
    (pair,) = done.json["pairs"]
    flagged = pd.read_csv(path).query("rich == 0").groupby("sex").boosted.agg(["sum", "size"])
    counts = *flagged.loc[pair["model"]], *flagged.loc[pair["reference"]]
    ends = confint_proportions_2indep(*counts, method="newcomb", compare="diff")
    print(f"\n{pair['difference']} [{pair['low']}, {pair['high']}]")
    assert (pair["low"], pair["high"]) == pytest.approx(ends, abs=1e-12)
