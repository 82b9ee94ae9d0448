"""Turns what a stream came to into tallies: types the labels, then applies the options."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._api.saved import Key, Saved
from .._base.errors import listed
from .._base.types import Array
from .._counting.tables import Cells, MultilabelCounts
from .._counting.tally import (
    Options,
    RunningTally,
    Tally,
    merge_tallies,
    split_unanswered,
)
from .._inputs.labels import TEXT, kind_of, label_array, position, positions, union, values_of
from .groups import Groups, Rows
from .job import Job
from .label_sets import SetCounts
from .label_types import (
    check_plausible,
    decide,
    one_spelling_beside,
    options_of,
    plain_whole,
    retyped,
)
from .scores import thresholded_labels
from .stream import Counted


class Joint(NamedTuple):
    """Sorted rows of slice codes, then places in `labels`, where one past the last is no label."""

    labels: Array
    options: Options
    slice_values: list[list[Any]]
    rows: Rows
    weights: str

    @property
    def ignored(self) -> int:
        return position(self.labels, self.options.ignore[0]) if self.options.ignore.size else -1


def slice_values(entries: Sequence[Any], *, from_files: bool) -> tuple[list[Any], Array]:
    """A column's sorted values, typed as labels are, and each entry's place. None comes last."""
    if float in (types := set(map(type, entries))) and str not in types:
        values = sorted({entry for entry in entries if entry is not None})
        places = {value: place for place, value in enumerate([*values, None])}
        return list(places), np.array([places[entry] for entry in entries])
    labels, (found,) = decide([entries], None, from_files=from_files)
    return [*values_of(labels), None], found


def joint_of(counted: Counted, job: Job, *, from_files: bool) -> Joint:
    groups = counted.counts
    assert isinstance(groups, Groups)
    if "--true" in counted.gaps:
        raise counted.gaps["--true"].error("--true")
    rows, entries, slicing = groups.rows(), groups.entries(), groups.slicing
    options, named = list(job.label_columns().values()), entries[slicing:]
    if job.threshold is not None:
        named = named[:1]
    if job.label_type is None:
        check_plausible(dict(zip(options, named, strict=False)), int(rows.counts.sum()))
    if job.label_type is None and from_files and isinstance(job.ignore, str):
        named = one_spelling_beside(job.ignore, named)
    labels, places = decide(named, job.label_type, from_files=from_files)
    if job.threshold is not None:
        labels, old, sides = thresholded_labels(
            job, labels, options_of(job, labels, multilabel=False)
        )
        places = [old[places[0]], sides[np.array(entries[-1], int)]]
    slices = [slice_values(column, from_files=from_files) for column in entries[:slicing]]
    places = [found for _, found in slices] + places
    codes = [found[column] for found, column in zip(places, rows.codes, strict=True)]
    weights = "none" if job.weight is None else "real" if counted.real_weights else "integer"
    joint = Joint(
        labels,
        options_of(job, labels, multilabel=False),
        [values for values, _ in slices],
        Rows.of(codes, rows.counts, rows.weights),
        weights,
    )
    counting = codes[slicing] != joint.ignored
    for option, column in zip(options[1:], codes[slicing + 1 :], strict=True):
        if option in counted.gaps and (column[counting] == labels.size).any():
            raise counted.gaps[option].error(option)
    return joint


def tally_of(joint: Joint, rows: Rows, ignored: int, missing: str | None) -> Tally:
    """The last two columns are the truth and the predictions, and no pair of them repeats."""
    truth, pred = rows.codes[-2:]
    amounts = rows.counts if rows.weights is None else rows.weights
    kept, absent = truth != ignored, pred == joint.labels.size
    cells, unanswered = split_unanswered(Cells(joint.labels, truth, pred, amounts), kept)
    counting, lacking = int(rows.counts @ kept), int(rows.counts @ (kept & absent))
    tally = Tally(cells, counting, joint.weights, n_ignored=int(rows.counts.sum()) - counting)
    if missing == "drop":
        return tally._replace(n_samples=counting - lacking, n_dropped=lacking)
    return tally._replace(unanswered=unanswered, n_unanswered=lacking)


def results_of(counted: Counted, job: Job, *, from_files: bool) -> Saved:
    by = tuple(map(str, job.by))
    if counted.counts is None:
        multilabel = job.form.multilabel or (len(job.true) > 1) or None
        options = options_of(job, label_array([]), multilabel=bool(multilabel))
        return Saved(
            options._replace(multilabel=multilabel if job.ignore is None else False), Tally(), by
        )
    if isinstance(counted.counts, SetCounts):
        for option, gaps in counted.gaps.items():
            raise gaps.error(option)
        return _multilabel_results(counted.counts, job, from_files)._replace(by=by)
    if job.form.multilabel:
        raise ValueError(
            "--multilabel needs columns of lists, several indicator columns or a .npy matrix, "
            "but there is one label a row"
        )
    return single_label_results(joint_of(counted, job, from_files=from_files), job)


def single_label_results(joint: Joint, job: Job) -> Saved:
    rows, ignored, slices = joint.rows, joint.ignored, []
    if not job.counts_predictions:
        rows = rows._replace(codes=[*rows.codes, rows.codes[-1]])
    if job.by:
        starts = rows.starts(len(job.by))
        columns = (
            [values[code] for code in codes[starts].tolist()]
            for values, codes in zip(joint.slice_values, rows.codes, strict=False)
        )
        for key, ends in zip(
            zip(*columns, strict=True), pairwise([*starts.tolist(), None]), strict=True
        ):
            slices.append((key, tally_of(joint, rows.only(slice(*ends)), ignored, job.missing)))
        rows = Rows.of(rows.codes[-2:], rows.counts, rows.weights)
    total = tally_of(joint, rows, ignored, job.missing)
    return Saved(joint.options, total, tuple(map(str, job.by)), tuple(slices))


def merged_slices(
    slices: Sequence[tuple[Key, Tally]], *, from_files: bool
) -> tuple[tuple[Key, Tally], ...]:
    """Types each column's values, adds the tallies of equal keys, and sorts."""
    columns = []
    for column in zip(*(key for key, _ in slices), strict=True):
        if {str, int} <= set(map(type, column)):  # a part that had only numbers read 1.0 as 1
            column = tuple(
                v if v is None or plain_whole(v) is None else plain_whole(v) for v in column
            )
        columns.append(slice_values(column, from_files=from_files))
    parts: dict[tuple[int, ...], list[Tally]] = {}
    for at, (_, tally) in enumerate(slices):
        parts.setdefault(tuple(places[at] for _, places in columns), []).append(tally)
    return tuple(
        (
            tuple(values[code] for (values, _), code in zip(columns, codes, strict=True)),
            merge_tallies(tallies),
        )
        for codes, tallies in sorted(parts.items())
    )


def _multilabel_results(counts: SetCounts, job: Job, from_files: bool) -> Saved:
    slices = [(key, merge_tallies(parts)) for key, parts in counts.slices.items()]
    running = RunningTally()
    for _, tally in slices:
        running.add(tally)
    total = running.total()
    names = counts.columns or total.table.labels.tolist()
    if counts.columns:
        typed = names if len(job.true) > 1 else list(map(int, names))
    else:
        typed = retyped(names, job.label_type, from_files=from_files or counts.types != {str})
    labels = label_array(typed)
    if counts.respelled and kind_of(labels) == TEXT:
        raise ValueError(
            f"the lists mix text with numbers such as {listed(sorted(counts.respelled), 3)}; pass "
            "--label-type text to keep each spelling apart"
        )
    options = options_of(job, labels, multilabel=True)
    if counts.columns:
        if (unknown := positions(labels, options.labels) < 0).any():
            raise ValueError(
                f"--labels has {listed(options.labels[unknown])}, but the columns are "
                f"{listed(labels)}"
            )
        options = options._replace(width=labels.size)
    typed_as = dict(zip(names, typed, strict=True))

    def with_types(tally: Tally) -> Tally:
        table = tally.table
        if not isinstance(table, MultilabelCounts):
            return tally
        own = label_array([typed_as[name] for name in table.labels.tolist()])
        ordered, (places,) = (own, [np.arange(own.size)]) if counts.columns else union([own])
        return tally._replace(table=table.relabelled(ordered, places))

    slices = [(key, with_types(tally)) for key, tally in slices if job.by]
    return Saved(options, with_types(total), (), merged_slices(slices, from_files=from_files))
