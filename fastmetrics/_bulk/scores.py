"""Scores in a stream: cut at a threshold as they pass, or held for the curves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.errors import listed, shown
from .._base.types import Array, Label
from .._counting.batches import Amounts
from .._counting.tally import Options
from .._inputs.labels import NUMBERS, kind_of, label_array, position, union, values_of
from .._readers.batch import Batch, Coded
from .job import Job
from .label_types import like, retyped


class Held(NamedTuple):
    truth: Coded
    scores: Array
    weights: Array | None

    @classmethod
    def of(cls, batch: Batch, amounts: Amounts) -> "Held":
        """Copies, so that the rest of the batch's memory can go."""
        codes, entries = batch.columns["true0"]
        narrow = Coded(codes.astype(np.min_scalar_type(len(entries))), entries)
        weights = None if amounts.weights is None else amounts.weights.copy()
        return cls(narrow, batch.columns["score"].copy(), weights)


def positive_label(job: Job, classes: Array) -> Label:
    label = like(1 if job.pos_label is None else job.pos_label, classes, "--pos-label")
    if job.pos_label is None and not set(classes[:3].tolist()) <= {0, 1, -1}:
        raise ValueError(
            f"the classes are {listed(classes)}; name the one that is scored with --pos-label"
        )
    if classes.size > 1 and position(classes, label) < 0:
        raise ValueError(f"--pos-label is {shown(label)}, but the classes are {listed(classes)}")
    return label


def thresholded_labels(job: Job, labels: Array, options: Options) -> tuple[Array, Array, Array]:
    """All labels, where the truth's are among them, and where the negative and the positive are."""
    classes = union([labels, options.labels])[0]
    if options.ignore.size:
        classes = classes[np.arange(classes.size) != position(classes, options.ignore[0])]
    positive = positive_label(job, classes)
    others = [label for label in values_of(classes) if label != positive]
    if not others and kind_of(classes) == NUMBERS and positive == 1:
        others = [type(values_of(classes)[0])(0) if classes.size else 0]
    if len(others) > 1:
        raise ValueError(
            f"a threshold chooses between two classes, but there are {listed(classes)}; add "
            f"--pred, "
            "or use `fastmetrics threshold`, which sets one class against the rest"
        )
    if not others:
        raise ValueError(
            f"a threshold chooses between two classes, but there are {listed(classes)}; if one did "
            "not occur, list both with --labels"
        )
    both = classes if classes.size == 2 else label_array([others[0], type(others[0])(positive)])
    everything, (old, _) = union([labels, both])
    return everything, old, np.array([position(everything, each) for each in (others[0], positive)])


def gathered(
    held: Sequence[Held], job: Job, labels: Array, ignore: Array
) -> tuple[Array, Array, Array | None]:
    """Which rows are positive, their scores and their weights. `labels` are the true classes."""
    wanted = [positive_label(job, labels), *values_of(ignore)]

    def role(entry: object) -> int:
        try:
            typed = retyped(
                [entry], "number" if kind_of(labels) == NUMBERS else "text", from_files=True
            )[0]
        except ValueError:  # in a dictionary, but in no row
            return -1
        return wanted.index(typed) if typed in wanted else -1

    roles = np.concatenate(
        [np.array(list(map(role, part.truth.entries)), np.int8)[part.truth.codes] for part in held]
    )
    keep = roles != 1 if ignore.size else slice(None)
    weights = [part.weights for part in held if part.weights is not None]
    scores = np.concatenate([part.scores for part in held])[keep]
    return roles[keep] == 0, scores, np.concatenate(weights)[keep] if weights else None
