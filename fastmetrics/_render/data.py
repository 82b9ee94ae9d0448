"""Results for programs and spreadsheets: JSON and CSV."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .names import visible

# Where a spreadsheet would see a formula start. In many countries it also splits at semicolons,
# and then heeds only the quotes that follow one.
_FORMULA = re.compile(r'^(?=\s*[=+@\uff1d\uff0b\uff20\uff0d-])|(?<=;)(?="*[=+@-])')


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(each) for each in value]
    if isinstance(value, np.generic):
        value = str(value) if value.dtype.kind in "mM" else value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(result: dict[str, Any]) -> str:
    return json.dumps(_strict(result), allow_nan=False) + "\n"


def csv_cell(value: Any) -> Any:
    if not isinstance(value := _strict(value), str):
        return value
    return _FORMULA.sub("'", visible(value))


def csv_lines(rows: Iterable[Iterable[Any]]) -> str:
    """Of numbers, and of texts that have been through `csv_cell`."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def as_csv(rows: Iterable[Sequence[Any]]) -> str:
    return csv_lines(map(csv_cell, row) for row in rows)
