"""A report as plain text, within a terminal's width, so that no figure is split between lines."""

from collections.abc import Iterator, Sequence

from .bands import bands
from .document import Block, Cell, Facts, Grid, Mark, Title, Verdict, Warnings
from .names import cells_wide, name_lines, short_names, visible

USUAL_WIDTH = 80
_GAP = "  "
_NAME_WIDTHS = (60, 48, 40, 34, 28, 24, 20, 16, 12, 8)
_READABLE_NAME = 20  # a table is split in two before its names get shorter than this
_BRIEFEST_NAME = 16  # and in more parts before they get shorter than this
_LONGEST_HEADING = 40
_HEADING_LINE = 10  # of a lead
_SIGNS: dict[Mark, str] = {"best": "^", "tied": "=", "": " "}  # a star marks a rough interval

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
            rows = (_GAP.join(row).rstrip() for row in zip(*part, strict=True))
            # The headings of this part may take fewer lines than those of another.
            yield from filter(None, rows) if grid.role == "lead" else rows
        for sentence in grid.legend_with({mark: f"{sign} marks" for mark, sign in _SIGNS.items()}):
            yield from _wrapped(sentence, room)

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
    # A lead goes on in parts whatever its names are, so it must not cost the others theirs.
    grids = [grid for grid in grids if grid.role != "lead"]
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
    if grid.role == "lead":
        return _lead_columns(grid, names, headings)

    def column(at: int) -> Column:
        is_name, heading = at < grid.names, grid.headings[at]
        texts = [names[heading] if is_name else headings[heading]] + [
            names[cell] if is_name and isinstance(cell, str) else visible(str(cell))
            for cell in (row[at] for row in grid.rows)
        ]
        # Values line up, whether or not an interval follows each.
        left = is_name or any(getattr(row[at], "doubt", "") for row in grid.rows)
        return _ruled(texts[:1], texts[1:], left=left)

    return list(map(column, range(len(grid.headings))))


def _lead_columns(grid: Grid, names: dict[str, str], headings: dict[str, str]) -> list[Column]:
    """Its headings take several lines, so that more of its columns fit side by side."""
    tops = [[names[each]] for each in grid.headings[: grid.names]]
    tops += [name_lines(headings[each], _HEADING_LINE) for each in grid.headings[grid.names :]]
    height = max(map(len, tops))
    columns = []
    for at, top in enumerate(tops):
        cells, is_name = [row[at] for row in grid.rows], at < grid.names
        texts = [names[str(cell)] for cell in cells] if is_name else _marked(cells)
        columns.append(_ruled([""] * (height - len(top)) + top, texts, left=is_name))
    return columns


def _marked(column: Sequence[str | Cell]) -> list[str]:
    """What follows each figure is padded, so that the figures line up on the right."""
    cells = [cell if isinstance(cell, Cell) else Cell(cell) for cell in column]
    tails = [f"{_SIGNS[cell.mark]} {cell.doubt}".rstrip() for cell in cells]
    width = max(map(len, tails))
    return [cell.text + tail.ljust(width) for cell, tail in zip(cells, tails, strict=True)]


def _ruled(heading: list[str], texts: list[str], *, left: bool) -> Column:
    width = max(map(cells_wide, heading + texts))

    def padded(text: str) -> str:
        spaces = " " * (width - cells_wide(text))
        return text + spaces if left else spaces + text

    return [*map(padded, heading), "-" * width, *map(padded, texts)]


def _width(columns: list[Column]) -> int:
    return cells_wide(_GAP.join(column[0] for column in columns))


def _parts(columns: list[Column], names: int, width: int) -> list[list[Column]]:
    widths = [cells_wide(column[0]) for column in columns]
    return [[columns[at] for at in band] for band in bands(widths, names, len(_GAP), width)]
