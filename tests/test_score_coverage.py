"""How often the intervals of metrics on scores hold the truth. Each trial is a slice."""

import functools
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import expit, softmax

import fastmetrics as fm
from fastmetrics._counting.ordered import OrderedCounts
from fastmetrics._metrics.specs import find_score_metric
from fastmetrics._statistics.estimate import estimate
from fastmetrics._statistics.intervals import Resampling

pytestmark = pytest.mark.filterwarnings("ignore:.*(undefined|no positives)")

BINARY = ("roc_auc", "average_precision", "log_loss", "brier_score")
AVERAGES = ("roc_auc_macro", "roc_auc_weighted", "roc_auc_micro", "average_precision_macro")
MULTILABEL = (*AVERAGES, "average_precision_micro", "log_loss", "brier_score")
MULTICLASS = (*AVERAGES, "log_loss", "brier_score", "top2_accuracy")


class Source(NamedTuple):
    """Rows whose true class scores `gap` standard deviations above the others."""

    rows: int
    gap: float
    share: float = 0.5  # of positives
    classes: int = 1
    multilabel: bool = False
    groups: int = 0  # they differ in how hard they are, and in their classes
    unequal: bool = False
    weighted: bool = False
    boldness: float = 1.0  # above 1, the model is too sure of itself
    logits: bool = False

    def __str__(self):
        changed = [
            f"{k}={v}" for k, v in self._asdict().items() if self._field_defaults.get(k) != v
        ]
        return ",".join(changed)

    @property
    def names(self):
        if self.classes == 1:
            return BINARY
        if not self.groups:
            return ("log_loss", "average_precision[0]", "top2_accuracy")
        return MULTILABEL if self.multilabel else MULTICLASS

    def draw(self, rng, trials):
        """The truth, the scores, each row's group, and each row's trial."""
        units = self.groups or self.rows
        sizes = np.full(trials * units, self.rows // units)
        if self.unequal:
            sizes = np.ceil(sizes * rng.lognormal(-0.32, 0.8, sizes.size)).astype(int)
        groups, width = np.arange(sizes.size).repeat(sizes), self.classes
        spread = 0.3 if units < self.rows else 0.0
        gaps = self.gap * rng.lognormal(0, spread, (sizes.size, 1))[groups]
        odds = np.linspace(0.5, -0.5, width) if width > 1 else np.zeros(1)
        leaning = odds + rng.normal(0, 2 * spread, (sizes.size, width))[groups]
        exclusive, prior = width > 1 and not self.multilabel, np.log(self.share / (1 - self.share))
        if exclusive:
            truth = (leaning + rng.gumbel(size=leaning.shape)).argmax(axis=1)
            marks = truth[:, None] == np.arange(width)
        else:
            truth = marks = rng.random(leaning.shape) < expit(prior + leaning)
        seen = rng.normal(size=marks.shape) + gaps * marks
        scores = self.boldness * (self.gap * seen - self.gap**2 / 2 + odds + prior)
        if not self.logits:
            scores = softmax(scores, axis=1) if exclusive else expit(scores)
        if width == 1:
            truth, scores = truth[:, 0].astype(int), scores[:, 0]
        return truth, scores, groups % units, groups // units

    @property
    def options(self):
        labels = list(range(self.classes)) if self.classes > 1 else None
        return {"multilabel": self.multilabel, "logits": self.logits, "labels": labels}


@functools.cache
def true_values(source, rows):
    """Neither the sizes of groups nor the weights depend on the scores, so both can be left out."""
    truth, scores, _, _ = source.draw(np.random.default_rng(1), rows // source.rows)
    return fm.Scores(truth, scores, **source.options).scores(*source.names)


def simulate(source, trials, rows):
    """For each metric: whether each trial held the truth, and whether it was called reliable."""
    rng, found = np.random.default_rng(0), {name: [] for name in source.names}
    clustered = 0 < source.groups < source.rows
    plain = source._replace(
        rows=100, groups=source.groups and (50 if clustered else 100), unequal=False, weighted=False
    )
    values = true_values(plain, rows // source.classes)
    for _ in range(trials // 100):
        truth, scores, groups, by = source.draw(rng, 100)
        counts = fm.Slices(
            truth,
            y_score=scores,
            by=by,
            groups=groups if source.groups else None,
            sample_weight=rng.uniform(0.2, 3, by.size) if source.weighted else None,
            max_bins=None,
            **source.options,
        )._as_counts()
        for each in estimate(
            [find_score_metric(name) for name in source.names],
            OrderedCounts(counts.tally, counts.options),
            slices=100,
            resampling=Resampling(0.95, 0, 0),
        ):
            value = values[each.spec.name]
            found[each.spec.name].append(
                [(each.low <= value) & (value <= each.high), each.reliable]
            )
    return {name: np.hstack(parts) for name, parts in found.items()}


SOURCES = [
    Source(30, 1),
    Source(100, 1),
    Source(2000, 1),
    Source(100, 3),
    Source(400, 3),
    Source(2000, 3),
    Source(1000, 4.6),
    Source(400, 1.5, share=0.05),
    Source(3000, 1.5, share=0.02),
    Source(3000, 3, share=0.02),
    Source(400, 2, boldness=4, logits=True),
    Source(300, 1.5, classes=4),
    Source(1000, 3, classes=4, logits=True),
    Source(400, 1.5, groups=8),
    Source(400, 1.5, groups=20),
    Source(400, 1.5, groups=20, unequal=True),
    Source(1000, 1.5, groups=200),
    Source(1000, 1.5, groups=200, unequal=True),
    Source(1000, 1.5, groups=50, unequal=True, weighted=True),
    Source(2000, 3, groups=100, unequal=True),
    Source(2000, 1.5, share=0.03, groups=100, unequal=True),
    Source(60, 1.5, classes=4, groups=60),
    Source(400, 1.5, classes=4, groups=400),
    Source(600, 1.5, classes=4, groups=30),
    Source(1000, 2.5, classes=4, groups=100, unequal=True, logits=True),
    Source(600, 2, classes=15, groups=600),
    Source(500, 1.5, share=0.2, classes=4, multilabel=True, groups=500),
    Source(600, 2, share=0.2, classes=4, multilabel=True, groups=60, unequal=True, weighted=True),
]


def check(source, trials, rows):
    slack = 2 * np.sqrt(0.05 * 0.95 / trials)  # for the luck of the simulation
    for name, (held, reliable) in simulate(source, trials, rows).items():
        coverage = held[reliable].mean() if reliable.any() else np.nan
        misled = np.mean(reliable & ~held)
        print(f"{source} {name}: all {held.mean():.1%}, unmarked {reliable.mean():.0%}", end=" ")
        print(f"of which {coverage:.1%}, misled {misled:.1%}")
        # Where many are marked, those that are not are the samples that came out worst.
        assert misled <= 0.07 + slack, name
        assert reliable.mean() < 0.9 or 0.93 - slack <= coverage <= 0.97 + slack, name


@pytest.mark.heavy
@pytest.mark.parametrize("source", SOURCES, ids=str)
def test_unmarked_intervals_cover(source):
    check(source, trials=1000, rows=4_000_000)


@pytest.mark.parametrize("source", [Source(200, 1), Source(200, 1, groups=40)], ids=str)
def test_unmarked_intervals_cover_in_a_few_trials(source):
    check(source, trials=300, rows=200_000)
