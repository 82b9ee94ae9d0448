"""A metric as a user names it: a row of the registry, with an average or a class."""

import math
import re
from typing import NamedTuple

import numpy as np

from .._base.errors import InvalidParameterError, shown, warn_undefined
from .._base.types import Array, Label
from .._counting.labels.outcomes import ClassCounts, MultilabelCounts
from .._counting.ordered import OrderedCounts
from .._formulas.ratios import averaged, total
from .averaging import fill_value, positive_index, ratio_value, select
from .registry import (
    METRICS,
    Basis,
    Method,
    Metric,
    Summary,
    f_score_metric,
    of_one_class,
    top_k_metric,
)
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
        by_class = basis is Basis.RATIO or basis is Basis.COUNT
        return basis is Basis.POSITIVE or (by_class and self.average == "binary")

    @property
    def is_unaveraged_curve(self) -> bool:
        return self.metric.summary is Summary.CURVES and self.average == "binary"

    @property
    def is_count(self) -> bool:
        return self.metric.basis is Basis.COUNT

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

    def why_no_interval(self) -> str | None:
        """The reason, if no rows or counts give it one."""
        if self.metric.interval is not Method.NONE:
            return None
        if not self.is_count:
            return f"{self.name} has no interval or paired test, as no method here is sound for it"
        return f"{self.name} counts these very rows, so it has no interval or test{self._or_rate}"

    def check_judges(self) -> None:
        """Raises unless it can say which of two models or thresholds is the better."""
        if not self.metric.judges:
            raise ValueError(
                f"neither a higher nor a lower {self.name} is better, so nothing can be ranked by "
                "it; show it with score or Slices.table, or hold it to a bound with --require"
            )
        if self.is_count:
            raise ValueError(f"{self.name} counts rows, and nothing is ranked by it{self._or_rate}")

    @property
    def _or_rate(self) -> str:
        rate = self.metric.as_rate
        return rate and f"; use the rate {rate}{self.name.removeprefix(self.metric.name)}"

    def as_number(self, value: float) -> float:
        """A whole count is an int."""
        return int(value) if self.is_count and value.is_integer() else value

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
            if not self.metric.takes_a_class:
                raise multilabel_error(self.name)
            raise ValueError(f"{multilabel_error(self.name)}, as in {self._of_first(ordered)}")
        if not self.of_one_class:
            return slice(ordered.averaged)
        if self.label is not None:
            return np.array([ordered.index_of(self.label)])
        if ordered.options.entities:
            raise ValueError(
                f"on entities, {self.name} needs an average or a type; {self.name}_micro is the "
                f"usual figure, and {self._of_first(ordered)} that of one type"
            )
        if self.metric.basis is Basis.POSITIVE:
            if classes > 2:
                raise ValueError(
                    f"{self.name} needs two classes, but there are {classes:,}; name one to set "
                    f"against the rest, as in {self._of_first(ordered)}"
                )
            if pos_label is None:
                return np.array([classes - 1])
        elif ordered.multilabel or classes > 2:
            found = "multilabel" if ordered.multilabel else f"{classes:,} classes"
            pooled = "the sum, as in {}_micro" if self.is_count else "an average, as in {}_macro"
            raise ValueError(
                f"{self.name} is for two classes, but this is {found}; name "
                f"{pooled.format(self.name)}, or a class: {self._of_first(ordered)}"
            )
        positive = 1 if pos_label is None else pos_label
        return np.array([positive_index(ordered.labels[:classes], positive)])

    def _of_first(self, ordered: OrderedCounts) -> str:
        return f"{self.name}[{ordered.labels[0]}]"

    def values(self, counts: ClassCounts, indices: Array | slice) -> Array:
        """Over any leading axes, and NaN where undefined. Within an average an undefined class
        counts as 0, as it does by default in the functions, unless it is not present at all."""
        basis, formula = self.metric.basis, self.metric.formula
        if basis is Basis.COUNT:
            return self._count(counts, indices)
        if basis is not Basis.RATIO:
            return formula(counts if basis is Basis.TABLE else counts.at(indices))
        outcomes, average, weights = select(counts, indices, self.average)
        fill = np.nan if average in ("binary", "micro") else 0.0
        fill = fill if self.fill is None else self.fill
        among = None if average == "samples" else counts.present_at(indices)
        top, bottom = formula.parts(outcomes)
        return averaged(top, bottom, average, weights, fill, among)

    def _count(self, counts: ClassCounts, indices: Array | slice) -> Array:
        each, among = self.metric.formula(counts.at(indices)), counts.present_at(indices)
        found = total(each if among is None or self.of_one_class else each * among)
        if (
            self.metric.judges
            and isinstance(counts, MultilabelCounts)
            and counts.unknown is not None
        ):
            # With no known cell there is no mistake either, which must not pass a gate.
            return np.where(counts.known[..., indices].any(axis=-1), found, np.nan)
        return found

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
        return self.as_number(value)


def _takes(metric: Metric, average: str | None) -> bool:
    """Whether its name can be followed by this average, or with None by a class."""
    if metric.summary is Summary.CURVES:
        return average != "samples"
    if metric.basis is Basis.COUNT:
        return average in (None, "micro")
    return metric.basis is Basis.RATIO or (metric.takes_a_class and average is None)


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
        if metric is not None and _takes(metric, average):
            metric = of_one_class(metric) if metric.takes_a_class else metric
            return MetricSpec(name, metric, average or "binary", label)

    def names(*bases: Basis) -> str:
        return ", ".join(name for name, metric in METRICS.items() if metric.basis in bases)

    raise ValueError(
        f"there is no metric {shown(name)}; choose from "
        f"{names(Basis.TABLE, Basis.CLASSES, Basis.POSITIVE)}; or from {names(Basis.RATIO)} and "
        "other F-scores such as f2, each alone, with _micro, _macro, _weighted or _samples, or "
        f"with a class, as in recall[cancer]; or from the counts {names(Basis.COUNT)}, alone, with "
        f"_micro or with a class. On scores there are {names(Basis.SCORES)} and top5_accuracy for "
        "any number"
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
