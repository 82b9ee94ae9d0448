"""Turns sentences of tags into rows of entities, which are then counted like any other rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._base.types import Array
from ..._inputs.column import Column
from ..._inputs.labels import object_array
from ..._inputs.schemes import ROLES, split_tags, steps_of
from ..._inputs.tags import Rule, Sentences, check_aligned
from ..options import NO_ENTITY


class EntityRows(NamedTuple):
    """A row for each span that any side has, in the order of the text.

    Each side has its type for the span, or NO_ENTITY, which is the last entry of their dictionary.
    """

    sentences: Array
    truth: Column
    predictions: list[Column]
    found: list[Array]  # each side's own spans, as `find_spans` gives them

    def bounds(self) -> tuple[Array, Array]:
        """Each row's first token and the one after its last, numbered through the whole text."""
        spans = np.concatenate(self.found)
        width = int(spans[:, 2].max(initial=0)) + 1
        return np.divmod(np.unique(spans[:, 1] * width + spans[:, 2]), width)


def entity_rows(truth: Sentences, predictions: Sequence[Sentences], rule: Rule) -> EntityRows:
    for pred in predictions:
        check_aligned(truth, pred)
    sides = [side._replace(tags=side.tags.coded()) for side in (truth, *predictions)]
    tags = [split_tags(side, rule) for side in sides]
    types = sorted({kind for own in tags for prefix, kind in own if prefix != "O"} - {NO_ENTITY})
    numbers = {kind: number for number, kind in enumerate(types)}
    found = [_scan(side, own, numbers, rule) for side, own in zip(sides, tags, strict=True)]
    sentences, codes = _core.line_up_spans(found, len(types))
    dictionary = object_array([*types, NO_ENTITY])
    columns = [Column(s.tags.name, own, dictionary) for s, own in zip(sides, codes, strict=True)]
    return EntityRows(sentences, columns[0], columns[1:], found)


def _scan(
    side: Sentences, tags: list[tuple[str, str]], numbers: dict[str, int], rule: Rule
) -> Array:
    column = side.tags
    reserved = [prefix != "O" and kind == NO_ENTITY for prefix, kind in tags]
    if any(reserved) and (tokens := np.array(reserved)[column.values]).any():
        raise ValueError(
            f"{column.name} has the type {NO_ENTITY!r} in {side.place(tokens.argmax())}, but that "
            "name stands for no entity; rename the type"
        )
    table = [(ROLES.index(prefix), numbers.get(kind, -1)) for prefix, kind in tags]
    codes = np.ascontiguousarray(column.values, np.uint32)
    starts = np.ascontiguousarray(side.starts, np.int64)
    return _core.find_spans(codes, starts, table, steps_of(rule.scheme))
