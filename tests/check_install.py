"""Checks an installed wheel with nothing but NumPy: every kernel, under every set of loops."""

import pickle
from pathlib import Path

import numpy as np

import fastmetrics as fm
from fastmetrics import entities

ROOT = Path(__file__).resolve().parents[1]
assert Path(fm.__file__).resolve().parents[1] != ROOT, "this is the checkout, not an installed copy"

digits = np.genfromtxt(ROOT / "examples/digits.csv", delimiter=",", names=True)
counts = fm.Confusion(digits["label"], digits["predicted"])
assert counts.accuracy() == np.mean(digits["label"] == digits["predicted"])
assert str(pickle.loads(pickle.dumps(counts))) == str(counts)
interval = counts.interval("f1_macro")
assert 0.9 < interval.low < interval.value < interval.high < 0.95

eights, scores = digits["is_eight"] == 1, digits["p_eight"]
pairs = np.sign(scores[eights][:, None] - scores[~eights])
for weights in (None, np.full(scores.size, 0.5)):
    auc = fm.roc_auc_score(eights, scores, sample_weight=weights)
    assert np.isclose(auc, (pairs.mean() + 1) / 2, rtol=1e-12)
assert fm.best_threshold(eights, scores, min_recall=0.9).recall >= 0.9

assert entities.f1_score([["B-PER", "I-PER", "B-LOC"]], [["B-PER", "O", "B-LOC"]]) == 0.5
assert (Path(fm.__file__).parent / "_render/page.css").is_file()

rng = np.random.default_rng(0)
for name in fm._core.instruction_sets():
    fm._core.use_instruction_set(name)
    for classes, run in ((2, 1), (19, 1), (19, 100), (120, 1)):
        truth, pred = rng.integers(classes, size=(2, 1_000_003 // run)).repeat(run, axis=1)
        expected = np.bincount(truth * classes + pred).reshape(classes, classes)
        for dtype in ("u1", "i2", ">i4", "i8", "f4"):
            found = fm.confusion_matrix(truth.astype(dtype), pred.astype(dtype))
            assert np.array_equal(found, expected), (name, classes, dtype)
    for words in (np.array([f"{n:03}" for n in range(120)], kind) for kind in ("U", object)):
        assert np.array_equal(fm.confusion_matrix(words[truth], words[pred]), expected)
    for shape in ((3000, 2), (3000, 10), (50, 1000), (4, 19, 3000)):
        for dtype in ("f2", "f4", "f8"):
            logits = rng.standard_normal(shape).astype(dtype)
            assert fm.Confusion(logits.argmax(1), logits, class_axis=1).accuracy() == 1
    t, p = rng.random((2, 3000, 77)) < 0.5
    assert np.array_equal(fm.recall_score(t, p, average=None), (t & p).sum(0) / t.sum(0))
print(
    f"fastmetrics {fm.__version__} works with NumPy {np.__version__}:", fm._core.instruction_sets()
)
