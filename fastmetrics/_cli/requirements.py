"""The tests of `--require`."""

import math
import operator
import re
from typing import Any, NamedTuple

from .._base.errors import shown

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(r"(?s)(.*?)([<>]=?)\s*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)")


class Requirement(NamedTuple):
    text: str
    metric: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        if not (match := _FORM.fullmatch(text.strip())):
            raise ValueError(
                f"--require needs a metric, one of >= > <= <, and a number, as in 'f1_macro>=0.8', "
                f"not {shown(text)}; quote it, or the shell takes > for a redirection"
            )
        return cls(text.strip(), match[1].strip(), match[2], float(match[3]))

    def outcome(self, value: float, bounds: dict[str, float] | None = None) -> dict[str, Any]:
        """NaN compares false, so an undefined value never passes. Nor does one whose bounds lie on
        both sides, which is undecided."""
        ends = bounds.values() if bounds else [value]
        holds = [_COMPARISONS[self.comparison](end, self.bound) for end in ends]
        outcome = {"requirement": self.text, "value": value, "passed": all(holds)}
        return outcome | ({"undecided": bounds} if any(holds) != all(holds) else {})


def _failure(outcome: dict[str, Any]) -> str:
    if bounds := outcome.get("undecided"):
        return (
            f"undecided: {outcome['requirement']}: the exact value lies from {bounds['low']!r} to "
            f"{bounds['high']!r}; count the scores with a higher --max-bins"
        )
    value = "undefined" if math.isnan(outcome["value"]) else repr(outcome["value"])
    return f"failed: {outcome['requirement']}: the value is {value}"


def failures(outcomes: list[dict[str, Any]]) -> list[str]:
    return [_failure(each) for each in outcomes if not each["passed"]]
