"""Lays out and draws a comparison of models."""

from typing import Any

from .._base.errors import counted
from .document import TOO_FEW, Block, Grid, amount, format_share, name_of, span
from .figures import fit_layout, literal, new_figure, tick_names

Record = dict[str, Any]


def _signed(value: float) -> str:
    return ("+" if value > 0 else "-" if value < 0 else "") + format_share(abs(value))


def _ends(record: Record) -> str:
    return f"[{_signed(record['low'])}, {_signed(record['high'])}]"


def comparison_blocks(summary: Record) -> list[Block]:
    interval, pairs = f"{100 * summary['confidence']:g}% interval", summary["pairs"]
    heading = f"{counted(summary['n_samples'], 'row')}, {counted(len(summary['models']), 'model')}"
    if summary.get("n_dropped"):
        heading += f"; {counted(summary['n_dropped'], 'more row')} dropped for a missing prediction"
    ranked = [
        [str(each["name"]), format_share(each["value"]), span(each)] for each in summary["models"]
    ]
    blocks: list[Block] = [heading, Grid("", ["model", summary["metric"], interval], ranked)]
    blocks += [
        f"{each['name']}: {counted(each['n_missing'], 'missing prediction')} counted as wrong"
        for each in summary["models"]
        if each["n_missing"]
    ]
    if not all(each["reliable"] for each in summary["models"]):
        blocks.append(TOO_FEW)
    rows = [
        [
            *(str(pair[key]) for key in ("model", "reference", "verdict")),
            *(_signed(pair["difference"]), _ends(pair)),
            *(f"{pair[key]:.2g}" for key in ("p_value", "p_adjusted")),
            *(amount(pair[key]) for key in ("fixed", "broken")),
        ]
        for pair in pairs
    ]
    headings = [
        "model",
        "against",
        "verdict",
        "difference",
        interval,
        "p",
        "Holm p",
        "fixed",
        "broken",
    ]
    moved = [
        [
            str(pair["model"]),
            str(pair["reference"]),
            name_of(each["label"]),
            _signed(each["f1_difference"]),
        ]
        for pair in pairs
        for each in pair["moved"][:3]
    ]
    gate = [
        [each["model"], each["reference"], each["verdict"], f"{each['margin']:g}", _ends(each)]
        for each in summary.get("gate", ())
    ]
    grids = [
        Grid("Pairs", headings, rows, 3),
        Grid("Classes that moved most", ["model", "against", "class", "f1"], moved, 3),
        Grid("Gate", ["model", "against", "verdict", "margin", "adjusted interval"], gate, 3),
    ]
    return blocks + [grid for grid in grids if grid.rows]


def comparison_rows(summary: Record) -> list[list[Any]]:
    columns = ["value", "low", "high", "p_value", "p_adjusted", "fixed", "broken", "verdict"]
    records = [("model", each["name"], None, each) for each in summary["models"]]
    for scope, key in (("pair", "pairs"), ("gate", "gate")):
        records += [
            (scope, each["model"], each["reference"], each | {"value": each.get("difference")})
            for each in summary.get(key, ())
        ]
    rows = [
        [scope, model, other, summary["metric"], *map(each.get, columns)]
        for scope, model, other, each in records
    ]
    return [["scope", "model", "reference", "metric", *columns], *rows]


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
