"""The table of named metrics, which scores, intervals, comparisons and the command line read."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.errors import InvalidParameterError, shown
from .._base.types import Array, Label
from .._counting.tables import ClassCounts
from .._formulas import overall
from .._formulas.ratios import F1, JACCARD, PRECISION, RECALL, SPECIFICITY, Ratio, averaged, f_score
from .averaging import positive_place, select
from .table import Table
from .undefined import refuse_multilabel


class Overall(NamedTuple):
    """A metric that takes no average. `over` is what its formula gets: "rows" for the whole
    table, "classes" for those that are averaged, or "positive" for the positive class."""

    formula: Callable[..., Array]
    over: str = "rows"
    higher_is_better: bool = True
    multilabel: bool = False
    bounds: tuple[float, float] = (0.0, 1.0)


RATIOS = {ratio.name: ratio for ratio in (PRECISION, RECALL, F1, SPECIFICITY, JACCARD)}
OVERALL = {
    "accuracy": Overall(overall.accuracy, multilabel=True),
    "balanced_accuracy": Overall(overall.balanced_accuracy, "classes"),
    "matthews_corrcoef": Overall(overall.matthews_corrcoef, bounds=(-1.0, 1.0)),
    "cohen_kappa": Overall(overall.cohen_kappa, bounds=(-1.0, 1.0)),
    "hamming_loss": Overall(overall.hamming_loss, higher_is_better=False, multilabel=True),
    "zero_one_loss": Overall(overall.zero_one_loss, higher_is_better=False, multilabel=True),
    "positive_likelihood_ratio": Overall(
        lambda positive: overall.likelihood_ratios(positive)[0], "positive", bounds=(0.0, np.inf)
    ),
    "negative_likelihood_ratio": Overall(
        lambda positive: overall.likelihood_ratios(positive)[1],
        "positive",
        higher_is_better=False,
        bounds=(0.0, np.inf),
    ),
}
_RATIO_NAME = (
    r"(?s)(?:f([0-9]{1,9}(?:\.[0-9]{1,9})?)|([a-z]+))(?:_(micro|macro|weighted|samples)|\[(.*)\])?"
)


class Metric(NamedTuple):
    name: str
    formula: Ratio | Overall
    average: str = "binary"  # of a ratio
    label: str | None = None  # the class in brackets

    @property
    def higher_is_better(self) -> bool:
        return isinstance(self.formula, Ratio) or self.formula.higher_is_better

    @property
    def bounds(self) -> tuple[float, float]:
        return (0.0, 1.0) if isinstance(self.formula, Ratio) else self.formula.bounds

    def places(self, table: Table, pos_label: Label) -> Array | slice:
        """The classes that it runs over. Raises if it does not suit the table."""
        if isinstance(self.formula, Overall):
            if not self.formula.multilabel:
                refuse_multilabel(table.counts, self.name)
            if self.formula.over != "positive":
                return slice(table.averaged)
            if table.classes > 2:
                raise ValueError(f"{self.name} needs two classes, but there are {table.classes:,}")
            if pos_label is None:
                return np.array([table.classes - 1])
        elif self.label is not None:
            return np.array([table.place_of(self.label)])
        elif self.average != "binary":
            return slice(table.averaged)
        elif table.multilabel or table.classes > 2:
            raise ValueError(
                f"{self.name} is for two classes, but this is "
                f"{'multilabel' if table.multilabel else f'{table.classes:,} classes'}; name an "
                f"average, as in {self.name}_macro, or a class: {self.name}[{table.labels[0]}]"
            )
        return np.array(
            [positive_place(table.counts, 1 if pos_label is None else pos_label, table.classes)]
        )

    def values(
        self, counts: ClassCounts, places: Array | slice, present: Array | None = None
    ) -> Array:
        """Over any leading axes, and NaN where undefined. Within an average, an undefined class
        counts as 0, as it does by default in the functions, unless `present` says it is absent."""
        if isinstance(self.formula, Overall):
            return self.formula.formula(
                counts if self.formula.over == "rows" else counts.at(places)
            )
        outcomes, average, weights = select(counts, places, self.average)
        fill = np.nan if average in ("binary", "micro") else 0.0
        among = None if present is None or average == "samples" else present[..., places]
        return averaged(*self.formula.parts(outcomes), average, weights, fill, among)

    def value(self, table: Table, pos_label: Label) -> float:
        return float(self.values(table.counts, self.places(table, pos_label)))


def find_metric(name: str) -> Metric:
    if not isinstance(name, str):
        raise InvalidParameterError(
            f"a metric is named by a string such as 'f1_macro', not {shown(name)}"
        )
    if name in OVERALL:
        return Metric(name, OVERALL[name])
    if match := re.fullmatch(_RATIO_NAME, name):
        beta, word, average, label = match.groups()
        if beta or word in RATIOS:
            return Metric(
                name, f_score(float(beta)) if beta else RATIOS[word], average or "binary", label
            )
    raise ValueError(
        f"there is no metric {shown(name)}; choose from {', '.join(OVERALL)}; or from "
        f"{', '.join(RATIOS)} and other F-scores such as f2, each alone, with _micro, _macro, "
        "_weighted or _samples, or with a class, as in recall[cancer]"
    )
