"""Arrow's many layouts and extension types, reduced to the few that are converted."""

import importlib
import json
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._base.types import Array
from .._inputs.keys import spell_duration
from .zones import cast_to_text

_CLOCK = r"^((?:\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d)(?:(\.\d*[1-9])0*|\.0+)(Z?)$"


class _Unregistered(pa.ExtensionType):  # type: ignore[misc]
    """An extension type that pyarrow knows only as a field's metadata."""

    def __init__(self, storage: Any, name: str, details: bytes) -> None:
        self._details = details
        super().__init__(storage, name)

    def __arrow_ext_serialize__(self) -> bytes:
        return self._details

    @classmethod
    def __arrow_ext_deserialize__(cls, storage: Any, details: bytes) -> "_Unregistered":
        return cls(storage, "unregistered", details)


def as_declared(array: Any, field: Any) -> Any:
    """With the meaning that its field's metadata gives it, whatever has been imported."""
    metadata = field.metadata or {}
    name = metadata.get(b"ARROW:extension:name")
    if name is None or isinstance(array.type, pa.BaseExtensionType):
        return array
    if pa.types.is_dictionary(array.type):
        return _with_dictionary(array, as_declared(array.dictionary, field))
    return _extension(array, name.decode(), metadata.get(b"ARROW:extension:metadata", b""))


def plain(array: Any) -> Any:
    """The same values with no runs, views or extension types, and durations as text."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        details = getattr(kind, "__arrow_ext_serialize__", bytes)()
        return _extension(array.storage, kind.extension_name, details)
    if pa.types.is_dictionary(kind):
        values = plain(array.dictionary)
        return array if values.type == kind.value_type else _with_dictionary(array, values)
    if pa.types.is_run_end_encoded(kind):
        first, runs = array.find_physical_offset(), array.find_physical_length()
        ends = array.run_ends.slice(first, runs).to_numpy().astype(np.int64) - array.offset
        lengths = np.diff(np.minimum(ends, len(array)), prepend=0)
        return plain(array.values.slice(first, runs)).take(np.arange(runs).repeat(lengths))
    if kind in (pa.string_view(), pa.binary_view()):
        flat = pa.large_string() if kind == pa.string_view() else pa.large_binary()
        try:
            return array.cast(flat)
        except pa.ArrowNotImplementedError:  # before pyarrow 18
            return pa.array(array.to_pylist(), flat)
    if pa.types.is_fixed_size_binary(kind):
        return array.cast(pa.large_binary())
    if pa.types.is_float16(kind):
        return array.cast(pa.float32())
    if pa.types.is_decimal(kind) and kind.bit_width < 128:
        return array.cast(pa.decimal128(kind.precision, kind.scale))
    if pa.types.is_duration(kind):
        return _spelled(
            array.view(pa.int64()), lambda ticks: spell_duration(np.timedelta64(ticks, kind.unit))
        )
    return array


def _with_dictionary(array: Any, values: Any) -> Any:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    return pa.DictionaryArray.from_arrays(array.indices, values)


def _spelled(array: Any, spell: Callable[[Any], str]) -> Any:
    """As text, with one call for each distinct value."""
    coded = array.dictionary_encode()
    words = pa.array(map(spell, coded.dictionary.to_pylist()), pa.string())
    return _with_dictionary(coded, words)


def _extension(storage: Any, name: str, details: bytes) -> Any:
    if name == "arrow.uuid":
        return _spelled(storage, lambda value: str(uuid.UUID(bytes=value)))
    if name == "arrow.bool8":
        return storage.cast(pa.bool_())
    if name not in ("pandas.period", "pandas.interval"):
        return plain(storage)
    try:
        pandas = importlib.import_module("pandas")
    except ImportError:
        raise ValueError(f"a column of type {name} needs pandas: pip install pandas") from None
    settings = json.loads(details)
    if name == "pandas.period":
        return _spelled(storage, lambda at: str(pandas.Period(ordinal=at, freq=settings["freq"])))
    left, right = (side.dictionary_encode() for side in storage.flatten())
    lefts, rights = left.dictionary.to_pandas().tolist(), right.dictionary.to_pandas().tolist()
    pairs = pc.add(pc.multiply(left.indices.cast(pa.int64()), len(rights)), right.indices)

    def spell(pair: int) -> str:
        low, high = divmod(pair, len(rights))
        return str(pandas.Interval(lefts[low], rights[high], settings["closed"]))

    return _spelled(pairs, spell)


def times_as_text(array: Any) -> Any:
    """One spelling for a time, whatever its unit and zone. Other types pass through."""
    kind = array.type
    if pa.types.is_dictionary(kind) and pa.types.is_temporal(kind.value_type):
        return _with_dictionary(array, times_as_text(array.dictionary))
    if not (pa.types.is_timestamp(kind) or pa.types.is_time(kind)):
        return array
    if getattr(kind, "tz", None):
        array = array.cast(pa.timestamp(kind.unit, "UTC"))
    coded = array.dictionary_encode()
    return _with_dictionary(coded, without_idle_zeros(cast_to_text(coded.dictionary)))


def without_idle_zeros(text: Any) -> Any:
    """Times lose the zeros that end their fraction of a second; other text is kept."""
    if not pc.any(pc.match_substring(text, ":")).as_py():
        return text
    return pc.replace_substring_regex(text, _CLOCK, r"\1\2\3")


def is_list_view(kind: Any) -> bool:
    return pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind)


def is_list(kind: Any) -> bool:
    tests = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list, is_list_view)
    return any(test(kind) for test in tests)


def members_of(lists: Any) -> tuple[Array, Any]:
    """Where each row's members start and the last row's end, and the members end to end."""
    sizes = lists.sizes if is_list_view(lists.type) else pc.list_value_length(lists)
    lengths = pc.if_else(lists.is_valid(), sizes, 0).to_numpy()
    starts = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    return starts, as_declared(lists.flatten(), lists.type.value_field)
