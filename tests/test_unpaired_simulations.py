"""False alarms between equal models on different rows. `-m heavy -s` shows the rates."""

import numpy as np
import pytest

import fastmetrics as fm

# The rows of each side, the share of positives, and the rows of a group.
SETTINGS = {
    "equal": (1000, 1000, 0.3, 1),
    "unequal": (20_000, 200, 0.3, 1),
    "rare": (4000, 4000, 0.01, 1),
    "very rare": (300, 3000, 0.01, 1),
    "groups": (1000, 1000, 0.3, 20),
    "unequal groups": (4000, 400, 0.3, 20),
}


def side(rng, rows, positives, group_size, metric, first_group):
    truth = rng.random(rows) < positives
    groups = np.arange(rows) // group_size
    skill = 1 + rng.normal(size=groups.size)[groups] * (group_size > 1) / 2
    logits = (
        skill * (2 * truth - 1) + rng.normal(size=rows) + np.log(positives / (1 - positives)) / 2
    )
    options = {"groups": groups + first_group} if group_size > 1 else {}
    if metric in ("roc_auc", "average_precision", "log_loss"):
        return fm.Scores(truth, logits, logits=True, max_bins=None, **options)
    return fm.Confusion(truth, logits > 0, labels=[False, True], **options)


def rates(setting, metric, trials):
    """Of false alarms, of those that are not marked unreliable, and of marked trials."""
    *sizes, positives, group_size = SETTINGS[setting]
    rng, found = np.random.default_rng(0), []
    while len(found) < trials:
        sides = {
            at: side(rng, rows, positives, group_size, metric, at * 10**6)
            for at, rows in enumerate(sizes)
        }
        try:
            result = fm.compare_unpaired(sides, metric=metric, resamples=400)
        except ValueError as error:
            assert setting == "very rare" and "undefined" in str(error)
            continue
        alarm = result.pair(1, 0).p_value <= 0.05
        marked = not all(each.reliable for each in result.models.values())
        found.append((alarm, alarm and not marked, marked))
    alarms, unmarked, marked = np.mean(found, axis=0)
    print(f"\n{setting}, {metric}: {alarms:.1%}, unmarked {unmarked:.1%}, marked {marked:.0%}")
    return alarms, unmarked, marked


def test_a_few_trials():
    assert 0.02 <= rates("equal", "f1", 300)[0] <= 0.08


@pytest.mark.heavy
@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(
    "metric", ["accuracy", "recall", "f1", "f1_macro", "roc_auc", "average_precision", "log_loss"]
)
def test_false_alarms(setting, metric):
    alarms, unmarked, marked = rates(setting, metric, 1000)
    assert unmarked <= 0.07
    assert 0.03 <= alarms <= 0.07 or marked >= 0.5
