"""Results for programs and spreadsheets: JSON and CSV."""

import csv
import io
import json
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .names import visible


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
    text = visible(value)
    # A spreadsheet would run these as formulas.
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_lines(rows: Iterable[Iterable[Any]]) -> str:
    """Of numbers, and of texts that have been through `csv_cell`."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def as_csv(rows: Iterable[Sequence[Any]]) -> str:
    return csv_lines(map(csv_cell, row) for row in rows)
