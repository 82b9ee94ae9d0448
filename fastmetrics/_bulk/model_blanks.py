"""Counts the rows that some model left without a score or tags, which --missing drop leaves out.

The gate needs them to tell which model is silent in a slice, and to test the others there. Each
blank gets a stand-in, and a further slice column for each model says which answers those are.
"""

from dataclasses import replace

import numpy as np

from .._base.notes import Notes
from .._counting.table import NOTHING
from .._inputs.column import Column
from .._readers.batch import Batch
from .._statistics.contest_rows import Rows
from .._statistics.paired_slices import Key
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


def with_blanks_restored(rows: Rows, keys: list[Key], job: Job) -> tuple[Rows, list[Key]]:
    """The rows with NOTHING or NaN for each stand-in, and the keys of the job's own slices."""
    width = len(job.by)
    numbers: dict[Key, int] = {}
    slices = np.array([numbers.setdefault(key[:width], len(numbers)) for key in keys])
    blanks = np.array([key[width:] for key in keys], bool)[rows.slices].T
    nothing = np.int8(NOTHING) if job.counts_predictions else np.nan
    answers = {
        name: np.where(blank, nothing, answer)
        for (name, answer), blank in zip(rows.answers.items(), blanks, strict=True)
    }
    return rows._replace(answers=answers, slices=slices[rows.slices]), list(numbers)
