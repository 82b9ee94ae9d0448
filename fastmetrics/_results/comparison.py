"""`Comparison`, and `compare`: models on one test set, ranked, with each pair tested."""

import itertools
from collections.abc import Mapping
from dataclasses import asdict, fields
from types import MappingProxyType
from typing import Any

from .._base.errors import InvalidParameterError, check_flag, listed, shown
from .._base.naming import public
from .._base.types import ArrayLike, Label
from .._counting.counts import Key
from .._counting.options import read_options
from .._counting.origin import add_origins
from .._counting.scores.batches import read_score_options
from .._inputs.keys import has_columns
from .._inputs.orders import Orders
from .._metrics.specs import find_any_metric
from .._render.comparison import comparison_blocks
from .._render.comparison_charts import models_chart
from .._render.document import Block
from .._render.figures import draw_chart
from .._render.markup import as_html
from .._render.terminal import as_plain_text
from .._statistics.intervals import Interval, Resampling
from .._statistics.paired import Pair, PairedTest, difference_of
from .._statistics.paired_slices import (
    PairedTests,
    RankBy,
    check_metric,
    check_rank_by,
    run_paired_tests,
)
from .._statistics.runs import RunsTest
from .._statistics.side_checks import notes_on, sides_by_group
from .._statistics.unpaired import UnpairedTest, UnpairedTests
from .._summaries.order import with_slices_in_order
from .._summaries.runs import has_several_runs, lone_run_notes, run_record
from .._summaries.unpaired import Record, side_record, split_records
from .compare_arguments import read_models


@public
class Comparison:
    """What `compare` and `compare_unpaired` return. It prints as a leaderboard, and `models` has
    each model's value and interval. With slices, `slices` has a `Comparison` for each key, those
    that moved first. Of paired models, `slice_mean` has one of the mean over them. The value of
    a model that has several runs is their mean."""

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
    _orders: Mapping[int, Orders] = MappingProxyType({})
    _judges = True  # whether either way is better at all
    _notes: tuple[str, ...] = ()
    _rank_by: RankBy = "all"
    _runs: Mapping[str, Record] = MappingProxyType({})  # if any model has several
    _gaps: tuple[tuple[str, Key], ...] = ()
    # Only sides that are different rows have these.
    _sides: Mapping[str, Record] = MappingProxyType({})
    _splits: Mapping[tuple[str, str], Record] = MappingProxyType({})

    @classmethod
    def _of_tests(cls, tests: PairedTests, *, tuples: bool = True) -> "Comparison":
        counts, runs = tests.counts, has_several_runs(tests.counts)
        result = cls._with_slices(tests, counts.by, tuples=tuples, runs=runs)
        result.slice_mean = cls._of(tests.mean, runs=runs) if tests.mean else None
        result._n_groups, result._orders = tests.n_groups, dict(counts.origin.orders)
        result._rank_by, result._gaps = tests.rank_by, counts.gaps
        result._notes = tuple(lone_run_notes(counts))
        return result

    @classmethod
    def _of_unpaired(
        cls, tests: UnpairedTests, warnings: list[str], *, tuples: bool, shares_known: bool
    ) -> "Comparison":
        sides = tests.sides
        result = cls._with_slices(tests, sides[0].counts.by, tuples=tuples)
        result._sides = {
            side.name: result._sides[side.name] | side_record(side, shares_known=shares_known)
            for side in sides
        }
        if any(side.ordered.grouped for side in sides):
            own = sum(each.get("n_groups", 0) for each in result._sides.values())
            result._n_groups = own - sum(number - 1 for number in sides_by_group(sides).values())
        result._splits = split_records(tests)
        result._orders = dict(add_origins(side.counts.origin for side in sides).orders)
        left_out = [f"{tests.why_left_out()}."] if tests.left_out else []
        result._notes = (*left_out, *warnings, *notes_on(sides))
        return result

    @classmethod
    def _with_slices(
        cls,
        tests: PairedTests | UnpairedTests,
        by: tuple[str, ...],
        *,
        tuples: bool,
        runs: bool = False,
    ) -> "Comparison":
        result = cls._of(tests.whole, runs=runs)
        result.slices = {
            key if tuples else key[0]: cls._of(each, runs=runs)
            for key, each in tests.slices.items()
        }
        result._by, result._keys = by, tuple(tests.slices)
        result._undefined = tuple(tests.undefined)
        return result

    @classmethod
    def _of(cls, test: PairedTest | UnpairedTest, *, runs: bool = False) -> "Comparison":
        result, results = cls(), test.results
        result.metric, result.n_samples = test.spec.name, test.n_samples
        result.models = {name: each.interval for name, each in results.items()}
        result._confidence = test.confidence
        result._higher_is_better = test.spec.metric.higher_is_better
        result._on_scores, result._judges = test.spec.on_scores, test.spec.metric.judges
        if isinstance(test, UnpairedTest):
            result._sides = {name: {"n_samples": r.n_samples} for name, r in test.results.items()}
        if runs and isinstance(test, RunsTest):
            result._runs = {name: run_record(test.luck[name]) for name in results}
        result._n_missing = {name: each.n_missing for name, each in results.items()}
        pairs = itertools.combinations(results, 2)
        result._pairs = {(new, old): test.pair(new, old) for old, new in pairs}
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
            up, down = ("better", "worse") if self._judges else ("higher", "lower")
            return up if sign * pair.difference > 0 else down

        values = {name: sign * found.value for name, found in self.models.items()}
        ranks = {
            name: 1 + sum(difference_of(other, value) > 0 for other in values.values())
            for name, value in values.items()
        }
        ranked = sorted(self.models.items(), key=lambda item: ranks[item[0]])

        def standing(name: str) -> dict[str, Any]:
            others = [other for other, _ in ranked if other != name]
            tied = [other for other in others if verdict(self.pair(name, other)) == "inconclusive"]
            own = {"n_missing": self._n_missing[name], "rank": ranks[name], "tied_with": tied}
            return own | self._sides.get(name, {}) | self._runs.get(name, {})

        summary: dict[str, Any] = {
            "n_samples": self.n_samples,
            "metric": self.metric,
            "confidence": self._confidence,
            "on_scores": self._on_scores,
            "paired": not self._sides,
            "rank_by": self._rank_by,
            "models": [{"name": name, **asdict(found), **standing(name)} for name, found in ranked],
            "pairs": [
                _record(pair) | {"verdict": verdict(pair)} | self._splits.get(names, {})
                for names, pair in self._pairs.items()
            ],
        }
        if self._sides:
            summary |= {"judges": self._judges, "notes": list(self._notes)}
        elif self._notes:
            summary["notes"] = list(self._notes)
        if self._n_groups is not None:
            summary["n_groups"] = self._n_groups
        return summary | self._slices_summary() if self._by else summary

    def _slices_summary(self) -> dict[str, Any]:
        def part(comparison: Comparison) -> dict[str, Any]:
            own = comparison._summary()
            return {key: own[key] for key in ("n_samples", "models", "pairs")}

        def spec(key: Key) -> dict[str, Any]:
            return dict(zip(self._by, key, strict=True))

        slices = zip(self._keys, self.slices.values(), strict=True)
        gaps = [
            {"name": name, "slices": [spec(key) for model, key in self._gaps if model == name]}
            for name in dict(self._gaps)
        ]
        return {
            "by": list(self._by),
            "slices": [{"key": spec(key), **part(each)} for key, each in slices],
            "slice_means": self.slice_mean and part(self.slice_mean),
            "undefined_slices": list(map(spec, self._undefined)),
        } | ({"gaps": gaps} if gaps else {})

    def plot(self, *, ax: Any = None) -> Any:
        """Draws each model's value and interval, and returns the Axes."""
        return draw_chart(models_chart(self._summary()), ax)

    def _blocks(self) -> list[Block]:
        return comparison_blocks(with_slices_in_order(self._summary(), self._orders))

    def __repr__(self) -> str:
        return as_plain_text(self._blocks()).rstrip()

    def _repr_html_(self) -> str:
        return as_html(self._blocks())


def _record(pair: Pair) -> Record:
    """As `asdict` gives it, whose deep copies take seconds for the pairs of a large leaderboard."""
    record = {each.name: getattr(pair, each.name) for each in fields(pair)}
    return record | {"moved": list(map(dict, pair.moved))}


def _reversed(pair: Pair) -> Pair:
    moved = [each | {"f1_difference": -each["f1_difference"]} for each in pair.moved]
    figures = 0.0 - pair.difference, 0.0 - pair.high, 0.0 - pair.low, pair.p_value, pair.p_adjusted
    mix, within = (None if part is None else 0.0 - part for part in (pair.mix, pair.within))
    changes = pair.broken, pair.fixed, moved
    return Pair(pair.reference, pair.model, *figures, *changes, mix, within, pair.detectable)


@public
def compare(
    y_true: ArrayLike,
    predictions: Mapping[str, ArrayLike | Mapping[Any, ArrayLike]],
    *,
    metric: str = "accuracy",
    pos_label: Label = None,
    labels: ArrayLike = None,
    ignore: Label = None,
    counts: ArrayLike = None,
    sample_weight: ArrayLike = None,
    groups: ArrayLike = None,
    by: ArrayLike = None,
    rank_by: RankBy = "all",
    multilabel: bool | None = None,
    threshold: ArrayLike = None,
    class_axis: int | None = None,
    logits: bool = False,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Comparison:
    """Ranks models, by name, on the same rows, and tests each pair.

    For a metric of labels, the predictions and the options on rows are as in `Confusion`, and for
    a metric on scores they are as in `Scores`. If `y_true` is None, the predictions are marks of 1
    for right and 0 for wrong. `by` is as in `Slices`, and with `rank_by="slice-mean"` the mean over
    its slices names the winner.

    A model that was trained several times is a dict from each run's name, such as its seed, to its
    predictions. Intervals and tests then allow for the luck of training too.
    """
    resampling, spec = Resampling.checked(confidence, resamples, seed), find_any_metric(metric)
    options = read_options(labels, ignore, multilabel, class_axis, threshold, pos_label)
    options = options._replace(marks=y_true is None)
    check_metric(spec, options.task)
    check_flag("logits", logits)
    check_rank_by(rank_by, by is not None)
    if not hasattr(predictions, "items") or not (answers := dict(predictions.items())):
        raise InvalidParameterError(
            "predictions must be a dict from each model's name to its labels"
        )
    if options.marks and (
        labels is not None or ignore is not None or multilabel or options.decodes
    ):
        raise ValueError(
            "marks have no classes, so labels, ignore, multilabel, threshold and class_axis do not "
            "apply"
        )
    if spec.on_scores:
        if threshold is not None:
            raise ValueError(
                f"{spec.name} judges scores at no threshold; leave it out, or compare a metric of "
                "labels, such as f1"
            )
        options = read_score_options(
            pos_label, labels, ignore, multilabel, class_axis, logits, max_bins=None
        )
    elif logits and (class_axis is None or threshold is not None):
        raise ValueError(
            f"{spec.name} is a metric of labels, so logits has no use; threshold cuts scores as "
            "they are written, which for logits is usually at 0, and class_axis takes the greatest"
        )
    found = read_models(
        y_true, answers, options, sample_weight=sample_weight, counts=counts, groups=groups, by=by
    )
    return Comparison._of_tests(
        run_paired_tests(found, spec, resampling, rank_by), tuples=has_columns(by)
    )
