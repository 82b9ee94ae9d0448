"""`fastmetrics compare`."""

import functools
from argparse import Namespace
from typing import Any

from .._base.errors import check_number
from .._bulk.job import Job
from .._bulk.label_types import type_keys
from .._bulk.models import named_paths, read_models, with_models
from .._bulk.provenance import keyed_like, note_emptied_slices
from .._counting.tasks import MARKS, SINGLE_LABEL
from .._inputs.labels import object_array
from .._metrics.named import Named, find_any_metric
from .._metrics.registry import Basis
from .._render.comparison import comparison_blocks
from .._render.tidy import comparison_rows
from .._render.verdicts import gate_reason, untested_notes
from .._results.comparison import Comparison
from .._statistics.intervals import Resampling
from .._statistics.paired_gate import gate_verdicts, margin_notes
from .._statistics.paired_slices import check_metric, run_paired_tests
from .._summaries.labels import spelling_notes
from .console import check_outputs, job_of, progress_bar, reading_summary
from .errors_file import spooling, write_errors
from .evaluated import evaluated
from .publishing import format_of, publish

_MOST_LISTED = {"table": 30, "markdown": 150, "html": 2000}  # of the slices' pairs


def _metric(arguments: Namespace) -> Named:
    scored = bool(arguments.scores) and arguments.threshold is None and not arguments.entities
    usual = "f1_micro" if arguments.entities else "roc_auc" if scored else "accuracy"
    metric = find_any_metric(arguments.metric or usual)
    if scored and metric.metric.basis is not Basis.SCORES:
        raise ValueError(
            f"{metric.name} is a metric of labels; add --threshold, or compare the scores on "
            "roc_auc, log_loss or brier_score"
        )
    if not scored and metric.metric.basis is Basis.SCORES:
        raise ValueError(f"{metric.name} needs --score, without --threshold")
    if scored and arguments.labels:
        raise ValueError("--labels has no use with scores; --pos-label names the scored class")
    return metric


def compare(arguments: Namespace) -> list[str]:
    metric = _metric(arguments)
    resampling = Resampling.checked(arguments.confidence, arguments.resamples, arguments.seed)
    margin = check_number("--margin", arguments.margin or 0, 0)
    if arguments.margin is not None and not arguments.fail_if_worse:
        raise ValueError("--margin goes with --fail-if-worse")
    names, arguments.files = named_paths(arguments.files)
    on_labels = metric.metric.basis is not Basis.SCORES
    scores = tuple(arguments.scores or ())
    job = job_of(arguments, score=scores, counts_predictions=on_labels, finds_intervals=True)
    check_metric(metric, MARKS if arguments.correct else SINGLE_LABEL)
    job, names = with_models(job, names)
    check_outputs(arguments, job.form.notes)
    with spooling(arguments, job) as job:
        return _compare(arguments, job, names, metric, resampling, margin)


def _compare(
    arguments: Namespace,
    job: Job,
    names: list[str],
    metric: Named,
    resampling: Resampling,
    margin: float,
) -> list[str]:
    with progress_bar() as progress:
        counts, with_blanks = read_models(
            names,
            arguments.files,
            arguments.gold,
            job,
            progress,
            label=metric.label,
            gated=arguments.fail_if_worse,
        )
    options, keys = counts.options, counts.slice_keys
    labels = options.labels if options.multilabel else counts.joint.truth.dictionary
    tests = run_paired_tests(counts, metric, resampling)
    if with_blanks:  # a slice that lost all of its rows is named too
        spelled = {tuple(map(str, key)) for key in keys}
        lost = [key for key in with_blanks.slice_keys if tuple(map(str, key)) not in spelled]
        tests = tests._replace(counts=with_blanks, undefined=tests.undefined + lost)
    by, unlabelled = counts.by, job.form.notes.unlabelled
    typing = functools.partial(type_keys, from_files=True)
    columns = list(map(object_array, zip(*keys, strict=True)))
    note_emptied_slices(by, keys, keyed_like(unlabelled, columns, typing), job.form.notes.add)
    comparison = Comparison._of_tests(tests)
    reading = reading_summary(job.form.notes)
    notes = reading["notes"]
    for what, values in (
        ("Labels", labels.tolist()),
        *(("Slices", k) for k in zip(*keys, strict=True)),
    ):
        notes += spelling_notes(sorted({each for each in values if isinstance(each, str)}), what)
    if options.ignore.size and not options.multilabel and options.place_of_ignored(labels) is None:
        notes.append(f"--ignore {options.ignore[0]} matches no row's true label.")
    gate = []
    if arguments.fail_if_worse:
        gate = gate_verdicts(tests, margin)
        notes += margin_notes(tests, margin) + untested_notes(gate, metric.name)
    failures = [gate_reason(each, metric.name) for each in gate if each["verdict"] == "worse"]
    summary: dict[str, Any] = {"passed": not failures if gate else None, "gate": gate}
    summary |= comparison._summary() | reading | {"n_dropped": tests.whole.n_dropped}
    summary["evaluated"] = evaluated(arguments)
    if len(arguments.files) > 1 and names != arguments.files:
        summary["evaluated"]["models"] = dict(zip(names, arguments.files, strict=True))
    if options.entities:
        summary["entities"] = {"rule": options.entities}
    most = _MOST_LISTED.get(format_of(arguments), 0)
    write_errors(arguments, job, names)
    publish(
        arguments,
        summary,
        "Comparison",
        lambda: comparison_blocks(summary, most),
        lambda: comparison_rows(summary),
    )
    return failures
