"""`--fail-if-worse`: each later model against the first, on the whole and in every slice."""

from typing import Any, NamedTuple

import numpy as np

from .._base.errors import UndefinedMetricError
from .._base.types import Array
from .._counting.table import NOTHING
from .._metrics.registry import Basis
from .contest_rows import Rows, Rules
from .paired import Contest
from .paired_labels import makes_no_mistake
from .paired_slices import Key, Standings, each_slice, hold, prepared


class Untested(NamedTuple):
    """The verdict on a slice where one of two models has no value to test."""

    verdict: str
    reason: str


_NO_BASELINE = Untested("inconclusive", "baseline undefined")
_NO_SHARED_VALUE = Untested("inconclusive", "no shared rows")
_UNANSWERED = Untested("worse", "unanswered")
_UNDEFINED = Untested("worse", "undefined")
_NO_MISTAKE = Untested("not worse", "no mistake")


def gate_verdicts(
    standings: Standings, rows: Rows, rules: Rules, keys: list[Key], margin: float
) -> list[dict[str, Any]]:
    """Those on the whole, and then with their `key` those on each slice.

    `rows` still has the rows that some model left blank, with NOTHING or NaN for its answer.
    """
    first, *later = rows.answers
    cases: list[tuple[Key | None, str, Contest | Untested]] = [
        (None, name, standings.whole) for name in later
    ]
    held = set(keys).intersection(standings.slices)
    cases += [
        (key, name, contest)
        for key, contest in standings.slices.items()
        if key in held
        for name in later
    ]
    if len(held) < len(keys):
        for key, own in each_slice(prepared(rows, rules), keys, held):
            cases += [(key, name, found) for name, found in _pair_by_pair(own, rules).items()]
    # The tests share the risk of a false alarm equally.
    risk = (1 - rules.resampling.confidence) / sum(isinstance(case[2], Contest) for case in cases)
    verdicts = []
    for place, name, found in cases:
        verdict: dict[str, Any] = {"model": name, "reference": first, "margin": margin}
        if isinstance(found, Contest):
            verdict |= found.gate(name, first, margin, 1 - risk)
        else:
            verdict |= {"low": None, "high": None, **found._asdict()}
        if place is not None:
            verdict["key"] = dict(zip(standings.by, place, strict=True))
        verdicts.append(verdict)
    return verdicts


def _pair_by_pair(rows: Rows, rules: Rules) -> dict[str, Contest | Untested]:
    """By later model, in a slice where the models have no contest together. A model is left out if
    neither it nor the baseline has a value."""
    first, *later = rows.answers
    if not _contest(rows, rules, first):
        return {name: _NO_BASELINE for name in later if _contest(rows, rules, name)}
    rows = _answered(rows, rules, first)
    return {
        name: _contest(rows, rules, first, name) or _untested(rows, rules, name) for name in later
    }


def _untested(rows: Rows, rules: Rules, name: str) -> Untested:
    """On rows where the baseline has a value, but the two together have no contest."""
    if _contest(rows, rules, name):
        return _NO_SHARED_VALUE
    ignored = rules.options.place_of_ignored(rows.labels)
    blank = _blank(rows, rules, name)
    if (blank if ignored is None else blank & (rows.truth != ignored)).any():
        return _UNANSWERED
    return _NO_MISTAKE if makes_no_mistake(rows, rules, name) else _UNDEFINED


def _contest(rows: Rows, rules: Rules, *names: str) -> Contest | None:
    """Among these models alone; None if one of them has no value."""
    rows = _answered(rows, rules, *names)
    try:
        own = rows._replace(answers={name: rows.answers[name] for name in names})
        return hold(own, rules)
    except UndefinedMetricError:
        return None


def _answered(rows: Rows, rules: Rules, *names: str) -> Rows:
    """The rows that --missing leaves to these models."""
    if rules.missing != "drop":
        return rows
    blank = np.any([_blank(rows, rules, name) for name in names], axis=0)
    return rows.only(np.flatnonzero(~blank))


def _blank(rows: Rows, rules: Rules, name: str) -> Array:
    if rows.multilabel:
        return np.zeros(rows.size, bool)
    answer = rows.answers[name]
    return np.isnan(answer) if rules.named.metric.basis is Basis.SCORES else answer == NOTHING
