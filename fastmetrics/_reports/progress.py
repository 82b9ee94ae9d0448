"""Lets the command show a progress bar while a report's rows are read."""

import contextlib
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

# Opens the bar, and gives the function that moves it, or None.
PROGRESS_BAR: ContextVar[Callable[[], contextlib.AbstractContextManager[Any]]] = ContextVar(
    "progress_bar", default=contextlib.nullcontext
)
