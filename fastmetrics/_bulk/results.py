"""Turns what a stream came to into a snapshot."""

import functools
from typing import Any

import numpy as np

from .._base.errors import listed, shown
from .._base.types import Array
from .._counting.counts import Counts
from .._counting.options import Options, Scoring
from .._counting.slicing import number_groups, number_slices
from .._counting.table import GROUP, NO_CELLS, PRED, Table, add_tables
from .._counting.tallies import FATE, Tally, tally_cells
from .._inputs.labels import NO_LABELS, label_array, plain, position, union, values_of
from .._inputs.spelling import as_text, label_from_text, option_label
from .job import Job
from .label_types import Labelled, label_sets, label_single, options_of, type_keys
from .provenance import note_emptied, origin_of
from .score_cells import Marked, marked
from .score_classes import LEFT_OUT, check_roles, classes_among, positive_label
from .subtotals import Subtotal, refuse_gaps


def snapshot_of(
    subtotal: Subtotal, job: Job, sources: list[str], *, from_files: bool
) -> tuple[Counts, Marked | None]:
    """Also the rows in the place of their bins, if the job keeps them or bins cannot hold them."""
    rows = None
    if subtotal.numbers:
        found = label_single(subtotal, job, [PRED], from_files=from_files)
        options = found.options
        tally = tally_cells(found.numbers, found.weights, subtotal.kind, options, job.missing)
        if job.counts_scores and tally.row_numbers().n_samples:
            tally, options, rows = _with_scores(tally, found, subtotal, job)
    elif subtotal.tally:
        refuse_gaps(subtotal)
        tally, options = label_sets(subtotal.tally, subtotal.spellings, job, from_files=from_files)
    else:
        refuse_gaps(subtotal)
        multilabel = job.form.multilabel or (len(job.true) > 1) or None
        tally, options = Tally(), options_of(job, NO_LABELS, multilabel=bool(multilabel))
        options = options._replace(
            multilabel=multilabel if job.ignore is None and not options.entities else False
        )
    if job.counts_scores and not options.scoring and rows is None:
        options = _for_scores(options, Scoring(), job)
    if subtotal.blank:
        tally = _with_blank_rows(tally, subtotal.blank, job)
    typing = functools.partial(type_keys, from_files=from_files)
    entries = [tally.fates.values_on(axis) for axis in job.slice_columns() if tally.fates.size]
    snapshot = number_slices(
        tally, _with_positive(options, tally, job), list(map(str, job.by)), typing
    )
    snapshot = snapshot._replace(origin=origin_of(job, sources, snapshot.keys, entries, typing))
    note_emptied(snapshot, job.form.notes.add)
    tally = snapshot.tally.within_max_bins()
    if job.form.entities and job.groups is not None:
        tally = number_groups(tally, _as_text)
    return snapshot._replace(tally=tally), rows


def _with_blank_rows(tally: Tally, blank: Table, job: Job) -> Tally:
    if job.form.entities and job.groups is None:  # every row needs a sentence, and any will do
        sentence = tally.fates.values_on(GROUP)[:1] if tally.grouped else np.zeros(1, np.int64)
        blank = blank.with_axis(GROUP, np.zeros(blank.size, int), sentence)
    if tally.fates.size:
        return tally._replace(fates=add_tables([tally.fates, blank]))
    keys = blank.where(slice(0)).without(FATE)
    cells = Table(keys.codes | NO_CELLS.codes, keys.values | NO_CELLS.values, NO_LABELS)
    return Tally(cells, blank)


def _with_positive(options: Options, tally: Tally, job: Job) -> Options:
    if job.pos_label is None or not options.has_predictions:
        return options
    labels = union([tally.cells.labels, options.labels])[0]
    positive = label_from_text(as_text(plain(job.pos_label)), labels)
    at = position(labels, positive)
    return options._replace(positive=labels[[at]] if at >= 0 else label_array([positive]))


def _as_text(keys: Array) -> tuple[Array, Array]:
    """Among entities, a number stands for a sentence, which no other counts can share."""
    values, (places,) = union([label_array(list(map(as_text, values_of(keys))))])
    return values, places


def _for_scores(options: Options, scoring: Scoring, job: Job) -> Options:
    predicted = job.counts_predictions
    return options._replace(
        labels=options.labels if predicted else NO_LABELS,
        scoring=scoring._replace(logits=job.logits, max_bins=job.bin_limit, predicted=predicted),
        class_axis=job.form.class_axis,
    )


def _scoring(tally: Tally, found: Labelled, job: Job) -> Scoring:
    if not (columns := found.columns).size:
        classes = classes_among(tally.cells.labels, found.options)
        positive = positive_label(job, classes)
        at = position(classes, positive)
        return Scoring(classes[[at]] if at >= 0 else label_array([positive]), width=1)
    if job.pos_label is None:
        return Scoring(columns=columns, width=columns.size)
    if (at := position(columns, option_label(job.pos_label, columns, "--pos-label"))) < 0:
        raise ValueError(
            f"--pos-label is {shown(job.pos_label)}, but the scores are for {listed(columns)}"
        )
    return Scoring(columns[[at]], columns, width=columns.size)


def _with_scores(
    tally: Tally, found: Labelled, subtotal: Subtotal, job: Job
) -> tuple[Tally, Options, Marked | None]:
    scoring, options = _scoring(tally, found, job), found.options
    by_label: dict[Any, int] = {label: at for at, label in enumerate(values_of(scoring.columns))}
    by_label = by_label or dict.fromkeys(values_of(scoring.positive), 1)
    by_label |= dict.fromkeys(values_of(options.ignore), LEFT_OUT)
    roles = {entry: by_label.get(label, 0) for entry, label in found.true_labels.items()}
    binned = subtotal.binned
    if subtotal.scored:
        rows = marked(subtotal.scored, roles.__getitem__)
        if job.keeps_rows or (rows.scores.ndim == 1 and rows.why_not_binned()):
            return tally, options, rows
        binned = rows.binned(job)
    else:
        check_roles(roles, job, subtotal.headings or ())
    assert binned is not None
    tally = tally._replace(bins=binned.bins, sums=binned.sums, max_bins=binned.max_bins)
    return tally, _for_scores(options, scoring, job), None
