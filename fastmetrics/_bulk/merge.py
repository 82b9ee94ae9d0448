"""Adds files of saved counts, whose labels were each typed without sight of the others."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.errors import listed
from .._base.notes import Notes
from .._base.types import Array, Label
from .._counting.counts import Counts
from .._counting.options import Options, Scoring
from .._counting.origin import Part, add_origins, misfits
from .._counting.running import Accumulator
from .._counting.slicing import number_slices, unnumbered, with_keys_repeated
from .._counting.table import GROUP, TRUTH, Table
from .._inputs.labels import NUMBERS, TEXT, kind_of, label_array, object_array, union
from .._inputs.spelling import as_text, is_numeric, plain_whole, type_labels
from .label_types import type_keys
from .provenance import keyed_like, note_emptied


def merge_counts(paths: Sequence[str], parts: list[Counts], notes: Notes) -> Counts:
    """`paths` names the parts in messages."""
    parts = _what_all_hold(paths, parts, notes)
    _check_entity_groups(paths, parts)
    _check_all_are_cut(paths, parts)
    for misfit in misfits(
        [Part(p, c.origin, c.options, [c.tally]) for p, c in zip(paths, parts, strict=True)]
    ):
        notes.add(misfit)
    parts = typed_alike(paths, parts, notes)
    total, by = Accumulator(Options(), keys_typed_later=True), None
    for path, part in zip(paths, parts, strict=True):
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
    whole = number_slices(total.ordered().tally, total.options, by or (), _type_saved_keys)
    if parts[1:]:
        _note_shared_gold(whole, notes)
    if whole.slices < sum(part.slices for part in parts):
        whole = whole._replace(options=with_keys_repeated(whole.options))
    origin = add_origins(part.origin for part in parts)
    origin = origin._replace(unlabelled=keyed_like(origin.unlabelled, whole.keys, _type_saved_keys))
    whole = whole._replace(tally=whole.tally.within_max_bins(), origin=origin)
    note_emptied(whole, notes.add)
    return whole


def typed_alike(paths: Sequence[str], parts: list[Counts], notes: Notes) -> list[Counts]:
    """With the labels and keys that they would have if their rows had been read together."""
    parts = _keys_as_written(paths, parts, notes)
    return _typed_together(parts) if all(map(_was_typed_by_its_truth, parts)) else parts


def _keys_as_written(paths: Sequence[str], parts: list[Counts], notes: Notes) -> list[Counts]:
    """A part whose keys were all numbers read 1.0 as 1. Beside another's text, one run over all
    the rows would have kept each spelling apart."""
    texts = {
        name
        for part in parts
        for name, keys in zip(part.by, part.keys, strict=True)
        if str in set(map(type, keys.tolist()))
    }

    def written(path: str, part: Counts, name: str, key: Any) -> Any:
        if name not in texts or not isinstance(key, int):
            return key
        if not part.origin.sources:
            notes.add(
                f"Some parts have numbers for {name} and others have text, so keys such as 1 and "
                "1.0 count as one. To keep them apart, evaluate the files together."
            )
            return key
        first, *others = sorted(part.origin.spellings.get((name, key), [as_text(key)]))
        if others:
            notes.add(
                f"{path} counted {listed([first, *others])} as one value of {name}, which one run "
                "over all parts would keep apart, as others have text there. Spell the key one "
                "way, or evaluate the files together."
            )
        return first

    def restored(path: str, part: Counts) -> Counts:
        columns = (
            object_array([written(path, part, name, key) for key in keys.tolist()])
            for name, keys in zip(part.by, part.keys, strict=True)
        )
        return part._replace(keys=tuple(columns))

    return list(map(restored, paths, parts)) if texts else parts


def _note_shared_gold(whole: Counts, notes: Notes) -> None:
    """Shards that were each joined to all of one gold file leave half the rows missing, or more."""
    rows = whole.tally.row_numbers()
    missing, total = rows.n_unanswered + rows.n_dropped, rows.n_samples + rows.n_dropped
    if missing and 2 * missing >= total:
        notes.add(
            f"{missing:,} of the {total:,} rows have no prediction. If each part was joined to the "
            "whole gold file, these figures are wrong, as every part counted the others' ids as "
            "missing; evaluate the files together, or give each its own part of the gold file."
        )


def _check_entity_groups(paths: Sequence[str], parts: list[Counts]) -> None:
    """Their keys are numbers for sentences, and text for --groups."""
    kinds = {
        kind_of(part.tally.statuses.values_on(GROUP)): path
        for path, part in zip(paths, parts, strict=True)
        if part.options.entities and part.tally.grouped and part.tally.statuses.size
    }
    if len(kinds) > 1:
        raise ValueError(
            f"{kinds[TEXT]} was counted with --groups, and {kinds[NUMBERS]} without; pass it for "
            "all parts or for none"
        )


def _check_all_are_cut(paths: Sequence[str], parts: list[Counts]) -> None:
    """Or else a Monday's rows would pass for its week's. A part with no rows has no say."""
    cut = {bool(c.origin.periods): path for path, c in zip(paths, parts, strict=True) if c.slices}
    if len(cut) > 1:
        raise ValueError(
            f"{cut[True]} was counted with --every, and {cut[False]} without; pass it for all "
            "parts or for none"
        )


def _what_all_hold(paths: Sequence[str], parts: list[Counts], notes: Notes) -> list[Counts]:
    """Predictions, scores or both; and exact scores go into the bins that the others have."""
    named = list(zip(paths, parts, strict=True))
    unscored = [path for path, part in named if not part.options.scoring]
    unpredicted = [path for path, part in named if not part.options.has_predictions]
    if unscored and unpredicted:
        raise ValueError(f"{unscored[0]} holds only predictions, and {unpredicted[0]} only scores")
    if unscored:
        if len(unscored) < len(parts):
            notes.add(f"The scores are left out, as there are none in {listed(unscored)}.")
        return [part.without_scores() for part in parts]
    if 0 < len(unpredicted) < len(parts):
        notes.add(f"The predictions are left out, as there are none in {listed(unpredicted)}.")
        parts = [part.without_predictions() for part in parts]
    limits = (part.options.scoring.max_bins for part in parts if part.options.scoring)
    limit = next((each for each in limits if each is not None), None)

    def limited(part: Counts) -> Counts:
        if not (scoring := part.options.scoring) or scoring.max_bins is not None:
            return part
        options = part.options._replace(scoring=scoring._replace(max_bins=limit))
        return part._replace(options=options, tally=part.tally._replace(max_bins=limit))

    return list(map(limited, parts))


def _type_saved_keys(entries: Array) -> tuple[Array, Array]:
    keys = entries.tolist()
    if {str, int} <= set(map(type, keys)):  # some part does not say how its numbers were written
        wholes = [None if key is None else plain_whole(key) for key in keys]
        entries = object_array([k if w is None else w for k, w in zip(keys, wholes, strict=True)])
    return type_keys(entries, from_files=False)


def _true_labels(part: Counts) -> list[Label]:
    cells = part.tally.cells
    return cells.labels[np.unique(cells[TRUTH])].tolist()


def _all_labels(part: Counts) -> list[Array]:
    scoring = part.options.scoring or Scoring()
    own = [part.options.labels, part.options.ignore, part.options.positive]
    return [part.tally.cells.labels, *own, *scoring[:2]]


def _was_typed_by_its_truth(part: Counts) -> bool:
    """Whether it is numeric, and was not made text on purpose."""
    labels = [label for each in _all_labels(part) for label in each.tolist()]
    if part.options.entities:
        return False
    if part.options.multilabel or kind_of(part.tally.example) not in (NUMBERS, TEXT):
        return False
    truth, ignore = _true_labels(part), next(iter(part.options.ignore), None)
    return is_numeric(truth, None) and type_labels(truth, labels, ignore=ignore) == truth + labels


def _typed_together(parts: list[Counts]) -> list[Counts]:
    """As if the rows of all parts had been read at once."""
    if all(kind_of(each) == NUMBERS for part in parts for each in _all_labels(part)):
        return parts
    truth = [label for part in parts for label in _true_labels(part)]
    others = [label for part in parts for each in _all_labels(part) for label in each.tolist()]
    typed = iter(type_labels(truth, others)[len(truth) :])

    def retyped(part: Counts) -> Counts:
        seen, declared, ignore, remembered, positive, columns = (
            label_array([next(typed) for _ in each]) for each in _all_labels(part)
        )
        labels, (indices,) = union([seen])
        cells: Table = part.tally.cells.relabel(TRUTH, labels, indices)
        scoring = part.options.scoring
        scoring = scoring and scoring._replace(positive=positive, columns=columns)
        options = part.options._replace(
            labels=declared, ignore=ignore, positive=remembered, scoring=scoring
        )
        return part._replace(options=options, tally=part.tally._replace(cells=cells))

    return list(map(retyped, parts))
