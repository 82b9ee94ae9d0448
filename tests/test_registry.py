"""What must hold of every metric. A new row of the registry is tested by being there."""

import math

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import binomtest
from support import predictions

import fastmetrics as fm
from fastmetrics._metrics.registry import ALIASES, METRICS, Basis, Method, Summary, top_k_metric

pytestmark = pytest.mark.filterwarnings("ignore:.*(undefined|ill-defined)")

ROWS = 400
TEXT = np.array(["pear", "apple", "quince", "fig"])  # in another order than their numbers
FORMS = {
    "binary": [""],
    "multiclass": ["_micro", "_macro", "_weighted", "[1]"],
    "multilabel": ["_micro", "_macro", "_weighted", "_samples", "[1]"],
}


class Case:
    """A name as a user writes it, and a kind of problem that it suits."""

    def __init__(self, metric, form, kind):
        self.row, self.name, self.form, self.kind = METRICS[metric], metric + form, form, kind
        self.multilabel = kind == "multilabel"
        self.classes = 2 if kind == "binary" else 4
        self.is_bounded, self.is_count = (
            math.isfinite(self.row.bounds[1]),
            self.row.basis is Basis.COUNT,
        )
        self.sign = 1 if self.row.higher_is_better else -1

    def __repr__(self):
        return f"{self.name}-{self.kind}"

    def rows(self, wrong=0.25):
        """The truth is the same in each call, and a higher `wrong` only adds mistakes."""
        rng = np.random.default_rng(0)
        if self.multilabel:
            truth = rng.permuted(np.arange(4) < rng.integers(1, 4, (ROWS, 1)), axis=1)
            return truth, truth ^ (rng.random(truth.shape) < wrong)
        truth = rng.integers(self.classes + 1, size=ROWS) % self.classes
        other = (truth + rng.integers(1, self.classes, ROWS)) % self.classes
        return truth, np.where(rng.random(ROWS) < wrong, other, truth)

    def count(self, truth, pred, **options):
        return fm.Confusion(truth, pred, multilabel=self.multilabel, **options)

    def score(self, truth, pred, **options):
        return self.count(truth, pred, **options).score(self.name, zero_division=0)


def all_cases():
    for metric in sorted(METRICS.keys() - ALIASES):
        row = METRICS[metric]
        for kind, forms in FORMS.items():
            if row.takes_a_class and kind != "binary":
                yield Case(metric, "[1]", kind)
            if row.basis is Basis.SCORES or (kind == "multilabel" and not row.multilabel):
                continue
            if row.basis is Basis.COUNT:
                yield from (Case(metric, f, kind) for f in forms if f in ("", "_micro", "[1]"))
            elif row.basis is Basis.RATIO:
                yield from (Case(metric, form, kind) for form in forms)
            elif row.basis is not Basis.POSITIVE or kind == "binary":
                yield Case(metric, "", kind)


def for_each(suits=lambda case: True):
    return pytest.mark.parametrize("case", list(filter(suits, all_cases())), ids=repr)


@for_each(lambda case: case.row.judges)
def test_the_value_is_within_bounds_and_worsens_with_mistakes(case):
    values = [case.score(*case.rows(wrong)) for wrong in (0.05, 0.4, 0.9)]
    assert all(case.row.bounds[0] <= value <= case.row.bounds[1] for value in values)
    assert (case.sign * np.diff(values) < 0).all()


@for_each(lambda case: case.row.judges and (not case.row.higher_is_better or case.is_bounded))
def test_a_perfect_model_is_at_the_good_end(case):
    assert case.score(*case.rows(0)) == pytest.approx(case.row.bounds[case.row.higher_is_better])


@for_each()
def test_the_order_of_rows_changes_nothing(case):
    (truth, pred), order = case.rows(), np.random.default_rng(1).permutation(ROWS)
    assert case.score(truth[order], pred[order]) == case.score(truth, pred)


@for_each()
def test_the_names_of_labels_change_nothing(case):
    truth, pred = case.rows()
    if case.multilabel:
        renamed = case.count(truth[:, ::-1], pred[:, ::-1], labels=TEXT[::-1])
    else:
        scale = TEXT if case.row.needs_order else None
        renamed = case.count(TEXT[truth], TEXT[pred], labels=scale)
    positive = "apple" if case.kind == "binary" else None
    value = renamed.score(case.name.replace("[1]", "[apple]"), pos_label=positive, zero_division=0)
    assert value == pytest.approx(case.score(truth, pred))


@for_each()
def test_weights_and_counts_are_repeats(case):
    (truth, pred), times = case.rows(), np.random.default_rng(1).integers(0, 4, ROWS)
    expected = pytest.approx(case.score(truth.repeat(times, 0), pred.repeat(times, 0)))
    assert case.score(truth, pred, counts=times) == expected
    assert case.score(truth, pred, sample_weight=times) == expected
    assert (
        case.score(truth, pred, sample_weight=times / 7) * (7 if case.is_count else 1) == expected
    )


@for_each(lambda case: case.row.judges and case.is_bounded and not case.multilabel)
def test_compare_calls_the_better_model_better(case):
    (truth, good), (_, bad) = case.rows(0.05), case.rows(0.45)
    result = fm.compare(truth, {"bad": bad, "good": good}, metric=case.name, resamples=200)
    assert str(result).index("good") < str(result).index("bad")  # the leaderboard
    pair = result.pair("good", "bad")
    assert pair.difference == pytest.approx(case.score(truth, good) - case.score(truth, bad))
    assert min(case.sign * pair.low, case.sign * pair.high) > 0
    assert pair.p_value < 0.05


# Multilabel counts do not keep what an interval of an average over labels needs.
@for_each(
    lambda case: not (case.is_count or (case.multilabel and case.form in ("_macro", "_weighted")))
)
def test_the_interval_holds_the_value(case):
    found = case.count(*case.rows()).interval(case.name, resamples=200)
    assert found.value == pytest.approx(case.score(*case.rows()))
    assert case.row.bounds[0] <= found.low <= found.value <= found.high <= case.row.bounds[1]
    assert found.low < found.value < found.high or not case.row.judges  # it may be 1 / classes


@for_each()
@pytest.mark.heavy
def test_the_table_of_slices_has_each_ones_score(case):
    """The small slices lack classes, and leave many values undefined."""
    keys = np.random.default_rng(1).geometric(0.12, ROWS)
    names_a_class = case.kind == "binary" or case.form == "[1]"
    declared = {"labels": list(range(case.classes))}
    # Within an average an undefined class counts as 0, as it does by default in `score`.
    fill = 0 if case.form in ("_macro", "_weighted", "_samples") else np.nan
    for options in [declared] if names_a_class else [declared, {}]:
        truth, pred = case.rows()
        s = fm.Slices(truth, pred, by=keys, multilabel=case.multilabel, **options)
        parts = [case.count(truth[keys == key], pred[keys == key], **options) for key in s]
        expected = [c.score(case.name, zero_division=fill) for c in parts]
        np.testing.assert_allclose(s.table(case.name)[case.name], expected, atol=1e-12)
        assert s.mean(case.name) == pytest.approx(np.nanmean(expected))


@pytest.mark.parametrize(
    ("alias", "name"),
    [
        ("mcc", "matthews_corrcoef"),
        ("mcc[0]", "matthews_corrcoef[0]"),
        ("sensitivity", "recall"),
        ("ppv[0]", "precision[0]"),
        ("npv_macro", "negative_predictive_value_macro"),
        ("fpr", "false_positive_rate"),
        ("fnr", "false_negative_rate"),
        *((f"dice{form}", f"f1{form}") for form in ["", *FORMS["multiclass"]]),
        *((f"iou{form}", f"jaccard{form}") for form in ["", *FORMS["multiclass"]]),
    ],
)
def test_an_alias_has_the_same_value_and_interval(alias, name):
    c = fm.Confusion(*predictions(np.random.default_rng(0), [0, 1], 90))
    assert c.score(alias) == c.score(name)
    assert c.interval(alias) == c.interval(name)


@pytest.mark.parametrize(
    ("name", "of_ones", "of_zeros"),
    [
        ("false_positive_rate", (4, 54), (10, 40)),
        ("false_negative_rate", (10, 40), (4, 54)),
        ("negative_predictive_value", (50, 60), (30, 34)),
        ("selection_rate", (34, 94), (60, 94)),
    ],
)
def test_ratios_by_hand(name, of_ones, of_zeros):
    c = fm.Confusion([1, 1, 0, 0], [1, 0, 1, 0], counts=[30, 10, 4, 50])
    for written, (part, whole) in ((name, of_ones), (f"{name}[0]", of_zeros)):
        found, wilson = c.interval(written), binomtest(part, whole).proportion_ci(method="wilson")
        assert c.score(written) == found.value == pytest.approx(part / whole)
        assert (found.low, found.high) == pytest.approx((wilson.low, wilson.high))
    parts, wholes = np.transpose([of_zeros, of_ones])
    assert c.score(f"{name}_macro") == pytest.approx(np.mean(parts / wholes))
    assert c.score(f"{name}_micro") == pytest.approx(parts.sum() / wholes.sum())
    assert c.score(f"{name}_weighted") == pytest.approx(
        np.average(parts / wholes, weights=[54, 40])
    )


class ScoreCase(Case):
    """The same for a metric on scores, whose answers are probabilities."""

    def __init__(self, metric, form, kind):
        super().__init__("top_k_accuracy" if metric == "top2_accuracy" else metric, form, kind)
        self.row, self.name = ON_SCORES[metric], metric + form

    def logits(self, wrong=0.25):
        truth, _ = super().rows()
        marks = truth if self.multilabel else np.eye(self.classes)[truth]
        logits = np.random.default_rng(1).normal(size=marks.shape) + (marks - 0.5) * (2 - 4 * wrong)
        return truth, logits[:, 1] if self.kind == "binary" else logits

    def rows(self, wrong=0.25):
        truth, logits = self.logits(wrong)
        return truth, softmax(logits, axis=1) if self.kind == "multiclass" else expit(logits)

    def count(self, truth, scores, **options):
        return fm.Scores(truth, scores, multilabel=self.multilabel, **options)


ON_SCORES = {name: row for name, row in METRICS.items() if row.summary}
ON_SCORES["top2_accuracy"] = top_k_metric(2)
GROUPS, WEIGHTS = np.arange(ROWS) // 10, np.random.default_rng(2).uniform(0, 3, ROWS).round()


def for_each_on_scores(*, with_interval=False):
    cases = []
    for metric, row in ON_SCORES.items():
        for kind, forms in FORMS.items():
            has_forms = row.summary is Summary.CURVES and row.average == "binary"
            suits = kind == "multiclass" or row.summary is not Summary.RANKS
            if suits and not (with_interval and row.interval is Method.NONE):
                own = [form for form in forms if form != "_samples"] if has_forms else [""]
                cases += [ScoreCase(metric, form, kind) for form in own]
    return pytest.mark.parametrize("case", cases, ids=repr)


def figures(interval):
    return interval.value, interval.low, interval.high, float(interval.reliable)


@for_each_on_scores()
def test_on_scores_the_value_has_the_same_properties(case):
    test_the_order_of_rows_changes_nothing(case)
    test_weights_and_counts_are_repeats(case)
    good, bad = (case.score(*case.rows(wrong)) for wrong in (0.2, 0.9))
    assert case.row.bounds[0] <= min(good, bad) <= max(good, bad) <= case.row.bounds[1]
    assert case.sign * (good - bad) > 0


@for_each_on_scores()
def test_on_scores_each_slice_has_its_own_value(case):
    (truth, scores), keys = case.rows(), np.arange(ROWS) % 3
    slices = fm.Slices(truth, y_score=scores, by=keys, multilabel=case.multilabel)
    expected = [case.score(truth[keys == key], scores[keys == key]) for key in range(3)]
    np.testing.assert_allclose(slices.table(case.name)[case.name], expected)


@for_each_on_scores(with_interval=True)
@pytest.mark.heavy
def test_on_scores_the_interval_follows_what_each_group_moves(case):
    (truth, scores), step = case.rows(), 1e-3
    found = case.count(truth, scores, groups=GROUPS, sample_weight=WEIGHTS).interval(case.name)
    raised = (WEIGHTS * (1 + step * (at == GROUPS)) for at in range(40))
    moved = [case.score(truth, scores, sample_weight=weights) / step for weights in raised]
    assert found.value == pytest.approx(case.score(truth, scores, sample_weight=WEIGHTS))
    assert found.low < found.value < found.high
    assert found.high - found.low == pytest.approx(4.1 * np.std(moved) * 40**0.5, rel=0.04)


@for_each_on_scores(with_interval=True)
def test_on_scores_repeats_and_logits_leave_the_interval_over_groups(case):
    expected = pytest.approx(figures(case.count(*case.rows(), groups=GROUPS).interval(case.name)))
    for counts in (
        case.count(*case.rows(), groups=GROUPS, counts=np.full(ROWS, 3)),
        case.count(*case.logits(), groups=GROUPS, logits=True),
    ):
        assert figures(counts.interval(case.name)) == expected


@for_each_on_scores(with_interval=True)
@pytest.mark.parametrize(
    "options", [{"groups": GROUPS}, {"groups": GROUPS, "sample_weight": WEIGHTS, "logits": True}]
)
def test_on_scores_compare_gives_a_model_its_own_interval(case, options):
    draw = case.logits if "logits" in options else case.rows
    (truth, good), (_, bad) = draw(0.2), draw(0.45)
    compared = fm.compare(
        truth, {"bad": bad, "good": good}, metric=case.name, multilabel=case.multilabel, **options
    )
    own, pair = case.count(truth, good, **options).interval(case.name), compared.pair("good", "bad")
    assert figures(compared.models["good"]) == pytest.approx(figures(own))
    assert min(case.sign * pair.low, case.sign * pair.high) > 0
