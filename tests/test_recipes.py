"""Each recipe of docs/recipes.md runs as it is printed, and gives scikit-learn's figures."""

import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics as sk
from published import DATA
from scipy.stats import binomtest
from support import ROOT

import fastmetrics as fm

PAGE = (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"(?ms)^## ([^\n]*)$(?:(?!^## ).)*?^```python$(.*?)^```$", PAGE))


def recipe(title, name):
    exec(RECIPES[title], names := {})
    return names[name]


def test_no_recipe_lacks_a_test():
    source = Path(__file__).read_text(encoding="utf-8")
    assert len(RECIPES) == PAGE.count("```python")
    assert [title for title in RECIPES if f'"{title}"' not in source] == []


def test_weighted_kappa():
    agreement = recipe("Weighted kappa on ordered categories", "agreement")
    first, second = np.random.default_rng(0).choice([0, 1, 3], (2, 200))
    names = np.array(["none", "mild", "moderate", "severe"])
    expected = sk.cohen_kappa_score(first, second, labels=range(4), weights="quadratic")
    assert agreement(names[first], names[second]) == pytest.approx(expected)


@pytest.mark.skipif(not DATA.exists(), reason="needs ../shared/data")
def test_the_clinical_table_of_the_ecg_network():
    truth, predicted = (pd.read_csv(DATA / f"ecg/{name}.csv") for name in ("gold_standard", "dnn"))
    table = recipe("A clinical table", "clinical_table")(truth, predicted)
    published = pd.read_csv(DATA / "ecg/published/scores.csv", header=[0, 1], index_col=0)
    assert table.iloc[:, 0].tolist() == published.index.tolist()
    for ours, theirs in (
        ("sensitivity", "Recall"),
        ("specificity", "Specificity"),
        ("ppv", "Precision"),
    ):
        assert table[ours].round(3).tolist() == published[theirs, "DNN"].tolist()
    for name, row in zip(truth, table.itertuples(), strict=True):
        cleared = truth[name][predicted[name] == 0]
        wilson = binomtest((cleared == 0).sum(), cleared.size).proportion_ci(method="wilson")
        assert (row.npv_low, row.npv_high) == pytest.approx(tuple(wilson))


def test_dice_for_each_image():
    rng = np.random.default_rng(0)
    masks = rng.choice([0, 1, 2, 255], (6, 20, 20)).astype("u1")
    logits = rng.random((6, 3, 20, 20), "f4")
    masks[4], logits[4, 0] = 0, 2
    batches = [(np.arange(6)[at], masks[at], logits[at]) for at in (slice(4), slice(4, 6))]
    mean, table = recipe("Dice for each image", "dice_by_image")(batches)
    expected = [
        sk.f1_score(t[t != 255] == 1, p[t != 255] == 1, zero_division=np.nan)
        for t, p in zip(masks, logits.argmax(1), strict=True)
    ]
    np.testing.assert_allclose(table["dice[1]"], expected)
    assert np.isnan(expected[4]) and mean == pytest.approx(np.nanmean(expected))


MODEL = """
import torch
torch.manual_seed(0)
model = torch.nn.Linear(5, 3)
inputs = torch.randn(101, 5)
labels = (model(inputs) + torch.randn(101, 3) / 2).argmax(1)
dataset = torch.utils.data.TensorDataset(inputs, labels)
"""


@pytest.fixture
def trained():
    exec(MODEL, names := {})
    logits, labels = names["model"](names["inputs"]).detach(), names["labels"]
    names["probabilities"] = logits.double().softmax(1)
    names["expected"] = {
        "accuracy": sk.accuracy_score(labels, logits.argmax(1)),
        "f1_macro": sk.f1_score(labels, logits.argmax(1), average="macro"),
    }
    names["on_scores"] = {
        "roc_auc": sk.roc_auc_score(labels, names["probabilities"], multi_class="ovr"),
        "log_loss": sk.log_loss(labels, names["probabilities"]),
    }
    return names


@pytest.mark.heavy
def test_a_validation_loop(trained):
    loader = trained["torch"].utils.data.DataLoader(trained["dataset"], 4)
    found = recipe("A PyTorch validation loop", "validate")(trained["model"], loader)
    assert found == pytest.approx(trained["expected"] | trained["on_scores"])


@pytest.mark.heavy
def test_a_checkpoint_opens_with_the_defaults_of_torch_load(trained, tmp_path):
    torch, labels = trained["torch"], trained["labels"]
    logits = trained["model"](trained["inputs"])
    torch.save(fm.Confusion(labels[:50], logits[:50], class_axis=1).state_dict(), tmp_path / "c.pt")
    resumed = fm.Confusion()
    resumed.load_state_dict(torch.load(tmp_path / "c.pt"))
    found = resumed.update(labels[50:], logits[50:]).scores("accuracy", "f1_macro")
    assert found == pytest.approx(trained["expected"])


@pytest.mark.heavy
def test_two_processes_with_uneven_shards(trained, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    main = f"""
        import json, sys
        store = dist.FileStore({str(tmp_path / "store")!r}, 2)
        dist.init_process_group("gloo", store=store, rank=int(sys.argv[1]), world_size=2)
        wrapped = torch.nn.parallel.DistributedDataParallel(model)
        print(json.dumps(validate_in_parallel(wrapped, dataset, batch_size=50)))
        dist.destroy_process_group()
    """
    code = MODEL + RECIPES["Several processes, with DDP"] + textwrap.dedent(main)
    ranks = [
        subprocess.Popen([sys.executable, "-c", code, rank], stdout=subprocess.PIPE, text=True)
        for rank in "01"
    ]
    try:
        printed = [rank.communicate(timeout=120)[0] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    for text in printed:
        assert json.loads(text.splitlines()[-1]) == pytest.approx(
            trained["expected"] | trained["on_scores"]
        )


def tabled_for_torchmetrics():
    """Each class in the page's table, with our name and accumulator for it."""
    rows = re.findall(r"(?m)^\| (`(?:Binary|Multi).*) \| (.*) \| `(Confusion|Scores)` \|$", PAGE)
    for theirs, ours, kind in rows:
        classes, names = (re.findall(r"`(.*?)`", cell.split(";")[0]) for cell in (theirs, ours))
        each = [names] if len(classes) == 1 else [[name] for name in names * len(classes)]
        yield from ((*pair, kind) for pair in zip(classes, each, strict=False))


@pytest.mark.heavy
@pytest.mark.parametrize(("their_class", "names", "kind"), list(tabled_for_torchmetrics()))
def test_the_table_from_torchmetrics(their_class, names, kind):
    import torch
    import torchmetrics.classification

    torch.manual_seed(0)
    if their_class.startswith("Multiclass"):
        truth, theirs, ours = torch.randint(4, (500,)), {"num_classes": 4}, {"class_axis": 1}
        scores = (torch.randn(500, 4) + 2 * torch.eye(4)[truth]).softmax(1)
    else:
        multilabel = their_class.startswith("Multilabel")
        truth = (torch.rand((500, 4) if multilabel else 500) < 0.3).long()
        scores = (torch.randn(truth.shape) + 2 * truth - 1).sigmoid()
        theirs = {"num_labels": 4} if multilabel else {}
        ours = {"multilabel": multilabel} | ({"threshold": 0.5} if kind == "Confusion" else {})
    counts = getattr(fm, kind)(truth, scores, **ours)
    if goal := re.search(r"min_\w+", names[0]):
        theirs = {goal[0]: 0.8}
        best = counts.best_threshold(**theirs)
        found = [best.recall, best.threshold]
    else:
        found = list(counts.scores(*names).values())
    expected = getattr(torchmetrics.classification, their_class)(**theirs)(scores, truth)
    assert found == pytest.approx(np.ravel(expected), abs=1e-5)


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore")
def test_where_torchmetrics_averages_over_other_classes():
    import torch
    from torchmetrics.functional import classification as theirs

    torch.manual_seed(0)
    truth = torch.randint(3, (200,))
    scores = (torch.randn(200, 4) + torch.eye(4)[truth]).softmax(1)
    ranking = fm.Scores(truth, scores)
    assert ranking.score("roc_auc", zero_division=0) == pytest.approx(
        theirs.multiclass_auroc(scores, truth, 4).item()
    )
    assert ranking.score("average_precision", zero_division=np.nan) == pytest.approx(
        theirs.multiclass_average_precision(scores, truth, 4).item()
    )
    pred = scores[:, :3].argmax(1)
    assert fm.Confusion(truth, pred, ignore=0).score("f1_macro") * 2 / 3 == pytest.approx(
        theirs.multiclass_f1_score(pred, truth, 3, ignore_index=0).item()
    )


def predict_with_trainer(kind, labels, classes, compute_metrics, folder):
    """On a tiny model with random weights, so that nothing is downloaded."""
    import transformers

    transformers.set_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.BertConfig(
        vocab_size=50, **sizes, num_labels=classes, initializer_range=1.0
    )
    tokens = np.random.default_rng(0).integers(1, 50, (len(labels), 12)).tolist()
    rows = [{"input_ids": t, "labels": y} for t, y in zip(tokens, labels.tolist(), strict=True)]
    settings = transformers.TrainingArguments(folder, use_cpu=True, report_to="none")
    trainer = transformers.Trainer(
        getattr(transformers, kind)(config), settings, compute_metrics=compute_metrics
    )
    output = trainer.predict(rows)
    return output.predictions.argmax(-1), output.metrics


@pytest.mark.heavy
def test_hugging_face_for_classes(tmp_path):
    labels = np.random.default_rng(1).integers(3, size=60)
    compute = recipe("Hugging Face, for classes", "compute_metrics")
    pred, found = predict_with_trainer(
        "BertForSequenceClassification", labels, 3, compute, tmp_path
    )
    assert found["test_f1_macro"] == pytest.approx(sk.f1_score(labels, pred, average="macro"))
    assert found["test_mcc"] == pytest.approx(sk.matthews_corrcoef(labels, pred))


@pytest.mark.heavy
def test_hugging_face_for_tags(tmp_path):
    from seqeval.metrics import f1_score

    tags = dict(enumerate(["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]))
    labels = np.random.default_rng(1).choice([*tags, -100], (60, 12))
    compute = recipe("Hugging Face, for tags", "entity_metrics")(tags)
    pred, found = predict_with_trainer("BertForTokenClassification", labels, 5, compute, tmp_path)
    sides = [
        [[tags[tag] for tag in row[keep]] for row, keep in zip(side, labels != -100, strict=True)]
        for side in (labels, pred)
    ]
    assert found["test_f1_micro"] == pytest.approx(f1_score(*sides)) and found["test_f1_micro"] > 0
