"""`compare`: models on one test set, ranked, with each pair tested."""

import itertools
from collections.abc import Mapping
from dataclasses import asdict
from types import MappingProxyType
from typing import Any

import numpy as np

from .._base.errors import InvalidParameterError, listed, shown
from .._base.naming import public
from .._base.types import ArrayLike, Label
from .._counting.options import read_options
from .._inputs.keys import has_columns
from .._metrics.named import find_any_metric
from .._metrics.registry import Basis
from .._render.comparison import comparison_blocks
from .._render.comparison_charts import models_chart
from .._render.figures import draw_chart
from .._render.markup import as_html
from .._render.terminal import as_plain_text
from .._statistics.contest_rows import Rules
from .._statistics.intervals import Interval, Resampling
from .._statistics.paired import Contest, Pair
from .._statistics.paired_slices import Key, Standings, check_rules, hold_contests
from .compare_arguments import (
    read_labels,
    read_marks,
    read_scores,
    warn_of_shuffled_rows,
    with_row_options,
)


@public
class Comparison:
    """What `compare` returns. It prints as a leaderboard, and `models` has each model's value and
    interval. With `by`, `slices` has a `Comparison` for each key, those that moved first, and
    `slice_mean` has one of the mean over them."""

    # Pickles hold these attributes by name, so a new one needs a default here.
    metric: str
    n_samples: int
    models: dict[str, Interval]
    _confidence: float
    _higher_is_better: bool
    _n_missing: dict[str, int]
    _pairs: dict[tuple[str, str], Pair]  # each later model against each earlier one
    slices: Mapping[Any, "Comparison"] = MappingProxyType({})
    slice_mean: "Comparison | None" = None
    _by: tuple[str, ...] = ()
    _keys: tuple[Key, ...] = ()
    _undefined: tuple[Key, ...] = ()
    _n_groups: int | None = None
    _on_scores = False

    @classmethod
    def _of_standings(cls, standings: Standings, *, tuples: bool) -> "Comparison":
        result = cls._of(standings.whole)
        result.slices = {
            key if tuples else key[0]: cls._of(each) for key, each in standings.slices.items()
        }
        result.slice_mean = cls._of(standings.mean) if standings.mean else None
        result._by, result._keys = standings.by, tuple(standings.slices)
        result._undefined, result._n_groups = tuple(standings.undefined), standings.n_groups
        return result

    @classmethod
    def _of(cls, contest: Contest) -> "Comparison":
        result, entrants = cls(), contest.entrants
        result.metric, result.n_samples = contest.named.name, contest.n_samples
        result.models = {name: each.interval for name, each in entrants.items()}
        result._confidence = contest.confidence
        result._higher_is_better = contest.named.metric.higher_is_better
        result._on_scores = contest.named.metric.basis is Basis.SCORES
        result._n_missing = {name: each.n_missing for name, each in entrants.items()}
        pairs = itertools.combinations(entrants, 2)
        result._pairs = {(new, old): contest.pair(new, old) for old, new in pairs}
        return result

    def pair(self, model: str, reference: str) -> Pair:
        """How `model` differs from `reference`. `p_adjusted` is Holm's, over all pairs, and in a
        slice over those of all slices."""
        if (model, reference) in self._pairs:
            return self._pairs[model, reference]
        if (reference, model) in self._pairs:
            return _reversed(self._pairs[reference, model])
        names = listed(list(self.models))
        raise ValueError(f"name two of {names}, not {shown(model)} and {shown(reference)}")

    def _summary(self) -> dict[str, Any]:
        sign = 1 if self._higher_is_better else -1

        def verdict(pair: Pair) -> str:
            if pair.p_adjusted > 1 - self._confidence:
                return "inconclusive"
            return "better" if sign * pair.difference > 0 else "worse"

        ranked = sorted(self.models.items(), key=lambda item: -sign * item[1].value)

        def standing(name: str, found: Interval) -> dict[str, Any]:
            rank = 1 + sum(sign * other.value > sign * found.value for _, other in ranked)
            others = [other for other, _ in ranked if other != name]
            tied = [other for other in others if verdict(self.pair(name, other)) == "inconclusive"]
            return {"n_missing": self._n_missing[name], "rank": rank, "tied_with": tied}

        summary: dict[str, Any] = {
            "n_samples": self.n_samples,
            "metric": self.metric,
            "confidence": self._confidence,
            "on_scores": self._on_scores,
            "models": [
                {"name": name, **asdict(found), **standing(name, found)} for name, found in ranked
            ],
            "pairs": [asdict(pair) | {"verdict": verdict(pair)} for pair in self._pairs.values()],
        }
        if self._n_groups is not None:
            summary["n_groups"] = self._n_groups
        return summary | self._slices_summary() if self._by else summary

    def _slices_summary(self) -> dict[str, Any]:
        def part(comparison: Comparison) -> dict[str, Any]:
            own = comparison._summary()
            return {key: own[key] for key in ("n_samples", "models", "pairs")}

        def named(key: Key) -> dict[str, Any]:
            return dict(zip(self._by, key, strict=True))

        slices = zip(self._keys, self.slices.values(), strict=True)
        return {
            "by": list(self._by),
            "slices": [{"key": named(key), **part(each)} for key, each in slices],
            "slice_means": self.slice_mean and part(self.slice_mean),
            "undefined_slices": list(map(named, self._undefined)),
        }

    def plot(self, *, ax: Any = None) -> Any:
        """Draws each model's value and interval, and returns the Axes."""
        return draw_chart(models_chart(self._summary()), ax)

    def __repr__(self) -> str:
        return as_plain_text(comparison_blocks(self._summary())).rstrip()

    def _repr_html_(self) -> str:
        return as_html(comparison_blocks(self._summary()))


def _reversed(pair: Pair) -> Pair:
    moved = [each | {"f1_difference": -each["f1_difference"]} for each in pair.moved]
    figures = 0.0 - pair.difference, 0.0 - pair.high, 0.0 - pair.low, pair.p_value, pair.p_adjusted
    return Pair(pair.reference, pair.model, *figures, pair.broken, pair.fixed, moved)


@public
def compare(
    y_true: ArrayLike,
    predictions: Mapping[str, ArrayLike],
    *,
    metric: str = "accuracy",
    pos_label: Label = None,
    labels: ArrayLike = None,
    ignore: Label = None,
    counts: ArrayLike = None,
    sample_weight: ArrayLike = None,
    groups: ArrayLike = None,
    by: ArrayLike = None,
    multilabel: bool | None = None,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Comparison:
    """Ranks models, by name, on the same rows, and tests each pair.

    The predictions are labels; for "roc_auc", "log_loss" and "brier_score" they are the scores of
    `pos_label`; and if `y_true` is None they are marks of 1 for right and 0 for wrong. `by` is as
    in `Slices`, and the other options on rows are as in `Confusion`.
    """
    resampling, named = Resampling.checked(confidence, resamples, seed), find_any_metric(metric)
    options = read_options(labels, ignore, multilabel)
    check_rules(rules := Rules(named, options, pos_label, resampling, marks=y_true is None))
    if not hasattr(predictions, "items") or not (answers := dict(predictions.items())):
        raise InvalidParameterError(
            "predictions must be a dict from each model's name to its labels"
        )
    warn_of_shuffled_rows(y_true, answers)
    kept = None
    if rules.marks:
        if labels is not None or ignore is not None or multilabel:
            raise ValueError("marks have no classes, so labels, ignore and multilabel do not apply")
        rows, shape = read_marks(answers)
    elif named.metric.basis is Basis.SCORES:
        rows, shape, kept = read_scores(y_true, answers, rules)
    else:
        rows, shape = read_labels(y_true, answers, rules, grouped=groups is not None)
    if len(shape) > 1 and groups is None:
        raise ValueError(
            f"the input has shape {shape}, whose elements are seldom independent; pass groups, "
            "such as a number for each image or question, or flatten the input if they are"
        )
    rows, names, keys = with_row_options(rows, shape, sample_weight, counts, groups, by)
    if kept is not None and not kept.all():
        rows = rows.only(np.flatnonzero(kept))
    return Comparison._of_standings(hold_contests(rows, rules, names, keys), tuples=has_columns(by))
