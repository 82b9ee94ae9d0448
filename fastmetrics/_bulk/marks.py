"""`--correct`: marks of right and wrong are predictions of 1 and 0, where the truth is always 1."""

from typing import Any

import numpy as np

from .._base.errors import shown
from .._inputs.column import Column
from .._inputs.spelling import number_or_boolean
from .._readers.batch import Batch
from .plan import TRUE, Role, having

_LETTERS = {"t": 1, "f": 0}  # as PostgreSQL and R write them


def _mark(entry: Any) -> int | None:
    return _LETTERS.get(str(entry).lower(), number_or_boolean(entry))


def with_marks_read(batch: Batch) -> Batch:
    columns = {TRUE: Column("--correct", np.ones(batch.size, np.int8))}
    for key, column in having(batch.columns, Role.PRED).items():
        if not isinstance(column, Column) or column.values.ndim != 1:
            raise ValueError(f"{batch.locate(key, 0)}: --correct needs one mark a row, not a list")
        column = column.compact()
        bad = column.where(lambda e: e is not None and _mark(e) not in (0, 1))
        if bad is not None:
            row = int(bad.argmax())
            raise ValueError(
                f"{batch.locate(key, row)}: --correct needs 1 or true for right and 0 or false "
                f"for wrong, but has {shown(column.entries[column.values[row]])}"
            )
        columns[key] = column.mapped(lambda e: e if e is None else int(_mark(e) == 1))
    return batch._replace(columns=batch.columns | columns)
