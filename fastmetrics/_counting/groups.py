"""The GROUP axis: rows that are not independent, and the counts with each group left out."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._base.threads import parallel_map
from .._base.types import Array, ArrayLike
from .._inputs.column import Column, check_codes
from .._inputs.keys import instant_of, read_key_columns
from .._inputs.labels import factorise
from .._inputs.spelling import as_text, plain_whole
from .distinct import Folded, count_codes
from .labels.multilabel import TRUE_OUTCOMES
from .labels.outcomes import ClassCounts, MultilabelCounts, RowCounts, difference
from .labels.pairs import Keys
from .labels.scale import moments_by_slice
from .labels.stacks import stacked_outcomes
from .ordered import OrderedCounts
from .table import GROUP, SLICE, TRUTH, Table, sum_by
from .tallies import OUTCOME, ROW_OUTCOMES, UNKNOWN_CELLS, Tally

_MOST_OUTCOMES, _FEWEST_BUNDLES = 1 << 22, 500
_OUTCOMES_AT_ONCE = 1 << 16
_STACK = "stack"  # the axis that says which units are measured at once
_SEPARATOR = "\x1f"  # between the parts of a group's name: ASCII's own, which ordinary text lacks


def group_keys(groups: ArrayLike) -> Keys:
    """`groups` is one array, or a dict or a frame of them."""
    if groups is None:
        return {}
    columns = read_key_columns(groups, "groups", "groups")
    if len(columns) > 1:
        return {GROUP: join_group_columns(columns)}
    (column,) = columns.values()
    if column.dictionary is not None and any(map(instant_of, column.dictionary[:2])):
        column = column.mapped(_in_one_spelling)
    return {GROUP: column}


def join_group_columns(columns: Mapping[str, Column]) -> Column:
    """One column of text that names each combination, or has None where any part is empty.

    A name depends on that row's values alone, and not on their types or the order of the columns.
    So it is the same in every batch, file and saved count.
    """
    parts = [_spelled_parts(columns[name]) for name in sorted(columns)]
    shape = parts[0].values.shape
    for part in parts:
        if part.values.shape != shape:
            raise ValueError(
                f"{part.name} has shape {part.values.shape}, but {parts[0].name} has {shape}; the "
                "columns of groups must agree"
            )
    folded = Folded([part.values.reshape(-1) for part in parts])
    seen, codes = np.unique(folded.keys, return_inverse=True)
    combinations = zip(
        *(
            part.with_values(own).decoded().tolist()
            for part, own in zip(parts, folded.unfold(seen), strict=True)
        ),
        strict=True,
    )
    names = [None if None in each else _SEPARATOR.join(each) for each in combinations]
    return Column.of_entries("groups", codes.reshape(shape), names)


def _spelled_parts(column: Column) -> Column:
    """With each value as text, which stands once in the dictionary."""
    column = column.coded()
    check_codes(column.name, column.values, len(column.entries))
    numbers: dict[str | None, int] = {}
    codes = [numbers.setdefault(_spelled(entry), len(numbers)) for entry in column.entries]
    return Column.of_entries(column.name, np.array(codes, np.int64)[column.values], numbers)


def _spelled(entry: Any) -> str | None:
    if entry is None or entry != entry:
        return None
    if not isinstance(entry, bool) and (number := plain_whole(entry)) is not None:
        return str(number)
    text = as_text(_in_one_spelling(entry))
    if text.lower() in ("true", "false"):
        return text.lower()
    return text.replace("\\", "\\\\").replace(_SEPARATOR, "\\s")


def kind_of_groups(key: Any, *, typed: bool) -> str:
    """What groups such as this one are. Those of two kinds could split a group between them."""
    if isinstance(key, str) and _SEPARATOR in key:
        return f"keys of {key.count(_SEPARATOR) + 1} columns"
    return "numbers" if typed and not isinstance(key, str) else "text"


def _in_one_spelling(key: Any) -> Any:
    """So that a time is one group, whatever its unit in each batch."""
    instant = instant_of(key)
    return ".".join(map(str, instant)).rstrip(".") if instant else key


def with_new_groups(tally: Tally, first: int) -> tuple[Tally, int]:
    """Sentences are numbered within their batch, so each batch's get numbers that no other has,
    from `first` on. Also gives the next free number. Groups that have names stay as they are."""
    keys = tally.statuses.values_on(GROUP) if tally.grouped else np.empty(0)
    if not keys.size or isinstance(keys[0], str):
        return tally, first
    numbers = np.arange(first, first + keys.size)
    return tally.map(lambda t: t.with_axis(GROUP, t[GROUP], numbers)), first + keys.size


def count_groups(tally: Tally) -> int:
    return count_codes(tally.by_weight[GROUP]) if tally.grouped else 0


def bundles(groups: int, classes: int) -> Array:
    """Each group's bundle. Leaving one out costs a pass over the classes, so very many groups are
    dealt at random into bundles, which are as independent as they are."""
    most = max(_MOST_OUTCOMES // max(classes, 1), _FEWEST_BUNDLES)
    return (
        np.arange(groups) if groups <= most else np.random.default_rng(0).permutation(groups) % most
    )


class Units(NamedTuple):
    """The groups that have weight, by their codes, and that weight."""

    codes: Array
    sizes: Array

    @classmethod
    def of(cls, groups: Array, weights: Array) -> "Units":
        codes, indices = factorise(groups)
        sizes = sum_by(indices, weights.astype(np.float64), codes.size)
        return cls(codes[sizes > 0], sizes[sizes > 0])

    @property
    def effective(self) -> float:
        """The number of equal groups that would say as much."""
        shares = self.sizes / self.sizes.sum()
        return float(1 / (shares @ shares))


def leave_out(
    measure: Callable[[ClassCounts], Array], arranged: OrderedCounts
) -> tuple[Units, Array]:
    """`measure` gets tables along a first axis, each without one unit, and keeps that axis."""
    tables = [arranged.table, *filter(None, [arranged.tally.rows])]
    if (tables[-1].amounts < 0).any():
        raise ValueError("an interval cannot be found with a negative sample_weight")
    groups, width = Units.of(tables[-1][GROUP], tables[-1].amounts), arranged.labels.size
    numbers = bundles(groups.codes.size, width)
    units = Units.of(numbers, groups.sizes)
    units = groups if units.codes.size == numbers.size else units

    whole, size = arranged.counts, units.codes.size
    kinds = whole.rows.amounts.size if isinstance(whole, MultilabelCounts) and whole.rows else 0
    step = max(_OUTCOMES_AT_ONCE // (width + 2 * kinds), 1)
    stacks = -(-size // step)

    def by_stack(table: Table) -> tuple[Table, Array]:
        table = table if table.amounts.all() else table.where(table.amounts != 0)
        codes, indices = factorise(table[GROUP])
        stack, place = np.divmod(numbers[groups.codes.searchsorted(codes)], step)
        stack = stack.astype(np.min_scalar_type(stacks))  # NumPy sorts those in linear time
        table = table.without(GROUP).with_axis(SLICE, place[indices])
        return table.with_axis(_STACK, stack[indices]).sorted_by(_STACK, stacks)

    ordered = list(map(by_stack, tables))

    def run(at: int) -> Array:
        parts = [table.where(slice(starts[at], starts[at + 1])) for table, starts in ordered]
        count = min(step, size - at * step)
        rest = _without(whole, stacked_outcomes(parts, count, width))
        rest.find_moments = lambda: difference(
            whole.moments, moments_by_slice(parts[0], count, arranged.positions, apart=False)
        )
        return measure(rest)

    return units, np.concatenate(parallel_map(run, range(stacks)))


def _without(whole: ClassCounts, parts: ClassCounts) -> ClassCounts:
    tp, fp, fn = (difference(getattr(whole, o), getattr(parts, o)) for o in ("tp", "fp", "fn"))
    if not isinstance(whole, MultilabelCounts) or not isinstance(parts, MultilabelCounts):
        return ClassCounts(whole.labels, tp, fp, fn)
    assert whole.rows and parts.rows
    kinds = {
        name: np.append(own, getattr(parts.rows, name))
        for name in (*ROW_OUTCOMES, UNKNOWN_CELLS)
        if (own := getattr(whole.rows, name)) is not None
    }
    amounts = np.hstack([np.tile(whole.rows.amounts, (len(tp), 1)), -parts.rows.amounts])
    tn, total = difference(whole.tn, parts.tn), whole.total - parts.total
    rows, unknown = RowCounts(**kinds, amounts=amounts), None
    if whole.unknown is not None and parts.unknown is not None:
        unknown = difference(whole.unknown, parts.unknown)
    return MultilabelCounts(whole.labels, tp, fp, fn, tn, total, rows, unknown)


def groups_of_classes(ordered: OrderedCounts) -> Array:
    """In how many groups each class is true."""
    cells = ordered.table
    true = np.isin(cells[OUTCOME], TRUE_OUTCOMES) if ordered.multilabel else True
    seen = cells.where((cells.amounts != 0) & true).project(TRUTH, GROUP)
    return np.bincount(seen[TRUTH], minlength=ordered.labels.size)
