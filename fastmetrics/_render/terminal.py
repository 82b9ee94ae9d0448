"""A report as plain text, within a terminal's width, so that no figure is split between lines."""

from collections.abc import Iterator, Sequence

from .document import Block, Facts, Grid, Title, Verdict, Warnings
from .names import cells_wide, short_names, visible

USUAL_WIDTH = 80
_GAP = "  "
_NAME_WIDTHS = (60, 48, 40, 34, 28, 24, 20, 16, 12, 8)
_READABLE_NAME = 20  # a table is split in two before its names get shorter than this
_BRIEFEST_NAME = 16  # and in more parts before they get shorter than this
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
            case Title(text):
                wrapped = _wrapped(text, room)
                return [*wrapped, "=" * max(map(cells_wide, wrapped))]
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
            if number:
                yield ""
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
    """The longest that give the fewest parts. A name has one form in all tables of a report."""
    names = [
        cell
        for grid in grids
        for row in [grid.headings, *grid.rows]
        for cell in row[: grid.names]
        if isinstance(cell, str)
    ]
    by_parts: dict[int, dict[str, str]] = {}
    for most in _NAME_WIDTHS:
        short = short_names(names, most)
        tables = [_parts(_columns(grid, short), grid.names, width) for grid in grids]
        parts = [part for table in tables for part in table]
        if all(_width(part) <= width for part in parts):
            by_parts.setdefault(len(parts), short)
        least = _BRIEFEST_NAME if any(table[2:] for table in tables) else _READABLE_NAME
        if len(grids) in by_parts or (by_parts and most <= least):
            break
    return by_parts[min(by_parts)] if by_parts else short_names(names, _READABLE_NAME)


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
    if len(parts) > 1 and len(parts[-1]) == names + 1 and len(parts[-2]) > names + 2:
        # A lone last column takes its neighbour along.
        last = [*columns[:names], *columns[-2:]]
        if _width(last) <= width:
            parts[-2:] = parts[-2][:-1], last
    return parts
