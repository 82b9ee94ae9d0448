"""What the gate tests, where the models have answered the same rows."""

from typing import Any

from .._base.errors import UndefinedMetricError, shown
from .._counting.counts import Counts, Key
from .._counting.runs import by_model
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
    (first, *later), incomplete = by_model(counts.all_runs), dict(counts.gaps)
    if first in incomplete:
        raise ValueError(
            f"the baseline, {shown(first)}, lacks whole slices, so the gate has nothing to hold "
            "the others to; leave those slices out with --where, or choose another baseline"
        )
    on = None if tests.rank_by == "all" else tests.rank_by
    whole = tests.mean if on and tests.mean else tests.whole
    cases = [Case(None, name, whole, on) for name in later if name not in incomplete]
    tested = set(counts.slice_keys).intersection(tests.slices)
    cases += [
        Case(key, name, test)
        for key, test in tests.slices.items()
        if key in tested
        for name in later
    ]
    if len(tested) < counts.slices:
        for key, own in with_units(counts, spec).each_slice(skipped=tested):
            pairs = _pair_by_pair(own, spec, resampling)
            cases += [Case(key, name, found) for name, found in pairs.items()]
    if gate.min_rows:
        small = _too_small(with_units(counts, spec), spec, gate.min_rows)
        cases = [
            case._replace(test=SPARED) if {(case.key, first), case[:2]} & small else case
            for case in cases
        ]
    # A gap fails whatever its size, or a model could pass by skipping the slices that it is bad at.
    cases = [case for case in cases if (case.model, case.key) not in counts.gaps]
    cases += [Case(key, name, UNANSWERED) for name, key in counts.gaps]
    return verdicts_on(cases, first, counts.by, gate, resampling.confidence)


def _too_small(counts: Counts, spec: MetricSpec, min_rows: int) -> set[tuple[Key, str]]:
    """The slices and models whose value rests on fewer rows. A later model is not spared for the
    rows that it left blank."""
    rows_behind = rows_behind_scores if spec.on_scores else rows_behind_labels
    small, names = set(), list(by_model(counts.all_runs))
    for key, own in counts.each_slice():
        for name in names:
            alone = own.of_models(name)
            if name != names[0] and _left_rows_blank(alone):
                continue
            if min(rows_behind(run, spec) for run in alone.answered().each_run()) < min_rows:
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
        faultless = not spec.on_scores and all(
            makes_no_mistake(run, spec) for run in alone.each_run()
        )
        return NO_MISTAKE if faultless else UNDEFINED

    first, *later = by_model(counts.all_runs)
    if not tested(counts.of_models(first)):
        return {name: NO_BASELINE for name in later if tested(counts.of_models(name))}
    if counts.missing == "drop":
        counts = counts.where(~counts.of_models(first).blank())
    return {
        name: tested(counts.of_models(first, name)) or untested(counts.of_models(name))
        for name in later
    }


def _left_rows_blank(alone: Counts) -> bool:
    """Whether the one model lacks an answer in a row that is not ignored."""
    blank = alone.blank()
    if alone.options.ignore.size:
        blank &= ~ignored_rows(alone.joint.truth, alone.options)
    return bool(blank.any())
