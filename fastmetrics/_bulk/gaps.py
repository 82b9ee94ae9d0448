"""`--gaps`: the slices for which a model has no rows at all. Only a join can see them, as
afterwards a row that is not there looks like one that was left unanswered."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.types import Array
from .._counting.counts import Counts, Key
from .._counting.runs import Run, by_model
from .._counting.slicing import TypeKeys
from .._inputs.column import Column
from .label_types import type_keys
from .plan import Plan
from .provenance import keyed_like


def find_gaps(
    by: Sequence[Any], lacking: Sequence[Array], counted: Array, plan: Plan, *, from_files: bool
) -> list[Array]:
    """Given the rows that each run lacks, marks those in its model's gaps, and enters the gaps in
    the roster. A slice that another run of the model has is no gap."""
    if not all(isinstance(column, Column) for column in by):
        raise ValueError("--by needs one value a row, not a list")
    by = [column.coded() for column in by]
    codes = [type_keys(each.dictionary, from_files=from_files)[1][each.values] for each in by]
    _, firsts, slices = np.unique(codes, axis=1, return_index=True, return_inverse=True)
    slices = slices.ravel()
    entries = list(zip(*(column[firsts].decoded().tolist() for column in by), strict=True))

    def having(rows: Array) -> Array:
        return np.bincount(slices[rows & counted], minlength=firsts.size) > 0

    runs = plan.roster.runs or tuple(map(Run, plan.models))
    lacks, in_play, gaps = dict(zip(runs, lacking, strict=True)), having(counted), {}
    for model, own in by_model(runs).items():
        gaps[model] = in_play & ~having(~np.all([lacks[run] for run in own], axis=0))
        plan.roster.gaps += [(model, entries[at]) for at in np.flatnonzero(gaps[model])]
    if all(map(np.any, gaps.values())):
        raise ValueError(
            "every model lacks some slice, so none can be ranked; keep to the slices that one of "
            "them has with --where"
        )
    return [gaps[run.model][slices] & lacks[run] for run in runs]


def typed_gaps(counts: Counts, plan: Plan, typing: TypeKeys) -> tuple[tuple[str, Key], ...]:
    """With their slices spelled as the counts have them."""
    place = {key: at for at, key in enumerate(counts.slice_keys)}
    gaps: list[tuple[str, Key]] = []
    for model in dict(plan.roster.gaps):
        entries = {key: 1 for name, key in plan.roster.gaps if name == model}
        keys = keyed_like(entries, counts.keys, typing).keys() & place.keys()
        gaps += [(model, key) for key in sorted(keys, key=place.__getitem__)]
    return tuple(gaps)
