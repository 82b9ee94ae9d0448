"""A text file as blocks of whole lines, however it is compressed and encoded."""

import codecs
import gzip
import itertools
import re
import zlib
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import pyarrow as pa

from .. import _core
from .._base.errors import shown
from .._base.remote import TransferError
from .batch import Format, Reader

BLOCK_BYTES = 4 << 20
LONGEST_LINE = 32 << 20
_SAMPLE_BYTES = 1 << 18
_SMALL_BYTES = 1 << 16
_BINARY_STARTS = (b"PAR1\x15", b"ARROW1\0", b"\xff\xff\xff\xff", b"\x93NUMPY")
_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Windows leaves five bytes undefined, which Latin-1 keeps apart.
_CP1252 = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))


def decoded(data: bytes) -> str:
    """UTF-8 if it is that, and otherwise cp1252."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return codecs.charmap_decode(data, "strict", _CP1252)[0]


class Block(NamedTuple):
    data: memoryview
    first_line: int


class TextFile:
    """`sample` is the start of the text, in whole lines."""

    def __init__(self, stream: IO[bytes], name: str, size: int, form: Format) -> None:
        self.name, self.stream, self._size, self.form = name, stream, size, form
        self._plain = _decompressed(stream)  # kept, as pyarrow closes the stream when it is freed
        self._chunks = self._read(self._plain)
        head = b""
        for chunk in self._chunks:
            head += chunk
            if len(head) > _SAMPLE_BYTES and (b"\n" in chunk or b"\r" in chunk):
                break
            self._check_length(head, 1)
        if b"\r" in head and head.count(b"\n") * 2 < head.count(b"\r") - 2 * head.count(b"\r\n"):
            head = head.replace(b"\r", b"\n")  # lines end as on old Macs
            self._chunks = (chunk.replace(b"\r", b"\n") for chunk in self._chunks)
        self._head, self.is_small = head, len(head) < _SMALL_BYTES
        self.sample = head[: head.find(b"\n", _SAMPLE_BYTES) + 1 or None]
        if len(self.sample) > _SAMPLE_BYTES and b"\n" in self.sample:
            self.sample = self.sample[: self.sample.rfind(b"\n") + 1]
        self.decoded(self.sample)

    def decoded(self, data: bytes) -> str:
        """With a note if the encoding has to be assumed."""
        try:
            return data.decode()
        except UnicodeDecodeError:
            self.form.notes.add(
                f"{self.name} is not UTF-8 and was read as cp1252; if it is in another encoding, "
                "name that with --encoding."
            )
            return decoded(data)

    def ends_with_sample(self) -> bool:
        """Whether only blanks follow it. To be asked before `blocks` is read."""
        if not self._head[len(self.sample) :].strip():
            self._head += next(filter(None, self._chunks), b"")
        return not self._head[len(self.sample) :].strip()

    def escape_advice(self, text: bytes) -> str:
        if self.form.escape or b'\\"' not in text:
            return ""
        return r'; if a backslash escapes quotes, as Spark writes them, pass --escape "\\"'

    @property
    def done(self) -> float:
        return self.stream.tell() / self._size if self._size else 0.0

    def _read(self, stream: Any) -> Iterator[bytes]:
        try:
            first = stream.read(max(BLOCK_BYTES, 64))
            if stream is not self.stream and first.startswith(_BINARY_STARTS):
                raise ValueError(
                    f"{self.name} is a Parquet, Arrow or .npy file that was compressed as a whole; "
                    "decompress it first, or into standard input"
                )
            chunks = itertools.chain([first], iter(lambda: stream.read(BLOCK_BYTES), b""))
            if encoding := _known(self.form.encoding) or _wide_encoding(first):
                chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding))  # type: ignore[assignment]
            yield next(chunks, b"").removeprefix(codecs.BOM_UTF8)
            yield from chunks
        except EOFError:
            raise ValueError(f"{self.name} is truncated: its gzip data ends too soon") from None
        except (OSError, zlib.error) as error:
            if stream is self.stream or isinstance(error, TransferError):
                raise
            raise ValueError(
                f"{self.name} is truncated, or its compressed data is damaged: {error}"
            ) from None
        except UnicodeError as error:
            raise ValueError(
                f"{self.name} is truncated, or needs another --encoding: {error}"
            ) from None

    def _check_length(self, unfinished: bytes, line: int) -> None:
        if len(unfinished) > LONGEST_LINE:
            cause = "a quote is not closed within" if b"\n" in unfinished else "the line is over"
            raise ValueError(
                f"{self.name}, line {line:,}: {cause} the limit of {LONGEST_LINE >> 20} MB"
            )

    def blocks(
        self, skip_lines: int = 0, quotes_after: str | None = None, width: int = 0
    ) -> Iterator[Block]:
        """Cuts between records. Quotes count if a delimiter is given for them to open after."""
        *skipped, text = self._head.split(b"\n", skip_lines)
        if len(skipped) < skip_lines:
            return
        line, delimiter = skip_lines + 1, ord(quotes_after) if quotes_after else -1
        for chunk in itertools.chain(self._chunks, [None]):
            masked = text
            if quotes_after and (escape := (self.form.escape or "").encode()):
                masked = text.replace(escape * 2, b"\0\0").replace(escape + b'"', b"\0\0")
            end, lines, unclosed = _core.whole_records(masked, delimiter, width, chunk is None)
            if unclosed >= 0:
                line += text.count(b"\n", 0, unclosed)
                raise ValueError(
                    f"{self.name}, line {line:,}: a quote opens and is never closed; a quote "
                    f'inside a quoted cell is written twice, as ""{self.escape_advice(text)}'
                )
            if end:
                yield Block(memoryview(text)[:end], line)
            line += lines
            self._check_length(text[end:], line)
            text = text[end:] + (chunk or b"")


def _decompressed(stream: Any) -> Any:
    start = stream.peek(8)
    if start.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=stream)
    if re.match(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", start):  # a frame, or a skippable one
        return pa.CompressedInputStream(stream, "zstd")
    return (
        pa.CompressedInputStream(stream, "bz2")
        if re.match(rb"BZh[1-9](1AY|\x17rE)", start)
        else stream
    )


def _known(encoding: str | None) -> str | None:
    try:
        if encoding is not None:
            "a".encode(encoding)  # which also refuses the codecs that are not for text
    except (LookupError, TypeError, ValueError):
        raise ValueError(
            f"--encoding {shown(encoding)} is not known; give a name such as cp1251 or shift_jis"
        ) from None
    return encoding


def _wide_encoding(start: bytes) -> str | None:
    for mark, encoding in _WIDE_MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = (start[side:64:2].count(0) for side in (0, 1))
    if max(even, odd) > min(len(start), 64) // 4 and not min(even, odd):  # UTF-16 with no mark
        return "utf-16-be" if even else "utf-16-le"
    return None


class TextReader(Reader):
    unit = "line"

    def __init__(self, file: TextFile) -> None:
        self.file, self.name = file, file.name
        self.is_small = file.is_small

    def progress(self) -> float:
        return self.file.done
