"""The charts of a comparison."""

from typing import Any

from .document import Chart
from .dots import Dot, Rule, dot_chart
from .names import in_declared_order, key_cells, short_names
from .numbers import percent
from .verdicts import TONES

Record = dict[str, Any]
_MOST_PAIRS, _MOST_SLICES = 3, 30


def models_chart(summary: Record) -> Chart:
    dots = [Dot(str(each["name"]), each["value"], each) for each in summary["models"]]
    return dot_chart(dots, f"{summary['metric']}, with {percent(summary['confidence'])} intervals")


def rated_pair(contest: Record, pair: Record) -> Record:
    """The interval of a difference is reliable if those of both models are."""
    reliable = {each["name"]: each["reliable"] for each in contest["models"]}
    return pair | {"reliable": reliable[pair["model"]] and reliable[pair["reference"]]}


def moved_first(summary: Record, at: int) -> list[Record]:
    """The slices, by how surely the pair at this place differs in each."""
    return sorted(summary["slices"], key=lambda each: each["pairs"][at]["p_value"])


def pairs_to_slice(summary: Record) -> list[int]:
    """The places of those that differ most surely in some slice. A gate is about its baseline."""
    gate, pairs = summary.get("gate"), enumerate(summary["pairs"])
    indices = [at for at, pair in pairs if not gate or pair["reference"] == gate[0]["reference"]]
    indices.sort(key=lambda at: moved_first(summary, at)[0]["pairs"][at]["p_value"])
    return sorted(indices[:_MOST_PAIRS])


def slice_charts(summary: Record) -> list[Chart]:
    names = short_names((str(each["name"]) for each in summary["models"]), 22)

    def chart(at: int) -> Chart:
        slices, whole = moved_first(summary, at), summary["pairs"][at]
        shown = sorted(slices[:_MOST_SLICES], key=lambda each: each["pairs"][at]["difference"])
        dots = [
            Dot(", ".join(key_cells(each["key"])), p["difference"], p, TONES.get(p["verdict"], ""))
            for each in in_declared_order(shown)
            for p in [rated_pair(each, each["pairs"][at])]
        ]
        title = f"{names[str(whole['model'])]} against {names[str(whole['reference'])]}"
        axis = f"difference in {summary['metric']}"
        if len(dots) < len(slices):
            axis += f"; {len(dots)} of {len(slices):,}"
        return dot_chart(dots, axis, [Rule("", 0)], title)

    return list(map(chart, pairs_to_slice(summary)))
