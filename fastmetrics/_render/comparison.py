"""Describes the report on a comparison of models."""

from typing import Any

from .._base.errors import counted
from .comparison_charts import models_chart, pairs_to_slice, rated_pair, slice_charts
from .contests import (
    InSlice,
    by_slice_mean,
    has_many_pairs,
    model_names,
    pairs_by_slice,
    pairs_that_matter,
    ranking,
    row_noun,
)
from .document import Block, Cell, Charts, Grid, Warnings, filled, footnoted
from .facts import facts
from .mix import mix_blocks, mix_reasons
from .names import brief_paths, first_few, key_cells, name_of, slice_name
from .numbers import (
    ROUGH,
    amount,
    distance,
    format_share,
    p_value,
    percent,
    signed,
    signed_span,
    span,
)
from .suite import suite_table
from .verdicts import DETECTABLE, TONES, gate_verdict, has_right_rows, winner
from .weak_slices import weak_slice_blocks

Record = dict[str, Any]
_PAIR = ["model", "against", "verdict", "difference"]


def comparison_blocks(summary: Record, most_slices: int = 30) -> list[Block]:
    summary = _with_brief_names(summary)
    first, second = _standings(summary)
    head = gate_verdict(summary) if summary.get("gate") else winner(summary)
    left_out = [*_unanswered(summary), *_gaps(summary), *_undefined(summary)]
    blocks: list[Block | None] = [
        head and head._replace(reasons=[*mix_reasons(summary), *head.reasons]),
        Warnings([*left_out, *summary.get("notes", ())]),
        _size(summary),
        suite_table(summary, most_slices) if summary.get("slices") else None,
        first[0]._replace(role="main"),
        Charts("", "", lambda: [models_chart(summary)] if ranking(summary)["models"] else []),
        first[1]._replace(role="main"),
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
        blocks.append(Charts("Differences by slice", caption, lambda: slice_charts(summary, pairs)))
        blocks += second
        blocks += [_slices(summary, each, most_slices // len(pairs)) for each in pairs]
        if len(pairs) < (every := len(pairs_by_slice(summary))):
            blocks.append(f"The slices of {len(pairs)} of the {every:,} pairs are shown.")
    return footnoted(_explained(filled([*blocks, _moved(summary)])), grouped="n_groups" in summary)


def _standings(summary: Record) -> tuple[list[Grid], list[Grid]]:
    """A leaderboard and its pairs: of what ranks the models, and then of the other."""
    by_mean, of_mean = by_slice_mean(summary), []
    if means := summary.get("slice_means"):
        title = f"Mean over {counted(len(summary['slices']), 'slice')}"
        of_mean = [
            _leaderboard(title, means, summary),
            _pairs("Pairs on that mean", means, summary),
        ]
    rows = f"{row_noun(summary)}s"
    titles = (f"All {rows} together", f"Pairs on all {rows}") if by_mean else ("", "Pairs")
    of_whole = [_leaderboard(titles[0], summary, summary), _pairs(titles[1], summary, summary)]
    return (of_mean, of_whole) if by_mean else (of_whole, of_mean)


def _size(summary: Record) -> str:
    text = counted(summary["n_samples"], row_noun(summary))
    text += f" in {counted(summary['n_groups'], 'group')}" if "n_groups" in summary else ""
    if summary.get("paired", True):
        text += f", {counted(len(model_names(summary)), 'model')}"
    else:
        text += f", {counted(len(model_names(summary)), 'side')} taken as different rows"
    text += f"; spans read as {summary['entities']['rule']}" if "entities" in summary else ""
    if summary.get("n_dropped"):
        text += f"; {counted(summary['n_dropped'], 'more row')} dropped for a missing prediction"
    return f"{text}; {percent(summary['confidence'])} intervals in brackets"


def _unanswered(summary: Record) -> list[str]:
    missing = {each["name"]: each["n_missing"] for each in summary["models"]}
    for name in (gap["name"] for gap in summary.get("gaps", ())):  # only the slices know of these
        models = (model for each in summary["slices"] for model in each["models"])
        missing[name] = sum(model["n_missing"] for model in models if model["name"] == name)
    return [
        f"{name}: {counted(number, 'missing prediction')} counted as wrong."
        for name, number in missing.items()
        if number
    ]


def _gaps(summary: Record) -> list[str]:
    """The table may have no room for those slices, and the verdict passes over these models."""
    return [
        f"{gap['name']} has no rank, as it has no rows in {counted(len(gap['slices']), 'slice')}: "
        + first_few(list(map(slice_name, gap["slices"])), 3)
        for gap in summary.get("gaps", ())
    ]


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
    metric, models = summary["metric"], contest["models"]
    sizes = _runs(models, metric) | _sizes_of_sides(models, row_noun(summary))
    rows: list[list[str | Cell]] = [
        [
            str(each["name"]),
            Cell(format_share(each["value"], metric), span(each, metric)),
            str(each["rank"]),
            _ranks([ranks[name] for name in each["tied_with"]]),
            *(column[at] for column in sizes.values()),
        ]
        for at, each in enumerate(models)
    ]
    return Grid(title, ["model", metric, "rank", "tied with", *sizes], rows)


def _runs(models: list[Record], metric: str) -> dict[str, list[str]]:
    """More columns, where some model is a mean over runs. One run has no spread."""
    if not any("n_runs" in each for each in models):
        return {}
    spreads = [each.get("run_sd") for each in models]
    return {
        "runs": [amount(each.get("n_runs", 1)) for each in models],
        "sd of runs": ["" if each is None else distance(each, metric) for each in spreads],
    }


def _sizes_of_sides(models: list[Record], noun: str) -> dict[str, list[str]]:
    """More columns, where each model has rows of its own."""
    columns = {}
    if any("n_samples" in each for each in models):
        columns[f"{noun}s"] = [amount(each["n_samples"]) for each in models]
    if any(each.get("n_unlabelled") for each in models):
        columns["labelled"] = [f"{each['labelled_share']:.1%}" for each in models]
    return columns


def _pair_cells(contest: Record, pair: Record, metric: str) -> list[str | Cell]:
    mark = "" if rated_pair(contest, pair)["reliable"] else ROUGH
    verdict = Cell(pair["verdict"], tone=TONES.get(pair["verdict"], ""))
    difference = Cell(signed(pair["difference"], metric), signed_span(pair, metric, "") + mark)
    return [str(pair["model"]), str(pair["reference"]), verdict, difference]


def _with_detectable(grid: Grid, pairs: list[Record], metric: str) -> Grid:
    """Beside the inconclusive verdicts of these pairs, which are the grid's rows."""
    least = [
        each.get("detectable") if each["verdict"] == "inconclusive" else None for each in pairs
    ]
    if not any(least):
        return grid
    at = grid.headings.index("verdict", grid.names) + 1
    cells = [distance(each, metric) if each else "" for each in least]
    return grid._replace(
        headings=[*grid.headings[:at], "detectable", *grid.headings[at:]],
        rows=[[*row[:at], cell, *row[at:]] for row, cell in zip(grid.rows, cells, strict=True)],
    )


def _explained(blocks: list[Block]) -> list[Block]:
    """Says what "detectable" is, under the first table that has it."""
    for at, block in enumerate(blocks):
        if isinstance(block, Grid) and {"verdict", "detectable"} <= set(block.headings):
            legend = block._replace(legend=[*block.legend, ("", f"Detectable is {DETECTABLE}.")])
            return [*blocks[:at], legend, *blocks[at + 1 :]]
    return blocks


def _pairs(title: str, contest: Record, summary: Record) -> Grid:
    pairs = pairs_that_matter(contest)
    changes = ["fixed", "broken"] if has_right_rows(summary) else []
    if len(pairs) < len(contest["pairs"]):  # a long table is kept narrow
        title += f": neighbours in rank, {len(pairs)} of {len(contest['pairs']):,}"
        changes = []
    rows = [
        [
            *_pair_cells(contest, pair, summary["metric"]),
            p_value(pair["p_adjusted"]),
            *(amount(pair[key]) for key in changes),
        ]
        for pair in pairs
    ]
    grid = Grid(title, [*_PAIR, "Holm p" if pairs[1:] else "p", *changes], rows, 2)
    return _with_detectable(grid, pairs, summary["metric"])


def _moved(summary: Record) -> Grid:
    rows = [
        [
            str(pair["model"]),
            str(pair["reference"]),
            name_of(each["label"]),
            signed(each["f1_difference"], "f1"),
        ]
        for pair in (() if has_many_pairs(summary) else summary["pairs"])
        for each in pair["moved"][:3]
    ]
    return Grid("Classes that moved most", ["model", "against", "class", "f1"], rows, 3)


def _slices(summary: Record, slices: list[InSlice], most: int) -> Grid:
    """Of one pair, whose slices come with those that moved first."""
    metric, by = summary["metric"], list(slices[0].contest["key"])
    title = f"Slices: {slices[0].pair['model']} against {slices[0].pair['reference']}"
    if len(slices) > most:
        title += f", the {most:,} of {len(slices):,} that moved most"
    shown = sorted(slices[:most], key=InSlice.place)
    rows = [
        [
            *key_cells(contest["key"]),
            *_pair_cells(contest, pair, metric)[2:],
            p_value(pair["p_adjusted"]),
            amount(contest["n_samples"]),
        ]
        for contest, pair in shown
    ]
    grid = Grid(title, [*by, *_PAIR[2:], "Holm p", f"{row_noun(summary)}s"], rows, len(by))
    return _with_detectable(grid, [each.pair for each in shown], metric)


def _with_brief_names(summary: Record) -> Record:
    """Models that are named by their paths differ in only a part of those."""
    given = summary.get("evaluated")
    if not given or set(model_names(summary)) != set(given["inputs"]):
        return summary
    brief = dict(zip(given["inputs"], brief_paths(given["inputs"]), strict=True))

    def renamed(value: Any, key: str) -> Any:
        if isinstance(value, list):
            return [renamed(each, key) for each in value]
        if key == "gaps":
            return value | {"name": brief[value["name"]]}
        if isinstance(value, dict) and key not in ("key", "runs"):  # their keys are users' words
            return {name: renamed(each, name) for name, each in value.items()}
        return brief[value] if key in ("name", "model", "reference", "tied_with") else value

    own = (
        {name: path for path, name in brief.items()} if list(brief.values()) != list(brief) else {}
    )
    return renamed(summary, "") | {"evaluated": given | {"models": own}}
