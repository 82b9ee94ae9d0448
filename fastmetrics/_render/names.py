"""Users' names, made safe to show and short enough to fit."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

_JOINERS = "\u200c\u200d"  # invisible, but part of Persian spelling and of emoji
_SHORT_PATH = 16


def _needs_escape(char: str) -> bool:
    if ord(char) & 0xFFFE == 0xFFFE:  # not a character, and XML forbids it
        return True
    return unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp") and char not in _JOINERS


def visible(text: str) -> str:
    """With escapes for the characters that would move the cursor or reorder the line."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _needs_escape(char) else char for char in text)


def cells_wide(text: str) -> int:
    """In a terminal."""
    if text.isascii():
        return len(text)
    marks = sum(unicodedata.category(char) in ("Mn", "Me", "Cf") for char in text)
    return len(text) - marks + sum(unicodedata.east_asian_width(char) in "WF" for char in text)


def _shortened(text: str, most: int) -> str:
    """Keeps both ends, as long names often share their start."""
    short, kept = text, most - 1
    while cells_wide(short) > most and kept > 0:
        short, kept = f"{text[: (kept + 1) // 2]}…{text[len(text) - kept // 2 :]}", kept - 1
    return short


def _shared_start(names: Sequence[Sequence[str]]) -> int:
    differing = (at for at, own in enumerate(zip(*names, strict=False)) if len(set(own)) > 1)
    return next(differing, min(map(len, names)))


def brief_paths(paths: list[str]) -> list[str]:
    """Long ones lose the folders and the extensions that all share, if that keeps them apart."""
    if max(map(len, paths)) <= _SHORT_PATH:
        return paths
    parts = [re.split(r"(?<=[/\\])|(?=[/\\])|(?=\.[A-Za-z])", path) for path in paths]
    parts = [own[_shared_start(parts) :] for own in parts]
    brief = ["".join(own[: len(own) - _shared_start([p[::-1] for p in parts])]) for own in parts]
    return brief if all(brief) and len(set(brief)) == len(paths) else paths


def _around_the_difference(names: list[str], most: int) -> list[str]:
    """With what they all start and end with cut down to a few characters."""
    start = _shared_start(names)
    end = _shared_start([name[start:][::-1] for name in names])
    for context in range(most // 2, 0, -1):  # some characters are two cells wide
        first, after = max(start - context, 0), max(end - context, 0)
        head, tail = "…" if first else "", "…" if after else ""
        cut = [head + name[first : len(name) - after] + tail for name in names]
        if max(map(cells_wide, cut)) <= most:
            break
    return [_shortened(name, most) for name in cut]


def short_names(names: Iterable[str], most: int) -> dict[str, str]:
    """For each name, a visible form of at most that width, which no other name has."""
    short = {name: _shortened(visible(name), most) for name in names}
    for alike in _look_alikes(short):
        apart = _around_the_difference(list(map(visible, alike)), most)
        short |= zip(alike, apart, strict=True)
    numbered = (name for alike in _look_alikes(short) for name in alike)
    for number, name in enumerate(numbered, 1):
        short[name] = f"{_shortened(short[name], most - len(str(number)) - 2)} #{number}"
    return short


def _look_alikes(short: dict[str, str]) -> list[list[str]]:
    by_form = defaultdict(list)
    for name, form in short.items():
        by_form[form].append(name)
    return [names for names in by_form.values() if len(names) > 1]


def name_lines(name: str, width: int) -> list[str]:
    """Broken between its words, for a narrow column. A word may be twice as wide before it is."""
    lines = [""]
    for word in re.findall(rf"[^ _/-]{{1,{2 * width}}}[ _/-]*|[ _/-]+", name):
        if lines[-1] and cells_wide(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]


def name_of(label: Any) -> str:
    return "(no prediction)" if label is None else str(label) or "(empty)"


def in_declared_order(slices: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """They stay as they are unless each has a `place`."""
    return sorted(slices, key=lambda each: each.get("place", 0))


def key_cells(key: dict[str, Any]) -> list[str]:
    return ["(empty)" if value is None else str(value) for value in key.values()]


def first_few(names: list[str], most: int, sign_of_more: str = "...") -> str:
    return "; ".join([*names[:most], sign_of_more] if len(names) > most else names)


def slice_name(key: dict[str, Any]) -> str:
    return ", ".join(map("=".join, zip(key, key_cells(key), strict=True)))
