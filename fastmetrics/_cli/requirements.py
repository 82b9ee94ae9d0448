"""The tests of `--require` and `--require-each`."""

import operator
import re
from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import shown
from .._base.types import Array, Label
from .._counting.arranged import Arranged
from .._counting.counts import Counts
from .._metrics.named import Named, find_any_metric
from .._metrics.on_scores import score_figures
from .._metrics.registry import Basis
from .._statistics.slices import slice_values

ROWS = "n_samples"
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(r"(?s)(.*?)([<>]=?)\s*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)")

Record = dict[str, Any]


class Requirement(NamedTuple):
    text: str
    named: Named | None  # None for the number of rows
    comparison: str
    bound: float
    of_each_slice: bool

    @classmethod
    def parse(cls, text: str, option: str) -> "Requirement":
        if not (match := _FORM.fullmatch(text.strip())):
            raise ValueError(
                f"{option} needs a metric, one of >= > <= <, and a number, as in 'f1_macro>=0.8', "
                f"not {shown(text)}; quote it, or the shell takes > for a redirection"
            )
        named = None if match[1].strip() == ROWS else find_any_metric(match[1].strip())
        return cls(text.strip(), named, match[2], float(match[3]), option == "--require-each")

    @property
    def metric(self) -> str:
        return self.named.name if self.named else ROWS

    @property
    def on_scores(self) -> bool:
        return self.named is not None and self.named.metric.basis is Basis.SCORES

    @property
    def _at_its_worst(self) -> Named | None:
        """Within an average an undefined class counts as 0, which flatters a rate of mistakes.
        For those, this is the same average with 1 in its place."""
        named = self.named
        if named is None or named.metric.basis is not Basis.RATIO or named.metric.higher_is_better:
            return None
        return None if named.average in ("binary", "micro") else named._replace(fill=1.0)

    def why_it_cannot_fail(self) -> str | None:
        """As when a share was written as a percentage."""
        low, high = self.named.metric.bounds if self.named else (0, np.inf)
        if low <= self.bound <= high or not self._holds(low):
            return None
        return f"{self.text} holds for any value, as {self.metric} lies from {low:g} to {high:g}."

    def _holds(self, values: Any) -> Any:
        """NaN compares false, so an undefined value never passes."""
        return _COMPARISONS[self.comparison](values, self.bound)

    def _judged(self, value: float, bounds: Record | None) -> Record:
        """A value whose bounds lie on both sides is undecided, and does not pass."""
        holds = [self._holds(end) for end in (bounds.values() if bounds else [value])]
        undecided = {"undecided": bounds} if any(holds) != all(holds) else {}
        return {"value": value, "passed": all(holds), **undecided}

    def _record(self, outcome: Record) -> Record:
        if "undecided" in outcome and self._at_its_worst:
            outcome = outcome | {"undefined_classes": True}
        return {"requirement": self.text, **outcome, "metric": self.metric, "bound": self.bound}

    def on_whole(self, summary: Record, arranged: Arranged, pos_label: Label) -> Record:
        value = summary["metrics"][self.metric] if self.named else summary[ROWS]
        bounds = summary.get("bounds", {}).get(self.metric)
        if (worst := self._at_its_worst) and not np.isnan(value):
            bounds = {"low": value, "high": worst.value(arranged, pos_label)}
        return self._record(self._judged(value, bounds))

    def on_slices(self, snapshot: Counts, arranged: Arranged, pos_label: Label) -> Record:
        """Its value is the worst slice's, and the failed slices come worst first."""
        sizes = snapshot.row_numbers().n_samples
        values, low, high = self._figures(snapshot, arranged, pos_label)
        worst_first = np.argsort(values if ">" in self.comparison else -values, kind="stable")
        keys = dict(zip(snapshot.by, (each.tolist() for each in snapshot.keys), strict=True))
        failed = [
            {"key": {name: own[at] for name, own in keys.items()}, ROWS: sizes[at].item()}
            | self._judged(values[at].item(), {"low": low[at].item(), "high": high[at].item()})
            for at in worst_first[~(self._holds(low) & self._holds(high))[worst_first]]
        ]
        worst = failed[0]["value"] if failed else values[worst_first[0]].item()
        outcome = {"value": worst, "passed": not failed, "n_slices": snapshot.slices}
        return self._record(outcome) | {"failed_slices": failed}

    def _figures(self, snapshot: Counts, arranged: Arranged, pos_label: Label) -> Array:
        """By slice: the value, and the least and most that the exact value can be."""
        if self.named is None:
            return np.tile(snapshot.row_numbers().n_samples, (3, 1))
        if self.on_scores:
            return score_figures(self.named, arranged, snapshot.slices)

        def values(named: Named) -> Array:
            return slice_values(arranged, snapshot.slices, [named], pos_label)[self.metric]

        own, worst = values(self.named), self._at_its_worst
        return np.stack([own, own, np.maximum(own, values(worst)) if worst else own])


def requirements_of(arguments: Namespace) -> list[Requirement]:
    options = {"--require": arguments.require, "--require-each": arguments.require_each}
    return [Requirement.parse(text, option) for option, texts in options.items() for text in texts]
