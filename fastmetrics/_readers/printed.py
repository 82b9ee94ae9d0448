"""The lines of a printed table that are not rows: its rules, and the totals at its foot."""

import math
import re
from collections.abc import Collection, Iterator

from .._base.errors import shown

_BOX = rb"\xe2[\x94\x95][\x80-\xbf]"  # Unicode's box-drawing characters
_RULE = re.compile(
    rb'(?m)^(?=(?:[-=+:|,;" \t\r]|%b)++$)' % _BOX  # nothing but these
    + rb"(?!.*(?<![-=])\+(?![-=]))"  # a plus only where lines cross
    + rb".*(?:---|===|:--?:|:-[-|]|--:|\+-+\+|(?:%b){3}).*" % _BOX
)
# One or two dashes may as well be labels, and so may the strokes that few tables are ruled with.
_STROKES = "(?:[-=_~]|\N{EM DASH}|\N{EN DASH}|\N{BOX DRAWINGS LIGHT HORIZONTAL}){3,}+"
_SHORT = f"(?:{_STROKES}|--?)"
_SHORT_RULE = re.compile(rf"[|\s]*+{_SHORT}(?:[|,;\s]++{_SHORT})*+[|\s]*".encode())
_ROW_COUNT = re.compile(rb"(?m)^(?:\([0-9]+ rows?(?: affected)?\)|[0-9]+ rows? in set\b.*)\r?$")
_TOTAL = re.compile(r"(?i)[\s*]*(?:(?:grand )?totals?|sum)[\s*:]*")
_LIKE_TOTAL = re.compile(r"(?i)\W*(?:grand|sub)?[ _-]?totals?\W*(?:\(.*\)\W*)?")
_LIKE_FOOT = re.compile(rf"(?i)total|\bsum\b|{_STROKES}".encode())
_FOOT_ROWS = 5
_EMPTY_CELLS = b" \t\r\n,;|"


def is_rule(line: bytes) -> bool:
    return bool(_RULE.match(line))


def is_short_rule(line: bytes) -> bool:
    return bool(_SHORT_RULE.fullmatch(line))


def without_rules(text: bytes) -> bytes:
    """The text with its rules emptied, and the count of rows that SQL shells print."""
    return _ROW_COUNT.sub(b"", _RULE.sub(b"", text))


def may_have_foot(data: memoryview) -> bool:
    """A quick look at the last lines, for a total or a rule."""
    lines = bytes(data[-(1 << 16) :]).rstrip(_EMPTY_CELLS).rsplit(b"\n", _FOOT_ROWS)
    return any(map(_LIKE_FOOT.search, lines[-_FOOT_ROWS:]))


def is_on_scale(dashes: Collection[str], cells: Collection[str]) -> bool:
    """Whether the dashes are grades, as --- is where other cells hold + or +++."""
    grades = [len(cell) for cell in cells if set(cell) == {"+"}]
    return bool(grades) and all(
        set(each) == {"-"} and len(each) <= max(3, *grades) for each in dashes
    )


def heading_of(row: list[str]) -> str:
    return next(filter(None, row))


def is_total_row(rows: list[list[str]], read: Collection[int]) -> bool:
    """Of the last row. A class may be called total, so only a sum proves it: in a column that is
    read, or in any column if the row has nothing else to count."""
    *above, last = rows
    word = heading_of(last)
    if not _TOTAL.fullmatch(word) or _holds(above, word):
        return False
    others = [last[place] for place in read if place != last.index(word)]
    indices = read if any(others) else range(len(last))
    return any(_is_sum(last[place], [row[place] for row in above]) for place in indices)


def doubtful_rows(rows: list[list[str]]) -> Iterator[tuple[int, str]]:
    """The places of the last rows that look like totals or rules, each with a note on it. A rule
    in the first row has its note from the dialect."""
    for at in range(max(len(rows) - _FOOT_ROWS, 0), len(rows)):
        word, cells = heading_of(rows[at]), set(rows[at]) - {""}
        name = f"the {'last ' if at == len(rows) - 1 else ''}row, {shown(word)},"
        if _LIKE_TOTAL.fullmatch(word) and not _holds(rows[:at] + rows[at + 1 :], word):
            yield at, f"{name} is counted; if it holds totals, delete it."
        elif at and all(re.fullmatch(_STROKES, cell) for cell in cells):
            labels = {cell for row in rows if row != rows[at] for cell in row}
            if not (cells & labels or is_on_scale(cells, labels)):
                yield at, f"{name} is counted; if it is a rule, delete it."


def _holds(rows: list[list[str]], word: str) -> bool:
    return any(word in row for row in rows)


def _is_sum(total: str, cells: list[str]) -> bool:
    try:
        whole, *terms = (float(cell.replace(",", ".")) for cell in [total, *cells] if cell)
    except ValueError:
        return False
    return bool(total) and sum(map(bool, terms)) > 1 and math.isclose(sum(terms), whole)
