"""The tests of `--require` and `--require-each`."""

import math
import operator
import re
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import InvalidParameterError, check_integer, shown
from .._base.types import Array, Label
from .._counting.counts import Counts
from .._counting.ordered import OrderedCounts
from .._metrics.specs import MetricSpec, find_any_metric
from .._statistics.estimate import estimate
from .._statistics.sample_sizes import rows_behind
from .._statistics.undefined_gate import passes

ROWS = "n_samples"
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(r"(?s)(.*?)([<>]=?)\s*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)")

Record = dict[str, Any]


class Requirement(NamedTuple):
    text: str
    spec: MetricSpec | None  # None for the number of rows
    comparison: str
    bound: float
    of_each_slice: bool

    @classmethod
    def parse(cls, text: str, option: str) -> "Requirement":
        if not (match := _FORM.fullmatch(text.strip())):
            raise ValueError(
                f'{option} needs a metric, one of >= > <= <, and a number, as in "f1_macro>=0.8", '
                f"not {shown(text)}; without double quotes, a shell may take > for a redirection"
            )
        spec = None if match[1].strip() == ROWS else find_any_metric(match[1].strip())
        return cls(text.strip(), spec, match[2], float(match[3]), option == "--require-each")

    @property
    def metric(self) -> str:
        return self.spec.name if self.spec else ROWS

    @property
    def on_scores(self) -> bool:
        return self.spec is not None and self.spec.on_scores

    def why_it_cannot_fail(self) -> str | None:
        """As when a share was written as a percentage."""
        low, high = self.spec.metric.bounds if self.spec else (0, np.inf)
        if low <= self.bound <= high or not self._holds(low):
            return None
        return f"{self.text} holds for any value, as {self.metric} lies from {low:g} to {high:g}."

    def _holds(self, values: Any) -> Any:
        return passes(values, _COMPARISONS[self.comparison](values, self.bound))

    def _judged(self, value: float, bounds: Record | None) -> Record:
        """A value whose bounds lie on both sides is undecided, and does not pass."""
        holds = [self._holds(end) for end in (bounds.values() if bounds else [value])]
        undecided = {"undecided": bounds} if any(holds) != all(holds) else {}
        return {"value": value, "passed": all(holds), **undecided}

    def _record(self, outcome: Record) -> Record:
        if "undecided" in outcome and not self.on_scores:
            outcome = outcome | {"undefined_classes": True}
        return {"requirement": self.text, **outcome, "metric": self.metric, "bound": self.bound}

    def on_whole(self, summary: Record, ordered: OrderedCounts, pos_label: Label) -> Record:
        value = summary["metrics"][self.metric] if self.spec else summary[ROWS]
        bounds = summary.get("bounds", {}).get(self.metric)
        if self.spec and not self.on_scores:
            (found,) = estimate([self.spec], ordered, pos_label=pos_label)
            bounds = {"low": found.least.item(), "high": found.most.item()}
        return self._record(self._judged(value, bounds))

    def on_slices(
        self, counts: Counts, ordered: OrderedCounts, pos_label: Label, min_rows: int
    ) -> Record:
        """Its value is the worst tested slice's, and the failed slices come worst first."""
        sizes = counts.row_numbers().n_samples
        values, low, high = self._figures(counts, ordered, pos_label)
        spared = self._spared(counts, ordered, pos_label, min_rows)
        worst_first = np.argsort(values if ">" in self.comparison else -values, kind="stable")
        worst_first = worst_first[~spared[worst_first]]
        keys = dict(zip(counts.by, (each.tolist() for each in counts.keys), strict=True))

        def named(at: Any) -> Record:
            return {"key": {name: own[at] for name, own in keys.items()}, ROWS: sizes[at].item()}

        failed = [
            named(at)
            | self._judged(
                self._number(values[at]), {"low": low[at].item(), "high": high[at].item()}
            )
            for at in worst_first[~(self._holds(low) & self._holds(high))[worst_first]]
        ]
        worst = self._number(values[worst_first[0]]) if worst_first.size else math.nan
        outcome = {
            "value": failed[0]["value"] if failed else worst,
            "passed": bool(worst_first.size) and not failed,
            "n_slices": worst_first.size,
        }
        record = self._record(outcome) | {"failed_slices": failed}
        if not min_rows:
            return record
        return record | {"min_rows": min_rows, "spared_slices": [*map(named, spared.nonzero()[0])]}

    def _spared(
        self, counts: Counts, ordered: OrderedCounts, pos_label: Label, min_rows: int
    ) -> Array:
        """A slice is not spared for the rows that the model left blank."""
        if self.spec is None or not min_rows:
            return np.zeros(counts.slices, bool)
        rows = rows_behind(self.spec, ordered, counts.slices, pos_label)
        return rows + counts.row_numbers().n_dropped < min_rows

    def _number(self, value: np.number[Any]) -> Any:
        return self.spec.as_number(float(value)) if self.spec else value.item()

    def _figures(self, counts: Counts, ordered: OrderedCounts, pos_label: Label) -> Array:
        """By slice: the value, and the least and most that the exact value can be."""
        if self.spec is None:
            return np.tile(counts.row_numbers().n_samples, (3, 1))
        (found,) = estimate([self.spec], ordered, slices=counts.slices, pos_label=pos_label)
        return np.stack([found.value, found.least, found.most])


def checked_min_rows(min_rows: Any) -> int:
    return 0 if min_rows is None else check_integer("--min-rows", min_rows, 0)


def requirements_of(require: Any, require_each: Any) -> list[Requirement]:
    """Each is None, a test, or a list of tests."""
    found = []
    for option, given in (("--require", require), ("--require-each", require_each)):
        texts = [given] if isinstance(given, str) else [] if given is None else given
        if not isinstance(texts, list | tuple) or not all(isinstance(t, str) for t in texts):
            raise InvalidParameterError(
                f'{option} takes a text such as "f1>=0.7", or a list of them, not {shown(given)}'
            )
        found += [Requirement.parse(text, option) for text in texts]
    return found
