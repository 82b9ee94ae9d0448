"""Whole-table metrics as floats, with the warning or error that an undefined one gets."""

import math
import numbers
from typing import Any

from .._base.errors import InvalidParameterError, check_number, shown, warn, warn_undefined
from .._base.types import Array
from .._counting.labels.outcomes import ClassCounts, outcomes_of
from .._counting.table import Table
from .._formulas import tablewide
from .._formulas.ratios import Outcomes

KAPPA_POWERS = {None: 0, "linear": 1, "quadratic": 2}


def multilabel_error(metric: str) -> ValueError:
    return ValueError(
        f"{metric} needs one label a row, but this is a multilabel matrix; take the argmax of "
        "one-hot rows, or use multilabel_confusion_matrix or a per-label metric"
    )


def share_of_weight(value: Array) -> float:
    if math.isnan(value):
        raise ZeroDivisionError("sample_weight sums to zero, so a share of it is undefined")
    return float(value)


def balanced_accuracy(classes: Outcomes, adjusted: bool) -> float:
    value = float(tablewide.balanced_accuracy(classes, adjusted=adjusted))
    if math.isnan(value):
        warn_undefined("balanced accuracy is undefined with so few classes in the truth: it is nan")
    elif not (classes.tp + classes.fn).all():
        warn("some classes never occur in the truth; balanced accuracy averages over the others")
    return value


def is_nan(value: Any) -> bool:
    return isinstance(value, numbers.Real) and math.isnan(value)


def cohen_kappa(table: Table | ClassCounts, weights: str | None, replacement: float) -> float:
    if not is_nan(replacement):
        check_number("replace_undefined_by", replacement, -1, 1)
    if isinstance(table, ClassCounts):
        value = tablewide.cohen_kappa(table)
    elif weights is None:
        value = tablewide.cohen_kappa(outcomes_of(table))
    else:
        value = tablewide.weighted_kappa(table, KAPPA_POWERS[weights])
    if not math.isnan(value):
        return float(value)
    warn_undefined(
        "Cohen's kappa is undefined because both sides hold one and the same class, or no row is "
        f"left to count; it is {replacement}, which replace_undefined_by sets"
    )
    return float(replacement)


def likelihood_replacements(given: Any) -> tuple[float, float]:
    if is_nan(given) or (isinstance(given, numbers.Real) and given == 1):
        return float(given), float(given)
    if not isinstance(given, dict) or not {"LR+", "LR-"} <= given.keys():
        raise InvalidParameterError(
            f"replace_undefined_by must be nan, 1.0 or a dict of LR+ and LR-, not {shown(given)}"
        )
    for key, low, high in (("LR+", 1, math.inf), ("LR-", 0, 1)):
        if not is_nan(given[key]):
            check_number(f"replace_undefined_by[{key!r}]", given[key], low, high)
    return float(given["LR+"]), float(given["LR-"])


def likelihood_ratios(positive: Outcomes, replacements: tuple[float, float]) -> tuple[float, float]:
    formulas = tablewide.positive_likelihood_ratio, tablewide.negative_likelihood_ratio
    values = [float(formula(positive)) for formula in formulas]
    for side, (name, lacking) in enumerate([("LR+", "false positive"), ("LR-", "true negative")]):
        if math.isnan(values[side]):
            values[side] = replacements[side]
            cause = lacking if (positive.tp + positive.fn).all() else "positive in the truth"
            warn_undefined(
                f"{name} is undefined because there is no {cause}; it is {values[side]}, which "
                "replace_undefined_by sets"
            )
    return values[0], values[1]
