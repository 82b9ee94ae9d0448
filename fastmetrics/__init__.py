"""Classification metrics at the speed of memory, and a drop-in for `sklearn.metrics`."""

import importlib as _importlib
import typing as _typing

from ._api.classification import (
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
from ._api.classification_report import classification_report
from ._base.threads import set_num_threads

if _typing.TYPE_CHECKING:
    from ._api.confusion import Confusion
    from ._api.display import ConfusionMatrixDisplay
    from ._api.scorer import scorer
    from ._bulk.evaluate import evaluate

__version__ = "0.1.0"

__all__ = [
    "Confusion",
    "ConfusionMatrixDisplay",
    "accuracy_score",
    "balanced_accuracy_score",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "confusion_matrix",
    "evaluate",
    "f1_score",
    "fbeta_score",
    "hamming_loss",
    "jaccard_score",
    "matthews_corrcoef",
    "multilabel_confusion_matrix",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "scorer",
    "set_num_threads",
    "zero_one_loss",
]

# These load on first use, which keeps the import short.
_LAZY = {
    "Confusion": "._api.confusion",
    "ConfusionMatrixDisplay": "._api.display",
    "evaluate": "._bulk.evaluate",
    "scorer": "._api.scorer",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> _typing.Any:
    """Hands the other names of `sklearn.metrics` on to it, so that a mixed import line works."""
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
