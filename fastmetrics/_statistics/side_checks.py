"""Whether counts can be set against each other as different rows, and what may mislead if so."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._base.errors import counted, listed, shown
from .._counting.counts import BARE_KEY, Counts
from .._counting.origin import Part, differing_settings, positive_setting
from .._counting.table import GROUP
from .._formulas import inference
from .._inputs.labels import check_same_kind, values_of
from .._inputs.spelling import as_text
from .._metrics.registry import Basis
from .._metrics.specs import MetricSpec
from .sides import Side

_FEWEST_ALIKE = 30  # rows; fewer may well have the same classes by chance
_LEAST_GAP = 0.005  # between labelled shares; a smaller one can hardly move a figure
_SHARES_UNKNOWN = (
    "The sides may differ in the share of rows that have a true label, as some rows with no label "
    "are on no known side. If the predictions have the columns of --between and --by, pass "
    "--by-from pred."
)


def alike_in_kind(given: Mapping[Any, Counts]) -> dict[Any, Counts]:
    """With one name for their slices. Raises if they measure different things."""
    (first, ours), *others = given.items()
    by = next((each.by for each in given.values() if each.by != (BARE_KEY,)), ours.by)
    for name, theirs in others:
        kinds = [_kind_of(each) for each in (ours, theirs)]
        if kinds[0] != kinds[1] and all(each.tally.statuses.size for each in (ours, theirs)):
            raise ValueError(f"{shown(first)} counts {kinds[0]}, but {shown(name)} {kinds[1]}")
        check_same_kind(theirs.tally.example, shown(name), ours.tally.example, shown(first))
    for name, counts in given.items():
        if counts.by != by and not (counts.by == (BARE_KEY,) and len(by) == 1):
            raise ValueError(
                f"{shown(name)} is sliced by {listed(counts.by) or 'nothing'}, but another side by "
                f"{listed(by) or 'nothing'}; count all sides with the same slices, or with none"
            )
    is_cut = {bool(each.origin.periods): name for name, each in given.items() if each.slices}
    if len(is_cut) > 1:  # a date would pass for the week that it starts
        raise ValueError(
            f"{shown(is_cut[True])} was counted with --every, and {shown(is_cut[False])} without; "
            "pass it for all sides or for none"
        )
    return {name: counts._replace(by=by) for name, counts in given.items()}


def _kind_of(counts: Counts) -> str:
    options = counts.options
    if options.entities or options.marks:
        return "right/wrong marks" if options.marks else f"{options.entities} entities"
    return "several labels a row" if options.multilabel else "one label a row"


def check_one_positive(given: Mapping[Any, Counts], spec: MetricSpec) -> None:
    """Where the metric is of the class that each side remembers."""
    if spec.label is not None or not (spec.of_one_class or spec.is_unaveraged_curve):
        return
    first_with: dict[str, Any] = {}
    for name, (options, *_) in given.items():
        scored = values_of(options.scoring.positive) if options.scoring else []
        positive = options.pos_label()
        positive = next(iter(scored), None) if positive is None else positive
        first_with.setdefault(positive_setting(positive), name)
    if len(first_with) > 1:
        each = "; ".join(f"{label} in {shown(name)}" for label, name in first_with.items())
        raise ValueError(
            f"the sides have different positive classes: {each}; choose one with pos_label "
            "(--pos-label)"
        )


def labelled_rows(side: Side) -> tuple[int, int]:
    """Those that have a true label, and all of them. Rows with no prediction are not among them,
    as one gold file may hold the rows of every side."""
    numbers = side.ordered.numbers
    labelled = numbers.n_samples + numbers.n_ignored
    return labelled, labelled + sum(side.counts.origin.unlabelled.values())


def warnings_on(sides: Sequence[Side], confidence: float, *, shares_known: bool) -> list[str]:
    """On what may make the comparison wrong."""
    labelling = _unlike_labelling(sides, confidence) if shares_known else [_SHARES_UNKNOWN]
    return [*_shared_groups(sides), *labelling, *_unlike_options(sides)]


def notes_on(sides: Sequence[Side]) -> list[str]:
    return [*_unlike_classes(sides), *_same_rows(sides)]


def sides_by_group(sides: Sequence[Side]) -> Counter[str]:
    """How many sides have each group."""
    sides_of_group = Counter[str]()
    for side in sides:
        if side.ordered.grouped:
            rows = side.ordered.tally.by_weight
            keys = rows.values_on(GROUP)[np.unique(rows[GROUP])].tolist()
            numbered = side.ordered.options.entities and not isinstance(keys[0], str)
            sides_of_group.update(() if numbered else map(as_text, keys))  # sentences have no names
    return sides_of_group


def _shared_groups(sides: Sequence[Side]) -> Iterator[str]:
    if shared := [key for key, number in sides_by_group(sides).items() if number > 1]:
        yield (
            f"The sides share {counted(len(shared), 'group')}, such as {listed(shared[:3])}, but "
            "the test takes them as independent. If they are the same items, a paired comparison "
            "is sharper; if not, leave each group on one side."
        )


def _unlike_labelling(sides: Sequence[Side], confidence: float) -> Iterator[str]:
    labelled, rows = np.transpose([labelled_rows(side) for side in sides])
    shares = np.array([labelled / rows, *inference.wilson(labelled, rows, confidence)])
    least, most = shares[0].argmin(), shares[0].argmax()
    low, _ = inference.ends_of_difference(shares[:, most], shares[:, least])
    if low > 0 and shares[0, most] - shares[0, least] >= _LEAST_GAP:
        yield (
            f"The sides differ in the share of rows that have a true label: {shares[0, most]:.1%} "
            f"in {sides[most].name}, and {shares[0, least]:.1%} in {sides[least].name}. If some "
            "classes are labelled sooner than others, that alone moves the figures; compare rows "
            "whose labels have had as long to come."
        )


def _unlike_options(sides: Sequence[Side]) -> Iterator[str]:
    parts = [Part(str(s.name), s.counts.origin, s.counts.options, [s.counts.tally]) for s in sides]
    options = ["missing", "weight", *["threshold"] * (not sides[0].spec.on_scores)]
    for noun, each in differing_settings(parts, options).items():
        yield f"The sides were counted with different {noun}: {each}."
    ignored = {(*values_of(each.options.ignore), each.options.unknown) for each in parts}
    if len(ignored) > 1:
        yield "The sides were counted with different values of ignore (--ignore)."


def _unlike_classes(sides: Sequence[Side]) -> Iterator[str]:
    spec = sides[0].spec
    if spec.on_scores or not (spec.average == "macro" or spec.metric.basis is Basis.CLASSES):
        return
    classes = [values_of(side.ordered.labels[: side.ordered.averaged]) for side in sides]
    sides_of_class = Counter(label for each in classes for label in each)
    if rare := [label for label, number in sides_of_class.items() if number < len(sides)]:
        yield (
            f"Each side's {spec.name} is a mean over its own classes, and some sides lack "
            f"{listed(rare)}. To average over the same ones, count with labels (--labels)."
        )


def _same_rows(sides: Sequence[Side]) -> Iterator[str]:
    first_with: dict[Any, Side] = {}
    for side in sides:
        ordered, signs = side.ordered, list[Any](side.counts.origin.sources)
        if ordered.numbers.n_samples >= _FEWEST_ALIKE:
            support = zip(values_of(ordered.labels), ordered.counts.support.tolist(), strict=True)
            signs.append(frozenset(each for each in support if each[1]))
        for sign in signs:
            if (earlier := first_with.setdefault(sign, side)) is not side:
                yield (
                    f"{earlier.name} and {side.name} may be the same rows, as their inputs or "
                    "their numbers of true labels are the same. If so, a paired comparison of "
                    "their rows is far sharper."
                )
                return
