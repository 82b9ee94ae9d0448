"""`fastmetrics threshold`."""

from argparse import Namespace
from typing import Any

from .._bulk.evaluate import run
from .._counting.arranged import Arranged
from .._render.curves import Line
from .._render.threshold import threshold_blocks
from .._results.threshold import best_threshold, figures_of
from .._sklearn.curves import precision_recall_curve, roc_curve
from .._sklearn.ranking import areas
from .console import check_outputs, job_of, progress_bar, reading_summary
from .evaluated import evaluated
from .publishing import publish

_GOALS = ("min_recall", "min_precision", "metric", "beta", "fp_cost", "fn_cost", "confidence")


def threshold(arguments: Namespace) -> list[str]:
    job = job_of(arguments, counts_predictions=False, counts_scores=True, keeps_rows=True)
    check_outputs(arguments, job.form.notes)
    with progress_bar() as progress:
        snapshot, held = run(arguments.files, arguments.gold, job, progress=progress)
    numbers = Arranged(snapshot.tally, snapshot.options).check_filled().numbers
    assert held is not None
    positive, scores, weights, _ = held
    amounts: dict[str, Any] = {"counts" if job.weight is None else "sample_weight": weights}
    goal = {name: value for name in _GOALS if (value := vars(arguments)[name]) is not None}
    chosen = best_threshold(positive, scores, **goal, **amounts)
    figures = figures_of(chosen) | areas(positive, scores, weights)
    result: dict[str, Any] = {
        "n_samples": numbers.n_samples,
        **figures,
        **reading_summary(job.form.notes),
        "n_ignored": numbers.n_ignored,
        "n_dropped": numbers.n_dropped,
        "evaluated": evaluated(arguments) | {"goal": goal},
    }

    def lines() -> tuple[Line, Line]:
        name, given = arguments.pos_label or "1", (positive, scores)
        precision, recall, _ = precision_recall_curve(
            *given, sample_weight=weights, drop_intermediate=True
        )
        false_alarms, hits, _ = roc_curve(*given, sample_weight=weights)
        return (
            Line(name, recall, precision, (figures["average_precision"],) * 3),
            Line(name, false_alarms, hits, (figures["roc_auc"],) * 3),
        )

    publish(
        arguments,
        result,
        "Threshold analysis",
        lambda: threshold_blocks(result, lines),
        lambda: [("metric", "value"), *figures.items()],
    )
    return []
