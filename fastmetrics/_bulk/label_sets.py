"""Reads a batch's multilabel rows: lists of labels, indicator columns, or a matrix."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import counted, listed, shown
from .._base.types import Array
from .._counting.amounts import Amounts
from .._counting.headings import name_another_order
from .._counting.labels.multilabel import as_label_sets, tally_multilabel
from .._counting.labels.pairs import Keys
from .._counting.tallies import Tally
from .._inputs.column import Column, in_one_dictionary
from .._inputs.labels import object_array, plain
from .._inputs.spelling import as_number, as_text, number_or_boolean, plain_whole
from .._inputs.targets import LabelSets, Target
from .._inputs.unknown import PartlyKnown
from .._readers.batch import Batch
from .plan import TRUE, Keep, Plan, Role, Slot, having
from .plausible import refuse_floats
from .read_log import Spellings
from .score_classes import column_by_entry

_TAG = re.compile(r"O|[BIESLU](-.+)?")


class LabelSetRows(NamedTuple):
    """The truth and each model's labels share their columns, which have these `names`."""

    truth: Target
    answers: list[Target]
    absent: list[Array | None]  # by model, the rows that it left blank
    names: list[str]
    spellings: Spellings


def has_several_labels(batch: Batch, plan: Plan) -> bool:
    truth = batch.columns[TRUE]
    return plan.has_indicators or not (isinstance(truth, Column) and truth.values.ndim == 1)


def is_multilabel(batch: Batch, plan: Plan) -> bool:
    return has_several_labels(batch, plan) or any(
        slot.place or not (isinstance(side, Column) and side.values.ndim == 1)
        for slot, side in having(batch.columns, Role.PRED).items()
    )


def read_label_sets(batch: Batch, headings: Sequence[str] | None, plan: Plan) -> LabelSetRows:
    """`headings` are those of the scores. With no predictions, the truth stands in for them."""
    sides = [list(plan.slots(Role.TRUE))]
    for model in range(len(plan.models) or 1) if Keep.PREDICTIONS in plan.keep else ():
        sides.append([slot for slot in having(batch.columns, Role.PRED) if slot.model == model])
    has_lists = any(isinstance(batch.columns[slots[0]], LabelSets) for slots in sides)
    targets: Sequence[Target]
    if has_lists and headings is None:
        targets, spellings = _as_sparse(batch, sides, plan)
        names = targets[0].members.entries
    else:
        targets, spellings = _as_dense(batch, sides, headings, plan)
        names = spellings.columns or []
    if plan.models and plan.labels is not None and headings is None:
        chosen = list(dict.fromkeys(_declared(plan, spellings)))
        if spellings.columns and (unknown := [name for name in chosen if name not in names]):
            raise ValueError(f"--labels has {listed(unknown)}, but the columns are {listed(names)}")
        targets = [_in_columns(target, names, chosen) for target in targets]
        names, spellings = chosen, Spellings(chosen)
    truth, answers = targets[0], list[Target](targets[1:])
    absent = [_blank_rows(batch, slots) for slots in sides[1:]]
    for answer, rows in zip(answers, absent, strict=True):
        if rows is not None and isinstance(answer, Column):
            answer.values[rows] = 0
    return LabelSetRows(truth, answers or [truth], absent or [None], names, spellings)


def _declared(plan: Plan, spellings: Spellings) -> list[str]:
    return [_spelled(plain(label), None if spellings.columns else plan) for label in plan.labels]


def _in_columns(target: Target, names: list[str], chosen: list[str]) -> Column:
    """Models are compared on the declared labels alone, as a matrix with a column for each."""
    if isinstance(target, PartlyKnown):
        return target.with_values(target.values[:, [names.index(name) for name in chosen]])
    sets, column_of = as_label_sets(target), {name: at for at, name in enumerate(chosen)}
    columns = np.array([column_of.get(name, -1) for name in names], int)
    sets = sets.keeping(columns[sets.members.values] >= 0)
    return _as_matrix(sets, columns, len(chosen))


def _as_matrix(sets: LabelSets, columns: Array, width: int) -> Column:
    """`columns` has the column of each code among the members."""
    matrix = np.zeros((sets.starts.size - 1, width), np.uint8)
    matrix.flat[pairs_of(sets, columns[sets.members.values], width)] = 1
    return Column(sets.name, matrix)


def _blank_rows(batch: Batch, slots: list[Slot]) -> Array | None:
    gaps = [rows for slot in slots if (rows := batch.columns[slot].absent) is not None]
    if (scores := batch.columns.get(slots[0]._replace(role=Role.SCORE))) is not None:
        gaps += [rows] if (rows := np.isnan(scores).any(axis=1)).any() else []
    return np.any(gaps, axis=0) if gaps else None


def tally_label_sets(sets: LabelSetRows, amounts: Amounts, keys: Keys, plan: Plan) -> Tally:
    """Of the first model."""
    averaged = None
    if plan.labels is not None and not sets.spellings.of_scores:
        declared = set(_declared(plan, sets.spellings))
        averaged = np.flatnonzero([name in declared for name in sets.names])
    labels, pred, absent = object_array(sets.names), sets.answers[0], sets.absent[0]
    return tally_multilabel(sets.truth, pred, labels, averaged, amounts, keys, absent, plan.missing)


def with_blanks_marked(sets: LabelSetRows, plan: Plan) -> list[Target]:
    """Each model's labels, to be kept. Only lists can say which rows are blank."""
    if plan.missing is None:
        return sets.answers
    pairs = zip(sets.answers, sets.absent, strict=True)
    return [replace(_named_lists(answer, sets.names), absent=rows) for answer, rows in pairs]


def _named_lists(target: Target, names: list[str]) -> LabelSets:
    lists = as_label_sets(target)
    return replace(lists, members=Column.of_entries(lists.name, lists.members.values, names))


def in_order(sets: LabelSets, columns: Array, width: int) -> LabelSets:
    """With each member as its column, and the members of a row sorted and each once."""
    rows, columns = np.divmod(pairs_of(sets, columns, max(width, 1)), max(width, 1))
    starts = rows.searchsorted(np.arange(sets.starts.size))
    return replace(sets, starts=starts, members=Column(sets.name, columns), width=width)


def pairs_of(sets: LabelSets, codes: Array, width: int) -> Array:
    """A number for each label of each row, sorted and each once."""
    rows = np.arange(sets.starts.size - 1).repeat(np.diff(sets.starts))
    return np.unique(rows * width + codes)


def _spelled(entry: Any, plan: Plan | None) -> str:
    """Repeats within a row are merged as it is counted, so spellings cannot wait until the end."""
    if plan is None or plan.label_type == "text":
        return as_text(entry)
    if plan.label_type == "number":
        return str(as_number(entry))
    return as_text(entry if (whole := plain_whole(entry)) is None else whole)


def _as_sparse(
    batch: Batch, slots: list[list[Slot]], plan: Plan
) -> tuple[list[LabelSets], Spellings]:
    sides, values = [], []
    for key, *more in slots:
        sets, option = batch.columns[key], f"--{key.role}"
        if isinstance(sets, Column) and sets.absent is not None and sets.absent.all():
            sets = LabelSets(np.zeros(batch.size + 1, int), sets[:0], 0, sets.absent)
        if more or not isinstance(sets, LabelSets):
            raise ValueError(
                f"{batch.locate(key, 0)}: one side has lists of labels, so {option} must be one "
                "column of lists too"
            )
        sides.append(replace(sets, members=sets.members.compact()))
        _check_members(sides[-1], batch, key, option)
        if plan.label_type is None:
            refuse_floats(sides[-1].members.entries, option)
        values += sides[-1].members.entries
    if plan.form.multilabel is None and sides[1:]:
        _refuse_tags(sides[0], sides[1], batch)
    members = in_one_dictionary([s.members.mapped(lambda v: _spelled(v, plan)) for s in sides])
    respelled = frozenset(v for v in values if isinstance(v, str) and v != _spelled(v, plan))
    sides = [
        replace(sets, members=own, width=len(own.entries))
        for sets, own in zip(sides, members, strict=True)
    ]
    return sides, Spellings(None, respelled, frozenset(map(type, values)))


def _check_members(sets: LabelSets, batch: Batch, key: Slot, option: str) -> None:
    if (empty := sets.members.absent) is not None:
        row = int(sets.starts.searchsorted(int(empty.argmax()), "right")) - 1
        raise ValueError(f"{batch.locate(key, row)}: the list for {option} has an empty label")
    values = set(map(number_or_boolean, sets.members.entries))
    lengths = np.diff(sets.starts)[slice(None) if sets.absent is None else ~sets.absent]
    if values and values <= {-1, 0, 1} and lengths.min() == lengths.max() > 1 + (lengths.size == 1):
        raise ValueError(
            f"{batch.locate(key, 0)}: {option} has lists of 0 and 1, all {lengths[0]} long, which "
            "look like indicator vectors; give lists of the labels that apply, or a column for "
            "each, or pass --ignore -1 to read them as vectors in which -1 is an unknown cell"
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
            f"{batch.locate(TRUE, 0)}: the lists hold tags such as {listed(tags, 3)}, whose "
            "order matters; pass --entities to score them as spans, or --multilabel for sets"
        )


def _as_dense(
    batch: Batch, sides: list[list[Slot]], headings: Sequence[str] | None, plan: Plan
) -> tuple[list[Column], Spellings]:
    matrices, members = [], set[str]()
    for slots in sides:
        if isinstance(lists := batch.columns[slots[0]], LabelSets) and headings and not slots[1:]:
            lists = replace(lists, members=lists.members.compact())
            _check_members(lists, batch, slots[0], f"--{slots[0].role}")
            matrices.append(_beside_scores(lists, headings, plan))
            members.update(_spelled(entry, plan) for entry in lists.members.entries)
        else:
            matrices.append(_matrix(batch, slots, f"--{slots[0].role}"))
    width = matrices[0].values.shape[1]
    others = [("--pred", each.values.shape[1]) for each in matrices[1:]]
    for option, found in [*([("--score", len(headings))] if headings is not None else []), *others]:
        if found != width:
            raise ValueError(
                f"--true has {counted(width, 'indicator column')} but {option} has {found}; name "
                "one for each label, in the same order"
            )
    if isinstance(batch.columns[TRUE], LabelSets):
        return matrices, Spellings(list(headings or ()), members=frozenset(members), of_scores=True)
    names = [str(name) for name in (plan.refs(Role.TRUE) if plan.has_indicators else range(width))]
    if len(set(names)) < len(names):
        raise ValueError(f"--true repeats a column: {listed(names)}")
    later = [list(map(str, plan.refs(Role.SCORE, at))) for at in range(1, len(plan.models))]
    for own in filter(None, [headings, *later]):
        if name_another_order(own, names):
            plan.notes.add(
                f"The columns of scores are taken to be for {listed(names)}, as --true has it, "
                f"but their headings are {listed(own)}. Reorder one or the other."
            )
    return matrices, Spellings(names)


def _beside_scores(lists: LabelSets, headings: Sequence[str], plan: Plan) -> Column:
    """As a matrix with the columns of the scores."""
    columns = np.array(list(map(column_by_entry(plan, headings), lists.members.entries)), int)
    return _as_matrix(lists, columns, len(headings))


def _matrix(batch: Batch, keys: list[Slot], option: str) -> Column:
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
            way = (
                "; if that marks an unknown cell, pass it to --ignore"
                if key.role is Role.TRUE
                else ""
            )
            raise ValueError(
                f"{batch.locate(key, row)}: several columns for {option} are multilabel "
                f"indicators, which hold 0 or 1, but one has {shown(column.decoded()[row])}{way}"
            )
        matrix[:, at] = flags
    return Column(option, matrix)


def _indicator(entry: Any) -> int:
    number = 0 if entry is None else number_or_boolean(entry)
    return number if number in (0, 1) else 2
