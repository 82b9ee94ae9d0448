"""`fastmetrics eval` and `fastmetrics merge`. Like every command, they return their failures."""

from argparse import Namespace

from .._analysis import saved
from .._analysis.heat import heat_of
from .._analysis.intervals import Resampling
from .._analysis.report import spelling_notes, summarise
from .._analysis.report_intervals import add_intervals
from .._analysis.slice_report import summarise_slices
from .._base.errors import counted, warn
from .._base.notes import Notes
from .._bulk.evaluate import run, run_with_scores
from .._bulk.merge import merge_files
from .._counting.arranged import Arranged
from .._counting.slicing import Snapshot
from .._metrics.named import find_metric
from .._readers.files import expand
from .._render.document import Block
from .._render.heatmap import draw_shares
from .._render.report import details, overview, tidy_rows
from .._sklearn.ranking import AREAS, areas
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
        if requirement.metric not in AREAS:
            find_metric(requirement.metric)
        elif not _holds_scores(arguments):
            raise ValueError(f"{requirement.metric} needs eval --score, without --threshold")
    return requirements


def _holds_scores(arguments: Namespace) -> bool:
    return vars(arguments).get("score") is not None and arguments.threshold is None


def evaluate(arguments: Namespace) -> list[str]:
    requirements = _requirements(arguments)
    assumed = _holds_scores(arguments) and not arguments.pred
    job = job_of(arguments, threshold=0.5) if assumed else job_of(arguments)
    check_outputs(arguments, notes := job.form.notes)
    files, gold, more = arguments.files, arguments.gold, {}
    with progress_bar() as progress:
        if _holds_scores(arguments):
            snapshot, held = run_with_scores(files, gold, job, progress, arguments.dask)
            more = areas(*held)
        else:
            snapshot = run(files, gold, job, arguments.dask, progress)
    if assumed:
        notes.add("With no --pred or --threshold, scores from 0.5 up count as positive.")
    return _report(snapshot, requirements, arguments, more, notes)


def merge(arguments: Namespace) -> list[str]:
    requirements = _requirements(arguments)
    check_outputs(arguments, notes := Notes())
    return _report(merge_files(expand(arguments.files, notes)), requirements, arguments, {}, notes)


def _report(
    snapshot: Snapshot,
    requirements: list[Requirement],
    arguments: Namespace,
    more: dict[str, float],
    notes: Notes,
) -> list[str]:
    arranged, form = Arranged(snapshot.tally, snapshot.options), format_of(arguments)
    numbers = arranged.numbers
    reading = reading_summary(notes)
    left_out = any(numbers) or reading["n_filtered"] or reading["n_unlabelled"]
    if arguments.save and not requirements and not numbers.n_samples and left_out:
        saved.write(arguments.save, snapshot)  # such a shard must not stop the others' merge
        warn("every row was ignored or dropped, so there is no report; the counts are saved")
        return []
    if not numbers.n_samples and not any(numbers) and left_out:
        raise ValueError(f"no row is left to measure. {' '.join(reading['notes'])}")
    pos_label = arranged.check_filled().positive_from_text(arguments.pos_label)
    summary = summarise(arranged, _MOST_LISTED.get(form), pos_label)
    summary |= reading | {"notes": reading["notes"] + summary["notes"]}
    if arguments.pos_label is not None and summary["pos_label"] is None and not more:
        summary["notes"].append(
            f"--pos-label is for two classes, and there are {counted(arranged.classes, 'label')}; "
            "each has its own line in the report."
        )
    named = None if arguments.pos_label is None else pos_label
    summary["metrics"] |= more
    for each in requirements:
        if each.metric not in more:
            summary["metrics"][each.metric] = find_metric(each.metric).value(arranged, named)
    summary["requirements"] = [
        each.outcome(summary["metrics"][each.metric]) for each in requirements
    ]
    for values in snapshot.keys:
        summary["notes"] += spelling_notes(
            sorted({v for v in values if isinstance(v, str)}), "Slices"
        )
    if snapshot.options.ignore.size and not numbers.n_ignored:
        summary["notes"].append(
            f"--ignore {snapshot.options.ignore[0]} matches no row's true label."
        )
    if resampling := _resampling(arguments):
        add_intervals(summary, arranged, named, resampling, skip=list(more))
    most = _MOST_LISTED.get(form)
    summary |= summarise_slices(snapshot, arranged, summary["pos_label"], most, resampling)

    def blocks() -> list[Block]:
        heat: list[Block] = [heat_of(arranged, _HEATMAP_CLASSES)] if form == "html" else []
        return [*overview(summary), *heat, *details(summary)]

    def figure() -> object:
        return draw_shares(heat_of(arranged, _HEATMAP_CLASSES), None, "Blues").figure

    if arguments.save:
        saved.write(arguments.save, snapshot)
    publish(arguments, summary, blocks, lambda: tidy_rows(summary), figure)
    return failures(summary["requirements"])
