"""A plan's columns in a Spark frame, and the expressions that count its distinct rows."""

import functools
import math
import operator
from typing import Any, NamedTuple

import numpy as np

from .._counting.amounts import EXACT_LIMIT
from .._counting.scores.softmax import ALL_MASKED
from .._inputs.unknown import BLANK_MARK, mark_of, read_mark
from .._readers.batch import ReadAs, find_column, no_such_column
from .plan import COUNT, READ_AS, TRUE, WEIGHT, Keep, Plan, Role, Slot, having
from .score_cells import BLANK_SCORE
from .spark_scores import sql_functions
from .thresholds import cuts_for

_WHOLE = ("byte", "short", "integer", "long", "boolean")
_NUMBERS = (*_WHOLE, "float", "double", "decimal", "string", "void")
# Spark's cast would also take Java's spellings, such as 1d.
_WRITTEN_NUMBER = r"(?i)^\s*([+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|-inf(inity)?)\s*$"
_WRITTEN_BLANK = r"(?i)^\s*(nan)?\s*$"
ROWS, EXACT_WEIGHT = "rows", "exact weight"
_NEEDS = {
    Role.COUNT: "not a whole number of 0 or more, below 2**62",
    Role.WEIGHT: "not a finite number",
    Role.SCORE: "not a finite number, or not one for each class",
}


class Fault(NamedTuple):
    """The key of the number of rows that have it."""

    message: str


class SparkColumn(NamedTuple):
    values: Any
    type: Any
    blank: Any = None  # if that is not where `values` are null

    @property
    def type_name(self) -> str:
        return self.type.typeName()

    def as_key(self) -> Any:
        """Under a collation, GROUP BY would merge texts that differ."""
        collation = getattr(getattr(self.type, "elementType", self.type), "collation", None)
        if collation in (None, "UTF8_BINARY"):
            return self.values
        exact = "string collate UTF8_BINARY"
        return self.values.cast(f"array<{exact}>" if self.type_name == "array" else exact)

    def as_double(self) -> Any:
        """Null where there is no number. A decimal goes by its digits, to be rounded only once."""
        if self.type_name not in ("string", "decimal"):
            return self.values.cast("double")
        text = self.values.cast("string collate UTF8_BINARY")
        return sql_functions().when(text.rlike(_WRITTEN_NUMBER), text.try_cast("double"))

    def is_blank(self) -> Any:
        if self.type_name == "string":
            empty = self.as_key().rlike(_WRITTEN_BLANK)
        else:
            empty = sql_functions().isnan(self.as_double())
        return (self.values.isNull() if self.blank is None else self.blank) | empty.eqNullSafe(True)

    def reaches(self, threshold: Any) -> Any:
        """In the scores' own precision, as on one machine."""
        if self.type_name == "long" and isinstance(threshold, int) and abs(threshold) < 2**63:
            return self.values >= threshold
        if self.type_name == "float":
            with np.errstate(over="ignore"):
                threshold = np.float32(threshold)
        return self.as_double() >= float(threshold)


SparkColumns = dict[Slot, SparkColumn]


def columns_in(frame: Any, plan: Plan) -> tuple[SparkColumns, tuple[str, ...]]:
    """With a list of scores spread over a column for each place; and the scores' headings."""
    columns, headings = SparkColumns(), list[str]()
    for slot, wanted in plan.columns.items():
        if (place := find_column(frame.columns, wanted.ref, "the frame")) is None:
            raise no_such_column("the frame", frame.columns, wanted)
        name, kind = frame.columns[place], frame.schema[place].dataType
        column = SparkColumn(frame["`" + name.replace("`", "``") + "`"], kind)
        own = {slot: column}
        if (
            slot.role is Role.SCORE
            and hasattr(kind, "elementType")
            and not plan.refs(slot.role)[1:]
        ):
            own, kind = _spread(frame, slot, column), kind.elementType
            headings = list(map(str, range(len(own))))
        elif slot.role is Role.SCORE and not slot.model:
            headings.append(name)
        if wanted.read_as is ReadAs.NUMBER and kind.typeName() not in _NUMBERS:
            raise ValueError(
                f"the column for {wanted.option} has type {kind.simpleString()}, not numbers"
            )
        columns |= own
    return columns, tuple(headings) if headings[1:] else ()


def _spread(frame: Any, slot: Slot, lists: SparkColumn) -> SparkColumns:
    """A list of another length than the first has no number in any place."""
    sql, values = sql_functions(), lists.values
    first = frame.where(sql.size(values) > 0).select(sql.size(values)).first()
    width, columns = first[0] if first else 1, {}
    for at in range(width):
        fits, own = sql.size(values) == width, sql.get(values, at)
        blank = values.isNull() | (fits & own.isNull()).eqNullSafe(True)
        columns[slot._replace(place=at)] = SparkColumn(
            sql.when(fits, own), lists.type.elementType, blank
        )
    return columns


def with_unknown_scores_zeroed(columns: SparkColumns, plan: Plan) -> SparkColumns:
    """As on one machine, where a blank score for an unknown cell is no fault."""
    sql, mark, zeroed = sql_functions(), read_mark(plan.ignore), dict(columns)
    marks = {mark, *map(mark_of, plan.na)} if mark == BLANK_MARK else {mark}
    for slot, scores in having(columns, Role.SCORE).items():
        if columns[TRUE].type_name == "array":
            lists = columns[TRUE]
            truth = SparkColumn(sql.get(lists.values, slot.place), lists.type.elementType)
        elif (at := TRUE._replace(place=slot.place)) in columns:
            truth = columns[at]
        else:
            continue
        unknown = _any([_has_mark(truth, each) for each in marks]).eqNullSafe(True)
        values = sql.when(unknown, sql.lit(0).cast(scores.type)).otherwise(scores.values)
        blank = None if scores.blank is None else scores.blank & ~unknown
        zeroed[slot] = SparkColumn(values, scores.type, blank)
    return zeroed


def _has_mark(truth: SparkColumn, mark: str) -> Any:
    if mark == BLANK_MARK:
        return truth.is_blank()
    is_number = truth.as_double() == sql_functions().lit(mark).try_cast("double")
    return is_number | (truth.as_key().cast("string") == mark)


def kind_of_weights(columns: SparkColumns) -> str:
    if WEIGHT not in columns:
        return "none"
    return "integer" if columns[WEIGHT].type_name in _WHOLE else "real"


def keys_in(columns: SparkColumns, plan: Plan, *, multilabel: bool) -> dict[Any, Any]:
    """What the rows are grouped by."""
    keys: dict[Any, Any] = {
        slot: column.as_key()
        for slot, column in columns.items()
        if READ_AS[slot.role] is ReadAs.LABEL
    }
    sql, scores = sql_functions(), having(columns, Role.SCORE)
    for slot in plan.of_each_model(Role.PRED) if plan.predicts_from_scores else ():
        own = [column for each, column in scores.items() if each.model == slot.model]
        if own[1:] and not multilabel:
            row = sql.array(*(column.as_double() for column in own))
            keys[slot] = sql.array_position(row, sql.array_max(row)) - 1
        else:
            cuts = cuts_for(plan.cut, len(own), multilabel=multilabel)
            keys |= {slot._replace(place=at): each.reaches(cuts[at]) for at, each in enumerate(own)}
    if scores and plan.missing:
        keys[BLANK_SCORE] = _any([column.is_blank() for column in scores.values()]).cast("int")
    return keys


def _any(conditions: list[Any]) -> Any:
    return functools.reduce(operator.or_, conditions, sql_functions().lit(False))


def sums_in(columns: SparkColumns, plan: Plan, *, multilabel: bool) -> dict[Any, Any]:
    """No sum wraps or raises, whether Spark is in ANSI mode or not."""
    sql, scores = sql_functions(), having(columns, Role.SCORE)
    reals = {slot: column.as_double() for slot, column in having(columns, *_NEEDS).items()}
    valid = {slot: sql.abs(real) < math.inf for slot, real in reals.items()}
    masked = {slot: reals[slot] == -math.inf for slot in scores if plan.logits}
    valid |= {slot: valid[slot] | masked[slot] for slot in masked}
    valid |= {slot: valid[slot] | scores[slot].is_blank() for slot in scores if plan.missing}
    repeats = sql.lit(1)
    if COUNT in columns:
        valid[COUNT] = reals[COUNT].between(0, EXACT_LIMIT) & (reals[COUNT] % 1 == 0)
        repeats = sql.when(valid[COUNT], columns[COUNT].values.try_cast("decimal(19,0)")).otherwise(
            0
        )
    faults = {
        f"--{role} is {need}": _any(
            [~good.eqNullSafe(True) for good in having(valid, role).values()]
        )
        for role, need in _NEEDS.items()
    }
    if Keep.BINS in plan.keep:
        longs = [each.values for each in scores.values() if each.type_name == "long"]
        faults |= {
            "--weight is negative, which bins cannot hold": reals.get(WEIGHT, sql.lit(0)) * repeats
            < 0,
            "--score is an integer beyond 2**53, which bins cannot hold": _any(
                [~each.between(-(2**53), 2**53) for each in longs]
            ),
        }
    if len(masked) > 1 and not multilabel:
        faults[f"--score has {ALL_MASKED}"] = functools.reduce(operator.and_, masked.values())
    sums: dict[Any, Any] = {Fault(message): sql.count_if(bad) for message, bad in faults.items()}
    sums[ROWS] = sql.count("*")
    sums[COUNT] = sql.coalesce(sql.try_sum(repeats).try_cast("bigint"), sql.lit(EXACT_LIMIT))
    if WEIGHT in columns:
        sums[WEIGHT] = sql.sum(sql.when(valid[WEIGHT], repeats * reals[WEIGHT]).otherwise(0))
    if kind_of_weights(columns) == "integer":
        exact = sql.try_sum(repeats * columns[WEIGHT].values.cast("decimal(19,0)"))
        sums[EXACT_WEIGHT] = sql.coalesce(exact.try_cast("bigint"), sql.lit(0))
    return sums
