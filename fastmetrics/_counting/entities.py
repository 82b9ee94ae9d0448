"""Turns sentences of tags into rows of entities, which are then counted like any other rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from .._base.types import Array
from .._inputs.column import Column
from .._inputs.labels import object_array
from .._inputs.schemes import ROLES, split_tags, steps_of
from .._inputs.tags import Rule, Sentences, check_aligned
from .options import NO_ENTITY


class EntityRows(NamedTuple):
    """A row for each span that any side has, in the order of the text.

    Each side has its type for the span, or NO_ENTITY, which is the last entry of their dictionary.
    """

    sentences: Array
    truth: Column
    predictions: list[Column]


def entity_rows(truth: Sentences, predictions: Sequence[Sentences], rule: Rule) -> EntityRows:
    for pred in predictions:
        check_aligned(truth, pred)
    sides = [side._replace(tags=side.tags.coded()) for side in (truth, *predictions)]
    tags = [split_tags(side, rule) for side in sides]
    types = sorted({kind for own in tags for prefix, kind in own if prefix != "O"} - {NO_ENTITY})
    numbers = {kind: number for number, kind in enumerate(types)}
    found = [_scan(side, own, numbers, rule) for side, own in zip(sides, tags, strict=True)]
    rows, count = _number_spans(found)
    sentences = np.empty(count, np.int64)
    dictionary = object_array([*types, NO_ENTITY])
    columns = []
    for side, spans, own in zip(sides, found, rows, strict=True):
        sentences[own] = spans[:, 0]
        codes = np.full(count, dictionary.size - 1, np.min_scalar_type(dictionary.size))
        codes[own] = spans[:, 3]
        columns.append(Column(side.tags.name, codes, dictionary))
    return EntityRows(sentences, columns[0], columns[1:])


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


def _number_spans(found: list[Array]) -> tuple[list[Array], int]:
    """Each span's place among the distinct ones of all sides, and how many those are."""
    begins, ends = (np.concatenate([spans[:, at] for spans in found]) for at in (1, 2))
    lengths = ends - begins
    keys = begins * (lengths.max(initial=0) + 1) + lengths
    order = np.argsort(keys, kind="stable")  # each side is in order, so this only merges
    is_new = np.diff(keys[order], prepend=-1) != 0
    rows = np.empty_like(order)
    rows[order] = np.cumsum(is_new) - 1
    return np.split(rows, np.cumsum([len(spans) for spans in found[:-1]])), int(is_new.sum())
