"""Arrow arrays to the columns of a batch."""

import decimal
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._base.errors import counted, shown
from .._base.types import Array
from .._inputs.arrow import read_arrow
from .._inputs.column import Column
from .._inputs.targets import LabelSets
from .batch import Batch, ColumnKey, ColumnRequest, ReadAs
from .ids import read_ids
from .plain import is_list, members_of, plain, times_as_text
from .times import holds_times
from .zones import UnknownZoneError, cast_to_text

Locate = Callable[[int], str]
# A number as NumPy 2 and PyTorch print it in a list: np.float32(0.1), tensor(0.1, device='cpu').
_SCALAR_REPR = r"(?:(?:np|numpy)\.\w+|tensor|[aA]rray)\('?([^(),']+)'?(?:,\s*\w+=[^()]*)?\)"


def to_batch(
    arrays: dict[str, Any],
    wanted: dict[ColumnKey, ColumnRequest],
    locate: Locate,
    lines: Callable[[], Array],
) -> Batch:
    columns = {key: convert(array, wanted[key], locate) for key, array in arrays.items()}
    return Batch(len(next(iter(arrays.values()))), columns, lambda _, row: locate(row), lines)


def by_row(name: str, first: int, size: int) -> tuple[Locate, Callable[[], Array]]:
    """One row's place, and the numbers of all."""
    rows = range(first + 1, first + size + 1)
    return lambda row: f"{name}, row {rows.start + row:,}", lambda: np.arange(rows.start, rows.stop)


def convert(array: Any, wanted: ColumnRequest, locate: Locate) -> Any:
    column = _converted(array, wanted, locate)
    # Arrow needs halves widened, but a score meets a threshold in its own precision.
    is_half = wanted.option == "--score" and _innermost(array.type) == pa.float16()
    return column.astype(np.float16) if is_half else column


def request_for(array: Any, wanted: ColumnRequest) -> ColumnRequest:
    """Labels that turn out to be times are derived, if the request has a way to."""
    if wanted.derive and wanted.read_as is ReadAs.LABEL and holds_times(plain(array)):
        return wanted._replace(read_as=ReadAs.DERIVED)
    return wanted


def _innermost(kind: Any) -> Any:
    """The type of the values within any lists, dictionaries and extension types."""
    inner = getattr(kind, "storage_type", None) or getattr(kind, "value_type", None)
    return kind if inner is None else _innermost(inner)


def _converted(array: Any, wanted: ColumnRequest, locate: Locate) -> Any:
    if isinstance(array, pa.ChunkedArray):
        chunks = array.chunks or [pa.nulls(0, array.type)]
        array = chunks[0] if len(chunks) == 1 else _joined([plain(each) for each in chunks])
    if wanted.read_as is ReadAs.POSSIBLE_ID:
        return plain(array)
    if wanted.derive and request_for(array, wanted).read_as is ReadAs.DERIVED:
        return wanted.derive(plain(array), locate)
    # The kernel reads the string views of labels as they are.
    if wanted.read_as is not ReadAs.LABEL or array.type != pa.string_view() or array.null_count:
        array = plain(array)
    if wanted.option == "--score" and is_list((array := _with_lists_read(array)).type):
        return _matrix(array, wanted, locate)
    if wanted.read_as is ReadAs.NUMBER:
        return _numbers(array, wanted, locate)
    try:
        return read_ids(array) if wanted.read_as is ReadAs.ID else _labels(array, wanted.option)
    except UnknownZoneError as error:
        raise ValueError(f"{locate(0)}: the column for {wanted.option} {error}") from None
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, TypeError, UnicodeDecodeError):
        raise ValueError(
            f"{locate(0)}: the column for {wanted.option} has type {array.type}, which cannot be "
            "read as text or whole numbers"
        ) from None


def _joined(chunks: list[Any]) -> Any:
    try:
        return pa.concat_arrays(chunks)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # dictionaries that do not unify
        return pa.concat_arrays([chunk.dictionary_decode() for chunk in chunks])


def is_text(kind: Any) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or kind == pa.string_view()


def _labels(array: Any, name: str) -> Column | LabelSets:
    if is_list(array.type):
        starts, flat = members_of(array)
        members = _entries(plain(flat), name).coded()
        absent = array.is_null().to_numpy(False) if array.null_count else None
        return LabelSets(starts, members, len(members.entries), absent)
    return _entries(array, name)


def _entries(array: Any, name: str) -> Column:
    if name not in ("--by", "--groups"):  # a key keeps its unit and zone until it is typed
        array = times_as_text(array)
    kind = array.type
    if pa.types.is_floating(kind) or (array.null_count and not pa.types.is_null(kind)):
        array = array.dictionary_encode()  # by hashing, where NumPy would sort
    column = read_arrow(array, name) or _through_pyarrow(array.dictionary_encode(), name)
    return column if column.dictionary is None else column.mapped(entry_of)


def _through_pyarrow(array: Any, name: str) -> Column:
    """For the types that only it can turn into values, such as times and decimals."""
    values = array.dictionary
    if pa.types.is_nested(values.type):
        raise TypeError
    if pa.types.is_temporal(values.type) or "binary" in str(values.type):
        values = cast_to_text(values)
    codes = array.indices.cast(pa.int64()).fill_null(len(values)).to_numpy()
    return Column.of_entries(name, codes, [*values.to_pylist(), None])


def entry_of(value: Any) -> Any:
    if isinstance(value, float | decimal.Decimal):
        if value != value:
            return None
        if isinstance(value, decimal.Decimal) and value.is_finite() and value == int(value):
            return int(value) if abs(int(value)) < 2**63 else str(int(value))
        return int(value) if abs(float(value)) < 2**63 and value == int(value) else float(value)
    return None if value == "" else value if isinstance(value, int | None) else str(value)


def _with_lists_read(array: Any) -> Any:
    """If its cells spell lists of scores, as Python, JSON and NumPy print them."""
    if not (is_text(array.type) and pc.any(pc.starts_with(array, "[")).as_py()):
        return array
    text = array.cast(pa.string())
    if pc.any(pc.match_substring(text, "(")).as_py():
        text = pc.replace_substring_regex(text, _SCALAR_REPR, r"\1")
    inside = pc.ascii_trim(text, "[] \t\r\n")
    return pc.split_pattern_regex(pc.if_else(pc.equal(inside, ""), None, inside), r"\s*,\s*|\s+")


def _matrix(lists: Any, wanted: ColumnRequest, locate: Locate) -> Array:
    """A row that has no list is all NaN."""
    starts, members = members_of(lists)
    rows = np.flatnonzero(lists.is_valid().to_numpy(False))
    lengths = np.diff(starts)[rows]
    width = int(lengths[0]) if lengths.size else 1
    if (odd := (lengths != width) | (lengths == 0)).any():
        first = int(odd.argmax())
        earlier = f" where an earlier one has {width:,}" if first else ""
        raise ValueError(
            f"{locate(int(rows[first]))}: --score needs a score for each class in every row, but "
            f"this list has {lengths[first]:,}{earlier}"
        )
    scores = _numbers(plain(members), wanted, lambda at: locate(int(rows[at // width])))
    if rows.size == len(lists):
        return scores.reshape(-1, width)
    matrix = np.full((len(lists), width), np.nan, np.result_type(scores, np.float32))
    matrix[rows] = scores.reshape(-1, width)
    return matrix


def read_numbers(array: Any, option: str, locate: Locate) -> Any:
    """Text and decimals as an Arrow array of numbers. Other types pass through."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if is_text(array.type):
        array = _parsed(array.cast(pa.string()), option, locate)
    elif pa.types.is_decimal(array.type):  # a direct cast does not give the nearest float
        array = array.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_null(array.type):
        array = array.cast(pa.float64())
    return array


def _numbers(array: Any, wanted: ColumnRequest, locate: Locate) -> Array:
    array = read_numbers(array, wanted.option, locate)
    values = array.to_numpy(zero_copy_only=False)
    if not array.null_count and values.dtype.kind not in "biuf":
        raise ValueError(
            f"{locate(0)}: the column for {wanted.option} has type {array.type}, not numbers"
        )
    if wanted.option == "--score" and _has_room_for_nan(array, values):
        return values  # it is checked once it is known which rows count
    if array.null_count or (values.dtype.kind == "f" and not np.isfinite(values).all()):
        bad = array.is_null().to_numpy(False) if array.null_count else ~np.isfinite(values)
        row = int(np.argmax(bad))
        found = "an empty cell" if array.null_count else values[row]
        raise ValueError(
            f"{locate(row)}: {wanted.option} needs a finite number, but has {found} "
            f"({counted(np.count_nonzero(bad), 'such cell')} in the {len(array):,} rows around it)"
        )
    return values


def _has_room_for_nan(array: Any, values: Array) -> bool:
    """Integers with empty cells have become floats, which must not have rounded them."""
    if values.dtype.kind != "f":
        return False
    return pa.types.is_floating(array.type) or not (np.abs(values) >= 2**53).any()


def _parsed(text: Any, option: str, locate: Locate) -> Any:
    if option == "--count" and (row := pc.index(pc.ends_with(text, ".000"), True).as_py()) >= 0:
        raise ValueError(
            f"{locate(row)}: --count has {shown(text[row].as_py())}, whose point could mark "
            "thousands or decimals; save the column as plain whole numbers"
        )
    for kind in (pa.int64(), pa.float64()):
        if _casts(text[:64], kind):  # a cast that fails is slow
            try:
                return text.cast(kind)
            except pa.ArrowInvalid:
                pass
    written = pc.utf8_trim_whitespace(text)
    has_comma = pc.match_substring(written, ",")
    if pc.any(has_comma).as_py():
        could_be_thousands = pc.match_substring_regex(written, r"^[+-]?[1-9][0-9]{0,2},[0-9]{3}$")
        decimal_comma = pc.any(pc.and_not(has_comma, could_be_thousands)).as_py()
        if not decimal_comma or pc.any(pc.match_substring(written, ".")).as_py():
            row = pc.index(has_comma, True).as_py()
            raise ValueError(
                f"{locate(row)}: {option} has {shown(written[row].as_py())}, whose comma "
                "could mark thousands or decimals; save the column without thousands separators, "
                "and with one decimal mark"
            )
    text = pc.replace_substring(pc.if_else(pc.equal(written, ""), None, written), ",", ".")
    for kind in (pa.int64(), pa.float64()):
        if _casts(text, kind):
            return text.cast(kind)
    good, bad = 0, len(text)  # lengths of a start that can be read, and of one that cannot
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if _casts(text[good:middle], pa.float64()) else (good, middle)
    raise ValueError(
        f"{locate(good)}: {option} needs a number, but has {shown(written[good].as_py())}"
    )


def _casts(text: Any, kind: Any) -> bool:
    try:
        text.cast(kind)
    except pa.ArrowInvalid:
        return False
    return True
