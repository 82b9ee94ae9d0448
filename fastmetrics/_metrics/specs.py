"""A metric as a user names it: a row of the registry, with an average or a class."""

import math
import re
from typing import NamedTuple

import numpy as np

from .._base.errors import InvalidParameterError, shown, warn_undefined
from .._base.types import Array, Label
from .._counting.labels.outcomes import ClassCounts
from .._counting.ordered import OrderedCounts
from .._formulas.ratios import averaged
from .averaging import fill_value, positive_index, ratio_value, select
from .registry import METRICS, Basis, Method, Metric, Summary, f_score_metric, top_k_metric
from .undefined import multilabel_error

_RATIO_NAME = re.compile(
    r"(?s)(?:f([0-9]{1,9}(?:\.[0-9]{1,9})?)|(\w+?))(?:_(micro|macro|weighted|samples)|\[(.*)\])?"
)


class MetricSpec(NamedTuple):
    name: str
    metric: Metric
    average: str = "binary"  # of a ratio
    label: str | None = None  # the class in brackets
    fill: float | None = None  # for an undefined ratio, if the caller has chosen

    @property
    def of_one_class(self) -> bool:
        basis = self.metric.basis
        return basis is Basis.POSITIVE or (basis is Basis.RATIO and self.average == "binary")

    @property
    def on_scores(self) -> bool:
        return self.metric.basis is Basis.SCORES

    @property
    def zeroes_undefined_classes(self) -> bool:
        """Whether it is an average of ratios in which an undefined one counts as 0 by default."""
        is_mean = self.metric.basis is Basis.RATIO and self.average not in ("binary", "micro")
        return is_mean and self.fill is None

    @property
    def skips_undefined(self) -> bool:
        return self.fill is not None and math.isnan(self.fill)

    def why_not_counted(self) -> str | None:
        """The reason, if no counts can give it."""
        if self.on_scores and self.metric.summary is None:
            return f"{self.name} needs the rows themselves; use the function {self.metric.drop_in}"
        return None

    def filling(self, zero_division: str | float) -> "MetricSpec":
        fill = fill_value(zero_division)
        return self if isinstance(zero_division, str) else self._replace(fill=fill)

    def method(self, ordered: OrderedCounts) -> Method:
        """How its interval is found on these counts."""
        metric, single = self.metric, not ordered.multilabel
        if ordered.grouped:
            return Method.LEAVE_OUT
        if metric.interval is Method.SHARE_OF_LABELS:
            return Method.SHARE_OF_ROWS if single else Method.RESAMPLE
        if metric.basis is not Basis.RATIO or self.of_one_class:
            return metric.interval
        pools_rows = single and ordered.averaged == ordered.labels.size
        is_share = pools_rows and self.average in metric.row_share_averages
        return Method.SHARE_OF_ROWS if is_share else Method.RESAMPLE

    def indices(self, ordered: OrderedCounts, pos_label: Label) -> Array | slice:
        """The classes that it runs over. Raises if it does not suit the counts."""
        classes, pos_label = ordered.classes, ordered.options.pos_label(pos_label)
        if self.metric.needs_classes:
            ordered.options.task.check_classes(self.name)
        if self.metric.needs_negatives or self.metric.basis is Basis.TABLE:
            ordered.options.task.check_negatives(self.name)
        if ordered.multilabel and not self.metric.multilabel:
            raise multilabel_error(self.name)
        if not self.of_one_class:
            return slice(ordered.averaged)
        if self.label is not None:
            return np.array([ordered.index_of(self.label)])
        if ordered.options.entities:
            raise ValueError(
                f"on entities, {self.name} needs an average or a type; {self.name}_micro is the "
                f"usual figure, and {self.name}[{ordered.labels[0]}] that of one type"
            )
        if self.metric.basis is Basis.POSITIVE:
            if classes > 2:
                raise ValueError(f"{self.name} needs two classes, but there are {classes:,}")
            if pos_label is None:
                return np.array([classes - 1])
        elif ordered.multilabel or classes > 2:
            found = "multilabel" if ordered.multilabel else f"{classes:,} classes"
            raise ValueError(
                f"{self.name} is for two classes, but this is {found}; name an average, as in "
                f"{self.name}_macro, or a class: {self.name}[{ordered.labels[0]}]"
            )
        positive = 1 if pos_label is None else pos_label
        return np.array([positive_index(ordered.labels[:classes], positive)])

    def values(self, counts: ClassCounts, indices: Array | slice) -> Array:
        """Over any leading axes, and NaN where undefined. Within an average an undefined class
        counts as 0, as it does by default in the functions, unless it is not present at all."""
        basis, formula = self.metric.basis, self.metric.formula
        if basis is not Basis.RATIO:
            return formula(counts if basis is Basis.TABLE else counts.at(indices))
        outcomes, average, weights = select(counts, indices, self.average)
        fill = np.nan if average in ("binary", "micro") else 0.0
        fill = fill if self.fill is None else self.fill
        among = None if average == "samples" else counts.present_at(indices)
        top, bottom = formula.parts(outcomes)
        return averaged(top, bottom, average, weights, fill, among)

    def value(self, ordered: OrderedCounts, pos_label: Label) -> float:
        return float(self.values(ordered.counts, self.indices(ordered, pos_label)))

    def score(self, ordered: OrderedCounts, pos_label: Label, zero_division: str | float) -> float:
        """The value that a caller gets, with a warning if it is undefined."""
        fill, indices = fill_value(zero_division), self.indices(ordered.check_filled(), pos_label)
        if self.metric.basis is Basis.RATIO:
            selection = select(ordered.counts, indices, self.average)
            warns = isinstance(zero_division, str)
            return ratio_value(self.metric.formula, selection, fill, warns=warns)
        value = float(self.values(ordered.counts, indices))
        if value != value:
            warn_undefined(f"{self.name} is undefined for these counts: it is nan")
        return value


def find_any_metric(name: str) -> MetricSpec:
    """On counts or on scores."""
    if not isinstance(name, str):
        raise InvalidParameterError(
            f"a metric is named by a string such as 'f1_macro', not {shown(name)}"
        )
    if name in METRICS:
        return MetricSpec(name, METRICS[name], METRICS[name].average)
    if match := re.fullmatch("top([1-9][0-9]{0,8})_accuracy", name):
        return MetricSpec(name, top_k_metric(int(match[1])))
    if match := _RATIO_NAME.fullmatch(name):
        beta, word, average, label = match.groups()
        metric = f_score_metric(float(beta)) if beta else METRICS.get(word)
        of_curves = metric is not None and metric.summary is Summary.CURVES and average != "samples"
        if metric is not None and (metric.basis is Basis.RATIO or of_curves):
            return MetricSpec(name, metric, average or "binary", label)

    def names(*bases: Basis) -> str:
        return ", ".join(name for name, metric in METRICS.items() if metric.basis in bases)

    raise ValueError(
        f"there is no metric {shown(name)}; choose from "
        f"{names(Basis.TABLE, Basis.CLASSES, Basis.POSITIVE)}; or from {names(Basis.RATIO)} and "
        "other F-scores such as f2, each alone, with _micro, _macro, _weighted or _samples, or "
        f"with a class, as in recall[cancer]. On scores there are {names(Basis.SCORES)} and "
        "top5_accuracy for any number"
    )


def find_metric(name: str) -> MetricSpec:
    """On counts."""
    spec = find_any_metric(name)
    if spec.metric.basis is Basis.SCORES:
        raise ValueError(
            f"{name} is computed from scores, but these are counts of labels; use Scores"
        )
    return spec


def find_score_metric(name: str) -> MetricSpec:
    spec = find_any_metric(name)
    if spec.metric.basis is not Basis.SCORES:
        raise ValueError(
            f"{name} is computed from labels; count those with Confusion, at a threshold"
        )
    return spec
