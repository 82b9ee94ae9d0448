"""Spark's own GROUP BY finds the cells, so its workers need nothing installed."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.errors import optional
from .._base.notes import Notes
from .._base.types import Array
from .._counting.amounts import EXACT_LIMIT, Amounts, whole_counts
from .._readers.batch import Batch, Role, Wanted, find_column, no_such_column
from .._readers.sources import Source
from .conditions import rows_that_spell
from .job import Job
from .selection import filtered_rows, with_markers_emptied
from .stream import subtotal_of
from .subtotals import Subtotal, add_subtotals

_WHOLE = ("byte", "short", "integer", "long", "boolean")
_NUMBERS = (*_WHOLE, "float", "double", "decimal", "string", "void")
# Spark's cast would also take Java's spellings, such as 1d.
_WRITTEN_NUMBER = r"^\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\s*$"
_NEEDS = {
    "count": "not a whole number of 0 or more, below 2**62",
    "weight": "not a finite number",
    "score0": "not a finite number",
}


def _sql() -> Any:
    return optional("pyspark.sql.functions", "spark")


def count_on_spark(frame: Any, job: Job) -> Subtotal:
    if job.counts_scores or job.score[1:]:
        raise ValueError("on Spark, score takes one column and needs a threshold")
    columns, types = {}, {}
    for key, wanted in job.columns().items():
        if (place := find_column(frame.columns, wanted.ref, "the frame")) is None:
            raise no_such_column("the frame", frame.columns, wanted)
        columns[key] = frame["`" + frame.columns[place].replace("`", "``") + "`"]
        types[key] = frame.schema[place].dataType
        if wanted.role is Role.NUMBER and types[key].typeName() not in _NUMBERS:
            raise ValueError(
                f"the column for {wanted.option} has type {types[key].simpleString()}, not numbers"
            )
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
        return add_subtotals([_count_cells(piece(), job, kind) for piece in source.pieces(named)])


def _keys_and_sums(
    columns: dict[str, Any], types: dict[str, Any], job: Job, kind: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    """No sum wraps or raises, whether Spark is in ANSI mode or not."""
    sql = _sql()
    keys = {key: _uncollated(columns[key], types[key]) for key in columns if key not in _NEEDS}
    reals = {key: _as_double(columns[key], types[key]) for key in _NEEDS if key in columns}
    valid = {key: sql.abs(real) < math.inf for key, real in reals.items()}
    if "score0" in columns:
        keys["pred0"] = _reaches(columns["score0"], types["score0"], job.cut)
    repeats = sql.lit(1)
    if "count" in columns:
        valid["count"] = reals["count"].between(0, EXACT_LIMIT) & (reals["count"] % 1 == 0)
        repeats = sql.when(valid["count"], columns["count"].try_cast("decimal(19,0)")).otherwise(0)
    sums = {f"bad_{key}": sql.count_if(~good.eqNullSafe(True)) for key, good in valid.items()}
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
    return _sql().when(text.rlike(_WRITTEN_NUMBER), text.try_cast("double"))


def _reaches(score: Any, kind: Any, threshold: Any) -> Any:
    """In the precision in which NumPy compares such scores with this threshold."""
    if kind.typeName() == "long" and isinstance(threshold, int) and abs(threshold) < 2**63:
        return score >= threshold
    if kind.typeName() == "float":
        threshold = np.result_type(np.float32, threshold).type(threshold)
    return _as_double(score, kind) >= float(threshold)


def _count_cells(batch: Batch, job: Job, kind: str) -> Subtotal:
    batch = _with_markers_emptied(batch, job)
    sums, wanted = batch.columns, ~filtered_rows(batch, job)
    for key, fault in _NEEDS.items():
        if f"bad_{key}" in sums and (bad := int(sums[f"bad_{key}"][wanted].sum())):
            raise ValueError(f"in {bad:,} of the rows, --{key.rstrip('0')} is {fault}")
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
