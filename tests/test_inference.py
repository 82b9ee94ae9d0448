"""Intervals and comparisons. `test_simulations.py` checks their coverage and false alarms."""

import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from published import ECG_CLASSES, ECG_READERS, assert_published, ecg
from support import ROOT, needs_shared, predictions

import fastmetrics as fm

DIGITS = ROOT / "examples/digits.csv"


def test_proportions_get_wilson_intervals():
    c = fm.Confusion([1, 1, 0, 0], [1, 0, 1, 0], counts=[30, 10, 5, 55])
    for name, hits, trials in (("accuracy", 85, 100), ("recall", 30, 40), ("precision[0]", 55, 65)):
        found, expected = c.interval(name, confidence=0.9), scipy.stats.binomtest(hits, trials)
        assert (found.low, found.high) == pytest.approx(expected.proportion_ci(0.9, "wilson"))


@pytest.mark.parametrize(
    "name", ["accuracy", "f1", "f2", "f1_macro", "matthews_corrcoef", "cohen_kappa"]
)
def test_eight_right_of_eight_is_not_certainty(name):
    found = fm.Confusion([0, 1] * 4, [0, 1] * 4).interval(name)
    assert found.low < 0.8
    assert (found.value, found.high, found.reliable) == (1, 1, False)


@pytest.mark.parametrize(
    "name",
    ["f1_macro", "matthews_corrcoef", "f1[1]", "f1_micro", "f1_samples", "hamming_loss", "f2[1]"],
)
@pytest.mark.heavy
def test_intervals_agree_with_a_bootstrap_of_rows(name):
    rng, multilabel = (
        np.random.default_rng(0),
        name in ("f1_micro", "f1_samples", "hamming_loss", "f2[1]"),
    )
    truth, pred = predictions(rng, range(3), 1500)
    if multilabel:
        truth, pred = (np.c_[side > 0, side > 1, side != 1] for side in (truth, pred))

    def statistic(rows):
        return fm.Confusion(truth[rows], pred[rows], multilabel=multilabel).score(name)

    expected = scipy.stats.bootstrap(
        [np.arange(1500)], statistic, n_resamples=1000, method="percentile", rng=rng
    )
    found = fm.Confusion(truth, pred, multilabel=multilabel).interval(name)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval, abs=0.004)


def test_only_the_counts_and_the_seed_decide_an_interval(eager_threads):
    truth, pred = predictions(np.random.default_rng(0), np.arange(300) * 999, 5000)
    whole = fm.Confusion(truth, pred).interval("f1_macro")
    fm.set_num_threads(1)
    parts = fm.Confusion(truth[99:], pred[99:]) + fm.Confusion(truth[:99], pred[:99])
    assert whole == parts.interval("f1_macro") != parts.interval("f1_macro", seed=1)


def test_no_interval_where_the_counts_do_not_determine_it():
    with pytest.raises(ValueError, match="pass them as counts"):
        fm.Confusion([0, 1], [0, 1], sample_weight=[5, 5]).interval("accuracy")
    with pytest.raises(ValueError, match="which labels share rows"):
        fm.Confusion(np.eye(3), np.eye(3), multilabel=True).interval("f1_macro")


def test_pairs():
    d = pd.read_csv(DIGITS)
    result = fm.compare(
        d.label, {"old": d.baseline, "new": d.predicted, "twin": d.predicted}, metric="f1_macro"
    )
    pair, back, same = (
        result.pair("new", "old"),
        result.pair("old", "new"),
        result.pair("twin", "new"),
    )
    values = [fm.f1_score(d.label, pred, average="macro") for pred in (d.predicted, d.baseline)]
    assert 0 < pair.low < pair.difference == pytest.approx(values[0] - values[1])
    assert (back.high, back.fixed, back.p_value) == pytest.approx(
        (-pair.low, pair.broken, pair.p_value)
    )
    assert pair.fixed == ((d.predicted == d.label) & (d.baseline != d.label)).sum()
    gains = np.subtract(*(fm.f1_score(d.label, p, average=None) for p in (d.predicted, d.baseline)))
    assert pair.moved[0] == {"label": gains.argmax(), "f1_difference": gains.max()}
    assert pair.p_adjusted == 3 * pair.p_value
    assert (same.difference, same.low, same.high, same.p_value, same.moved) == (0, 0, 0, 1, [])
    assert [line.split()[0] for line in str(result).splitlines()[6:9]] == ["new", "twin", "old"]


def test_accuracy_gets_the_exact_mcnemar_test():
    result = fm.compare(
        ["a"] * 3, {"x": ["a", "b", "a"], "y": ["b", "a", "a"]}, counts=[12, 3, 10**9]
    )
    assert result.pair("x", "y").p_value == pytest.approx(scipy.stats.binomtest(3, 15).pvalue)


@needs_shared
def test_ecgs_published_mcnemar_table():
    truth, found = ecg("gold_standard"), {}
    readers = {name: ecg(file) for name, file in ECG_READERS.items()}
    for at, label in enumerate(ECG_CLASSES):
        result = fm.compare(truth[:, at], {name: pred[:, at] for name, pred in readers.items()})
        for one, other in itertools.combinations(readers, 2):
            pair = result.pair(one, other)
            chi_square = (pair.fixed - pair.broken) ** 2 / (pair.fixed + pair.broken)
            found[f"{one} vs {other}/{label}/mcnemar_p_chi2_uncorrected"] = scipy.stats.chi2.sf(
                chi_square, 1
            )
    assert len(found) == 36
    assert_published("ecg", found)


def test_compare_on_the_command_line(cli):
    d = pd.read_csv(DIGITS)
    old, new = (d[["id", "label"]].assign(p=pred) for pred in (d.baseline, d.predicted))
    files = {
        "old": old,
        "new": new,
        "mixed": new[::-1],
        "short": new[3:],
        "close": new.assign(p=new.p.mask(new.id < 2, 7)),
    }
    for name, frame in files.items():
        frame.to_csv(name)
    expected = fm.compare(d.label, {"old": old.p, "new": new.p}, metric="f1_macro").pair(
        "new", "old"
    )
    for given in (
        f"'{DIGITS}' --pred baseline,predicted",
        "old new --pred p",
        "old mixed --pred p --on id",
    ):
        pair = cli(f"compare {given} --true label --metric f1_macro --format json").json["pairs"][0]
        assert (pair["low"], pair["fixed"], pair["verdict"]) == (
            expected.low,
            expected.fixed,
            "better",
        )

    def run(arguments):
        return cli(f"compare {arguments} --true label --pred p --fail-if-worse")

    assert "different truths" in run("old mixed").err
    assert "3 ids of old missing" in run("old short --on id").err
    assert "3 more rows dropped" in run("old short --on id --missing drop").out
    assert "3 missing predictions counted as wrong" in run("old short --on id --missing wrong").out
    assert [
        run(line).status for line in ("new old", "old new --plot i.png", "new old --margin 0.2")
    ] == [1, 0, 0]
    done = run("new close --format csv")
    pair = next(line for line in done.out.splitlines() if line.startswith("pair,"))
    assert (done.status, pair.split(",")[-1]) == (0, "inconclusive")


def test_ci_on_the_command_line(cli):
    d = pd.read_csv(DIGITS)
    d.assign(part=np.where(d.id < 8, "tiny", "rest")).to_csv("f.csv")
    line, c = (
        "eval f.csv --true label --pred predicted --by part --ci 0.95",
        fm.Confusion(d.label, d.predicted),
    )
    report = cli(f"{line} --format json --save run.json").figures
    assert report["intervals"]["f1_macro"]["low"] == c.interval("f1_macro").low
    assert report["classes"][3]["intervals"]["recall"]["high"] == c.interval("recall[3]").high
    judged = {
        each["key"]["part"]: each["intervals"]["accuracy"]["reliable"] for each in report["slices"]
    }
    assert judged == {"tiny": False, "rest": True}
    assert cli("merge run.json --ci 0.95 --format json").figures == report
    assert "* a rough interval" in cli(line).out
    assert cli(f"{line} --format csv").out.startswith(
        "scope,part,class,metric,value,low,high,reliable\n"
    )
    assert "--count" in cli(f"{line} --weight p_eight").err


def test_few_rows_of_a_class_give_a_wide_interval_however_many_others_there_are():
    labels, matrix = list(range(100)) * 10, np.arange(10_000)[:, None] < [10, 10]
    assert fm.Confusion(labels, labels).interval("f2[1]").low < 0.8
    for name in ("recall_micro", "f2[0]"):
        assert fm.Confusion(matrix, matrix, multilabel=True).interval(name).low < 0.8
    assert not fm.Confusion([0, 1] * 999, [7, 1] + [0, 1] * 998).interval("f1_macro").reliable
    assert not fm.Confusion([0, 1] * 99, [0, 1] * 99, labels=range(3)).interval("f1_macro").reliable


def test_likelihood_ratios_get_a_logarithmic_interval():
    c = fm.Confusion([1, 1, 0, 0], [1, 0, 1, 0], counts=[180, 20, 5, 195])
    found = c.interval("positive_likelihood_ratio")
    assert (found.low, found.value, found.high) == pytest.approx((14.4, 36, 75), rel=0.01)


def test_a_plain_difference_is_found_among_many_models():
    models = {str(n): [0, 1] for n in range(11)} | {"bad": [1, 1]}
    assert (
        fm.compare([0, 1], models, metric="f1", counts=[400, 400]).pair("bad", "0").p_adjusted
        < 0.05
    )


def test_few_differing_rows_prove_little(cli):
    assert fm.compare([1] * 8, {"a": [0] * 8, "b": [1] * 8}).pair("b", "a").low < 0.5
    pair = fm.compare([1, 1], {"a": [1, 1], "b": [0, 1]}, counts=[4, 996]).pair("b", "a")
    assert (pair.p_value, pair.high) == (pytest.approx(0.125), 0)
    pd.DataFrame({"y": [0, 1, 1], "a": [0, 1, 0], "b": [0, 1, 0]}).to_csv("f.csv")
    done = cli("compare f.csv --true y --pred a,b --fail-if-worse --margin 0.01 --format json")
    assert done.json["gate"][0]["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    ("metric", "positives", "least"),
    [
        ("recall", 3, 0.25),
        ("recall", 12, 2**-11),
        ("balanced_accuracy", 8, 1e-4),
        ("recall_macro", 8, 1e-4),
    ],
)
def test_rows_that_a_metric_hardly_sees_do_not_shrink_its_p_value(metric, positives, least):
    truth = np.arange(1000 + positives) < positives
    noise = np.random.default_rng(0).random((2, truth.size)) < 0.1
    models = {"all": noise[0] | truth, "none": noise[1] & ~truth}
    assert (
        least
        <= fm.compare(truth, models, metric=metric).pair("all", "none").p_value
        <= max(least, 0.01)
    )


def test_compare_warns_of_a_shuffled_index():
    truth = pd.Series([0, 1, 1, 0, 1, 0], index=[3, 9, 4, 7, 8, 1])
    with pytest.warns(UserWarning, match="index of 'b' is that of y_true in another order"):
        fm.compare(truth, {"a": truth.tolist(), "b": truth[::-1]})
    unrelated = fm.compare(truth, {"a": truth, "b": truth.reset_index(drop=True)})
    assert unrelated.models["b"].value == 1
