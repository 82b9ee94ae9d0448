"""Columns of pyarrow, polars and pandas through the Arrow C interface, without importing them."""

from typing import Any

import numpy as np

from .. import _core
from .._base.types import Array
from .._core import ArrowChunk
from .column import Column, check_codes, coded_column, refuse_nulls

_NUMBERS = {"c": "i1", "s": "i2", "i": "i4", "l": "i8", "e": "f2", "f": "f4", "g": "f8"}
_NUMBERS |= {"C": "u1", "S": "u2", "I": "u4", "L": "u8"}
_OFFSETS = {"u": "i4", "U": "i8"}
_TEXT = {*_OFFSETS, "vu"}
_READABLE = {*_NUMBERS, *_TEXT, "b", "n"}


def read_arrow(source: Any, name: str) -> Column | None:
    """None if the type is not one that is read here, such as a date or a nested list."""
    try:
        chunks = _core.arrow_chunks(source)
        if any((chunk.dictionary or chunk).format not in _READABLE for chunk in chunks):
            return None
        chunks = [chunk for chunk in chunks if chunk.length]
        if not chunks:
            return Column(name, np.empty(0, np.int64))
        if chunks[0].dictionary is not None:
            return _read_dictionaries(chunks, name)
        if any(_has_nulls(chunk) for chunk in chunks):
            refuse_nulls(name, np.concatenate([_nulls(chunk) for chunk in chunks]))
        if chunks[0].format in _TEXT:
            return coded_column(name, *_encode_text(chunks))
        return Column(name, _joined([_numbers(chunk) for chunk in chunks]))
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


def _encode_text(chunks: list[ArrowChunk]) -> tuple[Array, list[str]]:
    encoder = _core.TextEncoder()
    codes = np.empty(sum(chunk.length for chunk in chunks), np.uint32)
    done = 0
    for chunk in chunks:
        start, stop = chunk.offset, chunk.offset + chunk.length
        out = codes[done : done + chunk.length]
        if chunk.format == "vu":
            # After the validity bits and the views come the data buffers, then their sizes.
            sizes = _buffer(chunk, chunk.n_buffers - 1, "i8", 0, chunk.n_buffers - 3).tolist()
            data = [_buffer(chunk, 2 + index, "u1", 0, size) for index, size in enumerate(sizes)]
            encoder.encode_views(_buffer(chunk, 1, "u1", 16 * start, 16 * stop), data, out)
        else:
            offsets = _buffer(chunk, 1, _OFFSETS[chunk.format], start, stop + 1)
            encoder.encode_offsets(offsets, _buffer(chunk, 2, "u1", 0, int(offsets[-1])), out)
        done += chunk.length
    return codes, [word.decode() for word in encoder.words()]


def _entries(dictionary: ArrowChunk) -> list[Any]:
    entries: list[Any]
    if dictionary.format == "n" or not dictionary.length:
        return [None] * dictionary.length
    if dictionary.format in _TEXT:
        codes, words = _encode_text([dictionary])
        entries = [words[code] for code in codes.tolist()]
    else:
        entries = _numbers(dictionary).tolist()
    for code in np.flatnonzero(_nulls(dictionary)) if _has_nulls(dictionary) else ():
        entries[code] = None
    return entries


def _read_dictionaries(chunks: list[ArrowChunk], name: str) -> Column:
    """Each chunk has a dictionary of its own, and a null may sit in it as well as in the codes."""
    if len(chunks) == 1 and not _has_nulls(chunks[0]):
        assert chunks[0].dictionary is not None
        return coded_column(name, _numbers(chunks[0]), _entries(chunks[0].dictionary))
    numbering: dict[Any, int] = {}
    parts = []
    for chunk in chunks:
        assert chunk.dictionary is not None
        codes, entries = _numbers(chunk), _entries(chunk.dictionary)
        if _has_nulls(chunk):
            codes = np.where(_nulls(chunk), len(entries), codes.astype(np.int64))
            entries.append(None)
        check_codes(name, codes, len(entries))
        shared = [numbering.setdefault(entry, len(numbering)) for entry in entries]
        if shared != list(range(len(shared))):
            codes = np.array(shared, np.int32)[codes]
        parts.append(codes.astype(np.int32, copy=False))
    return coded_column(name, _joined(parts), list(numbering))
