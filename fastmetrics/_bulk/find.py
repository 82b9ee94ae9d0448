"""`--find`: the search over the rows that the counting pass has left in a temporary file."""

import contextlib
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from .._base.types import Array
from .._counting.counts import Counts
from .._counting.table import GROUP
from .._inputs.column import Column
from .._readers.batch import Batch
from .._readers.files import is_paths
from .._results.weak_slices import WeakSlices
from .._statistics.slice_search import Search
from .by_id import narrowed
from .cells import keys_of
from .conditions import meaning_of
from .features import reader_for
from .levels import check_name
from .plan import Plan, Role, having
from .search import Labelled, search_rows
from .spool import Part, Spool

_COUNTS = "counts"


@contextlib.contextmanager
def _temporary_spool() -> Iterator[Spool]:
    with tempfile.TemporaryFile() as file:
        yield Spool(file, tempfile.gettempdir())


@contextlib.contextmanager
def keeping_rows(plan: Plan) -> Iterator[Plan]:
    """The plan, with a spool for the search if it has one."""
    if not plan.has(Role.FIND):
        yield plan
        return
    for ref in plan.refs(Role.FIND):
        check_name(str(ref))
    with _temporary_spool() as spool:
        yield replace(plan, searched=spool)


def rows_to_search(batch: Batch, counts: Array | None, plan: Plan) -> Part:
    """The features stay as they were read, since their types depend on all of the input."""
    part: Part = {slot: narrowed(batch.columns[slot]) for slot in plan.label_slots()}
    for slot, column in having(batch.columns, Role.FIND).items():
        part[slot] = pa.concat_arrays([column.array])  # or a slice is pickled with all its buffer
    return part | {GROUP: keys_of(batch, plan).get(GROUP), _COUNTS: counts}


def find_weak_slices(search: Search, plan: Plan, counts: Counts) -> WeakSlices:
    spool, slots = plan.searched, plan.slots(Role.FIND)
    if spool is None or (typed := spool.typed) is None:
        raise ValueError(" ".join(["no row is left to search.", *plan.notes.sentences()]))
    from_files = any(map(is_paths, [*plan.sources, plan.gold]))
    readers = {
        slot: reader_for(
            str(each.ref),
            lambda slot=slot: (part[slot] for part in spool.parts()),  # type: ignore[misc]
            plan.na,
            from_files=from_files,
        )
        for slot, each in slots.items()
    }
    groups: dict[Any, int] = {}

    def group_number(entry: Any) -> int:
        return groups.setdefault(meaning_of(entry), len(groups))

    def rows() -> Iterator[Labelled]:
        for part in spool.parts():
            truth, *answers = (
                _numbered(part[slot], typed.indices[slot].__getitem__)
                for slot in plan.label_slots()
            )
            yield Labelled(
                [read(part[slot]) for slot, read in readers.items()],
                truth,
                answers,
                None if part[_COUNTS] is None else np.ascontiguousarray(part[_COUNTS], np.int64),
                None if part[GROUP] is None else _numbered(part[GROUP], group_number),
            ).that_count(typed.labels, typed.options, plan.missing)

    with _temporary_spool() as coded:

        def store(parts: Iterable[Any]) -> Callable[[], Iterable[Any]]:
            for part in parts:
                coded.add(part, ())
            return coded.parts

        names = [str(each.ref) for each in slots.values()]
        options = typed.options._replace(positive=counts.options.positive)
        return search_rows(search, names, rows, typed.labels, options, store)


def _numbered(column: Column, number_of: Callable[[Any], int]) -> Array:
    column = column.compact()
    return np.array(list(map(number_of, column.entries)), np.int64)[column.values]
