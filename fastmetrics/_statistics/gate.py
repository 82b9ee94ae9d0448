"""`--fail-if-worse`: each later model against the first, on the whole and in every slice."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from .._counting.counts import Key
from .._metrics.specs import MetricSpec
from .undefined_gate import FAILS, NO_SLICE, NoValue


class Gate(NamedTuple):
    margin: float
    min_rows: int = 0  # a slice's test that rests on fewer is not made


class Test(Protocol):
    spec: MetricSpec

    def ends(self, model: Any, reference: Any, confidence: float) -> tuple[float, float]:
        """Of the interval of the difference."""

    def is_reliable(self, model: Any, reference: Any) -> bool: ...


class Case(NamedTuple):
    key: Key | None  # None for the whole
    model: Any
    test: Test | NoValue
    on: str | None = None  # what stands for the whole, if all of its rows together do not


def verdicts_on(
    cases: Sequence[Case], baseline: Any, by: Sequence[str], gate: Gate, confidence: float
) -> list[dict[str, Any]]:
    """Those on slices have a `key`."""
    # The tests share the risk of a false alarm equally.
    risk = (1 - confidence) / max(sum(not isinstance(case.test, NoValue) for case in cases), 1)
    unjudged = _left_with_no_slice(cases) if gate.min_rows else []
    verdicts = []
    for key, model, test, on in [*cases, *unjudged]:
        verdict: dict[str, Any] = {"model": model, "reference": baseline, "margin": gate.margin}
        if isinstance(test, NoValue):
            verdict |= {"low": None, "high": None, **test._asdict()}
        else:
            verdict |= _tested(test, model, baseline, gate.margin, 1 - risk)
        if key is not None:
            verdict["key"] = dict(zip(by, key, strict=True))
        verdicts.append(verdict | ({"on": on} if on else {}))
    return verdicts


def _left_with_no_slice(cases: Sequence[Case]) -> list[Case]:
    """Whether the slices were spared, or had no test for another reason."""
    judged = {
        model
        for key, model, test, _ in cases
        if key is not None and (not isinstance(test, NoValue) or test.verdict != "inconclusive")
    }
    sliced = dict.fromkeys(model for key, model, *_ in cases if key is not None)
    return [Case(None, model, NO_SLICE) for model in sliced if model not in judged]


def _tested(
    test: Test, model: Any, baseline: Any, margin: float, confidence: float
) -> dict[str, Any]:
    low, high = test.ends(model, baseline, confidence)
    worst, best = (low, high) if test.spec.metric.higher_is_better else (-high, -low)
    proven = worst >= -margin and test.is_reliable(model, baseline)
    verdict = FAILS if best < -margin else "not worse" if proven else "inconclusive"
    return {"low": low, "high": high, "verdict": verdict}


def margin_notes(spec: MetricSpec, margin: float, widest: float) -> list[str]:
    """A warning, if no loss could fail the gate. `widest` is the greatest that there can be."""
    if margin < widest:
        return []
    return [
        f"No loss can exceed --margin {margin:g}, as two models differ in {spec.name} by at most "
        f"{widest:.4g}. The margin is in the metric's units: write 5 points as 0.05."
    ]
