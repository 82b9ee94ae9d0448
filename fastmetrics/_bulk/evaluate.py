"""`evaluate`: counts from files, tables and clusters."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._analysis.confusion import Confusion
from .._analysis.slices import Slices
from .._base.errors import warn
from .._base.naming import public
from .._base.types import Array, ArrayLike, Label
from .._counting.arranged import Arranged
from .._counting.running import Accumulator
from .._counting.slicing import Snapshot
from .._readers.batch import Format
from .._readers.files import is_paths
from .conditions import conditions_of, texts_of
from .dispatch import count
from .job import Job, Progress, refs
from .results import snapshot_of
from .scores import gather_scores

Columns = str | int | list[str] | list[int] | None


@public
def evaluate(
    source: Any,
    *,
    true: Columns = None,
    pred: Columns = None,
    by: Columns = None,
    weight: str | int | None = None,
    count: str | int | None = None,
    labels: ArrayLike = None,
    ignore: Label = None,
    gold: Any = None,
    on: Columns = None,
    missing: str | None = None,
    label_type: str | None = None,
    score: str | int | None = None,
    threshold: float | None = None,
    pos_label: Label = None,
    multilabel: bool | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    escape: str | None = None,
    where: str | list[str] | Mapping[Any, Any] | None = None,
    na: str | list[str] | None = None,
    unlabelled: str | None = None,
    dask: Any = None,
) -> Any:
    """Counts a source in bounded memory: a `Confusion`, or with `by` a `Slices`.

    The source is a path, a folder, a glob or a list of those; "-" for standard input; a pandas,
    polars or Arrow table; or a Dask or Spark DataFrame. Columns go by name, or by number from 1.
    Each keyword is the option of `fastmetrics eval` with that name.

    true, pred
        The labels' columns. Columns of lists, or several 0/1 columns each, are multilabel.
    by
        Slices the counts. A list of columns gives tuples as keys. An empty cell is the key None.
    weight, count, labels, ignore
        As `Confusion`'s `sample_weight`, `counts`, `labels` and `ignore`.
    gold, on
        Another source that holds the truth, and the id that joins the two. Without `on`, rows pair
        up by position.
    missing
        "wrong" or "drop": what becomes of rows that lack a prediction. By default, an error.
    where
        Counts only the rows that meet "COL=VALUE" or "COL!=VALUE", a list of those, or a dict.
    na, unlabelled
        Texts that stand for an empty cell; and "drop" to leave out the rows that have no truth.
    label_type
        "text" or "number". By default labels are numbers if all true ones are whole or boolean.
    score, threshold, pos_label
        In the place of `pred`: a score at or above the threshold predicts `pos_label`.
    multilabel, delimiter, header, encoding, escape
        For files that leave these in doubt.
    dask
        A Dask scheduler's address, or a client, to spread files over.

    Whatever is left out or assumed gets a warning.
    """
    if score is not None and threshold is None:
        raise ValueError("score needs a threshold; for AUC, pass the columns to roc_auc_score")
    job = Job(
        refs(true, "true"),
        refs(pred, "pred"),
        by=refs(by, "by"),
        on=refs(on, "on"),
        weight=weight,
        count=count,
        labels=labels,
        ignore=ignore,
        missing=missing,
        label_type=label_type,
        score=score,
        threshold=threshold,
        pos_label=pos_label,
        where=conditions_of(where),
        na=() if na is None else texts_of(na),
        unlabelled=unlabelled,
        form=Format(delimiter, header, multilabel, encoding, escape),
    )
    snapshot = run(source, gold, job, dask)
    for note in job.form.notes.sentences():
        warn(note)
    if by is None:
        return Confusion._of(Accumulator(snapshot.options, snapshot.tally))
    return Slices._of(snapshot, tuples=isinstance(by, list | tuple))


def run(source: Any, gold: Any, job: Job, dask: Any, progress: Progress | None = None) -> Snapshot:
    from_files = is_paths(source) or is_paths(gold)
    return snapshot_of(count(source, gold, job, dask, progress), job, from_files=from_files)[0]


def run_with_scores(
    source: Any, gold: Any, job: Job, progress: Progress | None, dask: Any = None
) -> tuple[Snapshot, tuple[Array, Array, Array | None]]:
    """Also which rows are positive, their scores and their weights."""
    subtotal = count(source, gold, replace(job, holds_scores=True), dask, progress)
    snapshot, true_labels = snapshot_of(subtotal, job, from_files=True)
    arranged = Arranged(snapshot.tally, snapshot.options).check_filled()
    return snapshot, gather_scores(
        subtotal.scored, true_labels, job, arranged.labels[: arranged.classes]
    )
