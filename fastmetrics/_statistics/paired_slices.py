"""A comparison as a whole: the paired test on all rows, and one in each slice."""

import contextlib
import math
from dataclasses import replace
from typing import Literal, NamedTuple, get_args

import numpy as np

from .._base.errors import UndefinedMetricError, check_choice
from .._counting.amounts import Amounts
from .._counting.counts import ROW, Counts, Key, Rows
from .._counting.distinct import count_codes
from .._counting.groups import bundles
from .._counting.table import GROUP
from .._counting.tallies import ignored_rows
from .._counting.tasks import Task
from .._inputs.targets import shape_of
from .._inputs.unknown import rows_with_known_cells
from .._metrics.specs import MetricSpec
from .intervals import Resampling
from .paired import PairedTest, adjust_together, mean_over_slices
from .paired_labels import paired_on_label_sets, paired_on_labels, with_shared_labels
from .paired_scores import paired_on_scores
from .runs import RunsTest

RankBy = Literal["all", "slice-mean"]
_NO_ROWS = "no row has been counted, so there is nothing to measure"
_MOST_REPEATED = 1 << 24  # true labels, of rows that are written out


class PairedTests(NamedTuple):
    """`slices` has those that moved first, and lacks the `undefined` ones. A model with gaps is
    only in the slices that it has."""

    counts: Counts  # as they were given, with the rows that some model left blank
    resampling: Resampling
    whole: PairedTest
    n_groups: int | None
    slices: dict[Key, PairedTest]
    undefined: list[Key]
    mean: PairedTest | None
    rank_by: RankBy = "all"


def check_rank_by(rank_by: RankBy, has_slices: bool) -> None:
    check_choice("rank_by", rank_by, get_args(RankBy))
    if rank_by != "all" and not has_slices:
        raise ValueError("ranking by the mean over slices needs --by, or by= in Python")


def check_metric(spec: MetricSpec, task: Task) -> None:
    """Raises if no rows could be compared on it."""
    if spec.name != task.main_metric:
        task.check_classes(spec.name)
    spec.check_judges()
    if reason := spec.why_no_interval():
        raise ValueError(reason)
    if not spec.on_scores and spec.metric.bounds[1] == np.inf:
        raise ValueError(
            f"{spec.name} has no upper bound, so resampled differences mislead; compare recall "
            "and specificity instead"
        )


def run_paired_tests(
    given: Counts, spec: MetricSpec, resampling: Resampling, rank_by: RankBy = "all"
) -> PairedTests:
    check_metric(spec, given.options.task)
    counts = _rows_that_count(given, spec)
    counts = counts.answered() if spec.on_scores else with_shared_labels(counts, spec)
    groups = counts.joint.codes(GROUP)
    n_groups = None if groups is None else count_codes(groups)
    counts = with_units(counts, spec)
    whole, of_runs = paired_test(counts, spec, resampling), {}
    for key, own in counts.each_slice():
        with contextlib.suppress(UndefinedMetricError):
            of_runs[key] = _test_of_each_run(own, spec, resampling)
    slices = {
        key: _over_runs(test, counts).without([model for model, gap in counts.gaps if gap == key])
        for key, test in of_runs.items()
    }
    adjust_together(list(slices.values()))
    incomplete, mean = dict(counts.gaps), None
    if slices:  # a run's luck is shared by its slices, so its own mean comes first
        mean = _over_runs(mean_over_slices(list(of_runs.values())), counts)
        mean = replace(mean.without(incomplete), parts=list(slices.values()))
    elif rank_by != "all":
        raise UndefinedMetricError(
            f"{spec.name} is undefined for some model in every slice, which leaves no mean"
        )
    whole = whole.without(incomplete)
    moved = sorted(slices.items(), key=lambda item: min(item[1].p_values.values(), default=(1, 1)))
    undefined = [key for key in counts.slice_keys if key not in slices]
    return PairedTests(given, resampling, whole, n_groups, dict(moved), undefined, mean, rank_by)


def paired_test(counts: Counts, spec: MetricSpec, resampling: Resampling) -> PairedTest:
    """On counts that have been through `with_units`."""
    return _over_runs(_test_of_each_run(counts, spec, resampling), counts)


def _over_runs(test: PairedTest, counts: Counts) -> PairedTest:
    return RunsTest.of(test, counts.runs) if counts.runs else test


def _test_of_each_run(counts: Counts, spec: MetricSpec, resampling: Resampling) -> PairedTest:
    if not counts.joint.size:
        raise UndefinedMetricError(_NO_ROWS)
    if spec.on_scores:
        return paired_on_scores(counts, spec, resampling)
    if counts.options.multilabel:
        return paired_on_label_sets(counts, spec, resampling)
    return paired_on_labels(counts, spec, resampling)


def _rows_that_count(counts: Counts, spec: MetricSpec) -> Counts:
    """Without those that stand for no row. Ignored labels stay until their cells are counted."""
    if (existing := counts.joint.amounts.existing()) is not None:
        counts = counts.where(existing)
    if (in_play := rows_with_known_cells(counts.joint.truth)) is not None:
        counts = counts.where(in_play)
    if not spec.on_scores or not counts.options.ignore.size:
        return counts
    return counts.where(~ignored_rows(counts.joint.truth, counts.options))


def with_units(counts: Counts, spec: MetricSpec) -> Counts:
    """With the independent units numbered once, so that each is the same in every model and slice.

    Weighted and multilabel rows cannot be resampled by kind, so each becomes a group.
    """
    rows, options = _rows_that_count(counts, spec).joint, counts.options
    if not rows.size:
        raise UndefinedMetricError(_NO_ROWS)
    weights, on_scores = rows.amounts.weights, spec.on_scores
    if weights is not None and weights.min() < 0:
        raise ValueError("models cannot be compared with a negative sample_weight")
    if weights is not None and not weights.any():
        raise ValueError("sample_weight is zero in every row, which leaves nothing to measure")
    if GROUP not in rows.keys:
        if options.multilabel or rows.amounts.kind != "none":
            rows = _one_by_one(rows)
            rows = rows.with_axis(GROUP, np.arange(rows.size))
        if GROUP in rows.keys or on_scores:
            rows = rows.with_axis(ROW, np.arange(rows.size))
    if not on_scores and (groups := rows.codes(GROUP)) is not None:
        width = shape_of(rows.truth)[1] if options.multilabel else rows.truth.dictionary.size
        numbers = bundles(int(groups.max()) + 1, width + options.labels.size + 1)
        rows = rows.with_axis(GROUP, numbers[groups])
    return counts.with_rows(rows)


def _one_by_one(rows: Rows) -> Rows:
    """With each row written as often as it counts."""
    repeats, weights, kind = rows.amounts
    if repeats is None or repeats.max() == 1:
        return rows
    if (total := int(repeats.sum())) * math.prod(shape_of(rows.truth)[1:]) > _MOST_REPEATED:
        raise ValueError(
            f"weighted and multilabel rows are compared one by one, but counts stands for "
            f"{total:,} of them; repeat the rows yourself if memory allows, or name their groups"
        )
    if kind == "none" or weights is None:
        each = None
    else:
        each = weights // repeats if weights.dtype.kind == "i" else weights / repeats
    return rows._replace(amounts=Amounts(None, each, kind)).only(
        np.arange(rows.size).repeat(repeats)
    )
