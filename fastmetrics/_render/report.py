"""Describes the report on one model: its verdict, its figures and its tables."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._base.errors import counted
from .._counting.tasks import TASKS
from .document import Block, Cell, Charts, Grid, Warnings, filled, footnoted
from .facts import facts
from .names import in_declared_order, key_cells, name_of
from .numbers import NO_INTERVAL, amount, exact_range, format_share, percent, span
from .trend import trend_blocks, trend_verdict
from .verdicts import requirement_blocks
from .weak_slices import weak_slice_blocks

Record = dict[str, Any]
_RATIOS = ["precision", "recall", "f1"]
_AVERAGES = ["macro", "weighted", "micro", "samples"]


class Headings(NamedTuple):
    """A metric that has no title goes by its name."""

    headline: Sequence[str]  # the few that matter for this kind of problem
    titles: Mapping[str, str]
    slice_titles: Mapping[str, str]


def _figure(record: Record, name: str) -> Cell:
    """With its bounds and its interval, if it has them."""
    value = record.get("metrics", record)[name]
    if isinstance(value, int):
        return Cell(amount(value))
    if math.isnan(value):
        return Cell(format_share(value))
    bounds, interval = (record.get(key, {}).get(name) for key in ("bounds", "intervals"))
    doubts = [
        exact_range(**bounds, metric=name) if bounds else "",
        span(interval, name) if interval else "",
    ]
    return Cell(format_share(value, name), " ".join(filter(None, doubts)))


def scores_blocks(heading: str, record: Record) -> list[Block]:
    rows = [[Cell(name), _figure(record, name)] for name in record["metrics"]]
    return [heading, Grid("", ["metric", "value"], rows)]


def report_blocks(
    summary: Record,
    headings: Headings,
    charts: Mapping[str, Charts] | None = None,
    most: int | None = None,
) -> list[Block]:
    """`charts` may have the "trend", the "matrix", the "curves" and the "slices". `most` limits
    the periods that are listed."""
    trend = summary.get("trend")
    charts = charts or {}
    scored = summary.get("scored_label") if n_counted(summary) > 2 else None
    footnotes = [note for note in summary["notes"] if note.startswith(NO_INTERVAL)]
    headline = _metric_rows(summary, headings.headline, headings)
    one_against_rest = None
    if scored is not None:
        one_against_rest = f"The metrics on scores set {name_of(scored)} against the other classes."
    blocks = filled(
        [
            *requirement_blocks(summary.get("requirements", [])),
            trend_verdict(trend) if trend else None,
            Warnings([note for note in summary["notes"] if note not in footnotes]),
            _size(summary),
            Grid("", ["metric", "value"], headline, role="headline"),
            one_against_rest,
            facts(summary) if "evaluated" in summary else None,
            *weak_slice_blocks(summary),
            charts.get("trend"),
            *(trend_blocks(trend, most) if trend else ()),
            charts.get("matrix"),
            charts.get("curves"),
            charts.get("slices"),
            *slices_blocks(summary, headings.slice_titles),
            _classes(summary),
            _confusions(summary),
            *_other_metrics(summary, headings),
            *footnotes,
        ]
    )
    return footnoted(blocks, grouped="n_groups" in summary)


def n_counted(summary: Record) -> int:
    """The classes, with those that `labels` leaves out of the averages."""
    return int(summary["n_classes"] + summary.get("n_unaveraged", 0))


def unknown_cells_of(weight: float, weighted: bool) -> str:
    if weighted:
        return f"unknown cells of weight {amount(weight)} left out"
    return f"{counted(round(weight), 'unknown cell')} left out"


def _size(summary: Record) -> str:
    nouns = TASKS[summary["task"]].class_nouns
    text = counted(summary["n_samples"], "row")
    if "n_groups" in summary:
        text += f" in {counted(summary['n_groups'], 'group')}"
    if summary["n_classes"]:
        text += f", {counted(n_counted(summary), *nouns)}"
    if "n_unaveraged" in summary:
        text += f" ({summary['n_classes']:,} in the averages)"
    if found := summary.get("entities"):
        noun = "chosen type" if "n_unaveraged" in summary else "type"
        text = (
            f"{counted(found['n_true'], 'true entity', 'true entities')} of "
            f"{counted(summary['n_classes'], noun)}, "
            f"{amount(found['n_predicted'])} predicted, {amount(found['n_right'])} right; "
            f"spans read as {found['rule']}"
        )
    if weighted := summary["total_weight"] != summary["n_samples"]:
        text += f", total weight {amount(summary['total_weight'])}"
    if "unknown_cells" in summary:
        text += f"; {unknown_cells_of(summary['unknown_cells'], weighted)}"
    if summary["n_ignored"]:
        text += f"; {counted(summary['n_ignored'], 'more row')} ignored"
    if wrong := summary["n_missing"] - summary["n_dropped"]:
        text += f"; {counted(wrong, 'missing prediction')} counted as wrong"
    if summary["n_dropped"]:
        text += f"; {counted(summary['n_dropped'], 'more row')} dropped for a missing prediction"
    if "confidence" in summary:
        text += f"; {percent(summary['confidence'])} intervals in brackets"
    return text


def _metric_rows(
    summary: Record, names: Sequence[str], headings: Headings
) -> list[list[str | Cell]]:
    rows: list[list[str | Cell]] = []
    for name in names:
        rows.append([Cell(headings.titles.get(name, name)), _figure(summary, name)])
        if name in (baseline := summary["baseline"] or {}):
            guess = f"always guessing {name_of(baseline['label'])}"
            rows.append([guess, Cell(format_share(baseline[name], name))])
    return rows


def _other_metrics(summary: Record, headings: Headings) -> list[Block]:
    by_average = {
        average: names
        for average in _AVERAGES
        if set(names := [f"{ratio}_{average}" for ratio in _RATIOS]) <= summary["metrics"].keys()
    }
    averages = [
        [Cell(average), *(_figure(summary, name) for name in names)]
        for average, names in by_average.items()
    ]
    shown = set(headings.headline).union(*by_average.values())
    others = _metric_rows(
        summary, [name for name in summary["metrics"] if name not in shown], headings
    )
    return [
        Grid("Averages over classes", ["average", *_RATIOS], averages),
        Grid("More metrics", ["metric", "value"], others),
    ]


def _classes(summary: Record) -> Grid:
    sizes = ["support", "unknown"] if "unknown_cells" in summary else ["support"]
    rows: list[list[str | Cell]] = [
        [
            name_of(each["label"]),
            *(_figure(each, r) for r in _RATIOS),
            *(amount(each[s]) for s in sizes),
        ]
        for each in summary["classes"]
    ]
    title = "Classes"
    if len(rows) < summary["n_classes"]:
        title = f"The {len(rows):,} weakest of {summary['n_classes']:,} classes"
    return Grid(title, ["class", *_RATIOS, *sizes], rows, role="breakdown")


def _confusions(summary: Record) -> Grid:
    rows = [
        [name_of(each["true"]), name_of(each["predicted"]), amount(each["count"])]
        for each in summary["top_confusions"]
    ]
    return Grid("Top confusions", ["true", "predicted", "count"], rows, names=2)


def means_of(summary: Record) -> Record:
    return {"metrics": summary["slice_means"], "intervals": summary.get("slice_mean_intervals", {})}


def slices_blocks(summary: Record, titles: Mapping[str, str]) -> list[Block]:
    """The metrics on scores have a table of their own, as one of all would be too wide."""
    if not (slices := summary.get("slices")):
        return []
    title = "Slices" if "place" in slices[0] else "Slices, weakest first"
    by, means = list(slices[0]["key"]), means_of(summary)
    if len(slices) < summary["n_slices"]:
        title = f"The {len(slices):,} weakest of {summary['n_slices']:,} slices"

    if "metric" in summary and title != "Slices":
        title += f", by {summary['metric']}"
    sizes = ["rows", "labelled"] if "labelled_share" in slices[0] else ["rows"]

    def size_cells(each: Record) -> list[str]:
        return [amount(each["n_samples"]), f"{each.get('labelled_share', 1):.1%}"][: len(sizes)]

    def grid(title: str, names: list[str]) -> Grid:
        rows: list[list[str | Cell]] = [
            [*key_cells(each["key"]), *size_cells(each), *(_figure(each, n) for n in names)]
            for each in in_declared_order(slices)
        ]
        blanks = map(Cell, [""] * (len(by) + len(sizes) - 1))
        mean = [Cell("(mean)"), *blanks, *(_figure(means, n) for n in names)]
        headings = [*by, *sizes, *(titles.get(name, name) for name in names)]
        return Grid(title, headings, [mean, *rows], len(by), "breakdown")

    names = list(means["metrics"])
    split = names.index(next(iter(slices[0].get("bounds", names))))
    if not split:
        return [grid(title, names)]
    return [grid(title, names[:split]), grid("The same slices, on scores", names[split:])]
