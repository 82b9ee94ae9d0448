"""A JSON array of objects as JSON Lines, a chunk at a time."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from .._base.errors import shown
from .json_layouts import layout_of
from .text import LONGEST_LINE, TextFile, decoded

_ARRAY_START = re.compile(rb'\s*\[\s*(\{\s*["}]|\]\s*$)')
_AFTER_ITEM = re.compile(r"[ \t\r\n]*([,\]])[ \t\r\n]*")


class TextOrArrayFile(TextFile):
    """An array is cut into lines first, since it may be one line of any length."""

    is_array = False

    def _read(self, stream: Any) -> Iterator[bytes]:
        rest = super()._read(stream)
        first = next(rest, b"")
        self.is_array = bool(_ARRAY_START.match(first))
        chunks = itertools.chain([first], rest)
        return _as_lines(chunks, self.name) if self.is_array else chunks

    def _check_length(self, unfinished: bytes, line: int) -> None:
        is_too_long = line == 1 and len(unfinished) > LONGEST_LINE
        if is_too_long and (layout := layout_of(decoded(unfinished[: 1 << 16]))):
            raise ValueError(f"{self.name} has a line that is too long, and {layout}")
        super()._check_length(unfinished, line)


def _as_lines(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Latin-1 finds where items end, and leaves their bytes as they were."""
    text, done, closed = next(chunks).decode("latin-1").partition("[")[2], 0, False
    if re.fullmatch(r"\s*\]\s*", text):
        return
    for chunk in itertools.chain([b""], chunks):
        text += chunk.decode("latin-1")
        if not closed:
            items, text, closed = _whole_items(text)
            done += len(items)
            lines = "".join(item.replace("\n", " ").replace("\r", " ") + "\n" for item in items)
            yield lines.encode("latin-1")
        if len(text) > LONGEST_LINE:
            break
    rest = shown(decoded(text.strip()[:200].encode("latin-1")))
    if not closed and len(text) > LONGEST_LINE:
        raise ValueError(
            f"{name}, item {done + 1:,}: it does not end within the limit of {LONGEST_LINE >> 20} "
            f"MB, so it is too long or damaged, at {rest}"
        )
    if not closed:
        raise ValueError(
            f"{name}, item {done + 1:,}: the array is truncated, or is not valid JSON, at {rest}"
        )
    if text.strip():
        raise ValueError(f"{name} goes on after its JSON array ends, with {rest}")


def _whole_items(text: str) -> tuple[list[str], str, bool]:
    """The items, the text that is left over, and whether the array has ended."""
    items: list[str] = []
    decode, at = json.JSONDecoder().raw_decode, len(text) - len(text.lstrip(" \t\r\n"))
    while True:
        try:
            end = decode(text, at)[1]
        except (ValueError, RecursionError):
            return items, text[at:], False
        if not (after := _AFTER_ITEM.match(text, end)):
            return items, text[at:], False
        items.append(text[at:end])
        at = after.end()
        if after[1] == "]":
            return items, text[at:], True
