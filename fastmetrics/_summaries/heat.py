"""Chooses what a heatmap shows."""

import numpy as np

from .._base.types import Array
from .._counting.arranged import Arranged
from .._counting.table import PRED, TRUTH, Table, sum_by
from .._formulas.tablewide import normalised, two_by_two
from .._inputs.labels import values_of
from .._render.heatmap import Heat
from .._render.names import name_of
from .labels import weakest_first


def _chosen_classes(cells: Table, weakest: Array, most: int) -> Array:
    """The weakest classes, each with the class that it is most often taken for."""
    chosen: dict[int, None] = {}
    for place in weakest[:most].tolist():
        chosen[place] = None
        misses = np.flatnonzero((cells[TRUTH] == place) & (cells[PRED] != place))
        if misses.size:
            chosen[int(cells[PRED][misses[np.argmax(cells.amounts[misses])]])] = None
    return np.sort(list(chosen)[:most])


def heat_of(arranged: Arranged, most: int) -> Heat:
    arranged.options.task.check_classes("a heatmap")
    size = arranged.labels.size
    if arranged.multilabel:
        places = np.sort(weakest_first(arranged)[:most])
        # Reversed, each label's matrix reads: found, missed; false alarm, rightly left out.
        counts = two_by_two(arranged.counts)[places, ::-1, ::-1]
        names = [name_of(label) for label in values_of(arranged.labels[places])]
        title = (
            f"The {most} weakest of {arranged.averaged:,} labels"
            if arranged.averaged > most
            else ""
        )
        columns = ["found", "missed", "false alarm", "rightly absent"]
        shares = normalised(counts, "true").reshape(-1, 4)
        return Heat(names, columns, counts.reshape(-1, 4), shares, title, ("Outcome", "Label"))
    cells = arranged.cells
    places = (
        np.arange(size) if size <= most else _chosen_classes(cells, weakest_first(arranged), most)
    )
    shown = places.size
    moved = np.full(size, shown)  # every other class shares the last row and column
    moved[places] = np.arange(shown)
    flat = sum_by(
        moved[cells[TRUTH]] * (shown + 1) + moved[cells[PRED]], cells.amounts, (shown + 1) ** 2
    )
    # Spurious entities have a row, though their truth is no class.
    rows = np.count_nonzero(places < (size if arranged.options.entities else arranged.classes))
    counts = flat.reshape(shown + 1, shown + 1)[:rows, : shown + (shown < size)]
    names = [name_of(label) for label in values_of(arranged.labels[places])]
    title = f"{rows} of {arranged.classes:,} classes: the weakest, and what they are taken for"
    if shown == size:
        return Heat(names[:rows], names, counts, normalised(counts, "true"))
    return Heat(names[:rows], [*names, "(any other)"], counts, normalised(counts, "true"), title)
