"""What the headings of columns say about the class of each, in a frame or in a file."""

import functools
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._base.errors import warn
from .._base.types import Array, ArrayLike, Label
from .._inputs.containers import read_label_list
from .._inputs.labels import NO_LABELS, NUMBERS, TEXT, kind_of, label_array, plain, values_of
from .._inputs.spelling import as_number, as_text, number_or_boolean

Headings = tuple[Any, ...]

_GAP = re.compile(r"(?<=\w)[\s_.-]+(?=\w)")
_NUMERAL = re.compile(r"(?i)true|false|(?!-0)[-+]?[0-9][0-9.,e+-]*")  # in p-0, the dash is no sign
_SHORTEST_STEM = 3  # fewer letters turn up in a heading by chance
_POSITIVE = frozenset({"pos", "positive", "yes", "true"})
_NEGATIVE = frozenset({"neg", "negative", "no", "not", "non", "false"})


def headings_of(source: ArrayLike) -> Headings:
    """Empty for anything but a frame."""
    if not hasattr(type(source), "columns"):
        return ()
    names = source.column_names if hasattr(type(source), "column_names") else source.columns
    return tuple(map(plain, names))


def are_places(headings: Sequence[Any]) -> bool:
    """Whether they are 0, 1, 2 and so on, as a frame's are by default."""
    return all(heading in (at, str(at)) for at, heading in enumerate(headings))


def _folded(name: Any) -> int | str:
    """What is left of a name without its case, its separators, and the spelling of its number."""
    text = as_text(name)
    if _NUMERAL.fullmatch(text):
        try:
            return as_number(text)
        except ValueError:
            return text
    return _GAP.sub(" ", text.casefold())


class Reading(NamedTuple):
    """The headings without some of the start and of the end that they all share."""

    names: tuple[str, ...]
    exact: dict[str, int]
    folded: dict[int | str, int | None]  # None where several names fold to one

    def column_of(self, label: Label) -> int | None:
        found = self.exact.get(as_text(label))
        return self.folded.get(_folded(label)) if found is None else found


def _cuts(texts: list[str]) -> list[int]:
    """Where the shared start of the texts may end, which is never within a number."""
    cuts = [0]
    for at, letters in enumerate(zip(*texts, strict=False), 1):
        if len(set(letters)) > 1:
            break
        if not any(text[at - 1 : at + 1].isdigit() for text in texts):
            cuts.append(at)
    return cuts


@functools.lru_cache(maxsize=8)  # each batch of a stream brings the same headings
def _readings(texts: tuple[str, ...]) -> list[Reading]:
    found = []
    cuts = itertools.product(_cuts(list(texts)), _cuts([text[::-1] for text in texts]))
    for start, end in sorted(cuts, key=sum) if texts[1:] else [(0, 0)]:
        names = tuple(text[start : len(text) - end] for text in texts)
        if all(names) and len(set(names)) == len(names):
            folded: dict[int | str, int | None] = {}
            for at, key in enumerate(map(_folded, names)):
                folded[key] = None if key in folded else at
            found.append(Reading(names, {name: at for at, name in enumerate(names)}, folded))
    return found


def readings(headings: Sequence[Any]) -> list[Reading]:
    """The names that the headings may stand for, the longest first: p_cat and p_dog, then _cat
    and _dog, then cat and dog."""
    if not headings or not all(isinstance(name, str | int | float | tuple) for name in headings):
        return []
    return _readings(tuple(_text_of(name).strip() for name in headings))


def _text_of(heading: Any) -> str:
    """A heading of several levels is a tuple."""
    return " ".join(map(str, heading)) if isinstance(heading, tuple) else as_text(heading)


def column_named(headings: Sequence[Any]) -> Callable[[Label], int | None]:
    """Finds the column of one class by itself, where the other classes are not yet known."""
    choices = readings(headings)
    return lambda label: next(
        (at for reading in choices if (at := reading.column_of(label)) is not None), None
    )


def classes_named(headings: Sequence[Any], seen: Array) -> Array:
    """The class of each column, if the headings name all the classes that were seen; else empty.

    The other columns are for the classes that the same reading gives, so a batch may lack some.
    """
    kind, labels = kind_of(seen), values_of(seen)
    # Text sorts '10' before '2', so the default headings of a frame say nothing of text.
    if kind not in (TEXT, NUMBERS) or (
        kind == TEXT and {str, tuple}.isdisjoint(map(type, headings))
    ):
        return NO_LABELS
    for reading in readings(headings) if labels else ():
        known = {reading.column_of(label): label for label in labels}
        if None in known or len(known) < len(labels):
            continue
        spell = _spelling(reading.names, known) if kind == TEXT else _folded
        classes = [known[at] if at in known else spell(n) for at, n in enumerate(reading.names)]
        one_kind = kind == TEXT or not any(isinstance(label, str) for label in classes)
        if one_kind and len(set(classes)) == len(classes):
            if seen.dtype.kind == "b" and set(classes) <= {0, 1}:
                classes = list(map(bool, classes))
            return label_array(classes)
    return NO_LABELS


def _spelling(names: Sequence[str], known: dict[Any, Label]) -> Callable[[str], str]:
    """Writes a name as the classes that were seen are written: p_Cat is for cat beside dog."""
    words: list[Callable[[str], str]] = [
        str,
        *(functools.partial(_GAP.sub, gap) for gap in " _-."),
        lambda name: {0: "false", 1: "true"}.get(_folded(name), name),  # type: ignore[arg-type]
        lambda name: str(_folded(name)),
    ]
    cases: list[Callable[[str], str]] = [str, str.lower, str.upper, str.capitalize, str.title]
    for word, case in itertools.product(words, cases):
        if all(case(word(names[at])) == label for at, label in known.items()):
            return lambda name: case(word(name))
    return str


def seem_to_name(headings: Sequence[Any], seen: Array) -> bool:
    """Whether a heading holds a class, or the start of one, as p_pos does of positive, or
    whether a pair has the positive class first. Short forms in the sorted order leave no doubt."""
    if are_places(headings) or not (choices := readings(headings)):
        return False
    if order := _abbreviated(choices, seen):
        return not are_places(order)
    if len(headings) == 2 and _positive_comes_first(*choices[0].names):
        return True
    column = column_named(headings)
    if any(column(label) is not None for label in values_of(seen)):
        return True
    text = _GAP.sub(" ", ",".join(choices[0].names).casefold())
    words = set(re.findall(r"[^\W_0-9]+|[0-9]+", text))
    stems = tuple(word for word in words if len(word) >= _SHORTEST_STEM)
    names = (str(_folded(label)) for label in values_of(seen))
    return any(
        name in words or name.startswith(stems) or (len(name) >= _SHORTEST_STEM and name in text)
        for name in names
    )


def _abbreviated(choices: list[Reading], seen: Array) -> list[int]:
    """The column of each class, if each starts with just one of the names, as dog with P_d's."""
    if kind_of(seen) != TEXT or seen.size != len(choices[0].names):
        return []
    for reading in choices:
        columns = {name.casefold(): at for at, name in enumerate(reading.names)}
        order = []
        for label in (str(label).casefold() for label in values_of(seen)):
            starts = (label[:end] for end in range(1, len(label) + 1))
            found = [columns[start] for start in starts if start in columns]
            order += found if len(found) == 1 else []
        if len(set(order)) == seen.size:
            return order
    return []


def _positive_comes_first(*pair: str) -> bool:
    first, second = (
        set(map(str.lower, re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name))) for name in pair
    )
    return bool((first - second) & _POSITIVE or (second - first) & _NEGATIVE)


def classes_headed(headings: Sequence[Any], like: Array) -> Array:
    """The whole headings as labels of the kind of `like`, or else as text. Empty if they are not.

    Most frames allow only text as a heading, so "2" heads the scores of the class 2.
    """
    kind = kind_of(like) if like.size else TEXT
    if kind == NUMBERS and all(isinstance(name, str | int | float) for name in headings):
        headings = [number_or_boolean(name) for name in headings]
    elif kind != TEXT or not all(isinstance(name, str) for name in headings):
        return NO_LABELS
    if not headings or None in headings or len(set(headings)) < len(headings):
        return NO_LABELS
    return read_label_list(list(headings), "the columns of y_score")


def name_another_order(headings: Sequence[Any], expected: Sequence[Any]) -> bool:
    """Whether both name the same things in different orders, as p_b, p_a and y_a, y_b do."""
    if len(headings) != len(expected) or are_places(headings) or not (theirs := readings(expected)):
        return False
    for names, reading in itertools.product((theirs[0], theirs[-1]), readings(headings)):
        found = list(map(reading.column_of, names.names))
        if None not in found and len(set(found)) == len(found):
            return not are_places(found)
    return False


def check_order(
    headings: Sequence[Any], expected: Sequence[Any], source: str, name: str = "y_score"
) -> None:
    """Columns go by position, so the same names in another order would swap classes unnoticed."""
    if not headings or len(headings) != len(expected):
        return
    ours, theirs = list(map(str, headings)), list(map(str, expected))  # only pandas has numbers
    if ours == theirs or tuple(headings) == tuple(expected):
        return
    problem = (
        f"in another order than {source}; reorder its columns, or pass an array if they are meant "
        "to go by position"
    )
    if set(headings) == set(expected) or set(ours) == set(theirs):
        raise ValueError(f"the headings of {name} are {problem}")
    if not are_places(expected) and name_another_order(headings, expected):
        warn(f"the headings of {name} seem to name the labels {problem}")
