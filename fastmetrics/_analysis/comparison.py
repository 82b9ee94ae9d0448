"""`compare`: models on one test set, ranked, with each pair tested."""

import itertools
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from .._base.errors import InvalidParameterError, listed, shown
from .._base.naming import public
from .._base.types import ArrayLike, Label
from .._counting.amounts import whole_counts
from .._counting.options import read_options
from .._counting.pairs import count_classes, places_in
from .._counting.table import TRUTH, Table
from .._inputs.column import Column
from .._inputs.labels import union
from .._inputs.targets import read_both, read_weights
from .._metrics.named import find_metric
from .._render.comparison import comparison_blocks, draw_intervals
from .._render.formats import as_html, as_plain_text
from .contest import Contest, Pair, hold_contest, model_axes
from .intervals import Interval, Resampling


@public
class Comparison:
    """What `compare` returns. It prints as a leaderboard, and `models` has each model's value and
    interval."""

    # Pickles hold these attributes by name, so a new one needs a default here.
    metric: str
    n_samples: int
    models: dict[str, Interval]
    _confidence: float
    _higher_is_better: bool
    _n_missing: dict[str, int]
    _pairs: dict[tuple[str, str], Pair]  # each later model against each earlier one

    @classmethod
    def _of(cls, contest: Contest) -> "Comparison":
        result, entrants = cls(), contest.entrants
        result.metric, result.n_samples = contest.named.name, contest.n_samples
        result.models = {name: each.interval for name, each in entrants.items()}
        result._confidence = contest.confidence
        result._higher_is_better = contest.named.metric.higher_is_better
        result._n_missing = {name: each.n_missing for name, each in entrants.items()}
        pairs = itertools.combinations(entrants, 2)
        result._pairs = {(new, old): contest.pair(new, old) for old, new in pairs}
        return result

    def pair(self, model: str, reference: str) -> Pair:
        """How `model` differs from `reference`. `p_adjusted` is Holm's, over all pairs."""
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
        return {
            "n_samples": self.n_samples,
            "metric": self.metric,
            "confidence": self._confidence,
            "models": [
                {"name": name, **asdict(found), "n_missing": self._n_missing[name]}
                for name, found in ranked
            ],
            "pairs": [asdict(pair) | {"verdict": verdict(pair)} for pair in self._pairs.values()],
        }

    def plot(self, *, ax: Any = None) -> Any:
        """Draws each model's value and interval, and returns the Axes."""
        return draw_intervals(self._summary(), ax)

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
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Comparison:
    """Ranks models, by name, on the same independent rows, and tests each pair.

    `labels`, `ignore` and `counts` are as in `Confusion`.
    """
    resampling, named = Resampling.checked(confidence, resamples, seed), find_metric(metric)
    options = read_options(labels, ignore, False)
    if not hasattr(predictions, "items") or not (answers := dict(predictions.items())):
        raise InvalidParameterError(
            "predictions must be a dict from each model's name to its labels"
        )
    columns: list[Column] = []
    seen = []
    for name, answer in answers.items():
        truth, pred = read_both(y_true, answer, ("y_true", f"predictions[{shown(name)}]"))
        if not (isinstance(truth, Column) and isinstance(pred, Column)) or truth.values.ndim != 1:
            raise ValueError(
                "compare pairs rows that have one label each; for multilabel input compare a "
                "column at a time, and flatten other shapes only if their elements are independent"
            )
        seen.append(count_classes(truth, pred).labels)
        columns += [pred] if columns else [truth, pred]
    everything = union(seen)[0]
    options.check_kind(everything, "y_true")
    repeats = read_weights(counts, columns[0].values.size, "counts")
    axes = (TRUTH, *model_axes(len(answers)))
    codes = {axis: places_in(side, everything) for axis, side in zip(axes, columns, strict=True)}
    joint = Table.of_rows(codes, None if repeats is None else whole_counts(repeats))
    joint = replace(joint, values={axes: everything}).where(joint.amounts > 0)
    return Comparison._of(hold_contest(joint, list(answers), options, named, pos_label, resampling))
