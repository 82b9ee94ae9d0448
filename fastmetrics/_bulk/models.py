"""Reads several models' predictions, from one file or from one each, into joint counts."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from .._analysis.contest_rows import model_axes
from .._base.errors import counted, shown
from .._counting.options import Options
from .._counting.table import NOTHING, TRUTH, Table
from .._inputs.column import Column
from .._readers.batch import Batch, Role, Wanted
from .._readers.sources import Source
from .by_id import Gold, joined, nothing
from .engines import as_pieces, count_here
from .job import Job, Progress
from .joins import Side, by_position, with_conditions
from .label_types import label_single
from .selection import FILTERED
from .stream import count_pieces


def read_models(
    files: list[str], gold: Any, job: Job, progress: Progress | None
) -> tuple[list[str], Table, Options]:
    """The models' names, and the rows by their truth and each model's prediction."""
    if len(job.true) > 1 or (len(files) > 1 and len(job.pred) not in (1, len(files))):
        raise ValueError(
            "compare takes one --true column, and one --pred column for all files or for each"
        )
    names = files if len(files) > 1 else [str(column) for column in job.pred]
    if len(set(names)) < max(len(names), 2):
        raise ValueError(
            "compare needs different models: an argument for each, the baseline first (a "
            "folder or a quoted glob is one model), or several --pred columns"
        )
    if len(files) == 1:
        job = replace(job, models=tuple(f"--pred {name}" for name in names))
        found = count_here(files[0], gold, job, progress)
    else:
        # With no gold file, each later file's truth is counted too, as if it were one more model.
        checked = [] if gold else files[1:]
        columns = job.pred * (len(files) // len(job.pred)) + job.true * len(checked)
        job = replace(
            job, pred=columns, models=(*files, *(f"--true of {file}" for file in checked))
        )
        with ExitStack() as stack:
            pieces = as_pieces(_aligned(files, gold, job, stack))
            found = count_pieces(pieces, job, progress and (lambda rows: progress(rows, None)))
    if found.numbers is None:
        raise ValueError(" ".join(["no row is left to compare.", *job.form.notes.sentences()]))
    axes = model_axes(len(job.pred))
    joint, _, options, *_ = label_single(found, job, axes, from_files=True)
    for file, axis in zip(files[1:], axes[len(names) :], strict=False):
        differing = joint.where((joint[axis] != joint[TRUTH]) & (joint[axis] != NOTHING))
        if differing.size:
            here, there = (shown(joint.labels[differing[side][0]]) for side in (axis, TRUTH))
            raise ValueError(
                f"{file} and {files[0]} have different truths in "
                f"{counted(differing.amounts.sum(), 'row')} (such as {here} for {there}); if only "
                "their order differs, join them with --on"
            )
    return names, joint, options


def _aligned(files: list[str], gold: Any, job: Job, stack: ExitStack) -> Iterator[Batch]:
    ids, truth = job.id_columns(), job.truth_columns() | job.other_columns()
    sides: list[dict[str, Wanted]] = [
        {f"pred{at}": Wanted(job.pred[at], Role.LABEL, "--pred")} for at in range(len(files))
    ]
    for at in range(len(files), len(job.pred)):
        sides[at - len(files) + 1][f"pred{at}"] = truth["true0"]

    if not gold:  # a pipe can be read only once, so the first file gives its truth with its answers
        truth |= sides.pop(0)

    def opened(source: Any, wanted: dict[str, Wanted]) -> Side:
        required = [*wanted.values(), *ids.values()]
        return stack.enter_context(Source(source, required, job.form)), wanted

    sources = [gold, *files] if gold else files
    first, *others = with_conditions(list(map(opened, sources, [truth, *sides])), job)
    if not ids:
        yield from by_position([first, *others])
        return
    index = Gold(*first, job)
    columns, filtered = dict(index.rows.columns), np.zeros(index.size, bool)
    for source, wanted in others:
        answers = [key for key in wanted if key.startswith("pred")]
        rows, parts = [], []
        for match in index.match(source, wanted):
            filtered[match.rows] |= match.filtered
            rows.append(match.rows)
            batch = match.batch
            parts.append([batch.columns[k] if batch else nothing(match.rows.size) for k in answers])
        order = np.empty(index.size, np.intp)
        order[np.concatenate(rows)] = np.arange(index.size)
        for key, column in zip(answers, map(joined, zip(*parts, strict=True)), strict=True):
            if not isinstance(column, Column):
                raise ValueError(f"compare needs one label a row, but {source.name} is multilabel")
            columns[key] = column[order]
    job.form.notes.add(FILTERED, int(filtered.sum()))
    yield index.rows._replace(columns=columns).only(np.flatnonzero(~filtered))
