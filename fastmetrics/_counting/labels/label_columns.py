"""Which label each column of a multilabel batch is for, and so which threshold it has."""

import itertools

from ..._base.errors import listed, warn
from ..._base.types import Array, ArrayLike
from ..._inputs.labels import NO_LABELS, NUMBERS, kind_of, positions, values_of
from ..headings import Headings, are_places, check_order, classes_named, column_named, headings_of
from ..options import Options
from ..score_columns import check_headings


def check_label_columns(sides: dict[str, Headings], labels: Array) -> None:
    """Frames must agree in their order, with each other and with any named `labels`."""
    frames = [(name, headings) for name, headings in sides.items() if headings]
    for (first, expected), (name, headings) in itertools.combinations(frames, 2):
        check_order(headings, expected, f"those of {first}", name)
    for name, headings in frames if kind_of(labels) != NUMBERS else ():  # numbers pick columns
        check_headings(headings, labels, name)


def with_label_columns(y_true: ArrayLike, y_pred: ArrayLike, options: Options) -> Options:
    """With the batch's headings, and with the thresholds in the order of its columns."""
    sides = {"earlier batches": options.headings}
    if options.class_axis in (None, 1, -1):
        sides |= {"y_true": headings_of(y_true), "y_pred": headings_of(y_pred)}
    frames = list(filter(None, sides.values()))
    if frames:
        check_label_columns(sides, options.labels)
        options = options.with_headings(frames[0])
    return with_thresholds_in_order(options, frames) if options.threshold_labels.size else options


def with_thresholds_in_order(options: Options, frames: list[Headings]) -> Options:
    """Of thresholds that came with labels. `frames` has the headings that may name the columns."""
    keys = options.threshold_labels
    names = [tuple(values_of(options.labels))] if kind_of(options.labels) != NUMBERS else []
    names += frames
    for headings in [*names, range(keys.size)]:
        if (columns := classes_named(headings, keys)).size == keys.size:
            cuts = options.threshold[positions(keys, columns)]
            return options._replace(threshold=cuts, threshold_labels=columns)
    found = f"are for {listed(names[0])}" if names else "have no names"
    problem = f"threshold is for the labels {listed(keys)}, but the columns {found}"
    advice = (
        "name each column with labels or a frame's headings, or pass a list of thresholds in the "
        "columns' order"
    )
    for headings in names:
        matches = [] if are_places(headings) else map(column_named(headings), values_of(keys))
        if len(headings) != keys.size or any(column is not None for column in matches):
            raise ValueError(f"{problem}; {advice}")
    warn(f"{problem}, so the thresholds go by position; {advice}")
    return options._replace(threshold_labels=NO_LABELS)
