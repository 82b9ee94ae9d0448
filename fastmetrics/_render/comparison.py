"""Lays out and draws a comparison of models."""

import itertools
from typing import Any

from .._base.errors import counted
from .document import TOO_FEW, TOO_FEW_GROUPS, Block, Grid, amount, format_share, name_of, span
from .figures import fit_layout, literal, new_figure, tick_names

Record = dict[str, Any]
_MOST_PAIRS = 6  # as four models have
_PAIR = ["model", "against", "verdict", "difference"]


def _signed(value: float) -> str:
    return ("+" if value > 0 else "-" if value < 0 else "") + format_share(abs(value))


def _ends(record: Record) -> str:
    return f"[{_signed(record['low'])}, {_signed(record['high'])}]"


def _key_cells(key: Record) -> list[str]:
    return ["(empty)" if value is None else str(value) for value in key.values()]


def slice_name(key: Record) -> str:
    return ", ".join(map("=".join, zip(key, _key_cells(key), strict=True)))


def _noun(summary: Record) -> str:
    """Among entities, a row is a span that the truth or any model has."""
    return "span" if "entities" in summary else "row"


def _interval(summary: Record) -> str:
    return f"{100 * summary['confidence']:g}% interval"


def comparison_blocks(summary: Record, most_slices: int = 20) -> list[Block]:
    models, grouped = summary["models"], "n_groups" in summary
    heading = counted(summary["n_samples"], _noun(summary))
    heading += f" in {counted(summary['n_groups'], 'group')}" if grouped else ""
    heading += f", {counted(len(models), 'model')}"
    heading += f"; spans read as {summary['entities']['rule']}" if "entities" in summary else ""
    if summary.get("n_dropped"):
        heading += f"; {counted(summary['n_dropped'], 'more row')} dropped for a missing prediction"
    blocks: list[Block] = [heading, _leaderboard("", summary, summary)]
    blocks += [
        f"{each['name']}: {counted(each['n_missing'], 'missing prediction')} counted as wrong"
        for each in models
        if each["n_missing"]
    ]
    means = summary.get("slice_means")
    if not all(each["reliable"] for each in [*models, *(means["models"] if means else ())]):
        blocks.append(TOO_FEW_GROUPS if grouped else TOO_FEW)
    blocks += [_pairs("Pairs", summary, summary), _moved(summary)]
    if means:
        blocks += [
            _slices(summary, most_slices),
            _leaderboard(f"Mean over {counted(len(summary['slices']), 'slice')}", means, summary),
            _pairs("Pairs on that mean", means, summary),
        ]
    if undefined := summary.get("undefined_slices"):
        names = "; ".join(map(slice_name, undefined[:3])) + "; ..." * bool(undefined[3:])
        blocks.append(
            f"{summary['metric']} is undefined in {counted(len(undefined), 'slice')}, which the "
            f"mean and the gate leave out: {names}"
        )
    blocks.append(_gate(summary, most_slices))
    return [block for block in blocks if not isinstance(block, Grid) or block.rows]


def _runs(numbers: list[int]) -> str:
    """As in 1-3, 5."""
    found = sorted(set(numbers))
    firsts = [each for each in found if each - 1 not in found]
    lasts = [each for each in found if each + 1 not in found]
    return ", ".join(f"{a}-{b}" if b > a else str(a) for a, b in zip(firsts, lasts, strict=True))


def _leaderboard(title: str, contest: Record, summary: Record) -> Grid:
    ranks = {each["name"]: each["rank"] for each in contest["models"]}
    rows = [
        [
            *(str(each["name"]), format_share(each["value"]), span(each), str(each["rank"])),
            _runs([ranks[name] for name in each["tied_with"]]) or "none",
        ]
        for each in contest["models"]
    ]
    headings = ["model", summary["metric"], _interval(summary), "rank", "not told apart from"]
    return Grid(title, headings, rows)


def _pair_cells(pair: Record) -> list[str]:
    return [
        *(str(pair[key]) for key in ("model", "reference", "verdict")),
        *(_signed(pair["difference"]), _ends(pair)),
    ]


def _pairs(title: str, contest: Record, summary: Record) -> Grid:
    pairs = contest["pairs"]
    if len(pairs) > _MOST_PAIRS:
        ranked = [each["name"] for each in contest["models"]]
        by_names = {frozenset((pair["model"], pair["reference"])): pair for pair in pairs}
        title += f": neighbours in rank, {len(ranked) - 1} of {len(pairs):,}"
        pairs = [by_names[frozenset(names)] for names in itertools.pairwise(ranked)]
    changes = [] if summary["on_scores"] else ["fixed", "broken"]
    rows = [
        [
            *_pair_cells(pair),
            *(f"{pair[key]:.2g}" for key in ("p_value", "p_adjusted")),
            *(amount(pair[key]) for key in changes),
        ]
        for pair in pairs
    ]
    return Grid(title, [*_PAIR, _interval(summary), "p", "Holm p", *changes], rows, 3)


def _moved(summary: Record) -> Grid:
    rows = [
        [
            str(pair["model"]),
            str(pair["reference"]),
            name_of(each["label"]),
            _signed(each["f1_difference"]),
        ]
        for pair in (summary["pairs"] if len(summary["pairs"]) <= _MOST_PAIRS else ())
        for each in pair["moved"][:3]
    ]
    return Grid("Classes that moved most", ["model", "against", "class", "f1"], rows, 3)


def _slices(summary: Record, most: int) -> Grid:
    pairs = [(each, pair) for each in summary["slices"] for pair in each["pairs"]]
    pairs.sort(key=lambda item: (item[1]["p_adjusted"], item[1]["p_value"]))
    title = "Slices, those that moved first"
    if len(pairs) > most:
        title += f": {most:,} of {len(pairs):,} pairs"
    rows = [
        [
            *_key_cells(each["key"]),
            *_pair_cells(pair),
            f"{pair['p_adjusted']:.2g}",
            amount(each["n_samples"]),
        ]
        for each, pair in pairs[:most]
    ]
    by = list(summary["slices"][0]["key"])
    return Grid(
        title, [*by, *_PAIR, _interval(summary), "Holm p", f"{_noun(summary)}s"], rows, len(by) + 3
    )


def _gate(summary: Record, most: int) -> Grid:
    """Of the verdicts on slices, only the failures."""
    gate, sliced = summary.get("gate", ()), bool(summary.get("by"))
    failed = [each for each in gate if "key" in each and each["verdict"] == "worse"]
    rows = [
        [slice_name(each.get("key", {})) or "all rows"] * sliced
        + [each["model"], each["reference"], each["verdict"], f"{each['margin']:g}", _ends(each)]
        for each in [*(each for each in gate if "key" not in each), *failed[:most]]
    ]
    title = f"Gate, with {counted(len(failed), 'failure')} in slices" if sliced else "Gate"
    headings = ["slice"] * sliced + ["model", "against", "verdict", "margin", "adjusted interval"]
    return Grid(title, headings, rows, 3 + sliced)


def comparison_rows(summary: Record) -> list[list[Any]]:
    """With slices, their keys come last, so that the other columns keep their places."""
    columns = ["value", "low", "high", "p_value", "p_adjusted", "fixed", "broken", "verdict"]
    by, metric = list(dict.fromkeys(summary.get("by", ()))), summary["metric"]
    rows: list[list[Any]] = [["scope", "model", "reference", "metric", *columns, *by]]

    def add(scope: str, record: Record, key: Record) -> None:
        figures = {"value": record.get("difference"), **record}
        figures |= dict.fromkeys(("fixed", "broken")) if summary["on_scores"] else {}
        names = record.get("name", record.get("model")), record.get("reference")
        rows.append([scope, *names, metric, *map(figures.get, columns), *map(key.get, by)])

    contests = [("", summary), *(("slice_", each) for each in summary.get("slices", ()))]
    contests += [("slice_mean_", summary["slice_means"])] if summary.get("slice_means") else []
    for prefix, contest in contests:
        for scope, name in (("model", "models"), ("pair", "pairs"), ("gate", "gate")):
            for each in contest.get(name, ()):
                own = "slice_gate" if "key" in each else prefix + scope
                add(own, each, each.get("key", contest.get("key", {})))
    return rows


def draw_intervals(summary: Record, ax: Any) -> Any:
    models, own_figure = summary["models"][::-1], ax is None
    ax = new_figure(7.5, 1.3 + 0.4 * len(models)).add_subplot() if own_figure else ax
    places, names = range(len(models)), tick_names(str(each["name"]) for each in models)
    ax.hlines(
        places, [each["low"] for each in models], [each["high"] for each in models], linewidth=2
    )
    ax.plot([each["value"] for each in models], places, "o")
    ax.set_yticks(places, names, **literal(names))
    ax.set_ylim(-0.6, len(models) - 0.4)
    caption = f"{summary['metric']}, with {100 * summary['confidence']:g}% intervals"
    ax.set_xlabel(caption, **literal([caption]))
    ax.grid(axis="x", alpha=0.3)
    if own_figure:
        fit_layout(ax)
    return ax
