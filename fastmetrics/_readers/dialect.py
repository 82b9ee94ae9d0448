"""Works out from its start how a delimited file is laid out."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .._base.errors import counted, listed, warn
from .batch import Role, Wanted, find_column, folded, no_such_column, number_of
from .text import LONGEST_LINE

# In order of trust: commas turn up inside cells far more often than tabs or semicolons do.
_DELIMITERS = "\t;,| "
WHOLE_LINE = "\x1f"  # a delimiter that text does not hold
_MOST_TITLE_ROWS = 50
_MOST_FULL_TITLES = 4
_SAMPLE_ROWS = 1000
_HEADER_WORDS = re.compile(
    r"(y|ids?|labels?|class|target|gold|actual|truth|true|pred\w*|answer|output|\w+_(true|pred|label))"
)


class Dialect(NamedTuple):
    delimiter: str
    quoted: bool  # whether a quoted cell may hold delimiters and newlines
    names: list[str]  # the header, or the columns' numbers
    has_header: bool
    skip_lines: int


class Row(NamedTuple):
    first_line: int  # from 0
    lines: int
    cells: list[str]


def cleaned(cell: str, quoted: bool) -> str:
    """Without stray spaces, or the quotes that the parser has left."""
    text = cell.strip().lstrip("\ufeff")
    if len(text) > 1 and text[0] == text[-1] == '"' and (cell[0] != '"' or not quoted):
        return text[1:-1].replace('""', '"').strip()
    return text


def rows_of(text: str, delimiter: str, quoted: bool) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_LINE))
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, quoting=quoting)
    line = 0
    for cells in reader:
        yield Row(line, reader.line_num - line, cells)
        line = reader.line_num


def is_blank(cells: list[str], quoted: bool) -> bool:
    return not any(cleaned(cell, quoted).strip("\x1a") for cell in cells)


def _sample_rows(text: str, delimiter: str, skip: int) -> tuple[list[Row], bool]:
    def read(quoted: bool) -> list[Row]:
        rows = itertools.islice(rows_of(text, delimiter, quoted), _SAMPLE_ROWS)
        return [row for row in rows if row.first_line >= skip and not is_blank(row.cells, quoted)]

    def ragged(rows: list[Row]) -> int:
        return sum(len(one.cells) != len(other.cells) for one, other in itertools.pairwise(rows))

    if delimiter not in ("\t", WHOLE_LINE):
        return read(True), True
    # In TSV a quote is mostly just a character, and two stray ones would merge the rows between.
    plain = read(False)
    if ragged(plain) and ragged(quoted := read(True)) < ragged(plain):
        return quoted, True
    return plain, False


def sniff(
    text: str, name: str, required: Sequence[Wanted], delimiter: str | None, header: bool | None
) -> Dialect:
    skip = 0
    if hint := re.match(r'"?sep=([ -~\t])"?[,;\t]*\r?\n', text, re.IGNORECASE):
        delimiter, skip = delimiter or hint[1], 1
    named = [
        column
        for column in required
        if isinstance(column.ref, str) and number_of(column.ref) is None
    ]
    samples = {each: _sample_rows(text, each, skip) for each in delimiter or _DELIMITERS}
    if not any(rows for rows, _ in samples.values()):
        raise ValueError(f"{name} is empty")
    samples = {each: sample for each, sample in samples.items() if sample[0]}
    if named and header is not False:
        return _with_header(text, name, samples, named)
    lone = all(column.ref is None for column in required)
    if delimiter is None:
        shares = {
            each: _evenness(rows)
            for each, (rows, _) in samples.items()
            if not (lone and each == " ")
        }
        delimiter = max(shares, key=shares.__getitem__)
        if shares[delimiter] < (1 if lone else 0.5):
            delimiter = WHOLE_LINE
    rows, quoted = _sample_rows(text, delimiter, skip)
    widest = max(len(row.cells) for row in rows[:_MOST_TITLE_ROWS])
    while header and rows[1:] and widest > 1 and not any(rows[0].cells[1:]):  # a title
        rows = rows[1:]
    first = [cleaned(cell, quoted) for cell in rows[0].cells]
    if header:
        return Dialect(delimiter, quoted, first, True, rows[0].first_line + rows[0].lines)
    numbers = [str(number + 1) for number in range(len(first))]
    if header is None:
        _doubt_first_row(name, rows, quoted, numbers, required)
    return Dialect(delimiter, quoted, numbers, False, skip)


def _evenness(rows: list[Row]) -> float:
    """The share of rows that have as many cells as most do; 0 if that is one."""
    widths = [len(row.cells) for row in rows]
    usual = max(set(widths), key=widths.count)
    return widths.count(usual) / len(widths) if usual > 1 else 0


def _with_header(
    text: str, name: str, samples: dict[str, tuple[list[Row], bool]], named: list[Wanted]
) -> Dialect:
    """The header is the first row that has the most of the names; rows above it are titles."""
    wanted = {folded(str(column.ref)) for column in named}
    candidates = []
    for delimiter, (rows, quoted) in samples.items():
        widths = [len(row.cells) for row in rows]
        usual = max(set(widths), key=widths.count)
        for number, row in enumerate(rows[:_MOST_TITLE_ROWS]):
            names = [cleaned(cell, quoted) for cell in row.cells]
            found = len(wanted.intersection(map(folded, names)))
            fits = len(names) == usual and (usual > 1 or found > 0)
            rank = (found, delimiter != " ", fits, usual > 1, found or all(names[1:]), -number)
            candidates.append((rank, delimiter, names, number))
    _, delimiter, names, number = max(candidates, key=lambda candidate: candidate[0])
    rows, quoted = samples[delimiter]
    header, body = rows[number], rows[number + 1 :]
    for column in named:
        if find_column(names, column.ref, name) is None:
            error = no_such_column(f"{name}, line {header.first_line + 1},", names, column)
            raise ValueError(f"{error}. If it has no header, give columns by number, from 1")
    if above := [row for row in rows[:number] if len(row.cells) == len(names) and all(row.cells)]:
        where, full = f"{name}, line {header.first_line + 1}", counted(len(above), "full row")
        if len(above) > _MOST_FULL_TITLES:
            raise ValueError(f"{where}: the header has {full} above it; move it to the top")
        warn(f"{where}: the header has {full} above it, taken for titles and not counted")
    if body and all(len(row.cells) == len(names) + 1 for row in body):
        if not any(row.cells[-1].strip() for row in body):
            names = [*names, ""]  # each row ends with a delimiter
        elif re.match(r'"1"', text.split("\n", body[0].first_line + 1)[body[0].first_line]):
            names = ["", *names]  # R writes row names with no heading
    elif body and not names[-1] and all(len(row.cells) == len(names) - 1 for row in body):
        names = names[:-1]
    return Dialect(delimiter, quoted, names, True, header.first_line + header.lines)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[0-9.,]+(e[-+]?[0-9]+)?", text, re.IGNORECASE))


def _doubt_first_row(
    name: str, rows: list[Row], quoted: bool, numbers: list[str], required: Sequence[Wanted]
) -> None:
    """Columns given by number imply no header. One that is there must not be counted as a row."""
    places = [find_column(numbers, column.ref, name) for column in required]
    width = len(numbers)
    columns = [
        [cleaned(row.cells[place], quoted) for row in rows if len(row.cells) == width]
        for place, column in zip(places, required, strict=True)
        if place is not None and column.role is not Role.ID
    ]
    later = {cell for column in columns for cell in column[1:]}
    firsts = [column[0] for column in columns]
    if width > 2 and rows[0].cells == [str(number) for number in range(width)]:
        warn(
            f"{name}: the first row, 0 to {width - 1}, is counted; pass --header if it is a header"
        )
    if not later or later.intersection(firsts) or any(map(_is_number, firsts)):
        return
    doubt = f"{name}, line {rows[0].first_line + 1}: {listed(firsts)}"
    advice = "name the columns or pass --header if it is one, and --no-header if it is not"
    if all(map(_is_number, later - {""})) or all(
        _HEADER_WORDS.fullmatch(folded(f)) for f in firsts
    ):
        raise ValueError(f"{doubt} looks like a header; {advice}")
    if len(rows) > 10 * len(later):
        warn(f"{doubt} is counted as a row, but could be a header; {advice}")
