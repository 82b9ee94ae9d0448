"""A `Confusion` whose rows are entities: what it gives, what it refuses, and how it adds."""

import pickle

import numpy as np
import pytest

import fastmetrics as fm

TRUTH = [["B-PER", "I-PER", "O", "B-LOC"], ["B-LOC", "O"], ["O", "O"], ["B-PER"]]
PRED = [["B-PER", "I-PER", "O", "B-PER"], ["O", "O"], ["O", "B-LOC"], ["B-PER"]]


def sentences(rng, count):
    """Sentences differ in how hard they are, so the entities of one are not independent."""
    tags = np.array(["O", "B-A", "B-B", "I-A"])
    truth = rng.integers(4, size=(count, 12))
    right = rng.random(truth.shape) < rng.choice([0.3, 1.0], (count, 1))
    return tags[truth].tolist(), tags[np.where(right, truth, 0)].tolist()


def test_missed_and_spurious_entities_are_errors_but_no_class():
    c = fm.entities.confusion(TRUTH, PRED)
    assert c.labels == ["LOC", "PER", "(none)"]
    assert c.matrix().tolist() == [[0, 1, 1], [0, 2, 0], [1, 0, 0]]
    assert c.scores("precision_micro", "recall_micro", "f1_macro", "f1[PER]") == {
        "precision_micro": 0.5,
        "recall_micro": 0.5,
        "f1_macro": 0.4,
        "f1[PER]": 0.8,
    }
    assert [(each["label"], each["tn"]) for each in c.per_class()] == [("LOC", None), ("PER", None)]
    assert "4 true entities of 2 types, 4 predicted, 2 right" in str(c)
    assert "accuracy" not in str(c) and "accuracy" not in c.scores()
    assert [tick.get_text() for tick in c.plot().get_yticklabels()] == c.labels


@pytest.mark.parametrize(
    "ask",
    [
        *(lambda c, n=n: c.score(n) for n in ("accuracy", "mcc", "false_positive_rate_macro")),
        *(getattr(fm.Confusion, n) for n in ("accuracy", "hamming_loss", "zero_one_loss")),
        lambda c: c.specificity(average="macro"),
        lambda c: c.cohen_kappa(weights="linear"),
        lambda c: c.class_likelihood_ratios(),
        lambda c: c.interval("specificity[PER]"),
    ],
)
def test_metrics_that_need_true_negatives_are_refused(ask):
    with pytest.raises(ValueError, match="needs true negatives"):
        ask(fm.entities.confusion(TRUTH, PRED))


@pytest.mark.parametrize("ask", [fm.Confusion.f1, lambda c: c.score("f1")])
def test_one_type_is_not_taken_for_a_binary_problem(ask):
    with pytest.raises(ValueError, match="micro"):
        ask(fm.entities.confusion([["B-X"]], [["B-X"]]))


def test_the_sentences_of_batches_stay_separate_groups(tmp_path):
    truth, pred = sentences(np.random.default_rng(0), 90)
    whole = fm.entities.confusion(truth, pred)
    parts = [fm.entities.confusion(truth[at : at + 9], pred[at : at + 9]) for at in range(0, 90, 9)]
    sum(parts[:4]).save(tmp_path / "first.json")
    rest = pickle.loads(pickle.dumps(sum(parts[4:], fm.Confusion())))
    total = fm.Confusion.load(tmp_path / "first.json") + rest
    assert total.matrix().tolist() == whole.matrix().tolist()
    found, expected = (each.interval("f1_micro") for each in (total, whole))
    assert (found.low, found.high) == pytest.approx((expected.low, expected.high))
    assert found.reliable and not parts[0].interval("f1_micro").reliable


def test_intervals_cover_though_a_sentence_is_right_or_wrong_as_a_whole():
    rng = np.random.default_rng(1)
    exact = fm.entities.confusion(*sentences(rng, 40_000)).score("f1_micro")
    found = [fm.entities.confusion(*sentences(rng, 60)).interval("f1_micro") for _ in range(300)]
    assert 0.91 < np.mean([each.low <= exact <= each.high for each in found]) < 0.99


def test_other_counts_do_not_add_to_entities():
    c = fm.entities.confusion(TRUTH, PRED)
    with pytest.raises(ValueError, match="lenient entities do not add to counts of labels"):
        c + fm.Confusion(["PER"], ["PER"], groups=[0])
    with pytest.raises(ValueError, match="do not add to counts of IOB2 entities"):
        c + fm.entities.confusion(TRUTH, PRED, mode="strict", scheme="IOB2")
    with pytest.raises(ValueError, match=r"\+= entities.confusion"):
        c.update(["PER"], ["PER"])


def test_types_merge_when_renamed():
    merged = fm.entities.confusion(TRUTH, PRED).renamed({"PER": "NAME", "LOC": "NAME"})
    assert merged.labels == ["NAME", "(none)"] and merged.score("f1_micro") == 0.75
