"""Sums that grow batch by batch, at a cost that follows what is added.

Ctrl-C can strike between any two lines. So a change is worked out on the side, and then takes
effect in one call that runs no Python code.
"""

import copy
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from .. import _core
from .._base.types import Array
from .._inputs.labels import NO_LABELS, NUMBERS, check_same_kind, kind_of
from .amounts import EXACT_LIMIT
from .backlog import Backlog, SmallBatch
from .groups import kind_of_groups, with_new_groups
from .labels.batches import tally_counter
from .labels.decoding import plain_batch
from .labels.margins import Margins, add_margins, margins_of
from .options import Options, merge_options
from .ordered import OrderedCounts
from .slicing import Parts, with_images, with_keys_repeated
from .table import GROUP
from .tallies import STATUS, Tally, add_tallies, with_slice_axis

# Small parts wait to be merged until they outweigh the running total, which spreads the cost.
_WAITING_CELLS = 1 << 14

# One lock for all accumulators, so that a fork can wait for it: a child that inherited a held
# lock would hang. Only small batches, and the backlogs of them, are counted inside it.
LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release
    )


def run_to_the_end(change: Callable[[], None]) -> None:
    """For a change of several steps, each of which does no harm if it is repeated."""
    try:
        change()
    except BaseException:
        change()
        raise


class Sized(Protocol):
    @property
    def size(self) -> int: ...


Part = TypeVar("Part", bound=Sized)


class RunningSum(Generic[Part]):
    def __init__(self, add_up: Callable[[Sequence[Part]], Part]) -> None:
        self._add_up = add_up
        # Pairs of a part and the chain before it, so that sums can share their earlier parts.
        self._chain: tuple[Part, Any] | None = None
        self._room = 0  # for more cells, until the parts are merged

    @property
    def parts(self) -> list[Part]:
        parts, chain = [], self._chain
        while chain:
            part, chain = chain
            parts.append(part)
        return parts[::-1]

    @property
    def in_parts(self) -> bool:
        return bool(self._chain and self._chain[1])

    def add(self, part: Part) -> None:
        self._room = self._room - part.size if self._chain else max(part.size, _WAITING_CELLS)
        self._chain = part, self._chain
        if self._room < 0:
            self.total()

    def plus(self, part: Part) -> "RunningSum[Part]":
        """Leaves this sum as it is."""
        grown = RunningSum(self._add_up)
        grown._chain, grown._room = self._chain, self._room
        grown.add(part)
        return grown

    def total(self) -> Part:
        total = self._add_up(self.parts)
        self._chain, self._room = (total, None), max(total.size, _WAITING_CELLS)
        return total


class Accumulator:
    """A running sum of tallies under one set of options, which threads may share.

    Small batches of plain integers gather in a compiled table, which becomes one more tally at the
    next read. Other small batches wait in a `Backlog`, until then or until it is full. From the
    first read of several tallies on, their margins are summed beside them, so that reading after
    each batch does not merge the cells each time.
    """

    def __init__(
        self, options: Options, tally: Tally | None = None, *, keys_typed_later: bool = False
    ) -> None:
        self._keys_typed_later = keys_typed_later
        self.options, self.example = options, NO_LABELS
        self._sum = RunningSum(add_tallies)
        self._magnitude, self._rows, self._grouping, self._sentences = 0.0, 0, "", 0
        self._parts: Parts | None = None
        self._ordered: dict[int | None, OrderedCounts] = {}
        self._margins: RunningSum[Margins] | None = None
        self._counter, self._takes_integers = _core.RunningCounter(), False
        self.backlog: Backlog | None = None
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

    def read(self, batch: SmallBatch | None) -> dict[str, Array] | None:
        """The arrays for `after_deferring`, if the batch may wait. This needs no lock."""
        backlog = self.backlog
        return backlog.read(batch) if batch and backlog else None

    def after_deferring(
        self, batch: SmallBatch, arrays: dict[str, Array]
    ) -> tuple[Backlog, int] | None:
        """The backlog, and the `rows` that add the batch to it. None if the batch must be counted
        at once. The caller holds LOCK."""
        if self.backlog and not self.backlog.has_room(batch.rows):
            self._count_backlog(more_to_come=True)
        backlog = self.backlog
        if backlog is None or backlog.form != batch.form:  # another thread has added
            return None
        return (backlog, rows) if (rows := backlog.write(arrays)) else None

    def keep_first(self, batch: SmallBatch) -> None:
        """If this batch is all that has been counted, its rows wait too. To count them again with
        the next ones costs half of what it would to merge their bins. The caller holds LOCK."""
        if self._rows != batch.rows or not (backlog := self.backlog) or backlog.rows:
            return
        if (arrays := backlog.read(batch)) and (rows := backlog.write(arrays)):
            vars(backlog).update(rows=rows, counted=rows)

    def add(
        self,
        tally: Tally,
        options: Options,
        name: str = "the new counts",
        batch: SmallBatch | None = None,
    ) -> None:
        """Raises, and changes nothing, if the tally does not go with the others. If it is of a
        small batch, others of that form may then wait."""
        with LOCK:
            vars(self).update(self.after_adding(tally, options, name, batch))

    def after_adding(
        self, tally: Tally, options: Options, name: str, batch: SmallBatch | None = None
    ) -> dict[str, Any]:
        """The attributes that `add` would set. The caller holds LOCK."""
        self._count_backlog()
        changes = self._after_checking(tally, options, name)
        if batch is None or changes["_rows"] >= EXACT_LIMIT:
            return changes | {"backlog": None}
        return changes | {"backlog": Backlog(batch, tally, changes["options"])}

    def _after_checking(self, tally: Tally, options: Options, name: str) -> dict[str, Any]:
        images = self._images_with(tally, options)
        options = with_images(merge_options(self.options, options), images)
        coming = tally.example
        example = self.example if self.example.size else coming
        check_same_kind(coming, name, example, "what was counted before")
        options.check_kind(example, name if example is not self.example else "the other side")
        ours, theirs = example.dtype, coming.dtype
        if ours.kind in "mM" and theirs.kind in "mM" and ours != theirs:
            raise ValueError(f"{name} holds {theirs}, but {ours} came before; use one unit")
        grouping, sentences = self._checked_grouping(tally), self._sentences
        magnitude = self._magnitude + (tally.weights == "real" and abs(tally.total_weight))
        if 4 * magnitude == np.inf:
            raise ValueError("the sum of sample_weight overflows a float; scale the weights down")
        rows = self._rows + sum(tally.statuses.amounts.tolist())
        if rows + self._counter.rows >= 2**63:
            raise ValueError("the counts add up to more than the limit of 2**63 rows")
        if options.entities and grouping:
            tally, sentences = with_new_groups(tally, sentences)
        # What has passed the checks above vouches for any integers that follow.
        numbers = bool(example.size) and kind_of(example) == NUMBERS and not grouping
        return self._after_appending(tally) | {
            "options": options,
            "example": example,
            "_magnitude": magnitude,
            "_rows": rows,
            "_grouping": grouping,
            "_sentences": sentences,
            "_takes_integers": numbers and options.multilabel is False and rows < EXACT_LIMIT,
        }

    def fork(self) -> "Accumulator":
        """A copy that shares the parts, so that `total += batch` costs only the batch."""
        with LOCK:
            self._catch_up()
            twin = copy.copy(self)
            twin._counter, twin._ordered, twin.backlog = _core.RunningCounter(), {}, None
            return twin

    def _images_with(self, tally: Tally, options: Options) -> str:
        """`Options.images`, with this tally added."""
        if not tally.statuses.size:
            return self.options.images
        if not self._rows:
            return options.images
        if tally.statuses.codes.keys() <= {
            STATUS,
            GROUP,
        }:  # with no keys, all rows are of one slice
            options = with_keys_repeated(options)
        return options.images if options.images == self.options.images else "several"

    def _checked_grouping(self, tally: Tally) -> str:
        """What the keys of the groups are, with this tally added; empty if there are none."""
        if not tally.statuses.size:
            return self._grouping
        coming = ""
        if tally.grouped:
            first = tally.statuses.values_on(GROUP)[0]
            coming = kind_of_groups(first, typed=not self._keys_typed_later)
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

    def _after_appending(self, tally: Tally) -> dict[str, Any]:
        margins = None
        if self._margins is not None and (more := margins_of(tally)) is not None:
            margins = self._margins.plus(more)
        return {"_sum": self._sum.plus(tally), "_margins": margins, "_parts": None, "_ordered": {}}

    def _count_backlog(self, *, more_to_come: bool = False) -> None:
        if not (backlog := self.backlog) or not backlog.rows:
            return
        changes = {}
        if backlog.rows > backlog.counted:
            earlier = Accumulator(self.options) if backlog.counted else self
            changes = earlier._after_checking(backlog.tally(), self.options, "y_true")
        vars(self).update(changes, backlog=backlog.emptied(keep_buffers=more_to_come))

    def _catch_up(self) -> None:
        self._count_backlog()
        if rows := self._counter.rows:
            changes = self._after_appending(tally_counter(self._counter, self.options))
            vars(self).update(changes, _counter=_core.RunningCounter(), _rows=self._rows + rows)

    def _whole(self) -> OrderedCounts:
        if self._margins is None and self._sum.in_parts:
            each = [part for part in map(margins_of, self._sum.parts) if part is not None]
            if len(each) == len(self._sum.parts):
                margins = RunningSum(add_margins)
                margins.add(add_margins(each))
                self._margins = margins
        if self._margins is not None and (total := self._margins.total()).exact:
            return OrderedCounts((total, self._sum.total), self.options)
        return OrderedCounts(self._sum.total(), self.options)

    def parts(self, slice_: int | None = None) -> list[Tally]:
        """What adds up to the whole, or to one slice, with no more merging than that needs."""
        with LOCK:
            self._catch_up()
            if slice_ is None:
                return self._sum.parts
            self._parts = self._parts or Parts(with_slice_axis(self._sum.total()), self.options)
            return [self._parts[slice_]]

    def ordered(self, slice_: int | None = None) -> OrderedCounts:
        with LOCK:
            self._catch_up()
            if slice_ not in self._ordered:
                self._ordered[slice_] = (
                    self._whole()
                    if slice_ is None
                    else OrderedCounts(self.parts(slice_)[0], self.options)
                )
            return self._ordered[slice_]
