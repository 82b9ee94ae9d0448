"""`Slices`: the counts of each group of rows that share a key."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack, cast, overload

import numpy as np

from .._base.errors import InvalidParameterError, check_choice, counted, listed, shown, warn
from .._base.files import StrPath
from .._base.naming import public
from .._base.types import ArrayLike, Label, MaxBins, ZeroDivision
from .._counting.arranged import Arranged
from .._counting.counts import Counts
from .._counting.groups import group_keys
from .._counting.labels.batches import tally_batch
from .._counting.options import Options, merge_options, read_options
from .._counting.origin import NO_ORIGIN, origin_of_sum
from .._counting.running import LOCK, Accumulator, run_to_the_end
from .._counting.scores.batches import for_scores, read_score_options, tally_scores
from .._counting.slicing import (
    Parts,
    key_axes,
    moved_slices,
    number_slices,
    with_images,
    with_keys_repeated,
)
from .._counting.tallies import Tally, as_slice
from .._inputs.containers import read_numbers
from .._inputs.keys import has_columns, instant_of, read_key_columns
from .._inputs.labels import in_order, object_array
from .._metrics.named import Named, find_metric, find_score_metric
from .._render.markup import as_html
from .._render.report import slices_blocks
from .._render.terminal import as_plain_text
from .._statistics.intervals import Interval, Resampling
from .._statistics.slices import (
    interval_over_rows,
    interval_over_slices,
    mean_of_defined,
    slices_are_the_sample,
    warned_values,
)
from .._storage import loading, saving
from .._summaries.slices import summarise_slices
from .confusion import Confusion
from .counted import Counted
from .scores import Scores

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    # Any until a first batch shows which it is.
    Value = TypeVar("Value", bound=Counted, default=Any)
else:
    Value = Any

_PRINTED_SLICES = 50
_BARE_KEY = "slice"


class _Batch(TypedDict, total=False):
    by: ArrayLike
    sample_weight: ArrayLike
    counts: ArrayLike
    groups: ArrayLike


class _Given(_Batch, total=False):
    labels: ArrayLike
    ignore: Label
    multilabel: bool | None
    pos_label: Label
    class_axis: int | None
    threshold: ArrayLike
    logits: bool
    max_bins: MaxBins


def _class_of(options: Options) -> type[Counted]:
    return Confusion if options.has_predictions else Scores


def _find(
    names: Iterable[str], options: Options, pos_label: Label, zero_division: ZeroDivision
) -> list[Named]:
    if options.scoring and pos_label is not None:
        raise InvalidParameterError("pos_label says how scores are counted, so pass it to Slices")
    find = find_metric if options.has_predictions else find_score_metric
    return [find(name).filling(zero_division) for name in names]


def _images_to_a_key(snapshot: Counts, keys: int, counts: ArrayLike) -> str:
    """`Options.images` for a batch that came with so many keys. A key is an image's if it stands
    for more than one element."""
    rows = snapshot.tally.fates.amounts.sum()
    if counts is None:
        by_image = rows > keys
    else:  # an image has a count for each element, or its elements share one
        repeats = read_numbers(counts, "counts")
        by_image = repeats.size > keys or rows > repeats.sum(dtype=np.int64)
    return "" if not by_image else "one" if snapshot.slices == keys else "several"


def _in_key_order(method: Callable[..., Any]) -> Any:
    """New keys are sorted only once the order shows: to sort at each batch would be quadratic."""

    def ordered(self: "Slices") -> Any:
        with LOCK:
            if not self._sorted:
                # Each key moves to the end, all within one call, so that Ctrl-C can lose none.
                keys = in_order(dict.keys(self))
                dict.update(self, zip(keys, map(super(Slices, self).pop, keys), strict=True))
                self._sorted = True
        return method(self)

    return ordered


def _finding_times(method: Callable[..., Any]) -> Any:
    def finding(self: "Slices", key: Any, *rest: Any) -> Any:
        return method(self, key if dict.__contains__(self, key) else self._spelled([key])[0], *rest)

    return finding


def _noting_times(method: Callable[..., Any]) -> Any:
    def noting(self: "Slices", key: Any, *rest: Any) -> Any:
        self._note_times([key])
        return method(self, key, *rest)

    return noting


def _index_times(times: dict[Any, set[Any]], keys: Iterable[Any]) -> None:
    for key in keys:
        if instant := instant_of(key):
            times.setdefault(instant, set()).add(key)


@public
class Slices(dict[Any, Value]):
    """A dict from each key to the `Confusion` of its rows, all counted in one pass.

    y_score
        In the place of `y_pred`. The values are then `Scores`, and its options apply.
    by
        A key for each row, or for each entry of the first axis, as for the images of masks. A dict
        of such arrays gives tuples as keys. A null is the key None. A time becomes text, and is
        also found by its timestamp.

    The other options are those of `Confusion`. `table`, `mean` and `total` describe the dict as it
    stands, after any change to it or to its values.
    """

    # The keys that each time has had, from the first time that is looked up. Some may be gone.
    _times: dict[Any, set[Any]] | None = None
    _origin = NO_ORIGIN

    @overload
    def __init__(
        self: "Slices[Confusion]", y_true: ArrayLike, y_pred: ArrayLike, **given: Unpack[_Given]
    ) -> None: ...
    @overload
    def __init__(
        self: "Slices[Scores]", y_true: ArrayLike, *, y_score: ArrayLike, **given: Unpack[_Given]
    ) -> None: ...
    @overload
    def __init__(self, y_true: Mapping[Any, Value] = ..., **given: Unpack[_Given]) -> None: ...
    def __init__(
        self,
        y_true: ArrayLike = None,
        y_pred: ArrayLike = None,
        *,
        y_score: ArrayLike = None,
        by: ArrayLike = None,
        sample_weight: ArrayLike = None,
        counts: ArrayLike = None,
        groups: ArrayLike = None,
        labels: ArrayLike = None,
        ignore: Label = None,
        multilabel: bool | None = None,
        pos_label: Label = None,
        class_axis: int | None = None,
        threshold: ArrayLike = None,
        logits: bool = False,
        max_bins: MaxBins = "auto",
    ) -> None:
        self._declared = read_options(labels, ignore, multilabel, class_axis, threshold, pos_label)
        scoring = (pos_label, labels, ignore, multilabel, class_axis, logits, max_bins)
        if (logits, max_bins) != (False, "auto"):
            if threshold is not None:
                raise InvalidParameterError(
                    "logits and max_bins are for y_score, and threshold is for y_pred"
                )
            self._declared = read_score_options(*scoring)
        self._accumulator, self._numbered = Accumulator(self._declared), 0
        self._by: tuple[str, ...] = ()
        self._tuples, self._sorted = False, True
        if any(given is not None for given in (y_pred, y_score, by, sample_weight, counts, groups)):
            self._count(
                y_true,
                y_pred,
                y_score=y_score,
                by=by,
                sample_weight=sample_weight,
                counts=counts,
                groups=groups,
            )
        elif y_true is not None:  # as libraries rebuild a dict of any class
            try:
                dict.update(self, y_true)
            except (TypeError, ValueError):
                raise InvalidParameterError("pass y_true, y_pred and by=, or a dict") from None

    @classmethod
    def _of(cls, snapshot: Counts, *, tuples: bool) -> "Slices":
        slices = cls()
        slices._declared = with_images(snapshot.options, "")
        slices._add_snapshot(snapshot, tuples)
        slices._origin = snapshot.origin
        return slices

    @overload  # type: ignore[override]
    def update(self, mapping: Mapping[Any, Value] | Iterable[tuple[Any, Value]], /) -> None: ...
    @overload
    def update(self, y_true: ArrayLike, y_pred: ArrayLike, **batch: Unpack[_Batch]) -> Self: ...
    @overload
    def update(self, y_true: ArrayLike, *, y_score: ArrayLike, **batch: Unpack[_Batch]) -> Self: ...
    def update(self, *arguments: Any, **options: Any) -> Any:
        """`update(y_true, y_pred, by=keys)` adds a batch, with any `y_score`, `sample_weight` and
        `counts`, and returns self. A refused batch changes nothing. `update(mapping)` is dict's."""
        if len(arguments) > 1 or not all(isinstance(v, Counted) for v in options.values()):
            return self._count(*arguments, **options)
        more = dict(*arguments, **options)
        self._note_times(more)
        return dict.update(self, more)

    def __ior__(self, other: Any) -> Self:  # type: ignore[override, misc]
        self.update(other)
        return self

    def _count(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike = None,
        *,
        y_score: ArrayLike = None,
        by: ArrayLike = None,
        sample_weight: ArrayLike = None,
        counts: ArrayLike = None,
        groups: ArrayLike = None,
    ) -> "Slices":
        if by is None:
            raise InvalidParameterError("pass by=, a key for each row; or use Confusion")
        columns, tuples = read_key_columns(by, "by", _BARE_KEY), has_columns(by)
        if tuples and set(columns) == set(self._by):
            columns = {name: columns[name] for name in self._by}
        keys = dict(zip(key_axes(len(columns)), columns.values(), strict=True))
        keys |= group_keys(groups)
        options = self._accumulator.options if self else self._declared
        if y_score is not None and y_pred is not None:
            raise InvalidParameterError("y_score goes without y_pred")
        if y_score is not None and not self:
            options = for_scores(options)
        if (y_score is None) != (options.scoring is None):
            wanted = "y_pred" if options.scoring is None else "y_score="
            raise InvalidParameterError(f"these slices and their options take {wanted}")
        count, answers = (tally_batch, y_pred) if y_score is None else (tally_scores, y_score)
        tally, options = count(y_true, answers, sample_weight, counts, options, keys)
        snapshot = number_slices(tally, options, list(columns))
        images = _images_to_a_key(snapshot, max(c.values.size for c in columns.values()), counts)
        self._add_snapshot(snapshot._replace(options=with_images(options, images)), tuples)
        return self

    def _add_snapshot(self, snapshot: Counts, tuples: bool) -> None:
        columns = [column.tolist() for column in snapshot.keys]
        keys = list(zip(*columns, strict=True)) if tuples else columns[0]
        self._add(keys, snapshot.tally, snapshot.options, snapshot.by, tuples)

    def _add(
        self, keys: list[Any], tally: Tally, options: Options, by: tuple[str, ...], tuples: bool
    ) -> None:
        """The tally's slices are numbered as `keys` lists them."""
        with LOCK:
            if self and self._by and by and (tuples != self._tuples or (tuples and by != self._by)):
                raise ValueError(
                    f"slices by {listed(by)} do not add to slices by {listed(self._by)}"
                )
            declared = for_scores(self._declared) if options.scoring else self._declared
            shared = self._accumulator if self else Accumulator(declared)
            make = _class_of(options)._of
            first = self._numbered if self else 0
            numbers, new, sums = np.arange(len(keys)), keys, []
            if self:
                keys = self._spelled(keys)
                values: list[Any] = [dict.get(self, key) for key in keys]
                new = [key for key, value in zip(keys, values, strict=True) if value is None]
                is_new, numbers = np.array([v is None for v in values], bool), self._numbers(values)
                numbers[is_new] = first + np.arange(len(new))
                options = options if is_new.all() else with_keys_repeated(options)
                if apart := np.flatnonzero(numbers < 0).tolist():  # values with counts of their own
                    parts = Parts(tally, options)
                    more = {at: make(Accumulator(options, parts[at])) for at in apart}
                    sums = [(values[at], values[at] + more[at]) for at in apart]
            grown = shared.after_adding(moved_slices(tally, numbers, options), options, "y_true")
            numbered, in_order_still = first + len(new), self._sorted and not (self and new)
            naming = (by, tuples) if not self._by or (by and not self) else (self._by, self._tuples)
            made = list(map(make, itertools.repeat(shared), range(first, numbered)))
            self._note_times(new)

            def take_effect() -> None:
                vars(shared).update(grown)
                for value, total in sums:
                    value._accumulator, value._slice = total._accumulator, None
                self._accumulator, self._numbered, self._declared = shared, numbered, declared
                self._sorted, (self._by, self._tuples) = in_order_still, naming
                dict.update(self, zip(new, made, strict=True))

            run_to_the_end(take_effect)

    def _numbers(self, values: Iterable[Any]) -> np.ndarray[Any, Any]:
        """Each value's slice of the shared accumulator, or -1 if its counts lie elsewhere."""
        shared = self._accumulator
        found = [v._slice if getattr(v, "_accumulator", None) is shared else -1 for v in values]
        return np.array(found, np.int64)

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

    def _tally(self) -> tuple[list[Any], Tally, Options]:
        """The keys, and the counts with a slice for each, as the dict now stands."""
        with LOCK:
            keys, values, shared = list(self), list(self.values()), self._accumulator
            numbers, places = self._numbers(values), np.full(self._numbered + 1, -1)
            places[numbers] = np.arange(numbers.size)
            places[-1] = -1
            options = shared.options
            tally = moved_slices(shared.arranged().tally, places[:-1], options)
            apart = np.flatnonzero(places[numbers] != np.arange(numbers.size)).tolist()
        if not apart:
            return keys, tally, options
        total = Accumulator(options if tally.fates.size else Options(), tally)
        for at in apart:
            if not isinstance(values[at], Counted):
                raise TypeError(f"the value of {shown(keys[at])} is not a Confusion or Scores")
            arranged = values[at]._arranged
            total.add(as_slice(arranged.tally, at), arranged.options, f"slice {shown(keys[at])}")
        return keys, total.arranged().tally, total.options

    def _snapshot(self) -> Counts:
        keys, tally, options = self._tally()
        by = self._by or (_BARE_KEY,)
        if not self._tuples:
            return Counts(options, tally, by, (object_array(keys),), self._origin)
        if odd := [key for key in keys if not isinstance(key, tuple) or len(key) != len(by)]:
            raise ValueError(f"the key {shown(odd[0])} is not a tuple of {listed(by)}")
        columns = (object_array([key[at] for key in keys]) for at in range(len(by)))
        return Counts(options, tally, by, tuple(columns), self._origin)

    @property
    def total(self) -> Value:
        """The counts of all slices together."""
        _, tally, options = self._tally()
        return cast(
            Value, _class_of(options)._of_snapshot(Counts(options, tally, origin=self._origin))
        )

    def table(
        self, *names: str, pos_label: Label = None, zero_division: ZeroDivision = "warn"
    ) -> dict[str, Any]:
        """A dict of columns, as `pd.DataFrame` takes it: the keys, `n_samples`, and each named
        metric.

        By default a metric is NaN for a slice where it is undefined, and an undefined class counts
        as 0 in an average, with a warning. `zero_division` stands in for both; NaN leaves them out.
        """
        snapshot = self._snapshot()
        metrics = _find(names, snapshot.options, pos_label, zero_division)
        if clashes := sorted({*snapshot.by} & {"n_samples", *names}):
            raise ValueError(f"the table would have two columns named {listed(clashes)}")
        arranged = Arranged(snapshot.tally, snapshot.options)
        values = warned_values(arranged, snapshot.slices, metrics, pos_label)
        keys = {name: keys.tolist() for name, keys in zip(snapshot.by, snapshot.keys, strict=True)}
        return keys | {"n_samples": snapshot.row_numbers().n_samples} | values

    def mean(
        self, name: str, *, pos_label: Label = None, zero_division: ZeroDivision = "warn"
    ) -> float:
        """The mean of a column of `table` over the slices where it is defined, each counting
        once."""
        keys, tally, options = self._tally()
        arranged = Arranged(tally, options).check_filled()
        metrics = _find([name], options, pos_label, zero_division)
        return mean_of_defined(warned_values(arranged, len(keys), metrics, pos_label)[name])

    def interval(
        self,
        name: str,
        *,
        over: Literal["slices", "rows"] | None = None,
        confidence: float = 0.95,
        resamples: int = 2000,
        seed: int = 0,
        pos_label: Label = None,
        zero_division: ZeroDivision = "warn",
    ) -> Interval:
        """The interval of `mean`.

        over
            "slices" takes the slices as a sample, and covers others like them. "rows" covers new
            rows or groups within these same slices. The default is "slices" if each slice is one
            image or lies within one group, and otherwise "rows".
        """
        check_choice("over", over, ("slices", "rows", None))
        resampling = Resampling.checked(confidence, resamples, seed)
        keys, tally, options = self._tally()
        arranged = Arranged(tally, options).check_filled()
        (named,) = _find([name], options, pos_label, zero_division)
        values = warned_values(arranged, len(keys), [named], pos_label)[name]
        if over == "slices" or (over is None and slices_are_the_sample(arranged, len(keys))):
            return interval_over_slices(arranged, values, named, resampling.confidence)
        found = interval_over_rows(arranged, values, named, pos_label, resampling)
        if over is None and options.images and not arranged.grouped:
            warn(
                "some slices hold several images, and this interval takes their pixels as "
                "independent, so it is probably too narrow; count with groups= for each image, or "
                "choose over='slices' or over='rows'"
            )
        return found

    def __add__(self, other: "Slices[Value]") -> "Slices[Value]":
        """Merges by key, and within a slice by label value."""
        if not isinstance(other, Slices):
            return NotImplemented
        result = Slices()
        sides, declared = [self, other], [self._declared, other._declared]
        for at in (0, 1):
            # Until its first batch, a side's options may be for y_score as well as y_pred.
            undecided = declared[at].class_axis is not None or declared[at].positive.size
            if declared[1 - at].scoring and undecided and not sides[at]:
                sides[at], declared[at] = Slices(), for_scores(declared[at])
        result._declared = merge_options(*declared)
        origins = []
        for given, side in zip((self, other), sides, strict=True):
            keys, tally, options = side._tally()
            result._add(keys, tally, options, side._by, side._tuples)
            origins.append((given._origin, given._declared, [tally]))
        result._sorted = False
        result._origin = origin_of_sum(origins)
        return result

    def __radd__(self, other: int) -> "Slices[Value]":
        """Lets `sum` start from its 0."""
        return self + Slices() if isinstance(other, int) and other == 0 else NotImplemented

    def copy(self) -> "Slices[Value]":
        """As for any dict, the copy shares its values."""
        twin = Slices(self)
        twin._declared, twin._by, twin._tuples = self._declared, self._by, self._tuples
        twin._origin = self._origin
        return twin

    def clear(self) -> None:
        """Also lets go of the counts that the values shared."""
        dict.clear(self)
        self._origin = NO_ORIGIN
        self._accumulator, self._numbered, self._times = Accumulator(self._declared), 0, None

    def save(self, path: StrPath) -> None:
        """Writes the counts as JSON, for `load` or `fastmetrics merge`."""
        saving.write(path, self._snapshot())

    @classmethod
    def load(cls, path: StrPath) -> "Slices":
        """Reads what `save` or `fastmetrics eval --by --save` wrote. Keys of several columns are
        tuples. If the file has predictions and scores, the values are `Confusion`s."""
        snapshot = loading.read(path)
        kind = _class_of(snapshot.options)
        if not snapshot.by:
            raise ValueError(f"{path} is not sliced; read it with {kind.__name__}.load")
        snapshot = kind._own_part(snapshot, str(path))
        return cls._of(snapshot, tuples=len(snapshot.by) > 1)

    def reset(self) -> None:
        """Forgets all slices, and keeps the options."""
        self.clear()

    def state_dict(self) -> dict[str, Any]:
        """What `save` writes, as plain data for a checkpoint."""
        return saving.encode(self._snapshot()) | {"tuples": self._tuples}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Takes the slices and the options of a `state_dict` in the place of its own."""
        snapshot = loading.decode(state, "the state")
        if not snapshot.by:
            raise ValueError("the state is not sliced; load it into a Confusion or Scores")
        snapshot = _class_of(snapshot.options)._own_part(snapshot, "the state")
        loaded = Slices._of(snapshot, tuples=bool(state.get("tuples")) or len(snapshot.by) > 1)

        def take_effect() -> None:
            self.clear()
            vars(self).update(vars(loaded))
            dict.update(self, dict.items(loaded))

        with LOCK:
            run_to_the_end(take_effect)

    def __reduce__(self) -> tuple[Any, ...]:
        blank = saving.encode(Counts(self._declared, Tally(), self._by, origin=self._origin))
        return Slices, (), {"counts": blank, "tuples": self._tuples}, None, iter(self.items())

    def __setstate__(self, state: dict[str, Any]) -> None:
        blank = loading.decode(state["counts"], "the pickle")
        self._declared, self._by, self._tuples = blank.options, blank.by, state["tuples"]
        self._accumulator, self._origin = Accumulator(blank.options), blank.origin

    def _blocks(self) -> Any:
        snapshot = self._snapshot()
        arranged = Arranged(snapshot.tally, snapshot.options)
        rows = counted(arranged.numbers.n_samples, "row")
        summary = summarise_slices(snapshot, arranged, arranged.binary_positive(), _PRINTED_SLICES)
        return [f"{rows}, {counted(len(self), 'slice')}", *slices_blocks(summary)]

    def __str__(self) -> str:
        try:
            return as_plain_text(self._blocks()).rstrip()
        except (TypeError, ValueError):  # a dict may hold values that do not go together
            return repr(self)

    def _repr_html_(self) -> str:
        return as_html(self._blocks())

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
