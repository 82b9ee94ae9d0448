"""Counts on one machine, on Dask or on Spark. Only counts travel."""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._base.errors import optional
from .._base.notes import Notes
from .._counting.amounts import Amounts
from .._readers.batch import Batch, Piece, Role, Wanted, find_column, no_such_column
from .._readers.files import STANDARD_INPUT, expand, is_paths
from .._readers.sources import Source
from .job import Job, Progress
from .joins import Gold, by_id, by_position, with_conditions
from .stream import count_pieces, subtotal_of
from .subtotals import Subtotal, add_subtotals

_FAN_IN = 8


def as_pieces(batches: Iterable[Batch]) -> Iterator[Piece]:
    return (functools.partial(lambda batch: batch, batch) for batch in batches)


def open_pieces(
    source: Any, gold: Any, job: Job, stack: ExitStack
) -> tuple[Iterator[Piece], Source]:
    """The rows with every column that the job wants, and the source to measure progress by."""
    if gold is None:
        if job.on:
            raise ValueError("--on names the id that joins with --gold, but there is no --gold")
        wanted = job.columns()
        only = stack.enter_context(Source(source, list(wanted.values()), job.form))
        _check_distinct(only, job)
        return only.pieces(wanted), only
    ids, truth, pred = job.id_columns(), job.truth_columns(), job.answer_columns()
    left = stack.enter_context(Source(gold, [*truth.values(), *ids.values()], job.form, "gold"))
    right = stack.enter_context(Source(source, [*pred.values(), *ids.values()], job.form))
    for key, column in job.other_columns().items():
        (truth if left.has(column.ref) else pred)[key] = column
    sides = with_conditions([(left, truth), (right, pred)], job)
    if not ids:
        return as_pieces(by_position(sides)), right
    return as_pieces(by_id(Gold(*sides[0], job), *sides[1], job.form.notes)), right


def _check_distinct(source: Source, job: Job) -> None:
    if job.true == job.pred == (None,) and source.has(None):
        raise ValueError(f"{source.name} has one column only; give the true labels with --gold")


def count_here(source: Any, gold: Any, job: Job, progress: Progress | None = None) -> Subtotal:
    with ExitStack() as stack:
        pieces, measured = open_pieces(source, gold, job, stack)
        return count_pieces(
            pieces, job, progress and (lambda rows: progress(rows, measured.progress()))
        )


def library_of(source: Any) -> str:
    return type(source).__module__.partition(".")[0].removesuffix("_expr")


def count(source: Any, gold: Any, job: Job, dask: Any, progress: Progress | None) -> Subtotal:
    library = library_of(source)
    if dask is None and library not in ("dask", "pyspark"):
        return count_here(source, gold, job, progress)
    if gold is not None or job.on:
        raise ValueError(
            "a join with --gold runs on one machine; on a cluster, join the frames first"
        )
    if job.holds_scores:
        raise ValueError("AUC holds every score, so it runs on one machine; pass --threshold")
    if library == "pyspark":
        return _count_on_spark(source, job)
    if library == "dask":
        parts = source[list(dict.fromkeys(_names(source.columns, job).values()))].to_delayed()
        job = _by_name(job, _names(source.columns, job))
    elif is_paths(source) and STANDARD_INPUT not in (paths := expand(source, job.form.notes)):
        parts = [str(Path(path).absolute()) for path in paths]
    else:
        raise ValueError(
            "--dask spreads files over a cluster, so it needs paths that the workers can read"
        )
    subtotal = _count_on_dask(parts, job, dask, progress)
    job.form.notes.absorb(subtotal.notes)
    return subtotal


def _names(columns: Any, job: Job) -> dict[str, Any]:
    names = {}
    for key, column in job.columns().items():
        there = [str(name) for name in columns]
        if (place := find_column(there, column.ref, "the frame")) is None:
            raise no_such_column("the frame", there, column)
        names[key] = columns[place]
    return names


def _by_name(job: Job, names: dict[str, Any]) -> Job:
    """Columns given by number would move when the others are left out."""
    return job.with_columns({key: str(name) for key, name in names.items()})


def _count_on_a_worker(part: Any, job: Job) -> Subtotal:
    job = replace(job, form=replace(job.form, notes=Notes()))
    return count_here(part, None, job)._replace(notes=job.form.notes.rows)


def _add(*parts: Subtotal) -> Subtotal:
    return add_subtotals(parts)


def _count_on_dask(parts: list[Any], job: Job, address: Any, progress: Progress | None) -> Subtotal:
    delayed: Callable[..., Any] = optional("dask", "dask").delayed
    counting = functools.partial(_count_on_a_worker, job=job)
    level = [delayed(counting)(part) for part in parts]
    while len(level) != 1:
        groups = range(0, max(len(level), 1), _FAN_IN)
        level = [delayed(_add)(*level[start : start + _FAN_IN]) for start in groups]
    if address is None:
        return level[0].compute()
    if progress:
        progress(0, None)
    if not isinstance(address, str):
        return address.compute(level[0]).result()
    with optional("distributed", "dask").Client(address, set_as_default=False) as client:
        return client.compute(level[0]).result()


def _count_on_spark(frame: Any, job: Job) -> Subtotal:
    """Spark's own GROUP BY finds the cells, so its workers need nothing installed."""
    sql = optional("pyspark.sql.functions", "spark")
    columns = {
        key: frame["`" + name.replace("`", "``") + "`"]
        for key, name in _names(frame.columns, job).items()
    }
    repeats, weight = columns.pop("count", sql.lit(1)), columns.pop("weight", sql.lit(1))
    counts, weights = repeats.try_cast("double"), weight.try_cast("double")
    valid = (counts >= 0) & (counts < 2**62) & (counts % 1 == 0) & (sql.abs(weights) < float("inf"))
    if (score := columns.pop("score", None)) is not None:
        columns["pred0"] = score.try_cast("double") >= job.threshold
        valid &= sql.abs(score.try_cast("double")) < float("inf")
    whole = frame.select(weight).dtypes[0][1] in ("tinyint", "smallint", "int", "bigint", "boolean")
    rows = sql.when(valid, repeats.try_cast("decimal(19,0)"))
    cells = (
        frame.groupBy(*(column.alias(key) for key, column in columns.items()))
        .agg(
            sql.sum(rows).cast("bigint").alias("count"),
            sql.sum(rows * (weight.cast("decimal(19,0)") if whole else weights))
            .cast("bigint" if whole else "double")
            .alias("weight"),
            sql.count_if(~sql.coalesce(valid, sql.lit(False))).alias("invalid"),
        )
        .toArrow()
    )
    if invalid := sum(cells["invalid"].to_pylist()):
        raise ValueError(
            f"{invalid:,} of the rows have a weight or score that is not a finite number, or a "
            "count that is not a whole number of 0 or more"
        )
    named = {key: Wanted(key, Role.LABEL, job.label_columns().get(key, "--by")) for key in columns}
    named |= {key: Wanted(key, Role.NUMBER, f"--{key}") for key in ("count", "weight")}

    def count_cells(batch: Batch) -> Subtotal:
        kind = "none" if job.weight is None else "integer" if whole else "real"
        return subtotal_of(
            batch, job, Amounts(batch.columns["count"], batch.columns["weight"], kind)
        )

    with Source(cells, [], job.form, "the frame's distinct rows") as source:
        return add_subtotals([count_cells(piece()) for piece in source.pieces(named)])
