"""What version 2 adds to saved counts: the bins and sums of scores. See docs/saved-counts.md."""

import numpy as np

from .._base.types import Array
from .._counting.counts import Counts
from .._counting.distinct import Folded
from .._counting.labels.multilabel import OUTCOMES
from .._counting.options import Kept, Scoring
from .._counting.scores.bins import COLUMN, Curves, curve_starts
from .._counting.scores.softmax import DIGITS
from .._counting.scores.tables import RANKS, SUM, carried
from .._counting.table import GROUP, SLICE, Axes, Table, add_tables
from .._counting.tallies import OUTCOME, UNKNOWN_CELLS, Tally, with_slice_axis
from .._metrics.lookup import keeping_only
from .fields import (
    Record,
    field,
    label_list,
    label_records,
    number_columns,
    packed,
    require,
    unpacked,
    within,
)

_AMOUNTS = Curves._fields[1:]
LARGE_LOSSES, PACKED_BINS = "large_losses", "packed_bins"
KEYS_OF_VERSION_3 = {LARGE_LOSSES, PACKED_BINS, "metrics"}
_MOST_LISTED = 1 << 16  # bins; one curve has no more by default, so older releases can read it
_NULL = type(None)
_PLAIN_OPTIONS: dict[str, tuple[type, ...]] = {
    "logits": (bool,),
    "max_bins": (int, _NULL),
    "assumed": (bool,),
    "width": (int, _NULL),
    "predicted": (bool,),
}


def scores_record(counts: Counts, *, as_bytes: bool) -> Record:
    scoring, tally = counts.options.scoring, with_slice_axis(counts.tally)
    assert scoring is not None
    record: Record = scoring._asdict() | {"class_axis": counts.options.class_axis}
    del record["kept"], record["metrics"]
    if scoring.metrics:
        record["metrics"] = list(scoring.metrics)
    if not scoring.together:
        del record["together"]
    for name in ("positive", "columns"):
        record[name] = label_records(record[name], [0, record[name].size])[0]
    if tally.sums is None or (tally.bins and not tally.bins.size):
        return record
    axes = _key_axes(tally)
    if tally.bins:
        record |= _bins_record(_in_order(tally.bins, (*axes, COLUMN)), as_bytes)
    sums = carried(tally.sums).project(*axes, SUM)
    large, sums = sums.where(sums[SUM] < 0), sums.where(sums[SUM] >= 0)
    tables = {"sums": sums.codes | {"amount": sums.amounts}}
    if large.size:
        tables[LARGE_LOSSES] = large.without(SUM).codes | {
            "digit": -large[SUM],
            "amount": large.amounts,
        }
    return record | {name: _lists(table) for name, table in tables.items()}


def _lists(table: dict[str, Array]) -> Record:
    return {key: values.tolist() for key, values in table.items()}


def _bins_record(bins: Table, as_bytes: bool) -> Record:
    starts = curve_starts(bins)
    curves = {axis: bins[axis][starts[:-1]] for axis in bins.codes} | {"size": np.diff(starts)}
    if bins.size > _MOST_LISTED:
        return {"curves": _lists(curves), PACKED_BINS: _packed_bins(bins, as_bytes)}
    amounts = dict(zip(_AMOUNTS, Curves.of(bins)[1:], strict=True))
    return {"curves": _lists(curves), "bins": _lists(amounts)}


def _packed_bins(bins: Table, as_bytes: bool) -> Record:
    curves = Curves.as_stored(bins)
    names = [name for name in _AMOUNTS if name != "greatest" or curves.in_doubt.any()]
    return {name: packed(getattr(curves, name), as_bytes=as_bytes) for name in names}


def _in_order(bins: Table, axes: Axes) -> Table:
    """Projecting sorts the curves, but also the bins of each, which is worth sparing."""
    firsts = curve_starts(bins)[:-1]
    if (np.diff(Folded([bins[axis][firsts] for axis in axes]).keys) <= 0).any():
        return bins.project(*axes)
    return Table({axis: bins[axis] for axis in axes}, bins.values, bins.amounts)


def with_scores(counts: Counts, record: Record) -> Counts:
    plain = {name: field(record, name, *types) for name, types in _PLAIN_OPTIONS.items()}
    plain["together"] = "together" in record and field(record, "together", bool)
    scoring = Scoring(label_list(record, "positive"), label_list(record, "columns"), **plain)
    require((scoring.max_bins or 2) >= 2, "'max_bins' is too small")
    axis = field(record, "class_axis", int, _NULL)
    options, tally = counts.options._replace(scoring=scoring, class_axis=axis), counts.tally
    if "metrics" in record:
        options = keeping_only(options, field(record, "metrics", list))
    if not tally.row_numbers().n_samples or (
        not tally.total_weight and not record.keys() & {"bins", PACKED_BINS, "sums"}
    ):
        return counts._replace(options=options)
    width = scoring.columns.size or scoring.positive.size
    require(scoring.positive.size <= 1 <= width == scoring.width, "'width' does not fit the scores")
    weights = with_slice_axis(tally).by_weight.project(*_key_axes(tally))
    sizes = {SLICE: counts.slices or 1}
    if tally.grouped:
        sizes[GROUP] = weights.values_on(GROUP).size
    has_curves = options.scoring and Kept.CURVES in options.scoring.kept
    bins = _bins(record, sizes, width) if has_curves else None
    if bins is not None:
        expected = _known_weights(tally) if options.unknown else _for_each(weights, width)
        require(_adds_up(bins, expected), "the bins do not add up to the total")
    sums = _sums(record, sizes, width)
    if LARGE_LOSSES in record:
        sums = add_tables([sums, _large_losses(record, sizes)])

    def on_keys(table: Table) -> Table:
        table = Table(table.codes, weights.values, table.amounts)
        return table if counts.by else table.without(SLICE)

    tally = tally._replace(
        bins=bins and on_keys(bins), sums=on_keys(sums), max_bins=scoring.max_bins
    )
    return counts._replace(options=options, tally=tally)


def _key_axes(tally: Tally) -> Axes:
    return (SLICE, GROUP) if tally.grouped else (SLICE,)


def _table(record: Record, name: str, sizes: dict[str, int], amount: str, *types: type) -> Table:
    """`sizes` has the length of each of its axes."""
    codes = dict(zip(sizes, number_columns(record, name, tuple(sizes), int), strict=True))
    (amounts,) = number_columns(record, name, (amount,), *types)
    require(amounts.size == codes[SLICE].size, f"the lists in {name!r} differ in length")
    in_range = all(within(codes[axis], size) for axis, size in sizes.items())
    require(in_range and np.isfinite(amounts).all(), f"a value in {name!r} is out of range")
    return Table(codes, {}, amounts)


def _bins(record: Record, sizes: dict[str, int], width: int) -> Table:
    listed = _table(record, "curves", sizes | {COLUMN: width}, "size", int)
    lengths, order = listed.amounts, Folded(list(listed.codes.values())).keys
    require((np.diff(order) > 0).all(), "a curve is out of place")
    with np.errstate(invalid="ignore"):
        amounts = np.stack(_bin_columns(record), axis=1, dtype=np.float64)
    fitting = (lengths > 0).all() and sum(lengths.tolist()) == len(amounts)
    require(fitting, "'size' does not fit 'bins'")
    require(np.isfinite(amounts).all() and (amounts[:, 2:] >= 0).all(), "a bin is out of range")
    codes = {axis: own.astype(np.int32).repeat(lengths) for axis, own in listed.codes.items()}
    curves = Curves.of(bins := Table(codes, {}, amounts))
    rising = np.append(curves.least[1:] > curves.greatest[:-1], True)
    rising[curves.starts[1:] - 1] = True
    require(rising.all() and (curves.least <= curves.greatest).all(), "the bins are out of order")
    return bins


def _for_each(weights: Table, width: int) -> Table:
    """The weight of each curve, where all have that of their slice and group."""
    curves = {axis: codes.repeat(width) for axis, codes in weights.codes.items()}
    columns = np.tile(np.arange(width), weights.size)
    return Table(curves | {COLUMN: columns}, {}, weights.amounts.repeat(width))


def _known_weights(tally: Tally) -> Table:
    """The weight of each slice and group's known cells, which its curves have together."""
    cells = with_slice_axis(tally).cells
    return cells.where(cells[OUTCOME] != OUTCOMES.index(UNKNOWN_CELLS)).project(*_key_axes(tally))


def _adds_up(bins: Table, expected: Table) -> bool:
    curves, expected = Curves.of(bins), expected.where(expected.amounts != 0)
    codes = {axis: bins[axis][curves.starts[:-1]] for axis in expected.codes}
    found = Table.of_rows(codes, curves.sums(curves.negatives + curves.positives))
    alike = all(np.array_equal(found[axis], expected[axis]) for axis in codes)
    return alike and np.allclose(found.amounts, expected.amounts, rtol=1e-9, atol=0)


def _bin_columns(record: Record) -> list[Array]:
    if PACKED_BINS not in record:
        return number_columns(record, "bins", _AMOUNTS, int, float)
    require("bins" not in record, f"it has both 'bins' and {PACKED_BINS!r}")
    record = field(record, PACKED_BINS, dict)
    found = {
        name: unpacked(record, name) for name in _AMOUNTS if name != "greatest" or name in record
    }
    sizes = {each.size for each in found.values()}
    require(len(sizes) == 1, f"the arrays in {PACKED_BINS!r} differ in length")
    return [found.get(name, found["least"]) for name in _AMOUNTS]


def _sums(record: Record, sizes: dict[str, int], width: int) -> Table:
    return _table(record, "sums", sizes | {SUM: RANKS + width}, "amount", int, float)


def _large_losses(record: Record, sizes: dict[str, int]) -> Table:
    table = _table(record, LARGE_LOSSES, sizes | {"digit": DIGITS}, "amount", int, float)
    require(table["digit"].all() and (table.amounts >= 0).all(), "a large loss is out of range")
    return table.with_axis(SUM, -table["digit"]).without("digit")
