"""Sources whose columns have types: Parquet, Arrow and .npy files, and tables in memory."""

import contextlib
import functools
import itertools
import math
import mmap
import operator
import re
import uuid
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from .._base.remote import REQUEST_BYTES, RemoteFile, TransferError
from .._base.types import Array
from .._inputs.column import Column
from .._inputs.labels import is_null
from .._inputs.orders import orders_of
from .._inputs.unknown import pooling_warning
from .batch import (
    BATCH_ROWS,
    Batch,
    ColumnKey,
    ColumnRequest,
    Format,
    Piece,
    ReadAs,
    Reader,
    Ref,
    find_column,
)
from .convert import by_row, is_text, to_batch
from .nested import Steps, field_at, leaves_at, splits, steps_into

# By key, a column's place among those that are read, and the path into it.
_Fields = dict[str, tuple[int, Steps]]


@contextlib.contextmanager
def _as_damage(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, TransferError):
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(f"{name} is truncated, or is not valid {kind}: {cause}") from None


def _joined_error(name: str, kind: str) -> ValueError:
    return ValueError(
        f"{name} holds more than one {kind}, as if joined by cat, and only one could be read; "
        "pass the parts as separate files"
    )


def _refuse_joined(
    file: IO[bytes] | RemoteFile, name: str, kind: str, magic: bytes, data_end: int
) -> None:
    """A reader goes by the last footer, whose offsets fall short by the length of what was put in
    front. So the seam is within as many bytes of the start as lie after `data_end`, which in a
    sound file are few. A footer's length, whose high byte is small, comes before the seam."""
    seam = re.compile(rb"[\0-\x08]" + magic * 2)
    if isinstance(file, RemoteFile):
        is_joined = bool(seam.search(file.read(0, file.size - data_end)))
    else:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            is_joined = bool(seam.search(data, 0, len(data) - data_end))
    if is_joined:
        raise _joined_error(name, f"{kind} file")


class _ArrowReader(Reader):
    """Cuts Arrow record batches to size: short ones cost more to count than to join."""

    _handed_out, _rows = 0, 0
    _schema: Any
    _unordered: Container[ColumnKey] = ()  # columns whose type cannot be trusted for an order

    def progress(self) -> float:
        return self._handed_out / self._rows if self._rows else 0.0

    def find(self, ref: Ref) -> int | None:
        found = self._locate(ref)
        return None if found is None else found[0]

    def _type_of(self, place: int) -> Any:
        return self._schema.field(place).type

    def _is_scalar(self, place: int) -> bool:
        kind = self._type_of(place)
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
        is_time = pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and not kind.tz)
        is_uuid = getattr(kind, "extension_name", "") == "arrow.uuid"
        return is_number or is_time or is_uuid or is_text(kind)

    def _locate(self, ref: Ref) -> tuple[int, Steps] | None:
        """A column with that very name wins over a path."""
        if (place := super().find(ref)) is not None:
            return place, ()
        for name, path in splits(ref) if isinstance(ref, str) else ():
            place = find_column(self.columns, name, self.name) if name in self.columns else None
            if place is not None and (steps := steps_into(self._type_of(place), path)):
                return place, steps
        return None

    def _choose(self, wanted: dict[ColumnKey, ColumnRequest]) -> tuple[list[int], _Fields]:
        """The places of the columns to read, in order, and where each key is among them."""
        chosen = sorted(set(self.indices(wanted).values()))
        found = {key: at for key, each in wanted.items() if (at := self._locate(each.ref))}
        return chosen, {key: (chosen.index(place), steps) for key, (place, steps) in found.items()}

    def _cut(
        self, batches: Iterable[Any], wanted: dict[ColumnKey, ColumnRequest], indices: _Fields
    ) -> Iterator[Piece]:
        waiting, rows = [], 0
        for batch in batches:
            for start in range(0, batch.num_rows, BATCH_ROWS):
                waiting.append(batch.slice(start, BATCH_ROWS))
                if (rows := rows + waiting[-1].num_rows) >= BATCH_ROWS // 8:
                    yield self._piece(pa.Table.from_batches(waiting), wanted, indices)
                    waiting, rows = [], 0
        if waiting:
            yield self._piece(pa.Table.from_batches(waiting), wanted, indices)

    def _piece(self, table: Any, wanted: dict[ColumnKey, ColumnRequest], indices: _Fields) -> Piece:
        self._handed_out += table.num_rows
        first = self._handed_out - table.num_rows
        return functools.partial(self._batch, table, wanted, indices, first)

    def _batch(
        self, table: Any, wanted: dict[ColumnKey, ColumnRequest], indices: _Fields, first: int
    ) -> Batch:
        arrays = {
            key: field_at(table.column(place), table.field(place), steps)
            for key, (place, steps) in indices.items()
        }
        batch = to_batch(arrays, wanted, *by_row(self.name, first, table.num_rows))
        keys = [key for key in arrays if key not in self._unordered]
        return batch._replace(orders=[(k, order) for k in keys for order in orders_of(arrays[k])])


class ParquetReader(_ArrowReader):
    def __init__(self, path: Path | RemoteFile, name: str) -> None:
        self.name, self._path = name, path
        with _as_damage(name, "Parquet"), self._stream() as stream:
            file = pa.parquet.ParquetFile(stream)
            self._metadata, self._schema = file.metadata, file.schema_arrow
            self.columns, self._rows = self._schema.names, self._metadata.num_rows
        with path.open("rb") as stream:
            whole = path if isinstance(path, RemoteFile) else stream
            _refuse_joined(whole, name, "Parquet", b"PAR1", self._data_end())

    def _stream(self) -> Any:
        path = self._path
        return pa.OSFile(str(path)) if isinstance(path, Path) else path.open_unbuffered()

    def _data_end(self) -> int:
        """Where the footer says that the last column of the last row group ends."""
        groups, columns = self._metadata.num_row_groups, self._metadata.num_columns
        if not (groups and columns):
            return 0
        last = self._metadata.row_group(groups - 1).column(columns - 1)
        return (
            int(last.dictionary_page_offset or last.data_page_offset) + last.total_compressed_size
        )

    @contextlib.contextmanager
    def _opened(self, labels: list[int]) -> Iterator[Any]:
        with _as_damage(self.name, "Parquet"), self._stream() as stream:
            yield pa.parquet.ParquetFile(
                stream,
                metadata=self._metadata,
                read_dictionary=labels,
                buffer_size=1 << 20 if isinstance(self._path, Path) else REQUEST_BYTES,
                pre_buffer=False,
                page_checksum_verification=True,
            ).reader  # which takes columns by number, as their names may repeat

    def pieces(self, wanted: dict[ColumnKey, ColumnRequest]) -> Iterator[Piece]:
        (chosen, indices), fields = self._choose(wanted), list(self._schema)
        leaves = {key: leaves_at(fields, chosen[at], steps) for key, (at, steps) in indices.items()}
        columns = sorted(set().union(*leaves.values()))
        self._unordered = {
            key
            for key, (at, _) in indices.items()
            if not self._keeps_order(chosen[at], leaves[key][0])
        }
        labels = [
            leaves[key][0]
            for key, (at, _) in indices.items()
            if wanted[key].read_as is ReadAs.LABEL
            and key in self._unordered  # or else it comes as codes, and to ask would drop its order
            and self._reads_as_codes(chosen[at], leaves[key][0])
        ]

        def read(groups: list[int], first: int) -> Batch:
            with self._opened(labels) as file:
                table = file.read_row_groups(groups, columns, use_threads=False)
            return self._batch(table, wanted, indices, first)

        # Wide reads hold more, so they take fewer rows at once.
        most = max(BATCH_ROWS * 8 // max(len(columns), 4), 1)
        for groups, rows in self._bundles(most):
            if rows > most:  # too large to hold, so this thread decodes it bit by bit
                with self._opened(labels) as file:
                    yield from self._cut(
                        file.iter_batches(most // 2 + 1, groups, columns), wanted, indices
                    )
            else:
                self._handed_out += rows
                yield functools.partial(read, groups, self._handed_out - rows)

    def stores_alike(self, name: str, other: Reader, others_name: str) -> bool:
        """One writer makes the same bytes of the same values, and they are far quicker to compare
        than to decode."""
        if not isinstance(other, ParquetReader):
            return False
        if RemoteFile in (type(self._path), type(other._path)):  # there, fetching is the cost
            return False
        pairs = itertools.zip_longest(self._stored(name), other._stored(others_name))
        return all(itertools.starmap(operator.eq, pairs))

    def _stored(self, name: str) -> Iterator[Any]:
        """All that settles a column's values: its types, and its bytes a part at a time."""
        place = self.columns.index(name)
        leaf = leaves_at(list(self._schema), place, ())[0]
        yield self._schema[place].type, self._schema[place].nullable
        with _as_damage(self.name, "Parquet"), self._path.open("rb") as stream:
            for group in range(self._metadata.num_row_groups):
                chunk = self._metadata.row_group(group).column(leaf)
                yield chunk.physical_type, chunk.compression, chunk.num_values
                stream.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
                left = chunk.total_compressed_size
                while left > 0 and (part := stream.read(min(left, 1 << 16))):
                    left -= len(part)
                    yield part

    def _reads_as_codes(self, place: int, leaf: int) -> bool:
        """pyarrow makes no dictionary of delta-encoded text, nor of an extension type."""
        kind, groups = self._type_of(place), range(self._metadata.num_row_groups)
        if kind.num_fields or isinstance(kind, pa.BaseExtensionType):
            return False
        encodings = (self._metadata.row_group(group).column(leaf).encodings for group in groups)
        return not any(name.startswith("DELTA") for names in encodings for name in names)

    def _keeps_order(self, place: int, leaf: int) -> bool:
        """Where no dictionary is stored, pyarrow makes one as the values come, and still calls it
        ordered."""
        kind, groups = self._type_of(place), range(self._metadata.num_row_groups)
        chunks = (self._metadata.row_group(group).column(leaf) for group in groups)
        may_be_ordered = kind.num_fields or getattr(kind, "ordered", False)
        return bool(may_be_ordered) and all(chunk.has_dictionary_page for chunk in chunks)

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
            self._schema = self._reader.schema
            self.columns = self._schema.names

    def pieces(self, wanted: dict[ColumnKey, ColumnRequest]) -> Iterator[Piece]:
        chosen, indices = self._choose(wanted)
        return self._cut(self._batches(chosen), wanted, indices)

    def _batches(self, chosen: list[int]) -> Iterator[Any]:
        data_end = 0
        try:
            with _as_damage(self.name, "Arrow"):
                for batch in self._of_file() if self._is_file else self._of_streams():
                    batch = batch.select(chosen)
                    batch.validate(full=True)  # reading checks no offset and no code
                    yield batch
                    data_end = self._stream.tell() if self._is_file else 0
        except ValueError:
            self._refuse_joined(0)  # which is then the true cause
            raise
        self._refuse_joined(data_end)

    def _refuse_joined(self, data_end: int) -> None:
        if self._is_file:
            _refuse_joined(self._stream, self.name, "Arrow", b"ARROW1", data_end)

    def _of_file(self) -> Iterator[Any]:
        return map(self._reader.get_batch, range(self._reader.num_record_batches))

    def _of_streams(self) -> Iterator[Any]:
        """A reader stops at the end of one stream, and another may follow."""
        yield from self._reader
        while following := self._stream.peek(1):
            if not following.startswith(b"\xff"):
                if self._stream.read(1 << 16).strip(b"\0 \r\n"):
                    raise ValueError(
                        f"{self.name} goes on after its Arrow stream ends; if files were joined by "
                        "cat, pass the parts as separate files"
                    )
                continue
            reader = pa.ipc.open_stream(self._stream)
            if reader.schema != self._schema:
                raise ValueError(
                    f"{self.name} holds Arrow streams whose columns differ, as if joined by cat; "
                    "pass the parts as separate files"
                )
            yield from reader


class TableReader(_ArrowReader):
    """A pandas or polars frame, a dict of columns, an Arrow dataset, or any Arrow stream."""

    def __init__(self, table: Any, name: str) -> None:
        self.name = name
        if isinstance(table, dict):
            table = pa.table({key: _in_a_unit_of_arrow(each) for key, each in table.items()})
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
        elif hasattr(table, "scanner"):
            self._schema, self.columns = table.schema, table.schema.names
        else:
            self._rows = getattr(table, "num_rows", 0)
            is_scanner = hasattr(table, "projected_schema")
            table = table.to_reader() if is_scanner else pa.RecordBatchReader.from_stream(table)
            self._schema, self.columns = table.schema, table.schema.names
        self._table = table

    def _locate(self, ref: Ref) -> tuple[int, Steps] | None:
        """pandas may name its columns by integers, which then are names and not numbers."""
        named = hasattr(self._table, "iloc") and ref in list(self._table.columns)
        return super()._locate(str(ref) if named and ref is not None else ref)

    def _type_of(self, place: int) -> Any:
        if hasattr(self._table, "iloc"):
            return self._from_values(self._table.iloc[:, place], place).type
        if hasattr(self._table, "collect_schema"):
            return self._from_polars(self._table.clear().lazy().collect(), [place]).field(0).type
        return super()._type_of(place)

    def pieces(self, wanted: dict[ColumnKey, ColumnRequest]) -> Iterator[Piece]:
        chosen, indices = self._choose(wanted)
        return self._cut(self._batches(chosen), wanted, indices)

    def _batches(self, chosen: list[int]) -> Iterator[Any]:
        table, names = self._table, [self.columns[place] for place in chosen]
        if isinstance(table, pa.RecordBatchReader):
            yield from (batch.select(chosen) for batch in table)
        elif hasattr(table, "iloc"):
            arrays = [self._from_values(table.iloc[:, place], place) for place in chosen]
            yield from pa.table(arrays, names).to_batches()
        elif hasattr(table, "collect_schema"):
            frames = [table]
            if hasattr(table, "collect_batches"):
                frames = table.select(names).collect_batches(chunk_size=BATCH_ROWS)
            elif hasattr(type(table), "collect"):  # an old polars cannot hand out a part
                frames = [table.select(names).collect()]
            for frame in frames:
                yield from self._from_polars(frame, chosen).to_batches()
        else:  # with threads, a scanner reads ahead of a slower consumer without limit
            yield from table.scanner(
                columns=names, batch_readahead=1, fragment_readahead=1, use_threads=False
            ).to_batches()

    def _from_polars(self, frame: Any, chosen: list[int]) -> Any:
        arrays = {}
        for place in chosen:
            column = frame.get_column(self.columns[place])
            if str(column.dtype) == "Object":  # Arrow would get the objects' addresses
                arrays[column.name] = self._from_values(column.to_list(), place)
            else:
                arrays[column.name] = column.to_frame().to_arrow().column(0)
        return pa.table(arrays)

    def _from_values(self, values: Any, place: int) -> Any:
        if getattr(values, "dtype", "object") == "object" and isinstance(
            next((value for value in values if not is_null(value)), None), uuid.UUID
        ):
            values = [str(value) if isinstance(value, uuid.UUID) else value for value in values]
        categories = getattr(getattr(values, "dtype", None), "categories", None)
        if categories is not None and categories.dtype.name.startswith(("period", "interval")):
            values = values.cat.rename_categories(str)  # older pyarrow cannot convert these
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError) as error:
            raise ValueError(
                f"column {self.columns[place]!r} of {self.name} must hold values of one type: "
                f"{error}"
            ) from None


def _in_a_unit_of_arrow(values: Any) -> Any:
    """Arrow has no times in minutes, hours, weeks, months or years."""
    if not (isinstance(values, np.ndarray) and values.dtype.kind == "M"):
        return values
    unit, _ = np.datetime_data(values.dtype)
    return values.astype("M8[s]") if unit in ("m", "h", "W", "M", "Y") else values


def _rows_at_once(width: int) -> int:
    return max(8 * BATCH_ROWS // max(width, 8), 1)


class NpyReader(Reader):
    """One column: an array's elements, or with `multilabel` the rows of a matrix."""

    def __init__(self, path: Path, name: str, form: Format) -> None:
        self.name, self._path, self.columns, self._done = name, path, ["1"], 0.0
        array, multilabel = self._mapped(), form.multilabel
        self.shape = array.shape[:1] if array.shape[1:] == (1,) and not multilabel else array.shape
        self._matrix = bool(multilabel)
        with path.open("rb") as stream:
            stream.seek(array.offset + array.nbytes)  # type: ignore[attr-defined]
            if stream.read(6) == b"\x93NUMPY":
                raise _joined_error(name, ".npy array")
        if array.dtype.kind not in "biufUS" or (array.itemsize > 8 and array.dtype.kind == "f"):
            raise ValueError(f"{name} holds {array.dtype}, but labels are numbers or text")
        if multilabel and array.ndim != 2:
            raise ValueError(
                f"{name} has shape {array.shape}, but a multilabel matrix has two axes"
            )
        self._step = _rows_at_once(array.shape[1] if multilabel else 1)
        if (
            multilabel is None
            and len(self.shape) == 2
            and np.isin(array[:4096, :4096], (0, 1)).all()
        ):
            raise ValueError(
                f"{name} is a matrix of 0 and 1, so it could be multilabel or a mask; pass "
                "--multilabel for a column a label, or --no-multilabel to count its elements"
            )
        if multilabel is None and form.ignore is not None and len(self.shape) == 2:
            warning = pooling_warning(array[:4096, :4096], self.shape, form.ignore)
            if warning and form.class_axis is None:
                form.notes.add(f"In {name}, {warning}.")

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

    def pieces(self, wanted: dict[ColumnKey, ColumnRequest]) -> Iterator[Piece]:
        self.indices(wanted)
        assert self.shape is not None
        rows = self.shape[0] if self._matrix else math.prod(self.shape)
        for start in range(0, rows, self._step):
            self._done = start / rows
            yield functools.partial(self._read, slice(start, start + self._step), wanted)

    def _read(self, rows: slice, wanted: dict[ColumnKey, ColumnRequest]) -> Batch:
        array = self._mapped()
        if self._matrix:
            values = np.array(array[rows])
            columns = {key: Column(each.option, values) for key, each in wanted.items()}
            locate, lines = by_row(self.name, rows.start, len(values))
            return Batch(len(values), columns, lambda _, row: locate(row), lines)
        values = array.reshape(-1)[rows] if array.flags.c_contiguous else array.flat[rows]
        values = np.array(values, values.dtype.newbyteorder("="))
        arrays = dict.fromkeys(wanted, pa.array(values))
        return to_batch(arrays, wanted, *by_row(self.name, rows.start, len(values)))


class NpyScoresReader(NpyReader):
    """One column of lists, which run along the classes' axis."""

    def __init__(self, path: Path, name: str, axis: int) -> None:
        super().__init__(path, name, Format(multilabel=False))
        shape, self._axis = self._mapped().shape, axis
        if len(shape) < 2 or not -len(shape) <= axis < len(shape) or not shape[axis]:
            raise ValueError(f"{name} has shape {shape}, so --class-axis cannot be {axis}")
        self.shape = np.moveaxis(self._mapped(), axis, -1).shape[:-1]
        self._step = _rows_at_once(shape[axis])

    def _read(self, rows: slice, wanted: dict[ColumnKey, ColumnRequest]) -> Batch:
        array = np.moveaxis(self._mapped(), self._axis, -1)
        indices = np.arange(*rows.indices(math.prod(array.shape[:-1])))
        values = array[np.unravel_index(indices, array.shape[:-1])]
        flat = pa.array(values.astype(values.dtype.newbyteorder("="), copy=False).ravel())
        lists = pa.FixedSizeListArray.from_arrays(flat, array.shape[-1])
        arrays = dict.fromkeys(wanted, lists)
        return to_batch(arrays, wanted, *by_row(self.name, rows.start, len(lists)))
