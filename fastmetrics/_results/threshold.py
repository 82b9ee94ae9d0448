"""`Threshold`: a cut of the scores, and what it gives."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .._base.naming import public
from .._formulas.ratios import FALSE_POSITIVE_RATE, SPECIFICITY, OutcomeArrays, Ratio, divide
from .._statistics.thresholds import BestBin
from .confusion import Confusion


@public
@dataclass(frozen=True)
class Threshold:
    """What `score >= threshold` gives. `value` is that of `objective`, which was optimised."""

    threshold: float
    precision: float
    recall: float
    objective: str
    value: float
    tp: float
    fp: float
    fn: float
    tn: float

    @property
    def specificity(self) -> float:
        return _rate(SPECIFICITY, self)


def _rate(ratio: Ratio, chosen: Threshold) -> float:
    outcomes = OutcomeArrays(*np.array([chosen.tp, chosen.fp, chosen.fn, chosen.tn]))
    return float(divide(*ratio.parts(outcomes)))


def figures_of(chosen: Threshold) -> dict[str, Any]:
    return asdict(chosen) | {FALSE_POSITIVE_RATE.name: _rate(FALSE_POSITIVE_RATE, chosen)}


def of_bin(found: BestBin) -> Threshold:
    flagged = Confusion([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=found.outcomes)
    return measured(flagged, found.threshold, found.objective, found.value)


def measured(counts: Confusion, threshold: float, objective: str, value: Any) -> Threshold:
    record = counts.per_class(zero_division=0)[1]
    figures = {name: record[name] for name in ("precision", "recall", "tp", "fp", "fn", "tn")}
    return Threshold(threshold, objective=objective, value=record.get(objective, value), **figures)
