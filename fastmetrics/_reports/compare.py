"""The report on several models."""

import glob
import os
from collections.abc import Mapping
from typing import Any

from .._base.errors import InvalidParameterError, shown
from .._bulk.keywords import Keywords, is_given
from .._bulk.plan import Plan
from .._bulk.planning import compares_scores, plan_comparison
from .._bulk.run import run
from .._counting.counts import Counts
from .._counting.tasks import ENTITIES, SINGLE_LABEL
from .._metrics.registry import Basis
from .._metrics.specs import MetricSpec, find_any_metric
from .._render.verdicts import untested_notes
from .._results.comparison import Comparison
from .._statistics.intervals import Resampling
from .._statistics.paired_gate import gate_verdicts, margin_notes
from .._statistics.paired_slices import check_metric, run_paired_tests
from .._statistics.undefined_gate import FAILS
from .._summaries.labels import spelling_notes
from .._summaries.order import order_notes
from .errors_file import spooling, write_errors
from .evaluated import Record, evaluated, ignored_cells, name_of_source, paths_of, reading_summary
from .findings import ComparedModels
from .of_counts import is_counts
from .outputs import Outputs
from .progress import PROGRESS_BAR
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
    spec, (names, sources) = _metric(metric, keywords), _models_of(source)
    plan = plan_comparison(sources, names, keywords, on_scores=spec.on_scores)
    check_metric(spec, plan.task)
    outputs.check([*sources, plan.gold], plan.notes, entities=plan.form.entities)
    with spooling(outputs.errors, plan, spec.label) as plan:
        with PROGRESS_BAR.get()() as progress:
            counts = run(plan, progress)
        if (
            counts.options.multilabel
            and plan.labels is not None
            and spec.metric.basis is Basis.TABLE
        ):
            raise ValueError(
                f"{spec.name} is of every label of a row, so it goes without --labels; compare an "
                "average such as f1_macro"
            )
        tests, reading = run_paired_tests(counts, spec, resampling), _reading_summary(counts, plan)
        gate = [] if margin is None else gate_verdicts(tests, margin)
        if margin is not None:
            reading["notes"] += margin_notes(tests, margin) + untested_notes(gate, spec.name)
        passed = all(each["verdict"] != FAILS for each in gate) if gate else None
        comparison = Comparison._of_tests(
            tests, tuples=isinstance(keywords.get("by"), list | tuple)
        )
        summary: Record = {"passed": passed, "gate": gate} | comparison._summary() | reading
        summary["n_dropped"] = 0 if reading["n_blank"] else tests.whole.n_dropped  # not twice
        inputs = list(map(name_of_source, sources))
        summary["evaluated"] = evaluated(inputs, keywords) | ignored_cells(counts.options)
        if inputs[1:] and names != inputs:
            summary["evaluated"]["models"] = dict(zip(names, inputs, strict=True))
        if counts.options.entities:
            summary["entities"] = {"rule": counts.options.entities}
        write_errors(outputs.errors, plan)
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
        names, sources = _named_paths(paths)
    elif isinstance(source, list | tuple):
        raise InvalidParameterError("name the models with a dict, as in {'old': a, 'new': b}")
    else:
        names, sources = [name_of_source(source)], [source]
    if any(map(is_counts, sources)):
        raise ValueError(
            "compare pairs the models' answers row by row, and counts no longer have their rows; "
            "pass the files or the tables"
        )
    if is_named and (columns := [name for name in names if _is_column(source[name])]):
        raise InvalidParameterError(
            f"a dict for compare has a path or a table for each model, but {shown(columns[0])} "
            "has neither; to compare the columns of a dict, make a data frame of it"
        )
    return names, sources


def _is_column(source: Any) -> bool:
    return (isinstance(source, list) and not paths_of(source)) or getattr(source, "ndim", 2) == 1


def _metric(name: str | None, keywords: Keywords) -> MetricSpec:
    entities = is_given(keywords, "entities")
    scored = compares_scores(keywords) and not entities
    usual = (ENTITIES if entities else SINGLE_LABEL).main_metric
    metric = find_any_metric(name or (_MAIN_METRIC_ON_SCORES if scored else usual))
    if metric.on_scores and not scored:
        raise ValueError(f"{metric.name} needs --score, without --threshold")
    return metric


def _named_paths(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The names and the paths in `name=PATH`. A path with no name is its own."""

    def split(text: str) -> tuple[str, str]:
        name, _, path = text.partition("=")
        # A partition's folder has = in its name, and a glob may stand for part of that.
        if not (name and path) or os.path.lexists(text) or glob.glob(text):  # noqa: PTH207
            return text, text
        return name, path

    names, paths = zip(*map(split, arguments), strict=True)
    if not paths[1:] and names != paths:
        raise ValueError(
            f"{arguments[0]} is not a path; as NAME=PATH it names one model, so give an argument "
            "for each model, or only the path if its columns are the models"
        )
    return list(names), list(paths)


def _reading_summary(counts: Counts, plan: Plan) -> Record:
    options, reading = counts.options, reading_summary(plan.notes)
    labels = options.labels if options.multilabel else counts.joint.truth.dictionary
    for what, values in (("Labels", labels), *(("Slices", each) for each in counts.keys)):
        texts = sorted({each for each in values.tolist() if isinstance(each, str)})
        reading["notes"] += spelling_notes(texts, what)
    if options.ignore.size and not options.multilabel and options.index_of_ignored(labels) is None:
        reading["notes"].append(f"--ignore {options.ignore[0]} matches no row's true label.")
    reading["notes"] += order_notes(counts)
    return reading
