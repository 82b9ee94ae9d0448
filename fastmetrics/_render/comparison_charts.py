"""The charts of a comparison."""

from typing import Any

from .contests import (
    InSlice,
    by_slice_mean,
    has_many_pairs,
    model_names,
    names_of,
    pairs_by_slice,
    pairs_that_matter,
    ranking,
)
from .document import Chart
from .dots import Dot, Rule, dot_chart
from .names import key_cells, short_names
from .numbers import POINTS, percent
from .verdicts import TONES

Record = dict[str, Any]
_MOST_PAIRS, _MOST_SLICES = 3, 30


def models_chart(summary: Record) -> Chart:
    metric = summary["metric"]
    dots = [Dot(str(each["name"]), each["value"], each) for each in ranking(summary)["models"]]
    what = f"mean {metric}" if by_slice_mean(summary) else metric
    return dot_chart(
        dots, f"{what}, with {percent(summary['confidence'])} intervals", metric=metric
    )


def rated_pair(contest: Record, pair: Record) -> Record:
    """The interval of a difference is reliable if those of both models are."""
    reliable = {each["name"]: each["reliable"] for each in contest["models"]}
    return pair | {"reliable": reliable[pair["model"]] and reliable[pair["reference"]]}


def pairs_to_slice(summary: Record) -> list[list[InSlice]]:
    """Those that differ most surely in some slice, each with its slices by how surely it does."""
    gate, found = summary.get("gate"), pairs_by_slice(summary)
    if gate:  # it is about its baseline
        found = {names: own for names, own in found.items() if names[1] == gate[0]["reference"]}
    elif has_many_pairs(contest := ranking(summary)):  # the best against the worst is no news
        found = {names: found[names] for names in map(names_of, pairs_that_matter(contest))}
    pairs = {
        names: sorted(slices, key=lambda each: each.pair["p_value"])
        for names, slices in found.items()
        if slices
    }
    surest = sorted(pairs, key=lambda names: pairs[names][0].pair["p_value"])[:_MOST_PAIRS]
    return [slices for names, slices in pairs.items() if names in surest]


def slice_charts(summary: Record, pairs: list[list[InSlice]]) -> list[Chart]:
    metric, names = summary["metric"], short_names(map(str, model_names(summary)), 22)

    def chart(slices: list[InSlice]) -> Chart:
        shown = sorted(slices[:_MOST_SLICES], key=lambda each: each.pair["difference"])
        dots = [
            Dot(", ".join(key_cells(own["key"])), p["difference"], p, TONES.get(p["verdict"], ""))
            for own, pair in sorted(shown, key=InSlice.place)
            for p in [rated_pair(own, pair)]
        ]
        title = " against ".join(names[str(name)] for name in names_of(slices[0].pair))
        axis = f"difference in {metric}"
        if len(dots) < len(slices):
            axis += f"; {len(dots)} of {len(slices):,}"
        return dot_chart(dots, axis, [Rule("", 0)], title, metric=metric, unit=POINTS)

    return list(map(chart, pairs))
