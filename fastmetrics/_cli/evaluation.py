"""`fastmetrics eval` and `fastmetrics merge`. Like every command, they return their failures."""

from argparse import Namespace
from dataclasses import replace

from .._base.errors import counted, warn
from .._base.notes import Notes
from .._base.types import Label
from .._bulk.evaluate import run
from .._bulk.job import Job
from .._bulk.merge import merge_files
from .._counting.arranged import Arranged
from .._counting.counts import Counts
from .._inputs.labels import label_array, plain, position
from .._readers.files import expand
from .._render.report import report_blocks
from .._render.tidy import tidy_rows
from .._render.verdicts import reason
from .._sklearn.ranking import areas
from .._statistics.intervals import Resampling
from .._storage import saving
from .._summaries.charts import report_charts
from .._summaries.intervals import add_intervals, add_scores
from .._summaries.labels import Record, spelling_notes, summarise
from .._summaries.slices import summarise_slices
from .arguments import split_list
from .console import check_outputs, job_of, progress_bar, reading_summary
from .errors_file import spooling, write_errors
from .evaluated import evaluated
from .publishing import format_of, publish
from .requirements import Requirement, requirements_of

_MOST_LISTED = {"table": 50, "markdown": 200, "html": 2000}  # JSON and CSV list everything
_CHARTED = Resampling(confidence=0.95, resamples=2000, seed=0)  # a dot is never drawn bare


def _resampling(arguments: Namespace) -> Resampling | None:
    return (
        None
        if arguments.ci is None
        else Resampling.checked(arguments.ci, arguments.resamples, arguments.seed)
    )


def _requirements(arguments: Namespace) -> list[Requirement]:
    """Checks what the report will need, before the long work."""
    _resampling(arguments)
    requirements = requirements_of(arguments)
    for each in requirements:
        if each.on_scores and "score" in arguments and not _counts_scores(arguments):
            raise ValueError(f"{each.metric} needs eval --score, without --threshold")
    if arguments.require_each and "by" in arguments and not arguments.by:
        raise ValueError("--require-each tests every slice, so it needs --by")
    return requirements


def _counts_scores(arguments: Namespace) -> bool:
    given = arguments.score is not None or arguments.class_axis is not None
    return given and (arguments.threshold is None or arguments.max_bins is not None)


def _job(arguments: Namespace) -> Job:
    job = job_of(
        arguments, counts_scores=_counts_scores(arguments), finds_intervals=arguments.ci is not None
    )
    columns = split_list(arguments.score) if (arguments.score or "").strip(",") else []
    if not columns[1:]:
        return job
    return replace(job, score=tuple(columns), unsplit_score=arguments.score)


def evaluate(arguments: Namespace) -> list[str]:
    requirements, job = _requirements(arguments), _job(arguments)
    check_outputs(arguments, job.form.notes)
    with spooling(arguments, job) as job:
        return _evaluate(arguments, job, requirements)


def _evaluate(arguments: Namespace, job: Job, requirements: list[Requirement]) -> list[str]:
    notes = job.form.notes
    with progress_bar() as progress:
        snapshot, unbinned = run(arguments.files, arguments.gold, job, arguments.dask, progress)
    scoring, more = snapshot.options.scoring, {}
    if unbinned:
        Arranged(snapshot.tally, snapshot.options).check_filled()
        more = areas(*unbinned[:3])
        notes.add(
            f"As {unbinned.why_not_binned()}, the scores give only {' and '.join(more)} of the "
            "whole, and cannot be saved."
        )
    several = scoring and scoring.columns.size
    assumed = job.predicts_from_scores and job.threshold is None and not several
    if assumed:
        notes.add(f"With no --pred or --threshold, scores from {job.cut} up count as positive.")
    given = evaluated(arguments, assumed_threshold=job.cut if assumed else None)
    if job.unsplit_score and several:
        given["columns"]["score"] = list(job.score)
    if several and job.predicts_from_scores:
        given["highest_score_wins"] = True
    return _report(snapshot, requirements, arguments, more, notes, given, job)


def merge(arguments: Namespace) -> list[str]:
    requirements = _requirements(arguments)
    check_outputs(arguments, notes := Notes())
    snapshot = merge_files(expand(arguments.files, notes), notes)
    if arguments.pos_label is not None:
        snapshot = _with_positive(snapshot, arguments.pos_label)
    if arguments.require_each and not snapshot.by:
        raise ValueError("--require-each tests every slice, but these were saved without --by")
    options, (cut, where) = snapshot.options, map(snapshot.origin.setting, ("threshold", "where"))
    given = evaluated(arguments) | {
        "merged": True,
        "threshold": cut and float(cut),
        "where": [where] if where else [],
        "columns": {"by": list(snapshot.by)} if snapshot.by else {},
        "labels": list(map(str, options.labels)),
        "ignore": next(map(str, options.ignore), None),
    }
    return _report(snapshot, requirements, arguments, {}, notes, given)


def _with_positive(snapshot: Counts, written: str) -> Counts:
    """In the place of the one that was saved. Of several columns of scores, it chooses one."""
    options, scoring = snapshot.options, snapshot.options.scoring
    if options.entities or options.marks:
        return snapshot
    label = Arranged(snapshot.tally, options).positive_from_text(written)
    options = options._replace(positive=label_array([plain(label)]))
    if scoring and not options.multilabel and position(scoring.columns, label) >= 0:
        options = options._replace(scoring=scoring._replace(positive=options.positive))
    return snapshot._replace(options=options)


def _report(
    snapshot: Counts,
    requirements: list[Requirement],
    arguments: Namespace,
    more: dict[str, float],
    notes: Notes,
    given: Record,
    job: Job | None = None,
) -> list[str]:
    arranged, reading = Arranged(snapshot.tally, snapshot.options), reading_summary(notes)
    reading["n_unlabelled"] = sum(snapshot.origin.unlabelled.values())
    numbers, entities = arranged.numbers, snapshot.options.entities
    left_out = any(numbers) or reading["n_filtered"] or reading["n_unlabelled"]
    if arguments.save and not requirements and not numbers.n_samples and (left_out or entities):
        saving.write(arguments.save, snapshot)  # such a shard must not stop the others' merge
        write_errors(arguments, job)
        why = "no entity was found" if entities else "every row was ignored or dropped"
        warn(f"{why}, so there is no report; the counts are saved")
        return []
    if not any(numbers) and (left_out or (entities and reading["notes"])):
        noun = "entity" if entities else "row"
        raise ValueError(f"no {noun} is left to measure. {' '.join(reading['notes'])}")
    summary = _summary(snapshot, arranged.check_filled(), requirements, arguments, more, reading)
    summary["evaluated"], outcomes = given, summary["requirements"]
    failures = [reason(each) for each in outcomes if not each["passed"]]
    charts = report_charts(snapshot, arranged, summary, _resampling(arguments) or _CHARTED)
    if arguments.save:
        saving.write(arguments.save, snapshot)
    write_errors(arguments, job)
    publish(
        arguments,
        {"passed": not failures if outcomes else None, "requirements": outcomes} | summary,
        "Evaluation",
        lambda: report_blocks(summary, charts),
        lambda: tidy_rows(summary),
    )
    return failures


def _summary(
    snapshot: Counts,
    arranged: Arranged,
    requirements: list[Requirement],
    arguments: Namespace,
    more: dict[str, float],
    reading: Record,
) -> Record:
    """`more` has the metrics on scores that could not be counted into bins."""
    options, most = snapshot.options, _MOST_LISTED.get(format_of(arguments))
    if arguments.pos_label is not None and options.entities:
        raise ValueError("entities go without --pos-label, as a metric names a type: 'f1[PER]'")
    if arguments.pos_label is not None and options.marks:
        raise ValueError("right/wrong marks have no classes, so they go without --pos-label")
    pos_label = arranged.positive_from_text(arguments.pos_label)
    summary, resampling = summarise(arranged, most, pos_label), _resampling(arguments)
    summary |= reading | {"notes": reading["notes"] + summary["notes"]}
    summary["metrics"] |= more
    chosen = options.pos_label(pos_label)
    _add_required(summary, arranged, requirements, chosen, resampling)
    summary["requirements"] = [
        each.on_slices(snapshot, arranged, chosen)
        if each.of_each_slice
        else each.on_whole(summary, arranged, chosen)
        for each in requirements
    ]
    notes = summary["notes"]
    notes += [note for each in requirements if (note := each.why_it_cannot_fail())]
    if chosen is not None and summary["pos_label"] is None and not (more or options.scoring):
        notes.append(
            f"--pos-label is for two classes, and there are {counted(arranged.classes, 'label')}; "
            "each has its own line in the report."
        )
    for values in snapshot.keys:
        notes += spelling_notes(sorted({v for v in values if isinstance(v, str)}), "Slices")
    if options.ignore.size and not arranged.numbers.n_ignored:
        notes.append(f"--ignore {options.ignore[0]} matches no row's true label.")
    if resampling:
        add_intervals(summary, arranged, chosen, resampling)
    summary |= summarise_slices(snapshot, arranged, summary["pos_label"], most, resampling)
    for each in summary["slices"]:
        each["n_unlabelled"] = snapshot.origin.unlabelled.get(tuple(each["key"].values()), 0)
    if resampling and snapshot.slices and "slice_mean_intervals" not in summary:
        notes.append("The mean over so many slices gets its interval with --format json or csv.")
    return summary


def _add_required(
    summary: Record,
    arranged: Arranged,
    requirements: list[Requirement],
    pos_label: Label,
    resampling: Resampling | None,
) -> None:
    """Adds the usual metrics on scores, and any others that the requirements name."""
    options, on_scores = arranged.options, []
    for each in requirements:
        if each.named is None:
            continue
        if each.on_scores and options.scoring:
            on_scores.append(each.named)
        elif each.on_scores and (each.of_each_slice or each.metric not in summary["metrics"]):
            raise ValueError(" ".join([f"{each.metric} needs counted scores.", *summary["notes"]]))
        elif not options.has_predictions:
            raise ValueError(f"{each.metric} needs predictions, but these files hold only scores")
        elif not each.on_scores:
            summary["metrics"][each.metric] = each.named.value(arranged, pos_label)
    if options.scoring:
        add_scores(summary, arranged, on_scores, resampling and resampling.confidence)
