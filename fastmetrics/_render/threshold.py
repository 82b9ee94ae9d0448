"""Describes the report on a chosen threshold."""

from collections.abc import Callable, Sequence
from typing import Any

from .._base.errors import counted
from .curves import Line, ranking_chart
from .document import Block, Cell, Chart, Charts, Grid, Verdict, Warnings, filled
from .facts import facts
from .numbers import amount, format_share

_AT_THE_THRESHOLD = ["precision", "recall", "specificity", "false_positive_rate"]


def _goal(objective: str, options: dict[str, Any]) -> str:
    given = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    best = "the least cost" if objective == "cost" else f"the best {objective}"
    return f"chosen for {best}, with {given}" if given else f"chosen for {best}"


def threshold_blocks(result: dict[str, Any], lines: Callable[[], Sequence[Line]]) -> list[Block]:
    """`lines` gives the precision-recall curve and the ROC curve."""
    objective = result["objective"]
    headline = {objective: (amount if objective == "cost" else format_share)(result["value"])}
    headline |= {name: format_share(result[name]) for name in _AT_THE_THRESHOLD if name in result}
    others = {name: amount(result[name]) for name in ("tp", "fp", "fn", "tn")}
    others |= {name: format_share(result[name]) for name in ("roc_auc", "average_precision")}

    def grid(title: str, figures: dict[str, str]) -> Grid:
        return Grid(title, ["metric", "value"], [list(map(Cell, row)) for row in figures.items()])

    def charts() -> list[Chart]:
        (first, second), name = lines(), f"threshold {result['threshold']:.4g}"
        recall, alarms = result["recall"], result["false_positive_rate"]
        return [
            ranking_chart("precision_recall", [first], 1, (recall, result["precision"], name)),
            ranking_chart("roc", [second], 1, (alarms, recall, name)),
        ]

    # In full: a rounded threshold would give other figures.
    choice = f"Threshold {result['threshold']!r}: a score at or above it is positive"
    return filled(
        [
            Verdict("", choice, [_goal(objective, result["evaluated"]["goal"])]),
            Warnings(result["notes"]),
            counted(result["n_samples"], "row"),
            grid("", headline)._replace(role="headline"),
            facts(result),
            Charts("Curves of the scores", "", charts),
            grid("More metrics", others),
        ]
    )
