"""scikit-learn's `classification_report`: the same text and the same dict, from one count."""

from collections import Counter
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np

from .._base.errors import InvalidParameterError, check_flag, check_integer, listed, shown, warn
from .._base.naming import public
from .._base.types import Array, ArrayLike, ZeroDivision
from .._counting.labels.outcomes import ClassCounts
from .._formulas.ratios import F1, PRECISION, RECALL
from .._inputs.column import Column
from .._inputs.labels import values_of
from .._metrics.averaging import fill_value, ratio_value, select
from .label_arguments import LabelArguments

HEADINGS = ("precision", "recall", "f1-score", "support")
_Line = tuple[str, float, float, float, Any]


class _Options(TypedDict, total=False):
    labels: ArrayLike
    target_names: ArrayLike
    sample_weight: ArrayLike
    digits: int
    zero_division: ZeroDivision


@overload
def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    output_dict: Literal[False] = ...,
    **options: Unpack[_Options],
) -> str: ...
@overload
def classification_report(
    y_true: ArrayLike, y_pred: ArrayLike, *, output_dict: Literal[True], **options: Unpack[_Options]
) -> dict[str, Any]: ...
@overload
def classification_report(
    y_true: ArrayLike, y_pred: ArrayLike, *, output_dict: bool, **options: Unpack[_Options]
) -> str | dict[str, Any]: ...
@public
def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    target_names: ArrayLike = None,
    sample_weight: ArrayLike = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: ZeroDivision = "warn",
) -> str | dict[str, Any]:
    """Precision, recall, F1 and support for each class, then their averages: text, or a dict.

    `target_names` replaces the classes' names, in order. `digits` rounds the text only. Where
    `labels` leaves out a class, or the input is multilabel, "micro avg" takes accuracy's place.
    """
    digits, fill = check_integer("digits", digits, 0), fill_value(zero_division)
    check_flag("output_dict", output_dict)
    problem = LabelArguments(y_true, y_pred, sample_weight, labels)
    counts = problem.class_counts(rows=True)
    indices = problem.indices(counts)
    names = _class_names(problem, counts, target_names)

    def scores(average: str | None) -> list[Any]:
        selection = select(counts, indices, average)
        # An average repeats what the classes have warned of, except that over rows.
        warns = isinstance(zero_division, str) and average in (None, "samples")
        return [
            ratio_value(ratio, selection, fill, warns=warns) for ratio in (PRECISION, RECALL, F1)
        ]

    chosen = counts.at(indices)
    support = (chosen.tp + chosen.fn).astype(np.int64 if sample_weight is None else np.float64)
    classes: list[_Line] = list(zip(names, *scores(None), support.tolist(), strict=False))
    complete = isinstance(indices, slice) or np.count_nonzero(indices >= 0) == counts.labels.size
    titles = {"micro": "accuracy" if complete and not problem.multilabel else "micro avg"}
    averages: list[Any] = [
        (titles.get(average, f"{average} avg"), *scores(average), support.sum().item())
        for average in ("micro", "macro", "weighted", "samples")[: 3 + problem.multilabel]
    ]
    if output_dict:
        return _as_dict(classes, averages)
    return report_text(names, classes, averages, digits)


def _class_names(
    problem: LabelArguments, counts: ClassCounts, target_names: ArrayLike
) -> list[Any]:
    labels = _as_in_truth(problem, counts) if problem.labels is None else problem.labels
    if target_names is None:
        return [str(label) for label in values_of(labels)]
    if isinstance(target_names, str) or not hasattr(target_names, "__len__"):
        raise InvalidParameterError(f"target_names must be a list, not {shown(target_names)}")
    if len(target_names) != labels.size:
        sizes = f"target_names has {len(target_names)} names for {labels.size} classes"
        if problem.labels is None:
            raise ValueError(f"{sizes} ({listed(labels)}); pass labels to say which they name")
        warn(f"{sizes} in labels; the report lists only the classes that have a name")
    return list(target_names)


def _as_in_truth(problem: LabelArguments, counts: ClassCounts) -> Array:
    """Where the truth has every class, its type decides between '1', '1.0' and 'True'."""
    truth, labels = problem.truth, counts.labels
    if problem.multilabel or labels.dtype.kind not in "bif" or not isinstance(truth, Column):
        return labels
    if truth.reported_as_float and abs(labels.astype(np.float64)).max() < 2**53:
        return labels.astype(np.float64)
    dtype = truth.example().dtype
    return labels.astype(dtype) if dtype.kind in "biu" and counts.support.all() else labels


def _as_dict(classes: list[_Line], averages: list[_Line]) -> dict[str, Any]:
    lines = classes + averages
    report: dict[str, Any] = {
        name: dict(zip(HEADINGS, map(float, values), strict=True)) for name, *values in lines
    }
    if len(report) < len(lines):
        clashes = [name for name, uses in Counter(line[0] for line in lines).items() if uses > 1]
        raise ValueError(
            f"two entries of the report would share the key {listed(clashes)}; pass target_names "
            "that differ from each other and from the averages' names"
        )
    if averages[0][0] == "accuracy":
        report["accuracy"] = averages[0][1]
    return report


def report_text(names: list[Any], classes: list[_Line], averages: list[_Line], digits: int) -> str:
    """The layout that scikit-learn and seqeval share. Names with no line still widen the table."""
    width = max(digits, *(len(str(name)) for name in [*names, "weighted avg"]))

    def line(name: str, *cells: str) -> str:
        return f"{name!s:>{width}} " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    def cells(values: _Line) -> list[str]:
        return [*(f"{value:.{digits}f}" for value in values[1:4]), str(values[4])]

    body = [line(values[0], *cells(values)) for values in classes]
    ending = [line(values[0], *cells(values)) for values in averages]
    if averages[0][0] == "accuracy":
        ending[0] = line("accuracy", "", "", *cells(averages[0])[2:])
    return "\n".join([line("", *HEADINGS), "".join(body), "".join(ending)])
