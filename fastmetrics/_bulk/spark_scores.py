"""Bins scores and sums their losses in Spark SQL, by the rules of the kernel (src/bins.pxi and
src/losses.pxi). Each row has a `slice`, a `role`, a `weight` and a list of `scores`."""

from typing import Any

import numpy as np

from .._base.errors import optional
from .._base.types import Array
from .._counting.scores.bins import COLUMN
from .._counting.scores.softmax import MASKED
from .._counting.scores.tables import CALIBRATION_BINS, sum_slack, sums_of_groups
from .._counting.table import SLICE, Table

_BINADE, _HALF = 1 << 52, 0x3FE << 52
# Scores are sorted in stretches that agree in all of their key but these bits, so that one curve
# keeps many workers busy. Bins that span stretches are joined on the driver.
_STRETCH_BITS = 48
_CURVE = [SLICE, COLUMN]


def sql_functions() -> Any:
    return optional("pyspark.sql.functions", "spark")


def _arrays(frame: Any) -> dict[str, Array]:
    table = frame.toArrow()
    return {name: table[name].to_numpy() for name in table.column_names}


def _total(values: Any) -> Any:
    sql = sql_functions()
    return sql.aggregate(values, sql.lit(0.0), lambda total, each: total + each)


def with_probabilities(rows: Any, width: int, *, logits: bool) -> Any:
    """Adds the probabilities, and the scores that the curves rank by."""
    sql, scores = sql_functions(), rows["scores"]
    if not logits:
        return rows.withColumns({"chances": scores, "ranked": scores})
    if width == 1:
        sigmoid = sql.array(1 / (1 + sql.exp(-scores[0])))
        finite = sql.array(sql.greatest(scores[0], sql.lit(MASKED)))
        return rows.withColumns({"chances": sigmoid, "ranked": finite})
    rows = rows.withColumn("top", sql.array_max(scores))
    rows = rows.withColumn(
        "powers", sql.transform(scores, lambda each: sql.exp(each - rows["top"]))
    )
    rows = rows.withColumn("total", _total("powers"))
    softmax = sql.transform("powers", lambda each: each / rows["total"])
    return rows.withColumns({"chances": softmax, "ranked": softmax})


def _with_keys(scores: Any) -> Any:
    """`fm_score_key`, but for its top bit. It is halved first, as Spark's integers are signed."""
    sql, score = sql_functions(), scores["score"]
    folded = (score > 0.5) & (score < 1)
    size = sql.when(folded, 1 - score).otherwise(sql.abs(score))
    bits = sql.reflect(sql.lit("java.lang.Double"), sql.lit("doubleToLongBits"), size)
    scores = scores.withColumn("bits", bits.cast("bigint"))
    plain = sql.shiftright("bits", 1) + sql.when(score >= 1, 26 * _BINADE).otherwise(0)
    half = sql.when(folded, sql.shiftright(2 * _HALF - scores["bits"], 1)).otherwise(plain)
    return scores.withColumn("key", sql.when(score < 0, sql.bitwise_not(half)).otherwise(half))


def bins_on_spark(rows: Any, width: int, limit: int) -> Table:
    sql, window = sql_functions(), optional("pyspark.sql", "spark").Window
    each = rows.select(SLICE, "role", "weight", sql.posexplode("ranked").alias(COLUMN, "score"))
    positive = each["role"] == (1 if width == 1 else each[COLUMN])
    amounts = {
        name: sql.sum(sql.when(marks, each["weight"]).otherwise(0.0)).alias(name)
        for name, marks in (("negatives", ~positive), ("positives", positive))
    }
    tied = each.where(each["weight"] > 0).groupBy(*_CURVE, (each["score"] + 0.0).alias("score"))
    distinct = _with_keys(tied.agg(*amounts.values()))

    # The level at which each score joins the one below it; then the lowest that leaves few enough.
    stretch = window.partitionBy(*_CURVE, sql.shiftright("key", _STRETCH_BITS)).orderBy("score")
    differing = distinct["key"].bitwiseXOR(sql.lag("key").over(stretch))
    joins = sql.when(differing == 0, 1).otherwise(sql.length(sql.bin(differing)) + 1)
    counts = distinct.withColumn("level", sql.coalesce(joins, sql.lit(_STRETCH_BITS + 1)))
    counts = counts.groupBy(*_CURVE, "level").count()
    apart = sql.sum("count").over(window.partitionBy(*_CURVE).orderBy(sql.desc("level")))
    levels = counts.withColumn("apart", apart).groupBy(*_CURVE)
    level = sql.max(sql.when(sql.col("apart") > limit, sql.col("level")).otherwise(0))
    leveled = distinct.join(levels.agg(level.alias("level")), _CURVE)

    exact = leveled["level"] == 0
    bins = leveled.groupBy(
        *_CURVE,
        sql.when(exact, leveled["score"]).alias("one"),
        sql.when(~exact, sql.expr("shiftright(key, level - 1)")).alias("several"),
    )
    ends = [sql.min("score").alias("least"), sql.max("score").alias("greatest")]
    found = bins.agg(*ends, *(sql.sum(name).alias(name) for name in amounts))
    arrays = _arrays(found.drop("one", "several"))
    codes = {axis: arrays.pop(axis) for axis in _CURVE}
    return Table.of_rows(codes, np.column_stack(list(arrays.values())))


def sums_on_spark(rows: Any, width: int, least: float, *, logits: bool) -> Table:
    """For its surprise, a probability is moved to within `least` of 0 and 1. Of logits, the
    surprise is the top class's, and their gaps add the rest."""
    sql, role, probabilities, scores = (
        sql_functions(),
        rows["role"],
        rows["chances"],
        rows["scores"],
    )

    def clamped(value: Any, margin: float = 0.0) -> Any:
        return sql.least(sql.greatest(value, sql.lit(margin)), sql.lit(1 - margin))

    def miss(chance: Any, positive: Any) -> Any:
        return sql.pow(positive.cast("double") - clamped(chance), 2)

    top = sql.array_max(probabilities)
    improper, groups = (sql.array_min(probabilities) < 0) | (top > 1), {SLICE: rows[SLICE]}
    if width == 1:
        hit = role == 1
        of_truth, error = sql.when(hit, top).otherwise(1 - top), miss(top, hit)
        of_top = sql.greatest(top, 1 - top)
        gap = sql.greatest(sql.when(hit, -scores[0]).otherwise(scores[0]), sql.lit(0.0))
    else:
        hit, of_truth = (
            sql.array_position(probabilities, top) == role + 1,
            sql.get(probabilities, role),
        )
        error = _total(sql.transform(probabilities, lambda chance, at: miss(chance, at == role)))
        improper |= sql.abs(_total(probabilities) - 1) > sum_slack(width)
        own = sql.get(scores, role)
        above = sql.filter(scores, lambda each, at: (each > own) | ((each == own) & (at < role)))
        groups["rank"] = sql.size(above)
        of_top, gap = top, sql.array_max(scores) - own
    below_one = sql.floor(CALIBRATION_BINS - CALIBRATION_BINS * clamped(top))
    groups |= {"bin": sql.greatest(CALIBRATION_BINS - 1 - below_one, sql.lit(0)), "hit": hit}
    terms = {
        "weight": sql.lit(1),
        "surprise": -sql.log(clamped(of_top if logits else of_truth, least)),
        "squared_error": error,
        "chance": clamped(top),
    }
    sums = [sql.sum(rows["weight"] * term).alias(name) for name, term in terms.items()]
    if logits:
        sums.append((sql.sum(rows["weight"] * gap) / sql.sum(rows["weight"])).alias("gap"))
    grouped = rows.groupBy(*(column.alias(name) for name, column in groups.items()))
    return sums_of_groups(_arrays(grouped.agg(*sums, sql.count_if(improper).alias("improper"))))
