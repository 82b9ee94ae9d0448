"""Says how much of a change between different rows comes from the mix of their slices."""

from typing import Any

from .contests import names_of, pairs_by_slice
from .document import Block, Cell, Grid
from .names import key_cells
from .numbers import format_share, signed

Record = dict[str, Any]
_MOST_PAIRS = 3
_CAVEAT = (
    "Mix is the change that the slices' new shares would bring by themselves, and within is the "
    "change at fixed shares. The split only describes, and depends on the columns chosen."
)


def _split_pairs(summary: Record) -> list[Record]:
    """Those that differ most surely, in the summary's order."""
    pairs = [pair for pair in summary["pairs"] if "contributions" in pair]
    surest = sorted(pairs, key=lambda pair: pair["p_value"])[:_MOST_PAIRS]
    return [pair for pair in pairs if pair in surest]


def mix_reasons(summary: Record) -> list[str]:
    """For the head of a report, where the whole would mislead by itself."""
    slices = "slice that both have" if summary.get("undefined_slices") else "slice"
    reasons = []
    for pair in _split_pairs(summary):
        way = "lower" if pair["difference"] < 0 else "higher"
        whole = f"{summary['metric']} is {way} in {pair['model']} than in {pair['reference']}"
        in_slices = pairs_by_slice(summary).get(names_of(pair), [])
        follow = any(each.pair["verdict"] == pair["verdict"] for each in in_slices)
        if pair["against_the_slices"]:
            reasons.append(f"It is only the mix: {whole} on the whole, but in no {slices}.")
        elif pair["verdict"] != "inconclusive" and not follow and _is_mostly_mix(pair):
            reasons.append(
                f"It is mostly the mix: {whole} on the whole, but clearly so in no {slices}."
            )
    return reasons


def _is_mostly_mix(pair: Record) -> bool:
    return pair["mix"] / pair["difference"] > 0.5


def mix_blocks(summary: Record) -> list[Block]:
    if not (pairs := _split_pairs(summary)):
        return []
    metric, parts = summary["metric"], ["difference", "mix", "within"]
    rows: list[list[str | Cell]] = [
        [
            str(pair["model"]),
            str(pair["reference"]),
            *(signed(pair[part], metric) for part in parts),
        ]
        for pair in pairs
    ]
    split = Grid("Mix and within", ["model", "against", *parts], rows, 2, "main")
    return [split, _CAVEAT, *(_contributions(pair, summary) for pair in pairs)]


def _contributions(pair: Record, summary: Record) -> Grid:
    metric, slices = summary["metric"], pair["contributions"]
    parts = ["mix", "within"] if slices and slices[0]["mix"] is not None else []

    def value(share: float, figure: float) -> str:
        return format_share(figure, metric) if share else "no rows"

    rows: list[list[str | Cell]] = [
        [
            *key_cells(each["key"]),
            Cell(f"{each['reference_share']:.1%} to {each['share']:.1%}"),
            Cell(
                f"{value(each['reference_share'], each['reference_value'])} to "
                f"{value(each['share'], each['value'])}"
            ),
            *(signed(each[part], metric) for part in parts),
        ]
        for each in slices
    ]
    title = f"Slices that contribute most, from {pair['reference']} to {pair['model']}"
    by = list(dict.fromkeys(summary["by"]))
    return Grid(title, [*by, "share", metric, *parts], rows, len(by))
