"""Classes as grades on a scale: where each lies, and the sums that quadratic kappa reads."""

import numpy as np

from ..._base.errors import listed, shown
from ..._base.types import Array
from ..._inputs.labels import NUMBERS, TEXT, kind_of, values_of
from ..._inputs.orders import combined, places_in
from ..options import Options
from ..table import PRED, SLICE, TRUTH, Table

_NEEDS = "quadratic_kappa needs each label's place on the scale, but"
_WAY_OUT = "pass labels (--labels) with all the grades in their order"


def positions_on_scale(cells: Table, options: Options) -> Array:
    """Of the cells' labels, measured from the truth of the heaviest cell so that sums of squares
    keep their digits. Raises if a label has none."""
    places = _places(cells, options)
    centre = places[cells[TRUTH][np.argmax(abs(cells.amounts))]] if cells.size else 0
    return np.array([place - centre for place in places], np.float64)


def _places(cells: Table, options: Options) -> list[int]:
    """None depends on which other labels occur, so slices, resamples and models share one scale."""
    labels = values_of(cells.labels)
    if None in labels:
        raise ValueError(
            f"{_NEEDS} a missing prediction has none; leave those rows out with --missing drop"
        )
    if (ignored := options.index_of_ignored(cells.labels)) is not None:
        raise ValueError(
            f"{_NEEDS} the ignored value {shown(labels[ignored])} was predicted, and has none; "
            "leave those rows out, or predict a grade for them"
        )
    if options.labels.size:
        _check_not_the_alphabet(options)
        scale, source = values_of(options.labels), "labels (--labels)"
        places = list(range(len(labels)))  # they come first, in their order
    elif options.orders:
        scale, source = _declared_scale(options), "the ordered categories"
        places = places_in(tuple(scale), labels)
    elif kind_of(cells.labels) == NUMBERS:
        return list(map(int, labels))
    else:
        raise ValueError(
            f"{_NEEDS} the order of {listed(labels)} is not known; {_WAY_OUT}, or make the truth "
            "an ordered categorical"
        )
    if strays := [label for label, at in zip(labels, places, strict=True) if at >= len(scale)]:
        raise ValueError(
            f"{_NEEDS} {shown(strays[0])} was counted, and is not among {source}; {_WAY_OUT}"
        )
    return places


def _declared_scale(options: Options) -> list[object]:
    if (order := combined(options.orders)) is None:
        found = " and ".join(f"[{listed(each)}]" for each in sorted(options.orders, key=repr)[:3])
        raise ValueError(f"{_NEEDS} the inputs declare different orders, {found}; {_WAY_OUT}")
    ignored = places_in(order, values_of(options.ignore))
    return [category for at, category in enumerate(order) if at not in ignored]


def _check_not_the_alphabet(options: Options) -> None:
    """`labels` also names columns of scores, which a model has sorted whatever their meaning."""
    labels = values_of(options.labels)
    if kind_of(options.labels) != TEXT or labels != sorted(labels):
        return
    order = combined(options.orders) or ()
    places = [at for at in places_in(order, labels) if at < len(order)]
    if places not in (sorted(places), sorted(places, reverse=True)):
        raise ValueError(
            f"{_NEEDS} labels (--labels) is in alphabetical order, while the ordered categories "
            f"run {listed(order)}; leave it out, or give it and any columns of scores in the "
            "scale's order"
        )


def moment_terms(truth: Array, pred: Array) -> Array:
    """What each row adds to the moments, given the positions of its two sides."""
    return np.stack([np.ones(truth.size), truth, pred, truth**2 + pred**2, (truth - pred) ** 2], -1)


def moments_of(cells: Table, options: Options) -> Array:
    positions = positions_on_scale(cells, options)
    return cells.amounts @ moment_terms(positions[cells[TRUTH]], positions[cells[PRED]])


def moments_by_slice(cells: Table, slices: int, positions: Array, *, apart: bool) -> Array:
    """`apart` measures each slice from one of its own grades, which keeps digits. Its moments then
    no longer add to those of others."""
    owners, truth, pred = cells[SLICE], positions[cells[TRUTH]], positions[cells[PRED]]
    centres = np.zeros(slices)
    if apart:
        centres[owners] = truth
    terms = moment_terms(truth - centres[owners], pred - centres[owners]).T
    return np.stack([np.bincount(owners, cells.amounts * each, slices) for each in terms], -1)
