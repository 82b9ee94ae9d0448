"""What `Confusion` and `Scores` share: they grow, add up, and are stored."""

from typing import Any, TypeVar

from .._base.files import StrPath
from .._base.urls import redacted
from .._counting.backlog import SmallBatch
from .._counting.counts import Counts
from .._counting.options import Options
from .._counting.ordered import OrderedCounts
from .._counting.origin import NO_ORIGIN, origin_of_sum
from .._counting.running import LOCK, Accumulator
from .._counting.slicing import with_images
from .._counting.tallies import Tally
from .._storage import loading, saving

Own = TypeVar("Own", bound="Counted")


def as_asked_for(counts: Counts) -> Counts:
    scoring = counts.options.scoring
    if scoring is None or not scoring.predicted:
        return counts
    options = counts.options._replace(scoring=scoring._replace(together=True))
    return counts._replace(options=options)


class Counted:
    _accumulator: Accumulator
    # Set while this is a value of `Slices`, and reads its counts from their shared accumulator.
    _slice: int | None = None
    _declared: Options | None = None  # as they were before any batch settled some
    _origin = NO_ORIGIN
    _of_masks = False  # whether a batch had several elements to an entry of its first axis

    def _start(self, options: Options) -> None:
        self._accumulator, self._slice, self._declared = Accumulator(options), None, options
        self._origin, self._of_masks = NO_ORIGIN, False

    @classmethod
    def _of(cls: type[Own], accumulator: Accumulator, slice_: int | None = None) -> Own:
        counts = cls.__new__(cls)
        counts._accumulator, counts._slice = accumulator, slice_
        return counts

    @classmethod
    def _of_counts(cls: type[Own], counts: Counts) -> Own:
        """Of sliced counts, their total. Any predictions beside scores count as asked for."""
        return cls._restored(as_asked_for(counts))

    @classmethod
    def _restored(cls: type[Own], snapshot: Counts) -> Own:
        counts = cls._of(Accumulator(with_images(snapshot.options, ""), snapshot.tally.whole()))
        counts._origin = snapshot.origin.whole()
        return counts

    @staticmethod
    def _own_part(stored: Counts, name: str) -> Counts:
        """What this class takes from stored counts. Raises if they do not hold it."""
        raise NotImplementedError

    def _parts(self) -> tuple[list[Tally], Options]:
        with LOCK:
            return self._accumulator.parts(self._slice), self._accumulator.options

    def _defer(self, batch: SmallBatch | None) -> bool:
        """Adds a batch to the rows that wait if it may, and says whether it did."""
        if batch is None or (arrays := self._accumulator.read(batch)) is None:
            return False
        with LOCK:
            if deferred := self._accumulator.after_deferring(batch, arrays):
                backlog, rows = deferred
                backlog.rows = rows
            return bool(deferred)

    def _add(
        self, tally: Tally, options: Options, name: str, batch: SmallBatch | None = None
    ) -> None:
        with LOCK:
            if self._slice is not None:
                own = Accumulator(self._accumulator.options, *self._parts()[0])
                self._accumulator, self._slice = own, None
            self._accumulator.add(tally, options, name, batch)

    def _plus(self: Own, *others: "Counted") -> Own:
        operands: list[Counted] = [self, *others]
        sides = [(each._origin, each._accumulator.options, each._parts()[0]) for each in operands]
        if self._slice is None:
            result = self._of(self._accumulator.fork())
        else:
            result, others = self._of(Accumulator(Options())), (self, *others)
        for parts, options in (other._parts() for other in others):
            for part in parts or [Tally()]:
                result._add(part, options, "the right side")
        result._origin = origin_of_sum(sides)
        result._of_masks = any(each._of_masks for each in operands)
        return result

    def __add__(self: Own, other: Own) -> Own:
        """Merges by label value. Declared labels keep the left side's order."""
        alike = isinstance(other, Counted) and other._own_part is self._own_part
        return self._plus(other) if alike else NotImplemented

    def __radd__(self: Own, other: int) -> Own:
        """Lets `sum` start from its 0."""
        return self._plus() if isinstance(other, int) and other == 0 else NotImplemented

    @property
    def _ordered(self) -> OrderedCounts:
        with LOCK:
            return self._accumulator.ordered(self._slice)

    @property
    def n_samples(self) -> int:
        """How many rows were counted, not including ignored ones."""
        return sum(part.row_numbers().n_samples for part in self._parts()[0])

    @property
    def total_weight(self) -> float:
        """The weight of those rows: an int unless some weight was a float."""
        return self._ordered.tally.total_weight

    def save(self, path: StrPath) -> None:
        """Writes the counts as JSON. The file appears whole or not at all."""
        saving.write(path, self._as_counts())

    @classmethod
    def load(cls: type[Own], path: StrPath) -> Own:
        """Reads what `save` or `fastmetrics eval --save` wrote; of sliced counts, their total."""
        return cls._restored(cls._own_part(loading.read(path), redacted(str(path))))

    def reset(self) -> None:
        """Forgets all rows, and keeps the options."""
        with LOCK:
            self._start(self._declared or self._accumulator.options)

    def state_dict(self) -> dict[str, Any]:
        """What `save` writes, as plain data for a checkpoint."""
        return saving.encode(self._as_counts())

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Takes the counts and the options of a `state_dict` in the place of its own."""
        stored = self._own_part(loading.decode(state, "the state"), "the state")
        loaded = self._restored(stored)
        with LOCK:
            vars(self).update(vars(loaded), _declared=None, _of_masks=False)

    def _as_counts(self) -> Counts:
        ordered = self._ordered
        return Counts(ordered.options, ordered.tally, origin=self._origin)

    # Pickles hold the versioned form too, so they outlive changes to this class.
    def __getstate__(self) -> dict[str, Any]:
        return self.state_dict() | ({"masks": True} if self._of_masks else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        stored = loading.decode(state, "the pickle")
        self._accumulator, self._origin = Accumulator(stored.options, stored.tally), stored.origin
        self._of_masks = "masks" in state
