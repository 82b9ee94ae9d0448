"""Turns what a stream, or several files of saved counts, came to into one snapshot."""

import functools
from collections.abc import Sequence

from .._analysis import loading
from .._base.errors import listed
from .._base.types import Array
from .._counting.options import Options
from .._counting.running import Accumulator
from .._counting.slicing import Snapshot, number_slices, unnumbered
from .._counting.table import PRED
from .._counting.tallies import Tally, tally_cells
from .._inputs.labels import NO_LABELS, kind_of, object_array
from .._inputs.spelling import plain_whole
from .job import Job
from .label_types import label_sets, label_single, options_of, type_keys
from .subtotals import Subtotal


def snapshot_of(subtotal: Subtotal, job: Job, *, from_files: bool) -> Snapshot:
    if subtotal.numbers:
        if job.form.multilabel:
            raise ValueError(
                "--multilabel needs columns of lists, several indicator columns or a .npy matrix, "
                "but there is one label a row"
            )
        numbers, weights, options = label_single(subtotal, job, [PRED], from_files=from_files)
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
    return number_slices(tally, options, list(map(str, job.by)), typing)


def merge_files(paths: Sequence[str]) -> Snapshot:
    total, by = Accumulator(Options()), None
    for path in paths:
        part = loading.read(path)
        ours, theirs = total.example, part.tally.example
        if ours.size and theirs.size and kind_of(ours) != kind_of(theirs):
            raise ValueError(
                f"the labels of {path} are {kind_of(theirs)}, but those before it are "
                f"{kind_of(ours)}; count every part with the same --label-type, text or number"
            )
        if by not in (None, part.by):
            one, other = (listed(columns) or "nothing" for columns in (part.by, by or ()))
            raise ValueError(f"{path} is sliced by {one}, but the files before it by {other}")
        try:
            total.add(unnumbered(part), part.options)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        by = part.by
    return number_slices(total.arranged().tally, total.options, by or (), _type_saved_keys)


def _type_saved_keys(entries: Array) -> tuple[Array, Array]:
    keys = entries.tolist()
    if {str, int} <= set(map(type, keys)):  # a part of only numbers read 1.0 as 1
        wholes = [None if key is None else plain_whole(key) for key in keys]
        entries = object_array([k if w is None else w for k, w in zip(keys, wholes, strict=True)])
    return type_keys(entries, from_files=False)
