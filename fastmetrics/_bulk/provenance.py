"""Records where a stream's counts came from, and which slices lost all their rows."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._base.errors import counted
from .._base.notes import Notes
from .._base.types import Array
from .._counting.counts import Counts, Key
from .._counting.origin import Origin, positive_setting, threshold_setting
from .._counting.slicing import TypeKeys
from .._counting.tasks import ENTITIES
from .._inputs.labels import object_array
from .._inputs.spelling import as_text
from .._readers.files import expand, is_paths, real_paths
from .._readers.fingerprints import fingerprint
from .._render.names import slice_name
from .plan import Plan, Role
from .selection import UNLABELLED

_LARGEST_COINCIDENCE = 1 << 12  # bytes
_MOST_NAMED = 50


def origin_of(plan: Plan, counts: Counts, written: Sequence[Array], typing: TypeKeys) -> Origin:
    """`written` has the entries of each slicing column."""
    cuts = plan.predicts_from_scores and (
        counts.options.multilabel or not plan.refs(Role.SCORE)[1:]
    )
    where = "; ".join(sorted(map(str, plan.where)))
    settings = {
        "threshold": threshold_setting(np.ravel(plan.cut), counts.tally) if cuts else "",
        "pos_label": positive_setting(plan.pos_label),
        "where": where,
        "weight": "a weight column" if plan.has(Role.WEIGHT) else "",
    }
    settings |= {"missing": plan.missing} if plan.missing else {}
    unlabelled = keyed_like(plan.notes.unlabelled, counts.keys, typing)
    unlabelled[()] = plan.notes.rows[UNLABELLED] - plan.notes.unlabelled.total()
    # Other rows of the same file are no copy. Models are never merged, so they need no sources.
    sources = () if plan.models else (f"{each} {where}" for each in _sources(plan, counts))
    return Origin(
        frozenset(hashlib.sha256(ascii(text).encode()).hexdigest()[:16] for text in sources),
        {option: frozenset([value]) for option, value in settings.items()},
        +unlabelled,
        _respelled(plan.by, written, typing),
    )


def _sources(plan: Plan, counts: Counts) -> list[str]:
    """A file is known by its path. Under another path it is known by its contents and its counts,
    unless it is so small that two shards could be alike by chance. A table or a pipe cannot be
    known again, so only copies of its counts will share its random name."""
    (source,), entities = plan.sources, plan.task is ENTITIES
    paths = expand(source, Notes(), entities=entities) if is_paths(source) else []
    prints = zip(real_paths(paths), map(fingerprint, paths), strict=True)
    files = {path: found for path, found in prints if found}
    if not files or len(files) < len(paths):
        return [*map(str, files.items()), os.urandom(16).hex()]
    sources = list(map(str, files.items()))
    if sum(size for size, _ in files.values()) > _LARGEST_COINCIDENCE:
        amounts = np.sort(counts.tally.cells.amounts).tobytes()
        sources.append(f"{sorted(files.values())} {hashlib.sha256(amounts).hexdigest()}")
    return sources


def keyed_like(rows: Mapping[Key, int], keys: Sequence[Array], typing: TypeKeys) -> Counter[Key]:
    """With each key spelled as the counted slices have it. Rows that were left out have no say
    in the type of those."""
    known = [key for key in rows if key]
    columns = [
        _spelled_like(column, entries, typing)
        for column, entries in zip(keys, zip(*known, strict=True), strict=False)
    ]
    found = Counter({(): rows[()]} if () in rows else {})
    for old, new in zip(known, zip(*columns, strict=True), strict=True):
        found[new] += rows[old]
    return found


def _spelled_like(keys: Array, entries: Sequence[Any], typing: TypeKeys) -> list[Any]:
    own = list(dict.fromkeys(keys.tolist()))
    values, indices = typing(object_array([*own, *entries]))
    spelling = dict(enumerate(values.tolist())) | dict(zip(indices.tolist(), own, strict=False))
    return [spelling[place] for place in indices[len(own) :].tolist()]


def _respelled(
    by: list[str], columns: Sequence[Array], typing: TypeKeys
) -> dict[tuple[str, Any], frozenset[str]]:
    found: dict[tuple[str, Any], frozenset[str]] = {}
    for name, entries in zip(by, columns, strict=False):
        if entries.dtype.kind != "O":
            continue
        (values, indices), written = typing(entries), defaultdict(set)
        for entry, key in zip(entries.tolist(), values[indices].tolist(), strict=True):
            if isinstance(key, int):
                written[key].add(as_text(entry))
        found |= {(name, k): frozenset(w) for k, w in written.items() if w != {as_text(k)}}
    return found


def note_emptied(counts: Counts, note: Callable[[str], None]) -> None:
    if not (unlabelled := set(counts.origin.unlabelled) - {()}):
        return
    emptied = unlabelled.difference(counts.slice_keys)
    names = sorted(slice_name(dict(zip(counts.by, key, strict=True))) for key in emptied)
    if names:
        rest = f"; and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
        note(
            f"--unlabelled drop left no row in {counted(len(names), 'slice')}, which no figure or "
            f"gate covers: {'; '.join(names[:_MOST_NAMED])}{rest}."
        )
