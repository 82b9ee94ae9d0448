"""Describes the table of models against slices, which leads a comparison and ends a paper."""

from typing import Any

from .._inputs.labels import in_order
from .contests import by_slice_mean, has_runs, model_names, row_noun
from .document import Cell, Grid, Mark
from .names import in_declared_order, key_cells
from .numbers import bare_share, in_percent, percent

Record = dict[str, Any]
_MOST_COLUMNS = 100
_GAP = "\N{EN DASH}"


def suite_table(summary: Record, most_slices: int) -> Grid:
    metric, names, every = summary["metric"], model_names(summary), summary["slices"]
    slices = _in_reading_order(every[: min(most_slices, _MOST_COLUMNS)])  # those that moved most
    contests = [(f"all {row_noun(summary)}s", summary)]
    if means := summary.get("slice_means"):
        contests.insert(0 if by_slice_mean(summary) else 1, ("slice mean", means))
    contests += [(", ".join(key_cells(each["key"])), each) for each in slices]
    columns = [(heading, _cells(contest, names, metric)) for heading, contest in contests]
    if has_runs(summary):
        columns.insert(0, ("runs", _numbers_of_runs(summary, names)))

    title = f"{metric}{' (%)' if in_percent(metric) else ''} by {', '.join(every[0]['key'])}"
    if len(slices) < len(every):
        title += (
            f": the {len(slices):,} of {len(every):,} slices where the models differ most surely"
        )
    rows: list[list[str | Cell]] = [
        [str(name), *(cells[at] for _, cells in columns)] for at, name in enumerate(names)
    ]
    legend = _legend(summary, [cell for _, cells in columns for cell in cells])
    return Grid(title, ["model", *(heading for heading, _ in columns)], rows, 1, "lead", legend)


def _in_reading_order(slices: list[Record]) -> list[Record]:
    """The declared one, or else by key, so that a slice keeps its column as the results change."""
    columns = zip(*(each["key"].values() for each in slices), strict=True)
    places = [{value: at for at, value in enumerate(in_order(set(each)))} for each in columns]

    def by_key(contest: Record) -> list[int]:
        return [own[value] for own, value in zip(places, contest["key"].values(), strict=True)]

    return in_declared_order(sorted(slices, key=by_key))


def _cells(contest: Record, names: list[Any], metric: str) -> list[Cell]:
    """The marks go by the full values and the tests, never by the digits shown."""
    models = {each["name"]: each for each in contest["models"]}
    best = [each for each in models.values() if each["rank"] == 1 and len(models) > 1]
    marks: dict[Any, Mark] = {name: "tied" for each in best for name in each["tied_with"]}
    marks.update((each["name"], "best") for each in best)

    def cell(model: Record) -> Cell:
        spread = "" if model.get("run_sd") is None else f"±{bare_share(model['run_sd'], metric)}"
        return Cell(bare_share(model["value"], metric), spread, mark=marks.get(model["name"], ""))

    return [cell(models[name]) if name in models else Cell(_GAP) for name in names]


def _numbers_of_runs(summary: Record, names: list[Any]) -> list[Cell]:
    """A range, if a model's slices differ in that."""
    numbers: dict[Any, set[int]] = {name: set() for name in names}
    for contest in (summary, *summary["slices"]):
        for model in contest["models"]:
            numbers[model["name"]].add(model.get("n_runs", 1))
    ranges = (sorted({min(own), max(own)}) if own else [] for own in numbers.values())
    return [Cell("-".join(map(str, ends))) for ends in ranges]


def _legend(summary: Record, cells: list[Cell]) -> list[tuple[Mark, str]]:
    """Of the signs that the table has."""
    best = "best" if summary.get("judges", True) else "highest"
    level = percent(summary["confidence"])
    meanings: dict[Mark, str] = {
        "best": f"the {best} in each column.",
        "tied": f"those that cannot be told apart from it ({level} confidence, Holm-adjusted).",
    }
    marks = {cell.mark for cell in cells}
    legend = [(mark, text) for mark, text in meanings.items() if mark in marks]
    if any(cell.doubt for cell in cells):
        legend.append(("", "A figure is the mean over a model's runs, ± their standard deviation."))
    if any(cell.text == _GAP for cell in cells):
        legend.append(("", "A dash is a gap: a model that lacks a slice has no mean or rank."))
    return legend
