"""Saved counts: versioned JSON, checked in full when read. See docs/saved-counts.md."""

import json
import math
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import shown
from .._base.files import StrPath, write_atomically
from .._base.types import Array
from .._counting.distinct import merge_cells
from .._counting.pairs import fits_integers
from .._counting.tables import Cells, MultilabelCounts, RowCounts
from .._counting.tally import NO_CELLS, WEIGHT_KINDS, Options, Tally
from .._inputs.labels import NO_LABELS, TEXT, check_same_kind, is_whole, kind_of, label_array, union

FORMAT, VERSION = "fastmetrics counts", 1
_LABEL_TYPES = {"text": str, "integer": int, "float": float, "boolean": bool}
_ROW_NUMBERS = ("n_samples", "n_unanswered", "n_dropped", "n_ignored")
_OUTCOMES = ("tp", "fp", "fn", "tn")
_ROW_OUTCOMES = ("tp", "fp", "fn", "exact")
Key = tuple[Any, ...]


class Saved(NamedTuple):
    options: Options
    tally: Tally
    by: tuple[str, ...] = ()
    slices: tuple[tuple[Key, Tally], ...] = ()  # a key has a text, number or null for each of `by`


def write(path: StrPath, saved: Saved) -> None:
    text = json.dumps(encode(saved), separators=(",", ":"), allow_nan=False)
    write_atomically(path, text.encode() + b"\n")


def read(path: StrPath) -> Saved:
    name = os.fspath(path)
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} is damaged, or is not saved counts: bad JSON ({error})") from None
    return decode(document, name)


def encode(saved: Saved) -> dict[str, Any]:
    options = saved.options
    return {
        "format": FORMAT,
        "version": VERSION,
        "labels": _encode_labels(options.labels),
        "ignore": _encode_labels(options.ignore),
        "multilabel": options.multilabel,
        "width": options.width,
        "total": _encode_tally(saved.tally),
        "by": list(saved.by),
        "slices": [{"key": list(key), **_encode_tally(tally)} for key, tally in saved.slices],
    }


def _encode_labels(labels: Array) -> dict[str, Any]:
    if labels.dtype.kind in "mM":
        return {"type": labels.dtype.name, "values": labels.astype(np.int64).tolist()}
    name = {"b": "boolean", "f": "float"}.get(labels.dtype.kind, "integer")
    return {"type": "text" if kind_of(labels) == TEXT else name, "values": labels.tolist()}


def _encode_cells(cells: Cells) -> dict[str, Any]:
    order = np.lexsort((cells.pred, cells.truth))
    parts = {"true": cells.truth, "predicted": cells.pred, "amount": cells.amounts}
    listed = {name: values[order].tolist() for name, values in parts.items()}
    return {"labels": _encode_labels(cells.labels), **listed}


def _encode_tally(tally: Tally) -> dict[str, Any]:
    table = tally.table
    encoded = {name: getattr(tally, name) for name in (*_ROW_NUMBERS, "weights", "total_weight")}
    if isinstance(table, Cells):
        return encoded | {
            "cells": _encode_cells(table),
            "unanswered": _encode_cells(tally.unanswered),
        }
    assert table.rows is not None
    columns = {name: getattr(table, name).tolist() for name in _OUTCOMES}
    rows = {name: getattr(table.rows, name).tolist() for name in _ROW_OUTCOMES}
    return encoded | {
        "columns": {"labels": _encode_labels(table.labels), **columns},
        "rows": {**rows, "amount": table.rows.amounts.tolist()},
    }


def decode(document: Any, name: str) -> Saved:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{name} is not a file of saved counts; `save` and --save write those")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, but this fastmetrics reads up to {VERSION}; "
            "install a newer one"
        )
    try:
        _require(_field(document, "version", int) == VERSION, "its version is unknown")
        return _decode(document)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name} is damaged: {error}") from None


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _field(record: Any, key: str, *types: type) -> Any:
    _require(isinstance(record, dict) and key in record, f"{key!r} is missing")
    _require(type(record[key]) in types, f"{key!r} cannot be {shown(record[key])}")
    return record[key]


def _list(record: Any, key: str, *types: type) -> list[Any]:
    values = _field(record, key, list)
    _require(set(map(type, values)) <= set(types), f"{key!r} holds a value of the wrong type")
    return values


def _decode(document: dict[str, Any]) -> Saved:
    options = Options(
        _decode_labels(document, "labels"),
        _decode_labels(document, "ignore"),
        _field(document, "multilabel", bool, type(None)),
        _field(document, "width", int, type(None)),
    )
    _require(options.ignore.size <= (not options.multilabel), "'ignore' has too many values")
    check_same_kind(options.labels, "'labels'", options.ignore, "'ignore'")
    _require(not set(options.ignore.tolist()) & set(options.labels.tolist()), "'ignore' is a class")
    tally, by = _decode_tally(_field(document, "total", dict), options), _list(document, "by", str)
    slices = tuple(
        (
            tuple(_list(record, "key", str, int, float, bool, type(None))),
            _decode_tally(record, options),
        )
        for record in _list(document, "slices", dict)
    )
    _require(all(len(key) == len(by) > 0 for key, _ in slices), "a slice's key does not fit 'by'")
    _require(len(dict(slices)) == len(slices), "a slice is repeated")
    rows = sum(part.n_samples for _, part in slices)
    _require(not by or rows == tally.n_samples, "the slices do not add up to the total")
    for _, part in slices:
        check_same_kind(part.example, "a slice", tally.example, "the total")
    return Saved(options, tally, tuple(by), slices)


def _decode_labels(record: Any, key: str) -> Array:
    record = _field(record, key, dict)
    name = _field(record, "type", str)
    is_time = re.fullmatch(r"(datetime|timedelta)64(\[[0-9]{0,6}([YMWDhms]|[munpfa]s)\])?", name)
    _require(is_time or name in _LABEL_TYPES, f"{shown(name)} is not a type of label")
    # Other JSON tools write 1.0 as 1.
    values = _list(record, "values", _LABEL_TYPES.get(name, int), *[int] * (name == "float"))
    _require(len(set(values)) == len(values), "a label is repeated")
    _require(name != "float" or all(map(is_whole, values)), "a float label is not whole")
    if not values:
        return NO_LABELS
    if is_time:
        return np.array(values, np.int64).astype(name)
    return np.array(values, np.float64) if name == "float" else label_array(values)


def _amounts(record: Any, key: str, weights: str, size: int) -> Array:
    values = _list(record, key, int, float)
    amounts = np.array(values, np.float64)
    _require(amounts.size == size, f"{key!r} has the wrong length")
    with np.errstate(over="ignore"):
        _require(math.isfinite(abs(amounts).sum()), f"{key!r} is not finite")
    _require(weights != "none" or (amounts >= 0).all(), f"{key!r} has a negative count")
    if (
        weights != "real"
        and float not in set(map(type, values))
        and abs(amounts).max(initial=0) < 2**62
    ):
        return np.array(values, np.int64)
    _require(weights == "real" or (amounts == np.floor(amounts)).all(), f"{key!r} is not whole")
    return amounts


def _places(record: Any, key: str, size: int) -> Array:
    places = np.array(_list(record, key, int), np.int64)
    _require(((places >= 0) & (places < size)).all(), f"{key!r} is out of range")
    return places


def _decode_cells(record: Any, weights: str) -> Cells:
    labels = _decode_labels(record, "labels")
    truth, pred = _places(record, "true", labels.size), _places(record, "predicted", labels.size)
    _require(truth.size == pred.size, "'true' and 'predicted' differ in length")
    cells = Cells(labels, truth, pred, _amounts(record, "amount", weights, truth.size))
    _require(cells.where(truth >= 0).labels.size == labels.size, "a label has no cell")
    if not truth.size:
        return NO_CELLS
    keys = truth * labels.size + pred
    in_order = np.array_equal(union([labels])[0], labels) and (keys[1:] > keys[:-1]).all()
    if in_order and (cells.amounts.dtype.kind == "f" or fits_integers(cells.amounts)):
        return cells
    merged = merge_cells([cells])
    _require(merged.amounts.size == truth.size, "a cell is repeated")
    return merged


def _decode_columns(record: Any, weights: str, total: Any) -> MultilabelCounts:
    columns, rows = _field(record, "columns", dict), _field(record, "rows", dict)
    labels = _decode_labels(columns, "labels")
    tp, fp, fn, tn = (_amounts(columns, name, weights, labels.size) for name in _OUTCOMES)
    outcomes = [
        _places(rows, name, 2 if name == "exact" else labels.size + 1) for name in _ROW_OUTCOMES
    ]
    _require(len({each.size for each in outcomes}) == 1, "the lists in 'rows' differ in length")
    amounts = _amounts(rows, "amount", weights, outcomes[0].size)
    _require(_adds_up(np.stack([tp, fp, fn, tn]), total), "a column does not add up to the total")
    _require(_adds_up(amounts, total), "'rows' does not add up to the total")
    return MultilabelCounts(labels, tp, fp, fn, tn, total, RowCounts.of(outcomes, amounts))


def _adds_up(amounts: Array, total: Any) -> bool:
    slack = 1e-6 * abs(amounts).sum(axis=0) if amounts.dtype.kind == "f" else 0
    return bool(np.all(abs(amounts.sum(axis=0) - total) <= slack))


def _decode_tally(record: Any, options: Options) -> Tally:
    numbers = {name: _field(record, name, int) for name in _ROW_NUMBERS}
    _require(min(numbers.values()) >= 0, "a number of rows is negative")
    weights, total = _field(record, "weights", str), _field(record, "total_weight", int, float)
    _require(weights in WEIGHT_KINDS, f"{shown(weights)} is not a kind of weights")
    _require(
        weights != "none" or math.isclose(total, numbers["n_samples"], rel_tol=1e-15),
        "the counts do not add up to n_samples",
    )
    if "columns" in record:
        _require(options.multilabel, "it has columns, but is not multilabel")
        columns = _decode_columns(record, weights, total)
        _require(options.width in (None, columns.labels.size), "'width' does not fit the columns")
        tally = Tally(columns, weights=weights, **numbers)
    else:
        cells, unanswered = (
            _decode_cells(_field(record, key, dict), weights) for key in ("cells", "unanswered")
        )
        check_same_kind(cells.labels, "'cells'", unanswered.labels, "'unanswered'")
        amounts = np.concatenate([cells.amounts, unanswered.amounts])
        _require(_adds_up(amounts, total), "the counts do not add up to the total")
        _require(
            bool(amounts.size) == bool(numbers["n_samples"]), "n_samples does not fit the cells"
        )
        _require(
            options.multilabel is False or not amounts.size, "'multilabel' does not fit the cells"
        )
        tally = Tally(cells, weights=weights, unanswered=unanswered, **numbers)
    options.check_kind(tally.example, "the table")
    return tally
