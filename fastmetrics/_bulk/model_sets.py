"""Reads several models' multilabel rows as targets that share their columns."""

from dataclasses import replace

import numpy as np

from .._base.errors import counted
from .._base.types import Array
from .._counting.amounts import combine
from .._counting.options import Options, read_options
from .._inputs.column import Column, in_one_dictionary
from .._inputs.targets import LabelSets, Target
from .._readers.batch import Batch
from .job import Job
from .label_sets import read_label_sets, tally_label_sets
from .label_types import label_sets


def pairs_of(sets: LabelSets, codes: Array, width: int) -> Array:
    """A number for each label of each row, sorted and each once."""
    rows = np.arange(sets.starts.size - 1).repeat(np.diff(sets.starts))
    return np.unique(rows * width + codes)


def sets_of_models(
    names: list[str], batch: Batch, job: Job
) -> tuple[Target, dict[str, Target], Options]:
    if job.score or job.labels is not None or job.ignore is not None:
        raise ValueError(
            "multilabel rows are compared on all their labels, without --score, --labels or "
            "--ignore; for one label, name it in the metric, as in --metric 'f1[cat]'"
        )
    for key in (*job.truth_columns(), *job.pred_columns()):
        if (absent := batch.columns[key].absent) is not None:
            raise ValueError(
                f"{batch.locate(key, int(absent.argmax()))}: multilabel rows are compared only if "
                f"every truth and prediction is there, but one is empty in "
                f"{counted(int(absent.sum()), 'row')}; fill those in, or leave them out"
            )
    width, preds = len(job.true), []
    one = replace(job, pred=job.pred[:width], models=(), by=(), groups=None)
    for start in range(0, len(job.pred), width):
        own = {f"pred{at}": batch.columns[f"pred{start + at}"] for at in range(width)}
        alone = batch._replace(columns=batch.columns | own)
        truth, pred, labels, spellings = read_label_sets(alone, one)
        preds.append(pred)
        if spellings.columns is None:  # refuses the spellings that `eval` refuses
            label_sets(*tally_label_sets(alone, combine(None, None), one), one, from_files=True)
    sides = [truth, *preds]
    if lists := [side for side in sides if isinstance(side, LabelSets)]:
        members = in_one_dictionary([side.members for side in lists])
        labels = members[0].entries
        sides = [_in_order(*each, len(labels)) for each in zip(lists, members, strict=True)]
    if not labels:
        raise ValueError("every list of labels is empty, so there is nothing to measure")
    return sides[0], dict(zip(names, sides[1:], strict=True)), read_options(labels, None, True)


def _in_order(sets: LabelSets, members: Column, width: int) -> LabelSets:
    rows, codes = np.divmod(pairs_of(sets, members.values, width), max(width, 1))
    starts = rows.searchsorted(np.arange(sets.starts.size))
    return LabelSets(starts, Column(sets.name, codes), width)
