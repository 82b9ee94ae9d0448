"""The sheets of a workbook as CSV, so that headers, titles and labels follow the same rules."""

import csv
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from .._base.errors import counted, optional

# In a sheet's XML: a cell that has a value, with its column and row; and one that has an error.
_CELL = rb'<(?:\w+:)?c(?=[^>]*\sr="([A-Z]{1,3})([0-9]{1,9})")'
_FILLED = re.compile(_CELL + rb"[^>]*(?<!/)>(?!\s*</)")
_ERROR = re.compile(rb"(?s)" + _CELL + rb'[^>]*\st="e"[^>]*(?<!/)>.*?>(#[^<]*)<')
# fastexcel holds every cell between a sheet's corners, and aborts the process if it cannot.
_MOST_EMPTY_CELLS = 1 << 25
_DAMAGE = (zipfile.BadZipFile, zlib.error, ElementTree.ParseError)


class Sheet(NamedTuple):
    title: str
    text: bytes
    first_column: int  # the number of the text's first, where A is 1
    error_note: str | None  # the rest of a sentence about the sheet


class Workbook:
    def __init__(self, path: Path, name: str) -> None:
        self._library = optional("fastexcel", "cli")
        self._name, self._path = name, path
        try:
            self._book = self._library.read_excel(path.read_bytes())
        except self._library.FastExcelError:
            raise ValueError(
                f"{name} is a zip archive, or a workbook that is damaged or has a password; "
                "extract it, or save it as CSV"
            ) from None
        self.titles: list[str] = self._book.sheet_names

    def sheets(self) -> Iterator[Sheet | ValueError]:
        """Each one that is visible and not empty, or why it is too large to load."""
        for title in self.titles:
            try:
                xml = self._xml_of(title)
                if xml is None:
                    continue
                if refusal := self._stray_cells(xml, title):
                    yield refusal
                    continue
                sheet = self._load(title, "string")
                if sheet.visible != "visible" or not sheet.height:
                    continue
                texts, numbers = sheet.to_arrow(), self._load(title, "float").to_arrow()
            except (self._library.FastExcelError, *_DAMAGE) as error:
                cause = str(error).partition("\n")[0]
                raise ValueError(f"{self._name}, sheet {title!r}, is damaged: {cause}") from None
            columns = [
                map(_in_full, text.to_pylist(), number.to_pylist())
                for text, number in zip(texts.columns, numbers.columns, strict=True)
            ]
            written = io.StringIO()
            csv.writer(written).writerows(zip(*columns, strict=True))
            first_column = sheet.available_columns()[0].absolute_index + 1
            yield Sheet(title, written.getvalue().encode(), first_column, _error_note(xml))

    def _xml_of(self, title: str) -> bytes | None:
        """None for a hidden sheet, and empty if the workbook is not .xlsx."""
        with zipfile.ZipFile(self._path) as archive:
            parts = {name.lower(): name for name in archive.namelist()}
            book, links = (
                parts.get(f"xl/{n}") for n in ("workbook.xml", "_rels/workbook.xml.rels")
            )
            if not (book and links):
                return b""
            sheets = ElementTree.fromstring(archive.read(book)).iterfind("{*}sheets/*")
            sheet = next((each.attrib for each in sheets if each.get("name") == title), {})
            if sheet.get("state", "visible") != "visible":
                return None
            link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            targets = {e.get("Id"): e.get("Target") for e in ElementTree.XML(archive.read(links))}
            target = re.sub("^/?(xl/)?", "xl/", targets.get(link) or "").lower()
            return archive.read(parts[target]) if target in parts else b""

    def _stray_cells(self, xml: bytes, title: str) -> ValueError | None:
        rows_by_column, filled = dict[bytes, bytes](), 0
        for filled, cell in enumerate(_FILLED.finditer(xml), 1):  # noqa: B007
            rows_by_column[cell[1]] = cell[2]
        if not filled:
            return None
        last = {column.decode(): int(row) for column, row in rows_by_column.items()}
        right, lowest = max(last, key=_column_number), max(last, key=last.__getitem__)
        if _column_number(right) * last[lowest] > _MOST_EMPTY_CELLS + 20 * filled:
            cells = " and ".join(dict.fromkeys(f"{each}{last[each]}" for each in (right, lowest)))
            return ValueError(
                f"{self._name}, sheet {title!r}, has only {counted(filled, 'filled cell')}, but "
                f"reaches as far as {cells}; delete the stray cells, or copy the table to a new "
                "workbook"
            )
        return None

    def _load(self, title: str, kind: str) -> Any:
        return self._book.load_sheet(title, header_row=None, skip_rows=0, dtypes=kind)


def _column_number(letters: str) -> int:
    return sum((ord(each) - ord("A") + 1) * 26**at for at, each in enumerate(reversed(letters)))


def _error_note(xml: bytes) -> str | None:
    """fastexcel gives an error as an empty cell."""
    errors = _ERROR.findall(xml) if b't="e"' in xml else []
    if not errors:
        return None
    column, row, error = (part.decode(errors="replace") for part in errors[0])
    rows = {row for _, row, _ in errors}
    cells = Counter(cell[2] for cell in _FILLED.finditer(xml) if cell[2] in rows)
    lost = len(rows) - len(cells - Counter(row for _, row, _ in errors))
    return (
        f"has {counted(len(errors), 'error')}, such as {error} in {column}{row}, and an error is "
        "read as an empty cell" + (f"; that leaves {counted(lost, 'row')} blank." if lost else ".")
    )


def _in_full(text: str | None, number: float | None) -> str | None:
    """As text, fastexcel rounds a number to nine places, which would tie small scores."""
    try:
        rounded = text and number and number == number and float(text) != number
    except ValueError:  # a truth value or a date
        return text
    return repr(number) if rounded else text
