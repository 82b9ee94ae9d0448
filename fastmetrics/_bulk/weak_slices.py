"""`weak_slices`: the search on arrays. It needs NumPy alone."""

import datetime
from decimal import Decimal
from typing import Any

import numpy as np

from .._base.errors import shown, warn
from .._base.naming import public
from .._base.types import Array, ArrayLike, Label
from .._counting.options import read_options
from .._counting.table import GROUP
from .._inputs.column import Column
from .._inputs.containers import read_entries
from .._inputs.keys import as_key, has_columns, split_columns
from .._inputs.labels import in_microseconds, is_null, plain
from .._results.compare_arguments import read_models
from .._results.weak_slices import WeakSlices
from .._statistics.slice_search import Search
from .levels import EXACT_INTEGERS, check_name
from .search import ONE_LABEL, Labelled, search_rows


@public
def weak_slices(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    features: Any,
    *,
    metric: str = "accuracy",
    baseline: ArrayLike = None,
    depth: int = 2,
    min_rows: int = 10,
    groups: ArrayLike = None,
    confidence: float = 0.95,
    pos_label: Label = None,
    ignore: Label = None,
    counts: ArrayLike = None,
) -> WeakSlices:
    """Searches the values of `features`, a frame or a dict of columns, for where a model is weak.

    metric
        Accuracy, or a ratio of one class, such as "recall" or "f1[cat]".
    baseline
        Another model's predictions. The search is then for where `y_pred` is worse than those.
    depth
        How many columns a slice may combine, from 1 to 3.
    min_rows
        The fewest rows that a test may rest on, such as positives for recall, or changed rows.
    confidence
        Of the intervals. Where no slice is weak, it is the chance that the search finds nothing.
    groups, pos_label, ignore, counts
        As in `Confusion`.

    If `y_true` is None, the predictions are marks of 1 for right and 0 for wrong.
    """
    search = Search.checked(metric, depth, min_rows, confidence)
    if y_true is None and (ignore is not None or pos_label is not None):
        raise ValueError("marks have no classes, so ignore and pos_label do not apply")
    if not has_columns(features):
        raise TypeError(
            "features must be a data frame or a dict of columns, as findings name their columns"
        )
    columns = {str(name): each for name, each in split_columns(features, "features").items()}
    options = read_options(None, ignore, None, None, None, pos_label)._replace(marks=y_true is None)
    answers = ({} if baseline is None else {"baseline": baseline}) | {"y_pred": y_pred}
    read = read_models(
        y_true, answers, options, sample_weight=None, counts=counts, groups=groups, by=None
    )
    if read.options.multilabel:
        raise ValueError(ONE_LABEL)
    assert read.rows is not None
    rows, labels = read.rows, read.rows.truth.dictionary
    repeats, numbers = rows.amounts.counts, rows.codes(GROUP)
    labelled = Labelled(
        [_read_feature(each, name, rows.size) for name, each in columns.items()],
        rows.truth.values,
        [answer.values for answer in rows.answers],
        None if repeats is None else np.ascontiguousarray(repeats, np.int64),
        None if numbers is None else numbers.astype(np.int64),
    ).that_count(labels, read.options, None)
    found = search_rows(search, list(columns), lambda: [labelled], labels, read.options)
    if not found.n_candidates:
        warn(" ".join(["No slice could be tested.", *found.notes]))
    return found


def _read_feature(source: Any, name: str, rows: int) -> Column:
    check_name(name)
    column = read_entries(_on_its_own_clock(_unmasked(source)), f"features[{shown(name)}]")
    values, kind = column.values, column.values.dtype.kind
    if values.shape != (rows,):
        raise ValueError(
            f"{column.name} has shape {values.shape}, but needs one value for each of {rows:,} rows"
        )
    if column.dictionary is not None:
        return _of_one_kind(column, np.float32 if _is_single(source) else np.float64)
    if kind == "m" or (kind in "iu" and _has_long_integers(values)):
        entries, codes = np.unique(values, return_inverse=True)
        return _of_one_kind(Column.of_entries(name, codes, list(entries)), np.float64)
    if kind == "b":
        return Column.of_entries(name, values.astype(np.uint8), [False, True])
    if kind == "M":
        return Column(name, in_microseconds(values))
    return Column(name, values.astype(np.float32) if values.dtype == np.float16 else values)


def _unmasked(source: Any) -> Any:
    """A masked cell is an empty one."""
    if not isinstance(source, np.ma.MaskedArray):
        return source
    blank = {"f": np.nan, "m": "NaT", "M": "NaT"}.get(source.dtype.kind)
    values = source.data.astype(object if blank is None else source.dtype)
    values[np.ma.getmaskarray(source)] = blank
    return values


def _has_long_integers(values: Array) -> bool:
    if values.dtype.itemsize < 8:
        return False
    return max(int(values.max(initial=0)), -int(values.min(initial=0))) >= EXACT_INTEGERS


def _is_quantity(entry: Any) -> bool:
    if isinstance(entry, Decimal):
        return entry.as_tuple().exponent != 0 or abs(entry) < EXACT_INTEGERS
    return type(entry) is float or (type(entry) is int and abs(entry) < EXACT_INTEGERS)


def _on_its_own_clock(source: Any) -> Any:
    """NumPy would take times to UTC, but a condition is read in their own zone."""
    dtype = getattr(source, "dtype", None)
    if getattr(dtype, "tz", None) or getattr(getattr(dtype, "pyarrow_dtype", None), "tz", None):
        return getattr(source, "dt", source).tz_localize(None)
    if getattr(dtype, "time_zone", None):
        return source.dt.replace_time_zone(None)
    if getattr(getattr(source, "type", None), "tz", None):
        from .._readers.times import read_times  # pyarrow is installed, as this is its array

        whole = source.combine_chunks() if hasattr(source, "chunks") else source
        return read_times(whole, "the search", lambda _: "features").wall
    return source


def _is_single(source: Any) -> bool:
    """Whether its floats have 32 bits or fewer, which its entries no longer show."""
    kind = str(source.dtype if hasattr(source, "dtype") else getattr(source, "type", "")).lower()
    return kind.removesuffix("[pyarrow]") in ("float32", "float16", "float", "halffloat")


def _of_one_kind(column: Column, floats: type) -> Column:
    """Entries that are all numbers, or all times, become an array of those."""
    column = column.compact()
    entries = [None if is_null(each) else plain(each) for each in column.entries]
    filled = [each for each in entries if each is not None]
    if filled and all(map(_is_quantity, filled)):
        exact = all(type(each) is int for each in entries)
        return Column(column.name, np.array(entries, np.int64 if exact else floats)[column.values])
    if filled and all(isinstance(each, datetime.date | np.datetime64) for each in filled):
        walls = [e.replace(tzinfo=None) if isinstance(e, datetime.datetime) else e for e in entries]
        return Column(column.name, np.array(walls, "M8[us]")[column.values])
    return column.mapped(as_key)
