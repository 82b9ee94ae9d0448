"""Sources whose columns have types: Parquet, Arrow and .npy files, and tables in memory."""

import contextlib
import functools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from .._base.types import Array
from .._inputs.column import Column
from .batch import BATCH_ROWS, Batch, Piece, Reader, Ref, Role, Wanted
from .convert import by_row, to_batch


@contextlib.contextmanager
def _as_damage(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(f"{name} is truncated, or is not valid {kind}: {cause}") from None


class _ArrowReader(Reader):
    """Cuts Arrow record batches to size: short ones cost more to count than to join."""

    _handed_out, _rows = 0, 0

    def progress(self) -> float:
        return self._handed_out / self._rows if self._rows else 0.0

    def _cut(
        self, batches: Iterable[Any], wanted: dict[str, Wanted], places: dict[str, Any]
    ) -> Iterator[Piece]:
        waiting, rows = [], 0
        for batch in batches:
            for start in range(0, batch.num_rows, BATCH_ROWS):
                waiting.append(batch.slice(start, BATCH_ROWS))
                if (rows := rows + waiting[-1].num_rows) >= BATCH_ROWS // 8:
                    yield self._piece(pa.Table.from_batches(waiting), wanted, places)
                    waiting, rows = [], 0
        if waiting:
            yield self._piece(pa.Table.from_batches(waiting), wanted, places)

    def _piece(self, table: Any, wanted: dict[str, Wanted], places: dict[str, Any]) -> Piece:
        locate = by_row(self.name, self._handed_out)
        self._handed_out += table.num_rows
        arrays = {key: table.column(place) for key, place in places.items()}
        return functools.partial(to_batch, arrays, wanted, locate)


class ParquetReader(_ArrowReader):
    def __init__(self, path: Path, name: str) -> None:
        self.name, self._path = name, path
        with _as_damage(name, "Parquet"), pa.OSFile(str(path)) as stream:
            file = pa.parquet.ParquetFile(stream)
            self._metadata, self.columns = file.metadata, file.schema_arrow.names
        self._rows = self._metadata.num_rows

    @contextlib.contextmanager
    def _opened(self, labels: list[str]) -> Iterator[Any]:
        with _as_damage(self.name, "Parquet"), pa.OSFile(str(self._path)) as stream:
            yield pa.parquet.ParquetFile(
                stream,
                metadata=self._metadata,
                read_dictionary=labels,
                buffer_size=1 << 20,
                pre_buffer=False,
                page_checksum_verification=True,
            )

    def pieces(self, wanted: dict[str, Wanted]) -> Iterator[Piece]:
        names = {key: self.columns[place] for key, place in self.places(wanted).items()}
        columns = list(dict.fromkeys(names.values()))
        leaves = {self._metadata.schema.column(at).path for at in range(self._metadata.num_columns)}
        labels = [
            name for key, name in names.items() if wanted[key].role is Role.LABEL and name in leaves
        ]

        def read(groups: list[int], first: int) -> Batch:
            with self._opened(labels) as file:
                table = file.read_row_groups(groups, columns, use_threads=False)
            return to_batch(
                {key: table[name] for key, name in names.items()}, wanted, by_row(self.name, first)
            )

        # Wide reads hold more, so they take fewer rows at once.
        most = max(BATCH_ROWS * 8 // max(len(columns), 4), 1)
        for groups, rows in self._bundles(most):
            if rows > most:  # too large to hold, so this thread decodes it bit by bit
                with self._opened(labels) as file:
                    yield from self._cut(
                        file.iter_batches(most // 2 + 1, groups, columns), wanted, names
                    )
            else:
                self._handed_out += rows
                yield functools.partial(read, groups, self._handed_out - rows)

    def _bundles(self, most: int) -> Iterator[tuple[list[int], int]]:
        groups: list[int] = []
        rows = 0
        for group in range(self._metadata.num_row_groups):
            size = self._metadata.row_group(group).num_rows
            if rows and rows + size > most // 16:
                yield groups, rows
                groups, rows = [], 0
            groups.append(group)
            rows += size
        if rows:
            yield groups, rows


class ArrowFileReader(_ArrowReader):
    """Arrow's file format, which Feather is, or its stream format."""

    def __init__(self, stream: Any, name: str, *, is_file: bool) -> None:
        self.name, self._stream, self._is_file = name, stream, is_file
        with _as_damage(name, "Arrow"):
            self._reader = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(stream)
            self.columns = self._reader.schema.names

    def pieces(self, wanted: dict[str, Wanted]) -> Iterator[Piece]:
        places = self.places(wanted)
        chosen = sorted(set(places.values()))
        return self._cut(
            self._batches(chosen), wanted, {key: chosen.index(at) for key, at in places.items()}
        )

    def _batches(self, chosen: list[int]) -> Iterator[Any]:
        reader = self._reader
        with _as_damage(self.name, "Arrow"):
            for batch in (
                map(reader.get_batch, range(reader.num_record_batches)) if self._is_file else reader
            ):
                batch = batch.select(chosen)
                batch.validate(full=True)  # reading checks no offset and no code
                yield batch


class TableReader(_ArrowReader):
    """A pandas or polars frame, a dict of columns, or anything that exports an Arrow stream."""

    def __init__(self, table: Any, name: str) -> None:
        self.name = name
        if isinstance(table, dict):
            table = pa.table(table)
        if hasattr(type(table), "to_frame"):  # a Series
            table = table.to_frame()
        if hasattr(table, "iloc"):
            levels = [
                level
                for level in table.index.names
                if level is not None and level not in table.columns
            ]
            table = table.reset_index(levels) if levels else table
            self.columns = [str(column) for column in table.columns]
        elif hasattr(table, "collect_schema"):
            self.columns = table.collect_schema().names()
        else:
            self._rows = getattr(table, "num_rows", 0)
            table = pa.RecordBatchReader.from_stream(table)
            self.columns = table.schema.names
        self._table = table

    def find(self, ref: Ref) -> int | None:
        """pandas may name its columns by integers, which then are names and not numbers."""
        named = hasattr(self._table, "iloc") and ref in list(self._table.columns)
        return super().find(str(ref) if named and ref is not None else ref)

    def pieces(self, wanted: dict[str, Wanted]) -> Iterator[Piece]:
        table, places = self._table, self.places(wanted)
        if isinstance(table, pa.RecordBatchReader):
            return self._cut(table, wanted, places)
        if hasattr(table, "iloc"):
            table = pa.table({key: self._from_pandas(place) for key, place in places.items()})
        else:
            names = {key: self.columns[place] for key, place in places.items()}
            frame = table.lazy().select(*dict.fromkeys(names.values())).collect().to_arrow()
            table = pa.table({key: frame[name] for key, name in names.items()})
        return self._cut(table.to_batches(), wanted, {key: key for key in places})

    def _from_pandas(self, place: int) -> Any:
        column = self._table.iloc[:, place]
        values = getattr(column.dtype, "categories", column)
        if values.dtype.name.startswith(("period", "interval")):
            column = column.astype("string")
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError) as error:
            raise ValueError(
                f"column {self.columns[place]!r} of {self.name} must hold values of one type: "
                f"{error}"
            ) from None


class NpyReader(Reader):
    """One column: an array's elements, or with `multilabel` the rows of a matrix."""

    def __init__(self, path: Path, name: str, multilabel: bool | None) -> None:
        self.name, self._path, self.columns, self._done = name, path, ["1"], 0.0
        array = self._mapped()
        self.shape = array.shape[:1] if array.shape[1:] == (1,) and not multilabel else array.shape
        self._matrix = bool(multilabel)
        if array.dtype.kind not in "biufUS" or (array.itemsize > 8 and array.dtype.kind == "f"):
            raise ValueError(f"{name} holds {array.dtype}, but labels are numbers or text")
        if multilabel and array.ndim != 2:
            raise ValueError(
                f"{name} has shape {array.shape}, but a multilabel matrix has two axes"
            )
        if (
            multilabel is None
            and len(self.shape) == 2
            and np.isin(array[:4096, :4096], (0, 1)).all()
        ):
            raise ValueError(
                f"{name} is a matrix of 0 and 1, so it could be multilabel or a mask; pass "
                "--multilabel for a column a label, or --no-multilabel to count its elements"
            )

    def _mapped(self) -> Array:
        """Mapped anew for each piece, so that the pages read do not pile up in memory."""
        try:
            return np.load(self._path, mmap_mode="r", allow_pickle=False)
        except Exception as error:  # its header is parsed as Python, which can fail in many ways
            raise ValueError(
                f"{self.name} is truncated, or is not a .npy of numbers or text: {error}"
            ) from None

    def progress(self) -> float:
        return self._done

    def pieces(self, wanted: dict[str, Wanted]) -> Iterator[Piece]:
        self.places(wanted)
        assert self.shape is not None
        rows = self.shape[0] if self._matrix else math.prod(self.shape)
        step = max(8 * BATCH_ROWS // max(self.shape[1], 8), 1) if self._matrix else BATCH_ROWS
        for start in range(0, rows, step):
            self._done = start / rows
            yield functools.partial(self._read, slice(start, start + step), wanted)

    def _read(self, rows: slice, wanted: dict[str, Wanted]) -> Batch:
        array, locate = self._mapped(), by_row(self.name, rows.start)
        if self._matrix:
            values = np.array(array[rows])
            columns = {key: Column(each.option, values) for key, each in wanted.items()}
            return Batch(len(values), columns, lambda _, row: locate(row))
        values = array.reshape(-1)[rows] if array.flags.c_contiguous else array.flat[rows]
        values = np.array(values, values.dtype.newbyteorder("="))
        return to_batch(dict.fromkeys(wanted, pa.array(values)), wanted, locate)
