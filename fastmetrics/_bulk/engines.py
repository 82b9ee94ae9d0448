"""Counts on one machine, which may be a cluster's worker."""

import functools
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from .._readers.batch import Batch, Piece, Wanted, find_column, number_of
from .._readers.delimited import DelimitedReader
from .._readers.sources import Source
from .by_id import Gold, by_id
from .job import GOLD, Job, Progress
from .joins import check_tag_columns, with_conditions
from .row_order import by_position_checked
from .stream import count_pieces
from .subtotals import Subtotal


def as_pieces(batches: Iterable[Batch]) -> Iterator[Piece]:
    """A join's error waits its turn, since an earlier batch may show the cause."""
    try:
        yield from (functools.partial(lambda batch: batch, batch) for batch in batches)
    except ValueError as error:
        yield functools.partial(_raise, error)


def _raise(error: Exception) -> Batch:
    raise error


def open_pieces(
    source: Any, gold: Any, job: Job, stack: ExitStack
) -> tuple[Iterator[Piece], Source, Job]:
    """The rows with every column that the job wants, the source to measure progress by, and the
    job with what that source's columns have settled."""
    if gold is None:
        if job.on:
            raise ValueError("--on names the id that joins with --gold, but there is no --gold")
        if job.form.class_axis is not None and job.true == (None,):
            raise ValueError(
                "--class-axis reads every input as scores; give the true labels with --gold, as in "
                "scores.npy --gold labels.npy"
            )
        only, job = _open_answers(source, job.columns(), job, stack)
        check_tag_columns(only, job.columns())
        _check_distinct(only, job)
        return only.pieces(job.columns() | job.origin_columns()), only, job
    ids, truth = job.id_columns(), job.truth_columns()
    left = stack.enter_context(Source(gold, [*truth.values(), *ids.values()], job.form, "gold"))
    right, job = _open_answers(source, job.answer_columns() | ids, job, stack)
    pred = job.answer_columns()
    if job.form.class_axis is None and left.shape and left.shape == (right.shape or ())[:-1]:
        raise ValueError(
            f"{right.name} has shape {right.shape} but {left.name} has shape {left.shape}; if it "
            "holds a score for each class, pass --class-axis -1"
        )
    if job.form.class_axis is not None and not ids and left.shape and right.shape:
        _check_class_axis(left, right, job.form.class_axis)
    for key, column in job.other_columns().items():
        (truth if left.has(column.ref) else pred)[key] = column
    truth |= job.written_id_columns() | job.origin_columns(GOLD)
    pred |= job.origin_columns()
    sides = with_conditions([(left, truth), (right, pred)], job)
    if not ids:
        return as_pieces(by_position_checked(sides, job)), right, job
    return as_pieces(by_id(Gold(*sides[0], job), *sides[1], job.form.notes)), right, job


def _open_answers(
    source: Any, wanted: dict[str, Wanted], job: Job, stack: ExitStack
) -> tuple[Source, Job]:
    opened = stack.enter_context(Source(source, list(wanted.values()), job.form))
    names = opened.reader.columns
    if job.unsplit_score and find_column(names, job.unsplit_score, opened.name) is not None:
        return opened, replace(job, score=(job.unsplit_score,), unsplit_score=None)

    return opened, replace(job, headings=_headings(opened, job)) if job.score[1:] else job


def _headings(source: Source, job: Job) -> tuple[str, ...]:
    """Of the columns of scores. With no header they have only their places, as in a list."""
    reader = source.reader
    if isinstance(reader, DelimitedReader) and not reader.dialect.has_header:
        return tuple(map(str, range(len(job.score))))
    places = [None if number_of(ref) is None else reader.find(ref) for ref in job.score]
    return tuple(
        str(ref) if place is None else reader.columns[place]
        for ref, place in zip(job.score, places, strict=True)
    )


def _check_class_axis(gold: Source, scores: Source, axis: int) -> None:
    if gold.shape != scores.shape:
        raise ValueError(
            f"{gold.name} has shape {gold.shape}, but without axis {axis} {scores.name} has shape "
            f"{scores.shape}; --class-axis names the axis of the classes, and --gold needs one "
            "label for each row of scores"
        )


def _check_distinct(source: Source, job: Job) -> None:
    if job.true == (job.pred or job.score) == (None,) and source.has(None):
        raise ValueError(f"{source.name} has one column only; give the true labels with --gold")


def count_here(source: Any, gold: Any, job: Job, progress: Progress | None = None) -> Subtotal:
    with ExitStack() as stack:
        pieces, measured, job = open_pieces(source, gold, job, stack)
        return count_pieces(
            pieces, job, progress and (lambda rows: progress(rows, measured.progress()))
        )
