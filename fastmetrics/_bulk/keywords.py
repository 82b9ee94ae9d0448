"""The keywords that say how a source is read. The parser imports this, so it stays light."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict

from .._base.types import ArrayLike, Label, MaxBins

Column = str | int | None
Columns = Column | list[str] | list[int] | tuple[str | int, ...]
Keywords = Mapping[str, Any]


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


def is_given(keywords: Keywords, name: str) -> bool:
    return keywords.get(name) is not None and keywords[name] is not False


def has_scores(keywords: Keywords) -> bool:
    return is_given(keywords, "score") or is_given(keywords, "class_axis")
