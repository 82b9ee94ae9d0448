"""The sheets of a workbook as CSV, so that headers, titles and labels follow the same rules."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._base.errors import optional


class Workbook:
    def __init__(self, path: Path, name: str) -> None:
        self._library = optional("fastexcel", "cli")
        self._name = name
        try:
            self._book = self._library.read_excel(path.read_bytes())
        except self._library.FastExcelError:
            raise ValueError(
                f"{name} is a zip archive, or a workbook that is damaged or has a password; "
                "extract it, or save it as CSV"
            ) from None
        self.titles: list[str] = self._book.sheet_names

    def sheets(self) -> Iterator[tuple[str, bytes]]:
        """The title and text of each one that is visible and not empty."""
        for title in self.titles:
            try:
                sheet = self._load(title, "string")
                if sheet.visible != "visible" or not sheet.height:
                    continue
                texts, numbers = sheet.to_arrow(), self._load(title, "float").to_arrow()
            except self._library.FastExcelError as error:
                cause = str(error).partition("\n")[0]
                raise ValueError(f"{self._name}, sheet {title!r}, is damaged: {cause}") from None
            columns = [
                map(_in_full, text.to_pylist(), number.to_pylist())
                for text, number in zip(texts.columns, numbers.columns, strict=True)
            ]
            written = io.StringIO()
            csv.writer(written).writerows(zip(*columns, strict=True))
            yield title, written.getvalue().encode()

    def _load(self, title: str, kind: str) -> Any:
        return self._book.load_sheet(title, header_row=None, skip_rows=0, dtypes=kind)


def _in_full(text: str | None, number: float | None) -> str | None:
    """As text, fastexcel rounds a number to nine places, which would tie small scores."""
    try:
        rounded = text and number and number == number and float(text) != number
    except ValueError:  # a truth value or a date
        return text
    return repr(number) if rounded else text
