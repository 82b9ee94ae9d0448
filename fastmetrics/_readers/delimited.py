"""CSV, TSV and files of one label a line. Every cell is read as text: nothing is guessed."""

import contextlib
import functools
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .. import _core
from .._base.errors import counted, shown
from .._base.notes import ROWS
from .._base.types import Array
from .._inputs.arrow import read_bytes
from .._inputs.column import Column
from .batch import Batch, ColumnKey, ColumnRequest, Format, Piece, ReadAs, Ref, number_of
from .convert import Locate, convert, request_for
from .dialect import BLANK_CELL_ADVICE, Dialect, Row, cleaned, is_blank, rows_of, sniff
from .printed import doubtful_rows, heading_of, is_total_row, may_have_foot, without_rules
from .repeats import Repeats, spelling
from .text import Block, TextFile, TextReader, decoded


def _dialect_of(sample: str, name: str, required: Sequence[ColumnRequest], form: Format) -> Dialect:
    try:
        return sniff(sample, name, required, form)
    except ValueError:
        if any(each.unsplit for each in required):
            with contextlib.suppress(ValueError):
                whole = [each._replace(ref=each.unsplit or each.ref) for each in required]
                return sniff(sample, name, whole, form)
        raise


class DelimitedReader(TextReader):
    def __init__(self, file: TextFile, required: Sequence[ColumnRequest], form: Format) -> None:
        super().__init__(file)
        if b"\0\0" in file.sample[:4096]:
            raise ValueError(f"{self.name} is not text, Parquet, Arrow or .npy")
        self.dialect = _dialect_of(decoded(file.sample), self.name, required, form)
        self.columns, self._syntax = self.dialect.names, self.dialect.syntax
        self._numbers_are_names = bool(form.header)

    def find(self, ref: Ref) -> int | None:
        number = number_of(ref)
        return super().find(ref if number is None or self._numbers_are_names else number)

    def _is_scalar(self, place: int) -> bool:
        return len(self.columns) > 1

    def pieces(self, wanted: dict[ColumnKey, ColumnRequest]) -> Iterator[Piece]:
        indices, syntax = self.indices(wanted), self._syntax
        labels = {place for key, place in indices.items() if wanted[key].read_as is ReadAs.LABEL}
        repeats = Repeats(self.dialect, labels, self.name, self.file.form.notes)
        blocks = self.file.blocks(
            self.dialect.skip_lines, syntax.delimiter if syntax.quoted else None, len(self.columns)
        )
        if self.dialect.has_rules:
            blocks = (Block(memoryview(without_rules(bytes(data))), at) for data, at in blocks)
        read = {
            place for key, place in indices.items() if wanted[key].read_as is not ReadAs.POSSIBLE_ID
        }
        blocks = self._without_total(blocks, read)
        for block in _without_last_blank_lines(blocks) if self._keeps_blanks else blocks:
            yield functools.partial(self._read, block, wanted, indices, repeats)

    def _without_total(self, blocks: Iterator[Block], read: set[int]) -> Iterator[Block]:
        """Only a block that ends like a total waits, to see whether it is the last."""
        block = next(blocks, None)
        while block is not None:
            if may_have_foot(block.data):
                following = next(blocks, None)
                yield self._without_foot(block, read) if following is None else block
                block = following
            else:
                yield block
                block = next(blocks, None)

    def _without_foot(self, block: Block, read: set[int]) -> Block:
        """Leaves out a proven total, and notes the other rows that may be no data."""

        def note(row: Row, text: str) -> None:
            line = self._numbered(block.first_line + row.first_line)
            self.file.form.notes.add(f"{self.name}, line {line:,}: {text}")

        rows = self._cleaned_rows(block)
        cells = [row.cells for row in rows]
        has_own_line = rows[1:] and rows[-2].first_line < rows[-1].first_line
        if has_own_line and rows[-1].lines == 1 and is_total_row(cells, read):
            note(
                rows[-1],
                f"left out the last row, {shown(heading_of(cells.pop()))}, which sums the rows "
                "above it; if it is data, move it above another row.",
            )
            lines = bytes(block.data).split(b"\n")
            lines[rows[-1].first_line] = b""
            block = block._replace(data=memoryview(b"\n".join(lines)))
        for at, doubt in doubtful_rows(cells):
            note(rows[at], doubt)
        return block

    def _cleaned_rows(self, block: Block) -> list[Row]:
        """The filled ones of the right width."""
        rows = (
            row._replace(cells=[cleaned(cell, self._syntax.quoted) for cell in row.cells])
            for row in rows_of(block.data, self._syntax)
        )
        return [row for row in rows if len(row.cells) == len(self.columns) and any(row.cells)]

    @property
    def _keeps_blanks(self) -> bool:
        """In a single column a blank line is an empty cell. To skip it would shift the rest."""
        return len(self.columns) == 1

    def _read(
        self,
        block: Block,
        wanted: dict[ColumnKey, ColumnRequest],
        indices: dict[str, int],
        repeats: Repeats,
    ) -> Batch:
        def locate(row: int) -> str:
            return self._locate(block, row if kept is None else int(kept[row]))

        def lines() -> Array:
            return self._numbered(self._lines(block, parsed))[slice(None) if kept is None else kept]

        cells = self._cells(block, sorted(set(indices.values())))
        parsed = len(next(iter(cells.values())))
        wanted = {key: request_for(cells[place], wanted[key]) for key, place in indices.items()}
        written = {
            place: self._written(cells[place], wanted[key].option)
            for key, place in indices.items()
            if wanted[key].read_as is ReadAs.LABEL
        }
        labels = {place: column.mapped(self._entry) for place, column in written.items()}
        kept = self._rows_of_data(block, cells, labels, repeats)
        if kept is not None:
            cells = {place: column.take(kept) for place, column in cells.items()}
            written = {place: column[kept].compact() for place, column in written.items()}
            labels = {place: column.mapped(self._entry) for place, column in written.items()}
        if self.dialect.has_header:
            entries = {entry for column in labels.values() for entry in column.entries if entry}
            repeats.record(0, map(str.casefold, entries))
        for place, column in written.items():
            self._check_labels(block, column, self.columns[place], locate)
        columns = {
            key: Column(wanted[key].option, labels[place].values, labels[place].dictionary)
            if wanted[key].read_as is ReadAs.LABEL
            else convert(self._cells_for(wanted[key], cells[place]), wanted[key], locate)
            for key, place in indices.items()
        }
        size = parsed if kept is None else kept.size
        return Batch(size, columns, lambda _, row: locate(row), lines)

    def _cells_for(self, wanted: ColumnRequest, cells: Any) -> Any:
        return cells if wanted.read_as is ReadAs.POSSIBLE_ID else self._text(cells)

    def _locate(self, block: Block, row: int) -> str:
        found = next(itertools.islice(self._rows(block), row, None))
        return f"{self.name}, line {self._numbered(block.first_line + found.first_line):,}"

    def _numbered(self, lines: Any) -> Any:
        """One line of the text, or an array of them, as the user sees it numbered."""
        return lines

    def _lines(self, block: Block, rows: int) -> Array:
        """Where each of so many rows of `_cells` starts."""
        text = bytes(block.data)
        lines = text.count(b"\n") + (not text.endswith(b"\n"))
        if lines == rows and (b"\r" not in text or text.count(b"\r") == text.count(b"\r\n")):
            return block.first_line + np.arange(rows)
        return block.first_line + np.array([row.first_line for row in self._rows(block)], np.int64)

    def _cells(self, block: Block, indices: Sequence[int]) -> dict[int, Any]:
        """Columns of bytes. Blank rows of the right width and repeated headers are still there."""
        data = self._syntax.prepared(block.data)
        with contextlib.suppress(pa.ArrowInvalid):
            return self._parse(data, indices, None)
        with contextlib.suppress(pa.ArrowInvalid, UnicodeDecodeError):
            str(data, "utf-8")  # pyarrow cannot show any other row to a handler
            return self._parse(data, indices, self._skip_if_blank)
        rows = [row.cells for row in self._rows(block)]
        return {
            at: pa.array([row[at].encode(errors="surrogateescape") for row in rows], pa.binary())
            for at in indices
        }

    def _skip_if_blank(self, row: Any) -> str:
        blank = is_blank(row.text.split(self._syntax.delimiter), quoted=False)
        return "skip" if blank and not self._keeps_blanks else "error"

    def _parse(
        self, data: bytes | memoryview, indices: Sequence[int], on_wrong_width: Any
    ) -> dict[int, Any]:
        names = [str(place) for place in range(len(self.columns))]
        chosen = [names[place] for place in indices]
        table = pa.csv.read_csv(
            pa.py_buffer(data),
            pa.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            pa.csv.ParseOptions(
                delimiter=self._syntax.delimiter,
                quote_char='"' if self._syntax.quoted else False,
                escape_char=self._syntax.escape or False,
                newlines_in_values=self._syntax.quoted,
                ignore_empty_lines=not self._keeps_blanks,
                invalid_row_handler=on_wrong_width,
            ),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(chosen, pa.binary()), include_columns=chosen
            ),
        )
        return dict(zip(indices, table.columns, strict=True))

    def _rows(self, block: Block) -> Iterator[Row]:
        """The rows of `_cells` the slow way, which knows each one's line."""
        width = len(self.columns)
        for row in rows_of(block.data, self._syntax):
            if len(row.cells) == width:
                yield row
            elif not is_blank(row.cells, self._syntax.quoted):
                is_short = self._syntax.aligned and len(row.cells) < width
                text = self._syntax.delimiter.join(row.cells).encode(errors="surrogateescape")
                raise ValueError(
                    f"{self.name}, line {block.first_line + row.first_line:,}: the row has "
                    f"{counted(len(row.cells), 'cell')} where {width} are expected: "
                    f"{shown(decoded(text))}{self.file.escape_advice(bytes(block.data))}"
                    + (f"; {BLANK_CELL_ADVICE}" if is_short else "")
                )
            elif self._keeps_blanks:
                yield row._replace(cells=[""])

    def _written(self, cells: Any, name: str) -> Column:
        return read_bytes(_core.arrow_chunks(cells), name).mapped(self.file.decoded)

    def _entry(self, cell: str) -> str | None:
        return cleaned(cell, self._syntax.quoted).strip("\x1a") or None

    def _suspects(
        self, cells: dict[int, Any], labels: dict[int, Column], header: list[str]
    ) -> Array:
        """The rows that could be blank or a header, to judge by the columns that were read."""
        names = Counter(header)

        def is_odd(entry: str | None) -> bool:
            return entry is None or spelling(entry) in names

        if not labels:  # only numbers and ids, which are too many to look at one by one
            odd = {"", *names, *(name.lower() for name in self.columns)}
            text = pc.utf8_lower(self._text(next(iter(cells.values()))))
            found = pc.is_in(pc.utf8_ltrim(text, "\ufeff# "), pa.array(sorted(odd)))
            return np.flatnonzero(np.asarray(found))
        masks = []
        for column in labels.values():
            if (mask := column.where(is_odd)) is None:
                return np.empty(0, np.intp)
            masks.append(mask)
        suspect = np.logical_and.reduce(masks)
        # A label may be one of the names, as True is, but a header has a name only so often.
        for name in names.keys() & set(map(spelling, column.entries)) - {""}:
            times = np.zeros(suspect.size, np.min_scalar_type(len(labels)))
            for each in labels.values():
                times += np.array([spelling(cell) == name for cell in each.entries]).take(
                    each.values
                )
            suspect &= times <= names[name]
        return np.flatnonzero(suspect)

    def _rows_of_data(
        self, block: Block, cells: dict[int, Any], labels: dict[int, Column], repeats: Repeats
    ) -> Array | None:
        """The rows that are neither blank nor a repeated header; None if that is all of them."""
        header = repeats.header if self.dialect.has_header else []
        rows = self._suspects(cells, labels, header)
        if rows.size and header and not repeats.could_be_in(block.data):
            rows = self._suspects(cells, labels, [])
        if not rows.size:
            return None
        width = len(self.columns)
        whole = cells if len(cells) == width else self._cells(block, range(width))
        # Each cell as the first place of its text in the header: -1 if empty, and else -2.
        known = {name: place for place, name in reversed(list(enumerate(header)))} | {"": -1}
        codes = []
        for place in range(width):
            column = read_bytes(_core.arrow_chunks(whole[place].take(rows)), "")
            texts = (spelling(self._entry(decoded(cell))) for cell in column.entries)
            codes.append(np.array([known.get(text, -2) for text in texts])[column.values])
        spelled = np.stack(codes, axis=1)
        other = (spelled == -1).all(axis=1) & (not self._keeps_blanks)
        if any(header):
            expected = np.array([known[name] for name in header])
            same = (spelled == expected).all(axis=1)
            shuffled = (np.sort(spelled, axis=1) == np.sort(expected)).all(axis=1)
            if shuffled.any() and repeats.skips():
                if (shuffled := shuffled & ~same).any():
                    raise ValueError(
                        f"{self._locate(block, int(rows[shuffled.argmax()]))}: the header comes "
                        "again in another order; pass the parts as separate files"
                    )
                other |= same
            repeats.record(int(same.sum()), ())
        return np.delete(np.arange(len(whole[0])), rows[other]) if other.any() else None

    def _check_labels(self, block: Block, written: Column, name: str, locate: Locate) -> None:
        delimiter = self._syntax.delimiter
        if (rows := written.where(lambda text: "\n" in text and delimiter in text)) is not None:
            raise ValueError(
                f"{locate(int(rows.argmax()))}: a quote is not closed until a later line"
                f"{self.file.escape_advice(bytes(block.data))}"
            )
        # What a parser makes of a cell whose quotes have backslashes that it was not told of.
        rows = written.where(lambda text: text.endswith('"') and "\\" in text)
        if rows is not None and self._syntax.quoted and not self._syntax.escape:
            pattern = rf'\\"[^"\r\n{re.escape(delimiter)}]'
            if found := re.search(pattern.encode(), block.data):
                raise ValueError(
                    f"{locate(int(rows.argmax()))}: a quoted cell ends too soon"
                    f"{self.file.escape_advice(found[0])}"
                )
        if (rows := written.where(lambda text: text != text.strip() != "")) is not None:
            self.file.form.notes.add(
                f"Spaces around the labels in column {shown(name)} were trimmed in {ROWS}.",
                int(rows.sum()),
            )

    def _text(self, cells: Any) -> Any:
        with contextlib.suppress(pa.ArrowInvalid):  # not UTF-8
            text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
            if not pc.any(pc.starts_with(text, '"')).as_py():
                return text
        texts = map(self.file.decoded, cells.to_pylist())
        return pa.array([cleaned(text, self._syntax.quoted) for text in texts], pa.string())


class SheetReader(DelimitedReader):
    """A sheet that has been written as CSV. Its lines are its rows, whatever their cells hold."""

    def __init__(
        self,
        text: bytes,
        first_column: int,
        name: str,
        required: Sequence[ColumnRequest],
        form: Format,
    ) -> None:
        self._empty_columns, self.name = first_column - 1, name
        form = replace(form, delimiter=",", encoding=None, escape=None)
        stream = io.BufferedReader(io.BytesIO(text))
        # With --header a number may be a name, so `find` has to see to it.
        shifted = [
            each if form.header else each._replace(ref=self._in_text(each.ref)) for each in required
        ]
        super().__init__(TextFile(stream, name, len(text), form), shifted, form)
        self._whole = text
        if not self.dialect.has_header:
            self.columns = [str(first_column + at) for at in range(len(self.columns))]

    def find(self, ref: Ref) -> int | None:
        is_name = self._numbers_are_names and ref in self.columns
        return super().find(ref if is_name else self._in_text(ref))

    def _in_text(self, ref: Ref) -> Ref:
        """Numbers count from column A, but the text starts at the first that is filled."""
        if not (number := number_of(ref)) or not self._empty_columns:
            return ref
        if number <= self._empty_columns:
            raise ValueError(
                f"{self.name}: column {number} is empty; columns are numbered from A, so the first "
                f"that is filled is {self._empty_columns + 1}"
            )
        return number - self._empty_columns

    @functools.cached_property
    def _starts(self) -> Array:
        return np.array([row.first_line for row in rows_of(self._whole, self._syntax)], np.int64)

    def _numbered(self, lines: Any) -> Any:
        return self._starts.searchsorted(lines)


def _without_last_blank_lines(blocks: Iterator[Block]) -> Iterator[Block]:
    blank_lines = 0
    for block in blocks:
        text = bytes(block.data)
        if not (filled := len(text.rstrip())):
            blank_lines += text.count(b"\n")
            continue
        end = text.find(b"\n", filled) + 1 or len(text)
        yield Block(memoryview(b"\n" * blank_lines + text[:end]), block.first_line - blank_lines)
        blank_lines = text.count(b"\n", end)
