"""With `--ignore`, reads a batch's multilabel truth as one matrix that has unknown cells."""

from typing import Any

import numpy as np

from .._base.errors import counted
from .._base.types import Array
from .._inputs.column import Column
from .._inputs.targets import LabelSets
from .._inputs.unknown import BAD, BLANK_MARK, UNKNOWN, PartlyKnown, bad_cell, cells_of, read_mark
from .._readers.batch import Batch
from .label_sets import has_several_labels
from .list_cells import with_lists_read
from .plan import TRUE, Plan, Role, Slot, having

_VECTORS = "with --ignore, a list has a cell for each label, as in [1, 0, -1]"


def with_unknown_cells(batch: Batch, plan: Plan) -> Batch:
    """Any answer for an unknown cell becomes 0, so that a blank there is no missing one."""
    if plan.ignore is None or not batch.size:
        return batch
    batch = with_lists_read(batch, plan)
    if not has_several_labels(batch, plan):
        return batch
    cells, columns = _true_cells(batch, plan), dict(batch.columns)
    unknown = cells == UNKNOWN
    for slot in plan.slots(Role.TRUE):
        columns[slot] = Column("--true", cells[:, slot.place])
    columns[TRUE] = PartlyKnown("--true", cells)
    for slot, answer in having(batch.columns, Role.PRED, Role.SCORE).items():
        is_alone = not slot.place and slot._replace(place=1) not in batch.columns
        if slot.role is Role.PRED and is_alone and _holds_lists(answer):
            columns |= _spread(batch, slot, unknown)
        elif slot.place < cells.shape[1]:  # widths that differ are refused later
            columns[slot] = _zeroed(answer, unknown, slot.place)
    return batch._replace(columns=columns)


def _true_cells(batch: Batch, plan: Plan) -> Array:
    mark, parts = read_mark(plan.ignore), []
    for slot in plan.slots(Role.TRUE):
        if isinstance(column := batch.columns[slot], LabelSets):
            if plan.has_indicators:
                raise ValueError(f"{batch.locate(slot, 0)}: --true has lists among its columns")
            column = _vectors(batch, slot, int(np.diff(column.starts).max()))
        cells = cells_of(column, mark).reshape(batch.size, -1)
        if cells.max() == BAD:
            row, place = np.argwhere(cells == BAD)[0].tolist()
            value = column[row : row + 1].decoded().ravel()[place]
            is_list = isinstance(batch.columns[slot], LabelSets)
            raise ValueError(
                f"{batch.locate(slot, row)}: multilabel --true {bad_cell(value, mark)}"
                + (f"; {_VECTORS}" if is_list and mark != BLANK_MARK else "")
            )
        parts.append(cells)
    return np.hstack(parts)


def _vectors(batch: Batch, slot: Slot, width: int) -> Column:
    """Lists of that length as a matrix. A row that has no list is blank throughout."""
    lists = batch.columns[slot]
    if isinstance(lists, Column):
        return Column.of_entries(lists.name, np.zeros((batch.size, width), np.uint8), [None])
    lengths = np.diff(lists.starts)
    given = np.ones(batch.size, bool) if lists.absent is None else ~lists.absent
    if (odd := given & (lengths != width)).any() or not width:
        row = int(odd.argmax())
        raise ValueError(
            f"{batch.locate(slot, row)}: the list for --{slot.role} has "
            f"{counted(int(lengths[row]), 'cell')}, and the longest true one {width}; {_VECTORS}"
        )
    members = lists[np.flatnonzero(given)].members.coded()
    codes = np.full((batch.size, width), len(members.entries), np.int32)
    codes[given] = members.values.reshape(-1, width)
    return Column.of_entries(lists.name, codes, [*members.entries, None])


def _holds_lists(answer: Any) -> bool:
    """A column that is blank throughout has no type to tell by."""
    if isinstance(answer, LabelSets):
        return True
    return answer.values.ndim == 1 and answer.absent is not None and bool(answer.absent.all())


def _spread(batch: Batch, slot: Slot, unknown: Array) -> dict[Slot, Column]:
    """A model's lists as a column for each label. A blank for a known cell makes its row blank."""
    matrix = _vectors(batch, slot, unknown.shape[1])
    blank = ((cells_of(matrix, BLANK_MARK) == UNKNOWN) & ~unknown).any(axis=1)
    columns = {}
    for place, codes in enumerate(matrix.values.T):
        own = _zeroed(matrix.with_values(codes), unknown, place)
        columns[slot._replace(place=place)] = own.emptied(blank)
    return columns


def _zeroed(answer: Any, unknown: Array, place: int) -> Any:
    """Of one label's column, or of a matrix for all."""
    if isinstance(answer, LabelSets):
        return answer
    values = answer.values if isinstance(answer, Column) else answer
    marks = unknown[:, place] if values.ndim == 1 else unknown
    if values.shape != marks.shape:
        return answer
    if not isinstance(answer, Column):
        return np.where(marks, values.dtype.type(0), values)
    if answer.dictionary is None:
        return answer.with_values(_zeroed(values, unknown, place))
    codes = np.where(marks, len(answer.entries), values.astype(np.int32))
    return Column.of_entries(answer.name, codes, [*answer.entries, 0])
