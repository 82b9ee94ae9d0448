"""Small batches, checked and copied, which wait to be counted together.

A batch may wait if it has the form of the last one that was counted: the same arguments, types and
columns. That one has settled the options, so only a value could make this one wrong. Where a value
is in any doubt, the batch is counted at once, so every error and warning comes from one place.
"""

import copy
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._base.lazy import lazy
from .._base.types import Array, ArrayLike
from .._inputs.column import Column, check_codes
from .._inputs.containers import is_tensor, read_numbers
from .._inputs.keys import read_keys
from .._inputs.labels import NO_LABELS, NUMBERS, kind_of
from .._inputs.logits import UNDECIDED, logits_warning, read_scores
from .._inputs.unknown import BAD, cells_of
from .groups import kind_of_groups
from .labels.batches import tally_batch
from .labels.decoding import predicted_classes
from .labels.pairs import Keys
from .options import Kept, Options
from .scores.predictions import tally_with_predictions
from .scores.tables import has_long_integers
from .slicing import key_axes, moved_slices, number_groups, number_slices
from .table import GROUP, SLICE, TRUTH
from .tallies import Tally

_ROWS_OF_A_BATCH, _VALUES_OF_A_BATCH = 1 << 12, 1 << 19  # a larger one repays being counted
_MOST_ROWS, _MOST_BYTES = 1 << 16, 1 << 23  # that wait
_MORE_FOR_CURVES = 4  # times those bytes, as each count then ends in merging all bins
_GROWTH = 8  # of the buffers, which start small for those who read after every batch
_HEAVIEST = 2.0**40  # so many rows of such a weight overflow no sum
_TRUE, _SCORE, _PRED, _WEIGHT = _ARGUMENTS = ("y_true", "y_score", "y_pred", "sample_weight")


@dataclass(slots=True)
class SmallBatch:
    form: list[Any]
    rows: int
    given: dict[str, Any]  # the caller's arrays, by argument
    keys: Keys


def small_batch(
    y_true: ArrayLike,
    y_score: ArrayLike,
    y_pred: ArrayLike,
    sample_weight: ArrayLike,
    counts: ArrayLike,
    keys: Keys,
) -> SmallBatch | None:
    """None unless it has a few rows, in arrays or tensors that each have one or two axes."""
    if y_true is None or counts is not None:
        return None
    form: list[Any] = []
    given, rows = {}, 0
    for name, source in (
        (_TRUE, y_true),
        (_SCORE, y_score),
        (_PRED, y_pred),
        (_WEIGHT, sample_weight),
    ):
        if source is None:
            continue
        kind: Any = type(source)
        if kind is np.ndarray:
            if source.dtype.kind not in "biuf" or source.itemsize > 8:
                return None
        elif not (is_tensor(source) or hasattr(kind, "devices")):  # PyTorch's or JAX's
            return None
        shape = tuple(source.shape)
        if not shape or shape[0] != (rows := rows or shape[0]) or not 0 < rows <= _ROWS_OF_A_BATCH:
            return None
        if (columns := shape[1:]) and (
            columns[1:] or not 0 < rows * shape[1] <= _VALUES_OF_A_BATCH
        ):
            return None
        form.append((name, kind, source.dtype, columns))
        given[name] = source
    for axis, column in keys.items():
        if column.values.shape != (rows,) or not (kind := _kind_of_keys(axis, column)):
            return None
        form.append((axis, column.name, kind))
    return SmallBatch(form, rows, given, keys)


def _kind_of_keys(axis: str, column: Column) -> str | None:
    """None unless they are all integers or all text."""
    if column.dictionary is None:
        return column.values.dtype.str
    check_codes(column.name, column.values, column.dictionary.size)
    entries = column.entries
    if set(map(type, entries)) not in ({str}, {int}):
        return None
    kinds = {kind_of_groups(key, typed=True) for key in entries[: None if axis == GROUP else 1]}
    return kinds.pop() if len(kinds) == 1 else None


class _Rules(NamedTuple):
    true_values: frozenset[Any] = frozenset()  # that are known to be right
    any_integer: bool = True  # whether the truth may be another too
    classes: Array = NO_LABELS  # that the scores of single-label rows predict


class Backlog:
    """The rows that wait, and the form that more must have. `rows` alone says how many there are,
    so that a batch which has been written takes effect in one step."""

    def __init__(self, batch: SmallBatch, tally: Tally, options: Options) -> None:
        """Given a batch that was counted, and the options as they are after it."""
        self.form, self.rows = batch.form, 0
        self.counted = 0  # of those rows, if the first batch is here too: see `keep_first`
        self._shapes = {name: shape for name, _, _, shape in batch.form[: len(batch.given)]}
        self._tally, self._options = tally.without_scores(), options
        self._buffers: dict[str, Array] = {}
        self._room, self._most = 0, _MOST_ROWS
        # The argument whose scores become predictions at once, as those are far smaller.
        self._decoded = None
        if options.threshold.size or (options.decodes and not options.scoring):
            self._decoded = _SCORE if options.scoring else _PRED

    @lazy
    def _rules(self) -> _Rules | None:
        """None if no batch of this form may wait."""
        options, shapes, cells = self._options, self._shapes, self._tally.cells
        scoring, across = options.scoring, options.class_axis in (None, 1, -1)
        if options.headings or options.images or not across or not cells.size:
            return None
        if options.multilabel:
            return _Rules()
        if shapes[_TRUE] not in ((), (1,)) or kind_of(cells.labels) != NUMBERS:
            return None
        if _PRED in shapes and self._decoded != _PRED and shapes[_PRED] not in ((), (1,)):
            return None
        seen, classes = cells.labels[np.unique(cells[TRUTH])], NO_LABELS
        if self._decoded:
            width = math.prod(shapes[self._decoded])
            if (width == 1) != bool(options.threshold.size):
                return None
            options = options._replace(positive=scoring.positive) if scoring else options
            classes = predicted_classes(options, Column(_TRUE, seen), width)
        if scoring and scoring.assumed:  # whether 1 is the positive class depends on the others
            listed = seen
        else:
            listed = scoring.columns if scoring and scoring.columns.size else classes
        known = frozenset([*seen.tolist(), *listed.tolist(), *options.ignore.tolist()])
        return _Rules(known, not listed.size, classes)

    def read(self, batch: SmallBatch) -> dict[str, Array] | None:
        """The arrays to keep, in main memory. None if the batch cannot wait."""
        if batch.form != self.form or (rules := self._rules) is None:
            return None
        arrays = {}
        for name, source in batch.given.items():
            if name == self._decoded:
                if (pred := self._predictions(source, rules.classes)) is None:
                    return None
                arrays[_PRED] = pred
                if name == _PRED:
                    continue
            values = source if type(source) is np.ndarray else read_numbers(source, name)
            is_marked = name == _TRUE and self._options.unknown
            if self._options.multilabel and name in (_TRUE, _PRED) and not is_marked:
                values, given = values.astype(bool), values
                if np.count_nonzero(values != given):
                    return None
            arrays[name] = values
        if GROUP in batch.keys:
            arrays[GROUP] = batch.keys[GROUP].decoded()
        return arrays

    def _predictions(self, source: ArrayLike, classes: Array) -> Array | None:
        scores, threshold = read_scores(source), self._options.threshold
        if threshold.size and logits_warning(scores, threshold):
            return None
        codes = scores.marks(threshold, -1) if threshold.size else scores.argmax(1, classes).codes()
        if np.count_nonzero(codes == UNDECIDED):
            return None
        if self._options.multilabel:
            return codes.view(bool)
        return classes[codes.ravel()]

    def has_room(self, rows: int) -> bool:
        return self.rows + rows <= self._most

    def write(self, arrays: dict[str, Array]) -> int | None:
        """Copies a batch behind the rows that wait, and returns what `rows` would be with it.
        None if a value is in doubt. The copy is checked, as no other thread can change that."""
        start, stop = self.rows, self.rows + len(arrays[_TRUE])
        if stop > self._room:
            self._grow(arrays, stop)
        for name, values in arrays.items():
            own = self._buffers[name][start:stop]
            own[...] = values
            if not self._is_sound(name, own):
                return None
        return stop

    def _grow(self, arrays: dict[str, Array], rows: int) -> None:
        scoring = self._options.scoring
        limit = _MOST_BYTES * (_MORE_FOR_CURVES if scoring and Kept.CURVES in scoring.kept else 1)
        most = min(limit // sum(each[:1].nbytes for each in arrays.values()), _MOST_ROWS)
        room, buffers = max(min(_GROWTH * rows, most), rows), {}
        for name, values in arrays.items():
            buffers[name] = np.empty((room, *values.shape[1:]), values.dtype)
            if self.rows:
                buffers[name][: self.rows] = self._buffers[name][: self.rows]
        vars(self).update(_buffers=buffers, _room=room, _most=most)

    def _is_sound(self, name: str, values: Array) -> bool:
        if name == _SCORE and values.dtype.kind != "f":
            return not has_long_integers(values)
        if name == _SCORE:
            return np.count_nonzero(np.isfinite(values)) == values.size
        if name == _WEIGHT:
            return float(values.min()) >= 0 and float(values.max()) <= _HEAVIEST
        if name == _TRUE and self._options.unknown:
            return bool(cells_of(Column(name, values), self._options.unknown).max() < BAD)
        if name == _TRUE and (rules := self._rules) is not None:
            if rules.any_integer and np.can_cast(values.dtype, np.int64):
                return True
            return rules.true_values.issuperset(values.ravel().tolist())
        return name != _PRED or bool(self._decoded) or np.can_cast(values.dtype, np.int64)

    def emptied(self, *, keep_buffers: bool) -> "Backlog":
        twin = copy.copy(self)
        twin.rows = twin.counted = 0
        if not keep_buffers:
            twin._buffers, twin._room = {}, 0
        return twin

    def tally(self) -> Tally:
        """Of the rows that wait, as if they had come in one batch."""
        arrays = {name: buffer[: self.rows] for name, buffer in self._buffers.items()}
        truth, scores, pred, weights = map(arrays.get, _ARGUMENTS)
        (by,), keys = key_axes(1), {}
        if SLICE in arrays:
            keys[by] = Column("by", arrays[SLICE])
        if GROUP in arrays:
            keys[GROUP] = read_keys(arrays[GROUP], "groups")
        options = self._options._replace(
            class_axis=None, threshold=NO_LABELS, threshold_labels=NO_LABELS
        )
        if options.scoring:
            tally, _ = tally_with_predictions(truth, scores, pred, weights, None, options, keys)
        else:
            tally, _ = tally_batch(truth, pred, weights, None, options, keys)
        if SLICE not in arrays:
            return number_groups(tally)
        counts = number_slices(tally, options, [by])
        return moved_slices(counts.tally, counts.keys[0].astype(np.int64), options)
