"""What a comparison says of its models' runs of training, as plain data."""

import math
from typing import Any

from .._base.errors import listed
from .._counting.counts import Counts
from .._counting.runs import by_model
from .._statistics.runs import Luck


def has_several_runs(counts: Counts) -> bool:
    return len(by_model(counts.runs)) < len(counts.runs)


def run_record(luck: Luck) -> dict[str, Any]:
    sd = None if math.isnan(luck.sd) else luck.sd
    return {"runs": luck.values, "n_runs": len(luck.values), "run_sd": sd}


def lone_run_notes(counts: Counts) -> list[str]:
    if not (lone := [model for model, runs in by_model(counts.runs).items() if not runs[1:]]):
        return []
    have, their = ("have one run each", "their") if lone[1:] else ("has one run", "its")
    return [
        f"{listed(lone)} {have}, so the luck of {their} training is unknown, and no interval or "
        "test allows for it."
    ]
