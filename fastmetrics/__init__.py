"""Classification metrics at the speed of memory, and a drop-in for `sklearn.metrics`."""

import importlib as _importlib
import typing as _typing

if _typing.TYPE_CHECKING:
    from . import entities as entities
    from . import reports as reports
    from ._base.threads import set_num_threads
    from ._bulk.evaluate import evaluate
    from ._bulk.weak_slices import weak_slices
    from ._reports.report import Report
    from ._results.best_threshold import best_threshold
    from ._results.comparison import Comparison, compare
    from ._results.confusion import Confusion
    from ._results.scores import Scores
    from ._results.slices import Slices
    from ._results.threshold import Threshold
    from ._results.unpaired import compare_unpaired
    from ._results.weak_slices import WeakSlice, WeakSlices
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
    from ._sklearn.display import ConfusionMatrixDisplay
    from ._sklearn.losses import brier_score_loss, log_loss
    from ._sklearn.patch import patch_sklearn, unpatch_sklearn
    from ._sklearn.ranking import average_precision_score, roc_auc_score, top_k_accuracy_score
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
    "WeakSlice",
    "WeakSlices",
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
    "compare_unpaired",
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
    "patch_sklearn",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "scorer",
    "set_num_threads",
    "top_k_accuracy_score",
    "unpatch_sklearn",
    "weak_slices",
    "zero_one_loss",
]

# All load on first use. So NumPy is not yet loaded when fastmetrics.accel starts a script, which
# may set variables such as OMP_NUM_THREADS that NumPy reads only once.
_MODULES = ("entities", "reports")
_LAZY = {
    "Comparison": "._results.comparison",
    "Confusion": "._results.confusion",
    "ConfusionMatrixDisplay": "._sklearn.display",
    "Interval": "._statistics.intervals",
    "Pair": "._statistics.paired",
    "Report": "._reports.report",
    "Scores": "._results.scores",
    "Slices": "._results.slices",
    "Threshold": "._results.threshold",
    "WeakSlice": "._results.weak_slices",
    "WeakSlices": "._results.weak_slices",
    "accuracy_score": "._sklearn.classification",
    "auc": "._sklearn.curves",
    "average_precision_score": "._sklearn.ranking",
    "balanced_accuracy_score": "._sklearn.classification",
    "best_threshold": "._results.best_threshold",
    "brier_score_loss": "._sklearn.losses",
    "class_likelihood_ratios": "._sklearn.classification",
    "classification_report": "._sklearn.classification_report",
    "cohen_kappa_score": "._sklearn.classification",
    "compare": "._results.comparison",
    "compare_unpaired": "._results.unpaired",
    "confusion_matrix": "._sklearn.classification",
    "confusion_matrix_at_thresholds": "._sklearn.curves",
    "det_curve": "._sklearn.curves",
    "evaluate": "._bulk.evaluate",
    "f1_score": "._sklearn.classification",
    "fbeta_score": "._sklearn.classification",
    "hamming_loss": "._sklearn.classification",
    "jaccard_score": "._sklearn.classification",
    "log_loss": "._sklearn.losses",
    "matthews_corrcoef": "._sklearn.classification",
    "metric_at_thresholds": "._sklearn.at_thresholds",
    "multilabel_confusion_matrix": "._sklearn.classification",
    "patch_sklearn": "._sklearn.patch",
    "precision_recall_curve": "._sklearn.curves",
    "precision_recall_fscore_support": "._sklearn.classification",
    "precision_score": "._sklearn.classification",
    "recall_score": "._sklearn.classification",
    "roc_auc_score": "._sklearn.ranking",
    "roc_curve": "._sklearn.curves",
    "scorer": "._sklearn.scorer",
    "set_num_threads": "._base.threads",
    "top_k_accuracy_score": "._sklearn.ranking",
    "unpatch_sklearn": "._sklearn.patch",
    "weak_slices": "._bulk.weak_slices",
    "zero_one_loss": "._sklearn.classification",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_MODULES})


def __getattr__(name: str) -> _typing.Any:
    """Hands the other names of `sklearn.metrics` on to it, so that a mixed import line works."""
    if name in _MODULES:
        return _importlib.import_module(f".{name}", __name__)
    if name == "evaluate":
        _importlib.import_module("._base.errors", __name__).optional("pyarrow", "cli")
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
