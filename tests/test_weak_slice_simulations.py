"""How often the search finds something in noise, and how often it finds what was planted."""

import numpy as np
import pytest
from scipy import stats

import fastmetrics as fm

ROWS = 3000


def text(rng, values, size):
    return np.array(list("abcdefgh"))[rng.integers(values, size=size)]


def numeric(rng):
    features = {"a": rng.normal(size=ROWS), "b": rng.integers(8, size=ROWS)}
    return rng.random(ROWS) > 0.2, features | {"c": text(rng, 6, ROWS)}, {}


def correlated(rng):
    shared = rng.normal(size=ROWS)
    features = {name: shared + 0.3 * rng.normal(size=ROWS) for name in "abc"}
    return rng.random(ROWS) > 0.1, features, {}


def improved_unevenly(rng):
    """The new model is as good as the old in one place, and better everywhere else."""
    right, features, _ = numeric(rng)
    old = rng.random(ROWS) > np.where(features["c"] == "a", 0.2, 0.4)
    return right, features, {"baseline": old}


def worse_everywhere(rng):
    right, features, _ = numeric(rng)
    return right, features, {"baseline": rng.random(ROWS) > 0.1}


def changed_by_group(rng):
    right, features, more = grouped(200, 0.7, (0.5, 2))(rng)
    return right, features, more | {"baseline": rng.random(ROWS) > 0.15}


def grouped(count, spread, rates):
    """Two columns describe the groups, and one the rows."""

    def make(rng):
        shares = rng.lognormal(0, spread, count)
        groups = rng.choice(count, ROWS, p=shares / shares.sum())
        features = {"a": rng.normal(size=count)[groups], "b": text(rng, 6, count)[groups]}
        right = rng.random(ROWS) > rng.beta(*rates, count)[groups]
        return right, features | {"c": text(rng, 4, ROWS)}, {"groups": groups}

    return make


NOISE = {
    "numeric": numeric,
    "correlated": correlated,
    "baseline": improved_unevenly,
    "worse everywhere": worse_everywhere,
    "baseline and groups": changed_by_group,
    "strong groups": grouped(150, 0, (1, 3)),
    "skewed groups": grouped(300, 0, (0.1, 0.9)),
    "unequal groups": grouped(200, 1.2, (0.5, 2)),
    "mostly wrong": grouped(200, 0.7, (1.5, 0.4)),
    "weak groups": grouped(500, 0.5, (10, 30)),
}


def trials(quick, long):
    return pytest.mark.parametrize("count", [quick, pytest.param(long, marks=pytest.mark.heavy)])


@trials(8, 400)
@pytest.mark.parametrize("name", NOISE)
def test_noise_gives_nothing(name, count):
    made = (NOISE[name](np.random.default_rng(seed)) for seed in range(count))
    alarms = sum(bool(fm.weak_slices(None, ok, columns, **more)) for ok, columns, more in made)
    print(name, alarms, "of", count)
    assert alarms <= stats.binom.ppf(0.99, count, 0.05)


@trials(4, 200)
@pytest.mark.parametrize("in_groups", [False, True])
def test_two_planted_slices_are_found(count, in_groups):
    both = extra = 0
    for seed in range(count):
        rng, n = np.random.default_rng(seed), 8000
        groups = rng.integers(1000, size=n)
        age, region = rng.integers(18, 80, 1000)[groups], text(rng, 4, n)
        device, noise = text(rng, 5, n), rng.normal(size=n)
        planted = (age >= 63), (region == "a") & (device == "b")
        own = rng.beta(2, 18, 1000)[groups] if in_groups else 0.1
        right = rng.random(n) > own + 0.15 * planted[0] + 0.25 * planted[1]
        features = {"age": age, "region": region, "device": device, "noise": noise}
        found = fm.weak_slices(None, right, features, groups=groups if in_groups else None)
        # Cuts lie near the deciles, which are 6 years apart. No further condition is allowed.
        ranges = [[f"age>={cut}"] for cut in range(55, 71)]
        wheres = [each.where for each in found]
        both += any(each in ranges for each in wheres) and ["region=a", "device=b"] in wheres
        extra += len(found) > 2
    print(both, "of", count, "with an extra one in", extra)
    assert both >= 0.95 * count
    assert extra <= stats.binom.ppf(0.99, count, 0.05)
