"""The report on the rows of one model."""

from dataclasses import replace
from typing import Any

from .._bulk.find import find_weak_slices, keeping_rows
from .._bulk.keywords import Keywords, has_tuples
from .._bulk.plan import Keep, Plan, Role
from .._bulk.planning import plan_evaluation
from .._bulk.run import run
from .._bulk.score_cells import why_not_binned
from .._counting.counts import Counts
from .._counting.ordered import OrderedCounts
from .._counting.scores.areas import areas
from .._statistics.slice_search import Search
from .errors_file import spooling, write_errors
from .evaluated import Record, evaluated, names_of, with_scores_split
from .evaluation import Questions
from .of_counts import report_on
from .outputs import Outputs
from .progress import PROGRESS_BAR
from .report import Report


def evaluate(
    source: Any, keywords: Keywords, questions: Questions, outputs: Outputs, search: Search | None
) -> Report:
    plan = plan_evaluation(source, with_scores_split(keywords), always_predict=True)
    plan, notes = replace(plan, intervals=questions.resampling is not None), plan.notes
    for spec in [questions.metric, *(each.spec for each in questions.requirements)]:
        if spec and spec.on_scores and Keep.BINS not in plan.keep:
            raise ValueError(f"{spec.name} needs eval --score, without --threshold")
    if questions.needs_slices and not plan.by:
        raise ValueError("--require-each tests every slice, so it needs --by")
    outputs.check([source, plan.gold], notes, entities=plan.form.entities)
    with spooling(outputs.errors, plan) as plan, keeping_rows(plan) as plan:
        with PROGRESS_BAR.get()() as progress:
            counts = run(plan, progress)
        unbinned = {}
        if rows := counts.rows:
            OrderedCounts(counts.tally, counts.options).check_filled()
            unbinned = areas(rows.truth.values, rows.answers[0], rows.amounts.weights)._asdict()
            notes.add(
                f"As {why_not_binned(rows)}, the scores give only {' and '.join(unbinned)} of the "
                "whole, and cannot be saved."
            )
        given = evaluated(names_of(source), keywords)
        add_how_scores_predict(given, counts, plan)
        found = find_weak_slices(search, plan, counts) if search else None
        return report_on(
            counts,
            questions,
            outputs,
            notes,
            given,
            tuples=has_tuples(keywords),
            unbinned=unbinned,
            weak_slices=found,
            write_errors=lambda: write_errors(outputs.errors, plan),
        )


def add_how_scores_predict(given: Record, counts: Counts, plan: Plan) -> None:
    options = counts.options
    of_classes = options.scoring and options.scoring.columns.size and not options.multilabel
    if (of_classes or options.multilabel) and plan.refs(Role.SCORE)[1:]:
        given["columns"]["score"] = list(map(str, plan.refs(Role.SCORE)))
    if of_classes and plan.predicts_from_scores:
        given["highest_score_wins"] = True
    elif plan.predicts_from_scores and plan.threshold is None:
        given |= {"threshold": plan.cut, "threshold_assumed": True}
        plan.notes.add(
            f"With no --pred or --threshold, scores from {plan.cut} up count as positive."
        )
