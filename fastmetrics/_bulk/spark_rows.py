"""Brings a Spark frame's distinct rows to the driver's disk for `--find`, a bucket at a time."""

from dataclasses import replace
from typing import Any

import pyarrow as pa

from .._readers.batch import ColumnRequest, ReadAs, find_column, no_such_column
from .entry_counts import Streamed
from .on_spark import count_on_spark
from .plan import COUNT, Keep, Plan, Role
from .spark_scores import sql_functions
from .stream import count_here

_ROWS_A_BUCKET = 2_000_000


def count_and_keep_rows(plan: Plan) -> Streamed:
    (frame,), sql = plan.sources, sql_functions()
    names = {}
    for slot, wanted in plan.columns.items():
        if (place := find_column(frame.columns, wanted.ref, "the frame")) is None:
            raise no_such_column("the frame", frame.columns, wanted)
        if slot.role is not Role.SCORE or plan.predicts_from_scores or plan.missing:
            names[slot] = frame.columns[place]
    others = {slot: each for slot, each in plan.columns.items() if slot.role is not Role.FIND}
    total = count_on_spark(replace(plan, columns=others, searched=None))

    def column(name: str) -> Any:
        return frame["`" + name.replace("`", "``") + "`"]

    repeats = column(names.pop(COUNT)).try_cast("double") if COUNT in names else sql.lit(1)
    keys, rows = list(dict.fromkeys(names.values())), "rows" + max(frame.columns, key=len)
    columns = {slot: plan.columns[slot]._replace(ref=name) for slot, name in names.items()}
    columns[COUNT] = ColumnRequest(rows, ReadAs.NUMBER, "--count")
    quiet = replace(plan.with_new_notes(), columns=columns, keep=Keep.PREDICTIONS, max_bins=None)
    zone = frame.sparkSession.conf.get("spark.sql.session.timeZone")
    buckets = frame.count() // _ROWS_A_BUCKET + 1
    for at in range(buckets):
        bucket = frame.where(sql.pmod(sql.xxhash64(*map(column, keys)), sql.lit(buckets)) == at)
        table = bucket.groupBy(*map(column, keys)).agg(sql.sum(repeats).alias(rows)).toArrow()
        count_here(replace(quiet, sources=(_in_zone(table, zone),)))
    return total


def _in_zone(table: Any, zone: str) -> Any:
    """Spark hands over timestamps in UTC, but reads conditions on its session's clock."""
    fields = [
        each.with_type(pa.timestamp("us", zone)) if getattr(each.type, "tz", None) else each
        for each in table.schema
    ]
    return table.cast(pa.schema(fields))
