"""Turns a model's scores into predictions, in the memory or on the device where they lie."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._base.threads import parallel_map, split_rows
from .._base.types import Array, ArrayLike
from .column import Column
from .containers import bfloat16_bits, is_on_device, is_tensor, read_numbers

UNDECIDED = -1  # the prediction of scores that hold a NaN
_SCORES_AT_ONCE = 1 << 16  # whose temporary arrays stay in cache
_SAMPLED = 1 << 10  # scores that are enough to tell logits from probabilities
_LOW, _HIGH = -0.5, 1.5  # a regression on 0 and 1 may overshoot them a little
_ZERO = np.zeros((), np.int64)


@dataclass(slots=True)
class Decoded(Column):
    """Predictions made from scores: codes into the dictionary of classes, or UNDECIDED.

    With a `decoder` they are made only as the kernel counts, and `values` has just their shape.
    """

    decoder: "_core.Decoder | None" = None

    def codes(self) -> Array:
        """As an array, for what the counting pass cannot do by itself."""
        if (decoder := self.decoder) is None:
            return self.values
        codes = np.empty(self.values.size, np.int32)
        parts = split_rows(codes.size, decoder.bytes_per_row)
        parallel_map(lambda rows: decoder.write(rows[0], codes[slice(*rows)]), parts)
        return codes.reshape(self.values.shape)


def is_numbering(classes: Array) -> bool:
    """Whether each class is its own place."""
    return classes.dtype.kind in "bi" and np.array_equal(classes, np.arange(classes.size))


class HostScores(NamedTuple):
    """In main memory. NumPy has no bfloat16, so of that type `values` has the bits."""

    values: Array
    bfloat16: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def argmax(self, axis: int, classes: Array) -> Decoded:
        return self._lazily(np.moveaxis(self.values, axis, -1), None, classes)

    def reaching(self, threshold: Array, classes: Array) -> Decoded:
        if self.values.dtype.kind != "f" and not self.bfloat16:  # they cannot hold the threshold
            return Decoded("y_pred", self.marks(threshold, -1), classes)
        return self._lazily(self.values[..., None], self._rounded(threshold), classes)

    def marks(self, thresholds: Array, axis: int) -> Array:
        """1, 0 or UNDECIDED for each score. `axis` has the labels, and comes last in the result."""
        scores, cuts = self.values, self._widened(self._rounded(thresholds))
        cuts = _along(cuts, axis, scores.ndim)
        marks = np.empty_like(scores, np.int8)
        step = _SCORES_AT_ONCE // max(scores[:1].size, 1) + 1

        def mark(rows: tuple[int, int]) -> None:
            for start in range(*rows, step):
                some = slice(start, min(start + step, rows[1]))
                block = self._widened(scores[some])
                with np.errstate(invalid="ignore"):
                    own = cuts[some] if len(cuts) > 1 else cuts
                    np.greater_equal(block, own, out=marks[some].view(bool))
                    if np.isnan(block.max(initial=0)):
                        marks[some][np.isnan(block)] = UNDECIDED

        parallel_map(mark, split_rows(len(scores), scores[:1].nbytes))
        return marks if axis == -1 else np.moveaxis(marks, axis, -1)

    def exceed_probabilities(self) -> bool:
        """Judged by a sample, so that the scores are still read only once."""
        sample = self._widened(self.values.flat[:: self.values.size // _SAMPLED | 1])
        with np.errstate(invalid="ignore"):
            return bool(np.count_nonzero((sample <= _LOW) | (sample >= _HIGH)))

    def _lazily(self, scores: Array, threshold: Array | None, classes: Array) -> Decoded:
        decoder = _core.Decoder(scores, self.bfloat16, threshold)
        return Decoded("y_pred", np.broadcast_to(_ZERO, scores.shape[:-1]), classes, False, decoder)

    def _rounded(self, thresholds: Array) -> Array:
        """In the scores' own precision, so that a score of 0.7 reaches a threshold of 0.7."""
        with np.errstate(over="ignore"):
            if self.bfloat16:  # the upper half of a float32, rounded to even
                bits = thresholds.astype(np.float32).view(np.uint32)
                return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)
            dtype = self.values.dtype
            return thresholds.astype(dtype) if dtype.kind == "f" else thresholds

    def _widened(self, values: Array) -> Array:
        if self.bfloat16:
            return np.left_shift(values, 16, dtype=np.uint32).view(np.float32)
        is_half = values.dtype.kind == "f" and values.itemsize == 2
        return values.astype(np.float32) if is_half else values  # NumPy compares halves slowly


class DeviceScores(NamedTuple):
    """A tensor of PyTorch or JAX. Its own methods reduce it, and only their result is copied."""

    tensor: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.tensor.shape)

    def argmax(self, axis: int, classes: Array) -> Decoded:
        scores = self.tensor
        if is_tensor(scores):
            top, indices = scores.max(axis)
            undecided = top != top
        else:  # JAX's maximum can lose a NaN
            indices, undecided = scores.argmax(axis), (scores != scores).any(axis)
        return Decoded("y_pred", _copied(_narrowed(indices, classes.size), undecided), classes)

    def indices_of_ones(self, axis: int) -> Array:
        """Of each row's 1, and UNDECIDED for a row that is not one-hot."""
        marks = self.tensor
        top, indices = (
            marks.max(axis) if is_tensor(marks) else (marks.max(axis), marks.argmax(axis))
        )
        indices = _narrowed(indices, self.shape[axis])
        # PyTorch first copies all of the marks to the type of the sum, by default int64.
        marked = (marks != 0).sum(axis, dtype=indices.dtype)
        return _copied(indices, (top != 1) | (marked != 1))

    def reaching(self, threshold: Array, classes: Array) -> Decoded:
        return Decoded("y_pred", self.marks(threshold, -1), classes)

    def marks(self, thresholds: Array, axis: int) -> Array:
        scores, cuts = self.tensor, _along(thresholds, axis, len(self.shape))
        if "float" not in str(scores.dtype):  # not every device has a float that holds them all
            return HostScores(read_numbers(scores, "y_pred")).marks(thresholds, axis)
        with np.errstate(over="ignore"):
            cuts = scores.new_tensor(cuts) if is_tensor(scores) else cuts.astype(scores.dtype)
        return np.moveaxis(_copied(_narrowed(scores >= cuts, 1), scores != scores), axis, -1)

    def exceed_probabilities(self) -> bool:
        scores = self.tensor
        if "float" not in str(scores.dtype):  # unsigned integers cannot be negated
            return HostScores(read_numbers(scores, "y_pred")).exceed_probabilities()
        found = ((scores >= _HIGH) | (-scores >= -_LOW)).any()
        return bool(np.asarray(found.cpu() if is_tensor(found) else found))


def logits_warning(scores: HostScores | DeviceScores, thresholds: ArrayLike) -> str | None:
    """A threshold cuts scores as they are written, but 0.5 is usually meant for probabilities."""
    if np.count_nonzero(np.asarray(thresholds) != 0.5) or not scores.exceed_probabilities():
        return None
    return (
        "The threshold 0.5 cuts the scores as they are written, and some lie far outside 0 to 1. "
        "If they are logits, cut them at 0, which is a probability of 0.5."
    )


def _narrowed(codes: Any, most: int) -> Any:
    if is_tensor(codes):
        return codes.char() if most < 128 else codes.int()
    return codes.astype(np.int8 if most < 128 else np.int32)


def _copied(codes: Any, undecided: Any) -> Array:
    if is_tensor(codes):
        codes = codes.masked_fill(undecided, UNDECIDED)
    else:
        codes = codes | -undecided.astype(np.int8)
    return read_numbers(codes, "y_pred")


def _along(values: Array, axis: int, ndim: int) -> Array:
    return values.reshape([-1 if at == axis % ndim else 1 for at in range(ndim)])


def read_scores(source: ArrayLike) -> HostScores | DeviceScores:
    if is_on_device(source) and len(source.shape) and math.prod(source.shape):
        source = source.detach() if is_tensor(source) else source
        if "float8" in str(source.dtype):  # widened as on the host; PyTorch cannot compare them
            source = source.float() if is_tensor(source) else source.astype(np.float32)
        return DeviceScores(source)
    if (bits := bfloat16_bits(source)) is not None:
        return HostScores(bits, bfloat16=True)
    return HostScores(read_numbers(source, "y_pred"))
