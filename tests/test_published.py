"""Real predictions give the figures that were published for them."""

import pandas as pd
import pytest
import sklearn.metrics
from published import DATA, ECG_CLASSES, ECG_READERS, assert_published, ecg, figures
from scipy.special import logit
from support import needs_shared

import fastmetrics as fm
from fastmetrics._formulas.inference import t_of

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


def test_semeval_from_the_command_line(cli):
    folder, names = DATA / "semeval2010_task8", figures("semeval2010_task8")
    labels = [name.removesuffix("/f1") for name in names if name.endswith("/f1")]
    labels.remove("Other")
    report = cli(
        f"eval {folder}/proposed_ans.txt --gold {folder}/test_answer_keys.txt --on 1 --true 2 "
        f"--pred 2 --labels {','.join(labels)} --format json"
    ).json
    found = {name: report["metrics"][name.split()[0]] for name in names if "without" in name}
    found |= {f"{each['label']}/f1": each["f1"] for each in report["classes"]}
    assert len(found) == 24
    assert_published("semeval2010_task8", found | {"accuracy": report["metrics"]["accuracy"]})


@pytest.mark.parametrize("reader", ECG_READERS)
def test_ecg_from_the_command_line(cli, reader):
    columns = ",".join(ECG_CLASSES)
    report = cli(
        f"eval {DATA}/ecg/{ECG_READERS[reader]}.csv --gold {DATA}/ecg/gold_standard.csv "
        f"--true {columns} --pred {columns} --require specificity[AF]>0 --format json"
    ).json
    found = {f"{reader}/AF/Specificity": report["metrics"]["specificity[AF]"]}
    for each in report["classes"]:
        name = f"{reader}/{each['label']}"
        found |= {f"{name}/Precision": each["precision"], f"{name}/Recall": each["recall"]}
        found |= {f"{name}/F1 score": each["f1"]}
        found |= {f"{name}/confusion": [[each["tn"], each["fp"]], [each["fn"], each["tp"]]]}
    assert len(found) == 25
    assert_published("ecg", found)


def test_yardstick_by_fold(cli):
    path = DATA / "yardstick_hpc_cv/hpc_cv.csv"
    report = cli(f"eval {path} --true obs --pred pred --by Resample --format json").json
    names = ("precision_macro", "precision_micro")
    assert_published("yardstick_hpc_cv", {name: report["metrics"][name] for name in names})
    found = {each["key"]["Resample"]: each["metrics"]["f1_macro"] for each in report["slices"]}
    assert found == {
        fold: pytest.approx(sklearn.metrics.f1_score(rows.obs, rows.pred, average="macro"))
        for fold, rows in pd.read_csv(path).groupby("Resample")
    }


@pytest.mark.parametrize(
    ("model", "error", "auc"),
    [
        ("resnet110_cifar10", 0.047503518641, 0.9188),
        ("densenet40_cifar100", 0.211562852757, 0.8535),
    ],
)
def test_cifar_calibration(model, error, auc):
    rows = pd.read_csv(DATA / "cifar_calibration" / f"{model}.csv")
    scores = fm.Scores(rows.true_label == rows.pred_label, rows.confidence)
    assert scores.score("calibration_error") == pytest.approx(error, abs=1e-7)
    assert scores.score("roc_auc") == pytest.approx(auc, abs=5e-5)


@pytest.mark.parametrize(
    ("column", "auc", "variance"),
    [
        ("wfns", 0.8236789, 0.00146991470882363),
        ("s100b", 0.7313686, 0.00266868245717244),
        ("ndka", 0.6119580, 0.0031908105493913),
    ],
)
def test_asah_variances(column, auc, variance):
    rows = pd.read_csv(DATA / "asah" / "asah.csv")
    found = fm.Scores(rows.outcome, rows[column], pos_label="Poor").interval("roc_auc")
    assert found.value == pytest.approx(auc, abs=5e-8)
    # The interval is Student's on the log odds, with two degrees of freedom less than the rows.
    error = (logit(found.high) - logit(found.low)) / (2 * t_of(0.95, 111))
    assert (error * found.value * (1 - found.value)) ** 2 == pytest.approx(variance, rel=1e-10)


def test_hpc_cv_scores():
    rows = pd.read_csv(DATA / "yardstick_hpc_cv" / "hpc_cv.csv")
    scores = fm.Scores(rows.obs, rows[["VF", "F", "M", "L"]])
    assert scores.score("roc_auc_ovr") == pytest.approx(0.8692636277122696, rel=1e-13)
    assert scores.score("log_loss") == pytest.approx(0.8021367509155384, rel=1e-12)
    assert_published(
        "yardstick_hpc_cv", {"brier (scale_by_half=True)": scores.score("brier_score") / 2}
    )


@pytest.mark.parametrize(
    ("model", "reference", "p_value"),
    [
        ("wfns", "s100b", 0.0271757822291882),
        ("wfns", "ndka", 0.00514557970691098),
        ("ndka", "s100b", 0.164295175223054),
    ],
)
def test_asah_pairs(model, reference, p_value):
    rows = pd.read_csv(DATA / "asah" / "asah.csv")
    result = fm.compare(
        rows.outcome, rows[["wfns", "s100b", "ndka"]], metric="roc_auc", pos_label="Poor"
    )
    assert result.pair(model, reference).p_value == pytest.approx(p_value, rel=1e-10)


def test_cruxeval_by_question():
    rows = pd.read_csv(DATA / "cruxeval" / "codellama-7b_output.csv")
    found = fm.compare(None, {"7b": rows.correct}, groups=rows.question).models["7b"]
    error = (logit(found.high) - logit(found.low)) / (2 * t_of(0.95, 799))
    assert found.value == pytest.approx(0.342125)
    assert error * found.value * (1 - found.value) == pytest.approx(0.015780, abs=5e-7)
