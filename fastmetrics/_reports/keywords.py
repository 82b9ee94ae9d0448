"""Checks of a report's keywords, and the formats. The parser imports this, so it stays light."""

import importlib
import re
from typing import Any, Literal, get_args

from .._bulk.keywords import Keywords, is_given

VERSION = importlib.import_module(__name__.partition(".")[0]).__version__
Form = Literal["table", "json", "csv", "markdown", "html", "latex"]
FORMATS = get_args(Form)


def check_known(function: str, keywords: Keywords, known: type) -> None:
    if unknown := sorted(keywords.keys() - known.__annotations__.keys()):
        raise TypeError(f"{function}() got an unexpected keyword argument {unknown[0]!r}")


def refuse_on_counts(source: Any, keywords: Keywords) -> None:
    """Of the keywords, only the positive class can still be chosen."""
    if names := [name for name in keywords if name != "pos_label" and is_given(keywords, name)]:
        raise ValueError(
            f"a {type(source).__name__} holds counts and no rows, so {' and '.join(names)} cannot "
            "apply to it; pass the file or the table itself, or choose such options when you count"
        )


def split_list(text: str) -> list[str]:
    """At commas, except in brackets, as in Cause-Effect(e1,e2), or in double quotes."""
    items = re.findall(r'(?:"[^"]*"|\([^()]*\)|\[[^\[\]]*\]|[^,])+', text)
    return [re.sub(r'(?s)^"(.*)"$', r"\1", item.strip()) for item in items]
