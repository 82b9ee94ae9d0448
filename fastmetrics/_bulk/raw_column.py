"""`RawColumn`: cells as they were read, for a column whose type depends on all of the input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._base.types import Array


@dataclass(frozen=True)
class RawColumn:
    """A bare Arrow array in a batch is an id, which a join turns into text."""

    array: Any

    @classmethod
    def read(cls, array: Any, locate: Any) -> "RawColumn":
        return cls(array)

    def __getitem__(self, rows: Array | slice) -> "RawColumn":
        return RawColumn(self.array[rows] if isinstance(rows, slice) else self.array.take(rows))

    @classmethod
    def joined(cls, parts: Sequence[Any]) -> "RawColumn":
        """A part of another kind is a blank for the rows that a source lacks."""
        import pyarrow as pa  # planning imports this module, and reports on counts need no pyarrow

        arrays = [p.array if isinstance(p, cls) else pa.nulls(len(p.values)) for p in parts]
        try:
            tables = [pa.table({"": each}) for each in arrays]
            return cls(pa.concat_tables(tables, promote_options="permissive")[0].combine_chunks())
        except pa.ArrowException:  # such as numbers in one file and words in another
            return cls(pa.concat_arrays([each.cast(pa.string()) for each in arrays]))
