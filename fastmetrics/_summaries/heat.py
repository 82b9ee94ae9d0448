"""Chooses what a heatmap shows."""

import numpy as np

from .._base.types import Array
from .._counting.ordered import OrderedCounts
from .._counting.table import PRED, TRUTH, Table, sum_by
from .._formulas.tablewide import normalised, two_by_two
from .._inputs.labels import values_of
from .._render.heatmap import Heat
from .._render.names import name_of
from .labels import weakest_first
from .order import class_sequence


def _chosen_classes(cells: Table, weakest: Array, most: int) -> Array:
    """The weakest classes, each with the class that it is most often taken for."""
    chosen: dict[int, None] = {}
    for place in weakest[:most].tolist():
        chosen[place] = None
        misses = np.flatnonzero((cells[TRUTH] == place) & (cells[PRED] != place))
        if misses.size:
            chosen[int(cells[PRED][misses[np.argmax(cells.amounts[misses])]])] = None
    return np.sort(list(chosen)[:most])


def heat_of(ordered: OrderedCounts, most: int) -> Heat:
    ordered.options.task.check_classes("a heatmap")
    size = ordered.labels.size
    if ordered.multilabel:
        indices = np.sort(weakest_first(ordered)[:most])
        # Reversed, each label's matrix reads: found, missed; false alarm, rightly left out.
        counts = two_by_two(ordered.counts)[indices, ::-1, ::-1]
        names = [name_of(label) for label in values_of(ordered.labels[indices])]
        title = (
            f"The {most} weakest of {ordered.averaged:,} labels" if ordered.averaged > most else ""
        )
        columns = ["found", "missed", "false alarm", "rightly absent"]
        shares = normalised(counts, "true").reshape(-1, 4)
        return Heat(names, columns, counts.reshape(-1, 4), shares, title, ("Outcome", "Label"))
    cells = ordered.cells
    indices = (
        np.arange(size) if size <= most else _chosen_classes(cells, weakest_first(ordered), most)
    )
    indices = indices[class_sequence(ordered.options, values_of(ordered.labels[indices]))]
    shown = indices.size
    moved = np.full(size, shown)  # every other class shares the last row and column
    moved[indices] = np.arange(shown)
    flat = sum_by(
        moved[cells[TRUTH]] * (shown + 1) + moved[cells[PRED]], cells.amounts, (shown + 1) ** 2
    )
    # Spurious entities have a row, though their truth is no class.
    rows = np.count_nonzero(indices < (size if ordered.options.entities else ordered.classes))
    counts = flat.reshape(shown + 1, shown + 1)[:rows, : shown + (shown < size)]
    names = [name_of(label) for label in values_of(ordered.labels[indices])]
    title = f"{rows} of {ordered.classes:,} classes: the weakest, and what they are taken for"
    if shown == size:
        return Heat(names[:rows], names, counts, normalised(counts, "true"))
    return Heat(names[:rows], [*names, "(any other)"], counts, normalised(counts, "true"), title)
