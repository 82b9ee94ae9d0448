"""The one description of a report, whatever its format. Every string in it is plain text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from .numbers import ROUGH

Tone = Literal["", "good", "bad", "unsure"]
Mark = Literal["", "best", "tied"]  # each format has its own sign for these, and none is a colour


class Cell(NamedTuple):
    """Words or a figure that must be shown whole. A bare string may be a name, and be shortened."""

    text: str
    doubt: str = ""  # the figure's interval or bounds
    tone: Tone = ""
    mark: Mark = ""

    def __str__(self) -> str:
        return f"{self.text} {self.doubt}" if self.doubt else self.text


class Grid(NamedTuple):
    """A table. Its first `names` columns hold words, and the others figures.

    A page shows the "headline" figures as cards, and Markdown folds a long "breakdown" or "detail"
    away. A "lead" has users' names for headings, and may be very wide. LaTeX takes that alone, or
    else all but the details. The `legend` says what each mark means; with no mark, it is a remark.
    """

    title: str
    headings: list[str]
    rows: Sequence[Sequence[str | Cell]]
    names: int = 1
    role: Literal["lead", "headline", "main", "breakdown", "detail"] = "detail"
    legend: Sequence[tuple[Mark, str]] = ()

    def legend_with(self, signs: Mapping[Mark, str]) -> list[str]:
        """Its sentences, given what a format calls each mark."""
        return [f"{signs[mark]} {text}" if mark else text for mark, text in self.legend]

    @property
    def has_rough_interval(self) -> bool:
        cells = (cell for row in self.rows for cell in row)
        return any(isinstance(cell, Cell) and cell.doubt.endswith(ROUGH) for cell in cells)


class Title(NamedTuple):
    text: str


class Verdict(NamedTuple):
    tone: Tone
    headline: str
    reasons: Sequence[str] = ()


class Warnings(NamedTuple):
    notes: Sequence[str]


class Facts(NamedTuple):
    title: str
    rows: Sequence[tuple[str, str]]


class Chart(NamedTuple):
    description: str  # for those who cannot see it
    inches: tuple[float, float]
    draw: Callable[[Any], Any]  # on a matplotlib Axes


class Charts(NamedTuple):
    """Shown side by side. Only pages and pictures have them, so they are made on demand."""

    title: str
    caption: str
    make: Callable[[], list[Chart]]


Block = Title | Verdict | Warnings | Facts | Grid | Charts | str  # a string is a paragraph


def footnoted(blocks: list[Block], *, grouped: bool) -> list[Block]:
    """Explains the mark of a rough interval, under the first table that has one."""
    cause = f"the counts say too little, as with few {'groups' if grouped else 'rows'} or mistakes"
    note = f"{ROUGH} a rough interval: {cause}"
    for after, block in enumerate(blocks, 1):
        if isinstance(block, Grid) and block.has_rough_interval:
            return [*blocks[:after], note, *blocks[after:]]
    return blocks


def filled(blocks: Iterable[Block | None]) -> list[Block]:
    """Without those that have nothing to say."""

    def content(block: Block | None) -> object:
        if isinstance(block, Warnings):
            return block.notes
        return block.rows if isinstance(block, Grid | Facts) else block

    return [block for block in blocks if block is not None and content(block)]
