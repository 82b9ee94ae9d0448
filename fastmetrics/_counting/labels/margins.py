"""A tally without its cells: what most metrics need, at a size that follows the classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ..._inputs.labels import union
from ..amounts import EXACT_LIMIT
from ..table import PRED, TRUTH, all_alike
from ..tallies import CELLS_A_TALLY, RowNumbers, Tally
from .outcomes import outcomes_of


class Margins(NamedTuple):
    """They add as their tallies do, and end with the same labels."""

    labels: Array
    sums: Array  # a row each for tp, fp and fn
    numbers: RowNumbers
    magnitude: float  # no sum of cells is further from zero

    @property
    def size(self) -> int:
        return CELLS_A_TALLY + self.labels.size

    @property
    def exact(self) -> bool:
        """Past this, integers may have wrapped, and only the cells know to turn into floats."""
        return 2 * self.magnitude < EXACT_LIMIT


def margins_of(tally: Tally) -> Margins | None:
    """None unless the tally is one whole, with one truth and one prediction in every row."""
    cells = tally.cells
    if tally.sums or cells.codes.keys() != {TRUTH, PRED}:
        return None
    if (numbers := tally.row_numbers()).n_unanswered:
        return None
    counts = outcomes_of(cells)
    magnitude = float(abs(cells.amounts).sum(dtype=float))
    return Margins(cells.labels, np.array([counts.tp, counts.fp, counts.fn]), numbers, magnitude)


def add_margins(parts: Sequence[Margins]) -> Margins:
    filled = [part for part in parts if part.labels.size] or parts[:1]
    own = [part.labels for part in filled]
    labels, indices = (own[0], None) if all_alike(own) else union(own)
    sums = np.zeros((3, labels.size), np.result_type(*{part.sums.dtype for part in filled}))
    with np.errstate(over="ignore", invalid="ignore"):  # such sums are not `exact`
        for at, part in enumerate(filled):
            sums[:, slice(None) if indices is None else indices[at]] += part.sums
    numbers = RowNumbers(*map(sum, zip(*(part.numbers for part in parts), strict=True)))
    return Margins(labels, sums, numbers, sum(part.magnitude for part in parts))
