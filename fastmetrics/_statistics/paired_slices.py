"""A comparison as a whole: the contest on all rows, and one in each slice."""

import contextlib
import itertools
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import UndefinedMetricError
from .._counting.distinct import count_codes
from .._counting.groups import bundles
from .._inputs.targets import shape_of
from .._metrics.registry import Basis
from .contest_rows import Rows, Rules
from .paired import Contest, adjust_together, mean_contest
from .paired_labels import hold_on_label_sets, hold_on_labels
from .paired_scores import check_comparable, hold_on_scores

Key = tuple[Any, ...]
_NO_ROWS = "no row has been counted, so there is nothing to measure"


class Standings(NamedTuple):
    """`slices` has those that moved first, and lacks the `undefined` ones."""

    whole: Contest
    marks: bool
    n_groups: int | None
    by: tuple[str, ...]
    slices: dict[Key, Contest]
    undefined: list[Key]
    mean: Contest | None


def check_rules(rules: Rules) -> None:
    """Raises if no rows could be compared so."""
    named = rules.named
    if rules.marks and named.name != "accuracy":
        raise ValueError(f"right/wrong marks give accuracy alone; {named.name} needs the labels")
    if named.metric.basis is Basis.SCORES:
        check_comparable(named)
    elif named.metric.bounds[1] == np.inf:
        raise ValueError(
            f"{named.name} has no upper bound, so resampled differences mislead; compare recall "
            "and specificity instead"
        )


def hold_contests(
    rows: Rows, rules: Rules, by: tuple[str, ...] = (), keys: list[Key] | None = None
) -> Standings:
    """`keys` has the key of each slice, with a value for each name in `by`."""
    check_rules(rules)
    rows = _existing(rows)
    n_groups = None if rows.groups is None else count_codes(rows.groups)
    rows = prepared(rows, rules)
    whole, slices = hold(rows, rules), {}
    for key, own in each_slice(rows, keys or []):
        with contextlib.suppress(UndefinedMetricError):
            slices[key] = hold(own, rules)
    adjust_together(list(slices.values()))
    mean = mean_contest(list(slices.values())) if slices else None
    moved = sorted(slices.items(), key=lambda item: min(item[1].p_values.values(), default=(1, 1)))
    undefined = [key for key in keys or () if key not in slices]
    return Standings(whole, rules.marks, n_groups, by, dict(moved), undefined, mean)


def hold(rows: Rows, rules: Rules) -> Contest:
    """One contest, on rows that are `prepared`."""
    if not rows.size:
        raise UndefinedMetricError(_NO_ROWS)
    if rules.named.metric.basis is Basis.SCORES:
        return hold_on_scores(rows, rules)
    return (hold_on_label_sets if rows.multilabel else hold_on_labels)(rows, rules)


def each_slice(
    rows: Rows, keys: list[Key], skipped: Container[Key] = ()
) -> Iterator[tuple[Key, Rows]]:
    if rows.slices is None:
        return
    order = np.argsort(rows.slices, kind="stable")
    starts = rows.slices[order].searchsorted(np.arange(len(keys) + 1))
    for key, (start, stop) in zip(keys, itertools.pairwise(starts), strict=True):
        if key not in skipped:
            yield key, rows.only(order[start:stop])


def _existing(rows: Rows) -> Rows:
    """Without those that stand for no row."""
    existing = rows.amounts.existing()
    return rows if existing is None else rows.only(np.flatnonzero(existing))._replace(numbers=None)


def prepared(rows: Rows, rules: Rules) -> Rows:
    """Weighted and multilabel rows cannot be resampled by kind, so each becomes a group."""
    rows = _existing(rows)
    if not rows.size:
        raise UndefinedMetricError(_NO_ROWS)
    multilabel, weights = rows.multilabel, rows.amounts.weights
    if weights is not None and weights.min() < 0:
        raise ValueError("models cannot be compared with a negative sample_weight")
    if weights is not None and not weights.any():
        raise ValueError("sample_weight is zero in every row, which leaves nothing to measure")
    if rows.groups is None and (multilabel or rows.amounts.kind != "none"):
        if rows.counts.max() > 1:
            raise ValueError(
                "counts with weights or with multilabel rows have no paired test here; repeat the "
                "rows, or name their groups"
            )
        rows = rows._replace(groups=np.arange(rows.size), independent=True)
    if rules.named.metric.basis is Basis.SCORES:
        return rows
    if rows.groups is not None:  # once for all, so that a unit is the same in each model and slice
        width = shape_of(rows.truth)[1] if multilabel else rows.labels.size
        numbers = bundles(int(rows.groups.max()) + 1, width + rules.options.labels.size + 1)
        rows = rows._replace(groups=numbers[rows.groups])
    return rows
