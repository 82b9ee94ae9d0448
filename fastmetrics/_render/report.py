"""Lays out the summary of a table of counts."""

from typing import Any

from .._base.errors import counted
from .document import Block, Grid, amount, name_of, share

Record = dict[str, Any]
_RATIOS = ["precision", "recall", "f1"]
_AVERAGES = ["macro", "weighted", "micro", "samples"]


def report_blocks(summary: Record) -> list[Block]:
    return [*overview(summary), *details(summary), *summary["notes"]]


def overview(summary: Record) -> list[Block]:
    nouns = ("label", "labels") if summary["multilabel"] else ("class", "classes")
    heading = f"{counted(summary['n_samples'], 'row')}, {counted(summary['n_classes'], *nouns)}"
    if summary["total_weight"] != summary["n_samples"]:
        heading += f", total weight {amount(summary['total_weight'])}"
    metrics = dict(summary["metrics"])
    averages = [
        [average, *(share(metrics.pop(f"{ratio}_{average}")) for ratio in _RATIOS)]
        for average in _AVERAGES
        if f"f1_{average}" in metrics
    ]
    rows = [[_titled(name, summary), share(value)] for name, value in metrics.items()]
    if baseline := summary["baseline"]:
        rows.insert(
            1, [f"  always guessing {name_of(baseline['label'])}", share(baseline["accuracy"])]
        )
    return [heading, Grid("", ["metric", "value"], rows), Grid("", ["average", *_RATIOS], averages)]


def _titled(name: str, summary: Record) -> str:
    if name in (*_RATIOS, "specificity"):
        return f"{name}[{summary['pos_label']}]"
    return "accuracy (every label right)" if name == "accuracy" and summary["multilabel"] else name


def details(summary: Record) -> list[Block]:
    classes = [
        [
            name_of(each["label"]),
            *(share(each[ratio]) for ratio in _RATIOS),
            amount(each["support"]),
        ]
        for each in summary["classes"]
    ]
    title = "Classes"
    if len(classes) < summary["n_classes"]:
        title = f"The {len(classes):,} weakest of {summary['n_classes']:,} classes"
    blocks: list[Block] = [Grid(title, ["class", *_RATIOS, "support"], classes)]
    if mistakes := summary["top_confusions"]:
        rows = [[name_of(m["true"]), name_of(m["predicted"]), amount(m["count"])] for m in mistakes]
        blocks.append(Grid("Top confusions", ["true", "predicted", "count"], rows, names=2))
    return blocks
