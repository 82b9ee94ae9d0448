"""Spark's own GROUP BY finds the cells, so its workers need nothing installed."""

import functools
import math
import operator
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.notes import Notes
from .._base.types import Array
from .._counting.amounts import EXACT_LIMIT, Amounts, whole_counts
from .._counting.labels.pairs import number_keys, with_key_axes
from .._counting.scores.bins import bin_limit, coarsened
from .._counting.scores.softmax import ALL_MASKED
from .._counting.table import SLICE
from .._readers.batch import Batch, Role, Wanted, find_column, no_such_column
from .._readers.sources import Source
from .by_id import joined
from .conditions import rows_that_spell
from .job import Job
from .score_cells import roles_of_rows
from .score_classes import LEFT_OUT, role_by_entry
from .selection import filtered_rows, rows_that_count, with_markers_emptied
from .spark_scores import bins_on_spark, sql_functions, sums_on_spark, with_chances
from .stream import subtotal_of
from .subtotals import Binned, Subtotal, add_subtotals

_DIGITS = "0123456789"
_WHOLE = ("byte", "short", "integer", "long", "boolean")
_NUMBERS = (*_WHOLE, "float", "double", "decimal", "string", "void")
# Spark's cast would also take Java's spellings, such as 1d.
_WRITTEN_NUMBER = r"(?i)^\s*([+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|-inf(inity)?)\s*$"
_NEEDS = {
    "count": "not a whole number of 0 or more, below 2**62",
    "weight": "not a finite number",
    "score": "not a finite number, or not one for each class",
}
_NEEDS_OF_BINS = {
    "negative": "--weight is negative",
    "huge": "--score is an integer beyond 2**53",
}


def count_on_spark(frame: Any, job: Job) -> Subtotal:
    if job.score and job.missing:
        raise ValueError("on Spark, --score goes without --missing; filter the frame first")
    columns, types, names, is_list = {}, {}, {}, False
    for key, wanted in job.columns().items():
        if (place := find_column(frame.columns, wanted.ref, "the frame")) is None:
            raise no_such_column("the frame", frame.columns, wanted)
        names[key], types[key] = frame.columns[place], frame.schema[place].dataType
        columns[key] = frame["`" + names[key].replace("`", "``") + "`"]
        if job.counts_scores and key == "score0" and not job.score[1:]:
            types[key] = getattr(types[key], "elementType", types[key])
            is_list = types[key] is not frame.schema[place].dataType
        if wanted.role is Role.NUMBER and types[key].typeName() not in _NUMBERS:
            raise ValueError(
                f"the column for {wanted.option} has type {types[key].simpleString()}, not numbers"
            )
    headings = tuple(names[key] for key in job.score_columns() if job.score[1:])
    if headings and job.threshold is not None:
        raise ValueError("a threshold is for one score a row, but --score has one for each class")
    if job.form.class_axis is not None:
        raise ValueError("--class-axis is for a .npy array that has a score for each class")
    if is_list:
        headings = _spread_list(frame, columns, types)
    kind = "none"
    if "weight" in types:
        kind = "integer" if types["weight"].typeName() in _WHOLE else "real"
    keys, sums = _keys_and_sums(columns, types, job, kind)
    grouped = frame.groupBy(*(column.alias(key) for key, column in keys.items()))
    cells = grouped.agg(*(column.alias(key) for key, column in sums.items())).toArrow()
    options = {key: wanted.option for key, wanted in job.columns().items()} | job.label_columns()
    named = {key: Wanted(key, Role.LABEL, options[key]) for key in keys}
    named |= {key: Wanted(key, Role.NUMBER, f"the sum for --{key}") for key in sums}
    with Source(cells, [], job.form, "the frame's distinct rows") as source:
        batches = [_with_markers_emptied(piece(), job) for piece in source.pieces(named)]
    subtotal = add_subtotals([_count_cells(batch, job, kind) for batch in batches])
    if not (job.counts_scores and subtotal.numbers):
        return subtotal
    reals = {key: _as_double(columns[key], types[key]) for key in columns if _need_of(key)}
    scores = [key for key in reals if key.startswith("score")]
    rows = frame.select(
        *(column.alias(key) for key, column in keys.items()),
        sql_functions().array(*(reals[key] for key in scores)).alias("scores"),
        math.prod(
            (reals[key] for key in reals if key not in scores), start=sql_functions().lit(1.0)
        ).alias("weight"),
    )
    single = not job.logits and all(types[key].typeName() == "float" for key in scores)
    least = float(np.finfo("f4" if single else "f8").eps)
    binned = _binned(rows, cells.select(list(keys)), batches, job, headings, least)
    return subtotal._replace(binned=binned, headings=headings)


def _need_of(key: str) -> str | None:
    return _NEEDS.get(key.rstrip(_DIGITS))


def _spread_list(frame: Any, columns: dict[str, Any], types: dict[str, Any]) -> tuple[str, ...]:
    """Puts a column for each place in the lists of scores, and gives their headings. A list of
    another length than the first has no number in them."""
    sql, lists = sql_functions(), columns["score0"]
    first = frame.where(sql.size(lists) > 0).select(sql.size(lists)).first()
    width = first[0] if first else 1
    for at in range(width):
        columns[f"score{at}"] = sql.when(sql.size(lists) == width, sql.get(lists, at))
        types[f"score{at}"] = types["score0"]
    return tuple(map(str, range(width))) if width > 1 else ()


def _binned(
    rows: Any, cells: Any, batches: list[Batch], job: Job, headings: tuple[str, ...], least: float
) -> Binned | None:
    """The driver has read the cells, so it tells Spark the slice and the role of each."""
    quiet, role = replace(job, form=replace(job.form, notes=Notes())), role_by_entry(job, headings)
    sums = ("count", "weight" if job.weight is not None else "count")
    whole = {key: joined([b.columns[key] for b in batches]) for key in {*cells.column_names, *sums}}
    batch = Batch(cells.num_rows, whole, batches[0].locate)
    wanted = rows_that_count(batch, quiet, None)
    kept = np.flatnonzero((whole["count"] > 0) & (True if wanted is None else wanted))
    roles = roles_of_rows(whole["true0"][kept], role)
    kept, roles = kept[roles != LEFT_OUT], roles[roles != LEFT_OUT]
    if not kept.size:
        return None
    keys = {key: whole[key][kept] for key in job.slice_columns()}
    slices, found, _ = number_keys(keys) if keys else (np.zeros(kept.size), [], None)
    weights, width = np.bincount(slices.astype(int), whole[sums[1]][kept]), len(headings) or 1
    told = cells.take(kept).append_column(SLICE, [slices.astype(np.int32)])
    told = rows.sparkSession.createDataFrame(told.append_column("role", [roles.astype(np.int32)]))
    same = [rows[key].eqNullSafe(told[key]) for key in cells.column_names]
    rows = rows.join(sql_functions().broadcast(told), same).select(
        SLICE, "role", "weight", "scores"
    )
    rows = with_chances(rows.where(rows["weight"] != 0), width, logits=job.logits)
    bins = bins_on_spark(rows, width, bin_limit(job.bin_limit, int((weights > 0).sum()) * width))
    in_bins = np.bincount(bins[SLICE], bins.amounts[:, 2:].sum(axis=1), weights.size)
    if not np.allclose(in_bins, weights * width, rtol=1e-9, atol=0):
        raise ValueError("the frame gave other rows when it was read again; cache or save it first")
    losses = sums_on_spark(rows, width, least, logits=job.logits)
    bins, losses = (
        with_key_axes(each, keys, found, each[SLICE]).without(SLICE)
        for each in (coarsened(bins, job.bin_limit), losses)
    )
    return Binned(bins, losses, job.bin_limit)


def _keys_and_sums(
    columns: dict[str, Any], types: dict[str, Any], job: Job, kind: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    """No sum wraps or raises, whether Spark is in ANSI mode or not."""
    sql = sql_functions()
    keys = {key: _uncollated(columns[key], types[key]) for key in columns if not _need_of(key)}
    reals = {key: _as_double(columns[key], types[key]) for key in columns if _need_of(key)}
    valid = {key: sql.abs(real) < math.inf for key, real in reals.items()}
    masked = {
        key: reals[key] == -math.inf for key in reals if job.logits and key.startswith("score")
    }
    valid |= {key: valid[key] | masked[key] for key in masked}
    if job.predicts_from_scores:
        keys["pred0"] = _reaches(columns["score0"], types["score0"], job.cut)
    repeats = sql.lit(1)
    if "count" in columns:
        valid["count"] = reals["count"].between(0, EXACT_LIMIT) & (reals["count"] % 1 == 0)
        repeats = sql.when(valid["count"], columns["count"].try_cast("decimal(19,0)")).otherwise(0)
    sums = {f"bad_{key}": sql.count_if(~good.eqNullSafe(True)) for key, good in valid.items()}
    if job.counts_scores:
        longs = [
            key for key in reals if key.startswith("score") and types[key].typeName() == "long"
        ]
        huge = [~columns[key].between(-(2**53), 2**53) for key in longs]
        sums["huge"] = sql.count_if(functools.reduce(operator.or_, huge, sql.lit(False)))
        sums["negative"] = sql.count_if(reals.get("weight", sql.lit(0)) * repeats < 0)
    if len(masked) > 1:
        sums["all_masked"] = sql.count_if(functools.reduce(operator.and_, masked.values()))
    sums["rows"] = sql.count("*")
    sums["count"] = sql.coalesce(sql.try_sum(repeats).try_cast("bigint"), sql.lit(EXACT_LIMIT))
    if kind != "none":
        sums["weight"] = sql.sum(sql.when(valid["weight"], repeats * reals["weight"]).otherwise(0))
    if kind == "integer":
        exact = sql.try_sum(repeats * columns["weight"].cast("decimal(19,0)")).try_cast("bigint")
        sums["exact_weight"] = sql.coalesce(exact, sql.lit(0))
    return keys, sums


def _uncollated(column: Any, kind: Any) -> Any:
    """Under a collation, GROUP BY would merge texts that differ."""
    if getattr(getattr(kind, "elementType", kind), "collation", "UTF8_BINARY") == "UTF8_BINARY":
        return column
    exact = "string collate UTF8_BINARY"
    return column.cast(f"array<{exact}>" if kind.typeName() == "array" else exact)


def _as_double(column: Any, kind: Any) -> Any:
    """Null where there is no number. A decimal goes by its digits, to be rounded only once."""
    if kind.typeName() not in ("string", "decimal"):
        return column.cast("double")
    text = column.cast("string collate UTF8_BINARY")
    return sql_functions().when(text.rlike(_WRITTEN_NUMBER), text.try_cast("double"))


def _reaches(score: Any, kind: Any, threshold: Any) -> Any:
    """In the scores' own precision, as on one machine."""
    if kind.typeName() == "long" and isinstance(threshold, int) and abs(threshold) < 2**63:
        return score >= threshold
    if kind.typeName() == "float":
        with np.errstate(over="ignore"):
            threshold = np.float32(threshold)
    return _as_double(score, kind) >= float(threshold)


def _count_cells(batch: Batch, job: Job, kind: str) -> Subtotal:
    sums, wanted = batch.columns, ~filtered_rows(batch, job)
    for key in (key.removeprefix("bad_") for key in sums if key.startswith("bad_")):
        if bad := int(sums[f"bad_{key}"][wanted].sum()):
            raise ValueError(f"in {bad:,} of the rows, --{key.rstrip(_DIGITS)} is {_need_of(key)}")
    for key, fault in _NEEDS_OF_BINS.items() if job.counts_scores else ():
        if bad := int(sums[key][wanted].sum()):
            raise ValueError(f"in {bad:,} of the rows, {fault}, which bins cannot hold")
    if "all_masked" in sums and (bad := int(sums["all_masked"][wanted].sum())):
        raise ValueError(f"in {bad:,} of the rows, --score has {ALL_MASKED}")
    counts = whole_counts(sums["count"], "--count")
    weights: Array = sums.get("weight", counts)
    if kind == "integer" and abs(weights).sum() < EXACT_LIMIT:
        weights = sums["exact_weight"]
    return subtotal_of(batch, replace(job, na=()), Amounts(counts, weights, kind))


def _with_markers_emptied(batch: Batch, job: Job) -> Batch:
    """Column by column, so that each note counts the frame's rows and not its cells."""
    columns = dict(batch.columns)
    for key in job.columns().keys() & columns.keys() if job.na else ():
        apart = replace(job, form=replace(job.form, notes=Notes()))
        columns |= with_markers_emptied(batch._replace(columns={key: columns[key]}), apart).columns
        for note in apart.form.notes.rows:
            marked = rows_that_spell(batch.columns[key], job.na)
            job.form.notes.add(note, int(columns["rows"][marked].sum()))
    return batch._replace(columns=columns)
