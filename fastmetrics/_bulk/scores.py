"""Scores in a stream: cut at a threshold as they pass, or held for the curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.errors import listed, shown
from .._base.types import Array, Label
from .._counting.options import Options
from .._inputs.labels import label_array, position, union, values_of
from .._inputs.spelling import number_or_boolean, option_label
from .job import Job
from .subtotals import ScoredRows

_OPPOSITES = {"True": "False", "TRUE": "FALSE", "true": "false", "+1": "-1"}


def positive_label(job: Job, classes: Array) -> Label:
    label = option_label(1 if job.pos_label is None else job.pos_label, classes, "--pos-label")
    numbers = set(map(number_or_boolean, classes[:3].tolist()))
    if job.pos_label is None and not numbers <= {0, 1, -1}:
        raise ValueError(
            f"the classes are {listed(classes)}; name the one that is scored with --pos-label"
        )
    if classes.size > 1 and position(classes, label) < 0:
        raise ValueError(f"--pos-label is {shown(label)}, but the classes are {listed(classes)}")
    return label


def thresholded_labels(job: Job, labels: Array, options: Options) -> tuple[Array, Array, Array]:
    """All labels, where the truth's are among them, and where the negative and the positive are."""
    classes = union([labels, options.labels])[0]
    classes = classes[np.arange(classes.size) != options.place_of_ignored(classes)]
    positive = positive_label(job, classes)
    others = [label for label in values_of(classes) if label != positive]
    if not others and number_or_boolean(positive) == 1:
        others = [_OPPOSITES.get(positive, type(values_of(classes)[0])(0)) if classes.size else 0]
    if len(others) > 1:
        raise ValueError(
            f"a threshold chooses between two classes, but there are {listed(classes)}; add "
            "--pred, or use `fastmetrics threshold`, which sets one class against the rest"
        )
    if not others:
        raise ValueError(
            f"a threshold chooses between two classes, but there are {listed(classes)}; if one did "
            "not occur, list both with --labels"
        )
    both = classes if classes.size == 2 else label_array([others[0], type(others[0])(positive)])
    everything, (old, _) = union([labels, both])
    return everything, old, np.array([position(everything, each) for each in (others[0], positive)])


def gather_scores(
    parts: Sequence[ScoredRows], true_labels: dict[Any, Label], job: Job, classes: Array
) -> tuple[Array, Array, Array | None]:
    """Which rows are positive, their scores and their weights. Only rows whose truth is one of the
    classes are kept, which leaves out the ignored ones."""
    positive = positive_label(job, classes)
    roles = {label: int(label == positive) for label in values_of(classes)}

    def role(entry: object) -> int:
        return roles.get(true_labels.get(entry), -1)

    truths = [part.truth.mapped(role) for part in parts]
    found = np.concatenate([np.array(each.entries, np.int8)[each.values] for each in truths])
    keep = found >= 0 if found.min() < 0 else slice(None)
    weights = [part.weights for part in parts if part.weights is not None]
    scores = np.concatenate([part.scores for part in parts])[keep]
    return found[keep] == 1, scores, np.concatenate(weights)[keep] if weights else None
