"""The order that a column declares for its values, as an ordered categorical does."""

import graphlib
import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._base.types import ArrayLike
from .keys import as_key, instant_of
from .labels import values_of
from .spelling import as_number, as_text

Order = tuple[Any, ...]  # categories from first to last, spelled as the keys of slices are
# All that some inputs declared. They are combined only when read, so counting never fails on them,
# and no split or sequence of the inputs changes the outcome.
Orders = frozenset[Order]
NO_ORDERS: Orders = frozenset()
_MOST_CATEGORIES = 1000  # more are no scale, and each small batch would pay for reading them


def as_orders(lists: Iterable[Iterable[Any]]) -> Orders:
    def spelled(value: Any) -> Any:
        key = value if type(value) in (str, int) else as_key(value)
        return str(key) if isinstance(key, float) and math.isinf(key) else key  # as JSON has none

    found = (tuple(key for key in map(spelled, each) if key is not None) for each in lists)
    return frozenset(filter(None, found))


def orders_of(*sources: ArrayLike) -> Orders:
    """Of pandas' ordered categoricals, polars' enums and Arrow's ordered dictionaries."""
    found = [each for s in sources if type(s) is not np.ndarray for each in _categories(s)]
    return as_orders(found) if found else NO_ORDERS


def key_orders(by: ArrayLike, names: Iterable[str]) -> dict[int, Orders]:
    """Of what `split_columns` gives, by each column's place among `names`."""
    if type(by) is not dict:
        return {0: orders_of(by)}
    columns = {str(name): column for name, column in by.items()}
    return {at: orders_of(columns[name]) for at, name in enumerate(names)}


def _categories(source: Any) -> list[list[Any]]:
    kind = type(source)
    if hasattr(kind, "columns"):
        if getattr(source, "shape", (0, 0))[1:] != (1,):
            return []
        one = source.iloc[:, 0] if hasattr(kind, "iloc") else source.columns[0]
        return _categories(source[one] if isinstance(one, str) else one)
    dtype: Any = source.dtype if hasattr(kind, "dtype") else None
    match type(dtype).__name__:
        case "CategoricalDtype" if dtype.ordered and len(dtype.categories) <= _MOST_CATEGORIES:
            return [values_of(dtype.categories.to_numpy())]
        case "Enum" if len(dtype.categories) <= _MOST_CATEGORIES:
            return [dtype.categories.to_list()]
        case "ArrowDtype":
            source = getattr(source, "array", source).__arrow_array__()
    if not (hasattr(type(source), "type") and getattr(source.type, "ordered", False)):
        return []
    dictionaries = (chunk.dictionary for chunk in getattr(source, "chunks", [source]))
    return [each.to_pylist() for each in dictionaries if len(each) <= _MOST_CATEGORIES]


def combined(orders: Orders) -> Order | None:
    """The one order that fits them all. None if they contradict each other, or leave it open."""
    sorter = graphlib.TopologicalSorter[Any]()
    for order in orders:
        sorter.add(order[0])
        for before, after in itertools.pairwise(order):
            sorter.add(after, before)
    try:
        found = tuple(sorter.static_order())
    except graphlib.CycleError:
        return None
    declared = {pair for order in orders for pair in itertools.pairwise(order)}
    return found if declared.issuperset(itertools.pairwise(found)) else None


def _meaning(key: Any) -> Any:
    """What stays the same when a file's entries are typed, and in any spelling of a time."""
    try:
        return as_number(key)
    except ValueError:
        return instant_of(key) or as_text(key)


def places_in(order: Order, values: Iterable[Any]) -> list[int]:
    """Where each label or key is in the order. One that is not there gets its length."""
    places = {category: at for at, category in enumerate(order)}
    keys = [value if type(value) in (str, int) else as_key(value) for value in values]
    if others := set(keys).difference(places, [None]):
        by_meaning = {_meaning(category): at for category, at in places.items()}
        places |= {key: by_meaning.get(_meaning(key), len(order)) for key in others}
    return [places.get(key, len(order)) for key in keys]
