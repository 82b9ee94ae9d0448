"""What every reader hands on, and how a column is asked for."""

import enum
import functools
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._base.errors import check_flag, check_integer, listed, shown
from .._base.notes import Notes
from .._base.types import Array
from .._inputs.orders import Order

BATCH_ROWS = 1 << 19
# A column's name, or its number from 1; None is the only column there is.
Ref = str | int | None
ColumnKey = Any  # whatever the caller asks for a column under


class ReadAs(enum.Enum):
    LABEL = enum.auto()  # read as a Column of entries, or as LabelSets
    NUMBER = enum.auto()  # as finite numbers; scores may be NaN, and lists of them are a matrix
    ID = enum.auto()  # as an Arrow array of strings or of int64
    POSSIBLE_ID = enum.auto()  # nobody named it, so it is never an error: an Arrow array, or nulls
    DERIVED = enum.auto()  # as whatever the request's `derive` makes of an Arrow array
    FILE = enum.auto()  # no column, but each row's file: a Column that is named for the file's unit
    LINE = enum.auto()  # nor is this, but each row's number there, as messages give it


ORIGINS = (ReadAs.FILE, ReadAs.LINE)


@dataclass(frozen=True)
class Format:
    """What the user has said of the files' layout, where None leaves it to be worked out; and the
    notes that readers make on what they leave out or assume."""

    delimiter: str | None = None
    header: bool | None = None
    multilabel: bool | None = None
    encoding: str | None = None
    escape: str | None = None
    class_axis: int | None = None
    entities: bool = False
    ignore: Any = None  # with which an array of 0 and 1 may still be multilabel
    notes: Notes = field(default_factory=Notes)

    def __post_init__(self) -> None:
        for name in ("header", "multilabel"):
            if getattr(self, name) is not None:
                check_flag(name, getattr(self, name))
        check_flag("entities", self.entities)
        if self.class_axis is not None:
            check_integer("class_axis", self.class_axis, -64)
        for name in ("delimiter", "escape"):
            given = getattr(self, name)
            if given is not None and not (
                isinstance(given, str) and re.fullmatch("[\t !#-~]", given)
            ):
                raise ValueError(f"--{name} must be one ASCII character, not {shown(given)}")


class ColumnRequest(NamedTuple):
    ref: Ref
    read_as: ReadAs
    option: str  # that named it
    unsplit: str | None = None  # the text that named it, which may itself be a column's name
    # Takes an Arrow array and a function that locates a row. Of labels, it gets only times.
    derive: Callable[[Any, Callable[[int], str]], Any] | None = None


def _only(column: Any, rows: Array | slice) -> Any:
    is_arrow = hasattr(column, "__arrow_c_array__")
    return column.take(rows) if is_arrow and not isinstance(rows, slice) else column[rows]


class Batch(NamedTuple):
    size: int
    columns: dict[ColumnKey, Any]
    locate: Callable[[ColumnKey, int], str]  # from a column's key and a row, its file and line
    lines: Callable[[], Array] | None = None  # from a reader: each row's number in `locate`
    orders: Sequence[tuple[ColumnKey, Order]] = ()  # from a reader: what its columns declare

    def only(self, rows: Array | slice) -> "Batch":
        numbers = range(self.size)[rows] if isinstance(rows, slice) else rows
        columns = {key: _only(column, rows) for key, column in self.columns.items()}
        locate = self.locate
        return Batch(len(numbers), columns, lambda key, row: locate(key, int(numbers[row])))

    def beside(self, other: "Batch") -> "Batch":
        def locate(key: ColumnKey, row: int) -> str:
            return (other if key in other.columns else self).locate(key, row)

        return Batch(self.size, self.columns | other.columns, locate)


# Reads a batch. Readers yield these in order, so that any thread can do the decoding.
Piece = Callable[[], Batch]


class SmallPiece(functools.partial[Batch]):
    """Takes less time to read than to hand to another thread."""


class Reader:
    """One file or table."""

    name: str
    columns: list[str]
    shape: tuple[int, ...] | None = None  # of an array
    is_small = False
    unit = "row"  # what messages number
    _index: "ColumnIndex | None" = None

    def pieces(self, wanted: dict[ColumnKey, ColumnRequest]) -> Iterator[Piece]:
        raise NotImplementedError

    def progress(self) -> float:
        """The share that has been handed out; 0 if that is not known."""
        raise NotImplementedError

    def find(self, ref: Ref) -> int | None:
        if self._index is None or self._index.width != len(self.columns):  # JSON's keys can grow
            self._index = ColumnIndex(self.columns, self.name)
        return self._index.find(ref)

    def could_be_id(self, name: str) -> bool:
        """Whether just one column has this name, and it holds text, numbers or times."""
        try:
            place = self.find(name) if name in self.columns else None
            return place is not None and self.columns[place] == name and self._is_scalar(place)
        except ValueError:
            return False

    def stores_alike(self, name: str, other: "Reader", others_name: str) -> bool:
        """Whether two columns that could be ids are seen to be equal without decoding them."""
        return False

    def _is_scalar(self, place: int) -> bool:
        return False

    def indices(self, wanted: dict[ColumnKey, ColumnRequest]) -> dict[ColumnKey, int]:
        indices = {}
        for key, column in wanted.items():
            if (place := self.find(column.ref)) is None:
                raise no_such_column(self.name, self.columns, column)
            indices[key] = place
        return indices


def number_of(ref: Ref) -> int | None:
    if isinstance(ref, str):
        return int(ref) if ref.isascii() and ref.isdecimal() and len(ref) < 10 else None
    return ref


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class ColumnIndex:
    """Finds any number of columns for the cost of one pass over the names."""

    def __init__(self, names: Sequence[str], source: str) -> None:
        self.width, self._source = len(names), source
        self._indices: dict[Callable[[str], str], dict[str, list[int]]] = {str: {}, folded: {}}
        for spelling, indices in self._indices.items():
            for place, name in enumerate(names):
                indices.setdefault(spelling(name), []).append(place)

    def find(self, ref: Ref) -> int | None:
        """By exact name, then ignoring case and stray spaces, then by number."""
        if ref is None:
            return 0 if self.width == 1 else None
        for spelling, indices in self._indices.items() if isinstance(ref, str) else ():
            matches = indices.get(spelling(str(ref)), [])
            if len(matches) > 1:
                raise ValueError(
                    f"{self._source} has {len(matches)} columns named {shown(ref)}; give the one "
                    f"meant by number: {' or '.join(str(place + 1) for place in matches)}"
                )
            if matches:
                return matches[0]
        number = number_of(ref)
        return number - 1 if number is not None and 1 <= number <= self.width else None


def find_column(names: Sequence[str], ref: Ref, source: str) -> int | None:
    return ColumnIndex(names, source).find(ref) if names else None


def no_such_column(source: str, names: Sequence[str], column: ColumnRequest) -> ValueError:
    there = f"its columns are {listed(names, 40)}" if names else "it has none"
    if column.ref is None:
        return ValueError(f"{source}: say which column is meant with {column.option}; {there}")
    counting = "" if number_of(column.ref) is None else ", numbered from 1"
    return ValueError(
        f"{source} has no column {shown(column.ref)} for {column.option}; {there}{counting}"
    )
