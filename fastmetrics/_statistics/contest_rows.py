"""What a comparison is given: the rows with each model's answers, and the rules."""

from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Label
from .._counting.amounts import Amounts
from .._counting.options import Options
from .._inputs.labels import NO_LABELS
from .._metrics.named import Named
from .intervals import Resampling


class Rules(NamedTuple):
    named: Named
    options: Options
    pos_label: Label
    resampling: Resampling
    missing: str | None = None
    marks: bool = False  # whether the answers only say if they were right, so there are no classes


class Rows(NamedTuple):
    """Single labels are places in `labels`, or NOTHING, and equal rows may be summed beforehand,
    unless they have weights and no groups. Multilabel rows are targets. With scores, `truth` marks
    the positive rows. `groups` and `slices` are places among sorted keys."""

    truth: Any
    answers: dict[str, Any]
    amounts: Amounts
    size: int
    labels: Array = NO_LABELS
    groups: Array | None = None
    slices: Array | None = None
    independent: bool = False  # whether the groups only stand in for rows that have none
    numbers: Array | None = None  # of the rows among all, if these are some of them

    @property
    def counts(self) -> Array:
        return np.ones(self.size, np.int64) if self.amounts.counts is None else self.amounts.counts

    @property
    def multilabel(self) -> bool:
        return not isinstance(self.truth, np.ndarray)

    def only(self, rows: Array) -> "Rows":
        """Given their numbers."""
        return self._replace(
            truth=self.truth[rows],
            answers={name: answer[rows] for name, answer in self.answers.items()},
            amounts=self.amounts.only(rows),
            size=rows.size,
            groups=None if self.groups is None else self.groups[rows],
            slices=None if self.slices is None else self.slices[rows],
            numbers=rows,
        )
