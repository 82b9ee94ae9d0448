"""`Counts`: what every way of counting ends in, and what is saved, merged and reported."""

import itertools
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from .._inputs.column import Column
from .._inputs.labels import NO_LABELS, positions
from .._inputs.targets import LabelSets, shape_of
from .amounts import Amounts, combine
from .options import Options
from .origin import NO_ORIGIN, Origin
from .runs import Run, by_model
from .table import GROUP, NOTHING, PRED, SLICE, TRUTH
from .tallies import STATUS, RowNumbers, RowStatus, Tally, with_slice_axis

Key = tuple[Any, ...]
BARE_KEY = "slice"  # the name of a slicing column that came with none
ROW = "row"  # an axis that numbers kept rows, where they are independent


def model_axes(count: int) -> list[str]:
    return [f"{PRED}{at}" for at in range(count)]


class Rows(NamedTuple):
    """Rows that are kept as they are, where counting would lose what a metric needs.

    One label a row is a Column with the labels as its dictionary; the code of a prediction that
    was not made is NOTHING. Multilabel rows are targets: a blank is `absent` from label sets, or
    a row of NOTHING in a matrix. Scores are arrays, with NaN for a blank.
    Each of `keys` is the column behind one axis, such as SLICE or GROUP.
    """

    truth: Any
    answers: tuple[Any, ...]  # by model
    amounts: Amounts
    keys: Mapping[str, Column]

    @classmethod
    def of_marks(cls, marks: Sequence[Array]) -> "Rows":
        """From each model's 1 for right and 0 for wrong. The truth is then always 1."""
        answers = [Column("marks", each.astype(np.int8), np.array([0, 1])) for each in marks]
        truth = answers[0].with_values(np.ones_like(answers[0].values))
        return cls(truth, tuple(answers), combine(None, None), {})

    @property
    def size(self) -> int:
        return shape_of(self.truth)[0]

    @property
    def repeats(self) -> Array:
        """How many rows each stands for."""
        return np.ones(self.size, np.int64) if self.amounts.counts is None else self.amounts.counts

    def codes(self, axis: str) -> Array | None:
        return self.keys[axis].values if axis in self.keys else None

    def with_axis(self, axis: str, codes: Array) -> "Rows":
        return self._replace(keys={**self.keys, axis: Column(axis, codes)})

    def blank(self, model: int) -> Array:
        """Marks the rows that the model at this place left without an answer."""
        answer = self.answers[model]
        if isinstance(answer, LabelSets):
            return np.zeros(self.size, bool) if answer.absent is None else answer.absent
        blank = answer.values == NOTHING if isinstance(answer, Column) else np.isnan(answer)
        return blank if blank.ndim == 1 else blank.any(axis=1)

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

    Each run of training is one of `models`, and `runs` then says whose it is. In its `gaps`, the
    slices that it has no rows for, a model holds another's answers, so that no row is blank there.
    """

    options: Options
    tally: Tally
    by: tuple[str, ...] = ()
    keys: tuple[Array, ...] = ()
    origin: Origin = NO_ORIGIN
    rows: Rows | None = None  # only where a metric needs them
    models: tuple[str, ...] = ()
    missing: str | None = None  # "wrong" or "drop", for the rows that some of `models` left blank
    runs: tuple[Run, ...] = ()
    gaps: tuple[tuple[str, Key], ...] = ()  # a model, and a slice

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
        options = self.options._replace(
            labels=NO_LABELS,
            listed=NO_LABELS,
            threshold=NO_LABELS,
            threshold_labels=NO_LABELS,
            classes=NO_LABELS,
            scoring=scoring._replace(predicted=False, together=False),
        )
        statuses = self.tally.statuses
        unanswered = statuses[STATUS] == RowStatus.UNANSWERED
        if unanswered.any():
            statuses = statuses.with_axis(
                STATUS, np.where(unanswered, RowStatus.ANSWERED, statuses[STATUS])
            ).merged()
        if options.multilabel and cells.labels.size:  # alone, scores keep their names to themselves
            indices = positions(scoring.columns, cells.labels)
            cells = cells.relabel(TRUTH, np.arange(scoring.columns.size), indices)
        if PRED in cells.codes and cells.size:
            cells = cells.with_axis(PRED, cells[TRUTH]).merged().compact(TRUTH)
        return self._replace(
            options=options, tally=self.tally._replace(cells=cells, statuses=statuses)
        )

    def row_numbers(self) -> RowNumbers:
        """Of each slice."""
        return with_slice_axis(self.tally).row_numbers(self.slices)

    # The methods below are for several models.

    @property
    def joint(self) -> Rows:
        """The rows that were kept, or else a row for each cell, which stands for all of its own."""
        if self.rows is not None:
            return self.rows
        cells = self.tally.cells
        truth, *answers = (
            Column(axis, cells[axis] if cells.size else NO_LABELS, cells.labels)
            for axis in (TRUTH, *model_axes(len(self.models)))
        )
        keys = {axis: Column(axis, cells[axis]) for axis in (SLICE, GROUP) if axis in cells.codes}
        return Rows(truth, tuple(answers), combine(cells.amounts, None), keys)

    def with_rows(self, rows: Rows) -> "Counts":
        return self._replace(tally=Tally(), rows=rows)

    def where(self, keep: Array) -> "Counts":
        """Only the joint rows that a mask marks."""
        return self if keep.all() else self.with_rows(self.joint.only(np.flatnonzero(keep)))

    @property
    def all_runs(self) -> tuple[Run, ...]:
        """One for each of `models`, even if none was given as runs."""
        return self.runs or tuple(map(Run, self.models))

    def of_models(self, *names: str) -> "Counts":
        """With all of their runs."""
        runs = by_model(self.all_runs)
        return self._of_runs([run for name in names for run in runs[name]])

    def each_run(self) -> list["Counts"]:
        return [self._of_runs([run]) for run in self.all_runs]

    def _of_runs(self, runs: Sequence[Run]) -> "Counts":
        rows, titles = self.joint, tuple(run.title for run in runs)
        answers = tuple(rows.answers[self.models.index(title)] for title in titles)
        counts = self.with_rows(rows._replace(answers=answers))
        return counts._replace(models=titles, runs=tuple(runs) if self.runs else ())

    def blank(self) -> Array:
        """Marks the joint rows that any model left without an answer."""
        rows = self.joint
        return np.any([rows.blank(at) for at in range(len(self.models))], axis=0)

    def answered(self) -> "Counts":
        """Without the rows that `missing` drops, which are those that any model left blank."""
        return self.where(~self.blank()) if self.missing == "drop" else self

    def each_slice(self, skipped: Container[Key] = ()) -> Iterator[tuple[Key, "Counts"]]:
        rows = self.joint
        if (slices := rows.codes(SLICE)) is None:
            return
        order = np.argsort(slices, kind="stable")
        starts = slices[order].searchsorted(np.arange(self.slices + 1))
        unsliced = self.summed_over(SLICE)
        for key, (start, stop) in zip(self.slice_keys, itertools.pairwise(starts), strict=True):
            if key not in skipped:
                yield key, unsliced.with_rows(unsliced.joint.only(order[start:stop]))

    def summed_over(self, axis: str) -> "Counts":
        """Rows that become equal stay apart until they are counted."""
        rows = self.joint
        keys = {other: column for other, column in rows.keys.items() if other != axis}
        counts = self.with_rows(rows._replace(keys=keys))
        return counts._replace(by=(), keys=()) if axis == SLICE else counts
