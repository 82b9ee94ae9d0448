"""`fastmetrics compare`."""

import functools
from argparse import Namespace
from typing import Any

from .._base.errors import check_number
from .._bulk.job import Job
from .._bulk.label_types import type_keys
from .._bulk.model_sets import share_their_labels
from .._bulk.models import Entries, named_paths, read_models, with_models
from .._bulk.provenance import keyed_like, note_emptied_slices
from .._counting.options import Options
from .._inputs.labels import object_array
from .._inputs.spelling import option_label
from .._metrics.named import Named, find_any_metric
from .._metrics.registry import Basis
from .._render.comparison import comparison_blocks
from .._render.tidy import comparison_rows
from .._render.verdicts import gate_reason, untested_notes
from .._results.comparison import Comparison
from .._statistics.contest_rows import Rules
from .._statistics.intervals import Resampling
from .._statistics.paired_gate import gate_verdicts
from .._statistics.paired_scores import widest_difference
from .._statistics.paired_slices import check_rules, hold_contests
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


def _ignores_absent_labels(named: Named) -> bool:
    if named.name == "accuracy" or named.label is not None:
        return True
    return named.average in ("micro", "weighted", "samples") and not named.metric.needs_negatives


def compare(arguments: Namespace) -> list[str]:
    metric = _metric(arguments)
    resampling = Resampling.checked(arguments.confidence, arguments.resamples, arguments.seed)
    rules = Rules(metric, Options(), None, resampling, arguments.missing, bool(arguments.correct))
    margin = check_number("--margin", arguments.margin or 0, 0)
    if arguments.margin is not None and not arguments.fail_if_worse:
        raise ValueError("--margin goes with --fail-if-worse")
    names, arguments.files = named_paths(arguments.files)
    on_labels = metric.metric.basis is not Basis.SCORES
    scores = tuple(arguments.scores or ())
    job = job_of(arguments, score=scores, counts_predictions=on_labels, finds_intervals=True)
    check_rules(rules)
    job, names = with_models(job, names)
    check_outputs(arguments, job.form.notes)
    with spooling(arguments, job) as job:
        return _compare(arguments, job, names, rules, margin)


def _rules_of(entries: Entries, rules: Rules, arguments: Namespace) -> Rules:
    """With the options in the type that these rows' labels have."""
    options, given = entries.options, arguments.pos_label
    labels = options.labels if options.multilabel else entries.rows.labels
    pos_label = None if given is None else option_label(given, labels, "--pos-label")
    return rules._replace(options=options._replace(marks=False), pos_label=pos_label)


def _margin_notes(margin: float, metric: Named) -> list[str]:
    if margin < (widest := widest_difference(metric)):
        return []
    return [
        f"No loss can exceed --margin {margin:g}, as two models differ in {metric.name} by at most "
        f"{widest:.4g}. The margin is in the metric's units: write 5 points as 0.05."
    ]


def _compare(
    arguments: Namespace, job: Job, names: list[str], rules: Rules, margin: float
) -> list[str]:
    metric = rules.named
    with progress_bar() as progress:
        entries = read_models(
            names,
            arguments.files,
            arguments.gold,
            job,
            progress,
            label=metric.label,
            gated=arguments.fail_if_worse,
        )
    rows, options, keys, with_blanks = entries
    if not (_ignores_absent_labels(metric) or share_their_labels(rows.truth, rows.answers)):
        raise ValueError(
            f"some labels are never true and only some models predict them, so one model would "
            f"change another's {metric.name}; compare f1_micro, f1_weighted or f1_samples, or give "
            "a 0/1 column for each label"
        )
    labels = options.labels if options.multilabel else rows.labels
    standings = hold_contests(
        rows, _rules_of(entries, rules, arguments), tuple(map(str, job.by)), keys
    )
    if with_blanks:  # a slice that lost all of its rows is named too
        spelled = {tuple(map(str, key)) for key in keys}
        lost = [key for key in with_blanks.keys if tuple(map(str, key)) not in spelled]
        standings = standings._replace(undefined=standings.undefined + lost)
    by, unlabelled = standings.by, job.form.notes.unlabelled
    typing = functools.partial(type_keys, from_files=True)
    columns = list(map(object_array, zip(*keys, strict=True)))
    note_emptied_slices(by, keys, keyed_like(unlabelled, columns, typing), job.form.notes.add)
    comparison = Comparison._of_standings(standings, tuples=True)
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
        every = with_blanks or entries
        own = _rules_of(every, rules, arguments)
        gate = gate_verdicts(standings, every.rows, own, every.keys, margin)
        notes += _margin_notes(margin, metric) + untested_notes(gate, metric.name)
    failures = [gate_reason(each, metric.name) for each in gate if each["verdict"] == "worse"]
    summary: dict[str, Any] = {"passed": not failures if gate else None, "gate": gate}
    summary |= comparison._summary() | reading | {"n_dropped": standings.whole.n_dropped}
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
