"""Takes rows from any door to their levels, through the search, and to `WeakSlices`."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .._base.errors import counted
from .._base.threads import parallel_map
from .._base.types import Array
from .._counting.options import Options
from .._counting.ordered import OrderedCounts
from .._counting.table import NOTHING
from .._counting.tallies import ignored_rows
from .._inputs.column import Column
from .._results.confusion import Confusion
from .._results.weak_slices import WeakSlices, summarise_search, weak_slice
from .._statistics.proportions import Proportion, Trial, check_predicts_classes
from .._statistics.slice_search import MOST_FINDINGS, Part, Search, Searcher
from .levels import Levels, Survey

ONE_LABEL = (
    "weak slices are found among rows that have one label; of multilabel rows, pass one label's "
    "true and predicted columns"
)
_ROWS_FOR_THREADS, _FEW_GROUPS = 1 << 17, 50
Parts = Callable[[], Iterable[Part]]


class Labelled(NamedTuple):
    """Some rows, whose truth and answers are places among the labels. A baseline comes first."""

    features: Sequence[Column]
    truth: Array
    answers: Sequence[Array]
    counts: Array | None
    groups: Array | None  # numbered from 0

    def that_count(self, labels: Array, options: Options, missing: str | None) -> "Labelled":
        kept = ~ignored_rows(Column("y_true", self.truth, labels), options)
        for answer in self.answers if missing == "drop" else ():
            kept &= answer != NOTHING
        if self.counts is not None:
            kept &= self.counts > 0
        if kept.all():
            return self
        counts, groups = (None if each is None else each[kept] for each in self[-2:])
        features, answers = [f[kept] for f in self.features], [a[kept] for a in self.answers]
        return Labelled(features, self.truth[kept], answers, counts, groups)


def _in_memory(parts: Iterable[Part]) -> Parts:
    held = list(parts)
    return lambda: held


def search_rows(
    search: Search,
    names: Sequence[str],
    rows: Callable[[], Iterable[Labelled]],
    labels: Array,
    options: Options,
    store: Callable[[Iterable[Part]], Parts] = _in_memory,
) -> WeakSlices:
    """`rows` gives the rows that count, and is called twice. `store` keeps them as levels."""
    surveys, notes = list(map(Survey, names)), list[str]()
    size, groups, paired = 0, 0, False
    ignored = options.index_of_non_class(labels)
    no_classes = [NOTHING] if ignored is None else [NOTHING, ignored]
    for some in filter(_has_rows, rows()):
        for answer in some.answers:
            check_predicts_classes(search.spec, answer, no_classes)
        _each_column(lambda at, some=some: surveys[at].add(some.features[at], some.counts), some)
        size, paired = size + some.truth.size, len(some.answers) > 1
        groups = 0 if some.groups is None else max(groups, int(some.groups.max()) + 1)
    if not size:
        raise ValueError("no row is left to search for weak slices")
    chosen = [survey.levels(search.min_rows, notes.append) for survey in surveys]
    kept = [at for at, each in enumerate(chosen) if each]
    levels: list[Levels] = [each for each in chosen if each]
    proportion = Proportion.of(search.spec, _classes(labels, options), grouped=bool(groups))

    def coded(some: Labelled) -> Part:
        some = some._replace(features=[some.features[at] for at in kept])
        codes = np.empty((len(levels) + 1, some.truth.size), np.uint16)
        _each_column(lambda at: np.copyto(codes[at], levels[at].levels_of(some.features[at])), some)
        trials = [proportion.trials_of(some.truth, each, labels) for each in some.answers]
        return Part.of(codes, trials, some.counts, some.groups)

    axes, parts = [each.axis for each in levels], store(map(coded, filter(_has_rows, rows())))
    searcher = Searcher(search, proportion, axes, parts, groups or 1, paired=paired)
    findings = [
        weak_slice(
            [text for column, *span in found.spans for text in levels[column].conditions(*span)],
            *(found, searcher.whole, proportion, search.confidence),
            paired=paired,
        )
        for found in searcher.findings()
    ]
    notes += _notes(searcher, proportion, len(findings))
    about = summarise_search(search, searcher, proportion, [e.name for e in levels], paired=paired)
    return WeakSlices(findings, about | {"notes": notes})


def _has_rows(some: Labelled) -> bool:
    return bool(some.truth.size)


def _each_column(work: Callable[..., None], some: Labelled) -> None:
    columns = range(len(some.features))
    list((parallel_map if some.truth.size >= _ROWS_FOR_THREADS else map)(work, columns))


def _classes(labels: Array, options: Options) -> OrderedCounts:
    """A row of each label is enough to settle which class a metric's name stands for."""
    counts = Confusion(
        labels,
        labels,
        labels=options.labels if options.labels.size else None,
        ignore=options.ignore[0] if options.ignore.size else None,
    )._as_counts()
    own = counts.options._replace(positive=options.positive, marks=options.marks)
    return OrderedCounts(counts.tally, own)


def _notes(searcher: Searcher, proportion: Proportion, findings: int) -> list[str]:
    notes, trials = [], searcher.whole.sum(axis=1)
    groups = np.count_nonzero(trials[:, Trial.BAD] + trials[:, Trial.GOOD])
    if not groups:
        notes.append(f"{proportion.spec.name} is undefined on these rows, so no slice was tested.")
    elif proportion.grouped and groups < _FEW_GROUPS:
        notes.append(
            f"With only {counted(groups, 'group')}, the search can find little or nothing."
        )
    if findings == MOST_FINDINGS:
        notes.append(f"The search stops at {MOST_FINDINGS} weak slices; there may be more.")
    return notes
