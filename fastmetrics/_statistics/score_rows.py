"""Estimates from one model's scores as rows, with a spread that pairs with other models'."""

from typing import NamedTuple

from .._counting.counts import Rows
from .._counting.options import Options
from .._metrics.named import Named
from .intervals import Estimate, Resampling

ROW = "row"


class ScoredRows(NamedTuple):
    """One model's part in some `Rows`, none of them blank or ignored.

    The units of its spread are the codes of the GROUP key. Without one they are the rows, and if
    those are one slice of more, a ROW key has their numbers among all.
    """

    rows: Rows
    options: Options
    model: int = 0


def estimate_on_rows(named: Named, scored: ScoredRows, resampling: Resampling) -> Estimate:
    raise NotImplementedError
