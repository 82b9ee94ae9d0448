"""`--entities`: turns a batch of sentences into one whose rows are entities."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._base.errors import counted, shown
from .._base.notes import ROWS
from .._base.types import Array
from .._counting.labels.entities import EntityRows, entity_rows
from .._counting.options import NO_ENTITY
from .._inputs.column import Column, in_one_dictionary
from .._inputs.schemes import SCHEMES, split_tag
from .._inputs.spelling import number_or_boolean
from .._inputs.tags import Rule, Sentences
from .._inputs.targets import LabelSets
from .._readers.batch import Batch
from .._readers.conll import TOKEN_LINE, Tokens
from .plan import GROUPS, ORIGIN, TRUE, Plan, Role, Slot, having


def entities_of(batch: Batch, plan: Plan) -> Batch:
    """Unless the plan has groups, each sentence is one, under its number in the batch."""
    batch, options = _without_gaps(batch, plan), plan.label_slots()
    if not batch.size:
        return batch
    truth, *answers = (_tags(batch, slot, option, plan.rule) for slot, option in options.items())
    slots = plan.of_each_model(Role.PRED)
    for slot, answer in zip(slots, answers, strict=True):
        _check_lengths(batch, slot, truth, answer)
    if not plan.ignore_tokens:
        _check_tokens(batch)
    filled = [_filled(each, truth) for each in answers]
    rows = entity_rows(Sentences(truth.members, truth.starts), filled, plan.rule)
    columns: dict[Any, Any] = {GROUPS: Column("sentence", rows.sentences.astype(np.int64))}
    columns |= {TRUE: rows.truth} | dict(zip(slots, rows.predictions, strict=True))
    for slot, answer in zip(slots, answers, strict=True) if plan.missing == "drop" else ():
        if answer.absent is not None:  # another model has tagged these sentences
            columns[slot] = columns[slot].emptied(answer.absent[rows.sentences])
    carried = having(batch.columns, Role.BY, Role.GROUPS, Role.ID, *ORIGIN)
    keyed = batch._replace(columns=carried).only(rows.sentences)
    columns |= keyed.columns
    if plan.spool:
        columns |= _spans(batch, truth, rows)
    return keyed._replace(columns=columns)


def _spans(batch: Batch, truth: LabelSets, rows: EntityRows) -> dict[Any, Any]:
    """Each entity's first and last token, numbered from 1, and in CoNLL its line and words."""
    (begins, ends), starts = rows.bounds(), truth.starts[rows.sentences]
    columns: dict[Any, Any] = {"first_token": begins - starts + 1, "last_token": ends - starts}
    for slot, files in having(batch.columns, Role.FILE).items():
        if files.name == TOKEN_LINE:
            lines = batch.columns[line := slot._replace(role=Role.LINE)][rows.sentences]
            columns[line] = np.where(lines, lines + begins - starts, 0)
    if tokens := next((key for key in batch.columns if isinstance(key, Tokens)), None):
        offsets = np.concatenate([[0], np.cumsum(ends - begins)])
        indices = np.repeat(begins - offsets[:-1], ends - begins) + np.arange(offsets[-1])
        words = pa.LargeListArray.from_arrays(
            offsets, batch.columns[tokens].flatten().take(indices)
        )
        columns["text"] = pc.binary_join(words, " ")
    return columns


def _without_gaps(batch: Batch, plan: Plan) -> Batch:
    """An empty cell that --missing does not allow has been noted, and ends the run later."""
    lacking = np.zeros(batch.size, bool)
    for slot, option in plan.label_slots().items():
        if (absent := batch.columns[slot].absent) is None:
            continue
        if slot == TRUE or plan.missing is None:
            lacking |= absent
        elif plan.missing == "wrong":
            note = f"{option} has no tags for {ROWS}, whose entities count as missed."
            plan.notes.add(note, int(absent.sum()))
    return batch.only(np.flatnonzero(~lacking)) if lacking.any() else batch


def _place(starts: Array, token: int) -> tuple[int, int]:
    """The sentence, and the token's number in it from 1."""
    sentence = int(starts.searchsorted(token, "right")) - 1
    return sentence, token - int(starts[sentence]) + 1


def _tags(batch: Batch, key: Slot, option: str, rule: Rule) -> LabelSets:
    sets = batch.columns[key]
    if not isinstance(sets, LabelSets):
        raise ValueError(f"{batch.locate(key, 0)}: --entities needs lists of tags for {option}")
    (tags,) = in_one_dictionary([sets.members.compact()])
    if (bad := tags.where(lambda entry: bool(_fault(entry, rule)))) is None:
        return replace(sets, members=tags)
    sentence, number = _place(sets.starts, token := int(bad.argmax()))
    entry = tags.entries[tags.values[token]]
    raise ValueError(
        f"{batch.locate(key, sentence)}: tag {number:,} of the sentence is "
        f"{'empty' if entry is None else shown(entry)} for {option}, but {_fault(entry, rule)}"
    )


def _fault(entry: Any, rule: Rule) -> str:
    if tag := split_tag(entry, rule):
        return "that name stands for no entity; rename the type" if tag[1] == NO_ENTITY else ""
    if split_tag(entry, Rule()):
        prefixes = ", ".join(SCHEMES[rule.scheme].prefixes)
        return f"{rule.scheme} has only the prefixes {prefixes}; pass the tags' own --scheme"
    advice = "a CoNLL file has no header, and --true and --pred choose its columns by number"
    if entry is None:
        advice = "a token outside any entity needs O"
    elif number_or_boolean(entry) is not None:
        advice = "if these are ids, write the tags' names in their place"
    return f"a tag is O, or a prefix and a type as in B-PER; {advice}"


def _check_lengths(batch: Batch, key: Slot, truth: LabelSets, answer: LabelSets) -> None:
    true, given = np.diff(truth.starts), np.diff(answer.starts)
    if (odd := (true != given) & (True if answer.absent is None else ~answer.absent)).any():
        row = int(odd.argmax())
        here, there = batch.locate(key, row), batch.locate(TRUE, row)
        elsewhere = f" at {there}" if there != here else ""
        raise ValueError(
            f"{here}: the sentence has {counted(int(given[row]), 'predicted tag')} but "
            f"{counted(int(true[row]), 'true one')}{elsewhere}; both sides "
            "need a tag for each token, and the same breaks between sentences"
        )


def _check_tokens(batch: Batch) -> None:
    """Sentences of equal length may still be different ones, or be shifted."""
    files = {key: each for key, each in batch.columns.items() if isinstance(key, Tokens)}
    for first, key in itertools.product([*files][:1], [*files][1:]):
        ours, theirs = (files[each].flatten() for each in (key, first))
        if ours.equals(theirs):
            continue
        size = min(len(ours), len(theirs))
        same = pc.equal(pc.utf8_lower(ours[:size]), pc.utf8_lower(theirs[:size]))
        if (token := pc.index(same, False).as_py()) >= 0:
            sentence, number = _place(_starts(files[key]), token)
            raise ValueError(
                f"{batch.locate(key, sentence)}: token {number:,} of the sentence is "
                f"{shown(ours[token].as_py())}, but {shown(theirs[token].as_py())} in the one at "
                f"{batch.locate(first, sentence)}, so the files may be out of step; if they only "
                "spell their tokens differently, pass --ignore-tokens"
            )


def _starts(lists: Any) -> Array:
    offsets = lists.offsets.to_numpy()
    return offsets - offsets[0]


def _filled(answer: LabelSets, truth: LabelSets) -> Sentences:
    """A sentence with no prediction has no entity."""
    if answer.absent is None:
        return Sentences(answer.members, truth.starts)
    given = ~answer.absent.repeat(np.diff(truth.starts))
    entries = list(dict.fromkeys([*answer.members.entries, "O"]))
    codes = np.full(given.size, entries.index("O"))
    codes[given] = answer.members.values
    return Sentences(Column.of_entries(answer.name, codes, entries), truth.starts)
