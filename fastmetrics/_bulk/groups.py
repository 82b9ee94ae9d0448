"""Streamed counts of single labels: the distinct rows of some columns, whatever their types."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import listed
from .._base.types import Array
from .._counting.batches import Amounts
from .._counting.distinct import distinct_rows
from .._counting.pairs import count_cells
from .._inputs.column import Column, check_codes
from .._readers.batch import Coded

MOST_CLASSES = 2_000_000
MOST_SLICES = 250_000
_WAITING_ROWS = 1 << 16


class Rows(NamedTuple):
    """Distinct rows of codes, with how many each stands for and, if weighted, their weight."""

    codes: list[Array]
    counts: Array
    weights: Array | None

    @classmethod
    def of(cls, codes: Sequence[Array], counts: Array | None, weights: Array | None) -> "Rows":
        """Sorted."""
        distinct, totals = distinct_rows(codes, counts)
        if totals.dtype.kind == "f":
            raise ValueError("--count adds up to more than 2**62 rows")
        return cls(distinct, totals, None if weights is None else distinct_rows(codes, weights)[1])

    def only(self, keep: Array | slice) -> "Rows":
        weights = None if self.weights is None else self.weights[keep]
        return Rows([codes[keep] for codes in self.codes], self.counts[keep], weights)

    def starts(self, columns: int) -> Array:
        """Where each run of rows begins that agree in the first columns."""
        changes = np.any([codes[1:] != codes[:-1] for codes in self.codes[:columns]], axis=0)
        return np.flatnonzero(np.concatenate([[bool(self.counts.size)], changes]))


def check_slices(count: int) -> None:
    if count > MOST_SLICES:
        raise ValueError(
            f"--by gives more than the limit of {MOST_SLICES:,} slices; is it a column of ids, "
            "times or measurements?"
        )


class Groups:
    """The first `slicing` columns are those of `by`, and the others hold labels."""

    def __init__(self, width: int, slicing: int) -> None:
        self.slicing = slicing
        self.numbering: list[dict[Any, int]] = [{} for _ in range(width)]
        self._parts: list[Rows] = []
        self._waiting = 0

    @classmethod
    def of(cls, columns: Sequence[Coded], slicing: int, amounts: Amounts) -> "Groups":
        if len(columns) == 2 and amounts.kind == "none":  # the kernel's own job
            sides = [Column("a column", column.codes) for column in columns]
            cells = count_cells(sides[0], sides[1], amounts.counts)
            rows = Rows([cells.labels[cells.truth], cells.labels[cells.pred]], cells.amounts, None)
        else:
            weights = None if amounts.kind == "none" else amounts.weights
            rows = Rows.of([column.codes for column in columns], amounts.counts, weights)
        groups = cls(len(columns), slicing)
        groups._add(rows.only(rows.counts > 0), [column.entries for column in columns])
        return groups

    def emptied(self) -> "Groups":
        return Groups(len(self.numbering), self.slicing)

    def absorb(self, other: "Groups") -> None:
        entries = other.entries()
        for rows in other._parts:
            self._add(rows, entries)
        if self._waiting > max(_WAITING_ROWS, self._parts[0].counts.size if self._parts else 0):
            self.rows()

    def _add(self, rows: Rows, entries: Sequence[Sequence[Any]]) -> None:
        renumbered = []
        for at, (codes, values) in enumerate(zip(rows.codes, entries, strict=True)):
            check_codes("a column", codes, len(values))
            numbering = self.numbering[at]
            used = np.flatnonzero(np.bincount(codes))
            numbers = np.zeros(len(values), np.int32)
            numbers[used] = [
                numbering.setdefault(values[code], len(numbering)) for code in used.tolist()
            ]
            renumbered.append(numbers[codes])
            if at < self.slicing:
                check_slices(len(numbering))
            elif len(numbering) > MOST_CLASSES:
                raise ValueError(
                    f"there are more than the limit of {MOST_CLASSES:,} different labels (such as "
                    f"{listed([values[code] for code in used[:3]])}), which looks like a column of "
                    "ids or probabilities"
                )
        self._waiting += (rows.counts.size + 64) * bool(self._parts)
        self._parts.append(rows._replace(codes=renumbered))

    def entries(self) -> list[list[Any]]:
        return [list(numbering) for numbering in self.numbering]

    def rows(self) -> Rows:
        parts, none = self._parts, np.empty(0, np.int64)
        if not parts:
            return Rows([none] * len(self.numbering), none, None)
        weights = [part.weights for part in parts if part.weights is not None]
        rows = Rows.of(
            [np.concatenate(codes) for codes in zip(*(part.codes for part in parts), strict=True)],
            np.concatenate([part.counts for part in parts]),
            np.concatenate(weights) if weights else None,
        )
        if self.slicing:
            check_slices(rows.starts(self.slicing).size)
        self._parts, self._waiting = (
            [rows._replace(codes=[c.astype(np.int32) for c in rows.codes])],
            0,
        )
        return self._parts[0]
