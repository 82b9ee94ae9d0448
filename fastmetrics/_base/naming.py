"""Marks what the package exports."""

from typing import TypeVar

Named = TypeVar("Named")


def public(thing: Named) -> Named:
    """Pickles then refer to it by its public name, so they still open after its file has moved."""
    thing.__module__ = __name__.partition(".")[0]
    return thing
