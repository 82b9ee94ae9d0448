"""Lays out the summary of a table of counts."""

from collections.abc import Sequence
from typing import Any

from .._base.errors import counted
from .document import (
    TOO_FEW,
    TOO_FEW_GROUPS,
    Block,
    Grid,
    amount,
    bounded_share,
    format_share,
    name_of,
    span,
)

Record = dict[str, Any]
_RATIOS = ["precision", "recall", "f1"]
_AVERAGES = ["macro", "weighted", "micro", "samples"]


def _figure(record: Record, name: str) -> str:
    """With its interval, if it has one."""
    value = record.get("metrics", record)[name]
    bounds, interval = (record.get(key, {}).get(name) for key in ("bounds", "intervals"))
    text = bounded_share(value, **bounds) if bounds else format_share(value)
    return f"{text} {span(interval)}" if interval else text


def scores_blocks(heading: str, record: Record) -> list[Block]:
    rows = [[name, _figure(record, name)] for name in record["metrics"]]
    return [heading, Grid("", ["metric", "value"], rows)]


def report_blocks(summary: Record) -> list[Block]:
    return [*overview(summary), *details(summary), *summary["notes"]]


def overview(summary: Record) -> list[Block]:
    nouns = ("label", "labels") if summary["multilabel"] else ("class", "classes")
    heading = counted(summary["n_samples"], "row")
    if "n_groups" in summary:
        heading += f" in {counted(summary['n_groups'], 'group')}"
    if summary["n_classes"]:
        heading += f", {counted(summary['n_classes'], *nouns)}"
    if found := summary.get("entities"):
        heading = (
            f"{counted(found['n_true'], 'true entity', 'true entities')} of "
            f"{counted(summary['n_classes'], 'type')}, {amount(found['n_predicted'])} predicted, "
            f"{amount(found['n_right'])} right; spans read as {found['rule']}"
        )
    if summary["total_weight"] != summary["n_samples"]:
        heading += f", total weight {amount(summary['total_weight'])}"
    if summary["n_ignored"]:
        heading += f"; {counted(summary['n_ignored'], 'more row')} ignored"
    if summary["n_missing"] - summary["n_dropped"]:
        wrong = summary["n_missing"] - summary["n_dropped"]
        heading += f"; {counted(wrong, 'missing prediction')} counted as wrong"
    if summary["n_dropped"]:
        heading += f"; {counted(summary['n_dropped'], 'more row')} dropped for a missing prediction"
    if "confidence" in summary:
        heading += f"; {100 * summary['confidence']:g}% intervals in brackets"
    grid = {
        a: [f"{ratio}_{a}" for ratio in _RATIOS]
        for a in _AVERAGES
        if all(f"{r}_{a}" in summary["metrics"] for r in _RATIOS)
    }
    averages = [
        [average, *(_figure(summary, name) for name in names)] for average, names in grid.items()
    ]
    others = [
        name for name in summary["metrics"] if not any(name in names for names in grid.values())
    ]
    rows = [[_titled(name, summary), _figure(summary, name)] for name in others]
    if baseline := summary["baseline"]:
        rows.insert(
            1,
            [f"  always guessing {name_of(baseline['label'])}", format_share(baseline["accuracy"])],
        )
    blocks: list[Block] = [heading, *[Grid("", ["metric", "value"], rows)] * bool(rows)]
    if (scored := summary.get("scored_label")) is not None and summary["n_classes"] > 2:
        blocks.append(f"The metrics on scores set {name_of(scored)} against the other classes.")
    return blocks + [Grid("", ["average", *_RATIOS], averages)] * bool(averages)


def _with_scored_label(name: str, summary: Record) -> str:
    scored = summary.get("scored_label")
    plain = scored is None or (summary["n_classes"] <= 2 and summary["pos_label"] in (scored, None))
    return name if plain or name not in ("roc_auc", "average_precision") else f"{name}[{scored}]"


def _titled(name: str, summary: Record) -> str:
    if name in (*_RATIOS, "specificity"):
        return f"{name}[{summary['pos_label']}]"
    if name == "accuracy" and summary["multilabel"]:
        return "accuracy (every label right)"
    return _with_scored_label(name, summary)


def details(summary: Record) -> list[Block]:
    classes = [
        [
            name_of(each["label"]),
            *(_figure(each, ratio) for ratio in _RATIOS),
            amount(each["support"]),
        ]
        for each in summary["classes"]
    ]
    title = "Classes"
    if len(classes) < summary["n_classes"]:
        title = f"The {len(classes):,} weakest of {summary['n_classes']:,} classes"
    blocks: list[Block] = [Grid(title, ["class", *_RATIOS, "support"], classes)] if classes else []
    if mistakes := summary["top_confusions"]:
        rows = [[name_of(m["true"]), name_of(m["predicted"]), amount(m["count"])] for m in mistakes]
        blocks.append(Grid("Top confusions", ["true", "predicted", "count"], rows, names=2))
    blocks += slices_blocks(summary)
    shown = [summary, *summary["classes"], *summary.get("slices", [])]
    if not all(i["reliable"] for each in shown for i in each.get("intervals", {}).values()):
        blocks.append(TOO_FEW_GROUPS if "n_groups" in summary else TOO_FEW)
    if outcomes := summary.get("requirements"):
        rows = [[o["requirement"], _verdict(o), format_share(o["value"])] for o in outcomes]
        blocks.append(Grid("Requirements", ["requirement", "outcome", "value"], rows, names=2))
    return blocks


def _verdict(outcome: Record) -> str:
    return "passed" if outcome["passed"] else "UNDECIDED" if "undecided" in outcome else "FAILED"


def _slice_name(value: Any) -> str:
    return "(empty)" if value is None else str(value)


def _means(summary: Record) -> Record:
    return {"metrics": summary["slice_means"], "intervals": summary.get("slice_mean_intervals", {})}


def slices_blocks(summary: Record) -> list[Block]:
    if not (slices := summary.get("slices")):
        return []
    title, by, means = "Slices, weakest first", list(slices[0]["key"]), summary["slice_means"]
    if len(slices) < summary["n_slices"]:
        title = f"The {len(slices):,} weakest of {summary['n_slices']:,} slices"
    rows = [
        [
            *map(_slice_name, each["key"].values()),
            amount(each["n_samples"]),
            *(_figure(each, name) for name in means),
        ]
        for each in slices
    ]
    names = [_with_scored_label(name, summary) for name in means]
    mean = Grid("Mean over slices", names, [[_figure(_means(summary), name) for name in means]], 0)
    return [Grid(title, [*by, "rows", *names], rows, len(by)), mean]


def tidy_rows(summary: Record) -> list[list[Any]]:
    """One figure a row: of the whole, of a class, or of a slice."""
    by = list(dict.fromkeys(summary["by"]))
    ends = ["low", "high", "reliable"] if "confidence" in summary else []
    rows: list[list[Any]] = [["scope", *by, "class", "metric", "value", *ends]]

    def add(scope: str, record: Record, names: Sequence[str]) -> None:
        place = [scope, *map(record.get("key", {}).get, by), record.get("label")]
        for name, value in (
            {name: record[name] for name in names} | record.get("metrics", {})
        ).items():
            rows.append(
                [*place, name, value, *map(record.get("intervals", {}).get(name, {}).get, ends)]
            )
        for name, bounds in record.get("bounds", {}).items():
            if bounds["low"] < bounds["high"]:
                rows.append([*place, f"{name}_at_least", bounds["low"], *[None] * len(ends)])
                rows.append([*place, f"{name}_at_most", bounds["high"], *[None] * len(ends)])

    sizes = ("n_samples", "total_weight", "n_missing")
    add("all", summary, (*sizes, "n_ignored"))
    for each in summary["classes"]:
        add("class", each, (*_RATIOS, "support", "tp", "fp", "fn", "tn"))
    for each in summary["slices"]:
        add("slice", each, sizes)
    add("slice_mean", _means(summary), ())
    return rows
