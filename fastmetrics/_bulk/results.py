"""Turns what a stream came to into a snapshot."""

import functools
from typing import Any

from .._base.types import Label
from .._counting.slicing import Snapshot, number_slices
from .._counting.table import PRED
from .._counting.tallies import Tally, tally_cells
from .._inputs.labels import NO_LABELS
from .job import Job
from .label_types import label_sets, label_single, options_of, type_keys
from .subtotals import Subtotal


def snapshot_of(
    subtotal: Subtotal, job: Job, *, from_files: bool
) -> tuple[Snapshot, dict[Any, Label]]:
    """Also the label of each entry of the truth, if rows have one label."""
    true_labels: dict[Any, Label] = {}
    if subtotal.numbers:
        numbers, weights, options, true_labels = label_single(
            subtotal, job, [PRED], from_files=from_files
        )
        tally = tally_cells(numbers, weights, subtotal.kind, options, job.missing)
    elif subtotal.gaps:
        option, gaps = subtotal.gaps[0]
        raise gaps.error(option)
    elif subtotal.tally:
        tally, options = label_sets(subtotal.tally, subtotal.spellings, job, from_files=from_files)
    else:
        multilabel = job.form.multilabel or (len(job.true) > 1) or None
        tally, options = Tally(), options_of(job, NO_LABELS, multilabel=bool(multilabel))
        options = options._replace(multilabel=multilabel if job.ignore is None else False)
    typing = functools.partial(type_keys, from_files=from_files)
    return number_slices(tally, options, list(map(str, job.by)), typing), true_labels
