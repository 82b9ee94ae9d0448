"""Real predictions give the figures that were published for them."""

import pandas as pd
import pytest
from published import DATA, ECG_CLASSES, ECG_READERS, assert_published, ecg, figures
from support import needs_shared

import fastmetrics as fm

pytestmark = needs_shared


@pytest.mark.parametrize("reader", ECG_READERS)
def test_ecg(reader):
    truth, pred = ecg("gold_standard"), ecg(ECG_READERS[reader])
    precision, recall, f1, _ = fm.precision_recall_fscore_support(truth, pred)
    matrices = fm.multilabel_confusion_matrix(truth, pred)
    by_class = {"Precision": precision, "Recall": recall, "F1 score": f1, "confusion": matrices}
    for metric, values in by_class.items():
        names = [f"{reader}/{label}/{metric}" for label in ECG_CLASSES]
        assert_published("ecg", dict(zip(names, values, strict=True)))


def test_semeval():
    truth, pred = (
        pd.read_csv(DATA / "semeval2010_task8" / name, sep="\t", header=None, index_col=0)[1]
        for name in ("test_answer_keys.txt", "proposed_ans.txt")
    )
    pred, names = pred[truth.index], figures("semeval2010_task8")
    labels = [name.removesuffix("/f1") for name in names if name.endswith("/f1")]
    matrix = next(name for name in names if name.startswith("confusion"))
    found = {
        "accuracy": fm.accuracy_score(truth, pred),
        matrix: fm.confusion_matrix(truth, pred, labels=labels),
    }
    relations = [label for label in labels if label != "Other"]
    for metric in ("precision", "recall", "f1"):
        score = getattr(fm, f"{metric}_score")
        values = score(truth, pred, labels=labels, average=None, zero_division=0)
        found |= {f"{label}/{metric}": value for label, value in zip(labels, values, strict=True)}
        for average in ("micro", "macro"):
            found[f"{metric}_{average} without Other"] = score(
                truth, pred, labels=relations, average=average, zero_division=0
            )
    assert found.keys() == names.keys()
    assert_published("semeval2010_task8", found)


def test_yardstick():
    hpc = pd.read_csv(DATA / "yardstick_hpc_cv/hpc_cv.csv")
    found = {
        f"precision_{average}": fm.precision_score(hpc.obs, hpc.pred, average=average)
        for average in ("macro", "micro")
    }
    assert_published("yardstick_hpc_cv", found)
    two = pd.read_csv(DATA / "yardstick_two_class_example/two_class_example.csv")
    found = {
        "accuracy": fm.accuracy_score(two.truth, two.predicted),
        "kappa": fm.cohen_kappa_score(two.truth, two.predicted),
    }
    assert_published("yardstick_two_class_example", found)
