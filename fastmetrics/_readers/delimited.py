"""CSV, TSV and files of one label a line. Every cell is read as text: nothing is guessed."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .. import _core
from .._base.errors import counted, shown
from .._inputs.arrow import read_bytes
from .._inputs.column import Column
from .batch import Batch, Format, Piece, Ref, Role, Wanted, folded, number_of
from .convert import Locate, convert
from .dialect import Row, cleaned, is_blank, rows_of, sniff
from .text import Block, TextFile, TextReader, decoded


class DelimitedReader(TextReader):
    def __init__(self, file: TextFile, required: Sequence[Wanted], form: Format) -> None:
        super().__init__(file)
        if b"\0\0" in file.sample[:4096]:
            raise ValueError(f"{self.name} is not text, Parquet, Arrow or .npy")
        self.dialect = sniff(decoded(file.sample), self.name, required, form.delimiter, form.header)
        self.columns = self.dialect.names
        self._header = [folded(name) for name in self.columns]
        self._numbers_are_names = bool(form.header)

    def find(self, ref: Ref) -> int | None:
        number = number_of(ref)
        return super().find(ref if number is None or self._numbers_are_names else number)

    def pieces(self, wanted: dict[str, Wanted]) -> Iterator[Piece]:
        places, dialect = self.places(wanted), self.dialect
        blocks = self.file.blocks(
            dialect.skip_lines, dialect.delimiter if dialect.quoted else None, len(self.columns)
        )
        for block in _without_last_blank_lines(blocks) if self._keeps_blanks else blocks:
            yield functools.partial(self._read, block, wanted, places)

    @property
    def _keeps_blanks(self) -> bool:
        """In a single column a blank line is an empty cell. To skip it would shift the rest."""
        return len(self.columns) == 1

    def _read(self, block: Block, wanted: dict[str, Wanted], places: dict[str, int]) -> Batch:
        def locate(row: int) -> str:
            found = next(itertools.islice(self._rows(block), row, None))
            return f"{self.name}, line {block.first_line + found.first_line:,}"

        cells = self._parse(block, sorted(set(places.values())))
        labels = {} if cells is None else self._labels(cells, wanted, places)
        if cells is None or self._may_have_other_rows(labels, places, cells):
            rows = [row.cells for row in self._rows(block)]
            cells = {
                at: pa.array([row[at].encode() for row in rows], pa.binary())
                for at in places.values()
            }
            labels = self._labels(cells, wanted, places)
        self._check_for_swallowed_rows(labels, locate)
        columns = {
            key: labels.get(key) or convert(self._text(cells[place]), wanted[key], locate)
            for key, place in places.items()
        }
        return Batch(len(next(iter(cells.values()))), columns, lambda _, row: locate(row))

    def _parse(self, block: Block, places: list[int]) -> dict[int, Any] | None:
        """The quick way. None if a row has the wrong number of cells, as a line of spaces has."""
        names = [str(place) for place in range(len(self.columns))]
        chosen = [names[place] for place in places]
        try:
            table = pa.csv.read_csv(
                pa.py_buffer(block.data),
                pa.csv.ReadOptions(
                    use_threads=False, block_size=len(block.data) + 1, column_names=names
                ),
                pa.csv.ParseOptions(
                    delimiter=self.dialect.delimiter,
                    quote_char='"' if self.dialect.quoted else False,
                    newlines_in_values=self.dialect.quoted,
                    ignore_empty_lines=not self._keeps_blanks,
                ),
                pa.csv.ConvertOptions(
                    column_types=dict.fromkeys(chosen, pa.binary()), include_columns=chosen
                ),
            )
        except pa.ArrowInvalid:
            return None
        return dict(zip(places, table.columns, strict=True))

    def _rows(self, block: Block) -> Iterator[Row]:
        """The careful way, which knows each row's line."""
        dialect, width = self.dialect, len(self.columns)
        text = "".join(map(decoded, bytes(block.data).splitlines(keepends=True)))
        for row in rows_of(text, dialect.delimiter, dialect.quoted):
            if is_blank(row.cells, dialect.quoted):
                if self._keeps_blanks:
                    yield row._replace(cells=[""])
            elif len(row.cells) != width:
                raise ValueError(
                    f"{self.name}, line {block.first_line + row.first_line:,}: the row has "
                    f"{counted(len(row.cells), 'cell')} where {width} are expected: "
                    f"{shown(dialect.delimiter.join(row.cells))}"
                )
            elif not self._is_header(row, block):
                yield row

    def _is_header(self, row: Row, block: Block) -> bool:
        """Files that were concatenated repeat their header."""
        if not self.dialect.has_header or self._keeps_blanks:
            return False
        if folded(cleaned(row.cells[-1], self.dialect.quoted)) not in self._header:
            return False
        cells = [folded(cleaned(cell, self.dialect.quoted)) for cell in row.cells]
        if cells != self._header and sorted(cells) == sorted(self._header):
            raise ValueError(
                f"{self.name}, line {block.first_line + row.first_line:,}: the header comes again "
                "in another order; pass the parts as separate files"
            )
        return cells == self._header

    def _labels(
        self, cells: dict[int, Any], wanted: dict[str, Wanted], places: dict[str, int]
    ) -> dict[str, Column]:
        def entry(cell: bytes) -> str | None:
            return cleaned(decoded(cell), self.dialect.quoted) or None

        return {
            key: read_bytes(_core.arrow_chunks(cells[place]), wanted[key].option).mapped(entry)
            for key, place in places.items()
            if wanted[key].role is Role.LABEL
        }

    def _may_have_other_rows(
        self, labels: dict[str, Column], places: dict[str, int], cells: dict[int, Any]
    ) -> bool:
        """Whether a row could be blank or a header, to judge by the columns that were read."""
        if self._keeps_blanks:
            return False
        if not labels:  # only numbers and ids, which a header or a blank would spoil
            first = self._text(cells[place := next(iter(places.values()))])
            return bool(pc.any(pc.is_in(first, pa.array(["", self.columns[place]]))).as_py())
        entries = [column.entries for column in labels.values()]
        names = {name for name in self._header if name} if self.dialect.has_header else set()
        if all(not names.isdisjoint(map(str.casefold, filter(None, each))) for each in entries):
            return True
        others = (self._text(cells[place]) for key, place in places.items() if key not in labels)
        return all(None in each for each in entries) and all(
            pc.index(text, "").as_py() >= 0 for text in others
        )

    def _check_for_swallowed_rows(self, labels: dict[str, Column], locate: Locate) -> None:
        for column in labels.values():
            rows = column.where(
                lambda text: "\n" in (text or "") and self.dialect.delimiter in text
            )
            if rows is not None:
                raise ValueError(
                    f"{locate(int(rows.argmax()))}: a quote is not closed until a later line"
                )

    def _text(self, cells: Any) -> Any:
        try:
            text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
            if not pc.any(pc.starts_with(text, '"')).as_py():
                return text
        except pa.ArrowInvalid:  # not UTF-8
            pass
        return pa.array(
            [cleaned(decoded(cell), self.dialect.quoted) for cell in cells.to_pylist()], pa.string()
        )


def _without_last_blank_lines(blocks: Iterator[Block]) -> Iterator[Block]:
    blank_lines = 0
    for block in blocks:
        text = b"\n" * blank_lines + bytes(block.data)
        first_line, filled = block.first_line - blank_lines, len(text.rstrip())
        blank_lines = max(text.count(b"\n", filled) - bool(filled), 0)
        if filled:
            yield Block(memoryview(text)[:filled], first_line)
