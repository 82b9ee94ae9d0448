"""Ranges and periods in Spark SQL, so that it never groups by each distinct time or number."""

from typing import Any

import numpy as np

from .bounds import Bound, Moment, moments_among, numbers_among
from .plan import Plan, Role, having
from .ranges import NO_ZONE_TO_COMPARE
from .spark_columns import Fault, SparkColumn, SparkColumns
from .spark_scores import sql_functions

_TIMES = ("timestamp", "timestamp_ntz", "date")
_NUMBERS = ("byte", "short", "integer", "long", "float", "double", "decimal")
_DAY, _OFFSET = r"\d{4}-\d\d-\d\d", r"(Z| UTC|[+-]\d\d(:?\d\d)?)"
_ISO_TIME = rf"^{_DAY}([ T]\d\d(:\d\d(:\d\d(\.\d+)?)?)?{_OFFSET}?)?$"
_SECONDS = r":[0-5]\d(?:\.\d+)?"
# An offset such as +05:30 moves the hour, so there only the seconds can go.
_TO_MINUTES = rf"^({_DAY}[ T]\d\d:\d\d){_SECONDS}({_OFFSET}?)$"
_TO_HOURS = rf"^({_DAY}[ T]\d\d):[0-5]\d((?:Z| UTC|[+-]\d\d(?::?00)?)?)$"


def coarse_times(columns: SparkColumns, plan: Plan) -> dict[Any, Any]:
    """The slicing columns, with times as text that ends at the hour. The driver cuts those."""
    sql, keys = sql_functions(), {}
    for slot, column in having(columns, Role.BY).items() if plan.every else ():
        if column.type_name in (*_TIMES, "string"):
            text = _as_text(column)  # a timestamp is spelled in the session's zone
            minutes = sql.regexp_replace(text, _TO_MINUTES, "$1$2")
            hours = sql.regexp_replace(minutes, _TO_HOURS, "$1:00$2")
            keys[slot] = sql.when(~_is_marked_time(column, plan.na), hours)
    return keys


def range_verdicts(columns: SparkColumns, plan: Plan) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """For each range, 1 where a row lies within it; and the numbers of rows at fault."""
    sql, keys, faults = sql_functions(), {}, {}
    for slot, column in having(columns, Role.WHERE).items():
        if not (condition := plan.where[slot.place]).is_range:
            continue
        bound, option = condition.bound, f"--where {condition}"
        of_times = isinstance(bound.limit, Moment)
        kind = "an ISO time" if of_times else "a number"
        if column.type_name not in (*(_TIMES if of_times else _NUMBERS), "string", "void"):
            raise ValueError(
                f"{option} compares with {kind}, but the column has type "
                f"{column.type.simpleString()}"
            )
        holds, marked = (_on_times if of_times else _on_numbers)(column, bound, plan.na)
        text = sql.trim(_as_text(column))
        filled = ~(text.isNull() | text.isin("", *plan.na) | marked)
        bad = {f"has a cell that is not {kind}": filled & holds.isNull()}
        if isinstance(bound.limit, Moment) and bound.limit.has_offset:
            bad[NO_ZONE_TO_COMPARE] = filled & ~_has_zone(column)
        # A row at fault stays in, or else its fault would be left out with it.
        for why, rows in bad.items():
            faults[Fault(f"{option} {why}")], holds = sql.count_if(rows), holds | rows
        keys[slot] = (filled & holds).eqNullSafe(True).cast("int")
    return keys, faults


def _as_text(column: SparkColumn) -> Any:
    return column.values.cast("string collate UTF8_BINARY").cast("string")


def _on_numbers(column: SparkColumn, bound: Bound, na: tuple[str, ...]) -> tuple[Any, Any]:
    """Whether it holds, which is null where there is no number; and whether the cell is empty."""
    compare, limit = bound
    assert not isinstance(limit, Moment)
    numbers = column.values if column.type_name == "long" else column.as_double()
    with np.errstate(over="ignore"):
        limit = float(np.float32(limit)) if column.type_name == "float" else limit
    marked = numbers.isin(numbers_among(na)).eqNullSafe(True) | column.is_blank()
    return compare(numbers, limit), marked


def _on_times(column: SparkColumn, bound: Bound, na: tuple[str, ...]) -> tuple[Any, Any]:
    assert isinstance(bound.limit, Moment)
    return bound.compare(*_on_one_clock(column, bound.limit)), _is_marked_time(column, na)


def _is_marked_time(column: SparkColumn, na: tuple[str, ...]) -> Any:
    marked = sql_functions().lit(False)
    for marker in moments_among(na):
        times, own = _on_one_clock(column, marker)
        marked |= times.eqNullSafe(own)
    return marked


def _has_zone(column: SparkColumn) -> Any:
    if column.type_name == "timestamp":
        return sql_functions().lit(True)
    return sql_functions().trim(_as_text(column)).rlike(rf"[ T][0-9:.]+{_OFFSET}$")


def _on_one_clock(column: SparkColumn, moment: Moment) -> tuple[Any, int]:
    """Both in microseconds. A wall clock is read as if it were UTC, which has no gaps."""
    sql, limit = sql_functions(), int(moment.time.astype(np.int64))
    if column.type_name == "timestamp" and moment.has_offset:
        return sql.unix_micros(column.values), limit
    text = sql.trim(_as_text(column))
    full = sql.regexp_replace(text, rf"^({_DAY})$", "$1 00")
    full = sql.regexp_replace(full, rf"^({_DAY}[ T]\d\d)({_OFFSET}?)$", "$1:00$2")
    full = sql.regexp_replace(full, rf"^({_DAY}[ T]\d\d:\d\d)({_OFFSET}?)$", "$1:00$2")
    full = sql.regexp_replace(full, r"([ T][0-9:.]+)$", "$1Z")
    return sql.unix_micros(sql.when(text.rlike(_ISO_TIME), full).try_cast("timestamp")), limit
