"""Says what was evaluated: the inputs, the columns, the filters and the rows left out."""

import sys
from pathlib import PurePath
from typing import Any

from .._base.errors import counted
from .contests import by_slice_mean, has_runs, model_names
from .document import Facts
from .numbers import percent
from .trend import periods_in_words

Record = dict[str, Any]
_MOST_INPUTS = 12
_COLUMNS = {
    "true": "Truth",
    "pred": "Predictions",
    "correct": "Marks",
    "score": "Scores",
    "between": "Sides",
    "runs": "Runs",
    "by": "Slices",
    "groups": "Groups",
    "weight": "Weights",
    "count": "Row counts",
}


def _inputs(summary: Record) -> list[str]:
    return ["standard input" if each == "-" else each for each in summary["evaluated"]["inputs"]]


def _first(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def inputs_of(summary: Record) -> str:
    """In a few words, for a title."""
    if "models" in summary:
        names = list(map(str, model_names(summary)))
        return " and ".join(names) if len(names) == 2 else counted(len(names), "model")
    return _first([PurePath(each).name or each for each in _inputs(summary)], 2)


def _columns(names: list[str]) -> str:
    return f"{'columns' if names[1:] else 'column'} {', '.join(names)}" if names else ""


def _left_out(summary: Record) -> str:
    reasons = {
        "n_filtered": "by the filter",
        "n_unlabelled": "with no truth",
        "n_ignored": f"whose truth is {summary['evaluated']['ignore']}",
        "n_blank": "with no score or tags",
        "n_dropped": "with no prediction",
    }
    given = summary["evaluated"]
    if given.get("ignores_cells"):
        reasons["n_ignored"] = "with no known cell"
    found = [f"{counted(summary[n], 'row')} {why}" for n, why in reasons.items() if summary.get(n)]
    if given.get("ignores_cells"):
        found.insert(0, f"the cells whose truth is {given['ignore']}")
    elif "n_ignored" not in summary and given["ignore"] is not None:
        found.append(f"any {reasons['n_ignored']}")  # a comparison does not count them
    if given.get("merged") or (given.get("counted") and given["where"]):
        return "; ".join([*found, "saved counts do not record how many rows a filter left out"])
    return "; ".join(found) or "no rows"


def facts(summary: Record) -> Facts:
    given = summary["evaluated"]
    columns, models = given["columns"], given.get("models", {})
    rows = {"Input": "" if models else _first(_inputs(summary), _MOST_INPUTS)}
    if given["gold"] is not None:
        on = columns.get("on")
        rows["Gold file"] = (
            f"{given['gold']}, joined {'on ' + ', '.join(on) if on else 'by position'}"
        )
    elif on := columns.get("on"):
        rows["Joined on"] = _columns(on)
    titles = _COLUMNS | ({"between": "Models"} if summary.get("paired") else {})
    rows |= {title: _columns(columns.get(option, [])) for option, title in titles.items()}
    if given.get("by_from") == "pred":
        rows["Slices"] += ", from the predictions first"
    if periods := given.get("periods"):
        rows["Periods"] = f"column {periods['column']}, cut into {periods_in_words(periods)}"
    if given.get("highest_score_wins"):
        rows["Predictions"] = "the class with the highest score"
    if given["logits"]:
        rows["Scores"] = f"{rows['Scores']}, as logits".removeprefix(", as ")
    if given["threshold"] is not None:
        assumed = ", assumed as none was given" if given["threshold_assumed"] else ""
        cuts = repr(given["threshold"]).replace(repr(sys.float_info.max), "inf")  # flags nothing
        rows["Threshold"] = f"{cuts.strip('[]')}{assumed}"
    positive = summary.get("pos_label")
    positive = given["pos_label"] if positive is None else positive
    rows |= {
        "Positive": "" if positive is None else f"class {positive}",
        "Classes": ", ".join(given["labels"]),
        "Filter": "; ".join(given["where"]),
        "Empty cells": ", ".join(given["na"]),
        "Left out": _left_out(summary),
    }
    if "confidence" in summary:
        unit = "sentences" if "entities" in summary and "groups" not in columns else "groups"
        unit = unit if "n_groups" in summary else "rows"
        rows["Intervals"] = f"{percent(summary['confidence'])}, taking the {unit} as independent"
    if "models" in summary and has_runs(summary):
        rows["Intervals"] += ", and allowing for the spread of a model's runs"
    if by_slice_mean(summary):
        rows["Ranked by"] = "the mean over slices"
    if not summary.get("paired", True):
        rows["Test"] = "unpaired: the sides' rows are taken as different"
    rows["Version"] = f"fastmetrics {given['version']}"
    named = [("Model", f"{name}: {path}") for name, path in models.items()]
    return Facts("What was evaluated", named + [row for row in rows.items() if row[1]])
