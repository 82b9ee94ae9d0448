"""Works out from its start how a delimited file is laid out."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from .._base.errors import counted, listed, shown
from .._base.notes import Notes
from .batch import ColumnIndex, ColumnRequest, Format, ReadAs, folded, no_such_column, number_of
from .printed import is_on_scale, is_rule, is_short_rule, without_rules
from .text import LONGEST_LINE

# In order of trust: commas turn up inside cells far more often than tabs or semicolons do.
_DELIMITERS = "\t;,| "
WHOLE_LINE = "\x1f"  # a delimiter that text does not hold
_MOST_TITLE_ROWS = 50
_MOST_FULL_TITLES = 4
_SAMPLE_ROWS = 1000
_BYTES = bytes(range(256))
_DASHES_COUNTED = "the dashes are counted as a row; if they only underline the header, delete them."
BLANK_CELL_ADVICE = (
    "spaces cannot set off a blank cell, so fill it in, or save the table with commas or tabs"
)
HEADER_WORDS = re.compile(
    r"(y|ids?|labels?|class|target|gold|actual|truth|true|pred\w*|answer|output|\w+_(true|pred|label))"
)


class Syntax(NamedTuple):
    """How text is split into cells."""

    delimiter: str
    quoted: bool  # whether a quoted cell may hold delimiters and newlines
    escape: str | None = None
    aligned: bool = False  # whether a run of spaces is one delimiter

    def prepared(self, data: bytes | memoryview) -> bytes | memoryview:
        """The same lines, as a CSV parser needs them."""
        if self.escape:  # before an ordinary character it is itself one, which parsers would drop
            mark, special = re.escape(self.escape), re.escape(self.escape + self.delimiter)
            pattern = f'({mark}[{special}"])|({mark})'
            data = re.sub(pattern.encode(), rb"\1\2\2", bytes(data))
        if self.aligned and self.quoted:
            return re.sub(rb'(?m)("[^"]*")|^ +| +(?=\r?$)|( ) *', rb"\1\2", bytes(data))
        if self.aligned:
            data = bytes(data)
            while b"  " in data:
                data = data.replace(b"  ", b" ")
            return (
                data.replace(b"\n ", b"\n")
                .replace(b" \n", b"\n")
                .replace(b" \r", b"\r")
                .strip(b" ")
            )
        return data


class Dialect(NamedTuple):
    syntax: Syntax
    names: list[str]  # the header, or the columns' numbers
    has_header: bool
    skip_lines: int
    body: Callable[[], list[list[str]]]  # the first rows under a header
    has_rules: bool = False  # lines of dashes, as under the header of a printed table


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


def _pieces(data: bytes | memoryview, syntax: Syntax) -> Iterator[str]:
    """Cut after each LF and each lone CR. Bytes that are not UTF-8 stay as they are, for
    `surrogateescape` to give back."""
    return io.StringIO(str(syntax.prepared(data), "utf-8", "surrogateescape"), newline="")


def _parser(pieces: Iterator[str], syntax: Syntax) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_LINE))
    quoting: Any = csv.QUOTE_MINIMAL if syntax.quoted else csv.QUOTE_NONE
    return csv.reader(pieces, delimiter=syntax.delimiter, quoting=quoting, escapechar=syntax.escape)


def rows_of(data: bytes | memoryview, syntax: Syntax) -> Iterator[Row]:
    """A lone CR may end a row, but only LF ends a line, as in the blocks of a file."""
    first = last = following = 0

    def numbered() -> Iterator[str]:
        nonlocal last, following
        for piece in _pieces(data, syntax):
            last, following = following, following + piece.endswith("\n")
            yield piece

    for cells in _parser(numbered(), syntax):
        yield Row(first, last - first + 1, cells)
        first = following


def is_blank(cells: list[str], quoted: bool) -> bool:
    return not any(cleaned(cell, quoted).strip("\x1a") for cell in cells)


def _sample_rows(
    text: str, delimiter: str, escape: str | None, skip: int
) -> tuple[list[Row], Syntax]:
    def read(syntax: Syntax) -> tuple[list[Row], Syntax]:
        rows = itertools.islice(rows_of(text.encode(), syntax), _SAMPLE_ROWS)
        return [
            row for row in rows if row.first_line >= skip and not is_blank(row.cells, syntax.quoted)
        ], syntax

    def ragged(rows: list[Row]) -> int:
        return sum(len(one.cells) != len(other.cells) for one, other in itertools.pairwise(rows))

    def with_or_without_quotes(aligned: bool) -> tuple[list[Row], Syntax]:
        if delimiter not in ("\t", " ", WHOLE_LINE) or escape:
            return read(Syntax(delimiter, True, escape, aligned))
        # Here a quote is often just a character, and two stray ones would merge the rows between.
        plain = read(Syntax(delimiter, False, None, aligned))
        if '"' not in text:
            return plain
        quoted = read(Syntax(delimiter, True, None, aligned))
        if delimiter == " " and all(row.lines == 1 for row in quoted[0]):
            opens = any(cell.startswith('"') for row in plain[0] for cell in row.cells)
            if opens and ragged(quoted[0]) == ragged(plain[0]):
                return quoted
        return quoted if ragged(quoted[0]) < ragged(plain[0]) else plain

    single = with_or_without_quotes(aligned=False)
    if delimiter == " " and ragged(single[0]):  # if rows are even, two spaces hold an empty cell
        aligned = with_or_without_quotes(aligned=True)
        if ragged(aligned[0]) == ragged(single[0]) and text.startswith("  "):  # an indented header
            return aligned
        return aligned if ragged(aligned[0]) < ragged(single[0]) else single
    return single


def sniff(text: str, name: str, required: Sequence[ColumnRequest], form: Format) -> Dialect:
    """Lines of dashes are rules if one is right under the header, or on top of bare columns."""
    lines = [line.encode() for line in text.split("\n", _MOST_TITLE_ROWS + 2)[:-1]]
    if not any(map(is_rule, lines)):
        dialect = _sniff(text, name, required, form)
        return _past_short_rule(dialect, lines, name, form.notes)
    notes = Notes()
    unruled = without_rules(text.encode()).decode()
    try:
        dialect = _sniff(unruled, name, required, replace(form, notes=notes))
    except ValueError:
        with contextlib.suppress(ValueError):  # the dashes may be labels
            if not any(b"|" in line or b"+" in line for line in filter(is_rule, lines)):
                return _sniff(text, name, required, form)
        raise
    filled = [at for at, line in enumerate(lines) if line.strip() and at >= dialect.skip_lines]
    rules = [at for at in filled[: 1 if dialect.has_header else 2] if is_rule(lines[at])]
    if not rules:
        return _sniff(text, name, required, form)
    where = f"{name}, line {rules[-1] + 1}"
    if _could_be_labels(lines[rules[-1]].decode(), unruled, dialect):
        form.notes.add(f"{where}: {_DASHES_COUNTED}")
        return _sniff(text, name, required, form)
    if rules[-1] != filled[0] and form.header is None:
        raise ValueError(
            f"{where}: the rule makes the row above it look like a header; name the columns or "
            "pass --header if it is one, and --no-header if it is not"
        )
    form.notes.absorb(notes.rows)
    form.notes.add(f"{where}: this rule and any others are not counted as rows.")
    return dialect._replace(has_rules=True)


def _past_short_rule(dialect: Dialect, lines: list[bytes], name: str, notes: Notes) -> Dialect:
    """Only Markdown's bars tell it from a row of labels such as + and -."""
    at = dialect.skip_lines
    if not (dialect.has_header and lines[at:] and is_short_rule(lines[at])):
        return dialect
    marks = ("-", "--", "+") if b"-" in lines[at] else ()
    if any(cell.strip() in marks for row in dialect.body()[1:] for cell in row):
        return dialect
    if b"|" not in lines[at]:
        notes.add(f"{name}, line {at + 1}: {_DASHES_COUNTED}")
        return dialect
    notes.add(f"{name}, line {at + 1}: this rule is not counted as a row.")
    return dialect._replace(skip_lines=at + 1)


def _could_be_labels(rule: str, unruled: str, dialect: Dialect) -> bool:
    """If other rows have such a cell, as on a scale from --- to +++, or no header tells."""
    if "|" in rule:
        return False
    if len(dialect.names) == 1:
        return not dialect.has_header
    cells = {cleaned(cell, False) for cell in rule.split(dialect.syntax.delimiter)} - {""}
    rows = itertools.islice(rows_of(unruled.encode(), dialect.syntax), _SAMPLE_ROWS)
    others = {cell.strip() for row in rows for cell in row.cells}
    return bool(cells & others) or is_on_scale(cells, others)


def _sniff(text: str, name: str, required: Sequence[ColumnRequest], form: Format) -> Dialect:
    delimiter, header = form.delimiter, form.header
    if form.escape and form.escape in (delimiter or _DELIMITERS):
        raise ValueError(f"--escape cannot be {form.escape!r}, which is a delimiter")
    skip = 0
    if hint := re.match(r'"?sep=([ -~\t])"?[,;\t]*\r?\n', text, re.IGNORECASE):
        delimiter, skip = delimiter or hint[1], 1
    named = [
        column
        for column in required
        if isinstance(column.ref, str) and number_of(column.ref) is None
    ]
    is_usual = named and header is not False and not skip and not form.escape
    if is_usual and (tidy := _tidy(text, name, delimiter or _DELIMITERS, named)):
        return tidy
    samples = {
        each: _sample_rows(text, each, form.escape, skip) for each in delimiter or _DELIMITERS
    }
    if not any(rows for rows, _ in samples.values()):
        raise ValueError(f"{name} is empty")
    samples = {each: sample for each, sample in samples.items() if sample[0]}
    if named and header is not False:
        return _with_header(text, name, samples, named, form.notes)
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
    rows, syntax = _sample_rows(text, delimiter, form.escape, skip)
    if header:
        widest, at = max(len(row.cells) for row in rows[:_MOST_TITLE_ROWS]), 0
        while at + 1 < len(rows) and widest > 1 and not any(rows[at].cells[1:]):  # a title
            at += 1
        _note_titles(name, rows, at, form.notes)
        names = _names(rows[at], syntax, len(rows[-1].cells), set())
        return _headed(name, syntax, names, rows[at], rows[at + 1 :])
    numbers = [str(number + 1) for number in range(len(rows[0].cells))]
    if header is None:
        _doubt_first_row(name, rows, syntax.quoted, numbers, required, form.notes)
    return Dialect(syntax, numbers, False, skip, list)


def _tidy(text: str, name: str, delimiters: str, named: list[ColumnRequest]) -> Dialect | None:
    """If the first line has every name, and the rows are as wide as it is, `_with_header` can rank
    nothing higher. To see that is far quicker than to weigh each delimiter and row."""
    line = text.partition("\n")[0]
    delimiter = next((each for each in delimiters if each in line), " ")
    if delimiter == " " or "\r" in line.rstrip("\r"):
        return None
    syntax = Syntax(delimiter, quoted=delimiter != "\t")
    data = text.encode()
    rows = _parser(_pieces(data, syntax), syntax)
    header = Row(0, 1, next(rows))
    width, wanted = len(header.cells), {folded(str(column.ref)) for column in named}
    if width < 2 or rows.line_num > 1 or is_blank(header.cells, syntax.quoted):
        return None
    names = _names(header, syntax, width, wanted)
    if not wanted.issubset(map(folded, names)):
        return None
    widths = map(len, itertools.islice(rows, _SAMPLE_ROWS - 1))
    if not _lines_match(data, delimiter) and set(widths) - {0, width}:
        return None
    _check_names(name, names, header, named)

    def body() -> list[list[str]]:
        return [row.cells for row in _sample_rows(text, delimiter, None, 1)[0]]

    return Dialect(syntax, names, True, 1, body)


def _lines_match(data: bytes, delimiter: str) -> bool:
    """Whether every line has the delimiters of the first, and no quotes enclose one."""
    others = _BYTES.translate(None, f'{delimiter}"\r\n'.encode())
    marks = data.translate(None, others).replace(b'""', b"")
    first = marks[: marks.find(b"\n") + 1]
    if b'"' in first or (b"\r" in data and data.count(b"\r") != data.count(b"\r\n")):
        return False
    return marks == first * marks.count(b"\n") and data.endswith(b"\n")


def _check_names(name: str, names: list[str], header: Row, named: list[ColumnRequest]) -> None:
    index = ColumnIndex(names, name)
    for column in named:
        if index.find(column.ref) is None:
            error = no_such_column(f"{name}, line {header.first_line + 1},", names, column)
            raise ValueError(f"{error}. If it has no header, give columns by number, from 1")


def _names(row: Row, syntax: Syntax, width: int, wanted: set[str]) -> list[str]:
    """Without the "# " that numpy.savetxt puts before a header."""
    names = [cleaned(cell, syntax.quoted) for cell in row.cells]
    if syntax.delimiter == " " and names[0] == "#" and len(names) == width + 1:
        return names[1:]
    if folded(names[0]) not in wanted:
        names[0] = names[0].removeprefix("# ")
    return names


def _headed(name: str, syntax: Syntax, names: list[str], header: Row, body: list[Row]) -> Dialect:
    skip = header.first_line + header.lines
    if body and body[0].first_line < skip:
        raise ValueError(
            f"{name}, line {skip}: a carriage return alone ends the header, but other lines end "
            "with a line feed; give all lines the same ending"
        )
    cells = [row.cells for row in body if len(row.cells) == len(names)]
    return Dialect(syntax, names, True, skip, lambda: cells)


def _note_titles(name: str, rows: list[Row], titles: int, notes: Notes) -> None:
    if titles:
        notes.add(
            f"{name}, line {rows[titles].first_line + 1}: the header has "
            f"{counted(titles, 'row')} above it, taken for titles and not counted."
        )


def _evenness(rows: list[Row]) -> float:
    """The share of rows that have as many cells as most do; 0 if that is one."""
    widths = [len(row.cells) for row in rows]
    usual = max(set(widths), key=widths.count)
    return widths.count(usual) / len(widths) if usual > 1 else 0


def _with_header(
    text: str,
    name: str,
    samples: dict[str, tuple[list[Row], Syntax]],
    named: list[ColumnRequest],
    notes: Notes,
) -> Dialect:
    """The header is the first row that has the most of the names; rows above it are titles."""
    wanted = {folded(str(column.ref)) for column in named}
    candidates = []
    for delimiter, (rows, syntax) in samples.items():
        widths = [len(row.cells) for row in rows]
        usual = max(set(widths), key=widths.count)
        for number, row in enumerate(rows[:_MOST_TITLE_ROWS]):
            names = _names(row, syntax, usual, wanted)
            found = len(wanted.intersection(map(folded, names)))
            fits = len(names) == usual and (usual > 1 or found > 0)
            rank = (found, delimiter != " ", fits, usual > 1, found or all(names[1:]), -number)
            candidates.append((rank, delimiter, names, number))
    _, delimiter, names, number = max(candidates, key=lambda candidate: candidate[0])
    rows, syntax = samples[delimiter]
    header, body = rows[number], rows[number + 1 :]
    _check_names(name, names, header, named)
    above = [row for row in rows[:number] if len(row.cells) == len(names) and all(row.cells)]
    if len(above) > _MOST_FULL_TITLES:
        raise ValueError(
            f"{name}, line {header.first_line + 1}: the header has "
            f"{counted(len(above), 'full row')} above it; move it to the top"
        )
    _note_titles(name, rows, number, notes)
    if delimiter == " " and (syntax.aligned or any(len(row.cells) != len(names) for row in body)):
        _refuse_blank_cells(text, name, header, body)
    if body and all(len(row.cells) == len(names) + 1 for row in body):
        if not any(row.cells[-1].strip() for row in body):
            names = [*names, ""]  # each row ends with a delimiter
        elif _have_row_names(text, body):
            names = ["", *names]  # R writes row names with no heading
        else:
            raise ValueError(
                f"{name}, line {body[0].first_line + 1}: the row has {len(names) + 1} cells where "
                f"{len(names)} are expected, as have those after it. If the first are row names, "
                "as R and pandas write them, add a heading for them at the start of line "
                f"{header.first_line + 1}; if not, add the heading that is missing"
            )
    elif body and not names[-1] and all(len(row.cells) == len(names) - 1 for row in body):
        names = names[:-1]
    return _headed(name, syntax, names, header, body)


def _refuse_blank_cells(text: str, name: str, header: Row, body: list[Row]) -> None:
    """Between runs of spaces a blank cell leaves no trace, and the next would take its place."""
    lines = text.split("\n")
    top, rows = lines[header.first_line], [lines[row.first_line] for row in body]
    headings = list(re.finditer(r"\S+", top))
    cuts = [0]
    for left, right in itertools.pairwise(headings):
        between = range(left.end(), right.start())
        gap = next(
            (at for at in between if not any(row[at : at + 1].strip() for row in rows)), None
        )
        if gap is None:  # the columns do not line up
            return
        cuts.append(gap)
    for row, line in zip(body, rows, strict=True):
        for heading, start, end in zip(headings, cuts, [*cuts[1:], len(line)], strict=True):
            if not line[start:end].strip() and line.count('"') < 2:
                raise ValueError(
                    f"{name}, line {row.first_line + 1}: the row has "
                    f"{counted(len(line.split()), 'cell')} and nothing under {shown(heading[0])}; "
                    f"{BLANK_CELL_ADVICE}"
                )


def _have_row_names(text: str, body: list[Row]) -> bool:
    """R quotes them, and no two are the same."""
    lines = text.split("\n")
    quoted = all(lines[row.first_line].lstrip("\r").startswith('"') for row in body)
    return quoted and len({row.cells[0] for row in body}) == len(body)


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[0-9.,]+(e[-+]?[0-9]+)?", text, re.IGNORECASE))


def _doubt_first_row(
    name: str,
    rows: list[Row],
    quoted: bool,
    numbers: list[str],
    required: Sequence[ColumnRequest],
    notes: Notes,
) -> None:
    """Columns given by number imply no header. One that is there must not be counted as a row."""
    indices = map(ColumnIndex(numbers, name).find, (column.ref for column in required))
    width = len(numbers)
    columns = [
        [cleaned(row.cells[place], quoted) for row in rows if len(row.cells) == width]
        for place, column in zip(indices, required, strict=True)
        if place is not None and column.read_as is not ReadAs.ID
    ]
    later = {cell for column in columns for cell in column[1:]}
    firsts = [column[0] for column in columns]
    if width > 2 and rows[0].cells == [str(number) for number in range(width)]:
        notes.add(
            f"{name}: the first row, 0 to {width - 1}, is counted; pass --header if it is a header."
        )
    if not later or later.intersection(firsts) or any(map(is_number, firsts)):
        return
    doubt = f"{name}, line {rows[0].first_line + 1}: {listed(firsts)}"
    advice = "name the columns or pass --header if it is one, and --no-header if it is not"
    if all(map(is_number, later - {""})) or all(HEADER_WORDS.fullmatch(folded(f)) for f in firsts):
        raise ValueError(f"{doubt} looks like a header; {advice}")
    if len(rows) > 10 * len(later):
        notes.add(f"{doubt} is counted as a row, but could be a header; {advice}.")
