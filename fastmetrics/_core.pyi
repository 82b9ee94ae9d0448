from typing import Any

from ._base.types import Array

class Unreadable(ValueError): ...

def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str) -> None: ...

class Counter:
    def __init__(
        self,
        truth: Array,
        pred: Array,
        truth_lookup: Array | None,
        pred_lookup: Array | None,
        weights: Array | None,
        real: bool,
        cells: bool,
        start: int,
        stop: int,
    ) -> None: ...
    def absorb(self, other: Counter) -> None: ...
    @property
    def weight_bits(self) -> int: ...
    @property
    def ordered(self) -> bool: ...
    def result(self) -> tuple[Array, Array, Array, Array]: ...

def count_dense(
    truth: Array, pred: Array, weights: Array | None, by_row: Array | None
) -> Array: ...
def count_sparse(
    t_starts: Array,
    t_columns: Array,
    p_starts: Array,
    p_columns: Array,
    columns: int,
    weights: Array | None,
    by_row: Array | None,
) -> Array: ...

class TextEncoder:
    def encode_offsets(self, offsets: Array, data: Array, codes: Array) -> None: ...
    def encode_views(self, views: Array, buffers: list[Array], codes: Array) -> None: ...
    def encode_fixed(self, strings: Array, codes: Array) -> None: ...
    def words(self) -> list[bytes]: ...

def encode_objects(objects: list[Any] | Array) -> tuple[Array, list[Any]]: ...

class ArrowChunk:
    format: str
    length: int
    offset: int
    null_count: int
    n_buffers: int
    dictionary: ArrowChunk | None
    def buffer(self, index: int, size: int) -> Any: ...

def arrow_chunks(column: object) -> list[ArrowChunk]: ...
