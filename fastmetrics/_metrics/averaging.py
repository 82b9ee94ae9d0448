"""The rules of `average`, `pos_label` and `zero_division`, shared by functions and methods."""

import numbers
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import (
    InvalidParameterError,
    check_choice,
    counted,
    listed,
    shown,
    warn,
    warn_undefined,
)
from .._base.types import Array, Label
from .._counting.labels.outcomes import ClassCounts, MultilabelCounts
from .._formulas.ratios import OutcomeArrays, Outcomes, Ratio, averaged, has_zero, total
from .._inputs.labels import position

AVERAGES = ("binary", "micro", "macro", "weighted", "samples", None)
EVERY_CLASS = slice(None)
_PLAIN_LABELS = (int, str, float, np.generic, numbers.Real)


class Selection(NamedTuple):
    """What a ratio is computed over, and how its values are combined."""

    outcomes: Outcomes
    average: str | None
    weights: Array | None


def check_average(average: str | None, pos_label: Label) -> None:
    check_choice("average", average, AVERAGES)
    if pos_label is not None and not isinstance(pos_label, _PLAIN_LABELS):
        raise InvalidParameterError(f"pos_label must be one label, not {shown(pos_label)}")
    if average != "binary" and pos_label not in (None, 1):
        warn(
            f"pos_label={shown(pos_label)} has no effect with average={average!r}; "
            f"for that class alone, pass labels=[{shown(pos_label)}]"
        )


def fill_value(zero_division: Any, *, allow_nan: bool = True) -> float:
    """What stands in for an undefined ratio."""
    if isinstance(zero_division, str) and zero_division == "warn":
        return 0.0
    if isinstance(zero_division, numbers.Real):
        value = float(zero_division)
        if value in (0, 1) or (allow_nan and value != value):
            return value
    allowed = "'warn', 0, 1 or nan" if allow_nan else "'warn', 0 or 1"
    raise InvalidParameterError(f"zero_division must be {allowed}, not {shown(zero_division)}")


def positive_index(labels: Array, pos_label: Label, *, multilabel: bool = False) -> int:
    """Where a binary problem's positive class is; -1 if only the other one occurred."""
    if multilabel:
        raise ValueError(
            "average='binary' needs one label a row, but this is multilabel; choose average="
            "'micro', 'macro', 'weighted', 'samples' or None"
        )
    if labels.size > 2:
        raise ValueError(
            f"average='binary' needs at most two classes, but there are {labels.size:,} "
            f"({listed(labels)}); choose average='micro', 'macro', 'weighted' or None"
        )
    place = position(labels, pos_label)
    if place < 0 and labels.size == 2:
        raise ValueError(
            f"pos_label={shown(pos_label)} is not one of the classes, {listed(labels)}; "
            "set pos_label (--pos-label on the command line) to the positive one"
        )
    return place


def select(counts: ClassCounts, indices: Array | slice, average: str | None) -> Selection:
    if average == "samples":
        if not isinstance(counts, MultilabelCounts):
            raise ValueError(
                "average='samples' needs multilabel input, but there is one label a row; "
                "use 'micro', or accuracy"
            )
        rows = counts.rows
        assert rows is not None
        width = counts.width(indices)[..., None]
        weights = rows.amounts if rows.unknown is None else rows.amounts * (rows.known(width) > 0)
        return Selection(OutcomeArrays(rows.tp, rows.fp, rows.fn, rows.tn(width)), average, weights)
    classes = counts if indices is EVERY_CLASS else counts.at(indices)
    if average == "macro" and isinstance(counts, MultilabelCounts) and counts.unknown is not None:
        return Selection(classes, average, counts.known[..., indices] != 0)
    return Selection(classes, average, classes.tp + classes.fn if average == "weighted" else None)


def ratio_value(ratio: Ratio, selection: Selection, fill: float, *, warns: bool) -> Any:
    """A float, or with no average an array."""
    outcomes, average, weights = selection
    top, bottom = ratio.parts(outcomes)
    # A label that has no known cell is left out of a mean, so it is no cause for a warning.
    in_play = bottom[weights] if average == "macro" and weights is not None else bottom
    if warns and has_zero(in_play):
        _warn_of_zero_division(ratio, in_play, average)
    value = averaged(top, bottom, average, weights, fill)
    return value if average is None else float(value)


def _warn_of_zero_division(ratio: Ratio, bottom: Array, average: str | None) -> None:
    if average in ("micro", "binary"):
        if total(bottom):
            return
        where = "because"
    elif average == "samples":
        where = "for the rows where"
    else:
        where = f"for {counted(np.count_nonzero(bottom == 0), 'class', 'classes')} where"
    warn_undefined(
        f"{ratio.name} is undefined {where} {ratio.undefined_when}, and counts as 0; "
        "pass zero_division to choose the value and silence this"
    )
