"""`fastmetrics eval` and `fastmetrics merge`. Like every command, they return their failures."""

from argparse import Namespace
from dataclasses import replace

from .._analysis import saved
from .._analysis.heat import heat_of
from .._analysis.intervals import Resampling
from .._analysis.report import spelling_notes, summarise
from .._analysis.report_intervals import add_intervals, add_scores
from .._analysis.slice_report import summarise_slices
from .._base.errors import counted, warn
from .._base.notes import Notes
from .._bulk.evaluate import run
from .._bulk.job import Job
from .._bulk.merge import merge_files
from .._counting.arranged import Arranged
from .._counting.slicing import Snapshot
from .._metrics.named import find_any_metric
from .._metrics.registry import Basis
from .._readers.files import expand
from .._render.document import Block
from .._render.heatmap import draw_shares
from .._render.report import details, overview, tidy_rows
from .._sklearn.ranking import areas
from .arguments import split_list
from .console import check_outputs, format_of, job_of, progress_bar, publish, reading_summary
from .requirements import Requirement, failures

_HEATMAP_CLASSES = 30
_MOST_LISTED = {"table": 50, "markdown": 200, "html": 2000}  # JSON and CSV list everything


def _resampling(arguments: Namespace) -> Resampling | None:
    return (
        None
        if arguments.ci is None
        else Resampling.checked(arguments.ci, arguments.resamples, arguments.seed)
    )


def _requirements(arguments: Namespace) -> list[Requirement]:
    """Checks what the report will need, before the long work."""
    _resampling(arguments)
    requirements = [Requirement.parse(text) for text in arguments.require]
    for requirement in requirements:
        on_scores = find_any_metric(requirement.metric).metric.basis is Basis.SCORES
        if on_scores and "score" in arguments and not _counts_scores(arguments):
            raise ValueError(f"{requirement.metric} needs eval --score, without --threshold")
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
    check_outputs(arguments, notes := job.form.notes)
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
    if job.predicts_from_scores and job.threshold is None and not several:
        notes.add(f"With no --pred or --threshold, scores from {job.cut} up count as positive.")
    return _report(snapshot, requirements, arguments, more, notes)


def merge(arguments: Namespace) -> list[str]:
    requirements = _requirements(arguments)
    check_outputs(arguments, notes := Notes())
    snapshot = merge_files(expand(arguments.files, notes), notes)
    return _report(snapshot, requirements, arguments, {}, notes)


def _check_predictions(snapshot: Snapshot, wanted: str) -> None:
    if not snapshot.options.has_predictions:
        raise ValueError(f"{wanted} needs predictions, but these files hold only scores")


def _report(
    snapshot: Snapshot,
    requirements: list[Requirement],
    arguments: Namespace,
    more: dict[str, float],
    notes: Notes,
) -> list[str]:
    arranged, form = Arranged(snapshot.tally, snapshot.options), format_of(arguments)
    numbers, scoring = arranged.numbers, snapshot.options.scoring
    reading = reading_summary(notes)
    left_out = any(numbers) or reading["n_filtered"] or reading["n_unlabelled"]
    entities = snapshot.options.entities
    if arguments.save and not requirements and not numbers.n_samples and (left_out or entities):
        saved.write(arguments.save, snapshot)  # such a shard must not stop the others' merge
        why = "no entity was found" if entities else "every row was ignored or dropped"
        warn(f"{why}, so there is no report; the counts are saved")
        return []
    if not any(numbers) and (left_out or (entities and reading["notes"])):
        noun = "entity" if entities else "row"
        raise ValueError(f"no {noun} is left to measure. {' '.join(reading['notes'])}")
    if entities and arguments.pos_label is not None:
        raise ValueError("entities go without --pos-label, as a metric names a type: 'f1[PER]'")
    pos_label = arranged.check_filled().positive_from_text(arguments.pos_label)
    summary = summarise(arranged, _MOST_LISTED.get(form), pos_label)
    summary |= reading | {"notes": reading["notes"] + summary["notes"]}
    if arguments.pos_label is not None and snapshot.options.marks:
        raise ValueError("right/wrong marks have no classes, so they go without --pos-label")
    if arguments.pos_label is not None and summary["pos_label"] is None and not (more or scoring):
        summary["notes"].append(
            f"--pos-label is for two classes, and there are {counted(arranged.classes, 'label')}; "
            "each has its own line in the report."
        )
    named = None if arguments.pos_label is None else pos_label
    summary["metrics"] |= more
    resampling = _resampling(arguments)
    on_scores = []
    for each in requirements:
        if (metric := find_any_metric(each.metric)).metric.basis is not Basis.SCORES:
            _check_predictions(snapshot, each.metric)
            summary["metrics"][each.metric] = metric.value(arranged, named)
        elif scoring:
            on_scores.append(metric)
        elif each.metric not in more:
            raise ValueError(" ".join([f"{each.metric} needs counted scores.", *reading["notes"]]))
    if scoring:
        add_scores(summary, arranged, on_scores, resampling and resampling.confidence)
    summary["requirements"] = [
        each.outcome(summary["metrics"][each.metric], summary.get("bounds", {}).get(each.metric))
        for each in requirements
    ]
    for values in snapshot.keys:
        summary["notes"] += spelling_notes(
            sorted({v for v in values if isinstance(v, str)}), "Slices"
        )
    if snapshot.options.ignore.size and not numbers.n_ignored:
        summary["notes"].append(
            f"--ignore {snapshot.options.ignore[0]} matches no row's true label."
        )
    if resampling:
        add_intervals(summary, arranged, named, resampling)
    most = _MOST_LISTED.get(form)
    summary |= summarise_slices(snapshot, arranged, summary["pos_label"], most, resampling)
    if resampling and snapshot.slices and "slice_mean_intervals" not in summary:
        summary["notes"].append(
            "The mean over so many slices gets its interval with --format json or csv."
        )

    def blocks() -> list[Block]:
        drawn = form == "html" and snapshot.options.has_predictions and not snapshot.options.marks
        heat: list[Block] = [heat_of(arranged, _HEATMAP_CLASSES)] if drawn else []
        return [*overview(summary), *heat, *details(summary)]

    def figure() -> object:
        _check_predictions(snapshot, "--plot")
        return draw_shares(heat_of(arranged, _HEATMAP_CLASSES), None, "Blues").figure

    if arguments.save:
        saved.write(arguments.save, snapshot)
    publish(arguments, summary, blocks, lambda: tidy_rows(summary), figure)
    return failures(summary["requirements"])
