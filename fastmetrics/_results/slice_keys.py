"""The dict behind `Slices`: its keys are sorted, and a time is found in any spelling."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from .._counting.running import LOCK
from .._inputs.keys import instant_of
from .._inputs.labels import in_order

Value = TypeVar("Value")


def _in_key_order(method: Callable[..., Any]) -> Any:
    """New keys are sorted only once the order shows: to sort at each batch would be quadratic."""

    def ordered(self: "SliceKeys[Any]") -> Any:
        with LOCK:
            if not self._sorted:
                # Each key moves to the end, all within one call, so that Ctrl-C can lose none.
                keys = in_order(dict.keys(self))
                dict.update(self, zip(keys, map(super(SliceKeys, self).pop, keys), strict=True))
                self._sorted = True
        return method(self)

    return ordered


def _finding_times(method: Callable[..., Any]) -> Any:
    def finding(self: "SliceKeys[Any]", key: Any, *rest: Any) -> Any:
        return method(self, key if dict.__contains__(self, key) else self._spelled([key])[0], *rest)

    return finding


def _noting_times(method: Callable[..., Any]) -> Any:
    def noting(self: "SliceKeys[Any]", key: Any, *rest: Any) -> Any:
        self._note_times([key])
        return method(self, key, *rest)

    return noting


def _index_times(times: dict[Any, set[Any]], keys: Iterable[Any]) -> None:
    for key in keys:
        if instant := instant_of(key):
            times.setdefault(instant, set()).add(key)


class SliceKeys(dict[Any, Value]):
    # The keys that each time has had, from the first time that is looked up. Some may be gone.
    _times: dict[Any, set[Any]] | None = None
    _sorted = True

    def _spelled(self, keys: list[Any]) -> list[Any]:
        """With each time spelled as the key that it is already here under."""
        lacking = {key: instant_of(key) for key in keys if not dict.__contains__(self, key)}
        if not any(lacking.values()):
            return keys
        with LOCK:
            if (times := self._times) is None:
                times = {}
                _index_times(times, dict.keys(self))
                self._times = times

            def spelled(key: Any) -> Any:
                known = times.get(lacking.get(key), ())
                return max((k for k in known if dict.__contains__(self, k)), key=str, default=key)

            return list(map(spelled, keys))

    def _note_times(self, keys: Iterable[Any]) -> None:
        """Of keys that are about to come in."""
        if self._times is not None:
            _index_times(self._times, keys)

    if not TYPE_CHECKING:  # their types are those of dict's own
        __iter__, __reversed__ = _in_key_order(dict.__iter__), _in_key_order(dict.__reversed__)
        keys, values = _in_key_order(dict.keys), _in_key_order(dict.values)
        items, popitem = _in_key_order(dict.items), _in_key_order(dict.popitem)
        __repr__ = _in_key_order(dict.__repr__)
        __getitem__ = _finding_times(dict.__getitem__)
        __delitem__, __contains__ = (
            _finding_times(dict.__delitem__),
            _finding_times(dict.__contains__),
        )
        __setitem__, setdefault = _noting_times(dict.__setitem__), _noting_times(dict.setdefault)
        get, pop = _finding_times(dict.get), _finding_times(dict.pop)
