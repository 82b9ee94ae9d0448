"""What a comparison is asked, and the names and sources of its models."""

import glob
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._base.errors import InvalidParameterError, check_flag, check_number, shown
from .._base.urls import is_url, redacted
from .._bulk.conditions import texts_of
from .._bulk.keywords import Keywords, is_given
from .._bulk.roster import Roster
from .._counting.runs import Run, by_model, titles_of
from .._statistics.gate import Gate
from .._statistics.intervals import Resampling
from .._statistics.paired_slices import RankBy, check_rank_by
from .evaluated import name_of_source, paths_of
from .of_counts import is_counts
from .requirements import checked_min_rows


class Models(NamedTuple):
    """A name and a source for each; or one source, which holds them all. Each run of training
    has a name and a source too, and `runs` then says whose it is.
    """

    names: list[str]
    sources: list[Any]
    runs: tuple[Run, ...] = ()

    def record(self, given: dict[str, Any]) -> dict[str, Any]:
        """What was evaluated, with the source of each name."""
        if not self.sources[1:] or self.names == given["inputs"]:
            return given
        inputs = dict(zip(self.runs or map(Run, self.names), given["inputs"], strict=True))
        each = {
            name: ", ".join(inputs[run] for run in own) for name, own in by_model(inputs).items()
        }
        return given | {"models": each}


class Question(NamedTuple):
    metric: str | None
    resampling: Resampling
    gate: Gate | None
    between: str | int | None = None
    baseline: Any = None
    runs: str | int | None = None
    rank_by: RankBy = "all"
    gaps: bool = False

    @property
    def columns(self) -> dict[str, Any]:
        """Those that tell the models and their runs apart, by keyword."""
        return {"between": self.between, "runs": self.runs}

    def check(self, models: Models, keywords: Keywords) -> None:
        """What holds whether the rows are paired or not."""
        for name, column in self.columns.items():
            if not isinstance(column, str | int | None):
                raise InvalidParameterError(f"{name} takes one column, not {shown(column)}")
        check_flag("gaps", self.gaps)
        check_rank_by(self.rank_by, is_given(keywords, "by"))
        if self.between is None and self.baseline is not None:
            raise ValueError("--baseline goes with --between; otherwise the first model is it")
        if self.between is not None and models.sources[1:]:
            raise ValueError(
                "--between finds the sides within one input; give several files as their folder, "
                "or as a quoted glob"
            )


def roster_of(models: Models, keywords: Keywords, question: Question, *, errors: bool) -> Roster:
    """Of paired models. Raises for the options that do not go together."""
    roster = Roster(question.between, question.baseline, question.runs, question.gaps, models.runs)
    if question.runs is not None and models.runs:
        raise ValueError(
            "--runs finds a model's runs in a column, but here each has a source of its own; leave "
            "it out, or give each model one table, folder or quoted glob"
        )
    if question.runs is not None and not is_given(keywords, "on"):
        raise ValueError("--runs needs --on, the id that pairs one run's rows with another's")
    joins = is_given(keywords, "on") and (roster.is_long or models.sources[1:])
    if question.gaps and not (joins and is_given(keywords, "by")):
        raise ValueError(
            "--gaps is for a model that has no rows in a slice, so it needs --by, and each model's "
            "own rows joined by --on; an empty cell goes by --missing"
        )
    if errors and (question.gaps or question.runs is not None or models.runs):
        raise ValueError(
            "--errors lists the rows that one set of answers fixed and broke in another, so it "
            "goes without runs and --gaps; compare just those two"
        )
    for option, column in question.columns.items():
        for other in ("on", "by", "groups", "runs") if column is not None else ():
            named = {**keywords, **question.columns}.get(other)
            if other != option and named is not None and str(column) in texts_of(named):
                raise ValueError(
                    f"--{option} sets apart the rows of each {column}, which are then paired, so "
                    f"--{other} cannot name that column too"
                )
    return roster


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


def models_of(source: Any) -> Models:
    is_named = isinstance(source, Mapping) and not is_counts(source)
    if is_named and (len(source) < 2 or not all(isinstance(name, str) for name in source)):
        raise InvalidParameterError(
            "a dict for compare has two models or more, each under a name that is text; pass a "
            "source by itself if its columns are the models"
        )
    if is_named:
        given = [each for name, own in source.items() for each in _runs_in(name, own)]
    elif paths := paths_of(source):
        given = _runs_by_name(*_named_paths(paths))
    elif isinstance(source, list | tuple):
        raise InvalidParameterError("name the models with a dict, as in {'old': a, 'new': b}")
    else:
        given = [(Run(name_of_source(source)), source)]
    if is_named and (columns := [name for name in source if _is_column(source[name])]):
        raise InvalidParameterError(
            "a dict for compare has a path, a table or counts for each model, but "
            f"{shown(columns[0])} has none; to compare the columns of a dict, make a data frame "
            "of it"
        )
    runs, sources = zip(*given, strict=True)
    if all(run.name is None for run in runs):
        return Models([run.model for run in runs], list(sources))
    if len(by_model(runs)) < 2:
        raise ValueError(f"all of these are runs of {shown(runs[0].model)}; give another model too")
    return Models(list(titles_of(runs)), list(sources), runs)


def _runs_in(model: str, source: Any) -> list[tuple[Run, Any]]:
    """A dict is a table if it holds columns, and a model's runs if it holds sources."""
    is_dict = isinstance(source, Mapping) and not is_counts(source)
    if is_dict and source and all(map(_is_source, source.values())):
        return [(Run(model, str(name)), each) for name, each in source.items()]
    return [(Run(model), source)]


def _is_source(value: Any) -> bool:
    """A list of texts is taken for a column, and not for paths."""
    is_table = any(hasattr(type(value), mark) for mark in ("columns", "schema"))
    return is_table or is_counts(value) or isinstance(value, str | os.PathLike | Mapping)


def _runs_by_name(names: list[str], paths: list[str]) -> list[tuple[Run, Any]]:
    """A name that is given several times is a model whose runs go by their paths."""
    return [
        (
            Run(name, redacted(path) if names.count(name) > 1 and name != redacted(path) else None),
            path,
        )
        for name, path in zip(names, paths, strict=True)
    ]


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
