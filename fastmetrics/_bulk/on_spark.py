"""Spark's own GROUP BY finds the cells, so its workers need nothing installed."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.types import Array
from .._counting.amounts import EXACT_LIMIT, Amounts, whole_counts
from .._counting.distinct import distinct_rows
from .._counting.labels.pairs import number_keys, with_key_axes
from .._counting.scores.bins import COLUMN, bin_limit, coarsened
from .._counting.table import GROUP, SLICE, Table
from .._counting.tasks import ENTITIES, MULTILABEL
from .._inputs.column import Column
from .._inputs.unknown import UNKNOWN
from .._readers.batch import Batch, ColumnRequest, ReadAs
from .._readers.sources import Source
from .._readers.times import zone_name
from .by_id import joined
from .cells import keys_of, read_cells
from .conditions import rows_that_spell
from .entry_counts import Streamed, add_streamed
from .label_sets import read_label_sets
from .periods import with_times_cut
from .plan import COUNT, TRUE, WEIGHT, Keep, Plan, Role, Slot, having
from .read_log import Zone
from .score_cells import BLANK_SCORE
from .score_classes import LEFT_OUT, column_by_entry, roles_of_rows
from .selection import filtered_rows, with_markers_emptied
from .spark_columns import (
    EXACT_WEIGHT,
    ROWS,
    Fault,
    SparkColumns,
    columns_in,
    keys_in,
    kind_of_weights,
    sums_in,
    with_unknown_scores_zeroed,
)
from .spark_ranges import coarse_times, range_verdicts
from .spark_scores import bins_on_spark, sql_functions, sums_on_spark, with_probabilities
from .stream import count_batch

_CELL = "cell"  # the key of each distinct row's number


def count_on_spark(plan: Plan) -> Streamed:
    (frame,) = plan.sources
    columns, headings = columns_in(frame, plan)
    truth_is_list = TRUE in columns and columns[TRUE].type_name == "array"
    multilabel = plan.task is MULTILABEL or truth_is_list
    _check_countable(plan, headings, multilabel=multilabel)
    if multilabel and plan.ignore is not None:
        columns = with_unknown_scores_zeroed(columns, plan)
    plan, kind = replace(plan, headings=headings), kind_of_weights(columns)
    keys, sums = (find(columns, plan, multilabel=multilabel) for find in (keys_in, sums_in))
    verdicts, faults = range_verdicts(columns, plan)
    keys, sums = keys | coarse_times(columns, plan) | verdicts, sums | faults
    names = {key: f"c{at}" for at, key in enumerate([*keys, *sums])}
    grouped = frame.groupBy(*(column.alias(names[key]) for key, column in keys.items()))
    cells = grouped.agg(*(column.alias(names[key]) for key, column in sums.items())).toArrow()
    options = {slot: each.option for slot, each in plan.columns.items()} | plan.label_slots()
    wanted = {
        key: ColumnRequest(name, ReadAs.NUMBER, "a sum of the rows")
        if key in sums or key in verdicts or key == BLANK_SCORE
        else ColumnRequest(name, ReadAs.LABEL, options.get(key, "--threshold"))
        for key, name in names.items()
    }
    zones = set[Zone]()
    for slot, each in with_times_cut(plan, zones).slots(Role.BY).items():
        wanted[slot] = each._replace(ref=names[slot])
    with Source(cells, [], plan.form, "the frame's distinct rows") as source:
        batches = [_with_markers_emptied(piece(), plan) for piece in source.pieces(wanted)]
    plan = replace(plan, na=())
    parts = [count_batch(batch, plan, _amounts(batch, plan, kind))[0] for batch in batches]
    counts, log = add_streamed(parts, plan)
    log = log._replace(zones=frozenset(_in_session(each, frame, columns) for each in zones))
    total = Streamed(counts, log)
    if Keep.BINS not in plan.keep or not counts.tally.statuses.size:
        return total
    rows = _scored_rows(frame, {names[key]: column for key, column in keys.items()}, columns)
    single = not plan.logits and all(
        c.type_name == "float" for c in having(columns, Role.SCORE).values()
    )
    least = float(np.finfo("f4" if single else "f8").eps)
    known = cells.select([names[key] for key in keys])
    if tables := _binned(rows, known, batches, plan, least, multilabel=multilabel):
        tally = counts.tally._replace(bins=tables[0], sums=tables[1], max_bins=plan.bin_limit)
        return Streamed(counts._replace(tally=tally), log)
    return total


def _in_session(zone: Zone, frame: Any, columns: SparkColumns) -> Zone:
    """Spark's timestamps have the zone of its session, which their text no longer says."""
    if columns[Slot(Role.BY, zone.place)].type_name != "timestamp":
        return zone
    return zone._replace(name=zone_name(frame.sparkSession.conf.get("spark.sql.session.timeZone")))


def _check_countable(plan: Plan, headings: tuple[str, ...], *, multilabel: bool) -> None:
    needs_rows = plan.models and (
        multilabel or plan.has(Role.WEIGHT) or (plan.missing and plan.has(Role.SCORE))
    )
    if plan.task is ENTITIES or Keep.ROWS in plan.keep or needs_rows:
        what = "find entities" if plan.task is ENTITIES else "keep the rows that this needs"
        raise ValueError(
            f"Spark counts rows in its own engine, which cannot {what}; write the frame as "
            "Parquet, and evaluate those files"
        )
    if headings and plan.threshold is not None and not multilabel:
        raise ValueError("a threshold is for one score a row, but --score has one for each class")
    if plan.form.class_axis is not None:
        raise ValueError("--class-axis is for a .npy array that has a score for each class")


def _amounts(batch: Batch, plan: Plan, kind: str) -> Amounts:
    """Of the frame's distinct rows. Raises if any row behind them is at fault."""
    sums, wanted = batch.columns, ~filtered_rows(batch, plan)
    for key in sums:
        if isinstance(key, Fault) and (bad := int(sums[key][wanted].sum())):
            raise ValueError(f"in {bad:,} of the rows, {key.message}")
    counts = whole_counts(sums[COUNT], "--count")
    weights: Array = sums.get(WEIGHT, counts)
    if kind == "integer" and abs(weights).sum() < EXACT_LIMIT:
        weights = sums[EXACT_WEIGHT]
    return Amounts(counts, weights, kind)


def _with_markers_emptied(batch: Batch, plan: Plan) -> Batch:
    """Column by column, so that each note counts the frame's rows and not its cells."""
    columns = dict(batch.columns)
    for slot in plan.columns.keys() & columns.keys() if plan.na else ():
        apart = plan.with_new_notes()
        columns |= with_markers_emptied(
            batch._replace(columns={slot: columns[slot]}), apart
        ).columns
        for note in apart.notes.rows:
            marked = rows_that_spell(batch.columns[slot], plan.na)
            plan.notes.add(note, int(columns[ROWS][marked].sum()))
    return batch._replace(columns=columns)


def _scored_rows(frame: Any, keys: dict[str, Any], columns: SparkColumns) -> Any:
    sql = sql_functions()
    scores, amounts = (
        [column.as_double() for column in having(columns, *roles).values()]
        for roles in ([Role.SCORE], [Role.WEIGHT, Role.COUNT])
    )
    return frame.select(
        *(column.alias(name) for name, column in keys.items()),
        sql.array(*scores).alias("scores"),
        math.prod(amounts, start=sql.lit(1.0)).alias("weight"),
    )


def _cells_that_count(batches: list[Batch], plan: Plan, *, multilabel: bool) -> tuple[Batch, Array]:
    """And the role of each one's truth, or with several labels a row of roles."""
    whole = {key: joined([batch.columns[key] for batch in batches]) for key in batches[0].columns}
    size, quiet = len(whole[COUNT]), plan.with_new_notes()
    batch = Batch(size, whole | {_CELL: np.arange(size)}, batches[0].locate)
    batch, _, log = read_cells(batch, _amounts(batch, plan, "none"), quiet)
    if multilabel:
        truth = read_label_sets(batch, log.headings, quiet).truth
        assert isinstance(truth, Column)
        return batch, truth.decoded()
    roles = roles_of_rows(batch.columns[TRUE], column_by_entry(plan, plan.headings))
    return batch.only(kept := np.flatnonzero(roles != LEFT_OUT)), roles[kept]


def _binned(
    rows: Any, cells: Any, batches: list[Batch], plan: Plan, least: float, *, multilabel: bool
) -> tuple[Table, Table] | None:
    """The driver has read the cells, so it tells Spark the slice and the role of each. To Spark,
    each group of a slice is a slice, and so is each label of multilabel rows."""
    batch, roles = _cells_that_count(batches, plan, multilabel=multilabel)
    # By cell and label, whether its scores are counted.
    known = roles != UNKNOWN if multilabel else np.ones((batch.size, 1), bool)
    if not known.any():
        return None
    sql, keys, width = sql_functions(), keys_of(batch, plan), len(plan.headings) or 1
    slices, found, _ = number_keys(keys) if keys else (np.zeros(batch.size), [], None)
    amounts = batch.columns.get(WEIGHT, batch.columns[COUNT])
    weights = np.column_stack([np.bincount(slices.astype(int), amounts * own) for own in known.T])
    told = cells.take(batch.columns[_CELL]).append_column(SLICE, [slices.astype(np.int64)])
    told = rows.sparkSession.createDataFrame(
        told.append_column("role", [roles.astype(int).tolist()])
    )
    same = [rows[name].eqNullSafe(told[name]) for name in cells.column_names]
    rows = rows.join(sql.broadcast(told), same).select(SLICE, "role", "weight", "scores")
    rows = rows.where(rows["weight"] != 0)
    labels, classes = (width, 1) if multilabel else (1, width)
    if multilabel:
        rows = rows.select("*", sql.posexplode("scores").alias("label", "score")).select(
            (sql.col(SLICE) * labels + sql.col("label")).alias(SLICE),
            sql.get("role", "label").alias("role"),
            "weight",
            sql.array("score").alias("scores"),
        )
        rows = rows.where(rows["role"] != UNKNOWN)
    rows = with_probabilities(
        rows.withColumn("role", rows["role"].cast("int")), classes, logits=plan.logits
    )
    owners, label = np.nonzero(weights > 0)
    by_slice = [codes[owners] for axis, codes in zip(keys, found, strict=True) if axis != GROUP]
    curves = classes * distinct_rows([*by_slice, label])[1].size
    bins = bins_on_spark(rows, classes, bin_limit(plan.bin_limit, curves))
    sums = sums_on_spark(rows, classes, least, logits=plan.logits)
    if multilabel:
        bins = bins.with_axis(COLUMN, bins[SLICE] % labels).with_axis(SLICE, bins[SLICE] // labels)
        sums = sums.with_axis(SLICE, sums[SLICE] // labels).merged()
    in_bins = np.bincount(bins[SLICE], bins.amounts[:, 2:].sum(axis=1), len(weights))
    if not np.allclose(in_bins, weights.sum(axis=1) * classes, rtol=1e-9, atol=0):
        raise ValueError("the frame gave other rows when it was read again; cache or save it first")
    bins, sums = (with_key_axes(t, keys, found, t[SLICE]).without(SLICE) for t in (bins, sums))
    return coarsened(bins, plan.bin_limit), sums
