"""`compare_unpaired`: models, periods or populations, each counted on rows of its own."""

from collections.abc import Mapping
from typing import Any

from .._base.errors import InvalidParameterError, shown, warn
from .._base.naming import public
from .._base.types import Label
from .._counting.counts import Counts
from .._metrics.specs import MetricSpec, find_any_metric
from .._statistics.intervals import Resampling
from .._statistics.side_checks import alike_in_kind, check_one_positive, warnings_on
from .._statistics.unpaired import UnpairedTests
from .comparison import Comparison
from .counted import Counted
from .slices import Slices

MAIN_METRIC_ON_SCORES = "roc_auc"


@public
def compare_unpaired(
    sides: Mapping[Any, Any],
    *,
    metric: str | None = None,
    pos_label: Label = None,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Comparison:
    """Ranks counts of different rows, by name, and tests each pair.

    The sides are `Confusion`s, `Scores` or `Slices`, so a `Slices` is itself such a dict. Of sides
    that are `Slices`, each slice is tested too, and a pair has `mix` and `within`.

    The metric is any that has an interval: by default accuracy, ROC AUC on scores, and micro F1 on
    entities. For models that answered the same rows, `compare` is far sharper.
    """
    resampling = Resampling.checked(confidence, resamples, seed)
    if not isinstance(sides, Mapping) or len(sides) < 2:
        raise InvalidParameterError(
            "sides must be a dict of two or more names, each with a Confusion, Scores or Slices"
        )
    for name, side in sides.items():
        if not isinstance(side, Counted | Slices):
            raise InvalidParameterError(
                f"{shown(name)} has a {type(side).__name__}, but a side is counts; count its rows "
                "first, as in Confusion(y_true, y_pred)"
            )
    counts = {name: side._as_counts() for name, side in sides.items()}
    shares_known = True
    if isinstance(sides, Slices):
        whole = sides._as_counts()
        counts = _with_their_unlabelled(counts, whole, tuples=sides._tuples)
        shares_known = () not in whole.origin.unlabelled
    tests = run_unpaired_tests(counts, metric, pos_label, resampling)
    warnings = warnings_on(tests.sides, resampling.confidence, shares_known=shares_known)
    for warning in warnings:
        warn(warning)
    tuples = any(isinstance(side, Slices) and side._tuples for side in sides.values())
    return Comparison._of_unpaired(tests, warnings, tuples=tuples, shares_known=shares_known)


def _with_their_unlabelled(
    slices: Mapping[Any, Counts], whole: Counts, *, tuples: bool
) -> dict[Any, Counts]:
    """A slice that is taken out of a `Slices` does not remember them."""
    found = {}
    for key, counts in slices.items():
        rows = whole.origin.unlabelled.get(key if tuples else (key,))
        origin = counts.origin._replace(unlabelled={(): rows} if rows else {})
        found[key] = counts._replace(origin=origin)
    return found


def run_unpaired_tests(
    given: Mapping[Any, Counts], metric: str | None, pos_label: Label, resampling: Resampling
) -> UnpairedTests:
    given = alike_in_kind(given)
    spec = _usual_metric(given) if metric is None else find_any_metric(metric)
    if reason := spec.why_no_interval():
        raise ValueError(reason)
    if pos_label is None:
        check_one_positive(given, spec)
    return UnpairedTests(given, spec.name, pos_label, resampling)


def _usual_metric(given: Mapping[Any, Counts]) -> MetricSpec:
    options = [counts.options for counts in given.values()]
    scored = all(each.scoring for each in options)
    return find_any_metric(MAIN_METRIC_ON_SCORES if scored else options[0].task.main_metric)
