"""The one step that turns a stream's entries into labels and keys, once all inputs are read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import listed
from .._base.types import Array, Label
from .._counting.labels.multilabel import TRUE_OUTCOMES
from .._counting.options import Options, read_options
from .._counting.table import NOTHING, PRED, TRUTH, Table
from .._counting.tallies import OUTCOME, RowStatus, Tally, status_of_cells
from .._counting.tasks import ENTITIES, MARKS
from .._inputs.keys import instant_of
from .._inputs.labels import (
    NO_LABELS,
    label_array,
    object_array,
    plain,
    positions,
    union,
    values_of,
)
from .._inputs.spelling import as_written, is_numeric, number_or_boolean, option_label, type_labels
from .plan import Plan, Slot
from .plausible import check_plausible
from .read_log import ReadLog, Spellings
from .score_classes import column_classes, thresholded_labels


class Labelled(NamedTuple):
    """Tables whose truth and predictions share their labels."""

    numbers: Table
    weights: Table | None
    options: Options
    indices: dict[Slot, dict[Any, int]]  # where each entry's label is among `labels`
    labels: Array  # also those that a threshold could predict
    columns: Array  # the class of each column of scores, if there are several


def options_of(plan: Plan, labels: Array, *, multilabel: bool, by_value: bool = False) -> Options:
    def typed(value: Any, option: str) -> Label:
        return option_label(value, labels, option, by_value=by_value)

    declared = None if plan.labels is None else [typed(each, "--labels") for each in plan.labels]
    ignore = plan.ignore if plan.ignore is None or multilabel else typed(plan.ignore, "--ignore")
    entities = plan.rule.name if plan.task is ENTITIES else ""
    options = read_options(declared, ignore, multilabel)
    return options._replace(marks=plan.task is MARKS, entities=entities)


def _filled(entries: Sequence[Any]) -> list[Any]:
    return [entry for entry in entries if entry is not None]


def _indices(columns: Sequence[Sequence[Any]], typed: list[Label]) -> tuple[Array, list[Array]]:
    """From the label of each entry that is not None: the sorted labels, and each entry's place."""
    labels, (found,) = union([label_array(typed)])
    indices = np.full(sum(map(len, columns)), NOTHING)
    indices[np.array([entry is not None for column in columns for entry in column], bool)] = found
    return labels, np.split(indices, np.cumsum([len(column) for column in columns[:-1]], dtype=int))


def type_keys(entries: Array, *, from_files: bool) -> tuple[Array, Array]:
    """A key column's sorted values, and each entry's place. One time is one key in any unit."""
    keys = entries.tolist()
    types = set(map(type, keys))
    if types != {int} and (float not in types or str in types):
        typed = as_written(_filled(keys), from_files=from_files)
        if str in types:
            instants = [instant_of(key) or key for key in typed]
            spelling = dict(sorted(zip(instants, typed, strict=True), key=lambda pair: pair[1]))
            typed = [spelling[instant] for instant in instants]
        labels, (found,) = _indices([keys], typed)
        entries = object_array([*values_of(labels), None])[found]
    values, (indices,) = union([entries])
    return values, indices


def _type_columns(
    columns: Sequence[Sequence[Any]], plan: Plan, from_files: bool
) -> tuple[Array, list[Array], bool]:
    """The labels, each entry's place among them, and whether they were read as numbers."""
    truth, others = _filled(columns[0]), [entry for each in columns[1:] for entry in _filled(each)]
    ignore = plain(plan.ignore)
    # An ignored word makes the labels text in every shard, whether or not it occurs there.
    is_word = from_files and isinstance(ignore, str) and number_or_boolean(ignore) is None
    extra = [ignore] if is_word and plan.label_type is None else []
    typed = type_labels(
        truth, others + extra, plan.label_type, from_files=from_files, ignore=ignore
    )
    numeric = plan.label_type is None and from_files and is_numeric(truth, ignore)
    return *_indices(columns, typed[: len(truth) + len(others)]), numeric


def label_single(tally: Tally, log: ReadLog, plan: Plan, *, from_files: bool) -> Labelled:
    numbers, gaps, named = tally.statuses, dict(log.gaps), plan.label_slots()
    if "--true" in gaps:
        raise gaps["--true"].error("--true")
    if plan.task is ENTITIES:  # the sentences with gaps have left no cell to find them by
        log.refuse_gaps()
    axes = [slot.axis for slot in named]
    entries = [numbers.values_on(axis).tolist() for axis in axes]
    written = entries[:1] if plan.predicts_from_scores else entries
    if plan.label_type is None and plan.task is not MARKS:
        check_plausible(numbers, dict(zip(axes[: len(written)], named.values(), strict=False)))
    labels, indices, numeric = _type_columns(written, plan, from_files)
    options = options_of(plan, labels, multilabel=False, by_value=numeric)
    scored = NO_LABELS
    if log.headings:
        scored = column_classes(plan, log.headings, labels[np.unique(indices[0])], options)
    if plan.predicts_from_scores:
        if scored.size:
            labels, (old, sides) = union([labels, scored])
        else:
            labels, old, sides = thresholded_labels(plan, labels, options)
        predicted = ([NOTHING if e is None else sides[int(e)] for e in own] for own in entries[1:])
        indices = [old[indices[0]], *map(np.array, predicted)]
    shared = (TRUTH, *axes[1:]) if plan.models else (TRUTH, PRED)

    def relabelled(table: Table) -> Table:
        codes = [own[table[axis]] for own, axis in zip(indices, axes, strict=True)]
        codes += codes[: len(shared) - len(codes)]  # with no predictions, the truth stands in
        keyed = table.without(*axes)
        named_codes = keyed.codes | dict(zip(shared, codes, strict=True))
        table = Table(named_codes, keyed.values | {shared: labels}, table.amounts)
        table = table.compact(TRUTH)  # a threshold names two classes, of which one may not occur
        return table if all(np.unique(own).size == own.size for own in indices) else table.merged()

    numbers = relabelled(numbers)
    for option, axis in zip(list(named.values())[1:], shared[1:], strict=False):
        lacking = numbers.where(numbers[axis] == NOTHING) if option in gaps else None
        if lacking and (status_of_cells(lacking, options, None) != RowStatus.IGNORED).any():
            raise gaps[option].error(option)
    weights = None if tally.weights == "none" else relabelled(tally.cells)
    by_entry = (
        dict(zip(e, p.tolist(), strict=True)) for e, p in zip(entries, indices, strict=True)
    )
    return Labelled(
        numbers, weights, options, dict(zip(named, by_entry, strict=True)), labels, scored
    )


def label_sets(
    tally: Tally, spellings: Spellings, plan: Plan, *, from_files: bool
) -> tuple[Tally, Options]:
    if spellings.columns:
        labels = _labels_of_columns(spellings, plan, from_files)
        options = options_of(plan, labels, multilabel=True)._replace(width=labels.size)
        if (unknown := positions(labels, options.labels) < 0).any():
            raise ValueError(
                f"--labels has {listed(options.labels[unknown])}, but the columns are "
                f"{listed(labels)}"
            )
        indices = np.arange(labels.size)
    else:
        tally, retypes = tally.compact(Options()), from_files or spellings.types != {str}
        names = tally.cells.labels.tolist()
        if plan.label_type is None:
            _check_spellings(tally.cells, spellings, from_files=retypes)
        typed = type_labels([], names, plan.label_type) if plan.label_type else None
        labels, (indices,) = union([label_array(typed or as_written(names, from_files=retypes))])
        options = options_of(plan, labels, multilabel=True)
    return tally._replace(cells=tally.cells.relabel(TRUTH, labels, indices)), options


def _labels_of_columns(spellings: Spellings, plan: Plan, from_files: bool) -> Array:
    names = spellings.columns or []
    if not spellings.of_scores:
        return label_array(names if plan.has_indicators or plan.models else list(map(int, names)))
    seen = label_array(as_written(sorted(spellings.members), from_files=from_files))
    return column_classes(plan, names, union([seen])[0], Options())


def _check_spellings(cells: Table, spellings: Spellings, *, from_files: bool) -> None:
    """Repeats within a row were merged as it was counted, so spellings cannot be changed now."""
    in_truth = np.isin(cells[OUTCOME], TRUE_OUTCOMES)
    if not from_files or not is_numeric(
        cells.labels[np.unique(cells[TRUTH][in_truth])].tolist(), None
    ):
        if spellings.respelled:
            raise ValueError(
                f"the lists mix text with numbers such as {listed(sorted(spellings.respelled), 3)};"
                " pass --label-type text to keep each spelling apart"
            )
        return
    spelled: dict[int, str] = {}
    for name in cells.labels.tolist():
        if (number := number_or_boolean(name)) is not None and spelled.setdefault(
            number, name
        ) != name:
            raise ValueError(
                f"the lists spell one label as {listed([spelled[number], name])}; pass "
                "--label-type number to read both as one, or text to keep them apart"
            )
