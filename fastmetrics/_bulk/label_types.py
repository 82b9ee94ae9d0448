"""The one step that turns a stream's entries into labels and keys, once all inputs are read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import listed
from .._base.types import Array
from .._counting.options import Options, read_options
from .._counting.table import NOTHING, TRUTH, Table
from .._counting.tallies import Fate, Tally, fate_of_cells
from .._inputs.labels import TEXT, kind_of, label_array, object_array, positions, union, values_of
from .._inputs.spelling import option_label, plain_whole, retyped
from .job import Job
from .plausible import check_plausible
from .scores import thresholded_labels
from .subtotals import Spellings, Subtotal


class Labelled(NamedTuple):
    """Tables whose truth and predictions share their labels."""

    numbers: Table
    weights: Table | None
    options: Options


def options_of(job: Job, labels: Array, *, multilabel: bool) -> Options:
    given = job.labels
    declared = None if given is None else [option_label(each, labels, "--labels") for each in given]
    ignore = None if job.ignore is None else option_label(job.ignore, labels, "--ignore")
    return read_options(declared, ignore, multilabel)


def _shared_labels(
    columns: Sequence[Sequence[Any]], label_type: str | None, *, from_files: bool
) -> tuple[Array, list[Array]]:
    """The sorted labels of all columns, and each entry's place. None's place is NOTHING."""
    values = [entry for column in columns for entry in column if entry is not None]
    labels, (found,) = union([label_array(retyped(values, label_type, from_files=from_files))])
    places = np.full(sum(map(len, columns)), NOTHING)
    places[np.array([entry is not None for column in columns for entry in column], bool)] = found
    return labels, np.split(places, np.cumsum([len(column) for column in columns[:-1]], dtype=int))


def _one_spelling_beside(ignored: str, columns: list[list[Any]]) -> list[list[Any]]:
    """An ignored word among whole numbers makes the labels text, but must not split 1 from 1.0."""
    others = (entry for column in columns for entry in column if entry not in (None, ignored))
    if any(isinstance(entry, bool) or plain_whole(entry) is None for entry in others):
        return columns
    return [
        [entry if entry in (None, ignored) else plain_whole(entry) for entry in column]
        for column in columns
    ]


def type_keys(entries: Array, *, from_files: bool) -> tuple[Array, Array]:
    """A key column's sorted values, typed as labels are, and each entry's place."""
    types = set(map(type, entries.tolist()))
    if float not in types or str in types:
        labels, (found,) = _shared_labels([entries.tolist()], None, from_files=from_files)
        entries = object_array([*values_of(labels), None])[found]
    values, (places,) = union([entries])
    return values, places


def label_single(subtotal: Subtotal, job: Job, axes: list[str], *, from_files: bool) -> Labelled:
    """`axes` are the new names of the predictions' axes."""
    numbers, gaps, columns = subtotal.numbers, dict(subtotal.gaps), job.label_columns()
    assert numbers is not None
    if "--true" in gaps:
        raise gaps["--true"].error("--true")
    entries = [numbers.values_on(key).tolist() for key in columns]
    named = entries[:1] if job.threshold is not None else entries
    if job.label_type is None:
        check_plausible(
            dict(zip(columns.values(), named, strict=False)), int(numbers.amounts.sum())
        )
    if job.label_type is None and from_files and isinstance(job.ignore, str):
        named = _one_spelling_beside(job.ignore, named)
    labels, places = _shared_labels(named, job.label_type, from_files=from_files)
    if job.threshold is not None:
        labels, old, sides = thresholded_labels(
            job, labels, options_of(job, labels, multilabel=False)
        )
        places = [old[places[0]], sides[np.array(entries[-1], int)]]

    def relabelled(table: Table) -> Table:
        codes = [own[table[key]] for own, key in zip(places, columns, strict=True)]
        codes *= 1 if codes[1:] else 2  # with no predictions, the truth stands in for them
        keyed, shared = table.without(*columns), (TRUTH, *axes)
        named_codes = keyed.codes | dict(zip(shared, codes, strict=True))
        table = Table(named_codes, keyed.values | {shared: labels}, table.amounts)
        table = table.compact(TRUTH)  # a threshold names two classes, of which one may not occur
        return table if all(np.unique(own).size == own.size for own in places) else table.merged()

    options, numbers = options_of(job, labels, multilabel=False), relabelled(numbers)
    for option, axis in zip(list(columns.values())[1:], axes, strict=False):
        lacking = numbers.where(numbers[axis] == NOTHING) if option in gaps else None
        if lacking and (fate_of_cells(lacking, options, None) != Fate.IGNORED).any():
            raise gaps[option].error(option)
    return Labelled(numbers, subtotal.weights and relabelled(subtotal.weights), options)


def label_sets(
    tally: Tally, spellings: Spellings, job: Job, *, from_files: bool
) -> tuple[Tally, Options]:
    if spellings.columns:
        names = spellings.columns
        labels = label_array(names if len(job.true) > 1 else list(map(int, names)))
        options = options_of(job, labels, multilabel=True)._replace(width=labels.size)
        if (unknown := positions(labels, options.labels) < 0).any():
            raise ValueError(
                f"--labels has {listed(options.labels[unknown])}, but the columns are "
                f"{listed(labels)}"
            )
        places = np.arange(labels.size)
    else:
        tally, retypes = tally.compact(Options()), from_files or spellings.types != {str}
        typed = retyped(tally.cells.labels.tolist(), job.label_type, from_files=retypes)
        labels, (places,) = union([label_array(typed)])
        if spellings.respelled and kind_of(labels) == TEXT:
            raise ValueError(
                f"the lists mix text with numbers such as {listed(sorted(spellings.respelled), 3)};"
                " pass --label-type text to keep each spelling apart"
            )
        options = options_of(job, labels, multilabel=True)
    return tally._replace(cells=tally.cells.relabel(TRUTH, labels, places)), options
