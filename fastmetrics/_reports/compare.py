"""The report on several models."""

import functools
from collections.abc import Mapping
from typing import Any

from .._base.errors import InvalidParameterError
from .._bulk.dispatch import is_spread
from .._bulk.job import Job
from .._bulk.label_types import type_keys
from .._bulk.models import named_paths, read_models, with_models
from .._bulk.provenance import keyed_like, note_emptied_slices
from .._counting.counts import Counts
from .._counting.tasks import ENTITIES, MARKS, SINGLE_LABEL
from .._inputs.labels import object_array
from .._metrics.named import Named, find_any_metric
from .._render.verdicts import untested_notes
from .._results.comparison import Comparison
from .._statistics.intervals import Resampling
from .._statistics.paired_gate import gate_verdicts, margin_notes
from .._statistics.paired_slices import PairedTests, check_metric, run_paired_tests
from .._summaries.labels import spelling_notes
from .errors_file import spooling, write_errors
from .evaluated import Record, evaluated, name_of_source, paths_of, reading_summary
from .findings import ComparedModels
from .keywords import Keywords
from .of_counts import is_counts
from .outputs import Outputs
from .progress import PROGRESS_BAR
from .reading import job_of
from .report import Report

_MAIN_METRIC_ON_SCORES = "roc_auc"


def compare(
    source: Any,
    keywords: Keywords,
    metric: str | None,
    resampling: Resampling,
    margin: float | None,
    outputs: Outputs,
) -> Report:
    """With a `margin`, even of 0, the later models are gated."""
    job = job_of(keywords, "compare", finds_intervals=True)
    named, gold = _metric(metric, job), keywords.get("gold")
    names, sources = _models_of(source)
    job, names = with_models(job, names)
    outputs.check([*sources, gold], job.form.notes, entities=job.form.entities)
    with spooling(outputs.errors, job, sources, gold) as job:
        with PROGRESS_BAR.get()() as progress:
            counts, with_blanks = read_models(
                names, sources, gold, job, progress, label=named.label, gated=margin is not None
            )
        tests = run_paired_tests(counts, named, resampling)
        if with_blanks:
            tests = _with_emptied_slices(tests, with_blanks)
        reading = _reading_summary(counts, job)
        gate = [] if margin is None else gate_verdicts(tests, margin)
        if margin is not None:
            reading["notes"] += margin_notes(tests, margin) + untested_notes(gate, named.name)
        passed = all(each["verdict"] != "worse" for each in gate) if gate else None
        comparison = Comparison._of_tests(
            tests, tuples=isinstance(keywords.get("by"), list | tuple)
        )
        summary: Record = {"passed": passed, "gate": gate} | comparison._summary() | reading
        summary["n_dropped"] = tests.whole.n_dropped
        inputs = list(map(name_of_source, sources))
        summary["evaluated"] = evaluated(inputs, keywords)
        if inputs[1:] and names != inputs:
            summary["evaluated"]["models"] = dict(zip(names, inputs, strict=True))
        if counts.options.entities:
            summary["entities"] = {"rule": counts.options.entities}
        write_errors(outputs.errors, job, names)
    return outputs.report(ComparedModels(summary, comparison))


def _models_of(source: Any) -> tuple[list[str], list[Any]]:
    """Their names and their sources; or one source, whose columns are the models."""
    is_named = isinstance(source, Mapping) and not is_counts(source)
    if is_named and (len(source) < 2 or not all(isinstance(name, str) for name in source)):
        raise InvalidParameterError(
            "a dict for compare has two models or more, each under a name that is text; pass a "
            "source by itself if its columns are the models"
        )
    if is_named:
        names, sources = list(source), list(source.values())
    elif paths := paths_of(source):
        names, sources = named_paths(paths)
    elif isinstance(source, list | tuple):
        raise InvalidParameterError("name the models with a dict, as in {'old': a, 'new': b}")
    else:
        names, sources = [name_of_source(source)], [source]
    if any(map(is_counts, sources)):
        raise ValueError(
            "compare pairs the models' answers row by row, and counts no longer have their rows; "
            "pass the files or the tables"
        )
    if any(is_spread(each, None) for each in sources):
        raise ValueError(
            "compare runs on one machine; write the frame as Parquet, and compare those files"
        )
    return names, sources


def _metric(name: str | None, job: Job) -> Named:
    task = ENTITIES if job.form.entities else MARKS if job.correct else SINGLE_LABEL
    scored = not job.counts_predictions
    metric = find_any_metric(name or (_MAIN_METRIC_ON_SCORES if scored else task.main_metric))
    if scored and not metric.on_scores:
        raise ValueError(
            f"{metric.name} is a metric of labels; add --threshold, or compare the scores on "
            "roc_auc, log_loss or brier_score"
        )
    if not scored and metric.on_scores:
        raise ValueError(f"{metric.name} needs --score, without --threshold")
    if scored and job.labels is not None:
        raise ValueError("--labels has no use with scores; --pos-label names the scored class")
    check_metric(metric, MARKS if job.correct else SINGLE_LABEL)
    return metric


def _with_emptied_slices(tests: PairedTests, with_blanks: Counts) -> PairedTests:
    """A slice that lost all of its rows is named too."""
    spelled = {tuple(map(str, key)) for key in tests.counts.slice_keys}
    lost = [key for key in with_blanks.slice_keys if tuple(map(str, key)) not in spelled]
    return tests._replace(counts=with_blanks, undefined=tests.undefined + lost)


def _reading_summary(counts: Counts, job: Job) -> Record:
    options, keys, notes = counts.options, counts.slice_keys, job.form.notes
    columns = list(map(object_array, zip(*keys, strict=True)))
    unlabelled = keyed_like(
        notes.unlabelled, columns, functools.partial(type_keys, from_files=True)
    )
    note_emptied_slices(counts.by, keys, unlabelled, notes.add)
    reading = reading_summary(notes)
    labels = options.labels if options.multilabel else counts.joint.truth.dictionary
    for what, values in (("Labels", labels), *(("Slices", each) for each in columns)):
        texts = sorted({each for each in values.tolist() if isinstance(each, str)})
        reading["notes"] += spelling_notes(texts, what)
    if options.ignore.size and not options.multilabel and options.place_of_ignored(labels) is None:
        reading["notes"].append(f"--ignore {options.ignore[0]} matches no row's true label.")
    return reading
