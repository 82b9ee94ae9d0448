"""What the gate tests, where the models have answered the same rows."""

from typing import Any

from .._base.errors import UndefinedMetricError
from .._counting.counts import Counts, Key
from .._counting.tallies import ignored_rows
from .._metrics.specs import MetricSpec
from .gate import Case, Gate, verdicts_on
from .intervals import Resampling
from .paired import PairedTest
from .paired_labels import makes_no_mistake, rows_behind_labels
from .paired_scores import rows_behind_scores
from .paired_slices import PairedTests, paired_test, with_units
from .undefined_gate import (
    NO_BASELINE,
    NO_MISTAKE,
    NO_SHARED_VALUE,
    SPARED,
    UNANSWERED,
    UNDEFINED,
    NoValue,
)


def gate_verdicts(tests: PairedTests, gate: Gate) -> list[dict[str, Any]]:
    counts, spec, resampling = tests.counts, tests.whole.spec, tests.resampling
    first, *later = counts.models
    cases = [Case(None, name, tests.whole) for name in later]
    tested = set(counts.slice_keys).intersection(tests.slices)
    cases += [
        Case(key, name, test)
        for key, test in tests.slices.items()
        if key in tested
        for name in later
    ]
    if len(tested) < counts.slices:
        for key, own in with_units(counts, spec).each_slice(skipped=tested):
            by_model = _pair_by_pair(own, spec, resampling)
            cases += [Case(key, name, found) for name, found in by_model.items()]
    if gate.min_rows:
        small = _too_small(with_units(counts, spec), spec, gate.min_rows)
        cases = [
            case._replace(test=SPARED) if {(case.key, first), case[:2]} & small else case
            for case in cases
        ]
    return verdicts_on(cases, first, counts.by, gate, resampling.confidence)


def _too_small(counts: Counts, spec: MetricSpec, min_rows: int) -> set[tuple[Key, str]]:
    """The slices and models whose value rests on fewer rows. A later model is not spared for the
    rows that it left blank."""
    rows_behind = rows_behind_scores if spec.on_scores else rows_behind_labels
    small = set()
    for key, own in counts.each_slice():
        for name in counts.models:
            alone = own.of_models(name)
            if name != counts.models[0] and _left_rows_blank(alone):
                continue
            if rows_behind(alone.answered(), spec) < min_rows:
                small.add((key, name))
    return small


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
