"""A report as plain text, within a terminal's width, so that no figure is split between lines."""

from collections.abc import Iterator, Sequence

from .document import Block, Facts, Grid, Verdict, Warnings
from .names import cells_wide, short_names, visible

USUAL_WIDTH = 80
_GAP = "  "
_NAME_WIDTHS = (60, 48, 40, 34, 28, 24, 20, 16, 12, 8)
_READABLE_NAME = 28  # a table is split in parts before its names get shorter than this
_LONGEST_HEADING = 40

Column = list[str]


def as_plain_text(blocks: Sequence[Block], width: int | None = None) -> str:
    """With no width known, each warning keeps to one line, where a search finds it."""
    room = width or USUAL_WIDTH
    names = _fitting_names([block for block in blocks if isinstance(block, Grid)], room)

    def lines(block: Block) -> list[str]:
        match block:
            case str():
                return _wrapped(block, room)
            case Verdict(_, headline, reasons):
                indented = (line for each in reasons for line in _wrapped(each, room, "- "))
                return [*_wrapped(headline, room), *indented]
            case Warnings(notes):
                return [line for note in notes for line in _wrapped(note, width, "Warning: ")]
            case Facts(title, rows):
                indent = max(len(name) for name, _ in rows)
                each = (_wrapped(text, room, f"{_GAP}{name:{indent}}{_GAP}") for name, text in rows)
                return [title, *(line for part in each for line in part)]
            case Grid():
                return [*(_wrapped(block.title, room) if block.title else ()), *table(block)]
        return []

    def table(grid: Grid) -> Iterator[str]:
        for number, part in enumerate(_parts(_columns(grid, names), grid.names, room)):
            yield from [""] * bool(number)
            yield from (_GAP.join(row).rstrip() for row in zip(*part, strict=True))

    return "\n\n".join("\n".join(found) for block in blocks if (found := lines(block))) + "\n"


def _wrapped(text: str, width: int | None, start: str = "") -> list[str]:
    """Breaks only at spaces, so a long path stays whole."""
    first, *words = visible(text).split(" ")
    lines = [start + first]
    for word in words:
        if width and word and cells_wide(f"{lines[-1]} {word}") > width:
            lines.append(" " * len(start) + word)
        else:
            lines[-1] += f" {word}"
    return lines


def _fitting_names(grids: list[Grid], width: int) -> dict[str, str]:
    """A name is shortened in the same way in every table of a report."""
    names = [
        cell
        for grid in grids
        for row in [grid.headings, *grid.rows]
        for cell in row[: grid.names]
        if isinstance(cell, str)
    ]
    for most in _NAME_WIDTHS:
        short = short_names(names, most)
        tables = [_parts(_columns(grid, short), grid.names, width) for grid in grids]
        fits = all(_width(part) <= width for parts in tables for part in parts)
        if fits and (most <= _READABLE_NAME or not any(parts[1:] for parts in tables)):
            break
    return short if fits else short_names(names, _READABLE_NAME)  # no cut would help


def _columns(grid: Grid, names: dict[str, str]) -> list[Column]:
    """Each with its heading and rule, and padded to one width."""
    headings = short_names(grid.headings[grid.names :], _LONGEST_HEADING)

    def column(at: int) -> Column:
        is_name, heading = at < grid.names, grid.headings[at]
        texts = [names[heading] if is_name else headings[heading]] + [
            names[cell] if is_name and isinstance(cell, str) else visible(str(cell))
            for cell in (row[at] for row in grid.rows)
        ]
        width = max(map(cells_wide, texts))
        # Values line up, whether or not an interval follows each.
        left = is_name or any(getattr(row[at], "doubt", "") for row in grid.rows)
        spaces = [" " * (width - cells_wide(text)) for text in texts]
        padded = [t + s if left else s + t for t, s in zip(texts, spaces, strict=True)]
        return [padded[0], "-" * width, *padded[1:]]

    return list(map(column, range(len(grid.headings))))


def _width(columns: list[Column]) -> int:
    return len(_GAP.join(column[1] for column in columns))


def _parts(columns: list[Column], names: int, width: int) -> list[list[Column]]:
    """A table that is too wide goes on below, with its names repeated."""
    parts = [columns[: names + 1]]
    for column in columns[names + 1 :]:
        if _width([*parts[-1], column]) > width:
            parts.append(columns[:names])
        parts[-1].append(column)
    return parts
