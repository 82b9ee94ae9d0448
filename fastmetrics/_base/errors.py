"""Exceptions, warnings and the checks of simple options."""

import contextvars
import importlib
import numbers
import sys
import warnings
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

_PACKAGE = __name__.partition(".")[0]
# Unlike a filter of the warnings module, this holds for one thread alone.
warnings_raise = contextvars.ContextVar("warnings_raise", default=False)


class InvalidParameterError(ValueError, TypeError):
    """An option has a wrong type or value. Like scikit-learn's, it is both kinds of error."""


class UndefinedMetricError(ValueError):
    """A metric has no value on these rows, though nothing is wrong with them."""


class UndefinedMetricWarning(UserWarning):
    """A metric has no value on this input."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the line of the user's code that called into the package."""
    if warnings_raise.get():
        raise category(message)
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == _PACKAGE:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_undefined(message: str) -> None:
    # Whoever filters on scikit-learn's class has imported it, so we never need to.
    theirs = sys.modules.get("sklearn.exceptions")
    warn(message, getattr(theirs, "UndefinedMetricWarning", UndefinedMetricWarning))


def optional(module: str, extra: str) -> Any:
    """Imports a module that an extra provides."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        raise ModuleNotFoundError(
            f"this needs {package}: run `pip install {package}`, or install fastmetrics with its "
            f"[{extra}] extra",
            name=package,
        ) from None


def shown(value: object, limit: int = 60) -> str:
    """A value as a message quotes it."""
    if isinstance(value, np.generic):
        value = str(value) if value.dtype.kind in "mM" else value.item()
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def listed(values: Sequence[Any] | np.ndarray[Any, Any], limit: int = 6) -> str:
    more = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(map(shown, values[:limit])) + more


def as_typed(quoted_paths: str) -> str:
    """Without the doubling of backslashes that `repr` does, so that they can be pasted."""
    return quoted_paths.replace("\\\\", "\\")


def counted(number: int | np.integer[Any], noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def check_choice(name: str, value: object, choices: Collection[str | None]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        allowed = ", ".join(map(repr, choices))
        raise InvalidParameterError(f"{name} must be one of {allowed}, not {shown(value)}")


def check_flag(name: str, value: object) -> None:
    if value is not True and value is not False and not isinstance(value, np.bool_):
        raise InvalidParameterError(f"{name} must be True or False, not {shown(value)}")


def check_number(
    name: str, value: Any, low: float, high: float = np.inf, *, strict: bool = False
) -> float:
    """`strict` leaves out both ends of the range."""
    if not isinstance(value, numbers.Real) or not (
        low < float(value) < high if strict else low <= float(value) <= high
    ):
        ends = f"({low:g}, {high:g})" if strict else f"[{low:g}, {high:g}]"
        raise InvalidParameterError(f"{name} must be a number in {ends}, not {shown(value)}")
    return float(value)


def check_integer(name: str, value: Any, low: int) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < low:
        raise InvalidParameterError(
            f"{name} must be an integer of at least {low}, not {shown(value)}"
        )
    return int(value)
