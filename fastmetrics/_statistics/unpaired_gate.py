"""What the gate tests, where the models have answered different rows."""

from typing import Any

import numpy as np

from .._base.errors import UndefinedMetricError
from .gate import Case, Gate, verdicts_on
from .sides import WHOLE
from .undefined_gate import NO_BASELINE, NO_MISTAKE, NO_ROWS, SPARED, UNANSWERED, UNDEFINED, NoValue
from .unpaired import UnpairedTest, UnpairedTests


def gate_verdicts(tests: UnpairedTests, gate: Gate) -> list[dict[str, Any]]:
    if tests.left_out:
        raise UndefinedMetricError(f"{tests.why_left_out()}, and the gate cannot pass")
    first, *later = tests.sides
    cases = [Case(None, side.name, tests.whole) for side in later]
    columns = {key: column for column, key in enumerate(tests.keys, WHOLE + 1)}
    for key in [*tests.slices, *tests.undefined]:
        test = tests.slices.get(key) or UnpairedTest(tests, columns[key])
        for at, side in enumerate(later, 1):
            if np.isfinite(tests.figures.value[[0, at], columns[key]]).any():
                why_not = _why_no_test(tests, at, columns[key], gate.min_rows)
                cases.append(Case(key, side.name, why_not or test))
    return verdicts_on(cases, first.name, first.counts.by, gate, tests.resampling.confidence)


def _why_no_test(tests: UnpairedTests, at: int, column: int, min_rows: int) -> NoValue | None:
    """Of the side at this place against the first, in a slice where either has a value."""
    first, side = tests.sides[0], tests.sides[at]
    before, after = tests.figures.value[[0, at], column]
    if not np.isfinite(before):
        return NO_BASELINE
    if min_rows and first.rows_behind[column] < min_rows:
        return SPARED
    if np.isnan(after):
        if side.numbers.n_dropped[column] or side.numbers.n_unanswered[column]:
            return UNANSWERED
        # These are other rows, so their truth alone may leave the metric undefined.
        if side.spec.on_scores or not side.rows_behind[column]:
            return NO_ROWS
    # A model is not spared for the rows that it left blank.
    if min_rows and side.rows_behind[column] + side.numbers.n_dropped[column] < min_rows:
        return SPARED
    if np.isfinite(after):
        return None
    return UNDEFINED if side.spec.on_scores or side.has_mistakes[column] else NO_MISTAKE
