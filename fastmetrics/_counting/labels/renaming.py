"""Gives counted labels other names, as if the rows had been renamed before they were counted."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._base.errors import InvalidParameterError, listed, shown
from ..._base.types import Array, Label
from ..._inputs.labels import (
    NO_LABELS,
    NUMBERS,
    TEXT,
    kind_of,
    kind_of_value,
    label_array,
    plain,
    positions,
    refuse_value,
    union,
    values_of,
)
from ..._inputs.orders import Order, as_orders, places_in
from ..._inputs.spelling import plain_whole
from ..counts import Counts
from ..options import NO_ENTITY, Options
from ..table import TRUTH

Names = Mapping[Any, Any] | Sequence[Any] | Array


def rename(counts: Counts, names: Names) -> Counts:
    # The new labels no longer say which column of logits is which.
    options = counts.options._replace(class_axis=None, threshold=NO_LABELS, listed=NO_LABELS)
    options.task.check_classes("renamed")
    cells = counts.tally.cells
    classes, _ = union([cells.labels, options.labels])
    if (place := options.index_of_non_class(classes)) is not None:
        classes = np.delete(classes, place)
    new = _new_names(classes, given := _as_dict(names, classes))
    if options.multilabel:
        return _renamed_columns(counts._replace(options=options), new)
    new |= _name_of_non_class(options, given, new)

    def named(labels: Array) -> list[Label]:
        return [new[label] for label in values_of(labels)]

    labels, (indices,) = union([label_array(named(cells.labels))])
    declared = label_array(list(dict.fromkeys(named(options.labels))))
    options = options._replace(labels=declared, ignore=label_array(named(options.ignore)))
    cells = cells.relabel(TRUTH, labels, indices).merged()
    positive = label_array([new.get(label, label) for label in values_of(options.positive)])
    orders = as_orders(_renamed_order(order, given | new) for order in options.orders)
    options = options._replace(positive=positive, orders=orders)
    return counts._replace(options=options, tally=counts.tally._replace(cells=cells))


def _renamed_order(order: Order, new: dict[Label, Label]) -> list[Label]:
    """Neighbours that merge become one grade. Any others that do leave a contradiction."""
    by_place = dict(zip(places_in(order, new), new.values(), strict=True))
    names = (by_place.get(at, category) for at, category in enumerate(order))
    return [name for name, _ in itertools.groupby(names)]


def _as_dict(names: Names, classes: Array) -> dict[Label, Label]:
    if hasattr(names, "items"):
        pairs = [(plain(old), plain(new)) for old, new in names.items()]
    elif getattr(names, "ndim", None) == 1 or (
        isinstance(names, Sequence) and not isinstance(names, str | bytes)
    ):
        pairs = list(enumerate(map(plain, names)))
    else:
        raise InvalidParameterError(
            f"renamed takes a dict from labels to names, or a list of the names of 0, 1, 2 and so "
            f"on, not {shown(names)}"
        )
    if kind_of(classes) != NUMBERS:
        return dict(pairs)
    # JSON has only text for keys, so a model's configuration spells its ids that way.
    ids = [plain_whole(old) if isinstance(old, str) else None for old, _ in pairs]
    return {old if id_ is None else id_: new for (old, new), id_ in zip(pairs, ids, strict=True)}


def _new_names(classes: Array, given: dict[Label, Label]) -> dict[Label, Label]:
    old = values_of(classes)
    if old and given and not given.keys() & set(old):
        raise ValueError(
            f"the names are for {listed(list(given))}, but the labels are {listed(classes)}"
        )
    new = {label: given.get(label, label) for label in old}
    for name in new.values():
        if kind_of_value(name) is None:
            raise refuse_value("the mapping", name)
    if len(set(map(kind_of_value, new.values()))) > 1:
        unnamed = [label for label in old if label not in given]
        why = f"there is no name for {listed(unnamed)}" if unnamed else "the names are of two kinds"
        raise ValueError(f"{why}, and labels must be all text or all numbers")
    return new


def _name_of_non_class(
    options: Options, given: dict[Label, Label], new: dict[Label, Label]
) -> dict[Label, Label]:
    """The ignored value follows the classes into text, and NO_ENTITY keeps its name."""
    if not options.entities and not options.ignore.size:
        return {}
    old = NO_ENTITY if options.entities else values_of(options.ignore)[0]
    name = old if options.entities else given.get(old, old)
    kind = kind_of_value(next(iter(new.values() or given.values()), name))
    name = str(name) if kind == TEXT else name
    if kind_of_value(name) != kind:
        way = "types of entities are text" if options.entities else f"rename {shown(old)} too"
        raise ValueError(f"the new names are {kind}, but {shown(name)} is not; {way}")
    if name in new.values():
        raise ValueError(f"{shown(name)} is not a class in these counts, so no class can become it")
    return {old: name}


def _renamed_columns(counts: Counts, new: dict[Label, Label]) -> Counts:
    options, cells = counts.options, counts.tally.cells
    if len(set(new.values())) < len(new):
        raise ValueError(
            "multilabel counts do not keep which labels share rows, so two labels cannot merge; "
            "merge the columns before counting"
        )
    labels = label_array([new[label] for label in values_of(cells.labels)])
    declared = label_array([new[label] for label in values_of(options.labels)])
    if options.width and kind_of(labels) != TEXT:
        raise ValueError("numbers stand for the places of multilabel columns; name them with text")
    if options.width and not declared.size:
        declared = labels
    if not options.width or declared.size < labels.size:  # no longer a name for each column
        labels, (indices,) = union([labels])
        options = options._replace(width=None)
    else:
        labels, indices = declared, positions(declared, labels)
    cells = cells.relabel(TRUTH, labels, indices)
    options = options._replace(labels=declared)
    return counts._replace(options=options, tally=counts.tally._replace(cells=cells))
