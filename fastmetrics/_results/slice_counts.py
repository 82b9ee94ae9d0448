"""The counts behind `Slices`. Its values share one accumulator, until one of them is changed."""

import itertools
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from .._base.errors import InvalidParameterError, listed, shown
from .._base.types import ArrayLike
from .._counting.backlog import SmallBatch, small_batch
from .._counting.counts import BARE_KEY, Counts
from .._counting.groups import group_keys
from .._counting.labels.batches import tally_batch
from .._counting.options import Options
from .._counting.origin import NO_ORIGIN
from .._counting.running import LOCK, Accumulator, run_to_the_end
from .._counting.scores.batches import for_scores
from .._counting.scores.predictions import tally_with_predictions
from .._counting.slicing import (
    Parts,
    key_axes,
    moved_slices,
    number_slices,
    with_images,
    with_keys_repeated,
)
from .._counting.table import GROUP, SLICE
from .._counting.tallies import Tally, as_slice
from .._inputs.containers import read_numbers
from .._inputs.keys import has_columns, number_of_keys, read_key_columns, split_columns
from .._inputs.labels import object_array
from .._inputs.orders import Orders, key_orders
from .confusion import Confusion
from .counted import Counted
from .scores import Scores
from .slice_keys import SliceKeys, Value


def class_of(options: Options) -> type[Counted]:
    return Scores if options.scoring else Confusion


def _images_to_a_key(snapshot: Counts, keys: int, counts: ArrayLike) -> str:
    """`Options.images` for a batch that came with so many keys. A key is an image's if it stands
    for more than one element."""
    rows = snapshot.tally.statuses.amounts.sum()
    if counts is None:
        by_image = rows > keys
    else:  # an image has a count for each element, or its elements share one
        repeats = read_numbers(counts, "counts")
        by_image = repeats.size > keys or rows > repeats.sum(dtype=np.int64)
    return "" if not by_image else "one" if snapshot.slices == keys else "several"


class SliceCounts(SliceKeys[Value]):
    _origin = NO_ORIGIN

    def _start(self, options: Options) -> None:
        self._declared, self._accumulator = options, Accumulator(options)
        self._numbered = 0  # the slices of the accumulator, with any whose keys are gone
        self._by: tuple[str, ...] = ()
        self._tuples = False

    def _count(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike = None,
        *,
        y_score: ArrayLike = None,
        by: ArrayLike = None,
        sample_weight: ArrayLike = None,
        counts: ArrayLike = None,
        groups: ArrayLike = None,
    ) -> Self:
        if by is None:
            raise InvalidParameterError("pass by=, a key for each row; or use Confusion")
        by = split_columns(by, "by")
        columns, tuples = read_key_columns(by, "by", BARE_KEY), has_columns(by)
        if tuples and set(columns) == set(self._by):
            columns = {name: columns[name] for name in self._by}
        keys = dict(zip(key_axes(len(columns)), columns.values(), strict=True))
        keys |= group_keys(groups)
        batch = small_batch(y_true, y_score, y_pred, sample_weight, counts, keys)
        orders = key_orders(by, columns)
        if batch and self._defer(batch, tuples):
            return self._with_orders(orders)
        options = self._accumulator.options if self else self._declared
        if y_score is not None and not self:
            options = for_scores(options)
        if y_score is None and options.scoring:
            raise InvalidParameterError("these slices and their options take y_score=")
        if y_score is None:
            tally, options = tally_batch(y_true, y_pred, sample_weight, counts, options, keys)
        elif options.scoring:
            tally, options = tally_with_predictions(
                y_true, y_score, y_pred, sample_weight, counts, options, keys
            )
        else:
            raise InvalidParameterError(
                "these slices were counted with no scores; pass y_score with every batch or none"
            )
        snapshot = number_slices(tally, options, list(columns))
        images = _images_to_a_key(snapshot, max(map(number_of_keys, columns.values())), counts)
        self._add_counts(snapshot._replace(options=with_images(options, images)), tuples, batch)
        return self._with_orders(orders)

    def _with_orders(self, orders: dict[int, Orders]) -> Self:
        with LOCK:
            self._origin = self._origin.with_orders(orders)
        return self

    def _defer(self, batch: SmallBatch, tuples: bool) -> bool:
        """Adds a batch to the rows that wait if it may, and says whether it did. Its keys get
        their values at once, so the dict itself is never behind."""
        if (arrays := self._accumulator.read(batch)) is None:
            return False
        columns = [key.decoded().tolist() for axis, key in batch.keys.items() if axis != GROUP]
        by_row = list(zip(*columns, strict=True)) if tuples else columns[0]
        distinct = list(dict.fromkeys(by_row))
        with LOCK:
            shared, first = self._accumulator, self._numbered
            numbers, new = self._numbers_of_keys(self._spelled(distinct))
            if not self or tuples != self._tuples or numbers.min() < 0:
                return False
            of_key = dict(zip(distinct, numbers.tolist(), strict=True))
            arrays[SLICE] = np.fromiter(map(of_key.get, by_row), np.int64, batch.rows)
            if not (deferred := shared.after_deferring(batch, arrays)):
                return False
            backlog, rows = deferred
            numbered, make = first + len(new), class_of(shared.options)._of
            made = list(map(make, itertools.repeat(shared), range(first, numbered)))
            self._note_times(new)

            def take_effect() -> None:
                backlog.rows, self._numbered = rows, numbered
                self._sorted = self._sorted and not new
                dict.update(self, zip(new, made, strict=True))

            run_to_the_end(take_effect)
        return True

    def _add_counts(self, counts: Counts, tuples: bool, batch: SmallBatch | None = None) -> None:
        columns = [column.tolist() for column in counts.keys]
        keys = list(zip(*columns, strict=True)) if tuples else columns[0]
        self._add(keys, counts.tally, counts.options, counts.by, tuples, batch)

    def _add(
        self,
        keys: list[Any],
        tally: Tally,
        options: Options,
        by: tuple[str, ...],
        tuples: bool,
        batch: SmallBatch | None = None,
    ) -> None:
        """The tally's slices are numbered as `keys` lists them."""
        with LOCK:
            if self and self._by and by and (tuples != self._tuples or (tuples and by != self._by)):
                raise ValueError(
                    f"slices by {listed(by)} do not add to slices by {listed(self._by)}"
                )
            declared = for_scores(self._declared) if options.scoring else self._declared
            shared = self._accumulator if self else Accumulator(declared)
            make = class_of(options)._of
            first = self._numbered if self else 0
            numbers, new, sums = np.arange(len(keys)), keys, []
            if self:
                keys = self._spelled(keys)
                numbers, new = self._numbers_of_keys(keys)
                options = options if len(new) == len(keys) else with_keys_repeated(options)
                if apart := np.flatnonzero(numbers < 0).tolist():  # values with counts of their own
                    parts = Parts(tally, options)
                    more = {at: make(Accumulator(options, parts[at])) for at in apart}
                    values: dict[int, Any] = {at: dict.get(self, keys[at]) for at in apart}
                    sums = [(values[at], values[at] + more[at]) for at in apart]
            moved = moved_slices(tally, numbers, options)
            grown = shared.after_adding(moved, options, "y_true", batch)
            numbered, in_order_still = first + len(new), self._sorted and not (self and new)
            naming = (by, tuples) if not self._by or (by and not self) else (self._by, self._tuples)
            made = list(map(make, itertools.repeat(shared), range(first, numbered)))
            self._note_times(new)

            def take_effect() -> None:
                vars(shared).update(grown)
                for value, total in sums:
                    value._accumulator, value._slice = total._accumulator, None
                self._accumulator, self._numbered, self._declared = shared, numbered, declared
                self._sorted, (self._by, self._tuples) = in_order_still, naming
                dict.update(self, zip(new, made, strict=True))

            run_to_the_end(take_effect)

    def _numbers_of_keys(self, keys: list[Any]) -> tuple[np.ndarray[Any, Any], list[Any]]:
        """As `_numbers`, with the next free ones for the keys that are new. Also those keys."""
        values = list(map(super(SliceKeys, self).get, keys))
        numbers, new = self._numbers(values), [at for at, v in enumerate(values) if v is None]
        if new:
            numbers[new] = self._numbered + np.arange(len(new))
        return numbers, [keys[at] for at in new]

    def _numbers(self, values: Iterable[Any]) -> np.ndarray[Any, Any]:
        """Each value's slice of the shared accumulator, or -1 if its counts lie elsewhere."""
        shared = self._accumulator
        found = [v._slice if getattr(v, "_accumulator", None) is shared else -1 for v in values]
        return np.array(found, np.int64)

    def _tally(self) -> tuple[list[Any], Tally, Options]:
        """The keys, and the counts with a slice for each, as the dict now stands."""
        with LOCK:
            keys, values, shared = list(self), list(self.values()), self._accumulator
            numbers, indices = self._numbers(values), np.full(self._numbered + 1, -1)
            indices[numbers] = np.arange(numbers.size)
            indices[-1] = -1
            options = shared.options
            tally = moved_slices(shared.ordered().tally, indices[:-1], options)
            apart = np.flatnonzero(indices[numbers] != np.arange(numbers.size)).tolist()
        if not apart:
            return keys, tally, options
        total = Accumulator(options if tally.statuses.size else Options(), tally)
        for at in apart:
            if not isinstance(value := values[at], Counted):
                raise TypeError(f"the value of {shown(keys[at])} is not a Confusion or Scores")
            ordered = (value._without_unasked() if isinstance(value, Scores) else value)._ordered
            options = ordered.options
            if value._of_masks:  # there is no telling how many images those were
                options = with_images(options, "several")
            total.add(as_slice(ordered.tally, at), options, f"slice {shown(keys[at])}")
        return keys, total.ordered().tally, total.options

    def _as_counts(self) -> Counts:
        keys, tally, options = self._tally()
        by = self._by or (BARE_KEY,)
        if not self._tuples:
            return Counts(options, tally, by, (object_array(keys),), self._origin)
        if odd := [key for key in keys if not isinstance(key, tuple) or len(key) != len(by)]:
            raise ValueError(f"the key {shown(odd[0])} is not a tuple of {listed(by)}")
        columns = (object_array([key[at] for key in keys]) for at in range(len(by)))
        return Counts(options, tally, by, tuple(columns), self._origin)
