"""Runs of training. Each is counted as a model of its own, and the statistics combine them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .._base.errors import shown


class Run(NamedTuple):
    model: Any
    name: str | None = None  # None if the model was not given as runs

    @property
    def title(self) -> Any:
        """What it is counted under, and called in messages."""
        return self.model if self.name is None else f"{self.model} (run {self.name})"


def titles_of(runs: Sequence[Run]) -> tuple[Any, ...]:
    titles = tuple(run.title for run in runs)
    if len(set(titles)) < len(titles):
        twice = next(title for title in titles if titles.count(title) > 1)
        raise ValueError(f"{shown(twice)} is given twice; each run needs a name of its own")
    return titles


def by_model(runs: Iterable[Run]) -> dict[Any, list[Run]]:
    found: dict[Any, list[Run]] = {}
    for run in runs:
        found.setdefault(run.model, []).append(run)
    return found
