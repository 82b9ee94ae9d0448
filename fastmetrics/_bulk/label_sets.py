"""Reads a batch's multilabel rows: lists of labels, indicator columns, or a matrix."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.errors import counted, listed, shown
from .._counting.amounts import Amounts
from .._counting.labels.multilabel import tally_multilabel
from .._counting.tallies import Tally
from .._inputs.column import Column, in_one_dictionary
from .._inputs.labels import object_array, plain
from .._inputs.spelling import as_number, as_text, number_or_boolean, plain_whole
from .._inputs.targets import LabelSets, Target
from .._readers.batch import Batch
from .job import Job
from .plausible import refuse_floats
from .subtotals import Spellings

_TAG = re.compile(r"O|[BIESLU](-.+)?")


def is_multilabel(batch: Batch, job: Job) -> bool:
    sides = (batch.columns[key] for key in job.truth_columns() | job.pred_columns())
    return (
        len(job.true) > 1
        or len(job.pred) > max(len(job.models), 1)
        or not all(isinstance(side, Column) and side.values.ndim == 1 for side in sides)
    )


def read_label_sets(batch: Batch, job: Job) -> tuple[Target, Target, list[str], Spellings]:
    """The truth, the predictions, and the name of each of their columns."""
    if any(isinstance(batch.columns[key], LabelSets) for key in ("true0", "pred0")):
        sets, spellings = _as_sparse(batch, job)
        return sets[0], sets[1], sets[0].members.entries, spellings
    truth, pred, names = _as_dense(batch, job)
    return truth, pred, names, Spellings(names)


def tally_label_sets(batch: Batch, amounts: Amounts, job: Job) -> tuple[Tally, Spellings]:
    gaps = [rows for key in job.pred_columns() if (rows := batch.columns[key].absent) is not None]
    absent = np.any(gaps, axis=0) if gaps else None
    truth, pred, names, spellings = read_label_sets(batch, job)
    if absent is not None and isinstance(pred, Column):
        pred.values[absent] = 0
    averaged = None
    if job.labels is not None:
        declared = {
            _spelled(plain(each), None if spellings.columns else job) for each in job.labels
        }
        averaged = np.flatnonzero([name in declared for name in names])
    keys = {key: batch.columns[key] for key in job.key_columns()}
    labels = object_array(names)
    return tally_multilabel(
        truth, pred, labels, averaged, amounts, keys, absent, job.missing
    ), spellings


def _spelled(entry: Any, job: Job | None) -> str:
    """Repeats within a row are merged as it is counted, so spellings cannot wait until the end."""
    if job is None or job.label_type == "text":
        return as_text(entry)
    if job.label_type == "number":
        return str(as_number(entry))
    return as_text(entry if (whole := plain_whole(entry)) is None else whole)


def _as_sparse(batch: Batch, job: Job) -> tuple[list[LabelSets], Spellings]:
    sides, values = [], []
    for key, option in (("true0", "--true"), ("pred0", "--pred")):
        sets = batch.columns[key]
        if isinstance(sets, Column) and sets.absent is not None and sets.absent.all():
            sets = LabelSets(np.zeros(batch.size + 1, int), sets[:0], 0, sets.absent)
        if not isinstance(sets, LabelSets) or len(job.true) + len(job.pred) > 2:
            raise ValueError(
                f"{batch.locate(key, 0)}: one side has lists of labels, so {option} must be one "
                "column of lists too"
            )
        sides.append(replace(sets, members=sets.members.compact()))
        _check_members(sides[-1], batch, key, option)
        if job.label_type is None:
            refuse_floats(sides[-1].members.entries, option)
        values += sides[-1].members.entries
    if job.form.multilabel is None:
        _refuse_tags(sides[0], sides[1], batch)
    members = in_one_dictionary([s.members.mapped(lambda v: _spelled(v, job)) for s in sides])
    respelled = frozenset(v for v in values if isinstance(v, str) and v != _spelled(v, job))
    sides = [
        replace(sets, members=own, width=len(own.entries))
        for sets, own in zip(sides, members, strict=True)
    ]
    return sides, Spellings(None, respelled, frozenset(map(type, values)))


def _check_members(sets: LabelSets, batch: Batch, key: str, option: str) -> None:
    if (empty := sets.members.absent) is not None:
        row = int(sets.starts.searchsorted(int(empty.argmax()), "right")) - 1
        raise ValueError(f"{batch.locate(key, row)}: the list for {option} has an empty label")
    values = set(map(number_or_boolean, sets.members.entries))
    lengths = np.diff(sets.starts)[slice(None) if sets.absent is None else ~sets.absent]
    if values and values <= {0, 1} and lengths.min() == lengths.max() > 1 + (lengths.size == 1):
        raise ValueError(
            f"{batch.locate(key, 0)}: {option} has lists of 0 and 1, all {lengths[0]} long, which "
            "look like indicator vectors; give lists of the labels that apply, or a column for each"
        )


def _refuse_tags(truth: LabelSets, pred: LabelSets, batch: Batch) -> None:
    tags = truth.members.entries
    if (
        set(tags) - {"O"}
        and all(_TAG.fullmatch(str(tag)) for tag in tags)
        and np.mean(np.diff(truth.starts) == np.diff(pred.starts)) > 0.5
        and ("O" in tags or any(tag[0] != tags[0][0] for tag in tags))
    ):
        raise ValueError(
            f"{batch.locate('true0', 0)}: the lists hold tags such as {listed(tags, 3)}, whose "
            "order matters; pass --entities to score them as spans, or --multilabel for sets"
        )


def _as_dense(batch: Batch, job: Job) -> tuple[Column, Column, list[str]]:
    truth = _matrix(batch, list(job.truth_columns()), "--true")
    pred = _matrix(batch, list(job.pred_columns()), "--pred")
    width = truth.values.shape[1]
    if width != pred.values.shape[1]:
        raise ValueError(
            f"--true has {counted(width, 'indicator column')} but --pred has "
            f"{pred.values.shape[1]}; name one for each label, in the same order"
        )
    names = [str(name) for name in (job.true if len(job.true) > 1 else range(width))]
    if len(set(names)) < len(names):
        raise ValueError(f"--true repeats a column: {listed(names)}")
    return truth, pred, names


def _matrix(batch: Batch, keys: list[str], option: str) -> Column:
    matrix = np.empty((batch.size, len(keys)), np.uint8, order="F")
    for at, key in enumerate(keys):
        if not isinstance(column := batch.columns[key], Column):
            raise ValueError(f"{batch.locate(key, 0)}: {option} has lists among its columns")
        if column.values.ndim == 2:
            return column
        flags = column.values
        if column.dictionary is not None:
            flags = np.array(list(map(_indicator, column.entries)), np.uint8)[flags]
        if (bad := (flags < 0) | (flags > 1)).any():
            row = int(bad.argmax())
            raise ValueError(
                f"{batch.locate(key, row)}: several columns for {option} are multilabel "
                f"indicators, which hold 0 or 1, but one has {shown(column.decoded()[row])}"
            )
        matrix[:, at] = flags
    return Column(option, matrix)


def _indicator(entry: Any) -> int:
    number = 0 if entry is None else number_or_boolean(entry)
    return number if number in (0, 1) else 2
