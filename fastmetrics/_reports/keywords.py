"""The keywords that say how a source is read. The parser imports this, so it stays light."""

import importlib
import re
from collections.abc import Mapping
from typing import Any, Literal, TypedDict, get_args

from .._base.types import ArrayLike, Label, MaxBins

VERSION = importlib.import_module(__name__.partition(".")[0]).__version__
Form = Literal["table", "json", "csv", "markdown", "html"]
FORMATS = get_args(Form)
Column = str | int | None
Columns = Column | list[str] | list[int] | tuple[str | int, ...]
Keywords = Mapping[str, Any]


class ThresholdKeywords(TypedDict, total=False):
    true: Columns
    score: Columns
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


class CompareKeywords(ThresholdKeywords, total=False):
    pred: Columns
    correct: Columns
    threshold: float | None
    by: Columns
    groups: Columns
    labels: ArrayLike
    multilabel: bool | None
    entities: bool
    scheme: str | None
    ignore_tokens: bool


class EvaluateKeywords(CompareKeywords, total=False):
    logits: bool
    class_axis: int | None
    max_bins: MaxBins
    dask: Any


def check_known(function: str, keywords: Keywords, known: type) -> None:
    if unknown := sorted(keywords.keys() - known.__annotations__.keys()):
        raise TypeError(f"{function}() got an unexpected keyword argument {unknown[0]!r}")


def is_given(keywords: Keywords, name: str) -> bool:
    return keywords.get(name) is not None and keywords[name] is not False


def refuse_on_counts(source: Any, keywords: Keywords) -> None:
    """Of the keywords, only the positive class can still be chosen."""
    if names := [name for name in keywords if name != "pos_label" and is_given(keywords, name)]:
        raise ValueError(
            f"a {type(source).__name__} holds counts and no rows, so {' and '.join(names)} cannot "
            "apply to it; pass the file or the table itself, or choose such options when you count"
        )


def split_list(text: str) -> list[str]:
    """At commas, except in brackets, as in Cause-Effect(e1,e2), or in double quotes."""
    items = re.findall(r'(?:"[^"]*"|\([^()]*\)|\[[^\[\]]*\]|[^,])+', text)
    return [re.sub(r'(?s)^"(.*)"$', r"\1", item.strip()) for item in items]
