"""Describes a trend: since when it is worse, and its periods in order."""

from typing import Any

from .._base.errors import counted
from .._counting.periods import in_zone
from .document import Block, Cell, Grid, Verdict
from .names import first_few, slice_name
from .numbers import amount, format_share, span

Record = dict[str, Any]
_MOST_NAMED = 5
_UNLIKE_SHARES = 0.05


def periods_in_words(periods: Record) -> str:
    start = " from Monday," if periods["every"] == "week" else ""
    return f"{periods['every']}s{start} {in_zone(periods['time_zone'])}"


def _when(period: str, every: str) -> str:
    return f"the week of {period}" if every == "week" else period


def _findings(series: Record, trend: Record) -> list[str]:
    every, metric, found = trend["every"], trend["metric"], []
    what = metric + (f" in {slice_name(series['key'])}" if "key" in series else "")
    if since := series["since"]:
        found.append(
            f"{what} has been worse since {_when(since['period'], every)}: "
            f"{format_share(since['value'], metric)}, against "
            f"{format_share(since['before'], metric)} before"
        )
    alone = [p["period"] for p in series["periods"] if p["worse"] and not is_in_run(p, series)]
    if alone:
        named = first_few(alone[::-1], _MOST_NAMED)
        found.append(
            f"{what} was worse in {counted(len(alone), every)} than in those before: {named}"
        )
    return found


def is_in_run(period: Record, series: Record) -> bool:
    since = series["since"]
    return bool(since and period["n_samples"] and period["period"] >= since["period"])


def trend_verdict(trend: Record) -> Verdict | None:
    """None if there is nothing to set side by side."""
    every, metric = trend["every"], trend["metric"]
    filled = [each for each in trend["periods"] if each["n_samples"]]
    if len(filled) < 2:
        return None
    if reason := trend.get("why_no_test"):
        return Verdict("unsure", f"The {every}s are not tested for a change", [f"{reason}."])
    found = [text for each in [trend, *trend["series"]] for text in _findings(each, trend)]
    remarks = []
    if untested := sum(not each["tested"] for each in filled[1:]):
        remarks.append(
            f"{untested:,} of the {len(filled):,} {every}s had too little to be tested alone."
        )
    if trend["n_series"] > max(len(trend["series"]), 1):
        remarks.append(
            f"The other columns have {trend['n_series']:,} values, too many for a trend each."
        )
    if not found:
        headline = f"No {every} is clearly worse in {metric} than those before it"
        return Verdict("unsure" if untested else "", headline, remarks)
    shares = [each.get("labelled_share", 1) for each in filled]
    if max(shares) - min(shares) > _UNLIKE_SHARES:
        remarks.append(
            f"From {min(shares):.0%} to {max(shares):.0%} of the rows in each {every} have a "
            "label. If some classes are labelled sooner, an unchanged model seems to move."
        )
    return Verdict("bad", found[0], [*(f"{text}." for text in found[1:]), *remarks])


def _mark(period: Record, trend: Record) -> Cell:
    if period["worse"]:
        return Cell("worse", tone="bad")
    return Cell("worse together", tone="bad") if is_in_run(period, trend) else Cell("")


def trend_blocks(trend: Record, most: int | None) -> list[Block]:
    """Of the latest `most` periods."""
    every, periods = trend["every"], trend["periods"][-(most or 0) :]
    if not periods:
        return []
    has_shares = "labelled_share" in periods[0]
    rows: dict[str, list[str | Cell]] = {}
    for each in periods:
        doubt = span(each["interval"], trend["metric"]) if each["interval"] else ""
        rows[each["period"]] = [
            Cell(each["period"]),
            amount(each["n_samples"]),
            *([f"{each['labelled_share']:.1%}"] if has_shares else []),
            Cell(format_share(each["value"], trend["metric"]) if each["n_samples"] else "", doubt),
            _mark(each, trend),
        ]
    for gap in (each for each in trend["gaps"] if each["first"] > periods[0]["period"]):
        length = f"for {counted(gap['n_periods'], every)}" if gap["n_periods"] > 1 else ""
        blank = [""] * has_shares
        rows[gap["first"]] = [Cell(gap["first"]), "0", *blank, Cell("no rows", length), Cell("")]
    title = f"Trend: {periods_in_words(trend)}"
    if len(periods) < len(trend["periods"]):
        title += f"; the latest {len(periods):,} of {len(trend['periods']):,}"
    headings = [trend["column"], "rows", *["labelled"] * has_shares, trend["metric"], "mark"]
    table = [rows[name] for name in sorted(rows)]
    if not any(str(row[-1]) for row in table):
        headings, table = headings[:-1], [row[:-1] for row in table]
    blocks: list[Block] = [Grid(title, headings, table, role="breakdown")]
    if trend["n_undated"]:
        blocks.append(f"The trend leaves out {counted(trend['n_undated'], 'row')} with no time.")
    return blocks
