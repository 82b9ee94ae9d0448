"""JSON Lines: one object a line."""

import functools
import itertools
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from .._base.errors import listed, shown
from .._base.types import Array
from .batch import Batch, ColumnKey, ColumnRequest, Piece, ReadAs, Ref, folded, number_of
from .convert import entry_of, to_batch
from .json_layouts import COLUMNS, layout_of
from .text import Block, TextFile, TextReader, decoded

_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_MOST_BLOCKS_HELD = 32
_NAMED_LINES = re.compile(
    r"(?i)(\.jsonl|\.ndjson|\bpart-[^/\\]*\.json)(\.\w+)?$"
)  # or Spark's part
# The keys and list indices that lead from a record to a value.
Steps = tuple[str | int, ...]


class JsonLinesReader(TextReader):
    """`again` reads the file anew, if that can be done. `unit` is what messages call a line."""

    def __init__(
        self, file: TextFile, again: Callable[[], Iterator[Block]] | None, unit: str = "line"
    ) -> None:
        super().__init__(file)
        self._again, self.unit, self._blocks = again, unit, file.blocks()
        self._sample = [record for _, record in self._records(Block(memoryview(file.sample), 1))]
        self.columns = list(dict.fromkeys(key for record in self._sample for key in record))
        self._fields: list[Steps] = [(key,) for key in self.columns]
        self._is_one_object = len(self._sample) == 1 and file.ends_with_sample()

    def _is_scalar(self, place: int) -> bool:
        """Of one type, too, or the quick parser would give up on the labels beside it."""
        types = {type(_value_at(self._fields[place], record)) for record in self._sample[:1000]}
        return types - {type(None)} in ({str}, {int}, {float})

    def _check_is_a_row(self, wanted: dict[ColumnKey, ColumnRequest]) -> None:
        """A file of one object may be a table, whose columns would pass for sets of labels."""
        values = {}
        for each in wanted.values():
            place = self.find(each.ref)
            value = {} if place is None else _value_at(self._fields[place], self._sample[0])
            if isinstance(value, dict):
                layout = layout_of(decoded(self.file.sample))
                if self.unit == "line" and layout not in (None, COLUMNS):
                    raise ValueError(f"{self.name}, with the keys {listed(self.columns)}, {layout}")
                return
            if each.option in ("--true", "--pred", "--score") or each.read_as is ReadAs.ID:
                values[each] = value
        if not (values and all(isinstance(value, list) for value in values.values())):
            return
        if self._are_columns(values):
            raise ValueError(f"{self.name} {COLUMNS}. If it is one row of lists, pass --multilabel")

    def _are_columns(self, lists: dict[ColumnRequest, list[Any]]) -> bool:
        form = self.file.form
        if any(each and all(isinstance(m, list) for m in each) for each in lists.values()):
            return True
        if form.entities or form.multilabel:
            return False
        labels = [members for each, members in lists.items() if each.read_as is ReadAs.LABEL]
        if any(len(set(map(repr, members))) < len(members) for members in labels):
            return True  # a row has each of its labels once
        if len(lengths := set(map(len, lists.values()))) > 1 or max(lengths) < 2:
            return False
        if self.unit == "line" and not _NAMED_LINES.search(self.name):
            return True
        if labels:
            form.notes.add(
                f"{self.name} is one JSON object, counted as one row; if its lists are columns, "
                "write an object for each row."
            )
        return False

    def find(self, ref: Ref) -> int | None:
        """Nested fields, and keys first seen late, take the places after those of the columns."""
        place = super().find(ref)
        if place is not None or not isinstance(ref, str) or number_of(ref) is not None:
            return place
        for record in itertools.chain(self._sample, self._records_that_may_have(ref)):
            if steps := _steps_to(ref, record):
                self._sample.append(record)
                self._fields.append(steps)
                return len(self._fields) - 1
        return None

    def _records_that_may_have(self, ref: str) -> Iterator[dict[str, Any]]:
        if self._again:
            blocks = self._again()
        else:  # what is read ahead in a pipe has to be held
            self._blocks, ahead = itertools.tee(self._blocks)
            blocks = itertools.islice(ahead, _MOST_BLOCKS_HELD)
        words = [word.encode() for word in re.findall("[a-z_]+", ref.lower())]
        for block in blocks:
            if all(map(bytes(block.data).lower().__contains__, words)):
                yield from (record for _, record in self._records(block))

    def pieces(self, wanted: dict[ColumnKey, ColumnRequest]) -> Iterator[Piece]:
        if self._is_one_object:
            self._check_is_a_row(wanted)
        fields = {key: self._fields[place] for key, place in self.indices(wanted).items()}
        # Left to itself, pyarrow would turn text that looks like a date into one.
        types = {
            steps: _type_of([_value_at(steps, record) for record in self._sample])
            for steps in fields.values()
        }
        schema = _schema_of(types)
        for block in self._blocks:
            yield functools.partial(self._read, block, wanted, fields, schema)

    def _records(self, block: Block) -> Iterator[tuple[int, dict[str, Any]]]:
        for line, text in enumerate(bytes(block.data).split(b"\n"), block.first_line):
            if not text.strip():
                continue
            try:
                record = json.loads(self.file.decoded(text).lstrip("\ufeff"))
            except (ValueError, RecursionError) as error:
                raise ValueError(
                    f"{self.name}, {self.unit} {line:,}: {_fault(error)}; JSON Lines has one "
                    f"whole object on each line, not {shown(decoded(text))}"
                ) from None
            if not isinstance(record, dict):
                raise ValueError(
                    f"{self.name}, {self.unit} {line:,}: JSON Lines has one object on each "
                    f"line, and a JSON array one for each item, not {shown(record)}"
                )
            yield line, record

    def _read(
        self,
        block: Block,
        wanted: dict[ColumnKey, ColumnRequest],
        fields: dict[str, Steps],
        schema: Any,
    ) -> Batch:
        def locate(row: int) -> str:
            line = next(itertools.islice(self._records(block), row, None), (block.first_line,))[0]
            return f"{self.name}, {self.unit} {line:,}"

        def lines() -> Array:
            texts = enumerate(bytes(block.data).split(b"\n"), block.first_line)
            found = [line for line, text in texts if text.strip()]
            if table is not None and table.num_rows != len(found):  # pyarrow minds no line breaks
                found = [line for line, _ in self._records(block)]  # which says where one is amiss
            return np.array(found, np.int64)

        table = _parse(block, schema)
        if table is not None:
            arrays = {key: _column_at(steps, table) for key, steps in fields.items()}
            if not any(_may_be_rounded(arrays[key], wanted[key].read_as) for key in arrays):
                return to_batch(arrays, wanted, locate, lines)
        records = [record for _, record in self._records(block)]
        arrays = {}
        for key, steps in fields.items():
            values = [_value_at(steps, record) for record in records]
            try:
                arrays[key] = _array_of(values)
            except (TypeError, UnicodeError):
                if wanted[key].read_as is ReadAs.POSSIBLE_ID:
                    arrays[key] = pa.nulls(len(values))
                    continue
                lists = isinstance(next(value for value in values if value is not None), list)
                row = next(row for row, value in enumerate(values) if not _is_plain(value, lists))
                raise ValueError(
                    f"{locate(row)}: {wanted[key].ref!r} is {shown(values[row])}, but must be "
                    f"{'a list of labels, as in other rows' if lists else 'text or a number'}"
                ) from None
        return to_batch(arrays, wanted, locate, lines)


def _fault(error: Exception) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "it nests too deeply, or has too long a number"
    return f"not valid JSON on its own ({error.msg})"


def _steps_to(name: str, value: Any) -> Steps | None:
    """At each level, a key with the whole name wins over a dotted path."""
    parts = name.split(".")
    for end in range(len(parts), 0, -1):
        step = _step_into(value, ".".join(parts[:end]))
        if step is not None and not parts[end:]:
            return (step,)
        if step is not None and (later := _steps_to(".".join(parts[end:]), value[step])):
            return (step, *later)
    return None


def _step_into(value: Any, name: str) -> str | int | None:
    if isinstance(value, list):
        index = number_of(name)
        return index if index is not None and index < len(value) else None
    keys = value if isinstance(value, dict) else ()
    if name in keys:
        return name
    return next((key for key in keys if folded(key) == folded(name)), None)


def _value_at(steps: Steps, value: Any) -> Any:
    for step in steps:
        if isinstance(step, str):
            value = value.get(step) if isinstance(value, dict) else None
        else:
            value = value[step] if isinstance(value, list) and step < len(value) else None
    return value


def _column_at(steps: Steps, table: Any) -> Any:
    return pc.struct_field(table[steps[0]], list(steps[1:])) if steps[1:] else table[steps[0]]


def _schema_of(types: dict[Steps, Any]) -> Any:
    """None where only the careful way will do: in lists, and for a field within another."""

    def fields_in(start: Steps) -> list[tuple[Any, Any]]:
        inner = dict.fromkeys(s[: len(start) + 1] for s in types if s[: len(start)] == start)
        return [(s[-1], types[s] if s in types else pa.struct(fields_in(s))) for s in inner]

    for steps in types:
        if any(isinstance(step, int) or steps[:at] in types for at, step in enumerate(steps)):
            return None
    return pa.schema(fields_in(()))


def _may_be_rounded(array: Any, role: ReadAs) -> bool:
    """Among floats, pyarrow rounds a long integer, which would then be another label or id."""
    values = pc.list_flatten(array) if pa.types.is_list(array.type) else array
    if role in (ReadAs.NUMBER, ReadAs.POSSIBLE_ID) or not pa.types.is_floating(values.type):
        return False
    return role is ReadAs.ID or (pc.max(pc.abs(values)).as_py() or 0) >= 2**53


def _parse(block: Block, schema: Any) -> Any:
    """The quick way. None if a value has another type than the file's first, or a line is bad."""
    if schema is None or bytes(block.data[:1]) != b"{":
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
