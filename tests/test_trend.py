"""The trend: its figures, its marks, and how often it marks an unchanged model."""

import numpy as np
import pandas as pd
import pytest

import fastmetrics as fm

START = np.datetime64("2026-01-01")


def day(number):
    return str(START + number)


def counted(errors, rows, rng=None, positives=0.3):
    """A day for each rate of errors. With no `rng`, the counts are the expected ones."""
    errors = np.asarray(errors, float)[:, None]
    shares = np.hstack([1 - errors, errors] * 2) * np.repeat([positives, 1 - positives], 2)
    counts = rng.multinomial(rows, shares) if rng else (shares * np.c_[rows]).round().astype(int)
    days = len(errors)
    return {
        "day": (START + np.arange(days)).repeat(4),
        "y": [1, 1, 0, 0] * days,
        "p": [1, 0, 0, 1] * days,
        "n": counts.ravel(),
    }


def report_of(table, by="day", **keywords):
    columns = {"true": "y", "pred": "p", "count": "n"} if "n" in table else {"true": "y"}
    return fm.reports.evaluate(table, by=by, every="day", **columns, **keywords)


def trend_of(table, **keywords):
    return report_of(table, **keywords).to_dict()["trend"]


def worse(trend):
    return [at for at, each in enumerate(trend["periods"]) if each["worse"]]


def is_marked(trend):
    return bool(trend["since"] or worse(trend))


@pytest.mark.parametrize("metric", ["accuracy", "f1", "f1_macro", "false_positive_rate"])
def test_a_step_is_dated(metric):
    trend = trend_of(counted([0.1] * 12 + [0.15] * 8, 3000), metric=metric)
    assert trend["since"]["period"] == day(12)
    assert worse(trend)[0] == 12


def test_the_figures_are_those_of_the_slices_and_of_the_pooled_rows():
    report = report_of(counted([0.1] * 3 + [0.2] * 2, 1000), metric="accuracy", ci=0.9).to_dict()
    trend = report["trend"]
    assert trend["since"] == pytest.approx({"period": day(3), "value": 0.8, "before": 0.9})
    assert [each["before"] for each in trend["periods"]] == pytest.approx(
        [None, 0.9, 0.9, 0.9, 0.875]
    )
    for period, own in zip(trend["periods"], report["slices"], strict=True):
        assert period["period"] == own["key"]["day"]
        assert period["value"] == own["metrics"]["accuracy"]
        assert period["interval"] == own["intervals"]["accuracy"]


def test_a_slow_decline_is_found_though_no_day_stands_out():
    trend = trend_of(counted(np.linspace(0.1, 0.13, 30), 1000), metric="accuracy")
    assert not worse(trend)
    assert day(10) < trend["since"]["period"] < day(20)


def test_a_long_trend_is_dated_to_the_period():
    trend = trend_of(counted([0.1] * 613 + [0.12] * 387, 1000), metric="accuracy")
    assert trend["since"]["period"] == day(613)


@pytest.mark.parametrize("dip", [[5], [18], [16, 17, 18], [8, 9, 10]])
def test_a_dip_that_has_passed_is_marked_but_is_no_since(dip):
    errors = np.full(20, 0.1)
    errors[dip] = 0.3
    trend = trend_of(counted(errors, 2000), metric="accuracy")
    assert (worse(trend), trend["since"]) == (dip, None)


def test_no_mark_for_a_better_model_or_where_there_is_no_test():
    assert not is_marked(trend_of(counted([0.2] * 5 + [0.1] * 5, 5000)))
    table = counted([0.1] * 5 + [0.3] * 5, 5000)
    for keywords in ({"metric": "selection_rate"}, {"metric": "fp"}, {"weight": "n"}):
        report = report_of(table, **keywords)
        assert not is_marked(report.to_dict()["trend"])
        assert "not tested for a change" in str(report)
    few = report_of(counted([0, 0, 0.9], 20))
    assert "2 of the 3 days had too little to be tested" in str(few)


def test_gaps_and_order(tmp_path):
    frame = pd.DataFrame(counted([0.1, 0.1, 0.1, 0.1, 0.3], 1000))
    report = report_of(frame[~frame.day.between(day(1), day(2))][::-1])
    trend = report.to_dict()["trend"]
    assert [each["period"] for each in trend["periods"]] == [day(0), day(3), day(4)]
    assert trend["gaps"] == [{"first": day(1), "last": day(2), "n_periods": 2}]
    assert f"f1 has been worse since {day(4)}" in str(report)
    assert "no rows for 2 days" in str(report)
    for name in ("a.html", "a.csv"):
        report.write(tmp_path / name)
    assert "f1 over time" in (tmp_path / "a.html").read_text(encoding="utf-8")
    assert f"worse_since,{day(4)},,f1," in (tmp_path / "a.csv").read_text(encoding="utf-8")


def test_each_value_of_another_column_has_a_trend():
    steady = pd.DataFrame(counted([0.1] * 10, 100_000)).assign(region="big")
    falling = pd.DataFrame(counted([0.1] * 6 + [0.2] * 4, 500)).assign(region="small")
    report = report_of(pd.concat([steady, falling]), by=["region", "day"], metric="accuracy")
    trend = report.to_dict()["trend"]
    assert not is_marked(trend)
    assert [each["since"] and each["since"]["period"] for each in trend["series"]] == [None, day(6)]
    assert f"accuracy in region=small has been worse since {day(6)}" in str(report)


def scored(rng, separations, rows, groups=None):
    days = np.arange(len(separations)).repeat(rows)
    y = (rng.random(days.size) < 0.2).astype(int)
    users = rng.integers(0, groups or 1, days.size) + days * (groups or 1)
    luck = rng.normal(0, 0.7 * bool(groups), users.max() + 1)[users]
    logits = rng.normal(size=days.size) + (y - 0.5) * (np.asarray(separations)[days] + luck)
    return {"day": START + days, "y": y, "s": 1 / (1 + np.exp(-logits)), "user": users}


@pytest.mark.parametrize("more", [{}, {"max_bins": 256}, {"groups": "user"}])
@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_a_step_in_scores(metric, more):
    table = scored(np.random.default_rng(0), [2] * 4 + [0.8] * 3, 800, groups=200)
    trend = trend_of(table, score="s", metric=metric, **more)
    assert trend["since"]["period"] == day(4)


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_many_scores_are_pooled_in_bins(metric, monkeypatch):
    table = scored(np.random.default_rng(0), [2] * 4 + [1.5] * 3, 5000)
    exact = trend_of(table, score="s", metric=metric)["since"]
    monkeypatch.setattr("fastmetrics._statistics.trend._MOST_BINS", 0)
    assert trend_of(table, score="s", metric=metric)["since"] == pytest.approx(exact, abs=1e-4)


def test_days_that_lack_a_class_or_a_prediction():
    table = pd.DataFrame(scored(np.random.default_rng(0), [2] * 4, 300))
    table.loc[:299, "y"], table.loc[600:899, "s"] = 0, np.nan
    for metric in ("roc_auc", "recall"):
        trend = trend_of(table, score="s", metric=metric, missing="drop")
        assert [each["value"] is None for each in trend["periods"]] == [True, False, True, False]


def test_the_metric_ranks_the_slices_and_joins_the_figures():
    table = {"k": list("aaaabbbb"), "y": [1, 1, 0, 0] * 2, "p": [1, 0, 0, 0, 1, 1, 1, 0]}

    def report(metric):
        return fm.reports.evaluate(table, true="y", pred="p", by="k", metric=metric).to_dict()

    assert [each["key"]["k"] for each in report(None)["slices"]] == ["a", "b"]
    found = report("false_positive_rate")
    assert [each["metrics"]["false_positive_rate"] for each in found["slices"]] == [0.5, 0]
    assert found["metrics"]["false_positive_rate"] == 0.25
    for metric, message in (("roc_auc", "needs eval --score"), ("selection_rate", "ranked")):
        with pytest.raises(ValueError, match=message):
            report(metric)


def share_marked(make, trials, **keywords):
    rng = np.random.default_rng(0)
    share = np.mean([is_marked(trend_of(make(rng), **keywords)) for _ in range(trials)])
    print(f"marked {share:.1%} of {trials}")
    return share


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("metric", "days", "rows", "errors", "positives", "trials"),
    [
        ("accuracy", 2, 1000, 0.1, 0.3, 600),
        ("accuracy", 30, 1000, 0.1, 0.3, 200),
        ("accuracy", 200, 200, 0.005, 0.3, 200),
        ("f1", 12, 2000, 0.02, 0.01, 300),
        ("recall", 8, [50_000, 100] * 4, 0.05, 0.3, 300),
        ("f1_macro", 8, 500, 0.05, 0.1, 200),
    ],
)
def test_an_unchanged_model_is_seldom_marked(metric, days, rows, errors, positives, trials):
    def make(rng):
        return counted([errors] * days, rows, rng, positives)

    assert share_marked(make, trials, metric=metric) <= 0.06


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("metric", "groups"), [("roc_auc", None), ("average_precision", 60), ("accuracy", 60)]
)
def test_unchanged_scores_and_groups_are_seldom_marked(metric, groups):
    def make(rng):
        return scored(rng, [1.5] * 6, 600, groups)

    more = {"groups": "user"} if groups else {}
    assert share_marked(make, 150, score="s", metric=metric, **more) <= 0.06


@pytest.mark.heavy
@pytest.mark.parametrize("errors", [[0.1] * 20 + [0.12] * 10, np.linspace(0.1, 0.13, 30)])
def test_a_step_and_a_slow_decline_are_mostly_found(errors):
    assert share_marked(lambda rng: counted(errors, 1000, rng), 100, metric="accuracy") >= 0.8
