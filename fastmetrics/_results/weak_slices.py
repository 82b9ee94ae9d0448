"""`WeakSlices`: what a search found."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, overload

from .._base.naming import public
from .._base.types import Array
from .._render.document import Block, Warnings, filled
from .._render.markup import as_html
from .._render.terminal import as_plain_text
from .._render.weak_slices import weak_slice_blocks
from .._statistics.proportions import Proportion, Trial
from .._statistics.slice_search import Found, Search, Searcher, broken_and_fixed

Record = dict[str, Any]


@public
@dataclass(frozen=True)
class WeakSlice:
    """The rows that meet every condition in `where`, as `--where` takes them.

    `low` and `high` are the interval of `value`, and `rest` is the value on all other rows. The
    fields from `baseline` on are None unless the search was against one.
    """

    where: list[str]
    n_samples: int
    value: float
    low: float
    high: float
    rest: float
    share_of_mistakes: float
    p_adjusted: float
    baseline: float | None = None
    difference: float | None = None
    difference_low: float | None = None
    difference_high: float | None = None
    fixed: int | None = None
    broken: int | None = None


@public
class WeakSlices(Sequence[WeakSlice]):
    """What `weak_slices` returns: the findings in the order found. It prints as a table."""

    def __init__(self, findings: Sequence[WeakSlice], search: Record) -> None:
        self._findings, self._search = tuple(findings), search

    @overload
    def __getitem__(self, index: int) -> WeakSlice: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[WeakSlice]: ...
    def __getitem__(self, index: int | slice) -> WeakSlice | Sequence[WeakSlice]:
        return self._findings[index]

    def __len__(self) -> int:
        return len(self._findings)

    @property
    def n_candidates(self) -> int:
        """How many slices were tried."""
        return self._search["n_candidates"]

    @property
    def notes(self) -> list[str]:
        """On what the search left out."""
        return list(self._search["notes"])

    def _summary(self) -> Record:
        """The keys that a report gains."""
        findings = [{k: v for k, v in asdict(each).items() if v is not None} for each in self]
        return {"weak_slices": findings, "search": self._search}

    def _added_to(self, about: Record) -> Record:
        return about | self._summary() | {"notes": about["notes"] + self.notes}

    def _blocks(self) -> list[Block]:
        return filled([Warnings(self.notes), *weak_slice_blocks(self._summary())])

    def __repr__(self) -> str:
        return as_plain_text(self._blocks()).rstrip()

    def _repr_html_(self) -> str:
        return as_html(self._blocks())


def weak_slice(
    where: list[str],
    found: Found,
    whole: Array,
    proportion: Proportion,
    confidence: float,
    *,
    paired: bool,
) -> WeakSlice:
    """Its figures are of all its rows, with any that an earlier finding has too."""
    trials, everywhere = found.joint.sum(axis=1), whole.sum(axis=1)
    value, (low, high) = proportion.value(trials), proportion.interval(trials, confidence)
    share = int(trials[:, Trial.BAD].sum()) / max(int(everywhere[:, Trial.BAD].sum()), 1)
    change: Record = {}
    if paired:
        before = proportion.value(found.joint.sum(axis=2))
        broken, fixed = broken_and_fixed(found.joint)
        least, most = proportion.paired_interval(found.joint, confidence)
        change = {"baseline": before, "difference": value - before, "fixed": fixed}
        change |= {"broken": broken, "difference_low": least, "difference_high": most}
    rows, rest = int(trials.sum()), proportion.value(everywhere - trials)
    return WeakSlice(where, rows, value, low, high, rest, share, found.p_adjusted, **change)


def summarise_search(
    search: Search, searcher: Searcher, proportion: Proportion, columns: list[str], *, paired: bool
) -> Record:
    summary = {
        "metric": search.spec.name,
        "columns": columns,
        "depth": search.depth,
        "min_rows": search.min_rows,
        "confidence": search.confidence,
        "n_candidates": searcher.n_candidates,
        "n_samples": int(searcher.whole.sum()),
        "value": proportion.value(searcher.whole.sum(axis=1)),
    }
    return summary | ({"baseline": proportion.value(searcher.whole.sum(axis=2))} if paired else {})
