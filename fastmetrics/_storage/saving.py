"""Writes saved counts: versioned JSON. See docs/saved-counts.md."""

import json
import math
import os
from typing import Any

import numpy as np

from .._base.errors import shown
from .._base.files import StrPath, replacing
from .._base.types import Array
from .._counting.counts import Counts
from .._counting.labels.multilabel import outcomes_in, with_all_negatives
from .._counting.options import Options
from .._counting.table import NOTHING, PRED, SLICE, TRUTH, Table
from .._counting.tallies import OUTCOME, Tally, as_slice, row_outcomes, with_slice_axis
from .._inputs.labels import plain
from .fields import KEY_TYPES, Record, label_records, split_lists
from .saved_groups import groups_record, with_used_groups
from .saved_orders import orders_record
from .saved_origin import origin_record
from .saved_scores import KEYS_OF_VERSION_3, scores_record

FORMAT, VERSION = "fastmetrics counts", 3


def write(path: StrPath, counts: Counts) -> None:
    """Base64 needs no escapes, so it goes round the JSON encoder, which would double its cost."""
    mark, held = os.urandom(16).hex(), list[Any]()

    def hold(content: Any) -> str:
        if not isinstance(content, memoryview):
            raise TypeError(f"{shown(content)} cannot be saved")
        held.append(content)
        return mark

    document = encode(counts, for_json=True)
    text = json.dumps(document, separators=(",", ":"), allow_nan=False, default=hold)
    with replacing(path) as file:
        for part, content in zip(text.split(mark), [*held, b"\n"], strict=True):
            file.writelines([part.encode(), content])


def encode(counts: Counts, *, for_json: bool = False) -> Record:
    """In the earliest version that can hold it, which older releases read too."""
    counts = counts._replace(tally=with_used_groups(counts.tally))
    options, tally = counts.options, counts.tally.without_scores().without_groups()
    keys = zip(*(_plain_keys(column.tolist(), for_json) for column in counts.keys), strict=True)
    slices = _tallies(with_slice_axis(tally), options, counts.slices) if counts.slices else []
    document: Record = {
        "format": FORMAT,
        "version": 1,
        "labels": label_records(options.labels, [0, options.labels.size])[0],
        "ignore": label_records(options.ignore, [0, options.ignore.size])[0],
        "multilabel": options.multilabel,
        "width": options.width,
        "total": _tallies(as_slice(tally.whole(), 0), options, 1)[0],
        "by": list(counts.by),
        "slices": [{"key": list(key), **each} for key, each in zip(keys, slices, strict=True)],
    }
    if options.marks:
        document["marks"] = True
    if options.entities:
        document["entities"] = options.entities
    if options.listed.size:
        document["listed"] = label_records(options.listed, [0, options.listed.size])[0]
    if options.threshold.size:
        document["threshold"] = options.threshold.tolist()
    if options.class_axis is not None and options.scoring is None:
        document["class_axis"] = options.class_axis
    if options.scoring is not None:
        document |= {"version": 2, "scores": scores_record(counts, as_bytes=for_json)}
    if counts.tally.grouped and counts.tally.statuses.size:
        document |= {"version": 2, "groups": groups_record(counts)}
    if (
        KEYS_OF_VERSION_3 & set(document.get("scores", ()))
        or {"scores", "groups"} <= document.keys()
    ):
        document["version"] = 3
    if options.headings:
        document["headings"] = list(options.headings)
    if options.classes.size:
        document["classes"] = label_records(options.classes, [0, options.classes.size])[0]
    if (named := options.threshold_labels).size:
        document |= {"version": 3, "threshold_labels": label_records(named, [0, named.size])[0]}
    if options.unknown:
        document |= {"version": 3, "unknown": options.unknown}
    if options.images:
        document |= {"version": 3, "images": options.images}
    if options.positive.size:
        document |= {"version": 3, "positive": label_records(options.positive, [0, 1])[0]}
    if any(counts.origin._replace(orders={})):
        document |= {"version": 3, "origin": origin_record(counts.origin)}
    return document | orders_record(counts)


def _plain_keys(keys: list[Any], for_json: bool) -> list[Any]:
    """`Slices` is a dict, so its user may have put in keys that could not be read back."""
    if set(map(type, keys)) <= {*KEY_TYPES} - {float}:
        return keys
    keys = list(map(plain, keys))
    for key in keys:
        if type(key) not in KEY_TYPES or (
            for_json and type(key) is float and not math.isfinite(key)
        ):
            raise ValueError(f"a saved key is text, a finite number or None, not {shown(key)}")
    return keys


def _records(**columns: list[Any]) -> list[Record]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _tallies(tally: Tally, options: Options, slices: int) -> list[Record]:
    numbers = {
        name: list(map(int, values.tolist()))
        for name, values in tally.row_numbers(slices)._asdict().items()
    }
    totals, cells = tally.by_weight.sums((SLICE, slices)), tally.cells
    if tally.rows is None:
        absent = cells[PRED] == NOTHING
        on_diagonal = cells.with_axis(PRED, cells[TRUTH]).where(absent)
        tables = {"cells": _cells(cells.where(~absent), slices)}
        tables["unanswered"] = _cells(on_diagonal, slices)
    else:
        names = row_outcomes(tally.rows)
        rows, starts = tally.rows.project(SLICE, *names).sorted_by(SLICE, slices)
        outcomes = {name: split_lists(rows[name], starts) for name in names}
        tables = {"columns": _columns(cells, totals, options)}
        tables["rows"] = _records(**outcomes, amount=split_lists(rows.amounts, starts))
    weights = [tally.weights] * slices
    return _records(**numbers, weights=weights, total_weight=totals.tolist(), **tables)


def _own_labels(cells: Table, slices: int, every: bool = False) -> tuple[Array, Array, list[Array]]:
    """The labels of one slice after another, where each slice's start, and for each axis of labels
    the cells' places in that list."""
    size = max(cells.labels.size, 1)
    pairs = [cells[SLICE].astype(np.int64) * size + cells[axis] for axis in cells.sharing(TRUTH)]
    seen = np.arange(slices * size) if every else np.unique(np.concatenate(pairs))
    starts = seen.searchsorted(np.arange(slices + 1) * size)
    return cells.labels[seen % size], starts, [seen.searchsorted(each) for each in pairs]


def _cells(cells: Table, slices: int) -> list[Record]:
    cells, starts = cells.project(SLICE, TRUTH, PRED).sorted_by(SLICE, slices)
    labels, firsts, (truth, pred) = _own_labels(cells, slices)
    return _records(
        labels=label_records(labels, firsts),
        true=split_lists(truth - firsts[cells[SLICE]], starts),
        predicted=split_lists(pred - firsts[cells[SLICE]], starts),
        amount=split_lists(cells.amounts, starts),
    )


def _columns(cells: Table, totals: Array, options: Options) -> list[Record]:
    labels, firsts, (indices,) = _own_labels(cells, totals.size, bool(options.width))
    names = outcomes_in(unknown_cells=bool(options.unknown))
    listed = cells.with_axis(TRUTH, indices).sums((OUTCOME, len(names)), (TRUTH, labels.size))
    sums = with_all_negatives(listed, totals.repeat(np.diff(firsts)))
    outcomes = {name: split_lists(each, firsts) for name, each in zip(names, sums, strict=True)}
    return _records(labels=label_records(labels, firsts), **outcomes)
