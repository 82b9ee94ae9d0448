"""The table of named metrics on scores, under scikit-learn's scorer names."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from .._base.types import Array
from .._counting.ranking import Ranking
from .losses import brier_score_loss, log_loss
from .ranking import (
    average_precision_of,
    average_precision_score,
    roc_auc_score,
    top_k_accuracy_score,
)


class ScoreMetric(NamedTuple):
    function: Callable[..., Any]
    needs_probabilities: bool = False
    higher_is_better: bool = True
    takes_labels: bool = False  # so that a fold may lack a class


def _multiclass_auc(multi_class: str, average: str) -> ScoreMetric:
    return ScoreMetric(
        partial(roc_auc_score, multi_class=multi_class, average=average), True, True, True
    )


SCORE_METRICS = {
    "roc_auc": ScoreMetric(roc_auc_score),
    "roc_auc_ovr": _multiclass_auc("ovr", "macro"),
    "roc_auc_ovo": _multiclass_auc("ovo", "macro"),
    "roc_auc_ovr_weighted": _multiclass_auc("ovr", "weighted"),
    "roc_auc_ovo_weighted": _multiclass_auc("ovo", "weighted"),
    "average_precision": ScoreMetric(average_precision_score),
    "top_k_accuracy": ScoreMetric(top_k_accuracy_score, takes_labels=True),
    "log_loss": ScoreMetric(log_loss, True, False, True),
    "brier_score": ScoreMetric(brier_score_loss, True, False, True),
}
AREAS = ("roc_auc", "average_precision")


def areas(positive: Array, scores: Array, weights: Array | None) -> dict[str, float]:
    """The two areas from one sort, and NaN where they are undefined."""
    ranking = Ranking(positive, scores, weights)
    return dict(zip(AREAS, (ranking.share_in_order(), average_precision_of(ranking)), strict=True))
