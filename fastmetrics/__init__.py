"""Classification metrics at the speed of memory, and a drop-in for `sklearn.metrics`."""

import importlib as _importlib
import typing as _typing

from ._base.errors import optional as _optional
from ._base.threads import set_num_threads
from ._sklearn.at_thresholds import metric_at_thresholds
from ._sklearn.classification import (
    accuracy_score,
    balanced_accuracy_score,
    class_likelihood_ratios,
    cohen_kappa_score,
    confusion_matrix,
    f1_score,
    fbeta_score,
    hamming_loss,
    jaccard_score,
    matthews_corrcoef,
    multilabel_confusion_matrix,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
    zero_one_loss,
)
from ._sklearn.classification_report import classification_report
from ._sklearn.curves import (
    auc,
    confusion_matrix_at_thresholds,
    det_curve,
    precision_recall_curve,
    roc_curve,
)
from ._sklearn.losses import brier_score_loss, log_loss
from ._sklearn.ranking import average_precision_score, roc_auc_score, top_k_accuracy_score

if _typing.TYPE_CHECKING:
    from . import entities as entities
    from . import reports as reports
    from ._bulk.evaluate import evaluate
    from ._reports.report import Report
    from ._results.best_threshold import best_threshold
    from ._results.comparison import Comparison, compare
    from ._results.confusion import Confusion
    from ._results.scores import Scores
    from ._results.slices import Slices
    from ._results.threshold import Threshold
    from ._sklearn.display import ConfusionMatrixDisplay
    from ._sklearn.scorer import scorer
    from ._statistics.intervals import Interval
    from ._statistics.paired import Pair

__version__ = "0.1.0"

__all__ = [
    "Comparison",
    "Confusion",
    "ConfusionMatrixDisplay",
    "Interval",
    "Pair",
    "Report",
    "Scores",
    "Slices",
    "Threshold",
    "accuracy_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "best_threshold",
    "brier_score_loss",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "compare",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "det_curve",
    "evaluate",
    "f1_score",
    "fbeta_score",
    "hamming_loss",
    "jaccard_score",
    "log_loss",
    "matthews_corrcoef",
    "metric_at_thresholds",
    "multilabel_confusion_matrix",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "scorer",
    "set_num_threads",
    "top_k_accuracy_score",
    "zero_one_loss",
]

# These load on first use, which keeps the import short.
_MODULES = ("entities", "reports")
_LAZY = {
    "Comparison": "._results.comparison",
    "Confusion": "._results.confusion",
    "Interval": "._statistics.intervals",
    "Pair": "._statistics.paired",
    "Report": "._reports.report",
    "Scores": "._results.scores",
    "Slices": "._results.slices",
    "Threshold": "._results.threshold",
    "ConfusionMatrixDisplay": "._sklearn.display",
    "best_threshold": "._results.best_threshold",
    "compare": "._results.comparison",
    "evaluate": "._bulk.evaluate",
    "scorer": "._sklearn.scorer",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_MODULES})


def __getattr__(name: str) -> _typing.Any:
    """Hands the other names of `sklearn.metrics` on to it, so that a mixed import line works."""
    if name in _MODULES:
        return _importlib.import_module(f".{name}", __name__)
    if name == "evaluate":
        _optional("pyarrow", "cli")
    if name in _LAZY:
        globals()[name] = getattr(_importlib.import_module(_LAZY[name], __name__), name)
        return globals()[name]
    missing = f"module 'fastmetrics' has no attribute {name!r}"
    # Tools probe modules for such names, and must not set off the import.
    if name.startswith(("_", "pytest")) or name.lower().startswith(("setup", "teardown")):
        raise AttributeError(missing)
    try:
        theirs = _importlib.import_module("sklearn.metrics")
    except ModuleNotFoundError:
        raise AttributeError(f"{missing}; if it is scikit-learn's, install that") from None
    if not hasattr(theirs, name):
        raise AttributeError(missing)
    return getattr(theirs, name)
