"""Chooses the charts of a report, and finds what they show."""

from collections.abc import Mapping, Sequence

import numpy as np

from .._base.types import Label
from .._counting.counts import Counts
from .._counting.ordered import OrderedCounts
from .._metrics.on_scores import check_curves, scoring_of
from .._metrics.specs import MetricSpec, find_any_metric
from .._render.curves import calibration_chart, ranking_chart
from .._render.document import Chart, Charts
from .._render.dots import Dot, Rule, dot_chart
from .._render.heatmap import heat_chart
from .._render.names import key_cells
from .._render.numbers import percent
from .._render.trend_chart import trend_charts
from .._statistics.estimate import estimate
from .._statistics.intervals import Resampling, why_no_intervals
from .curves import calibration_line, ranking_figures, ranking_lines, usual_score_metrics
from .heat import heat_of
from .labels import Record, interval_records
from .order import slice_sequence
from .slices import usual_slice_metrics

CURVES = ("roc", "precision_recall", "calibration")
_MOST_CLASSES, _WEAKEST_CLASSES = 30, 20
_MOST_SLICES, _MOST_SLICE_CHARTS = 25, 2


def curve_chart(ordered: OrderedCounts, kind: str) -> Chart:
    if kind != "calibration":
        check_curves(ordered, "a plot of their curves")
        return ranking_chart(kind, *ranking_lines(ordered, kind))
    exclusive = bool(scoring_of(ordered).columns.size) and not ordered.multilabel
    return calibration_chart(*calibration_line(ordered), of_top_class=exclusive)


def report_charts(
    counts: Counts, ordered: OrderedCounts, summary: Record, resampling: Resampling
) -> Mapping[str, Charts]:
    options, charts = counts.options, {}
    if options.has_predictions and not options.marks:
        most = _MOST_CLASSES if ordered.labels.size <= _MOST_CLASSES else _WEAKEST_CLASSES
        charts["matrix"] = Charts(
            "Outcomes of each label" if ordered.multilabel else "Confusion matrix",
            "",
            lambda: [heat_chart(heat_of(ordered, most))],
        )
    if options.scoring:
        charts["curves"] = Charts("Curves of the scores", "", lambda: _curves(ordered, summary))
    if "trend" in summary:
        charts["trend"] = trend_charts(summary["trend"])
    is_gated = any("failed_slices" in each for each in summary["requirements"])
    if counts.slices and (is_gated or "trend" not in summary or counts.by[1:]):
        caption = (
            f"The lines are {percent(resampling.confidence)} intervals, dotted where they are "
            "rough, as with few rows or few mistakes."
        )
        charts["slices"] = Charts(
            "Slices",
            "" if why_no_intervals(ordered) else caption,
            lambda: _slices(counts, ordered, summary, resampling),
        )
    return charts


def _curves(ordered: OrderedCounts, summary: Record) -> list[Chart]:
    """Those that these scores can give."""
    kinds = (
        list(CURVES[:2]) if ordered.tally.bins and ranking_figures(ordered, "roc")[2].size else []
    )
    if "calibration_error" in summary["metrics"]:
        kinds.append("calibration")
    return [curve_chart(ordered, kind) for kind in kinds]


def _slices(
    counts: Counts, ordered: OrderedCounts, summary: Record, resampling: Resampling
) -> list[Chart]:
    """Of the metrics that every slice is held to, or else of the main ones."""
    pos_label, tests = summary["pos_label"], dict[str, Record]()
    for each in sorted(summary["requirements"], key=lambda each: each["passed"]):
        if "failed_slices" in each and each["metric"] != "n_samples":
            tests.setdefault(each["metric"], each)
    usual = usual_slice_metrics(counts.options, pos_label)[-1:]
    usual += usual_score_metrics(ordered)[:1] if counts.options.scoring else []
    asked = [summary["metric"]] if "metric" in summary else []
    metrics = list(map(find_any_metric, dict.fromkeys([*tests, *asked]))) or usual
    charts = (
        slice_chart(counts, ordered, spec, pos_label, resampling, tests.get(spec.name))
        for spec in metrics[:_MOST_SLICE_CHARTS]
    )
    return [chart for chart in charts if chart]


def slice_chart(
    counts: Counts,
    ordered: OrderedCounts,
    spec: MetricSpec,
    pos_label: Label,
    resampling: Resampling,
    test: Record | None = None,
) -> Chart | None:
    values = estimate([spec], ordered, slices=counts.slices, pos_label=pos_label)[0].value
    defined = np.count_nonzero(~np.isnan(values))
    if not defined:
        return None
    ranked = np.argsort(values if spec.metric.higher_is_better else -values, kind="stable")
    chosen = ranked[: min(defined, _MOST_SLICES)]
    shown = list(zip(*(column[chosen].tolist() for column in counts.keys), strict=True))
    if (sequence := slice_sequence(counts.origin.orders, shown)) is not None:
        chosen = chosen[sequence]
    (found,) = estimate(
        [spec],
        ordered,
        slices=values.size,
        pos_label=pos_label,
        resampling=resampling,
        only=chosen,
    )
    ends: Sequence[Record | None] = [None] * chosen.size
    if found.has_intervals:
        ends = interval_records(found, chosen)
    failed = [each["key"] for each in test["failed_slices"]] if test else []
    dots = []
    for at, interval in zip(chosen, ends, strict=True):
        key = {name: keys[at] for name, keys in zip(counts.by, counts.keys, strict=True)}
        dots.append(
            Dot(", ".join(key_cells(key)), values[at], interval, "bad" if key in failed else "")
        )
    whole = estimate([spec], ordered, pos_label=pos_label)[0].value.item()
    rules = [] if spec.is_count else [Rule("all rows", whole)]  # a sum lies beyond every dot
    rules += [Rule("required", test["bound"], "bad")] if test else []
    axis = f"{spec.name} by {', '.join(counts.by)}"
    if chosen.size < counts.slices:
        some = f"the {chosen.size} weakest" if chosen.size < defined else f"defined in {defined}"
        axis += f": {some} of {counts.slices:,}"
    return dot_chart(dots, axis, rules, metric=spec.name)
