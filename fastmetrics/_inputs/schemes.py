"""What a tag means, and the steps from one tag to the next that each scheme allows."""

import functools
import itertools
import numbers
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._base.errors import InvalidParameterError, shown
from .._base.types import Array
from .tags import Rule, Sentences

ROLES = "OBIELSUM"  # the prefixes; the scan takes the first for what lies around a sentence
_UNTYPED = "_"  # the type of a bare B or I


class Scheme(NamedTuple):
    """Each step is a pattern: the prefixes before, a sign, and the prefixes after.

    The sign is = for tags of one type, / for tags of two, and > for either. * is any prefix.
    """

    prefixes: str
    opens: str  # the second tag starts an entity, unless it carries one on
    joins: str  # the second tag carries the entity on
    closes: str  # an entity that stops between the two is complete


_LENIENT = Scheme(ROLES, "*>BIELSUM", "BIM=IMEL", "*>*")
SCHEMES = {
    "IOB1": Scheme("BIO", "OB>I I/I BI=B", "BI=I", "I>* B>OI B=B"),
    "IOB2": Scheme("BIO", "*>B", "BI=I", "*>*"),
    "IOE1": Scheme("IEO", "*>IE", "I=IE", "I>* E=IE"),
    "IOE2": Scheme("IEO", "*>IE", "I=IE", "E>*"),
    "IOBES": Scheme("BIESO", "*>BS", "BI=IE", "ES>*"),
    "BILOU": Scheme("BILUO", "*>BU", "BI=IL", "LU>*"),
}
# The prefixes that an entity of several tokens cannot do without. IOB1 and IOE1 have none.
_TELLING = {"IOB2": "B", "IOE2": "E", "IOBES": "BE", "BILOU": "BL"}


def scheme_name(scheme: Any) -> str:
    """From a name in any case, or from a class of that name, as seqeval's are."""
    name = scheme.__name__ if isinstance(scheme, type) else scheme
    if not isinstance(name, str) or name.upper() not in SCHEMES:
        raise InvalidParameterError(
            f"scheme must be one of {', '.join(SCHEMES)}, not {shown(scheme)}"
        )
    return name.upper()


@functools.cache
def steps_of(name: str) -> Array:
    """The table that drives the compiled scan."""
    scheme = SCHEMES[name] if name else _LENIENT
    steps = np.zeros((len(ROLES), len(ROLES), 2), np.uint8)
    for effect, bit in _core.SPAN_STEPS.items():
        for pattern in getattr(scheme, effect).replace("*", ROLES).split():
            sign = pattern.strip(ROLES)
            same = {"/": [0], "=": [1], ">": [0, 1]}[sign]
            for before, after in itertools.product(*pattern.split(sign)):
                steps[ROLES.index(before), ROLES.index(after), same] |= bit
    return steps


def split_tag(tag: Any, rule: Rule) -> tuple[str, str] | None:
    """A tag's prefix and type. None for what is no tag under the rule."""
    if not isinstance(tag, str) or not tag:
        return None
    if tag == "." and not rule.scheme:  # conlleval leaves it outside
        return "O", _UNTYPED
    prefix, mark, kind = (
        (tag[-1], tag[-2:-1], tag[:-2]) if rule.suffix else (tag[0], tag[1:2], tag[2:])
    )
    if mark == "_":  # seqeval takes only a hyphen off the type
        kind = tag[:-1] if rule.suffix else tag[1:]
    known = prefix in SCHEMES.get(rule.scheme, _LENIENT).prefixes and mark in ("", "-", "_")
    return (prefix, kind or _UNTYPED) if known else None


def split_tags(sentences: Sentences, rule: Rule) -> list[tuple[str, str]]:
    """For each entry of the dictionary. One that no token has may be anything."""
    column = sentences.tags
    wrong = column.where(lambda tag: split_tag(tag, rule) is None)
    if wrong is not None:
        token = wrong.argmax()
        tag = column.entries[column.values[token]]
        raise ValueError(
            f"{column.name} has {shown(tag)} in {sentences.place(token)}, {_fault(tag, rule)}"
        )
    return [split_tag(tag, rule) or ("O", _UNTYPED) for tag in column.entries]


def _fault(tag: Any, rule: Rule) -> str:
    if isinstance(tag, numbers.Real) and tag == tag:
        return "but a tag is text such as 'B-PER'; entities.confusion reads ids, given tags="
    if not isinstance(tag, str) or not tag:
        return "where a tag is missing; a token outside any entity has the tag 'O'"
    if split_tag(tag, rule._replace(scheme="")):
        prefixes = ", ".join(SCHEMES[rule.scheme].prefixes)
        return f"but {rule.scheme} has only the prefixes {prefixes}; choose the tags' own scheme"
    if split_tag(tag, Rule(suffix=not rule.suffix)):
        first, last = ("prefix", "type") if rule.suffix else ("type", "prefix")
        return f"which has its {first} before its {last}; set suffix to {not rule.suffix}"
    return (
        f"which is neither 'O' nor a type with a prefix, such as "
        f"{'PER-B' if rule.suffix else 'B-PER'!r}; give a bare type the prefix I, and turn "
        "padding into 'O' or ignore it"
    )


def detect_scheme(sides: list[Sentences], suffix: bool) -> str:
    """The strict scheme whose prefixes the first side with any entity has."""
    for side in sides:
        used = side._replace(tags=side.tags.compact())
        prefixes = {prefix for prefix, _ in split_tags(used, Rule("", suffix))} - {"O"}
        if not prefixes:
            continue
        for name, telling in _TELLING.items():
            shows = prefixes <= {"S", "U"} or prefixes >= set(telling)
            if shows and prefixes <= set(SCHEMES[name].prefixes):
                return name
        raise ValueError(
            f"the prefixes in {side.tags.name} ({', '.join(sorted(prefixes))}) do not tell the "
            f"scheme that strict mode needs; pass scheme as one of {', '.join(SCHEMES)}"
        )
    return "IOB2"
