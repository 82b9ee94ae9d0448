"""Which class each score is for. That is known only once the labels are typed, at the end; so a
stream that keeps no rows goes by each entry alone, and is checked then."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._base.errors import counted, listed, shown
from .._base.types import Array, Label
from .._counting import score_columns
from .._counting.counts import Rows
from .._counting.headings import (
    are_places,
    classes_named,
    column_named,
    name_another_order,
    readings,
)
from .._counting.options import Options
from .._inputs.column import Column
from .._inputs.labels import (
    NUMBERS,
    kind_of,
    label_array,
    plain,
    position,
    positions,
    union,
    values_of,
)
from .._inputs.spelling import (
    DECIMAL,
    as_text,
    label_from_text,
    number_or_boolean,
    option_label,
)
from .plan import Plan

# The role of a true label is its column, or beside a single score 1 for positive and 0 for not.
LEFT_OUT = -1
_OPPOSITES = {"True": "False", "TRUE": "FALSE", "true": "false", "+1": "-1"}
_NAME_THEM = "name the class of each column, in order, with --labels"


def classes_among(labels: Array, options: Options) -> Array:
    return options.without_ignored(union([labels, options.labels])[0])


def positive_label(plan: Plan, classes: Array) -> Label:
    label = option_label(1 if plan.pos_label is None else plan.pos_label, classes, "--pos-label")
    numbers = set(map(number_or_boolean, classes[:3].tolist()))
    if plan.pos_label is None and not numbers <= {0, 1, -1}:
        raise ValueError(
            f"the classes are {listed(classes)}; name the one that is scored with --pos-label"
        )
    if classes.size > 1 and position(classes, label) < 0:
        raise ValueError(f"--pos-label is {shown(label)}, but the classes are {listed(classes)}")
    return label


def thresholded_labels(plan: Plan, labels: Array, options: Options) -> tuple[Array, Array, Array]:
    """All labels, where the truth's are among them, and where the negative and the positive are."""
    classes = classes_among(labels, options)
    positive = positive_label(plan, classes)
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


def _declared(plan: Plan, headings: Sequence[str]) -> list[Any]:
    if len(plan.labels) != len(headings):
        raise ValueError(
            f"--score has {counted(len(headings), 'column')}, but --labels names "
            f"{len(plan.labels):,}; {_NAME_THEM}"
        )
    return list(map(plain, plan.labels))


def _indices(headings: Sequence[str]) -> list[str]:
    return list(map(str, range(len(headings))))


def column_classes(plan: Plan, headings: Sequence[str], labels: Array, options: Options) -> Array:
    """The class of each column of scores. `labels` are the true ones."""
    classes = classes_among(labels, options._replace(labels=labels[:0]))
    if plan.labels is not None:
        return _declared_classes(plan, headings, labels, classes)
    if not classes.size:  # every row is ignored, so any names of the labels' kind will do
        indices = np.arange(len(headings))
        return indices if kind_of(labels) == NUMBERS else label_array(_indices(headings))
    found = score_columns.column_classes(headings, len(headings), classes, from_one=True)
    # A file may write the numbers of the columns as text, such as False and True.
    numbered = found.classes[:0] if found.named else classes_named(_indices(headings), classes)
    columns = numbered if numbered.size else found.classes
    if (
        not columns.size
        or (positions(columns, classes) < 0).any()
        or (not found.named and _names_a_class(headings, classes, sorts=not numbered.size))
    ):
        raise _unmatched(classes, headings)
    # Of the columns that only have places, the first class leaves no doubt.
    assumed = not found.named or (are_places(headings) and position(labels, columns[0]) < 0)
    if assumed or found.doubtful:
        plan.notes.add(
            f"The columns of scores are taken to be for {listed(columns)}. If they are not, or if "
            f"these rows lack a class, {_NAME_THEM}."
        )
    return columns


def _declared_classes(plan: Plan, headings: Sequence[str], labels: Array, classes: Array) -> Array:
    declared, known = _declared(plan, headings), {label: label for label in values_of(labels)}
    named = [label_from_text(as_text(name), labels) for name in declared]
    named = [known.get(label, label) for label in named]
    one_kind = len({isinstance(label, str) for label in named}) == 1
    if not (one_kind and len(set(named)) == len(named) and set(named) >= set(values_of(classes))):
        raise _unmatched(classes, declared)
    if name_another_order(headings, named):
        plan.notes.add(
            f"The columns of scores are taken to be for {listed(named)}, as --labels has it, but "
            f"their headings are {listed(headings)}. Reorder one or the other."
        )
    return label_array(named)


def _unmatched(classes: Array, names: Sequence[Any]) -> ValueError:
    lacking = "these rows lack a class, so " if classes.size < len(names) else ""
    mixed = kind_of(classes) == NUMBERS and lacking and not are_places(names)
    return ValueError(
        f"the true classes are {listed(classes)}, but the {len(names):,} columns of scores are "
        f"for {listed(names)}; {lacking}{_NAME_THEM}"
        + (", and pass --label-type text if a class is no number" if mixed else "")
    )


def _names_a_class(headings: Sequence[str], classes: Array, *, sorts: bool) -> bool:
    """Whether the headings plainly name a class, so that no order can be assumed."""
    if are_places(headings):
        return False
    numbers = [label for label in values_of(classes) if number_or_boolean(label) is not None]
    if any(
        reading.column_of(number) is not None
        for reading in readings(headings)[-1:]
        if not are_places(reading.names)
        for number in numbers
    ):
        return True
    words = {word.casefold() for each in headings for word in [each, *re.split(r"[\W_]+", each)]}
    return sorts and any(str(each).casefold() in words for each in values_of(classes))


def _meaning(entry: Any, label_type: str | None) -> Any:
    text = as_text(plain(entry))
    if label_type == "number" and DECIMAL.fullmatch(text):
        text = re.sub(r"^([-+]?)0+(?=[0-9])", r"\1", text)
    number = None if label_type == "text" else number_or_boolean(text)
    return text if number is None else number


def column_by_entry(plan: Plan, headings: Sequence[str]) -> Callable[[Any], int]:
    meaning = functools.partial(_meaning, label_type=plan.label_type)
    roles = {meaning(1 if plan.pos_label is None else plan.pos_label): 1}
    if headings:
        names = _indices(headings) if plan.labels is None else _declared(plan, headings)
        roles = {meaning(name): at for at, name in enumerate(names)}
    named = column_named(headings if plan.labels is None else ())
    ignored = None if plan.ignore is None else meaning(plan.ignore)

    def role(entry: Any) -> int:
        # An empty cell is reported with its place, once all are counted.
        if entry is None or meaning(entry) == ignored:
            return LEFT_OUT
        if (found := named(plain(entry))) is None:
            found = roles.get(meaning(entry), None if headings else 0)
        if found is None:
            raise ValueError(f"no column of scores is named for {shown(entry)}; {_NAME_THEM}")
        return found

    return role


def check_roles(roles: dict[Any, int], plan: Plan, headings: Sequence[str]) -> None:
    """Raises unless each entry was counted in the role that its label has turned out to have."""
    assumed = column_by_entry(plan, headings)
    if wrong := [entry for entry, role in roles.items() if assumed(entry) != role]:
        advice = "spell --pos-label and --ignore as the data does, and pass --label-type"
        raise ValueError(
            f"the scores were binned as they passed, before it was known which class "
            f"{listed(wrong)} is; {_NAME_THEM + ', or ' if headings else ''}{advice}"
        )


def roles_of_rows(truth: Column, role: Callable[[Any], int]) -> Array:
    values = truth.values
    if truth.dictionary is None and values.min() >= 0 and values.max() < values.size:
        entries = range(int(values.max()) + 1) if values.dtype != bool else (False, True)
        codes = values.view(np.uint8) if values.dtype == bool else values
        truth = Column.of_entries(truth.name, codes, entries)  # spares a sort
    truth = truth.compact()  # an entry that no row has need not have a role
    roles = list(map(role, truth.entries))
    return np.array(roles, np.min_scalar_type(-max(roles) - 2)).take(truth.values)


def marked(rows: Rows, role: Callable[[Any], int]) -> Rows:
    """Those that count, with a truth that marks the positive ones or has their true columns."""
    roles = roles_of_rows(rows.truth, role)
    marks = roles.astype(np.int64) if rows.answers[0].ndim > 1 else roles == 1
    rows = rows._replace(truth=Column("--true", marks))
    return rows.only(np.flatnonzero(roles != LEFT_OUT)) if roles.min() == LEFT_OUT else rows
