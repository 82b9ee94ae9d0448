"""Seeded comparisons of scores from known populations. Run with `-m heavy -s` to see the rates."""

import functools
import itertools

import numpy as np
import pytest

import fastmetrics as fm

# Two models are equally good, and the third is better.
SKILLS = {"old": 1.5, "equal": 1.5, "better": 1.9}
BINARY = ["average_precision", "log_loss", "brier_score"]
OVER_CLASSES = ["roc_auc_macro", "roc_auc_weighted", "roc_auc_micro", "average_precision_macro"]
OVER_CLASSES += ["log_loss", "brier_score", "top2_accuracy"]
SHARES = {"binary": [0.8, 0.2], "rare": [0.95, 0.05], "classes": [0.35, 0.25, 0.2, 0.12, 0.08]}


def draw(rng, shares, rows, group_size=1):
    """The truth and each model's logits. Half of the noise is common to the models, and with
    groups a model's skill varies from one group to the next."""
    truth = rng.choice(len(shares), rows, p=shares)
    marks = truth - 0.5 if len(shares) == 2 else np.eye(len(shares))[truth]
    common, models = rng.normal(size=marks.shape), {}
    for name, skill in SKILLS.items():
        luck = rng.normal(size=rows // group_size).repeat(group_size) * (group_size > 1) / 2
        noise = (common + rng.normal(size=marks.shape)) / 2**0.5
        models[name] = (marks.T * (skill + luck)).T + noise
    return truth, models


@functools.cache
def population(kind, group_size, rows):
    truth, models = draw(np.random.default_rng(1), SHARES[kind], rows, group_size)
    return [fm.Scores(truth, models[name], logits=True) for name in ("old", "better")]


def rates(kind, metric, design, rows, trials, population_rows=1_000_000):
    """Of coverage, of false alarms, and of samples that are marked unreliable."""
    size = 10 if design == "groups" else 1
    old, better = population(kind, size, population_rows)
    right, rng, found = better.score(metric) - old.score(metric), np.random.default_rng(0), []
    for _ in range(trials):
        options = {
            "rows": {},
            "groups": {"groups": np.arange(rows) // size},
            "weights": {"sample_weight": rng.lognormal(0, 0.5, rows)},
            "slices": {"by": np.arange(rows) % 3},
        }[design]
        truth, models = draw(rng, SHARES[kind], rows, size)
        result = fm.compare(truth, models, metric=metric, logits=True, resamples=500, **options)
        result = result.slice_mean or result
        pair, marked = result.pair("better", "old"), not result.models["old"].reliable
        marked |= not result.models["better"].reliable
        alarm = result.pair("equal", "old").p_value <= 0.05
        found.append((pair.low <= right <= pair.high, alarm, marked))
    covered, alarms, marked = np.mean(found, axis=0)
    print(f"\n{kind} {rows} {design} {metric}: {covered:.1%}, {alarms:.1%}, marked {marked:.0%}")
    return covered, alarms, marked


@pytest.mark.parametrize(
    ("kind", "metric", "design"),
    [("binary", "average_precision", "rows"), ("classes", "roc_auc_macro", "groups")],
)
def test_a_few_trials(kind, metric, design):
    covered, alarms, _ = rates(kind, metric, design, 400, 150, population_rows=50_000)
    assert 0.9 <= covered <= 0.99 and 0.01 <= alarms <= 0.1


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("kind", "metric", "design"),
    [
        *itertools.product(["binary"], BINARY, ["rows", "groups", "weights", "slices"]),
        *itertools.product(["classes"], OVER_CLASSES, ["rows", "groups"]),
        *itertools.product(["classes"], ["roc_auc_macro", "top2_accuracy"], ["weights", "slices"]),
    ],
)
def test_coverage_and_false_alarms(kind, metric, design):
    covered, alarms, _ = rates(kind, metric, design, 600, 1000)
    assert 0.93 <= covered <= 0.97 and 0.03 <= alarms <= 0.07


@pytest.mark.heavy
@pytest.mark.parametrize("rows", [200, 600])
def test_average_precision_with_few_positives(rows):
    covered, alarms, marked = rates("rare", "average_precision", "rows", rows, 1000)
    assert (0.93 <= covered <= 0.97 and 0.03 <= alarms <= 0.07) or marked > 0.9
