"""Hands batch after batch to the counting layer, and keeps the sum."""

import functools
import itertools
from collections.abc import Callable, Generator, Iterable
from contextlib import closing

import numpy as np

from .._base.errors import shown
from .._base.threads import streamed_map
from .._base.types import Array
from .._counting.amounts import Amounts, combine, whole_counts
from .._counting.labels.pairs import count_entries
from .._counting.running import RunningSum
from .._counting.table import GROUP, Table
from .._counting.tallies import FATE, Fate
from .._inputs.column import Column
from .._readers.batch import Batch, Piece, SmallPiece
from .candidates import label_candidates, set_candidates
from .entities import entities_of
from .job import Job
from .label_sets import is_multilabel, read_label_sets, tally_label_sets
from .list_cells import with_lists_read
from .marks import with_marks_read
from .plausible import MOST_FRACTIONS, refuse_floats
from .score_cells import SCORES, rows_with_scores, with_scores_counted, with_scores_read
from .selection import rows_that_count, with_markers_emptied
from .subtotals import EXAMPLES, Gaps, Subtotal, add_gaps, add_subtotals


def amounts_of(batch: Batch) -> Amounts:
    counts = batch.columns.get("count")
    if counts is not None:
        bad = (counts < 0) | (counts != np.floor(counts))
        if bad.any():
            raise ValueError(
                f"{batch.locate('count', int(bad.argmax()))}: --count is how many rows a row "
                f"stands for, so it cannot be {shown(counts[bad][0])}; for importance use --weight"
            )
        counts = whole_counts(counts, "--count")
    return combine(counts, batch.columns.get("weight"))


def _gaps_in(batch: Batch, job: Job, amounts: Amounts) -> Iterable[tuple[str, Gaps]]:
    for key, option in job.label_columns().items():
        allowed = job.missing is not None and option != "--true"
        if not allowed and (absent := batch.columns[key].absent) is not None:
            rows = np.flatnonzero(absent)
            places = [functools.partial(batch.locate, key, row) for row in rows[:EXAMPLES].tolist()]
            yield option, Gaps(amounts.only(rows).rows(rows.size) or rows.size, places)


def _only(batch: Batch, amounts: Amounts, keep: Array | None) -> tuple[Batch, Amounts]:
    return (
        (batch, amounts) if keep is None else (batch.only(np.flatnonzero(keep)), amounts.only(keep))
    )


def _by_key(batch: Batch, amounts: Amounts, job: Job) -> Table | None:
    """The number of rows under each key. They keep their slices in being, with no figures."""
    batch, amounts = _only(batch, amounts, amounts.existing())
    if not batch.size:
        return None
    keys = {key: batch.columns[key] for key in job.key_columns()}
    if GROUP in keys and keys[GROUP].absent is not None:  # such a row needs no group of its own
        keys[GROUP] = keys[GROUP].mapped(lambda entry: "" if entry is None else entry)
    fates = Column(FATE, np.full(batch.size, Fate.DROPPED, np.uint8))
    table = count_entries(keys | {FATE: fates}, amounts.counts)
    return table.without(FATE).with_axis(FATE, np.full(table.size, Fate.DROPPED))


def selected(batch: Batch, job: Job, amounts: Amounts) -> tuple[Subtotal, Batch, Amounts]:
    """What is known before counting, and the rows that count, with their cells read."""
    for key, (_, _, option, _) in job.key_columns().items():
        if not isinstance(batch.columns[key], Column):
            raise ValueError(f"{batch.locate(key, 0)}: {option} needs one value a row, not a list")
    subtotal = Subtotal(batch.size, amounts.kind)
    batch = with_markers_emptied(batch, job) if not job.on else batch  # a join has done so
    batch, amounts = _only(batch, amounts, rows_that_count(batch, job, amounts.counts))
    if (scored := rows_with_scores(batch, job, amounts)) is not None:
        subtotal = subtotal._replace(blank=_by_key(*_only(batch, amounts, ~scored), job))
        batch, amounts = _only(batch, amounts, scored)
    if not batch.size:
        return subtotal, batch, amounts
    batch = with_marks_read(with_lists_read(with_scores_read(batch, job), job), job)
    subtotal = subtotal._replace(gaps=add_gaps(_gaps_in(batch, job, amounts)))
    batch, amounts = _only(batch, amounts, amounts.existing())
    if GROUP in batch.columns and (absent := batch.columns[GROUP].absent) is not None:
        raise ValueError(
            f"{batch.locate(GROUP, int(absent.argmax()))}: --groups has an empty cell; give each "
            "such row a group of its own"
        )
    return subtotal, batch, amounts


def subtotal_of(batch: Batch, job: Job, amounts: Amounts | None = None) -> Subtotal:
    if not batch.size:
        return Subtotal()
    subtotal, batch, amounts = selected(batch, job, amounts or amounts_of(batch))
    labelled, keys = job.label_columns(), list(job.key_columns())
    if job.form.entities and batch.size:
        if job.missing == "drop" and (absent := batch.columns["pred0"].absent) is not None:
            subtotal = subtotal._replace(blank=_by_key(*_only(batch, amounts, absent), job))
        batch, keys = entities_of(batch, job), list(dict.fromkeys([*keys, GROUP]))
        subtotal = subtotal._replace(by_sentence=job.groups is None)
    if not batch.size:
        return subtotal
    if is_multilabel(batch, job):
        if job.score:
            raise ValueError("--score needs one label a row, but this is multilabel")
        if job.models:
            raise ValueError("some inputs are multilabel, and others have one label a row")
        tally, spellings = tally_label_sets(batch, amounts, job)
        if job.spool:
            truth, pred, names, _ = read_label_sets(batch, job)
            subtotal = subtotal._replace(
                candidates=set_candidates(batch, [truth, pred], names, job)
            )
        return subtotal._replace(tally=tally, spellings=spellings).within_limits()
    columns = {key: batch.columns[key] for key in (*keys, *labelled)}
    numbers = count_entries(columns, amounts.counts)
    for key, option in labelled.items() if job.label_type is None else ():
        refuse_floats(numbers.values_on(key).tolist(), option, beyond=MOST_FRACTIONS)
    weights = None if amounts.kind == "none" else count_entries(columns, amounts.weights)
    subtotal = subtotal._replace(numbers=numbers, weights=weights).within_limits()
    if job.spool:
        subtotal = subtotal._replace(candidates=label_candidates(batch, job))
    if job.counts_scores and SCORES in batch.columns:
        return with_scores_counted(subtotal, batch, amounts.weights, job)
    return subtotal


def _subtotals(pieces: Iterable[Piece], job: Job) -> Generator[Subtotal, None, None]:
    """Small pieces are mostly Python's work, over which threads would only take turns."""
    for are_small, run in itertools.groupby(pieces, lambda piece: isinstance(piece, SmallPiece)):
        yield from (map if are_small else streamed_map)(lambda each: subtotal_of(each(), job), run)


def count_pieces(
    pieces: Iterable[Piece], job: Job, report: Callable[[int], None] | None = None
) -> Subtotal:
    running, rows = RunningSum(add_subtotals), 0
    with closing(_subtotals(pieces, job)) as parts:
        for part in parts:
            if job.spool and part.candidates:
                job.spool.add(part.candidates)
                part = part._replace(candidates=None)
            running.add(part)
            if report:
                report(rows := rows + part.rows)
    return running.total()
