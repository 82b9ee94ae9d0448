"""`--errors`: the rows that were wrong, in a CSV or Parquet file."""

import codecs
import contextlib
import json
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet

from .._base.files import replacing, scratch_beside
from .._base.urls import suffix_of
from .._bulk.plan import Plan
from .._bulk.planning import with_wrong_rows
from .._bulk.spool import Spool
from .._bulk.wrong_rows import WrongRows
from .._render.data import as_csv, csv_cell, csv_lines

_SUFFIXES = (".csv", ".parquet")
_ROWS_AT_ONCE = 1 << 16
_NEGATIVE = re.compile(r"-[1-9][0-9]{0,14}")  # no formula, and a spreadsheet shows it as it is


@contextlib.contextmanager
def spooling(path: str | None, plan: Plan, label: str | None = None) -> Iterator[Plan]:
    """The plan, with a spool if --errors is given."""
    if path is None:
        yield plan
        return
    if suffix_of(path) not in _SUFFIXES:  # before the long work, not after it
        raise ValueError(f"--errors needs a name that ends in {' or '.join(_SUFFIXES)}")
    with scratch_beside(path) as file:
        yield with_wrong_rows(plan, Spool(file, path, label))


def write_errors(path: str | None, plan: Plan) -> None:
    if path is None:
        return
    rows = WrongRows(plan)
    with replacing(path) as file:
        if suffix_of(path) == ".parquet":
            _write_parquet(rows, file)
        else:
            with scratch_beside(path) as body:
                _write_csv(rows, body, file)


def _write_csv(rows: WrongRows, body: IO[bytes], file: IO[bytes]) -> None:
    """Spreadsheets read UTF-8 only after the mark, which a file of ASCII is better without."""
    is_ascii = True
    for text in _csv_texts(rows.tables()):
        is_ascii &= text.isascii()
        body.write(text.encode())
    file.write(b"" if is_ascii else codecs.BOM_UTF8)
    body.seek(0)
    shutil.copyfileobj(body, file)


def _csv_texts(tables: Iterable[Any]) -> Iterator[str]:
    for at, table in enumerate(tables):
        if not at:
            yield as_csv([table.column_names])
        for batch in table.to_batches(_ROWS_AT_ONCE):
            yield csv_lines(zip(*map(_csv_cells, batch.columns), strict=True))


def _csv_cells(column: Any) -> list[Any]:
    if pa.types.is_large_list(column.type):
        spell = json.JSONEncoder(ensure_ascii=False).encode
        return [None if each is None else csv_cell(spell(each)) for each in column.to_pylist()]
    if not pa.types.is_large_string(column.type):
        return column.cast(pa.string()).to_pylist()  # a float32 keeps its own short spelling
    coded = column.dictionary_encode(null_encoding="encode")
    texts = coded.dictionary.to_pylist()
    cells = [text if text and _NEGATIVE.fullmatch(text) else csv_cell(text) for text in texts]
    return list(map(cells.__getitem__, coded.indices.to_numpy().tolist()))


def _write_parquet(rows: WrongRows, file: IO[bytes]) -> None:
    """The first pass finds a type for each column, as shards and batches may differ."""
    schemas = list(dict.fromkeys(table.schema for table in rows.tables()))
    schema = pa.schema(map(_common_field, zip(*schemas, strict=True)))
    waiting, size = [], 0
    with pa.parquet.ParquetWriter(file, schema) as writer:
        for table in filter(len, rows.tables()):
            waiting.append(table.cast(schema, safe=False))
            if (size := size + len(table)) >= _ROWS_AT_ONCE:
                writer.write_table(pa.concat_tables(waiting))
                waiting, size = [], 0
        if waiting:
            writer.write_table(pa.concat_tables(waiting))


def _common_field(fields: Sequence[Any]) -> Any:
    kinds = {field.type for field in fields} - {pa.null()}
    if len(kinds) == 1:
        return fields[0].with_type(kinds.pop())
    if kinds and all(pa.types.is_integer(each) and each != pa.uint64() for each in kinds):
        return fields[0].with_type(pa.int64())
    numbers = kinds and pa.large_string() not in kinds
    return fields[0].with_type(pa.float64() if numbers else pa.large_string())
