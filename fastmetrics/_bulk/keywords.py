"""Which keywords were given. The parser imports this, so it stays light."""

from collections.abc import Mapping
from typing import Any

Keywords = Mapping[str, Any]


def is_given(keywords: Keywords, name: str) -> bool:
    return keywords.get(name) is not None and keywords[name] is not False


def has_scores(keywords: Keywords) -> bool:
    return is_given(keywords, "score") or is_given(keywords, "class_axis")


def has_tuples(keywords: Keywords) -> bool:
    """Whether the keys of slices are tuples, as they are for a list of columns."""
    return isinstance(keywords.get("by"), list | tuple)
