"""Splits a table that is too wide into bands, one below another, each with the names repeated."""

from collections.abc import Sequence


def bands(widths: Sequence[int], names: int, gap: int, room: int) -> list[list[int]]:
    """The columns of each. The first `names` are in all, and each has at least one more."""

    def fits(band: list[int]) -> bool:
        return sum(widths[at] + gap for at in band) - gap <= room

    repeated, columns = list(range(names)), list(range(len(widths)))
    found = [columns[: names + 1]]
    for at in columns[names + 1 :]:
        if not fits([*found[-1], at]):
            found.append(repeated.copy())
        found[-1].append(at)
    # A lone last column takes its neighbour along.
    is_lone = len(found) > 1 and len(found[-1]) == names + 1 and len(found[-2]) > names + 2
    if is_lone and fits(last := repeated + columns[-2:]):
        found[-2:] = found[-2][:-1], last
    return found


def even_bands(widths: Sequence[int], names: int, gap: int, room: int) -> list[list[int]]:
    """No more of them, but about equally full."""
    fewest = len(bands(widths, names, gap, room))
    while room > 0 and fewest > 1 and len(bands(widths, names, gap, room - gap)) == fewest:
        room -= gap
    return bands(widths, names, gap, room)
