"""`fastmetrics threshold`."""

from argparse import Namespace
from typing import Any

from .._analysis.thresholds import best_threshold, figures_of
from .._base.errors import counted
from .._bulk.evaluate import run
from .._counting.arranged import Arranged
from .._render.curves import draw_curves
from .._render.document import Block, Grid, amount, format_share
from .._sklearn.curves import precision_recall_curve, roc_curve
from .._sklearn.ranking import areas
from .console import check_outputs, job_of, progress_bar, publish, reading_summary

_GOALS = ("min_recall", "min_precision", "metric", "beta", "fp_cost", "fn_cost", "confidence")


def threshold(arguments: Namespace) -> list[str]:
    job = job_of(arguments, counts_predictions=False, counts_scores=True, keeps_rows=True)
    check_outputs(arguments, job.form.notes)
    with progress_bar() as progress:
        snapshot, held = run(arguments.files, arguments.gold, job, progress=progress)
    Arranged(snapshot.tally, snapshot.options).check_filled()
    assert held is not None
    positive, scores, weights, _ = held
    amounts: dict[str, Any] = {"counts" if job.weight is None else "sample_weight": weights}
    chosen = best_threshold(
        positive, scores, **{name: vars(arguments)[name] for name in _GOALS}, **amounts
    )
    figures = figures_of(chosen) | areas(positive, scores, weights)
    result: dict[str, Any] = {
        "n_samples": snapshot.tally.row_numbers().n_samples,
        **figures,
        **reading_summary(job.form.notes),
    }

    def blocks() -> list[Block]:
        shares = ("precision", "recall", "false_positive_rate", "roc_auc", "average_precision")
        rows = [[name, format_share(figures[name])] for name in shares]
        if chosen.objective not in shares:
            rows.insert(
                0,
                [
                    chosen.objective,
                    (amount if chosen.objective == "cost" else format_share)(chosen.value),
                ],
            )
        rows += [[name, amount(figures[name])] for name in ("tp", "fp", "fn", "tn")]
        # In full: a rounded threshold would give other figures.
        heading = f"Threshold {chosen.threshold!r}: a score at or above it is positive"
        return [
            f"{heading} ({counted(result['n_samples'], 'row')})",
            Grid("", ["metric", "value"], rows),
        ]

    def figure() -> object:
        precision, recall, _ = precision_recall_curve(
            positive, scores, sample_weight=weights, drop_intermediate=True
        )
        return draw_curves(
            precision, recall, *roc_curve(positive, scores, sample_weight=weights)[:2], figures
        )

    publish(arguments, result, blocks, lambda: [("metric", "value"), *figures.items()], figure)
    return []
