"""Sums that grow batch by batch, at a cost that follows what is added."""

import copy
import os
import threading
from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar

import numpy as np

from .. import _core
from .._inputs.labels import NO_LABELS, NUMBERS, check_same_kind, kind_of
from .amounts import EXACT_LIMIT
from .arranged import Arranged
from .batches import tally_counter
from .decoding import plain_batch
from .groups import with_new_groups
from .margins import Margins, add_margins, margins_of
from .options import Options, merge_options
from .slicing import Parts, with_slice_axis
from .table import GROUP
from .tallies import Tally, add_tallies

# Small parts wait to be merged until they outweigh the running total, which spreads the cost.
_WAITING_CELLS = 1 << 14

# One lock for all accumulators, so that a fork can wait for it: a child that inherited a held
# lock would hang. Only small batches are counted inside it.
LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release
    )


class Sized(Protocol):
    @property
    def size(self) -> int: ...


Part = TypeVar("Part", bound=Sized)


class RunningSum(Generic[Part]):
    def __init__(self, add_up: Callable[[Sequence[Part]], Part]) -> None:
        self._add_up, self._waiting = add_up, 0
        self.parts: list[Part] = []

    def add(self, part: Part) -> None:
        self._waiting += part.size if self.parts else 0
        self.parts.append(part)
        if self._waiting > _WAITING_CELLS and self._waiting > self.parts[0].size:
            self.total()

    def fork(self) -> "RunningSum[Part]":
        twin = copy.copy(self)
        twin.parts = list(self.parts)
        return twin

    def total(self) -> Part:
        self.parts, self._waiting = [self._add_up(self.parts)], 0
        return self.parts[0]

    def total_later(self) -> Callable[[], Part]:
        """A function that gives the present total, whatever has been added by then."""
        parts, count = self.parts, len(self.parts)

        def total() -> Part:
            with LOCK:
                unchanged = self.parts is parts and len(parts) == count
                return self.total() if unchanged else self._add_up(parts[:count])

        return total


class Accumulator:
    """A running sum of tallies under one set of options, which threads may share.

    Small batches of plain integers gather in a compiled table, which becomes one more tally at the
    next read. From the first read of several tallies on, their margins are summed beside them, so
    that reading after each batch does not merge the cells each time.
    """

    def __init__(
        self, options: Options, tally: Tally | None = None, *, keys_typed_later: bool = False
    ) -> None:
        self._keys_typed_later = keys_typed_later
        self.options, self.example = options, NO_LABELS
        self._sum = RunningSum(add_tallies)
        self._magnitude, self._rows, self._grouping, self._sentences = 0.0, 0, "", 0
        self._parts: Parts | None = None
        self._arranged: dict[int | None, Arranged] = {}
        self._margins: RunningSum[Margins] | None = None
        self._counter, self._takes_integers = _core.RunningCounter(), False
        if tally is not None:
            self.add(tally, options)

    def count(self, y_true: object, y_pred: object) -> bool:
        """Adds a batch if it needs no check, and says whether it did. The caller holds LOCK."""
        if not self._takes_integers:
            return False
        sides = (
            plain_batch(y_true, y_pred, self.options) if self.options.decodes else (y_true, y_pred)
        )
        return sides is not None and self._counter.add(*sides)

    def add(self, tally: Tally, options: Options, name: str = "the new counts") -> None:
        """Raises, and changes nothing, if the tally does not go with the others."""
        with LOCK:
            options = merge_options(self.options, options)
            coming = tally.example
            example = self.example if self.example.size else coming
            check_same_kind(coming, name, example, "what was counted before")
            options.check_kind(example, name if example is not self.example else "the other side")
            ours, theirs = example.dtype, coming.dtype
            if ours.kind in "mM" and theirs.kind in "mM" and ours != theirs:
                raise ValueError(f"{name} holds {theirs}, but {ours} came before; use one unit")
            grouping = self._checked_grouping(tally)
            magnitude = self._magnitude + (tally.weights == "real" and abs(tally.total_weight))
            if 4 * magnitude == np.inf:
                raise ValueError(
                    "the sum of sample_weight overflows a float; scale the weights down"
                )
            rows = self._rows + sum(tally.fates.amounts.tolist())
            if rows + self._counter.rows >= 2**63:
                raise ValueError("the counts add up to more than the limit of 2**63 rows")
            if options.entities and grouping:
                tally, self._sentences = with_new_groups(tally, self._sentences)
            self._append(tally)
            self.options, self.example = options, example
            self._magnitude, self._rows = magnitude, rows
            self._grouping = grouping
            # What has passed the checks above vouches for any integers that follow.
            numbers = bool(example.size) and kind_of(example) == NUMBERS and not self._grouping
            self._takes_integers = numbers and options.multilabel is False and rows < EXACT_LIMIT

    def fork(self) -> "Accumulator":
        """A copy that shares the parts, so that `total += batch` costs only the batch."""
        with LOCK:
            self._empty_counter()
            twin = copy.copy(self)
            twin._sum, twin._margins = self._sum.fork(), self._margins and self._margins.fork()
            twin._counter, twin._arranged = _core.RunningCounter(), {}
            return twin

    def _checked_grouping(self, tally: Tally) -> str:
        """What the keys of the groups are, with this tally added; empty if there are none."""
        if not tally.fates.size:
            return self._grouping
        first = tally.fates.values_on(GROUP)[0] if tally.grouped else None
        coming = (
            ""
            if first is None
            else "text"
            if isinstance(first, str) or self._keys_typed_later
            else "numbers"
        )
        if not self._rows or coming == self._grouping:
            return coming
        if coming and self._grouping:
            raise ValueError(
                f"these groups are {coming}, but {self._grouping} came before, so a group could be "
                "split in two; pass one type"
            )
        raise ValueError(
            "counts with groups do not add to counts without, as the interval of the sum would be "
            "unknown; pass groups (--groups) for all rows or for none"
        )

    def _append(self, tally: Tally) -> None:
        # The margins are put back last, so that an interruption cannot leave them out of step.
        margins, self._margins = self._margins, None
        self._parts, self._arranged = None, {}
        self._sum.add(tally)
        if margins is not None and (more := margins_of(tally)) is not None:
            margins.add(more)
            self._margins = margins

    def _empty_counter(self) -> None:
        if rows := self._counter.rows:
            tally = tally_counter(self._counter, self.options)
            self._counter, self._rows = _core.RunningCounter(), self._rows + rows
            self._append(tally)

    def _whole(self) -> Arranged:
        if self._margins is None and len(self._sum.parts) > 1:
            each = [part for part in map(margins_of, self._sum.parts) if part is not None]
            if len(each) == len(self._sum.parts):
                margins = RunningSum(add_margins)
                margins.add(add_margins(each))
                self._margins = margins
        if self._margins is not None and (total := self._margins.total()).exact:
            return Arranged((total, self._sum.total_later()), self.options)
        return Arranged(self._sum.total(), self.options)

    def parts(self, slice_: int | None = None) -> list[Tally]:
        """What adds up to the whole, or to one slice, with no more merging than that needs."""
        with LOCK:
            self._empty_counter()
            if slice_ is None:
                return list(self._sum.parts)
            self._parts = self._parts or Parts(with_slice_axis(self._sum.total()), self.options)
            return [self._parts[slice_]]

    def arranged(self, slice_: int | None = None) -> Arranged:
        with LOCK:
            self._empty_counter()
            if slice_ not in self._arranged:
                self._arranged[slice_] = (
                    self._whole()
                    if slice_ is None
                    else Arranged(self.parts(slice_)[0], self.options)
                )
            return self._arranged[slice_]
