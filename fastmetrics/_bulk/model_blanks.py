"""Counts the rows that some model left without a score or tags, which --missing drop leaves out.

The gate needs them to tell which model is silent in a slice, and to test the others there. Each
blank gets a stand-in, and a further slice column for each model says which answers those are.
"""

from dataclasses import replace

import numpy as np

from .._base.notes import Notes
from .._counting.counts import Counts, Key
from .._counting.table import NOTHING, SLICE
from .._inputs.column import Column
from .._inputs.labels import object_array
from .._readers.batch import Batch
from .job import Job
from .selection import with_markers_emptied


def job_keeping_blanks(job: Job) -> Job:
    """Its rows have been read once, so it writes no note and no wrong row again."""
    return replace(
        job,
        by=(*job.by, *job.models),
        missing="wrong" if job.form.entities else "drop",  # the former stands in with O tags
        spool=None,
        form=replace(job.form, notes=Notes()),
    )


def with_blanks_marked(batch: Batch, job: Job, keeping: Job) -> Batch:
    batch = with_markers_emptied(batch, keeping)
    columns, unlabelled = dict(batch.columns), batch.columns["true0"].absent
    marks = list(keeping.slice_columns())[len(job.by) :]
    for mark, key in zip(marks, job.answer_columns(), strict=True):
        if job.score:
            blank = np.isnan(columns[key]).reshape(batch.size)
            if unlabelled is not None:  # with no truth either, the row is dropped as before
                blank &= ~unlabelled
            columns[key] = np.where(blank, 0, columns[key].reshape(batch.size))
        elif (blank := columns[key].absent) is None:
            blank = np.zeros(batch.size, bool)
        columns[mark] = Column("--missing", blank.astype(np.int8))
    return batch._replace(columns=columns)


def with_blanks_restored(counts: Counts, job: Job) -> Counts:
    """With NOTHING or NaN for each stand-in, and with the job's own slices."""
    width, keys, rows = len(job.by), counts.slice_keys, counts.joint
    numbers: dict[Key, int] = {}
    slices = np.array([numbers.setdefault(key[:width], len(numbers)) for key in keys])
    blanks = np.array([key[width:] for key in keys], bool)[rows.keys[SLICE].values].T
    answers = tuple(
        answer.with_values(np.where(blank, np.int8(NOTHING), answer.values))
        if job.counts_predictions
        else np.where(blank, np.nan, answer)
        for answer, blank in zip(rows.answers, blanks, strict=True)
    )
    rows = rows._replace(answers=answers).with_axis(SLICE, slices[rows.keys[SLICE].values])
    columns = tuple(map(object_array, zip(*numbers, strict=True)))
    return counts.with_rows(rows)._replace(by=counts.by[:width], keys=columns, missing="drop")
