"""What counts remember of where they came from, so that a sum can tell parts that do not fit."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._base.errors import listed, warn
from .._base.types import Array
from .._inputs.labels import values_of
from .._inputs.orders import Orders
from .._inputs.spelling import as_text, number_or_boolean
from .options import Options
from .periods import Periods
from .tallies import Tally

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")
_EMPTY: Mapping[Any, Any] = MappingProxyType({})
_SETTINGS = {
    "threshold": "thresholds",
    "pos_label": "positive classes",
    "where": "filters",
    "missing": "rules for missing predictions",
    "weight": "weights",
}
_MOST_NAMED = 4


class Origin(NamedTuple):
    """Counts of arrays have only `orders`.

    sources
        A fingerprint of each input, as it was counted.
    settings
        By option, the values that it had. There are several only in a sum of unlike parts.
    unlabelled
        The rows that were left out for having no truth, by their slice's key. The key is empty
        where there are no slices, or where a row's slice is not known.
    spellings
        By slicing column and key, how a key that became a number was written, if not so.
    orders
        By the place of a slicing column, the orders that it declared for its keys.
    periods
        How a slicing column of times was cut, if one was.
    """

    sources: frozenset[str] = frozenset()
    settings: Mapping[str, frozenset[str]] = _EMPTY
    unlabelled: Mapping[tuple[Any, ...], int] = _EMPTY
    spellings: Mapping[tuple[str, Any], frozenset[str]] = _EMPTY
    orders: Mapping[int, Orders] = _EMPTY
    periods: Periods | None = None

    def with_orders(self, orders: Mapping[int, Orders]) -> "Origin":
        if not any(orders.values()):
            return self
        declared = {at: own for at, own in orders.items() if own}
        return self._replace(orders=_united([self.orders, declared]))

    def whole(self) -> "Origin":
        """Of the sum over the slices."""
        rows = sum(self.unlabelled.values())
        return Origin(self.sources, self.settings, {(): rows} if rows else {})

    def where(self, place: int, key: Any) -> "Origin":
        """Of the slices that have this key in the column at this place, without that column."""
        unlabelled = {
            own[:place] + own[place + 1 :]: rows
            for own, rows in self.unlabelled.items()
            if own and own[place] == key
        }
        orders = {at - (at > place): each for at, each in self.orders.items() if at != place}
        periods = None
        if self.periods and (at := self.periods.place) != place:
            periods = self.periods._replace(place=at - (at > place))
        return Origin(settings=self.settings, unlabelled=unlabelled, orders=orders, periods=periods)

    def setting(self, option: str) -> str | None:
        """The value that all parts had, if they had one."""
        values = self.settings.get(option, ())
        return next(iter(values)) or None if len(values) == 1 else None


NO_ORIGIN = Origin()


class Part(NamedTuple):
    name: str
    origin: Origin
    options: Options
    tallies: list[Tally]


def positive_setting(pos_label: Any) -> str:
    number = 1 if pos_label is None else number_or_boolean(as_text(pos_label))
    return as_text(pos_label) if number is None else str(int(number))


def threshold_setting(cuts: Array, tally: Tally) -> str:
    """A threshold for each label goes in the order of their names, whatever the columns' order."""
    return ",".join(repr(float(each)) for each in cuts[_by_name(tally, cuts.size)])


def thresholds_in(setting: str, tally: Tally) -> list[float]:
    """In the order of the tally's labels."""
    cuts = np.array(setting.split(","), float)
    return cuts[np.argsort(_by_name(tally, cuts.size))].tolist()


def _by_name(tally: Tally, size: int) -> Array:
    labels = tally.cells.labels
    return np.argsort(labels.astype(str)) if labels.size == size else np.arange(size)


def add_origins(origins: Iterable[Origin]) -> Origin:
    filled = [origin for origin in origins if any(origin)]
    if len(filled) <= 1:
        return filled[0] if filled else NO_ORIGIN
    unlabelled = Counter[tuple[Any, ...]]()
    for origin in filled:
        unlabelled.update(origin.unlabelled)
    return Origin(
        frozenset().union(*(origin.sources for origin in filled)),
        _united(origin.settings for origin in filled),
        unlabelled,
        _united(origin.spellings for origin in filled),
        _united(origin.orders for origin in filled),
        _shared_periods(filled),
    )


def _shared_periods(origins: list[Origin]) -> Periods | None:
    """Raises if they differ, as one name would then stand for different stretches of time."""
    found = list(dict.fromkeys(origin.periods for origin in origins if origin.periods))
    if found[1:]:
        raise ValueError(
            f"some counts are cut into {found[0]}, and others into {found[1]}; count all with the "
            "same --by and --every, on times in one zone"
        )
    return found[0] if found else None


def _united(parts: Iterable[Mapping[Key, frozenset[Value]]]) -> dict[Key, frozenset[Value]]:
    united: dict[Key, frozenset[Value]] = defaultdict(frozenset)
    for part in parts:
        for key, values in part.items():
            united[key] |= values
    return dict(united)


def origin_of_sum(sides: list[tuple[Origin, Options, list[Tally]]]) -> Origin:
    """Of `+`, which warns of sides that do not belong together."""
    names = ("the left side", "the right side")
    for misfit in misfits([Part(name, *side) for name, side in zip(names, sides, strict=False)]):
        warn(misfit)
    return add_origins(origin for origin, _, _ in sides)


def misfits(parts: list[Part]) -> list[str]:
    """A sentence for each way in which the parts of a sum do not belong together."""
    return [*_unlike_settings(parts), *_repeats(parts)]


def _settings_of(part: Part, with_default: bool) -> Mapping[str, Iterable[str]]:
    """Counts of arrays have theirs among their options. `with_default` looks through the labels
    for 1, which is the positive class where none is set."""
    options, own = part.options, {}
    if options.positive.size:
        own["pos_label"] = [positive_setting(options.pos_label())]
    elif with_default and _has_class_one(part):
        own["pos_label"] = [positive_setting(None)]
    if options.threshold.size == 1:
        own["threshold"] = [repr(options.threshold.item())]
    return {**own, **part.origin.settings}


def _has_class_one(part: Part) -> bool:
    if part.options.multilabel or part.options.scoring:  # scores settle their own positive class
        return False
    return any(1 in values_of(tally.cells.labels) for tally in part.tallies)


def _unlike_settings(parts: list[Part]) -> Iterable[str]:
    for noun, each in differing_settings(parts, _SETTINGS).items():
        yield f"The parts were counted with different {noun}, which their sum mixes: {each}."


def differing_settings(parts: list[Part], options: Iterable[str]) -> dict[str, str]:
    """For those of the options in which parts differ: their noun, and which part had what."""
    first_with: dict[str, dict[str, str]] = defaultdict(dict)
    any_is_set = any(part.options.positive.size for part in parts)
    for part in parts:
        for option, values in _settings_of(part, any_is_set).items():
            for value in sorted(values):
                first_with[option].setdefault(value, part.name)
    differing = {}
    for option in options:
        if len(found := first_with[option]) > 1:
            each = [f"{value or 'none'} in {name}" for value, name in found.items()]
            more = ["..."] if each[_MOST_NAMED:] else []
            differing[_SETTINGS[option]] = "; ".join(each[:_MOST_NAMED] + more)
    return differing


def _repeats(parts: list[Part]) -> Iterable[str]:
    first_with: dict[str, int] = {}
    repeats = []
    for at, part in enumerate(parts):
        earliest = min(
            (first_with.setdefault(each, at) for each in part.origin.sources), default=at
        )
        if earliest < at:
            repeats.append((part.name, parts[earliest].name))
    if repeats:
        (later, earlier), others = repeats[0], [name for name, _ in repeats[1:]]
        yield (
            f"Rows count twice: {later} was counted from an input that {earlier} has too, or is a "
            f"copy of it.{f' The same goes for {listed(others)}.' if others else ''}"
        )
