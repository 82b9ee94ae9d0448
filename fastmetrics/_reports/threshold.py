"""The report on a chosen threshold, from rows or from counted scores."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any

from .._base.errors import optional
from .._base.notes import Notes
from .._bulk.keywords import Keywords
from .._counting.counts import Counts
from .._counting.ordered import OrderedCounts
from .._counting.scores.areas import areas
from .._render.curves import Line
from .._results.best_threshold import best_threshold
from .._results.scores import Scores
from .._results.threshold import Threshold, figures_of
from .._sklearn.curves import precision_recall_curve, roc_curve
from .._statistics.thresholds import Goal, scored_class
from .._summaries.curves import ranking_figures, ranking_line, ranking_lines
from .evaluated import (
    Record,
    evaluated,
    evaluated_counts,
    ignored_cells,
    names_of,
    reading_summary,
    text_of,
    with_scores_split,
)
from .findings import ChosenThreshold
from .keywords import refuse_on_counts
from .label_thresholds import LabelThresholds
from .of_counts import is_counts
from .outputs import Outputs
from .progress import PROGRESS_BAR
from .report import Report

# The threshold or a dict of one for each label, the figures, and what gives the curves.
Choice = tuple[Any, Record, Callable[[], Sequence[Line]]]
_CURVES = {"precision_recall": "average_precision", "roc": "roc_auc"}


def threshold(source: Any, keywords: Keywords, wanted: Goal, outputs: Outputs) -> Report:
    goal = {name: _as_flag(value) for name, value in wanted._asdict().items() if value is not None}
    pos_label = keywords.get("pos_label")
    if is_counts(source):
        _check_is_scores(source)
        refuse_on_counts(source, keywords)
        outputs.check([], notes := Notes())
        counts = source._as_counts()
        choice = _among_bins(counts, goal, pos_label)
        given = evaluated_counts(names_of(source), counts, pos_label) | {"counted": True}
    else:
        counts, choice, notes = _read_and_choose(source, keywords, goal, outputs)
        named = with_scores_split(keywords) if counts.options.multilabel else keywords
        given = evaluated(names_of(source), named)
    (chosen, figures, lines), rows = choice, counts.tally.row_numbers()
    summary = {
        "n_samples": rows.n_samples,
        **figures,
        **reading_summary(notes),
        "n_unlabelled": sum(counts.origin.unlabelled.values()),
        "n_ignored": rows.n_ignored,
        "n_blank": rows.n_dropped,
        "n_dropped": 0,
        "evaluated": given | ignored_cells(counts.options) | {"goal": goal},
    }
    kind = LabelThresholds if isinstance(chosen, dict) else ChosenThreshold
    return outputs.report(kind(summary, chosen, figures, lines))


def _figures(chosen: Threshold, under_curves: Record, goal: Record) -> Record:
    asked = {"specificity": chosen.specificity} if "min_specificity" in goal else {}
    return figures_of(chosen) | under_curves | asked


def _as_flag(value: Any) -> Any:
    """The command reads every number as a float."""
    return float(value) if isinstance(value, numbers.Real) else value


def _check_is_scores(source: Any) -> None:
    if not isinstance(source, Scores):
        raise ValueError(
            f"a threshold is chosen from one Scores, not from a {type(source).__name__}; of "
            "Slices of scores, pass their total or one of their values"
        )


def _read_and_choose(
    source: Any, keywords: Keywords, goal: Record, outputs: Outputs
) -> tuple[Counts, Choice, Notes]:
    optional("pyarrow", "cli")
    from .._bulk.planning import plan_threshold  # counts need no reader
    from .._bulk.run import run

    if keywords.get("score") is None:
        raise ValueError("threshold needs score, the column of the positive class's scores")
    plan = plan_threshold(source, with_scores_split(keywords))
    outputs.check([source, plan.gold], plan.notes)
    with PROGRESS_BAR.get()() as progress:
        counts = run(plan, progress)
    OrderedCounts(counts.tally, counts.options).check_filled()
    if (rows := counts.rows) is None:  # of multilabel rows, or from a cluster
        label = keywords.get("pos_label") if counts.options.multilabel else None
        return counts, _among_bins(counts, goal, text_of(label)), plan.notes
    positive, scores, weights = rows.truth.values, rows.answers[0], rows.amounts.weights
    amounts: Record = {"counts" if keywords.get("weight") is None else "sample_weight": weights}
    chosen = best_threshold(positive, scores, **goal, **amounts)
    found, name = areas(positive, scores, weights)._asdict(), text_of(plan.pos_label) or "1"

    def lines() -> list[Line]:
        precision, recall, _ = precision_recall_curve(
            positive, scores, sample_weight=weights, drop_intermediate=True
        )
        false_alarms, hits, _ = roc_curve(positive, scores, sample_weight=weights)
        return [
            Line(name, recall, precision, (found["average_precision"],) * 3),
            Line(name, false_alarms, hits, (found["roc_auc"],) * 3),
        ]

    return counts, (chosen, _figures(chosen, found, goal), lines), plan.notes


def _among_bins(counts: Counts, goal: Record, pos_label: Any) -> Choice:
    chosen = Scores._of_counts(counts).best_threshold(**goal, pos_label=pos_label)
    ordered = OrderedCounts(counts.tally, counts.options)
    if isinstance(chosen, dict):
        return _of_each_label(chosen, ordered, goal)
    column, _ = scored_class(ordered, pos_label)
    precision, roc = (ranking_line(ordered, kind, column) for kind in _CURVES)
    found = {"roc_auc": float(roc.figures[0]), "average_precision": float(precision.figures[0])}
    return chosen, _figures(chosen, found, goal), lambda: [precision, roc]


def _of_each_label(chosen: dict[Any, Threshold], ordered: OrderedCounts, goal: Record) -> Choice:
    """Every label has a curve, or it would have no threshold."""
    found = {_CURVES[kind]: ranking_figures(ordered, kind)[1][0] for kind in reversed(_CURVES)}
    classes = [
        {"label": label} | _figures(each, {n: own[at].item() for n, own in found.items()}, goal)
        for at, (label, each) in enumerate(chosen.items())
    ]

    def lines() -> list[Line]:
        return [line for kind in _CURVES for line in ranking_lines(ordered, kind)[0]]

    return chosen, {"classes": classes}, lines
