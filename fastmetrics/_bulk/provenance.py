"""Records where a stream's counts came from, and which slices lost all their rows."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .._base.errors import counted
from .._base.types import Array
from .._counting.counts import Counts
from .._counting.origin import Origin, positive_setting
from .._counting.slicing import TypeKeys
from .._inputs.labels import object_array
from .._inputs.spelling import as_text
from .._render.names import slice_name
from .job import Job
from .selection import UNLABELLED

Key = tuple[Any, ...]
_MOST_NAMED = 50


def origin_of(
    job: Job, sources: list[str], keys: Sequence[Array], entries: Sequence[Array], typing: TypeKeys
) -> Origin:
    """`keys` and `entries` have, for each slicing column, its values and how they were written."""
    notes, scores_one_class = job.form.notes, job.predicts_from_scores and not job.score[1:]
    settings = {
        "threshold": repr(float(job.cut)) if scores_one_class else "",
        "pos_label": positive_setting(job.pos_label),
        "where": "; ".join(sorted(map(str, job.where))),
    }
    settings |= {"missing": job.missing} if job.missing else {}
    # Other columns or rows of the same file are no copy.
    chosen = repr([list(map(str, each)) for each in (job.true, job.pred, job.correct, job.score)])
    texts = (f"{source} {chosen} {settings['where']}" for source in sources)
    of_no_slice = notes.rows[UNLABELLED] - notes.unlabelled.total()
    return Origin(
        frozenset(hashlib.sha256(ascii(text).encode()).hexdigest()[:16] for text in texts),
        {option: frozenset([value]) for option, value in settings.items()},
        keyed_like(notes.unlabelled, keys, typing) + Counter({(): of_no_slice}),
        _respelled(list(map(str, job.by)), entries, typing),
    )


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
    values, places = typing(object_array([*own, *entries]))
    spelling = dict(enumerate(values.tolist())) | dict(zip(places.tolist(), own, strict=False))
    return [spelling[place] for place in places[len(own) :].tolist()]


def _respelled(
    by: list[str], columns: Sequence[Array], typing: TypeKeys
) -> dict[tuple[str, Any], frozenset[str]]:
    found: dict[tuple[str, Any], frozenset[str]] = {}
    for name, entries in zip(by, columns, strict=False):
        if entries.dtype.kind != "O":
            continue
        (values, places), written = typing(entries), defaultdict(set)
        for entry, key in zip(entries.tolist(), values[places].tolist(), strict=True):
            if isinstance(key, int):
                written[key].add(as_text(entry))
        found |= {(name, k): frozenset(w) for k, w in written.items() if w != {as_text(k)}}
    return found


def note_emptied_slices(
    by: Sequence[str], keys: Iterable[Key], unlabelled: Iterable[Key], note: Callable[[str], None]
) -> None:
    if not (emptied := set(unlabelled) - {()}):
        return
    names = sorted(slice_name(dict(zip(by, key, strict=True))) for key in emptied.difference(keys))
    if names:
        rest = f"; and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
        note(
            f"--unlabelled drop left no row in {counted(len(names), 'slice')}, which no figure or "
            f"gate covers: {'; '.join(names[:_MOST_NAMED])}{rest}."
        )


def note_emptied(snapshot: Counts, note: Callable[[str], None]) -> None:
    keys = zip(*(column.tolist() for column in snapshot.keys), strict=True)
    note_emptied_slices(snapshot.by, keys, snapshot.origin.unlabelled, note)
