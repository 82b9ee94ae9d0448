"""`evaluate`: counts from files, tables and clusters. The reports take its keywords too."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict, Unpack, overload

from .._base.errors import warn
from .._base.naming import public
from .._base.types import ArrayLike, Label, MaxBins
from .._counting.periods import Every
from .._results.confusion import Confusion
from .._results.scores import Scores
from .._results.slices import Slices, result_of
from .planning import plan_evaluation

Column = str | int | None
SomeColumns = str | int | list[str] | list[int] | tuple[str | int, ...]
Columns = SomeColumns | None


class _OfRows(TypedDict, total=False):
    true: Columns
    pos_label: Label
    gold: Any
    on: Columns
    where: str | list[str] | Mapping[Any, Any] | None
    ignore: Label
    weight: Column
    count: Column
    unlabelled: Literal["drop"] | None
    missing: Literal["wrong", "drop"] | None
    na: str | list[str] | None
    label_type: Literal["text", "number"] | None
    encoding: str | None
    delimiter: str | None
    escape: str | None
    header: bool | None


class _OfPredictions(_OfRows, total=False):
    pred: Columns
    correct: Columns
    groups: Columns
    labels: ArrayLike
    multilabel: bool | None
    entities: bool
    scheme: str | None
    ignore_tokens: bool
    logits: bool
    every: Every | None
    by_from: Literal["gold", "pred"] | None


class CountingKeywords(_OfPredictions, total=False):
    """Those of `evaluate` that have no say in the type of its result."""

    max_bins: MaxBins
    dask: Any


class ThresholdKeywords(_OfRows, total=False):
    score: Columns


class CompareKeywords(_OfPredictions, total=False):
    score: Columns
    class_axis: int | None
    threshold: float | None
    by: Columns


class EvaluateKeywords(CompareKeywords, CountingKeywords, total=False):
    pass


@overload
def evaluate(
    source: Any,
    *,
    by: None = None,
    score: None = None,
    class_axis: None = None,
    threshold: None = None,
    **more: Unpack[CountingKeywords],
) -> Confusion: ...
@overload
def evaluate(
    source: Any,
    *,
    by: None = None,
    score: Columns = None,
    class_axis: int | None = None,
    threshold: float,
    **more: Unpack[CountingKeywords],
) -> Confusion: ...
@overload
def evaluate(
    source: Any,
    *,
    by: None = None,
    score: SomeColumns,
    class_axis: int | None = None,
    threshold: None = None,
    **more: Unpack[CountingKeywords],
) -> Scores: ...
@overload
def evaluate(
    source: Any,
    *,
    by: None = None,
    score: Columns = None,
    class_axis: int,
    threshold: None = None,
    **more: Unpack[CountingKeywords],
) -> Scores: ...
@overload
def evaluate(
    source: Any,
    *,
    by: SomeColumns,
    score: Columns = None,
    class_axis: int | None = None,
    threshold: float | None = None,
    **more: Unpack[CountingKeywords],
) -> Slices: ...
@overload
def evaluate(
    source: Any,
    *,
    by: Columns = None,
    score: Columns = None,
    class_axis: int | None = None,
    threshold: float | None = None,
    **more: Unpack[CountingKeywords],
) -> Confusion | Scores | Slices: ...
@public
def evaluate(
    source: Any,
    *,
    true: Columns = None,
    pred: Columns = None,
    by: Columns = None,
    every: Every | None = None,
    by_from: Literal["gold", "pred"] | None = None,
    groups: Columns = None,
    correct: Columns = None,
    weight: str | int | None = None,
    count: str | int | None = None,
    labels: ArrayLike = None,
    ignore: Label = None,
    gold: Any = None,
    on: Columns = None,
    missing: Literal["wrong", "drop"] | None = None,
    label_type: Literal["text", "number"] | None = None,
    score: Columns = None,
    threshold: float | None = None,
    pos_label: Label = None,
    logits: bool = False,
    class_axis: int | None = None,
    max_bins: int | Literal["auto"] | None = None,
    multilabel: bool | None = None,
    entities: bool = False,
    scheme: str | None = None,
    ignore_tokens: bool = False,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    escape: str | None = None,
    where: str | list[str] | Mapping[Any, Any] | None = None,
    na: str | list[str] | None = None,
    unlabelled: Literal["drop"] | None = None,
    dask: Any = None,
) -> Confusion | Scores | Slices:
    """Counts a source: a `Confusion`, with `score` a `Scores`, or with `by` a `Slices` of those.

    The source is a path, a folder, a glob or a list of those; "-" for standard input; a pandas,
    polars or Arrow table; or a Dask or Spark DataFrame. Columns go by name, or by number from 1.
    Each keyword is the option of `fastmetrics eval` with that name.

    true, pred
        The labels' columns. Columns of lists, or several 0/1 columns each, are multilabel.
    by
        Slices the counts. A list of columns gives tuples as keys. An empty cell is the key None.
    every
        "hour", "day", "week" or "month": cuts the column of `by` that holds times into periods.
    by_from
        "pred" takes the columns of `by` from the predictions, where `gold` has them too.
    correct
        In the place of both: marks of 1 or true for right, and 0 or false. They give accuracy.
    groups, weight, count, labels, ignore
        As `Confusion`'s `groups`, `sample_weight`, `counts`, `labels` and `ignore`.
    gold, on
        Another source that holds the truth, and the id that joins the two. Without `on`, rows pair
        up by position.
    missing
        "wrong" or "drop": what becomes of rows that lack a prediction. By default, an error.
    where
        Counts only the rows that meet "COL=VALUE", "COL!=VALUE" or a range such as "COL>=VALUE"; a
        list of those; or a dict.
    na, unlabelled
        Texts that stand for an empty cell; and "drop" to leave out the rows that have no truth.
    label_type
        "text" or "number". By default labels are numbers if all true ones are whole or boolean.
    score, pos_label, logits, class_axis
        The scores of `pos_label`; or of each class, in several columns, in
        a column of lists, or along `class_axis` of a .npy array.
    max_bins
        As for `Scores`, and keeps memory flat. By default one machine holds every score and is
        exact, and a cluster takes "auto".
    threshold
        A score at or above it predicts `pos_label`, and the result is a `Confusion`. With
        `max_bins` too, it is a `Scores` that has those predictions, as it is with `pred`.
    entities, scheme, ignore_tokens
        Counts the entities in CoNLL files or in columns of tag lists; with a scheme, only those
        that are well formed in it. Two CoNLL files need the same tokens, unless those are ignored.
    multilabel, delimiter, header, encoding, escape
        For files that leave these in doubt.
    dask
        A Dask scheduler's address, or a client, to spread files over.

    Whatever is left out or assumed gets a warning.
    """
    plan = plan_evaluation(source, dict(locals()))
    from .run import run  # reports on counts import this module, and need no reader
    from .score_cells import refuse_unbinned

    counts = run(plan)
    if counts.rows:
        refuse_unbinned(counts.rows)
    for note in plan.notes.sentences():
        warn(note)
    return result_of(counts, tuples=isinstance(by, list | tuple))
