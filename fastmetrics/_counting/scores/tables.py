"""Counts scores: into the bins of each curve, and into the sums that losses need."""

import itertools
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._base.threads import parallel_map, split_rows
from ..._base.types import Array
from ..._inputs.column import Column
from ..._inputs.containers import check_finite
from ..._inputs.unknown import UNKNOWN
from ..distinct import EXACT, distinct_rows, merged_bins
from ..labels.pairs import NO_KEYS, Keys, number_keys, with_key_axes
from ..options import Kept, Scoring
from ..table import GROUP, SLICE, Table, add_tables, end_to_end
from ..tallies import Tally
from .areas import distinct_bins
from .bins import COLUMN, bin_limit
from .exact import exact_bins
from .ranking import ranks_of_truth
from .softmax import (
    INFINITE,
    check_logits,
    digits_of,
    far_off,
    finite_logits,
    probabilities_of,
    top_of_softmax,
    unit_of,
)

# The codes on the SUM axis. The kernel's come first, two limbs each; then the weight of the rows
# whose true class has each rank. Those below zero are for large losses: see softmax.py.
SUM = "sum"
CALIBRATION_BINS = _core.LOSS_LAYOUT["bins"]
_LOG_LOSS, _SQUARED_ERROR, _IMPROPER, _PROBABILITIES = range(4)
_OUTCOMES = _PROBABILITIES + CALIBRATION_BINS
_LOSSES = _OUTCOMES + 2 * CALIBRATION_BINS
RANKS = 2 * _LOSSES
_NO_SUMS = Table({SLICE: np.empty(0, int), SUM: np.empty(0, int)}, {}, np.empty(0, np.int64))
_VALUES_AT_ONCE = 1 << 22  # of a matrix, whose columns are copied to lie end to end
_LOSSES_AT_ONCE = 1 << 18  # scores; a float sum depends on its cuts, so threads have no say in them
_SEGMENTS_AT_ONCE = 1 << 15  # the kernel lists every sum of each, though a few rows have few
_BYTES_A_SCORE = 64  # in time, against a plain read


class _Rows(NamedTuple):
    """Flat arrays, cut into segments that are each one curve."""

    scores: Array
    positive: Array
    weights: Array | None
    starts: Array

    def _on_threads(self, limit: int) -> list[tuple[Array, Array]]:
        parts = split_rows(self.scores.size, _BYTES_A_SCORE, fixed=self.weights is not None)
        cuts = np.array([start for start, _ in parts] + [self.scores.size])
        # A cut between curves spares merging their halves, which is dear if all scores are kept.
        if limit == EXACT or self.starts.size > 8 * cuts.size:
            cuts = np.unique(self.starts[self.starts.searchsorted(cuts)])
        flags = self.positive.view(np.uint8)

        def run(ends: tuple[int, int]) -> tuple[Array, Array]:
            starts = self.starts.clip(*ends)
            if limit == EXACT:
                return _core.exact_bins(self.scores, flags, self.weights, starts)
            return _core.bin_scores(self.scores, flags, self.weights, starts, limit)

        return parallel_map(run, list(itertools.pairwise(cuts.tolist())))

    def bins(self, limit: int) -> tuple[Array, Array]:
        """The number of each bin's segment, and the bins."""
        if self.weights is None and np.diff(self.starts).max() <= limit:
            limit = EXACT  # no curve can outgrow it, and the exact way is faster
        if limit == EXACT and self.starts.size == 2:
            bins = distinct_bins(self.positive, self.scores, self.weights)
            return np.zeros(len(bins), np.int32), bins
        parts = self._on_threads(limit)
        segments = np.arange(self.starts.size - 1, dtype=np.int32)
        numbers = np.concatenate([segments.repeat(sizes) for _, sizes in parts])
        bins = np.concatenate([bins for bins, _ in parts]) if parts[1:] else parts[0][0]
        if np.count_nonzero([sizes for _, sizes in parts], axis=0).max() > 1:
            (numbers,), bins = merged_bins([numbers], bins, limit)
        return numbers, bins


def _grouped(values: Array, slices: Array, starts: Array) -> Array:
    values = np.require(values, requirements=["C", "A"])
    out, words = np.empty_like(values), f"u{values.itemsize}"
    _core.group_rows(values.view(words), slices, starts, out.view(words))
    return out


def has_long_integers(scores: Array) -> bool:
    """Whether some score is an integer that the float of a bin cannot hold."""
    whole = scores.dtype.kind != "f" and scores.size > 0
    return whole and max(int(scores.max()), -int(scores.min())) > 2**53


def count_scores(
    truth: Array, scores: Array, weights: Array | None, scoring: Scoring, keys: Keys = NO_KEYS
) -> tuple[Table | None, Table]:
    """The bins, if curves are kept, and the sums. `truth` marks the positive scores, or has each
    row's true column. A matrix of integers may have UNKNOWN cells."""
    if truth.ndim == 2 and truth.dtype.kind == "i":
        return _count_known_cells(truth, scores, weights, scoring, keys)
    if has_long_integers(scores):
        raise ValueError("y_score has integers beyond 2**53, which would tie; use roc_auc_score")
    least = float(np.finfo(scores.dtype if scores.dtype.kind == "f" else "f8").eps)
    scores = scores.astype(np.promote_types(scores.dtype, np.float32).newbyteorder("="), copy=False)
    given, starts, found = scores, np.array([0, len(scores)]), list[Array]()
    if weights is not None:
        weights = np.require(weights, np.float64, ["C", "A"])
        if weights.min() < 0:
            raise ValueError("sample_weight is negative in some rows; use the drop-in functions")
    if keys:
        slices, found, sizes = number_keys(keys)
        starts = np.cumsum([0, *sizes.tolist()])
        order = _grouped(np.arange(len(scores)), slices, starts) if scores.ndim > 1 else None

        def arrange(values: Array) -> Array:
            return _grouped(values, slices, starts) if order is None else values[order]

        arrays = [each for each in (scores, truth, weights) if each is not None]
        scores, truth, *rest = parallel_map(arrange, arrays)
        weights = rest[0] if rest else None
    slices_in_all = _count_slices(keys, found, weights, starts)
    limit = bin_limit(scoring.max_bins, slices_in_all * scores[0].size)
    try:
        tables = _count_in_blocks(_Rows(scores, truth, weights, starts), limit, scoring, least)
    except ValueError:  # say where, in the caller's order
        _check_scores(given, scoring, exclusive=truth.ndim < given.ndim)
        raise
    sums, *bins = (with_key_axes(each, keys, found, each[SLICE]).without(SLICE) for each in tables)
    return bins[0] if bins else None, sums


def _count_known_cells(
    truth: Array, scores: Array, weights: Array | None, scoring: Scoring, keys: Keys
) -> tuple[Table | None, Table]:
    """Each is counted as a row with one score, and its column as one more key."""
    known, label = truth != UNKNOWN, "label"
    columns, rows = np.nonzero(known.T)
    keys = {axis: key[rows] for axis, key in keys.items()} | {label: Column(label, columns)}
    own = None if weights is None else weights[rows]
    try:
        bins, sums = count_scores(truth.T[known.T] == 1, scores.T[known.T], own, scoring, keys)
    except ValueError:  # say where, in the caller's shape
        _check_scores(np.where(known, scores, 0), scoring, exclusive=False)
        raise
    if bins is not None:
        bins = bins.with_axis(COLUMN, bins.values_on(label).astype(np.int32)[bins[label]])
    return bins and bins.without(label), sums.summed_over(label)


def _check_scores(scores: Array, scoring: Scoring, *, exclusive: bool) -> None:
    if scoring.logits:
        check_logits(scores, exclusive=exclusive)
    else:
        check_finite(scores, "y_score")


def _count_slices(keys: Keys, found: list[Array], weights: Array | None, starts: Array) -> int:
    """Those that have weight, and so a curve. `found` has each key's code in each segment."""
    codes = [own for axis, own in zip(keys, found, strict=True) if axis != GROUP]
    if not codes:
        return 1
    if weights is not None:
        weighed = np.maximum.reduceat(weights, starts[:-1]) > 0
        codes = [own[weighed] for own in codes]
    return distinct_rows(codes)[1].size if GROUP in keys else codes[0].size


def _count_in_blocks(rows: _Rows, limit: int, scoring: Scoring, least: float) -> list[Table]:
    """The sums and any bins, with the number of each segment on SLICE."""
    blocks = []
    for first in range(0, rows.starts.size - 1, _SEGMENTS_AT_ONCE):
        starts = rows.starts[first : first + _SEGMENTS_AT_ONCE + 1]
        own = slice(starts[0], starts[-1])
        weights = None if rows.weights is None else rows.weights[own]
        block = _Rows(rows.scores[own], rows.positive[own], weights, starts - starts[0])
        tables = _count_segments(block, limit, scoring, least)
        blocks.append([t.with_axis(SLICE, t[SLICE] + first) if first else t for t in tables])
    return [end_to_end(tables) for tables in zip(*blocks, strict=True)]


def _count_segments(rows: _Rows, limit: int, scoring: Scoring, least: float) -> list[Table]:
    scores, truth, weights, starts = rows
    exclusive, kept = truth.ndim < scores.ndim, scoring.kept
    ordered, probabilities = scores, None if scoring.logits else scores
    if scoring.logits:
        least = float(np.finfo("f8").eps)
        if kept != Kept.SUMS or not exclusive:  # the top of a softmax shows what is not finite
            ordered = finite_logits(scores, exclusive=exclusive)
        if kept & (Kept.CURVES | Kept.ALL_SUMS if exclusive else Kept.SUMS):
            probabilities = probabilities_of(scores, exclusive=exclusive)
    elif Kept.CURVES not in kept:  # binning finds what is not finite
        check_finite(scores, "y_score")
    bins, sums = [], [_NO_SUMS]
    if Kept.CURVES in kept:
        # A sigmoid keeps the order, and would only add ties. A softmax changes it.
        binned = probabilities if exclusive else ordered
        assert binned is not None
        bins.append(_bins(truth, binned, weights, starts, limit))
    if Kept.RANKS in kept and exclusive:
        ranks = RANKS + ranks_of_truth(truth, ordered, first_wins=True)
        sums.append(Table.of_rows({SLICE: _segment_of_each(starts), SUM: ranks}, weights))
    if Kept.SUMS in kept and exclusive:
        sums += _sums_of_classes(rows, probabilities, least, scoring)
    elif Kept.SUMS in kept:
        assert probabilities is not None
        sums += _sums_of_labels(rows, probabilities, least, logits=scoring.logits)
    return [add_tables(sums), *bins]


def _segment_of_each(starts: Array) -> Array:
    return np.arange(starts.size - 1).repeat(np.diff(starts))


def _listed(losses: Array) -> Table:
    owner, code = np.nonzero(losses := losses.reshape(len(losses), -1))
    return Table({SLICE: owner, SUM: code}, {}, losses[owner, code])


def _sums_of_labels(
    rows: _Rows, probabilities: Array, least: float, *, logits: bool
) -> list[Table]:
    """Where each score is judged by itself."""
    scores, truth, weights, starts = rows
    losses = _losses(truth, probabilities, weights, starts, least)
    if not logits or not (far := far_off(truth, scores)).size:
        return [_listed(losses)]
    at = far // scores[0].size
    rows = _Rows(
        probabilities.take(far),
        truth.take(far),
        None if weights is None else weights[at],
        at.searchsorted(starts),
    )
    # These give the surprise of the top class in the place of the true one's, and their gaps.
    for marks, sign in ((rows.positive, -1), (~rows.positive, 1)):
        again = _losses(marks, rows.scores, rows.weights, rows.starts, least)
        losses[:, _LOG_LOSS] += sign * again[:, _LOG_LOSS]
    gaps = np.abs(scores.take(far), dtype=np.float64)
    return [*_sums_of_gaps(gaps, _segment_of_each(rows.starts), rows.weights), _listed(losses)]


def _sums_of_classes(
    rows: _Rows, probabilities: Array | None, least: float, scoring: Scoring
) -> list[Table]:
    """Where classes exclude each other, the true one gives surprise and the top one calibration.
    Of logits, the top one gives surprise too, and the gaps add the rest."""
    scores, truth, weights, starts = rows
    each = np.arange(len(scores))
    if probabilities is None:
        top, of_top = top_of_softmax(scores)
    else:
        of_top = probabilities[each, top := probabilities.argmax(axis=1)]
    losses = _losses(top == truth, of_top, weights, starts, least)
    judged = of_top if scoring.logits else scores[each, truth]
    surprise = _losses(np.ones(each.size, bool), judged, weights, starts, least)
    losses[:, _LOG_LOSS], losses[:, _SQUARED_ERROR] = surprise[:, _LOG_LOSS], 0
    if Kept.ALL_SUMS in scoring.kept or not scoring.logits:  # which may be no probabilities
        assert probabilities is not None
        of_all = _losses(truth, probabilities, weights, starts, least)
        losses[:, [_SQUARED_ERROR, _IMPROPER]] = of_all[:, [_SQUARED_ERROR, _IMPROPER]]
    if not scoring.logits:
        strays = abs(scores.sum(axis=1, dtype=np.float64) - 1) > sum_slack(scores.shape[1])
        losses[:, _IMPROPER, 1] += np.add.reduceat(strays, starts[:-1], dtype=np.int64)
        return [_listed(losses)]
    with np.errstate(over="ignore"):
        gaps = np.subtract(scores[each, top], scores[each, truth], dtype=np.float64).clip(0)
    return [*_sums_of_gaps(gaps, _segment_of_each(starts), weights), _listed(losses)]


def _bins(truth: Array, scores: Array, weights: Array | None, starts: Array, limit: int) -> Table:
    n, slices, width = len(scores), starts.size - 1, scores[0].size
    if limit == EXACT and weights is None and slices == width == 1 and truth.ndim == scores.ndim:
        bins = exact_bins(truth.ravel(), scores.ravel())
        zeros = np.zeros(len(bins), np.int32)  # which take no memory, as they are never written
        return Table({SLICE: zeros, COLUMN: zeros}, {}, bins)
    step = max(_VALUES_AT_ONCE // n, 1)
    if truth.ndim < scores.ndim:
        truth = truth.astype(np.min_scalar_type(width))  # narrow integers are compared faster

    def count(first: int) -> tuple[Array, Array]:
        columns = np.arange(first, min(first + step, width))

        def flat(values: Array) -> Array:
            return values.reshape(n, -1)[:, first : first + step].T.ravel()

        rows = _Rows(
            flat(scores),
            (truth == columns[:, None].astype(truth.dtype)).ravel()
            if truth.ndim < scores.ndim
            else flat(truth),
            weights if weights is None or columns.size == 1 else np.tile(weights, columns.size),
            np.append(starts[:-1] + n * (columns - first)[:, None], n * columns.size),
        )
        numbers, bins = rows.bins(limit)
        return numbers + first * slices, bins

    parts = parallel_map(count, range(0, width, step))
    numbers, bins = (
        np.concatenate(each) if parts[1:] else each[0] for each in zip(*parts, strict=True)
    )
    column, slice_ = np.divmod(numbers, np.int32(slices)) if width > 1 else (numbers * 0, numbers)
    return Table({SLICE: slice_, COLUMN: column}, {}, bins)


def _losses(
    truth: Array, probabilities: Array, weights: Array | None, starts: Array, least: float
) -> Array:
    """The kernel's sums for each slice, over all of its columns."""
    n, width = len(probabilities), probabilities[0].size
    step = max(_LOSSES_AT_ONCE // width, 1)

    def count(start: int) -> tuple[slice, Array]:
        rows = slice(start, min(start + step, n))
        first, last = starts.searchsorted([rows.start + 1, rows.stop])
        borders = (starts[first - 1 : last + 1].clip(rows.start, rows.stop) - start) * width
        marks = truth[rows]
        if truth.ndim < probabilities.ndim:
            marks = np.zeros((len(marks), width), bool)
            marks[np.arange(len(marks)), truth[rows].astype(np.intp)] = True
        own = None if weights is None else weights[rows]
        own = own if own is None or width == 1 else own.repeat(width)
        sums = _core.sum_losses(
            probabilities[rows].ravel(), marks.ravel().view("u1"), own, borders, least
        )
        return slice(first - 1, last), sums

    losses = np.zeros((starts.size - 1, _LOSSES, 2), np.int64 if weights is None else np.float64)
    for slices, sums in parallel_map(count, range(0, n, step)):
        losses[slices] += sums
    return losses


def _sums_of_gaps(gaps: Array, slices: Array, weights: Array | None) -> list[Table]:
    tables = []
    for code, at, digits in digits_of(gaps):
        if at.size:
            sums = Table.of_rows(
                {SLICE: slices[at]}, digits * (1 if weights is None else weights[at])
            )
            tables.append(sums.with_axis(SUM, np.full(sums.size, code)))
    return tables


def sum_slack(width: int) -> float:
    """How far from 1 a row's probabilities may sum. Files round them, often to two digits."""
    return 0.02 + width * 1e-4


def sums_of_groups(groups: dict[str, Array]) -> Table:
    """The table of sums that were made elsewhere, for groups of rows that agree in their slice,
    their `bin` of calibration, whether they are a `hit`, and any `rank` of their true class.
    Those of logits have a `gap`, which is the mean of their rows'."""
    layout, at = _core.LOSS_LAYOUT, groups["bin"]
    losses: list[tuple[Array | int, str]] = [
        (_LOG_LOSS, "surprise"),
        (_SQUARED_ERROR, "squared_error"),
        (_IMPROPER, "improper"),
        (_PROBABILITIES + at, "chance"),
        (_OUTCOMES + 2 * at + groups["hit"], "weight"),
    ]
    unit = 2.0 ** (layout["fraction_bits"] - layout["limb_bits"])  # of the high limb
    parts = [(2 * loss + 1 + 0 * at, groups[name] * unit) for loss, name in losses]
    if "rank" in groups:
        parts.append((RANKS + groups["rank"], groups["weight"]))
    codes, amounts = map(np.concatenate, zip(*parts, strict=True))
    sums = [Table.of_rows({SLICE: np.tile(groups[SLICE], len(parts)), SUM: codes}, amounts)]
    if "gap" in groups:
        sums += _sums_of_gaps(groups["gap"], groups[SLICE], groups["weight"])
    return add_tables(sums)


def carried(sums: Table) -> Table:
    """With what has outgrown each low limb moved to its high one, so that equal sums look alike."""
    is_low = (sums[SUM] >= 0) & (sums[SUM] < RANKS) & (sums[SUM] % 2 == 0)
    limb = 1 << _core.LOSS_LAYOUT["limb_bits"]
    carry = np.where(is_low, sums.amounts // limb, 0)
    raised = Table(sums.codes | {SUM: sums[SUM] + 1}, sums.values, carry)
    total = add_tables([Table(sums.codes, sums.values, sums.amounts - carry * limb), raised])
    return total.where(total.amounts != 0)


def _large_losses(table: Table, slices: int) -> Array:
    table = table.where(table.amounts != 0).project(SLICE, SUM)
    units = np.where(table[SUM] == INFINITE, np.inf, unit_of(-table[SUM]))
    with np.errstate(over="ignore"):
        return np.bincount(table[SLICE], table.amounts * units, slices)


class ScoreSums(NamedTuple):
    """Each has a first axis for the slices. Calibration goes by bin of probability."""

    weight: Array
    judged: Array  # the weight of the probabilities that log loss is a mean of
    log_loss_terms: Array
    squared_error: Array  # as the Brier score scales it
    improper: Array
    probabilities: Array
    negatives: Array
    positives: Array
    ranks: Table

    @classmethod
    def of(cls, table: Table, weight: Array, columns: int, *, exclusive: bool) -> "ScoreSums":
        is_rank, is_large, layout = table[SUM] >= RANKS, table[SUM] < 0, _core.LOSS_LAYOUT
        limbs = carried(table.where(~is_rank & ~is_large)).sums((SLICE, weight.size), (SUM, RANKS))
        whole = np.ldexp(limbs[:, 1::2], layout["limb_bits"]) + limbs[:, ::2]
        sums = np.ldexp(whole, -layout["fraction_bits"])
        ranks = table.where(is_rank)
        return cls(
            weight,
            weight * (1.0 if exclusive else columns),
            sums[:, _LOG_LOSS] + _large_losses(table.where(is_large), weight.size),
            sums[:, _SQUARED_ERROR] / (2 if exclusive and columns == 2 else 1),
            sums[:, _IMPROPER],
            sums[:, _PROBABILITIES:_OUTCOMES],
            sums[:, _OUTCOMES::2],
            sums[:, _OUTCOMES + 1 :: 2],
            ranks.with_axis(SUM, ranks[SUM] - RANKS),
        )


def has_improper(tally: Tally) -> bool:
    """Whether any score is not a probability."""
    sums = tally.sums
    return sums is not None and bool(sums.amounts[sums[SUM] // 2 == _IMPROPER].any())
