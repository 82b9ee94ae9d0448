"""A metric over time, with its intervals, its marks and the number of rows."""

from typing import Any

import numpy as np

from .._base.errors import optional
from .._counting.periods import numbers_of_names, period_names
from .document import Chart, Charts
from .dots import COLOURS, MARKERS
from .figures import label_ticks, literal
from .names import short_names, slice_name
from .numbers import amount, brief, percent
from .trend import periods_in_words

Record = dict[str, Any]
_INCHES = (4.9, 3.3)
_LONGEST_TITLE, _MOST_TICKS = 48, 4
_MOST_DOTS = 60  # more are drawn smaller and fainter
_ROWS_HEIGHT = 0.2  # of the chart


def trend_charts(trend: Record) -> Charts:
    caption = (
        f"By {periods_in_words(trend)}, with {percent(trend['confidence'])} intervals, dotted "
        "where they are rough. A red triangle marks a period that is worse than those before it, "
        "and shading marks periods that are worse together. The bars are the numbers of rows."
    )
    drawn = [each for each in [trend, *trend["series"]] if each["periods"]]
    return Charts("Trend", caption, lambda: [_chart(each, trend) for each in drawn])


def _chart(series: Record, trend: Record) -> Chart:
    name = trend["metric"] + (f", {slice_name(series['key'])}" if "key" in series else "")
    title, periods = short_names([name], _LONGEST_TITLE)[name], series["periods"]

    def places_of(records: list[Record]) -> Any:
        return numbers_of_names([each["period"] for each in records], trend["every"], "")

    def draw(ax: Any) -> Any:
        places, (first, last) = places_of(periods), places_of(trend["periods"])[[0, -1]]
        _draw_values(ax, places, periods)
        if since := series["since"]:
            start = places_of([since])[0] - 0.5
            ax.axvspan(start, last + 0.5, color=COLOURS["bad"], alpha=0.1, lw=0)
            for level, ends, tone in (
                (since["before"], (first - 0.5, start), "unsure"),
                (since["value"], (start, last + 0.5), "bad"),
            ):
                ax.plot(ends, [level] * 2, "--", color=COLOURS[tone], lw=1, zorder=3)
        if "key" in series:  # on one scale, so that they can be compared
            _widen_to_hold(ax, first, [p for each in trend["series"] for p in each["periods"]])
        _draw_rows(ax, places, [each["n_samples"] for each in periods])
        label_ticks(ax.yaxis, trend["metric"])
        ticks = np.arange(first, last + 1, (last - first) // _MOST_TICKS + 1)
        names = [each.replace(" ", "\n") for each in period_names(ticks, trend["every"])]
        ax.set_xticks(ticks, names)
        ax.set_xlim(first - 0.5, last + 0.5)
        ax.set_xlabel(periods_in_words(trend), **literal([str(trend["time_zone"])]))
        ax.set_title(title, **literal([title]))
        return ax

    return Chart(f"{name} over time, with intervals and the number of rows", _INCHES, draw)


def _draw_values(ax: Any, places: Any, periods: list[Record]) -> None:
    def column(name: str) -> Any:
        return np.array([(each["interval"] or {}).get(name, np.nan) for each in periods], float)

    values, colour = np.array([each["value"] for each in periods], float), COLOURS[""]
    low, high, reliable = column("low"), column("high"), column("reliable") == 1
    worse, few = np.array([each["worse"] for each in periods]), len(periods) <= _MOST_DOTS
    gaps = np.flatnonzero(np.diff(places) > 1) + 1  # a line stops at NaN
    line = (np.insert(1.0 * each, gaps, np.nan) for each in (places, values))
    ax.plot(*line, c=colour, lw=1 if few else 0.4)
    for own, style in ((reliable, "-"), (~reliable, ":")):
        look = {"lw": 1.5, "alpha": 0.55} if few else {"lw": 1, "alpha": 0.2}
        ax.vlines(places[own], low[own], high[own], colour, style, **look)
    ax.plot(places[~worse], values[~worse], "o", color=colour, ms=3.5 if few else 1)
    ax.plot(places[worse], values[worse], MARKERS["bad"], color=COLOURS["bad"], ms=7 if few else 4)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.grid(axis="y", color=COLOURS["unsure"], alpha=0.25)


def _widen_to_hold(ax: Any, place: int, periods: list[Record]) -> None:
    ends = [(each["interval"] or {}).get(end) for each in periods for end in ("low", "high")]
    heights = np.array([*ends, *(each["value"] for each in periods)], float)
    ax.update_datalim([(place, each) for each in heights[np.isfinite(heights)]])
    ax.autoscale_view()


def _draw_rows(ax: Any, places: Any, rows: list[int]) -> None:
    """In a strip of their own under the values, whose axis has no tick there."""
    low, high = ax.get_ylim()
    ticks = optional("matplotlib.ticker", "plot").MaxNLocator(5).tick_values(low, high)
    ax.set_yticks([tick for tick in ticks if low <= tick <= high])
    ax.set_ylim(low - (high - low) * _ROWS_HEIGHT / (1 - _ROWS_HEIGHT), high)
    most, strip = max(*rows, 1), ax.get_xaxis_transform()
    heights = 0.85 * _ROWS_HEIGHT * np.array(rows) / most
    half = 0.4 if len(rows) <= _MOST_DOTS else 0.5
    edges = np.add.outer(places, [-half, -half, half, half]).ravel()
    tops = np.outer(heights, [0, 1, 1, 0]).ravel()
    ax.fill(edges, tops, color=COLOURS["unsure"], alpha=0.4, lw=0, transform=strip)
    label = f"{brief(most) if most > 9999 else amount(most)}\nrows"
    ax.text(1.01, 0.85 * _ROWS_HEIGHT, label, transform=ax.transAxes, va="top", size="small")
