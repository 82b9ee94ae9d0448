"""`Slices`: the counts of each group of rows that share a key."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack, cast, overload

from .._base.errors import (
    InvalidParameterError,
    check_choice,
    check_flag,
    counted,
    warn,
)
from .._base.files import StrPath
from .._base.naming import public
from .._base.types import ArrayLike, Label, MaxBins, ZeroDivision
from .._base.urls import redacted
from .._counting.counts import Counts
from .._counting.options import merge_options, read_options
from .._counting.ordered import OrderedCounts
from .._counting.origin import NO_ORIGIN, origin_of_sum
from .._counting.running import LOCK, Accumulator, run_to_the_end
from .._counting.scores.batches import for_scores, read_score_options
from .._counting.slicing import (
    with_images,
)
from .._counting.tallies import Tally
from .._metrics.lookup import find_for, keeping_only
from .._render.figures import draw_chart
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
from .._summaries.charts import slice_chart
from .._summaries.order import with_slices_in_order
from .._summaries.slice_table import slice_table
from .._summaries.slices import summarise_slices
from .confusion import Confusion
from .counted import Counted, as_asked_for
from .scores import Scores
from .slice_counts import SliceCounts, class_of

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    # Any until a first batch shows which it is.
    Value = TypeVar("Value", bound=Counted, default=Any)
else:
    Value = Any

_PRINTED_SLICES = 50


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
    metrics: Iterable[str] | None


def _own_part(stored: Counts) -> Counts:
    """The command saves predictions beside any scores, and its slices load as those predictions."""
    scoring = stored.options.scoring
    is_the_commands = scoring is not None and scoring.predicted and not scoring.together
    return stored.without_scores() if is_the_commands else stored


@public
class Slices(SliceCounts[Value]):
    """A dict from each key to the `Confusion` of its rows, all counted in one pass.

    y_score
        Beside `y_pred`, or in its place. The values are then `Scores`, and its options apply.
    by
        A key for each row, or for each entry of the first axis, as for the images of masks. A dict
        of such arrays gives tuples as keys. A null is the key None. A time becomes text, and is
        also found by its timestamp.

    The other options are those of `Confusion`. `table`, `mean` and `total` describe the dict as it
    stands, after any change to it or to its values.
    """

    @overload
    def __init__(
        self: "Slices[Confusion]", y_true: ArrayLike, y_pred: ArrayLike, **given: Unpack[_Given]
    ) -> None: ...
    @overload
    def __init__(
        self: "Slices[Scores]",
        y_true: ArrayLike,
        y_pred: ArrayLike = None,
        *,
        y_score: ArrayLike,
        **given: Unpack[_Given],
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
        metrics: Iterable[str] | None = None,
    ) -> None:
        if (logits, max_bins) == (False, "auto") and metrics is None:  # scores may or may not come
            self._start(read_options(labels, ignore, multilabel, class_axis, threshold, pos_label))
        else:
            options = read_score_options(
                pos_label, labels, ignore, multilabel, class_axis, logits, max_bins, threshold
            )
            self._start(keeping_only(options, metrics))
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
    def _of(cls, counts: Counts, *, tuples: bool) -> "Slices":
        slices, counts = cls(), as_asked_for(counts)
        slices._declared = with_images(counts.options, "")
        slices._add_counts(counts, tuples)
        slices._origin = counts.origin
        return slices

    @overload  # type: ignore[override]
    def update(self, mapping: Mapping[Any, Value] | Iterable[tuple[Any, Value]], /) -> None: ...
    @overload
    def update(self, y_true: ArrayLike, y_pred: ArrayLike, **batch: Unpack[_Batch]) -> Self: ...
    @overload
    def update(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike = None,
        *,
        y_score: ArrayLike,
        **batch: Unpack[_Batch],
    ) -> Self: ...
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

    @property
    def total(self) -> Value:
        """The counts of all slices together."""
        _, tally, options = self._tally()
        return cast(
            Value, class_of(options)._of_counts(Counts(options, tally, origin=self._origin))
        )

    def table(
        self,
        *names: str,
        intervals: bool = False,
        confidence: float = 0.95,
        resamples: int = 2000,
        seed: int = 0,
        pos_label: Label = None,
        zero_division: ZeroDivision = "warn",
    ) -> dict[str, Any]:
        """A dict of columns, as `pd.DataFrame` takes it: the keys, `n_samples`, and each named
        metric.

        By default a metric is NaN for a slice where it is undefined, and an undefined class counts
        as 0 in an average, with a warning. `zero_division` stands in for both; NaN leaves them out.

        With `intervals`, a metric such as `f1` is followed by `f1_low`, `f1_high` and
        `f1_reliable`, which is false where the slice's rows or groups are too few.
        """
        check_flag("intervals", intervals)
        resampling = Resampling.checked(confidence, resamples, seed) if intervals else None
        counts = self._as_counts()
        metrics = [find_for(counts.options, name, pos_label, zero_division) for name in names]
        return slice_table(counts, metrics, pos_label, resampling)

    def plot(
        self,
        name: str,
        *,
        ax: Any = None,
        confidence: float = 0.95,
        resamples: int = 2000,
        seed: int = 0,
        pos_label: Label = None,
        zero_division: ZeroDivision = "warn",
    ) -> Any:
        """Draws a named metric of the 25 weakest slices as dots, and returns the Axes.

        Their lines are intervals, dotted where they are not reliable.
        """
        resampling, counts = Resampling.checked(confidence, resamples, seed), self._as_counts()
        ordered = OrderedCounts(counts.tally, counts.options).check_filled()
        named = find_for(counts.options, name, pos_label, zero_division)
        chart = slice_chart(counts, ordered, named, pos_label, resampling)
        if chart is None:
            raise ValueError(f"{name} is undefined in every slice, so there is nothing to draw")
        return draw_chart(chart, ax)

    def mean(
        self, name: str, *, pos_label: Label = None, zero_division: ZeroDivision = "warn"
    ) -> float:
        """The mean of a column of `table` over the slices where it is defined, each counting
        once."""
        keys, tally, options = self._tally()
        ordered = OrderedCounts(tally, options).check_filled()
        named = find_for(options, name, pos_label, zero_division)
        return mean_of_defined(warned_values(ordered, len(keys), [named], pos_label)[name])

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
        ordered = OrderedCounts(tally, options).check_filled()
        named = find_for(options, name, pos_label, zero_division)
        values = warned_values(ordered, len(keys), [named], pos_label)[name]
        if over == "slices" or (over is None and slices_are_the_sample(ordered, len(keys))):
            return interval_over_slices(ordered, values, named, resampling.confidence)
        found = interval_over_rows(ordered, values, named, pos_label, resampling)
        if over is None and options.images and not ordered.grouped:
            warn(
                "some slices may hold several images, and this interval takes their pixels as "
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
            own = declared[at]
            has_options = not own.is_blank or own.decodes or own.positive.size
            if declared[1 - at].scoring and has_options and not sides[at]:
                sides[at], declared[at] = Slices(), for_scores(own)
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
        """Forgets all slices, and lets go of the counts that they shared."""
        dict.clear(self)
        self._origin = NO_ORIGIN
        self._accumulator, self._numbered, self._times = Accumulator(self._declared), 0, None

    def save(self, path: StrPath) -> None:
        """Writes the counts as JSON, for `load` or `fastmetrics merge`."""
        saving.write(path, self._as_counts())

    @classmethod
    def load(cls, path: StrPath) -> "Slices":
        """Reads what `save` or `fastmetrics eval --by --save` wrote. Keys of several columns are
        tuples. If the command counted predictions and scores, the values are `Confusion`s."""
        counts = _own_part(loading.read(path))
        if not counts.by:
            kind = class_of(counts.options).__name__
            raise ValueError(f"{redacted(str(path))} is not sliced; read it with {kind}.load")
        return cls._of(counts, tuples=len(counts.by) > 1)

    def reset(self) -> None:
        """Forgets all slices, and keeps the options."""
        self.clear()

    def state_dict(self) -> dict[str, Any]:
        """What `save` writes, as plain data for a checkpoint."""
        return saving.encode(self._as_counts()) | {"tuples": self._tuples}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Takes the slices and the options of a `state_dict` in the place of its own."""
        counts = _own_part(loading.decode(state, "the state"))
        if not counts.by:
            raise ValueError("the state is not sliced; load it into a Confusion or Scores")
        loaded = Slices._of(counts, tuples=bool(state.get("tuples")) or len(counts.by) > 1)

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
        try:
            counts = self._as_counts()
            ordered = OrderedCounts(counts.tally, counts.options)
            summary = summarise_slices(counts, ordered, ordered.binary_positive(), _PRINTED_SLICES)
        except (TypeError, ValueError) as error:  # values that do not go together, or unfit scores
            return [repr(self), str(error)]
        summary = with_slices_in_order(summary, counts.origin.orders)
        rows = counted(ordered.numbers.n_samples, "row")
        return [f"{rows}, {counted(len(self), 'slice')}", *slices_blocks(summary, {})]

    def __str__(self) -> str:
        return as_plain_text(self._blocks()).rstrip()

    def _repr_html_(self) -> str:
        return as_html(self._blocks())


def result_of(counts: Counts, *, tuples: bool) -> Any:
    """The public face of some counts."""
    if counts.by:
        return Slices._of(counts, tuples=tuples)
    return (Scores if counts.options.scoring else Confusion)._of_counts(counts)
