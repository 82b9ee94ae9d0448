"""`Counts`: what every way of counting ends in, and what is saved, merged and reported."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._base.types import Array
from .._inputs.column import Column
from .._inputs.labels import NO_LABELS
from .._inputs.targets import shape_of
from .amounts import Amounts
from .options import Options
from .origin import NO_ORIGIN, Origin
from .table import PRED, TRUTH
from .tallies import RowNumbers, Tally, with_slice_axis

Key = tuple[Any, ...]


def model_axes(count: int) -> list[str]:
    return [f"{PRED}{at}" for at in range(count)]


class Rows(NamedTuple):
    """Rows that are kept as they are, where counting would lose what a metric needs.

    One label a row is a Column with the labels as its dictionary; the code of a prediction that
    was not made is NOTHING. Multilabel rows are targets. Scores are arrays, with NaN for a blank.
    Each of `keys` is the column behind one axis, such as SLICE or GROUP.
    """

    truth: Any
    answers: tuple[Any, ...]  # by model
    amounts: Amounts
    keys: Mapping[str, Column]

    @property
    def size(self) -> int:
        return shape_of(self.truth)[0]

    def only(self, rows: Array) -> "Rows":
        """Given their numbers."""
        answers = tuple(answer[rows] for answer in self.answers)
        keys = {axis: column[rows] for axis, column in self.keys.items()}
        return Rows(self.truth[rows], answers, self.amounts.only(rows), keys)


class Counts(NamedTuple):
    """All that counting came to. If it is sliced, `keys` has a column for each name in `by`, and
    the tally's SLICE axis holds places in those columns.

    Several `models` share one truth. Their labels have an axis each in the tally's cells, which
    hold numbers of rows; or else the tally is empty, and `rows` has them. `ignore` and `missing`
    have not yet applied, as the rows that drop out depend on which models are compared.
    """

    options: Options
    tally: Tally
    by: tuple[str, ...] = ()
    keys: tuple[Array, ...] = ()
    origin: Origin = NO_ORIGIN
    rows: Rows | None = None  # only where a metric needs them
    models: tuple[str, ...] = ()
    missing: str | None = None  # "wrong" or "drop", for the rows that some of `models` left blank

    @property
    def slices(self) -> int:
        return self.keys[0].size if self.keys else 0

    @property
    def slice_keys(self) -> list[Key]:
        return list(zip(*(column.tolist() for column in self.keys), strict=True))

    def without_scores(self) -> "Counts":
        options = self.options._replace(scoring=None, class_axis=None)
        return self._replace(options=options, tally=self.tally.without_scores())

    def without_predictions(self) -> "Counts":
        """Of scores, as `Scores` counts them: each row's prediction is its own truth."""
        scoring, cells = self.options.scoring, self.tally.cells
        if scoring is None or not scoring.predicted:
            return self
        options = self.options._replace(labels=NO_LABELS, scoring=scoring._replace(predicted=False))
        if PRED in cells.codes and cells.size:
            cells = cells.with_axis(PRED, cells[TRUTH]).merged().compact(TRUTH)
        return self._replace(options=options, tally=self.tally._replace(cells=cells))

    def row_numbers(self) -> RowNumbers:
        """Of each slice."""
        return with_slice_axis(self.tally).row_numbers(self.slices)
