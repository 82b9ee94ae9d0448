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

    def outcome(self, value: float) -> dict[str, Any]:
        """NaN compares false, so an undefined value never passes."""
        passed = _COMPARISONS[self.comparison](value, self.bound)
        return {"requirement": self.text, "value": value, "passed": passed}


def failures(outcomes: list[dict[str, Any]]) -> list[str]:
    return [
        f"failed: {each['requirement']}: the value is "
        f"{'undefined' if math.isnan(each['value']) else repr(each['value'])}"
        for each in outcomes
        if not each["passed"]
    ]
