"""Describes the report on a comparison of models."""

import itertools
from typing import Any

from .._base.errors import counted
from .comparison_charts import models_chart, moved_first, pairs_to_slice, rated_pair, slice_charts
from .document import Block, Cell, Charts, Grid, Warnings, filled, footnoted
from .facts import facts
from .mix import mix_blocks, mix_reasons
from .names import brief_paths, first_few, in_declared_order, key_cells, name_of, slice_name
from .numbers import ROUGH, amount, format_share, p_value, percent, signed, signed_span, span
from .verdicts import TONES, gate_verdict, has_right_rows, winner
from .weak_slices import weak_slice_blocks

Record = dict[str, Any]
_MOST_PAIRS = 6  # as four models have
_PAIR = ["model", "against", "verdict", "difference"]


def _noun(summary: Record) -> str:
    """Among entities, a row is a span that the truth or any model has."""
    return "span" if "entities" in summary else "row"


def comparison_blocks(summary: Record, most_slices: int = 30) -> list[Block]:
    summary = _with_brief_names(summary)
    models, means = summary["models"], summary.get("slice_means")
    unanswered = [
        f"{each['name']}: {counted(each['n_missing'], 'missing prediction')} counted as wrong."
        for each in models
        if each["n_missing"]
    ]
    head = gate_verdict(summary) if summary.get("gate") else winner(summary)
    blocks: list[Block | None] = [
        head and head._replace(reasons=[*mix_reasons(summary), *head.reasons]),
        Warnings([*unanswered, *_undefined(summary), *summary.get("notes", ())]),
        _size(summary),
        _leaderboard("", summary, summary)._replace(role="main"),
        Charts("", "", lambda: [models_chart(summary)]),
        _pairs("Pairs", summary, summary)._replace(role="main"),
        *mix_blocks(summary),
        *weak_slice_blocks(summary),
        facts(summary) if "evaluated" in summary else None,
    ]
    if summary.get("slices"):
        pairs = pairs_to_slice(summary)
        caption = (
            "Each line is the interval of one slice by itself, dotted if it is rough. A triangle "
            "marks a difference that still stands once the number of slices and pairs is allowed "
            "for."
        )
        blocks.append(Charts("Differences by slice", caption, lambda: slice_charts(summary)))
        if means:
            title = f"Mean over {counted(len(summary['slices']), 'slice')}"
            blocks.append(_leaderboard(title, means, summary))
            blocks.append(_pairs("Pairs on that mean", means, summary))
        blocks += [_slices(summary, at, most_slices // len(pairs)) for at in pairs]
        if len(pairs) < (every := len(summary["pairs"])):
            blocks.append(f"The slices of {len(pairs)} of the {every:,} pairs are shown.")
    return footnoted(filled([*blocks, _moved(summary)]), grouped="n_groups" in summary)


def _size(summary: Record) -> str:
    text = counted(summary["n_samples"], _noun(summary))
    text += f" in {counted(summary['n_groups'], 'group')}" if "n_groups" in summary else ""
    if summary.get("paired", True):
        text += f", {counted(len(summary['models']), 'model')}"
    else:
        text += f", {counted(len(summary['models']), 'side')} taken as different rows"
    text += f"; spans read as {summary['entities']['rule']}" if "entities" in summary else ""
    if summary.get("n_dropped"):
        text += f"; {counted(summary['n_dropped'], 'more row')} dropped for a missing prediction"
    return f"{text}; {percent(summary['confidence'])} intervals in brackets"


def _undefined(summary: Record) -> list[str]:
    if not (keys := summary.get("undefined_slices")):
        return []
    names = first_few(list(map(slice_name, keys)), 3)
    slices = counted(len(keys), "slice")
    if not summary.get("paired", True):
        return [
            f"Some side has no rows, or no {summary['metric']}, in {slices}, which the tests of "
            f"slices leave out: {names}"
        ]
    return [
        f"{summary['metric']} is undefined in {slices} for one model or more, which the tables "
        f"and the mean leave out: {names}"
    ]


def _ranks(numbers: list[int]) -> str:
    """As in "ranks 1-3, 5"."""
    if not (found := sorted(set(numbers))):
        return "none"
    firsts = [each for each in found if each - 1 not in found]
    lasts = [each for each in found if each + 1 not in found]
    runs = (f"{a}-{b}" if b > a else str(a) for a, b in zip(firsts, lasts, strict=True))
    return f"{'ranks' if found[1:] else 'rank'} {', '.join(runs)}"


def _leaderboard(title: str, contest: Record, summary: Record) -> Grid:
    ranks = {each["name"]: each["rank"] for each in contest["models"]}
    sizes = _sizes_of_sides(contest["models"], _noun(summary))
    rows: list[list[str | Cell]] = [
        [
            *(str(each["name"]), Cell(format_share(each["value"]), span(each)), str(each["rank"])),
            _ranks([ranks[name] for name in each["tied_with"]]),
            *(column[at] for column in sizes.values()),
        ]
        for at, each in enumerate(contest["models"])
    ]
    return Grid(title, ["model", summary["metric"], "rank", "tied with", *sizes], rows)


def _sizes_of_sides(models: list[Record], noun: str) -> dict[str, list[str]]:
    """More columns, where each model has rows of its own."""
    columns = {}
    if "n_samples" in models[0]:
        columns[f"{noun}s"] = [amount(each["n_samples"]) for each in models]
    if any(each.get("n_unlabelled") for each in models):
        columns["labelled"] = [f"{each['labelled_share']:.1%}" for each in models]
    return columns


def _pair_cells(contest: Record, pair: Record) -> list[str | Cell]:
    mark = "" if rated_pair(contest, pair)["reliable"] else ROUGH
    verdict = Cell(pair["verdict"], tone=TONES.get(pair["verdict"], ""))
    difference = Cell(signed(pair["difference"]), signed_span(pair) + mark)
    return [str(pair["model"]), str(pair["reference"]), verdict, difference]


def _pairs_that_matter(contest: Record) -> list[Record]:
    """Of many, those of neighbours in rank."""
    if len(pairs := contest["pairs"]) <= _MOST_PAIRS:
        return pairs
    by_names = {frozenset((pair["model"], pair["reference"])): pair for pair in pairs}
    ranked = itertools.pairwise(each["name"] for each in contest["models"])
    return [by_names[frozenset(names)] for names in ranked]


def _pairs(title: str, contest: Record, summary: Record) -> Grid:
    pairs = _pairs_that_matter(contest)
    changes = ["fixed", "broken"] if has_right_rows(summary) else []
    if len(pairs) < len(contest["pairs"]):  # a long table is kept narrow
        title += f": neighbours in rank, {len(pairs)} of {len(contest['pairs']):,}"
        changes = []
    rows = [
        [
            *_pair_cells(contest, pair),
            p_value(pair["p_adjusted"]),
            *(amount(pair[key]) for key in changes),
        ]
        for pair in pairs
    ]
    return Grid(title, [*_PAIR, "Holm p" if pairs[1:] else "p", *changes], rows, 2)


def _moved(summary: Record) -> Grid:
    rows = [
        [
            str(pair["model"]),
            str(pair["reference"]),
            name_of(each["label"]),
            signed(each["f1_difference"]),
        ]
        for pair in (summary["pairs"] if len(summary["pairs"]) <= _MOST_PAIRS else ())
        for each in pair["moved"][:3]
    ]
    return Grid("Classes that moved most", ["model", "against", "class", "f1"], rows, 3)


def _slices(summary: Record, at: int, most: int) -> Grid:
    """Of one pair."""
    slices, whole = moved_first(summary, at), summary["pairs"][at]
    title = f"Slices: {whole['model']} against {whole['reference']}"
    if len(slices) > most:
        title += f", the {most:,} of {len(slices):,} that moved most"
    rows = [
        [
            *key_cells(each["key"]),
            *_pair_cells(each, each["pairs"][at])[2:],
            p_value(each["pairs"][at]["p_adjusted"]),
            amount(each["n_samples"]),
        ]
        for each in in_declared_order(slices[:most])
    ]
    by = list(slices[0]["key"])
    return Grid(title, [*by, *_PAIR[2:], "Holm p", f"{_noun(summary)}s"], rows, len(by))


def _with_brief_names(summary: Record) -> Record:
    """Models that are named by their paths differ in only a part of those."""
    given = summary.get("evaluated")
    if not given or {each["name"] for each in summary["models"]} != set(given["inputs"]):
        return summary
    brief = dict(zip(given["inputs"], brief_paths(given["inputs"]), strict=True))

    def renamed(value: Any, key: str) -> Any:
        if isinstance(value, list):
            return [renamed(each, key) for each in value]
        if isinstance(value, dict) and key != "key":
            return {name: renamed(each, name) for name, each in value.items()}
        return brief[value] if key in ("name", "model", "reference", "tied_with") else value

    own = (
        {name: path for path, name in brief.items()} if list(brief.values()) != list(brief) else {}
    )
    return renamed(summary, "") | {"evaluated": given | {"models": own}}
