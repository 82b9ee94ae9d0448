"""Hands batch after batch to the counting layer, and keeps the sum."""

import functools
import itertools
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import pyarrow as pa

from .._base.threads import streamed_map
from .._counting.amounts import Amounts
from .._counting.counts import Rows
from .._counting.labels.pairs import Keys, count_entries
from .._counting.options import Scoring
from .._counting.running import RunningSum
from .._counting.scores.batches import truth_marks
from .._counting.tallies import Tally
from .._inputs.column import Column
from .._readers.batch import Batch, Piece, SmallPiece
from .by_id import narrowed
from .candidates import label_candidates, set_candidates
from .cells import amounts_of, keys_of, read_cells
from .entry_counts import Streamed, add_streamed, joined_rows, streamed
from .find import rows_to_search
from .label_sets import (
    LabelSetRows,
    is_multilabel,
    read_label_sets,
    tally_label_sets,
    with_blanks_marked,
)
from .periods import with_times_cut
from .plan import TRUE, Keep, Plan, Role, Slot, having
from .plausible import MOST_FRACTIONS, refuse_floats
from .read_log import ReadLog, Zone
from .score_cells import with_bins
from .score_classes import column_by_entry, marked
from .search import ONE_LABEL
from .sides import open_pieces
from .spool import Part

# Told the rows counted so far, and the share of the work that is done if that is known.
Progress = Callable[[int, float | None], None]


class CountedBatch(NamedTuple):
    """Its counts, and its rows for the plan's spools."""

    streamed: Streamed
    maybe_wrong: Part | None = None
    searched: Part | None = None


def count_here(plan: Plan, progress: Progress | None = None) -> Streamed:
    """On one machine, which may be a cluster's worker."""
    zones = set[Zone]()
    with ExitStack() as stack:
        pieces, measured, plan = open_pieces(with_times_cut(plan, zones), stack)
        running = RunningSum(functools.partial(add_streamed, plan=plan))
        kept, rows_read = list[Rows](), 0
        for (counts, log), candidates, searched in stack.enter_context(
            closing(_counted(pieces, plan))
        ):
            if plan.spool and candidates:
                plan.spool.add(candidates, plan.slots(Role.BY))
            if plan.searched and searched:
                plan.searched.add(searched, ())
            kept += [counts.rows] if counts.rows else []  # joined once, not at each sum
            running.add(Streamed(counts._replace(rows=None), log))
            if progress:
                progress(rows_read := rows_read + log.rows, measured.progress())
    counts, log = running.total()
    log = log._replace(zones=frozenset(zones))
    if kept:
        pa.default_memory_pool().release_unused()  # or it keeps what the reading threads used
    return Streamed(counts._replace(rows=joined_rows(kept) if kept else None), log)


def _counted(pieces: Iterable[Piece], plan: Plan) -> Generator[CountedBatch, None, None]:
    """Small pieces are mostly Python's work, over which threads would only take turns."""
    for are_small, run in itertools.groupby(pieces, lambda piece: isinstance(piece, SmallPiece)):
        yield from (map if are_small else streamed_map)(lambda each: count_batch(each(), plan), run)


def count_batch(batch: Batch, plan: Plan, amounts: Amounts | None = None) -> CountedBatch:
    if not batch.size:
        return CountedBatch(Streamed())
    batch, amounts, log = read_cells(batch, amounts or amounts_of(batch), plan)
    if not batch.size:
        return CountedBatch(streamed(Tally(), None, log, plan))
    if is_multilabel(batch, plan):
        if plan.searched:
            raise ValueError(ONE_LABEL)
        sets = read_label_sets(batch, log.headings, plan)
        log = log._replace(spellings=sets.spellings)
        tally, rows = _count_label_sets(batch, sets, amounts, plan)
        candidates = set_candidates(batch, sets, plan) if plan.spool else None
    else:
        tally, rows = _count_labels(batch, log, amounts, plan)
        candidates = label_candidates(batch, plan) if plan.spool else None
    searched = rows_to_search(batch, amounts.counts, plan) if plan.searched else None
    return CountedBatch(streamed(tally, rows, log, plan), candidates, searched)


def _count_labels(
    batch: Batch, log: ReadLog, amounts: Amounts, plan: Plan
) -> tuple[Tally, Rows | None]:
    keys, truth = keys_of(batch, plan), batch.columns[TRUE]
    labels = {slot.axis: batch.columns[slot] for slot in plan.label_slots()}
    # Counts do not keep how the weight was spread over the rows, which a paired test needs.
    compares_rows = bool(plan.models) and (Keep.ROWS in plan.keep or plan.has(Role.WEIGHT))
    columns = (_slice_keys(keys, plan) if compares_rows else dict(keys)) | labels
    numbers = count_entries(columns, amounts.counts)
    for slot, option in plan.label_slots().items() if plan.label_type is None else ():
        refuse_floats(numbers.values_on(slot.axis).tolist(), option, beyond=MOST_FRACTIONS)
    weights = numbers if amounts.kind == "none" else count_entries(columns, amounts.weights)
    tally = Tally(weights, numbers, None, amounts.kind)
    if not having(batch.columns, Role.SCORE) and not compares_rows:  # Spark bins its own
        return tally, None
    if Keep.BINS in plan.keep and plan.max_bins is not None:
        rows = Rows(truth, (batch.columns[Slot(Role.SCORE)],), amounts, keys)
        return with_bins(tally, marked(rows, column_by_entry(plan, log.headings or ())), plan), None
    if plan.keep == Keep.PREDICTIONS and not compares_rows:
        return tally, None
    role = Role.PRED if plan.keep == Keep.PREDICTIONS else Role.SCORE
    return tally, _kept(truth, [batch.columns[s] for s in plan.of_each_model(role)], amounts, keys)


def _count_label_sets(
    batch: Batch, sets: LabelSetRows, amounts: Amounts, plan: Plan
) -> tuple[Tally, Rows | None]:
    keys, scores = (
        keys_of(batch, plan),
        [batch.columns.get(s) for s in plan.of_each_model(Role.SCORE)],
    )
    if plan.models:
        tally = tally_label_sets(sets, amounts, _slice_keys(keys, plan), plan)
        answers = scores if Keep.ROWS in plan.keep else with_blanks_marked(sets, plan)
        return tally, _kept(sets.truth, answers, amounts, keys)
    if Keep.ROWS in plan.keep:
        raise ValueError(
            "these rows are multilabel, so name a column for each label in --true and --score; of "
            "lists, fm.reports.threshold takes the Scores that fm.evaluate gives"
        )
    tally = tally_label_sets(sets, amounts, keys, plan)
    # Spark bins its own scores, and rows that are all ignored have none.
    if Keep.BINS in plan.keep and scores[0] is not None and tally.by_weight.size:
        assert isinstance(sets.truth, Column)
        marks = sets.truth.with_values(truth_marks(sets.truth, Scoring()))
        tally = with_bins(tally, Rows(marks, tuple(scores), amounts, keys), plan)
    return tally, None


def _slice_keys(keys: Keys, plan: Plan) -> dict[str, Column]:
    """Beside rows that are kept, counts serve only to type the labels and to limit the slices."""
    return {slot.axis: keys[slot.axis] for slot in plan.slots(Role.BY)}


def _kept(truth: Any, answers: Iterable[Any], amounts: Amounts, keys: Keys) -> Rows:
    """As copies, so that the rest of the batch's memory can go."""
    counts, weights = (None if each is None else each.copy() for each in amounts[:2])
    return Rows(
        narrowed(truth),
        tuple(each.copy() if hasattr(each, "copy") else narrowed(each) for each in answers),
        Amounts(counts, weights, amounts.kind),
        {axis: narrowed(column) for axis, column in keys.items()},
    )
