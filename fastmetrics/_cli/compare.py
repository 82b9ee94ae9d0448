"""`fastmetrics compare`."""

from argparse import Namespace

from .._analysis.comparison import Comparison
from .._analysis.contest_rows import Rows, Rules, model_axes
from .._analysis.intervals import Resampling
from .._analysis.report import spelling_notes
from .._analysis.standings import hold_contests
from .._base.errors import check_number
from .._bulk.models import read_models
from .._counting.amounts import combine
from .._counting.table import TRUTH
from .._inputs.spelling import option_label
from .._metrics.named import find_metric
from .._render.comparison import comparison_blocks, comparison_rows
from .console import check_outputs, job_of, progress_bar, publish, reading_summary


def compare(arguments: Namespace) -> list[str]:
    metric = find_metric(arguments.metric)
    resampling = Resampling.checked(arguments.confidence, arguments.resamples, arguments.seed)
    margin = check_number("--margin", arguments.margin or 0, 0)
    if arguments.margin is not None and not arguments.fail_if_worse:
        raise ValueError("--margin goes with --fail-if-worse")
    if arguments.weight is not None:
        raise ValueError(
            "compare resamples rows, which weights obscure; for numbers of rows use --count"
        )
    job = job_of(arguments)
    check_outputs(arguments, job.form.notes)
    with progress_bar() as progress:
        names, joint, options = read_models(arguments.files, arguments.gold, job, progress)
    given = arguments.pos_label
    pos_label = None if given is None else option_label(given, joint.labels, "--pos-label")
    answers = {name: joint[axis] for name, axis in zip(names, model_axes(len(names)), strict=True)}
    rows = Rows(joint[TRUTH], answers, combine(joint.amounts, None), joint.size, joint.labels)
    standings = hold_contests(
        rows, Rules(metric, options, pos_label, resampling, arguments.missing)
    )
    comparison, contest = Comparison._of_standings(standings, tuples=True), standings.whole
    reading = reading_summary(job.form.notes)
    notes = reading["notes"] + spelling_notes(
        [each for each in joint.labels.tolist() if isinstance(each, str)], "Labels"
    )
    gate = standings.gate(margin) if arguments.fail_if_worse else []
    notes += [f"The baseline of the gate is the first model, {names[0]}."] if gate else []
    summary = (
        comparison._summary()
        | reading
        | {"n_dropped": contest.n_dropped, "gate": gate, "notes": notes}
    )
    publish(
        arguments,
        summary,
        lambda: comparison_blocks(summary),
        lambda: comparison_rows(summary),
        lambda: comparison.plot().figure,
    )
    return [
        f"failed: {each['model']} is worse than {each['reference']} in {metric.name} by more "
        f"than {margin:g}"
        for each in gate
        if each["verdict"] == "worse"
    ]
