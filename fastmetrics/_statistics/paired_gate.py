"""`--fail-if-worse`: each later model against the first, on the whole and in every slice."""

from typing import Any

from .._base.errors import UndefinedMetricError
from .._counting.counts import Counts, Key
from .._counting.tallies import ignored_rows
from .._metrics.specs import MetricSpec
from .intervals import Resampling
from .paired import PairedTest
from .paired_labels import makes_no_mistake
from .paired_scores import widest_difference
from .paired_slices import PairedTests, paired_test, with_units
from .undefined_gate import NO_BASELINE, NO_MISTAKE, NO_SHARED_VALUE, UNANSWERED, UNDEFINED, NoValue


def gate_verdicts(tests: PairedTests, margin: float) -> list[dict[str, Any]]:
    """Those on the whole, and then with their `key` those on each slice."""
    counts, spec, resampling = tests.counts, tests.whole.spec, tests.resampling
    first, *later = counts.models
    cases: list[tuple[Key | None, str, PairedTest | NoValue]] = [
        (None, name, tests.whole) for name in later
    ]
    tested = set(counts.slice_keys).intersection(tests.slices)
    cases += [
        (key, name, test) for key, test in tests.slices.items() if key in tested for name in later
    ]
    if len(tested) < counts.slices:
        for key, own in with_units(counts, spec).each_slice(skipped=tested):
            by_model = _pair_by_pair(own, spec, resampling)
            cases += [(key, name, found) for name, found in by_model.items()]
    # The tests share the risk of a false alarm equally.
    risk = (1 - resampling.confidence) / sum(isinstance(case[2], PairedTest) for case in cases)
    verdicts = []
    for place, name, found in cases:
        verdict: dict[str, Any] = {"model": name, "reference": first, "margin": margin}
        if isinstance(found, PairedTest):
            verdict |= found.gate(name, first, margin, 1 - risk)
        else:
            verdict |= {"low": None, "high": None, **found._asdict()}
        if place is not None:
            verdict["key"] = dict(zip(counts.by, place, strict=True))
        verdicts.append(verdict)
    return verdicts


def margin_notes(tests: PairedTests, margin: float) -> list[str]:
    """A warning, if no loss could fail the gate."""
    spec = tests.whole.spec
    if margin < (widest := widest_difference(tests.counts, spec)):
        return []
    return [
        f"No loss can exceed --margin {margin:g}, as two models differ in {spec.name} by at most "
        f"{widest:.4g}. The margin is in the metric's units: write 5 points as 0.05."
    ]


def _pair_by_pair(
    counts: Counts, spec: MetricSpec, resampling: Resampling
) -> dict[str, PairedTest | NoValue]:
    """By later model, in a slice where the models have no test together. A model is left out if
    neither it nor the baseline has a value."""

    def tested(own: Counts) -> PairedTest | None:
        try:
            return paired_test(own.answered(), spec, resampling)
        except UndefinedMetricError:
            return None

    def untested(alone: Counts) -> NoValue:
        if tested(alone):
            return NO_SHARED_VALUE
        if _left_rows_blank(alone):
            return UNANSWERED
        faultless = not spec.on_scores and makes_no_mistake(alone, spec)
        return NO_MISTAKE if faultless else UNDEFINED

    first, *later = counts.models
    if not tested(counts.of_models(first)):
        return {name: NO_BASELINE for name in later if tested(counts.of_models(name))}
    if counts.missing == "drop":
        counts = counts.where(~counts.joint.blank(0))
    return {
        name: tested(counts.of_models(first, name)) or untested(counts.of_models(name))
        for name in later
    }


def _left_rows_blank(alone: Counts) -> bool:
    """Whether the one model lacks an answer in a row that is not ignored."""
    rows = alone.joint
    if not alone.options.ignore.size:
        return bool(rows.blank(0).any())
    return bool((rows.blank(0) & ~ignored_rows(rows.truth, alone.options)).any())
