"""Counts together with what they stand for, and the rules for adding them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import listed, shown
from .._base.types import Array
from .._inputs.labels import NO_LABELS, check_same_kind, positions, values_of
from .distinct import merge_cells
from .multilabel import merge_multilabel
from .tables import Cells, MultilabelCounts

WEIGHT_KINDS = ("none", "integer", "real")
NO_CELLS = Cells(NO_LABELS, NO_LABELS, NO_LABELS, NO_LABELS)
# Small tables wait to be merged until they outweigh the running total, which spreads the cost.
_WAITING_CELLS = 1 << 14
_CELLS_A_TABLE = 32  # what one table costs, beside its cells


class Options(NamedTuple):
    """How rows are counted. `labels` and `ignore` are empty where they were not given."""

    labels: Array = NO_LABELS
    ignore: Array = NO_LABELS
    multilabel: bool | None = None
    width: int | None = None  # of multilabel matrices whose columns go by position

    def check_kind(self, seen: Array, name: str) -> None:
        """Raises if `labels` or `ignore` could match none of the labels seen."""
        check_same_kind(self.labels, "labels", seen, name)
        check_same_kind(self.ignore, "ignore", seen, name)


class Tally(NamedTuple):
    """The counts of some rows. `n_samples` includes the unanswered ones, and no other extras."""

    table: Cells | MultilabelCounts = NO_CELLS
    n_samples: int = 0
    weights: str = "none"
    # Rows that lack a prediction and count as wrong, on the diagonal under their true label.
    unanswered: Cells = NO_CELLS
    n_unanswered: int = 0
    n_dropped: int = 0  # lacked a prediction, and were left out
    n_ignored: int = 0

    @property
    def size(self) -> int:
        table = self.table
        rows = table.rows if isinstance(table, MultilabelCounts) else table
        assert rows is not None
        return _CELLS_A_TABLE + table.labels.size + rows.amounts.size

    @property
    def example(self) -> Array:
        return (self.table.labels if self.table.labels.size else self.unanswered.labels)[:1]

    @property
    def total_weight(self) -> Any:
        if isinstance(self.table, MultilabelCounts):
            return self.table.total
        return self.table.amounts.sum().item() + self.unanswered.amounts.sum().item()


def split_unanswered(cells: Cells, keep: Array | bool = True) -> tuple[Cells, Cells]:
    """A tally's `table` and `unanswered`, from cells where no prediction is one past the labels."""
    absent = cells.pred == cells.labels.size
    lacking = keep & absent
    unanswered = replace(cells, pred=cells.truth).where(lacking) if lacking.any() else NO_CELLS
    return cells.where(keep & ~absent), unanswered


def merge_tallies(parts: Sequence[Tally]) -> Tally:
    if len(parts) == 1:
        return parts[0]
    return Tally(
        _merge([part.table for part in parts]),
        sum(part.n_samples for part in parts),
        max((part.weights for part in parts), key=WEIGHT_KINDS.index, default="none"),
        _merge([part.unanswered for part in parts]),
        sum(part.n_unanswered for part in parts),
        sum(part.n_dropped for part in parts),
        sum(part.n_ignored for part in parts),
    )


def _merge(tables: list[Any]) -> Any:
    tables = [each for each in tables if isinstance(each, MultilabelCounts) or each.amounts.size]
    if len(tables) <= 1:
        return tables[0] if tables else NO_CELLS
    return (merge_cells if isinstance(tables[0], Cells) else merge_multilabel)(tables)


class RunningTally:
    """A sum of tallies, to which adding costs the size of what is added."""

    __slots__ = ("_waiting_size", "example", "magnitude", "parts")

    def __init__(self) -> None:
        self.parts: list[Tally] = []
        self.example = NO_LABELS
        self.magnitude = 0.0
        self._waiting_size = 0

    def add(self, tally: Tally, name: str = "the new counts") -> None:
        """Raises, and changes nothing, if the tally does not go with the others."""
        check_same_kind(tally.example, name, self.example, "what was counted before")
        ours, theirs = self.example.dtype, tally.example.dtype
        if ours.kind in "mM" and theirs.kind in "mM" and ours != theirs:
            raise ValueError(f"{name} holds {theirs}, but {ours} was counted before; use one unit")
        magnitude = self.magnitude + (abs(tally.total_weight) if tally.weights == "real" else 0)
        if 4 * magnitude == np.inf:
            raise ValueError("the sum of sample_weight overflows a float; scale the weights down")
        self.magnitude = magnitude
        if not self.example.size:
            self.example = tally.example
        self._waiting_size += tally.size if self.parts else 0
        self.parts.append(tally)
        if self._waiting_size > max(_WAITING_CELLS, self.parts[0].size):
            self.total()

    def total(self) -> Tally:
        self.parts, self._waiting_size = [merge_tallies(self.parts)], 0
        return self.parts[0]

    def copy(self) -> "RunningTally":
        twin = RunningTally()
        twin.parts, twin._waiting_size = list(self.parts), self._waiting_size
        twin.example, twin.magnitude = self.example, self.magnitude
        return twin


def merge_options(first: Options, second: Options) -> Options:
    """The options of a sum. Counts with no option and no batch go with anything."""
    for blank, rest in ((first, second), (second, first)):
        if blank.multilabel is None and not blank.labels.size and not blank.ignore.size:
            return rest
    if {first.multilabel, second.multilabel} == {True, False}:
        raise ValueError("multilabel counts do not add to counts of one label a row")
    if values_of(first.ignore) != values_of(second.ignore):
        one, other = (
            shown(each.ignore[0]) if each.ignore.size else None for each in (first, second)
        )
        raise ValueError(f"counts with ignore={one} do not add to counts with ignore={other}")
    check_same_kind(first.labels, "one side's labels", second.labels, "the other's")
    if (
        first.labels.size != second.labels.size
        or (positions(first.labels, second.labels) < 0).any()
    ):
        one, other = (f"[{listed(o.labels)}]" if o.labels.size else None for o in (first, second))
        raise ValueError(
            f"counts with labels={one} do not add to counts with labels={other}, as their "
            "averages run over different classes; give both the same labels"
        )
    if None not in (first.width, second.width) and first.width != second.width:
        raise ValueError(
            f"multilabel counts of {first.width} columns do not add to counts of {second.width}"
        )
    multilabel = second.multilabel if first.multilabel is None else first.multilabel
    return first._replace(multilabel=multilabel, width=first.width or second.width)
