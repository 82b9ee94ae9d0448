"""Reads several models' answers, from one file or from one each, into their joint counts."""

import glob
import itertools
import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._counting.amounts import Amounts, check_sums, combine
from .._counting.counts import Counts, Rows, model_axes
from .._counting.options import Options, Scoring, read_positive
from .._counting.slicing import number_slices
from .._counting.table import GROUP, PRED, SLICE, TRUTH, Table
from .._counting.tallies import Tally
from .._inputs.column import Column
from .._inputs.labels import values_of
from .._inputs.spelling import option_label
from .._readers.batch import Batch, Piece
from .._readers.sources import Source
from .._statistics.changes import with_one_label
from .aligned import aligned
from .by_id import joined
from .candidates import label_candidates, set_candidates
from .engines import as_pieces, open_pieces
from .job import Job, Progress
from .joins import batches_of
from .label_sets import is_multilabel
from .label_types import label_single, type_keys
from .model_blanks import job_keeping_blanks, with_blanks_marked, with_blanks_restored
from .model_sets import sets_of_models
from .score_classes import classes_among, positive_label
from .selection import BLANK
from .stream import amounts_of, count_pieces, selected
from .subtotals import Subtotal, refuse_gaps

_ROW = "row"  # an axis that keeps every row a cell of its own


class Entries(NamedTuple):
    """Rows with a blank score or blank tags are dropped as they are read, so if the gate needs
    them, `with_blanks` has the same counts with those rows."""

    counts: Counts
    with_blanks: Counts | None = None


def named_paths(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The names and the paths in `name=PATH`. A path with no name is its own."""

    def split(text: str) -> tuple[str, str]:
        name, _, path = text.partition("=")
        # A partition's folder has = in its name, and a glob may stand for part of that.
        if not (name and path) or os.path.lexists(text) or glob.glob(text):  # noqa: PTH207
            return text, text
        return name, path

    names, paths = zip(*map(split, arguments), strict=True)
    if not paths[1:] and names != paths:
        raise ValueError(
            f"{arguments[0]} is not a path; as NAME=PATH it names one model, so give an argument "
            "for each model, or only the path if its columns are the models"
        )
    return list(names), list(paths)


def with_models(job: Job, names: list[str]) -> tuple[Job, list[str]]:
    """The job with the columns of one model after another, and the models' names."""
    if job.score and job.pred:
        raise ValueError("compare takes --pred or --score, but not both")
    option = "correct" if job.correct else "score" if job.score else "pred"
    columns, width = getattr(job, option), max(len(job.true), 1)
    fits = len(columns) in (width, width * len(names)) if names[1:] else not len(columns) % width
    if not fits:
        each = "one column" if width == 1 else f"{width} columns, as --true has,"
        raise ValueError(f"compare takes for --{option} {each} for all models or for each")
    models = names
    if names[1:]:
        columns *= width * len(names) // len(columns)
    else:
        names = [
            ",".join(map(str, columns[at : at + width])) for at in range(0, len(columns), width)
        ]
        models = [f"--{option} {name}" for name in names]
    if len(set(names)) < max(len(names), 2):
        raise ValueError(
            "compare needs different models: an argument for each, the baseline first (a "
            f"folder or a quoted glob is one model), or several --{option} columns"
        )
    fields: dict[str, Any] = {option: columns, "models": tuple(models)}
    return replace(job, **fields), names


def read_models(
    names: list[str],
    paths: list[str],
    gold: Any,
    job: Job,
    progress: Progress | None,
    *,
    label: str | None = None,
    gated: bool = False,
) -> Entries:
    """Labels are counted as they pass. Scores, weights and multilabel rows are held. `label` is the
    one that the metric's name has, if any."""
    with ExitStack() as stack:
        measured: Source | None = None
        if paths[1:]:
            pieces = as_pieces(aligned(paths, gold, job, stack))
        else:
            pieces, measured, job = open_pieces(paths[0], gold, job, stack)
        first = next(filter(lambda batch: batch.size, (piece() for piece in pieces)), None)
        if first is None:
            raise _no_rows(job)
        pieces = itertools.chain(as_pieces([first]), pieces)
        multilabel = job.form.multilabel or (not job.form.entities and is_multilabel(first, job))

        def report(rows: int) -> None:
            if progress:
                progress(rows, measured.progress() if measured else None)

        def read(pieces: Iterator[Piece], job: Job) -> Counts:
            if multilabel or job.weight is not None or not job.counts_predictions:
                return _held(names, _whole(pieces), job, label, multilabel=multilabel)
            return _of_labels(names, count_pieces(pieces, job, report), job)

        if not (gated and job.by and job.missing == "drop" and (job.score or job.form.entities)):
            return Entries(read(pieces, job))
        batches = list(batches_of(pieces))
        entries = Entries(read(as_pieces(batches), job))
        if not any(note.startswith(BLANK) for note in job.form.notes.rows):
            return entries
        keeping = job_keeping_blanks(job)
        marked = (with_blanks_marked(batch, job, keeping) for batch in batches)
        with_blanks = with_blanks_restored(read(as_pieces(marked), keeping), job)
        return entries._replace(with_blanks=with_blanks)


def _no_rows(job: Job) -> ValueError:
    what = "entity" if job.form.entities else "row"
    return ValueError(" ".join([f"no {what} is left to compare.", *job.form.notes.sentences()]))


def _whole(pieces: Iterator[Piece]) -> Batch:
    """All rows as one batch, which still knows where each came from."""
    parts = list(batches_of(pieces))
    starts = np.cumsum([0, *(part.size for part in parts)])
    places = [part.locate for part in parts]

    def locate(key: str, row: int) -> str:
        at = int(starts.searchsorted(row, "right")) - 1
        return places[at](key, row - int(starts[at]))

    columns = {key: joined([part.columns[key] for part in parts]) for key in parts[0].columns}
    return Batch(int(starts[-1]), columns, locate)


def _counts(
    names: list[str],
    table: Table,
    sides: list[Any],
    amounts: Amounts | None,
    options: Options,
    job: Job,
) -> Counts:
    """`sides` has the truth and the answers, or else the table's axes that hold them."""
    by = list(map(str, job.by))
    found = number_slices(
        Tally(table, table), Options(), by, lambda entries: type_keys(entries, from_files=True)
    )
    table = found.tally.cells
    table = table.where(np.argsort(table[_ROW])) if _ROW in table.codes else table
    if not options.multilabel:
        sides = [Column(axis, table[axis], table.labels) for axis in sides]
    keys = {axis: Column(axis, table[axis]) for axis in (SLICE, GROUP) if axis in table.codes}
    rows = Rows(sides[0], tuple(sides[1:]), amounts or combine(table.amounts, None), keys)
    if job.pos_label is not None:
        labels = options.labels if options.multilabel else table.labels
        positive = read_positive(option_label(job.pos_label, labels, "--pos-label"))
        options = options._replace(positive=positive)
    return found.with_rows(rows)._replace(options=options, models=tuple(names), missing=job.missing)


def _of_labels(
    names: list[str], found: Subtotal, job: Job, amounts: Amounts | None = None
) -> Counts:
    if found.numbers is None:
        refuse_gaps(found)
        raise _no_rows(job)
    axes = model_axes(len(names)) if job.counts_predictions else [PRED]
    labelled = label_single(found, job, axes, from_files=True)
    return _counts(names, labelled.numbers, [TRUTH, *axes], amounts, labelled.options, job)


def _row_by_row(batch: Batch, axes: list[str], amounts: Amounts) -> Table:
    counts = np.ones(batch.size, np.int64) if amounts.counts is None else amounts.counts
    table = Table({_ROW: np.arange(batch.size)}, {}, counts)
    for axis in axes:
        column = batch.columns[axis].compact()
        table = table.with_axis(axis, column.values, column.dictionary)
    Subtotal(numbers=table).within_limits()
    return table


def _held(
    names: list[str], batch: Batch, job: Job, label: str | None, *, multilabel: bool
) -> Counts:
    found, batch, amounts = selected(batch, job, amounts_of(batch))
    if not batch.size:
        raise _no_rows(job)
    if amounts.weights is not None:
        check_sums([amounts.weights], amounts.weights)
    if multilabel:
        truth, answers, options = sets_of_models(names, batch, job)
        if job.spool:
            sides = [truth, *answers.values()]
            if label is not None:  # as the report counts only its changes
                sides = with_one_label(sides, options.labels, label)
            job.spool.add(set_candidates(batch, sides, values_of(options.labels), job))
        table = _row_by_row(batch, list(job.key_columns()), amounts)
        if isinstance(truth, Column):
            options = options._replace(width=options.labels.size)
        return _counts(names, table, [truth, *answers.values()], amounts, options, job)
    if job.spool:
        job.spool.add(label_candidates(batch, job))
    numbers = _row_by_row(batch, [*job.key_columns(), *job.label_columns()], amounts)
    counts = _of_labels(names, found._replace(numbers=numbers), job, amounts)
    return counts if job.counts_predictions else _scored(counts, batch, job)


def _scored(counts: Counts, batch: Batch, job: Job) -> Counts:
    rows, options = counts.joint, counts.options
    positive = positive_label(job, classes_among(rows.truth.dictionary, options))
    options = options._replace(scoring=Scoring(read_positive(positive), width=1))
    scores = tuple(batch.columns[key] for key in job.score_columns())
    return counts.with_rows(rows._replace(answers=scores))._replace(options=options)
