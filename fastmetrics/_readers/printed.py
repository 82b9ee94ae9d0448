"""The lines of a printed table that are not rows: its rules, and the totals at its foot."""

import math
import re
from collections.abc import Collection, Sequence

from .._base.errors import shown
from .._base.notes import Notes
from .text import Block

_BOX = rb"\xe2[\x94\x95][\x80-\xbf]"  # Unicode's box-drawing characters
_RULE = re.compile(
    rb'(?m)^(?=(?:[-=+:|,;" \t\r]|%b)++$)' % _BOX  # nothing but these
    + rb"(?!.*(?<![-=])\+(?![-=]))"  # a plus only where lines cross
    + rb".*(?:---|===|:--?:|:-[-|]|--:|\+-+\+|(?:%b){3}).*" % _BOX
)
# One or two dashes may as well be labels.
_SHORT_RULE = re.compile(rb"[|\s]*+--?(?:[|,;\s]++--?)*+[|\s]*")
_ROW_COUNT = re.compile(rb"(?m)^(?:\([0-9]+ rows?(?: affected)?\)|[0-9]+ rows? in set\b.*)\r?$")
_TOTAL = re.compile(r"(?i)[\s*]*(?:(?:grand )?totals?|sum|all)[\s*:]*")
_MENTIONS_TOTAL = re.compile(rb"(?i)total|sum|all")
_EMPTY_CELLS = b" \t\r\n,;|"


def is_rule(line: bytes) -> bool:
    return bool(_RULE.match(line))


def is_short_rule(line: bytes) -> bool:
    return bool(_SHORT_RULE.fullmatch(line))


def without_rules(text: bytes) -> bytes:
    """Also without the count of rows that SQL shells print. The lines stay, empty."""
    return _ROW_COUNT.sub(b"", _RULE.sub(b"", text))


def last_line(block: Block) -> Block | None:
    """If it could be a row of totals."""
    start = max(len(block.data) - (1 << 16), 0)
    end = bytes(block.data[start:]).rstrip(_EMPTY_CELLS)
    at = end.rfind(b"\n") + 1
    if not _MENTIONS_TOTAL.search(end, at):
        return None
    return Block(block.data[start + at :], block.first_line + _lines_in(block.data[: start + at]))


def _lines_in(data: memoryview) -> int:
    return bytes(data).count(b"\n")


def total_heading(cells: Sequence[str]) -> int | None:
    """The place of the first filled cell, if it is a word that heads a row of totals."""
    place = next((at for at, cell in enumerate(cells) if cell), None)
    return place if place is not None and _TOTAL.fullmatch(cells[place]) else None


def is_total_row(
    rows: list[list[str]], heading: int, read: Collection[int], where: str, notes: Notes
) -> bool:
    """Of the last row. A class may be called total, so the cells that are read must show it: by a
    sum, or by being empty. There is a note either way."""
    *above, last = rows
    word = last[heading]
    if any(row[heading] == word for row in above):
        return False
    if any(_is_sum(last[place], [row[place] for row in above]) for place in read):
        notes.add(f"{where}: left out the last row, {shown(word)}, which sums the rows above it.")
        return True
    others = [last[place] for place in read if place != heading]
    if "total" in word.lower() and others and not any(others):
        notes.add(f"{where}: left out the last row, {shown(word)}, which has nothing to count.")
        return True
    if "total" in word.lower():
        notes.add(
            f"{where}: the last row, {shown(word)}, is counted; if it holds totals, delete it."
        )
    return False


def _is_sum(total: str, cells: list[str]) -> bool:
    try:
        whole, *terms = (float(cell.replace(",", ".")) for cell in [total, *cells] if cell)
    except ValueError:
        return False
    return bool(total) and sum(map(bool, terms)) > 1 and math.isclose(sum(terms), whole)
