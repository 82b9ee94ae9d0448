"""Runs a plan: on one machine, on Dask or on Spark."""

from dataclasses import replace
from typing import Any

from .._counting.counts import Counts
from .._readers.batch import find_column
from .entry_counts import Streamed
from .long_tables import with_runs_found
from .on_dask import count_files, count_frame
from .on_spark import count_on_spark
from .plan import Keep, Plan, Role
from .pruning import with_files_listed
from .spark_rows import count_and_keep_rows
from .stream import Progress, count_here
from .typed_counts import typed_counts


def run(plan: Plan, progress: Progress | None = None) -> Counts:
    """What the user should know of the reading goes to `plan.notes`."""
    plan = with_files_listed(plan)
    if plan.dask is None and not any(map(_cluster_of, plan.sources)):
        streamed = count_here(plan, progress)
        return typed_counts(streamed, with_runs_found(plan))
    if plan.keep == Keep.ROWS and not plan.models:
        plan = replace(plan, keep=Keep.BINS)
    if Keep.BINS in plan.keep and plan.max_bins is None:
        plan = replace(plan, max_bins="auto")  # so that only counts travel
    return typed_counts(_count_on_a_cluster(plan, progress), plan)


def _cluster_of(source: Any) -> str | None:
    library = type(source).__module__.partition(".")[0].removesuffix("_expr")
    return library if library in ("dask", "pyspark") else None


def _count_on_a_cluster(plan: Plan, progress: Progress | None) -> Streamed:
    if plan.gold is not None or plan.has(Role.ON) or plan.sources[1:]:
        raise ValueError(
            "a join with --gold, or of several models' files, runs on one machine; on a cluster, "
            "join the frames first"
        )
    if plan.spool:
        raise ValueError(
            "only counts come back from a cluster, so --errors goes without --dask; run it on one "
            "machine, or on each shard with --save, and merge the counts"
        )
    cluster = _cluster_of(plan.sources[0])
    if cluster:
        names = list(map(str, plan.sources[0].columns))
        plan = plan.with_conditions_settled(
            lambda n: find_column(names, n, "the frame") is not None
        )
    if cluster == "pyspark":
        return count_and_keep_rows(plan) if plan.searched else count_on_spark(plan)
    return (count_frame if cluster == "dask" else count_files)(plan, progress)
