"""Scores for taggers, by whole entities: a drop-in for `seqeval.metrics`, and `confusion`.

`y_true` and `y_pred` hold a list of tags, such as "B-PER" and "O", for each sentence. An entity is
right if the other side has one with the same first token, last token and type.

average
    "micro" pools all entities. "macro" and "weighted" average over the types, and None gives a
    value for each type, in sorted order.
suffix
    Whether tags are written like "PER-B".
mode
    By default, entities are found as conlleval finds them, so a stray "I-PER" starts one. With
    "strict", only those that are well formed under `scheme` count.
sample_weight
    The weight of each sentence, which its entities take.
zero_division
    The value of a ratio with nothing to divide by: 0, 1, NaN, or "warn" for 0 and a warning.
scheme
    For strict mode: IOB1, IOB2, IOE1, IOE2, IOBES or BILOU, as a name or as seqeval's class. By
    default the prefixes in `y_true` tell it.
"""

from typing import Literal, TypeAlias, overload

from ._base.errors import check_flag, check_integer
from ._base.types import Array, ArrayLike
from ._formulas.ratios import F1, PRECISION, RECALL
from ._inputs.tags import read_tagged
from ._results import tagging
from ._results.confusion import Confusion

__all__ = [
    "accuracy_score",
    "classification_report",
    "confusion",
    "f1_score",
    "precision_score",
    "recall_score",
]

_Average: TypeAlias = Literal["micro", "macro", "weighted"]
_Mode: TypeAlias = Literal["default", "lenient", "strict"] | None
_Scheme: TypeAlias = str | type | None
_Report: TypeAlias = dict[str, dict[str, float]]


def confusion(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    tags: ArrayLike = None,
    ignore: int | str | None = None,
    mode: _Mode = None,
    scheme: _Scheme = None,
    suffix: bool = False,
) -> Confusion:
    """A `Confusion` with a row for each span that either side takes for an entity.

    A side that has no entity there has the label "(none)". Intervals take a sentence as a group.

    tags
        The tag of each id, as a list or a dict. Both sides may then hold ids, and `y_pred` may hold
        logits of the shape (sentences, tokens, tags).
    ignore
        Tokens whose truth has this value, such as -100, are taken out of both sides. Predicting
        the ignored tag for another token is predicting "O".
    """
    sides = read_tagged(y_true, y_pred, tags, ignore)
    return tagging.confusion_of(*sides, tagging.choose_rule(sides, mode, scheme, suffix))


def accuracy_score(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The share of tokens, not of entities, whose tag is right. Flat lists of tags will do too."""
    return tagging.token_accuracy(y_true, y_pred)


@overload
def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    average: _Average = ...,
    suffix: bool = ...,
    mode: _Mode = ...,
    sample_weight: ArrayLike = ...,
    zero_division: str | float = ...,
    scheme: _Scheme = ...,
) -> float: ...
@overload
def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    average: None,
    suffix: bool = ...,
    mode: _Mode = ...,
    sample_weight: ArrayLike = ...,
    zero_division: str | float = ...,
    scheme: _Scheme = ...,
) -> Array: ...
def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    average: _Average | None = "micro",
    suffix: bool = False,
    mode: _Mode = None,
    sample_weight: ArrayLike = None,
    zero_division: str | float = "warn",
    scheme: _Scheme = None,
) -> float | Array:
    """The share of the predicted entities that are right."""
    counts = tagging.count_types(y_true, y_pred, mode, scheme, suffix, sample_weight)
    return tagging.type_score(PRECISION, counts, average, zero_division)


@overload
def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    average: _Average = ...,
    suffix: bool = ...,
    mode: _Mode = ...,
    sample_weight: ArrayLike = ...,
    zero_division: str | float = ...,
    scheme: _Scheme = ...,
) -> float: ...
@overload
def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    average: None,
    suffix: bool = ...,
    mode: _Mode = ...,
    sample_weight: ArrayLike = ...,
    zero_division: str | float = ...,
    scheme: _Scheme = ...,
) -> Array: ...
def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    average: _Average | None = "micro",
    suffix: bool = False,
    mode: _Mode = None,
    sample_weight: ArrayLike = None,
    zero_division: str | float = "warn",
    scheme: _Scheme = None,
) -> float | Array:
    """The share of the true entities that were found."""
    counts = tagging.count_types(y_true, y_pred, mode, scheme, suffix, sample_weight)
    return tagging.type_score(RECALL, counts, average, zero_division)


@overload
def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    average: _Average = ...,
    suffix: bool = ...,
    mode: _Mode = ...,
    sample_weight: ArrayLike = ...,
    zero_division: str | float = ...,
    scheme: _Scheme = ...,
) -> float: ...
@overload
def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    average: None,
    suffix: bool = ...,
    mode: _Mode = ...,
    sample_weight: ArrayLike = ...,
    zero_division: str | float = ...,
    scheme: _Scheme = ...,
) -> Array: ...
def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    average: _Average | None = "micro",
    suffix: bool = False,
    mode: _Mode = None,
    sample_weight: ArrayLike = None,
    zero_division: str | float = "warn",
    scheme: _Scheme = None,
) -> float | Array:
    """The harmonic mean of the precision and the recall of entities."""
    counts = tagging.count_types(y_true, y_pred, mode, scheme, suffix, sample_weight)
    return tagging.type_score(F1, counts, average, zero_division)


@overload
def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    digits: int = ...,
    suffix: bool = ...,
    output_dict: Literal[False] = ...,
    mode: _Mode = ...,
    sample_weight: ArrayLike = ...,
    zero_division: str | float = ...,
    scheme: _Scheme = ...,
) -> str: ...
@overload
def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    digits: int = ...,
    suffix: bool = ...,
    *,
    output_dict: Literal[True],
    mode: _Mode = ...,
    sample_weight: ArrayLike = ...,
    zero_division: str | float = ...,
    scheme: _Scheme = ...,
) -> _Report: ...
@overload
def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    digits: int = ...,
    suffix: bool = ...,
    output_dict: bool = ...,
    mode: _Mode = ...,
    sample_weight: ArrayLike = ...,
    zero_division: str | float = ...,
    scheme: _Scheme = ...,
) -> str | _Report: ...
def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    digits: int = 2,
    suffix: bool = False,
    output_dict: bool = False,
    mode: _Mode = None,
    sample_weight: ArrayLike = None,
    zero_division: str | float = "warn",
    scheme: _Scheme = None,
) -> str | _Report:
    """Precision, recall, F1 and support for each type, then their averages: text, or a dict."""
    digits = check_integer("digits", digits, 0)
    check_flag("output_dict", output_dict)
    counts = tagging.count_types(y_true, y_pred, mode, scheme, suffix, sample_weight)
    return tagging.type_report(counts, digits, output_dict, zero_division)
