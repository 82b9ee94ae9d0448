"""Counts on one machine, which may be a cluster's worker."""

import functools
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any

from .._readers.batch import Batch, Piece
from .._readers.sources import Source
from .by_id import Gold, by_id
from .job import Job, Progress
from .joins import by_position, with_conditions
from .stream import count_pieces
from .subtotals import Subtotal


def as_pieces(batches: Iterable[Batch]) -> Iterator[Piece]:
    return (functools.partial(lambda batch: batch, batch) for batch in batches)


def open_pieces(
    source: Any, gold: Any, job: Job, stack: ExitStack
) -> tuple[Iterator[Piece], Source]:
    """The rows with every column that the job wants, and the source to measure progress by."""
    if gold is None:
        if job.on:
            raise ValueError("--on names the id that joins with --gold, but there is no --gold")
        wanted = job.columns()
        only = stack.enter_context(Source(source, list(wanted.values()), job.form))
        _check_distinct(only, job)
        return only.pieces(wanted), only
    ids, truth, pred = job.id_columns(), job.truth_columns(), job.answer_columns()
    left = stack.enter_context(Source(gold, [*truth.values(), *ids.values()], job.form, "gold"))
    right = stack.enter_context(Source(source, [*pred.values(), *ids.values()], job.form))
    for key, column in job.other_columns().items():
        (truth if left.has(column.ref) else pred)[key] = column
    sides = with_conditions([(left, truth), (right, pred)], job)
    if not ids:
        return as_pieces(by_position(sides)), right
    return as_pieces(by_id(Gold(*sides[0], job), *sides[1], job.form.notes)), right


def _check_distinct(source: Source, job: Job) -> None:
    if job.true == job.pred == (None,) and source.has(None):
        raise ValueError(f"{source.name} has one column only; give the true labels with --gold")


def count_here(source: Any, gold: Any, job: Job, progress: Progress | None = None) -> Subtotal:
    with ExitStack() as stack:
        pieces, measured = open_pieces(source, gold, job, stack)
        return count_pieces(
            pieces, job, progress and (lambda rows: progress(rows, measured.progress()))
        )
