"""Seeded comparisons of equally good methods. Run with `-m heavy -s` to see the false alarms."""

import numpy as np
import pytest

import fastmetrics as fm

ROWS, METHODS = 1000, 8
# By the two numbers of runs: without luck, and with it. Rates that lie near a limit need the most.
TRIALS = {(2, 2): (300, 100), (3, 3): (60, 60), (10, 10): (40, 40), (2, 10): (100, 30)}
METRICS = ["accuracy", "f1_macro", "roc_auc"]


def scores_of(rng, truth, common, runs, luck):
    """Each item is as hard for all methods in one part, for one method's runs in another, and
    for one run in the third. `luck` of 0.05 moves a run's accuracy by 1.4 points."""
    own = rng.normal(size=ROWS) * 0.3 + rng.normal(size=(runs, ROWS)) * 0.4
    return (2 * truth - 1) * rng.normal(0.85, luck, (runs, 1)) + common + own


def false_alarms(metric, runs, luck, trials):
    """Half of the methods have each number of runs, and a trial tests every pair across the halves.
    Those pairs are not independent, but they cost far less than a trial each."""
    rng, found = np.random.default_rng(0), []
    for _ in range(trials):
        truth, common = (rng.random(ROWS) < 0.4) * 1, rng.normal(size=ROWS) * 0.87
        scores = [scores_of(rng, truth, common, runs[at % 2], luck) for at in range(METHODS)]
        answers = scores if metric == "roc_auc" else [(each > 0) * 1 for each in scores]
        models = {at: dict(enumerate(each)) for at, each in enumerate(answers)}
        result = fm.compare(truth, models, metric=metric, resamples=40)  # no test of runs resamples
        found += [
            result.pair(a, b).p_value <= 0.05
            for a in range(0, METHODS, 2)
            for b in range(1, METHODS, 2)
        ]
    print(f"\n{metric}, {runs} runs, luck {luck}: {np.mean(found):.1%}")
    return np.mean(found)


@pytest.mark.parametrize("metric", METRICS)
def test_a_few_trials(metric):
    assert false_alarms(metric, (3, 3), 0.1, 8) <= 0.12


@pytest.mark.heavy
@pytest.mark.parametrize("luck", [0, 0.05])
@pytest.mark.parametrize("runs", TRIALS)
@pytest.mark.parametrize("metric", METRICS)
def test_false_alarms(metric, runs, luck):
    assert (0 if luck else 0.02) <= false_alarms(metric, runs, luck, TRIALS[runs][luck > 0]) <= 0.06
