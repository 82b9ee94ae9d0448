"""`fastmetrics eval` and `fastmetrics merge`. Like every command, they return their failures."""

from argparse import Namespace

from .._api import saved
from .._api.heat import heat_of
from .._api.intervals import Settings
from .._api.metrics import find_metric
from .._api.report import spelling_notes, summarise
from .._api.report_intervals import add_intervals, add_slice_intervals
from .._api.score_metrics import AREAS, areas
from .._api.slices import slice_records
from .._api.table import Table
from .._base.errors import counted, warn
from .._bulk.evaluate import run, run_with_scores
from .._bulk.merge import merge_files
from .._readers.sources import expand
from .._render.document import Block
from .._render.heatmap import draw_shares
from .._render.report import details, overview, tidy_rows
from .console import check_outputs, format_of, job_of, progress_bar, publish
from .requirements import Requirement, failures

_HEATMAP_CLASSES = 30
_MOST_LISTED = {"table": 50, "markdown": 200, "html": 2000}  # JSON and CSV list everything


def _settings(arguments: Namespace) -> Settings | None:
    return (
        None
        if arguments.ci is None
        else Settings.checked(arguments.ci, arguments.resamples, arguments.seed)
    )


def _requirements(arguments: Namespace) -> list[Requirement]:
    """Checks what the report will need, before the long work."""
    _settings(arguments)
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
    check_outputs(arguments)
    files, gold, more = arguments.files, arguments.gold, {}
    with progress_bar() as progress:
        if _holds_scores(arguments):
            job = job_of(arguments, threshold=None if arguments.pred else 0.5)
            results, held = run_with_scores(files, gold, job, progress, arguments.dask)
            more = areas(*held)
            if not arguments.pred:
                warn("with no --pred or --threshold, scores from 0.5 up count as positive")
        else:
            results = run(files, gold, job_of(arguments), arguments.dask, progress)
    return _report(results, requirements, arguments, more)


def merge(arguments: Namespace) -> list[str]:
    requirements = _requirements(arguments)
    check_outputs(arguments)
    return _report(merge_files(expand(arguments.files)), requirements, arguments, {})


def _report(
    results: saved.Saved,
    requirements: list[Requirement],
    arguments: Namespace,
    more: dict[str, float],
) -> list[str]:
    tally = results.tally
    if (
        arguments.save
        and not requirements
        and not tally.n_samples
        and tally.n_ignored + tally.n_dropped
    ):
        saved.write(arguments.save, results)  # such a shard must not stop the others' merge
        warn("every row was ignored or dropped, so there is no report; the counts are saved")
        return []
    table, form = Table(results.tally, results.options).check_filled(), format_of(arguments)
    pos_label = table.positive(arguments.pos_label)
    summary = summarise(table, _MOST_LISTED.get(form), pos_label)
    if arguments.pos_label is not None and summary["pos_label"] is None and not more:
        summary["notes"].append(
            f"--pos-label is for two classes, and there are {counted(table.classes, 'label')}; "
            "each has its own line in the report."
        )
    named = None if arguments.pos_label is None else pos_label
    summary["metrics"] |= more
    for each in requirements:
        if each.metric not in more:
            summary["metrics"][each.metric] = find_metric(each.metric).value(table, named)
    summary["requirements"] = [
        each.outcome(summary["metrics"][each.metric]) for each in requirements
    ]
    for values in zip(*(key for key, _ in results.slices), strict=True):
        summary["notes"] += spelling_notes(
            sorted({v for v in values if isinstance(v, str)}), "Slices"
        )
    if results.options.ignore.size and not results.tally.n_ignored:
        summary["notes"].append(
            f"--ignore {results.options.ignore[0]} matches no row's true label."
        )
    summary["by"] = list(results.by)
    summary["slices"] = slice_records(results, summary["pos_label"])
    if settings := _settings(arguments):
        add_intervals(summary, table, named, settings, skip=list(more))
        add_slice_intervals(
            summary["slices"][: _MOST_LISTED.get(form)], results, pos_label, settings
        )

    def blocks() -> list[Block]:
        heat: list[Block] = [heat_of(table, _HEATMAP_CLASSES)] if form == "html" else []
        return [*overview(summary), *heat, *details(summary, _MOST_LISTED[form])]

    def figure() -> object:
        return draw_shares(heat_of(table, _HEATMAP_CLASSES), None, "Blues").figure

    if arguments.save:
        saved.write(arguments.save, results)
    publish(arguments, summary, blocks, lambda: tidy_rows(summary), figure)
    return failures(summary["requirements"])
