"""Entities: micro F1 of a tagger"""

from collections.abc import Iterator

import numpy as np
from harness import Race
from seqeval import metrics as seqeval
from seqeval.scheme import IOB2

from fastmetrics import entities

TOKENS = 1_000_000
TYPES = ["LOC", "MISC", "ORG", "PER"]
TAGS = ["O", *(f"{prefix}-{kind}" for kind in TYPES for prefix in "BI")]


def tag_ids() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both sides, and where sentences end. A sixth of the tokens are in entities, as in news."""
    rng = np.random.default_rng(0)
    is_entity, kinds = rng.random(TOKENS) < 0.11, rng.integers(len(TYPES), size=TOKENS)
    lengths = np.where(is_entity, rng.geometric(0.6, TOKENS), 1)
    truth = np.repeat(np.where(is_entity, 2 + 2 * kinds, 0), lengths)
    truth[(np.cumsum(lengths) - lengths)[is_entity]] -= 1
    truth = truth[:TOKENS]
    pred = np.where(rng.random(TOKENS) < 0.03, rng.integers(len(TAGS), size=TOKENS), truth)
    ends = np.cumsum(rng.integers(5, 36, TOKENS // 10))
    return truth, pred, ends[ends < TOKENS]


def race(name: str, *, parsed: bool, over_peer: float | None = None, **options: object) -> Race:
    """Tags that were looked up by id are a few objects; those split from text are one each."""
    *sides, ends = tag_ids()
    t, p = ([[TAGS[at] for at in ids] for ids in np.split(side, ends)] for side in sides)
    if parsed:
        t, p = ([" ".join(tags).split() for tags in side] for side in (t, p))
    return Race(
        name,
        lambda: entities.f1_score(t, p, **options),
        peers={"seqeval": lambda: seqeval.f1_score(t, p, **options)},
        over_peer=over_peer,
    )


def workloads() -> Iterator[Race]:
    yield race("entity F1, 1M tags in lists of strings", parsed=False, over_peer=40)
    yield race("the same, each string an object of its own", parsed=True, over_peer=40)
    yield race("the same, strict IOB2", parsed=True, mode="strict", scheme=IOB2)
