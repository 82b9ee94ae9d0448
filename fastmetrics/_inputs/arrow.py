"""Columns of pyarrow, polars and pandas through the Arrow C interface, without importing them."""

from itertools import groupby
from typing import Any

import numpy as np

from .. import _core
from .._base.types import Array
from .._core import ArrowChunk
from .column import Column, check_codes, end_to_end

_NUMBERS = {"c": "i1", "s": "i2", "i": "i4", "l": "i8", "e": "f2", "f": "f4", "g": "f8"}
_NUMBERS |= {"C": "u1", "S": "u2", "I": "u4", "L": "u8"}
_OFFSETS = {"u": "i4", "U": "i8", "z": "i4"}
_TEXT = {"u", "U", "vu"}
_READABLE = {*_NUMBERS, *_TEXT, "b", "n"}


def read_arrow(source: Any, name: str) -> Column | None:
    """A null is the entry None. Gives None for a type that is not read here, such as a date."""
    if hasattr(getattr(source, "type", None), "extension_name"):
        return None
    try:
        chunks = _core.arrow_chunks(source)
        values = [chunk.dictionary or chunk for chunk in chunks]
        if any(each.format not in _READABLE or each.dictionary for each in values):
            return None
        chunks = [chunk for chunk in chunks if chunk.length]
        if not chunks:
            return Column(name, np.empty(0, np.int64))
        if chunks[0].dictionary is not None:  # the chunks may differ in their dictionaries
            runs = groupby(chunks, _dictionary_memory)
            return end_to_end([_with_one_dictionary(list(run), name) for _, run in runs])
        if chunks[0].format == "n":
            return Column.filled(name, sum(chunk.length for chunk in chunks), None)
        if chunks[0].format in _TEXT:
            column = read_bytes(chunks, name).mapped(bytes.decode)
        else:
            column = Column(name, _joined([_numbers(chunk) for chunk in chunks]))
        return _with_nulls(column, chunks)
    except (_core.Unreadable, UnicodeDecodeError) as error:
        raise ValueError(f"{name} is not a valid Arrow array: {error}") from None


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _buffer(chunk: ArrowChunk, index: int, dtype: str, start: int, stop: int) -> Array:
    if start == stop:
        return np.empty(0, dtype)
    memory = chunk.buffer(index, stop * np.dtype(dtype).itemsize)
    if memory is None:
        raise _core.Unreadable("one of its buffers is missing")
    return np.require(np.frombuffer(memory, dtype)[start:], requirements="A")


def _bits(chunk: ArrowChunk, index: int) -> Array:
    first, skip = divmod(chunk.offset, 8)
    packed = _buffer(chunk, index, "u1", first, first + (skip + chunk.length + 7) // 8)
    return np.unpackbits(packed, bitorder="little")[skip : skip + chunk.length].view(bool)


def _has_nulls(chunk: ArrowChunk) -> bool:
    # A count of -1 means that the producer did not count.
    return chunk.format == "n" or (chunk.null_count != 0 and chunk.buffer(0, 0) is not None)


def _nulls(chunk: ArrowChunk) -> Array:
    if chunk.format == "n" or not _has_nulls(chunk):
        return np.full(chunk.length, chunk.format == "n")
    return ~_bits(chunk, 0)


def _numbers(chunk: ArrowChunk) -> Array:
    if chunk.format == "b":
        return _bits(chunk, 1)
    return _buffer(chunk, 1, _NUMBERS[chunk.format], chunk.offset, chunk.offset + chunk.length)


def _data_of_views(chunk: ArrowChunk) -> list[Array]:
    # After the validity bits and the views come the data buffers, then their sizes.
    sizes = _buffer(chunk, chunk.n_buffers - 1, "i8", 0, chunk.n_buffers - 3).tolist()
    return [_buffer(chunk, 2 + index, "u1", 0, size) for index, size in enumerate(sizes)]


def read_bytes(chunks: list[ArrowChunk], name: str) -> Column:
    encoder = _core.TextEncoder()
    return Column.of_entries(name, encode_text(chunks, encoder), encoder.words())


def encode_text(chunks: list[ArrowChunk], encoder: _core.TextEncoder) -> Array:
    """The codes of strings or bytes, nulls aside."""
    codes = np.empty(sum(chunk.length for chunk in chunks), np.uint32)
    done = 0
    for chunk in filter(lambda chunk: chunk.length, chunks):
        start, stop = chunk.offset, chunk.offset + chunk.length
        out = codes[done : done + chunk.length]
        if chunk.format == "vu":
            views = _buffer(chunk, 1, "u1", 16 * start, 16 * stop)
            encoder.encode_views(views, _data_of_views(chunk), out)
        else:
            offsets = _buffer(chunk, 1, _OFFSETS[chunk.format], start, stop + 1)
            encoder.encode_offsets(offsets, _buffer(chunk, 2, "u1", 0, int(offsets[-1])), out)
        done += chunk.length
    return codes


def _entries(dictionary: ArrowChunk, used: Array) -> list[Any]:
    """The values of some codes, at a cost that does not depend on the others."""
    if dictionary.format == "n" or not used.size:
        return [None] * used.size
    start, stop = dictionary.offset, dictionary.offset + dictionary.length
    entries: list[Any]
    if dictionary.format == "vu":
        encoder, codes = _core.TextEncoder(), np.empty(used.size, np.uint32)
        views = _buffer(dictionary, 1, "u1", 16 * start, 16 * stop).reshape(-1, 16)
        encoder.encode_views(views[used].ravel(), _data_of_views(dictionary), codes)
        entries = [encoder.word(code).decode() for code in codes.tolist()]
    elif dictionary.format in _TEXT:
        offsets = _buffer(dictionary, 1, _OFFSETS[dictionary.format], start, stop + 1)
        data = _buffer(dictionary, 2, "u1", 0, int(offsets[-1])).data
        firsts, lasts = offsets[used], offsets[used + 1]
        if ((firsts < 0) | (firsts > lasts) | (lasts > len(data))).any():
            raise _core.Unreadable("its offsets are out of order")
        entries = [
            str(data[a:b], "utf-8") for a, b in zip(firsts.tolist(), lasts.tolist(), strict=True)
        ]
    else:
        entries = _numbers(dictionary)[used].tolist()
    for at in np.flatnonzero(_nulls(dictionary)[used]) if _has_nulls(dictionary) else ():
        entries[at] = None
    return entries


def _dictionary_memory(chunk: ArrowChunk) -> tuple[int, ...]:
    assert chunk.dictionary is not None
    return (chunk.dictionary.offset, chunk.dictionary.length, *chunk.dictionary.addresses())


def _with_nulls(column: Column, chunks: list[ArrowChunk]) -> Column:
    if not any(map(_has_nulls, chunks)):
        return column
    if not (nulls := np.concatenate([_nulls(chunk) for chunk in chunks])).any():
        return column
    column = column.coded()
    codes = np.where(nulls, len(column.entries), column.values.astype(np.int64))
    return Column.of_entries(column.name, codes, [*column.entries, None])


def _with_one_dictionary(chunks: list[ArrowChunk], name: str) -> Column:
    """A null may sit in the dictionary as well as in the codes."""
    dictionary = chunks[0].dictionary
    assert dictionary is not None
    codes, size = _joined([_numbers(chunk) for chunk in chunks]), dictionary.length
    if size > codes.size or any(map(_has_nulls, chunks)):
        filled = codes[~np.concatenate([_nulls(chunk) for chunk in chunks])]
        check_codes(name, filled, size)
    if size > codes.size:  # a small batch should not pay for a large dictionary
        used = np.unique(filled).astype(np.int64)
        codes = used.searchsorted(codes)
    else:
        used = np.arange(size)
    return _with_nulls(Column.of_entries(name, codes, _entries(dictionary, used)), chunks)
