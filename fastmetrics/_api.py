"""Opens the pickles of release 2b1f46f, and serves nothing else.

They name modules that are gone. Each starts with one under `fastmetrics._api`, so unpickling
imports this file first, and this file puts stand-ins for all of them in place.
"""

import sys
import types
from typing import Any

from ._metrics.registry import Method
from ._metrics.specs import find_metric
from ._results.comparison import Comparison
from ._results.threshold import Threshold
from ._statistics.intervals import Interval
from ._statistics.paired import ModelResult, Pair, PairedTest


class _Attributes:
    """Takes the state of any object, with slots or without."""

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state[1] if isinstance(state, tuple) else state)


class _Fields(tuple[Any, ...]):
    """Takes the fields of any named tuple."""

    def __new__(cls, *fields: Any) -> "_Fields":
        return super().__new__(cls, fields)


class _Comparison(Comparison):
    def __setstate__(self, state: dict[str, Any]) -> None:
        named, n_unanswered = find_metric(state["metric"]), 4  # its place in the old Tally
        # That release could pickle no ratio, and compared single labels only.
        is_share = named.metric.interval in (Method.SHARE_OF_ROWS, Method.SHARE_OF_LABELS)
        results = {
            name: ModelResult(
                *(old.pred, old.right, old.f1, old.table.tally[n_unanswered]),
                *(state["models"][name], state["_draws"][name], is_share),
            )
            for name, old in state["_models"].items()
        }
        given = (state[name] for name in ("_confidence", "_labels", "_in_truth", "_counts"))
        confidence, labels, in_truth, counts = given
        test = PairedTest(
            named, confidence, labels, in_truth, counts, results, 0, state["_p_values"]
        )
        vars(self).update(vars(Comparison._of(test)))
        self.__class__ = Comparison  # type: ignore[assignment]


_FORMULAS = "accuracy balanced_accuracy cohen_kappa hamming_loss matthews_corrcoef zero_one_loss"
_STAND_INS: dict[str, dict[str, Any]] = {
    "_api.comparison": {"Comparison": _Comparison, "Pair": Pair, "_Model": _Attributes},
    "_api.intervals": {"Interval": Interval},
    "_api.metrics": {"Metric": _Fields, "Overall": _Fields},
    "_api.table": {"Table": _Attributes},
    "_api.thresholds": {"Threshold": Threshold},
    "_counting.resampling": {"Tabulator": _Attributes},
    "_counting.tables": {"Cells": _Attributes, "CellCounts": _Attributes},
    "_counting.tally": {"Tally": _Fields},
    "_formulas.overall": dict.fromkeys(_FORMULAS.split()),
}
for _name, _members in _STAND_INS.items():
    _module = sys.modules[f"fastmetrics.{_name}"] = types.ModuleType(f"fastmetrics.{_name}")
    vars(_module).update(_members)
