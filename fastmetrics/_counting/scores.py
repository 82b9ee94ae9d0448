"""Counts scores: into the bins of each curve, and into the sums that losses need."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._base.threads import parallel_map, split_rows
from .._base.types import Array
from .._inputs.containers import check_finite
from .bins import COLUMN, bin_limit
from .distinct import EXACT, merged_bins
from .options import Scoring
from .pairs import NO_KEYS, Keys, number_keys, with_key_axes
from .ranking import Ranking, by_blocks, ranks_of_truth
from .table import SLICE, Table, add_tables
from .tallies import Tally

# The codes on the SUM axis. The kernel's come first, two limbs each; then the weight of the rows
# whose true class has each rank.
SUM = "sum"
CHANCE_BINS = _core.LOSS_LAYOUT["bins"]
_SURPRISE, _SQUARED_ERROR, _IMPROPER, _CHANCES = range(4)
_OUTCOMES = _CHANCES + CHANCE_BINS
_LOSSES = _OUTCOMES + 2 * CHANCE_BINS
RANKS = 2 * _LOSSES
_VALUES_AT_ONCE = 1 << 22  # of a matrix, whose columns are copied to lie end to end
_BYTES_A_SCORE = 64  # in time, against a plain read


class _Rows(NamedTuple):
    """Flat arrays, cut into segments that are each one curve."""

    scores: Array
    positive: Array
    weights: Array | None
    starts: Array

    def on_threads(self, kernel: Callable[..., Any], last: float, whole: bool = False) -> list[Any]:
        parts = split_rows(self.scores.size, _BYTES_A_SCORE, fixed=self.weights is not None)
        cuts = np.array([start for start, _ in parts] + [self.scores.size])
        # A cut between curves spares merging their halves, which is dear if all scores are kept.
        if whole or self.starts.size > 8 * cuts.size:
            cuts = np.unique(self.starts[self.starts.searchsorted(cuts)])
        flags = self.positive.view(np.uint8)

        def run(ends: tuple[int, int]) -> Any:
            return kernel(self.scores, flags, self.weights, self.starts.clip(*ends), last)

        return parallel_map(run, list(itertools.pairwise(cuts.tolist())))

    def bins(self, limit: int) -> tuple[Array, Array]:
        """The number of each bin's segment, and the bins."""
        if limit == EXACT and self.weights is None and self.starts.size == 2:
            return self._every_score()
        parts = self.on_threads(_core.bin_scores, limit, whole=limit == EXACT)
        segments = np.arange(self.starts.size - 1, dtype=np.int32)
        numbers = np.concatenate([segments.repeat(sizes) for _, sizes in parts])
        bins = np.concatenate([bins for bins, _ in parts]) if parts[1:] else parts[0][0]
        if np.count_nonzero([sizes for _, sizes in parts], axis=0).max() > 1:
            (numbers,), bins = merged_bins([numbers], bins, limit)
        return numbers, bins

    def _every_score(self) -> tuple[Array, Array]:
        """One exact curve is a sort of its rows, which NumPy does twice as fast as the kernel."""
        scores, *reached = Ranking(self.positive, self.scores).curve()
        bins = np.empty((scores.size, 4), order="F")[::-1]
        bins[:, 0] = bins[:, 1] = scores + 0.0  # -0.0 ties with 0.0
        for side, sums in enumerate(reached, 2):
            bins[0, side] = sums[0]
            np.subtract(sums[1:], sums[:-1], out=bins[1:, side])
        return np.zeros(scores.size, np.int32), bins[::-1]

    def losses(self, least: float) -> Array:
        return np.sum(self.on_threads(_core.sum_losses, least), axis=0)


def _grouped(values: Array, slices: Array, starts: Array) -> Array:
    values = np.ascontiguousarray(values)
    out, words = np.empty_like(values), f"u{values.itemsize}"
    _core.group_rows(values.view(words), slices, starts, out.view(words))
    return out


def _probabilities(logits: Array, *, exclusive: bool) -> Array:
    """The softmax of each row, or the sigmoid of each score."""
    out = np.empty(logits.shape)

    def fill(rows: slice) -> None:
        block = out[rows]
        block[...] = logits[rows]
        with np.errstate(over="ignore"):
            np.exp(block - block.max(axis=1, keepdims=True) if exclusive else -block, out=block)
        block[...] = block / block.sum(axis=1, keepdims=True) if exclusive else 1 / (1 + block)

    by_blocks(fill, logits)
    return out


def count_scores(
    truth: Array, scores: Array, weights: Array | None, scoring: Scoring, keys: Keys = NO_KEYS
) -> tuple[Table, Table]:
    """The bins and the sums. `truth` marks the positive scores, or has each row's true column."""
    if scores.dtype.kind != "f" and max(int(scores.max()), -int(scores.min())) > 2**53:
        raise ValueError("y_score has integers beyond 2**53, which would tie; use roc_auc_score")
    least = float(np.finfo(scores.dtype if scores.dtype.kind == "f" else "f8").eps)
    scores = scores.astype(np.promote_types(scores.dtype, np.float32).newbyteorder("="), copy=False)
    given, starts, found = scores, np.array([0, len(scores)]), list[Array]()
    if weights is not None:
        weights = np.ascontiguousarray(weights, np.float64)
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
    try:
        tables = _count_segments(truth, scores, weights, starts, scoring, least)
    except ValueError:
        check_finite(given, "y_score")  # says where, in the caller's order
        raise
    bins, sums = (with_key_axes(each, keys, found, each[SLICE]).without(SLICE) for each in tables)
    return bins, sums


def _count_segments(
    truth: Array,
    scores: Array,
    weights: Array | None,
    starts: Array,
    scoring: Scoring,
    least: float,
) -> tuple[Table, Table]:
    n, slices, exclusive = len(scores), starts.size - 1, truth.ndim < scores.ndim
    chances = scores
    if scoring.logits:
        check_finite(scores, "y_score")
        chances, least = _probabilities(scores, exclusive=exclusive), float(np.finfo("f8").eps)
    # A sigmoid keeps the order, and would only add ties. A softmax changes it.
    ranked, width = chances if exclusive else scores, 1 if scores.ndim == 1 else scores.shape[1]
    limit, step = bin_limit(scoring.max_bins, slices * width), max(_VALUES_AT_ONCE // n, 1)

    def count(first: int) -> tuple[Array, Array, Array]:
        columns = np.arange(first, min(first + step, width))

        def flat(values: Array) -> Array:
            return values.reshape(n, -1)[:, first : first + step].T.ravel()

        rows = _Rows(
            flat(ranked),
            (truth == columns[:, None]).ravel() if exclusive else flat(truth),
            weights if weights is None or columns.size == 1 else np.tile(weights, columns.size),
            np.append(starts[:-1] + n * (columns - first)[:, None], n * columns.size),
        )
        numbers, bins = rows.bins(limit)
        losses = (rows if ranked is chances else rows._replace(scores=flat(chances))).losses(least)
        return numbers + first * slices, bins, losses.reshape(-1, slices, _LOSSES, 2).sum(axis=0)

    parts = parallel_map(count, range(0, width, step))
    numbers, bins = (
        np.concatenate(each) if parts[1:] else each[0]
        for each in list(zip(*parts, strict=True))[:2]
    )
    column, slice_ = np.divmod(numbers, np.int32(slices)) if width > 1 else (numbers * 0, numbers)
    losses, sums = np.sum([losses for *_, losses in parts], axis=0), list[Table]()
    if exclusive:
        _judge_whole_rows(losses, _Rows(chances, truth, weights, starts), least)
        ranks = {
            SLICE: np.arange(slices).repeat(np.diff(starts)),
            SUM: RANKS + ranks_of_truth(truth, scores),
        }
        sums.append(Table.of_rows(ranks, weights))
    owner, code = np.nonzero(losses := losses.reshape(slices, -1))
    sums.append(Table({SLICE: owner, SUM: code}, {}, losses[owner, code]))
    return Table({SLICE: slice_, COLUMN: column}, {}, bins), add_tables(sums)


def _judge_whole_rows(losses: Array, rows: _Rows, least: float) -> None:
    """Where classes exclude each other, the true one gives surprise and the top one calibration."""
    chances, truth, each = rows.scores, rows.positive, np.arange(len(rows.scores))
    top = chances.argmax(axis=1)
    of_truth = rows._replace(scores=chances[each, truth], positive=np.ones(each.size, bool))
    of_top = rows._replace(scores=chances[each, top], positive=top == truth)
    losses[:, _SURPRISE] = of_truth.losses(least)[:, _SURPRISE]
    losses[:, _CHANCES:] = of_top.losses(least)[:, _CHANCES:]
    strays = abs(chances.sum(axis=1, dtype=np.float64) - 1) > sum_slack(chances.shape[1])
    losses[:, _IMPROPER, 1] += np.add.reduceat(strays, rows.starts[:-1], dtype=np.int64)


def sum_slack(width: int) -> float:
    """How far from 1 a row's probabilities may sum. Files round them, often to two digits."""
    return 0.02 + width * 1e-4


def sums_of_groups(groups: dict[str, Array]) -> Table:
    """The table of sums that were made elsewhere, for groups of rows that agree in their slice,
    their `bin` of calibration, whether they are a `hit`, and any `rank` of their true class."""
    layout, at = _core.LOSS_LAYOUT, groups["bin"]
    losses: list[tuple[Array | int, str]] = [
        (_SURPRISE, "surprise"),
        (_SQUARED_ERROR, "squared_error"),
        (_IMPROPER, "improper"),
        (_CHANCES + at, "chance"),
        (_OUTCOMES + 2 * at + groups["hit"], "weight"),
    ]
    unit = 2.0 ** (layout["fraction_bits"] - layout["limb_bits"])  # of the high limb
    parts = [(2 * loss + 1 + 0 * at, groups[name] * unit) for loss, name in losses]
    if "rank" in groups:
        parts.append((RANKS + groups["rank"], groups["weight"]))
    codes, amounts = map(np.concatenate, zip(*parts, strict=True))
    return Table.of_rows({SLICE: np.tile(groups[SLICE], len(parts)), SUM: codes}, amounts)


def carried(sums: Table) -> Table:
    """With what has outgrown each low limb moved to its high one, so that equal sums look alike."""
    is_low, limb = (sums[SUM] < RANKS) & (sums[SUM] % 2 == 0), 1 << _core.LOSS_LAYOUT["limb_bits"]
    carry = np.where(is_low, sums.amounts // limb, 0)
    raised = Table(sums.codes | {SUM: sums[SUM] + 1}, sums.values, carry)
    total = add_tables([Table(sums.codes, sums.values, sums.amounts - carry * limb), raised])
    return total.where(total.amounts != 0)


class ScoreSums(NamedTuple):
    """Each has a first axis for the slices. Calibration goes by bin of probability."""

    weight: Array
    judged: Array  # the weight of the probabilities that log loss is a mean of
    surprise: Array
    squared_error: Array  # as the Brier score scales it
    improper: Array
    chances: Array
    negatives: Array
    positives: Array
    ranks: Table

    @classmethod
    def of(cls, table: Table, weight: Array, columns: int, *, exclusive: bool) -> "ScoreSums":
        is_rank, layout = table[SUM] >= RANKS, _core.LOSS_LAYOUT
        limbs = carried(table.where(~is_rank)).sums((SLICE, weight.size), (SUM, RANKS))
        whole = np.ldexp(limbs[:, 1::2], layout["limb_bits"]) + limbs[:, ::2]
        sums = np.ldexp(whole, -layout["fraction_bits"])
        ranks = table.where(is_rank)
        return cls(
            weight,
            weight * (1.0 if exclusive else columns),
            sums[:, _SURPRISE],
            sums[:, _SQUARED_ERROR] / (2 if exclusive and columns == 2 else 1),
            sums[:, _IMPROPER],
            sums[:, _CHANCES:_OUTCOMES],
            sums[:, _OUTCOMES::2],
            sums[:, _OUTCOMES + 1 :: 2],
            ranks.with_axis(SUM, ranks[SUM] - RANKS),
        )


def has_improper(tally: Tally) -> bool:
    """Whether any score is not a probability."""
    sums = tally.sums
    return sums is not None and bool(sums.amounts[sums[SUM] // 2 == _IMPROPER].any())
