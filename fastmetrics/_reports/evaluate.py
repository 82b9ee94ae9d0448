"""The report on the rows of one model."""

from typing import Any

from .._bulk.evaluate import run
from .._bulk.job import Job
from .._counting.arranged import Arranged
from .._counting.counts import Counts
from .._sklearn.ranking import areas
from .errors_file import spooling, write_errors
from .evaluated import Record, evaluated, names_of
from .evaluation import Questions
from .keywords import Keywords
from .of_counts import report_on
from .outputs import Outputs
from .progress import PROGRESS_BAR
from .reading import job_of
from .report import Report


def evaluate(source: Any, keywords: Keywords, questions: Questions, outputs: Outputs) -> Report:
    job = job_of(keywords, "evaluate", finds_intervals=questions.resampling is not None)
    gold, dask, notes = keywords.get("gold"), keywords.get("dask"), job.form.notes
    for each in questions.requirements:
        if each.on_scores and not job.counts_scores:
            raise ValueError(f"{each.metric} needs eval --score, without --threshold")
    if questions.needs_slices and not job.by:
        raise ValueError("--require-each tests every slice, so it needs --by")
    outputs.check([source, gold], notes, entities=job.form.entities)
    with spooling(outputs.errors, job, [source], gold, dask) as job:
        with PROGRESS_BAR.get()() as progress:
            counts, rows = run(source, gold, job, dask, progress)
        unbinned = {}
        if rows:
            Arranged(counts.tally, counts.options).check_filled()
            unbinned = areas(rows.truth, rows.scores, rows.weights)
            notes.add(
                f"As {rows.why_not_binned()}, the scores give only {' and '.join(unbinned)} of the "
                "whole, and cannot be saved."
            )
        given = evaluated(names_of(source), keywords)
        _add_how_scores_predict(given, counts, job)
        return report_on(
            counts,
            questions,
            outputs,
            notes,
            given,
            tuples=isinstance(keywords.get("by"), list | tuple),
            unbinned=unbinned,
            write_errors=lambda: write_errors(outputs.errors, job),
        )


def _add_how_scores_predict(given: Record, counts: Counts, job: Job) -> None:
    scoring = counts.options.scoring
    several = scoring and scoring.columns.size
    if several and job.unsplit_score:
        given["columns"]["score"] = list(job.score)
    if several and job.predicts_from_scores:
        given["highest_score_wins"] = True
    elif job.predicts_from_scores and job.threshold is None:
        given |= {"threshold": job.cut, "threshold_assumed": True}
        job.form.notes.add(
            f"With no --pred or --threshold, scores from {job.cut} up count as positive."
        )
