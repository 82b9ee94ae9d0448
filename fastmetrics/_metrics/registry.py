"""The registry: one row for each metric. No other code branches on a metric's name."""

import enum
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from .._counting.options import Kept
from .._formulas import binned, ratios, tablewide, terms
from .._formulas.ratios import Outcomes, Ratio


class Basis(enum.Enum):
    """What a metric is computed from."""

    RATIO = enum.auto()  # each class against the rest, and then an average
    TABLE = enum.auto()  # the outcomes of every label
    CLASSES = enum.auto()  # the outcomes of the averaged classes
    POSITIVE = enum.auto()  # the outcomes of one class against the rest, with no average
    COUNT = enum.auto()  # one outcome of a class, or its sum over the classes
    SCORES = enum.auto()  # a score for each row


class Summary(enum.Enum):
    """What `Scores` keeps for a metric on scores."""

    CURVES = enum.auto()  # the bins of each class against the rest, and then an average
    SUMS = enum.auto()  # sums over probabilities
    RANKS = enum.auto()  # the rank of each row's true class


class Method(enum.Enum):
    """How an interval is found. A ratio's method is for one class; its averages are resampled."""

    RESAMPLE = enum.auto()
    PROPORTION = enum.auto()  # Wilson's, on the ratio's own parts
    THROUGH_JACCARD = enum.auto()  # Wilson's on the Jaccard index, of which F1 is a rising function
    SHARE_OF_ROWS = enum.auto()  # Wilson's, on the right rows or the wrong ones
    SHARE_OF_LABELS = enum.auto()  # the same if a row has one label, and otherwise resampled
    LOG_RATIO = enum.auto()  # the normal interval of the logarithm
    LEAVE_OUT = enum.auto()  # the jackknife, which serves any metric on grouped rows or on scores
    INFLUENCE = enum.auto()  # from each row's influence on a curve; for ROC AUC that is DeLong's
    MEAN_OF_ROWS = enum.auto()  # Student's, from each row's term
    NONE = enum.auto()


class Metric(NamedTuple):
    """A row of the registry."""

    name: str
    basis: Basis
    formula: Any  # a Ratio, or a function of what the basis names
    interval: Method = Method.RESAMPLE
    higher_is_better: bool = True
    judges: bool = True  # whether either way is better at all
    bounds: tuple[float, float] = (0.0, 1.0)
    multilabel: bool = True  # whether it suits rows that have several labels
    needs_classes: bool = True  # whether right/wrong marks are not enough
    needs_negatives: bool = False  # whether it reads true negatives
    needs_order: bool = False  # whether it reads the classes as grades on a scale
    takes_a_class: bool = False  # of a metric that is no ratio or count, to set against the rest
    as_rate: str = ""  # of a count, the ratio that has an interval in its place
    # Over all labels of single-label rows, these averages are the share of right or wrong rows.
    row_share_averages: tuple[str, ...] = ()
    drop_in: str = ""  # the function of scikit-learn's that gives it
    drop_in_options: tuple[tuple[str, Any], ...] = ()
    needs_probabilities: bool = False
    summary: Summary | None = None
    average: str = "binary"  # that its bare name stands for
    absent_class: float = np.nan  # what a class with no positives counts as, in a mean of curves
    influence: Any = None  # for Method.INFLUENCE, a function of curves
    terms: Any = None  # of a mean over rows of scores, a function that gives each row's
    of_true_class: bool = False  # whether a term reads only the true class's probability
    of_top_class: bool = False  # whether, of exclusive classes, it reads only the likeliest

    @property
    def needs(self) -> Kept:
        """What `Scores` must keep for it."""
        if self.summary is None:
            return Kept.PREDICTIONS
        kept = Kept[self.summary.name]
        if self.summary is Summary.SUMS and not (self.of_true_class or self.of_top_class):
            kept |= Kept.ALL_SUMS
        return kept | Kept.CURVES if self.interval is Method.LEAVE_OUT else kept


def ratio_metric(ratio: Ratio, interval: Method = Method.PROPORTION, **more: Any) -> Metric:
    return Metric(ratio.name, Basis.RATIO, ratio, interval, **more)


def _single_label(name: str, basis: Basis, formula: Callable[..., Any], **more: Any) -> Metric:
    return Metric(name, basis, formula, multilabel=False, **more)


def _count(name: str, formula: Callable[[Outcomes], Array], as_rate: str, **more: Any) -> Metric:
    return Metric(
        name, Basis.COUNT, formula, Method.NONE, bounds=(0, np.inf), as_rate=as_rate, **more
    )


def _on_scores(
    name: str, drop_in: str, formula: Any = None, interval: Method = Method.LEAVE_OUT, **more: Any
) -> Metric:
    """A formula and the `summary` that it reads are enough: the jackknife needs nothing more."""
    interval = interval if formula else Method.NONE
    return Metric(name, Basis.SCORES, formula, interval, drop_in=drop_in, **more)


def _multiclass_auc(name: str, multi_class: str, average: str) -> Metric:
    options = (("multi_class", multi_class), ("average", average))
    row = _ROC_AUC._replace(name=name, drop_in_options=options, needs_probabilities=True)
    if multi_class == "ovo":  # bins do not keep the pairs of classes
        row = row._replace(summary=None, interval=Method.NONE)
    return row._replace(average=average)


_ROC_AUC = _on_scores(
    "roc_auc",
    "roc_auc_score",
    binned.roc_auc,
    Method.INFLUENCE,
    summary=Summary.CURVES,
    influence=binned.roc_auc_influence,
)
_COST: dict[str, Any] = {
    "higher_is_better": False,
    "needs_probabilities": True,
    "summary": Summary.SUMS,
}
_LOSS: dict[str, Any] = {"higher_is_better": False}
_AGREEMENT: dict[str, Any] = {"bounds": (-1.0, 1.0), "needs_negatives": True}
_ODDS: dict[str, Any] = {
    "bounds": (0, np.inf),
    "interval": Method.LOG_RATIO,
    "needs_negatives": True,
    "takes_a_class": True,
}
_MICRO, _POOLED = ("micro",), ("micro", "weighted")

# fmt: off
_ROWS = [
    ratio_metric(ratios.PRECISION, row_share_averages=_MICRO, drop_in="precision_score"),
    ratio_metric(ratios.RECALL, row_share_averages=_POOLED, drop_in="recall_score"),
    ratio_metric(ratios.F1, Method.THROUGH_JACCARD, row_share_averages=_MICRO, drop_in="f1_score"),
    ratio_metric(ratios.JACCARD, drop_in="jaccard_score"),
    ratio_metric(ratios.SPECIFICITY, needs_negatives=True),
    ratio_metric(ratios.NEGATIVE_PREDICTIVE_VALUE, needs_negatives=True),
    ratio_metric(ratios.FALSE_POSITIVE_RATE, needs_negatives=True, **_LOSS),
    ratio_metric(ratios.FALSE_NEGATIVE_RATE, row_share_averages=_MICRO, **_LOSS),
    ratio_metric(ratios.SELECTION_RATE, needs_negatives=True, judges=False),
    _count("tp", lambda c: c.tp, "recall"),
    _count("fp", lambda c: c.fp, "fpr", **_LOSS),
    _count("fn", lambda c: c.fn, "fnr", **_LOSS),
    _count("tn", lambda c: c.tn, "specificity", needs_negatives=True),
    _count("support", lambda c: c.tp + c.fn, "", judges=False),
    Metric("accuracy", Basis.TABLE, tablewide.accuracy, Method.SHARE_OF_ROWS,
           drop_in="accuracy_score", needs_classes=False),
    Metric("zero_one_loss", Basis.TABLE, tablewide.zero_one_loss, Method.SHARE_OF_ROWS,
           drop_in="zero_one_loss", **_LOSS),
    Metric("hamming_loss", Basis.TABLE, tablewide.hamming_loss, Method.SHARE_OF_LABELS,
           drop_in="hamming_loss", **_LOSS),
    _single_label("balanced_accuracy", Basis.CLASSES, tablewide.balanced_accuracy,
                  drop_in="balanced_accuracy_score"),
    _single_label("matthews_corrcoef", Basis.TABLE, tablewide.matthews_corrcoef,
                  drop_in="matthews_corrcoef", takes_a_class=True, **_AGREEMENT),
    _single_label("cohen_kappa", Basis.TABLE, tablewide.cohen_kappa,
                  drop_in="cohen_kappa_score", takes_a_class=True, **_AGREEMENT),
    _single_label("quadratic_kappa", Basis.TABLE, tablewide.quadratic_kappa, needs_order=True,
                  **_AGREEMENT),
    _single_label("positive_likelihood_ratio", Basis.POSITIVE, tablewide.positive_likelihood_ratio,
                  **_ODDS),
    _single_label("negative_likelihood_ratio", Basis.POSITIVE, tablewide.negative_likelihood_ratio,
                  **_ODDS, **_LOSS),
    _ROC_AUC,
    _multiclass_auc("roc_auc_ovr", "ovr", "macro"),
    _multiclass_auc("roc_auc_ovo", "ovo", "macro"),
    _multiclass_auc("roc_auc_ovr_weighted", "ovr", "weighted"),
    _multiclass_auc("roc_auc_ovo_weighted", "ovo", "weighted"),
    _on_scores("average_precision", "average_precision_score", binned.average_precision,
               Method.INFLUENCE, summary=Summary.CURVES, absent_class=0.0,
               influence=binned.average_precision_influence),
    _on_scores("top_k_accuracy", "top_k_accuracy_score"),
    _on_scores("log_loss", "log_loss", binned.log_loss, Method.MEAN_OF_ROWS, bounds=(0, np.inf),
               terms=terms.log_loss, of_true_class=True, **_COST),
    _on_scores("brier_score", "brier_score_loss", binned.brier_score, Method.MEAN_OF_ROWS,
               bounds=(0, 2), terms=terms.brier_score, **_COST),
    # Noise in each bin adds to it, so it is biased upward by more than its standard error.
    _on_scores("calibration_error", "", binned.calibration_error, Method.NONE,
               of_top_class=True, **_COST),
]
# fmt: on
METRICS = {metric.name: metric for metric in _ROWS}
ALIASES = {
    "dice": "f1",
    "iou": "jaccard",
    "mcc": "matthews_corrcoef",
    "sensitivity": "recall",
    "ppv": "precision",
    "npv": "negative_predictive_value",
    "fpr": "false_positive_rate",
    "fnr": "false_negative_rate",
}
METRICS |= {alias: METRICS[name] for alias, name in ALIASES.items()}


def of_one_class(metric: Metric) -> Metric:
    """A row that `takes_a_class`, once it has been given one. That may be one of several labels."""
    formula = metric.formula
    if metric.basis is Basis.TABLE:
        formula = functools.partial(tablewide.against_the_rest, formula)
    return metric._replace(basis=Basis.POSITIVE, formula=formula, multilabel=True)


def f_score_metric(beta: float) -> Metric:
    return METRICS["f1"] if beta == 1 else ratio_metric(ratios.f_score(beta), Method.RESAMPLE)


def top_k_metric(k: int) -> Metric:
    return METRICS["top_k_accuracy"]._replace(
        formula=functools.partial(binned.top_k_accuracy, k=k),
        terms=functools.partial(terms.top_k_accuracy, k=k),
        drop_in_options=(("k", k),),
        summary=Summary.RANKS,
        interval=Method.SHARE_OF_ROWS,
    )
