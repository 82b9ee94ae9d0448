"""Chooses where to count: on one machine, on Dask or on Spark. Only counts travel."""

from typing import Any

from .engines import count_here
from .job import Job, Progress
from .on_dask import count_files, count_frame
from .on_spark import count_on_spark
from .subtotals import Subtotal


def library_of(source: Any) -> str:
    return type(source).__module__.partition(".")[0].removesuffix("_expr")


def is_spread(source: Any, dask: Any) -> bool:
    return dask is not None or library_of(source) in ("dask", "pyspark")


def count(source: Any, gold: Any, job: Job, dask: Any, progress: Progress | None) -> Subtotal:
    library = library_of(source)
    if not is_spread(source, dask):
        return count_here(source, gold, job, progress)
    if gold is not None or job.on:
        raise ValueError(
            "a join with --gold runs on one machine; on a cluster, join the frames first"
        )
    if library == "pyspark":
        if job.form.entities:
            raise ValueError(
                "Spark counts rows in its own engine, which cannot find entities; write the frame "
                "as Parquet, and evaluate those files"
            )
        return count_on_spark(source, job)
    return (count_frame if library == "dask" else count_files)(source, job, dask, progress)
