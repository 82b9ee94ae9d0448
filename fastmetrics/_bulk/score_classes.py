"""Which class each score is for. That is known only once the labels are typed, at the end; so a
stream that keeps no rows goes by each entry alone, and is checked then."""

import functools
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._base.errors import counted, listed, shown
from .._base.types import Array, Label
from .._counting.options import Options
from .._inputs.labels import label_array, plain, position, union, values_of
from .._inputs.spelling import (
    DECIMAL,
    as_text,
    label_from_text,
    number_or_boolean,
    option_label,
)
from .job import Job

# The role of a true label is its column, or beside a single score 1 for positive and 0 for not.
LEFT_OUT = -1
_OPPOSITES = {"True": "False", "TRUE": "FALSE", "true": "false", "+1": "-1"}
_NAME_THEM = "name the class of each column, in order, with --labels"


def classes_among(labels: Array, options: Options) -> Array:
    classes = union([labels, options.labels])[0]
    return classes[np.arange(classes.size) != options.place_of_ignored(classes)]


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
    classes = classes_among(labels, options)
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


def _namings(job: Job, headings: Sequence[str]) -> list[Sequence[Any]]:
    """What the columns may be for, the most certain first. A list's headings are its places."""
    if job.labels is not None:
        if len(job.labels) != len(headings):
            raise ValueError(
                f"--score has {counted(len(headings), 'column')}, but --labels names "
                f"{len(job.labels):,}; {_NAME_THEM}"
            )
        return [list(map(plain, job.labels))]
    # Headings such as p_cat and p_dog, or cat_score and dog_score, share a word.
    words = [re.findall(r"[^\W_0-9]+|[0-9]+|.", each, re.DOTALL) for each in headings]
    start, end = _shared(words), _shared([each[::-1] for each in words])
    bare = ["".join(each[start : len(each) - end]) for each in words]
    return [headings, bare, range(len(headings))]


def _shared(lists: list[list[str]]) -> int:
    """How many first items all have in common."""
    alike = (len(set(items)) == 1 for items in zip(*lists, strict=False))
    return len(list(itertools.takewhile(bool, alike)))


def column_classes(job: Job, headings: Sequence[str], labels: Array, options: Options) -> Array:
    """The class of each column of scores. `labels` are the true ones."""
    classes = classes_among(labels, options._replace(labels=labels[:0]))
    known = {label: label for label in values_of(labels)}
    for at, naming in enumerate(namings := _namings(job, headings)):
        named = [label_from_text(as_text(name), labels) for name in naming]
        named = [known.get(label, label) for label in named]
        strays = [label for label in values_of(classes) if label not in named]
        one_kind = len({isinstance(label, str) for label in named}) == 1
        if not strays and one_kind and len(set(named)) == len(named):
            # Only a list's places, with the first class seen, leave no doubt.
            in_doubt = at == 2 or (job.labels is None and not job.score[1:] and 0 not in known)
            if in_doubt and classes.size:
                job.form.notes.add(f"The columns of scores are taken to be for {listed(named)}.")
            return label_array(named)
        by_place = list(map(str, naming)) == list(map(str, range(len(headings))))
        if not namings[1:] or (at and len(strays) < classes.size and not by_place):
            break
    else:
        if classes.size == len(headings) and not _names_a_class(job, headings, classes):
            job.form.notes.add(f"The columns of scores are taken to be for {listed(classes)}.")
            return classes
    names = job.labels if job.labels is not None else headings
    raise ValueError(
        f"the true classes are {listed(classes)}, but the {len(headings):,} columns of scores are "
        f"for {listed(list(names))}; {_NAME_THEM}"
    )


def _names_a_class(job: Job, headings: Sequence[str], classes: Array) -> bool:
    """Then the headings say something of the order, which sorting may contradict."""
    words = {word for each in headings for word in [each, *re.split(r"[\W_]+", each)]}
    folded = {word.casefold() for word in words}
    return len(job.score) > 1 and any(str(each).casefold() in folded for each in values_of(classes))


def _meaning(entry: Any, label_type: str | None) -> Any:
    text = as_text(plain(entry))
    if label_type == "number" and DECIMAL.fullmatch(text):
        text = re.sub(r"^([-+]?)0+(?=[0-9])", r"\1", text)
    number = None if label_type == "text" else number_or_boolean(text)
    return text if number is None else number


def role_by_entry(job: Job, headings: Sequence[str]) -> Callable[[Any], int]:
    meaning = functools.partial(_meaning, label_type=job.label_type)
    roles = {meaning(1 if job.pos_label is None else job.pos_label): 1}
    if headings:
        namings = _namings(job, headings)[::-1]
        roles = {meaning(name): at for naming in namings for at, name in enumerate(naming)}
    if job.ignore is not None:
        roles[meaning(job.ignore)] = LEFT_OUT

    def role(entry: Any) -> int:
        if entry is None:  # reported with its place, once all are counted
            return LEFT_OUT
        if (found := roles.get(meaning(entry), None if headings else 0)) is None:
            raise ValueError(f"no column of scores is named for {shown(entry)}; {_NAME_THEM}")
        return found

    return role


def check_roles(roles: dict[Any, int], job: Job, headings: Sequence[str]) -> None:
    """Raises unless each entry was counted in the role that its label has turned out to have."""
    assumed = role_by_entry(job, headings)
    if wrong := [entry for entry, role in roles.items() if assumed(entry) != role]:
        advice = "spell --pos-label and --ignore as the data does, and pass --label-type"
        raise ValueError(
            f"the scores were binned as they passed, before it was known which class "
            f"{listed(wrong)} is; {_NAME_THEM + ', or ' if headings else ''}{advice}"
        )
