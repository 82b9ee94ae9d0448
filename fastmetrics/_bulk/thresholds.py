"""Reads the keyword `threshold`: one number, or one for each column of multilabel scores."""

import numbers
from typing import Any

import numpy as np

from .._base.errors import check_number, counted
from .._counting.headings import Headings
from .._counting.labels.label_columns import with_thresholds_in_order
from .._counting.options import read_options
from .._inputs.labels import plain
from .keywords import Keywords

Cut = float | tuple[float, ...]  # a tuple is in the order of the columns


def threshold_of(keywords: Keywords) -> Cut | None:
    if (given := keywords.get("threshold")) is None:
        return None
    if isinstance(given, numbers.Real | str):
        check_number("--threshold", given, -np.inf)
        return keywords["threshold"]  # a large integer keeps its digits
    options = read_options(None, None, None, threshold=given)
    if options.threshold_labels.size:
        options = with_thresholds_in_order(options, _names_of_columns(keywords))
    cuts = tuple(options.threshold.tolist())
    return cuts if options.multilabel else cuts[0]


def _names_of_columns(keywords: Keywords) -> list[Headings]:
    """Each way in which the keywords name the labels, in the order of the scores."""
    true, labels, scores = (_several(keywords.get(name)) for name in ("true", "labels", "score"))
    # Only beside lists of labels do `labels` name the scores. Elsewhere they pick columns.
    has_lists = keywords.get("true") is not None and not true and keywords.get("ignore") is None
    found = (
        tuple(map(str, true)),
        labels if has_lists else (),
        tuple(name for name in scores if isinstance(name, str)),
    )
    return list(filter(None, found))


def _several(given: Any) -> Headings:
    return tuple(map(plain, given)) if np.ndim(given) == 1 and len(given) > 1 else ()


def cuts_for(cut: Cut, columns: int, *, multilabel: bool) -> tuple[float, ...]:
    """One for each of so many columns of scores."""
    if not isinstance(cut, tuple):
        return (cut,) * columns
    if not multilabel:
        raise ValueError(
            "a threshold for each label is for multilabel rows, such as those of --true a,b,c; "
            "pass one number to --threshold here"
        )
    if len(cut) != columns:
        raise ValueError(
            f"--threshold has {counted(len(cut), 'value')}, but the scores have "
            f"{counted(columns, 'column')}; pass one number, or one for each in their order"
        )
    return cut
