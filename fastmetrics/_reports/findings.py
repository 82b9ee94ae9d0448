"""What a `Report` holds. An evaluation has more to compute, and a file of its own."""

from collections.abc import Callable, Sequence
from typing import Any, Self

from .._render.comparison import comparison_blocks
from .._render.curves import Line
from .._render.document import Block, Warnings
from .._render.threshold import threshold_blocks
from .._render.tidy import comparison_rows
from .._render.verdicts import gate_reason, untested_notes
from .._statistics.undefined_gate import FAILS
from .._summaries.order import with_slices_in_order

Record = dict[str, Any]
_MOST_PAIRS = {"table": 30, "markdown": 150, "latex": 150, "html": 2000}  # of the slices


class Findings:
    """The figures as plain data, and the public object that they came from."""

    kind: str  # in pickles
    noun: str  # in a page's title
    has_figures = True

    def __init__(self, summary: Record, result: Any) -> None:
        self._summary, self.result = summary, result

    def summary(self, form: str) -> Record:
        """With as many classes and slices as that format lists."""
        return self._summary

    @property
    def passed(self) -> bool | None:
        return self._summary.get("passed")

    def failures(self) -> list[str]:
        """A sentence for each."""
        return []

    def blocks(self, form: str) -> list[Block]:
        raise NotImplementedError

    def rows(self) -> Sequence[Sequence[Any]]:
        """For CSV, with the headings first."""
        raise NotImplementedError

    def state(self) -> Record:
        return {"summary": self._summary, "result": self.result}

    @classmethod
    def of_state(cls, state: Record) -> Self:
        return cls(**state)


class NothingMeasured(Findings):
    """Of a shard that has no row left, but whose counts were saved for a merge."""

    kind, noun, has_figures = "nothing", "Evaluation", False

    def blocks(self, form: str) -> list[Block]:
        return [Warnings(self._summary["notes"])]

    def rows(self) -> Sequence[Sequence[Any]]:
        return [("scope", "metric", "value")]


class ComparedModels(Findings):
    kind, noun = "comparison", "Comparison"

    @classmethod
    def of(cls, comparison: Any, gate: list[Record], about: Record, entities: str) -> Self:
        """`about` has the notes on the reading, the rows left out, and what was `evaluated`."""
        passed = all(each["verdict"] != FAILS for each in gate) if gate else None
        own = comparison._summary()
        notes = [*own.get("notes", ()), *about["notes"], *untested_notes(gate, own["metric"])]
        summary = {"passed": passed, "gate": gate} | own | about | {"notes": notes}
        return cls(summary | ({"entities": {"rule": entities}} if entities else {}), comparison)

    def failures(self) -> list[str]:
        gate, metric = self._summary["gate"], self._summary["metric"]
        return [gate_reason(each, metric) for each in gate if each["verdict"] == FAILS]

    def blocks(self, form: str) -> list[Block]:
        summary = with_slices_in_order(self._summary, self.result._orders)
        return comparison_blocks(summary, _MOST_PAIRS[form])

    def rows(self) -> Sequence[Sequence[Any]]:
        return comparison_rows(self._summary)


class ChosenThreshold(Findings):
    """`lines` gives the precision-recall curve and the ROC curve, which only charts need."""

    kind, noun = "threshold", "Threshold analysis"

    def __init__(
        self, summary: Record, result: Any, figures: Record, lines: Callable[[], Sequence[Line]]
    ) -> None:
        super().__init__(summary, result)
        self._figures, self._lines = figures, lines

    def blocks(self, form: str) -> list[Block]:
        return threshold_blocks(self._summary, self._lines)

    def rows(self) -> Sequence[Sequence[Any]]:
        return [("metric", "value"), *self._figures.items()]

    def state(self) -> Record:
        lines = list(map(tuple, self._lines()))
        return super().state() | {"figures": self._figures, "lines": lines}

    @classmethod
    def of_state(cls, state: Record) -> Self:
        lines = [Line(*each) for each in state["lines"]]
        return cls(state["summary"], state["result"], state["figures"], lambda: lines)
