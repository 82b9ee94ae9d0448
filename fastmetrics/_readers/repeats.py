"""Whether a row that spells the header is data, or comes of files that were concatenated."""

import itertools
import re
import threading
from collections.abc import Iterable

from .._base.errors import listed
from .._base.notes import ROWS, Notes
from .batch import folded
from .dialect import HEADER_WORDS, Dialect, cleaned, is_number

_LOWER_CASE = bytes(range(256)).lower()
_ALSO_LABELS = {"true", "y"}  # words of headers that are as likely to be classes


def spelling(cell: str | None) -> str:
    return folded(cell or "").removeprefix("# ")


class Repeats:
    """The first rows decide. If later ones tell against that, the file is refused, whichever
    thread comes to them first."""

    def __init__(self, dialect: Dialect, label_places: set[int], name: str, notes: Notes) -> None:
        self.header = [spelling(each) for each in dialect.names]
        self._names, self._name, self._notes = dialect.names, name, notes
        self._read = {self.header[place] for place in label_places} - {""}
        self._lock, self._skipped, self._seen = threading.Lock(), False, set[str]()
        self._dialect, self._label_places = dialect, label_places
        self._decided = self._are_data = self._certain = False

    def _decide(self) -> None:
        """Left until such a row is met, as few files have one."""
        quoted, names = self._dialect.syntax.quoted, sorted(self.header)
        rows = [[spelling(cleaned(cell, quoted)) for cell in row] for row in self._dialect.body()]
        others = [row for row in rows if sorted(row) != names]
        self._certain = any(
            name and not is_number(name) and any(cells) and all(map(is_number, filter(None, cells)))
            for name, *cells in zip(self.header, *others, strict=True)
        )
        labels = {row[place] for row in others for place in self._label_places}
        seen = {name for name in self._read if name in labels or is_number(name)}
        self._seen |= seen
        if len(self.header) > 1:
            could_be_data = seen == self._read if self._read else all(map(is_number, names))
        else:  # no other cell can tell, but a header is rare, and has rows under it
            marks = [True, *(row == self.header for row in rows)]
            could_be_data = (
                not HEADER_WORDS.fullmatch(self.header[0])
                or self.header[0] in _ALSO_LABELS
                or any(map(all, itertools.pairwise(marks)))
                or sum(marks[1:]) > len(others) / 2
            )
        self._are_data, self._decided = could_be_data and not self._certain, True

    def could_be_in(self, data: memoryview) -> bool:
        """False if the text lacks one of the header's words, which is quick to see."""
        text = bytes(data).translate(_LOWER_CASE, b'"')
        words = (word for name in self.header for word in re.findall("[a-z0-9]+", name))
        return not text.isascii() or all(word.encode() in text for word in words)

    def skips(self) -> bool:
        """Whether such rows are headers."""
        with self._lock:
            if not self._decided:
                self._decide()
            return not self._are_data

    def record(self, rows: int, labels: Iterable[str]) -> None:
        """Takes a block's number of such rows, and the header's names among its other labels."""
        skipped = rows > 0 and self.skips()
        names = listed(self._names)
        if skipped:
            self._notes.add(f"Left out {ROWS} in which the header, {names}, comes again.", rows)
        else:
            self._notes.add(
                f"Counted {ROWS} spelled like the header, {names}, which could be data; if files "
                "were concatenated, pass the parts as separate files.",
                rows,
            )
        with self._lock:
            self._skipped |= skipped
            self._seen |= self._read.intersection(labels)
            told_apart = any(map(HEADER_WORDS.fullmatch, self._read - self._seen - _ALSO_LABELS))
            if self._skipped and self._seen and not (self._certain or told_apart):
                raise ValueError(
                    f"{self._name}: a row spells the header, {names}, and could be data; if it is, "
                    "rename the columns, and if not, pass the parts as separate files"
                )
