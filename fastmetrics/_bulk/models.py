"""Reads several models' answers, from one file or from one each, into the rows of a contest."""

import glob
import itertools
import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._counting.amounts import Amounts, check_sums, combine
from .._counting.counts import model_axes
from .._counting.options import Options
from .._counting.slicing import number_slices
from .._counting.table import GROUP, PRED, SLICE, TRUTH, Table
from .._counting.tallies import Tally
from .._inputs.labels import position, values_of
from .._readers.batch import Batch, Piece
from .._readers.sources import Source
from .._statistics.contest_rows import Rows
from .._statistics.paired_slices import Key
from .aligned import aligned
from .by_id import joined
from .candidates import label_candidates, set_candidates
from .engines import as_pieces, open_pieces
from .job import Job, Progress
from .joins import batches_of
from .label_sets import is_multilabel
from .label_types import label_single, type_keys
from .model_blanks import job_keeping_blanks, with_blanks_marked, with_blanks_restored
from .model_sets import sets_of_models, with_one_label
from .score_classes import classes_among, positive_label
from .selection import BLANK
from .stream import amounts_of, count_pieces, selected
from .subtotals import Subtotal, refuse_gaps

_ROW = "row"  # an axis that keeps every row a cell of its own


class Entries(NamedTuple):
    """`keys` has each slice's key. Rows with a blank score or blank tags are dropped as they are
    read, so if the gate needs them, `with_blanks` has the same entries with those rows."""

    rows: Rows
    options: Options
    keys: list[Key]
    with_blanks: "Entries | None" = None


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

        def read(pieces: Iterator[Piece], job: Job) -> Entries:
            if multilabel or job.weight is not None or not job.counts_predictions:
                return _held(names, _whole(pieces), job, label, multilabel=multilabel)
            return _of_labels(names, count_pieces(pieces, job, report), job)

        if not (gated and job.by and job.missing == "drop" and (job.score or job.form.entities)):
            return read(pieces, job)
        batches = list(batches_of(pieces))
        entries = read(as_pieces(batches), job)
        if not any(note.startswith(BLANK) for note in job.form.notes.rows):
            return entries
        keeping = job_keeping_blanks(job)
        marked = (with_blanks_marked(batch, job, keeping) for batch in batches)
        rows, options, keys, _ = read(as_pieces(marked), keeping)
        rows, keys = with_blanks_restored(rows, keys, job)
        return entries._replace(with_blanks=Entries(rows, options, keys))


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


def _with_keys(table: Table, job: Job) -> tuple[Table, list[Key]]:
    by = list(map(str, job.by))
    found = number_slices(
        Tally(table, table), Options(), by, lambda entries: type_keys(entries, from_files=True)
    )
    table, keys = found.tally.cells, zip(*(each.tolist() for each in found.keys), strict=True)
    return table.where(np.argsort(table[_ROW])) if _ROW in table.codes else table, list(keys)


def _rows(table: Table, truth: Any, answers: dict[str, Any], amounts: Amounts) -> Rows:
    groups, slices = table.codes.get(GROUP), table.codes.get(SLICE)
    return Rows(truth, answers, amounts, table.size, groups=groups, slices=slices)


def _of_labels(names: list[str], found: Subtotal, job: Job) -> Entries:
    if found.numbers is None:
        refuse_gaps(found)
        raise _no_rows(job)
    axes = model_axes(len(names)) if job.counts_predictions else [PRED]
    labelled = label_single(found, job, axes, from_files=True)
    table, keys = _with_keys(labelled.numbers, job)
    answers = {name: table[axis] for name, axis in zip(names, axes, strict=False)}
    rows = _rows(table, table[TRUTH], answers, combine(table.amounts, None))
    return Entries(rows._replace(labels=table.labels), labelled.options, keys)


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
) -> Entries:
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
        table, keys = _with_keys(_row_by_row(batch, list(job.key_columns()), amounts), job)
        return Entries(_rows(table, truth, answers, amounts), options, keys)
    if job.spool:
        job.spool.add(label_candidates(batch, job))
    numbers = _row_by_row(batch, [*job.key_columns(), *job.label_columns()], amounts)
    rows, options, keys, _ = _of_labels(names, found._replace(numbers=numbers), job)
    rows = rows._replace(amounts=amounts)
    return Entries(
        rows if job.counts_predictions else _scored(names, rows, batch, options, job), options, keys
    )


def _scored(names: list[str], rows: Rows, batch: Batch, options: Options, job: Job) -> Rows:
    positive = position(rows.labels, positive_label(job, classes_among(rows.labels, options)))
    ignored = options.place_of_ignored(rows.labels)
    scores = {
        name: batch.columns[key] for name, key in zip(names, job.score_columns(), strict=True)
    }
    marked = rows._replace(truth=rows.truth == positive, answers=scores)
    if ignored is None:
        return marked
    return marked.only(np.flatnonzero(rows.truth != ignored))._replace(numbers=None)
