"""Sentences of tags, from ragged lists, list columns, or padded ids and logits."""

import itertools
import numbers
from collections.abc import Collection, Mapping, Set
from operator import length_hint
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._base.errors import InvalidParameterError, counted, shown
from .._base.types import Array, ArrayLike, Label
from .column import Column
from .containers import read_entries
from .labels import plain
from .logits import UNDECIDED, read_scores


class Rule(NamedTuple):
    """How tags make entities. With no scheme it is conlleval's lenient way."""

    scheme: str = ""
    suffix: bool = False  # whether tags are written like PER-B

    @property
    def name(self) -> str:
        return self.scheme or "lenient"


class Sentences(NamedTuple):
    """Sentence i has the tags from `starts[i]` up to `starts[i + 1]`."""

    tags: Column
    starts: Array

    @classmethod
    def of_lengths(cls, tags: Column, lengths: Array) -> "Sentences":
        return cls(tags, np.append(0, np.cumsum(lengths, dtype=np.int64)))

    def place(self, token: int | np.integer[Any]) -> str:
        return _sentence(self.starts.searchsorted(token, "right") - 1)

    def only(self, kept: Array) -> "Sentences":
        tokens = np.flatnonzero(kept)
        return Sentences(self.tags[tokens], tokens.searchsorted(self.starts).astype(np.int64))


def _sentence(number: int | np.integer[Any]) -> str:
    return f"sentence {number:,} (counting from 0)"


def check_aligned(truth: Sentences, pred: Sentences) -> None:
    ours, theirs = truth.tags.name, pred.tags.name
    if truth.starts.size != pred.starts.size:
        raise ValueError(
            f"{ours} has {counted(truth.starts.size - 1, 'sentence')}, but {theirs} has "
            f"{pred.starts.size - 1:,}; both need the same sentences in the same order"
        )
    if not np.array_equal(truth.starts, pred.starts):
        wanted, found = np.diff(truth.starts), np.diff(pred.starts)
        first = np.argmax(wanted != found)
        raise ValueError(
            f"{_sentence(first)} has {counted(wanted[first], 'tag')} in {ours}, but "
            f"{found[first]:,} in {theirs}; both need one tag for each token"
        )


def read_tagged(
    y_true: ArrayLike, y_pred: ArrayLike, tags: ArrayLike = None, ignore: Label = None
) -> tuple[Sentences, Sentences]:
    """Both sides, with ids turned into `tags`, and without the tokens whose truth is `ignore`."""
    names = None if tags is None else _tags_by_id(tags)
    truth = read_sentences(y_true, "y_true")
    kept = None if ignore is None else _counted_tokens(truth.tags, ignore, names or {})
    padding = _ignored_tag(plain(ignore), names or {})
    if (depth := _depth(y_pred)) > 3 and isinstance(y_pred, tuple):
        raise ValueError("y_pred is a tuple of a model's outputs; pass the logits, as y_pred[0]")
    if depth == 3:
        pred = _read_logits(y_pred, truth, kept, names)
    else:
        pred = read_sentences(y_pred, "y_pred")
    check_aligned(truth, pred)
    if kept is not None:
        truth, pred = truth.only(kept), pred.only(kept)
    if names is not None:
        truth, pred = _named(truth, names), _named(pred, names)
    if padding is not None:  # a model that has a column for padding will at times predict it
        pred = pred._replace(tags=pred.tags.mapped(lambda tag: "O" if tag == padding else tag))
    return truth, pred


def read_sentences(source: ArrayLike, name: str) -> Sentences:
    """The values as they are: whether they are tags is settled where they are scanned."""
    if len(getattr(source, "shape", ())) > 1 and not hasattr(source, "columns"):
        column = read_entries(source, name)
        if column.values.ndim != 2:
            raise ValueError(
                f"{name} has shape {column.values.shape}, but needs a row for each sentence and a "
                "column for each token"
            )
        count, width = column.values.shape
        flat = column.with_values(column.values.reshape(-1))
        return Sentences.of_lengths(flat, np.full(count, width))
    if (parts := _split_list_column(source)) is not None:
        return Sentences.of_lengths(read_entries(parts[0], name), parts[1])
    if not _is_sequence(type(source)) or hasattr(type(source), "column_names"):
        raise InvalidParameterError(f"{name} must be a list of sentences, not {shown(source)}")
    return _read_ragged(source if isinstance(source, list) else list(source), name)


def _is_sequence(kind: type) -> bool:
    ordered = hasattr(kind, "__len__") and not issubclass(kind, str | bytes | Mapping | Set)
    return ordered and not hasattr(kind, "columns")


def _split_list_column(source: Any) -> tuple[Any, Array] | None:
    """The members and lengths of a column of Arrow lists. One with a null is left to be refused."""
    if hasattr(getattr(source, "dtype", None), "pyarrow_dtype"):  # pandas
        source = source.array.__arrow_array__()
    if hasattr(getattr(source, "dtype", None), "inner"):  # polars
        if source.null_count():
            return None
        source = source.arr.to_list() if hasattr(source.dtype, "size") else source
        lengths = source.list.len()
        # An empty list would explode into a null.
        return source.filter(lengths > 0).explode(), lengths.to_numpy()
    if "list" in str(getattr(source, "type", "")).partition("<")[0] and not source.null_count:
        source = source.combine_chunks() if hasattr(source, "chunks") else source
        return source.flatten(), np.asarray(source.value_lengths())
    return None


def _read_ragged(sentences: list[Any], name: str) -> Sentences:
    if (encoded := _core.encode_sentences(sentences)) is not None:
        codes, starts, entries = encoded
        return Sentences(Column.of_entries(name, codes, entries), starts)
    if not set(map(type, sentences)) <= {list, tuple}:
        sentences = [_as_list(each, name, number) for number, each in enumerate(sentences)]
    flat = list(itertools.chain.from_iterable(sentences))
    lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
    column = read_entries(flat, name)
    if column.values.ndim != 1:
        raise ValueError(
            f"{name} has a list where a tag belongs; logits must be in y_pred, padded to the "
            "shape (sentences, tokens, tags)"
        )
    return Sentences.of_lengths(column, lengths)


def _as_list(sentence: Any, name: str, number: int) -> list[Any]:
    for method in ("tolist", "to_list", "as_py"):  # arrays and tensors, polars, pyarrow
        if hasattr(type(sentence), method):
            sentence = getattr(sentence, method)()
            break
    if not _is_sequence(type(sentence)):
        hint = f"; for one sentence, pass [{name}]" if isinstance(sentence, str) else ""
        raise InvalidParameterError(
            f"{name} needs a list of tags for each sentence, but {_sentence(number)} is "
            f"{shown(sentence)}{hint}"
        )
    return list(sentence)


def _depth(source: ArrayLike) -> int:
    if isinstance(source, list | tuple):
        return 1 + (_depth(source[0]) if source else 0)
    return len(getattr(source, "shape", ()))


def _tags_by_id(tags: Any) -> dict[int, str]:
    """Keys may be digits, as they are in a model's configuration that came from JSON."""
    if not isinstance(tags, Collection) or isinstance(tags, str | Set):
        raise InvalidParameterError(f"tags must be a list or a dict from id to tag: {shown(tags)}")
    names = {}
    for key, tag in tags.items() if isinstance(tags, Mapping) else enumerate(tags):
        whole = key.isdecimal() if isinstance(key, str) else isinstance(key, numbers.Integral)
        if not whole or not isinstance(tag, str):
            raise InvalidParameterError(
                f"tags must lead from ids to tags, as id2label does, but has {shown(key)}: "
                f"{shown(tag)}"
            )
        names[int(key)] = plain(tag)
    return names


def _counted_tokens(truth: Column, ignore: Label, names: dict[int, str]) -> Array | None:
    ignore = plain(ignore)
    if not isinstance(ignore, str | numbers.Integral):
        raise InvalidParameterError(f"ignore must be one id or one tag, not {shown(ignore)}")
    if isinstance(ignore, str) and any(map(_is_number, truth.example().tolist())):
        ids = [number for number, tag in names.items() if tag == ignore]
        if len(ids) != 1:
            raise ValueError(f"y_true holds ids, so ignore must be an id too, not {shown(ignore)}")
        ignore = ids[0]
    if truth.dictionary is None:
        return truth.values != ignore
    ignored = truth.where(lambda entry: isinstance(entry, str | numbers.Real) and entry == ignore)
    return None if ignored is None else ~ignored


def _ignored_tag(ignore: Label, names: dict[int, str]) -> str | None:
    tag = ignore if isinstance(ignore, str) else names.get(ignore)
    # Padding may be called O too, if it has an id of its own.
    if tag == "O" and (ignore == "O" or list(names.values()).count("O") == 1):
        raise ValueError(
            f"ignore={shown(ignore)} would take out every token with the tag 'O', which hides "
            "spurious entities; 'O' is never scored, so ignore only padding, under an id of its own"
        )
    return tag


def _read_logits(
    source: ArrayLike, truth: Sentences, kept: Array | None, names: dict[int, str] | None
) -> Sentences:
    if isinstance(source, list | tuple) and len(set(map(length_hint, source))) > 1:
        raise ValueError(
            "y_pred has logits for sentences of several lengths; pad both sides to one length and "
            "pass ignore=, or pass each sentence's argmax"
        )
    logits = read_scores(source)
    count, width, classes = logits.shape
    if names is None or classes != len(names) or not classes:
        given = "no tags were given" if names is None else f"tags has {len(names):,}"
        raise ValueError(
            f"y_pred has shape {logits.shape}, which is read as logits for {classes:,} tags on the "
            f"last axis, but {given}; pass tags= with the tag of each id"
        )
    if names.keys() != set(range(classes)):
        raise ValueError(
            f"the columns of logits stand for the ids 0 to {classes - 1:,}, but tags has the ids "
            f"{min(names):,} to {max(names):,}; number the tags as the model does"
        )
    ids = logits.argmax(2, np.arange(classes)).codes().reshape(-1)
    pred = Sentences.of_lengths(Column("y_pred", ids), np.full(count, width))
    check_aligned(truth, pred)
    undecided = ids == UNDECIDED if kept is None else (ids == UNDECIDED) & kept
    if undecided.any():
        raise ValueError(
            f"y_pred has NaN among the logits of {counted(int(undecided.sum()), 'counted token')}, "
            f"the first in {pred.place(undecided.argmax())}, so no tag is the likeliest"
        )
    return pred


def _named(sentences: Sentences, names: dict[int, str]) -> Sentences:
    column, ids = sentences.tags, sentences.tags.values
    plain_ids = column.dictionary is None and ids.dtype.kind in "iu" and ids.size
    if plain_ids and ids.min() >= 0 and ids.max() < len(names):  # they serve as codes, unsorted
        column = Column.of_entries(column.name, ids, range(len(names)))
    column = column.coded()
    unknown = column.where(lambda entry: _is_number(entry) and entry not in names)
    if unknown is not None:
        token = unknown.argmax()
        value = column.entries[column.values[token]]
        hint = f"; if it marks padding, pass ignore={value}" if column.name == "y_true" else ""
        raise ValueError(
            f"{column.name} has {shown(value)} in {sentences.place(token)}, which is not one of "
            f"the {counted(len(names), 'id')} in tags{hint}"
        )
    named = column.mapped(lambda entry: names.get(entry) if _is_number(entry) else entry)
    return sentences._replace(tags=named)


def _is_number(entry: Any) -> bool:
    return isinstance(entry, numbers.Real)
