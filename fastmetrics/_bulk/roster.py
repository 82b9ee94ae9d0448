"""Who is compared, where a source for each model does not tell it all."""

from dataclasses import dataclass, field
from typing import Any

from .._counting.counts import Key
from .._counting.runs import Run
from .._readers.batch import Ref


@dataclass
class Roster:
    """The first fields are what was asked. The join fills in the others, which only rows show."""

    between: Ref = None  # the column whose values are the models
    baseline: Any = None
    runs_column: Ref = None
    allows_gaps: bool = False
    # One for each of the plan's models, if any was given as runs.
    runs: tuple[Run, ...] = ()

    # Each run of a long table, with the place of the planned model whose columns it has.
    found: dict[Run, int] = field(default_factory=dict)
    gaps: list[tuple[str, Key]] = field(default_factory=list)  # a model, and a slice's entries

    @property
    def is_long(self) -> bool:
        """Whether a source has the rows of several models or runs, one below another."""
        return self.between is not None or self.runs_column is not None
