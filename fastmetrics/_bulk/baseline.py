"""Which value of the column in `--between` comes first, for paired and unpaired models alike."""

from collections.abc import Mapping
from typing import Any, TypeVar

from .._base.errors import listed
from .._inputs.labels import object_array
from .._inputs.spelling import label_from_text
from .._render.names import key_cells
from .conditions import texts_of

Part = TypeVar("Part")


def with_baseline_first(parts: Mapping[Any, Part], baseline: Any, column: str) -> dict[str, Part]:
    """From the column's values, in order, to the names of the models."""
    named = {key_cells({column: value})[0]: part for value, part in parts.items()}
    if len(named) < 2:
        found = f"only {listed(list(named))}" if named else "no value"
        raise ValueError(f"{column} has {found} in the rows that count, so there is no other side")
    if baseline is None:
        return named
    first = written = texts_of(baseline)[0]
    if written not in named:
        first = str(label_from_text(written, object_array(list(parts))))
    if first not in named:
        raise ValueError(f"--baseline {written} is no value of {column}: {listed(list(named))}")
    return {first: named[first]} | named
