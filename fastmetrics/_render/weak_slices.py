"""Describes what a search for weak slices found."""

import math
from collections.abc import Iterator
from typing import Any

from .._base.errors import counted
from .document import Block, Cell, Chart, Charts, Grid
from .dots import Dot, Rule, dot_chart
from .numbers import POINTS, amount, format_share, p_value, percent, signed, signed_span, span

Record = dict[str, Any]
_OVERSTATED = (
    "These slices were chosen for being extreme, so their values and intervals overstate the "
    "weakness; new rows give a fair measure. p allows for the whole search."
)


def slice_conditions(finding: Record) -> str:
    return " and ".join(finding["where"])


def weak_slice_blocks(summary: Record) -> list[Block]:
    """None if there was no search."""
    if "search" not in summary:
        return []
    search, findings = summary["search"], summary["weak_slices"]
    metric, paired = search["metric"], "baseline" in search
    tried = counted(search["n_candidates"], "candidate")
    if not search["n_candidates"]:
        return ["No slice could be tested, so the search for weak slices says nothing."]
    if not findings:
        worse = "falls from the baseline's more than elsewhere" if paired else "is worse"
        return [f"No weak slice: of {tried}, there is none where {metric} {worse}, beyond noise."]
    if paired:
        title = f"Slices that are worse than the baseline, of {tried}"
        headings = ["baseline", metric, "difference", "fixed", "broken"]
    else:
        title, headings = f"Weak slices, of {tried}", [metric, "rest", "of mistakes"]
    rows: list[list[str | Cell]] = [
        [
            Cell(slice_conditions(each)),
            amount(each["n_samples"]),
            *(_change(each, metric) if paired else _weakness(each, metric)),
            p_value(each["p_adjusted"]),
        ]
        for each in findings
    ]
    return [
        Grid(title, ["where", "rows", *headings, "p"], rows, role="main"),
        _OVERSTATED,
        Charts("Weak slices beside all rows", "", lambda: [_chart(search, findings)]),
    ]


def _weakness(finding: Record, metric: str) -> list[str | Cell]:
    value = Cell(format_share(finding["value"], metric), span(finding | {"reliable": True}, metric))
    return [value, format_share(finding["rest"], metric), f"{finding['share_of_mistakes']:.1%}"]


def _ends_of_difference(finding: Record) -> Record:
    return {"low": finding["difference_low"], "high": finding["difference_high"]}


def _change(finding: Record, metric: str) -> list[str | Cell]:
    ends = signed_span(_ends_of_difference(finding), metric)
    difference = Cell(signed(finding["difference"], metric), ends)
    return [
        *(format_share(finding[name], metric) for name in ("baseline", "value")),
        Cell("undefined") if math.isnan(finding["difference"]) else difference,
        *(amount(finding[name]) for name in ("fixed", "broken")),
    ]


def _chart(search: Record, findings: list[Record]) -> Chart:
    metric = search["metric"]
    axis = f"{metric}, with {percent(search['confidence'])} intervals"
    if "baseline" not in search:
        dots = [Dot(slice_conditions(each), each["value"], each) for each in findings]
        return dot_chart(dots, axis, [Rule("all rows", search["value"])], metric=metric)
    dots = [Dot(slice_conditions(e), e["difference"], _ends_of_difference(e)) for e in findings]
    overall = Rule("all rows", search["value"] - search["baseline"])
    return dot_chart(dots, f"difference in {axis}", [overall], metric=metric, unit=POINTS)


def weak_slice_figures(summary: Record) -> Iterator[Record]:
    """For CSV, one figure each, under the names of its columns."""
    if "search" not in summary:
        return
    search = summary["search"]
    yield {"scope": "search", "metric": "n_candidates", "value": search["n_candidates"]}
    for each in summary["weak_slices"]:
        place = {"scope": "weak_slice", "where": slice_conditions(each)}
        yield place | {"metric": search["metric"]} | {k: each[k] for k in ("value", "low", "high")}
        for name in ("n_samples", "rest", "share_of_mistakes", "p_adjusted"):
            yield place | {"metric": name, "value": each[name]}
        if "baseline" in each:
            for name in ("baseline", "fixed", "broken"):
                yield place | {"metric": name, "value": each[name]}
            difference = {"metric": "difference", "value": each["difference"]}
            yield place | difference | _ends_of_difference(each)
    if summary["weak_slices"]:
        yield {"scope": "note", "metric": f"note: {_OVERSTATED}"}
