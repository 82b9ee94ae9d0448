"""Reads saved counts, and checks them in full. The records of all slices are read together."""

import json
import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from .._base.files import StrPath, open_unbuffered
from .._base.types import Array
from .._base.urls import is_url, redacted
from .._counting.amounts import EXACT_LIMIT, WEIGHT_KINDS
from .._counting.counts import Counts
from .._counting.labels.multilabel import outcomes_in
from .._counting.options import Options
from .._counting.slicing import number_groups
from .._counting.table import NOTHING, PRED, SLICE, TRUTH, Table, all_alike, sum_by
from .._counting.tallies import OUTCOME, ROW_OUTCOMES, STATUS, UNKNOWN_CELLS, RowNumbers, Tally
from .._inputs.labels import NO_LABELS, check_same_kind, kind_of, object_array, union
from .fields import KEY_TYPES, Record, field, label_list, lists_of, require
from .saved_groups import with_groups
from .saved_orders import with_orders
from .saved_origin import with_origin
from .saved_scores import with_scores
from .saving import FORMAT, VERSION

_MARK = re.compile(rb'(?s)(\xef\xbb\xbf)?\s*\{.*?"format"\s*:\s*"%s"' % FORMAT.encode())


def is_saved(path: str) -> bool:
    """Whether a file is meant as saved counts. A pipe is not, as looking would use it up."""
    if not (is_url(path) or Path(path).is_file()):
        return False
    with open_unbuffered(path) as file:
        return _MARK.match(file.read(1 << 12)) is not None


def read(path: StrPath) -> Counts:
    name = redacted(os.fspath(path))
    with open_unbuffered(path) as file:
        content = file.readall()
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} is damaged, or is not saved counts: bad JSON ({error})") from None
    return decode(document, name)


def decode(document: Any, name: str) -> Counts:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(
            f"{name} is not a file of saved counts, nor a state of them; those come from `save`, "
            "--save and `state_dict`"
        )
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, but this fastmetrics reads up to {VERSION}; "
            "install a newer one"
        )
    try:
        require(field(document, "version", int) >= 1, "its version is unknown")
        counts = _decode(document)
        additions = {"groups": with_groups, "scores": with_scores, "origin": with_origin}
        found = [key for key in additions if key in document and version != 1]
        require(found or version != 2, "it has neither 'scores' nor 'groups'")
        for key in found:
            counts = additions[key](counts, field(document, key, dict))
        return with_orders(counts._replace(tally=number_groups(counts.tally)), document)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name} is damaged: {error}") from None


def _decode(document: Record) -> Counts:
    options = Options(
        label_list(document, "labels"),
        label_list(document, "ignore"),
        field(document, "multilabel", bool, type(None)),
        field(document, "width", int, type(None)),
        marks="marks" in document and field(document, "marks", bool),
        entities=field(document, "entities", str) if "entities" in document else "",
        class_axis=field(document, "class_axis", int) if "class_axis" in document else None,
        listed=label_list(document, "listed") if "listed" in document else NO_LABELS,
        positive=label_list(document, "positive") if "positive" in document else NO_LABELS,
        images=field(document, "images", str) if "images" in document else "",
        headings=tuple(lists_of([document], "headings", str)[0] if "headings" in document else ()),
        classes=label_list(document, "classes") if "classes" in document else NO_LABELS,
        unknown=field(document, "unknown", str) if "unknown" in document else "",
    )
    require(options.multilabel or not options.unknown, "it has 'unknown', but is not multilabel")
    require(options.images in ("", "one", "several"), "'images' is unknown")
    require(options.positive.size <= 1, "'positive' has too many values")
    if "threshold" in document:
        cuts = np.array(lists_of([document], "threshold", int, float)[0], np.float64)
        require(np.isfinite(cuts).all(), "'threshold' is not finite")
        options = options._replace(threshold=cuts)
    if "threshold_labels" in document:
        named = label_list(document, "threshold_labels")
        require(named.size == options.threshold.size, "'threshold_labels' does not fit 'threshold'")
        options = options._replace(threshold_labels=named)
    require(options.ignore.size <= (not options.multilabel), "'ignore' has too many values")
    check_same_kind(options.labels, "'labels'", options.ignore, "'ignore'")
    require(not set(options.ignore.tolist()) & set(options.labels.tolist()), "'ignore' is a class")
    classes = {*options.labels.tolist(), *options.ignore.tolist()}
    require(set(options.listed.tolist()) in (set(), classes), "'listed' does not fit 'labels'")
    total = _tally([field(document, "total", dict)], options).whole()
    by, records = lists_of([document], "by", str)[0], lists_of([document], "slices", dict)[0]
    values, owners = lists_of(records, "key", *KEY_TYPES)
    fitting = np.array_equal(owners, np.arange(len(records)).repeat(len(by)))
    require(fitting and (by or not records), "a slice's key does not fit 'by'")
    if not by:
        return Counts(options, total)
    keys = [values[at :: len(by)] for at in range(len(by))]
    require(len(set(zip(*keys, strict=True))) == len(records), "a slice is repeated")
    tally = _tally(records, options)
    check_same_kind(tally.example, "a slice", total.example, "the total")
    require(
        tally.row_numbers().n_samples == total.row_numbers().n_samples
        and _adds_up(tally.by_weight.amounts, None, np.array([total.total_weight])),
        "the slices do not add up to the total",
    )
    return Counts(options, tally, tuple(by), tuple(map(object_array, keys)))


def _labels(records: list[Any], *, keep_order: bool = False) -> tuple[Array, Array, Array]:
    """All labels, the places of one record's after another, and how many each record has."""
    lists = [label_list(record, "labels") for record in records]
    filled, sizes = [each for each in lists if each.size], np.array([each.size for each in lists])
    require(len(set(map(kind_of, filled))) <= 1, "the labels are of several kinds")
    if keep_order and filled and all_alike(filled):
        return filled[0], np.tile(np.arange(filled[0].size), len(filled)), sizes
    labels, indices = union(filled or [NO_LABELS])
    return labels, np.concatenate(indices), sizes


def _amounts(records: list[Any], key: str, weights: str, owners: Array) -> Array:
    values, found = lists_of(records, key, int, float)
    amounts = np.array(values, np.float64)
    require(np.array_equal(found, owners), f"{key!r} has the wrong length")
    with np.errstate(over="ignore"):
        require(math.isfinite(size := abs(amounts).sum()), f"{key!r} is not finite")
    require(weights != "none" or (amounts >= 0).all(), f"{key!r} has a negative count")
    if weights != "real" and float not in set(map(type, values)) and size < EXACT_LIMIT:
        return np.array(values, np.int64)
    require(weights == "real" or (amounts == np.floor(amounts)).all(), f"{key!r} is not whole")
    return amounts


def _indices(records: list[Any], key: str, sizes: Array) -> tuple[Array, Array]:
    values, owners = lists_of(records, key, int)
    indices = np.array(values, np.int64)
    require(((indices >= 0) & (indices < sizes[owners])).all(), f"{key!r} is out of range")
    return indices, owners


def _adds_up(amounts: Array, owners: Array | None, totals: Array) -> bool:
    owners = np.zeros(amounts.size, int) if owners is None else owners
    slack = 1e-6 * sum_by(owners, abs(amounts), totals.size) if amounts.dtype.kind == "f" else 0
    return bool(np.all(abs(sum_by(owners, amounts, totals.size) - totals) <= slack))


def _cells(records: list[Any], weights: str) -> Table:
    """Each record has a table of its answered rows, and one of the others on the diagonal."""
    tables = [field(record, key, dict) for record in records for key in ("cells", "unanswered")]
    labels, indices, sizes = _labels(tables)
    (truth, owners), (pred, others) = (
        _indices(tables, key, sizes) for key in ("true", "predicted")
    )
    require(np.array_equal(owners, others), "'true' and 'predicted' differ in length")
    amounts, firsts = _amounts(tables, "amount", weights, owners), np.cumsum(sizes) - sizes
    truth, pred = truth + firsts[owners], pred + firsts[owners]
    require(np.union1d(truth, pred).size == indices.size, "a label has no cell")
    codes = {SLICE: owners // 2, TRUTH: indices[truth]}
    codes[PRED] = np.where(owners % 2, NOTHING, indices[pred])
    cells = Table(codes, {(TRUTH, PRED): labels}, amounts).merged()
    require(cells.size == amounts.size, "a cell is repeated")
    return cells


def _columns_and_rows(
    records: list[Any], options: Options, weights: str, totals: Array
) -> tuple[Table, Table]:
    # A slice whose rows were all dropped has no columns.
    slices = np.flatnonzero(["columns" in record for record in records])
    columns, rows = (
        [field(records[at], key, dict) for at in slices] for key in ("columns", "rows")
    )
    labels, indices, sizes = _labels(columns, keep_order=True)
    require(options.width is None or (sizes == options.width).all(), "'width' does not fit")
    owners = np.arange(slices.size).repeat(sizes)
    outcomes = outcomes_in(unknown_cells=bool(options.unknown))
    sums = np.concatenate([_amounts(columns, name, weights, owners) for name in outcomes])
    outcome, column = np.divmod(np.arange(sums.size), max(owners.size, 1))
    require(_adds_up(sums, column, totals[slices][owners]), "a column does not add up")
    codes = {SLICE: slices[owners][column], TRUTH: indices[column], OUTCOME: outcome}
    cells = Table(codes, {(TRUTH,): labels}, sums)
    limits = dict(zip(ROW_OUTCOMES, [sizes + 1] * 3 + [np.full(sizes.size, 2)], strict=True))
    limits |= {UNKNOWN_CELLS: sizes + 1} if options.unknown else {}
    found = [_indices(rows, *each) for each in limits.items()]
    owners = found[0][1]
    require(all_alike([own for _, own in found]), "the lists in 'rows' differ in length")
    codes = {name: values for name, (values, _) in zip(limits, found, strict=True)}
    return cells, Table(
        codes | {SLICE: slices[owners]}, {}, _amounts(rows, "amount", weights, owners)
    )


def _tally(records: list[Any], options: Options) -> Tally:
    """With a slice for each record."""
    if not records:
        return Tally()
    numbers = np.array(
        [[field(r, name, int) for r in records] for name in RowNumbers._fields], "i8"
    )
    n_samples = numbers[0].copy()
    numbers[0] -= numbers[1]
    require(numbers.min() >= 0, "a number of rows is negative")
    kinds = {field(record, "weights", str) for record in records}
    require(kinds <= set(WEIGHT_KINDS), "a kind of weights is unknown")
    weights, rows = max(kinds, key=WEIGHT_KINDS.index), None
    totals = np.array([field(record, "total_weight", int, float) for record in records])
    totals = totals.astype(np.float64) if totals.dtype.kind != "i" else totals
    require(
        weights != "none" or np.allclose(totals, n_samples, rtol=1e-15, atol=0),
        "the counts do not add up to n_samples",
    )
    if any("columns" in record for record in records):
        require(options.multilabel, "it has columns, but is not multilabel")
        cells, rows = _columns_and_rows(records, options, weights, totals)
    else:
        cells = _cells(records, weights)
        require(
            options.multilabel is False or not cells.size, "'multilabel' does not fit the cells"
        )
        unanswered = np.unique(cells[SLICE][cells[PRED] == NOTHING])
        require(np.array_equal(unanswered, np.flatnonzero(numbers[1])), "n_unanswered does not fit")
    statuses, slices = np.nonzero(numbers)
    tally = Tally(
        cells,
        Table({SLICE: slices, STATUS: statuses}, {}, numbers[statuses, slices]),
        rows,
        weights,
    )
    weighed = tally.by_weight
    require(
        _adds_up(weighed.amounts, weighed[SLICE], totals), "the counts do not add up to the total"
    )
    filled = np.unique(weighed[SLICE])
    require(np.array_equal(filled, np.flatnonzero(n_samples)), "n_samples does not fit the cells")
    options.check_kind(tally.example, "the table")
    return tally
