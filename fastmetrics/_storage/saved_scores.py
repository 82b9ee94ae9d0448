"""What version 2 adds to saved counts: the bins and sums of scores. See docs/saved-counts.md."""

import numpy as np

from .._base.types import Array
from .._counting.counts import Counts
from .._counting.options import Scoring
from .._counting.scores.bins import COLUMN, Curves, curve_starts
from .._counting.scores.softmax import DIGITS
from .._counting.scores.tables import RANKS, SUM, carried
from .._counting.table import SLICE, Table, add_tables
from .._counting.tallies import with_slice_axis
from .fields import Record, field, label_list, label_records, number_columns, require, within

_AMOUNTS = Curves._fields[1:]
LARGE_LOSSES = "large_losses"  # a record with this key needs version 3: version 2 would skip them
_NULL = type(None)
_PLAIN_OPTIONS: dict[str, tuple[type, ...]] = {
    "logits": (bool,),
    "max_bins": (int, _NULL),
    "assumed": (bool,),
    "width": (int, _NULL),
    "predicted": (bool,),
}


def scores_record(snapshot: Counts) -> Record:
    scoring, tally = snapshot.options.scoring, with_slice_axis(snapshot.tally)
    assert scoring is not None
    record: Record = scoring._asdict() | {"class_axis": snapshot.options.class_axis}
    for name in ("positive", "columns"):
        record[name] = label_records(record[name], [0, record[name].size])[0]
    if tally.bins is None or tally.sums is None or not tally.bins.size:
        return record
    bins, sums = tally.bins.project(SLICE, COLUMN), carried(tally.sums).project(SLICE, SUM)
    large, sums = sums.where(sums[SUM] < 0), sums.where(sums[SUM] >= 0)
    starts = curve_starts(bins)
    curves = {axis: bins[axis][starts[:-1]] for axis in (SLICE, COLUMN)} | {"size": np.diff(starts)}
    tables = {
        "curves": curves,
        "bins": dict(zip(_AMOUNTS, bins.amounts.T, strict=True)),
        "sums": sums.codes | {"amount": sums.amounts},
    }
    if large.size:
        tables[LARGE_LOSSES] = {SLICE: large[SLICE], "digit": -large[SUM], "amount": large.amounts}
    return record | {
        name: {key: values.tolist() for key, values in table.items()}
        for name, table in tables.items()
    }


def with_scores(snapshot: Counts, record: Record) -> Counts:
    plain = {name: field(record, name, *types) for name, types in _PLAIN_OPTIONS.items()}
    scoring = Scoring(label_list(record, "positive"), label_list(record, "columns"), **plain)
    require((scoring.max_bins or 2) >= 2, "'max_bins' is too small")
    axis = field(record, "class_axis", int, _NULL)
    options, tally = snapshot.options._replace(scoring=scoring, class_axis=axis), snapshot.tally
    if not tally.row_numbers().n_samples or (not tally.total_weight and "bins" not in record):
        return snapshot._replace(options=options)
    width = scoring.columns.size or scoring.positive.size
    require(scoring.positive.size <= 1 <= width == scoring.width, "'width' does not fit the scores")
    weights = with_slice_axis(tally).by_weight.sums((SLICE, snapshot.slices or 1))
    bins, sums = _bins(record, weights, width), _sums(record, weights.size, width)
    if LARGE_LOSSES in record:
        sums = add_tables([sums, _large_losses(record, weights.size)])
    if not snapshot.by:
        bins, sums = bins.without(SLICE), sums.without(SLICE)
    tally = tally._replace(bins=bins, sums=sums, max_bins=scoring.max_bins)
    return snapshot._replace(options=options, tally=tally)


def _bins(record: Record, weights: Array, width: int) -> Table:
    """`weights` has that of each slice, which each of its curves must add up to."""
    slices, columns, sizes = number_columns(record, "curves", (SLICE, COLUMN, "size"), int)
    amounts = np.column_stack(number_columns(record, "bins", _AMOUNTS, int, float)).astype(
        np.float64
    )
    in_range = within(slices, weights.size) and within(columns, width)
    require(in_range and (np.diff(slices * width + columns) > 0).all(), "a curve is out of place")
    require((sizes > 0).all() and sum(sizes.tolist()) == len(amounts), "'size' does not fit 'bins'")
    require(np.isfinite(amounts).all() and (amounts[:, 2:] >= 0).all(), "a bin is out of range")
    bins = Table({SLICE: slices.repeat(sizes), COLUMN: columns.repeat(sizes)}, {}, amounts)
    curves = Curves.of(bins)
    rising = np.append(curves.least[1:] > curves.greatest[:-1], True)
    rising[curves.starts[1:] - 1] = True
    require(rising.all() and (curves.least <= curves.greatest).all(), "the bins are out of order")
    found = np.zeros((width, weights.size))
    found[columns, slices] = curves.sums(curves.negatives + curves.positives)
    require(np.allclose(found, weights, rtol=1e-9, atol=0), "the bins do not add up to the total")
    return bins


def _sums(record: Record, slices: int, width: int) -> Table:
    owners, codes = number_columns(record, "sums", (SLICE, SUM), int)
    (amounts,) = number_columns(record, "sums", ("amount",), int, float)
    require(amounts.size == codes.size, "the lists in 'sums' differ in length")
    in_range = within(owners, slices) and within(codes, RANKS + width)
    require(in_range and np.isfinite(amounts).all(), "a sum is out of range")
    return Table({SLICE: owners, SUM: codes}, {}, amounts)


def _large_losses(record: Record, slices: int) -> Table:
    owners, digits = number_columns(record, LARGE_LOSSES, (SLICE, "digit"), int)
    (amounts,) = number_columns(record, LARGE_LOSSES, ("amount",), int, float)
    require(amounts.size == digits.size, f"the lists in {LARGE_LOSSES!r} differ in length")
    in_range = within(owners, slices) and within(digits - 1, DIGITS - 1)
    require(
        in_range and (np.isfinite(amounts) & (amounts >= 0)).all(), "a large loss is out of range"
    )
    return Table({SLICE: owners, SUM: -digits}, {}, amounts)
