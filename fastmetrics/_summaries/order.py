"""Puts classes and slices in their declared order, for people to read. JSON and CSV keep theirs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._base.types import Array
from .._counting.counts import Counts, Key
from .._counting.options import Options
from .._inputs.labels import in_order
from .._inputs.orders import Orders, combined, places_in

Record = dict[str, Any]


def class_sequence(options: Options, labels: Sequence[Any]) -> Array:
    """The indices that sort some labels. They stay as they are if `labels` says their order."""
    order = None if options.labels.size or options.multilabel else combined(options.orders)
    if not order:
        return np.arange(len(labels))
    ignored = options.ignore.tolist()
    places = zip(labels, places_in(order, labels), strict=True)
    ranks = [len(order) + 1 if label in ignored or label is None else at for label, at in places]
    return np.argsort(ranks, kind="stable")


def slice_sequence(orders: Mapping[int, Orders], keys: Sequence[Key]) -> Array | None:
    """The indices that sort some keys by their first column, then by their second, and so on.
    None if no column has an order."""
    known = {at: order for at, each in orders.items() if (order := combined(each))}
    if not known or not keys:
        return None
    ranks = []
    for at, column in enumerate(zip(*keys, strict=True)):
        usual = {key: rank for rank, key in enumerate(in_order(set(column)))}
        ranks += [places_in(known[at], column)] if at in known else []
        ranks.append([usual[key] for key in column])
    return np.lexsort(ranks[::-1])


def with_classes_in_order(summary: Record, options: Options) -> Record:
    classes = summary["classes"]
    sequence = class_sequence(options, [each["label"] for each in classes])
    return summary | {"classes": [classes[at] for at in sequence]}


def with_slices_in_order(summary: Record, orders: Mapping[int, Orders]) -> Record:
    """If there is an order, each slice also has its `place` in it."""
    slices = summary.get("slices", [])
    sequence = slice_sequence(orders, [tuple(each["key"].values()) for each in slices])
    if sequence is None:
        return summary
    places = np.argsort(sequence).tolist()
    return summary | {"slices": [s | {"place": at} for s, at in zip(slices, places, strict=True)]}


def order_notes(counts: Counts) -> list[str]:
    options, columns = counts.options, counts.origin.orders.items()
    declared = {f"the slices of {counts.by[at]}": orders for at, orders in columns}
    if not (options.labels.size or options.multilabel):
        declared["the classes"] = options.orders
    return [
        f"The inputs declare different orders for {what}, so none is followed."
        for what, orders in declared.items()
        if combined(orders) is None
    ]
