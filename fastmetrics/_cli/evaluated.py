"""What was evaluated, as the user typed it, so that a report can stand by itself."""

from argparse import Namespace
from typing import Any

from .._bulk.conditions import conditions_of
from .arguments import VERSION

_COLUMNS = ("true", "pred", "correct", "score", "by", "on", "groups", "weight", "count")


def evaluated(arguments: Namespace, *, assumed_threshold: float | None = None) -> dict[str, Any]:
    """It holds no time and no machine's name: the same input gives the same report."""
    given = {"score": vars(arguments).get("scores")} | vars(arguments)
    columns = {option: given[option] for option in _COLUMNS if given.get(option)}
    return {
        "inputs": list(arguments.files),
        "gold": given.get("gold"),
        "columns": {o: [each] if isinstance(each, str) else each for o, each in columns.items()},
        "where": list(map(str, conditions_of(given.get("where")))),
        "na": given.get("na") or [],
        "labels": given.get("labels") or [],
        "ignore": given.get("ignore"),
        "pos_label": arguments.pos_label,
        "logits": given.get("logits", False),
        "threshold": given.get("threshold") if assumed_threshold is None else assumed_threshold,
        "threshold_assumed": assumed_threshold is not None,
        "version": VERSION,
    }
