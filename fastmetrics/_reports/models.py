"""What a comparison is asked, and the names and sources of its models."""

import glob
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._base.errors import InvalidParameterError, check_flag, check_number, shown
from .._base.urls import is_url, redacted
from .._bulk.keywords import Keywords, is_given
from .._statistics.gate import Gate
from .._statistics.intervals import Resampling
from .evaluated import name_of_source, paths_of
from .of_counts import is_counts
from .requirements import checked_min_rows


class Models(NamedTuple):
    """A name and a source for each; or one source, which holds them all."""

    names: list[str]
    sources: list[Any]

    def record(self, given: dict[str, Any]) -> dict[str, Any]:
        """What was evaluated, with the source of each name."""
        if not self.sources[1:] or self.names == given["inputs"]:
            return given
        return given | {"models": dict(zip(self.names, given["inputs"], strict=True))}


class Question(NamedTuple):
    metric: str | None
    resampling: Resampling
    gate: Gate | None
    between: str | int | None = None
    baseline: Any = None


def gate_of(fail_if_worse: Any, margin: Any, min_rows: Any) -> Gate | None:
    check_flag("fail_if_worse", fail_if_worse)
    tolerated = check_number("--margin", 0 if margin is None else margin, 0)
    for option, value in (("--margin", margin), ("--min-rows", min_rows)):
        if value is not None and not fail_if_worse:
            raise ValueError(f"{option} goes with --fail-if-worse")
    return Gate(tolerated, checked_min_rows(min_rows)) if fail_if_worse else None


def check_has_slices(gate: Gate | None, has_slices: bool) -> None:
    if gate and gate.min_rows and not has_slices:
        raise ValueError("--min-rows spares small slices their test, so it needs --by")


def has_tuples(keywords: Keywords) -> bool:
    return is_given(keywords, "by") and isinstance(keywords["by"], list | tuple)


def models_of(source: Any) -> Models:
    is_named = isinstance(source, Mapping) and not is_counts(source)
    if is_named and (len(source) < 2 or not all(isinstance(name, str) for name in source)):
        raise InvalidParameterError(
            "a dict for compare has two models or more, each under a name that is text; pass a "
            "source by itself if its columns are the models"
        )
    if is_named:
        names, sources = list(source), list(source.values())
    elif paths := paths_of(source):
        names, sources = _named_paths(paths)
    elif isinstance(source, list | tuple):
        raise InvalidParameterError("name the models with a dict, as in {'old': a, 'new': b}")
    else:
        names, sources = [name_of_source(source)], [source]
    if is_named and (columns := [name for name in names if _is_column(source[name])]):
        raise InvalidParameterError(
            "a dict for compare has a path, a table or counts for each model, but "
            f"{shown(columns[0])} has none; to compare the columns of a dict, make a data frame "
            "of it"
        )
    return Models(names, sources)


def _is_column(source: Any) -> bool:
    return (isinstance(source, list) and not paths_of(source)) or getattr(source, "ndim", 2) == 1


def _named_paths(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The names and the paths in `name=PATH`. A path with no name is its own."""

    def split(text: str) -> tuple[str, str]:
        name, _, path = text.partition("=")
        # A partition's folder has = in its name, and a glob may stand for part of that.
        if not (name and path) or is_url(text) or os.path.lexists(text) or glob.glob(text):  # noqa: PTH207
            return redacted(text), text
        return name, path

    names, paths = zip(*map(split, arguments), strict=True)
    if not paths[1:] and list(paths) != arguments:
        raise ValueError(
            f"{redacted(arguments[0])} is not a path; as NAME=PATH it names one model, so give an "
            "argument for each model, or only the path if its columns are the models"
        )
    return list(names), list(paths)
