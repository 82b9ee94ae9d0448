"""`--digits` and `--percent`: their checks, and the metrics that a percentage suits."""

import functools
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from .._base.errors import InvalidParameterError, check_flag, check_integer
from .._metrics.specs import find_any_metric
from .._render.numbers import Notation, written_in

_MOST_DIGITS = 12  # in percent too, a float has that many that mean something


class Digits(NamedTuple):
    """Its fields are the keywords, and the keys in a report's pickle."""

    digits: int | None = None
    percent: bool = False

    @classmethod
    def checked(cls, digits: Any, percent: Any) -> "Digits":
        check_flag("percent", percent)
        if digits is not None:
            digits = check_integer("--digits", digits, 0 if percent else 1)
            if digits > _MOST_DIGITS:
                raise InvalidParameterError(
                    f"--digits is at most {_MOST_DIGITS}; --format json has the full values"
                )
        return cls(digits, bool(percent))

    def applied(self) -> AbstractContextManager[None]:
        return written_in(Notation(self.digits, _is_share if self.percent else None))


@functools.lru_cache
def _is_share(name: str) -> bool:
    try:
        return find_any_metric(name).metric.bounds == (0, 1)
    except ValueError:  # a figure that is no metric, such as n_samples
        return False
