"""JSON Lines: one object a line."""

import functools
import itertools
import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.json

from .._base.errors import shown
from .batch import Batch, Piece, Role, Wanted
from .convert import entry_of, to_batch
from .text import Block, TextFile, TextReader, decoded

_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


class JsonLinesReader(TextReader):
    def __init__(self, file: TextFile) -> None:
        super().__init__(file)
        self._sample = [record for _, record in self._records(Block(memoryview(file.sample), 1))]
        self.columns = list(dict.fromkeys(key for record in self._sample for key in record))

    def pieces(self, wanted: dict[str, Wanted]) -> Iterator[Piece]:
        names = {key: self.columns[place] for key, place in self.places(wanted).items()}
        # Left to itself, pyarrow would turn text that looks like a date into one.
        types = {
            name: _type_of([record.get(name) for record in self._sample]) for name in names.values()
        }
        if any(
            wanted[key].role is Role.ID and types[name] == pa.float64()
            for key, name in names.items()
        ):
            types = {}  # a float would round long ids
        for block in self.file.blocks():
            yield functools.partial(self._read, block, wanted, names, pa.schema(types))

    def _records(self, block: Block) -> Iterator[tuple[int, dict[str, Any]]]:
        for line, text in enumerate(bytes(block.data).split(b"\n"), block.first_line):
            if not text.strip():
                continue
            try:
                record = json.loads(decoded(text).lstrip("\ufeff"))
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "it cannot be read")
                raise ValueError(
                    f"{self.name}, line {line:,}: not valid JSON ({cause}); JSON Lines has one "
                    f"whole object on each line, not {shown(decoded(text))}"
                ) from None
            if not isinstance(record, dict):
                raise ValueError(
                    f"{self.name}, line {line:,}: JSON Lines has one object on each line, not "
                    f"{shown(record)}"
                )
            yield line, record

    def _read(
        self, block: Block, wanted: dict[str, Wanted], names: dict[str, str], schema: Any
    ) -> Batch:
        def locate(row: int) -> str:
            line = next(itertools.islice(self._records(block), row, None), (block.first_line,))[0]
            return f"{self.name}, line {line:,}"

        table = _parse(block, schema)
        if table is not None:
            return to_batch({key: table[name] for key, name in names.items()}, wanted, locate)
        records = [record for _, record in self._records(block)]
        arrays = {}
        for key, name in names.items():
            values = [record.get(name) for record in records]
            try:
                arrays[key] = _array_of(values)
            except (TypeError, UnicodeError):
                lists = isinstance(next(value for value in values if value is not None), list)
                row = next(row for row, value in enumerate(values) if not _is_plain(value, lists))
                raise ValueError(
                    f"{locate(row)}: {name!r} is {shown(values[row])}, but must be "
                    f"{'a list of labels, as in other rows' if lists else 'text or a number'}"
                ) from None
        return to_batch(arrays, wanted, locate)


def _parse(block: Block, schema: Any) -> Any:
    """The quick way. None if a value has another type than the file's first, or a line is bad."""
    if not len(schema) or bytes(block.data[:1]) != b"{":
        return None
    try:
        table = pa.json.read_json(
            pa.BufferReader(pa.py_buffer(block.data)),
            pa.json.ReadOptions(use_threads=False, block_size=len(block.data) + 1),
            pa.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
    except pa.ArrowInvalid:
        return None
    return table


def _type_of(values: list[Any]) -> Any:
    lists = [value for value in values if isinstance(value, list)]
    types = {type(each) for each in (itertools.chain(*lists) if lists else values)} & _TYPES.keys()
    kind = _TYPES[float if types == {int, float} else types.pop() if len(types) == 1 else str]
    return pa.list_(kind) if lists else kind


def _is_plain(value: Any, lists: bool) -> bool:
    if lists and value is not None:
        return isinstance(value, list) and all(_is_plain(each, False) for each in value)
    if isinstance(value, str):
        return value.encode(errors="replace").decode() == value  # no lone surrogate
    return not isinstance(value, list | dict)


def _array_of(values: list[Any]) -> Any:
    """Mixed types become text, from which the labels' type is decided as in a CSV file."""
    types = set(map(type, values)) - {type(None)}
    lists = types == {list}
    if not all(_is_plain(value, lists) for value in values):
        raise TypeError
    if lists:
        return pa.array(
            [value and [_text_of(each) for each in value] for value in values],
            pa.list_(pa.string()),
        )
    return (
        pa.array(values)
        if types in ({bool}, {float})
        else pa.array(map(_text_of, values), pa.string())
    )


def _text_of(value: Any) -> str | None:
    value = entry_of(value)
    return value if value is None or isinstance(value, str) else json.dumps(value)
