"""Describes the report on a chosen threshold."""

from collections.abc import Callable, Sequence
from typing import Any

from .._base.errors import counted
from .curves import Line, ranking_chart
from .document import Block, Cell, Chart, Charts, Grid, Verdict, Warnings, filled
from .facts import facts
from .names import name_of
from .numbers import amount, format_share

_AT_THE_THRESHOLD = ["precision", "recall", "specificity", "false_positive_rate"]


def _goal(objective: str, options: dict[str, Any]) -> str:
    given = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    best = "the least cost" if objective == "cost" else f"the best {objective}"
    return f"chosen for {best}, with {given}" if given else f"chosen for {best}"


def _objective(result: dict[str, Any]) -> dict[str, str]:
    """The figure that was optimised, and the rates that come with it."""
    objective, value = result["objective"], result["value"]
    shown = {objective: amount(value) if objective == "cost" else format_share(value, objective)}
    return shown | {n: format_share(result[n], n) for n in _AT_THE_THRESHOLD if n in result}


def _others(result: dict[str, Any]) -> dict[str, str]:
    outcomes = {name: amount(result[name]) for name in ("tp", "fp", "fn", "tn")}
    return outcomes | {n: format_share(result[n], n) for n in ("roc_auc", "average_precision")}


def threshold_blocks(result: dict[str, Any], lines: Callable[[], Sequence[Line]]) -> list[Block]:
    """`lines` gives the precision-recall curve and the ROC curve."""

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
            Verdict("", choice, [_goal(result["objective"], result["evaluated"]["goal"])]),
            Warnings(result["notes"]),
            counted(result["n_samples"], "row"),
            grid("", _objective(result))._replace(role="headline"),
            facts(result),
            Charts("Curves of the scores", "", charts),
            grid("More metrics", _others(result)),
        ]
    )


def label_threshold_blocks(
    result: dict[str, Any], lines: Callable[[], Sequence[Line]]
) -> list[Block]:
    """`lines` gives some labels' precision-recall curves, and then as many ROC curves."""
    classes = result["classes"]

    def grid(title: str, figures: list[dict[str, str]]) -> Grid:
        rows: list[list[str | Cell]] = [
            [name_of(each["label"]), *map(Cell, own.values())]
            for each, own in zip(classes, figures, strict=True)
        ]
        return Grid(title, ["class", *figures[0]], rows)

    def charts() -> list[Chart]:
        both = list(lines())
        return [
            ranking_chart("precision_recall", both[: len(both) // 2], len(classes)),
            ranking_chart("roc", both[len(both) // 2 :], len(classes)),
        ]

    choice = "A threshold for each label: a score at or above it is positive"
    chosen = [{"threshold": repr(each["threshold"])} | _objective(each) for each in classes]
    return filled(
        [
            Verdict("", choice, [_goal(classes[0]["objective"], result["evaluated"]["goal"])]),
            Warnings(result["notes"]),
            f"{counted(result['n_samples'], 'row')}, {counted(len(classes), 'label')}",
            grid("Thresholds", chosen)._replace(role="main"),
            facts(result),
            Charts("Curves of the scores", "", charts),
            grid("More metrics", list(map(_others, classes))),
        ]
    )
