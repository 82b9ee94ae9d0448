"""Sums that grow batch by batch, at a cost that follows what is added."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar

import numpy as np

from .._inputs.labels import NO_LABELS, check_same_kind
from .arranged import Arranged
from .options import Options, merge_options
from .slicing import Parts, with_slice_axis
from .tallies import Tally, add_tallies

# Small parts wait to be merged until they outweigh the running total, which spreads the cost.
_WAITING_CELLS = 1 << 14

# One lock for all accumulators, so that a fork can wait for it: a child that inherited a held
# lock would hang. Counting itself happens outside it.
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

    def total(self) -> Part:
        self.parts, self._waiting = [self._add_up(self.parts)], 0
        return self.parts[0]


class Accumulator:
    """A running sum of tallies under one set of options, which threads may share."""

    def __init__(self, options: Options, tally: Tally | None = None) -> None:
        self.options, self.example = options, NO_LABELS
        self._sum = RunningSum(add_tallies)
        self._magnitude, self._rows = 0.0, 0
        self._parts: Parts | None = None
        self._arranged: dict[int | None, Arranged] = {}
        if tally is not None:
            self.add(tally, options)

    def add(self, tally: Tally, options: Options, name: str = "the new counts") -> None:
        """Raises, and changes nothing, if the tally does not go with the others."""
        with LOCK:
            options = merge_options(self.options, options)
            example = self.example if self.example.size else tally.example
            check_same_kind(tally.example, name, example, "what was counted before")
            options.check_kind(example, name if example is not self.example else "the other side")
            ours, theirs = example.dtype, tally.example.dtype
            if ours.kind in "mM" and theirs.kind in "mM" and ours != theirs:
                raise ValueError(f"{name} holds {theirs}, but {ours} came before; use one unit")
            magnitude = self._magnitude + (tally.weights == "real" and abs(tally.total_weight))
            if 4 * magnitude == np.inf:
                raise ValueError(
                    "the sum of sample_weight overflows a float; scale the weights down"
                )
            if (rows := self._rows + int(tally.fates.amounts.sum(dtype=float))) >= 2**63:
                raise ValueError("the counts add up to more than the limit of 2**63 rows")
            self._sum.add(tally)
            self.options, self.example, self._magnitude, self._rows = (
                options,
                example,
                magnitude,
                rows,
            )
            self._parts, self._arranged = None, {}

    def parts(self, slice_: int | None = None) -> list[Tally]:
        """What adds up to the whole, or to one slice, with no more merging than that needs."""
        with LOCK:
            if slice_ is None:
                return list(self._sum.parts)
            self._parts = self._parts or Parts(with_slice_axis(self._sum.total()), self.options)
            return [self._parts[slice_]]

    def arranged(self, slice_: int | None = None) -> Arranged:
        with LOCK:
            if slice_ not in self._arranged:
                tally = self._sum.total() if slice_ is None else self.parts(slice_)[0]
                self._arranged[slice_] = Arranged(tally, self.options)
            return self._arranged[slice_]
