"""What version 2 adds to saved counts: the tables of each group. See docs/saved-counts.md."""

import numpy as np

from .._counting.counts import Counts
from .._counting.labels.multilabel import OUTCOMES
from .._counting.table import GROUP, NOTHING, PRED, SLICE, TRUTH, Table, add_tables
from .._counting.tallies import OUTCOME, STATUS, RowStatus, Tally, with_slice_axis
from .._inputs.labels import object_array, positions
from .fields import Record, label_list, label_records, lists_of, number_columns, require, within

_TABLES = ("cells", "fates", "rows")


def with_used_groups(tally: Tally) -> Tally:
    """A slice shares the keys of all groups, but stores only its own."""
    if not tally.grouped:
        return tally
    used = np.unique(tally.statuses[GROUP])
    keys = tally.statuses.values_on(GROUP)[used]
    return tally.map(lambda table: table.with_axis(GROUP, used.searchsorted(table[GROUP]), keys))


def groups_record(counts: Counts) -> Record:
    tally = with_slice_axis(counts.tally.without_scores()).compact(counts.options)
    labels = tally.cells.labels
    record: Record = {"keys": tally.statuses.values_on(GROUP).tolist()}
    record["labels"] = label_records(labels, [0, labels.size])[0]
    for name, table in zip(_TABLES, tally.tables, strict=False):
        table = table.project(*sorted(table.codes))
        record[name] = {
            key: each.tolist() for key, each in (table.codes | {"amount": table.amounts}).items()
        }
    return record


def with_groups(counts: Counts, record: Record) -> Counts:
    """The groups' tables take the place of the plain ones, which they must add up to."""
    plain, keys = (
        with_slice_axis(counts.tally),
        lists_of([record], "keys", str, int, float, bool)[0],
    )
    labels = label_list(record, "labels")
    indices = positions(plain.cells.labels, labels) if labels.size else np.empty(0, int)
    require((indices >= 0).all(), "the groups have a label that the total lacks")
    sizes = {SLICE: counts.slices or 1, GROUP: len(keys), TRUTH: labels.size, PRED: labels.size}
    sizes |= {STATUS: len(RowStatus), OUTCOME: len(OUTCOMES)}
    values = {(GROUP,): object_array(keys)}

    def read(name: str, total: Table) -> Table:
        axes = (*total.codes, GROUP)
        codes = dict(zip(axes, number_columns(record, name, axes, int), strict=True))
        (amounts,) = number_columns(record, name, ("amount",), int, *[float] * (name != "fates"))
        require(amounts.size == codes[GROUP].size, f"the lists in {name!r} differ in length")
        for axis, own in codes.items():
            listed = own[own != NOTHING] if axis == PRED else own
            require(within(listed, sizes.get(axis, labels.size + 2)), f"{axis!r} is out of range")
        table = Table(codes, total.values | values, amounts)
        table = table.relabel(TRUTH, total.labels, indices) if TRUTH in codes else table
        require(_adds_up(table.summed_over(GROUP), total), "the groups do not add up to the total")
        return table if counts.by else table.without(SLICE)

    cells, statuses, *rows = map(read, _TABLES, plain.tables)
    tally = Tally(cells, statuses, rows[0] if rows else None, plain.weights)
    return counts._replace(tally=tally)


def _adds_up(summed: Table, total: Table) -> bool:
    rest = add_tables([total, Table(summed.codes, total.values, -summed.amounts)])
    if OUTCOME in rest.codes:  # true negatives need not be listed
        rest = rest.where(rest[OUTCOME] != OUTCOMES.index("tn"))
    slack = 1e-9 * abs(total.amounts).sum() if rest.amounts.dtype.kind == "f" else 0
    return bool((abs(rest.amounts) <= slack).all())
