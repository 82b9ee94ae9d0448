"""What an undefined value does to a gate, for `--require` and `--fail-if-worse` alike.

It fails, or a model could pass by leaving its metric undefined. Only a comparison has excuses: the
baseline gives nothing to be held to, the model made no mistake, or its rows gave it no chance.
"""

from typing import Any, NamedTuple

import numpy as np


class NoValue(NamedTuple):
    """The verdict where there is no value to test, and why there is none."""

    verdict: str
    reason: str


FAILS = "worse"
UNDEFINED = NoValue(FAILS, "undefined")
UNANSWERED = NoValue(FAILS, "unanswered")
NO_BASELINE = NoValue("inconclusive", "baseline undefined")
NO_SHARED_VALUE = NoValue("inconclusive", "no shared rows")
NO_MISTAKE = NoValue("not worse", "no mistake")
NO_ROWS = NoValue("inconclusive", "no rows")
SPARED = NoValue("inconclusive", "too few rows")
NO_SLICE = NoValue(FAILS, "no slice")  # under --min-rows, none had a test


def passes(values: Any, meet_the_bound: Any) -> Any:
    """Of values that are held to a fixed bound, where no excuse applies: an undefined one fails."""
    return ~np.isnan(values) & meet_the_bound
